//! Adds float controls to every entry point.

use ::spirv::Capability;
use rustc_hash::FxHashSet;

use super::Declaration;
use crate::number::Scalar;
use crate::spirv::{At, Binary, Error, FLOAT_MODES, FloatMode, Opcode, read_string, string_words};

/// What SPIR-V before 1.4 needs.
const EXTENSION: &str = "SPV_KHR_float_controls";

/// A property that a device needs to run an entry point whose float types have different modes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Requirement {
    /// The member of `VkPhysicalDeviceFloatControlsProperties`.
    pub property: &'static str,
    /// Whether it has to be `ALL`. If not, `32_BIT_ONLY` will do too.
    pub needs_all: bool,
}

impl Requirement {
    /// The values of `VkShaderFloatControlsIndependence` that meet it.
    pub fn values(&self) -> &'static [&'static str] {
        if self.needs_all { &["ALL"] } else { &["32_BIT_ONLY", "ALL"] }
    }
}

impl std::fmt::Display for Requirement {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let values = self.values().join(" or ");
        write!(f, "the float types have different modes, so the device's {} must be {values}", self.property)
    }
}

/// Gives what a device then needs.
pub(super) fn declare_modes(
    binary: &mut Binary,
    declarations: &[Declaration],
) -> Result<Vec<Requirement>, Error> {
    for declaration in declarations {
        let modes =
            [declaration.rounding.map(FloatMode::Rounding), declaration.denorm.map(FloatMode::Denorm)];
        for ty in declaration.ty.map_or_else(|| float_types(binary), |ty| vec![ty]) {
            modes.into_iter().flatten().try_for_each(|mode| declare(binary, mode, ty))?;
        }
    }
    binary.preamble.retain(|&at| at != 0);
    let kinds = [
        (
            "roundingModeIndependence",
            declarations.iter().find_map(|new| new.rounding.map(FloatMode::Rounding)),
        ),
        ("denormBehaviorIndependence", declarations.iter().find_map(|new| new.denorm.map(FloatMode::Denorm))),
    ];
    let declared = if declarations.is_empty() { Default::default() } else { binary.float_modes()? };
    let requirement = |(property, kind): (_, Option<FloatMode>)| {
        let differ = |a: Scalar, b: Scalar| {
            declared.values().any(|modes| {
                let of = |ty| {
                    modes
                        .iter()
                        .find(|mode| mode.1 == ty && kind.is_some_and(|kind| kind.excludes(mode.0)))
                        .map(|mode| mode.0)
                };
                of(a).zip(of(b)).is_some_and(|(a, b)| a != b)
            })
        };
        let needs_all = differ(Scalar::F16, Scalar::F64);
        (needs_all || differ(Scalar::F16, Scalar::F32) || differ(Scalar::F32, Scalar::F64))
            .then_some(Requirement { property, needs_all })
    };
    Ok(kinds.into_iter().filter_map(requirement).collect())
}

fn float_types(binary: &Binary) -> Vec<Scalar> {
    let is_declared = |ty: &Scalar| {
        let mut globals = binary.globals.iter().map(|&at| binary.get(at));
        *ty == Scalar::F32
            || globals.any(|words| words.opcode() == Opcode::TypeFloat && words[2..] == [ty.width()])
    };
    [Scalar::F16, Scalar::F32, Scalar::F64].into_iter().filter(is_declared).collect()
}

fn declare(binary: &mut Binary, mode: FloatMode, ty: Scalar) -> Result<(), Error> {
    let (execution_mode, capability) = mode.declaration();
    if capability == Capability::RoundToInfinityINTEL {
        return Err(Error::Option("Vulkan has execution modes for rte and rtz only".to_owned()));
    }
    if !ty.is_ieee() {
        return Err(Error::Option(format!("float controls apply to f16, f32 and f64, not to {ty}")));
    }
    let entries: Vec<_> = binary.preamble_of(Opcode::EntryPoint).map(|entry| entry[2]).collect();
    if entries.is_empty() {
        return Err(Error::Option("the module has no entry point to declare float controls for".to_owned()));
    }

    let mut done = FxHashSet::default();
    let mut replaced = Vec::new();
    for index in 0..binary.preamble.len() {
        let words = binary.get(binary.preamble[index]);
        match (words.opcode() == Opcode::ExecutionMode).then(|| FloatMode::read(&words)).flatten() {
            Some(old) if old == (mode, ty) => _ = done.insert(words[1]),
            Some((old, old_ty)) if old_ty == ty && old.excludes(mode) => {
                replaced.push(old);
                binary.preamble[index] = 0;
            }
            _ => {}
        }
    }
    let new = entries.into_iter().filter(|&entry| done.insert(entry));
    let new: Vec<_> = new
        .map(|entry| binary.add(Opcode::ExecutionMode, &[entry, execution_mode as u32, ty.width()]))
        .collect();
    insert_after(binary, &[Opcode::EntryPoint, Opcode::ExecutionMode, Opcode::ExecutionModeId], new);

    if !binary.has_capability(capability) {
        let inst = binary.add(Opcode::Capability, &[capability as u32]);
        insert_after(binary, &[Opcode::Capability], [inst]);
    }
    if binary.version() < (1, 4)
        && !binary.preamble_of(Opcode::Extension).any(|words| read_string(&words[1..]) == EXTENSION)
    {
        let inst = binary.add(Opcode::Extension, &string_words(EXTENSION));
        insert_after(binary, &[Opcode::Capability, Opcode::Extension], [inst]);
    }
    for (_, _, capability) in FLOAT_MODES.iter().filter(|row| replaced.contains(&row.0)) {
        remove_if_unused(binary, *capability);
    }
    Ok(())
}

/// Puts instructions after the last one that has any of these opcodes.
fn insert_after(binary: &mut Binary, opcodes: &[Opcode], new: impl IntoIterator<Item = At>) {
    let last = binary.preamble.iter().rposition(|&inst| opcodes.contains(&binary.get(inst).opcode()));
    let at = last.map_or(0, |last| last + 1);
    binary.preamble.splice(at..at, new);
}

/// A capability asks something of the device even when no execution mode uses it.
fn remove_if_unused(binary: &mut Binary, capability: Capability) {
    let needs = |mode| FLOAT_MODES.iter().any(|row| row.1 as u32 == mode && row.2 == capability);
    if !binary.preamble_of(Opcode::ExecutionMode).any(|words| needs(words[2])) {
        for index in 0..binary.preamble.len() {
            let words = binary.get(binary.preamble[index]);
            if words.opcode() == Opcode::Capability && words[1] == capability as u32 {
                binary.preamble[index] = 0;
            }
        }
    }
}
