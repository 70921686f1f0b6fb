//! The little that differs between CPUs: f16 conversions and fused multiply-add.
//!
//! Lane functions are plain Rust. [`on_level!`] compiles a loop over such lanes
//! once for each instruction set and picks one at run time.

#[cfg(target_arch = "aarch64")]
mod arm;
pub mod portable;
#[cfg(target_arch = "x86_64")]
mod x86;

use std::{fmt, str::FromStr};

#[cfg(target_arch = "aarch64")]
pub use arm::{Neon, Neon as Host};
#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
pub use portable::Portable as Host;
pub use portable::{Fallback, Portable};
#[cfg(target_arch = "x86_64")]
pub(crate) use x86::with_immediate;
#[cfg(target_arch = "x86_64")]
pub use x86::{Avx2, Avx512, Host};

use super::{Native, Rounding, UnknownName, Widen, f16};

/// The number of lanes that a batch kernel takes at a time.
pub const LANES: usize = 64;

/// What a batch kernel takes at a time.
pub type Chunk<T> = [T; LANES];

/// A proof that the CPU has an instruction set, and that set's way to do what plain Rust cannot.
pub trait Cpu: Copy {
    /// Whether to work out the rare cases that an estimate leaves open, or only to flag them.
    const IS_FALLBACK: bool = false;

    /// Whether `mul_add` is one instruction inside [`enter`](Self::enter).
    const FUSES: bool = false;

    /// Whether it takes four or more f64 at a time, so that a long formula without branches beats a scalar one.
    const HAS_WIDE_VECTORS: bool = false;

    /// The proof, if this CPU has the instruction set.
    fn detect() -> Option<Self>;

    /// Runs `work`, which must be `#[inline(always)]`, compiled for this instruction set.
    #[inline(always)]
    fn enter<R>(self, work: impl FnOnce() -> R) -> R {
        work()
    }

    /// `a * b + c`, rounded once.
    #[inline(always)]
    fn fma32(self, a: f32, b: f32, c: f32) -> f32 {
        if Self::FUSES { a.mul_add(b, c) } else { libm::fmaf(a, b, c) }
    }

    /// `a * b + c`, rounded once.
    #[inline(always)]
    fn fma64(self, a: f64, b: f64, c: f64) -> f64 {
        if Self::FUSES { a.mul_add(b, c) } else { libm::fma(a, b, c) }
    }

    /// The nearest square root.
    #[inline(always)]
    fn sqrt<W: Native>(self, x: W) -> W {
        x.sqrt()
    }

    /// The value of an f16.
    #[inline(always)]
    fn widen(self, half: u16) -> f32 {
        portable::widen(f16::FORMAT, half.into())
    }

    /// Rounds to f16. A NaN must be the canonical one.
    #[inline(always)]
    fn narrow(self, value: f32, rounding: Rounding) -> u16 {
        portable::narrow(f16::FORMAT, value, rounding)
    }

    /// [`widen`](Self::widen) in every lane.
    #[inline(always)]
    fn widen_chunk(self, halves: &Chunk<u16>) -> Chunk<f32> {
        let mut values = [0.0; LANES];
        for lane in 0..LANES {
            values[lane] = self.widen(halves[lane]);
        }
        values
    }

    /// [`narrow`](Self::narrow) in every lane.
    #[inline(always)]
    fn narrow_chunk(self, values: &Chunk<f32>, rounding: Rounding, halves: &mut Chunk<u16>) {
        for lane in 0..LANES {
            halves[lane] = self.narrow(values[lane], rounding);
        }
    }
}

/// An instruction set that this machine has, for the batch path. Every level gives the same bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Level(pub(crate) InstructionSet);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum InstructionSet {
    #[cfg(target_arch = "x86_64")]
    Avx512(Avx512),
    #[cfg(target_arch = "x86_64")]
    Avx2(Avx2),
    #[cfg(target_arch = "aarch64")]
    Neon(Neon),
    Portable(Portable),
}

impl Level {
    /// Every level that this machine has, fastest first.
    pub fn available() -> impl Iterator<Item = Self> {
        let sets = [
            #[cfg(target_arch = "x86_64")]
            Avx512::detect().map(InstructionSet::Avx512),
            #[cfg(target_arch = "x86_64")]
            Avx2::detect().map(InstructionSet::Avx2),
            #[cfg(target_arch = "aarch64")]
            Neon::detect().map(InstructionSet::Neon),
            Portable::detect().map(InstructionSet::Portable),
        ];
        sets.into_iter().flatten().map(Self)
    }
}

impl Default for Level {
    /// The fastest level that this machine has.
    fn default() -> Self {
        Self::available().next().unwrap_or(Self(InstructionSet::Portable(Portable)))
    }
}

impl fmt::Display for Level {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self.0 {
            #[cfg(target_arch = "x86_64")]
            InstructionSet::Avx512(_) => "avx512",
            #[cfg(target_arch = "x86_64")]
            InstructionSet::Avx2(_) => "avx2",
            #[cfg(target_arch = "aarch64")]
            InstructionSet::Neon(_) => "neon",
            InstructionSet::Portable(_) => "portable",
        })
    }
}

impl FromStr for Level {
    type Err = UnknownName;

    fn from_str(name: &str) -> Result<Self, UnknownName> {
        UnknownName::choose(name, "a level that this machine has", &Self::available().collect::<Vec<_>>())
    }
}

/// Evaluates `$work` compiled for a [`Level`], with `$cpu` bound to its [`Cpu`].
macro_rules! on_level {
    ($level:expr, $cpu:pat => $work:expr) => {{
        use $crate::number::cpu::{Cpu, InstructionSet};
        match $level.0 {
            #[cfg(target_arch = "x86_64")]
            InstructionSet::Avx512(cpu) => on_level!(@enter cpu, $cpu => $work),
            #[cfg(target_arch = "x86_64")]
            InstructionSet::Avx2(cpu) => on_level!(@enter cpu, $cpu => $work),
            #[cfg(target_arch = "aarch64")]
            InstructionSet::Neon(cpu) => on_level!(@enter cpu, $cpu => $work),
            InstructionSet::Portable(cpu) => on_level!(@enter cpu, $cpu => $work),
        }
    }};
    (@enter $proof:ident, $cpu:pat => $work:expr) => {{
        let $cpu = $proof;
        Cpu::enter($proof, #[inline(always)] || $work)
    }};
}

pub(crate) use on_level;
