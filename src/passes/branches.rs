//! Removes decided branches and the blocks that never run, and keeps control flow structured.

use super::Folder;
use super::propagate::{ANY, Facts};
use crate::spirv::{Cfg, Inst, NONE, Opcode};

/// What becomes of a block that never runs but is named by a construct that stays.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Stub {
    Unreachable,
    /// A continue target, which has to branch back to this header.
    BackEdge(u32),
}

struct Plan<'a> {
    cfg: &'a Cfg,
    facts: &'a Facts,
    /// The headers whose constructs are no longer needed.
    dissolved: Vec<bool>,
}

/// Tells whether anything changed; the graph has to be built again if so.
pub(super) fn prune(folder: &mut Folder<'_>, cfg: &Cfg, facts: &Facts, body: &mut [Inst]) -> bool {
    let mut plan = Plan { cfg, facts, dissolved: vec![false; cfg.blocks.len()] };
    let mut stubs = vec![None; cfg.blocks.len()];
    // The loops that ran have been replaced already.
    let mut is_replaced = vec![false; cfg.blocks.len()];
    for header in facts.runs.iter().map(|run| run.header as usize) {
        is_replaced[header..cfg.blocks[header].merge as usize].fill(true);
        plan.dissolved[header] = true;
    }
    for (header, block) in cfg.blocks.iter().enumerate().rev() {
        if block.merge == NONE || !facts.is_reached(header as u32) || is_replaced[header] {
            continue;
        }
        plan.dissolved[header] = plan.is_straight(header as u32);
        if !plan.dissolved[header] {
            stubs[block.merge as usize].get_or_insert(Stub::Unreachable);
            if block.is_loop() {
                stubs[block.continuing as usize] = Some(Stub::BackEdge(header as u32));
            }
        }
    }
    let mut changed = false;
    for (index, stub) in stubs.into_iter().enumerate().filter(|&(index, _)| !is_replaced[index]) {
        changed |= match facts.is_reached(index as u32) {
            true => plan.prune_phis(folder, body, index) | plan.prune_terminator(folder, body, index),
            false => clear(folder, cfg, body, index, stub),
        };
    }
    changed
}

impl Plan<'_> {
    /// Whether control passes through a construct without a loop, a choice or a nested exit of its own.
    /// Inner constructs have been decided.
    fn is_straight(&self, header: u32) -> bool {
        let (cfg, facts) = (self.cfg, self.facts);
        let block = &cfg.blocks[header as usize];
        let ways_into = |target: u32| {
            cfg.predecessors(target as usize)
                .iter()
                .copied()
                .filter(move |&from| from >= header && facts.takes(from, target))
        };
        let is_plain = |from: u32| {
            let mut construct = cfg.construct(from as usize);
            while construct != header && self.dissolved.get(construct as usize) == Some(&true) {
                construct = cfg.blocks[construct as usize].parent;
            }
            construct == header && facts.taken[from as usize] != ANY
        };
        facts.taken[header as usize] != ANY
            && ways_into(block.merge).all(is_plain)
            && (!block.is_loop()
                || ways_into(header).next().is_none() && ways_into(block.continuing).all(is_plain))
    }

    /// Whether a block's terminator stays as it is: undecided, or the back edge of a loop that stays.
    fn keeps_terminator(&self, block: u32) -> bool {
        let is_kept_header = |&target: &u32| target <= block && !self.dissolved[target as usize];
        let taken = self.facts.taken[block as usize];
        // A block with a back edge has at most one other.
        taken == ANY
            || self
                .cfg
                .successors(block as usize)
                .iter()
                .take(2)
                .any(|target| *target != taken && is_kept_header(target))
    }

    fn prune_terminator(&self, folder: &mut Folder<'_>, body: &mut [Inst], index: usize) -> bool {
        let block = &self.cfg.blocks[index];
        let (last, dissolves) = (block.last as usize, self.dissolved[index]);
        let words = folder.module.get(body[last]);
        if !dissolves && words.opcode() == Opcode::Branch || self.keeps_terminator(index as u32) {
            return false;
        }
        let target = self.cfg.blocks[self.facts.taken[index] as usize].label;
        let selector = words[1];
        if dissolves || !block.is_selection() {
            folder.module.overwrite(body[last], Opcode::Branch, &[target]);
        } else if words.len() > 3 {
            // Nested breaks still need the construct: a switch that has only its default.
            let is_switch = words.opcode() == Opcode::Switch;
            let (opcode, operands) = match is_switch {
                true => (Opcode::Switch, &[selector, target][..]),
                false if words[2] == words[3] => return false,
                false => (Opcode::BranchConditional, &[selector, target, target][..]),
            };
            folder.module.overwrite(body[last], opcode, operands);
        } else {
            return false;
        }
        if self.cfg.successors(index).len() > 1 && folder.options.explain {
            let line = folder.line_before(body, block);
            folder.note(block.label, body[last], line, |folder| {
                (format!("branch on {}", folder.describe(selector)), format!("goes to %{target}"))
            });
        }
        if dissolves {
            body[last - 1] = Inst::NONE;
        }
        true
    }

    fn prune_phis(&self, folder: &mut Folder<'_>, body: &mut [Inst], index: usize) -> bool {
        let (cfg, facts) = (self.cfg, self.facts);
        let block = &cfg.blocks[index];
        let stays = |from: u32| {
            facts.takes(from, index as u32) || facts.is_reached(from) && self.keeps_terminator(from)
        };
        let has_stub = block.is_loop() && !self.dissolved[index] && !facts.is_reached(block.continuing);
        if !has_stub && cfg.predecessors(index).iter().all(|&from| stays(from)) {
            return false;
        }
        let mut changed = false;
        for position in cfg.phis(&folder.module, body, index).collect::<Vec<_>>() {
            let words = folder.module.get(body[position]);
            let mut operands = words[1..3].to_vec();
            let pairs = words[3..].chunks_exact(2);
            operands.extend(
                pairs.filter(|pair| cfg.block(pair[1]).is_some_and(|from| stays(from as u32))).flatten(),
            );
            if has_stub && operands.len() < words.len() - 2 {
                // The edge never runs, so any value will do.
                operands.extend([words[2], cfg.blocks[block.continuing as usize].label]);
            }
            if operands != words[1..] {
                folder.module.overwrite(body[position], Opcode::Phi, &operands);
                changed = true;
            }
        }
        changed
    }
}

/// Removes a block that never runs, or reduces it to its stub.
fn clear(folder: &mut Folder<'_>, cfg: &Cfg, body: &mut [Inst], index: usize, stub: Option<Stub>) -> bool {
    let block = &cfg.blocks[index];
    let (opcode, operands) = match stub {
        Some(Stub::Unreachable) => (Opcode::Unreachable, &[][..]),
        Some(Stub::BackEdge(header)) => (Opcode::Branch, &[cfg.blocks[header as usize].label][..]),
        None => {
            body[block.start as usize..=block.last as usize].fill(Inst::NONE);
            return true;
        }
    };
    let first = folder.module.get(body[block.start as usize + 1]);
    if first.opcode() == opcode && first[1..] == *operands {
        return false;
    }
    body[block.positions()].fill(Inst::NONE);
    body[block.last as usize] = folder.module.add(opcode, operands);
    true
}
