//! Arithmetic in `f64` that rounds down or up, and rounding to a format. Nothing here branches.

use std::hint::select_unpredictable as pick;

use crate::allowed::format::{Ends, Format};
use crate::number::Rounding;
use crate::primitive::two_sum;

pub const DOWN: bool = false;
pub const UP: bool = true;

/// The lesser of two numbers, in one instruction.
#[inline(always)]
pub fn min(a: f64, b: f64) -> f64 {
    if a < b { a } else { b }
}

#[inline(always)]
pub fn max(a: f64, b: f64) -> f64 {
    if a > b { a } else { b }
}

/// [`min`] with -0 below +0. It gives NaN for a NaN.
#[inline(always)]
pub fn lesser(a: f64, b: f64) -> f64 {
    f64::from_bits(min(a, b).to_bits() | min(b, a).to_bits())
}

#[inline(always)]
pub fn greater(a: f64, b: f64) -> f64 {
    -lesser(-a, -b)
}

/// The neighbour of `nearest` in one direction if it `moves`.
#[inline(always)]
fn stepped(nearest: f64, moves: bool, up: bool) -> f64 {
    let upward = nearest.to_bits() as i64 >> 63 | 1;
    f64::from_bits(nearest.to_bits().wrapping_add_signed(pick(moves, pick(up, upward, -upward), 0)))
}

/// Whether a residual is below zero. One that underflows keeps its sign, and an exact zero is +0.
#[inline(always)]
fn is_negative(residual: f64) -> bool {
    residual.is_sign_negative() & !residual.is_nan()
}

#[inline(always)]
fn negated_if(condition: bool, x: f64) -> f64 {
    pick(condition, -x, x)
}

/// `a + b`. A sum that cancels is +0 in both directions.
#[inline(always)]
pub fn sum(a: f64, b: f64, up: bool) -> f64 {
    let nearest = a + b;
    let error = (b - (nearest - a)) + (a - (nearest - b));
    stepped(nearest, negated_if(up, error) < 0.0, up)
}

#[inline(always)]
pub fn product(a: f64, b: f64, up: bool) -> f64 {
    let nearest = a * b;
    stepped(nearest, is_negative(negated_if(up, a).mul_add(b, negated_if(!up, nearest))), up)
}

/// `a * b + c`, and whether that is sure. It is not near the ends of `f64`'s range.
#[inline(always)]
pub fn fused(a: f64, b: f64, c: f64, up: bool) -> (f64, bool) {
    let (nearest, product) = (a.mul_add(b, c), a * b);
    let (small, rest) = two_sum(c, a.mul_add(b, -product));
    let (high, low) = two_sum(product, small);
    let error = (high - nearest) + low + rest;
    let is_sure = (product.abs() > 1e-270) & (product.abs() + c.abs() < 1e300);
    (stepped(nearest, negated_if(up, error) < 0.0, up), is_sure)
}

/// `a / b`, where `b` has no minus sign.
#[inline(always)]
pub fn quotient(a: f64, b: f64, up: bool) -> f64 {
    let nearest = a / b;
    stepped(nearest, is_negative(negated_if(!up, nearest).mul_add(b, negated_if(up, a))), up)
}

#[inline(always)]
pub fn root(x: f64, up: bool) -> f64 {
    let nearest = x.sqrt();
    stepped(
        nearest,
        (x > 0.0) & is_negative(negated_if(!up, nearest).mul_add(nearest, negated_if(up, x))),
        up,
    )
}

/// `1 / sqrt(x)`, and whether that is sure. It is not if the true value is extremely near an `f64`.
#[inline(always)]
pub fn inverse_root(x: f64, up: bool) -> (f64, bool) {
    let estimate = 1.0 / x.sqrt();
    let root = x * estimate;
    let error = (-x.mul_add(estimate, -root)).mul_add(estimate, (-root).mul_add(estimate, 1.0));
    let correction = 0.5 * error * estimate;
    let nearest = estimate + correction;
    let residual = (estimate - nearest) + correction;
    let is_exact = (error == 0.0) & (estimate.to_bits() << 12 == 0);
    let is_sure = is_exact | (residual.abs() > estimate * 1e-29);
    let is_special = error.is_nan();
    (pick(is_special, estimate, stepped(nearest, negated_if(up, residual) < 0.0, up)), is_special | is_sure)
}

