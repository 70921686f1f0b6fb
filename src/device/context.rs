//! The Vulkan objects that all shaders share, and the dispatch itself.

use ash::vk;

use super::{DeviceError, Offer, failed, offer};

struct Instance {
    handle: ash::Instance,
    /// Keeps the loader in memory.
    _entry: ash::Entry,
}

impl Instance {
    fn new() -> Result<Self, DeviceError> {
        // SAFETY: this is the system's Vulkan loader, which outlives everything made with it.
        let entry =
            unsafe { ash::Entry::load() }.map_err(|error| DeviceError::NoLoader(error.to_string()))?;
        let application =
            vk::ApplicationInfo::default().application_name(c"floatfold").api_version(vk::API_VERSION_1_2);
        let mut info = vk::InstanceCreateInfo::default().application_info(&application);
        // SAFETY: the loader is open.
        let known = unsafe { entry.enumerate_instance_extension_properties(None) }.unwrap_or_default();
        // The loader hides drivers such as MoltenVK on macOS unless it is asked for them.
        let portability = [vk::KHR_PORTABILITY_ENUMERATION_NAME.as_ptr()];
        if offer::is_listed(&known, vk::KHR_PORTABILITY_ENUMERATION_NAME) {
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

    /// A physical device with Vulkan 1.2, and its first queue family that computes.
    fn choose(&self, index: usize) -> Result<(vk::PhysicalDevice, u32), DeviceError> {
        // SAFETY: the instance is alive.
        let all = unsafe { self.handle.enumerate_physical_devices() }.unwrap_or_default();
        // SAFETY: it is only called with the instance's own devices.
        let properties = |&physical| unsafe { self.handle.get_physical_device_properties(physical) };
        let Some(physical) = all.get(index) else {
            let name = |physical| offer::text(properties(physical).device_name_as_c_str());
            let names: Vec<_> =
                all.iter().enumerate().map(|(at, each)| format!("{at}: {}", name(each))).collect();
            let wrong_number = DeviceError::NoSuchDevice { index, devices: names.join("; ") };
            return Err(if all.is_empty() { DeviceError::NoDevice } else { wrong_number });
        };
        if properties(physical).api_version < vk::API_VERSION_1_2 {
            return Err(DeviceError::Lacks("Vulkan 1.2"));
        }
        // SAFETY: as above.
        let families = unsafe { self.handle.get_physical_device_queue_family_properties(*physical) };
        let family = families.iter().position(|family| family.queue_flags.contains(vk::QueueFlags::COMPUTE));
        Ok((*physical, family.ok_or(DeviceError::Lacks("a compute queue"))? as u32))
    }
}

impl Drop for Instance {
    fn drop(&mut self) {
        // SAFETY: the context that owns it has destroyed its device.
        unsafe { self.handle.destroy_instance(None) };
    }
}

pub(super) struct Context {
    pub device: ash::Device,
    pub offer: Offer,
    pub memory: vk::PhysicalDeviceMemoryProperties,
    pub pipeline_layout: vk::PipelineLayout,
    queue: vk::Queue,
    set_layout: vk::DescriptorSetLayout,
    set_pool: vk::DescriptorPool,
    set: vk::DescriptorSet,
    command_pool: vk::CommandPool,
    commands: vk::CommandBuffer,
    _instance: Instance,
}

const STORAGE: vk::DescriptorType = vk::DescriptorType::STORAGE_BUFFER;

impl Context {
    pub fn open(index: usize) -> Result<Self, DeviceError> {
        let instance = Instance::new()?;
        let (physical, family) = instance.choose(index)?;
        // SAFETY: `choose` checked the device and the family.
        let mut context = unsafe {
            let (device, offer) = offer::create_device(&instance.handle, physical, family)?;
            Self {
                queue: device.get_device_queue(family, 0),
                memory: instance.handle.get_physical_device_memory_properties(physical),
                device,
                offer,
                pipeline_layout: Default::default(),
                set_layout: Default::default(),
                set_pool: Default::default(),
                set: Default::default(),
                command_pool: Default::default(),
                commands: Default::default(),
                _instance: instance,
            }
        };
        context.create_objects(family).map_err(failed("setting up the device"))?;
        Ok(context)
    }

    fn create_objects(&mut self, family: u32) -> Result<(), vk::Result> {
        let bindings = [0, 1].map(|binding| {
            vk::DescriptorSetLayoutBinding::default()
                .binding(binding)
                .descriptor_type(STORAGE)
                .descriptor_count(1)
                .stage_flags(vk::ShaderStageFlags::COMPUTE)
        });
        let sizes = [vk::DescriptorPoolSize { ty: STORAGE, descriptor_count: 2 }];
        let device = &self.device;
        // SAFETY: each object is made from ones that this device has just made.
        unsafe {
            let info = vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings);
            self.set_layout = device.create_descriptor_set_layout(&info, None)?;
            let layouts = [self.set_layout];
            let info = vk::PipelineLayoutCreateInfo::default().set_layouts(&layouts);
            self.pipeline_layout = device.create_pipeline_layout(&info, None)?;
            let info = vk::DescriptorPoolCreateInfo::default().max_sets(1).pool_sizes(&sizes);
            self.set_pool = device.create_descriptor_pool(&info, None)?;
            let info =
                vk::DescriptorSetAllocateInfo::default().descriptor_pool(self.set_pool).set_layouts(&layouts);
            self.set = device.allocate_descriptor_sets(&info)?[0];
            let info = vk::CommandPoolCreateInfo::default().queue_family_index(family);
            self.command_pool = device.create_command_pool(&info, None)?;
            let info = vk::CommandBufferAllocateInfo::default().command_pool(self.command_pool);
            self.commands = device.allocate_command_buffers(&info.command_buffer_count(1))?[0];
        }
        Ok(())
    }

    /// Runs a pipeline and waits until the host can read what it wrote.
    ///
    /// # Safety
    /// The handles must be this device's, and the shader must stay within the buffers.
    pub unsafe fn dispatch(
        &self,
        pipeline: vk::Pipeline,
        groups: u32,
        buffers: [vk::Buffer; 2],
    ) -> Result<(), DeviceError> {
        let buffers =
            buffers.map(|buffer| [vk::DescriptorBufferInfo { buffer, offset: 0, range: vk::WHOLE_SIZE }]);
        let writes = [0, 1].map(|binding| {
            let write = vk::WriteDescriptorSet::default().dst_set(self.set).dst_binding(binding);
            write.descriptor_type(STORAGE).buffer_info(&buffers[binding as usize])
        });
        let barrier = vk::MemoryBarrier::default()
            .src_access_mask(vk::AccessFlags::SHADER_WRITE)
            .dst_access_mask(vk::AccessFlags::HOST_READ);
        let (shader, host) = (vk::PipelineStageFlags::COMPUTE_SHADER, vk::PipelineStageFlags::HOST);
        let (device, commands, compute) = (&self.device, self.commands, vk::PipelineBindPoint::COMPUTE);
        let submitted = [commands];
        // SAFETY: the caller vouches for the handles, and the last dispatch has finished.
        let run = || unsafe {
            device.reset_command_pool(self.command_pool, Default::default())?;
            device.update_descriptor_sets(&writes, &[]);
            device.begin_command_buffer(commands, &Default::default())?;
            device.cmd_bind_pipeline(commands, compute, pipeline);
            device.cmd_bind_descriptor_sets(commands, compute, self.pipeline_layout, 0, &[self.set], &[]);
            device.cmd_dispatch(commands, groups, 1, 1);
            device.cmd_pipeline_barrier(commands, shader, host, Default::default(), &[barrier], &[], &[]);
            device.end_command_buffer(commands)?;
            let submit = vk::SubmitInfo::default().command_buffers(&submitted);
            device.queue_submit(self.queue, &[submit], vk::Fence::null())?;
            device.queue_wait_idle(self.queue)
        };
        run().map_err(failed("the dispatch"))
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        // SAFETY: every buffer and pipeline held a reference and is gone; null handles are ignored.
        unsafe {
            self.device.destroy_command_pool(self.command_pool, None);
            self.device.destroy_descriptor_pool(self.set_pool, None);
            self.device.destroy_pipeline_layout(self.pipeline_layout, None);
            self.device.destroy_descriptor_set_layout(self.set_layout, None);
            self.device.destroy_device(None);
        }
    }
}
