//! What a test asks of the device and declares in its module.

use spirv::{Capability, ExecutionMode, Op as Core};

use super::Test;
use crate::{
    allowed::Specials,
    device::{DeviceFeatures, Independence, feature_of, mode_property},
    eval::Op,
    number::Scalar,
    spirv::FloatMode,
};

/// A Vulkan feature or property, with what a module that uses it declares.
pub(super) struct Need {
    pub feature: String,
    /// By number, since the `spirv` crate lacks the newest.
    pub capabilities: Vec<u32>,
    pub extensions: Vec<&'static str>,
    /// An execution mode and the float type that it governs.
    pub mode: Option<(ExecutionMode, Scalar)>,
    /// The property that forces this mode on a width that the test does not use.
    forced_by: Option<&'static str>,
}

impl Need {
    fn new(feature: impl Into<String>, capabilities: &[Capability]) -> Self {
        Self::numbered(feature, &Vec::from_iter(capabilities.iter().map(|&capability| capability as u32)))
    }

    fn of(capability: Capability) -> Self {
        Self::new(feature_of(&format!("{capability:?}")).expect("its feature is listed"), &[capability])
    }

    fn numbered(feature: impl Into<String>, capabilities: &[u32]) -> Self {
        let (feature, capabilities) = (feature.into(), capabilities.to_vec());
        Self { feature, capabilities, extensions: Vec::new(), mode: None, forced_by: None }
    }

    fn of_mode(capability: Capability, mode: ExecutionMode, float: Scalar) -> Self {
        let feature = mode_property(&format!("{mode:?}"), float.width());
        Self { mode: Some((mode, float)), ..Self::new(feature, &[capability]) }
    }

    fn of_extension(mut self, extension: &'static str) -> Self {
        self.extensions.push(extension);
        self
    }
}

impl Test {
    /// What it needs on a device with these features, or on one that ties no widths together.
    pub(super) fn needs(&self, device: Option<&DeviceFeatures>) -> Vec<Need> {
        let mut needs = Vec::new();
        for scalar in Scalar::ALL.into_iter().filter(|&ty| self.types().any(|used| used.scalar() == ty)) {
            needs.extend(format_need(scalar).into_iter().chain(type_needs(scalar)));
        }
        needs.extend(self.opcode_needs().or_else(|| self.mixed_dot_need()));
        needs.extend(self.mode_needs(device));
        needs.extend(self.floats().flat_map(|float| self.special_needs(float)));
        needs
    }

    /// Why a device cannot run it, if it lacks a feature. A compiler lacks none.
    pub(super) fn lack(&self, device: Option<&DeviceFeatures>) -> Option<String> {
        let features = device?;
        let missing = self.needs(device).into_iter().find(|need| !features.has(&need.feature))?;
        let cause = missing.forced_by.map(|property| format!(", which its {property} requires as well"));
        Some(format!("the device lacks {}{}", missing.feature, cause.unwrap_or_default()))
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
            Dot if first.scalar() == Scalar::BF16 => Some(Need::of(BFloat16DotProductKHR)),
            _ if self.is_integer_dot() => {
                let input = match (first.rows(), width) {
                    (1, _) => DotProductInput4x8BitPacked,
                    (4, 8) => DotProductInput4x8Bit,
                    _ => DotProductInputAll,
                };
                let mut need = Need::of(DotProduct);
                need.capabilities.push(input as u32);
                Some(need.of_extension("SPV_KHR_integer_dot_product"))
            }
            _ => None,
        }
    }

    pub(super) fn mixed_dot_need(&self) -> Option<Need> {
        let (kind, capability) = match (self.op, self.operands[0].scalar()) {
            (Op::FDot2MixAcc32VALVE | Op::FDot2MixAcc16VALVE, Scalar::BF16) => ("BFloat16Acc", 6914),
            (Op::FDot2MixAcc32VALVE, _) => ("Float16AccFloat32", 6912),
            (Op::FDot2MixAcc16VALVE, _) => ("Float16AccFloat16", 6913),
            (Op::FDot4MixAcc32VALVE, _) => ("Float8AccFloat32", 6915),
            _ => return None,
        };
        let need = Need::numbered(format!("shaderMixedFloatDotProduct{kind}"), &[capability]);
        Some(need.of_extension("SPV_VALVE_mixed_float_dot_product"))
    }

    fn mode_needs(&self, device: Option<&DeviceFeatures>) -> Vec<Need> {
        let mut needs = Vec::new();
        if let Some(rounding) = self.rounding {
            let ties =
                device.map(|device| (device, device.rounding_independence, "roundingModeIndependence"));
            needs.extend(declare(FloatMode::Rounding(rounding), self.rounded_type().as_slice(), ties));
        }
        if let Some(denorm) = self.denorm {
            let ties =
                device.map(|device| (device, device.denorm_independence, "denormBehaviorIndependence"));
            needs.extend(declare(FloatMode::Denorm(denorm), &self.denorm_types(), ties));
        }
        needs
    }

    fn special_needs(&self, float: Scalar) -> Vec<Need> {
        use {Capability as Can, ExecutionMode as Mode};
        let preserve = Need::of_mode(Can::SignedZeroInfNanPreserve, Mode::SignedZeroInfNanPreserve, float);
        match self.specials {
            Specials::Any => Vec::new(),
            Specials::Preserve => vec![preserve],
            // An empty mask needs the property, but may not stand beside its execution mode.
            Specials::Strict => vec![
                Need::new(preserve.feature, &[]),
                Need {
                    mode: Some((Mode::FPFastMathDefault, float)),
                    ..Need::of(Can::FloatControls2).of_extension("SPV_KHR_float_controls2")
                },
            ],
        }
    }
}

