//! AVX-512 names the direction in each instruction, so IEEE 754's basic operations need no residual there.

use std::arch::x86_64::*;

use bytemuck::{cast_slice, cast_slice_mut, must_cast};

use super::lane::{Bits, Output, Stored, Wide, gather};
use super::run::{Columns, by_direction, chunks};
use crate::number::cpu::{Avx512, Chunk, LANES, with_immediate};
use crate::number::{Element, Float, Native, Rounding, Scalar};

/// An operation that the hardware rounds correctly.
#[derive(Clone, Copy)]
pub enum Basic {
    Add,
    Multiply,
    Divide,
    FusedMultiplyAdd,
    SquareRoot,
}

impl Basic {
    /// The results in one vector of lanes.
    #[inline(always)]
    fn vector<W: Native>(self, _: Avx512, [a, b, c]: [[u8; 64]; 3], rounding: Rounding) -> [u8; 64] {
        macro_rules! either {
            ($single:ident, $double:ident: $($operand:ident),*) => {
                // SAFETY: an `Avx512` proves that the CPU has these instructions.
                with_immediate!(rounding, DIRECTION => unsafe {
                    const QUIETLY: i32 = DIRECTION | _MM_FROUND_NO_EXC;
                    match W::TYPE {
                        Scalar::F32 => must_cast($single::<QUIETLY>($(must_cast($operand)),*)),
                        _ => must_cast($double::<QUIETLY>($(must_cast($operand)),*)),
                    }
                })
            };
        }
        match self {
            Self::Add => either!(_mm512_add_round_ps, _mm512_add_round_pd: a, b),
            Self::Multiply => either!(_mm512_mul_round_ps, _mm512_mul_round_pd: a, b),
            Self::Divide => either!(_mm512_div_round_ps, _mm512_div_round_pd: a, b),
            Self::FusedMultiplyAdd => either!(_mm512_fmadd_round_ps, _mm512_fmadd_round_pd: a, b, c),
            Self::SquareRoot => either!(_mm512_sqrt_round_ps, _mm512_sqrt_round_pd: a),
        }
    }

    /// Its kernel, for any direction but nearest. Narrowing an f32 in the same direction is harmless.
    #[inline(always)]
    pub fn run<F: Float>(self, cpu: Avx512, Columns { operands: [a, b, c], results, rounding }: Columns) {
        let results = cast_slice_mut::<_, F::Bits>(results).as_chunks_mut::<LANES>().0;
        let count = results.len();
        let (a, b, c) = (chunks::<F>(a, count), chunks::<F>(b, count), chunks::<F>(c, count));
        by_direction(
            true,
            rounding,
            #[inline(always)]
            |rounding| {
                for index in 0..count {
                    let mut work = widened::<F>(cpu, &a[index]);
                    let others = (widened::<F>(cpu, &b[index]), widened::<F>(cpu, &c[index]));
                    let (b, c) = (cast_slice(&others.0).as_chunks().0, cast_slice(&others.1).as_chunks().0);
                    let vectors = cast_slice_mut(&mut work).as_chunks_mut().0;
                    for at in 0..vectors.len() {
                        vectors[at] = self.vector::<F::Work>(cpu, [vectors[at], b[at], c[at]], rounding);
                    }
                    Wide::<F>::store_chunk(
                        cpu,
                        #[inline(always)]
                        |lane| Wide::<F>(F::Work::from_raw(work[lane])).settle(Rounding::Rte),
                        rounding,
                        &mut results[index],
                    );
                }
            },
        );
    }
}

#[inline(always)]
fn widened<F: Float>(cpu: Avx512, chunk: &Chunk<F::Bits>) -> Chunk<Bits<F::Work>> {
    let lanes = F::widen_chunk(cpu, chunk);
    gather(
        #[inline(always)]
        |lane| lanes(lane).raw(),
    )
}

/// Leaves the kernel of the primitive `$name` early, if AVX-512 can do its work.
macro_rules! shortcut {
    (add, $($rest:tt)*) => { shortcut!(@Add, $($rest)*) };
    (multiply, $($rest:tt)*) => { shortcut!(@Multiply, $($rest)*) };
    (divide, $($rest:tt)*) => { shortcut!(@Divide, $($rest)*) };
    (fused_multiply_add, $($rest:tt)*) => { shortcut!(@FusedMultiplyAdd, $($rest)*) };
    (square_root, $($rest:tt)*) => { shortcut!(@SquareRoot, $($rest)*) };
    ($name:ident, $($rest:tt)*) => {};
    (@$basic:ident, $float:ty, $level:ident, $columns:ident) => {
        if let $crate::number::cpu::InstructionSet::Avx512(cpu) = $level.0
            && $columns.rounding != Rounding::Rte
        {
            use $crate::{number::cpu::Cpu, primitive::directed::Basic};
            return cpu.enter(#[inline(always)] || Basic::$basic.run::<$float>(cpu, $columns));
        }
    };
}

pub(super) use shortcut;
