//! Results with an error bound. On the right side one stands for any value. The left side may give that same value
//! where it has the same instruction on equivalent operands.

use super::symbolic::select;
use crate::allowed::Judge;
use crate::allowed::choices::Coverage;
use crate::eval::Op;
use crate::eval::formula::{Call, Terms};
use crate::eval::record::{Lane, Recorder};
use crate::eval::walk::Interpretation;
use crate::formula::check::{Callee, Source};
use crate::formula::precision::Precision;
use crate::number::{Controls, Denorm, Rounding, Scalar, Undefined};
use crate::primitive::Primitive;
use crate::sweep::prove::question::Logic;
use crate::sweep::prove::symmetry::{Parity, parity};

/// A call in one execution.
#[derive(Clone)]
pub struct Instruction<'a> {
    call: &'a Call,
    judge: &'a Judge,
    /// The components of its operands, laid end to end, in each order that means the same.
    orders: Vec<Vec<Lane>>,
}

fn flushed(recorder: &mut Recorder, lane: Lane) -> Lane {
    Lane { value: recorder.flush(lane.value, Controls::uniform(Rounding::Rte, Denorm::Flush)), ..lane }
}

/// The call with its first two operands swapped, if that only commutes its inherited formula, as in `Fma`.
fn commuted(terms: &Terms, call: &Call) -> Option<Call> {
    let [(_, first), (_, second), ..] = call.operands[..] else { return None };
    if call.instance.op.row().allowed.precision != Precision::Inherited || first != second {
        return None;
    }
    let (mut commuted, mut recorder) = (call.clone(), Recorder::commuting());
    commuted.operands.swap(0, 1);
    let types = terms.iter().flat_map(|term| term.lanes().map(|_| term.ty.scalar()));
    let unknown = Vec::from_iter(types.map(|ty| recorder.input(ty)));
    let [own, swapped] =
        [call, &commuted].map(|call| terms.call(call, &mut recorder, &unknown, Default::default()));
    (own == swapped).then_some(commuted)
}

impl<'a> Instruction<'a> {
    pub fn new(terms: &Terms, call: &'a Call, judge: &'a Judge, lanes: &[Lane]) -> Self {
        let operands = |call: &Call| {
            let places = call.operands.iter();
            let places =
                places.flat_map(|&(term, ty)| (0..ty.components()).map(move |at| terms[term].lane(at)));
            places.map(|place| lanes[place]).collect()
        };
        Self { call, judge, orders: [call].into_iter().chain(&commuted(terms, call)).map(operands).collect() }
    }

    /// New inputs that stand for whatever it may give.
    pub fn any_result(&self, logic: &mut Logic) -> Vec<Lane> {
        let ty = self.call.instance.results[self.call.member];
        let flushes = self.judge.coverage() == Coverage::Some && self.judge.must_flush(ty.scalar());
        let any = |component| {
            let (mut value, is_poison) =
                (logic.recorder.input(ty.scalar()), logic.recorder.input(Scalar::Bool));
            // A NaN has no sign to follow, so it matters that a symmetric function gives NaN for one.
            let operands = self.orders[0].iter().skip(component).step_by(ty.components());
            for &operand in operands.filter(|_| self.parity().is_some()) {
                let [is_nan, own_is_nan] = [operand, value].map(|float| logic.call(Op::IsNan, &[float]));
                let nan = logic.recorder.select(own_is_nan.value, value.value, operand.value);
                value.value = logic.recorder.select(is_nan.value, nan, value.value);
            }
            let value = if flushes { flushed(&mut logic.recorder, value) } else { value };
            logic.recorder.undefine(value, is_poison, Undefined::Operand)
        };
        (0..ty.components()).map(any).collect()
    }

    /// Takes the result of each of the right side's instructions in `open` where this one may give that too.
    pub fn follow(&self, open: &[(Self, Vec<Lane>)], logic: &mut Logic, result: &mut [Lane]) {
        let like = open.iter().filter(|(other, _)| self.is_like(other));
        if let Some((_, same)) = like.clone().find(|(other, _)| self.orders.contains(&other.orders[0])) {
            return result.copy_from_slice(same);
        }
        for ((other, theirs), operands) in
            like.flat_map(|open| self.orders.iter().map(move |own| (open, own)))
        {
            let (mut predicates, mut theirs) = (Vec::new(), theirs.clone());
            for (place, (&own, &other)) in operands.iter().zip(&other.orders[0]).enumerate() {
                let same = self.may_read_as(logic, own, other);
                let opposite = self.parity().map(|_| {
                    let negated = logic.call(Op::FNegate, &[other]);
                    Some(self.may_read_as(logic, own, negated))
                });
                let either = logic.any([Some(same)].into_iter().chain(opposite).collect());
                predicates.extend([either, logic.is_defined(own), logic.is_defined(other)]);
                if self.parity() == Some(Parity::Odd) {
                    let lane = &mut theirs[place % result.len()];
                    let negated = Lane { value: logic.call(Op::FNegate, &[*lane]).value, ..*lane };
                    *lane = select(&mut logic.recorder, same, *lane, negated);
                }
            }
            let follows = logic.all(predicates);
            let follows = logic.predicate(follows);
            for (lane, other) in result.iter_mut().zip(theirs) {
                *lane = select(&mut logic.recorder, follows, other, *lane);
            }
        }
    }

    fn is_like(&self, other: &Self) -> bool {
        let key = |call: &Call| {
            let types = call.operands.iter().map(|operand| &operand.1).chain(&call.instance.results);
            (call.instance.op, call.member, Vec::from_iter(types.map(|ty| ty.signless())))
        };
        key(self.call) == key(other.call)
    }

    /// Whether it may take its operand `own` for `other`: as it is, or flushed.
    fn may_read_as(&self, logic: &mut Logic, own: Lane, other: Lane) -> Lane {
        let (ty, same) = (logic.recorder.type_of(own.value), logic.alike([own, other], false));
        if self.judge.coverage() != Coverage::Some || !self.judge.may_flush(ty) {
            return same;
        }
        let flushed = flushed(&mut logic.recorder, own);
        let same_flushed = logic.alike([flushed, other], false);
        logic.call(Op::LogicalOr, &[same, same_flushed])
    }

    /// The parity of all that it may give. A bound depends only on magnitudes, so it has its function's symmetry.
    /// An inherited formula need not.
    fn parity(&self) -> Option<Parity> {
        let row = self.call.instance.op.row();
        let mut primitives = row.forms[0].nodes.iter().filter_map(|node| match node.source {
            Source::Call { callee: Callee::Primitive(index), .. } => Some(Primitive::ALL[usize::from(index)]),
            _ => None,
        });
        let function = primitives.find(|&primitive| primitive != Primitive::Flush)?;
        parity(function).filter(|_| row.allowed.precision == Precision::Bounded)
    }
}
