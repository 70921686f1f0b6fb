//! The intermediate representation: typed SSA with structured control flow.
//!
//! A [`Module`] holds the declarations, and a [`Code`] the functions' bodies. A pass reads one `Code` and appends
//! to another, so inserting, cloning and replacing are all one operation, and a failed attempt is cut off again.

mod check;
mod code;
mod constants;
mod declare;
mod flags;
mod locations;
mod operand;
mod read;
mod types;
mod write;

use std::sync::{Arc, OnceLock};

pub(crate) use check::check;
pub(crate) use code::{Code, Effect, Inst, Kind, Length, Target};
pub(crate) use constants::{Constant, Constants, Data};
pub(crate) use flags::Flags;
pub(crate) use locations::{Location, Locations, Mark};
pub(crate) use operand::{Operand, Position, View};
pub(crate) use read::read;
use rustc_hash::FxHashMap;
pub(crate) use types::{Shape, Types};
pub(crate) use write::write;

use crate::number::Controls;
use crate::spirv::{At, Binary, Id, Opcode, read_string};

/// What does not change when a module is specialized.
#[derive(Debug)]
pub(crate) struct Input {
    pub binary: Binary,
    pub functions: Vec<Function>,
    /// The controls of every entry point: those under which specialization constants are computed.
    pub controls: Vec<Controls>,
    pub locations: Locations,
    /// The import of GLSL.std.450, or zero.
    pub glsl: Id,
    /// Each `FPFastMathDefault`: the entry point, the type and the id of the mask.
    pub fast_math_defaults: Vec<[Id; 3]>,
    /// Whether undecorated instructions may be stricter than their decorated neighbours.
    pub has_mixed_fast_math: bool,
    /// Whether anything is decorated `Volatile` or `Coherent`.
    pub has_volatile: bool,
    /// Whether it declares a type of sampled images.
    has_sampled_images: bool,
    /// The number of instructions in the functions, but for location records.
    pub instructions: usize,
    pub execution_modes: Vec<At>,
    /// The constant that is decorated as the workgroup's size.
    pub workgroup_size: Option<Id>,
    /// The text of each `OpString`, and the debug name of every other id.
    texts: OnceLock<FxHashMap<Id, Arc<str>>>,
    /// The ids that execution modes and their like refer to.
    pub roots: Vec<Id>,
    /// Whether constants may be 8-bit integers, 16-bit integers and 16-bit floats.
    narrow_arithmetic: [bool; 3],
    /// By id.
    flags: Vec<Flags>,
    /// For each id, one more than its position among the globals or the functions, or zero.
    positions: Vec<u32>,
    /// By target: the decorations that use ids, and what flags do not say of a result in a function.
    annotations: FxHashMap<Id, Vec<At>>,
}

#[derive(Clone, Debug)]
pub(crate) struct Function {
    pub id: Id,
    pub location: Location,
    /// The float controls of each entry point that it is.
    pub entries: Vec<Controls>,
    /// Whether its body is only a list of words: it is imported, or its control flow is not structured.
    pub is_verbatim: bool,
    /// The position of the first global that stands after it.
    records: Position,
}

/// A module's declarations.
#[derive(Clone, Debug)]
pub(crate) struct Module {
    pub input: Arc<Input>,
    pub types: Types,
    pub constants: Constants,
    /// Types, constants, variables and debug records. The origin of each is its id.
    pub globals: Code,
    /// What the `WorkgroupSize` built-in has been specialized to.
    pub workgroup_size: Option<[u32; 3]>,
    /// For each id, its value if that is constant.
    values: Vec<Operand>,
    /// The number of globals in the input. Those after them are new types.
    read_globals: Position,
}

impl Input {
    /// The decorations of an id in the input.
    #[inline]
    pub fn flags(&self, id: Id) -> Flags {
        self.flags.get(id as usize).copied().unwrap_or_default()
    }

