//! "Can the right side give what the left cannot?" on one input, by the judge's own sets.

use std::ops::ControlFlow;

use super::{Instructions, Side};
use crate::allowed::Judge;
use crate::allowed::possible::{Estimate, Possible};
use crate::eval::direct::Direct;
use crate::eval::formula::Origin;
use crate::number::{Component, Scalar, Undefined, Value, environment};

/// The most members of a result that are followed, if all are needed and if any will do.
const MAX_MEMBERS: [usize; 2] = [1 << 14, 8];
/// The most instructions that are judged for one input.
const MAX_STEPS: usize = 1 << 15;

/// The estimate needs more executions than may be tried.
struct TooMany;

/// Looks through the executions of the two sides.
pub struct Executions<'a> {
    instructions: &'a Instructions<'a>,
    /// The number of instructions judged so far.
    pub steps: usize,
    limit: usize,
}

type Visit<'v, 'a, B> =
    &'v mut dyn FnMut(&mut Executions<'a>, &[Component]) -> ControlFlow<Result<B, TooMany>>;

impl<'a> Executions<'a> {
    pub fn new(instructions: &'a Instructions) -> Self {
        Self { instructions, steps: 0, limit: 0 }
    }

    /// The components of all terms in an execution of the right side whose result the left side cannot give.
    pub fn refutation(&mut self, input: &[u64]) -> Option<Vec<Component>> {
        self.excess(input, [Estimate::Over, Estimate::Under]).ok().flatten()
    }

    /// Whether the left side may surely give all that the right side may.
    pub fn is_safe(&mut self, input: &[u64]) -> bool {
        matches!(self.excess(input, [Estimate::Under, Estimate::Over]), Ok(None))
    }

