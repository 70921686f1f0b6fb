//! The bit layout of IEEE 754 binary floats, and what can be read off it without arithmetic.

use crate::number::{Denorm, Rounding};

/// binary16, binary32 or binary64. Its methods take and give bit patterns.
#[derive(Clone, Copy)]
pub(super) struct Format {
    pub width: u32,
    pub fraction_bits: u32,
}

impl Format {
    pub const F16: Self = Self::new(16);
    pub const F32: Self = Self::new(32);
    pub const F64: Self = Self::new(64);

    #[inline]
    pub const fn new(width: u32) -> Self {
        match width {
            16 => Self { width, fraction_bits: 10 },
            32 => Self { width, fraction_bits: 23 },
            _ => Self { width: 64, fraction_bits: 52 },
        }
    }

    #[inline]
    pub fn bias(self) -> i32 {
        (1 << (self.width - self.fraction_bits - 2)) - 1
    }

    #[inline]
    pub fn sign_bit(self) -> u64 {
        1 << (self.width - 1)
    }

    #[inline]
    pub fn min_normal(self) -> u64 {
        1 << self.fraction_bits
    }

    #[inline]
    pub fn one(self) -> u64 {
        (self.bias() as u64) << self.fraction_bits
    }

    #[inline]
    pub fn infinity(self) -> u64 {
        self.sign_bit() - self.min_normal()
    }

    /// The NaN that every computation gives: positive, quiet, with an empty payload.
    #[inline]
    pub fn nan(self) -> u64 {
        self.infinity() | self.min_normal() >> 1
    }

    #[inline]
    pub fn sign(self, x: u64) -> u64 {
        x & self.sign_bit()
    }

    #[inline]
    pub fn magnitude(self, x: u64) -> u64 {
        x & (self.sign_bit() - 1)
    }

    #[inline]
    pub fn is_zero(self, x: u64) -> bool {
        self.magnitude(x) == 0
    }

    #[inline]
    pub fn is_finite(self, x: u64) -> bool {
        self.magnitude(x) < self.infinity()
    }

    #[inline]
    pub fn is_infinite(self, x: u64) -> bool {
        self.magnitude(x) == self.infinity()
    }

    #[inline]
    pub fn is_nan(self, x: u64) -> bool {
        self.magnitude(x) > self.infinity()
    }

    #[inline]
    pub fn canonical(self, x: u64) -> u64 {
        if self.is_nan(x) { self.nan() } else { x }
    }

    #[inline]
    pub fn flush(self, x: u64, denorm: Denorm) -> u64 {
        if denorm == Denorm::Flush && self.magnitude(x) < self.min_normal() { self.sign(x) } else { x }
    }

    /// An integer that orders numbers as their values do, with both zeros equal.
    #[inline]
    pub fn rank(self, x: u64) -> i64 {
        let magnitude = self.magnitude(x) as i64;
        if self.sign(x) == 0 { magnitude } else { -magnitude }
    }
}

/// SoftFloat's name for a direction.
pub(super) fn direction(rounding: Rounding) -> softfloat_wrapper::RoundingMode {
    use softfloat_wrapper::RoundingMode::*;
    match rounding {
        Rounding::Rte => TiesToEven,
        Rounding::Rtz => TowardZero,
        Rounding::Rtp => TowardPositive,
        Rounding::Rtn => TowardNegative,
    }
}
