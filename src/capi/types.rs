//! C's spelling of opcodes, types, values and controls. Every number that comes in is checked.

use std::mem::transmute;

use super::Failure;
use crate::eval::{Encoding, Op};
use crate::number::{Controls, Denorm, Rounding, Scalar, Type, Undefined, Value};

/// Add this to the number of a GLSL.std.450 instruction. A core opcode is its own number.
pub const FLOATFOLD_GLSL: u32 = 0x10000;
/// Add this to the opcode of a conversion to a float8 that is decorated
/// SaturatedToLargestFloat8NormalConversionEXT.
pub const FLOATFOLD_SATURATE: u32 = 0x40000000;

/// A truth value: 0 or 1, in one byte.
pub const FLOATFOLD_BOOL: u8 = 0;
/// An unsigned integer of 8 bits.
pub const FLOATFOLD_U8: u8 = 1;
/// A signed integer of 8 bits.
pub const FLOATFOLD_I8: u8 = 2;
/// An unsigned integer of 16 bits.
pub const FLOATFOLD_U16: u8 = 3;
/// A signed integer of 16 bits.
pub const FLOATFOLD_I16: u8 = 4;
/// An unsigned integer of 32 bits.
pub const FLOATFOLD_U32: u8 = 5;
/// A signed integer of 32 bits.
pub const FLOATFOLD_I32: u8 = 6;
/// An unsigned integer of 64 bits.
pub const FLOATFOLD_U64: u8 = 7;
/// A signed integer of 64 bits.
pub const FLOATFOLD_I64: u8 = 8;
/// An IEEE 754 float of 16 bits.
pub const FLOATFOLD_F16: u8 = 9;
/// An IEEE 754 float of 32 bits.
pub const FLOATFOLD_F32: u8 = 10;
/// An IEEE 754 float of 64 bits.
pub const FLOATFOLD_F64: u8 = 11;
/// bfloat16.
pub const FLOATFOLD_BF16: u8 = 12;
/// The float8 with 4 exponent bits.
pub const FLOATFOLD_F8E4M3: u8 = 13;
/// The float8 with 5 exponent bits.
pub const FLOATFOLD_F8E5M2: u8 = 14;
/// The 6-bit float with 2 exponent bits, in the low bits of one byte.
pub const FLOATFOLD_F6E2M3: u8 = 15;
/// The 6-bit float with 3 exponent bits, in the low bits of one byte.
pub const FLOATFOLD_F6E3M2: u8 = 16;
/// The 4-bit float, in the low bits of one byte.
pub const FLOATFOLD_F4E2M1: u8 = 17;
/// The scale of a microscaling block.
pub const FLOATFOLD_F8E8M0: u8 = 18;
/// The microscaling integer.
pub const FLOATFOLD_MXINT8: u8 = 19;

/// Round to nearest, ties to even. The four directions are numbered as SPIR-V's FPRoundingMode.
pub const FLOATFOLD_RTE: u8 = 0;
/// Round toward zero.
pub const FLOATFOLD_RTZ: u8 = 1;
/// Round toward positive infinity.
pub const FLOATFOLD_RTP: u8 = 2;
/// Round toward negative infinity.
pub const FLOATFOLD_RTN: u8 = 3;

/// Keep subnormals.
pub const FLOATFOLD_PRESERVE: u8 = 0;
/// Flush subnormals to zero.
pub const FLOATFOLD_FLUSH: u8 = 1;

/// A scalar, vector or matrix type.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct FloatfoldType {
    /// The components' type, from `FLOATFOLD_BOOL` to `FLOATFOLD_MXINT8`.
    pub scalar: u8,
    /// The length of a vector, up to 16, or of a matrix's column; 1 for a scalar.
    pub rows: u8,
    /// The number of a matrix's columns; otherwise 1.
    pub columns: u8,
}

/// A scalar, vector or matrix. A matrix lists its components column by column.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct FloatfoldValue {
    /// Its type.
    pub ty: FloatfoldType,
    /// Each component's bits. Those beyond its width are ignored, and are 0 in a result.
    pub bits: [u64; 16],
    /// For each component 0, or the code of the reason that it is undefined. `OpUndef` is 1.
    pub undefined: [u8; 16],
}

/// The float controls of one width.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct FloatfoldMode {
    /// From `FLOATFOLD_RTE` to `FLOATFOLD_RTN`.
    pub rounding: u8,
    /// `FLOATFOLD_PRESERVE` or `FLOATFOLD_FLUSH`.
    pub denorm: u8,
}

/// An instruction's modes and decorations. All zeros rounds to nearest, keeps subnormals and wraps.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct FloatfoldControls {
    /// The mode of 16-bit floats.
    pub f16: FloatfoldMode,
    /// The mode of 32-bit floats.
    pub f32: FloatfoldMode,
    /// The mode of 64-bit floats.
    pub f64: FloatfoldMode,
    /// The NoSignedWrap decoration, unless 0.
    pub no_signed_wrap: u8,
    /// The NoUnsignedWrap decoration, unless 0.
    pub no_unsigned_wrap: u8,
}

