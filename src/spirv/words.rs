//! Bytes, instructions, strings and numbers as words.

use ::spirv::MAGIC_NUMBER;
use arrayvec::ArrayVec;

use super::{Error, Limit, Opcode};
use crate::number::Scalar;

/// The number of words before a module's first instruction.
pub(crate) const HEADER_WORDS: usize = 5;

/// The words of a `.spv` file of either byte order, in the host's order.
///
/// # Errors
/// If the bytes are not a binary module, or end within a word.
pub fn words_from_bytes(bytes: &[u8]) -> Result<Vec<u32>, Error> {
    Limit::Size.check(bytes.len())?;
    let (words, rest) = bytes.as_chunks();
    let words = match words.first() {
        Some(first) if *first == MAGIC_NUMBER.to_le_bytes() => {
            words.iter().map(|word| u32::from_le_bytes(*word)).collect()
        }
        Some(first) if *first == MAGIC_NUMBER.to_be_bytes() => {
            words.iter().map(|word| u32::from_be_bytes(*word)).collect()
        }
        _ => return Err(Error::NotSpirv(describe(bytes))),
    };
    if !rest.is_empty() {
        return Err(Error::Truncated(format!("its {} bytes are not a whole number of words", bytes.len())));
    }
    Ok(words)
}

/// What was given in place of a module.
pub(super) fn describe(bytes: &[u8]) -> &'static str {
    let text = String::from_utf8_lossy(&bytes[..bytes.len().min(1 << 16)]);
    let has = |clues: &[&str]| clues.iter().any(|clue| text.contains(clue));
    if bytes.is_empty() {
        "it is empty"
    } else if has(&["OpCapability", "; SPIR-V"]) {
        "it is assembly text; assemble it with spirv-as"
    } else if has(&["#version", "void main"]) {
        "it is GLSL or other shader source; compile it first, for instance with glslang -V"
    } else {
        "it does not start with the magic number 0x07230203"
    }
}

/// Appends an instruction.
pub(crate) fn encode(out: &mut Vec<u32>, opcode: Opcode, operands: &[u32]) {
    encode_numbered(out, opcode as u16, operands);
}

/// The same by the opcode's number, since the grammar lacks the newest.
pub(crate) fn encode_numbered(out: &mut Vec<u32>, opcode: u16, operands: &[u32]) {
    out.push(first_word(opcode, operands.len() + 1));
    out.extend_from_slice(operands);
}

pub(super) fn first_word(opcode: u16, length: usize) -> u32 {
    (length as u32) << 16 | u32::from(opcode)
}

/// A literal string, with its terminator.
pub(crate) fn string_words(text: &str) -> Vec<u32> {
    let mut bytes = text.as_bytes().to_vec();
    bytes.resize(bytes.len() / 4 * 4 + 4, 0);
    bytes.as_chunks().0.iter().map(|word| u32::from_le_bytes(*word)).collect()
}

/// The literal string at the start of `words`.
pub(crate) fn read_string(words: &[u32]) -> String {
    let bytes: Vec<_> =
        words.iter().flat_map(|word| word.to_le_bytes()).take_while(|&byte| byte != 0).collect();
    String::from_utf8_lossy(&bytes).into_owned()
}

/// Whether these are the bits of a signed integer below zero.
pub(crate) fn is_negative(ty: Scalar, bits: u64) -> bool {
    ty.is_signed() && bits > ty.mask() >> 1
}

/// A literal number. A narrow one is padded with its sign if it is a signed integer, else with zeros.
pub(crate) fn literal_words(ty: Scalar, bits: u64) -> ArrayVec<u32, 2> {
    let padded = if is_negative(ty, bits) { bits | !ty.mask() } else { bits };
    [padded as u32, (padded >> 32) as u32].into_iter().take(ty.width().div_ceil(32) as usize).collect()
}

/// The bits of a literal number, if it has as many words as its type needs.
pub(crate) fn read_literal(ty: Scalar, words: &[u32]) -> Option<u64> {
    match (words, ty.width()) {
        (&[word], 2..=32) => Some(u64::from(word) & ty.mask()),
        (&[low, high], 64) => Some(u64::from(high) << 32 | u64::from(low)),
        _ => None,
    }
}
