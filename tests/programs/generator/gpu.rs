//! Runs a compute or fragment shader on the first Vulkan device, with all its features on.
//!
//! `floatfold::device` has neither a graphics pipeline nor maximal reconvergence.

use std::{ffi::c_void, ptr, slice};

use ash::{prelude::VkResult, vk};

/// The bytes of the input buffer, and of the output buffer.
const SIZE: usize = 1 << 16;

pub enum Work<'a> {
    /// This many workgroups.
    Dispatch(u32),
    /// One triangle from this vertex shader, over a frame of this width and height.
    Draw(&'a [u32], [u32; 2]),
}

/// Its objects last as long as the process.
pub struct Gpu {
    device: ash::Device,
    layout: vk::PipelineLayout,
    set: vk::DescriptorSet,
    commands: vk::CommandBuffer,
    buffers: [*mut u32; 2],
}

/// `VkPhysicalDeviceMaintenance8FeaturesKHR`, which ash lacks.
#[repr(C)]
struct Maintenance8(vk::StructureType, *mut c_void, vk::Bool32);

/// # Safety
/// `physical` must be the instance's own.
unsafe fn create_device(instance: &ash::Instance, physical: vk::PhysicalDevice) -> VkResult<ash::Device> {
    let mut remainders = Maintenance8(vk::StructureType::from_raw(1_000_574_000), ptr::null_mut(), 0);
    let mut reconvergence = vk::PhysicalDeviceShaderMaximalReconvergenceFeaturesKHR::default();
    let mut numbers = vk::PhysicalDeviceVulkan12Features::default();
    let mut rendering = vk::PhysicalDeviceVulkan13Features::default();
    let mut features =
        vk::PhysicalDeviceFeatures2 { p_next: ptr::from_mut(&mut remainders).cast(), ..Default::default() }
            .push_next(&mut reconvergence)
            .push_next(&mut numbers)
            .push_next(&mut rendering);
    let extensions = [c"VK_KHR_maintenance8".as_ptr(), vk::KHR_SHADER_MAXIMAL_RECONVERGENCE_NAME.as_ptr()];
    let queues = [vk::DeviceQueueCreateInfo::default().queue_priorities(&[1.0])];
    // SAFETY: the chain outlives both calls, and only what the device reports is turned on.
    unsafe {
        instance.get_physical_device_features2(physical, &mut features);
        features.features.robust_buffer_access = vk::FALSE;
        let info = vk::DeviceCreateInfo::default().queue_create_infos(&queues);
        instance.create_device(
            physical,
            &info.enabled_extension_names(&extensions).push_next(&mut features),
            None,
        )
    }
}

impl Gpu {
    pub fn open() -> Self {
        Self::try_open().expect("these tests need lavapipe 25 or later; see scripts/test.sh")
    }

