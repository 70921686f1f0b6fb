//! Finding out which numeric features a device has.

use std::{
    collections::BTreeSet,
    ffi::{CStr, FromBytesUntilNulError, c_void},
    ptr,
};

use ash::vk;
use serde::{Deserialize, Serialize};

use super::{DeviceError, failed};

/// A device's name and numeric features.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Offer {
    /// The device and its driver's version.
    pub name: String,
    /// The features and properties that are true, as Vulkan spells them: `shaderFloat16`,
    /// `shaderRoundingModeRTZFloat32`.
    pub features: BTreeSet<String>,
}

/// Feature structures: the extension, unless Vulkan 1.2 has it; the `sType`; the leading members.
const STRUCTURES: [(Option<&CStr>, i32, &[&str]); 8] = [
    (None, 1_000_082_000, &["shaderFloat16", "shaderInt8"]),
    (None, 1_000_083_000, &["storageBuffer16BitAccess"]),
    (None, 1_000_177_000, &["storageBuffer8BitAccess"]),
    (Some(c"VK_KHR_shader_integer_dot_product"), 1_000_280_000, &["shaderIntegerDotProduct"]),
    (Some(c"VK_KHR_shader_float_controls2"), 1_000_528_000, &["shaderFloatControls2"]),
    (Some(c"VK_KHR_maintenance8"), 1_000_574_000, &["maintenance8"]),
    (
        Some(c"VK_KHR_shader_fma"),
        1_000_579_000,
        &["shaderFmaFloat16", "shaderFmaFloat32", "shaderFmaFloat64"],
    ),
    (Some(c"VK_KHR_maintenance9"), 1_000_584_000, &["maintenance9"]),
];

/// The layout that all of those share. The newest are not in ash.
#[repr(C)]
struct Structure {
    kind: vk::StructureType,
    next: *mut c_void,
    members: [vk::Bool32; 4],
}

/// Creates a device with one queue of this family and every numeric feature on.
///
/// # Safety
/// `physical` must belong to `instance`, have this family, and support Vulkan 1.2.
pub(super) unsafe fn create_device(
    instance: &ash::Instance,
    physical: vk::PhysicalDevice,
    family: u32,
) -> Result<(ash::Device, Offer), DeviceError> {
    // SAFETY: the caller vouches for the handles.
    let (mut offer, known) =
        unsafe { (properties(instance, physical), instance.enumerate_device_extension_properties(physical)) };
    let known = known.map_err(failed("vkEnumerateDeviceExtensionProperties"))?;
    let is_known = |name| is_listed(&known, name);
    let present: Vec<_> =
        STRUCTURES.iter().filter(|(extension, ..)| extension.is_none_or(is_known)).collect();

    let structure = |kind| Structure { kind, next: ptr::null_mut(), members: [vk::FALSE; 4] };
    let mut chain: Vec<_> = present.iter().map(|row| structure(vk::StructureType::from_raw(row.1))).collect();
    let mut features = vk::PhysicalDeviceFeatures2::default();
    for link in &mut chain {
        link.next = features.p_next;
        features.p_next = ptr::from_mut(link).cast();
    }
    // SAFETY: the chain holds only structures that the device knows, each with room for its members.
    unsafe { instance.get_physical_device_features2(physical, &mut features) };
    // The other core features stay off: robust buffer access would slow every shader down.
    let vk::PhysicalDeviceFeatures { shader_float64, shader_int16, shader_int64, .. } = features.features;
    features.features =
        vk::PhysicalDeviceFeatures { shader_float64, shader_int16, shader_int64, ..Default::default() };

    // A device that offers the portability subset must have it turned on.
    let subset = Some(vk::KHR_PORTABILITY_SUBSET_NAME).filter(|&name| is_known(name));
    let extensions: Vec<_> = present.iter().filter_map(|row| row.0).chain(subset).map(CStr::as_ptr).collect();
    let queues = [vk::DeviceQueueCreateInfo::default().queue_family_index(family).queue_priorities(&[1.0])];
    let mut info =
        vk::DeviceCreateInfo::default().queue_create_infos(&queues).enabled_extension_names(&extensions);
    info.p_next = ptr::from_ref(&features).cast();
    // SAFETY: only what the device reported is turned on.
    let device =
        unsafe { instance.create_device(physical, &info, None) }.map_err(failed("vkCreateDevice"))?;

    let chained = present.iter().zip(&chain).flat_map(|(row, link)| row.2.iter().copied().zip(link.members));
    let core =
        [("shaderFloat64", shader_float64), ("shaderInt16", shader_int16), ("shaderInt64", shader_int64)];
    offer.features.extend(chained.chain(core).filter(|&(_, on)| on == vk::TRUE).map(|(name, _)| name.into()));
    Ok((device, offer))
}

/// The name and the float controls.
unsafe fn properties(instance: &ash::Instance, physical: vk::PhysicalDevice) -> Offer {
    let mut all = vk::PhysicalDeviceVulkan12Properties::default();
    let mut core = vk::PhysicalDeviceProperties2::default().push_next(&mut all);
    // SAFETY: as for `create_device`.
    unsafe { instance.get_physical_device_properties2(physical, &mut core) };
    let device = text(core.properties.device_name_as_c_str());
    let controls = [
        ("RoundingModeRTE", 16, all.shader_rounding_mode_rte_float16),
        ("RoundingModeRTE", 32, all.shader_rounding_mode_rte_float32),
        ("RoundingModeRTE", 64, all.shader_rounding_mode_rte_float64),
        ("RoundingModeRTZ", 16, all.shader_rounding_mode_rtz_float16),
        ("RoundingModeRTZ", 32, all.shader_rounding_mode_rtz_float32),
        ("RoundingModeRTZ", 64, all.shader_rounding_mode_rtz_float64),
        ("DenormPreserve", 16, all.shader_denorm_preserve_float16),
        ("DenormPreserve", 32, all.shader_denorm_preserve_float32),
        ("DenormPreserve", 64, all.shader_denorm_preserve_float64),
        ("DenormFlushToZero", 16, all.shader_denorm_flush_to_zero_float16),
        ("DenormFlushToZero", 32, all.shader_denorm_flush_to_zero_float32),
        ("DenormFlushToZero", 64, all.shader_denorm_flush_to_zero_float64),
        ("SignedZeroInfNanPreserve", 16, all.shader_signed_zero_inf_nan_preserve_float16),
        ("SignedZeroInfNanPreserve", 32, all.shader_signed_zero_inf_nan_preserve_float32),
        ("SignedZeroInfNanPreserve", 64, all.shader_signed_zero_inf_nan_preserve_float64),
    ];
    let offered = controls.into_iter().filter(|&(.., on)| on == vk::TRUE);
    Offer {
        name: format!("{device}, {}", text(all.driver_info_as_c_str())),
        features: offered.map(|(mode, width, _)| format!("shader{mode}Float{width}")).collect(),
    }
}

pub(super) fn is_listed(extensions: &[vk::ExtensionProperties], name: &CStr) -> bool {
    extensions.iter().any(|extension| extension.extension_name_as_c_str() == Ok(name))
}

pub(super) fn text(field: Result<&CStr, FromBytesUntilNulError>) -> String {
    field.unwrap_or_default().to_string_lossy().into_owned()
}
