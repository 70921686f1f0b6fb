//! Loads and stores. The loads of tracked variables go. The stores are always written, and go as dead code once no
//! load is left.

use ::spirv::{MemoryAccess, StorageClass};

use super::Simplifier;
use super::contents::Content;
use super::frames::Values;
use super::memory::Region;
use crate::eval::Op;
use crate::ir::{Constant, Effect, Flags, Inst, Kind, Operand, Position, Shape};
use crate::passes::evaluate::evaluate;
use crate::passes::variables::{Sharing, Variable};
use crate::spirv::{Id, Opcode};

/// The most operands of two access chains that are made one.
const MAX_JOINED: usize = 10;
/// The most elements of a table whose stores are made one.
const MAX_TABLE: usize = 256;

impl Simplifier<'_> {
    pub(super) fn chain(&mut self, inst: Inst, operands: &[Operand]) -> Operand {
        if operands.len() == 1 && self.type_of(operands[0]) == inst.ty && self.settings.rewrites {
            return operands[0];
        }
        if let Some(base) = operands[0].as_local().filter(|_| self.settings.rewrites)
            && let Inst { kind: Kind::Chain(is_in_bounds), flags, .. } = self.out[base]
            && !flags.intersects(Flags::IDENTITY)
            && self.out.operands_at(base).len() + operands.len() <= MAX_JOINED
        {
            let joined = Values::from_iter(self.out.operands_at(base).iter().chain(&operands[1..]).copied());
            return self
                .chain(inst.with(Kind::Chain(is_in_bounds && inst.kind == Kind::Chain(true))), &joined);
        }
        let (before, root) = (self.out.end(), self.root(operands[0]));
        let chain = self.number(inst, operands, 0);
        self.set_root(chain, root);
        if self.tracked(chain).is_some() && operands[1..].iter().all(|index| index.is_constant()) {
            self.free += self.out.end() - before;
        }
        chain
    }

    fn region(&self, pointer: Operand) -> Region {
        let (variable, class) = (self.root(pointer), self.module.types.pointer(self.type_of(pointer)));
        match class.and_then(|pointer| StorageClass::from_u32(pointer.0)) {
            _ if self.memory.variables[variable as usize].sharing == Sharing::Workgroup => Region::Variables,
            Some(StorageClass::Output) if variable != 0 => Region::Variables,
            Some(
                StorageClass::Workgroup
                | StorageClass::Function
                | StorageClass::Private
                | StorageClass::Output,
            ) => Region::Other,
            _ => Region::Buffers,
        }
    }

    pub(super) fn load(&mut self, inst: Inst, operands: &[Operand]) -> Operand {
        let (pointer, variable) = (operands[0], self.root(operands[0]));
        let changed_at = match self.memory.variables[variable as usize].sharing {
            Sharing::Private => {
                if self.memory.variables[variable as usize].content != Content::Unknown
                    && let (path, true) = self.path(pointer)
                    && let Some(value) = self.load_part(variable, &path, inst)
                {
                    return self.as_pointer(&inst, value);
                }
                self.memory.variables[variable as usize].stored_at
            }
            Sharing::ReadOnly => {
                let known = self.uniform(pointer, &[]).or_else(|| self.input_component(inst, operands));
                return known.unwrap_or_else(|| self.number(inst, operands, 0));
            }
            Sharing::Workgroup | Sharing::Shared => self.memory.changed_at[self.region(pointer) as usize]
                .max(self.memory.variables[variable as usize].stored_at),
            Sharing::Volatile => {
                return self
                    .side_effect(inst.with(Kind::Other(Opcode::Load as u16, Effect::Writes)), operands);
            }
        };
        self.number(inst, operands, changed_at.max(self.nesting.loop_start))
    }

    /// Takes a component of an input from the whole vector, so that all components share one load.
    #[inline]
    fn input_component(&mut self, load: Inst, operands: &[Operand]) -> Option<Operand> {
        let chain = operands[0].as_local().filter(|_| operands.len() == 1 && self.settings.rewrites)?;
        let (&[variable, index], types) = (self.out.operands_at(chain), &self.module.types) else {
            return None;
        };
        let (class, ty) = types.pointer(self.type_of(variable))?;
        let index = u32::try_from(self.module.constants.bits(index)?).ok()?;
        let is_plain = class == StorageClass::Input as u32
            && variable.as_global().is_some()
            && types.is_vector(ty)
            && types.get(ty).is_value
            && types.member(ty, index) == Some(load.ty)
            && !(self.out[chain].flags | load.flags).intersects(Flags::IDENTITY);
        is_plain.then(|| {
            let whole =
                Inst { flags: load.flags & Flags::RELAXED, ..Inst::new(Kind::Load, ty, load.location) };
            let whole = self.number(whole, &[variable], 0);
            self.compute(load.with(Kind::Compute(Op::CompositeExtract)), &[whole, Operand::literal(index)])
        })
    }

    /// The value that the caller has fixed for a part of what a pointer leads to.
    #[inline]
    pub(super) fn uniform(&mut self, pointer: Operand, within: &[Operand]) -> Option<Operand> {
        let fixed = self.context.uniforms.of(self.memory.variables[self.root(pointer) as usize].origin)?;
        let (path, true) = self.path(pointer) else { return None };
        let path = Vec::from_iter(
            path.into_iter().chain(within.iter().map(|&index| self.module.constants.word(index))),
        );
        let (length, whole) =
            (0..=path.len()).find_map(|length| Some((length, fixed.get(&path[..length])?)))?;
        let member = |whole, &index| self.module.constants.member(&self.module.types, whole, index);
        path[length..].iter().try_fold(*whole, member).map(Operand::from)
    }

    /// The constant that a pointer leads to.
    pub(super) fn constant_behind(&mut self, pointer: Operand) -> Option<Constant> {
        let (variable, (path, is_whole)) = (self.tracked(pointer)?, self.path(pointer));
        let (content, ty) = self.read(variable, &path).filter(|_| is_whole)?;
        self.constant_content(content, ty)
    }

    pub(super) fn store(&mut self, inst: Inst, operands: &[Operand]) -> Operand {
        let (pointer, value, variable) = (operands[0], operands[1], self.root(operands[0]));
        let (tracked, ty) = (&self.memory.variables[variable as usize], self.type_of(value));
        match tracked.sharing {
            Sharing::Private if tracked.is_constant => return Operand::NONE,
            Sharing::Private
                if let (path, true) = self.path(pointer)
                    && self.module.types.part(tracked.ty, path.iter().copied()) == Some(ty) =>
            {
                let is_split = !self.hints.split.is_empty() && self.hints.split.contains(&tracked.origin);
                let content = if is_split {
                    self.take_apart(value, ty, inst.location, true)
                } else {
                    Content::Value(value)
                };
                self.overwrite(variable, &path, content, Some(inst.location));
                self.free += 1;
                // A store of the whole table makes those of its elements dead, and may become an initializer.
                let whole = self.memory.variables[variable as usize].pointer;
                if value.is_constant()
                    && operands.len() == 2
                    && self.settings.cleans_up
                    && self.ends_fill(variable, &path)
                    && let Some(table) = self.constant_behind(whole)
                {
                    return self.emit(inst, &[whole, table.into()]);
                }
            }
            Sharing::Volatile => {
                return self
                    .side_effect(inst.with(Kind::Other(Opcode::Store as u16, Effect::Writes)), operands);
            }
            Sharing::Private => self.clobber(pointer),
            // A store past the end of a buffer may be dropped, so only elsewhere is a load sure to give its value.
            _ => {
                self.clobber(pointer);
                if self.region(pointer) != Region::Buffers && self.module.types.get(ty).is_value {
                    self.number_store(pointer, ty);
                }
            }
        }
        self.emit(inst, operands)
    }

    /// Whether a path leads to the last element of an array, and a store for each of the others has just been written.
    fn ends_fill(&self, variable: Variable, path: &[u32]) -> bool {
        let (types, whole) = (&self.module.types, self.memory.variables[variable as usize].ty);
        let last = |(ty, elements): (Id, usize), &index| match types.get(ty).shape {
            Shape::Repeated(member, count) if count == index + 1 => {
                Some((member, elements.checked_mul(count as usize)?))
            }
            _ => None,
        };
        let Some((_, elements @ 2..=MAX_TABLE)) = path.iter().try_fold((whole, 1), last) else {
            return false;
        };
        // Each store has an access chain.
        let latest = self.out.insts.iter().rev().take(2 * elements);
        let stores = latest.take_while(|inst| matches!(inst.kind, Kind::Store | Kind::Chain(_)));
        let is_own =
            |inst: &&Inst| inst.kind == Kind::Store && self.root(self.out.operands(inst)[0]) == variable;
        types.get(whole).is_value && stores.filter(is_own).count() + 1 >= elements
    }

    fn overwrite(&mut self, variable: Variable, path: &[u32], content: Content, location: Option<u32>) {
        self.write_at(variable, path, content, location);
        self.memory.variables[variable as usize].stored_at = self.steps + 1;
        if self.memory.variables[variable as usize].is_parameter {
            // Another parameter may point to the same variable.
            let parameters =
                self.context.globals.all.len() as Variable..self.memory.variables.len() as Variable;
            for other in parameters.filter(|&other| other != variable) {
                if !self.memory.variables[other as usize].is_parameter {
                    break;
                }
                self.write(other, &[], Content::Unknown);
                self.memory.variables[other as usize].stored_at = self.steps + 1;
            }
        }
    }

    /// Forgets what a pointer leads to.
    pub(super) fn clobber(&mut self, pointer: Operand) {
        match self.tracked(pointer) {
            Some(variable) => self.overwrite(variable, &self.path(pointer).0, Content::Unknown, None),
            None => {
                let (time, variable, region) = (self.steps + 1, self.root(pointer), self.region(pointer));
                match region {
                    Region::Buffers => self.memory.changed_at[region as usize] = time,
                    Region::Variables => {
                        self.memory.variables[variable as usize].stored_at = time;
                        self.memory.changed_at[Region::Other as usize] = time;
                    }
                    Region::Other => self.memory.changed_at[Region::Variables as usize..].fill(time),
                }
            }
        }
    }

    /// Writes an instruction that is not evaluated.
    pub(super) fn side_effect(&mut self, inst: Inst, operands: &[Operand]) -> Operand {
        if let Kind::Other(opcode, Effect::Writes | Effect::Unknown) = inst.kind {
            self.memory.note_side_effect(self.steps);
            if let (&[target, source], true) = (operands, opcode == Opcode::CopyMemory as u16)
                && let Some(value) = self
                    .constant_behind(source)
                    .filter(|_| self.settings.propagates && self.tracked(target).is_some())
            {
                return self.store(inst.with(Kind::Store), &[target, value.into()]);
            }
            // A copy leaves its source as it is.
            let written = if opcode == Opcode::CopyMemory as u16 { &operands[..1] } else { operands };
            for &operand in written {
                if self.tracked(operand).is_some() {
                    self.clobber(operand);
                }
            }
        }
        self.emit(inst, operands)
    }

    /// `Modf` or `Frexp` of a constant becomes a constant and a store.
    pub(super) fn compute_and_store(&mut self, inst: Inst, operands: &[Operand]) -> Operand {
        let (pointer, types) = (self.type_of(operands[1]), &self.module.types);
        let stored = types.pointer(pointer).map_or(0, |pointer| pointer.1);
        let is_possible =
            self.settings.propagates && types.get(stored).is_value && types.get(inst.ty).is_value;
        // A store through a physical pointer has to state its alignment.
        let alignment = types
            .component(stored)
            .filter(|_| types.points_into(pointer, StorageClass::PhysicalStorageBuffer));
        let evaluated = is_possible
            .then(|| evaluate(self.module, self.modes, &inst, &operands[..1], stored).ok())
            .flatten();
        let Some((value, Some(second))) =
            evaluated.filter(|found| found.reason.is_none()).map(|found| (found.value, found.second))
        else {
            self.clobber(operands[1]);
            return self.emit(inst, operands);
        };
        self.note_operation(&inst, &operands[..1], value.into(), 0, Some(second.into()));
        let alignment =
            alignment.map(|ty| [MemoryAccess::ALIGNED.bits(), ty.size() as u32].map(Operand::literal));
        let operands =
            Vec::from_iter([operands[1], second.into()].into_iter().chain(alignment.into_iter().flatten()));
        self.store(Inst::new(Kind::Store, 0, inst.location), &operands);
        value.into()
    }

    /// An undefined or null logical pointer may be passed around, but only a copy of it may be used.
    pub(super) fn as_pointer(&mut self, inst: &Inst, value: Operand) -> Operand {
        let is_placeholder = |id| {
            self.module.global(id).is_some_and(|position| {
                matches!(self.module.globals[position].kind, Kind::Other(_, Effect::None))
            })
        };
        let is_undefined =
            |at: Position| self.out[at].kind == Kind::Other(Opcode::Undef as u16, Effect::None);
        if self.module.types.pointer(inst.ty).is_none()
            || !value.as_global().is_some_and(is_placeholder) && !value.as_local().is_some_and(is_undefined)
        {
            return value;
        }
        let flags = inst.flags & (Flags::NAMED | Flags::NON_UNIFORM);
        self.number(Inst { flags, ..inst.with(Kind::Compute(Op::CopyObject)) }, &[value], 0)
    }
}
