//! Claims as numbered units of work, which run on all cores and can be sharded.

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::modes::WIDTHS;
use super::rule::Rule;
use super::space::{MAX_BITS, Space};
use super::tester::Tester;
use super::{Claim, Counterexample, Report, Verdict};
use crate::formula::FormulaError;
use crate::job::{Journal, JournalError, Shard};
use crate::number::{Controls, Level, Scalar};

/// A unit has two to this power inputs, unless a space would then have more than 2^16 units.
const UNIT_BITS: u32 = 24;

/// What became of one unit of a [`Suite`], as its journal keeps it.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Finished(Finding);

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Finding {
    Compared(u64),
    BrokenBy(Vec<u64>),
    /// It was not run, as when an earlier unit had broken the rule.
    Skipped,
}

pub(super) struct Entry {
    claim: Claim,
    pub rule: Rule,
    pub spaces: Vec<Space>,
    is_exhaustive: bool,
}

/// A rule under the combinations of modes that it cannot tell apart.
pub(super) struct Trial {
    pub entry: usize,
    pub modes: Vec<Controls>,
    /// Special values that break it. Every shard finds these for itself, and then it has no units.
    broken_by: Option<Vec<u64>>,
    pub units: Range<usize>,
}

pub(super) struct Unit {
    pub trial: usize,
    pub space: usize,
    pub inputs: Range<u64>,
}

/// Claims that run together.
pub struct Suite {
    level: Level,
    pub(super) entries: Vec<Entry>,
    pub(super) trials: Vec<Trial>,
    pub(super) units: Vec<Unit>,
}

impl std::fmt::Debug for Suite {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let claims = Vec::from_iter(self.entries.iter().map(|entry| &entry.claim));
        f.debug_struct("Suite").field("level", &self.level).field("claims", &claims).finish_non_exhaustive()
    }
}

impl Suite {
    /// An empty suite, to run on an instruction set.
    pub fn new(level: Level) -> Self {
        Self { level, entries: Vec::new(), trials: Vec::new(), units: Vec::new() }
    }

    /// Adds a claim.
    ///
    /// # Errors
    /// If its rule has a syntax or type error, or has too many inputs to be as exhaustive as it asks.
    pub fn add(&mut self, claim: &Claim) -> Result<(), FormulaError> {
        let rule = Rule::read(claim)?;
        let (spaces, is_exhaustive) = Space::plan(&rule, claim.exhaustive);
        if spaces[0].bits > MAX_BITS {
            let bits = spaces[0].bits;
            return Err(FormulaError::new(
                0,
                format!("the rule has {bits} bits of input; at most {MAX_BITS} can be tried in full"),
            ));
        }
        let (special, mut modes) = (Space::special(&rule.inputs), rule.modes.clone());
        modes.sort_by_cached_key(|controls| rule.seen(controls));
        for modes in modes.chunk_by(|a, b| rule.seen(a) == rule.seen(b)) {
            let broken_by =
                Tester::new(&rule, modes[0], self.level).search(&special, 0..1 << special.bits).err();
            let (trial, first) = (self.trials.len(), self.units.len());
            for (index, space) in spaces.iter().enumerate().filter(|_| broken_by.is_none()) {
                let size: u64 = 1 << UNIT_BITS.max(space.bits.saturating_sub(16)).min(space.bits);
                let unit = |number| Unit { trial, space: index, inputs: number * size..(number + 1) * size };
                self.units.extend((0..(1 << space.bits) / size).map(unit));
            }
            self.trials.push(Trial {
                entry: self.entries.len(),
                modes: modes.to_vec(),
                broken_by,
                units: first..self.units.len(),
            });
        }
        self.entries.push(Entry { claim: claim.clone(), rule, spaces, is_exhaustive });
        Ok(())
    }

