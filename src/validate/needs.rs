//! What a test asks of the device and declares in its module.

use spirv::{Capability, ExecutionMode, Op as Core};

use super::Test;
use crate::{
    allowed::Specials,
    number::{Denorm, Rounding, Scalar},
};

/// A Vulkan feature or property, with what a module that uses it declares.
pub(super) struct Need {
    pub feature: String,
    pub capabilities: Vec<Capability>,
    pub extension: Option<&'static str>,
    /// An execution mode and the float type that it governs.
    pub mode: Option<(ExecutionMode, Scalar)>,
}

impl Need {
    fn new(feature: impl Into<String>, capabilities: &[Capability]) -> Self {
        Self { feature: feature.into(), capabilities: capabilities.to_vec(), extension: None, mode: None }
    }

    fn of_extension(self, extension: &'static str) -> Self {
        Self { extension: Some(extension), ..self }
    }
}

impl Test {
    pub(super) fn needs(&self) -> Vec<Need> {
        let mut needs = Vec::new();
        for scalar in Scalar::ALL.into_iter().filter(|&ty| self.types().any(|used| used.scalar() == ty)) {
            needs.extend(type_needs(scalar));
        }
        needs.extend(self.opcode_needs());
        needs.extend(self.floats().flat_map(|float| self.mode_needs(float)));
        needs
    }

    pub(super) fn is_integer_dot(&self) -> bool {
        use Core::*;
        matches!(self.core(), Some(SDot | UDot | SUDot | SDotAccSat | UDotAccSat | SUDotAccSat))
    }

    fn opcode_needs(&self) -> Option<Need> {
        use spirv::{Capability::*, Op::*};
        let first = self.operands[0];
        let width = first.scalar().width();
        match self.core()? {
            FmaKHR => {
                Some(Need::new(format!("shaderFmaFloat{width}"), &[FMAKHR]).of_extension("SPV_KHR_fma"))
            }
            BitCount | BitReverse | BitFieldInsert | BitFieldSExtract | BitFieldUExtract if width != 32 => {
                Some(Need::new("maintenance9", &[]))
            }
            _ if self.is_integer_dot() => {
                let input = match (first.rows(), width) {
                    (1, _) => DotProductInput4x8BitPacked,
                    (4, 8) => DotProductInput4x8Bit,
                    _ => DotProductInputAll,
                };
                let need = Need::new("shaderIntegerDotProduct", &[DotProduct, input]);
                Some(need.of_extension("SPV_KHR_integer_dot_product"))
            }
            _ => None,
        }
    }

    fn mode_needs(&self, float: Scalar) -> Vec<Need> {
        use {Capability as Can, ExecutionMode as Mode};
        // Vulkan names each property after its capability.
        let need = |capability: Capability, mode| {
            let feature = format!("shader{capability:?}Float{}", float.width());
            Need { mode: Some((mode, float)), ..Need::new(feature, &[capability]) }
        };
        let mut needs = Vec::new();
        needs.extend(self.rounding_of(float).map(|rounding| match rounding {
            Rounding::Rte => need(Can::RoundingModeRTE, Mode::RoundingModeRTE),
            _ => need(Can::RoundingModeRTZ, Mode::RoundingModeRTZ),
        }));
        needs.extend(self.denorm.map(|denorm| match denorm {
            Denorm::Preserve => need(Can::DenormPreserve, Mode::DenormPreserve),
            Denorm::Flush => need(Can::DenormFlushToZero, Mode::DenormFlushToZero),
        }));
        let preserve = need(Can::SignedZeroInfNanPreserve, Mode::SignedZeroInfNanPreserve);
        match self.specials {
            Specials::Any => {}
            Specials::Preserve => needs.push(preserve),
            // An empty mask needs the property, but may not stand beside its execution mode.
            Specials::Strict => needs.extend([
                Need::new(preserve.feature, &[]),
                Need {
                    mode: Some((Mode::FPFastMathDefault, float)),
                    ..Need::new("shaderFloatControls2", &[Can::FloatControls2])
                        .of_extension("SPV_KHR_float_controls2")
                },
            ]),
        }
        needs
    }
}

fn type_needs(scalar: Scalar) -> impl Iterator<Item = Need> {
    let arithmetic = match scalar.signless() {
        Scalar::U8 => Some(Capability::Int8),
        Scalar::U16 => Some(Capability::Int16),
        Scalar::U64 => Some(Capability::Int64),
        Scalar::F16 => Some(Capability::Float16),
        Scalar::F64 => Some(Capability::Float64),
        _ => None,
    };
    let storage = match scalar.width() {
        8 => Some(Need::new("storageBuffer8BitAccess", &[Capability::StorageBuffer8BitAccess])),
        16 => Some(Need::new("storageBuffer16BitAccess", &[Capability::StorageBuffer16BitAccess])),
        _ => None,
    };
    arithmetic
        .map(|capability| Need::new(format!("shader{capability:?}"), &[capability]))
        .into_iter()
        .chain(storage)
}
