//! An opcode whose types are checked once, to be called many times.

use super::evaluate::{operand_types, result_type};
use super::types::instruction;
use super::{FLOATFOLD_OK, FloatfoldControls, FloatfoldType, array, check_pointer, free, guarded};
use crate::eval::Evaluator;

/// One opcode with its types and controls. Any number of threads may run it at once.
#[derive(Debug)]
pub struct FloatfoldEvaluator(Evaluator);

/// Checks an opcode's types once, for `floatfold_run_evaluator`. `types` has the `count` operands'
/// types, and `to` is as for `floatfold_evaluate`.
///
/// Returns `FLOATFOLD_OK` or `FLOATFOLD_ERROR`. Free the evaluator with `floatfold_free_evaluator`.
///
/// # Safety
/// `types` points to `count` types, and `evaluator` to room for a pointer.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn floatfold_new_evaluator(
    opcode: u32,
    types: *const FloatfoldType,
    count: usize,
    to: *const FloatfoldType,
    controls: FloatfoldControls,
    evaluator: *mut *mut FloatfoldEvaluator,
) -> i32 {
    guarded(|| {
        // SAFETY: the caller vouches for the pointers.
        let (types, to) = unsafe { (operand_types(types, count)?, result_type(to)?) };
        check_pointer(evaluator, "evaluator")?;
        let (op, controls) = instruction(opcode, controls)?;
        let made = Box::new(FloatfoldEvaluator(Evaluator::new(op, &types, to, controls)?));
        // SAFETY: the caller vouches for the room.
        unsafe { evaluator.write(Box::into_raw(made)) };
        Ok(FLOATFOLD_OK)
    })
}

/// Evaluates one instruction on raw bits. This is the quickest call. Each component is a word, with
/// the operands laid end to end and a matrix column by column, and the results likewise.
///
/// Unlike the other calls, it needs floating-point exceptions to be masked, as they are by default.
///
/// Returns `FLOATFOLD_OK`, `FLOATFOLD_ERROR`, or the positive code of the reason that a component is
/// undefined. The results then mean nothing.
///
/// # Safety
/// `evaluator` comes from `floatfold_new_evaluator`. `operands` and `results` have a word for each
/// component, and do not overlap.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn floatfold_run_evaluator(
    evaluator: *const FloatfoldEvaluator,
    operands: *const u64,
    results: *mut u64,
) -> i32 {
    guarded(move || {
        check_pointer(evaluator, "evaluator")?;
        check_pointer(results, "results")?;
        // SAFETY: the caller vouches for the evaluator and for the words.
        let outcome = unsafe {
            let FloatfoldEvaluator(evaluator) = &*evaluator;
            let [read, written] = evaluator.word_counts();
            evaluator
                .run(array(operands, read, "operands")?, std::slice::from_raw_parts_mut(results, written))
        };
        Ok(outcome.map_or_else(|reason| reason as i32, |()| FLOATFOLD_OK))
    })
}

/// Frees an evaluator. Null is ignored.
///
/// # Safety
/// `evaluator` is null, or comes from `floatfold_new_evaluator` and is not used again.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn floatfold_free_evaluator(evaluator: *mut FloatfoldEvaluator) {
    // SAFETY: the caller vouches that this is the box's last use.
    unsafe { free(evaluator) }
}
