//! The oracle on runs of consecutive 32-bit inputs, quick enough for sweeps of 2^32.
//!
//! An input is two 16-bit operands, or one of 32 bits. All modes of an opcode are computed together, because
//! they share most of the work.

mod arithmetic;
mod directions;
mod narrow;

pub(crate) use narrow::narrow;

use super::arms::{self, Evaluation, Lane, Yield};
use crate::{
    eval::Op,
    number::{Controls, Scalar, Type, Value},
};

/// The inputs `high << 16 | low`, for `length` values of `low` from `first` on.
#[derive(Clone, Copy)]
pub(crate) struct Run {
    pub high: u16,
    pub first: u16,
    pub length: usize,
}

impl Run {
    #[inline]
    fn low(self, lane: usize) -> u16 {
        self.first.wrapping_add(lane as u16)
    }
}

/// The results of a run under one set of controls.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Columns {
    pub controls: Controls,
    /// For each result, its lanes at their natural width, little-endian. Undefined lanes are zero.
    pub results: Vec<Vec<u8>>,
    /// The number of each lane's reason, or zero.
    pub undefined: Vec<u8>,
}

impl Columns {
    pub fn new(controls: Controls, results: &[Scalar], length: usize) -> Self {
        let results = results.iter().map(|ty| vec![0; length * ty.size()]).collect();
        Self { controls, results, undefined: vec![0; length] }
    }

    fn set_halves(&mut self, halves: &[u16]) {
        for (bytes, half) in self.results[0].as_chunks_mut().0.iter_mut().zip(halves) {
            *bytes = half.to_le_bytes();
        }
    }
}

/// Fills each of `outputs` with `op`'s results. Returns false if the opcode has no bulk path.
pub(crate) fn evaluate(op: Op, run: Run, outputs: &mut [Columns]) -> bool {
    if op == Op::QuantizeToF16 {
        for output in outputs {
            for (lane, bytes) in output.results[0].as_chunks_mut().0.iter_mut().enumerate() {
                let x = u64::from(run.high) << 16 | u64::from(run.low(lane));
                *bytes = (super::convert::quantize(x) as u32).to_le_bytes();
            }
        }
        return true;
    }
    arithmetic::evaluate(op, run, outputs)
        || directions::evaluate(op, run, outputs)
        || outputs.iter_mut().all(|output| arms::apply(op, Loop { run, output }))
}

/// Runs a binary opcode's own arm in a loop, which the compiler specialises for 16 bits.
struct Loop<'a> {
    run: Run,
    output: &'a mut Columns,
}

impl Evaluation for Loop<'_> {
    type Output = bool;

    fn controls(&self) -> Controls {
        self.output.controls
    }

    fn scalar(&self, _: usize) -> Scalar {
        Scalar::U16
    }

    fn to(&self) -> Type {
        Scalar::U16.into()
    }

    #[inline(always)]
    fn each<const N: usize, L: Lane>(self, arm: impl Fn([u64; N]) -> L) -> bool {
        if N != 2 {
            return false;
        }
        let Self { run, output } = self;
        let at =
            |lane| arm(std::array::from_fn(|i| if i == 0 { run.high } else { run.low(lane) }.into())).bits();
        let (first, rest) = output.results.split_first_mut().expect("every opcode has a result");
        if L::YIELD == Yield::Truth {
            for (lane, byte) in first.iter_mut().enumerate() {
                *byte = at(lane).unwrap_or_default()[0] as u8;
            }
            return true;
        }
        for (lane, (bytes, code)) in first.as_chunks_mut().0.iter_mut().zip(&mut output.undefined).enumerate()
        {
            let result = at(lane);
            *bytes = (result.unwrap_or_default()[0] as u16).to_le_bytes();
            *code = result.err().map_or(0, |reason| reason as u8);
        }
        if L::YIELD == Yield::Pair {
            for (lane, bytes) in rest[0].as_chunks_mut().0.iter_mut().enumerate() {
                *bytes = (at(lane).unwrap_or_default()[1] as u16).to_le_bytes();
            }
        }
        true
    }

    fn whole(self, _: impl FnOnce(&[Value], Self) -> Value) -> bool {
        false
    }
}
