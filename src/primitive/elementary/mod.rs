//! Transcendental functions of f16 and f32, correctly rounded in every direction.
//!
//! Each is written once over an [`Approximation`]. In `f64` it is good to 2^-42, which decides the
//! rounding unless it falls within 2^-40 of a boundary. About one f32 input in 16,000 does, and is
//! evaluated again in [`Double`], to about 2^-96.
//!
//! Tiny and huge arguments bring results far closer than that to a float: `sin(x)` to `x`, `exp(x)`
//! to 1. There a function gives a stand-in from the same gap between boundaries, which rounds alike.

mod double;
mod exponential;
mod series;
mod trigonometric;

use double::{Approximation, Double};

use super::Alu;
use super::exact::{round_even, split};
use super::run::{Estimate, Wide};
use crate::number::cpu::Cpu;
use crate::number::round::Real;
use crate::number::{Float, ShortFloat};

/// The width of the band around a rounding boundary in which an `f64` estimate decides nothing, in
/// its last places: 2^-40 to either side.
const BAND: u64 = 1 << 14;
/// Below this, `x^2` is less than an eighth of an f32's last place.
const TINY: f64 = 1.0 / (1 << 13) as f64;
/// A relative step that passes no boundary of f32, and leaves the band around one.
const NUDGE: f64 = 1.0 / (1 << 30) as f64;

#[inline(always)]
fn choose<T>(condition: bool, a: T, b: T) -> T {
    if condition { a } else { b }
}

/// An odd function from its `magnitude` at `|x|`. Near zero it is `x`, bent outward or inward.
#[inline(always)]
fn odd<T: Approximation>(x: f64, magnitude: T, bend: f64) -> T {
    choose(x.abs() < TINY, T::from(x * (1.0 + bend * NUDGE)), choose(x < 0.0, -magnitude, magnitude))
}

/// An even function from its `value` at `x`. Near zero it is 1, bent up or down.
#[inline(always)]
fn even<T: Approximation>(x: f64, value: T, bend: f64) -> T {
    choose(x.abs() < TINY, T::from(choose(x == 0.0, 1.0, 1.0 + bend * NUDGE)), value)
}

macro_rules! unary {
    ($($module:ident::$name:ident, exact if |$x:pat_param| $exact:expr;)*) => {$(
        #[inline(always)]
        pub fn $name<H: ShortFloat>(self, Wide(x): Wide<H>) -> Estimate<H> {
            let x = f64::from(x);
            let $x = x;
            self.approximately($module::$name(x), $exact, || real($module::$name(x)))
        }
    )*};
}

impl<C: Cpu> Alu<C> {
    unary! {
        trigonometric::sin, exact if |_| false;
        trigonometric::cos, exact if |x| x == 0.0;
        trigonometric::tan, exact if |_| false;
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
        self.approximately(trigonometric::atan2(y, x), false, || real(trigonometric::atan2(y, x)))
    }

    #[inline(always)]
    pub fn pow<H: ShortFloat>(self, Wide(x): Wide<H>, Wide(y): Wide<H>) -> Estimate<H> {
        let (x, y) = (f64::from(x), f64::from(y));
        let precise =
            || exponential::exact_power(x.abs(), y).map_or_else(|| exponential::pow(x, y), Double::from);
        self.approximately(exponential::pow(x, y), (y == 0.0) | (x.abs() == 1.0), || real(precise()))
    }

    /// The result that `estimate` is within 2^-41 of, for an `F` narrower than `f64`. Zero, infinity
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
        let is_clear = estimate.to_bits().wrapping_add(BAND / 2) & beyond_boundaries >= BAND;
        let is_special = !((estimate.abs() > 0.0) & (estimate.abs() < f64::INFINITY));
        Estimate::new(self.0, Real::from_f64(estimate), is_clear | is_special | is_exact, slow)
    }
}

fn real<F: Float>(Double(high, low): Double) -> Real<F> {
    Real::<f64>::sum(high, low).convert()
}

/// Adding this to a number below 2^51 leaves the nearest integer in the low bits.
const INTEGER_ANCHOR: f64 = (3u64 << 51) as f64;

/// The nearest integer, as a float and as its low bits.
#[inline(always)]
fn nearest_integer(x: f64) -> (f64, u64) {
    let anchored = x + INTEGER_ANCHOR;
    (anchored - INTEGER_ANCHOR, anchored.to_bits())
}

#[inline(always)]
fn power_of_two(exponent: u64) -> f64 {
    f64::from_bits((exponent << 52).wrapping_add(1f64.to_bits()))
}
