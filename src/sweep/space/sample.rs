//! Structured samples of the input spaces that are too large to sweep. Stored digests depend on them.

use crate::job::mix;
use crate::number::Scalar;

/// One operand of input `index`. Bits beyond its type's width mean nothing.
#[inline]
pub(super) fn operand(types: &[Scalar], position: usize, index: u32) -> u64 {
    let index = u64::from(index);
    let random = mix(index << 2 | position as u64);
    match types {
        [Scalar::F64] => near_f16(index, random),
        // Every integer below 2^17 in magnitude, where f16 overflows, then those at every other bit position.
        [_] => (((index << 46) as i64 >> 46) as u64).rotate_left((index >> 18) as u32),
        // A quarter each: all combinations of edge values, any bits, and two kinds of likely trouble.
        _ => {
            let digit_bits = if types.len() == 3 { 7 } else { 5 };
            let digit = index >> (digit_bits * position) & ((1 << digit_bits) - 1);
            match (types[position].is_float(), index >> 22) {
                (true, 0) => f16_edge(digit),
                (false, 0) => u16_edge(digit),
                (_, 1) => random,
                // Few fraction bits make ties.
                (true, 2) => random & (0xfc00 | random >> 16 & random >> 32),
                // Magnitudes from 1/4 to 4 cancel.
                (true, _) => (random & 0x8fff) + 0x3400,
                // Every length of number, then bit fields that mostly fit.
                (false, 2) => (random & 0xffff) >> (random >> 60),
                (false, _) if position + 2 >= types.len() => (random >> 32) % 18,
                (false, _) => random,
            }
        }
    }
}

#[inline]
fn f16_edge(digit: u64) -> u64 {
    const EXPONENTS: [u64; 8] = [0, 1, 4, 14, 15, 25, 30, 31];
    const FRACTIONS: [u64; 8] = [0, 1, 2, 0x155, 0x1ff, 0x200, 0x3fe, 0x3ff];
    (digit >> 6) << 15 | EXPONENTS[digit as usize >> 3 & 7] << 10 | FRACTIONS[digit as usize & 7]
}

/// The numbers from -8 to 19 and the four around the sign change; then wider rings around the same places.
#[inline]
fn u16_edge(digit: u64) -> u64 {
    match digit {
        0..28 => digit.wrapping_sub(8),
        28..32 => 0x7ffe + (digit - 28),
        32..64 => digit - 12,
        64..96 => 55u64.wrapping_sub(digit),
        _ => 0x7ff0 + (digit - 96),
    }
}

/// Both signs, 64 exponents, all values of the first 12 fraction bits, and 32 tails after them.
#[inline]
fn near_f16(index: u64, random: u64) -> u64 {
    const EXTREMES: [u64; 12] = [0, 1, 873, 874, 896, 897, 1150, 1151, 1152, 2045, 2046, 2047];
    const TAIL: u64 = (1 << 40) - 1;
    let choice = index >> 17 & 63;
    let exponent = EXTREMES.get(choice as usize).copied().unwrap_or(1023 - 44 + choice);
    let tail = match index & 31 {
        0 => 0,
        1 => TAIL,
        bit @ 2..22 => 1 << (2 * (bit - 2)),
        _ => random & TAIL,
    };
    (index >> 23) << 63 | exponent << 52 | (index >> 5 & 0xfff) << 40 | tail
}
