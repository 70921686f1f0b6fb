//! "Can the right side give what the left cannot?" as one question about all inputs.
//!
//! Each choice of the right side is a further input, and a result with an error bound is any value at all. The
//! left side answers with executions that it may really have. So a question without a solution proves the rule,
//! and a solution is only a suspect.

use super::open::Instruction;
use super::{Instructions, Side};
use crate::allowed::choices::{Assumption, Choice, Chooser, Coverage};
use crate::eval::Op;
use crate::eval::formula::Origin;
use crate::eval::record::{Lane, Recorder};
use crate::eval::walk::Walk;
use crate::number::Scalar;
use crate::sweep::prove::question::{Logic, Question};

/// The most executions of the left side that a question has.
const MAX_EXECUTIONS: usize = 128;

/// Who makes the choices while a side is recorded.
#[derive(Clone)]
enum Strategy {
    /// The right side: new inputs do.
    Free,
    /// The left side, as the right did in a like case. It holds the cases so far.
    Mirror(Vec<Choice>),
    /// The left side, by a list of each option taken and the number of options, of which some are used.
    Listed(Vec<[usize; 2]>, usize),
}

#[derive(Clone)]
struct Choices {
    strategy: Strategy,
    /// The predicates that select among the options of each of the right side's choices.
    made: Vec<(Choice, Vec<Lane>)>,
    assumed: Vec<(Assumption, Lane)>,
}

pub fn select(recorder: &mut Recorder, condition: Lane, a: Lane, b: Lane) -> Lane {
    let ty = recorder.type_of(a.value);
    Walk::new(recorder, Default::default()).call(Op::Select, [ty; 2], &[condition, a, b])
}

impl Chooser for Choices {
    fn choose(&mut self, recorder: &mut Recorder, choice: Choice, options: &[Lane]) -> Lane {
        let selectors = match &mut self.strategy {
            Strategy::Free => {
                let selectors = Vec::from_iter(options[1..].iter().map(|_| recorder.input(Scalar::Bool)));
                self.made.push((choice, selectors.clone()));
                selectors
            }
            Strategy::Mirror(earlier) => {
                earlier.push(choice);
                let count = earlier.iter().filter(|&&other| other == choice).count();
                let like = self.made.iter().filter(|made| made.0 == choice).take(count).last();
                like.map(|made| made.1.clone()).unwrap_or_default()
            }
            Strategy::Listed(taken, used) => {
                taken.resize(taken.len().max(*used + 1), [0, options.len()]);
                *used += 1;
                return options[taken[*used - 1][0]];
            }
        };
        let selected = selectors.iter().zip(&options[1..]);
        selected
            .fold(options[0], |otherwise, (&selector, &option)| select(recorder, selector, option, otherwise))
    }

    fn assumes(&mut self, recorder: &mut Recorder, assumption: Assumption) -> Lane {
        self.assumed.iter().find(|known| known.0 == assumption).map(|known| known.1).unwrap_or_else(|| {
            let predicate = recorder.input(Scalar::Bool);
            self.assumed.push((assumption, predicate));
            predicate
        })
    }
}

/// The right side with all its choices, ready for the left side to answer.
#[derive(Clone)]
pub struct Recording<'a> {
    instructions: &'a Instructions<'a>,
    logic: Logic,
    choices: Choices,
    /// The right side's instructions whose results stand for any value.
    open: Vec<(Instruction<'a>, Vec<Lane>)>,
    /// The bits that the right side gives to each NaN that it computes and then casts.
    nans: Vec<Lane>,
    premise: Option<Lane>,
    /// The components of all terms, with floatfold's own values and as the right side has them.
    own: Vec<Lane>,
    right: Vec<Lane>,
}

impl<'a> Recording<'a> {
    pub fn new(instructions: &'a Instructions) -> Self {
        let (rule, mut logic) = (instructions.rule, Logic::symbolic());
        let inputs = Vec::from_iter(rule.inputs.iter().map(|&ty| logic.recorder.input(ty)));
        let own = rule.run(&mut logic.recorder, &inputs, instructions.controls);
        let (premise, right) = (logic.premise(rule, &own), own.clone());
        let choices = Choices { strategy: Strategy::Free, made: Vec::new(), assumed: Vec::new() };
        let mut recording =
            Self { instructions, logic, choices, open: Vec::new(), nans: Vec::new(), premise, own, right };
        let mut lanes = recording.own.clone();
        for &term in &instructions.right.calls {
            let made = recording.choices.made.len();
            recording.record(term, &mut lanes, &mut 0);
            // The left side takes a shared term as it is, so it has no choices there to mirror.
            if instructions.left.calls.contains(&term) {
                recording.choices.made.truncate(made);
            }
        }
        recording.right = lanes;
        recording
    }

    /// Whether the right side can give only floatfold's own value, which the left side may always give.
    pub fn is_fixed(&self) -> bool {
        !self.has_choices() && self.instructions.right.hazards.is_empty()
    }

    /// Whether a driver may give the right side another value than floatfold does.
    pub fn has_choices(&self) -> bool {
        self.logic.recorder.inputs.len() > self.instructions.rule.inputs.len()
    }

    /// Whether some result of the right side is taken for any value.
    pub fn has_open_results(&self) -> bool {
        !self.open.is_empty()
    }

