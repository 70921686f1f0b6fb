//! What a module offers and expects.

use std::ffi::c_char;

use super::arena::Arena;
use super::{FLOATFOLD_OK, FloatfoldType, array, check_pointer, guarded};
use crate::passes::reflect;
use crate::passes::reflection::{EntryPoint, Function, Member, SpecConstant, Variable};

/// Stands for a SpecId, a set or a binding that is not there.
pub const FLOATFOLD_NONE: u32 = 0xffffffff;

/// The interface of a module, as `floatfold info` lists it. Sizes are those for the specialization constants'
/// defaults. An array that is empty is null, and so is a debug name that the module lacks.
#[repr(C)]
#[derive(Debug)]
pub struct FloatfoldReflection {
    /// The major and minor version of SPIR-V.
    pub spirv_version: [u8; 2],
    /// The names of its capabilities.
    pub capabilities: *const *const c_char,
    /// How many those are.
    pub capability_count: usize,
    /// The names of its extensions.
    pub extensions: *const *const c_char,
    /// How many those are.
    pub extension_count: usize,
    /// Its entry points.
    pub entry_points: *const FloatfoldEntryPoint,
    /// How many those are.
    pub entry_point_count: usize,
    /// Its specialization constants, by SpecId. Several may share one.
    pub constants: *const FloatfoldConstant,
    /// How many those are.
    pub constant_count: usize,
    /// The variables that have a descriptor, by set and binding. Several may share one.
    pub bindings: *const FloatfoldVariable,
    /// How many those are.
    pub binding_count: usize,
    /// Its blocks of push constants.
    pub push_constants: *const FloatfoldVariable,
    /// How many those are.
    pub push_constant_count: usize,
    /// Its functions.
    pub functions: *const FloatfoldFunction,
    /// How many those are.
    pub function_count: usize,
}

/// An entry point.
#[repr(C)]
#[derive(Debug)]
pub struct FloatfoldEntryPoint {
    /// The name by which a pipeline chooses it.
    pub name: *const c_char,
    /// Its execution model, such as "GLCompute".
    pub model: *const c_char,
    /// The id of its function.
    pub function: u32,
    /// The size of its workgroups, or zeros if it has none.
    pub workgroup_size: [u32; 3],
    /// For each dimension, the SpecId that sets it, or `FLOATFOLD_NONE`.
    pub workgroup_spec_ids: [u32; 3],
    /// Its execution modes.
    pub modes: *const FloatfoldExecutionMode,
    /// How many those are.
    pub mode_count: usize,
}

/// An execution mode.
#[repr(C)]
#[derive(Debug)]
pub struct FloatfoldExecutionMode {
    /// Its name, such as "RoundingModeRTZ".
    pub name: *const c_char,
    /// Its operands. A constant is given by its value, a type by its width, and any other id as 0.
    pub operands: *const u32,
    /// How many those are.
    pub operand_count: usize,
}

/// A specialization constant.
#[repr(C)]
#[derive(Debug)]
pub struct FloatfoldConstant {
    /// Its SpecId.
    pub spec_id: u32,
    /// Its debug name.
    pub name: *const c_char,
    /// Its type. It has no rows if floatfold does not know it.
    pub ty: FloatfoldType,
    /// The bits of its default, zero-extended.
    pub default_bits: u64,
}

