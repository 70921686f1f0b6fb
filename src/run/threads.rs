//! Runs batches on all cores. That gives the same bytes as running them in order unless one thread writes what
//! another touches, so each claims what it touches. If two meet, their wave of batches is undone.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Mutex, PoisonError};

use rayon::prelude::*;

use super::Finding;
use super::machine::{Footprint, Machine, Region, Tracked, Tracker};
use super::program::Step;
use super::schedule::{Job, Usage};

/// The steps that have to be left for threads to pay. They take about a millisecond.
const MIN_STEPS: u64 = 20_000;
/// About as many steps take as long as one with its ranges.
const RANGE_STEPS: u64 = 8;
/// The bytes that a wave should save for each thread.
const WAVE_BYTES: u64 = 2 << 20;

type Outcome<T> = Result<T, Box<Finding>>;

pub(super) struct Threads<'a> {
    job: &'a Job<'a>,
    may_start: bool,
}

impl<'a> Threads<'a> {
    pub fn new(job: &'a Job<'a>) -> Self {
        Self { job, may_start: may_start(job) }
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
            let (blank, wave) =
                (footprints(self.job, usage, must_save), left.start..left.end.min(left.start + length));
            if !self.run_wave(wave.clone(), threads, &blank)? {
                break;
            }
            let saved: usize = blank.iter().flatten().map(Footprint::saved_bytes).sum();
            let fitting = length.saturating_mul(WAVE_BYTES * threads) / saved.max(1) as u64;
            (left.start, length) = (wave.end, fitting.clamp(threads, 8 * length));
        }
        Ok(left.start)
    }

    /// Says whether the threads kept out of each other's way.
    fn run_wave(&self, batches: Range<u64>, threads: u64, blank: &[Option<Footprint>]) -> Outcome<bool> {
        let (job, wave) = (self.job, Wave::new(self.job, batches, threads));
        wave.on_each_thread(|| {
            let mut shared = vec![0; job.shared_bytes()];
            let mut machine = Machine::new(job, &mut shared);
            machine.footprints = blank.to_vec();
            wave.take_part(|batch| machine.run(batch).map(drop));
        });
        if have_met(blank) {
            restore(job, blank);
            return Ok(false);
        }
        wave.outcome().map(|()| true)
    }
}

/// Follows the ranges of a whole dispatch on all cores. Gives nothing, and leaves the buffers fit to be run again, if
/// that would not pay or would not give the result of running the batches in order.
pub(super) fn track(job: &Job<'_>, results: &[(usize, &[u8])]) -> Option<Outcome<Tracked>> {
    let (count, steps) = (job.batches(), &job.program.steps);
    let has_loop = steps.iter().any(|step| matches!(step, Step::Repeat { .. }));
    let pays =
        count > 1 && (has_loop || (RANGE_STEPS * steps.len() as u64).saturating_mul(count) >= MIN_STEPS);
    let threads = (pays && may_start(job)).then(rayon::current_num_threads).filter(|&threads| threads > 1)?;
    let usage = &job.usage()[..job.push];
    // A store that a driver may skip leaves the old value legal, so it reads too.
    let may_fork = steps.iter().any(|step| matches!(step, Step::Exit { when: Some(_), .. }));
    let blank = footprints(job, usage, may_fork || usage.iter().any(|usage| usage.reads && usage.writes));
    let wave = Wave::new(job, 0..count, count.min(threads as u64));
    let parts = wave.on_each_thread(|| {
        let mut shared = vec![0; job.shared_bytes()];
        let mut tracker = Tracker::for_dispatch(job, &mut shared, results, blank.clone());
        wave.take_part(|batch| tracker.run(batch));
        tracker.finish()
    });
    // A store to an address that is in doubt concerns every later batch.
    if have_met(&blank) || parts.iter().flat_map(|part| &part.buffers).any(|cells| cells.doubt.is_some()) {
        restore(job, &blank);
        return None;
    }
    Some(wave.outcome().map(|()| parts.into_iter().reduce(Tracked::joined).expect("there is a thread")))
}

fn may_start(job: &Job<'_>) -> bool {
    !job.program.is_ordered && job.options.trace.is_none()
}

/// A footprint for each region that is written.
fn footprints(job: &Job<'_>, usage: &[Usage], must_save: bool) -> Vec<Option<Footprint>> {
    let blank = |(usage, region): (&Usage, &Region<'_>)| {
        usage.writes.then(|| Footprint::new(region.size(), usage.smallest, must_save))
    };
    usage.iter().zip(&job.regions).map(blank).collect()
}

fn have_met(footprints: &[Option<Footprint>]) -> bool {
    footprints.iter().flatten().any(Footprint::have_met)
}

fn restore(job: &Job<'_>, footprints: &[Option<Footprint>]) {
    for (footprint, &region) in footprints.iter().zip(&job.regions) {
        footprint.iter().for_each(|footprint| footprint.restore(region));
    }
}

/// Batches that several threads share out. Each runs its own in order.
struct Wave<'a> {
    job: &'a Job<'a>,
    threads: u64,
    /// The batches that a thread takes at a time.
    share: u64,
    next: AtomicU64,
    done: AtomicU64,
    /// No batch after one with a finding is started.
    end: AtomicU64,
    findings: Mutex<BTreeMap<u64, Box<Finding>>>,
}

impl<'a> Wave<'a> {
    fn new(job: &'a Job<'a>, batches: Range<u64>, threads: u64) -> Self {
        let [next, done, end] = [batches.start, batches.start, batches.end].map(AtomicU64::new);
        let share = ((batches.end - batches.start) / (8 * threads)).max(1);
        Self { job, threads, share, next, done, end, findings: Mutex::default() }
    }

    fn on_each_thread<T: Send>(&self, work: impl Fn() -> T + Sync) -> Vec<T> {
        (0..self.threads as usize).into_par_iter().with_max_len(1).map(|_| work()).collect()
    }

    /// Runs batches until none is left, or one has a finding.
    fn take_part(&self, mut run: impl FnMut(u64) -> Outcome<()>) {
        let (job, shares) = (self.job, std::iter::repeat_with(|| self.next.fetch_add(self.share, Relaxed)));
        let batches = shares.flat_map(|first| first..first + self.share);
        for batch in batches.take_while(|&batch| batch < self.end.load(Relaxed)) {
            let outcome = run(batch);
            job.observer.progress(job.groups_in(self.done.fetch_add(1, Relaxed) + 1), job.group_count());
            if let Err(finding) = outcome {
                self.end.fetch_min(batch, Relaxed);
                self.findings.lock().unwrap_or_else(PoisonError::into_inner).insert(batch, finding);
                return;
            }
        }
    }

    /// The first finding.
    fn outcome(self) -> Outcome<()> {
        let mut findings = self.findings.into_inner().unwrap_or_else(PoisonError::into_inner);
        findings.pop_first().map_or(Ok(()), |found| Err(found.1))
    }
}
