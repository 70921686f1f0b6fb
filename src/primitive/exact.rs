//! Float functions that never round: signs, order, whole numbers and exponents.

use std::hint::select_unpredictable;

use num_traits::PrimInt;

use super::Alu;
use super::lane::Wide;
use crate::number::cpu::Cpu;
use crate::number::{AnyFloat, Element, Float, Native};

#[inline(always)]
fn bits<F: AnyFloat>(word: u64) -> F::Bits {
    F::Bits::from_word(word)
}

#[inline(always)]
fn magnitude<F: Float>(x: F) -> F::Bits {
    x.raw() & !bits::<F>(F::SIGN_BIT)
}

/// An integer that orders numbers as their values do, with -0 below +0.
#[inline(always)]
fn rank<F: Float>(x: F) -> F::Bits {
    x.raw() ^ (x.raw().signed_shr(F::TYPE.width() - 1) | bits::<F>(F::SIGN_BIT))
}

impl<C: Cpu> Alu<C> {
    /// Only the types that have a denorm mode flush.
    #[inline(always)]
    pub fn flush<F: AnyFloat>(self, x: F) -> F {
        let [sign, least_normal] =
            [bits::<F>(F::FORMAT.sign_bit()), bits::<F>(F::FORMAT.least_normal_bits())];
        let is_subnormal = F::TYPE.is_ieee() && x.raw() & !sign < least_normal;
        F::from_raw(select_unpredictable(is_subnormal, x.raw() & sign, x.raw()))
    }

    #[inline(always)]
    pub fn flip_sign<F: Float>(self, x: F) -> F {
        F::from_raw(x.raw() ^ bits::<F>(F::SIGN_BIT))
    }

    #[inline(always)]
    pub fn clear_sign<F: Float>(self, x: F) -> F {
        F::from_raw(magnitude(x))
    }

    /// The magnitude of `x` with the sign of `sign`; the canonical NaN for a NaN.
    #[inline(always)]
    pub fn with_sign<F: Float>(self, x: F, sign: F) -> F {
        self.canonical(F::from_raw(magnitude(x) | sign.raw() & bits::<F>(F::SIGN_BIT)))
    }

    #[inline(always)]
    fn canonical<F: Float>(self, x: F) -> F {
        F::from_raw(select_unpredictable(self.is_nan(x), bits::<F>(F::NAN_BITS), x.raw()))
    }

    #[inline(always)]
    pub fn is_nan<F: Float>(self, x: F) -> bool {
        magnitude(x) > bits::<F>(F::INFINITY_BITS)
    }

    #[inline(always)]
    pub fn is_infinite<F: Float>(self, x: F) -> bool {
        magnitude(x) == bits::<F>(F::INFINITY_BITS)
    }

    #[inline(always)]
    pub fn less<F: Float>(self, Wide(a): Wide<F>, Wide(b): Wide<F>) -> bool {
        a < b
    }

    #[inline(always)]
    pub fn at_most<F: Float>(self, Wide(a): Wide<F>, Wide(b): Wide<F>) -> bool {
        a <= b
    }

    #[inline(always)]
    pub fn equal<F: Float>(self, Wide(a): Wide<F>, Wide(b): Wide<F>) -> bool {
        a == b
    }

    #[inline(always)]
    pub fn minimum<F: Float>(self, a: F, b: F) -> F {
        self.number_preferred(a, b, rank(a) < rank(b))
    }

    #[inline(always)]
    pub fn maximum<F: Float>(self, a: F, b: F) -> F {
        self.number_preferred(a, b, rank(a) > rank(b))
    }

    #[inline(always)]
    fn number_preferred<F: Float>(self, a: F, b: F, a_wins: bool) -> F {
        let takes_a = self.is_nan(b) | a_wins & !self.is_nan(a);
        self.canonical(F::from_raw(select_unpredictable(takes_a, a.raw(), b.raw())))
    }

    #[inline(always)]
    pub fn round_even<F: Float>(self, Wide(x): Wide<F>) -> Wide<F> {
        Wide(round_even(x))
    }

    #[inline(always)]
    pub fn floor<F: Float>(self, Wide(x): Wide<F>) -> Wide<F> {
        Wide(floor(x))
    }

    #[inline(always)]
    pub fn ceil<F: Float>(self, Wide(x): Wide<F>) -> Wide<F> {
        Wide(-floor(-x))
    }

    #[inline(always)]
    pub fn trunc<F: Float>(self, Wide(x): Wide<F>) -> Wide<F> {
        Wide(trunc(x))
    }

    #[inline(always)]
    pub fn fraction_of<F: Float>(self, Wide(x): Wide<F>) -> Wide<F> {
        Wide(split(x).0)
    }

    #[inline(always)]
    pub fn exponent_of<F: Float>(self, Wide(x): Wide<F>) -> i32 {
        split(x).1
    }
}

/// The nearest whole number. The standard library's would call the platform's libm.
#[inline(always)]
pub fn round_even<W: Native>(x: W) -> W {
    // From here up, floats are a whole number apart.
    let anchor = W::power_of_two(W::PRECISION as i32 - 1);
    let anchor = if x.abs() < anchor { anchor } else { W::zero() };
    (x.abs() + anchor - anchor).copysign(x)
}

#[inline(always)]
fn floor<W: Native>(x: W) -> W {
    let nearest = round_even(x);
    nearest - if nearest > x { W::one() } else { W::zero() }
}

#[inline(always)]
pub fn trunc<W: Native>(x: W) -> W {
    floor(x.abs()).copysign(x)
}

/// A fraction of magnitude in [0.5, 1) and a power of two. Zero, infinity and NaN come with 0.
#[inline(always)]
pub fn split<W: Native>(x: W) -> (W, i32) {
    let shift = W::PRECISION - 1;
    let boost = if x.abs() < W::min_positive_value() { W::PRECISION as i32 } else { 0 };
    let normal = x * W::power_of_two(boost);
    let exponent = magnitude(normal).unsigned_shr(shift).word() as i32 - (W::MAX_EXPONENT - 1) - boost;
    let fraction = W::from_raw(normal.raw() & !bits::<W>(W::INFINITY_BITS) | W::power_of_two(-1).raw());
    let is_ordinary = (x.abs() > W::zero()) & (x.abs() < W::infinity());
    (if is_ordinary { fraction } else { x }, if is_ordinary { exponent } else { 0 })
}

/// The nearest integer to a number below 2^51, as a float and as its low bits.
#[inline(always)]
pub fn nearest_integer(x: f64) -> (f64, u64) {
    const ANCHOR: f64 = (3u64 << 51) as f64;
    let anchored = x + ANCHOR;
    (anchored - ANCHOR, anchored.to_bits())
}

/// A choice that stays free of branches on scalars too, for a condition that is hard to predict.
#[inline(always)]
pub fn select(condition: bool, a: f64, b: f64) -> f64 {
    let mask = u64::from(condition).wrapping_neg();
    f64::from_bits(b.to_bits() ^ (a.to_bits() ^ b.to_bits()) & mask)
}
