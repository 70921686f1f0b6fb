//! Loads and stores. The contents of function and private variables are tracked, so that their loads go. The stores
//! are always written, and go as dead code once no load is left.

use ::spirv::{MemoryAccess, StorageClass};
use arrayvec::ArrayVec;

use super::Simplifier;
use super::contents::Content;
use super::frames::{Scope, Values};
use crate::eval::Op;
use crate::ir::{Constant, Effect, Flags, Inst, Kind, Module, Operand, Position, Shape};
use crate::passes::Settings;
use crate::passes::evaluate::evaluate;
use crate::passes::usage::{Access, Usage};
use crate::passes::variables::{Globals, Sharing, Variable};
use crate::spirv::{Id, Opcode};

/// The most indices between a variable and an access that is followed.
const MAX_PATH: usize = 16;

/// The most operands of two access chains that are made one.
const MAX_JOINED: usize = 10;

pub(super) type Path = ArrayVec<u32, MAX_PATH>;

pub(super) struct Tracked {
    pub pointer: Operand,
    /// The type of its content.
    pub ty: Id,
    pub content: Content,
    origin: Id,
    /// `Private` stands for every variable whose content is tracked.
    sharing: Sharing,
    /// Whether its initializer has taken the place of its stores.
    pub is_constant: bool,
    is_parameter: bool,
    /// When it was last stored to.
    stored_at: u32,
    /// The epoch in which it was last entered in the log, and the last walk over the log that met it.
    logged: u32,
    seen: u32,
}

pub(super) struct Memory {
    pub variables: Vec<Tracked>,
    /// The members of composite contents.
    pub parts: Vec<Content>,
    /// Each change of a variable, with the content from before.
    log: Vec<(Variable, Content)>,
    /// It advances whenever someone may come back to the present contents. Within one, they change in place.
    pub epoch: u32,
    /// The private variables that something writes to.
    privates: Vec<Variable>,
    /// When a buffer, and when any other memory that is not tracked, may last have changed.
    changed_at: [u32; 2],
}

impl Tracked {
    fn new(module: &Module, inst: &Inst, pointer: Operand, sharing: Sharing) -> Self {
        Self {
            pointer,
            ty: module.types.pointer(inst.ty).map_or(0, |pointer| pointer.1),
            content: Content::Unknown,
            origin: inst.origin,
            sharing,
            is_constant: false,
            is_parameter: false,
            stored_at: 0,
            logged: 0,
            seen: 0,
        }
    }
}

impl Memory {
    /// Also gives each private variable that only ever holds one constant that constant as its initializer.
    pub fn new(module: &mut Module, globals: &Globals, usage: &Usage, settings: Settings) -> Self {
        let unknown =
            Tracked::new(module, &Inst::new(Kind::Removed, 0, 0), Operand::NONE, globals.all[0].sharing);
        let (mut variables, mut privates) = (vec![unknown], Vec::new());
        for (global, used) in globals.all.iter().zip(&usage.variables).skip(1) {
            let inst = module.globals[global.position];
            let mut tracked = Tracked::new(module, &inst, Operand::global(global.id), global.sharing);
            if global.sharing == Sharing::Private {
                let class = module.globals.operands(&inst)[0];
                if let Some(constant) =
                    used.constant().filter(|_| settings.cleans_up && settings.tracks && !global.is_watched)
                {
                    module.globals.set_operands(global.position, &[class, constant.into()]);
                    tracked.is_constant = true;
                }
                if used.access.contains(Access::ESCAPES) || !settings.tracks {
                    tracked.sharing = Sharing::Shared;
                } else if tracked.is_constant || !used.access.contains(Access::WRITTEN) {
                    tracked.content = initial_content(module, global.position, tracked.ty);
                } else {
                    privates.push(variables.len() as Variable);
                }
            }
            variables.push(tracked);
        }
        Self { variables, parts: Vec::new(), log: Vec::new(), epoch: 1, privates, changed_at: [0; 2] }
    }

    /// The length of the log and the number of variables. The present contents can be restored from here on.
    pub fn mark(&mut self) -> (u32, Variable) {
        self.epoch += 1;
        (self.log.len() as u32, self.variables.len() as Variable)
    }

    pub fn undo(&mut self, length: u32) {
        self.epoch += 1;
        for (variable, content) in self.log.drain(length as usize..).rev() {
            self.variables[variable as usize].content = content;
        }
    }

    pub fn forget_locals(&mut self, from: Variable) {
        self.variables.truncate(from as usize);
    }

    /// Prepares a variable for a change.
    pub fn log(&mut self, variable: Variable) -> &mut Tracked {
        let tracked = &mut self.variables[variable as usize];
        if std::mem::replace(&mut tracked.logged, self.epoch) != self.epoch {
            self.log.push((variable, tracked.content));
        }
        tracked
    }

