//! The quick functions, which take a primitive's range from the ends of its operands' ranges.

use std::f64::consts::FRAC_1_PI;
use std::hint::select_unpredictable as pick;

use super::exact::absolute;
use crate::allowed::format::Ends;
use crate::allowed::range::directed::{
    DOWN, UP, fused, greater, inverse_root, lesser, max, min, product, quotient, sum,
};
use crate::allowed::range::elementary::{self, enclosed};
use crate::allowed::range::value::Range;
use crate::primitive::Primitive;

/// The ends by which a quick function gives up.
pub(super) const UNSURE: Ends = [1.0, 0.0];

/// The range of a function that turns at most at zero, from its values at the ends of `x`.
#[inline(always)]
pub(super) fn monotonic(primitive: Primitive, x: Range, values: Range) -> Range {
    let is_reversed = (primitive == Primitive::Acos) | (primitive == Primitive::Cosh) & (-x.low > x.high);
    let (low, high) =
        (pick(is_reversed, values.high, values.low), pick(is_reversed, values.low, values.high));
    let [low, high] = enclosed([pick((primitive == Primitive::Cosh) & x.has_zero(), 1.0, low), high]);
    let is_limit = (primitive == Primitive::Tanh) & x.is_one_special();
    x.with_ends([pick(is_limit, values.low, low), pick(is_limit, values.high, high)])
}

/// Where a circular function has its extremes or poles.
#[derive(Clone, Copy)]
pub(super) struct Wave {
    /// The number of half turns that brings them to whole numbers, with a peak at 0.
    phase: f64,
    has_poles: bool,
}

impl Wave {
    pub(super) fn of(primitive: Primitive) -> Self {
        Self {
            phase: if primitive == Primitive::Cos { 0.0 } else { -0.5 },
            has_poles: primitive == Primitive::Tan,
        }
    }

    /// Its range over `x`, from its values at the ends.
    #[inline(always)]
    pub(super) fn over(self, x: Range, values: Range) -> Ends {
        let [low, high] = enclosed([lesser(values.low, values.high), greater(values.low, values.high)]);
        let margin = (x.magnitude() + 1.0) * f64::EPSILON;
        let first = (x.low.mul_add(FRAC_1_PI, self.phase) - margin).ceil();
        let last = (x.high.mul_add(FRAC_1_PI, self.phase) + margin).floor();
        let turns = (first <= last) & (x.low != x.high);
        let (has_both, starts_high) = (self.has_poles | (first < last), (0.5 * first).floor() == 0.5 * first);
        let extreme = pick(self.has_poles, f64::INFINITY, 1.0);
        [
            pick(turns & (has_both | !starts_high), lesser(-extreme, low), low),
            pick(turns & (has_both | starts_high), max(extreme, high), high),
        ]
    }
}

#[inline(always)]
pub(super) fn unless(is_unsure: bool, [low, high]: Ends) -> Ends {
    [pick(is_unsure, UNSURE[0], low), pick(is_unsure, UNSURE[1], high)]
}

#[inline(always)]
pub(super) fn added(a: Range, b: Range) -> Ends {
    let may_cancel_infinities = (a.low + b.high).is_nan() | (a.high + b.low).is_nan();
    unless(may_cancel_infinities, finitely_added(a, b))
}

#[inline(always)]
pub fn finitely_added(a: Range, b: Range) -> Ends {
    [sum(a.low, b.low, DOWN), sum(a.high, b.high, UP)]
}

/// A product far from the limits of `f64`, in which a zero has either sign. It is exact if no end has more than 26
/// bits. Otherwise its ends move out by a place or two, which takes less work than finding their rounding errors.
#[inline(always)]
pub fn moderately_multiplied(a: Range, b: Range) -> Ends {
    let corners = [a.low * b.low, a.low * b.high, a.high * b.low, a.high * b.high];
    let low = min(min(corners[0], corners[1]), min(corners[2], corners[3]));
    let high = max(max(corners[0], corners[1]), max(corners[2], corners[3]));
    let bits = a.low.to_bits() | a.high.to_bits() | b.low.to_bits() | b.high.to_bits();
    let slack = pick(bits & ((1 << 27) - 1) == 0, 0.0, f64::EPSILON);
    [low.abs().mul_add(-slack, low), high.abs().mul_add(slack, high)]
}

#[inline(always)]
fn least_product(a: Range, b: f64) -> f64 {
    product(pick(b.is_sign_negative(), a.high, a.low), b, DOWN)
}

