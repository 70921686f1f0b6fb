//! "Can the right side give what the left cannot?" as one question about all inputs.
//!
//! Each choice of the right side is a further input, and a result with an error bound is any value at all. The
//! left side answers with executions that it may really have. So a question without a solution proves the rule,
//! and a solution is only a suspect.

use super::Instructions;
use crate::allowed::choices::{Assumption, Choice, Chooser, Coverage};
use crate::eval::Op;
use crate::eval::formula::{Call, Origin};
use crate::eval::record::{Lane, Recorder};
use crate::eval::walk::{Interpretation, Walk};
use crate::formula::precision::Precision;
use crate::number::{Scalar, Undefined};
use crate::sweep::prove::question::{Logic, Question};

/// The most executions of the left side that a question has.
const MAX_EXECUTIONS: usize = 128;

/// Who makes the choices while a side is recorded.
#[derive(Clone)]
enum Role {
    /// The right side: new inputs do.
    Free,
    /// The left side, as the right did in a like case. It holds the cases so far.
    Mirror(Vec<Choice>),
    /// The left side, by a list of each option taken and the number of options, of which some are used.
    Listed(Vec<[usize; 2]>, usize),
}

#[derive(Clone)]
struct Choices {
    role: Role,
    /// The truths that select among the options of each of the right side's choices.
    made: Vec<(Choice, Vec<Lane>)>,
    assumed: Vec<(Assumption, Lane)>,
}

fn select(recorder: &mut Recorder, condition: Lane, a: Lane, b: Lane) -> Lane {
    let ty = recorder.type_of(a.value);
    Walk::new(recorder, Default::default()).call(Op::Select, [ty; 2], &[condition, a, b])
}

impl Chooser for Choices {
    fn choose(&mut self, recorder: &mut Recorder, choice: Choice, options: &[Lane]) -> Lane {
        let selectors = match &mut self.role {
            Role::Free => {
                let selectors = Vec::from_iter(options[1..].iter().map(|_| recorder.input(Scalar::Bool)));
                self.made.push((choice, selectors.clone()));
                selectors
            }
            Role::Mirror(earlier) => {
                earlier.push(choice);
                let count = earlier.iter().filter(|&&other| other == choice).count();
                let like = self.made.iter().filter(|made| made.0 == choice).take(count).last();
                like.map(|made| made.1.clone()).unwrap_or_default()
            }
            Role::Listed(taken, used) => {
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
            let truth = recorder.input(Scalar::Bool);
            self.assumed.push((assumption, truth));
            truth
        })
    }
}

/// A result of the right side that stands for any value.
#[derive(Clone)]
struct Open<'a> {
    call: &'a Call,
    operands: Vec<Lane>,
    result: Vec<Lane>,
}