/// The power of two at or below a magnitude, or 0 below the normal ones.
#[inline(always)]
fn binade(bits: u64) -> f64 {
    f64::from_bits(bits & f64::INFINITY.to_bits())
}

/// The floats of a format, as numbers that a loop can keep in registers.
#[derive(Clone, Copy)]
pub struct Grid {
    pub least_normal: f64,
    pub greatest: f64,
    /// The gap above 1.
    pub epsilon: f64,
    /// Times a binade, this gives a number whose last place is the format's there. It is 0 for `f64`.
    anchor: f64,
    /// The bits of an `f64` that a normal number of the format lacks.
    dropped: u64,
    /// Whether to round as if the exponent had no limits, which is quicker.
    pub assumes_normal: bool,
}

impl Grid {
    /// The whole numbers, below 2^51.
    pub const WHOLE: f64 = (3u64 << 51) as f64;

    pub fn of(format: &Format) -> Self {
        let epsilon = format.epsilon();
        let anchor = if epsilon == f64::EPSILON { 0.0 } else { Self::WHOLE * epsilon };
        let dropped = (epsilon / f64::EPSILON) as u64 - 1;
        Self {
            least_normal: format.least_normal(),
            greatest: format.greatest(),
            epsilon,
            anchor,
            dropped,
            assumes_normal: false,
        }
    }

    #[inline(always)]
    fn scale(self, bits: u64) -> f64 {
        min(max(binade(bits), self.least_normal), binade(self.greatest.to_bits()))
    }

    /// Vulkan's ULP: at a power of two the smaller gap, and past the greatest float the top gap.
    #[inline(always)]
    pub fn ulp(self, x: f64) -> f64 {
        self.scale(max(x.abs(), self.least_normal).to_bits() - 1) * self.epsilon
    }

    /// Whether `x` would be a float if the exponent had no limits.
    #[inline(always)]
    pub fn has_precision_for(self, x: f64) -> bool {
        x.to_bits() & self.dropped == 0
    }

    /// The nearest float, with the exponent unlimited above, and the gap there.
    #[inline(always)]
    fn nearest(self, x: f64) -> (f64, f64) {
        let scale = self.scale(x.to_bits());
        (x + scale * self.anchor - scale * self.anchor, scale * self.epsilon)
    }

    /// The float at or above `x`, or at or below it.
    #[inline(always)]
    pub fn toward(self, x: f64, up: bool) -> f64 {
        if self.assumes_normal {
            let away = pick(x.is_sign_negative() != up, self.dropped, 0);
            return f64::from_bits(x.to_bits().wrapping_add(away) & !self.dropped);
        }
        let x = negated_if(up, x);
        let (nearest, gap) = self.nearest(x);
        let below = nearest - pick(nearest > x, gap, 0.0);
        let limited = pick(below < -self.greatest, f64::NEG_INFINITY, min(below, self.greatest));
        negated_if(up, pick(x == f64::INFINITY, x, limited).copysign(x))
    }

    #[inline(always)]
    pub fn outward(self, [low, high]: Ends) -> Ends {
        [self.toward(low, DOWN), self.toward(high, UP)]
    }

    #[inline(always)]
    pub fn round(self, x: f64, rounding: Rounding) -> f64 {
        let nearest = self.nearest(x).0;
        let nearest = pick(nearest.abs() > self.greatest, f64::INFINITY, nearest).copysign(x);
        let up = (rounding == Rounding::Rtp) | (rounding == Rounding::Rtz) & (x < 0.0);
        pick(rounding == Rounding::Rte, nearest, self.toward(x, up))
    }
}
