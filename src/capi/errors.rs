//! What a thread's last failed call left behind.

use std::cell::RefCell;
use std::ffi::{CString, c_char};

use super::Failure;
use crate::run;
use crate::spirv::Error;

/// An argument is null, out of range or misspelt, or does not fit the opcode.
pub const FLOATFOLD_BAD_ARGUMENT: i32 = 1;
/// The words are not a SPIR-V module.
pub const FLOATFOLD_NOT_SPIRV: i32 = 2;
/// The module ends too early.
pub const FLOATFOLD_TRUNCATED: i32 = 3;
/// An instruction breaks a rule of SPIR-V, as it stands or once it is specialized.
pub const FLOATFOLD_INVALID_MODULE: i32 = 4;
/// The module is past a limit.
pub const FLOATFOLD_TOO_LARGE: i32 = 5;
/// The module is an OpenCL kernel.
pub const FLOATFOLD_KERNEL: i32 = 6;
/// The module lacks a specialization constant that was given a value.
pub const FLOATFOLD_ABSENT_CONSTANT: i32 = 7;
/// The module lacks a uniform or push constant that was given a value.
pub const FLOATFOLD_ABSENT_UNIFORM: i32 = 8;
/// A value does not fit its constant or uniform, or a map entry breaks a rule of Vulkan.
pub const FLOATFOLD_BAD_VALUE: i32 = 9;
/// A setting is malformed, contradicts another, or does not fit the module.
pub const FLOATFOLD_BAD_SETTING: i32 = 10;
/// A bug in floatfold.
pub const FLOATFOLD_INTERNAL: i32 = 11;
/// The shader has an instruction that cannot be run, such as one on an image.
pub const FLOATFOLD_UNSUPPORTED: i32 = 12;
/// The shader has undefined behaviour on this input, or a loop that does not end.
pub const FLOATFOLD_UNDEFINED_BEHAVIOUR: i32 = 13;

#[derive(Debug, thiserror::Error)]
#[error("a bug in floatfold")]
pub(super) struct Panicked;

#[derive(Default)]
struct LastError {
    message: CString,
    code: i32,
    word: usize,
}

thread_local! {
    static LAST_ERROR: RefCell<LastError> = RefCell::default();
}

#[cold]
pub(super) fn record(failure: Failure) {
    let running = failure.downcast_ref();
    let cause =
        if let Some(run::Error::Module(cause)) = running { Some(cause) } else { failure.downcast_ref() };
    let code = match cause {
        Some(Error::NotSpirv(_)) => FLOATFOLD_NOT_SPIRV,
        Some(Error::Truncated(_)) => FLOATFOLD_TRUNCATED,
        Some(Error::Invalid { .. }) => FLOATFOLD_INVALID_MODULE,
        Some(Error::TooLarge(_)) => FLOATFOLD_TOO_LARGE,
        Some(Error::Kernel) => FLOATFOLD_KERNEL,
        Some(Error::AbsentConstant { .. }) => FLOATFOLD_ABSENT_CONSTANT,
        Some(Error::AbsentUniform { .. }) => FLOATFOLD_ABSENT_UNIFORM,
        Some(Error::Value { .. }) => FLOATFOLD_BAD_VALUE,
        Some(Error::Option(_)) => FLOATFOLD_BAD_SETTING,
        None if matches!(running, Some(run::Error::Unsupported { .. })) => FLOATFOLD_UNSUPPORTED,
        None if matches!(running, Some(run::Error::Finding(_))) => FLOATFOLD_UNDEFINED_BEHAVIOUR,
        None if failure.is::<Panicked>() => FLOATFOLD_INTERNAL,
        None => FLOATFOLD_BAD_ARGUMENT,
    };
    let word = if let Some(&Error::Invalid { word, .. }) = cause { word } else { 0 };
    let message = CString::new(failure.to_string().replace('\0', " ")).unwrap_or_default();
    // A thread that is ending has nowhere to keep it.
    _ = LAST_ERROR.try_with(|last| last.replace(LastError { message, code, word }));
}

/// Why this thread's last failed call failed. The text lasts until its next failure.
#[unsafe(no_mangle)]
pub extern "C" fn floatfold_last_error() -> *const c_char {
    LAST_ERROR.try_with(|last| last.borrow().message.as_ptr()).unwrap_or(c"".as_ptr())
}

/// The kind of this thread's last failure, from `FLOATFOLD_BAD_ARGUMENT` on, or 0 if it has had none.
#[unsafe(no_mangle)]
pub extern "C" fn floatfold_last_error_code() -> i32 {
    LAST_ERROR.try_with(|last| last.borrow().code).unwrap_or(0)
}

/// After `FLOATFOLD_INVALID_MODULE`, the offset of the instruction in the module, in words. Otherwise 0.
#[unsafe(no_mangle)]
pub extern "C" fn floatfold_last_error_word() -> usize {
    LAST_ERROR.try_with(|last| last.borrow().word).unwrap_or(0)
}