    fn try_open() -> Result<Self, Box<dyn std::error::Error>> {
        const STORAGE: vk::DescriptorType = vk::DescriptorType::STORAGE_BUFFER;
        let bindings = [0, 1].map(|binding| {
            let binding = vk::DescriptorSetLayoutBinding::default().binding(binding).descriptor_count(1);
            binding.descriptor_type(STORAGE).stage_flags(vk::ShaderStageFlags::ALL)
        });
        let sizes = [vk::DescriptorPoolSize { ty: STORAGE, descriptor_count: 2 }];
        let application = vk::ApplicationInfo::default().api_version(vk::API_VERSION_1_3);
        // SAFETY: each object is made from earlier ones, and neither they nor the loader ever go.
        unsafe {
            let entry = Box::leak(Box::new(ash::Entry::load()?));
            let info = vk::InstanceCreateInfo::default().application_info(&application);
            let instance = entry.create_instance(&info, None)?;
            let physical = *instance.enumerate_physical_devices()?.first().ok_or("no device")?;
            let device = create_device(&instance, physical)?;

            let info = vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings);
            let layouts = [device.create_descriptor_set_layout(&info, None)?];
            let info = vk::PipelineLayoutCreateInfo::default().set_layouts(&layouts);
            let layout = device.create_pipeline_layout(&info, None)?;
            let info = vk::DescriptorPoolCreateInfo::default().max_sets(1).pool_sizes(&sizes);
            let pool = device.create_descriptor_pool(&info, None)?;
            let info = vk::DescriptorSetAllocateInfo::default().descriptor_pool(pool).set_layouts(&layouts);
            let set = device.allocate_descriptor_sets(&info)?[0];
            let flags = vk::CommandPoolCreateFlags::RESET_COMMAND_BUFFER;
            let pool =
                device.create_command_pool(&vk::CommandPoolCreateInfo::default().flags(flags), None)?;
            let info = vk::CommandBufferAllocateInfo::default().command_pool(pool).command_buffer_count(1);
            let commands = device.allocate_command_buffers(&info)?[0];

            let types = instance.get_physical_device_memory_properties(physical).memory_types;
            let is_coherent =
                |ty: &vk::MemoryType| ty.property_flags.contains(vk::MemoryPropertyFlags::HOST_COHERENT);
            let ty = types.iter().position(is_coherent).ok_or("no coherent memory")? as u32;
            let mut buffers = [ptr::null_mut(); 2];
            for (binding, mapped) in (0..).zip(&mut buffers) {
                let info = vk::BufferCreateInfo::default().size(SIZE as u64);
                let buffer = device.create_buffer(&info.usage(vk::BufferUsageFlags::STORAGE_BUFFER), None)?;
                let size = device.get_buffer_memory_requirements(buffer).size;
                let info = vk::MemoryAllocateInfo::default().allocation_size(size).memory_type_index(ty);
                let memory = device.allocate_memory(&info, None)?;
                device.bind_buffer_memory(buffer, memory, 0)?;
                *mapped = device.map_memory(memory, 0, size, Default::default())?.cast();
                let info = [vk::DescriptorBufferInfo { buffer, offset: 0, range: vk::WHOLE_SIZE }];
                let write = vk::WriteDescriptorSet::default().dst_set(set).dst_binding(binding);
                device.update_descriptor_sets(&[write.descriptor_type(STORAGE).buffer_info(&info)], &[]);
            }
            Ok(Self { device, layout, set, commands, buffers })
        }
    }

    /// Gives the first `outputs` words of the buffer at binding 1. Each specialization is a SpecId, its bits
    /// and their size in bytes.
    ///
    /// # Safety
    /// The modules must be valid, and stay within `input` at binding 0 and within those words.
    pub unsafe fn run(
        &self,
        module: &[u32],
        specializations: &[(u32, u64, usize)],
        work: &Work<'_>,
        (input, outputs): (&[u32], usize),
    ) -> VkResult<Vec<u32>> {
        let (device, commands) = (&self.device, self.commands);
        let data = Vec::from_iter(specializations.iter().flat_map(|(_, bits, _)| bits.to_le_bytes()));
        let entry = |(index, &(constant_id, _, size)): (u32, _)| vk::SpecializationMapEntry {
            constant_id,
            offset: 8 * index,
            size,
        };
        let entries = Vec::from_iter((0..).zip(specializations).map(entry));
        let specialization = vk::SpecializationInfo::default().map_entries(&entries).data(&data);
        let barrier = vk::MemoryBarrier::default()
            .src_access_mask(vk::AccessFlags::SHADER_WRITE)
            .dst_access_mask(vk::AccessFlags::HOST_READ);
        // SAFETY: the caller vouches for the shaders, and the device is idle before and after.
        unsafe {
            let [given, results] = self.buffers.map(|words| slice::from_raw_parts_mut(words, SIZE / 4));
            given[..input.len()].copy_from_slice(input);
            results.fill(0xa5a5_a5a5);
            let mut modules = Vec::new();
            let mut stage = |stage, code| {
                let module =
                    device.create_shader_module(&vk::ShaderModuleCreateInfo::default().code(code), None)?;
                modules.push(module);
                let info = vk::PipelineShaderStageCreateInfo::default().stage(stage).module(module);
                VkResult::Ok(info.name(c"main").specialization_info(&specialization))
            };
            device.begin_command_buffer(commands, &Default::default())?;
            let pipeline = match *work {
                Work::Dispatch(groups) => {
                    self.dispatch(stage(vk::ShaderStageFlags::COMPUTE, module)?, groups)?
                }
                Work::Draw(vertex, frame) => {
                    let vertex = stage(vk::ShaderStageFlags::VERTEX, vertex)?;
                    self.draw(&[vertex, stage(vk::ShaderStageFlags::FRAGMENT, module)?], frame)?
                }
            };
            let (shaders, host) = (vk::PipelineStageFlags::ALL_COMMANDS, vk::PipelineStageFlags::HOST);
            device.cmd_pipeline_barrier(commands, shaders, host, Default::default(), &[barrier], &[], &[]);
            device.end_command_buffer(commands)?;
            let (queue, submitted) = (device.get_device_queue(0, 0), [commands]);
            device.queue_submit(
                queue,
                &[vk::SubmitInfo::default().command_buffers(&submitted)],
                vk::Fence::null(),
            )?;
            device.queue_wait_idle(queue)?;
            device.destroy_pipeline(pipeline, None);
            modules.into_iter().for_each(|module| device.destroy_shader_module(module, None));
            Ok(slice::from_raw_parts(self.buffers[1], SIZE / 4)[..outputs].to_vec())
        }
    }

    /// # Safety
    /// As for `run`, while the commands are being recorded. So too for `draw` and `bind`.
    unsafe fn dispatch(
        &self,
        stage: vk::PipelineShaderStageCreateInfo<'_>,
        groups: u32,
    ) -> VkResult<vk::Pipeline> {
        let info = vk::ComputePipelineCreateInfo::default().stage(stage).layout(self.layout);
        // SAFETY: the caller vouches for the shader.
        unsafe {
            let pipelines = self.device.create_compute_pipelines(vk::PipelineCache::null(), &[info], None);
            let pipeline = pipelines.map_err(|failure| failure.1)?[0];
            self.bind(vk::PipelineBindPoint::COMPUTE, pipeline);
            self.device.cmd_dispatch(self.commands, groups, 1, 1);
            Ok(pipeline)
        }
    }

    unsafe fn draw(
        &self,
        stages: &[vk::PipelineShaderStageCreateInfo<'_>],
        [width, height]: [u32; 2],
    ) -> VkResult<vk::Pipeline> {
        let area = [vk::Rect2D::from(vk::Extent2D { width, height })];
        let viewports = [vk::Viewport::default().width(width as f32).height(height as f32)];
        let viewport = vk::PipelineViewportStateCreateInfo::default().viewports(&viewports).scissors(&area);
        let vertices = vk::PipelineVertexInputStateCreateInfo::default();
        let assembly = vk::PipelineInputAssemblyStateCreateInfo::default()
            .topology(vk::PrimitiveTopology::TRIANGLE_LIST);
        let rasterization = vk::PipelineRasterizationStateCreateInfo::default().line_width(1.0);
        let samples = vk::PipelineMultisampleStateCreateInfo::default()
            .rasterization_samples(vk::SampleCountFlags::TYPE_1);
        let info = vk::GraphicsPipelineCreateInfo::default()
            .stages(stages)
            .layout(self.layout)
            .vertex_input_state(&vertices)
            .input_assembly_state(&assembly)
            .viewport_state(&viewport)
            .rasterization_state(&rasterization)
            .multisample_state(&samples);
        let rendering = vk::RenderingInfo::default().render_area(area[0]).layer_count(1);
        // SAFETY: the caller vouches for the shaders, and there is no attachment.
        unsafe {
            let pipelines = self.device.create_graphics_pipelines(vk::PipelineCache::null(), &[info], None);
            let pipeline = pipelines.map_err(|failure| failure.1)?[0];
            self.bind(vk::PipelineBindPoint::GRAPHICS, pipeline);
            self.device.cmd_begin_rendering(self.commands, &rendering);
            self.device.cmd_draw(self.commands, 3, 1, 0, 0);
            self.device.cmd_end_rendering(self.commands);
            Ok(pipeline)
        }
    }

    unsafe fn bind(&self, point: vk::PipelineBindPoint, pipeline: vk::Pipeline) {
        // SAFETY: the pipeline has this layout.
        unsafe {
            self.device.cmd_bind_pipeline(self.commands, point, pipeline);
            self.device.cmd_bind_descriptor_sets(self.commands, point, self.layout, 0, &[self.set], &[]);
        }
    }
}
