//! What a module offers and expects: entry points, specialization constants, bindings and functions.
//!
//! Sizes that depend on specialization constants are given for those constants' defaults.

mod declarations;
mod reader;
mod variables;

use std::fmt;

pub(super) use declarations::{Declarations, Resource};
pub use reader::reflect;
pub(crate) use reader::specialized;

use crate::number::{Type, Value};

/// The interface of a module. [`reflect`] gives it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Reflection {
    /// The major and minor version of SPIR-V.
    pub spirv_version: (u8, u8),
    /// The names of its capabilities. One that is newer than the grammar is a number.
    pub capabilities: Vec<String>,
    /// The names of its extensions.
    pub extensions: Vec<String>,
    /// Its entry points.
    pub entry_points: Vec<EntryPoint>,
    /// Its specialization constants, by SpecId. Several may share one.
    pub constants: Vec<SpecConstant>,
    /// The variables that have a descriptor, by set and binding. Several may share one.
    pub bindings: Vec<Variable>,
    /// Its blocks of push constants.
    pub push_constants: Vec<Variable>,
    /// Its functions.
    pub functions: Vec<Function>,
}

/// An entry point.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct EntryPoint {
    /// The name by which a pipeline chooses it.
    pub name: String,
    /// Its execution model, such as `GLCompute`.
    pub model: String,
    /// The id of its function.
    pub function: u32,
    /// Its execution modes.
    pub modes: Vec<ExecutionMode>,
    /// The size of its workgroups, if it has them. The `WorkgroupSize` built-in overrides the modes.
    pub workgroup_size: Option<[u32; 3]>,
    /// For each dimension of that size, the SpecId that sets it.
    pub workgroup_spec_ids: [Option<u32>; 3],
}

/// An execution mode.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct ExecutionMode {
    /// Its name, such as `RoundingModeRTZ`. One that is newer than the grammar is a number.
    pub name: String,
    /// Its operands. A constant is given by its value, a type by its width, and any other id as 0.
    pub operands: Vec<u32>,
}

/// A specialization constant.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct SpecConstant {
    /// Its SpecId.
    pub spec_id: u32,
    /// Its debug name.
    pub name: Option<String>,
    /// Its default, which also gives its type. `None` if floatfold does not know the type.
    pub default: Option<Value>,
}

/// A variable that the application provides: a buffer, an image, a sampler or the push constants.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Variable {
    /// Its id.
    pub id: u32,
    /// Its debug name.
    pub name: Option<String>,
    /// The debug name of its block.
    pub block: Option<String>,
    /// Where it is bound. Push constants have no descriptor.
    pub descriptor: Option<Descriptor>,
    /// Whether the shader may read it: false if it or all of its members are `NonReadable`.
    pub readable: bool,
    /// Whether the shader may write it.
    pub writable: bool,
    /// The bytes up to the end of its last member, or to the start of an array that is sized at run time.
    pub size: u64,
    /// The scalars, vectors and matrices in its block. An array is listed by its first element.
    pub members: Vec<Member>,
}

/// A place in a descriptor set.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Descriptor {
    /// The set.
    pub set: u32,
    /// The binding.
    pub binding: u32,
    /// What is bound there.
    pub kind: DescriptorKind,
    /// How many are bound there. `None` for an array that is sized at run time.
    pub count: Option<u32>,
}

/// What a descriptor refers to. The numbers are those of `VkDescriptorType`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize), serde(rename_all = "kebab-case"))]
#[non_exhaustive]
#[repr(u32)]
#[allow(missing_docs, reason = "the names are Vulkan's")]
pub enum DescriptorKind {
    Sampler = 0,
    CombinedImageSampler = 1,
    SampledImage = 2,
    StorageImage = 3,
    UniformTexelBuffer = 4,
    StorageTexelBuffer = 5,
    UniformBuffer = 6,
    StorageBuffer = 7,
    InputAttachment = 10,
    AccelerationStructure = 1_000_150_000,
    Other = 0x7fff_ffff,
}

impl fmt::Display for DescriptorKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Sampler => "sampler",
            Self::CombinedImageSampler => "combined image sampler",
            Self::SampledImage => "sampled image",
            Self::StorageImage => "storage image",
            Self::UniformTexelBuffer => "uniform texel buffer",
            Self::StorageTexelBuffer => "storage texel buffer",
            Self::UniformBuffer => "uniform buffer",
            Self::StorageBuffer => "storage buffer",
            Self::InputAttachment => "input attachment",
            Self::AccelerationStructure => "acceleration structure",
            Self::Other => "resource",
        })
    }
}

/// A scalar, vector, matrix or pointer in a block.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Member {
    /// What a [`Place`](super::Place) calls it: `Scene.lights[0].kind`, or without debug names `0:2+16`.
    pub name: String,
    /// Its offset in the block, in bytes.
    pub offset: u64,
    /// Its type. `None` for a pointer, or a type that floatfold does not know.
    #[cfg_attr(feature = "serde", serde(rename = "type"))]
    pub ty: Option<Type>,
    /// The arrays that it is in, from the outermost.
    pub arrays: Vec<Array>,
    /// For a matrix, the bytes from one column to the next, or from one row to the next if it is row-major.
    pub matrix_stride: Option<u32>,
    /// Whether it is a row-major matrix.
    pub row_major: bool,
    /// Whether [`Options::uniforms`](super::Options::uniforms) can fix it.
    pub fixable: bool,
}

/// An array in a block.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Array {
    /// The number of its elements. `None` if it is sized at run time.
    pub length: Option<u32>,
    /// The bytes from one element to the next.
    pub stride: u32,
}

/// A function.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Function {
    /// Its id.
    pub id: u32,
    /// Its debug name, without the parameter types that glslang appends.
    pub name: Option<String>,
    /// The type of its result, such as `void`, `f32x3`, `u32[4]` or a struct's name.
    pub result: String,
    /// Its parameters.
    pub parameters: Vec<Parameter>,
    /// The number of its instructions.
    pub instructions: usize,
}

/// A parameter of a function.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Parameter {
    /// Its debug name.
    pub name: Option<String>,
    /// Its type. That of a pointer ends in `*`.
    #[cfg_attr(feature = "serde", serde(rename = "type"))]
    pub ty: String,
}
