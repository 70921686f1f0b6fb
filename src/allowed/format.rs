//! The float formats, with their values held in `f64`.

use crate::number::{self, Native, Rounding, Scalar, Widen, f16};

/// A closed range of reals, the lower end first.
pub type Ends = [f64; 2];

/// The directions that move the two ends of a range apart.
pub const OUTWARD: [Rounding; 2] = [Rounding::Rtn, Rounding::Rtp];

/// The greater magnitude of the two ends.
pub fn magnitude([low, high]: Ends) -> f64 {
    low.abs().max(high.abs())
}

/// Two to a power, down to the least subnormal.
pub fn power_of_two(exponent: i32) -> f64 {
    if exponent >= -1022 { f64::power_of_two(exponent) } else { f64::from_bits(1 << (exponent + 1074)) }
}

/// A format with a sign and a magnitude, and the facts about it that the judge asks for often.
#[derive(Clone, Copy, PartialEq)]
pub struct Format {
    pub ty: Scalar,
    /// Its place among the three widths that have float controls, or else [`Self::UNCONTROLLED`].
    pub index: usize,
    descriptor: number::Format,
    precision: i32,
    /// The exponents of the least normal and of the greatest binade.
    exponents: [i32; 2],
    pub sign_bit: u64,
    pub least_normal_bits: u64,
    /// The magnitude after the greatest finite one, which is infinity if it has that.
    pub infinity_bits: u64,
    /// The least magnitude of a NaN.
    pub least_nan_bits: u64,
}

impl Format {
    /// The index of the formats to which no float controls apply.
    pub const UNCONTROLLED: usize = 3;

    /// f32's precision and least exponent, without its overflow: the least that f64 must offer.
    pub const LIKE_F32: Self = Self { exponents: [-126, 1023], ..Self::new(Scalar::F32).unwrap() };

    /// The least that RelaxedPrecision must offer: f16's precision and error bounds, below 2^14.
    pub const RELAXED: Self =
        Self { ty: Scalar::F32, exponents: [-14, 13], ..Self::new(Scalar::F16).unwrap() };

    const fn new(ty: Scalar) -> Option<Self> {
        let descriptor = match ty.format() {
            Some(descriptor) if descriptor.is_sign_magnitude() => descriptor,
            _ => return None,
        };
        let (bias, greatest) = (descriptor.bias(), descriptor.greatest_bits());
        Some(Self {
            ty,
            index: if ty.is_ieee() { ty as usize - Scalar::F16 as usize } else { Self::UNCONTROLLED },
            descriptor,
            precision: descriptor.precision as i32,
            exponents: [1 - bias, (greatest / descriptor.least_normal_bits()) as i32 - bias],
            sign_bit: descriptor.sign_bit(),
            least_normal_bits: descriptor.least_normal_bits(),
            infinity_bits: greatest + 1,
            least_nan_bits: greatest + 1 + descriptor.infinity_bits().is_some() as u64,
        })
    }

    /// The format of a type, if it is such a float. The judge takes any other type as plain bits.
    #[inline]
    pub fn of(ty: Scalar) -> Option<&'static Self> {
        static FORMATS: [Option<Format>; Scalar::ALL.len()] = {
            let (mut formats, mut index) = ([None; _], 0);
            while index < Scalar::ALL.len() {
                formats[index] = Format::new(Scalar::ALL[index]);
                index += 1;
            }
            formats
        };
        FORMATS[ty as usize].as_ref()
    }

    #[inline]
    pub fn value(&self, bits: u64) -> f64 {
        // A constant descriptor spares the most common short format from looking at its fields.
        if self.ty == Scalar::F16 { f16::FORMAT.value(bits) } else { self.descriptor.value(bits) }
    }

    /// The bits of `value`, rounded.
    #[inline]
    pub fn bits(&self, value: f64, rounding: Rounding) -> u64 {
        if self.ty == Scalar::F16 {
            f16::FORMAT.round(value, rounding)
        } else {
            self.descriptor.round(value, rounding)
        }
    }

    pub fn greatest(&self) -> f64 {
        let significand = (self.infinity_bits - 1) & (self.least_normal_bits - 1) | self.least_normal_bits;
        significand as i64 as f64 * power_of_two(self.exponents[1] + 1 - self.precision)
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

    pub fn has_infinity(&self) -> bool {
        self.least_nan_bits > self.infinity_bits
    }

    pub fn is_nan(&self, bits: u64) -> bool {
        bits & !self.sign_bit >= self.least_nan_bits
    }
}