/// A buffer, an image, a sampler or a block of push constants.
#[repr(C)]
#[derive(Debug)]
pub struct FloatfoldVariable {
    /// Its id.
    pub id: u32,
    /// Its debug name.
    pub name: *const c_char,
    /// The debug name of its block.
    pub block: *const c_char,
    /// Its descriptor set, or `FLOATFOLD_NONE` for push constants.
    pub set: u32,
    /// Its binding, or `FLOATFOLD_NONE` for push constants.
    pub binding: u32,
    /// A `VkDescriptorType`, 0x7fffffff if it is not known, or `FLOATFOLD_NONE` for push constants.
    pub descriptor_type: u32,
    /// The number of its descriptors. It is 0 for an array that is sized at run time, and for push constants.
    pub descriptor_count: u32,
    /// 1 if the shader may read it.
    pub readable: u8,
    /// 1 if the shader may write it.
    pub writable: u8,
    /// The bytes up to the end of its last member, or to the start of an array that is sized at run time.
    pub size: u64,
    /// The scalars, vectors and matrices in its block. An array is listed by its first element.
    pub members: *const FloatfoldMember,
    /// How many those are.
    pub member_count: usize,
}

/// A scalar, vector, matrix or pointer in a block.
#[repr(C)]
#[derive(Debug)]
pub struct FloatfoldMember {
    /// Its place for `floatfold_add_uniform`: `Scene.lights[0].kind`, or without debug names `0:2+16`.
    pub name: *const c_char,
    /// Its offset in the block, in bytes.
    pub offset: u64,
    /// Its type. It has no rows for a pointer, or if floatfold does not know it.
    pub ty: FloatfoldType,
    /// 1 if `floatfold_add_uniform` can fix it.
    pub fixable: u8,
    /// 1 if it is a row-major matrix.
    pub row_major: u8,
    /// For a matrix, the bytes from one column to the next, or from one row to the next. Otherwise 0.
    pub matrix_stride: u32,
    /// The arrays that it is in, from the outermost.
    pub arrays: *const FloatfoldArray,
    /// How many those are.
    pub array_count: usize,
}

/// An array in a block.
#[repr(C)]
#[derive(Debug)]
pub struct FloatfoldArray {
    /// The number of its elements, or 0 if it is sized at run time.
    pub length: u32,
    /// The bytes from one element to the next.
    pub stride: u32,
}

/// A function.
#[repr(C)]
#[derive(Debug)]
pub struct FloatfoldFunction {
    /// Its id.
    pub id: u32,
    /// Its debug name, without the parameter types that glslang appends.
    pub name: *const c_char,
    /// The type of its result, such as `void`, `f32x3` or `u32[4]`.
    pub result: *const c_char,
    /// Its parameters.
    pub parameters: *const FloatfoldParameter,
    /// How many those are.
    pub parameter_count: usize,
    /// The number of its instructions.
    pub instructions: usize,
}

/// A parameter of a function.
#[repr(C)]
#[derive(Debug)]
pub struct FloatfoldParameter {
    /// Its debug name.
    pub name: *const c_char,
    /// Its type. That of a pointer ends in "*".
    pub ty: *const c_char,
}

/// Lists the entry points, specialization constants, bindings and functions of the module of `count` words.
/// Free the list with `floatfold_free_reflection`.
///
/// Returns `FLOATFOLD_OK` or `FLOATFOLD_ERROR`.
///
/// # Safety
/// `words` points to `count` words, and `reflection` to room for a pointer.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn floatfold_reflect(
    words: *const u32,
    count: usize,
    reflection: *mut *mut FloatfoldReflection,
) -> i32 {
    guarded(|| {
        check_pointer(reflection, "reflection")?;
        // SAFETY: the caller vouches for the words.
        let (module, mut arena) = (reflect(unsafe { array(words, count, "words") }?)?, Arena::default());
        let root = FloatfoldReflection {
            spirv_version: module.spirv_version.into(),
            capabilities: arena.map(&module.capabilities, |arena, name| arena.text(name)),
            capability_count: module.capabilities.len(),
            extensions: arena.map(&module.extensions, |arena, name| arena.text(name)),
            extension_count: module.extensions.len(),
            entry_points: arena.map(&module.entry_points, entry_point),
            entry_point_count: module.entry_points.len(),
            constants: arena.map(&module.constants, constant),
            constant_count: module.constants.len(),
            bindings: arena.map(&module.bindings, variable),
            binding_count: module.bindings.len(),
            push_constants: arena.map(&module.push_constants, variable),
            push_constant_count: module.push_constants.len(),
            functions: arena.map(&module.functions, function),
            function_count: module.functions.len(),
        };
        // SAFETY: the caller vouches for the room.
        unsafe { reflection.write(arena.hand_over(root)) };
        Ok(FLOATFOLD_OK)
    })
}

