//! Any CPU: f16 conversions from integer and f32 arithmetic.

use std::hint::select_unpredictable;

use super::Cpu;
use crate::number::Rounding;
use crate::number::round::Side;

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
pub struct Thorough;

impl Cpu for Thorough {
    const THOROUGH: bool = true;

    #[inline(always)]
    fn detect() -> Option<Self> {
        Some(Self)
    }
}

/// The fraction bits that f32 has beyond f16's.
const EXTRA_BITS: u32 = 13;
/// What moves an f16's exponent field to f32's bias.
const REBIAS: u32 = (127 - 15) << 23;
/// An f32 whose last place is f16's least subnormal.
const SUBNORMAL_ANCHOR: f32 = 0.5;

#[inline(always)]
pub fn widen(half: u16) -> f32 {
    let magnitude = u32::from(half & 0x7fff);
    let rebias = select_unpredictable(magnitude >= 0x7c00, 2 * REBIAS, REBIAS);
    let subnormal = f32::from_bits(SUBNORMAL_ANCHOR.to_bits() + magnitude) - SUBNORMAL_ANCHOR;
    let bits =
        select_unpredictable(magnitude < 0x0400, subnormal.to_bits(), (magnitude << EXTRA_BITS) + rebias);
    f32::from_bits(bits | u32::from(half & 0x8000) << 16)
}

#[inline(always)]
pub fn narrow(value: f32, rounding: Rounding) -> u16 {
    let magnitude = value.abs().to_bits();
    let half_to_even = (1 << (EXTRA_BITS - 1)) - 1 + (magnitude >> EXTRA_BITS & 1);
    let normal = (magnitude + half_to_even).wrapping_sub(REBIAS) >> EXTRA_BITS;
    let subnormal = (value.abs() + SUBNORMAL_ANCHOR).to_bits().wrapping_sub(SUBNORMAL_ANCHOR.to_bits());
    let number = select_unpredictable(magnitude < REBIAS + (1 << 23), subnormal, normal.min(0x7c00));
    let bits = select_unpredictable(value.is_nan(), 0x7e00, number) | value.to_bits() >> 16 & 0x8000;
    let nearest = bits as u16;
    Side::of_value(widen(nearest), value).step(nearest, rounding)
}
