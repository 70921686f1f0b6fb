//! The Rust types that stand for SPIR-V's scalars.

use bytemuck::{NoUninit, Pod};
use half::f16;
use num_traits::{PrimInt, WrappingAdd, WrappingMul, WrappingSub};

use super::cpu::{Chunk, Cpu, LANES};
use super::{Rounding, Scalar, Value};

pub trait Sealed {}

/// `bool`, an integer of 8 to 64 bits, [`f16`](struct@f16), `f32` or `f64`.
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

/// [`f16`](struct@f16), `f32` or `f64`.
pub trait Float: Element {
    /// The number of significant bits.
    const PRECISION: u32;
    /// The exponent of the largest finite values.
    const MAX_EXPONENT: i32 = (1 << (Self::TYPE.width() - Self::PRECISION - 1)) - 1;
    /// The bits of -0.
    const SIGN_BIT: u64 = 1 << (Self::TYPE.width() - 1);
    /// The bits of the least normal value.
    const LEAST_NORMAL_BITS: u64 = 1 << (Self::PRECISION - 1);
    /// The bits of positive infinity.
    const INFINITY_BITS: u64 = Self::SIGN_BIT - Self::LEAST_NORMAL_BITS;
    /// The bits of every computed NaN.
    const NAN_BITS: u64 = Self::INFINITY_BITS | Self::LEAST_NORMAL_BITS >> 1;
    /// Whether `Work` is wider, so that it holds any product exactly.
    #[doc(hidden)]
    const HAS_ROOM: bool = Self::PRECISION < Self::Work::PRECISION;

    /// The hardware type in which it is computed.
    #[doc(hidden)]
    type Work: Native;

    #[doc(hidden)]
    fn widen(self, cpu: impl Cpu) -> Self::Work;

    #[doc(hidden)]
    fn narrow(cpu: impl Cpu, work: Self::Work, rounding: Rounding) -> Self;

    #[doc(hidden)]
    #[inline(always)]
    fn widen_chunk(cpu: impl Cpu, chunk: &Chunk<Self::Bits>) -> impl Fn(usize) -> Self::Work {
        move |lane| Self::from_raw(chunk[lane]).widen(cpu)
    }

    #[doc(hidden)]
    #[inline(always)]
    fn narrow_chunk(
        cpu: impl Cpu,
        work: &Chunk<Self::Work>,
        rounding: Rounding,
        out: &mut Chunk<Self::Bits>,
    ) {
        for lane in 0..LANES {
            out[lane] = Self::narrow(cpu, work[lane], rounding).raw();
        }
    }
}

/// [`f16`](struct@f16) or `f32`: the widths for which GLSL defines its transcendental functions.
pub trait ShortFloat: Float<Work = f32> {}

/// A float type that the hardware computes in.
pub trait Native: Float<Work = Self> + num_traits::Float + Into<f64> {
    /// The nearest value.
    fn nearest(value: f64) -> Self;

    /// `a * b + c`, rounded once.
    fn fma(cpu: impl Cpu, a: Self, b: Self, c: Self) -> Self;

    /// Two to a power within the normal range.
    #[inline(always)]
    fn power_of_two(exponent: i32) -> Self {
        Self::from_word(u64::from((exponent + Self::MAX_EXPONENT) as u32) << (Self::PRECISION - 1))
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
}

impl<T: Element + PrimInt + WrappingAdd + WrappingSub + WrappingMul> Int for T {}

impl Float for f16 {
    const PRECISION: u32 = f16::MANTISSA_DIGITS;
    type Work = f32;

    #[inline(always)]
    fn widen(self, cpu: impl Cpu) -> f32 {
        cpu.widen(self.to_bits())
    }

    #[inline(always)]
    fn narrow(cpu: impl Cpu, work: f32, rounding: Rounding) -> Self {
        Self::from_bits(cpu.narrow(work, rounding))
    }

    #[inline(always)]
    fn widen_chunk(cpu: impl Cpu, chunk: &Chunk<u16>) -> impl Fn(usize) -> f32 {
        let wide = cpu.widen_chunk(chunk);
        move |lane| wide[lane]
    }

    #[inline(always)]
    fn narrow_chunk(cpu: impl Cpu, work: &Chunk<f32>, rounding: Rounding, out: &mut Chunk<u16>) {
        cpu.narrow_chunk(work, rounding, out);
    }
}

macro_rules! natives {
    ($($ty:ty: $fma:ident),*) => {$(
        impl Float for $ty {
            const PRECISION: u32 = <$ty>::MANTISSA_DIGITS;
            type Work = Self;

            #[inline(always)]
            fn widen(self, _: impl Cpu) -> Self {
                self
            }

            #[inline(always)]
            fn narrow(_: impl Cpu, work: Self, _: Rounding) -> Self {
                work
            }
        }

        impl Native for $ty {
            #[inline(always)]
            fn nearest(value: f64) -> Self {
                value as Self
            }

            #[inline(always)]
            fn fma(cpu: impl Cpu, a: Self, b: Self, c: Self) -> Self {
                cpu.$fma(a, b, c)
            }
        }
    )*};
}

natives!(f32: fma32, f64: fma64);

impl ShortFloat for f16 {}
impl ShortFloat for f32 {}