#[inline(always)]
pub(super) fn multiplied(a: Range, b: Range) -> Ends {
    let may_be_nan = a.least_magnitude() * b.magnitude() + a.magnitude() * b.least_magnitude();
    let low = lesser(least_product(a, b.low), least_product(a, b.high));
    let high = -lesser(least_product(a, -b.low), least_product(a, -b.high));
    unless(may_be_nan.is_nan(), [low, high])
}

#[inline(always)]
pub(super) fn divided(a: Range, b: Range) -> Ends {
    let is_negative = b.low.is_sign_negative();
    let (a, b) = (Range::select(is_negative, a.negated(), a), Range::select(is_negative, b.negated(), b));
    let low = quotient(a.low, pick(a.low.is_sign_negative(), b.low, b.high), DOWN);
    let high = quotient(a.high, pick(a.high.is_sign_negative(), b.high, b.low), UP);
    let may_be_nan = a.has_infinity() & b.has_infinity() | a.has_zero() & b.has_zero();
    unless(may_be_nan | b.low.is_sign_negative(), [low, high])
}

/// A product where `b` has one sign and nothing is infinite, which takes half the work.
#[inline(always)]
pub(super) fn simply_multiplied(a: Range, b: Range) -> Ends {
    let is_negative = b.low.is_sign_negative();
    let (least, greatest) = (pick(is_negative, a.high, a.low), pick(is_negative, a.low, a.high));
    let low = product(least, pick(least.is_sign_negative(), b.high, b.low), DOWN);
    let high = product(greatest, pick(greatest.is_sign_negative(), b.low, b.high), UP);
    let is_simple = (is_negative == b.high.is_sign_negative()) & (high - low < f64::INFINITY);
    unless(!is_simple, [low, high])
}

#[inline(always)]
pub(super) fn multiplied_and_added(a: Range, b: Range, c: Range) -> Ends {
    let product = a.with_ends(multiplied(a, b));
    let [low, high] = unless(!product.has_numbers(), added(product, c));
    // On points, two roundings would not be sharp.
    let is_blunt = a.is_point() & b.is_point() & c.is_point() & (product.low != product.high);
    let ((below, is_sure), (above, _)) = (fused(a.low, b.low, c.low, DOWN), fused(a.low, b.low, c.low, UP));
    unless(is_blunt & !is_sure, [pick(is_blunt, below, low), pick(is_blunt, above, high)])
}

#[inline(always)]
pub(super) fn inverse_rooted(x: Range) -> Ends {
    let ((low, low_is_sure), (high, high_is_sure)) = (inverse_root(x.high, DOWN), inverse_root(x.low, UP));
    unless(!(low_is_sure & high_is_sure) | (low > high), [low, high])
}

#[inline(always)]
pub(super) fn remainder(x: Range, y: Range) -> Ends {
    let whole = quotient(x.low.abs(), y.low.abs(), DOWN).floor();
    let rest = (-whole).mul_add(y.low.abs(), x.low.abs()).copysign(x.low);
    unless(!(x.is_point() & y.is_point() & (whole < 1e15)), [rest; 2])
}

/// A negative `x` counts by its magnitude.
#[inline(always)]
pub(super) fn power(x: Range, y: Range) -> Ends {
    let (x, grows, rises) = (absolute(x), y.low >= 0.0, x.least_magnitude() >= 1.0);
    let low = elementary::pow(pick(grows, x.low, x.high), pick(rises, y.low, y.high));
    let high = elementary::pow(pick(grows, x.high, x.low), pick(rises, y.high, y.low));
    let is_monotonic = (grows | (y.high <= 0.0)) & (rises | (x.high <= 1.0));
    unless(!(is_monotonic & x.is_finite() & y.is_finite() & (x.low > 0.0)), enclosed([low, high]))
}

#[inline(always)]
fn least_angle(y: Range, x: Range) -> f64 {
    let x = pick(y.low.is_sign_negative(), x.low, x.high);
    elementary::atan2(pick(x.is_sign_negative(), y.high, y.low), x)
}

#[inline(always)]
pub(super) fn angle(y: Range, x: Range) -> Ends {
    let crosses_cut = y.low.is_sign_negative() & y.high.is_sign_positive() & x.low.is_sign_negative();
    unless(crosses_cut, enclosed([least_angle(y, x), -least_angle(y.negated(), x)]))
}
