//! Remainders, which are always exact.
//!
//! With both significands as whole numbers, the task is `dividend * 2^shift` modulo `divisor`. The power of two is
//! reduced by repeated squaring, so the time hardly depends on the exponents.

use std::hint::select_unpredictable;

use num_traits::Float as _;

use super::Alu;
use super::exact::{nearest_integer, select, split};
use super::lane::Wide;
use crate::number::cpu::Cpu;
use crate::number::{Float, Native, Scalar};

impl<C: Cpu> Alu<C> {
    /// `x` less the whole multiples of `y` that it holds.
    #[inline(always)]
    pub fn remainder<F: Float>(self, Wide(x): Wide<F>, Wide(y): Wide<F>) -> Wide<F> {
        let (a, b): (f64, f64) = (x.abs().into(), y.abs().into());
        let rest = if C::HAS_WIDE_VECTORS && F::TYPE != Scalar::F64 {
            in_floats::<F>(a, b)
        } else {
            in_integers(a, b)
        };
        Wide(F::Work::nearest(if a.is_finite() & (b > 0.0) { rest } else { f64::NAN }).copysign(x))
    }
}

/// For magnitudes of an f16 or f32. Every product of their significands is exact in f64, so this runs in SIMD lanes.
#[inline(always)]
fn in_floats<F: Float>(a: f64, b: f64) -> f64 {
    let precision = F::PRECISION as i32;
    let ((dividend, high), (divisor, low)) = (split(a), split(b));
    let (dividend, divisor) =
        (dividend * f64::power_of_two(precision), divisor * f64::power_of_two(precision));
    let (shift, reciprocal) = ((high - low).max(0), 1.0 / divisor);
    let reduced = |value: f64| value - nearest_integer(value * reciprocal).0 * divisor;
    let mut squarings = if F::HAS_ROOM { 0 } else { 4 };
    let mut power = f64::power_of_two(shift >> squarings);
    while squarings > 0 {
        squarings -= 1;
        power = reduced(power * f64::power_of_two(shift >> squarings & 1) * power);
    }
    let rest = reduced(power * dividend);
    select(a < b, a, (rest + select(rest < 0.0, divisor, 0.0)) * f64::power_of_two(low - precision))
}

/// For any magnitudes, one lane at a time.
#[inline(always)]
fn in_integers(a: f64, b: f64) -> f64 {
    const STORED: u32 = f64::PRECISION - 1;
    // The significand, and the number of binades by which its last place is above the subnormals'.
    let decode = |value: f64| {
        let binade = (value.to_bits() >> STORED).saturating_sub(1);
        (value.to_bits() - (binade << STORED), binade as u32)
    };
    let ((dividend, high), (divisor, low)) = (decode(a), decode(b));
    let (shift, divisor) = (high.saturating_sub(low), divisor.max(1));
    let rest = match shift {
        ..=11 => (dividend << shift) % divisor,
        12..64 => ((u128::from(dividend) << shift) % u128::from(divisor)) as u64,
        _ => by_squaring(dividend, shift, divisor),
    };
    let raise = (rest.leading_zeros() + STORED - 63).min(low);
    let bits = select_unpredictable(rest == 0, 0, (rest << raise) + (u64::from(low - raise) << STORED));
    f64::from_bits(select_unpredictable(a < b, a.to_bits(), bits))
}

/// `dividend * 2^shift` modulo `divisor`, for whole numbers below 2^53 and a shift below 2^11.
fn by_squaring(dividend: u64, shift: u32, divisor: u64) -> u64 {
    let raise = divisor.leading_zeros() - 11;
    let (divisor, shift) = (divisor << raise, shift + raise);
    let reciprocal = ((1u128 << 115) / u128::from(divisor)) as u64;
    // Barrett's reduction of a value below 2^108. Its quotient is too small by at most one, so what it leaves is
    // below twice the divisor.
    let reduced = |value: u128| {
        let quotient = ((u128::from((value >> 51) as u64) * u128::from(reciprocal)) >> 64) as u64;
        (value as u64).wrapping_sub(quotient.wrapping_mul(divisor))
    };
    let product = |a: u64, b: u64| reduced(u128::from(a) * u128::from(b));
    let power = (0..5).fold(reduced(1 << (shift >> 5)), |power, _| product(power, power));
    let rest = product(power, reduced(u128::from(dividend) << (shift & 31)));
    rest.min(rest.wrapping_sub(divisor)) >> raise
}
