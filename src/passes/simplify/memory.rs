//! The variables whose contents are tracked: those of functions, and private ones.

use ::spirv::StorageClass;
use arrayvec::ArrayVec;

use super::Simplifier;
use super::contents::Content;
use super::frames::Scope;
use crate::ir::{Constant, Inst, Kind, Module, Operand, Position, Shape};
use crate::passes::Settings;
use crate::passes::usage::{Access, Usage};
use crate::passes::variables::{Globals, Sharing, Variable};
use crate::spirv::Id;

/// The most indices between a variable and an access that is followed.
const MAX_PATH: usize = 16;

pub(super) type Path = ArrayVec<u32, MAX_PATH>;

pub(super) struct Tracked {
    pub pointer: Operand,
    /// The type of its content.
    pub ty: Id,
    pub content: Content,
    pub origin: Id,
    /// `Private` stands for every variable whose content is tracked.
    pub sharing: Sharing,
    /// Whether its initializer has taken the place of its stores.
    pub is_constant: bool,
    pub is_parameter: bool,
    /// When it was last stored to.
    pub stored_at: u32,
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
    /// By [`Region`]: when it may last have changed.
    pub changed_at: [u32; 3],
}

/// Memory whose content is not tracked.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Region {
    /// Two buffers may share their memory.
    Buffers,
    /// A known Workgroup or Output variable. A store to one of them leaves the others as they are.
    Variables,
    /// What a pointer to anything but a buffer may lead to.
    Other,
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
        Self { variables, parts: Vec::new(), log: Vec::new(), epoch: 1, privates, changed_at: [0; 3] }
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
        self.changed_at = [time + 1; 3];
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
    pub(super) fn root(&self, pointer: Operand) -> Variable {
        match pointer.as_local() {
            Some(position) => self.facts[position as usize].saturating_sub(super::numbering::FIRST_VARIABLE),
            _ => self.context.globals.number(pointer),
        }
    }

    pub(super) fn set_root(&mut self, pointer: Operand, variable: Variable) {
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
        let is_stored = !is_constant && self.nesting.call.is_some();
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
            self.store(Inst::new(Kind::Store, 0, self.nesting.location.unwrap_or(0)), &[pointer, value]);
        }
        pointer
    }
}
