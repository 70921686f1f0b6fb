//! Finds which store each load of a local variable sees, without changing the function.
//!
//! Each state of a variable is a *node*: the position of its declaration or of a store to it, or a
//! number past the positions for a join of states.

use std::ops::Range;

use ::spirv::NonsemanticShaderDebuginfo100Op::{DebugDeclare, DebugValue};
use arrayvec::ArrayVec;

use super::dominators::Dominators;
use super::groups::Groups;
use crate::spirv::{Cfg, Constants, Flags, Id, Inst, Instruction, Module, NONE, Opcode, Role};

/// The most indices between a variable and an access that is followed.
const MAX_PATH: usize = 16;

/// A function's variable whose address goes nowhere but to loads and stores.
#[derive(Clone, Copy)]
pub(super) struct Variable {
    pub id: Id,
    pub position: u32,
    /// Whether a debugger is told about it, so that its stores stay.
    pub is_watched: bool,
    is_tracked: bool,
    pub is_read: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Read,
    /// A store to a part, which passes the other parts on.
    Update,
    Overwrite,
}

#[derive(Clone, Copy)]
struct Access {
    position: u32,
    variable: u32,
    kind: Kind,
}

/// The meeting of a variable's states at the start of a block.
#[derive(Clone, Copy, Default)]
pub(super) struct Join {
    pub block: u32,
    variable: u32,
    /// Its part of `Locals::inputs`.
    inputs: (u32, u32),
}

#[derive(Default)]
pub(super) struct Locals {
    variables: Vec<Variable>,
    /// The variable that each position declares, points into or accesses.
    variable_at: Vec<u32>,
    /// The state that each load or partial store reads.
    sources: Vec<u32>,
    /// By block.
    pub joins: Groups<Join>,
    /// A predecessor and the state at its end.
    inputs: Vec<(u32, u32)>,
    /// The positions at which a variable's address escapes.
    escapes: Vec<u32>,
}

/// The position of the pointer through which an instruction loads or stores.
#[inline]
pub(super) fn pointer_position(module: &Module, words: Instruction<'_>) -> Option<usize> {
    match words.opcode() {
        Opcode::Load => Some(3),
        Opcode::Store => Some(1),
        Opcode::ExtInst => module.operation(words)?.pointer.map(|_| words.len() - 1),
        _ => None,
    }
}

/// Whether a load's or store's memory operands ask for more than alignment or a cache hint.
pub(super) fn is_ordered(words: Instruction<'_>) -> bool {
    use ::spirv::MemoryAccess as Access;
    let mask = match words.opcode() {
        Opcode::Load => words.get(4),
        Opcode::Store => words.get(3),
        _ => None,
    };
    mask.is_some_and(|mask| {
        mask & !(Access::ALIGNED | Access::NONTEMPORAL | Access::NON_PRIVATE_POINTER).bits() != 0
    })
}

pub(super) fn is_access_chain(opcode: Opcode) -> bool {
    matches!(opcode, Opcode::AccessChain | Opcode::InBoundsAccessChain)
}

/// The indices that lead from a variable to the pointer of an access, last first.
#[inline]
pub(super) fn indices(module: &Module, words: Instruction<'_>) -> ArrayVec<Id, MAX_PATH> {
    let mut path = ArrayVec::new();
    let mut pointer = module.def(pointer_position(module, words).map_or(0, |position| words[position]));
    while is_access_chain(pointer.opcode()) && pointer.len() - 4 <= path.remaining_capacity() {
        path.extend(pointer[4..].iter().rev().copied());
        pointer = module.def(pointer[3]);
    }
    path
}

/// The indices from a variable to what an instruction accesses, if they are all known.
#[inline]
pub(super) fn path(
    module: &Module,
    constants: &Constants,
    words: Instruction<'_>,
) -> Option<ArrayVec<u32, MAX_PATH>> {
    let index = |id| {
        let (ty, bits) = (module.types.scalar(module.type_of(id))?, constants.bits(constants.of(id))?);
        // Indices are signed, whatever their type.
        u32::try_from(bits).ok().filter(|_| bits <= ty.mask() >> 1)
    };
    indices(module, words).into_iter().rev().map(index).collect()
}

impl Locals {
    pub fn new(module: &Module, cfg: &Cfg, body: &[Inst]) -> Self {
        let mut locals = Self::default();
        let mut accesses = locals.find_accesses(module, cfg, body);
        accesses.retain(|access| {
            let variable = locals.variables[access.variable as usize];
            variable.is_tracked && variable.is_read
        });
        if !accesses.is_empty() {
            let dominators = Dominators::new(cfg);
            accesses.retain(|access| dominators.is_reachable(cfg.block_of[access.position as usize]));
            locals.place_joins(cfg, &dominators, &accesses);
            locals.connect(cfg, &dominators, &accesses);
        }
        locals
    }

    /// The variables that are not tracked.
    pub fn into_escaped(self) -> Vec<Id> {
        self.variables.iter().filter(|variable| !variable.is_tracked).map(|variable| variable.id).collect()
    }

