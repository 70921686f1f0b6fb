//! What `floatfold_prepare` does besides folding.

use std::ffi::c_char;

use super::types::{Unknown, numbered, scalar};
use super::{FLOATFOLD_OK, Failure, check_pointer, free, guarded, names, text};
use crate::number::{Denorm, Rounding};
use crate::passes::{Declaration, Options, Uniform};

/// Fix the specialization constants that get no value at their defaults. It is on at first.
pub const FLOATFOLD_FREEZE: u32 = 1;
/// Pass over the constants and uniforms that the module lacks. It is on at first.
pub const FLOATFOLD_IGNORE_ABSENT: u32 = 2;
/// Unroll loops also where the code grows: those with an Unroll hint, and small ones.
pub const FLOATFOLD_UNROLL: u32 = 4;
/// Apply the inexact rewrites that an instruction's fast-math flags permit.
pub const FLOATFOLD_FAST_MATH: u32 = 8;
/// Report every change and what was left, and not only the warnings.
pub const FLOATFOLD_EXPLAIN: u32 = 16;

/// In place of a float type: f32 and every other float type in the module.
pub const FLOATFOLD_ALL_FLOATS: u8 = 255;

/// Choices for `floatfold_prepare`. Many threads may read them at once, while none changes them.
#[derive(Debug)]
pub struct FloatfoldSettings(pub(super) Options);

impl Default for FloatfoldSettings {
    /// What Vulkan does.
    fn default() -> Self {
        Self(Options { freeze: true, ignore_absent: true, ..Options::default() })
    }
}

/// Makes settings that do what null settings do. Free them with `floatfold_free_settings`.
#[unsafe(no_mangle)]
pub extern "C" fn floatfold_new_settings() -> *mut FloatfoldSettings {
    Box::into_raw(Box::default())
}

/// Frees settings. A shader that was prepared with them does not need them. Null is ignored.
///
/// # Safety
/// `settings` is null, or comes from `floatfold_new_settings` and is not used again.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn floatfold_free_settings(settings: *mut FloatfoldSettings) {
    // SAFETY: the caller vouches that this is the box's last use.
    unsafe { free(settings) }
}

/// # Safety
/// `settings` is null, or comes from `floatfold_new_settings` and no other thread is using it.
unsafe fn change(
    settings: *mut FloatfoldSettings,
    work: impl FnOnce(&mut Options) -> Result<(), Failure>,
) -> i32 {
    guarded(|| {
        check_pointer(settings, "settings")?;
        // SAFETY: the caller vouches for the settings.
        work(unsafe { &mut (*settings).0 }).map(|()| FLOATFOLD_OK)
    })
}

/// Turns flags on, or off if `on` is 0. `flags` combines any of `FLOATFOLD_FREEZE` to `FLOATFOLD_EXPLAIN` with `|`.
///
/// Returns `FLOATFOLD_OK` or `FLOATFOLD_ERROR`, as do the other functions that change settings.
///
/// # Safety
/// `settings` comes from `floatfold_new_settings`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn floatfold_set_flags(settings: *mut FloatfoldSettings, flags: u32, on: u8) -> i32 {
    let set = |options: &mut Options| {
        if flags >= 2 * FLOATFOLD_EXPLAIN {
            return Err(format!("{flags:#x} has a bit that is not a flag").into());
        }
        let fields = [
            (FLOATFOLD_FREEZE, &mut options.freeze),
            (FLOATFOLD_IGNORE_ABSENT, &mut options.ignore_absent),
            (FLOATFOLD_UNROLL, &mut options.unroll),
            (FLOATFOLD_FAST_MATH, &mut options.fast_math),
            (FLOATFOLD_EXPLAIN, &mut options.explain),
        ];
        fields.into_iter().filter(|field| flags & field.0 != 0).for_each(|field| *field.1 = on != 0);
        Ok(())
    };
    // SAFETY: the caller vouches for the settings.
    unsafe { change(settings, set) }
}

