//! Joins a block to the one before it where only that one leads to it, and drops line records that say nothing.

use super::Folder;
use crate::spirv::{Cfg, Flags, Inst, Module, Opcode, targets};

/// Tells whether anything changed. `cfg` may be from before blocks were removed.
pub(super) fn merge_blocks(folder: &mut Folder<'_>, cfg: &Cfg, body: &mut [Inst]) -> bool {
    let module = &folder.module;
    let is_present = |index: &usize| body[cfg.blocks[*index].start as usize] != Inst::NONE;
    let blocks: Vec<_> = (0..cfg.blocks.len()).filter(is_present).collect();
    // How often each block is named by a branch; being named by a merge instruction rules it out.
    let mut mentions = vec![0u8; cfg.blocks.len()];
    let mut mention = |block: usize, times| mentions[block] = mentions[block].saturating_add(times);
    for block in blocks.iter().map(|&index| &cfg.blocks[index]) {
        targets(module, module.get(body[block.last as usize]))
            .filter_map(|label| cfg.block(label))
            .for_each(|to| mention(to, 1));
        if block.is_loop() {
            mention(block.continuing as usize, 2);
        }
        if block.is_loop() || block.is_selection() && body[block.last as usize - 1] != Inst::NONE {
            mention(block.merge as usize, 2);
        }
    }

    let (mut changed, mut merged) = (false, false);
    let mut marks = Marks::default();
    for (order, &index) in blocks.iter().enumerate() {
        let (block, module) = (&cfg.blocks[index], &folder.module);
        let before = order.checked_sub(1).map(|before| &cfg.blocks[blocks[before]]).filter(|before| {
            let branch = module.get(body[before.last as usize]);
            branch.opcode() == Opcode::Branch && branch[1] == block.label && !before.is_loop()
        });
        match before.filter(|_| mentions[index] == 1 && !module.flags(block.label).any(Flags::PINNED)) {
            Some(before)
                if cfg.phis(module, body, index).next().is_none()
                    && marks.are_renewed(module, &body[block.positions()]) =>
            {
                body[before.last as usize] = Inst::NONE;
                body[block.start as usize] = Inst::NONE;
                folder.alias(block.label, before.label);
                merged = true;
            }
            _ => marks = Marks::default(),
        }
        if folder.module.has_marks {
            block.positions().for_each(|position| changed |= marks.pass(&folder.module, body, position));
        }
    }
    if merged {
        for &index in &blocks {
            let end = cfg.phis(&folder.module, body, index).last().map_or(0, |last| last + 1);
            (cfg.blocks[index].start as usize + 1..end)
                .for_each(|position| folder.substitute(body[position]));
        }
    }
    changed || merged
}

/// For each kind of mark: the latest in this block, and whether an instruction has followed it.
#[derive(Default)]
struct Marks([Option<(usize, bool)>; 3]);

impl Marks {
    /// Steps over an instruction, and tells whether it removed a mark that this one supersedes.
    fn pass(&mut self, module: &Module, body: &mut [Inst], position: usize) -> bool {
        match module.mark(module.get(body[position])) {
            Some(mark) => match self.0[mark as usize].replace((position, false)) {
                Some((earlier, false)) => body[earlier] = Inst::NONE,
                _ => return false,
            },
            None => {
                if body[position] != Inst::NONE && module.get(body[position]).opcode() != Opcode::Branch {
                    self.0.iter_mut().flatten().for_each(|(_, is_used)| *is_used = true);
                }
                return false;
            }
        }
        true
    }

    /// A mark ends with its block. Whether the next block has its own for those in force, before it does anything.
    fn are_renewed(&self, module: &Module, next: &[Inst]) -> bool {
        let mut in_force = self.0.map(|mark| mark.is_some());
        for words in next.iter().filter(|&&inst| inst != Inst::NONE).map(|&inst| module.get(inst)) {
            match module.mark(words) {
                Some(mark) => in_force[mark as usize] = false,
                None => return words.opcode() == Opcode::Branch || in_force == [false; 3],
            }
        }
        true
    }
}
