//! A function's blocks: where each ends, where it branches to, and which of them dominate the one being read.

use std::ops::Range;

use smallvec::SmallVec;

use super::decode::mark_of;
use crate::ir::{Module, Operand, Target};
use crate::spirv::{At, Binary, Class, Error, FunctionWords, Id, Instruction, Opcode};

/// A block's place in the order of the input.
pub(super) type Index = u32;

pub(super) struct Block {
    pub label: Id,
    /// What stands between its label and its merge instruction or terminator.
    pub code: Range<At>,
    /// Its merge instruction, or zero.
    pub merge: At,
    pub terminator: At,
    /// The open construct that it is a place of, by its depth.
    pub role: Option<(usize, Target)>,
    pub is_read: bool,
    /// The blocks whose branch to it has been read, but for a back edge.
    pub predecessors: SmallVec<[Index; 4]>,
    dominator: Index,
    depth: u32,
    /// Whether it dominates the block that is being read.
    pub dominates: bool,
}

pub(super) struct Blocks {
    pub all: Vec<Block>,
    pub current: Index,
}

fn is_terminator(opcode: Opcode) -> bool {
    use Opcode::*;
    matches!(opcode, Branch | BranchConditional | Switch | Return | ReturnValue | Unreachable | Kill)
        || matches!(opcode, TerminateInvocation | TerminateRayKHR | IgnoreIntersectionKHR | EmitMeshTasksEXT)
}

/// Whether an instruction may stand between blocks: a line, or a debug record of any set.
pub(super) fn is_record(binary: &Binary, words: Instruction<'_>) -> bool {
    mark_of(binary, words).is_some()
        || words.opcode() == Opcode::ExtInst && binary.class(words[3]) != Class::Glsl
}

/// The default and then each case of a switch, with the words of its value.
pub(super) fn cases<'a>(
    module: &Module,
    words: Instruction<'a>,
) -> impl Iterator<Item = (&'a [u32], Id)> + use<'a> {
    let ty = module.input.binary.definition(words[1]).ty();
    let width = 1 + usize::from(module.types.scalar(ty).is_some_and(|ty| ty.width() > 32));
    let cases = words.tail(3).chunks_exact(width + 1).map(move |case| (&case[..width], case[width]));
    std::iter::once((&[][..], words[2])).chain(cases)
}

impl Blocks {
    /// Splits a function, and notes each label's block in `locals`.
    pub fn new(
        binary: &Binary,
        function: &FunctionWords,
        locals: &mut [Operand],
        marks: &mut usize,
    ) -> Result<Self, Error> {
        let ends = function.labels.iter().skip(1).copied().chain([function.range.end - 1]);
        let mut all = Vec::with_capacity(function.labels.len());
        for (&start, end) in function.labels.iter().zip(ends) {
            let label = binary.get(start);
            locals[label[1] as usize] = Operand::literal(all.len() as u32);
            let first = start + label.len() as At;
            let (mut merge, mut terminator, mut is_closed) = (0, 0, false);
            for (at, words) in binary.instructions(first..end) {
                if is_record(binary, words) {
                    *marks += usize::from(mark_of(binary, words).is_some());
                    continue;
                }
                if is_closed {
                    return Err(binary.invalid(at, "it stands outside a block"));
                }
                let is_branch =
                    matches!(words.opcode(), Opcode::Branch | Opcode::BranchConditional | Opcode::Switch);
                if merge != 0 && !is_branch {
                    return Err(binary.invalid(merge, "it does not stand right before a branch"));
                }
                if matches!(words.opcode(), Opcode::SelectionMerge | Opcode::LoopMerge) {
                    merge = at;
                }
                (terminator, is_closed) = (at, is_terminator(words.opcode()));
            }
            // An instruction that the grammar lacks may be a terminator.
            if !is_closed && binary.get(terminator).is_known() {
                return Err(binary.invalid(end, "the block before it has no terminator"));
            }
            all.push(Block {
                label: label[1],
                code: first..if merge == 0 { terminator } else { merge },
                merge,
                terminator,
                role: None,
                is_read: false,
                predecessors: SmallVec::new(),
                dominator: 0,
                depth: 0,
                dominates: false,
            });
        }
        Ok(Self { all, current: 0 })
    }

    /// Makes a block the current one for the first time. `from` is its only predecessor, unless it has noted some.
    pub fn enter(&mut self, block: Index, from: Index) {
        let predecessors = std::mem::take(&mut self[block].predecessors);
        // Later blocks lie deeper, so from the last one on, the walks together go up the tree only once.
        let common =
            predecessors.into_iter().rev().reduce(|a, b| self.common_dominator(a, b)).unwrap_or(from);
        if block != 0 {
            self.return_to(common);
            self[block].depth = self[common].depth + 1;
        }
        (self[block].dominator, self[block].dominates, self[block].is_read) = (common, true, true);
        self.current = block;
    }

    /// Makes a block that has been read the current one again.
    pub fn return_to(&mut self, block: Index) {
        let common = self.common_dominator(self.current, block);
        for (mut walk, dominates) in [(self.current, false), (block, true)] {
            while walk != common {
                self[walk].dominates = dominates;
                walk = self[walk].dominator;
            }
        }
        self.current = block;
    }

    fn common_dominator(&self, mut a: Index, mut b: Index) -> Index {
        while a != b {
            let deeper = if self[a].depth > self[b].depth { &mut a } else { &mut b };
            *deeper = self[*deeper].dominator;
        }
        a
    }
}

impl std::ops::Index<Index> for Blocks {
    type Output = Block;

    fn index(&self, index: Index) -> &Block {
        &self.all[index as usize]
    }
}

impl std::ops::IndexMut<Index> for Blocks {
    fn index_mut(&mut self, index: Index) -> &mut Block {
        &mut self.all[index as usize]
    }
}
