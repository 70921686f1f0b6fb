//! A function's blocks in structured order, with their edges and constructs.

use std::ops::Range;

use super::{Body, Error, Flags, Id, IdMap, Inst, Instruction, Limit, Module, Opcode};

/// No block, or no position.
pub(crate) const NONE: u32 = u32::MAX;

/// Blocks are named by their index, and instructions by their position in the body.
#[derive(Clone, Copy)]
pub(crate) struct Block {
    pub label: Id,
    /// The position of its label.
    pub start: u32,
    /// The position of its terminator.
    pub last: u32,
    /// If it is a header: its merge block. The construct is every block from here to just before that one.
    pub merge: u32,
    /// If it is a loop header: its continue target.
    pub continuing: u32,
    /// The header of the innermost construct around it, other than its own.
    pub parent: u32,
    /// Whether it heads a selection with a conditional exit or fall-through that no inner header covers.
    /// Such a branch is valid only while the selection keeps its shape.
    pub is_rigid: bool,
    /// Where its successors and its predecessors end in their lists.
    successors_end: u32,
    predecessors_end: u32,
}

impl Block {
    pub fn is_loop(&self) -> bool {
        self.continuing != NONE
    }

    pub fn is_selection(&self) -> bool {
        self.merge != NONE && !self.is_loop()
    }

    /// The positions after its label, the terminator's included.
    #[inline]
    pub fn positions(&self) -> Range<usize> {
        self.start as usize + 1..self.last as usize + 1
    }
}

/// The graph of one function at a time; its buffers are reused for the next.
///
/// In structured order every edge but a loop's back edge goes forward, and a construct's blocks are adjacent.
pub(crate) struct Cfg {
    pub blocks: Vec<Block>,
    /// The number of blocks that edges or merge instructions lead to. The rest come last.
    pub connected: usize,
    /// The block of each position.
    pub block_of: Vec<u32>,
    successors: Vec<u32>,
    predecessors: Vec<u32>,
    /// The position of each result, plus `base`, which grows so that older entries never match.
    positions: IdMap,
    base: u32,
}

/// The labels that a terminator may branch to.
#[inline]
pub(crate) fn targets<'a>(module: &Module, words: Instruction<'a>) -> impl Iterator<Item = Id> + use<'a> {
    let (direct, cases, stride) = match words.opcode() {
        Opcode::Branch => (&words.tail(1)[..1], &[][..], 1),
        Opcode::BranchConditional => (&words.tail(2)[..2], &[][..], 1),
        Opcode::Switch => {
            let wide = module.types.scalar(module.type_of(words[1])).is_some_and(|ty| ty.width() > 32);
            (&words.tail(2)[..1], words.tail(3), 2 + usize::from(wide))
        }
        _ => (&[][..], &[][..], 1),
    };
    direct.iter().copied().chain(cases.chunks_exact(stride).map(|case| case[case.len() - 1]))
}

fn is_terminator(opcode: Opcode) -> bool {
    use Opcode::*;
    matches!(opcode, Branch | BranchConditional | Switch | Return | ReturnValue | Unreachable | Kill)
        || matches!(opcode, TerminateInvocation | TerminateRayKHR | IgnoreIntersectionKHR | EmitMeshTasksEXT)
}

impl Cfg {
    pub fn new(module: &Module) -> Self {
        Self {
            blocks: Vec::with_capacity(256),
            connected: 0,
            block_of: Vec::new(),
            successors: Vec::with_capacity(256),
            predecessors: Vec::new(),
            positions: IdMap::new(module.bound() + module.bound() / 8),
            base: 1,
        }
    }

