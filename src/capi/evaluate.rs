//! Evaluating one instruction.

use arrayvec::ArrayVec;

use super::types::instruction;
use super::{Failure, FloatfoldControls, FloatfoldType, FloatfoldValue, array, check_pointer, guarded};
use crate::eval::evaluate;
use crate::formula::check::MAX_OPERANDS;
use crate::number::{Type, Value, environment};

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
/// `types` points to `count` types.
pub(super) unsafe fn operand_types(
    types: *const FloatfoldType,
    count: usize,
) -> Result<ArrayVec<Type, MAX_OPERANDS>, Failure> {
    if count > MAX_OPERANDS {
        return Err(format!("no opcode has {count} operands").into());
    }
    // SAFETY: the caller vouches for the types.
    unsafe { array(types, count, "types") }?.iter().map(FloatfoldType::read).collect()
}

/// # Safety
/// `to` is null or points to a type.
pub(super) unsafe fn result_type(to: *const FloatfoldType) -> Result<Option<Type>, Failure> {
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
        let (op, controls) = instruction(opcode, controls)?;
        // A C program may have unmasked exceptions, which `evaluate` alone would not mask.
        let found = environment::with_defaults(|| evaluate(op, &operands, to, controls))?;
        for (index, value) in found.iter().enumerate() {
            // SAFETY: the caller vouches for room for two.
            unsafe { results.add(index).write(FloatfoldValue::new(value)) };
        }
        Ok(found.len() as i32)
    })
}
