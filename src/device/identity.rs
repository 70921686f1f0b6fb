//! What a bug report says of a device: its vendor, its driver and their versions.

use std::ffi::{CStr, FromBytesUntilNulError};

use ash::vk;

use crate::report::{DeviceIdentity, DeviceKind};

/// PCI's vendor IDs, then those that Khronos assigns.
const VENDORS: [(u32, &str); 13] = [
    (0x1002, "AMD"),
    (0x1010, "Imagination"),
    (0x106b, "Apple"),
    (0x10de, "NVIDIA"),
    (0x13b5, "Arm"),
    (0x1414, "Microsoft"),
    (0x144d, "Samsung"),
    (0x14e4, "Broadcom"),
    (0x1ae0, "Google"),
    (0x5143, "Qualcomm"),
    (0x8086, "Intel"),
    (0x1_0002, "VeriSilicon"),
    (0x1_0005, "Mesa"),
];

/// The device's name, with what its driver says of its version, and its identity.
///
/// # Safety
/// `physical` must belong to `instance`.
pub(super) unsafe fn read(
    instance: &ash::Instance,
    physical: vk::PhysicalDevice,
) -> (String, DeviceIdentity) {
    // SAFETY: the caller vouches for the handles.
    let core = unsafe { instance.get_physical_device_properties(physical) };
    let mut driver = vk::PhysicalDeviceDriverProperties::default();
    let mut name = text(core.device_name_as_c_str());
    if core.api_version >= vk::API_VERSION_1_2 {
        let mut chain = vk::PhysicalDeviceProperties2::default().push_next(&mut driver);
        // SAFETY: Vulkan 1.2 has this structure.
        unsafe { instance.get_physical_device_properties2(physical, &mut chain) };
        let info = text(driver.driver_info_as_c_str());
        if !info.trim().is_empty() {
            name = format!("{name}, {info}");
        }
    }
    let vendor = VENDORS.iter().find(|vendor| vendor.0 == core.vendor_id);
    let identity = DeviceIdentity {
        kind: match core.device_type {
            vk::PhysicalDeviceType::DISCRETE_GPU => DeviceKind::Discrete,
            vk::PhysicalDeviceType::INTEGRATED_GPU => DeviceKind::Integrated,
            vk::PhysicalDeviceType::VIRTUAL_GPU => DeviceKind::Virtual,
            vk::PhysicalDeviceType::CPU => DeviceKind::Cpu,
            _ => DeviceKind::Other,
        },
        vendor: vendor.map_or("unknown", |vendor| vendor.1).to_owned(),
        vendor_id: core.vendor_id,
        device_id: core.device_id,
        driver: text(driver.driver_name_as_c_str()),
        driver_version: driver_version(driver.driver_id, core.driver_version),
        driver_version_raw: core.driver_version,
        api_version: version(core.api_version),
    };
    (name, identity)
}

fn version(packed: u32) -> String {
    format!("{}.{}.{}", packed >> 22, vk::api_version_minor(packed), vk::api_version_patch(packed))
}

/// The vendor chooses the encoding. Most use that of Vulkan's own version.
fn driver_version(driver: vk::DriverId, packed: u32) -> String {
    match driver {
        vk::DriverId::NVIDIA_PROPRIETARY => {
            format!("{}.{}.{:02}", packed >> 22, packed >> 14 & 0xff, packed >> 6 & 0xff)
        }
        vk::DriverId::INTEL_PROPRIETARY_WINDOWS => format!("{}.{}", packed >> 14, packed & 0x3fff),
        _ => version(packed),
    }
}

fn text(field: Result<&CStr, FromBytesUntilNulError>) -> String {
    field.unwrap_or_default().to_string_lossy().into_owned()
}
