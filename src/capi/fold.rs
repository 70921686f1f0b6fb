//! Folding a module in one call.

use std::ffi::c_char;

use super::{FLOATFOLD_OK, Failure, array, check_pointer, guarded, names, optional, text};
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

impl FloatfoldSpec {
    /// # Safety
    /// `specs` points to `count` values.
    pub(super) unsafe fn read_all(specs: *const Self, count: usize) -> Result<Vec<Spec>, Failure> {
        let read = |spec: &Self| Spec { key: SpecKey::Id(spec.id), value: SpecValue::Bits(spec.bits) };
        // SAFETY: the caller vouches for the array.
        Ok(unsafe { array(specs, count, "specs") }?.iter().map(read).collect())
    }
}

impl FloatfoldOptions {
    /// # Safety
    /// Its pointers are as their descriptions say.
    unsafe fn read(&self) -> Result<Options, Failure> {
        let lowerings = if self.lowerings.is_null() { c"".as_ptr() } else { self.lowerings };
        // SAFETY: the caller vouches for the array and the string.
        let (spec, lowerings) =
            unsafe { (FloatfoldSpec::read_all(self.specs, self.spec_count)?, text(lowerings, "lowerings")?) };
        Ok(Options { spec, freeze: self.freeze != 0, lower: names(lowerings)?, ..Options::default() })
    }
}

impl FloatfoldModule {
    pub(super) fn hand_over(words: Vec<u32>) -> Self {
        let words = Box::into_raw(words.into_boxed_slice());
        Self { words: words.cast(), count: words.len() }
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
        let (words, options) = unsafe {
            (array(words, count, "words")?, optional(options, "options")?.map(|options| options.read()))
        };
        check_pointer(folded, "folded")?;
        let words = fold(words, &options.transpose()?.unwrap_or_default())?.words;
        // SAFETY: the caller vouches for the room.
        unsafe { folded.write(FloatfoldModule::hand_over(words)) };
        Ok(FLOATFOLD_OK)
    })
}

/// Frees a module. One that is all zeros is left alone.
///
/// # Safety
/// Otherwise it comes from `floatfold_fold` or a specialization, unchanged, and has not been freed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn floatfold_free_module(module: FloatfoldModule) {
    if !module.words.is_null() {
        // SAFETY: `hand_over` made this slice from a box.
        drop(unsafe { Box::from_raw(std::ptr::slice_from_raw_parts_mut(module.words, module.count)) });
    }
}