    /// Visits each variable of a scope that has changed since, with its old and its new content.
    pub fn changes_since(&mut self, scope: Scope, mut visit: impl FnMut(Variable, Content, Content)) {
        self.epoch += 1;
        for &(variable, old) in &self.log[scope.changes as usize..] {
            let tracked = &mut self.variables[variable as usize];
            if std::mem::replace(&mut tracked.seen, self.epoch) != self.epoch
                && variable < scope.variables
                && old != tracked.content
            {
                visit(variable, old, tracked.content);
            }
        }
    }

    /// The id that a tracked variable had in the input.
    pub fn origin(&self, variable: Variable) -> Option<Id> {
        self.variables
            .get(variable as usize)
            .filter(|tracked| tracked.sharing == Sharing::Private)
            .map(|tracked| tracked.origin)
    }

    pub fn note_side_effect(&mut self, time: u32) {
        self.changed_at = [time + 1; 2];
    }
}

/// What a variable without an initializer holds. An array counts as unknown, since most are filled by a loop.
fn uninitialized(module: &mut Module, ty: Id) -> Content {
    let info = module.types.get(ty);
    let is_array = info.value.is_none() && matches!(info.shape, Shape::Repeated(..));
    if info.is_value && !is_array {
        Content::Value(module.constants.undefined(ty).into())
    } else {
        Content::Unknown
    }
}

fn initial_content(module: &mut Module, position: Position, ty: Id) -> Content {
    match module
        .globals
        .operands_at(position)
        .get(1)
        .map(|value| value.as_global().map_or(*value, |id| module.resolve(id)))
    {
        Some(value) if module.type_of(&module.globals, value) == ty => Content::Value(value),
        Some(_) => Content::Unknown,
        None => uninitialized(module, ty),
    }
}

