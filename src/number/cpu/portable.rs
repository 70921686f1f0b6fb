//! Any CPU: conversions of the short formats, from integer and f32 arithmetic.

use std::hint::select_unpredictable;

use super::Cpu;
use crate::number::round::Side;
use crate::number::{Format, Layout, Native, Rounding};

/// Any CPU.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Portable;

impl Cpu for Portable {
    #[inline(always)]
    fn detect() -> Option<Self> {
        Some(Self)
    }
}

/// Any CPU, one lane at a time, leaving no case open.
#[derive(Clone, Copy)]
pub struct Fallback;

impl Cpu for Fallback {
    const IS_FALLBACK: bool = true;

    #[inline(always)]
    fn detect() -> Option<Self> {
        Some(Self)
    }
}

/// The fraction bits that f32 has beyond the format's.
#[inline(always)]
fn extra_bits(format: Format) -> u32 {
    f32::MANTISSA_DIGITS - format.precision
}

/// What moves the format's exponent field to f32's bias.
#[inline(always)]
fn rebias(format: Format) -> u32 {
    (127 - format.bias() as u32) << 23
}

/// An f32 whose last place is the format's least subnormal.
#[inline(always)]
fn subnormal_anchor(format: Format) -> f32 {
    f32::power_of_two(1 - format.bias() + extra_bits(format) as i32)
}

/// The value of some bits of a format that is shorter than f32.
#[inline(always)]
pub fn widen(format: Format, bits: u32) -> f32 {
    const INFINITY: u32 = f32::INFINITY.to_bits();
    const QUIET: u32 = 1 << 22;
    match format.layout {
        // The least exponent is a subnormal of f32 and the greatest a NaN, and both need this bit.
        Layout::PowerOfTwo => {
            f32::from_bits(bits << 23 | select_unpredictable((bits == 0) | (bits == 0xff), QUIET, 0))
        }
        Layout::FixedPoint => f32::from(bits as i8) * f32::power_of_two(1 - format.precision as i32),
        _ if rebias(format) == 0 => f32::from_bits(bits << extra_bits(format)),
        _ => {
            let (sign, anchor) = (bits & format.sign_bit() as u32, subnormal_anchor(format));
            let magnitude = bits ^ sign;
            let special = select_unpredictable(magnitude > format.greatest_bits() as u32, INFINITY, 0);
            let normal = ((magnitude << extra_bits(format)) + rebias(format)) | special;
            let subnormal = f32::from_bits(anchor.to_bits() + magnitude) - anchor;
            let is_subnormal = magnitude < format.least_normal_bits() as u32;
            f32::from_bits(
                select_unpredictable(is_subnormal, subnormal.to_bits(), normal) | sign << (32 - format.width),
            )
        }
    }
}

/// Rounds to a shorter format with a sign and a magnitude. An overflow gives the magnitude after the
/// greatest. A NaN must be the canonical one.
#[inline(always)]
pub fn narrow(format: Format, value: f32, rounding: Rounding) -> u16 {
    let (magnitude, extra, overflow) =
        (value.abs().to_bits(), extra_bits(format), format.greatest_bits() as u32 + 1);
    let half_to_even = |bits: u32| bits + (1 << (extra - 1)) - 1 + (bits >> extra & 1);
    let nearest = if rebias(format) == 0 {
        half_to_even(value.to_bits()) >> extra
    } else {
        let anchor = subnormal_anchor(format);
        let normal = half_to_even(magnitude).wrapping_sub(rebias(format)) >> extra;
        let subnormal = (value.abs() + anchor).to_bits().wrapping_sub(anchor.to_bits());
        let number =
            select_unpredictable(magnitude < rebias(format) + (1 << 23), subnormal, normal.min(overflow));
        let is_nan = if format.layout == Layout::NanOnly { number == overflow } else { value.is_nan() };
        let sign = (value.to_bits() >> 31) << (format.width - 1);
        select_unpredictable(is_nan, format.nan_bits().unwrap_or(0) as u32, number | sign)
    };
    // `step` looks for the sign in the top bit.
    let (spare, side) = (16 - format.width, Side::of_value(widen(format, nearest), value));
    side.step((nearest | (nearest & format.sign_bit() as u32) << spare) as u16, rounding) & u16::MAX >> spare
}
