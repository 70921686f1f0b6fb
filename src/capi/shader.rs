//! A module that is prepared once and specialized many times.

use std::ffi::{c_char, c_void};
use std::ptr::null_mut;

use super::types::scalar;
use super::{
    FLOATFOLD_OK, Failure, FloatfoldModule, FloatfoldReport, FloatfoldSettings, FloatfoldSpec, array,
    check_pointer, free, guarded, optional, text,
};
use crate::number::Scalar;
use crate::passes::{MapEntry, Shader, Spec, SpecKey, SpecValue, prepare};

/// A prepared module. Any number of threads may specialize it at once.
#[derive(Debug)]
pub struct FloatfoldShader(Shader);

/// The same as `VkSpecializationMapEntry`.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct FloatfoldMapEntry {
    /// The SpecId.
    pub constant_id: u32,
    /// Where the value starts in the data.
    pub offset: u32,
    /// The number of its bytes: those of its type, or 4 for a boolean.
    pub size: usize,
}

/// The same as `VkSpecializationInfo`, so a pointer to one can be cast.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct FloatfoldSpecializationInfo {
    /// The number of entries.
    pub entry_count: u32,
    /// Where each constant's value is.
    pub entries: *const FloatfoldMapEntry,
    /// The number of bytes of data.
    pub data_size: usize,
    /// The values.
    pub data: *const c_void,
}

/// A value for a specialization constant, with a type that is checked against the constant's.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct FloatfoldTypedSpec {
    /// The constant's debug name, or null to go by `id`.
    pub name: *const c_char,
    /// Its SpecId.
    pub id: u32,
    /// The value's type, such as `FLOATFOLD_F32`. An integer's signedness may differ from the constant's.
    pub scalar: u8,
    /// Points to a value of that type, such as a `float`, an `int32_t` or a `bool` of one byte.
    pub value: *const c_void,
}

impl FloatfoldSpecializationInfo {
    /// # Safety
    /// `info` is null, or its pointers are as their descriptions say.
    pub(super) unsafe fn read(info: *const Self) -> Result<Vec<Spec>, Failure> {
        // SAFETY: the caller vouches for the pointers, and both kinds of entry are `repr(C)` with the same fields.
        unsafe {
            let Some(info) = optional(info, "info")? else { return Ok(Vec::new()) };
            let entries = array(info.entries.cast::<MapEntry>(), info.entry_count as usize, "entries")?;
            Ok(Spec::from_vulkan(entries, array(info.data.cast(), info.data_size, "data")?)?)
        }
    }
}

impl FloatfoldTypedSpec {
    /// # Safety
    /// Its pointers are as their descriptions say.
    unsafe fn read(&self) -> Result<Spec, Failure> {
        let ty = scalar(self.scalar)?;
        // SAFETY: the caller vouches for the value.
        let bits = match *unsafe { array(self.value.cast::<u8>(), ty.size(), "value") }? {
            [byte] if ty == Scalar::Bool => (byte != 0).into(),
            [byte] => byte.into(),
            [a, b] => u16::from_ne_bytes([a, b]).into(),
            [a, b, c, d] => u32::from_ne_bytes([a, b, c, d]).into(),
            ref bytes => u64::from_ne_bytes(bytes.try_into()?),
        };
        let key = match self.name.is_null() {
            true => SpecKey::Id(self.id),
            // SAFETY: the caller vouches for the string.
            false => SpecKey::Name(unsafe { text(self.name, "name") }?.to_owned()),
        };
        Ok(Spec { key, value: SpecValue::Typed(ty, bits) })
    }
}

/// Reads and checks the module of `count` words, and does all the folding that no specialization constant
/// changes. The shader needs neither the words nor the settings afterwards. Free it with `floatfold_free_shader`.
///
/// Null settings mean what Vulkan does: absent ids are ignored, and the others keep their defaults.
///
/// Returns `FLOATFOLD_OK` or `FLOATFOLD_ERROR`.
///
/// # Safety
/// `words` points to `count` words, `settings` is null or comes from `floatfold_new_settings`, and `shader`
/// points to room for a pointer.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn floatfold_prepare(
    words: *const u32,
    count: usize,
    settings: *const FloatfoldSettings,
    shader: *mut *mut FloatfoldShader,
) -> i32 {
    guarded(|| {
        // SAFETY: the caller vouches for the words and the settings.
        let (words, settings) = unsafe { (array(words, count, "words")?, optional(settings, "settings")?) };
        check_pointer(shader, "shader")?;
        let prepared = prepare(words, &settings.unwrap_or(&FloatfoldSettings::default()).0)?;
        // SAFETY: the caller vouches for the room.
        unsafe { shader.write(Box::into_raw(Box::new(FloatfoldShader(prepared)))) };
        Ok(FLOATFOLD_OK)
    })
}

