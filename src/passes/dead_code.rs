//! Removes instructions, stores to locals and whole selections on which no side effect depends.

use super::locals::{Locals, is_access_chain, is_ordered};
use crate::spirv::{Cfg, Flags, Inst, Instruction, Module, NONE, Opcode};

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
fn find_live(module: &Module, cfg: &Cfg, locals: &Locals, body: &[Inst]) -> Vec<bool> {
    let mut live = vec![false; body.len() + locals.joins.len()];
    let mut work = Vec::with_capacity(64);
    for (index, block) in cfg.blocks.iter().enumerate() {
        for position in block.positions() {
            let words = module.get(body[position]);
            let is_root = match locals.variable(position) {
                _ if position == block.last as usize => steers(cfg, index),
                _ if module.flags(words.result()).any(Flags::PINNED) => true,
                Some(variable) => {
                    variable.is_watched && matches!(words.opcode(), Opcode::Store | Opcode::ExtInst)
                }
                None => body[position] != Inst::NONE && has_effect(module, words),
            };
            if is_root && !std::mem::replace(&mut live[position], true) {
                work.push(position);
            }
            while let Some(node) = work.pop() {
                let mut mark = |node: usize| {
                    if body.get(node) != Some(&Inst::NONE) && !std::mem::replace(&mut live[node], true) {
                        work.push(node);
                    }
                };
                let Some(&inst) = body.get(node) else {
                    locals.inputs(node - body.len()).iter().for_each(|&(_, state)| mark(state as usize));
                    continue;
                };
                let words = module.get(inst);
                for input in module.uses(words).filter_map(|operand| cfg.position(words[operand])) {
                    match cfg.blocks.get(cfg.block_of[input] as usize) {
                        // A phi depends on the branches that lead to it.
                        Some(from) if from.start as usize == input && words.opcode() == Opcode::Phi => {
                            mark(from.last as usize);
                        }
                        Some(_) => mark(input),
                        None => {}
                    }
                }
                if locals.variable(node).is_some() && words.opcode() != Opcode::CompositeExtract {
                    locals.source(node).into_iter().for_each(&mut mark);
                }
                if let Some(header) = cfg.blocks.get(cfg.blocks[cfg.block_of[node] as usize].parent as usize)
                {
                    mark(header.last as usize);
                }
            }
        }
    }
    live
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
