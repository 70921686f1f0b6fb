//! The Vulkan instance, and the physical devices that it lists.

use ash::vk;
use serde::{Deserialize, Serialize};

use super::{DeviceError, DeviceFeatures, failed, identity, query, subgroups::Subgroups};
use crate::report::{DeviceIdentity, DeviceKind};

/// The newest version whose core features are used. A device that is older is used at its own.
pub(super) const API_VERSION: u32 = vk::make_api_version(0, 1, 4, 0);

/// A device in the loader's list.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PhysicalDevice {
    /// Its place in the list.
    pub number: usize,
    /// Its vendor, driver and versions.
    #[serde(flatten)]
    pub identity: DeviceIdentity,
    /// Its name and numeric features.
    #[serde(flatten)]
    pub features: DeviceFeatures,
    /// The invocations in one of its subgroups, unless a pipeline asks for another number.
    #[serde(default)]
    pub subgroup_size: u32,
    /// What it lacks that every shader needs.
    pub lacks: Option<String>,
}

impl PhysicalDevice {
    /// Every device that the loader knows. None is opened.
    ///
    /// # Errors
    /// If there is no loader or no device, or a Vulkan command fails.
    pub fn all() -> Result<Vec<Self>, DeviceError> {
        let instance = Instance::new()?;
        let describe = |(number, physical)| {
            let lacks = instance.compute_family(physical).err().map(str::to_owned);
            // SAFETY: the device is the instance's own.
            let (name, identity) = unsafe { identity::read(&instance.handle, physical) };
            let features = match lacks {
                Some(_) => DeviceFeatures { name, ..DeviceFeatures::default() },
                // SAFETY: it also has Vulkan 1.2.
                None => unsafe { query::with_features(&instance.handle, physical, |found, _, _| found) }?,
            };
            // SAFETY: as above.
            let subgroups =
                lacks.is_none().then(|| unsafe { Subgroups::of(&instance.handle, physical, &features) });
            Ok(Self {
                number,
                identity,
                features,
                subgroup_size: subgroups.map_or(0, |own| own.default),
                lacks,
            })
        };
        instance.physical_devices()?.into_iter().enumerate().map(describe).collect()
    }

    /// The device with this number. Without one, the first usable device of the best kind: a discrete
    /// GPU before an integrated one, and any GPU before a CPU.
    ///
    /// # Errors
    /// If there is no such device, or it cannot run the shaders.
    pub fn choose(all: &[Self], number: Option<usize>) -> Result<&Self, DeviceError> {
        let rank = |device: &&Self| -> (bool, DeviceKind) { (device.lacks.is_some(), device.identity.kind) };
        let chosen = match number {
            None => all.iter().min_by_key(rank).ok_or(DeviceError::NoDevice)?,
            Some(index) => all.get(index).ok_or_else(|| no_such_device(all, index))?,
        };
        chosen.lacks.clone().map_or(Ok(chosen), |lacks| Err(DeviceError::Lacks(lacks)))
    }
}

pub(super) fn no_such_device(all: &[PhysicalDevice], index: usize) -> DeviceError {
    let names = all.iter().map(|device| format!("{}: {}", device.number, device.features.name));
    DeviceError::NoSuchDevice { index, devices: Vec::from_iter(names).join("; ") }
}

pub(super) struct Instance {
    pub handle: ash::Instance,
    /// Keeps the loader in memory.
    _entry: ash::Entry,
}

impl Instance {
    pub fn new() -> Result<Self, DeviceError> {
        // lavapipe's compiled shaders look for the C maths library in the program itself, and crash if it is not linked.
        std::hint::black_box(f64::exp as fn(f64) -> f64);
        // SAFETY: this is the system's Vulkan loader, which outlives everything made with it.
        let entry =
            unsafe { ash::Entry::load() }.map_err(|error| DeviceError::NoLoader(error.to_string()))?;
        let application =
            vk::ApplicationInfo::default().application_name(c"floatfold").api_version(API_VERSION);
        let mut info = vk::InstanceCreateInfo::default().application_info(&application);
        // SAFETY: the loader is open.
        let known = unsafe { entry.enumerate_instance_extension_properties(None) }.unwrap_or_default();
        // The loader hides drivers such as MoltenVK on macOS unless it is asked for them.
        let portability = [vk::KHR_PORTABILITY_ENUMERATION_NAME.as_ptr()];
        if query::is_listed(&known, vk::KHR_PORTABILITY_ENUMERATION_NAME) {
            info = info.enabled_extension_names(&portability);
            info.flags = vk::InstanceCreateFlags::ENUMERATE_PORTABILITY_KHR;
        }
        // SAFETY: no layer is asked for, and only an extension that the loader has.
        match unsafe { entry.create_instance(&info, None) } {
            Ok(handle) => Ok(Self { handle, _entry: entry }),
            Err(vk::Result::ERROR_INCOMPATIBLE_DRIVER) => Err(DeviceError::NoDevice),
            Err(result) => Err(failed("vkCreateInstance")(result)),
        }
    }

    pub fn physical_devices(&self) -> Result<Vec<vk::PhysicalDevice>, DeviceError> {
        // SAFETY: the instance is alive.
        match unsafe { self.handle.enumerate_physical_devices() } {
            Ok(all) if !all.is_empty() => Ok(all),
            // The loader's answer when its drivers find no hardware.
            Ok(_) | Err(vk::Result::ERROR_INITIALIZATION_FAILED) => Err(DeviceError::NoDevice),
            Err(result) => Err(failed("vkEnumeratePhysicalDevices")(result)),
        }
    }

    /// The first queue family that computes, on one of its devices that has Vulkan 1.2. Otherwise, what
    /// that device lacks.
    pub fn compute_family(&self, physical: vk::PhysicalDevice) -> Result<u32, &'static str> {
        // SAFETY: the device is the instance's own.
        if unsafe { self.handle.get_physical_device_properties(physical) }.api_version < vk::API_VERSION_1_2 {
            return Err("Vulkan 1.2");
        }
        // SAFETY: as above.
        let families = unsafe { self.handle.get_physical_device_queue_family_properties(physical) };
        let family = families.iter().position(|family| family.queue_flags.contains(vk::QueueFlags::COMPUTE));
        Ok(family.ok_or("a compute queue")? as u32)
    }
}

impl Drop for Instance {
    fn drop(&mut self) {
        // SAFETY: a context that owns it has destroyed its device.
        unsafe { self.handle.destroy_instance(None) };
    }
}