    /// The text of an `OpString`, or the debug name of anything else.
    pub fn text(&self, id: Id) -> Option<Arc<str>> {
        let texts = self.texts.get_or_init(|| {
            let all = self.binary.preamble_of(Opcode::Name).chain(self.binary.preamble_of(Opcode::String));
            all.map(|words| (words[1], read_string(&words[2..]).into())).collect()
        });
        texts.get(&id).filter(|text| !text.is_empty()).cloned()
    }

    /// The function in which an instruction stands.
    fn function_around(&self, at: At) -> Option<&Function> {
        self.binary.function_around(at).map(|index| &self.functions[index])
    }

    /// The index of the function that an operand names.
    #[inline]
    pub fn function(&self, operand: Operand) -> Option<usize> {
        let id = operand.as_global()?;
        let index = self.positions.get(id as usize)?.checked_sub(1)? as usize;
        (self.functions.get(index)?.id == id).then_some(index)
    }
}

impl Module {
    /// The constant that a global stands for, or else the global itself.
    #[inline]
    pub fn resolve(&self, id: Id) -> Operand {
        match self.values.get(id as usize) {
            Some(&value) if value != Operand::NONE => value,
            _ => Operand::global(id),
        }
    }

    /// Makes a global stand for a constant.
    pub fn fix(&mut self, id: Id, value: Constant) {
        self.values[id as usize] = value.into();
    }

    /// Makes an `OpConstantNull` or an `OpUndef` stand for a constant, if its type allows that.
    pub fn fix_filler(&mut self, opcode: u16, ty: Id, id: Id) {
        let value = match Opcode::from_u32(opcode.into()) {
            Some(Opcode::ConstantNull) if self.types.get(ty).is_data => self.constants.null(&self.types, ty),
            Some(Opcode::Undef) if self.types.get(ty).is_value => self.constants.undefined(ty),
            _ => return,
        };
        self.fix(id, value);
    }

    /// The position of an id's declaration among the globals.
    #[inline]
    pub fn global(&self, id: Id) -> Option<Position> {
        let position = match self.input.positions.get(id as usize) {
            Some(position) => position.checked_sub(1)?,
            None => self.read_globals + (id - self.input.binary.bound()),
        };
        (self.globals.insts.get(position as usize)?.origin == id).then_some(position)
    }

    /// Whether an operand is a record that is declared after the first function.
    pub fn stands_after_a_function(&self, operand: Operand) -> bool {
        let position = operand.as_global().and_then(|id| self.global(id));
        position.is_some_and(|at| (self.input.functions[0].records..self.read_globals).contains(&at))
    }

    /// Whether a global still depends on a specialization constant, or may.
    pub fn is_specializable(&self, id: Id) -> bool {
        let state = |position| self.globals[position].flags & (Flags::DEPENDENT | Flags::FIXED);
        self.global(id).is_none_or(|position| state(position) == Flags::DEPENDENT)
    }

    /// Whether an operand is a global that depends on specialization.
    pub fn is_dependent(&self, operand: Operand) -> bool {
        let position = operand.as_global().and_then(|id| self.global(id));
        position.is_some_and(|position| self.globals[position].flags.contains(Flags::DEPENDENT))
    }

    /// The instruction that gives an operand of `code`, with its own operands.
    #[inline(always)]
    pub fn definition<'a>(&'a self, code: &'a Code, operand: Operand) -> Option<(&'a Inst, &'a [Operand])> {
        let (code, position) = match operand.view() {
            View::Local(position) => (code, position),
            View::Global(id) => (&self.globals, self.global(id)?),
            _ => return None,
        };
        Some((&code[position], code.operands_at(position)))
    }

    /// The type of an operand of `code`, or zero.
    #[inline]
    pub fn type_of(&self, code: &Code, operand: Operand) -> Id {
        match operand.view() {
            View::Local(position) => code[position].ty,
            View::Constant(constant) => self.constants.ty(constant),
            View::Global(id) => self.global(id).map_or(0, |position| self.globals[position].ty),
            View::Literal(_) => 0,
        }
    }
}