    /// Two questions, unless the left side's steps can be the very same. In the first it makes like choices to the
    /// right side's, and in the second also all others.
    pub fn questions(&self) -> Option<[Question; 2]> {
        Some([self.question(false)?, self.question(true)?])
    }

    fn question(&self, is_thorough: bool) -> Option<Question> {
        let (mut this, rule) = (self.clone(), self.instructions.rule);
        let mut executions = vec![this.left(Strategy::Mirror(Vec::new()))];
        let mut next = is_thorough.then(Vec::new);
        while let Some(taken) = next.take().filter(|_| executions.len() < MAX_EXECUTIONS) {
            executions.push(this.left(Strategy::Listed(taken, 0)));
            if let Strategy::Listed(taken, _) = &mut this.choices.strategy
                && let Some(last) = taken.iter().rposition(|&[option, count]| option + 1 < count)
            {
                taken.truncate(last + 1);
                taken[last][0] += 1;
                next = Some(std::mem::take(taken));
            }
        }
        executions.extend(is_thorough.then(|| this.own.clone()));
        let is_undefined = |logic: &mut Logic, side: &Side, lanes: &[Lane]| {
            let places = side.hazards.iter().flat_map(|&term| rule.terms[term].lanes());
            logic.has_undefined_behaviour(places.map(|place| lanes[place]))
        };
        let right_is_undefined = is_undefined(&mut this.logic, &self.instructions.right, &this.right);
        let mut predicates = vec![this.premise];
        for left in executions {
            let (pairs, logic) = (rule.pairs(&left, &this.right), &mut this.logic);
            // Without choices, the values are those that are compared elsewhere.
            let may_differ = self.has_choices() && pairs.iter().any(|[left, right]| left != right);
            let mut faults = Vec::from_iter(may_differ.then(|| logic.differs(rule, &pairs)));
            if right_is_undefined.is_some() {
                let left_is_undefined = is_undefined(logic, &self.instructions.left, &left);
                let left_is_defined =
                    left_is_undefined.map(|predicate| logic.call(Op::LogicalNot, &[predicate]));
                faults.push(logic.all([right_is_undefined, left_is_defined]));
            }
            if faults.is_empty() {
                return None;
            }
            let fails = logic.any(faults);
            predicates.extend((!predicates.contains(&fails)).then_some(fails));
        }
        let predicate = this.logic.all(predicates);
        Some(Question { predicate: this.logic.predicate(predicate), logic: this.logic })
    }

    fn left(&mut self, strategy: Strategy) -> Vec<Lane> {
        self.choices.strategy = strategy;
        let (mut lanes, mut nans, Instructions { left, right, .. }) =
            (self.right.clone(), 0, self.instructions);
        for &term in left.calls.iter().filter(|term| !right.calls.contains(term)) {
            self.record(term, &mut lanes, &mut nans);
        }
        lanes
    }

    /// Sets the lanes of a call. `nans` counts those of the right side's that the left has taken.
    fn record(&mut self, index: usize, lanes: &mut [Lane], nans: &mut usize) {
        let Instructions { rule, controls, left, right, .. } = self.instructions;
        let (term, judge) = (&rule.terms[index], self.instructions.judge(index));
        let Origin::Call(call) = &term.origin else { return };
        let (ty, is_right) = (term.ty.scalar(), matches!(self.choices.strategy, Strategy::Free));
        let recorder = &mut self.logic.recorder;
        let mut result = match judge.coverage() {
            Coverage::Some | Coverage::None if is_right => {
                let instruction = Instruction::new(&rule.terms, call, judge, lanes);
                let mut result = instruction.any_result(&mut self.logic);
                // Any value or poison does not cover undefined behaviour, which no choice of a driver avoids.
                if right.hazards.contains(&index) {
                    let recorder = &mut self.logic.recorder;
                    for (lane, own) in
                        result.iter_mut().zip(rule.terms.call(call, recorder, lanes, *controls))
                    {
                        lane.reasons = recorder.first_reasons(own, lane.reasons);
                    }
                }
                self.open.push((instruction, result.clone()));
                result
            }
            Coverage::None => rule.terms.call(call, recorder, lanes, *controls),
            _ => rule.terms.call(
                call,
                &mut judge.driver(recorder, &mut self.choices, *controls),
                lanes,
                *controls,
            ),
        };
        if !is_right && !self.open.is_empty() {
            let instruction = Instruction::new(&rule.terms, call, judge, lanes);
            instruction.follow(&self.open, &mut self.logic, &mut result);
        }
        let is_cast = if is_right { right } else { left }.cast_nans.contains(&index);
        for lane in result.iter_mut().filter(|_| is_cast && ty.is_ieee() && judge.coverage() == Coverage::All)
        {
            if is_right {
                self.nans.push(self.logic.recorder.input(ty));
            }
            let of_type = |nan: &&Lane| self.logic.recorder.type_of(nan.value) == ty;
            let nan = if is_right { self.nans.last() } else { self.nans.get(*nans).filter(of_type) };
            *nans += 1;
            if let Some(&nan) = nan {
                let both = [*lane, nan].map(|float| self.logic.call(Op::IsNan, &[float]));
                let both = self.logic.call(Op::LogicalAnd, &both);
                lane.value = self.logic.recorder.select(both.value, nan.value, lane.value);
            }
        }
        for (place, lane) in term.lanes().zip(result) {
            lanes[place] = rule.filter(&mut self.logic.recorder, lane, ty);
        }
    }
}
