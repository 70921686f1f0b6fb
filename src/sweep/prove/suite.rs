//! Claims as numbered units of work, which run on all cores and can be sharded.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use rayon::prelude::*;

use super::finding::{Finding, Finished};
use super::freedom::Instructions;
use super::modes::WIDTHS;
use super::rule::Rule;
use super::solver::{Patience, Session};
use super::space::{MAX_BITS, Space};
use super::tester::Tester;
use super::{Claim, Report, Solver, values};
use crate::formula::FormulaError;
use crate::job::{Journal, JournalError, Shard};
use crate::number::{Controls, Level, Scalar};

/// A unit has two to this power inputs, unless a space would then have more than 2^16 units.
const UNIT_BITS: u32 = 24;

pub(super) struct Entry {
    pub claim: Claim,
    pub rule: Rule,
    pub spaces: Vec<Space>,
    pub is_exhaustive: bool,
}

/// A rule under the combinations of modes in which it has the same values.
pub(super) struct Trial {
    pub entry: usize,
    pub modes: Vec<Controls>,
    /// Special values that break it. Every shard finds these for itself, and then it has no units.
    pub broken_by: Option<Vec<u64>>,
    pub units: Range<usize>,
}

pub(super) struct Unit {
    pub trial: usize,
    pub work: Work,
}

pub(super) enum Work {
    /// Compare the values on some inputs of a space.
    Inputs { space: usize, inputs: Range<u64> },
    /// Ask the solver about the values on all inputs.
    Values,
    /// Look for new freedom, under those of the trial's modes that leave a driver the same choices.
    Freedom(Vec<Controls>),
}

/// Claims that run together.
pub struct Suite {
    pub(super) level: Level,
    session: Session,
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

/// The modes in groups that leave a driver the same choices, without those in which the right side has none.
fn groups_with_choices(rule: &Rule, modes: &[Controls]) -> Vec<Vec<Controls>> {
    let mut groups: Vec<(Instructions, Vec<Controls>)> = Vec::new();
    for &controls in modes {
        let instructions = Instructions::new(rule, controls);
        match groups.iter_mut().find(|(other, _)| other.is_like(&instructions)) {
            Some((_, group)) => group.push(controls),
            None => groups.push((instructions, vec![controls])),
        }
    }
    groups.into_iter().filter(|(instructions, _)| !instructions.are_fixed()).map(|(_, group)| group).collect()
}

impl Suite {
    /// An empty suite, to run on an instruction set and with the default [`Solver`].
    pub fn new(level: Level) -> Self {
        let session = Session::new(Solver::default());
        Self { level, session, entries: Vec::new(), trials: Vec::new(), units: Vec::new() }
    }

    /// The same suite with another solver.
    #[must_use]
    pub fn with_solver(self, solver: Solver) -> Self {
        Self { session: Session::new(solver), ..self }
    }

    /// Makes [`run`](Self::run) unwind soon after `stop` is set.
    #[cfg(feature = "python")]
    pub(crate) fn stop_at(&mut self, stop: std::sync::Arc<std::sync::atomic::AtomicBool>) {
        self.session.stop = stop;
    }

