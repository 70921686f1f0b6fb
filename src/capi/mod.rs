//! The C API, from which `floatfold.h` is generated.
//!
//! Every function is thread-safe, lets no panic through, and gives the same results whatever flush
//! and rounding bits its caller has set.

mod batch;
mod evaluate;
mod evaluator;
mod fold;
mod judge;
mod scalar;
mod types;

use std::cell::RefCell;
use std::ffi::{CString, c_char};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::LazyLock;

pub use batch::*;
pub use evaluate::*;
pub use evaluator::*;
pub use fold::*;
pub use judge::*;
pub use scalar::*;
pub use types::*;

use crate::number::Undefined;

/// The call succeeded.
pub const FLOATFOLD_OK: i32 = 0;
/// The call failed and wrote nothing. `floatfold_last_error` says why.
pub const FLOATFOLD_ERROR: i32 = -1;

type Failure = Box<dyn std::error::Error>;

thread_local! {
    static LAST_ERROR: RefCell<CString> = RefCell::default();
}

/// Turns a failure or a panic into a status.
#[inline(always)]
fn guarded(work: impl FnOnce() -> Result<i32, Failure>) -> i32 {
    #[cold]
    fn fail(failure: Failure) -> i32 {
        let message = CString::new(failure.to_string().replace('\0', " ")).unwrap_or_default();
        // A thread that is ending has nowhere to keep the message.
        _ = LAST_ERROR.try_with(|last| last.replace(message));
        FLOATFOLD_ERROR
    }
    let outcome = catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|_| Err("a fault in floatfold".into()));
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

/// Why this thread's last failed call failed. The text lasts until its next failure.
#[unsafe(no_mangle)]
pub extern "C" fn floatfold_last_error() -> *const c_char {
    LAST_ERROR.try_with(|last| last.borrow().as_ptr()).unwrap_or(c"".as_ptr())
}

/// The reason that a code of an undefined result stands for, or "" if it is no such code.
#[unsafe(no_mangle)]
pub extern "C" fn floatfold_undefined_text(code: i32) -> *const c_char {
    static TEXTS: LazyLock<[CString; Undefined::ALL.len()]> =
        LazyLock::new(|| Undefined::ALL.map(|reason| CString::new(reason.to_string()).unwrap_or_default()));
    let text = usize::try_from(code).ok().and_then(|code| TEXTS.get(code.checked_sub(1)?));
    text.map_or(c"".as_ptr(), |text| text.as_ptr())
}
