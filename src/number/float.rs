//! The classes of float types. The public traits name a class, and sealed ones do its work.

use half::{bf16, f16};

use super::cpu::{Chunk, Cpu, LANES, portable};
use super::narrow::{f4e2m1, f6e2m3, f6e3m2, f8e4m3, f8e5m2, f8e8m0, mxint8};
use super::{Element, Format, Rounding};

/// A float of any format: the [convertible](ConvertibleFloat) ones, and the microscaling types
/// [`f6e2m3`], [`f6e3m2`], [`f4e2m1`], [`f8e8m0`] and [`mxint8`], which are only decoded.
pub trait AnyFloat: Widen {}

/// A float that conversions give: a [`Float`], [`bf16`], [`f8e4m3`] or [`f8e5m2`].
pub trait ConvertibleFloat: AnyFloat + Narrow {}

/// [`f16`](struct@f16), `f32` or `f64`: the floats that have arithmetic.
pub trait Float: ConvertibleFloat {
    /// The number of significant bits.
    const PRECISION: u32 = Self::FORMAT.precision;
    /// The exponent of the largest finite values.
    const MAX_EXPONENT: i32 = Self::FORMAT.bias();
    /// The bits of -0.
    const SIGN_BIT: u64 = Self::FORMAT.sign_bit();
    /// The bits of the least normal value.
    const LEAST_NORMAL_BITS: u64 = Self::FORMAT.least_normal_bits();
    /// The bits of positive infinity.
    const INFINITY_BITS: u64 = Self::FORMAT.infinity_bits().unwrap();
    /// The bits of every computed NaN.
    const NAN_BITS: u64 = Self::FORMAT.nan_bits().unwrap();
}

/// [`f16`](struct@f16) or `f32`: the widths for which GLSL defines its transcendental functions.
pub trait ShortFloat: Float<Work = f32> {}

/// How a float becomes a number that the hardware computes with.
pub trait Widen: Element {
    const FORMAT: Format = Self::TYPE.format().unwrap();

    /// The hardware type that holds each of its values.
    type Work: Native;

    fn widen(self, cpu: impl Cpu) -> Self::Work;

    #[inline(always)]
    fn widen_chunk(cpu: impl Cpu, chunk: &Chunk<Self::Bits>) -> impl Fn(usize) -> Self::Work {
        move |lane| Self::from_raw(chunk[lane]).widen(cpu)
    }
}

/// The way back.
pub trait Narrow: Widen {
    /// Whether `Work` holds any product exactly. bfloat16 has the bits to spare, but not the range.
    const HAS_ROOM: bool = Self::FORMAT.leaves_room_in(Self::Work::FORMAT);

    fn narrow(cpu: impl Cpu, work: Self::Work, rounding: Rounding) -> Self;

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

impl<F: Widen> AnyFloat for F {}
impl<F: Narrow> ConvertibleFloat for F {}
impl Float for f16 {}
impl Float for f32 {}
impl Float for f64 {}
impl ShortFloat for f16 {}
impl ShortFloat for f32 {}

impl Widen for f16 {
    type Work = f32;

    #[inline(always)]
    fn widen(self, cpu: impl Cpu) -> f32 {
        cpu.widen(self.to_bits())
    }

    #[inline(always)]
    fn widen_chunk(cpu: impl Cpu, chunk: &Chunk<u16>) -> impl Fn(usize) -> f32 {
        let wide = cpu.widen_chunk(chunk);
        move |lane| wide[lane]
    }
}

impl Narrow for f16 {
    #[inline(always)]
    fn narrow(cpu: impl Cpu, work: f32, rounding: Rounding) -> Self {
        Self::from_bits(cpu.narrow(work, rounding))
    }

    #[inline(always)]
    fn narrow_chunk(cpu: impl Cpu, work: &Chunk<f32>, rounding: Rounding, out: &mut Chunk<u16>) {
        cpu.narrow_chunk(work, rounding, out);
    }
}

macro_rules! natives {
    ($($ty:ty: $fma:ident),*) => {$(
        impl Widen for $ty {
            type Work = Self;

            #[inline(always)]
            fn widen(self, _: impl Cpu) -> Self {
                self
            }
        }

        impl Narrow for $ty {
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

/// The formats for which no instruction is used. No rounding mode applies to them.
macro_rules! by_descriptor {
    (decoded: $($decoded:ty),*; convertible: $($convertible:ty),*) => {
        $(impl Widen for $decoded {
            type Work = f32;

            #[inline(always)]
            fn widen(self, _: impl Cpu) -> f32 {
                portable::widen(Self::FORMAT, self.word() as u32)
            }
        })*

        $(impl Narrow for $convertible {
            #[inline(always)]
            fn narrow(_: impl Cpu, work: f32, _: Rounding) -> Self {
                Self::from_word(portable::narrow(Self::FORMAT, work, Rounding::Rte).into())
            }
        })*
    };
}

by_descriptor! {
    decoded: bf16, f8e4m3, f8e5m2, f6e2m3, f6e3m2, f4e2m1, f8e8m0, mxint8;
    convertible: bf16, f8e4m3, f8e5m2
}
