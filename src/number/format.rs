//! The descriptor of a float format, and what follows from it without arithmetic.

/// How a format spends its bits, and which values besides finite numbers it has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Layout {
    /// Sign, exponent and fraction. The greatest exponent stands for infinity and NaN.
    Ieee,
    /// The same fields without infinity. Only the greatest magnitude is NaN.
    NanOnly,
    /// The same fields, and every pattern is a number.
    Finite,
    /// A biased exponent alone, so there is no sign and no zero. All ones is NaN.
    PowerOfTwo,
    /// A two's complement integer with one bit before the point. The least one is reserved.
    FixedPoint,
}

/// One float format. [`Scalar::format`](super::Scalar::format) has each.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Format {
    /// The number of bits in a value.
    pub width: u32,
    /// The number of significant bits, the implied one included.
    pub precision: u32,
    pub layout: Layout,
    /// SPIR-V's FP Encoding operand. Only formats without one have float controls.
    pub encoding: Option<u32>,
}

impl Format {
    /// Whether its values are a sign, an exponent and a fraction, as the other methods assume.
    #[inline(always)]
    pub const fn is_sign_magnitude(self) -> bool {
        !matches!(self.layout, Layout::PowerOfTwo | Layout::FixedPoint)
    }

    #[inline(always)]
    pub const fn bias(self) -> i32 {
        (1 << (self.width - self.precision - 1)) - 1
    }

    /// The number of bits in the fraction field.
    #[inline(always)]
    pub const fn fraction_bits(self) -> u32 {
        self.precision - 1
    }

    /// The bits of -0.
    #[inline(always)]
    pub const fn sign_bit(self) -> u64 {
        1 << (self.width - 1)
    }

    #[inline(always)]
    pub const fn least_normal_bits(self) -> u64 {
        1 << self.fraction_bits()
    }

    /// The bits of the greatest finite value. One more is infinity, or else NaN, or else no magnitude.
    #[inline(always)]
    pub const fn greatest_bits(self) -> u64 {
        match self.layout {
            Layout::Ieee => self.sign_bit() - self.least_normal_bits() - 1,
            Layout::NanOnly => self.sign_bit() - 2,
            _ => self.sign_bit() - 1,
        }
    }

    /// The bits of positive infinity, if it has one.
    #[inline(always)]
    pub const fn infinity_bits(self) -> Option<u64> {
        match self.layout {
            Layout::Ieee => Some(self.greatest_bits() + 1),
            _ => None,
        }
    }

    /// The bits of every computed NaN, if it has one. This holds for any layout.
    #[inline(always)]
    pub const fn nan_bits(self) -> Option<u64> {
        match self.layout {
            Layout::Ieee => Some((self.greatest_bits() + 1) | self.least_normal_bits() >> 1),
            Layout::NanOnly => Some(self.greatest_bits() + 1),
            Layout::PowerOfTwo => Some((1 << self.width) - 1),
            Layout::Finite | Layout::FixedPoint => None,
        }
    }

    /// The bits to which Vulkan gives no meaning, if there are any. This holds for any layout.
    pub const fn reserved_bits(self) -> Option<u64> {
        match self.layout {
            Layout::FixedPoint => Some(self.sign_bit()),
            _ => None,
        }
    }

    /// Whether a conversion may give it. Vulkan only decodes the formats that cannot show an overflow.
    #[inline(always)]
    pub const fn is_convertible(self) -> bool {
        matches!(self.layout, Layout::Ieee | Layout::NanOnly)
    }

    /// Whether a conversion to it may be decorated to saturate.
    #[inline(always)]
    pub const fn can_saturate(self) -> bool {
        self.is_convertible() && self.width == 8
    }

    /// Whether every product of two of its values is a normal number of `wider`, with two bits to spare.
    pub const fn leaves_room_in(self, wider: Self) -> bool {
        let least_exponent = 2 - self.bias() - self.precision as i32;
        2 * self.precision + 2 <= wider.precision && 2 * least_exponent > -wider.bias()
    }
}