/// A number that stands for nothing, and what it should have stood for.
#[derive(Debug, thiserror::Error)]
#[error("{0} is not {1}")]
pub(super) struct Unknown(u32, &'static str);

/// The choice with this number.
#[inline(always)]
pub(super) fn numbered<T: Copy>(choices: &[T], number: u8, what: &'static str) -> Result<T, Unknown> {
    choices.get(usize::from(number)).copied().ok_or(Unknown(number.into(), what))
}

/// The opcode, and whether it saturates.
#[inline(always)]
pub(super) fn op(opcode: u32) -> Result<(Op, bool), Unknown> {
    let (plain, number) = (opcode & !FLOATFOLD_SATURATE, opcode as u16);
    let encoding = if plain < FLOATFOLD_GLSL { Encoding::Core(number) } else { Encoding::Glsl(number) };
    let found = Op::from_encoding(encoding).filter(|_| plain < 2 * FLOATFOLD_GLSL);
    Ok((found.ok_or(Unknown(opcode, "an opcode that floatfold evaluates"))?, plain != opcode))
}

/// The opcode, and everything besides its operands that decides its result.
#[inline(always)]
pub(super) fn instruction(opcode: u32, controls: FloatfoldControls) -> Result<(Op, Controls), Unknown> {
    let (op, saturate) = op(opcode)?;
    Ok((op, controls.check()?.with(saturate)))
}

#[inline(always)]
pub(super) fn scalar(number: u8) -> Result<Scalar, Unknown> {
    numbered(&Scalar::ALL, number, "a scalar type")
}

impl FloatfoldType {
    pub(super) fn new(ty: Type) -> Self {
        Self { scalar: ty.scalar() as u8, rows: ty.rows() as u8, columns: ty.columns() as u8 }
    }

    pub(super) fn read(&self) -> Result<Type, Failure> {
        let (rows, columns) = (self.rows.into(), self.columns.into());
        Type::new(scalar(self.scalar)?, rows, columns)
            .ok_or_else(|| format!("no type has {rows} rows and {columns} columns").into())
    }
}

impl FloatfoldValue {
    pub(super) fn read(&self) -> Result<Value, Failure> {
        Ok(Value::from_fn(self.ty.read()?, |index| match self.undefined[index] {
            0 => Ok(self.bits[index]),
            code => Err(Undefined::from_code(code).unwrap_or(Undefined::Operand)),
        }))
    }

    pub(super) fn new(value: &Value) -> Self {
        let mut written = Self { ty: FloatfoldType::new(value.ty()), bits: [0; 16], undefined: [0; 16] };
        for (index, component) in value.components().enumerate() {
            match component {
                Ok(bits) => written.bits[index] = bits,
                Err(reason) => written.undefined[index] = reason as u8,
            }
        }
        written
    }
}

/// The bytes of a [`FloatfoldControls`], each within its range. As one word they stay in a register,
/// which saves a scalar call more time than its arithmetic takes.
#[derive(Clone, Copy)]
pub(super) struct CheckedControls(u64);

impl FloatfoldControls {
    #[inline(always)]
    pub(super) fn check(self) -> Result<CheckedControls, Unknown> {
        const USED: u64 = u64::from_ne_bytes([3, 1, 3, 1, 3, 1, 1, 1]);
        let word = self.word();
        if word & !USED == 0 { Ok(CheckedControls(word)) } else { self.check_each() }
    }

    #[inline(always)]
    fn word(self) -> u64 {
        // SAFETY: it is eight bytes without padding.
        unsafe { transmute::<Self, u64>(self) }
    }

    #[cold]
    fn check_each(self) -> Result<CheckedControls, Unknown> {
        for mode in [self.f16, self.f32, self.f64] {
            numbered(&Rounding::ALL, mode.rounding, "a rounding mode")?;
            numbered(&Denorm::ALL, mode.denorm, "a denorm mode")?;
        }
        let (no_signed_wrap, no_unsigned_wrap) = (self.no_signed_wrap.min(1), self.no_unsigned_wrap.min(1));
        Ok(CheckedControls(Self { no_signed_wrap, no_unsigned_wrap, ..self }.word()))
    }
}

impl CheckedControls {
    #[inline(always)]
    pub fn with(self, saturate: bool) -> Controls {
        #[repr(C, packed)]
        struct Bytes(u64, bool);
        // SAFETY: `Controls` is `repr(C)` with the fields of `FloatfoldControls` in the same order and
        // then `saturate`, and each byte has been checked to be a `Rounding`, a `Denorm` or a `bool`.
        unsafe { transmute::<Bytes, Controls>(Bytes(self.0, saturate)) }
    }
}
