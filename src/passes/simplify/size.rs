//! Estimates how many SPIR-V instructions the end of the output will come to.

use rustc_hash::FxHashSet;

use super::Simplifier;
use crate::ir::{Effect, Kind, Operand, Position, Target};

/// What to make of stores to the tracked variables from before the measured code.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Stores {
    Count,
    /// They go once the variable's loads have gone, but the stored values stay.
    Ignore,
}

/// Roughly how many SPIR-V instructions one of this kind is written as.
pub(super) fn weight(kind: Kind) -> u32 {
    match kind {
        Kind::If(_) | Kind::Loop | Kind::Block => 3,
        Kind::Switch | Kind::Exit(_, Some(_)) => 2,
        // These often share a block with what is next to them.
        Kind::Else | Kind::Continuing | Kind::Exit(Target::Next, None) => 0,
        Kind::Removed | Kind::Other(_, Effect::Debug) => 0,
        _ => 1,
    }
}

impl Simplifier<'_> {
    /// The size of the output from `start` on, without what neither a side effect nor one of `roots` needs.
    pub(super) fn size(&mut self, start: Position, roots: &[Operand], stores: Stores) -> u32 {
        let (out, end) = (&self.out, self.out.end());
        let mut read = FxHashSet::default();
        for inst in &out.insts[start as usize..] {
            if matches!(inst.kind, Kind::Load | Kind::Call | Kind::ComputeAndStore(_) | Kind::Other(..)) {
                for &operand in out.operands(inst) {
                    self.tracked(operand).inspect(|&variable| _ = read.insert(variable));
                }
            }
        }
        let (mut is_counted, mut waiting) = (vec![false; (end - start) as usize], Vec::with_capacity(64));
        let mut need = |operands: &[Operand], waiting: &mut Vec<Position>| {
            for used in operands.iter().filter_map(|operand| operand.as_local()) {
                if let Some(is_counted @ false) = is_counted.get_mut(used.wrapping_sub(start) as usize) {
                    *is_counted = true;
                    waiting.push(used);
                }
            }
        };
        need(roots, &mut waiting);
        for position in start..end {
            match out[position].kind {
                Kind::Store
                    if let [pointer, rest @ ..] = out.operands_at(position)
                        && let Some(variable) = self.tracked(*pointer)
                        && !read.contains(&variable) =>
                {
                    let declared = self.memory.variables[variable as usize].pointer.as_local();
                    match stores {
                        _ if declared >= Some(start) => {}
                        Stores::Count => need(&[Operand::local(position)], &mut waiting),
                        Stores::Ignore => need(rest, &mut waiting),
                    }
                }
                Kind::Compute(_) | Kind::Replicate | Kind::Variable | Kind::Load | Kind::Chain(_) => {}
                Kind::Phi | Kind::Removed | Kind::Other(_, Effect::None | Effect::Reads | Effect::Debug) => {}
                _ => need(&[Operand::local(position)], &mut waiting),
            }
        }
        let mut size = 0;
        while let Some(position) = waiting.pop() {
            size += weight(out[position].kind);
            need(out.operands_at(position), &mut waiting);
        }
        self.steps += (end - start) / 8;
        size
    }
}
