//! Whether a rule gives a driver new freedom: a result of the right side that the left side forbids.
//!
//! `symbolic` asks that of all inputs at once and can only prove the rule. `concrete` asks it of one input, and
//! only that refutes.

mod concrete;
mod open;
mod symbolic;
#[cfg(test)]
mod tests;

use std::ops::ControlFlow;

use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::Counterexample;
use super::counterexample::simplify;
use super::finding::Finding;
use super::question::Question;
use super::rule::Rule;
use super::solver::{Answer, Patience, Session};
use super::space::Space;
use super::tester::Tester;
use crate::allowed::{Declared, Judge, Rules, Specials};
use crate::eval::formula::Origin;
use crate::number::{Controls, Level};
use concrete::Executions;
use symbolic::Recording;

/// A question with up to this many bits of input is enumerated: at once, if no solver answers it, and if judging each
/// input settles nothing either.
const ENUMERATED_BITS: [u32; 3] = [22, 28, 36];
/// A rule with up to this many bits of input is judged on each, if its question is not settled.
const JUDGED_BITS: u32 = 16;
/// The most inputs that a compiled question may have.
const MAX_COLUMNS: usize = 64;
/// About the most instructions that are judged in each part of the first search.
const SEARCH_STEPS: usize = 1 << 13;

/// The calls that one side of a rule needs.
struct Side {
    /// Their terms, operands first.
    calls: Vec<usize>,
    /// Those that compute a float whose bits a cast may read.
    cast_nans: Vec<usize>,
    /// Those that may be undefined behaviour, which counts even if nothing selects their result.
    hazards: Vec<usize>,
}

impl Side {
    fn new(rule: &Rule, root: usize) -> Self {
        // For each term that is needed, whether its bits are read.
        let mut is_cast = vec![None; rule.terms.len()];
        is_cast[root] = Some(false);
        let (mut calls, mut cast_nans, mut hazards) = (Vec::new(), Vec::new(), Vec::new());
        for (index, term) in rule.terms.iter().enumerate().rev() {
            let (Some(own), Origin::Call(call)) = (is_cast[index], &term.origin) else { continue };
            let op = call.instance.op;
            calls.push(index);
            let mut reasons = call.instance.form.conditions.iter().map(|condition| condition.0);
            hazards.extend(reasons.any(|reason| reason.is_behaviour() && !reason.is_wrap()).then_some(index));
            cast_nans.extend((own && term.ty.scalar().is_float() && !op.keeps_bits()).then_some(index));
            for &(operand, _) in &call.operands {
                *is_cast[operand].get_or_insert(false) |= if op.is_move() { own } else { op.keeps_bits() };
            }
        }
        calls.reverse();
        Self { calls, cast_nans, hazards }
    }
}

/// A rule's calls as instructions of a shader that declares its modes and preserves all special values.
pub struct Instructions<'a> {
    rule: &'a Rule,
    controls: Controls,
    left: Side,
    right: Side,
    /// The judge of each term that is a call: without maintenance8, and with it if that matters.
    devices: Vec<Vec<Option<Judge>>>,
}

impl<'a> Instructions<'a> {
    pub fn new(rule: &'a Rule, controls: Controls) -> Self {
        let controls = rule.decorated(controls);
        let [f16, f32, f64] = [controls.f16, controls.f32, controls.f64].map(|mode| Declared {
            rounding: Some(mode.rounding),
            denorm: Some(mode.denorm),
            specials: Specials::Strict,
        });
        let device = |maintenance8| {
            let rules =
                Rules { f16, f32, f64, maintenance8, saturate: controls.saturate, ..Rules::default() };
            Vec::from_iter(rule.terms.iter().map(|term| {
                let Origin::Call(call) = &term.origin else { return None };
                let operands = Vec::from_iter(call.operands.iter().map(|operand| operand.1));
                Judge::new(call.instance.op, &operands, Some(call.instance.results[0]), rules).ok()
            }))
        };
        let mut devices = vec![device(false)];
        if devices[0].iter().flatten().any(|judge| judge.op().row().allowed.maintenance8.is_some()) {
            devices.push(device(true));
        }
        let (left, mut right) = (Side::new(rule, rule.left), Side::new(rule, rule.right));
        right.hazards.retain(|term| !left.calls.contains(term));
        Self { rule, controls, left, right, devices }
    }

    fn judge(&self, term: usize) -> &Judge {
        self.devices[0][term].as_ref().expect("each call has a judge")
    }

    /// Whether a driver has the same choices in both, where floatfold's own values are the same.
    pub fn is_like(&self, other: &Self) -> bool {
        self.devices[0]
            .iter()
            .flatten()
            .zip(other.devices[0].iter().flatten())
            .all(|(own, other)| own.is_like(other))
    }

    /// Whether the right side has no choices and no undefined behaviour of its own, so that comparing floatfold's own values settles the rule.
    pub fn are_fixed(&self) -> bool {
        Recording::new(self).is_fixed()
    }

    /// The simplest counterexample near an input, if that is one.
    pub fn counterexample(&self, input: &[u64]) -> Option<Counterexample> {
        let (mut executions, mut input) = (Executions::new(self), input.to_vec());
        executions.refutation(&input)?;
        simplify(self.rule, &mut input, |input| executions.refutation(input).is_some());
        Some(Counterexample::new(self.rule, self.controls, &input).with_right(
            self.rule,
            &self.right.calls,
            &executions.refutation(&input)?,
        ))
    }

