//! Conversions between types.

use num_traits::{Float as _, One, Zero};

use super::Alu;
use super::exact::trunc;
use super::lane::Wide;
use crate::number::cpu::Cpu;
use crate::number::round::Real;
use crate::number::{AnyFloat, ConvertibleFloat, Element, Int, Native, Widen};

impl<C: Cpu> Alu<C> {
    #[inline(always)]
    pub fn convert<F: AnyFloat, G: ConvertibleFloat>(self, Wide(x): Wide<F>, saturate: bool) -> Real<G> {
        let real = if F::FORMAT.precision <= G::Work::FORMAT.precision {
            Real::exact(Native::nearest(x.into()))
        } else {
            Real::from_f64(x.into())
        };
        real.saturated(saturate)
    }

    #[inline(always)]
    pub fn unsigned_to_float<I: Int, F: ConvertibleFloat>(self, x: I, saturate: bool) -> Real<F> {
        let real = match I::TYPE.width() {
            64 => unsigned_as_real(x.word()).convert(),
            _ => Real::from_f64(f64::from(x.word() as u32)),
        };
        real.saturated(saturate)
    }

    #[inline(always)]
    pub fn signed_to_float<I: Int, F: ConvertibleFloat>(self, x: I, saturate: bool) -> Real<F> {
        let real = match I::TYPE.width() {
            64 => join_halves(f64::from((x.word() >> 32) as i32), x.word() as u32).convert(),
            _ => Real::from_f64(f64::from(x.signed_word() as i32)),
        };
        real.saturated(saturate)
    }

    /// Whether it is a number whose whole part is zero.
    #[inline(always)]
    pub fn is_fraction<F: ConvertibleFloat>(self, Wide(x): Wide<F>) -> bool {
        x.abs() < One::one()
    }

    /// The whole part, or 0 if it does not fit.
    #[inline(always)]
    pub fn float_to_unsigned<F: ConvertibleFloat, I: Int>(self, Wide(x): Wide<F>) -> I {
        let fits = (x >= Zero::zero()) & (x < F::Work::power_of_two(I::TYPE.width() as i32));
        let x: f64 = if fits { x } else { Zero::zero() }.into();
        // SAFETY: `x` is a number from 0 to below 2^width. The checked cast would not vectorise.
        I::from_word(unsafe {
            match I::TYPE.width() {
                64 => x.to_int_unchecked::<u64>(),
                32 => x.to_int_unchecked::<u32>().into(),
                _ => x.to_int_unchecked::<i32>() as u64,
            }
        })
    }

    /// The whole part, or 0 if it does not fit.
    #[inline(always)]
    pub fn float_to_signed<F: ConvertibleFloat, I: Int>(self, Wide(x): Wide<F>) -> I {
        let limit = F::Work::power_of_two(I::TYPE.width() as i32 - 1);
        let fits = (trunc(x) >= -limit) & (x < limit);
        let x: f64 = if fits { x } else { Zero::zero() }.into();
        // SAFETY: the whole part of `x` fits in the width. The checked cast would not vectorise.
        I::from_word(unsafe {
            match I::TYPE.width() {
                64 => x.to_int_unchecked::<i64>() as u64,
                _ => x.to_int_unchecked::<i32>() as u64,
            }
        })
    }

    /// The low bits, with zeros above if there are too few.
    #[inline(always)]
    pub fn reinterpret<A: Element, B: Element>(self, x: A) -> B {
        B::from_word(x.word())
    }

    /// The low bits, with copies of the sign above if there are too few.
    #[inline(always)]
    pub fn sign_extend<I: Int, J: Int>(self, x: I) -> J {
        J::from_word(x.signed_word() as u64)
    }
}

#[inline(always)]
pub fn unsigned_as_real(x: u64) -> Real<f64> {
    join_halves(f64::from((x >> 32) as u32), x as u32)
}

#[inline(always)]
fn join_halves(high: f64, low: u32) -> Real<f64> {
    Real::sum(high * f64::power_of_two(32), f64::from(low))
}