/// Fixes a specialization constant for every specialization that gives it no other value. `spec` is as for
/// `--spec`, such as "0=64" or "USE_FOG=false".
///
/// # Safety
/// `settings` comes from `floatfold_new_settings`, and `spec` is a string.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn floatfold_add_spec(settings: *mut FloatfoldSettings, spec: *const c_char) -> i32 {
    // SAFETY: the caller vouches for the settings and the string.
    unsafe {
        change(settings, |options| {
            options.spec.push(text(spec, "spec")?.parse()?);
            Ok(())
        })
    }
}

/// Fixes a member of a uniform or push-constant block. `place` and `value` are as for `--uniform`, such as
/// "Scene.tint" and "1,0.5,0", or "push+16" and the bits "0x3f800000".
///
/// # Safety
/// `settings` comes from `floatfold_new_settings`, and `place` and `value` are strings.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn floatfold_add_uniform(
    settings: *mut FloatfoldSettings,
    place: *const c_char,
    value: *const c_char,
) -> i32 {
    // SAFETY: the caller vouches for the settings and the strings.
    unsafe {
        change(settings, |options| {
            let (place, value) = (text(place, "place")?.parse()?, text(value, "value")?.to_owned());
            options.uniforms.push(Uniform { place, value });
            Ok(())
        })
    }
}

/// Applies driver workarounds. `lowerings` has names with commas between, such as "scalarize-clamp,srem-as-div".
///
/// # Safety
/// `settings` comes from `floatfold_new_settings`, and `lowerings` is a string.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn floatfold_add_lowerings(
    settings: *mut FloatfoldSettings,
    lowerings: *const c_char,
) -> i32 {
    // SAFETY: the caller vouches for the settings and the string.
    unsafe {
        change(settings, |options| {
            options.lower.append(&mut names(text(lowerings, "lowerings")?)?);
            Ok(())
        })
    }
}

/// Leaves passes out. `passes` has names with commas between, such as "inline,run-loops".
///
/// # Safety
/// `settings` comes from `floatfold_new_settings`, and `passes` is a string.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn floatfold_skip_passes(
    settings: *mut FloatfoldSettings,
    passes: *const c_char,
) -> i32 {
    // SAFETY: the caller vouches for the settings and the string.
    unsafe {
        change(settings, |options| {
            options.skip.append(&mut names(text(passes, "passes")?)?);
            Ok(())
        })
    }
}

/// # Safety
/// As for [`change`].
unsafe fn declare(settings: *mut FloatfoldSettings, ty: u8, modes: Result<Declaration, Unknown>) -> i32 {
    let add = |options: &mut Options| {
        let ty = (ty != FLOATFOLD_ALL_FLOATS).then(|| scalar(ty)).transpose()?;
        options.declare.push(Declaration { ty, ..modes? });
        Ok(())
    };
    // SAFETY: the caller vouches for the settings.
    unsafe { change(settings, add) }
}

/// Declares `FLOATFOLD_RTE` or `FLOATFOLD_RTZ` for every entry point. `ty` is `FLOATFOLD_F16`, `FLOATFOLD_F32`,
/// `FLOATFOLD_F64` or `FLOATFOLD_ALL_FLOATS`. A later call overrides an earlier one.
///
/// # Safety
/// `settings` comes from `floatfold_new_settings`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn floatfold_declare_rounding(
    settings: *mut FloatfoldSettings,
    ty: u8,
    rounding: u8,
) -> i32 {
    let mode = numbered(&Rounding::ALL, rounding, "a rounding mode");
    // SAFETY: the caller vouches for the settings.
    unsafe {
        declare(settings, ty, mode.map(|mode| Declaration { rounding: Some(mode), ..Declaration::default() }))
    }
}

/// Declares `FLOATFOLD_PRESERVE` or `FLOATFOLD_FLUSH` in the same way.
///
/// # Safety
/// `settings` comes from `floatfold_new_settings`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn floatfold_declare_denorm(
    settings: *mut FloatfoldSettings,
    ty: u8,
    denorm: u8,
) -> i32 {
    let mode = numbered(&Denorm::ALL, denorm, "a denorm mode");
    // SAFETY: the caller vouches for the settings.
    unsafe {
        declare(settings, ty, mode.map(|mode| Declaration { denorm: Some(mode), ..Declaration::default() }))
    }
}
