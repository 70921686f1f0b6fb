//! Asking a driver which features a device has, and opening the device with them.

use std::ffi::{CStr, c_char, c_void};
use std::ptr;

use ash::vk;

use super::features::mode_property;
use super::{DeviceError, DeviceFeatures, Independence, failed, identity, instance::API_VERSION};

/// The minor version of Vulkan 1 for a feature that is in no core version yet.
const NOT_CORE: u32 = u32::MAX;

/// Feature structures: the extension; the minor version that made it core; the `sType`; the leading members, of
/// which those without a name are turned on but not listed.
const STRUCTURES: [(&CStr, u32, i32, &[&str]); 29] = [
    (c"VK_KHR_shader_float16_int8", 2, 1_000_082_000, &["shaderFloat16", "shaderInt8"]),
    (c"VK_KHR_16bit_storage", 1, 1_000_083_000, &["storageBuffer16BitAccess"]),
    (c"VK_KHR_8bit_storage", 2, 1_000_177_000, &["storageBuffer8BitAccess"]),
    (c"VK_KHR_shader_integer_dot_product", 3, 1_000_280_000, &["shaderIntegerDotProduct"]),
    (c"VK_KHR_shader_float_controls2", 4, 1_000_528_000, &["shaderFloatControls2"]),
    (c"VK_KHR_maintenance8", NOT_CORE, 1_000_574_000, &["maintenance8"]),
    (
        c"VK_KHR_shader_fma",
        NOT_CORE,
        1_000_579_000,
        &["shaderFmaFloat16", "shaderFmaFloat32", "shaderFmaFloat64"],
    ),
    (c"VK_KHR_maintenance9", NOT_CORE, 1_000_584_000, &["maintenance9"]),
    (c"VK_KHR_shader_bfloat16", NOT_CORE, 1_000_141_000, &["shaderBFloat16Type", "shaderBFloat16DotProduct"]),
    (c"VK_EXT_shader_float8", NOT_CORE, 1_000_567_000, &["shaderFloat8"]),
    (
        c"VK_EXT_shader_ocp_microscaling_types",
        NOT_CORE,
        1_000_672_000,
        &["shaderFloat4", "shaderFloat6", "shaderFloat8UnsignedE8M0", "shaderMXInt8"],
    ),
    (
        c"VK_VALVE_shader_mixed_float_dot_product",
        NOT_CORE,
        1_000_673_000,
        &[
            "shaderMixedFloatDotProductFloat16AccFloat32",
            "shaderMixedFloatDotProductFloat16AccFloat16",
            "shaderMixedFloatDotProductBFloat16Acc",
            "shaderMixedFloatDotProductFloat8AccFloat32",
        ],
    ),
    // Only users' own shaders need the rest.
    (c"VK_KHR_variable_pointers", 1, 1_000_120_000, &["variablePointersStorageBuffer"]),
    (c"VK_KHR_shader_subgroup_extended_types", 2, 1_000_175_000, &[]),
    (c"VK_EXT_scalar_block_layout", 2, 1_000_221_000, &[]),
    (c"VK_KHR_uniform_buffer_standard_layout", 2, 1_000_253_000, &[]),
    (c"VK_KHR_vulkan_memory_model", 2, 1_000_211_000, &["vulkanMemoryModel"]),
    (c"VK_KHR_shader_atomic_int64", 2, 1_000_180_000, &["shaderBufferInt64Atomics"]),
    (c"VK_EXT_descriptor_indexing", 2, 1_000_161_001, &[]),
    (c"VK_EXT_subgroup_size_control", 3, 1_000_225_002, &["subgroupSizeControl"]),
    (c"VK_KHR_maintenance4", 3, 1_000_413_000, &[]),
    (c"VK_KHR_zero_initialize_workgroup_memory", 3, 1_000_325_000, &[]),
    (c"VK_KHR_shader_subgroup_rotate", 4, 1_000_416_000, &["shaderSubgroupRotate"]),
    (c"VK_KHR_shader_expect_assume", 4, 1_000_544_000, &[]),
    (c"VK_EXT_shader_atomic_float", NOT_CORE, 1_000_260_000, &["", "shaderBufferFloat32AtomicAdd"]),
    (
        c"VK_EXT_shader_atomic_float2",
        NOT_CORE,
        1_000_273_000,
        &["", "", "", "shaderBufferFloat32AtomicMinMax"],
    ),
    (c"VK_KHR_shader_maximal_reconvergence", NOT_CORE, 1_000_434_000, &[]),
    (c"VK_KHR_shader_subgroup_uniform_control_flow", NOT_CORE, 1_000_323_000, &[]),
    (c"VK_EXT_shader_replicated_composites", NOT_CORE, 1_000_564_000, &[]),
];

/// The most members in one of them.
const MEMBERS: usize = 20;

/// The layout that all of those share. The newest are not in ash.
#[repr(C)]
struct Structure {
    kind: vk::StructureType,
    next: *mut c_void,
    members: [vk::Bool32; MEMBERS],
}

