//! Folding a module.

use std::ffi::{CStr, c_char};

use super::{FLOATFOLD_OK, Failure, array, check_pointer, guarded};
use crate::passes::{Options, Spec, SpecKey, SpecValue, fold};

/// A value for a specialization constant.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct FloatfoldSpec {
    /// Its SpecId.
    pub id: u32,
    /// Its bits, zero-extended; 0 or 1 for a boolean.
    pub bits: u64,
}

/// What to do besides folding. All zeros is nothing.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct FloatfoldOptions {
    /// Specialization constants to fix. The module must have each.
    pub specs: *const FloatfoldSpec,
    /// How many those are.
    pub spec_count: usize,
    /// Unless 0, the other specialization constants are fixed at their defaults.
    pub freeze: u8,
    /// Null, or names of lowerings with commas between, such as "scalarize-clamp,srem-as-div".
    pub lowerings: *const c_char,
}

/// A module that floatfold owns, until `floatfold_free_module`.
#[repr(C)]
#[derive(Debug)]
pub struct FloatfoldModule {
    /// Its words, in this machine's byte order.
    pub words: *mut u32,
    /// How many those are.
    pub count: usize,
}

impl FloatfoldOptions {
    /// # Safety
    /// Its pointers are as their descriptions say.
    unsafe fn read(&self) -> Result<Options, Failure> {
        // SAFETY: the caller vouches for the array.
        let specs = unsafe { array(self.specs, self.spec_count, "specs") }?;
        let names = if self.lowerings.is_null() { c"".as_ptr() } else { self.lowerings };
        // SAFETY: the caller vouches for the text.
        let names = unsafe { CStr::from_ptr(names) }.to_str()?;
        Ok(Options {
            spec: specs
                .iter()
                .map(|spec| Spec { key: SpecKey::Id(spec.id), value: SpecValue::Bits(spec.bits) })
                .collect(),
            freeze: self.freeze != 0,
            lower: names.split_terminator(',').map(str::parse).collect::<Result<_, _>>()?,
            ..Options::default()
        })
    }
}

/// Folds the module of `count` words into `folded`. `options` may be null.
///
/// Returns `FLOATFOLD_OK` or `FLOATFOLD_ERROR`.
///
/// # Safety
/// `words` points to `count` words, and `folded` to room for a module.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn floatfold_fold(
    words: *const u32,
    count: usize,
    options: *const FloatfoldOptions,
    folded: *mut FloatfoldModule,
) -> i32 {
    guarded(|| {
        // SAFETY: the caller vouches for the words and the options.
        let (words, options) =
            unsafe { (array(words, count, "words")?, options.as_ref().map(|options| options.read())) };
        check_pointer(folded, "folded")?;
        let words =
            Box::into_raw(fold(words, &options.transpose()?.unwrap_or_default())?.words.into_boxed_slice());
        // SAFETY: the caller vouches for the room.
        unsafe { folded.write(FloatfoldModule { words: words.cast(), count: words.len() }) };
        Ok(FLOATFOLD_OK)
    })
}

/// Frees a module. One that is all zeros is left alone.
///
/// # Safety
/// Otherwise it comes from `floatfold_fold`, unchanged, and has not been freed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn floatfold_free_module(module: FloatfoldModule) {
    if !module.words.is_null() {
        // SAFETY: `floatfold_fold` made this slice from a box.
        drop(unsafe { Box::from_raw(std::ptr::slice_from_raw_parts_mut(module.words, module.count)) });
    }
}
