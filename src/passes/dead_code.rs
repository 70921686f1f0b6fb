//! Removes instructions, stores to locals and whole selections on which no side effect depends.

use super::locals::{Locals, is_access_chain, is_ordered};
use crate::spirv::{Cfg, Flags, Inst, Instruction, Module, NONE, Opcode, Role};

/// Tells whether anything changed. Positions stay as they are.
pub(super) fn remove_dead_code(module: &mut Module, cfg: &Cfg, locals: &Locals, body: &mut [Inst]) -> bool {
    let live = find_live(module, cfg, locals, body);
    let mut changed = false;
    let mut index = 0;
    while let Some(block) = cfg.blocks.get(index) {
        let last = block.last as usize;
        let end = if block.merge == NONE { last } else { last - 1 };
        for position in block.start as usize + 1..end {
            if !live[position]
                && body[position] != Inst::NONE
                && module.mark(module.get(body[position])).is_none()
            {
                body[position] = Inst::NONE;
                changed = true;
            }
        }
        index += 1;
        if block.is_selection() && !live[last] {
            let merge = &cfg.blocks[block.merge as usize];
            module.overwrite(body[last], Opcode::Branch, &[merge.label]);
            body[last - 1] = Inst::NONE;
            body[last + 1..merge.start as usize].fill(Inst::NONE);
            (index, changed) = (block.merge as usize, true);
        }
    }
    changed
}

/// Which nodes matter. A selection's header branch matters if anything inside the selection does.
///
/// It sweeps backwards, and so meets most users before what they use.
fn find_live(module: &Module, cfg: &Cfg, locals: &Locals, body: &[Inst]) -> Vec<bool> {
    let mut marker = Marker {
        module,
        cfg,
        locals,
        body,
        live: vec![false; body.len() + locals.joins.items.len()],
        late: Vec::new(),
    };
    for (index, block) in cfg.blocks.iter().enumerate().rev() {
        for position in block.positions().rev() {
            if body[position] == Inst::NONE || !marker.live[position] && !marker.is_root(index, position) {
                continue;
            }
            marker.live[position] = true;
            marker.mark_inputs(position, position);
            while let Some(node) = marker.late.pop() {
                marker.mark_inputs(node, position);
            }
        }
    }
    marker.live
}

struct Marker<'a> {
    module: &'a Module,
    cfg: &'a Cfg,
    locals: &'a Locals,
    body: &'a [Inst],
    live: Vec<bool>,
    /// Nodes that became live behind the sweep.
    late: Vec<usize>,
}

impl Marker<'_> {
    #[inline]
    fn is_root(&self, block: usize, position: usize) -> bool {
        let words = self.module.get(self.body[position]);
        match self.locals.variable(position) {
            _ if position == self.cfg.blocks[block].last as usize => steers(self.cfg, block),
            _ if self.module.flags(words.result()).any(Flags::PINNED) => true,
            Some(variable) => {
                variable.is_watched && matches!(words.opcode(), Opcode::Store | Opcode::ExtInst)
            }
            None => has_effect(self.module, words),
        }
    }

    #[inline(always)]
    fn mark_inputs(&mut self, node: usize, sweep: usize) {
        let Self { module, cfg, locals, body, live, late } = self;
        let mut mark = |node: usize| {
            if (node > sweep) & !std::mem::replace(&mut live[node], true) {
                late.push(node);
            }
        };
        let Some(&inst) = body.get(node) else {
            return locals.inputs(node - body.len()).iter().for_each(|&(_, state)| mark(state as usize));
        };
        let (Some(block), true) = (cfg.blocks.get(cfg.block_of[node] as usize), inst != Inst::NONE) else {
            return;
        };
        let words = module.get(inst);
        if words.opcode() == Opcode::Phi {
            // It also depends on the branches that lead to it.
            for pair in words[3..].chunks_exact(2) {
                mark(cfg.position_or_zero(pair[0]));
                mark(cfg.block(pair[1]).map_or(0, |from| cfg.blocks[from].last as usize));
            }
        } else if words.role() == Role::Structure {
            mark(if words.opcode() == Opcode::Branch { 0 } else { cfg.position_or_zero(words[1]) });
        } else {
            module.uses(words).each(|operand| mark(cfg.position_or_zero(words[operand])));
        }
        // A load that became an extract no longer reads its variable.
        mark(locals.source(node).filter(|_| words.opcode() != Opcode::CompositeExtract).unwrap_or(0));
        mark(cfg.blocks.get(block.parent as usize).map_or(0, |header| header.last as usize));
    }
}

/// Whether a block's terminator does more than pass through its selection. Loops stay: they may not end.
fn steers(cfg: &Cfg, index: usize) -> bool {
    let successors = cfg.successors(index);
    match cfg.blocks.get(cfg.construct(index) as usize) {
        Some(header) if header.is_selection() => {
            let is_choice = successors.len() != 1 && cfg.blocks[index].merge == NONE;
            is_choice || successors.iter().any(|&next| next > header.merge || next as usize <= index)
        }
        _ => true,
    }
}

/// Whether an instruction may do more than give its result. One that is not listed here may.
fn has_effect(module: &Module, words: Instruction<'_>) -> bool {
    use Opcode::*;
    let is_volatile = module.decorations_used.any(Flags::VOLATILE);
    let within =
        |first: Opcode, last: Opcode| (first as u32..=last as u32).contains(&(words.opcode() as u32));
    let is_pure = match words.opcode() {
        Load => !is_volatile && !is_ordered(words),
        ImageRead | ImageSparseRead => !is_volatile && words.len() <= 5,
        ExtInst if module.flags(words[3]).any(Flags::GLSL) => {
            module.operation(words).is_none_or(|operation| operation.pointer.is_none())
        }
        ExtInst => module.mark(words).is_some(),
        Line | NoLine | SelectionMerge | LoopMerge | Undef | Phi | Variable | ArrayLength
        | ImageTexelPointer => true,
        PtrAccessChain | PtrEqual | PtrNotEqual | PtrDiff | ConvertPtrToU | ConvertUToPtr => true,
        CooperativeMatrixLengthKHR
        | CooperativeMatrixMulAddKHR
        | CreateTensorLayoutNV
        | CreateTensorViewNV => true,
        TensorLayoutSetDimensionNV
        | TensorLayoutSetStrideNV
        | TensorLayoutSliceNV
        | TensorLayoutSetBlockSizeNV => true,
        opcode => {
            is_access_chain(opcode)
                || module.operation(words).is_some()
                || within(SampledImage, ImageDrefGather)
                || within(Image, ImageQuerySamples)
                || within(DPdx, FwidthCoarse)
                || within(ImageSparseSampleImplicitLod, ImageSparseTexelsResident)
                || within(GroupNonUniformElect, GroupNonUniformQuadSwap)
        }
    };
    !is_pure
}
