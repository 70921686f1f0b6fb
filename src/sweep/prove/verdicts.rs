//! From the findings of a trial's units to its verdicts. Only an input that is tried again refutes.

use std::collections::BTreeMap;

use super::counterexample::simplify;
use super::finding::{Finding, Finished};
use super::freedom::Instructions;
use super::rule::Rule;
use super::suite::{Entry, Suite, Trial, Work};
use super::tester::Tester;
use super::{Counterexample, Verdict};
use crate::number::{Controls, Scalar};

impl Suite {
    /// A journal is a file, and may be another version's, so its inputs are made to fit and tried again.
    fn fitted(&self, trial: usize, input: &[u64]) -> Vec<u64> {
        let fit = |(index, ty): (usize, &Scalar)| input.get(index).unwrap_or(&0) & ty.mask();
        self.entry(trial).rule.inputs.iter().enumerate().map(fit).collect()
    }

    /// The simplest counterexample near an input, if floatfold's own values differ on that.
    fn refutation(&self, trial: usize, input: &[u64]) -> Option<Counterexample> {
        let (rule, controls) = (&self.entry(trial).rule, self.trials[trial].modes[0]);
        let (mut input, mut tester) = (self.fitted(trial, input), Tester::new(rule, controls, self.level));
        tester.is_broken_by(&input).then(|| {
            simplify(rule, &mut input, |input| tester.is_broken_by(input));
            Counterexample::new(rule, controls, &input)
        })
    }

    /// The verdicts of a trial, each with its modes.
    pub(super) fn verdicts(
        &self,
        trial: usize,
        done: &BTreeMap<usize, Finished>,
        is_shard: bool,
    ) -> Vec<(Vec<Controls>, Verdict)> {
        let (Entry { claim, rule, .. }, Trial { modes, units, .. }) =
            (self.entry(trial), &self.trials[trial]);
        let findings = units
            .clone()
            .map(|unit| (&self.units[unit].work, done.get(&unit).map_or(&Finding::Skipped, |done| &done.0)));
        let (values, compared) = self.compare(trial, findings.clone(), is_shard);
        let (mut verdicts, mut rest) = (Vec::new(), modes.clone());
        for (work, finding) in findings.filter(|_| !claim.reference && !matches!(values, Verdict::Refuted(_)))
        {
            let Work::Freedom(modes) = work else { continue };
            let refutation = match finding {
                Finding::BrokenBy(input) => self
                    .refutation(trial, input)
                    .or_else(|| Instructions::new(rule, modes[0]).counterexample(&self.fitted(trial, input))),
                _ => None,
            };
            let verdict = match (refutation, finding, &values) {
                (Some(counterexample), ..) => Verdict::Refuted(counterexample.into()),
                (_, Finding::Safe(Some(solver)), Verdict::Proved { .. }) => {
                    Verdict::ProvedBySolver { solver: solver.clone() }
                }
                (_, Finding::Safe(_), _) => continue,
                _ if !values.holds() => continue,
                (_, Finding::Unsettled(reason), _) => unsettled(rule, compared, reason),
                _ => unsettled(
                    rule,
                    compared,
                    "the journals compare only the values: run it again, or give --reference",
                ),
            };
            rest.retain(|controls| !modes.contains(controls));
            verdicts.push((modes.clone(), verdict));
        }
        Vec::from_iter((!rest.is_empty()).then_some((rest, values)).into_iter().chain(verdicts))
    }

    /// The verdict on floatfold's own values, and the number of inputs compared.
    fn compare<'a>(
        &self,
        trial: usize,
        findings: impl Iterator<Item = (&'a Work, &'a Finding)>,
        is_shard: bool,
    ) -> (Verdict, u64) {
        let (Entry { rule, is_exhaustive, .. }, Trial { broken_by, .. }) =
            (self.entry(trial), &self.trials[trial]);
        let refutation =
            |input: &Vec<u64>| Some((Verdict::Refuted(self.refutation(trial, input)?.into()), 0));
        if let Some(refuted) = broken_by.as_ref().and_then(refutation) {
            return refuted;
        }
        let (mut compared, mut is_whole, mut solved) = (0u64, !is_shard, None);
        for (work, finding) in findings {
            match (work, finding) {
                (Work::Freedom(_), _) => {}
                (_, Finding::BrokenBy(input)) => match refutation(input) {
                    Some(refuted) => return refuted,
                    None => is_whole = false,
                },
                (Work::Inputs { .. }, Finding::Compared(count)) => compared = compared.saturating_add(*count),
                (Work::Inputs { .. }, _) => is_whole = false,
                (Work::Values, _) => solved = Some(finding).filter(|_| !is_shard),
            }
        }
        let verdict = match solved {
            _ if is_whole && *is_exhaustive && compared == 0 => Verdict::Vacuous,
            _ if is_whole && *is_exhaustive => Verdict::Proved { compared },
            Some(Finding::Solved { solver, compared: first }) => {
                compared = compared.max(*first);
                Verdict::ProvedBySolver { solver: solver.clone() }
            }
            Some(Finding::Vacuous) => Verdict::Vacuous,
            Some(Finding::Unsettled(reason)) => unsettled(rule, compared, reason),
            _ => Verdict::NotRefuted { compared },
        };
        (verdict, compared)
    }
}

/// The verdict where a question stays open. A rule that accepts a sample needs no answer.
fn unsettled(rule: &Rule, compared: u64, reason: &str) -> Verdict {
    if rule.is_sampled && compared > 0 {
        return Verdict::NotRefuted { compared };
    }
    Verdict::NotSettled { compared, reason: reason.to_owned() }
}
