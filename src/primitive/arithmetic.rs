//! Sums, products and quotients.

use num_traits::{Float as _, Zero};

use super::Alu;
use super::exact::split;
use super::lane::Wide;
use crate::number::cpu::Cpu;
use crate::number::round::{Real, Side};
use crate::number::{Float, Int, Native, Scalar};

impl<C: Cpu> Alu<C> {
    #[inline(always)]
    pub fn add<F: Float>(self, Wide(a): Wide<F>, Wide(b): Wide<F>) -> Real<F> {
        // With twice the precision and two bits more, rounding a sum to nearest twice does no harm.
        let sum = Real { keeps_ties: true, ..Real::sum(a, b) };
        if !F::HAS_ROOM {
            return sum;
        }
        // With room, an inexact sum is a value of `F` only if one operand is lost in it altogether. The second
        // product is then zero, and for an exact sum the two are equal. Otherwise either side rounds alike.
        let (product, recovered) = (a * b, (sum.nearest - a) * (sum.nearest - b));
        Real { side: Side { outward: product > recovered, inward: product < recovered }, ..sum }
    }

    #[inline(always)]
    pub fn multiply<F: Float>(self, Wide(a): Wide<F>, Wide(b): Wide<F>) -> Real<F> {
        if self.prefers_f64::<F>() {
            return Real::from_f64(Into::<f64>::into(a) * Into::<f64>::into(b));
        }
        let product = a * b;
        let (less, greater) = self.compare_product::<F>(a, b, product);
        Real::new(product, Side { outward: greater, inward: less })
    }

    #[inline(always)]
    pub fn divide<F: Float>(self, Wide(a): Wide<F>, Wide(b): Wide<F>) -> Real<F> {
        if self.prefers_f64::<F>() {
            return Real::from_f64(Into::<f64>::into(a) / Into::<f64>::into(b));
        }
        let quotient = a / b;
        let (less, greater) = self.compare_product::<F>(quotient, b, a);
        Real::new(quotient, Side { outward: less, inward: greater })
    }

    /// f64 is to f32 what f32 is to f16. It also spares the CPU the subnormal residuals that slow it.
    #[inline(always)]
    fn prefers_f64<F: Float>(self) -> bool {
        F::TYPE == Scalar::F32 && !self.only_nearest
    }

    /// Whether `|a * b|` is less, and whether it is greater, than `|c|`, exactly.
    ///
    /// Neither where `F` has room: its products are exact, and its quotients and roots never come
    /// within the working precision of a rounding boundary unless they are on it.
    #[inline(always)]
    pub fn compare_product<F: Float>(self, a: F::Work, b: F::Work, c: F::Work) -> (bool, bool) {
        if F::HAS_ROOM || self.only_nearest {
            return (false, false);
        }
        let (a, b, c) = (a.abs(), b.abs(), c.abs());
        if !C::FUSES && F::TYPE == Scalar::F32 {
            let (product, c) = (Into::<f64>::into(a) * Into::<f64>::into(b), c.into());
            return (product < c, product > c);
        }
        // A difference that underflows keeps its sign, and only an exact zero is +0 both ways.
        let (excess, shortfall) = (Native::fma(self.cpu, a, b, -c), Native::fma(self.cpu, -a, b, c));
        let is_number = !excess.is_nan();
        (is_number & excess.is_sign_negative(), is_number & shortfall.is_sign_negative())
    }

    #[inline(always)]
    pub fn fused_multiply_add<F: Float>(
        self,
        Wide(a): Wide<F>,
        Wide(b): Wide<F>,
        Wide(c): Wide<F>,
    ) -> Real<F> {
        if F::HAS_ROOM {
            return Real::sum(a * b, c);
        }
        if self.prefers_f64::<F>() {
            let sum = Real::<f64>::sum(Into::<f64>::into(a) * Into::<f64>::into(b), c.into());
            return Real { cancelled: sum.cancelled, ..sum.convert() };
        }
        let nearest = Native::fma(self.cpu, a, b, c);
        if self.only_nearest {
            return Real::exact(nearest);
        }
        let error = self.fused_error(a, b, c, nearest);
        let has_negative_term = (a * b).is_sign_negative() | c.is_sign_negative();
        let cancelled = nearest.is_zero() & error.is_zero() & has_negative_term;
        Real { cancelled, ..Real::new(nearest, Side::of_error(nearest, error)) }
    }

    /// Something with the sign of `a * b + c - nearest`.
    #[inline(always)]
    fn fused_error<W: Native>(self, a: W, b: W, c: W, nearest: W) -> W {
        let precision = W::PRECISION as i32;
        let gap = (c - nearest).abs();
        // Scaling keeps `c - nearest` from overflowing, and the product's low bits from underflowing.
        let is_huge = c.abs() > W::power_of_two(W::MAX_EXPONENT - precision - 2);
        let is_tiny = gap < W::power_of_two(precision + 5 - W::MAX_EXPONENT);
        let scale = if is_tiny { W::power_of_two(2 * precision + 3) } else { W::one() };
        let scale = if is_huge { W::power_of_two(-2) } else { scale };
        let (high, low) = two_sum(c * scale, -nearest * scale);
        // If this is inexact it differs from `-low`, so adding `low` gives the right sign either way.
        let most = W::fma(self.cpu, a * scale, b, high);
        let error = if most.is_infinite() { most } else { most + low };
        let sign_of_product = if a.is_zero() { a } else { W::one().copysign(a) * b };
        if gap.is_zero() { sign_of_product } else { error }
    }

    /// `x * 2^exponent`.
    #[inline(always)]
    pub fn scale<F: Float, I: Int>(self, Wide(x): Wide<F>, exponent: I) -> Real<F> {
        let (fraction, own) = split(x);
        let reach = F::MAX_EXPONENT + F::PRECISION as i32 + 3;
        let total = (own + saturated(exponent)).max(-reach).min(reach);
        // Each half is a normal power of two, and only the second product can be inexact.
        let half = total >> 1;
        self.multiply(Wide(fraction * F::Work::power_of_two(half)), Wide(F::Work::power_of_two(total - half)))
    }

    /// Whether `exponent`, or the exponent of `x * 2^exponent`, is too large for `F`.
    #[inline(always)]
    pub fn scale_overflows<F: Float, I: Int>(self, Wide(x): Wide<F>, exponent: I) -> bool {
        saturated(exponent) + split(x).1.max(0) > F::MAX_EXPONENT + 1
    }
}

/// An exponent of any width, cut to a range that still reaches past every format.
#[inline(always)]
fn saturated<I: Int>(exponent: I) -> i32 {
    exponent.signed_word().clamp(-4096, 4096) as i32
}

/// The nearest sum and its exact error.
#[inline(always)]
pub fn two_sum<W: Native>(a: W, b: W) -> (W, W) {
    let sum = a + b;
    let from_b = sum - a;
    (sum, (a - (sum - from_b)) + (b - from_b))
}
