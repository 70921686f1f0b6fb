//! Running a compute shader.

use std::ffi::{c_char, c_void};

use super::{
    FLOATFOLD_NONE, FLOATFOLD_OK, Failure, FloatfoldSpecializationInfo, array, check_pointer, free, guarded,
    text,
};
use crate::passes::{SpecKey, reflect};
use crate::run::{Binding, Buffer, Kernel, Options};

/// A compute entry point, specialized and compiled. Any number of threads may dispatch it at once.
#[derive(Debug)]
pub struct FloatfoldKernel(Kernel);

/// A storage or uniform buffer, and where it is bound.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct FloatfoldBuffer {
    /// The descriptor set.
    pub set: u32,
    /// The binding, or `FLOATFOLD_NONE` if the shader reaches it only by its address.
    pub binding: u32,
    /// Its index in an array of buffers, and otherwise 0.
    pub element: u32,
    /// Its content, which the shader may change.
    pub data: *mut c_void,
    /// The number of its bytes.
    pub size: usize,
}

/// Compiles a compute entry point of the module of `count` words, for `floatfold_dispatch`. `entry` may be null if
/// the module has only one. `info` is as for `floatfold_specialize_vulkan`, and ids that the module lacks are
/// ignored. `subgroup_size` is a power of two up to 128, or 0 for 32.
///
/// Returns `FLOATFOLD_OK` or `FLOATFOLD_ERROR`. Free the kernel with `floatfold_free_kernel`.
///
/// # Safety
/// `words` points to `count` words, `entry` is null or a string, the pointers in `info` are as their descriptions
/// say, and `kernel` points to room for a pointer.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn floatfold_new_kernel(
    words: *const u32,
    count: usize,
    entry: *const c_char,
    info: *const FloatfoldSpecializationInfo,
    subgroup_size: u32,
    kernel: *mut *mut FloatfoldKernel,
) -> i32 {
    guarded(|| {
        check_pointer(kernel, "kernel")?;
        // SAFETY: the caller vouches for the words, the name and the values.
        let (words, entry, mut spec) = unsafe {
            let entry = (!entry.is_null()).then(|| text(entry, "entry")).transpose()?;
            (array(words, count, "words")?, entry, FloatfoldSpecializationInfo::read(info)?)
        };
        if !spec.is_empty() {
            let constants = reflect(words)?.constants;
            spec.retain(|spec| constants.iter().any(|own| spec.key == SpecKey::Id(own.spec_id)));
        }
        let mut options = Options { entry: entry.map(str::to_owned), spec, ..Options::default() };
        if subgroup_size != 0 {
            options.subgroup_size = subgroup_size;
        }
        let compiled = Box::new(FloatfoldKernel(Kernel::new(words, &options)?));
        // SAFETY: the caller vouches for the room.
        unsafe { kernel.write(Box::into_raw(compiled)) };
        Ok(FLOATFOLD_OK)
    })
}

/// A buffer for each entry. Of several entries with the same memory, the first gets it, with all their bindings.
///
/// # Safety
/// Each entry's memory is valid and otherwise unused for `'a`.
unsafe fn buffers<'a>(entries: &[FloatfoldBuffer]) -> Result<Vec<Buffer<'a>>, Failure> {
    let mut buffers =
        Vec::from_iter(entries.iter().map(|_| Buffer { bindings: Vec::new(), ty: None, bytes: &mut [] }));
    let mut order = Vec::from_iter(0..entries.len());
    order.sort_by_key(|&index| (entries[index].data, entries[index].size));
    let (mut end, is_same) =
        (0, |a: &FloatfoldBuffer, b: &FloatfoldBuffer| (a.data, a.size) == (b.data, b.size));
    for same in order.chunk_by(|&a, &b| is_same(&entries[a], &entries[b])) {
        let (FloatfoldBuffer { data, size, .. }, buffer) = (entries[same[0]], &mut buffers[same[0]]);
        let bound = same.iter().map(|&index| entries[index]).filter(|entry| entry.binding != FLOATFOLD_NONE);
        buffer.bindings.extend(bound.map(|FloatfoldBuffer { set, binding, element, .. }| Binding {
            set,
            binding,
            element,
        }));
        if size > 0 {
            check_pointer(data, "data")?;
            if data.addr() < end {
                return Err(format!("buffer {} overlaps a part of another", same[0]).into());
            }
            end = data.addr().saturating_add(size);
            // SAFETY: the caller vouches for the memory, and no other slice has any of it.
            buffer.bytes = unsafe { std::slice::from_raw_parts_mut(data.cast(), size) };
        }
    }
    Ok(buffers)
}

/// Runs `x` by `y` by `z` workgroups on `count` buffers, bit for bit and on this thread, as the command
/// `floatfold run` does. Two buffers may have the same memory, but may not overlap in part. The buffer with index
/// `i` has the device address `(i + 1) << 40`; where several have the same memory, use the first one's.
///
/// Returns `FLOATFOLD_OK` or `FLOATFOLD_ERROR`. If the error's code is `FLOATFOLD_UNDEFINED_BEHAVIOUR`, the buffers
/// hold a part of the results.
///
/// # Safety
/// `kernel` comes from `floatfold_new_kernel`, `push` points to `push_size` bytes, and `buffers` to `count` buffers,
/// whose memory no other thread is using.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn floatfold_dispatch(
    kernel: *const FloatfoldKernel,
    x: u32,
    y: u32,
    z: u32,
    push: *const c_void,
    push_size: usize,
    buffers: *const FloatfoldBuffer,
    count: usize,
) -> i32 {
    guarded(|| {
        check_pointer(kernel, "kernel")?;
        // SAFETY: the caller vouches for the pointers. The push constants are copied, since they may be in a buffer.
        let (kernel, push, mut buffers) = unsafe {
            let push = array(push.cast::<u8>(), push_size, "push")?.to_vec();
            (&(*kernel).0, push, self::buffers(array(buffers, count, "buffers")?)?)
        };
        kernel.dispatch([x, y, z], &push, &mut buffers, &())?;
        Ok(FLOATFOLD_OK)
    })
}

/// Frees a kernel. Null is ignored.
///
/// # Safety
/// `kernel` is null, or comes from `floatfold_new_kernel` and is not used again.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn floatfold_free_kernel(kernel: *mut FloatfoldKernel) {
    // SAFETY: the caller vouches that this is the box's last use.
    unsafe { free(kernel) }
}
