//! Runs batches on all cores. That gives the same bytes as running them in order unless one thread writes what
//! another touches, so each claims what it touches. If two meet, their wave of batches is undone.

use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use rayon::prelude::*;

use super::Finding;
use super::machine::{Footprint, Machine, Region};
use super::schedule::{Job, Usage};

/// The steps that have to be left for threads to pay. They take about a millisecond.
const MIN_STEPS: u64 = 20_000;
/// The bytes that a wave should save for each thread.
const WAVE_BYTES: u64 = 2 << 20;

type Outcome<T> = Result<T, Box<Finding>>;

pub(super) struct Threads<'a> {
    job: &'a Job<'a>,
    may_start: bool,
}

impl<'a> Threads<'a> {
    pub fn new(job: &'a Job<'a>) -> Self {
        Self { job, may_start: !job.program.is_ordered && job.options.trace.is_none() }
    }

    /// Runs the batches that are left, if that pays when each takes as many steps as the latest. Gives the first that
    /// the caller still has to run.
    pub fn take_over(&mut self, steps: u64, mut left: Range<u64>) -> Outcome<u64> {
        let count = left.end - left.start;
        if !self.may_start || count < 2 || steps.saturating_mul(count) < MIN_STEPS {
            return Ok(left.start);
        }
        self.may_start = false;
        let (threads, usage) = (count.min(rayon::current_num_threads() as u64), self.job.usage());
        let usage = &usage[..self.job.push];
        // If nothing that is written is read, running again writes the same places, in the right order.
        let must_save = usage.iter().any(|usage| usage.reads && usage.writes);
        let mut length = if must_save { 2 * threads } else { count };
        while threads > 1 && !left.is_empty() {
            let blank = |(usage, region): (&Usage, &Region<'_>)| {
                usage.writes.then(|| Footprint::new(region.size(), usage.smallest, must_save))
            };
            let (blank, wave) = (
                Vec::from_iter(usage.iter().zip(&self.job.regions).map(blank)),
                left.start..left.end.min(left.start + length),
            );
            if !self.run_wave(wave.clone(), threads, &blank)? {
                break;
            }
            let saved: usize = blank.iter().flatten().map(Footprint::saved_bytes).sum();
            let fitting = length.saturating_mul(WAVE_BYTES * threads) / saved.max(1) as u64;
            (left.start, length) = (wave.end, fitting.clamp(threads, 8 * length));
        }
        Ok(left.start)
    }

    /// Says whether the threads kept out of each other's way. `blank` has a footprint for each region that is written.
    fn run_wave(&self, wave: Range<u64>, threads: u64, blank: &[Option<Footprint>]) -> Outcome<bool> {
        let (job, count) = (self.job, wave.end - wave.start);
        let share = (count / (8 * threads)).max(1);
        let [next, done] = [wave.start; 2].map(AtomicU64::new);
        let end = AtomicU64::new(wave.end);
        let work = |_| {
            let mut shared = vec![0; job.shared_bytes()];
            let mut machine = Machine::new(job, &mut shared);
            machine.footprints = blank.to_vec();
            let shares = std::iter::repeat_with(|| next.fetch_add(share, Relaxed));
            let mut batches =
                shares.flat_map(|first| first..first + share).take_while(|&batch| batch < end.load(Relaxed));
            batches.find_map(|batch| {
                let finding = machine.run(batch).err();
                job.observer.progress(job.groups_in(done.fetch_add(1, Relaxed) + 1), job.group_count());
                finding.map(|finding| (batch, finding)).inspect(|_| _ = end.fetch_min(batch, Relaxed))
            })
        };
        let findings: Vec<_> = (0..threads as usize).into_par_iter().with_max_len(1).map(work).collect();
        let written =
            || blank.iter().enumerate().filter_map(|(region, blank)| Some((region, blank.as_ref()?)));
        if written().any(|(_, blank)| blank.have_met()) {
            written().for_each(|(region, blank)| blank.restore(job.regions[region]));
            return Ok(false);
        }
        findings.into_iter().flatten().min_by_key(|found| found.0).map_or(Ok(true), |found| Err(found.1))
    }
}
