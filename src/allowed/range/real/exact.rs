//! The primitives that never round, each of which has one function for all ranges.

use std::hint::select_unpredictable as pick;

use super::Function;
use crate::allowed::format::{Format, power_of_two};
use crate::allowed::range::column::{Ranges, lane};
use crate::allowed::range::directed::{DOWN, UP, greater, lesser, sum};
use crate::allowed::range::value::{Cause, Range};
use crate::number::Undefined;
use crate::primitive::Primitive;

impl Function {
    pub(super) fn apply_exact(self, [a, b]: [&Ranges; 2], out: &mut Ranges) {
        use Primitive::*;
        let modulus = power_of_two(self.from.width() as i32);
        macro_rules! binary {
            (|$a:ident, $b:pat_param| $range:expr) => {
                out.zip(
                    [a, b],
                    lane!(|[$a, other]: [Range; 2]| {
                        let $b = other;
                        $range.depending_on($a).depending_on(other)
                    }),
                )
            };
        }
        match self.primitive {
            FlipSign => out.zip([a], lane!(|[x]: [Range; 1]| x.negated())),
            ClearSign => binary!(|x, _| absolute(x)),
            WithSign => binary!(|x, sign| with_sign(x, sign)),
            Minimum => binary!(|a, b| minimum(a, b)),
            Maximum => binary!(|a, b| minimum(a.negated(), b.negated()).negated()),
            RoundEven => binary!(|x, _| x.with_ends([x.low.round_ties_even(), x.high.round_ties_even()])),
            Floor => binary!(|x, _| x.with_ends([x.low.floor(), x.high.floor()])),
            Ceil => binary!(|x, _| x.with_ends([x.low.ceil(), x.high.ceil()])),
            Trunc => binary!(|x, _| x.with_ends([x.low.trunc(), x.high.trunc()])),
            IsNan => binary!(|x, _| Range::truth(x.may_be_nan(), x.has_numbers())),
            IsInfinite => binary!(|x, _| Range::truth(x.has_infinity(), !(x.is_point() & x.has_infinity()))),
            Less | SignedBelow => binary!(|a, b| compared(a, b, a.low < b.high, a.high >= b.low)),
            AtMost => binary!(|a, b| compared(a, b, a.low <= b.high, a.high > b.low)),
            Equal | Same => binary!(|a, b| equal(a, b)),
            Xor => binary!(|a, b| Range::truth(equal(a, b).low == 0.0, equal(a, b).high == 1.0)),
            Below => binary!(|a, b| {
                let (a, b) = (unsigned(a, modulus), unsigned(b, modulus));
                Range::truth(a.low < b.high, a.high >= b.low)
            }),
            UnsignedToFloat => binary!(|x, _| unsigned(x, modulus)),
            FloatToSigned | FloatToUnsigned => {
                let (half, is_signed) =
                    (power_of_two(self.to.width() as i32 - 1), self.primitive == FloatToSigned);
                binary!(|x, _| truncated(x, half, is_signed))
            }
            ScaleOverflows => {
                let top = Format::of(self.from).map_or(0, |format| libm::frexp(format.greatest()).1);
                let overflows =
                    move |x: f64, by: f64| by + f64::from(libm::frexp(x).1.max(0)) > f64::from(top);
                binary!(|x, by| Range::truth(
                    overflows(x.magnitude(), by.high) || x.has_infinity() && !x.is_point(),
                    !overflows(x.least_magnitude(), by.low),
                ))
            }
            _ => unreachable!("the graph calls only known functions, and does the moves itself"),
        }
    }
}

#[inline(always)]
pub(super) fn absolute(x: Range) -> Range {
    Range::select(x.has_numbers(), x.with_ends([x.least_magnitude().abs(), x.magnitude().abs()]), x)
}

#[inline(always)]
fn with_sign(x: Range, sign: Range) -> Range {
    let (positive, negative) = (absolute(x), absolute(x).negated());
    let may_be_positive = sign.high.is_sign_positive() | sign.may_be_nan();
    let may_be_negative = sign.low.is_sign_negative() | sign.may_be_nan();
    Range::select(may_be_positive, positive, negative).hull(Range::select(
        may_be_negative,
        negative,
        positive,
    ))
}

/// The lesser operand, or the one that is a number.
#[inline(always)]
fn minimum(a: Range, b: Range) -> Range {
    let both = pick(a.has_numbers() & b.has_numbers(), lesser(a.high, b.high), f64::NEG_INFINITY);
    let alone = greater(pick(b.may_be_nan(), a.high, both), pick(a.may_be_nan(), b.high, both));
    Range::between(lesser(a.low, b.low), greater(both, alone)).with_nan(a.may_be_nan() & b.may_be_nan())
}

/// An ordered comparison, given what it may come to on the operands' numbers.
#[inline(always)]
fn compared(a: Range, b: Range, may_hold: bool, may_fail: bool) -> Range {
    Range::truth(may_hold & a.has_numbers() & b.has_numbers(), may_fail | a.may_be_nan() | b.may_be_nan())
}

#[inline(always)]
fn equal(a: Range, b: Range) -> Range {
    compared(a, b, (a.low <= b.high) & (b.low <= a.high), (a.low != b.high) | (b.low != a.high))
}

/// The unsigned values of an integer.
#[inline(always)]
fn unsigned(x: Range, modulus: f64) -> Range {
    let wrapped = Range::between(sum(x.low, modulus, DOWN), sum(x.high, modulus, UP));
    let either = Range::between(0.0, sum(-1.0, modulus, UP));
    Range::select(x.low >= 0.0, x, Range::select(x.high < 0.0, wrapped, either))
}

/// The whole part as an integer that has `half` values without its top bit.
#[inline(always)]
fn truncated(x: Range, half: f64, is_signed: bool) -> Range {
    let (low, high, least) = (x.low.trunc() + 0.0, x.high.trunc() + 0.0, pick(is_signed, -half, 0.0));
    let fits = !x.may_be_nan() & (low >= least) & (high < least + 2.0 * half);
    let wrapped = Range::between(low - 2.0 * half, high - 2.0 * half);
    let either = Range::between(-half, sum(half, -1.0, UP));
    Range::select(high < half, Range::between(low, high), Range::select(low >= half, wrapped, either))
        .lost_if(!fits, Cause::undefined(Undefined::ConversionRange))
}
