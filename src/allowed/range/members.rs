//! The rows that work on bits: each member of their operands' ranges goes through the evaluators.

use std::ops::RangeInclusive;

use arrayvec::ArrayVec;
use bytemuck::{cast_slice, cast_slice_mut};
use rustc_hash::FxHashMap;

use super::column::{Ranges, lane};
use super::value::{Cause, Range};
use crate::allowed::format::{Format, OUTWARD};
use crate::allowed::formula::scalar_bindings;
use crate::allowed::permissions::Permissions;
use crate::eval::Op;
use crate::eval::lanes::{WordFunction, Words, over_words};
use crate::eval::program::Program;
use crate::eval::record::{Lane, Recorder};
use crate::eval::signature::TypeArguments;
use crate::eval::walk::Interpretation;
use crate::formula::check::MAX_OPERANDS;
use crate::formula::pattern::Pattern;
use crate::number::cpu::LANES;
use crate::number::{Controls, Rounding, Scalar};

/// The most choices of operands that are tried in one lane.
const MAX_CHOICES: u64 = 64;

struct Members {
    function: WordFunction,
    controls: Controls,
    operands: [Scalar; MAX_OPERANDS],
    result: Scalar,
}

/// A componentwise row with its types, and which of its results is meant.
type Row = (Op, TypeArguments, usize);

/// Programs that run rows on columns of points.
#[derive(Clone, Default)]
pub struct Kernels {
    /// Each takes `f64` columns, and gives the bits of the results and why each is undefined.
    programs: FxHashMap<(Row, Controls), Program>,
    outputs: [Vec<u64>; 2],
}

impl Kernels {
    /// Makes `out` the hull of a row's results.
    pub fn apply(&mut self, row: Row, permissions: &Permissions, operands: &[&Ranges], out: &mut Ranges) {
        let (controls, lanes) = (permissions.keeping(Rounding::Rte), operands[0].len());
        // In real arithmetic, a point need not be a value of its type.
        let are_points = |&operand: &&Ranges| Ranges::all([operand], lane!(|[x]| x.is_point()));
        let is_storable = |ty: &Scalar| ty.format().is_none_or(|format| format.is_convertible());
        if permissions.in_shader
            && lanes >= LANES
            && row.1.iter().all(is_storable)
            && operands.iter().all(are_points)
        {
            let program = self.programs.entry((row, controls)).or_insert_with(|| on_points(row, controls));
            let inputs = ArrayVec::<_, MAX_OPERANDS>::from_iter(
                operands.iter().map(|operand| cast_slice(operand.parts().0)),
            );
            self.outputs.iter_mut().for_each(|output| output.resize(lanes, 0));
            let [bits, reasons] = self.outputs.each_mut().map(|output| cast_slice_mut(output));
            program.run(&inputs, &mut [bits, reasons], lanes);
            if reasons[..lanes].iter().fold(0, |any, reason| any | reason) == 0 {
                let (op, types, member) = row;
                let ty = scalar_bindings(op, types).bound(op.row().forms[0].results[member].kind);
                out.load(ty, &bits[..lanes * ty.size()]);
                return operands
                    .iter()
                    .for_each(|&operand| out.update([operand], lane!(|own, [x]| own.depending_on(x))));
            }
        }
        each_lane(row, controls, operands, out);
    }
}

fn on_points((op, types, member): Row, controls: Controls) -> Program {
    let (mut recorder, bindings) = (Recorder::default(), scalar_bindings(op, types));
    let mut operand = |pattern: &Pattern| {
        let (ty, wide) = (bindings.bound(pattern.kind), recorder.input(Scalar::F64));
        let mut convert =
            |op, from, to, lane| recorder.call(op, [from, to, Scalar::Bool], &[lane], Controls::default())[0];
        let lane = match ty.is_float() {
            true => convert(Op::FConvert, Scalar::F64, ty, wide),
            false => {
                let whole = convert(Op::ConvertFToS, Scalar::F64, Scalar::U64, wide);
                convert(Op::UConvert, Scalar::U64, ty, whole)
            }
        };
        Lane { reasons: None, ..lane }
    };
    let operands = Vec::from_iter(op.row().forms[0].operands.iter().map(&mut operand));
    let result = recorder.call(op, types, &operands, controls)[member];
    let reasons = result.reasons.unwrap_or_else(|| recorder.constant(Scalar::U8, 0).value);
    Program::new(&recorder, &[result.value, reasons])
}

fn each_lane((op, types, member): Row, controls: Controls, operands: &[&Ranges], out: &mut Ranges) {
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
