//! Transcendental functions of f16 and f32, correctly rounded in every direction.
//!
//! Each is written once over an [`Approximation`]. A quick one decides the rounding unless it falls
//! within four times its error of a boundary. About one input in 10,000 does, and is evaluated again
//! in [`Double`].
//!
//! Tiny and huge arguments bring results far closer than that to a float: `sin(x)` to `x`, `exp(x)`
//! to 1. There a function gives a stand-in from the same gap between boundaries, which rounds alike.

mod approximation;
mod double;
mod exponential;
mod series;
mod trigonometric;

use approximation::{Approximation, Grade, Quick};
use double::Double;

use super::Alu;
use super::exact::{round_even, split};
use super::lane::{Angle, Estimate, Wide};
use crate::number::cpu::Cpu;
use crate::number::round::Real;
use crate::number::{Float, ShortFloat};

/// `special` in a rare case, and else `usual`: a branch on scalars, a blend in SIMD.
#[inline(always)]
fn choose<T>(is_special: bool, special: T, usual: T) -> T {
    if is_special {
        std::hint::cold_path();
        return special;
    }
    usual
}

/// 1 or 0: a factor that makes a choice without a branch.
#[inline(always)]
fn flag<T: Approximation>(condition: bool) -> T {
    T::from(f64::from(u8::from(condition)))
}

/// `value`, negated if `sign` is negative.
#[inline(always)]
fn signed<T: Approximation>(value: T, sign: f64) -> T {
    value * T::from(1f64.copysign(sign))
}

/// An odd function from its `value` at `|x|`. Near zero it is `x`, bent outward or inward.
#[inline(always)]
fn odd<T: Approximation>(x: f64, value: T, bend: f64) -> T {
    choose(x.abs() < T::TINY, T::from(x * (1.0 + bend * T::NUDGE)), signed(value, x))
}

macro_rules! unary {
    ($($module:ident::$name:ident, exact if |$x:pat_param| $exact:expr;)*) => {$(
        #[inline(always)]
        pub fn $name<H: ShortFloat>(self, Wide(x): Wide<H>) -> Estimate<H> {
            let x = f64::from(x);
            let $x = x;
            self.approximately($module::$name::<Quick<C, H>>(x).leading(), $exact, || real($module::$name(x)))
        }
    )*};
}

macro_rules! periodic {
    ($($name:ident, exact if |$x:pat_param| $exact:expr;)*) => {$(
        #[inline(always)]
        pub fn $name<H: ShortFloat>(self, Angle(x): Angle<H>) -> Estimate<H> {
            let x = f64::from(x);
            let ($x, quick) = (x, trigonometric::$name::<Quick<C, H>>(x, self.is_common));
            self.approximately(quick.leading(), $exact, || real(trigonometric::$name(x, false)))
        }
    )*};
}

impl<C: Cpu> Alu<C> {
    periodic! {
        sin, exact if |_| false;
        cos, exact if |x| x == 0.0;
        tan, exact if |_| false;
    }

    unary! {
        trigonometric::asin, exact if |_| false;
        trigonometric::acos, exact if |_| false;
        trigonometric::atan, exact if |_| false;
        exponential::sinh, exact if |_| false;
        exponential::cosh, exact if |x| x == 0.0;
        exponential::tanh, exact if |x| x.is_infinite();
        exponential::asinh, exact if |_| false;
        exponential::acosh, exact if |_| false;
        exponential::atanh, exact if |_| false;
        exponential::exp, exact if |x| x == 0.0;
        exponential::exp2, exact if |x| x == round_even(x);
        exponential::log, exact if |_| false;
        exponential::log2, exact if |x| split(x).0 == 0.5;
    }

    #[inline(always)]
    pub fn atan2<H: ShortFloat>(self, Wide(y): Wide<H>, Wide(x): Wide<H>) -> Estimate<H> {
        let (y, x) = (f64::from(y), f64::from(x));
        self.approximately(trigonometric::atan2::<Quick<C, H>>(y, x).leading(), false, || {
            real(trigonometric::atan2(y, x))
        })
    }

    #[inline(always)]
    pub fn pow<H: ShortFloat>(self, Wide(x): Wide<H>, Wide(y): Wide<H>) -> Estimate<H> {
        let (x, y) = (f64::from(x), f64::from(y));
        let precise =
            || exponential::exact_power(x.abs(), y).map_or_else(|| exponential::pow(x, y), Double::from);
        self.approximately(
            exponential::pow::<Quick<C, H>>(x, y).leading(),
            (y == 0.0) | (x.abs() == 1.0),
            || real(precise()),
        )
    }

    /// The result that `estimate`, of the first grade for `F`, stands for, with `F` narrower than `f64`. Zero, infinity
    /// and NaN are taken as exact.
    #[inline(always)]
    pub(super) fn approximately<F: Float>(
        self,
        estimate: f64,
        is_exact: bool,
        slow: impl FnOnce() -> Real<F>,
    ) -> Estimate<F> {
        // The boundaries are the floats and the ties between them: one bit more than the precision.
        let beyond_boundaries = (1 << f64::PRECISION.saturating_sub(F::PRECISION + 1)) - 1;
        // Four times the error, in last places of the estimate.
        let margin = 1 << if Grade::first_for::<F>() == Grade::Coarse { 53 - 26 } else { 53 - 40 };
        let is_clear = estimate.to_bits().wrapping_add(margin) & beyond_boundaries >= 2 * margin;
        let is_special = (estimate.to_bits() << 1).wrapping_sub(2) >= f64::MAX.to_bits() << 1;
        let quick = if F::HAS_ROOM { Real::from_moderate_f64(estimate) } else { Real::from_f64(estimate) };
        Estimate::new(self.cpu, quick, choose(!is_clear, is_special | is_exact, true), slow)
    }
}

fn real<F: Float>(Double(high, low): Double) -> Real<F> {
    Real::<f64>::sum(high, low).convert()
}
