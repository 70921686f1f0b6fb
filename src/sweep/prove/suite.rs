//! Claims as numbered units of work, which run on all cores and can be sharded.

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::rule::Rule;
use super::space::{MAX_BITS, Space};
use super::tester::{Tester, affected};
use super::{Claim, Counterexample, Report, Verdict};
use crate::formula::FormulaError;
use crate::job::{Journal, JournalError, Shard};
use crate::number::{Level, Mode};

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
    /// An earlier unit had broken the rule.
    Skipped,
}

struct Entry {
    claim: Claim,
    rule: Rule,
    spaces: Vec<Space>,
    is_exhaustive: bool,
}

/// A rule under the modes that it cannot tell apart.
struct Trial {
    entry: usize,
    modes: Vec<Mode>,
    /// Special values that break it. Every shard finds these for itself, and then it has no units.
    broken_by: Option<Vec<u64>>,
    units: Range<usize>,
}

struct Unit {
    trial: usize,
    space: usize,
    inputs: Range<u64>,
}

/// Claims that run together.
pub struct Suite {
    level: Level,
    entries: Vec<Entry>,
    trials: Vec<Trial>,
    units: Vec<Unit>,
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
        let (spaces, is_exhaustive) = Space::plan(&rule.variables, claim.exhaustive);
        if spaces[0].bits > MAX_BITS {
            let bits = spaces[0].bits;
            return Err(FormulaError::new(
                0,
                format!("the rule has {bits} bits of input; at most {MAX_BITS} can be tried in full"),
            ));
        }
        let (affected, special) = (affected(&rule), Space::special(&rule.variables));
        let as_seen = |mode: &Mode| {
            (affected.rounding.then_some(mode.rounding), affected.denorm.then_some(mode.denorm))
        };
        let mut modes = rule.modes.clone();
        modes.sort_by_key(as_seen);
        for modes in modes.chunk_by(|a, b| as_seen(a) == as_seen(b)) {
            let broken_by =
                Tester::new(&rule, modes[0].into(), self.level).search(&special, 0..1 << special.bits).err();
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

    /// The number of its units, for a [`Journal`].
    pub fn units(&self) -> usize {
        self.units.len()
    }

    /// What tells its units apart, for [`Units::named`](crate::job::Units::named).
    pub fn unit_names(&self) -> impl Iterator<Item = String> {
        self.units.iter().map(|Unit { trial, space, inputs }| {
            let Trial { entry, modes, .. } = &self.trials[*trial];
            let first = self.entries[*entry].spaces[*space].input(inputs.start);
            let first = String::from_iter(first.iter().map(|bits| format!(" {bits:x}")));
            format!("{entry} {} {}{first}", modes[0], inputs.end)
        })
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

        let (is_whole, done) = (journal.shard() == Shard::WHOLE, journal.into_results());
        let report = |Entry { claim, .. }: &Entry| Report {
            rule: claim.rule.trim().to_owned(),
            ty: claim.ty,
            verdicts: vec![],
        };
        let mut reports: Vec<_> = self.entries.iter().map(report).collect();
        for trial in &self.trials {
            let verdict = self.verdict(
                trial,
                done.range(trial.units.clone()).map(|(_, finished)| &finished.0),
                is_whole,
            );
            let verdicts = &mut reports[trial.entry].verdicts;
            match verdicts.iter_mut().find(|(_, other)| *other == verdict) {
                Some((modes, _)) => {
                    modes.extend(&trial.modes);
                    modes.sort();
                }
                None => verdicts.push((trial.modes.clone(), verdict)),
            }
        }
        Ok(reports)
    }

    fn tester(&self, trial: &Trial) -> Tester {
        Tester::new(&self.entries[trial.entry].rule, trial.modes[0].into(), self.level)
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
        is_whole: bool,
    ) -> Verdict {
        let Entry { rule, is_exhaustive, .. } = &self.entries[trial.entry];
        let (mut broken_by, mut compared, mut is_whole) = (trial.broken_by.as_ref(), 0u64, is_whole);
        for finding in findings {
            match finding {
                Finding::Compared(count) => compared = compared.saturating_add(*count),
                Finding::BrokenBy(input) => broken_by = broken_by.or(Some(input)),
                Finding::Skipped => is_whole = false,
            }
        }
        if let Some(input) = broken_by {
            // A journal is a file, so its inputs are made to fit.
            let input = rule
                .variables
                .iter()
                .enumerate()
                .map(|(index, ty)| input.get(index).unwrap_or(&0) & ty.mask());
            let example =
                Counterexample::new(rule, &mut self.tester(trial), trial.modes[0].into(), input.collect());
            return Verdict::Refuted(example.into());
        }
        match compared {
            0 if is_whole => Verdict::Vacuous,
            _ if is_whole && *is_exhaustive => Verdict::Proved { compared },
            _ => Verdict::NotRefuted { compared },
        }
    }
}
