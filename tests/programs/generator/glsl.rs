//! How GLSL spells types and values, and the declarations that all programs share.

use std::fmt::Write;

use fastrand::Rng;
use floatfold::number::{Scalar, Type};
use half::f16;

/// No float in a variable is larger, so that products are finite in f16 and fit every integer.
pub const FLOAT_LIMIT: f64 = 100.0;

pub fn vector(scalar: Scalar, length: usize) -> Type {
    Type::new(scalar, length, 1).unwrap()
}

pub fn name(ty: impl Into<Type>) -> String {
    let ty = ty.into();
    let (scalar, width) = (ty.scalar(), ty.scalar().width());
    match (scalar, ty.rows()) {
        (Scalar::Bool, 1) => "bool".into(),
        (Scalar::Bool, length) => format!("bvec{length}"),
        (_, 1) if scalar.is_float() => format!("float{width}_t"),
        (_, 1) if scalar.is_signed() => format!("int{width}_t"),
        (_, 1) => format!("uint{width}_t"),
        (_, length) => format!("{scalar}vec{length}"),
    }
}

/// A scalar, as GLSL and the command line write it and as Vulkan takes it.
#[derive(Clone)]
pub struct Literal {
    pub glsl: String,
    pub ty: Scalar,
    pub bits: u64,
}

impl Literal {
    pub fn integer(ty: Scalar, bits: u64) -> Self {
        let bits = bits & ty.mask();
        Self { glsl: format!("{}({bits:#x}UL)", name(ty)), ty, bits }
    }

    pub fn random(ty: Scalar, rng: &mut Rng) -> Self {
        if ty.is_float() {
            // Nothing between 0 and 0.1, so that no difference is subnormal in f16.
            let plain = [0.0, 1.0, -1.0, 0.5, 2.0, -2.5, 0.1, -0.3, 1.0 / 3.0, FLOAT_LIMIT];
            let any = (0.1 + 20.0 * rng.f64()) * if rng.bool() { 1.0 } else { -1.0 };
            let value = if rng.bool() { any } else { rng.choice(plain).unwrap() };
            let (bits, value) = match ty {
                Scalar::F16 => (f16::from_f64(value).to_bits().into(), f16::from_f64(value).into()),
                Scalar::F32 => ((value as f32).to_bits().into(), (value as f32).into()),
                _ => (value.to_bits(), value),
            };
            return Self { glsl: format!("{}({value:?}LF)", name(ty)), ty, bits };
        }
        let top = 1 << (ty.width() - 1);
        let choices = [0, 1, u64::MAX, top, top - 1, rng.u64(..8), rng.u64(..8).wrapping_neg(), rng.u64(..)];
        Self::integer(ty, rng.choice(choices).unwrap())
    }
}

/// Extensions, modes, buffers, the instructions that GLSL lacks, and `emit`, which adds a value to
/// the trace. Vulkan leaves the sign of zero free, so both zeros count as one.
pub fn prelude() -> String {
    let mut text = String::from(
        "#version 460
#extension GL_EXT_shader_explicit_arithmetic_types : require
#extension GL_EXT_spirv_intrinsics : require
#extension GL_EXT_control_flow_attributes : require
#extension GL_EXT_demote_to_helper_invocation : require
#extension GL_EXT_maximal_reconvergence : require
#extension GL_EXT_null_initializer : require
#extension GL_EXT_terminate_invocation : require
#extension GL_KHR_shader_subgroup_arithmetic : require
#extension GL_KHR_shader_subgroup_ballot : require
#extension GL_KHR_shader_subgroup_vote : require
spirv_execution_mode(capabilities = [4467], 4462, 16); // RoundingModeRTE
spirv_execution_mode(4462, 32);
spirv_execution_mode(4462, 64);
layout(binding = 0) readonly buffer Inputs { uvec2 inputs[]; };
layout(binding = 1) writeonly buffer Outputs { uint outputs[]; };
uint trace, slot;
",
    );
    for scalar in scalars() {
        let body = match scalar {
            Scalar::F16 => "x == 0.0hf ? 0u : uint(float16BitsToUint16(x))",
            Scalar::F32 => "x == 0.0 ? 0u : floatBitsToUint(x)",
            Scalar::F64 => "x == 0.0lf ? 0u : unpackDouble2x32(x).x + 7u * unpackDouble2x32(x).y",
            Scalar::I64 | Scalar::U64 => "uint(x) + 7u * uint(x >> 32)",
            _ => "uint(x)",
        };
        writeln!(text, "void emit({} x) {{ trace = trace * 31u + 1u + ({body}); }}", name(scalar)).unwrap();
        for length in 1..=4 {
            let t = name(vector(scalar, length));
            if length > 1 {
                let parts: String = (0..length).map(|index| format!("emit(x[{index}]); ")).collect();
                writeln!(text, "void emit({t} x) {{ {parts}}}").unwrap();
            }
            let mut declare = |number: &str, function: String| {
                writeln!(text, "spirv_instruction({number}) {function};").unwrap();
            };
            declare("id = 83", format!("{t} copy({t} x)"));
            if length > 1 {
                declare("id = 77", format!("{} extract({t} x, uint at)", name(scalar)));
                declare("id = 78", format!("{t} insert({t} x, {} part, uint at)", name(scalar)));
            }
            if scalar.is_float() {
                declare("set = \"GLSL.std.450\", id = 79", format!("{t} nmin({t} a, {t} b)"));
                declare("set = \"GLSL.std.450\", id = 80", format!("{t} nmax({t} a, {t} b)"));
                declare("set = \"GLSL.std.450\", id = 81", format!("{t} nclamp({t} x, {t} a, {t} b)"));
            } else if scalar.is_integer() {
                let twin = name(vector(other_sign(scalar), length));
                declare("id = 138", format!("{t} srem({t} a, {t} b)"));
                declare("id = 200", format!("{t} not_to_twin({twin} x)"));
                declare("id = 126", format!("{t} negate_to_twin({twin} x)"));
            }
        }
    }
    text
}

pub fn other_sign(scalar: Scalar) -> Scalar {
    Scalar::integer(scalar.width(), !scalar.is_signed()).unwrap()
}

/// The types that have arithmetic or logic.
pub fn scalars() -> Vec<Scalar> {
    Scalar::ALL.into_iter().filter(|ty| !ty.is_narrow()).collect()
}
