//! What a driver may give, as a recording in which each of its choices selects among values.
//!
//! This reads the same keys as `scalar`, for rows that leave only a few results. A test holds the two together.

#[cfg(test)]
mod tests;

use super::formula::{run_formula, scalar_bindings};
use super::permissions::{Flush, Permissions};
use super::{Judge, format::Format};
use crate::eval::Op;
use crate::eval::record::{Lane, Recorder, Register};
use crate::eval::signature::TypeArguments;
use crate::eval::walk::{Interpretation, Walk};
use crate::formula::check::{Callee, Source};
use crate::formula::precision::{DenormRule, Precision};
use crate::number::{Controls, Denorm, Rounding, Scalar, Undefined};
use crate::primitive::Primitive;

/// What a driver has a choice of.
#[derive(Clone, Copy, PartialEq)]
pub enum Choice {
    /// Whether to flush this operand.
    Operand(Register),
    /// Which direction to round in, or which of the row's further values to give.
    Value,
    /// Whether to flush a result, which may count as subnormal before it is rounded.
    Result,
}

/// What holds for a whole device, and may make a result poison.
#[derive(Clone, Copy, PartialEq)]
pub enum Assumption {
    LacksMaintenance8,
    /// Where the specifications disagree on whether this opcode has a value, it follows the one that gives none.
    DisputedIsPoison(Op),
}

/// Makes a driver's choices.
pub trait Chooser {
    /// One of two or more options. floatfold itself takes the first.
    fn choose(&mut self, recorder: &mut Recorder, choice: Choice, options: &[Lane]) -> Lane;

    /// Whether an assumption holds.
    fn assumes(&mut self, recorder: &mut Recorder, assumption: Assumption) -> Lane;
}

/// How much of an instruction's results a [`Driver`] can give. It never gives one that is not allowed.
#[derive(Clone, Copy, PartialEq)]
pub enum Coverage {
    All,
    /// The exact value rounded once, with each way to flush.
    Some,
    /// None, so it must not be used.
    None,
}

impl Judge {
    pub(crate) fn coverage(&self) -> Coverage {
        let (facts, signature) = (&self.op().row().allowed, self.signature());
        let is_narrow = signature.operands.iter().chain(&signature.results).any(|ty| ty.scalar().is_narrow());
        match facts.precision {
            _ if facts.fields.is_some() || is_narrow && facts.denorm != DenormRule::NeverFlushes => {
                Coverage::None
            }
            Precision::Exact | Precision::Rounded => Coverage::All,
            _ if self.op().is_componentwise() => Coverage::Some,
            _ => Coverage::None,
        }
    }

    /// Whether another judge of the same instruction allows the same results.
    pub(crate) fn is_like(&self, other: &Self) -> bool {
        let (own, other) = (&self.permissions, &other.permissions);
        // An inherited formula rounds even where the instruction's own value is exact, as that of FRem is.
        let rounds = self.op().is_affected_by(self.signature()).rounding
            || self.op().row().allowed.precision.has_formula();
        [Scalar::F16, Scalar::F32, Scalar::F64].iter().all(|&ty| own.flush(ty) == other.flush(ty))
            && (own.roundings == other.roundings || !rounds)
    }

    /// Whether a subnormal operand of this type may be flushed.
    pub(crate) fn may_flush(&self, ty: Scalar) -> bool {
        self.permissions.flush(ty) != Flush::Never
    }

    /// Whether a subnormal result of this type must be flushed.
    pub(crate) fn must_flush(&self, ty: Scalar) -> bool {
        self.permissions.flush(ty) == Flush::Must
    }

    /// The interpretation of its instruction in which `chooser` decides. A flushed zero keeps its sign.
    pub(crate) fn driver<'a>(
        &'a self,
        recorder: &'a mut Recorder,
        chooser: &'a mut dyn Chooser,
        controls: Controls,
    ) -> Driver<'a> {
        Driver { recorder, chooser, permissions: &self.permissions, controls }
    }
}

/// Records one instruction as a driver may compute it.
pub struct Driver<'a> {
    recorder: &'a mut Recorder,
    chooser: &'a mut dyn Chooser,
    permissions: &'a Permissions,
    /// floatfold's own, which say what it would choose.
    controls: Controls,
}

