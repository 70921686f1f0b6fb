//! Runs batches on all cores. That gives the same bytes as running them in order unless one thread writes what
//! another touches, so each records what it does. If two have met, all of it is undone.

use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use rayon::prelude::*;

use super::Finding;
use super::machine::{Footprint, Machine};
use super::program::Space;
use super::schedule::Job;

/// The steps that have to be left for threads to pay. They take about a millisecond.
const MIN_STEPS: u64 = 20_000;
/// The bytes of a buffer that are saved together, unless all are zero.
const PAGE: usize = 4096;

type Outcome = Result<(), Box<Finding>>;

pub(super) struct Threads<'a> {
    job: &'a Job<'a>,
    may_start: bool,
}

/// How the program may use a buffer.
#[derive(Clone, Copy)]
struct Usage {
    reads: bool,
    writes: bool,
    smallest: u8,
}

/// What a buffer held: each whole page that was not all zeros, and the bytes after the last.
struct Saved(Vec<Option<Box<[u8; PAGE]>>>, Vec<u8>);

impl<'a> Threads<'a> {
    pub fn new(job: &'a Job<'a>) -> Self {
        Self { job, may_start: !job.program.is_ordered && job.options.trace.is_none() }
    }

    /// Runs the batches that are left, if that pays when each takes as many steps as the latest. Gives `None` if the
    /// caller has to run them.
    pub fn take_over(&mut self, steps: u64, left: Range<u64>) -> Option<Outcome> {
        let (job, count) = (self.job, left.end - left.start);
        if !self.may_start || count < 2 || steps.saturating_mul(count) < MIN_STEPS {
            return None;
        }
        self.may_start = false;
        let threads =
            Some(rayon::current_num_threads().min(count as usize)).filter(|&threads| threads > 1)?;
        let usage = self.usage();
        // If nothing that is written is read, running again writes the same places, in the right order.
        let must_save = usage.iter().any(|usage| usage.reads && usage.writes);
        let written = || (0..usage.len()).filter(|&region| usage[region].writes);
        let saved = Vec::from_iter(written().filter(|_| must_save).map(|region| (region, self.save(region))));
        let blank =
            Vec::from_iter(usage.iter().map(|usage| usage.writes.then(|| Footprint::new(usage.smallest))));

        let share = (count / (8 * threads as u64)).max(1);
        let [next, done] = [left.start; 2].map(AtomicU64::new);
        let end = AtomicU64::new(left.end);
        let work = |_| {
            let mut shared = vec![0; job.shared_bytes()];
            let mut machine = Machine::new(job, &mut shared);
            machine.footprints = blank.clone();
            let shares = std::iter::repeat_with(|| next.fetch_add(share, Relaxed));
            let mut batches =
                shares.flat_map(|first| first..first + share).take_while(|&batch| batch < end.load(Relaxed));
            let finding = batches.find_map(|batch| {
                let finding = machine.run(batch).err();
                job.observer.progress(job.groups_in(done.fetch_add(1, Relaxed) + 1), job.group_count());
                finding.map(|finding| (batch, finding)).inspect(|_| _ = end.fetch_min(batch, Relaxed))
            });
            (machine.footprints, finding)
        };
        let (footprints, findings): (Vec<_>, Vec<_>) =
            (0..threads).into_par_iter().with_max_len(1).map(work).unzip();
        let have_met = written().any(|region| {
            let mut all = Footprint::default();
            footprints.iter().flat_map(|thread| &thread[region]).any(|own| all.conflicts_with(own))
        });
        if have_met {
            saved.into_iter().for_each(|(region, saved)| self.restore(region, saved));
            return None;
        }
        Some(findings.into_iter().flatten().min_by_key(|found| found.0).map_or(Ok(()), |found| Err(found.1)))
    }

    /// By region.
    fn usage(&self) -> Vec<Usage> {
        let (job, all) = (self.job, Vec::from_iter(1..self.job.push));
        let mut usage = vec![Usage { reads: false, writes: false, smallest: 8 }; job.push];
        for (access, reads, writes) in job.program.steps.iter().filter_map(|step| step.access()) {
            let regions = match access.space {
                Space::Descriptor(descriptor, _) => &job.descriptors[descriptor],
                Space::Address(_) => &all,
                _ => continue,
            };
            let smallest =
                access.parts.iter().map(|part| job.program.sizes[part.0 as usize]).min().unwrap_or(8);
            for &region in regions.iter().filter(|&&region| job.regions[region].is_writable()) {
                let old = usage[region];
                usage[region] = Usage {
                    reads: old.reads || reads,
                    writes: old.writes || writes,
                    smallest: old.smallest.min(smallest),
                };
            }
        }
        usage
    }

    fn save(&self, region: usize) -> Saved {
        let region = self.job.regions[region];
        let pages = region.size() / PAGE;
        let page =
            |page: usize| Some(region.read(page * PAGE)).filter(|page| *page != [0; PAGE]).map(Box::new);
        Saved(
            (0..pages).into_par_iter().map(page).collect(),
            (pages * PAGE..region.size()).map(|at| region.read(at)).collect(),
        )
    }

    fn restore(&self, region: usize, Saved(pages, rest): Saved) {
        let region = self.job.regions[region];
        rest.into_iter().zip(pages.len() * PAGE..).for_each(|(byte, at)| region.write(at, byte));
        for (index, page) in pages.into_iter().enumerate() {
            region.write(index * PAGE, page.map_or([0; PAGE], |page| *page));
        }
    }
}
