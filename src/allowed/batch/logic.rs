//! The tests and truths that a comparison is recorded from.

use crate::allowed::format::Format;
use crate::allowed::narrow;
use crate::eval::Op;
use crate::eval::record::{Lane, Recorder};
use crate::eval::walk::Interpretation;
use crate::number::{Controls, Scalar};

/// A column of truths, which is absent if it is false everywhere.
pub type Truth = Option<Lane>;

impl Recorder {
    pub(super) fn scalar_of(&self, lane: Lane) -> Scalar {
        self.type_of(lane.value)
    }

    /// A row whose type variables all stand for the type of its last operand.
    pub(super) fn row(&mut self, op: Op, operands: &[Lane]) -> Lane {
        let ty = self.scalar_of(operands[operands.len() - 1]);
        self.call(op, [ty, ty, Scalar::Bool], operands, Controls::default())[0]
    }

    pub(super) fn cast(&mut self, op: Op, lane: Lane, to: Scalar) -> Lane {
        self.call(op, [self.scalar_of(lane), to.signless(), Scalar::Bool], &[lane], Controls::default())[0]
    }

    pub(super) fn or(&mut self, a: Truth, b: Truth) -> Truth {
        a.zip(b).map(|(a, b)| self.row(Op::LogicalOr, &[a, b])).or(a).or(b)
    }

    pub(super) fn and(&mut self, a: Truth, b: Truth) -> Truth {
        Some(self.row(Op::LogicalAnd, &[a?, b?]))
    }

    pub(super) fn unless(&mut self, a: Truth, b: Truth) -> Truth {
        let Some(b) = b.filter(|_| a.is_some()) else { return a };
        let not = self.row(Op::LogicalNot, &[b]);
        self.and(a, Some(not))
    }

    /// The bits of a lane as an unsigned integer.
    pub(super) fn bits(&mut self, lane: Lane) -> Lane {
        let ty = self.scalar_of(lane);
        self.cast(Op::Bitcast, lane, ty.bits_type())
    }

    /// Where a float's magnitude has bits in a range that depends on its format.
    /// An end of 0 stands for none.
    pub(super) fn is_class(&mut self, lane: Lane, class: fn(&Format) -> [u64; 2]) -> Truth {
        let format = Format::of(self.scalar_of(lane))?;
        let ([first, end], ty) = (class(format), format.ty.bits_type());
        let operands = [self.bits(lane), self.constant(ty, format.sign_bit - 1)];
        let bits = self.row(Op::BitwiseAnd, &operands);
        if end == 0 {
            let below = self.constant(ty, first - 1);
            return Some(self.row(Op::UGreaterThan, &[bits, below]));
        }
        let [first, count] = [first, end - first].map(|word| self.constant(ty, word));
        let offset = self.row(Op::ISub, &[bits, first]);
        Some(self.row(Op::ULessThan, &[offset, count]))
    }

    pub(super) fn is_subnormal(&mut self, lane: Lane) -> Truth {
        self.is_class(lane, |format| [1, format.least_normal_bits])
    }

    pub(super) fn is_special(&mut self, lane: Lane) -> Truth {
        self.is_class(lane, |format| [format.infinity_bits, 0])
    }

    /// Where a lane has the bits that its type gives no meaning.
    pub(super) fn is_reserved(&mut self, lane: Lane) -> Truth {
        let ty = self.scalar_of(lane);
        let operands = [self.constant(ty.bits_type(), narrow::reserved(ty)?), self.bits(lane)];
        Some(self.row(Op::IEqual, &operands))
    }

    /// Where two lanes have the same bits or are both NaN.
    pub(super) fn same(&mut self, a: Lane, b: Lane) -> Truth {
        if self.scalar_of(a) == Scalar::Bool {
            return Some(self.row(Op::LogicalEqual, &[a, b]));
        }
        let bits = [a, b].map(|lane| self.bits(lane));
        let equal = self.row(Op::IEqual, &bits);
        let [a, b] = [a, b].map(|lane| match self.scalar_of(lane).is_ieee() {
            true => Some(self.row(Op::IsNan, &[lane])),
            false => self.is_class(lane, |format| [format.least_nan_bits, 0]),
        });
        let both_nan = self.and(a, b);
        self.or(Some(equal), both_nan)
    }
}