/// Frees a reflection and all that it points to. Null is ignored.
///
/// # Safety
/// `reflection` is null, or comes from `floatfold_reflect` and is not used again.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn floatfold_free_reflection(reflection: *mut FloatfoldReflection) {
    // SAFETY: the caller vouches for the reflection.
    unsafe { Arena::free(reflection) }
}

const UNKNOWN_TYPE: FloatfoldType = FloatfoldType { scalar: 0, rows: 0, columns: 0 };

fn entry_point(arena: &mut Arena, entry: &EntryPoint) -> FloatfoldEntryPoint {
    FloatfoldEntryPoint {
        name: arena.text(&entry.name),
        model: arena.text(&entry.model),
        function: entry.function,
        workgroup_size: entry.workgroup_size.unwrap_or_default(),
        workgroup_spec_ids: entry.workgroup_spec_ids.map(|id| id.unwrap_or(FLOATFOLD_NONE)),
        modes: arena.map(&entry.modes, |arena, mode| FloatfoldExecutionMode {
            name: arena.text(&mode.name),
            operands: arena.array(mode.operands.clone()),
            operand_count: mode.operands.len(),
        }),
        mode_count: entry.modes.len(),
    }
}

fn constant(arena: &mut Arena, constant: &SpecConstant) -> FloatfoldConstant {
    FloatfoldConstant {
        spec_id: constant.spec_id,
        name: arena.optional(constant.name.as_deref()),
        ty: constant.default.map_or(UNKNOWN_TYPE, |value| FloatfoldType::new(value.ty())),
        default_bits: constant.default.and_then(|value| value.component(0).ok()).unwrap_or(0),
    }
}

fn variable(arena: &mut Arena, variable: &Variable) -> FloatfoldVariable {
    let descriptor = variable.descriptor;
    let [set, binding, descriptor_type] =
        descriptor.map_or([FLOATFOLD_NONE; 3], |at| [at.set, at.binding, at.kind as u32]);
    FloatfoldVariable {
        id: variable.id,
        name: arena.optional(variable.name.as_deref()),
        block: arena.optional(variable.block.as_deref()),
        set,
        binding,
        descriptor_type,
        descriptor_count: descriptor.and_then(|at| at.count).unwrap_or(0),
        readable: variable.readable.into(),
        writable: variable.writable.into(),
        size: variable.size,
        members: arena.map(&variable.members, member),
        member_count: variable.members.len(),
    }
}

fn member(arena: &mut Arena, member: &Member) -> FloatfoldMember {
    FloatfoldMember {
        name: arena.text(&member.name),
        offset: member.offset,
        ty: member.ty.map_or(UNKNOWN_TYPE, FloatfoldType::new),
        fixable: member.fixable.into(),
        row_major: member.row_major.into(),
        matrix_stride: member.matrix_stride.unwrap_or(0),
        arrays: arena.map(&member.arrays, |_, array| FloatfoldArray {
            length: array.length.unwrap_or(0),
            stride: array.stride,
        }),
        array_count: member.arrays.len(),
    }
}

fn function(arena: &mut Arena, function: &Function) -> FloatfoldFunction {
    FloatfoldFunction {
        id: function.id,
        name: arena.optional(function.name.as_deref()),
        result: arena.text(&function.result),
        parameters: arena.map(&function.parameters, |arena, parameter| FloatfoldParameter {
            name: arena.optional(parameter.name.as_deref()),
            ty: arena.text(&parameter.ty),
        }),
        parameter_count: function.parameters.len(),
        instructions: function.instructions,
    }
}
