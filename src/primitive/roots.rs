//! Square roots and their reciprocals.

use num_traits::Float as _;

use super::Alu;
use super::convert::unsigned_as_real;
use super::exact::split;
use super::lane::{Estimate, Radicand, Wide};
use crate::number::cpu::Cpu;
use crate::number::round::{Real, Side};
use crate::number::{Element, Float, Native};

impl<C: Cpu> Alu<C> {
    #[inline(always)]
    pub fn square_root<F: Float>(self, Radicand(x): Radicand<F>) -> Real<F> {
        // A subnormal's fraction under the exponent of 1, less that 1, is the same number scaled by an even power of two.
        let (magnitude, one) = (x.abs(), F::Work::power_of_two(0));
        let (scaled, back) = if !self.is_common && magnitude < F::Work::min_positive_value() {
            std::hint::cold_path();
            (
                F::Work::from_raw(magnitude.raw() | one.raw()) - one,
                F::Work::power_of_two((1 - F::MAX_EXPONENT) / 2),
            )
        } else {
            (magnitude, one)
        };
        let root = self.cpu.sqrt(scaled);
        let (less, greater) = self.compare_product::<F>(root, root, scaled);
        // LLVM takes "NaN if x < 0, else sqrt(x)" for a plain root, and would lose the canonical NaN.
        let root = if x < num_traits::zero() { F::Work::nan() } else { (root * back).copysign(x) };
        Real::new(root, Side { outward: less, inward: greater })
    }

    #[inline(always)]
    pub fn inverse_square_root<F: Float>(self, Wide(x): Wide<F>) -> Estimate<F> {
        let x: f64 = x.into();
        let guess = 1.0 / x.sqrt();
        let slow = || long_inverse_root(x).convert();
        if F::PRECISION < f64::PRECISION {
            // Only an even power of two has an exact result, and for those the guess is exact too.
            return self.approximately(guess, split(x).0 == 0.5, slow);
        }
        // One Newton step, with `1 - x * guess^2` to twice the precision.
        let root = x * guess;
        let residual = self.cpu.fma64(-root, guess, 1.0) - self.cpu.fma64(x, guess, -root) * guess;
        let correction = if guess.is_normal() { 0.5 * guess * residual } else { guess };
        let is_exact = !guess.is_normal() | (split(guess).0 == 0.5) & (split(x).0 == 0.5);
        let margin = if is_exact { 0.0 } else { guess * f64::power_of_two(-95) };
        let [low, high] = [correction - margin, correction + margin];
        let (low, high) = (Real::<f64>::sum(guess, low), Real::<f64>::sum(guess, high));
        let agree = (low.nearest == high.nearest) & (low.side.outward == high.side.outward);
        Estimate::new(
            self.cpu,
            high.convert(),
            is_exact | agree & (low.side.inward == high.side.inward),
            slow,
        )
    }
}

/// The inverse square root of a positive finite number other than an even power of two, in integers.
fn long_inverse_root(x: f64) -> Real<f64> {
    let (fraction, exponent) = split(x);
    let odd = exponent & 1;
    // x = whole * 2^even
    let (whole, even) = ((fraction * f64::power_of_two(54 - odd)) as u128, exponent - 54 + odd);
    let (upper, rest) = ((1 << 120) / whole, ((1 << 120) % whole) << 44);
    let square = (upper << 44) + rest / whole;
    let root = square.isqrt();
    // `square` is 2^164 / whole, so `root` has at least 56 bits, and a sticky bit stands for the rest,
    // which is never zero.
    let scaled = unsigned_as_real((root as u64) << 1 | 1);
    Real::new(scaled.nearest * f64::power_of_two(-83 - even / 2), scaled.side)
}