/// Creates a device with one queue of this family and every numeric feature on.
///
/// # Safety
/// `physical` must belong to `instance`, have this family, and support Vulkan 1.2.
pub(super) unsafe fn create_device(
    instance: &ash::Instance,
    physical: vk::PhysicalDevice,
    family: u32,
) -> Result<(ash::Device, DeviceFeatures), DeviceError> {
    let queues = [vk::DeviceQueueCreateInfo::default().queue_family_index(family).queue_priorities(&[1.0])];
    let create = |features, enabled: &vk::PhysicalDeviceFeatures2, extensions: &[_]| {
        let mut info =
            vk::DeviceCreateInfo::default().queue_create_infos(&queues).enabled_extension_names(extensions);
        info.p_next = ptr::from_ref(enabled).cast();
        // SAFETY: only what the device reported is turned on.
        let device = unsafe { instance.create_device(physical, &info, None) };
        Ok((device.map_err(failed("vkCreateDevice"))?, features))
    };
    // SAFETY: the caller vouches for the handles.
    unsafe { with_features(instance, physical, create) }?
}

/// Calls `then` with what a device supports, and with the structures and extensions that turn it on.
///
/// # Safety
/// `physical` must belong to `instance` and support Vulkan 1.2.
pub(super) unsafe fn with_features<T>(
    instance: &ash::Instance,
    physical: vk::PhysicalDevice,
    then: impl FnOnce(DeviceFeatures, &vk::PhysicalDeviceFeatures2, &[*const c_char]) -> T,
) -> Result<T, DeviceError> {
    // SAFETY: the caller vouches for the handles.
    let ((mut features, minor), known) =
        unsafe { (properties(instance, physical), instance.enumerate_device_extension_properties(physical)) };
    let known = known.map_err(failed("vkEnumerateDeviceExtensionProperties"))?;
    let is_known = |name| is_listed(&known, name);
    // A driver need not list an extension that its version of Vulkan has absorbed.
    let present: Vec<_> = STRUCTURES.iter().filter(|row| row.1 <= minor || is_known(row.0)).collect();

    let structure = |kind| Structure { kind, next: ptr::null_mut(), members: [vk::FALSE; MEMBERS] };
    let mut chain: Vec<_> = present.iter().map(|row| structure(vk::StructureType::from_raw(row.2))).collect();
    let mut enabled = vk::PhysicalDeviceFeatures2::default();
    for link in &mut chain {
        link.next = enabled.p_next;
        enabled.p_next = ptr::from_mut(link).cast();
    }
    // SAFETY: the chain holds only structures that the device knows, each with room for its members.
    unsafe { instance.get_physical_device_features2(physical, &mut enabled) };
    // The other core features stay off: robust buffer access would slow every shader down.
    let all @ vk::PhysicalDeviceFeatures { shader_float64, shader_int16, shader_int64, .. } =
        enabled.features;
    enabled.features = vk::PhysicalDeviceFeatures {
        shader_float64,
        shader_int16,
        shader_int64,
        shader_uniform_buffer_array_dynamic_indexing: all.shader_uniform_buffer_array_dynamic_indexing,
        shader_storage_buffer_array_dynamic_indexing: all.shader_storage_buffer_array_dynamic_indexing,
        ..Default::default()
    };

    // A device that offers the portability subset must have it turned on.
    let plain = [vk::KHR_PORTABILITY_SUBSET_NAME, vk::KHR_SHADER_NON_SEMANTIC_INFO_NAME];
    let plain = plain.into_iter().filter(|&name| is_known(name));
    let extensions = present.iter().filter(|row| row.1 > minor).map(|row| row.0);
    let extensions: Vec<_> = extensions.chain(plain).map(CStr::as_ptr).collect();

    let chained = present.iter().zip(&chain).flat_map(|(row, link)| row.3.iter().copied().zip(link.members));
    let core =
        [("shaderFloat64", shader_float64), ("shaderInt16", shader_int16), ("shaderInt64", shader_int64)];
    features.supported.extend(
        chained
            .chain(core)
            .filter(|&(name, on)| on == vk::TRUE && !name.is_empty())
            .map(|(name, _)| name.into()),
    );
    Ok(then(features, &enabled, &extensions))
}

/// The name and the float controls, and the minor version of Vulkan 1 at which the device is used.
unsafe fn properties(instance: &ash::Instance, physical: vk::PhysicalDevice) -> (DeviceFeatures, u32) {
    let mut all = vk::PhysicalDeviceVulkan12Properties::default();
    let mut core = vk::PhysicalDeviceProperties2::default().push_next(&mut all);
    // SAFETY: as for `with_features`.
    unsafe { instance.get_physical_device_properties2(physical, &mut core) };
    let minor = vk::api_version_minor(core.properties.api_version.min(API_VERSION));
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
    let supported = controls.into_iter().filter(|&(.., on)| on == vk::TRUE);
    let features = DeviceFeatures {
        // SAFETY: as above.
        name: unsafe { identity::read(instance, physical) }.0,
        supported: supported.map(|(mode, width, _)| mode_property(mode, width)).collect(),
        rounding_independence: Independence::of(all.rounding_mode_independence),
        denorm_independence: Independence::of(all.denorm_behavior_independence),
    };
    (features, minor)
}

pub(super) fn is_listed(extensions: &[vk::ExtensionProperties], name: &CStr) -> bool {
    extensions.iter().any(|extension| extension.extension_name_as_c_str() == Ok(name))
}
