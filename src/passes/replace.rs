//! Replaces the instructions whose results propagation found by constants.

use ::spirv::MemoryAccess;

use super::Folder;
use super::compute::{Computed, compute};
use super::propagate::Facts;
use crate::spirv::{Cfg, Id, Inst, Known, Module, Opcode};

/// Tells whether anything changed. Positions stay as they are.
pub(super) fn replace_constants(
    folder: &mut Folder<'_>,
    cfg: &Cfg,
    facts: &Facts,
    body: &mut [Inst],
) -> bool {
    let mut changed = false;
    // The header of a loop that ran is not visited; such a loop is replaced as a whole.
    for block in cfg.blocks.iter().filter(|block| facts.states[block.start as usize].is_visited) {
        let mut line = Inst::NONE;
        for position in block.positions() {
            if !facts.states[position].was_known && !folder.module.has_marks && !folder.options.explain {
                continue;
            }
            let inst = body[position];
            let words = folder.module.get(inst);
            let (id, known) = (words.result(), folder.constants.of(words.result()));
            if folder.is_line(words) {
                line = inst;
            }
            if known == Known::NOTHING && !facts.states[position].was_known && !folder.options.explain {
                continue;
            }
            let operation = folder.module.operation(words);
            let (is_operation, pointer) =
                (operation.is_some(), operation.and_then(|operation| operation.pointer));
            let is_declarable = folder.is_declarable(known);
            let computed = match operation.filter(|_| pointer.is_some() || !is_declarable) {
                Some(operation) => compute(
                    &folder.module,
                    &mut folder.constants,
                    &mut folder.results,
                    folder.modes,
                    &operation,
                ),
                None => Computed::default(),
            };
            if !is_declarable || pointer.is_some() && !folder.is_declarable(computed.stored) {
                if is_operation {
                    folder.note_left(inst, line, &computed);
                }
                continue;
            }
            folder.note_fold(inst, line, known, computed.stored);
            folder.make_constant(id);
            body[position] = pointer.map_or(Inst::NONE, |pointer| {
                let stored = folder.constant(computed.stored);
                store(&mut folder.module, pointer, stored)
            });
            changed = true;
        }
        if block.is_loop() && folder.budget.exhausted.contains(&block.label) {
            folder.note_long_loop(block.label, line);
        }
    }
    changed
}

/// A store through a physical pointer has to state its alignment.
fn store(module: &mut Module, pointer: Id, value: Id) -> Inst {
    let is_physical = module.is_physical_pointer(module.type_of(pointer));
    match module.types.get(module.type_of(value)).value.filter(|_| is_physical) {
        Some(ty) => module
            .add(Opcode::Store, &[pointer, value, MemoryAccess::ALIGNED.bits(), ty.scalar().size() as u32]),
        None => module.add(Opcode::Store, &[pointer, value]),
    }
}
