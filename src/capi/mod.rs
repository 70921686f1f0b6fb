//! The C API, from which `floatfold.h` is generated.
//!
//! Every function is thread-safe, lets no panic through, and gives the same results whatever flush
//! and rounding bits its caller has set.

mod arena;
mod batch;
mod errors;
mod evaluate;
mod evaluator;
mod fold;
mod judge;
mod kernel;
mod reflection;
mod report;
mod scalar;
mod settings;
mod shader;
mod types;

use std::ffi::{CStr, CString, c_char};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::str::FromStr;
use std::sync::LazyLock;

pub use batch::*;
pub use errors::*;
pub use evaluate::*;
pub use evaluator::*;
pub use fold::*;
pub use judge::*;
pub use kernel::*;
pub use reflection::*;
pub use report::*;
pub use scalar::*;
pub use settings::*;
pub use shader::*;
pub use types::*;

use crate::number::Undefined;

/// The call succeeded.
pub const FLOATFOLD_OK: i32 = 0;
/// The call failed and wrote nothing. `floatfold_last_error` and `floatfold_last_error_code` say why.
pub const FLOATFOLD_ERROR: i32 = -1;

type Failure = Box<dyn std::error::Error>;

/// Turns a failure or a panic into a status.
#[inline(always)]
fn guarded(work: impl FnOnce() -> Result<i32, Failure>) -> i32 {
    #[cold]
    fn fail(failure: Failure) -> i32 {
        errors::record(failure);
        FLOATFOLD_ERROR
    }
    let outcome = catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|_| Err(errors::Panicked.into()));
    outcome.unwrap_or_else(fail)
}

/// The name of an argument that points nowhere.
#[derive(Debug, thiserror::Error)]
#[error("`{0}` is null or misaligned")]
struct BadPointer(&'static str);

#[inline(always)]
fn check_pointer<T>(pointer: *const T, name: &'static str) -> Result<(), BadPointer> {
    if pointer.is_null() || !pointer.is_aligned() {
        std::hint::cold_path();
        return Err(BadPointer(name));
    }
    Ok(())
}

/// # Safety
/// Unless `count` is 0 or `pointer` is null, it points to `count` values that outlive `'a`.
#[inline(always)]
unsafe fn array<'a, T>(pointer: *const T, count: usize, name: &'static str) -> Result<&'a [T], BadPointer> {
    if count == 0 {
        return Ok(&[]);
    }
    check_pointer(pointer, name)?;
    // SAFETY: the caller vouches for the values.
    Ok(unsafe { std::slice::from_raw_parts(pointer, count) })
}

/// # Safety
/// `pointer` is null, or points to a value that outlives `'a`.
unsafe fn optional<'a, T>(pointer: *const T, name: &'static str) -> Result<Option<&'a T>, BadPointer> {
    // SAFETY: the caller vouches for the value.
    Ok(unsafe { array(pointer, usize::from(!pointer.is_null()), name) }?.first())
}

/// # Safety
/// `pointer` is null, or points to a string that outlives `'a`.
unsafe fn text<'a>(pointer: *const c_char, name: &'static str) -> Result<&'a str, Failure> {
    check_pointer(pointer, name)?;
    // SAFETY: the caller vouches for the string.
    unsafe { CStr::from_ptr(pointer) }.to_str().map_err(|_| format!("`{name}` is not UTF-8").into())
}

/// Reads names with commas between.
fn names<T: FromStr>(list: &str) -> Result<Vec<T>, T::Err> {
    list.split_terminator(',').map(str::parse).collect()
}

/// # Safety
/// `pointer` is null, or comes from a box and is not used again.
unsafe fn free<T>(pointer: *mut T) {
    if !pointer.is_null() {
        // SAFETY: the caller vouches that this is the box's last use.
        drop(unsafe { Box::from_raw(pointer) });
    }
}

/// The version of this library, such as "0.2.0".
#[unsafe(no_mangle)]
pub extern "C" fn floatfold_version() -> *const c_char {
    concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}

/// The reason that a code of an undefined result stands for, or "" if it is no such code.
#[unsafe(no_mangle)]
pub extern "C" fn floatfold_undefined_text(code: i32) -> *const c_char {
    static TEXTS: LazyLock<[CString; Undefined::ALL.len()]> =
        LazyLock::new(|| Undefined::ALL.map(|reason| CString::new(reason.to_string()).unwrap_or_default()));
    let text = usize::try_from(code).ok().and_then(|code| TEXTS.get(code.checked_sub(1)?));
    text.map_or(c"".as_ptr(), |text| text.as_ptr())
}