impl Driver<'_> {
    fn choose(&mut self, choice: Choice, options: impl IntoIterator<Item = Lane>) -> Lane {
        let mut distinct = Vec::new();
        options
            .into_iter()
            .for_each(|option| distinct.extend((!distinct.contains(&option)).then_some(option)));
        if distinct.len() == 1 { distinct[0] } else { self.chooser.choose(self.recorder, choice, &distinct) }
    }

    fn flushed(&mut self, lane: Lane) -> Lane {
        let ty = self.recorder.type_of(lane.value);
        let is_subnormal = |bits| Format::of(ty).is_some_and(|format| format.is_subnormal(bits));
        if self.permissions.flush(ty) == Flush::Never
            || self.recorder.known(lane).is_some_and(|bits| !is_subnormal(bits))
        {
            return lane;
        }
        Lane {
            value: self.recorder.flush(lane.value, Controls::uniform(Rounding::Rte, Denorm::Flush)),
            ..lane
        }
    }

    /// The value as floatfold takes it, and as it does not.
    fn flushed_or_kept(&mut self, lane: Lane) -> [Lane; 2] {
        let flushes = self.controls.mode(self.recorder.type_of(lane.value)).denorm == Denorm::Flush;
        if flushes { [self.flushed(lane), lane] } else { [lane, self.flushed(lane)] }
    }

    /// `result`, but zero where it is the least normal number only through rounding away from zero.
    fn flushed_before_rounding(&mut self, result: Lane, toward_zero: Lane, format: &Format) -> Lane {
        let (zero, least) =
            (self.flushed(toward_zero), self.recorder.constant(format.ty, format.least_normal_bits));
        let mut walk = Walk::new(self.recorder, Controls::default());
        let mut call = |op, operands: &[Lane]| walk.call(op, [format.ty; 2], operands);
        let [rounded, truncated] = [result, toward_zero].map(|lane| call(Op::FAbs, &[lane]));
        let tests = [call(Op::FOrdEqual, &[rounded, least]), call(Op::FOrdLessThan, &[truncated, least])];
        let is_tiny = call(Op::LogicalAnd, &tests);
        Lane { value: self.recorder.select(is_tiny.value, zero.value, result.value), ..result }
    }

    fn result(&mut self, op: Op, types: TypeArguments, operands: &[Lane], member: usize) -> Lane {
        let (facts, bindings, permissions) =
            (&op.row().allowed, scalar_bindings(op, types), self.permissions);
        let is_covered = matches!(facts.precision, Precision::Exact | Precision::Rounded);
        let own = |driver: &mut Self, rounding| {
            driver.recorder.call(op, types, operands, permissions.keeping(rounding))[member]
        };
        let formula = |driver: &mut Self, form, rounding| {
            run_formula(driver.recorder, (form, &bindings), operands, permissions.keeping(rounding))[0]
        };
        let mut values = Vec::new();
        for &rounding in
            if facts.precision == Precision::Exact { &[Rounding::Rte] } else { &permissions.roundings[..] }
        {
            values.push(own(self, rounding));
            values.extend(
                facts.choices.iter().filter(|_| is_covered).map(|form| formula(self, form, rounding)),
            );
        }
        let mut result = self.choose(Choice::Value, values);

        let ty = self.recorder.type_of(result.value);
        if let Some(format) = Format::of(ty).filter(|_| permissions.flush(ty) != Flush::Never) {
            let mut options = match permissions.flush(ty) {
                Flush::Must => vec![self.flushed(result)],
                _ => self.flushed_or_kept(result).to_vec(),
            };
            if rounds_tiny_values(op) && permissions.declared_rounding != Some(Rounding::Rtz) {
                let (flushed, toward_zero) = (self.flushed(result), own(self, Rounding::Rtz));
                let early = self.flushed_before_rounding(flushed, toward_zero, format);
                options.push(self.flushed(early));
            }
            result = self.choose(Choice::Result, options);
            if permissions.flush(ty) == Flush::Must {
                result = self.flushed(result);
            }
        }
        let cases = [
            (facts.maintenance8, Assumption::LacksMaintenance8),
            (facts.disputed, Assumption::DisputedIsPoison(op)),
        ];
        for (form, assumption) in cases.into_iter().filter_map(|(form, assumption)| Some((form?, assumption)))
        {
            let truths =
                [formula(self, form, Rounding::Rte), self.chooser.assumes(self.recorder, assumption)];
            let is_poison =
                self.recorder.call(Op::LogicalAnd, [Scalar::Bool; 3], &truths, Controls::default())[0];
            result = self.recorder.undefine(result, is_poison, Undefined::Operand);
        }
        result
    }
}

/// Whether a row may round a value below the least normal one. A sum that small is exact, and no integer is.
fn rounds_tiny_values(op: Op) -> bool {
    use Primitive::*;
    let form = &op.row().forms[0];
    form.nodes.iter().any(|node| match node.source {
        Source::Call { callee: Callee::Primitive(index), .. } => {
            let primitive = Primitive::ALL[usize::from(index)];
            primitive.rounds() && !matches!(primitive, Add | SignedToFloat | UnsignedToFloat)
        }
        _ => false,
    })
}

impl Interpretation for Driver<'_> {
    type Lane = Lane;

    fn constant(&mut self, ty: Scalar, bits: u64) -> Lane {
        self.recorder.constant(ty, bits)
    }

    fn known(&self, lane: Lane) -> Option<u64> {
        self.recorder.known(lane)
    }

    fn call(&mut self, op: Op, types: TypeArguments, operands: &[Lane], _: Controls) -> [Lane; 2] {
        let (row, form) = (op.row(), &op.row().forms[0]);
        // An exact row whose result must flush only moves or compares magnitudes, so its operands need not.
        let is_flushed_anyway = row.allowed.precision == Precision::Exact
            && form.conditions.is_empty()
            && self.permissions.flush(scalar_bindings(op, types).bound(form.results[0].kind)) == Flush::Must;
        let read = |&operand: &Lane| {
            let options = if is_flushed_anyway { [operand; 2] } else { self.flushed_or_kept(operand) };
            self.choose(Choice::Operand(operand.value), options)
        };
        let operands = Vec::from_iter(operands.iter().map(read));
        let first = self.result(op, types, &operands, 0);
        [first, if form.results.len() == 1 { first } else { self.result(op, types, &operands, 1) }]
    }

    fn undefine(&mut self, lane: Lane, condition: Lane, reason: Undefined) -> Lane {
        self.recorder.undefine(lane, condition, reason)
    }
}
