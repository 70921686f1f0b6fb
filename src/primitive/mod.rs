//! The lane functions: the only code that computes a result.
//!
//! Each is plain Rust over one lane, defined for every input and free of branches on data, so that
//! it serves as a scalar function and, in a loop, as a SIMD kernel. None flushes or rounds: a float
//! result is a [`Real`](crate::number::round::Real), which `run` rounds. `opcodes.toml` lists them.

mod arithmetic;
mod convert;
#[cfg(target_arch = "x86_64")]
mod directed;
mod elementary;
mod exact;
mod integer;
mod lane;
mod remainder;
mod roots;
mod run;

pub(crate) use arithmetic::two_sum;
pub(crate) use generated::*;
pub(crate) use run::{Columns, Kernel};

use crate::number::Rounding;

/// The lane functions, as the instruction set `C` runs them.
#[derive(Clone, Copy)]
struct Alu<C> {
    cpu: C,
    /// The result will be rounded to nearest, so its side need not be found. Compilers see that for
    /// themselves, except where a fused multiply-add is a library call.
    only_nearest: bool,
    /// The first operand is [common](lane::Operand::is_common), and so is that of every lane that runs beside it.
    is_common: bool,
}

impl<C> Alu<C> {
    #[inline(always)]
    fn new(cpu: C, rounding: Rounding, is_common: bool) -> Self {
        Self { cpu, only_nearest: rounding == Rounding::Rte, is_common }
    }
}

mod generated {
    use std::convert::identity;

    #[cfg(target_arch = "x86_64")]
    use super::directed::shortcut;
    use super::run::{self, Columns, Kernel, entry_points};
    use crate::number::cpu::on_level;
    use crate::number::*;

    include!(concat!(env!("OUT_DIR"), "/primitives.rs"));
}
