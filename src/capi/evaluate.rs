//! Evaluating one instruction, or one opcode over arrays.

use std::ffi::c_void;

use arrayvec::ArrayVec;

use super::types::op;
use super::{
    FLOATFOLD_OK, Failure, FloatfoldControls, FloatfoldType, FloatfoldValue, array, check_pointer, guarded,
};
use crate::eval::{Batch, evaluate};
use crate::formula::check::MAX_OPERANDS;
use crate::number::{Scalar, Type, Value};

/// # Safety
/// `values` points to `count` values.
pub(super) unsafe fn values(
    values: *const FloatfoldValue,
    count: usize,
    name: &'static str,
) -> Result<ArrayVec<Value, MAX_OPERANDS>, Failure> {
    if count > MAX_OPERANDS {
        return Err(format!("no opcode has {count} {name}").into());
    }
    // SAFETY: the caller vouches for the values.
    unsafe { array(values, count, name) }?.iter().map(FloatfoldValue::read).collect()
}

/// # Safety
/// `to` is null or points to a type.
unsafe fn result_type(to: *const FloatfoldType) -> Result<Option<Type>, Failure> {
    // SAFETY: the caller vouches for the pointer.
    unsafe { to.as_ref() }.map(FloatfoldType::read).transpose()
}

/// Evaluates any opcode on `count` scalars, vectors or matrices. Literal indices are `FLOATFOLD_U32`
/// operands. `to` is the result's type, and may be null unless the opcode converts.
///
/// Returns the number of values written to `results`, which is 2 for a struct such as `FrexpStruct`'s
/// and otherwise 1, or `FLOATFOLD_ERROR`.
///
/// # Safety
/// `operands` points to `count` values, and `results` to room for two.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn floatfold_evaluate(
    opcode: u32,
    operands: *const FloatfoldValue,
    count: usize,
    to: *const FloatfoldType,
    controls: FloatfoldControls,
    results: *mut FloatfoldValue,
) -> i32 {
    guarded(|| {
        // SAFETY: the caller vouches for the pointers.
        let (operands, to) = unsafe { (values(operands, count, "operands")?, result_type(to)?) };
        check_pointer(results, "results")?;
        let found = evaluate(op(opcode)?, &operands, to, controls.read()?)?;
        for (index, value) in found.iter().enumerate() {
            // SAFETY: the caller vouches for room for two.
            unsafe { results.add(index).write(FloatfoldValue::new(value)) };
        }
        Ok(found.len() as i32)
    })
}

/// Evaluates an opcode over arrays of `lanes` elements each, on SIMD. `types` has the `count` operands'
/// types, and `to` is as for `floatfold_evaluate`.
///
/// `operands` has one array for each component of each operand, and `results` one for each component
/// of each result. Elements have their natural size. Unless `undefined` is null, it has an array of
/// bytes beside each of `results`, which gets 0 or the code of the reason that the element is
/// undefined. Such an element is zero.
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
    guarded(|| {
        // SAFETY: the caller vouches for the pointers.
        let (types, to) = unsafe { (array(types, count, "types")?, result_type(to)?) };
        let types = types.iter().map(FloatfoldType::read).collect::<Result<Vec<_>, _>>()?;
        let mut batch = Batch::new(op(opcode)?, &types, to, controls.read()?)?;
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
        let column = |pointer: *const c_void, ty: &Scalar| {
            let is_fit = !pointer.is_null() && pointer.addr().is_multiple_of(ty.size());
            let bytes =
                std::ptr::slice_from_raw_parts_mut(pointer.cast::<u8>().cast_mut(), lanes * ty.size());
            is_fit.then_some(bytes).ok_or("an array is null or misaligned")
        };
        let operands = operands.iter().zip(inputs).map(|(&pointer, ty)| column(pointer, ty));
        let results = results.iter().zip(outputs).map(|(&pointer, ty)| column(pointer, ty));
        let undefined = undefined.iter().map(|&pointer| column(pointer.cast(), &Scalar::U8));
        let (operands, results): (Vec<_>, Vec<_>) =
            (operands.collect::<Result<_, _>>()?, results.collect::<Result<_, _>>()?);
        let undefined: Vec<_> = undefined.collect::<Result<_, _>>()?;

        // SAFETY: the caller vouches for the arrays' sizes, and that those that are written stand alone.
        let (read, write) =
            (|bytes: *mut [u8]| unsafe { &*bytes }, |bytes: *mut [u8]| unsafe { &mut *bytes });
        let found = batch.run_bytes(
            &Vec::from_iter(operands.into_iter().map(read)),
            results.into_iter().map(write),
            lanes,
        );
        for (index, codes) in undefined.into_iter().map(write).enumerate() {
            match found.codes(index) {
                Some(found) => codes.copy_from_slice(found),
                None => codes.fill(0),
            }
        }
        Ok(FLOATFOLD_OK)
    })
}
