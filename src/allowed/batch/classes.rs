//! Sorts lanes by which of their operands are unusual.
//!
//! A block takes as long as its hardest lane would, and each operand that may be flushed triples the ways to read it.

use bytemuck::{Pod, cast_slice};

use super::bytes;
use crate::allowed::format::Format;
use crate::allowed::range::{in_simd, lane};
use crate::eval::Column;
use crate::number::Int;

/// A class has a bit for each of three operands that is zero or subnormal, and this one for infinity and NaN.
const NOT_FINITE: u8 = 8;
/// A lone operand has a bit for its sign, which often decides whether it is in the domain.
const NEGATIVE: u8 = 2;
pub const CLASSES: usize = 16;

/// Adds the classes of one component's operands to those of the lanes from `start`.
pub fn classify(operands: &[Column], start: usize, classes: &mut [u8]) {
    for (index, column) in operands.iter().enumerate() {
        let Some(format) = Format::of(column.ty()) else { continue };
        let (bytes, bits) = (
            bytes(column, start, classes.len()),
            [1 << index.min(2), if operands.len() == 1 { NEGATIVE } else { 0 }],
        );
        match column.ty().size() {
            2 => classify_as::<u16>(bytes, format, bits, classes),
            4 => classify_as::<u32>(bytes, format, bits, classes),
            8 => classify_as::<u64>(bytes, format, bits, classes),
            _ => {}
        }
    }
}

fn classify_as<B: Int + Pod>(bytes: &[u8], format: &Format, [tiny, negative]: [u8; 2], classes: &mut [u8]) {
    let values: &[B] = cast_slice(bytes);
    let [mask, least_normal, infinity] =
        [format.sign_bit - 1, format.least_normal_bits, format.infinity_bits].map(B::from_word);
    in_simd(lane!(|| {
        for (class, &value) in classes.iter_mut().zip(values) {
            *class |= (u8::from(value & mask < least_normal) * tiny)
                | (u8::from(value & mask >= infinity) * NOT_FINITE)
                | (u8::from(value > mask) * negative);
        }
    }));
}
