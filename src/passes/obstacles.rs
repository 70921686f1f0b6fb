//! Remembers why loops could not be run, to tell whether it is worth trying them again.

use crate::spirv::{Cfg, Inst, Module, Opcode};

/// For each such loop, instructions of which any one is enough to stop it.
#[derive(Default)]
pub(super) struct Obstacles {
    instructions: Vec<Inst>,
    /// Where each loop's instructions end.
    ends: Vec<usize>,
}

impl Obstacles {
    pub fn add(&mut self, inst: Inst) {
        self.instructions.push(inst);
    }

    /// Closes the list of one loop. An empty one stands for a reason that any change may remove.
    pub fn end_loop(&mut self) {
        self.ends.push(self.instructions.len());
    }

    /// Whether all the obstacles of some loop have been removed.
    pub fn cleared_for_a_loop(&self, module: &Module, cfg: &Cfg, body: &[Inst]) -> bool {
        let exists = |id| cfg.position(id).is_some_and(|at| body[at] != Inst::NONE);
        let remains = |&inst: &Inst| match module.get(inst) {
            words if words.has_result() => exists(words.result()),
            // It may also have gone with a selection around it, and its targets with it.
            words if matches!(words.opcode(), Opcode::BranchConditional | Opcode::Switch) => exists(words[2]),
            words => words.opcode() != Opcode::Branch,
        };
        let starts = std::iter::once(&0).chain(&self.ends);
        starts.zip(&self.ends).any(|(&start, &end)| !self.instructions[start..end].iter().any(remains))
    }
}