/// A mode for some float types, and for the others that a device's property ties to them. A type that the
/// device has neither arithmetic nor the mode for is left out.
fn declare(
    mode: FloatMode,
    floats: &[Scalar],
    ties: Option<(&DeviceFeatures, Independence, &'static str)>,
) -> Vec<Need> {
    let (mode, capability) = mode.declaration();
    let need = |float| Need::of_mode(capability, mode, float);
    let tied = [Scalar::F16, Scalar::F32, Scalar::F64].into_iter().filter_map(|other| {
        let (device, independence, property) = ties.filter(|_| !floats.contains(&other))?;
        let is_tied = floats.iter().any(|float| independence.ties(float.width(), other.width()));
        let features = [need(other).feature, format!("shaderFloat{}", other.width())];
        let exists = other == Scalar::F32 || features.iter().any(|feature| device.has(feature));
        (is_tied && exists).then(|| Need { forced_by: Some(property), ..need(other) })
    });
    floats.iter().copied().map(need).chain(tied).collect()
}

/// The feature that a float format other than IEEE 754's needs.
fn format_need(scalar: Scalar) -> Option<Need> {
    // The 4-bit and 6-bit types are loaded with the instruction that this enables.
    const BITCAST_EXTRACT: u32 = 4232;
    let microscaling = |feature, capabilities: &[u32]| {
        Need::numbered(feature, capabilities)
            .of_extension("SPV_EXT_float8")
            .of_extension("SPV_EXT_ocp_microscaling_types")
    };
    Some(match scalar {
        Scalar::BF16 => Need::of(Capability::BFloat16TypeKHR).of_extension("SPV_KHR_bfloat16"),
        Scalar::F8E4M3 | Scalar::F8E5M2 => Need::of(Capability::Float8EXT).of_extension("SPV_EXT_float8"),
        Scalar::F6E2M3 | Scalar::F6E3M2 => microscaling("shaderFloat6", &[4228, BITCAST_EXTRACT]),
        Scalar::F4E2M1 => microscaling("shaderFloat4", &[4229, BITCAST_EXTRACT]),
        Scalar::F8E8M0 => microscaling("shaderFloat8UnsignedE8M0", &[4230]),
        Scalar::MXInt8 => microscaling("shaderMXInt8", &[4231]),
        _ => return None,
    })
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
        8 => Some(Capability::StorageBuffer8BitAccess),
        16 => Some(Capability::StorageBuffer16BitAccess),
        _ => None,
    };
    arithmetic.into_iter().chain(storage).map(Need::of)
}