    /// Analyses a function and puts its blocks in structured order, unless they are.
    ///
    /// Gives false for a declaration, for unstructured control flow and for a branch that the grammar lacks.
    pub fn build(&mut self, module: &Module, body: &mut Body) -> Result<bool, Error> {
        body.retain(|&inst| inst != Inst::NONE);
        if !self.split(module, body)? {
            return Ok(false);
        }
        let has_gaps = self.blocks.windows(2).any(|pair| pair[0].last + 1 != pair[1].start);
        self.link(module, body)?;
        self.connected = self.blocks.len();
        if !has_gaps && self.nest(module, body)? {
            return Ok(true);
        }
        let order = self.structured_order();
        *body = self.reordered(body, &order);
        self.split(module, body)?;
        self.link(module, body)?;
        self.nest(module, body)
    }

    /// The position of the instruction that defines an id, if it is in this function.
    #[inline]
    pub fn position(&self, id: Id) -> Option<usize> {
        let position = self.positions.get(id).wrapping_sub(self.base) as usize;
        (position < self.block_of.len()).then_some(position)
    }

    /// The same, with the position of `OpFunction` or a line record for anything outside.
    #[inline]
    pub fn position_or_zero(&self, id: Id) -> usize {
        let position = self.positions.get(id).wrapping_sub(self.base) as usize;
        std::hint::select_unpredictable(position < self.block_of.len(), position, 0)
    }

    /// The block with this label.
    #[inline]
    pub fn block(&self, label: Id) -> Option<usize> {
        let index = self.block_of[self.position(label)?] as usize;
        (self.blocks.get(index)?.label == label).then_some(index)
    }

    /// The blocks that a block branches to, each once.
    #[inline]
    pub fn successors(&self, block: usize) -> &[u32] {
        let start = block.checked_sub(1).map_or(0, |before| self.blocks[before].successors_end);
        &self.successors[start as usize..self.blocks[block].successors_end as usize]
    }

    /// The blocks that branch to a block, in order.
    #[inline]
    pub fn predecessors(&self, block: usize) -> &[u32] {
        let start = block.checked_sub(1).map_or(0, |before| self.blocks[before].predecessors_end);
        &self.predecessors[start as usize..self.blocks[block].predecessors_end as usize]
    }

    /// The header of the innermost construct that holds a block's terminator.
    pub fn construct(&self, block: usize) -> u32 {
        if self.blocks[block].merge == NONE { self.blocks[block].parent } else { block as u32 }
    }

