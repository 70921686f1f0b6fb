//! The float controls under which each function runs.

use ::spirv::{Capability, ExecutionMode};
use rustc_hash::FxHashMap;

use super::{Error, Flags, Id, Module, Opcode};
use crate::number::{Controls, Denorm, Mode, Rounding, Scalar};

/// What one execution mode sets for its width.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum FloatMode {
    Rounding(Rounding),
    Denorm(Denorm),
}

/// The execution modes that change results, with their capabilities.
pub(crate) const FLOAT_MODES: [(FloatMode, ExecutionMode, Capability); 6] = [
    (FloatMode::Denorm(Denorm::Preserve), ExecutionMode::DenormPreserve, Capability::DenormPreserve),
    (FloatMode::Denorm(Denorm::Flush), ExecutionMode::DenormFlushToZero, Capability::DenormFlushToZero),
    (FloatMode::Rounding(Rounding::Rte), ExecutionMode::RoundingModeRTE, Capability::RoundingModeRTE),
    (FloatMode::Rounding(Rounding::Rtz), ExecutionMode::RoundingModeRTZ, Capability::RoundingModeRTZ),
    (
        FloatMode::Rounding(Rounding::Rtp),
        ExecutionMode::RoundingModeRTPINTEL,
        Capability::RoundToInfinityINTEL,
    ),
    (
        FloatMode::Rounding(Rounding::Rtn),
        ExecutionMode::RoundingModeRTNINTEL,
        Capability::RoundToInfinityINTEL,
    ),
];

impl FloatMode {
    /// What the words of an `OpExecutionMode` set, and for which type.
    pub fn read(words: &[u32]) -> Option<(Self, Scalar)> {
        let (mode, ..) = FLOAT_MODES.iter().find(|(_, mode, _)| *mode as u32 == words[2])?;
        Some((*mode, Scalar::float(*words.get(3)?)?))
    }

    /// Whether both choose the rounding, or both the treatment of subnormals.
    pub fn excludes(self, other: Self) -> bool {
        std::mem::discriminant(&self) == std::mem::discriminant(&other)
    }
}

#[derive(PartialEq, Eq)]
pub(crate) struct Modes {
    /// The controls of every entry point: those under which specialization constants are computed.
    pub all: Vec<Controls>,
    /// Those of each function, if they are not the same throughout.
    by_function: FxHashMap<Id, Vec<Controls>>,
}

impl Modes {
    pub fn new(module: &Module) -> Result<Self, Error> {
        let mut declared: FxHashMap<Id, Vec<(FloatMode, Scalar)>> = FxHashMap::default();
        for &inst in &module.preamble {
            let words = module.get(inst);
            if words.opcode() == Opcode::ExecutionMode
                && let Some((mode, ty)) = FloatMode::read(&words)
            {
                let modes = declared.entry(words[1]).or_default();
                match modes.iter().find(|(other, other_ty)| *other_ty == ty && other.excludes(mode)) {
                    None => modes.push((mode, ty)),
                    Some(&(other, _)) if other == mode => {}
                    Some(_) => {
                        return Err(module.invalid(inst, format!("it contradicts another mode for {ty}")));
                    }
                }
            }
        }
        // The functions that run directly under each set of controls.
        let mut roots: Vec<(Controls, Vec<Id>)> = Vec::new();
        let mut add = |controls, function| match roots.iter_mut().find(|(other, _)| *other == controls) {
            Some((_, functions)) => functions.push(function),
            None => roots.push((controls, vec![function])),
        };
        for (_, function) in module.entry_points() {
            add(controls(declared.get(&function).map_or(&[], |modes| modes)), function);
        }
        for &(function, _) in module.functions.iter().filter(|(id, _)| module.flags(*id).any(Flags::EXPOSED))
        {
            any_controls().for_each(|controls| add(controls, function));
        }
        let mut all: Vec<_> = roots.iter().map(|(controls, _)| *controls).collect();
        if all.is_empty() {
            all.extend(any_controls());
        }
        let by_function = if roots.len() > 1 { spread(module, roots) } else { FxHashMap::default() };
        Ok(Self { all, by_function })
    }

    /// The controls of every entry point that reaches a function.
    pub fn of(&self, function: Id) -> &[Controls] {
        self.by_function.get(&function).unwrap_or(&self.all)
    }

    /// Whether the controls depend on who calls whom.
    pub fn differ(&self) -> bool {
        !self.by_function.is_empty()
    }
}

fn controls(modes: &[(FloatMode, Scalar)]) -> Controls {
    let mut controls = Controls::default();
    for &(mode, ty) in modes {
        match (mode, controls.mode_mut(ty)) {
            (FloatMode::Rounding(rounding), Some(mode)) => mode.rounding = rounding,
            (FloatMode::Denorm(denorm), Some(mode)) => mode.denorm = denorm,
            (_, None) => {}
        }
    }
    controls
}

/// Stands for unknown callers. An instruction meets one rounding and at most two widths' flushing.
fn any_controls() -> impl Iterator<Item = Controls> {
    Mode::all().flat_map(|mode| {
        [Scalar::Bool, Scalar::F16, Scalar::F32, Scalar::F64].map(|odd| {
            let mut controls = Controls::from(mode);
            if let Some(odd) = controls.mode_mut(odd) {
                odd.denorm = if mode.denorm == Denorm::Flush { Denorm::Preserve } else { Denorm::Flush };
            }
            controls
        })
    })
}

/// Hands the roots' controls on to every function that they mention.
fn spread(module: &Module, roots: Vec<(Controls, Vec<Id>)>) -> FxHashMap<Id, Vec<Controls>> {
    let mut callees: FxHashMap<Id, Vec<Id>> = FxHashMap::default();
    for (function, body) in &module.functions {
        for words in body.iter().map(|&inst| module.get(inst)) {
            let uses = module.uses(words);
            let ids = uses.clone().chain(uses.opaque()..words.len()).map(|position| words[position]);
            callees
                .entry(*function)
                .or_default()
                .extend(ids.filter(|&id| module.def(id).opcode() == Opcode::Function));
        }
    }
    let mut by_function: FxHashMap<Id, Vec<Controls>> = FxHashMap::default();
    for (controls, mut reached) in roots {
        while let Some(function) = reached.pop() {
            let modes = by_function.entry(function).or_default();
            if modes.last() != Some(&controls) {
                modes.push(controls);
                reached.extend(callees.get(&function).into_iter().flatten());
            }
        }
    }
    by_function
}
