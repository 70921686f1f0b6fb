//! The Rust types that stand for SPIR-V's scalars.

use bytemuck::{NoUninit, Pod};
use half::{bf16, f16};
use num_traits::{PrimInt, WrappingAdd, WrappingMul, WrappingSub};

use super::narrow::{f4e2m1, f6e2m3, f6e3m2, f8e4m3, f8e5m2, f8e8m0, mxint8};
use super::{Scalar, Value};

pub trait Sealed {}

/// `bool`, an integer of 8 to 64 bits, or a float of [any format](super::AnyFloat).
pub trait Element: Sealed + NoUninit + Default + Send + Sync {
    /// The same type as a run-time value.
    const TYPE: Scalar;

    /// The unsigned integer of the same size.
    type Bits: Int + Pod;

    /// The value with these bits.
    fn from_raw(bits: Self::Bits) -> Self;

    /// Its bits.
    fn raw(self) -> Self::Bits;

    /// The value with the low bits of `word`.
    fn from_word(word: u64) -> Self;

    /// Its bits, zero-extended.
    fn word(self) -> u64;
}

/// An integer of 8 to 64 bits. Evaluators take signedness from the opcode, never from this type.
pub trait Int: Element + PrimInt + WrappingAdd + WrappingSub + WrappingMul {
    /// Its bits, sign-extended.
    #[inline(always)]
    fn signed_word(self) -> i64 {
        let unused = 64 - Self::TYPE.width();
        (self.word() << unused) as i64 >> unused
    }
}

macro_rules! elements {
    ($($ty:ty: $scalar:ident, $bits:ty, $from_raw:expr;)*) => {$(
        impl Sealed for $ty {}

        impl Element for $ty {
            const TYPE: Scalar = Scalar::$scalar;
            type Bits = $bits;

            #[inline(always)]
            fn from_raw(bits: $bits) -> Self {
                $from_raw(bits)
            }

            #[inline(always)]
            fn raw(self) -> $bits {
                bytemuck::must_cast(self)
            }

            #[inline(always)]
            fn from_word(word: u64) -> Self {
                Self::from_raw(word as $bits)
            }

            #[inline(always)]
            fn word(self) -> u64 {
                self.raw().into()
            }
        }

        impl From<$ty> for Value {
            #[inline]
            fn from(element: $ty) -> Self {
                Self::from_bits(Scalar::$scalar, element.word())
            }
        }
    )*};
}

elements! {
    bool: Bool, u8, |bits: u8| bits & 1 != 0;
    u8: U8, u8, u8::from;
    i8: I8, u8, u8::cast_signed;
    u16: U16, u16, u16::from;
    i16: I16, u16, u16::cast_signed;
    u32: U32, u32, u32::from;
    i32: I32, u32, u32::cast_signed;
    u64: U64, u64, u64::from;
    i64: I64, u64, u64::cast_signed;
    f16: F16, u16, f16::from_bits;
    f32: F32, u32, f32::from_bits;
    f64: F64, u64, f64::from_bits;
    bf16: BF16, u16, bf16::from_bits;
    f8e4m3: F8E4M3, u8, f8e4m3::from_bits;
    f8e5m2: F8E5M2, u8, f8e5m2::from_bits;
    f6e2m3: F6E2M3, u8, f6e2m3::from_bits;
    f6e3m2: F6E3M2, u8, f6e3m2::from_bits;
    f4e2m1: F4E2M1, u8, f4e2m1::from_bits;
    f8e8m0: F8E8M0, u8, f8e8m0::from_bits;
    mxint8: MXInt8, u8, mxint8::from_bits;
}

impl<T: Element + PrimInt + WrappingAdd + WrappingSub + WrappingMul> Int for T {}
