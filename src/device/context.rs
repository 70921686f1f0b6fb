//! The Vulkan objects that all shaders share.

use ash::vk;

use super::{
    DeviceError, DeviceFeatures, PhysicalDevice, failed,
    instance::{Instance, no_such_device},
    query,
    subgroups::Subgroups,
};

pub(super) struct Context {
    pub device: ash::Device,
    pub features: DeviceFeatures,
    pub properties: vk::PhysicalDeviceProperties,
    pub subgroups: Subgroups,
    pub memory: vk::PhysicalDeviceMemoryProperties,
    pub queue: vk::Queue,
    pub command_pool: vk::CommandPool,
    pub commands: vk::CommandBuffer,
    _instance: Instance,
}

impl Context {
    pub fn open(index: usize) -> Result<Self, DeviceError> {
        let instance = Instance::new()?;
        let Some(&physical) = instance.physical_devices()?.get(index) else {
            return Err(no_such_device(&PhysicalDevice::all()?, index));
        };
        let family = instance.compute_family(physical).map_err(|lacks| DeviceError::Lacks(lacks.into()))?;
        // SAFETY: the device has Vulkan 1.2 and the family, and each object is made from ones that it has just made.
        unsafe {
            let (device, features) = query::create_device(&instance.handle, physical, family)?;
            let mut context = Self {
                queue: device.get_device_queue(family, 0),
                properties: instance.handle.get_physical_device_properties(physical),
                subgroups: Subgroups::of(&instance.handle, physical, &features),
                memory: instance.handle.get_physical_device_memory_properties(physical),
                device,
                features,
                command_pool: Default::default(),
                commands: Default::default(),
                _instance: instance,
            };
            let (device, info) =
                (&context.device, vk::CommandPoolCreateInfo::default().queue_family_index(family));
            context.command_pool =
                device.create_command_pool(&info, None).map_err(failed("vkCreateCommandPool"))?;
            let info = vk::CommandBufferAllocateInfo::default().command_pool(context.command_pool);
            let commands = device.allocate_command_buffers(&info.command_buffer_count(1));
            context.commands = commands.map_err(failed("vkAllocateCommandBuffers"))?[0];
            Ok(context)
        }
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        // SAFETY: every other object held a reference and is gone; null handles are ignored.
        unsafe {
            self.device.destroy_command_pool(self.command_pool, None);
            self.device.destroy_device(None);
        }
    }
}