    /// Runs the units that `journal` still lacks on all cores, and reports on each claim. `progress`
    /// hears of each finished unit.
    ///
    /// # Errors
    /// If the journal cannot be written.
    pub fn run(
        &self,
        journal: Journal<Finished>,
        progress: impl Fn() + Sync,
    ) -> Result<Vec<Report>, JournalError> {
        // Only units after one that breaks the rule are skipped, so the first such unit always runs.
        let first_broken = |trial: &Trial| {
            let is_broken = |(&unit, Finished(finding)): (&usize, &Finished)| {
                matches!(finding, Finding::BrokenBy(_)).then_some(unit)
            };
            AtomicUsize::new(
                journal
                    .with_results(|done| done.range(trial.units.clone()).find_map(is_broken))
                    .unwrap_or(usize::MAX),
            )
        };
        let first_broken: Vec<_> = self.trials.iter().map(first_broken).collect();
        journal.pending().into_iter().par_bridge().try_for_each(|number| {
            let first_broken = &first_broken[self.units[number].trial];
            let finding = if first_broken.load(Relaxed) < number {
                Finding::Skipped
            } else {
                self.search(&self.units[number])
            };
            if let Finding::BrokenBy(_) = finding {
                first_broken.fetch_min(number, Relaxed);
            }
            progress();
            journal.record(number, Finished(finding))
        })?;

        let (is_shard, done) = (journal.shard() != Shard::WHOLE, journal.into_results());
        let report = |Entry { claim, rule, .. }: &Entry| Report {
            rule: claim.rule.trim().to_owned(),
            ty: claim.ty,
            widths: rule.widths.iter().map(|&(width, _)| width).collect(),
            verdicts: vec![],
            accepts_sample: rule.is_sampled,
            is_shard,
        };
        let mut reports: Vec<_> = self.entries.iter().map(report).collect();
        for trial in &self.trials {
            let findings =
                trial.units.clone().map(|unit| done.get(&unit).map_or(&Finding::Skipped, |done| &done.0));
            let verdict = self.verdict(trial, findings, !is_shard);
            let verdicts = &mut reports[trial.entry].verdicts;
            match verdicts.iter_mut().find(|(_, other)| *other == verdict) {
                Some((modes, _)) => {
                    modes.extend(&trial.modes);
                    modes.sort_by_key(|controls| WIDTHS.map(|width| controls.mode(width)));
                }
                None => verdicts.push((trial.modes.clone(), verdict)),
            }
        }
        Ok(reports)
    }

    fn tester(&self, trial: &Trial) -> Tester {
        Tester::new(&self.entries[trial.entry].rule, trial.modes[0], self.level)
    }

    fn search(&self, unit: &Unit) -> Finding {
        let trial = &self.trials[unit.trial];
        let space = &self.entries[trial.entry].spaces[unit.space];
        self.tester(trial)
            .search(space, unit.inputs.clone())
            .map_or_else(Finding::BrokenBy, Finding::Compared)
    }

    fn verdict<'a>(
        &self,
        trial: &Trial,
        findings: impl Iterator<Item = &'a Finding>,
        mut is_whole: bool,
    ) -> Verdict {
        let Entry { rule, is_exhaustive, .. } = &self.entries[trial.entry];
        let mut compared = 0u64;
        let refutation = |input: &Vec<u64>| {
            // A journal is a file, and may be another version's, so its inputs are made to fit and tried again.
            let fit = |(index, ty): (usize, &Scalar)| input.get(index).unwrap_or(&0) & ty.mask();
            let (input, mut tester) =
                (Vec::from_iter(rule.inputs.iter().enumerate().map(fit)), self.tester(trial));
            let is_broken = tester.is_broken_by(&input);
            is_broken.then(|| {
                Verdict::Refuted(Counterexample::new(rule, &mut tester, trial.modes[0], input).into())
            })
        };
        if let Some(refuted) = trial.broken_by.as_ref().and_then(refutation) {
            return refuted;
        }
        for finding in findings {
            match finding {
                Finding::Compared(count) => compared = compared.saturating_add(*count),
                Finding::BrokenBy(input) => match refutation(input) {
                    Some(refuted) => return refuted,
                    None => is_whole = false,
                },
                Finding::Skipped => is_whole = false,
            }
        }
        match compared {
            0 if is_whole => Verdict::Vacuous,
            _ if is_whole && *is_exhaustive => Verdict::Proved { compared },
            _ => Verdict::NotRefuted { compared },
        }
    }
}