    /// An input that refutes the rule, among some special and random ones. If the rule is left to a solver,
    /// this looks only where that cannot.
    pub fn search(&self, level: Level) -> Option<Vec<u64>> {
        let recording = Recording::new(self);
        let [_, question] = recording.questions()?;
        if self.rule.is_left_to_solver && !recording.has_open_results() {
            return None;
        }
        let (inputs, mut judged) = (&self.rule.inputs[..], FxHashSet::default());
        [Space::special(inputs), Space::random(inputs, 16)].into_iter().find_map(|space| {
            let mut executions = Executions::new(self);
            let mut judge = |index| match space.input(index) {
                _ if executions.steps > SEARCH_STEPS => ControlFlow::Break(None),
                input if judged.insert(input.clone()) && executions.refutation(&input).is_some() => {
                    ControlFlow::Break(Some(input))
                }
                _ => ControlFlow::Continue(()),
            };
            match self.suspects(&question, &space, level) {
                Some((mut tester, wider)) => tester
                    .visit(&wider, 0..1 << wider.bits, |index| judge(index % (1 << space.bits)))
                    .break_value(),
                None => (0..1 << space.bits).try_for_each(judge).break_value(),
            }?
        })
    }

    /// The question compiled, and the space with random choices beside each input, unless those are too many.
    fn suspects(&self, question: &Question, space: &Space, level: Level) -> Option<(Tester, Space)> {
        let types = Some(&question.logic.recorder.inputs).filter(|types| types.len() <= MAX_COLUMNS)?;
        Some((Tester::of(question, level), space.with_random(&types[self.rule.inputs.len()..])))
    }

    /// Proves or refutes that the rule gives no new freedom, or says why neither could be done.
    pub fn settle(&self, session: &Session, title: &str, level: Level) -> Finding {
        let (recording, special) = (Recording::new(self), Space::special(&self.rule.inputs));
        let Some(questions) = recording.questions() else { return Finding::Safe(None) };
        let (mut finding, mut is_asked) = (Finding::Skipped, false);
        for (round, question) in questions.iter().enumerate() {
            let is_thorough = round == 1;
            // Either question proves the rule, so the solver's first try is on all that are left.
            let ask = || {
                let shortcuts =
                    if std::mem::replace(&mut is_asked, true) { &[] } else { &questions[round..] };
                Ok((session.ask(question, shortcuts, title, Patience::Full)?, Some(session.name())))
            };
            // A special input that answers the question spares the solver.
            let is_tried = !is_thorough || !self.rule.is_left_to_solver || recording.has_open_results();
            let tester = self.suspects(question, &special, level).filter(|_| is_tried);
            let suspect =
                tester.and_then(|(mut tester, space)| tester.search(&space, 0..1 << space.bits).err());
            let answer = suspect.map(|bits| Ok((Answer::Input { bits, has_unknowns: false }, None)));
            finding = match answer.unwrap_or_else(|| self.answer(question, ask, level)) {
                Ok((Answer::Never, solver)) => return Finding::Safe(solver),
                Ok((Answer::Input { mut bits, .. }, _)) => {
                    bits.truncate(self.rule.inputs.len());
                    if is_thorough && Executions::new(self).refutation(&bits).is_some() {
                        return Finding::BrokenBy(bits);
                    }
                    Finding::Unsettled(
                        "what a driver may give is known only roughly here; --reference leaves that out"
                            .to_owned(),
                    )
                }
                Err(finding) => return finding,
            };
        }
        self.judge_each().unwrap_or(finding)
    }

    /// The answer, and the name of the solver if one gave it. Without one, what else was found.
    fn answer(
        &self,
        question: &Question,
        ask: impl FnOnce() -> Result<(Answer, Option<String>), String>,
        level: Level,
    ) -> Result<(Answer, Option<String>), Finding> {
        let recorder = &question.logic.recorder;
        let space = Space::over(&recorder.inputs, &recorder.inputs_of(question.predicate.value));
        let enumerate = |most: u32| {
            let is_small =
                space.bits <= most && recorder.inputs.len() <= MAX_COLUMNS && !self.rule.is_left_to_solver;
            let (size, tester) = (1 << space.bits.min(24), is_small.then(|| Tester::of(question, level))?);
            let parts = (0..(1u64 << space.bits) / size).into_par_iter();
            let found = parts
                .find_map_first(|part| tester.clone().search(&space, part * size..(part + 1) * size).err());
            Some((found.map_or(Answer::Never, |bits| Answer::Input { bits, has_unknowns: false }), None))
        };
        if let Some(answer) = enumerate(ENUMERATED_BITS[0]) {
            return Ok(answer);
        }
        ask().or_else(|cause| match enumerate(ENUMERATED_BITS[1]) {
            Some(answer) => Ok(answer),
            None => self
                .judge_each()
                .map_or_else(|| enumerate(ENUMERATED_BITS[2]).ok_or(Finding::Unsettled(cause)), Err),
        })
    }

    /// What the judge finds on each input, if there are few and it settles the rule.
    fn judge_each(&self) -> Option<Finding> {
        let space = Some(Space::whole(&self.rule.inputs)).filter(|space| space.bits <= JUDGED_BITS)?;
        let (mut executions, mut is_safe) = (Executions::new(self), true);
        for input in (0..1 << space.bits).map(|index| space.input(index)) {
            is_safe = is_safe && executions.is_safe(&input);
            if !is_safe && executions.refutation(&input).is_some() {
                return Some(Finding::BrokenBy(input));
            } else if executions.steps > 32 << JUDGED_BITS {
                return None;
            }
        }
        is_safe.then_some(Finding::Safe(None))
    }
}