impl Simplifier<'_> {
    #[inline]
    fn root(&self, pointer: Operand) -> Variable {
        match pointer.as_local() {
            Some(position) => self.facts[position as usize].saturating_sub(super::numbering::FIRST_VARIABLE),
            _ => self.context.globals.number(pointer),
        }
    }

    fn set_root(&mut self, pointer: Operand, variable: Variable) {
        pointer
            .as_local()
            .inspect(|&position| self.facts[position as usize] = super::numbering::FIRST_VARIABLE + variable);
    }

    /// The variable that a pointer leads into, if its content is tracked.
    #[inline]
    pub(super) fn tracked(&self, pointer: Operand) -> Option<Variable> {
        Some(self.root(pointer))
            .filter(|&root| self.memory.variables[root as usize].sharing == Sharing::Private)
    }

    /// Whether what is stored through a pointer is remembered. It is not for a large array.
    pub(super) fn is_followed(&self, pointer: Operand) -> bool {
        let ty = self.tracked(pointer).map(|variable| self.memory.variables[variable as usize].ty);
        let mut levels = std::iter::successors(ty, |&ty| self.module.types.member(ty, 0));
        let is_small = |ty| self.module.types.get(ty).value.is_some() || self.followed_members(ty).is_some();
        ty.is_some() && levels.all(is_small)
    }

    /// Whether nothing can change what a pointer leads to.
    pub(super) fn is_read_only(&self, pointer: Operand) -> bool {
        self.memory.variables[self.root(pointer) as usize].sharing == Sharing::ReadOnly
    }

    /// The indices from a variable to a pointer up to the first that is not known, and whether that is all of them.
    #[inline]
    pub(super) fn path(&self, pointer: Operand) -> (Path, bool) {
        let is_chain = pointer.as_local().is_some_and(|at| matches!(self.out[at].kind, Kind::Chain(_)));
        if is_chain { self.path_of_chain(pointer) } else { (Path::new(), true) }
    }

    fn path_of_chain(&self, mut pointer: Operand) -> (Path, bool) {
        let mut indices = ArrayVec::<Operand, MAX_PATH>::new();
        while let Some(chain) =
            pointer.as_local().filter(|&chain| matches!(self.out[chain].kind, Kind::Chain(_)))
        {
            let operands = self.out.operands_at(chain);
            if operands.len() > indices.remaining_capacity() {
                return (Path::new(), false);
            }
            indices.extend(operands[1..].iter().rev().copied());
            pointer = operands[0];
        }
        let index = |&index: &Operand| {
            let (bits, ty) =
                (self.module.constants.bits(index)?, self.module.types.scalar(self.type_of(index))?);
            // Indices are signed, whatever their type.
            u32::try_from(bits).ok().filter(|&index| bits <= ty.mask() >> 1 && index < 1 << 29)
        };
        let path: Path = indices.iter().rev().map_while(index).collect();
        let is_whole = path.len() == indices.len();
        (path, is_whole)
    }

    pub(super) fn initialize_privates(&mut self) {
        for index in 0..self.memory.privates.len() {
            let variable = self.memory.privates[index];
            let (position, ty) = (
                self.context.globals.all[variable as usize].position,
                self.memory.variables[variable as usize].ty,
            );
            let content = initial_content(self.module, position, ty);
            self.write(variable, &[], content);
        }
    }

    pub(super) fn clobber_privates(&mut self, is_written: impl Fn(Variable) -> bool) {
        self.steps += self.memory.privates.len() as u32 / 16;
        for index in 0..self.memory.privates.len() {
            let variable = self.memory.privates[index];
            if is_written(variable) {
                self.clobber(self.memory.variables[variable as usize].pointer);
            }
        }
    }

    fn track(&mut self, pointer: Operand, inst: &Inst) -> Variable {
        let variable = self.memory.variables.len() as Variable;
        self.memory.variables.push(Tracked::new(self.module, inst, pointer, Sharing::Private));
        self.set_root(pointer, variable);
        variable
    }

    pub(super) fn track_parameter(&mut self, parameter: Operand, inst: &Inst, known: Option<Constant>) {
        if self.settings.tracks && self.module.types.points_into(inst.ty, StorageClass::Function) {
            let variable = self.track(parameter, inst);
            let tracked = &mut self.memory.variables[variable as usize];
            let known = known.filter(|&known| self.module.constants.ty(known) == tracked.ty);
            (tracked.is_parameter, tracked.content) =
                (true, known.map_or(Content::Unknown, |known| Content::Value(known.into())));
        }
    }

    pub(super) fn variable(&mut self, position: Position, inst: Inst, operands: &[Operand]) -> Operand {
        let (used, inst) = (self.usage.of(position), Inst { location: 0, ..inst });
        let is_tracked = self.settings.tracks
            && self.module.types.points_into(inst.ty, StorageClass::Function)
            && !used.access.contains(Access::ESCAPES);
        let constant = used.constant().filter(|_| self.settings.cleans_up && is_tracked).map(Operand::from);
        let initializer = constant.or(operands.get(1).copied());
        let is_constant = constant.is_some()
            || initializer.is_some() && !used.access.intersects(Access::WRITTEN | Access::ESCAPES);
        // All variables move to the start of the function, so an inlined one has to be set each time.
        let is_stored = !is_constant && self.place.call.is_some();
        let operands =
            ArrayVec::<_, 2>::from_iter([operands[0]].into_iter().chain(initializer.filter(|_| !is_stored)));
        let before = self.out.end();
        // Equal tables share a variable.
        let pointer = if is_constant && is_tracked {
            self.number(inst, &operands, 0)
        } else {
            self.emit(inst, &operands)
        };
        self.free += self.out.end() - before;
        if is_tracked && self.out.end() > before {
            let variable = self.track(pointer, &inst) as usize;
            let ty = self.memory.variables[variable].ty;
            let content = match initializer {
                Some(value) if self.type_of(value) == ty => Content::Value(value),
                Some(_) => Content::Unknown,
                None => uninitialized(self.module, ty),
            };
            (self.memory.variables[variable].content, self.memory.variables[variable].is_constant) =
                (content, is_constant);
        }
        if let Some(value) = initializer.filter(|_| is_stored) {
            self.store(Inst::new(Kind::Store, 0, self.place.location.unwrap_or(0)), &[pointer, value]);
        }
        pointer
    }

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

    /// Whether a pointer is into a buffer, which another may share its memory with.
    fn is_into_buffer(&self, pointer: Operand) -> bool {
        let classes =
            [StorageClass::Workgroup, StorageClass::Function, StorageClass::Private, StorageClass::Output];
        let class = self.module.types.pointer(self.type_of(pointer)).map(|pointer| pointer.0);
        !classes.into_iter().any(|other| Some(other as u32) == class)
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
            Sharing::Workgroup | Sharing::Shared => {
                self.memory.changed_at[usize::from(self.is_into_buffer(pointer))]
            }
            Sharing::Volatile => {
                return self
                    .side_effect(inst.with(Kind::Other(Opcode::Load as u16, Effect::Writes)), operands);
            }
        };
        self.number(inst, operands, changed_at.max(self.place.loop_start))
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
        let (prefix, whole) = fixed.iter().find(|(prefix, _)| path.starts_with(prefix))?;
        let member = |whole, &index| self.module.constants.member(&self.module.types, whole, index);
        path[prefix.len()..].iter().try_fold(*whole, member).map(Operand::from)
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
            }
            Sharing::Volatile => {
                return self
                    .side_effect(inst.with(Kind::Other(Opcode::Store as u16, Effect::Writes)), operands);
            }
            _ => self.clobber(pointer),
        }
        self.emit(inst, operands)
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
            None => self.memory.changed_at[usize::from(self.is_into_buffer(pointer))] = self.steps + 1,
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
