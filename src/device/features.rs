//! What a device supports, and which feature each SPIR-V capability needs.

use std::collections::BTreeSet;

use ash::vk;
use serde::{Deserialize, Serialize};

/// A device's name and numeric features.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct DeviceFeatures {
    /// The device and its driver's version.
    pub name: String,
    /// The features and properties that are true, as Vulkan spells them: `shaderFloat16`,
    /// `shaderRoundingModeRTZFloat32`.
    #[serde(rename = "features")]
    pub supported: BTreeSet<String>,
    /// Its `roundingModeIndependence`.
    #[serde(default)]
    pub rounding_independence: Independence,
    /// Its `denormBehaviorIndependence`.
    #[serde(default)]
    pub denorm_independence: Independence,
}

impl DeviceFeatures {
    /// Whether the feature or property with this name is true.
    pub fn has(&self, name: &str) -> bool {
        self.supported.contains(name)
    }
}

/// Which float widths may declare a mode that the others do not.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Independence {
    /// Each of them.
    #[default]
    All,
    /// 32 bits. The modes of 16 and 64 bits must agree.
    #[serde(rename = "32_bit_only")]
    Only32,
    /// None.
    None,
}

impl Independence {
    pub(super) fn of(property: vk::ShaderFloatControlsIndependence) -> Self {
        match property {
            vk::ShaderFloatControlsIndependence::ALL => Self::All,
            vk::ShaderFloatControlsIndependence::TYPE_32_ONLY => Self::Only32,
            _ => Self::None,
        }
    }

    /// Whether two widths must declare the same mode.
    pub fn ties(self, one: u32, other: u32) -> bool {
        one == other || self == Self::None || self == Self::Only32 && one != 32 && other != 32
    }
}

/// The capabilities that need a feature which is not named `shader` and the capability.
const NAMED_OTHERWISE: [(&str, &str); 13] = [
    ("StorageBuffer16BitAccess", "storageBuffer16BitAccess"),
    ("StorageBuffer8BitAccess", "storageBuffer8BitAccess"),
    ("DotProduct", "shaderIntegerDotProduct"),
    ("BFloat16TypeKHR", "shaderBFloat16Type"),
    ("BFloat16DotProductKHR", "shaderBFloat16DotProduct"),
    ("Float8EXT", "shaderFloat8"),
    ("FMAKHR", "shaderFmaFloat32"),
    ("VulkanMemoryModel", "vulkanMemoryModel"),
    ("Int64Atomics", "shaderBufferInt64Atomics"),
    ("AtomicFloat32AddEXT", "shaderBufferFloat32AtomicAdd"),
    ("AtomicFloat32MinMaxEXT", "shaderBufferFloat32AtomicMinMax"),
    ("GroupNonUniformRotateKHR", "shaderSubgroupRotate"),
    ("VariablePointersStorageBuffer", "variablePointersStorageBuffer"),
];

const NAMED_ALIKE: [&str; 6] = ["Float16", "Float64", "Int8", "Int16", "Int64", "FloatControls2"];

/// The feature that a module needs to declare a capability, if that is known.
pub(crate) fn feature_of(capability: &str) -> Option<String> {
    let listed = NAMED_OTHERWISE.iter().find(|row| row.0 == capability).map(|row| row.1.to_owned());
    listed.or_else(|| NAMED_ALIKE.contains(&capability).then(|| format!("shader{capability}")))
}

/// The property that a module needs to declare an execution mode, such as `DenormPreserve`, for a float width.
pub(crate) fn mode_property(mode: &str, width: u32) -> String {
    format!("shader{mode}Float{width}")
}
