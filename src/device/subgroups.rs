//! The subgroup sizes that a pipeline may have.

use ash::vk;

use super::DeviceFeatures;

/// The sizes that a device's subgroups have.
pub(super) struct Subgroups {
    pub default: u32,
    /// The least and the greatest that a compute pipeline may require, if it may.
    required: Option<[u32; 2]>,
}

impl Subgroups {
    /// # Safety
    /// `physical` must belong to `instance`, support Vulkan 1.2, and have these features.
    pub unsafe fn of(
        instance: &ash::Instance,
        physical: vk::PhysicalDevice,
        features: &DeviceFeatures,
    ) -> Self {
        let (mut own, mut control) = (
            vk::PhysicalDeviceSubgroupProperties::default(),
            vk::PhysicalDeviceSubgroupSizeControlProperties::default(),
        );
        let mut all = vk::PhysicalDeviceProperties2::default().push_next(&mut own);
        if features.has("subgroupSizeControl") {
            all = all.push_next(&mut control);
        }
        // SAFETY: the chain holds only structures that the device knows.
        unsafe { instance.get_physical_device_properties2(physical, &mut all) };
        let may_require = control.required_subgroup_size_stages.contains(vk::ShaderStageFlags::COMPUTE);
        Self {
            default: own.subgroup_size,
            required: may_require.then_some([control.min_subgroup_size, control.max_subgroup_size]),
        }
    }

    pub fn can_require(&self, size: u32) -> bool {
        self.required.is_some_and(|[least, greatest]| (least..=greatest).contains(&size))
    }
}
