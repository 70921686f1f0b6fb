//! The Vulkan objects that all shaders share, and the dispatch itself.

use ash::vk;

use super::{
    DeviceError, Offer, PhysicalDevice, failed,
    instance::{Instance, no_such_device},
    offer,
};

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
        let Some(&physical) = instance.physical_devices()?.get(index) else {
            return Err(no_such_device(&PhysicalDevice::all()?, index));
        };
        let family = instance.compute_family(physical).map_err(|lacks| DeviceError::Lacks(lacks.into()))?;
        // SAFETY: the device has Vulkan 1.2 and the family.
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
        context.create_objects(family)?;
        Ok(context)
    }

    fn create_objects(&mut self, family: u32) -> Result<(), DeviceError> {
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
            self.set_layout = device
                .create_descriptor_set_layout(&info, None)
                .map_err(failed("vkCreateDescriptorSetLayout"))?;
            let layouts = [self.set_layout];
            let info = vk::PipelineLayoutCreateInfo::default().set_layouts(&layouts);
            self.pipeline_layout =
                device.create_pipeline_layout(&info, None).map_err(failed("vkCreatePipelineLayout"))?;
            let info = vk::DescriptorPoolCreateInfo::default().max_sets(1).pool_sizes(&sizes);
            self.set_pool =
                device.create_descriptor_pool(&info, None).map_err(failed("vkCreateDescriptorPool"))?;
            let info =
                vk::DescriptorSetAllocateInfo::default().descriptor_pool(self.set_pool).set_layouts(&layouts);
            self.set = device.allocate_descriptor_sets(&info).map_err(failed("vkAllocateDescriptorSets"))?[0];
            let info = vk::CommandPoolCreateInfo::default().queue_family_index(family);
            self.command_pool =
                device.create_command_pool(&info, None).map_err(failed("vkCreateCommandPool"))?;
            let info = vk::CommandBufferAllocateInfo::default().command_pool(self.command_pool);
            self.commands = device
                .allocate_command_buffers(&info.command_buffer_count(1))
                .map_err(failed("vkAllocateCommandBuffers"))?[0];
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
        unsafe {
            device
                .reset_command_pool(self.command_pool, Default::default())
                .map_err(failed("vkResetCommandPool"))?;
            device.update_descriptor_sets(&writes, &[]);
            device
                .begin_command_buffer(commands, &Default::default())
                .map_err(failed("vkBeginCommandBuffer"))?;
            device.cmd_bind_pipeline(commands, compute, pipeline);
            device.cmd_bind_descriptor_sets(commands, compute, self.pipeline_layout, 0, &[self.set], &[]);
            device.cmd_dispatch(commands, groups, 1, 1);
            device.cmd_pipeline_barrier(commands, shader, host, Default::default(), &[barrier], &[], &[]);
            device.end_command_buffer(commands).map_err(failed("vkEndCommandBuffer"))?;
            let submit = vk::SubmitInfo::default().command_buffers(&submitted);
            device.queue_submit(self.queue, &[submit], vk::Fence::null()).map_err(failed("vkQueueSubmit"))?;
            device.queue_wait_idle(self.queue).map_err(failed("vkQueueWaitIdle"))
        }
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
