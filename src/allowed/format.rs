//! The float formats, with their values held in `f64`.

use half::f16;

use crate::number::cpu::Portable;
use crate::number::round::Real;
use crate::number::{Element, Float, Native, Rounding, Scalar};

/// A closed range of reals, the lower end first.
pub type Ends = [f64; 2];

/// The directions that move the two ends of a range apart.
pub const OUTWARD: [Rounding; 2] = [Rounding::Rtn, Rounding::Rtp];
/// The directions that move them together.
pub const INWARD: [Rounding; 2] = [Rounding::Rtp, Rounding::Rtn];

/// `a + b`, rounded in `f64`.
pub fn sum(a: f64, b: f64, rounding: Rounding) -> f64 {
    Real::<f64>::sum(a, b).round(rounding)
}

/// The greater magnitude of the two ends.
pub fn magnitude([low, high]: Ends) -> f64 {
    low.abs().max(high.abs())
}

/// The least range that holds both.
pub fn hull(a: Ends, b: Ends) -> Ends {
    [a[0].min(b[0]), a[1].max(b[1])]
}

/// Two to a power, down to the least subnormal.
pub fn power_of_two(exponent: i32) -> f64 {
    if exponent >= -1022 { f64::power_of_two(exponent) } else { f64::from_bits(1 << (exponent + 1074)) }
}

#[derive(Clone, Copy, PartialEq)]
pub struct Format {
    pub ty: Scalar,
    /// Its place among the three widths.
    pub index: usize,
    precision: i32,
    /// The exponents of the least normal and of the greatest binade.
    exponents: [i32; 2],
    pub sign_bit: u64,
    pub least_normal_bits: u64,
    pub infinity_bits: u64,
}

impl Format {
    /// f32's precision and least exponent, without its overflow: the least that f64 must offer.
    pub const LIKE_F32: Self = Self { exponents: [-126, 1023], ..Self::new::<f32>(1) };

    const fn new<F: Float>(index: usize) -> Self {
        Self {
            ty: F::TYPE,
            index,
            precision: F::PRECISION as i32,
            exponents: [1 - F::MAX_EXPONENT, F::MAX_EXPONENT],
            sign_bit: F::SIGN_BIT,
            least_normal_bits: F::LEAST_NORMAL_BITS,
            infinity_bits: F::INFINITY_BITS,
        }
    }

    /// The format of a type, if it is a float.
    #[inline]
    pub fn of(ty: Scalar) -> Option<&'static Self> {
        match ty {
            Scalar::F16 => Some(&const { Self::new::<f16>(0) }),
            Scalar::F32 => Some(&const { Self::new::<f32>(1) }),
            Scalar::F64 => Some(&const { Self::new::<f64>(2) }),
            _ => None,
        }
    }

    #[inline]
    pub fn value(&self, bits: u64) -> f64 {
        match self.ty {
            Scalar::F16 => f16::from_word(bits).widen(Portable).into(),
            Scalar::F32 => f32::from_word(bits).into(),
            _ => f64::from_word(bits),
        }
    }

    /// The bits of `value`, rounded.
    #[inline]
    pub fn bits(&self, value: f64, rounding: Rounding) -> u64 {
        match self.ty {
            Scalar::F16 => Real::<f16>::from_f64(value).round(rounding).word(),
            Scalar::F32 => Real::<f32>::from_f64(value).round(rounding).word(),
            _ => value.word(),
        }
    }

    /// Each end, rounded in its direction.
    pub fn round(&self, ends: Ends, directions: [Rounding; 2]) -> Ends {
        let round = |end: usize| self.value(self.bits(ends[end], directions[end]));
        [round(0), round(1)]
    }

    pub fn greatest(&self) -> f64 {
        (2.0 - power_of_two(1 - self.precision)) * power_of_two(self.exponents[1])
    }

    pub fn least_normal(&self) -> f64 {
        power_of_two(self.exponents[0])
    }

    /// The gap above 1, which bounds the relative error of one rounding.
    pub fn epsilon(&self) -> f64 {
        power_of_two(1 - self.precision)
    }

    /// Vulkan's ULP: at a power of two the smaller gap, and past the greatest float the top gap.
    pub fn ulp(&self, x: f64) -> f64 {
        let exponent = (x.abs().to_bits().saturating_sub(1) >> 52) as i32 - 1023;
        power_of_two(exponent.clamp(self.exponents[0], self.exponents[1]) + 1 - self.precision)
    }

    pub fn is_zero(&self, bits: u64) -> bool {
        bits & !self.sign_bit == 0
    }

    pub fn is_subnormal(&self, bits: u64) -> bool {
        (1..self.least_normal_bits).contains(&(bits & !self.sign_bit))
    }

    pub fn is_normal(&self, bits: u64) -> bool {
        (self.least_normal_bits..self.infinity_bits).contains(&(bits & !self.sign_bit))
    }

    pub fn is_finite(&self, bits: u64) -> bool {
        bits & !self.sign_bit < self.infinity_bits
    }

    pub fn is_nan(&self, bits: u64) -> bool {
        bits & !self.sign_bit > self.infinity_bits
    }
}