/// The right side with all its choices, ready for the left side to answer.
#[derive(Clone)]
pub struct Recording<'a> {
    instructions: &'a Instructions<'a>,
    logic: Logic,
    choices: Choices,
    open: Vec<Open<'a>>,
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
        let choices = Choices { role: Role::Free, made: Vec::new(), assumed: Vec::new() };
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
        self.logic.recorder.inputs.len() == self.instructions.rule.inputs.len()
    }

    /// Whether some result of the right side is taken for any value.
    pub fn has_open_results(&self) -> bool {
        !self.open.is_empty()
    }

    /// The question, unless the left side's steps can be the very same. It makes like choices to the right side's,
    /// and if it is `thorough`, also all others.
    pub fn question(&self, is_thorough: bool) -> Option<Question> {
        let (mut this, rule) = (self.clone(), self.instructions.rule);
        let mut executions = vec![this.left(Role::Mirror(Vec::new()))];
        let mut next = is_thorough.then(Vec::new);
        while let Some(taken) = next.take().filter(|_| executions.len() < MAX_EXECUTIONS) {
            executions.push(this.left(Role::Listed(taken, 0)));
            if let Role::Listed(taken, _) = &mut this.choices.role
                && let Some(last) = taken.iter().rposition(|&[option, count]| option + 1 < count)
            {
                taken.truncate(last + 1);
                taken[last][0] += 1;
                next = Some(std::mem::take(taken));
            }
        }
        executions.extend(is_thorough.then(|| this.own.clone()));
        let mut truths = vec![this.premise];
        for left in executions {
            let pairs = rule.pairs(&left, &this.right);
            if pairs.iter().all(|[left, right]| left == right) {
                return None;
            }
            let differs = this.logic.differs(rule, &pairs);
            truths.extend((!truths.contains(&differs)).then_some(differs));
        }
        let truth = this.logic.all(truths);
        Some(Question { truth: this.logic.truth(truth), logic: this.logic })
    }

    fn left(&mut self, role: Role) -> Vec<Lane> {
        self.choices.role = role;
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
        let (ty, is_right) = (term.ty.scalar(), matches!(self.choices.role, Role::Free));
        let recorder = &mut self.logic.recorder;
        let mut result = match judge.coverage() {
            Coverage::Some | Coverage::None if is_right => {
                let any = |_| {
                    let (value, is_poison) = (recorder.input(ty), recorder.input(Scalar::Bool));
                    recorder.undefine(value, is_poison, Undefined::Operand)
                };
                let result = Vec::from_iter(term.lanes().map(any));
                self.open.push(Open { call, operands: self.operands(call, lanes), result: result.clone() });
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
        if !is_right {
            self.follow_open(call, lanes, &mut result);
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

    /// The components of a call's operands, laid end to end.
    fn operands(&self, call: &Call, lanes: &[Lane]) -> Vec<Lane> {
        let terms = &self.instructions.rule.terms;
        let places = call
            .operands
            .iter()
            .flat_map(|&(term, ty)| (0..ty.components()).map(move |at| terms[term].lane(at)));
        places.map(|place| lanes[place]).collect()
    }

    /// Where the right side has the same instruction on the same operands, the left may give the same result.
    fn follow_open(&mut self, call: &Call, lanes: &[Lane], result: &mut [Lane]) {
        let mut orders = vec![self.operands(call, lanes)];
        orders.extend(self.commuted(call, lanes).map(|commuted| self.operands(&commuted, lanes)));
        let types = |call: &Call| {
            let operands = call.operands.iter().map(|operand| &operand.1);
            Vec::from_iter(operands.chain(&call.instance.results).map(|ty| ty.signless()))
        };
        let is_like =
            |open: &&Open| open.call.instance.op == call.instance.op && types(open.call) == types(call);
        if let Some(same) = self.open.iter().filter(is_like).find(|open| orders.contains(&open.operands)) {
            return result.copy_from_slice(&same.result);
        }
        for (open, operands) in
            self.open.iter().filter(is_like).flat_map(|open| orders.iter().map(move |order| (open, order)))
        {
            let mut truths = Vec::new();
            for (&own, &other) in operands.iter().zip(&open.operands) {
                let logic = &mut self.logic;
                truths.extend([
                    Some(logic.alike([own, other], false)),
                    logic.is_defined(own),
                    logic.is_defined(other),
                ]);
            }
            let are_same = self.logic.all(truths);
            let are_same = self.logic.truth(are_same);
            for (lane, &other) in result.iter_mut().zip(&open.result) {
                *lane = select(&mut self.logic.recorder, are_same, other, *lane);
            }
        }
    }

    /// The call with its first two operands swapped, if that only commutes its inherited formula, as in `Fma`.
    fn commuted(&self, call: &Call, lanes: &[Lane]) -> Option<Call> {
        let [(_, first), (_, second), ..] = call.operands[..] else { return None };
        if call.instance.op.row().allowed.precision != Precision::Inherited || first != second {
            return None;
        }
        let (mut commuted, mut recorder, terms) =
            (call.clone(), Recorder::commuting(), &self.instructions.rule.terms);
        commuted.operands.swap(0, 1);
        let unknown =
            Vec::from_iter(lanes.iter().map(|lane| recorder.input(self.logic.recorder.type_of(lane.value))));
        let [own, swapped] =
            [call, &commuted].map(|call| terms.call(call, &mut recorder, &unknown, Default::default()));
        (own == swapped).then_some(commuted)
    }
}
