//! The one place that rounds, where no instruction does it in the given direction.
//!
//! Hardware rounds to nearest. Every other direction follows from that result and from the side on
//! which the exact value lies, so nothing here touches the CPU's control register. Everything is
//! free of branches on data, which lets the same code run in SIMD lanes.

use std::hint::select_unpredictable;

use num_traits::Float as _;

use super::cpu::{Portable, portable};
use super::{ConvertibleFloat, Element, Float, Format, Int, Native, Rounding};

/// Where an exact value lies from the float nearest to it. Neither side means that they are equal.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Side {
    /// The exact value is further from zero.
    pub outward: bool,
    /// The exact value is nearer to zero.
    pub inward: bool,
}

impl Side {
    /// From anything that has the sign of `exact - nearest`. A NaN counts as no error.
    #[inline(always)]
    pub fn of_error<W: Native>(nearest: W, error: W) -> Self {
        let outward = W::from_raw(error.raw() ^ (nearest.raw() & W::Bits::from_word(W::SIGN_BIT)));
        Self { outward: outward > W::zero(), inward: outward < W::zero() }
    }

    /// From the exact value itself.
    #[inline(always)]
    pub fn of_value<W: Native>(nearest: W, exact: W) -> Self {
        Self { outward: exact.abs() > nearest.abs(), inward: exact.abs() < nearest.abs() }
    }

    /// Steps the bits of the nearest float to the neighbour that `rounding` asks for. The step also
    /// leads from infinity to the largest number and from zero to the least.
    #[inline(always)]
    pub fn step<B: Int>(self, nearest: B, rounding: Rounding) -> B {
        if rounding == Rounding::Rte {
            return nearest;
        }
        let negative = nearest.signed_word() < 0;
        let away = (negative & (rounding == Rounding::Rtn)) | (!negative & (rounding == Rounding::Rtp));
        let up = B::from_word((self.outward & away).into());
        let down = B::from_word((self.inward & !away).into());
        nearest.wrapping_add(&up).wrapping_sub(&down)
    }

    /// Rounds to odd, after which a format at least two bits narrower rounds as from the exact value.
    #[inline(always)]
    fn odd<B: Int>(self, nearest: B) -> B {
        let exact_or_outward = select_unpredictable(self.outward, nearest | B::one(), nearest);
        select_unpredictable(self.inward, nearest.wrapping_sub(&B::one()) | B::one(), exact_or_outward)
    }
}

/// An exact result, known well enough to round it to `F` in any direction.
#[derive(Clone, Copy)]
pub struct Real<F: ConvertibleFloat> {
    /// The nearest value of the type in which `F` is computed.
    pub nearest: F::Work,
    /// Where the exact value lies from `nearest`.
    pub side: Side,
    /// It is an exact zero from a sum with a negative term, and so -0 when rounding down.
    pub cancelled: bool,
    /// `nearest` is a tie of `F` only if the exact value is, which saves looking at `side`.
    pub keeps_ties: bool,
}

impl<F: ConvertibleFloat> Real<F> {
    /// The value on `side` of `nearest`.
    #[inline(always)]
    pub fn new(nearest: F::Work, side: Side) -> Self {
        Self { nearest, side, cancelled: false, keeps_ties: false }
    }

    /// A value that rounds to `F` as `work` does, in every direction.
    #[inline(always)]
    pub fn exact(work: F::Work) -> Self {
        Self::new(work, Side::default())
    }

    /// The value of an `f64`.
    #[inline(always)]
    pub fn from_f64(value: f64) -> Self {
        let nearest = F::Work::nearest(value);
        Self::new(nearest, Side::of_value(nearest.into(), value))
    }

    /// [`from_f64`](Self::from_f64) in fewer steps, for an `F` that has room and a value that is not
    /// subnormal or out of range in the working type.
    #[inline(always)]
    pub fn from_moderate_f64(value: f64) -> Self {
        let (bits, dropped) = (value.to_bits(), (1 << (f64::PRECISION - F::Work::PRECISION)) - 1);
        let odd = (bits | ((bits & dropped) + dropped)) & !dropped;
        Self::exact(F::Work::nearest(f64::from_bits(odd)))
    }

    /// The exact sum.
    #[inline(always)]
    pub fn sum(a: F::Work, b: F::Work) -> Self {
        let sum = a + b;
        // The larger operand's term is the exact error. Rounding is monotonic, so the other term
        // never has the opposite sign, not even where it overflows.
        let error = (b - (sum - a)) + (a - (sum - b));
        let cancelled = (sum == num_traits::zero()) & (a.is_sign_negative() | b.is_sign_negative());
        Self { cancelled, ..Self::new(sum, Side::of_error(sum, error)) }
    }

    /// No further from zero than the greatest value of `F`, if `applies` and `F` can saturate.
    #[inline(always)]
    pub fn saturated(self, applies: bool) -> Self {
        if !F::FORMAT.can_saturate() {
            return self;
        }
        let greatest = F::from_word(F::FORMAT.greatest_bits()).widen(Portable);
        let is_beyond = applies & (self.nearest.abs() > greatest);
        Self { nearest: if is_beyond { greatest.copysign(self.nearest) } else { self.nearest }, ..self }
    }

    /// Rounds in the working type, such that narrowing in the same direction completes the rounding.
    /// Any NaN becomes the canonical one. bfloat16, which has no room, rounds twice, as SPIR-V says.
    #[inline(always)]
    pub fn settle(self, rounding: Rounding) -> F::Work {
        let bits = |word| <F::Work as Element>::Bits::from_word(word);
        let nearest = self.nearest.raw();
        let rounded = if F::HAS_ROOM && rounding == Rounding::Rte && !self.keeps_ties {
            self.side.odd(nearest)
        } else {
            self.side.step(nearest, rounding)
        };
        let negative_zero = self.cancelled & (rounding == Rounding::Rtn);
        let signed = select_unpredictable(negative_zero, bits(F::Work::SIGN_BIT), rounded);
        F::Work::from_raw(select_unpredictable(self.nearest.is_nan(), bits(F::Work::NAN_BITS), signed))
    }

    /// The rounded value, without help from any particular CPU.
    #[inline(always)]
    pub fn round(self, rounding: Rounding) -> F {
        F::narrow(Portable, self.settle(rounding), rounding)
    }
}

impl Real<f64> {
    /// The same value, to be rounded to another format.
    #[inline(always)]
    pub fn convert<F: ConvertibleFloat>(self) -> Real<F> {
        if F::FORMAT.precision == f64::PRECISION {
            Real::new(F::Work::nearest(self.nearest), self.side)
        } else {
            Real::from_f64(f64::from_bits(self.side.odd(self.nearest.to_bits())))
        }
    }
}

/// Values of a format that is known only at run time.
impl Format {
    /// The value of some bits.
    #[inline(always)]
    pub fn value(self, bits: u64) -> f64 {
        match self.width {
            64 => f64::from_word(bits),
            32 => f32::from_word(bits).into(),
            _ => portable::widen(self, bits as u32).into(),
        }
    }

    /// The bits of `value`, rounded once, in a format with a sign and a magnitude. Without infinity,
    /// a value that overflows when rounded to nearest does so in every direction.
    #[inline(always)]
    pub fn round(self, value: f64, rounding: Rounding) -> u64 {
        let real = Real::<f32>::from_f64(value);
        match self.width {
            64 => value.word(),
            32 => real.round(rounding).word(),
            _ if value.is_nan() => self.nan_bits().unwrap_or(0),
            _ => {
                portable::narrow(self, f32::from_bits(real.side.odd(real.nearest.to_bits())), rounding).into()
            }
        }
    }
}
