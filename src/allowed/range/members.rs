//! The rows that work on bits: each member of their operands' ranges goes through the evaluators.

use std::ops::RangeInclusive;

use super::column::Ranges;
use super::value::{Cause, Range};
use crate::allowed::format::{Format, OUTWARD};
use crate::allowed::formula::scalar_bindings;
use crate::eval::Op;
use crate::eval::lanes::{WordFunction, Words, over_words};
use crate::eval::signature::TypeArguments;
use crate::formula::check::MAX_OPERANDS;
use crate::number::{Controls, Scalar};

/// The most choices of operands that are tried in one lane.
const MAX_CHOICES: u64 = 64;

struct Members {
    function: WordFunction,
    controls: Controls,
    operands: [Scalar; MAX_OPERANDS],
    result: Scalar,
}

/// Makes `out` the hull of one result of a componentwise row.
pub fn apply(
    (op, types, member): (Op, TypeArguments, usize),
    controls: Controls,
    operands: &[&Ranges],
    out: &mut Ranges,
) {
    let (form, bindings) = (&op.row().forms[0], scalar_bindings(op, types));
    let row = Members {
        function: over_words(op, member, types),
        controls,
        operands: std::array::from_fn(|index| {
            bindings.bound(form.operands[index.min(operands.len() - 1)].kind)
        }),
        result: bindings.bound(form.results[member].kind),
    };
    out.resize(operands[0].len());
    for lane in 0..out.len() {
        let mut ranges = [Range::EMPTY; MAX_OPERANDS];
        ranges.iter_mut().zip(operands).for_each(|(range, operand)| *range = operand.get(lane));
        let ranges = &ranges[..operands.len()];
        let hull = row.hull(ranges, Words::default(), 0, MAX_CHOICES);
        out.set(lane, ranges.iter().copied().fold(hull, Range::depending_on));
    }
}

impl Members {
    /// The results for every choice of the operands from `index` on, if there are at most `limit` choices.
    fn hull(&self, operands: &[Range], mut words: Words, index: usize, limit: u64) -> Range {
        let Some(&range) = operands.get(index) else {
            return match self.function.call(words, &self.controls) {
                Ok(bits) => Range::of_bits(self.result, bits),
                Err(reason) => Range::EMPTY.lost_if(true, Cause::undefined(reason)),
            };
        };
        let ty = self.operands[index];
        let Some(ranks) = ranks(ty, range).filter(|ranks| ranks.end().abs_diff(*ranks.start()) < limit)
        else {
            return Range::EMPTY.lost_if(true, Cause::UNDECIDED);
        };
        let limit = limit / (ranks.end().abs_diff(*ranks.start()) + 1);
        ranks.fold(Range::EMPTY, |whole, rank| {
            words[index] = Format::of(ty).map_or(rank, |format| reflected(format, rank)) as u64 & ty.mask();
            whole.hull(self.hull(operands, words, index + 1, limit))
        })
    }
}

/// Turns the sign-extended bits of a float into a number that orders the floats, and back.
fn reflected(format: &Format, bits: i64) -> i64 {
    if bits < 0 { bits ^ (format.sign_bit - 1) as i64 } else { bits }
}

/// Numbers for the members of a range, in order, if its bits are known.
fn ranks(ty: Scalar, range: Range) -> Option<RangeInclusive<i64>> {
    let spare = 64 - ty.width();
    match Format::of(ty) {
        _ if range.may_be_nan() => None,
        Some(format) => {
            let rank = |end: usize| (format.bits(range.ends()[end], OUTWARD[end]) << spare) as i64 >> spare;
            Some(reflected(format, rank(0))..=reflected(format, rank(1)))
        }
        None if ty.is_float() => range.only_bits(ty).map(|bits| bits as i64..=bits as i64),
        None => Some(range.low as i64..=range.high as i64),
    }
}
