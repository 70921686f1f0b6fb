//! Exponentials, logarithms, powers and hyperbolic functions.

use std::f64::consts;

use super::approximation::{Approximation, Grade};
use super::double::Double;
use super::series::{ARCTANGENT, EXPONENTIAL};
use super::{choose, odd};
use crate::primitive::exact::{nearest_integer, round_even};

const LN_2: Double = Double(consts::LN_2, 2.319_046_813_846_299_6e-17);
const LOG2_E: Double = Double(consts::LOG2_E, 2.035_527_374_093_103_3e-17);

/// Two to the power in the low bits of `exponent`.
#[inline(always)]
fn power_of_two(exponent: u64) -> f64 {
    f64::from_bits((exponent << 52).wrapping_add(1f64.to_bits()))
}

/// `2^t` as `scale * (1 + excess)`, with `scale` a power of two and `excess` small.
#[inline(always)]
fn exp2_parts<T: Approximation>(t: T) -> (f64, T) {
    // This power overflows the result, and underflows it when negated, without being a boundary.
    let limit: f64 = if T::GRADE == Grade::Coarse { 60.5 } else { 200.5 };
    let t = choose(t.leading().abs() > limit, T::from(limit.copysign(t.leading())), t);
    let (whole, bits) = nearest_integer(t.leading());
    let r = (t - T::from(whole)) * T::constant(LN_2);
    (power_of_two(bits), r * EXPONENTIAL.at(r))
}

#[inline(always)]
fn two_to<T: Approximation>(t: T) -> T {
    let (scale, excess) = exp2_parts(t);
    let value = excess.mul_add(T::from(scale), T::from(scale));
    let t = t.leading();
    let value = choose(t.abs() < 8.0 * T::NUDGE && t != 0.0, T::from(1.0 + T::NUDGE.copysign(t)), value);
    choose(t.is_infinite(), T::from(choose(t > 0.0, t, 0.0)), value)
}

/// `e^x - 1`, without the cancellation.
#[inline(always)]
fn exp_minus_one<T: Approximation>(x: f64) -> T {
    let (scale, excess) = exp2_parts(T::from(x) * T::constant(LOG2_E));
    excess.mul_add(T::from(scale), T::from(scale) - T::from(1.0))
}

#[inline(always)]
pub fn exp2<T: Approximation>(x: f64) -> T {
    two_to(T::from(x))
}

#[inline(always)]
pub fn exp<T: Approximation>(x: f64) -> T {
    two_to(T::from(x) * T::constant(LOG2_E))
}

#[inline(always)]
pub fn sinh<T: Approximation>(x: f64) -> T {
    let less_one: T = exp_minus_one(x.abs());
    let magnitude = (less_one + less_one / (less_one + T::from(1.0))) * T::from(0.5);
    choose(x.is_infinite(), T::from(x), odd(x, magnitude, 1.0))
}

#[inline(always)]
pub fn cosh<T: Approximation>(x: f64) -> T {
    let growing: T = exp(x.abs());
    let near_one = T::from(choose(x == 0.0, 1.0, 1.0 + T::NUDGE));
    choose(x.abs() < T::TINY, near_one, (growing + T::from(1.0) / growing) * T::from(0.5))
}

#[inline(always)]
pub fn tanh<T: Approximation>(x: f64) -> T {
    let less_one: T = exp_minus_one(2.0 * x.abs());
    let (value, limit) = (less_one / (less_one + T::from(2.0)), 1.0 - T::NUDGE);
    let below_one = if value.leading() > limit { T::from(limit) } else { value };
    odd(x, choose(x.is_infinite(), T::from(1.0), below_one), -1.0)
}

/// `u`, or `1 + u`, as `2^whole * m` with `m` near 1, and `ln(m)`. A small `u` keeps its low bits.
#[inline(always)]
fn log_parts<T: Approximation>(u: T, plus_one: bool) -> (f64, T) {
    let v = if plus_one { u.leading() + 1.0 } else { u.leading() };
    let exponent = v.to_bits().wrapping_sub(consts::FRAC_1_SQRT_2.to_bits()) as i64 >> 52;
    let scale = T::from(power_of_two(exponent.wrapping_neg() as u64));
    let excess = u.mul_add(scale, if plus_one { scale - T::from(1.0) } else { T::from(-1.0) });
    let r = excess / (excess + T::from(2.0));
    (f64::from(exponent as i32), (r + r) * ARCTANGENT.at(r * r))
}