    /// The positions of a block's phis.
    #[inline]
    pub fn phis<'a>(
        &self,
        module: &'a Module,
        body: &'a [Inst],
        block: usize,
    ) -> impl Iterator<Item = usize> + use<'a> {
        let is_phi = |&position: &usize| module.get(body[position]).opcode() == Opcode::Phi;
        let may_precede = |&position: &usize| {
            use Opcode::*;
            matches!(module.get(body[position]).opcode(), Phi | Nop | Line | NoLine | ExtInst)
        };
        self.blocks[block].positions().take_while(may_precede).filter(is_phi)
    }

    fn split(&mut self, module: &Module, body: &[Inst]) -> Result<bool, Error> {
        self.base += self.block_of.len() as u32;
        if self.base > u32::MAX / 2 {
            (self.positions, self.base) = (IdMap::new(module.bound()), 1);
        }
        self.blocks.clear();
        self.block_of.clear();
        self.block_of.reserve(body.len());
        let mut open = NONE;
        for (&inst, position) in body.iter().zip(0..) {
            let words = module.get(inst);
            // What has no result lands on id zero, which nothing uses.
            self.positions.set(words.result(), self.base + position);
            let opcode = words.opcode();
            if open != NONE
                && (opcode as u32) < Opcode::Label as u32
                && !matches!(opcode, Opcode::FunctionEnd)
            {
                self.block_of.push(open);
                continue;
            }
            if open != NONE && matches!(opcode, Opcode::Label | Opcode::FunctionEnd) {
                let is_code = |&inst: &Inst| module.mark(module.get(inst)).is_none();
                let end = body[..position as usize].iter().rposition(is_code).unwrap_or(0);
                let last = module.get(body[end]);
                if last.is_known() {
                    return Err(module.invalid(inst, "the block before it has no terminator"));
                }
                // A terminator that the grammar lacks leaves the function, unless it may name a block.
                if last[1..].iter().any(|&word| module.def(word).opcode() == Opcode::Label) {
                    self.block_of.resize(body.len(), NONE);
                    return Ok(false);
                }
                self.blocks[std::mem::replace(&mut open, NONE) as usize].last = end as u32;
                self.block_of[end + 1..].fill(NONE);
            }
            match opcode {
                Opcode::Label => {
                    open = self.blocks.len() as u32;
                    self.blocks.push(Block {
                        label: words[1],
                        start: position,
                        last: position,
                        merge: NONE,
                        continuing: NONE,
                        parent: NONE,
                        is_rigid: false,
                        successors_end: 0,
                        predecessors_end: 0,
                    });
                }
                Opcode::Line
                | Opcode::NoLine
                | Opcode::Function
                | Opcode::FunctionParameter
                | Opcode::FunctionEnd => {}
                // Debug records may stand there, in sets that the grammar may lack.
                Opcode::ExtInst if !module.flags(words[3]).any(Flags::GLSL) => {}
                _ if open == NONE && words.is_known() => {
                    return Err(module.invalid(inst, "it stands outside a block"));
                }
                opcode if is_terminator(opcode) => {
                    self.blocks[open as usize].last = position;
                    self.block_of.push(std::mem::replace(&mut open, NONE));
                    continue;
                }
                _ => {}
            }
            self.block_of.push(open);
        }
        Ok(!self.blocks.is_empty())
    }

    fn link(&mut self, module: &Module, body: &[Inst]) -> Result<(), Error> {
        self.successors.clear();
        for index in 0..self.blocks.len() {
            let last = self.blocks[index].last as usize;
            let block = |cfg: &Self, inst, label| match cfg.block(label) {
                Some(block @ 1..) => Ok(block as u32),
                _ => Err(module.invalid(inst, format!("%{label} is not a block that it can branch to"))),
            };
            for label in targets(module, module.get(body[last])) {
                let target = block(self, body[last], label)?;
                // Until the predecessors are counted, this field tells who last branched to a block.
                let seen = &mut self.blocks[target as usize].predecessors_end;
                if std::mem::replace(seen, index as u32 + 1) != index as u32 + 1 {
                    self.successors.push(target);
                }
            }
            self.blocks[index].successors_end = self.successors.len() as u32;
            let before = (self.blocks[index].start as usize..last).rev().map(|position| body[position]);
            for inst in before.skip_while(|&inst| module.mark(module.get(inst)).is_some()).take(1) {
                let words = module.get(inst);
                if matches!(words.opcode(), Opcode::SelectionMerge | Opcode::LoopMerge) {
                    if inst != body[last - 1] || self.successors(index).is_empty() {
                        return Err(module.invalid(inst, "it does not stand right before a branch"));
                    }
                    self.blocks[index].merge = block(self, inst, words[1])?;
                }
                if words.opcode() == Opcode::LoopMerge {
                    self.blocks[index].continuing = block(self, inst, words[2])?;
                }
            }
        }
        self.find_predecessors();
        Ok(())
    }

    /// A reverse postorder in which a header leads first to its merge block and its continue target.
    fn structured_order(&mut self) -> Vec<u32> {
        let mut seen = vec![false; self.blocks.len()];
        let mut order = Vec::with_capacity(self.blocks.len());
        let mut stack = Vec::with_capacity(self.blocks.len());
        stack.push((0u32, 0u32));
        seen[0] = true;
        while let Some((index, step)) = stack.last_mut() {
            let (block, successors) = (&self.blocks[*index as usize], self.successors(*index as usize));
            let mut next = [block.merge, block.continuing]
                .into_iter()
                .chain(successors.iter().rev().copied())
                .skip(*step as usize);
            let unseen = next.find(|&next| {
                *step += 1;
                next != NONE && !std::mem::replace(&mut seen[next as usize], true)
            });
            match unseen {
                Some(next) => stack.push((next, 0)),
                None => order.extend(stack.pop().map(|(index, _)| index)),
            }
        }
        order.reverse();
        self.connected = order.len();
        order.extend((0..seen.len() as u32).filter(|&index| !seen[index as usize]));
        order
    }

    /// The body with its blocks in this order. Line records before a label move into its block.
    fn reordered(&self, body: &[Inst], order: &[u32]) -> Body {
        let mut out = Vec::with_capacity(body.len());
        out.extend_from_slice(&body[..self.blocks[0].start as usize]);
        for &index in order {
            let block = &self.blocks[index as usize];
            out.push(body[block.start as usize]);
            if let Some(before) = index.checked_sub(1) {
                out.extend_from_slice(
                    &body[self.blocks[before as usize].last as usize + 1..block.start as usize],
                );
            }
            out.extend_from_slice(&body[block.positions()]);
        }
        out.extend_from_slice(&body[self.blocks[self.blocks.len() - 1].last as usize + 1..]);
        out
    }

    fn find_predecessors(&mut self) {
        self.blocks.iter_mut().for_each(|block| block.predecessors_end = 0);
        for &target in &self.successors {
            self.blocks[target as usize].predecessors_end += 1;
        }
        let mut start = 0;
        for block in &mut self.blocks {
            start += std::mem::replace(&mut block.predecessors_end, start);
        }
        self.predecessors.resize(self.successors.len(), 0);
        let mut edge = 0;
        for index in 0..self.blocks.len() {
            while edge < self.blocks[index].successors_end {
                let end = &mut self.blocks[self.successors[edge as usize] as usize].predecessors_end;
                self.predecessors[*end as usize] = index as u32;
                *end += 1;
                edge += 1;
            }
        }
    }

    /// Finds each block's construct, and tells whether the blocks are in structured order.
    fn nest(&mut self, module: &Module, body: &[Inst]) -> Result<bool, Error> {
        let (mut open, mut depth) = (NONE, 0);
        for index in 0..self.connected as u32 {
            // Only a merge block or a continue target is entered from inside other constructs.
            let mut is_exit = false;
            while open != NONE && self.blocks[open as usize].merge == index {
                (open, depth, is_exit) = (self.blocks[open as usize].parent, depth - 1, true);
            }
            // Where the blocks around this one end, or go over into their continue construct.
            let ends =
                self.blocks.get(open as usize).map_or([NONE; 2], |header| [header.continuing, header.merge]);
            is_exit |= ends[0] == index;
            let is_connected = is_exit
                || index == 0
                || self.predecessors(index as usize).first().is_some_and(|&from| from < index);
            let limit = ends.into_iter().find(|&end| end > index && end != NONE).unwrap_or(NONE);
            self.blocks[index as usize].parent = open;
            let block = self.blocks[index as usize];
            let is_proper = |&from: &u32| match from < index {
                true if is_exit => open == NONE || open <= from,
                true => self.construct(from as usize) == open,
                false => from as usize >= self.connected || block.is_loop() && from < block.merge,
            };
            if !is_connected || !self.predecessors(index as usize).iter().all(is_proper) {
                return Ok(false);
            }
            if block.merge != NONE {
                if block.merge <= index
                    || block.merge > limit
                    || block.is_loop() && !(index..block.merge).contains(&block.continuing)
                {
                    return Ok(false);
                }
                (open, depth) = (index, depth + 1);
                Limit::ControlNesting.check(depth)?;
            } else if let (&[a, b], Some(header)) =
                (self.successors(index as usize), self.blocks.get(open as usize))
                && header.is_selection()
            {
                let is_switch = module.get(body[header.last as usize]).opcode() == Opcode::Switch;
                let is_rigid =
                    if is_switch { a.max(b) < header.merge } else { [a, b].contains(&header.merge) };
                self.blocks[open as usize].is_rigid |= is_rigid;
            }
        }
        Ok(true)
    }
}
