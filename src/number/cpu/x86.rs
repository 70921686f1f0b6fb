//! x86-64: AVX-512, AVX2, and single F16C and FMA instructions for scalars.

use std::arch::asm;
use std::arch::x86_64::*;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use bytemuck::must_cast;

use super::{Chunk, Cpu, LANES};
use crate::number::{Element, Native, Rounding, Scalar};

/// Evaluates `$work` with `$immediate` as the constant by which instructions know a direction.
macro_rules! with_immediate {
    ($rounding:expr, $immediate:ident => $work:expr) => {
        with_immediate!($rounding, $immediate => $work; Rte 0, Rtn 1, Rtp 2, Rtz 3)
    };
    ($rounding:expr, $immediate:ident => $work:expr; $($direction:ident $code:literal),*) => {
        match $rounding {$(
            Rounding::$direction => {
                const $immediate: i32 = $code;
                $work
            }
        )*}
    };
}

pub(crate) use with_immediate;

/// Detects features, and compiles work for them.
macro_rules! features {
    ($($feature:tt),*) => {
        const FUSES: bool = true;

        #[inline(always)]
        fn detect() -> Option<Self> {
            // Scalar calls ask every time, so the answer takes one load.
            static FOUND: AtomicBool = AtomicBool::new(false);
            #[cold]
            fn look() -> bool {
                let found = $(is_x86_feature_detected!($feature))&&*;
                if found {
                    FOUND.store(true, Relaxed);
                }
                found
            }
            (FOUND.load(Relaxed) || look()).then_some(Self(()))
        }

        #[inline(always)]
        fn enter<R>(self, work: impl FnOnce() -> R) -> R {
            $(#[target_feature(enable = $feature)])*
            fn compiled<R>(work: impl FnOnce() -> R) -> R {
                work()
            }
            // SAFETY: `self` comes from `detect`, which found these features.
            unsafe { compiled(work) }
        }
    };
}

macro_rules! vector_sets {
    ($($(#[$doc:meta])* $name:ident: [$($feature:tt),*], $lanes:literal, $widen:ident, $narrow:ident;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub struct $name(());

        impl Cpu for $name {
            const HAS_WIDE_VECTORS: bool = true;

            features!($($feature),*);

            #[inline(always)]
            fn widen_chunk(self, halves: &Chunk<u16>) -> Chunk<f32> {
                let mut values = [0.0; LANES];
                let (from, to) = (halves.as_chunks::<$lanes>().0, values.as_chunks_mut::<$lanes>().0);
                for vector in 0..LANES / $lanes {
                    // SAFETY: `self` proves that the CPU has the instruction.
                    to[vector] = must_cast(unsafe { $widen(must_cast(from[vector])) });
                }
                values
            }

            #[inline(always)]
            fn narrow_chunk(self, values: &Chunk<f32>, rounding: Rounding, halves: &mut Chunk<u16>) {
                let (from, to) = (values.as_chunks::<$lanes>().0, halves.as_chunks_mut::<$lanes>().0);
                with_immediate!(rounding, DIRECTION => for vector in 0..LANES / $lanes {
                    // SAFETY: `self` proves that the CPU has the instruction.
                    to[vector] = must_cast(unsafe { $narrow::<DIRECTION>(must_cast(from[vector])) });
                })
            }
        }
    )*};
}

vector_sets! {
    /// x86-64-v4.
    Avx512: ["avx512f", "avx512bw", "avx512cd", "avx512dq", "avx512vl", "popcnt", "lzcnt"],
        16, _mm512_cvtph_ps, _mm512_cvtps_ph;
    /// x86-64-v3.
    Avx2: ["avx2", "fma", "f16c", "popcnt", "lzcnt"], 8, _mm256_cvtph_ps, _mm256_cvtps_ph;
}

/// F16C and FMA, one scalar at a time.
///
/// Intrinsics would need a call into a function compiled for them, which costs more than the
/// arithmetic. Assembly inlines into callers that were built for any x86-64.
#[derive(Clone, Copy)]
pub struct Host(());

/// Runs one instruction that reads and writes registers alone.
macro_rules! instruction {
    ($($assembly:tt)*) => {
        // SAFETY: a `Host` proves that the CPU has the instruction, which touches only its operands.
        unsafe { asm!($($assembly)*, options(pure, nomem, nostack, preserves_flags)) }
    };
}

impl Cpu for Host {
    features!("fma", "f16c");

    #[inline(always)]
    fn fma32(self, a: f32, b: f32, mut c: f32) -> f32 {
        instruction!("vfmadd231ss {}, {}, {}", inout(xmm_reg) c, in(xmm_reg) a, in(xmm_reg) b);
        c
    }

    #[inline(always)]
    fn fma64(self, a: f64, b: f64, mut c: f64) -> f64 {
        instruction!("vfmadd231sd {}, {}, {}", inout(xmm_reg) c, in(xmm_reg) a, in(xmm_reg) b);
        c
    }

    /// The instruction keeps the rest of its target register. With a target other than its operand, which a
    /// compiler may choose, each call would wait for the one before.
    #[inline(always)]
    fn sqrt<W: Native>(self, x: W) -> W {
        let (mut single, mut double) = (f32::from_word(x.word()), f64::from_word(x.word()));
        if W::TYPE == Scalar::F32 {
            instruction!("vsqrtss {0}, {0}, {0}", inout(xmm_reg) single);
            return W::from_word(single.word());
        }
        instruction!("vsqrtsd {0}, {0}, {0}", inout(xmm_reg) double);
        W::from_word(double.word())
    }

    #[inline(always)]
    fn widen(self, half: u16) -> f32 {
        let mut register = f32::from_bits(half.into());
        instruction!("vcvtph2ps {0}, {0}", inout(xmm_reg) register);
        register
    }

    #[inline(always)]
    fn narrow(self, mut register: f32, rounding: Rounding) -> u16 {
        with_immediate!(rounding, DIRECTION => {
            instruction!("vcvtps2ph {0}, {0}, {1}", inout(xmm_reg) register, const DIRECTION)
        });
        register.to_bits() as u16
    }
}
