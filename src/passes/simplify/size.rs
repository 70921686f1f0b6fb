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
            if !matches!(inst.kind, Kind::Store | Kind::Chain(_) | Kind::Compute(_) | Kind::Exit(..)) {
                read.extend(out.operands(inst).iter().filter_map(|&operand| self.tracked(operand)));
            }
        }
        let (mut is_counted, mut waiting) = (vec![false; (end - start) as usize], roots.to_vec());
        let mut size = 0;
        for position in start..end {
            let (inst, mut operands) = (&out[position], out.operands_at(position));
            size += match inst.kind {
                Kind::Store
                    if let Some(variable) = self.tracked(operands[0])
                        && !read.contains(&variable) =>
                {
                    let pointer = self.memory.variables[variable as usize].pointer;
                    if pointer.as_local().is_some_and(|declared| declared >= start) {
                        continue;
                    }
                    operands = if stores == Stores::Count { operands } else { &operands[1..] };
                    u32::from(stores == Stores::Count)
                }
                kind if kind.is_control() => weight(kind),
                Kind::Store | Kind::Call | Kind::ComputeAndStore(_) | Kind::Parameter => 1,
                Kind::Other(_, Effect::Writes | Effect::Unknown) => 1,
                _ => continue,
            };
            is_counted[(position - start) as usize] = true;
            waiting.extend_from_slice(operands);
        }
        while let Some(operand) = waiting.pop() {
            if let Some(position) = operand.as_local().filter(|position| (start..end).contains(position))
                && !std::mem::replace(&mut is_counted[(position - start) as usize], true)
            {
                size += weight(out[position].kind);
                waiting.extend_from_slice(out.operands_at(position));
            }
        }
        self.steps += (end - start) / 8;
        size
    }
}
