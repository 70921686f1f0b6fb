//! One array for each operand and result.

mod input;
mod signature;

use self::input::{Input, components};
use super::group::Group;
use super::lanes::Lanes;
use super::threads::judge_parts;
use super::{Cause, FileError, Options, foreign};
use crate::array::Array;
use crate::report::Entry;

/// The cases that are read at a time.
const BLOCK: usize = 1 << 13;

/// Judges arrays whose values with the same index make up a case. Operands are broadcast as in NumPy.
/// `options` must name the opcode, and the type unless the first operand's header does.
///
/// # Errors
/// If the arrays do not suit the opcode, differ in shape, or are empty.
pub fn check_arrays(
    operands: Vec<Array>,
    results: Vec<Array>,
    options: &Options,
) -> Result<Vec<Entry>, FileError> {
    let op = options.op.ok_or(Cause::NeedsOption { what: "opcode", option: "op" })?;
    let first_result = operands.len();
    let arrays = Vec::from_iter(operands.into_iter().chain(results));
    for array in &arrays {
        let refusal = match array.header() {
            Some(header) => (header.count() == 0).then_some(Cause::NoCases),
            None => foreign::instead_of_raw(array.name(), array.start()),
        };
        refusal.map_or(Ok(()), |cause| Err(cause.at(array.name())))?;
    }
    let (signature, layout) = signature::choose(op, &arrays, first_result, options)?;
    let empty = Group::new(op, &signature, options.rules, options.examples)?;
    let types = Vec::from_iter(signature.operands.into_iter().chain(signature.results));
    let mut inputs = Input::open_all(arrays, &types, &layout, options)?;
    let mut next = Some(0);
    let read = || {
        let Some(start) = next else { return Ok(None) };
        let count = read_block(&mut inputs, first_result, start)?;
        next = (count == BLOCK).then_some(start + BLOCK as u64);
        Ok(Some((start, Vec::from_iter(inputs.iter_mut().map(Input::take_block)))))
    };
    let judge = |group: &mut Group, (start, blocks): (u64, Vec<Vec<u8>>)| {
        let lanes = Vec::from_iter(types.iter().zip(&blocks).flat_map(|(&ty, block)| components(ty, block)));
        group.judge_columns(&Vec::from_iter(lanes.iter().map(Lanes::column)), |lane| start + lane as u64);
        Ok(())
    };
    let group = judge_parts(read, || empty.clone(), judge)?;
    Ok(group.finish_alone(|number| format!("index {}", layout.index(number)))?)
}

/// Reads as many values from each input as the first result has in its next block, and gives that number.
fn read_block(inputs: &mut [Input], first_result: usize, start: u64) -> Result<usize, FileError> {
    let count = inputs[first_result].read(BLOCK)?;
    for other in (0..inputs.len()).filter(|&other| other != first_result) {
        let wanted = if inputs[other].is_endless { count } else { BLOCK };
        let found = inputs[other].read(wanted)?;
        if found != count {
            let [short, long] = if found < count { [other, first_result] } else { [first_result, other] };
            let cause = Cause::ShortArray {
                cases: start + found.min(count) as u64,
                other: inputs[long].name.clone(),
            };
            return Err(cause.at(&inputs[short].name));
        }
    }
    Ok(count)
}