    fn excess(
        &mut self,
        input: &[u64],
        [left, right]: [Estimate; 2],
    ) -> Result<Option<Vec<Component>>, TooMany> {
        let Instructions { rule, controls, devices, .. } = self.instructions;
        self.limit = self.steps + MAX_STEPS;
        environment::with_defaults(|| {
            let own = rule.run(&mut Direct, &Vec::from_iter(input.iter().copied().map(Ok)), *controls);
            if rule.condition.is_some_and(|term| own[rule.terms[term].lane(0)] != Ok(1)) {
                return Ok(None);
            }
            let side = &self.instructions.right;
            let search = |judges: &'a Vec<Option<Judge>>| {
                self.each(judges, (side, &side.calls), right, &mut own.clone(), &mut |this, lanes| {
                    let mut lanes = lanes.to_vec();
                    let is_answered = match this.undefined_behaviour(side, right, &lanes) {
                        Some(reason) => {
                            lanes[rule.terms[rule.right].lanes()].fill(Err(reason));
                            this.left_may_be_undefined_behaviour(judges, left, &own)
                        }
                        None => this.left_may_give(judges, left, &own, &lanes),
                    };
                    match is_answered {
                        Ok(true) => ControlFlow::Continue(()),
                        answer => ControlFlow::Break(answer.map(|_| lanes)),
                    }
                })
            };
            devices.iter().try_for_each(search).break_value().transpose()
        })
    }

    /// Why an execution of a side is undefined behaviour. In an over-estimate, an undefined value stands for any.
    fn undefined_behaviour(&self, side: &Side, estimate: Estimate, lanes: &[Component]) -> Option<Undefined> {
        let places = side.hazards.iter().flat_map(|&term| self.instructions.rule.terms[term].lanes());
        let mut reasons = places.filter_map(|place| lanes[place].err());
        reasons.find(|reason| reason.is_behaviour() || estimate == Estimate::Over)
    }

    fn left_may_be_undefined_behaviour(
        &mut self,
        judges: &[Option<Judge>],
        estimate: Estimate,
        own: &[Component],
    ) -> Result<bool, TooMany> {
        let side = &self.instructions.left;
        let found =
            self.each(judges, (side, &side.calls), estimate, &mut own.to_vec(), &mut |this, lanes| {
                let reason = this.undefined_behaviour(side, estimate, lanes);
                reason.map_or(ControlFlow::Continue(()), |_| ControlFlow::Break(Ok(())))
            });
        found.break_value().transpose().map(|found| found.is_some())
    }

    fn left_may_give(
        &mut self,
        judges: &[Option<Judge>],
        estimate: Estimate,
        own: &[Component],
        right: &[Component],
    ) -> Result<bool, TooMany> {
        let Instructions { rule, left: side, .. } = self.instructions;
        let ty = rule.terms[rule.left].ty.scalar();
        let wanted = Vec::from_iter(rule.pairs(own, right).into_iter().map(|[_, right]| right));
        let is_nan = |bits| ty.format().is_some_and(|format| format.value(bits).is_nan());
        let is_zero =
            |bits| rule.ignored.zero_sign && ty.format().is_some_and(|format| format.value(bits) == 0.0);
        let fits = |index: usize, left: Component| match (rule.filter(&mut Direct, left, ty), wanted[index]) {
            (Ok(a), Ok(b)) => a == b || is_nan(a) && is_nan(b) || is_zero(a) && is_zero(b),
            (left, _) => left.is_err(),
        };
        if rule.pairs(own, right).into_iter().enumerate().all(|(index, [left, _])| fits(index, left)) {
            return Ok(true);
        }
        let Some((&last, earlier)) = side.calls.split_last() else { return Ok(false) };
        let probes = |index: usize| {
            let specials =
                ty.format().into_iter().flat_map(|format| [format.nan_bits(), format.infinity_bits()]);
            let magnitudes = specials.chain([wanted[index].ok()]).flatten();
            magnitudes.flat_map(|bits| [bits, bits ^ 1 << (ty.width() - 1)]).collect()
        };
        let found =
            self.each(judges, (side, earlier), estimate, &mut own.to_vec(), &mut |this, lanes| match this
                .possible(judges, last, estimate, lanes)
            {
                Ok(possible) if !possible.has(estimate, probes, fits) => ControlFlow::Continue(()),
                found => ControlFlow::Break(found.map(drop)),
            });
        found.break_value().transpose().map(|found| found.is_some())
    }

    /// Hands `visit` the lanes of each execution of some of a side's calls.
    fn each<B>(
        &mut self,
        judges: &[Option<Judge>],
        (side, calls): (&Side, &[usize]),
        estimate: Estimate,
        lanes: &mut [Component],
        visit: Visit<'_, 'a, B>,
    ) -> ControlFlow<Result<B, TooMany>> {
        // The values that each call has yet to take.
        let mut open: Vec<Vec<Value>> = Vec::new();
        loop {
            match calls.get(open.len()) {
                Some(&term) => match self.members(judges, side, term, estimate, lanes) {
                    Ok(values) => open.push(values),
                    Err(error) => return ControlFlow::Break(Err(error)),
                },
                None => visit(self, lanes)?,
            }
            while open.pop_if(|values| values.is_empty()).is_some() {}
            let Some(value) = open.last_mut().and_then(Vec::pop) else { return ControlFlow::Continue(()) };
            let rule = self.instructions.rule;
            for (place, component) in rule.terms[calls[open.len() - 1]].lanes().zip(value.components()) {
                lanes[place] = rule.filter(&mut Direct, component, value.ty().scalar());
            }
        }
    }

    fn members(
        &mut self,
        judges: &[Option<Judge>],
        side: &Side,
        term: usize,
        estimate: Estimate,
        lanes: &[Component],
    ) -> Result<Vec<Value>, TooMany> {
        let limit = MAX_MEMBERS[usize::from(estimate == Estimate::Under)];
        let (mut values, is_whole) = self.possible(judges, term, estimate, lanes)?.members(limit, estimate);
        if side.cast_nans.contains(&term) {
            values.extend(Vec::from_iter(values.iter().filter_map(|value| with_other_nans(value, estimate))));
        }
        values.reverse();
        if is_whole || estimate == Estimate::Under { Ok(values) } else { Err(TooMany) }
    }

    fn possible(
        &mut self,
        judges: &[Option<Judge>],
        term: usize,
        estimate: Estimate,
        lanes: &[Component],
    ) -> Result<Possible, TooMany> {
        let terms = &self.instructions.rule.terms;
        let (Origin::Call(call), Some(judge)) = (&terms[term].origin, &judges[term]) else {
            unreachable!("each call has a judge")
        };
        self.steps += 1;
        let operand = |&(term, ty): &(usize, _)| Value::from_fn(ty, |index| lanes[terms[term].lane(index)]);
        let operands = Vec::from_iter(call.operands.iter().map(operand));
        let possible = judge.possible(&operands, call.member, estimate, self.instructions.controls);
        if self.steps <= self.limit { Ok(possible) } else { Err(TooMany) }
    }
}

/// A computed NaN may have any bits: here one other choice, or else an undefined value to stand for all.
fn with_other_nans(value: &Value, estimate: Estimate) -> Option<Value> {
    let ty: Scalar = value.ty().scalar();
    let format = ty.format().filter(|format| format.is_sign_magnitude())?;
    let other = Value::from_fn(value.ty(), |index| match (value.component(index)?, estimate) {
        (bits, _) if !format.value(bits).is_nan() => Ok(bits),
        (bits, Estimate::Under) => Ok(bits ^ format.sign_bit()),
        (_, Estimate::Over) => Err(Undefined::NotFinite),
    });
    (other != *value).then_some(other)
}
