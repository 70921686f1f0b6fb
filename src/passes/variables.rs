//! The module's global variables, and who else may change them.

use ::spirv::{BuiltIn, Decoration, StorageClass};

use crate::ir::{Effect, Flags, Kind, Module, Operand, Position, Shape};
use crate::spirv::Id;

/// The number of a variable. Zero stands for memory whose variable is not known, the globals come next, and the
/// variables and pointer parameters of functions come last.
pub(super) type Variable = u32;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Sharing {
    /// Only this invocation's loads and stores reach it.
    Private,
    /// Only this module's loads and stores reach it, but from all invocations of a workgroup.
    Workgroup,
    /// It does not change while the shader runs.
    ReadOnly,
    /// It may change at any store or side effect.
    Shared,
    /// It may change at any time.
    Volatile,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Global {
    pub id: Id,
    pub position: Position,
    pub sharing: Sharing,
    /// Whether a debug record names it, so that its stores stay.
    pub is_watched: bool,
    pub is_output: bool,
}

#[derive(Debug)]
pub(super) struct Globals {
    pub all: Vec<Global>,
    numbers: Vec<Variable>,
    /// The functions that a declaration, a decoration or an execution mode names.
    pub named_functions: Vec<usize>,
}

impl Globals {
    pub fn new(module: &Module) -> Self {
        let (input, globals) = (&module.input, &module.globals);
        // These two built-ins change while an invocation runs.
        let changing = [BuiltIn::HelperInvocation as u32, BuiltIn::RayTmaxKHR as u32];
        let changing = Vec::from_iter(
            input.binary.decorated(Decoration::BuiltIn).filter(|found| changing.contains(&found.1)),
        );
        let unknown = if input.has_volatile { Sharing::Volatile } else { Sharing::Shared };
        let mut all =
            vec![Global { id: 0, position: 0, sharing: unknown, is_watched: false, is_output: false }];
        let mut numbers = vec![0; input.binary.bound() as usize];
        for (position, inst) in (0..).zip(&globals.insts).filter(|(_, inst)| inst.kind == Kind::Variable) {
            let (class, mut ty) = module.types.pointer(inst.ty).unwrap_or((u32::MAX, 0));
            let is_volatile = inst.flags.contains(Flags::VOLATILE) || module.types.get(ty).is_volatile;
            while let Shape::Repeated(member, _) | Shape::Unsized(member) = module.types.get(ty).shape {
                ty = member;
            }
            let (is_block, is_internal) = (
                input.flags(ty).contains(Flags::BLOCK),
                !inst.flags.intersects(Flags::EXPOSED | Flags::PINNED),
            );
            let sharing = match StorageClass::from_u32(class) {
                _ if is_volatile => Sharing::Volatile,
                Some(StorageClass::Private) if is_internal => Sharing::Private,
                // Workgroup blocks share their storage with each other.
                Some(StorageClass::Workgroup) if is_internal && !is_block => Sharing::Workgroup,
                Some(StorageClass::Uniform) if is_block => Sharing::ReadOnly,
                Some(StorageClass::UniformConstant | StorageClass::PushConstant) => Sharing::ReadOnly,
                Some(StorageClass::Input) if changing.iter().all(|found| found.0 != inst.origin) => {
                    Sharing::ReadOnly
                }
                _ => Sharing::Shared,
            };
            numbers[inst.origin as usize] = all.len() as Variable;
            let is_output = class == StorageClass::Output as u32 && !is_volatile;
            all.push(Global { id: inst.origin, position, sharing, is_watched: false, is_output });
        }
        let mut globals_found = Self { all, numbers, named_functions: Vec::new() };
        let modes = input.roots.iter().map(|&id| (Operand::global(id), false));
        let users = globals.insts.iter().flat_map(|inst| {
            let is_record = matches!(inst.kind, Kind::Other(_, Effect::Debug));
            globals.operands(inst).iter().map(move |&operand| (operand, is_record))
        });
        for (operand, is_record) in modes.chain(users) {
            globals_found.named_functions.extend(input.function(operand));
            let variable = globals_found.number(operand);
            let global = &mut globals_found.all[variable as usize];
            global.is_watched = true;
            if !is_record && matches!(global.sharing, Sharing::Private | Sharing::Workgroup) {
                global.sharing = Sharing::Shared;
            }
        }
        globals_found
    }

    /// The number of the global variable that an operand is, or zero.
    #[inline]
    pub fn number(&self, operand: Operand) -> Variable {
        operand.as_global().and_then(|id| self.numbers.get(id as usize)).copied().unwrap_or(0)
    }
}
