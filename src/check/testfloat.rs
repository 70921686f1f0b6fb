//! Berkeley TestFloat's lines: the operands, the result and perhaps the flags, in hexadecimal.

use std::io::Read;

use super::group::Group;
use super::hex::read_hex;
use super::lines::{Lines, Part, line_name};
use super::threads::judge_parts;
use super::{Cause, FileError, Options, choose_signature};
use crate::number::Scalar;
use crate::report::Entry;

/// Judges TestFloat's lines. `options` must name the opcode and the type. Flags are ignored, since
/// Vulkan has none.
///
/// # Errors
/// If a line does not have the fields of those types, or there is no line.
pub fn check_testfloat(source: impl Read, options: &Options) -> Result<Vec<Entry>, FileError> {
    let op = options.op.ok_or(Cause::NeedsOption { what: "opcode", option: "op" })?;
    let ty = options.ty.ok_or(Cause::NeedsOption { what: "type", option: "type" })?;
    let signature = choose_signature(op, ty, options.to, |_| true)?;
    let (empty, mut lines) =
        (Group::new(op, &signature, options.rules, options.examples)?, Lines::new(source)?);
    let scalars = empty.scalars.clone();
    let judge = |group: &mut Group, mut part: Part| {
        let mut words = vec![0; scalars.len()];
        while let Some(line) = part.next() {
            if read_fields(line, &scalars, &mut words).is_some() {
                group.push(&words, part.number);
            } else if !line.trim_ascii().is_empty() {
                let digits = Vec::from_iter(scalars.iter().map(|&ty| digits(ty).to_string()));
                let expected = format!("{op} {signature} as fields of {} digits", digits.join(", "));
                let found =
                    String::from_utf8_lossy(line).chars().take(80).flat_map(char::escape_debug).collect();
                return Err(Cause::Fields { expected, found }.on_line(part.number));
            }
        }
        Ok(())
    };
    let group = judge_parts(|| lines.next_part(<[u8]>::len), || empty.clone(), judge)?;
    Ok(group.finish_alone(line_name)?)
}

fn digits(ty: Scalar) -> usize {
    ty.width().div_ceil(4) as usize
}

/// Each field has all its digits, so that a file of another type is never misread.
#[inline]
fn read_fields(mut line: &[u8], scalars: &[Scalar], words: &mut [u64]) -> Option<()> {
    for (word, &ty) in words.iter_mut().zip(scalars) {
        (*word, line) = match ty.width() {
            1 => read_field::<1>(line).filter(|field| field.0 <= 1)?,
            8 => read_field::<2>(line)?,
            16 => read_field::<4>(line)?,
            32 => read_field::<8>(line)?,
            _ => read_field::<16>(line)?,
        };
    }
    read_field::<2>(line).map_or(line, |flags| flags.1).trim_ascii_start().is_empty().then_some(())
}

/// A field of `N` digits, and the line after the blank that ends it.
#[inline(always)]
fn read_field<const N: usize>(line: &[u8]) -> Option<(u64, &[u8])> {
    let (field, rest) = line.trim_ascii_start().split_first_chunk::<N>()?;
    let word = read_hex(field)?;
    match rest {
        [] => Some((word, rest)),
        [blank, rest @ ..] => blank.is_ascii_whitespace().then_some((word, rest)),
    }
}