    /// Whether any of these variables is tracked and read.
    pub fn reads_any(&self, cfg: &Cfg, variables: &[Id]) -> bool {
        variables.iter().filter_map(|&id| self.variable(cfg.position(id)?)).any(|variable| variable.is_read)
    }

    /// Whether an instruction through which an address escaped has been removed.
    pub fn lost_an_escape(&self, body: &[Inst]) -> bool {
        self.escapes.iter().any(|&position| body[position as usize] == Inst::NONE)
    }

    /// The tracked variable that a position declares, points into or accesses.
    #[inline]
    pub fn variable(&self, position: usize) -> Option<&Variable> {
        self.variables.get(*self.variable_at.get(position)? as usize).filter(|variable| variable.is_tracked)
    }

    /// A quick test that holds wherever `variable` gives one.
    #[inline]
    pub fn touches_a_variable(&self, position: usize) -> bool {
        self.variable_at.get(position).is_some_and(|&variable| variable != NONE)
    }

    /// The state that a load or a partial store reads.
    #[inline]
    pub fn source(&self, position: usize) -> Option<usize> {
        self.sources.get(position).filter(|&&node| node != NONE).map(|&node| node as usize)
    }

    /// The indices of a block's joins. Join `i` is node `body.len() + i`.
    #[inline]
    pub fn joins_of(&self, block: usize) -> Range<usize> {
        self.joins.range(block)
    }

    /// A join's reachable predecessors, each with the state at its end.
    pub fn inputs(&self, join: usize) -> &[(u32, u32)] {
        let (start, end) = self.joins.items[join].inputs;
        &self.inputs[start as usize..end as usize]
    }

    fn find_accesses(&mut self, module: &Module, cfg: &Cfg, body: &[Inst]) -> Vec<Access> {
        for position in cfg.blocks[0].positions() {
            let words = module.get(body[position]);
            if words.opcode() == Opcode::Variable {
                let (id, position) = (words[2], position as u32);
                let is_tracked = !module.flags(id).any(Flags::PINNED | Flags::VOLATILE);
                self.variables.push(Variable { id, position, is_watched: false, is_tracked, is_read: false });
            }
        }
        if self.variables.is_empty() {
            return Vec::new();
        }
        self.variable_at = vec![NONE; body.len()];
        for (variable, index) in self.variables.iter().zip(0..) {
            self.variable_at[variable.position as usize] = index;
        }
        // For each pointer into a variable: one more than the length of its path.
        let mut depths = vec![0u8; body.len()];
        self.variables.iter().for_each(|variable| depths[variable.position as usize] = 1);
        let mut accesses = Vec::with_capacity(body.len() / 4);
        // A phi may name a pointer that comes after it, so those come last.
        let mut phis = Vec::new();
        for (position, &inst) in body.iter().enumerate() {
            let words = module.get(inst);
            let is_pointer = |operand: usize| depths[cfg.position_or_zero(words[operand])] > 0;
            let has_pointer = match words.opcode() {
                _ if matches!(words.role(), Role::Arithmetic | Role::Structure) => false,
                Opcode::Load | Opcode::AccessChain => is_pointer(3),
                Opcode::Phi => {
                    phis.extend((!module.types.get(words[1]).is_data).then_some(position));
                    false
                }
                _ => module.uses(words).any(is_pointer),
            };
            if has_pointer {
                self.follow_pointers(module, cfg, (position, words), &mut depths, &mut accesses);
            }
        }
        for position in phis {
            self.follow_pointers(
                module,
                cfg,
                (position, module.get(body[position])),
                &mut depths,
                &mut accesses,
            );
        }
        accesses
    }

