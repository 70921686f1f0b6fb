//! Evaluating one opcode over arrays.

use std::cell::Cell;
use std::ffi::c_void;

use arrayvec::ArrayVec;

use super::evaluate::{operand_types, result_type};
use super::types::instruction;
use super::{FLOATFOLD_OK, Failure, FloatfoldControls, FloatfoldType, array, guarded};
use crate::eval::program::ColumnList;
use crate::eval::{Batch, Op};
use crate::formula::check::MAX_OPERANDS;
use crate::number::{Controls, Scalar, Type};

/// The number of compiled batches that a thread keeps.
const KEPT: usize = 32;
/// The most lanes in one run, which bounds the memory that a kept batch holds.
const RUN: usize = 1 << 16;

/// The arguments of [`Batch::new`].
type Key = (Op, ArrayVec<Type, MAX_OPERANDS>, Option<Type>, Controls);

thread_local! {
    /// The most recently used comes first.
    static COMPILED: Cell<Vec<(Key, Batch)>> = const { Cell::new(Vec::new()) };
}

/// Runs `work` on the batch for `key`, which is compiled unless this thread has used it lately.
fn with_batch(key: Key, work: impl FnOnce(&mut Batch) -> Result<i32, Failure>) -> Result<i32, Failure> {
    // A thread that is ending has nowhere to keep any.
    let mut kept = COMPILED.try_with(Cell::take).unwrap_or_default();
    let outcome = (|| {
        match kept.iter().position(|entry| entry.0 == key) {
            Some(index) => kept[..=index].rotate_right(1),
            None => {
                let batch = Batch::new(key.0, &key.1, key.2, key.3)?;
                kept.truncate(KEPT - 1);
                kept.insert(0, (key, batch));
            }
        }
        work(&mut kept[0].1)
    })();
    _ = COMPILED.try_with(|compiled| compiled.set(kept));
    outcome
}

/// An array of the caller's, with the size of its elements.
#[derive(Clone, Copy)]
struct Array(*mut u8, usize);

impl Array {
    /// The bytes of some lanes.
    fn lanes(self, start: usize, count: usize) -> *mut [u8] {
        std::ptr::slice_from_raw_parts_mut(self.0.wrapping_add(start * self.1), count * self.1)
    }
}

fn arrays(pointers: impl Iterator<Item = *mut u8>, types: &[Scalar]) -> Result<ColumnList<Array>, Failure> {
    let checked = |(pointer, ty): (*mut u8, &Scalar)| {
        let is_fit = !pointer.is_null() && pointer.addr() & (ty.size() - 1) == 0;
        is_fit.then_some(Array(pointer, ty.size())).ok_or("an array is null or misaligned")
    };
    Ok(pointers.zip(types).map(checked).collect::<Result<_, _>>()?)
}

/// Evaluates an opcode over arrays of `lanes` elements each, on SIMD. `types` has the `count` operands'
/// types, and `to` is as for `floatfold_evaluate`.
///
/// `operands` has one array for each component of each operand, and `results` one for each component
/// of each result. Elements have their natural size. Unless `undefined` is null, it has an array of
/// bytes beside each of `results`, which gets 0 or the code of the reason that the element is
/// undefined. Such an element is zero.
///
/// Each thread keeps the programs of its last 32 kinds of call, so a repeated call compiles nothing.
///
/// Returns `FLOATFOLD_OK` or `FLOATFOLD_ERROR`.
///
/// # Safety
/// The arrays are as described, and none that is written overlaps another.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn floatfold_evaluate_batch(
    opcode: u32,
    types: *const FloatfoldType,
    count: usize,
    to: *const FloatfoldType,
    controls: FloatfoldControls,
    lanes: usize,
    operands: *const *const c_void,
    results: *const *mut c_void,
    undefined: *const *mut u8,
) -> i32 {
    let run = |batch: &mut Batch| {
        let (inputs, outputs) = batch.column_types();
        let flagged = if undefined.is_null() { 0 } else { outputs.len() };
        // SAFETY: the caller vouches for an entry for each component.
        let (operands, results, undefined) = unsafe {
            let operands = array(operands, inputs.len(), "operands")?;
            (operands, array(results, outputs.len(), "results")?, array(undefined, flagged, "undefined")?)
        };
        if lanes == 0 {
            return Ok(FLOATFOLD_OK);
        }
        let operands = arrays(operands.iter().map(|pointer| pointer.cast_mut().cast()), inputs)?;
        let results = arrays(results.iter().map(|pointer| pointer.cast()), outputs)?;
        let undefined = arrays(undefined.iter().copied(), &[Scalar::U8; 2 * Type::MAX_COMPONENTS])?;
        for start in (0..lanes).step_by(RUN) {
            let count = RUN.min(lanes - start);
            // SAFETY: the caller vouches for the arrays' sizes, and that those that are written stand alone.
            let (read, write) = unsafe {
                (|array: &Array| &*array.lanes(start, count), |array: &Array| &mut *array.lanes(start, count))
            };
            let mut inputs = ColumnList::new();
            inputs.extend(operands.iter().map(read));
            let found = batch.run_bytes(&inputs, results.iter().map(write), count);
            for (index, codes) in undefined.iter().map(write).enumerate() {
                match found.codes(index) {
                    Some(found) => codes.copy_from_slice(found),
                    None => codes.fill(0),
                }
            }
        }
        Ok(FLOATFOLD_OK)
    };
    guarded(|| {
        // SAFETY: the caller vouches for the pointers.
        let (types, to) = unsafe { (operand_types(types, count)?, result_type(to)?) };
        let (op, controls) = instruction(opcode, controls)?;
        with_batch((op, types, to, controls), run)
    })
}
