//! Adds float controls to every entry point.

use ::spirv::Capability;
use rustc_hash::FxHashSet;

use super::Declaration;
use crate::number::Scalar;
use crate::spirv::{Error, FLOAT_MODES, FloatMode, Inst, Module, Opcode, read_string, string_words};

/// What SPIR-V before 1.4 needs.
const EXTENSION: &str = "SPV_KHR_float_controls";

pub(super) fn declare_modes(module: &mut Module, declarations: &[Declaration]) -> Result<(), Error> {
    for declaration in declarations {
        let modes =
            [declaration.rounding.map(FloatMode::Rounding), declaration.denorm.map(FloatMode::Denorm)];
        for ty in declaration.ty.map_or_else(|| float_types(module), |ty| vec![ty]) {
            modes.into_iter().flatten().try_for_each(|mode| declare(module, mode, ty))?;
        }
    }
    Ok(())
}

fn float_types(module: &Module) -> Vec<Scalar> {
    let is_declared = |ty: &Scalar| {
        let mut globals = module.globals.iter().map(|&inst| module.get(inst));
        *ty == Scalar::F32
            || globals.any(|words| words.opcode() == Opcode::TypeFloat && words[2..] == [ty.width()])
    };
    [Scalar::F16, Scalar::F32, Scalar::F64].into_iter().filter(is_declared).collect()
}

fn declare(module: &mut Module, mode: FloatMode, ty: Scalar) -> Result<(), Error> {
    let found = FLOAT_MODES.iter().find(|row| row.0 == mode && row.2 != Capability::RoundToInfinityINTEL);
    let Some(&(_, execution_mode, capability)) = found else {
        return Err(Error::Option("Vulkan has execution modes for rte and rtz only".to_owned()));
    };
    if !ty.is_float() {
        return Err(Error::Option(format!("float controls apply to f16, f32 and f64, not to {ty}")));
    }
    let entries: Vec<_> = module.preamble_of(Opcode::EntryPoint).map(|entry| entry[2]).collect();
    if entries.is_empty() {
        return Err(Error::Option("the module has no entry point to declare float controls for".to_owned()));
    }

    let mut done = FxHashSet::default();
    let mut replaced = Vec::new();
    for index in 0..module.preamble.len() {
        let words = module.get(module.preamble[index]);
        match (words.opcode() == Opcode::ExecutionMode).then(|| FloatMode::read(&words)).flatten() {
            Some(old) if old == (mode, ty) => _ = done.insert(words[1]),
            Some((old, old_ty)) if old_ty == ty && old.excludes(mode) => {
                replaced.push(old);
                module.preamble[index] = Inst::NONE;
            }
            _ => {}
        }
    }
    let new = entries.into_iter().filter(|&entry| done.insert(entry));
    let new: Vec<_> = new
        .map(|entry| module.add(Opcode::ExecutionMode, &[entry, execution_mode as u32, ty.width()]))
        .collect();
    insert_after(module, &[Opcode::EntryPoint, Opcode::ExecutionMode, Opcode::ExecutionModeId], new);

    if !module.has_capability(capability) {
        let inst = module.add(Opcode::Capability, &[capability as u32]);
        insert_after(module, &[Opcode::Capability], [inst]);
    }
    if module.version() < (1, 4)
        && !module.preamble_of(Opcode::Extension).any(|words| read_string(&words[1..]) == EXTENSION)
    {
        let inst = module.add(Opcode::Extension, &string_words(EXTENSION));
        insert_after(module, &[Opcode::Capability, Opcode::Extension], [inst]);
    }
    for (_, _, capability) in FLOAT_MODES.iter().filter(|row| replaced.contains(&row.0)) {
        remove_if_unused(module, *capability);
    }
    Ok(())
}

/// Puts instructions after the last one that has any of these opcodes.
fn insert_after(module: &mut Module, opcodes: &[Opcode], new: impl IntoIterator<Item = Inst>) {
    let last = module.preamble.iter().rposition(|&inst| opcodes.contains(&module.get(inst).opcode()));
    let at = last.map_or(0, |last| last + 1);
    module.preamble.splice(at..at, new);
}

/// A capability asks something of the device even when no execution mode uses it.
fn remove_if_unused(module: &mut Module, capability: Capability) {
    let needs = |mode| FLOAT_MODES.iter().any(|row| row.1 as u32 == mode && row.2 == capability);
    if !module.preamble_of(Opcode::ExecutionMode).any(|words| needs(words[2])) {
        for index in 0..module.preamble.len() {
            let words = module.get(module.preamble[index]);
            if words.opcode() == Opcode::Capability && words[1] == capability as u32 {
                module.preamble[index] = Inst::NONE;
            }
        }
    }
}