    #[inline]
    fn follow_pointers(
        &mut self,
        module: &Module,
        cfg: &Cfg,
        (position, words): (usize, Instruction<'_>),
        depths: &mut [u8],
        accesses: &mut Vec<Access>,
    ) {
        for operand in module.uses(words) {
            let Some(pointer) = cfg.position(words[operand]).filter(|&pointer| depths[pointer] > 0) else {
                continue;
            };
            let index = self.variable_at[pointer];
            let variable = &mut self.variables[index as usize];
            if is_access_chain(words.opcode()) && operand == 3 {
                let depth = usize::from(depths[pointer]) + words.len() - 4;
                (self.variable_at[position], depths[position]) = (index, depth.min(MAX_PATH) as u8);
                if words.len() > 4 && depth <= MAX_PATH && !module.flags(words[2]).any(Flags::PINNED) {
                    continue;
                }
            } else if pointer_position(module, words) == Some(operand) && !is_ordered(words) {
                let kind = match words.opcode() {
                    Opcode::Load => Kind::Read,
                    _ if depths[pointer] > 1 => Kind::Update,
                    _ => Kind::Overwrite,
                };
                variable.is_read |= kind == Kind::Read;
                self.variable_at[position] = index;
                accesses.push(Access { position: position as u32, variable: index, kind });
                continue;
            } else if matches!(module.debug_record(words), Some(DebugDeclare | DebugValue)) {
                (variable.is_watched, variable.is_read) = (true, true);
                continue;
            }
            variable.is_tracked = false;
            self.escapes.push(position as u32);
        }
    }

    /// Puts a join wherever different states of a variable meet. Variables that would need more joins
    /// than the function's size warrants are not tracked.
    fn place_joins(&mut self, cfg: &Cfg, dominators: &Dominators, accesses: &[Access]) {
        let mut room = cfg.block_of.len() + (1 << 16);
        let frontiers = dominators.frontiers(cfg, room);
        let mut work_left = 16 * room;
        let by_variable = Groups::new(self.variables.len(), accesses, |access| access.variable);
        let mut joins = Vec::with_capacity(accesses.len());
        let block_of = |access: &Access| cfg.block_of[access.position as usize];
        // The variable for which each block last got a join, and was last queued.
        let mut stamps = vec![[NONE; 2]; cfg.connected];
        let mut work = Vec::with_capacity(32);
        for accesses in by_variable.items.chunk_by(|a, b| a.variable == b.variable) {
            let (variable, first) = (accesses[0].variable, block_of(&accesses[0]));
            // Most variables belong to a scope and are set at its start. Their state outside it is never read.
            let is_scoped = accesses[0].kind == Kind::Overwrite
                && accesses.iter().all(|access| dominators.dominates(first, block_of(access)));
            if is_scoped
                && accesses[1..].iter().all(|access| access.kind == Kind::Read || block_of(access) == first)
            {
                continue;
            }
            let scope = if is_scoped { first } else { 0 };
            let placed = joins.len();
            work.extend(accesses.iter().filter(|access| access.kind != Kind::Read).map(block_of));
            while let (Some(block), Some(frontiers), 1.., 1..) =
                (work.last().copied(), &frontiers, room, work_left)
            {
                work.pop();
                if std::mem::replace(&mut stamps[block as usize][1], variable) == variable {
                    continue;
                }
                for &(_, join) in frontiers.get(block as usize) {
                    work_left = work_left.saturating_sub(1);
                    let is_inside = join != scope && dominators.dominates(scope, join);
                    if is_inside && std::mem::replace(&mut stamps[join as usize][0], variable) != variable {
                        room = room.saturating_sub(cfg.predecessors(join as usize).len());
                        joins.push(Join { block: join, variable, inputs: (0, 0) });
                        work.push(join);
                    }
                }
            }
            if !work.is_empty() {
                work.clear();
                joins.truncate(placed);
                self.variables[variable as usize].is_tracked = false;
            }
        }
        self.joins = Groups::new(cfg.blocks.len(), &joins, |join| join.block);
        let mut inputs = 0;
        for join in &mut self.joins.items {
            join.inputs = (inputs, inputs);
            inputs += cfg.predecessors(join.block as usize).len() as u32;
        }
        self.inputs = vec![(0, 0); inputs as usize];
    }

    /// Walks down the dominator tree with each variable's current state.
    fn connect(&mut self, cfg: &Cfg, dominators: &Dominators, accesses: &[Access]) {
        let positions = cfg.block_of.len();
        self.sources = vec![NONE; positions];
        let mut current: Vec<_> = self.variables.iter().map(|variable| variable.position).collect();
        // The block that changed a variable's state, the variable and its state before.
        let mut undo: Vec<(u32, u32, u32)> = Vec::with_capacity(accesses.len());
        let mut next = 0;
        for &block in &dominators.preorder {
            while let Some((_, variable, state)) = undo.pop_if(|(by, ..)| !dominators.dominates(*by, block)) {
                current[variable as usize] = state;
            }
            for join in self.joins_of(block as usize) {
                let variable = self.joins.items[join].variable;
                undo.push((
                    block,
                    variable,
                    std::mem::replace(&mut current[variable as usize], (positions + join) as u32),
                ));
            }
            let span = &cfg.blocks[block as usize];
            // Blocks mostly come in their own order, so the search can start where the last one ended.
            let is_next = accesses[..next].last().is_none_or(|before| before.position < span.start)
                && accesses.get(next).is_none_or(|access| access.position > span.start);
            if !is_next {
                next = accesses.partition_point(|access| access.position < span.start);
            }
            let inside = &accesses[next..];
            for access in inside.iter().take_while(|access| access.position < span.last) {
                next += 1;
                let state = &mut current[access.variable as usize];
                if !self.variables[access.variable as usize].is_tracked {
                    continue;
                }
                if access.kind != Kind::Overwrite {
                    self.sources[access.position as usize] = *state;
                }
                if access.kind != Kind::Read {
                    undo.push((block, access.variable, std::mem::replace(state, access.position)));
                }
            }
            for &successor in cfg.successors(block as usize) {
                for join in self.joins_of(successor as usize) {
                    let join = &mut self.joins.items[join];
                    self.inputs[join.inputs.1 as usize] = (block, current[join.variable as usize]);
                    join.inputs.1 += 1;
                }
            }
        }
    }
}