/// # Safety
/// `shader` is null or comes from `floatfold_prepare`.
unsafe fn prepared<'a>(shader: *const FloatfoldShader) -> Result<&'a Shader, Failure> {
    check_pointer(shader, "shader")?;
    // SAFETY: the caller vouches for the shader.
    Ok(unsafe { &(*shader).0 })
}

/// # Safety
/// As for `floatfold_specialize_vulkan`.
unsafe fn specialize(
    shader: *const FloatfoldShader,
    specs: impl FnOnce() -> Result<Vec<Spec>, Failure>,
    folded: *mut FloatfoldModule,
    report: *mut *mut FloatfoldReport,
) -> i32 {
    guarded(|| {
        check_pointer(folded, "folded")?;
        if !report.is_null() {
            check_pointer(report, "report")?;
        }
        // SAFETY: the caller vouches for the shader and for the room.
        unsafe {
            let result = prepared(shader)?.specialize(&specs()?)?;
            if !report.is_null() {
                report.write(FloatfoldReport::hand_over(&result));
            }
            folded.write(FloatfoldModule::hand_over(result.words));
        }
        Ok(FLOATFOLD_OK)
    })
}

/// Fixes `count` specialization constants and folds the rest into `folded`. The words are those that the
/// command `floatfold fold` gives. Free them with `floatfold_free_module`.
///
/// Returns `FLOATFOLD_OK` or `FLOATFOLD_ERROR`.
///
/// # Safety
/// `shader` comes from `floatfold_prepare`, `specs` points to `count` values, and `folded` to room for a module.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn floatfold_specialize(
    shader: *const FloatfoldShader,
    specs: *const FloatfoldSpec,
    count: usize,
    folded: *mut FloatfoldModule,
) -> i32 {
    // SAFETY: the caller vouches for the pointers.
    unsafe { specialize(shader, || FloatfoldSpec::read_all(specs, count), folded, null_mut()) }
}

/// The same with the values of a `VkSpecializationInfo`, or with none if `info` is null. As in Vulkan, each entry
/// lies within the data, has the size of its constant, and has an id that no other has.
///
/// Unless `report` is null, it gets the notes and warnings. Free them with `floatfold_free_report`.
///
/// # Safety
/// `shader` comes from `floatfold_prepare`, and the pointers in `info` are as their descriptions say. `folded`
/// points to room for a module, and `report` is null or points to room for a pointer.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn floatfold_specialize_vulkan(
    shader: *const FloatfoldShader,
    info: *const FloatfoldSpecializationInfo,
    folded: *mut FloatfoldModule,
    report: *mut *mut FloatfoldReport,
) -> i32 {
    // SAFETY: the caller vouches for the pointers.
    unsafe { specialize(shader, || FloatfoldSpecializationInfo::read(info), folded, report) }
}

/// The same with `count` typed values.
///
/// # Safety
/// `specs` points to `count` values, whose pointers are as their descriptions say. The rest is as for
/// `floatfold_specialize_vulkan`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn floatfold_specialize_typed(
    shader: *const FloatfoldShader,
    specs: *const FloatfoldTypedSpec,
    count: usize,
    folded: *mut FloatfoldModule,
    report: *mut *mut FloatfoldReport,
) -> i32 {
    // SAFETY: the caller vouches for the pointers.
    unsafe {
        let specs = || array(specs, count, "specs")?.iter().map(|spec| spec.read()).collect();
        specialize(shader, specs, folded, report)
    }
}

/// Returns 1 if the module has a specialization constant with this SpecId, 0 if not, or `FLOATFOLD_ERROR`.
///
/// # Safety
/// `shader` comes from `floatfold_prepare`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn floatfold_has_constant(shader: *const FloatfoldShader, id: u32) -> i32 {
    // SAFETY: the caller vouches for the shader.
    guarded(|| Ok(unsafe { prepared(shader) }?.has(&SpecKey::Id(id)).into()))
}

/// Returns 1 if the settings named this place and the module has it, 0 if not, or `FLOATFOLD_ERROR`.
///
/// # Safety
/// `shader` comes from `floatfold_prepare`, and `place` is a string.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn floatfold_fixes_uniform(
    shader: *const FloatfoldShader,
    place: *const c_char,
) -> i32 {
    // SAFETY: the caller vouches for the shader and the string.
    guarded(|| unsafe { Ok(prepared(shader)?.fixes(&text(place, "place")?.parse()?).into()) })
}

/// Frees a shader. The modules and reports that came from it stay valid. Null is ignored.
///
/// # Safety
/// `shader` is null, or comes from `floatfold_prepare` and is not used again.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn floatfold_free_shader(shader: *mut FloatfoldShader) {
    // SAFETY: the caller vouches that this is the box's last use.
    unsafe { free(shader) }
}
