//! One scalar result from raw bits.

use std::sync::OnceLock;

use super::types::{op, scalar};
use super::{FLOATFOLD_OK, Failure, FloatfoldControls, array, check_pointer, guarded};
use crate::eval::Op;
use crate::eval::lanes::{WordFunction, over_words, padded};
use crate::number::{Scalar, environment};

/// An opcode on scalars, by the type of its first operand and then of its result.
struct Functions {
    arity: usize,
    by_types: [[Option<WordFunction>; Scalar::ALL.len()]; Scalar::ALL.len()],
}

impl Functions {
    /// Checking types takes longer than the arithmetic, so it is done once for each opcode.
    #[inline(always)]
    fn of(op: Op) -> &'static Self {
        static BY_OP: [OnceLock<Box<Functions>>; Op::ALL.len()] = [const { OnceLock::new() }; _];
        BY_OP[op as usize].get_or_init(move || {
            let by_types = Scalar::ALL.map(|ty| Scalar::ALL.map(|to| function(op, ty, to)));
            Box::new(Self { arity: op.row().forms[0].operands.len(), by_types })
        })
    }
}

/// The function for an opcode whose first and result types are these, and whose other types are 64 bits.
fn function(op: Op, ty: Scalar, to: Scalar) -> Option<WordFunction> {
    let form = &op.row().forms[0];
    let ([first, ..], [result]) = (form.operands, form.results) else { return None };
    let fits = form.componentwise
        && first.kind.admits(ty)
        && result.kind.admits(to)
        && (first.kind != result.kind || ty.signless() == to.signless())
        && form.widths.allow(ty.into(), to.into());
    let argument = |index| match form.variables.get(index) {
        Some(&variable) if variable == first.kind => ty.signless(),
        Some(&variable) if variable == result.kind => to.signless(),
        _ => Scalar::U64,
    };
    fits.then(|| over_words(op, 0, [argument(0), argument(1), argument(2)]))
}

#[cold]
fn mismatch(op: Op, ty: Scalar, to: Scalar, count: usize) -> Failure {
    let types = op.describe_types();
    format!("{op} does not give one {to} from {count} scalar(s) that start with {ty}; it is {types}").into()
}

/// Evaluates an opcode that has one scalar result, on the bits of `count` scalars.
///
/// `ty` is the first operand's type and `to` the result's. A shift count, exponent or bit-field bound
/// is read as 64 bits, so a negative exponent must be sign-extended.
///
/// Returns `FLOATFOLD_OK`, `FLOATFOLD_ERROR`, or the positive code of the reason that the result is
/// undefined, and then leaves `result` as it is.
///
/// # Safety
/// `operands` points to `count` words, and `result` to one.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn floatfold_evaluate_scalar(
    opcode: u32,
    ty: u8,
    to: u8,
    operands: *const u64,
    count: usize,
    controls: FloatfoldControls,
    result: *mut u64,
) -> i32 {
    guarded(move || {
        let ((op, saturate), ty, to, controls) = (op(opcode)?, scalar(ty)?, scalar(to)?, controls.check()?);
        let functions = Functions::of(op);
        let (Some(function), true) = (functions.by_types[ty as usize][to as usize], count == functions.arity)
        else {
            return Err(mismatch(op, ty, to, count));
        };
        // SAFETY: the caller vouches for the words.
        let operands = unsafe { array(operands, count, "operands") }?;
        check_pointer(result, "result")?;
        let controls = &controls.with(saturate);
        Ok(match environment::with_defaults(move || function.call(padded(operands), controls)) {
            Ok(bits) => {
                // SAFETY: the caller vouches for the word.
                unsafe { result.write(bits) };
                FLOATFOLD_OK
            }
            Err(reason) => reason as i32,
        })
    })
}