/// `logarithm` for a positive finite `v`, and what any logarithm is elsewhere.
#[inline(always)]
fn in_log_domain<T: Approximation>(v: f64, logarithm: T) -> T {
    let special = choose(v == 0.0, f64::NEG_INFINITY, choose(v > 0.0, v, f64::NAN));
    choose(v.to_bits().wrapping_sub(1) >= f64::MAX.to_bits(), T::from(special), logarithm)
}

#[inline(always)]
fn natural_log<T: Approximation>(u: T, plus_one: bool) -> T {
    let (whole, rest) = log_parts(u, plus_one);
    T::from(whole).mul_add(T::constant(LN_2), rest)
}

#[inline(always)]
fn log_one_plus<T: Approximation>(u: T) -> T {
    choose(!u.leading().is_finite(), u, natural_log(u, true))
}

#[inline(always)]
pub fn log<T: Approximation>(x: f64) -> T {
    in_log_domain(x, natural_log(T::from(x), false))
}

#[inline(always)]
pub fn log2<T: Approximation>(x: f64) -> T {
    let (whole, rest) = log_parts(T::from(x), false);
    in_log_domain(x, rest.mul_add(T::constant(LOG2_E), T::from(whole)))
}

#[inline(always)]
pub fn asinh<T: Approximation>(x: f64) -> T {
    let (one, square) = (T::from(1.0), T::from(x * x));
    let magnitude = log_one_plus(T::from(x.abs()) + square / (one + (one + square).root()));
    choose(x.is_infinite(), T::from(x), odd(x, magnitude, -1.0))
}

#[inline(always)]
pub fn acosh<T: Approximation>(x: f64) -> T {
    let excess = T::from(x) - T::from(1.0);
    choose(x < 1.0, T::from(f64::NAN), log_one_plus(excess + (excess * (excess + T::from(2.0))).root()))
}

#[inline(always)]
pub fn atanh<T: Approximation>(x: f64) -> T {
    let magnitude = log_one_plus(T::from(2.0 * x.abs()) / T::from(1.0 - x.abs())) * T::from(0.5);
    // GLSL makes it NaN at -1 and 1 too.
    choose(x.abs() >= 1.0, T::from(f64::NAN), odd(x, magnitude, 1.0))
}

/// `x^y` for `x >= 0`, -0 included. A negative `x` counts by its magnitude.
#[inline(always)]
pub fn pow<T: Approximation>(x: f64, y: f64) -> T {
    let magnitude = two_to(T::from(y) * log2(x.abs()));
    let is_negative =
        x.to_bits() == (-0f64).to_bits() && round_even(y) == y && round_even(0.5 * y) != 0.5 * y;
    let signed = choose(is_negative, -magnitude, magnitude);
    choose((y == 0.0) | (x.abs() == 1.0), T::from(1.0), signed)
}

/// `x^y` if it could be a rounding boundary that [`pow`] would miss, for a positive finite `x` other
/// than 1. A boundary has 25 bits, so it is a small power of an exact root; or else `x` is a power
/// of two, where `pow` is exact.
pub fn exact_power(mut x: f64, mut y: f64) -> Option<f64> {
    let exactly = |Double(high, low)| (low == 0.0 && (1e-60..1e60).contains(&high)).then_some(high);
    while round_even(y) != y {
        let root = x.sqrt();
        exactly(Double::product(root, root)).filter(|&square| square == x)?;
        (x, y) = (root, 2.0 * y);
    }
    let factors = (1.0..=16.0).contains(&y).then_some(y as u32)?;
    (1..factors).try_fold(x, |power, _| exactly(Double::product(power, x)))
}

#[cfg(test)]
mod tests {
    use super::exact_power;

    #[test]
    fn a_power_is_exact_only_if_no_step_rounds() {
        assert_eq!(exact_power(9.0, 1.5), Some(27.0));
        // In f64 the square of this one's root rounds to it, and the other's cube needs 70 bits.
        assert_eq!(exact_power(11.0, 0.5), None);
        assert_eq!(exact_power(1.0 + f64::from(f32::EPSILON), 3.0), None);
    }
}
