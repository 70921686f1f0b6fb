//! AArch64, where NEON, fused multiply-add and f16 conversions are always present.

use std::arch::aarch64::{float32x4_t, uint16x4_t};
use std::arch::asm;

use bytemuck::must_cast;

use super::{Chunk, Cpu, LANES};
use crate::number::Rounding;
use crate::number::round::Side;

/// Any AArch64 CPU.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Neon;

/// The result of one instruction with one operand.
macro_rules! instruction {
    ($assembly:literal, $operand:expr) => {{
        let (operand, result);
        operand = $operand;
        // SAFETY: every AArch64 CPU has the instruction, which touches only its operands.
        unsafe { asm!($assembly, lateout(vreg) result, in(vreg) operand, options(pure, nomem, nostack)) };
        result
    }};
}

impl Cpu for Neon {
    const FUSES: bool = true;

    #[inline(always)]
    fn detect() -> Option<Self> {
        Some(Self)
    }

    #[inline(always)]
    fn widen(self, half: u16) -> f32 {
        instruction!("fcvt {:s}, {:h}", half)
    }

    #[inline(always)]
    fn narrow(self, value: f32, rounding: Rounding) -> u16 {
        let nearest: u16 = instruction!("fcvt {:h}, {:s}", value);
        Side::of_value(self.widen(nearest), value).step(nearest, rounding)
    }

    #[inline(always)]
    fn widen_chunk(self, halves: &Chunk<u16>) -> Chunk<f32> {
        let mut values = [0.0; LANES];
        for (to, from) in values.as_chunks_mut::<4>().0.iter_mut().zip(halves.as_chunks::<4>().0) {
            let wide: float32x4_t = instruction!("fcvtl {:v}.4s, {:v}.4h", must_cast::<_, uint16x4_t>(*from));
            *to = must_cast(wide);
        }
        values
    }

    #[inline(always)]
    fn narrow_chunk(self, values: &Chunk<f32>, rounding: Rounding, halves: &mut Chunk<u16>) {
        for (to, from) in halves.as_chunks_mut::<4>().0.iter_mut().zip(values.as_chunks::<4>().0) {
            let half: uint16x4_t = instruction!("fcvtn {:v}.4h, {:v}.4s", must_cast::<_, float32x4_t>(*from));
            *to = must_cast(half);
        }
        let nearest = self.widen_chunk(halves);
        for lane in 0..LANES {
            halves[lane] = Side::of_value(nearest[lane], values[lane]).step(halves[lane], rounding);
        }
    }
}
