//! The float controls that entry points declare.

use ::spirv::{Capability, ExecutionMode};
use rustc_hash::FxHashMap;

use super::{Binary, Error, Id, Opcode};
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

    /// The execution mode that sets it, and that one's capability.
    pub fn declaration(self) -> (ExecutionMode, Capability) {
        let row = FLOAT_MODES.iter().find(|row| row.0 == self).expect("every mode is listed");
        (row.1, row.2)
    }

    /// Whether both choose the rounding, or both the treatment of subnormals.
    pub fn excludes(self, other: Self) -> bool {
        std::mem::discriminant(&self) == std::mem::discriminant(&other)
    }
}

impl Binary {
    /// The function and the float controls of each entry point.
    pub fn entry_controls(&self) -> Result<Vec<(Id, Controls)>, Error> {
        let declared = self.float_modes()?;
        let of = |function| controls(declared.get(&function).map_or(&[], |modes| modes));
        Ok(self.entry_points().map(|(_, function)| (function, of(function))).collect())
    }

    /// The float controls that are declared for each entry point's function.
    pub fn float_modes(&self) -> Result<FxHashMap<Id, Vec<(FloatMode, Scalar)>>, Error> {
        let mut declared: FxHashMap<Id, Vec<(FloatMode, Scalar)>> = FxHashMap::default();
        for &at in &self.preamble {
            let words = self.get(at);
            if words.opcode() == Opcode::ExecutionMode
                && let Some((mode, ty)) = FloatMode::read(&words)
            {
                let modes = declared.entry(words[1]).or_default();
                match modes.iter().find(|(other, other_ty)| *other_ty == ty && other.excludes(mode)) {
                    None => modes.push((mode, ty)),
                    Some(&(other, _)) if other == mode => {}
                    Some(_) => return Err(self.invalid(at, format!("it contradicts another mode for {ty}"))),
                }
            }
        }
        Ok(declared)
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
pub(crate) fn any_controls() -> impl Iterator<Item = Controls> {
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