    /// Adds a claim.
    ///
    /// # Errors
    /// If its rule has a syntax or type error, or has too many inputs to be as exhaustive as it asks.
    pub fn add(&mut self, claim: &Claim) -> Result<(), FormulaError> {
        let rule = Rule::read(claim)?;
        let (spaces, is_exhaustive) =
            if claim.solver_only { (Vec::new(), false) } else { Space::plan(&rule, claim.exhaustive) };
        if let Some(bits) = spaces.first().map(|space| space.bits).filter(|&bits| bits > MAX_BITS) {
            return Err(FormulaError::new(
                0,
                format!("the rule has {bits} bits of input; at most {MAX_BITS} can be tried in full"),
            ));
        }
        let (special, mut modes) = (Space::special(&rule.inputs), rule.modes.clone());
        modes.sort_by_cached_key(|controls| rule.seen(controls));
        for modes in modes.chunk_by(|a, b| rule.seen(a) == rule.seen(b)) {
            let search =
                || Tester::new(&rule, modes[0], self.level).search(&special, 0..1 << special.bits).err();
            let broken_by = (!claim.solver_only).then(search).flatten();
            let (trial, first) = (self.trials.len(), self.units.len());
            if broken_by.is_none() {
                let inputs = spaces.iter().enumerate().flat_map(|(index, space)| {
                    let size: u64 = 1 << UNIT_BITS.max(space.bits.saturating_sub(16)).min(space.bits);
                    let part = move |number| Work::Inputs {
                        space: index,
                        inputs: number * size..(number + 1) * size,
                    };
                    (0..(1 << space.bits) / size).map(part)
                });
                let freedom = groups_with_choices(&rule, modes).into_iter().map(Work::Freedom);
                // 2^32 inputs of wide floats take seconds in each mode, and a solver mostly far less.
                let is_slow = rule.inputs.iter().any(|ty| ty.width() == 32)
                    && rule.widths.iter().any(|&(width, _)| width != Scalar::F16);
                let asks_solver = !is_exhaustive || !claim.exhaustive && is_slow;
                let work = inputs.chain(asks_solver.then_some(Work::Values)).chain(freedom);
                self.units.extend(work.map(|work| Unit { trial, work }));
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
        // Like the special values, this search is quick enough for every shard to repeat.
        let search = |(number, unit): (usize, &Unit)| {
            let Work::Freedom(modes) = &unit.work else { return None };
            let Entry { claim, rule, .. } = self.entry(unit.trial);
            Some((number, (!claim.reference).then(|| Instructions::new(rule, modes[0]).search(self.level))??))
        };
        let freed: BTreeMap<_, _> = self.units.par_iter().enumerate().filter_map(search).collect();
        self.run_units(&journal, &freed, &progress)?;

        let (is_shard, mut done) = (journal.shard() != Shard::WHOLE, journal.into_results());
        done.extend(freed.into_iter().map(|(number, input)| (number, Finished(Finding::BrokenBy(input)))));
        let report = |Entry { claim, rule, .. }: &Entry| Report {
            rule: claim.rule.trim().to_owned(),
            ty: claim.ty,
            widths: rule.widths.iter().map(|&(width, _)| width).collect(),
            verdicts: vec![],
            accepts_sample: rule.is_sampled,
            is_shard,
            is_reference: claim.reference,
        };
        let mut reports: Vec<_> = self.entries.iter().map(report).collect();
        let verdicts = Vec::from_par_iter(
            (0..self.trials.len()).into_par_iter().map(|trial| self.verdicts(trial, &done, is_shard)),
        );
        for (trial, found) in self.trials.iter().zip(verdicts) {
            let verdicts = &mut reports[trial.entry].verdicts;
            for (own, verdict) in found {
                match verdicts.iter_mut().find(|(_, other)| *other == verdict) {
                    Some((modes, _)) => {
                        modes.extend(own);
                        modes.sort_by_key(|controls| WIDTHS.map(|width| controls.mode(width)));
                    }
                    None => verdicts.push((own, verdict)),
                }
            }
        }
        Ok(reports)
    }

    pub(super) fn entry(&self, trial: usize) -> &Entry {
        &self.entries[self.trials[trial].entry]
    }

    /// Runs the solver's units, then the inputs of the rules that it has not proved, and then looks for new
    /// freedom in those that are not refuted. `freed` has the units whose new freedom is already found.
    fn run_units(
        &self,
        journal: &Journal<Finished>,
        freed: &BTreeMap<usize, Vec<u64>>,
        progress: &(impl Fn() + Sync),
    ) -> Result<(), JournalError> {
        let freedom =
            |unit: usize| if let Work::Freedom(modes) = &self.units[unit].work { modes.len() } else { 0 };
        // Only units after one that breaks the rule are skipped, so the first such unit always runs.
        let first_skipped = |trial: &Trial| {
            let is_broken = |(&unit, Finished(finding)): (&usize, &Finished)| {
                (matches!(finding, Finding::BrokenBy(_)) && freedom(unit) == 0).then_some(unit + 1)
            };
            let refuted: usize = freed.range(trial.units.clone()).map(|(&unit, _)| freedom(unit)).sum();
            let stored = journal.with_results(|done| done.range(trial.units.clone()).find_map(is_broken));
            AtomicUsize::new(if refuted == trial.modes.len() { 0 } else { stored.unwrap_or(usize::MAX) })
        };
        let is_solved = |trial: usize| {
            let mut units = self.trials[trial].units.clone().rev();
            let values = units.find(|&unit| freedom(unit) == 0);
            journal.with_results(|done| {
                matches!(values.and_then(|unit| done.get(&unit)), Some(Finished(Finding::Solved { .. })))
            })
        };
        let first_skipped: Vec<_> = self.trials.iter().map(first_skipped).collect();
        let perform = |number: usize| {
            let unit = &self.units[number];
            let first_skipped = &first_skipped[unit.trial];
            let is_skipped = first_skipped.load(Relaxed) <= number
                || freed.contains_key(&number)
                || matches!(unit.work, Work::Inputs { .. }) && is_solved(unit.trial);
            let finding = if is_skipped { Finding::Skipped } else { self.perform(unit) };
            if matches!(finding, Finding::BrokenBy(_)) && freedom(number) == 0 {
                first_skipped.fetch_min(number + 1, Relaxed);
            }
            Finished(finding)
        };
        // What an earlier run left open gets another try, since this one may have a solver or more time.
        let is_open =
            |(&unit, found): (&usize, &Finished)| matches!(found.0, Finding::Unsettled(_)).then_some(unit);
        let open = journal.with_results(|done| Vec::from_iter(done.iter().filter_map(is_open)));
        let mut phases = [Vec::new(), Vec::new(), Vec::new()];
        for number in journal.pending() {
            phases[match self.units[number].work {
                Work::Values => 0,
                Work::Inputs { .. } => 1,
                Work::Freedom(_) => 2,
            }]
            .push(number);
        }
        for phase in phases {
            phase.into_iter().par_bridge().try_for_each(|number| {
                let finished = perform(number);
                progress();
                journal.record(number, finished)
            })?;
        }
        if journal.merged_from().is_empty() {
            let retried = Vec::from_par_iter(open.into_par_iter().map(|number| (number, perform(number))));
            journal.with_results(|done| done.extend(retried));
        }
        Ok(())
    }

    fn perform(&self, unit: &Unit) -> Finding {
        let (Entry { claim, rule, spaces, is_exhaustive }, controls) =
            (self.entry(unit.trial), self.trials[unit.trial].modes[0]);
        match &unit.work {
            Work::Inputs { space, inputs } => {
                let mut tester = Tester::new(rule, controls, self.level);
                let parts = inputs.clone().step_by(1 << UNIT_BITS).map(|start| {
                    self.session.poll();
                    tester.search(&spaces[*space], start..inputs.end.min(start + (1 << UNIT_BITS)))
                });
                parts.sum::<Result<u64, _>>().map_or_else(Finding::BrokenBy, Finding::Compared)
            }
            Work::Values => {
                let patience = if *is_exhaustive { Patience::Short } else { Patience::Full };
                values::settle(
                    (rule, spaces),
                    controls,
                    (&self.session, patience),
                    &self.name(unit),
                    self.level,
                )
            }
            Work::Freedom(_) if claim.reference => Finding::Skipped,
            Work::Freedom(modes) => {
                Instructions::new(rule, modes[0]).settle(&self.session, &self.name(unit), self.level)
            }
        }
    }
}
