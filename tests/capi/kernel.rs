//! Running a compute shader through the C API.

use std::ffi::CStr;
use std::ptr::{null, null_mut};

use floatfold::capi::*;

use crate::folder::{Failure, checked, fade};

/// Runs `fade.spv` with a value for SpecId 0, and one for an id that it lacks.
fn dispatch(entry: &CStr, step: &[u8], buffers: &[FloatfoldBuffer]) -> Result<(), Failure> {
    let entries = [0, 77].map(|constant_id| FloatfoldMapEntry { constant_id, offset: 0, size: step.len() });
    let info = FloatfoldSpecializationInfo {
        entry_count: 2,
        entries: entries.as_ptr(),
        data_size: step.len(),
        data: step.as_ptr().cast(),
    };
    let (words, mut kernel) = (fade(), null_mut());
    // SAFETY: each pointer is to as many live values as its count says.
    unsafe {
        checked(floatfold_new_kernel(words.as_ptr(), words.len(), entry.as_ptr(), &info, 0, &mut kernel))?;
        let status = floatfold_dispatch(kernel, 1, 1, 1, null(), 0, buffers.as_ptr(), buffers.len());
        floatfold_free_kernel(kernel);
        checked(status)
    }
}

fn buffer(binding: u32, data: *mut u32, size: usize) -> FloatfoldBuffer {
    FloatfoldBuffer { set: 0, binding, element: 0, data: data.cast(), size }
}

#[test]
fn a_kernel_runs_with_its_specialization() {
    let (mut out, quarter) = ([9u32; 3], 0.25f32.to_ne_bytes());
    let data = out.as_mut_ptr();
    dispatch(c"main", &quarter, &[buffer(FLOATFOLD_NONE, data, 12), buffer(0, data, 12)]).unwrap();
    assert_eq!(out, [4, 0.25f32.to_bits(), 0]);
}

#[test]
fn each_failure_has_its_code() {
    let (mut out, half) = ([9u32; 4], 0.5f32.to_ne_bytes());
    let data = out.as_mut_ptr();
    let (whole, part) = (buffer(0, data, 12), buffer(FLOATFOLD_NONE, data.wrapping_add(2), 8));
    for (outcome, code, message) in [
        (dispatch(c"other", &half, &[whole]), FLOATFOLD_BAD_ARGUMENT, "no compute entry point `other`"),
        (dispatch(c"main", &half[..2], &[whole]), FLOATFOLD_BAD_VALUE, "SpecId 0"),
        (dispatch(c"main", &half, &[]), FLOATFOLD_BAD_ARGUMENT, "no buffer is bound to 0:0"),
        (dispatch(c"main", &half, &[buffer(0, null_mut(), 12)]), FLOATFOLD_BAD_ARGUMENT, "`data` is null"),
        (dispatch(c"main", &half, &[part, whole]), FLOATFOLD_BAD_ARGUMENT, "buffer 0 overlaps"),
    ] {
        let failure = outcome.unwrap_err();
        assert!(failure.0 == code && failure.1.contains(message), "{failure:?}");
    }
    assert_eq!(out, [9; 4]);
}

#[test]
fn undefined_behaviour_is_a_failure() {
    let (mut words, mut out, mut kernel) = (fade(), [0u32; 3], null_mut());
    // The last `OpReturn` becomes `OpUnreachable`.
    *words.iter_mut().rfind(|word| **word == 1 << 16 | 253).unwrap() = 1 << 16 | 255;
    // SAFETY: each pointer is to as many live values as its count says.
    let failure = unsafe {
        checked(floatfold_new_kernel(words.as_ptr(), words.len(), null(), null(), 8, &mut kernel)).unwrap();
        let status = floatfold_dispatch(kernel, 1, 1, 1, null(), 0, &buffer(0, out.as_mut_ptr(), 12), 1);
        floatfold_free_kernel(kernel);
        checked(status).unwrap_err()
    };
    assert!(failure.0 == FLOATFOLD_UNDEFINED_BEHAVIOUR && failure.1.contains("OpUnreachable"), "{failure:?}");
}
