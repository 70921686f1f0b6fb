//! A pipeline layout with its descriptor sets, and the dispatch that uses them.

use std::rc::Rc;

use ash::vk;

use super::{Context, DeviceError, failed};

/// One binding of a descriptor set.
#[derive(Clone, Copy)]
pub(super) struct Slot {
    pub set: u32,
    pub binding: u32,
    pub kind: vk::DescriptorType,
    pub count: u32,
}

pub(super) struct Bindings {
    context: Rc<Context>,
    pub layout: vk::PipelineLayout,
    slots: Vec<Slot>,
    set_layouts: Vec<vk::DescriptorSetLayout>,
    pool: vk::DescriptorPool,
    sets: Vec<vk::DescriptorSet>,
}

impl Bindings {
    /// # Safety
    /// The slots and the size of the push constants must be within the device's limits.
    pub unsafe fn new(context: &Rc<Context>, slots: Vec<Slot>, push_size: u32) -> Result<Self, DeviceError> {
        let (device, compute) = (&context.device, vk::ShaderStageFlags::COMPUTE);
        let count = slots.iter().map(|slot| slot.set + 1).max().unwrap_or(0);
        let sizes =
            slots.iter().map(|slot| vk::DescriptorPoolSize { ty: slot.kind, descriptor_count: slot.count });
        let (sizes, push) = (
            Vec::from_iter(sizes),
            [vk::PushConstantRange { stage_flags: compute, offset: 0, size: push_size }],
        );
        let (layout, set_layouts, pool, sets) = Default::default();
        let mut all = Self { context: context.clone(), layout, slots, set_layouts, pool, sets };
        // SAFETY: each object is made from ones that this device has just made.
        unsafe {
            for set in 0..count {
                let bindings = Vec::from_iter(all.slots.iter().filter(|slot| slot.set == set).map(|slot| {
                    let binding =
                        vk::DescriptorSetLayoutBinding::default().binding(slot.binding).stage_flags(compute);
                    binding.descriptor_type(slot.kind).descriptor_count(slot.count)
                }));
                let info = vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings);
                let layout = device.create_descriptor_set_layout(&info, None);
                all.set_layouts.push(layout.map_err(failed("vkCreateDescriptorSetLayout"))?);
            }
            let info = vk::PipelineLayoutCreateInfo::default().set_layouts(&all.set_layouts);
            let info = info.push_constant_ranges(&push[..usize::from(push_size > 0)]);
            all.layout =
                device.create_pipeline_layout(&info, None).map_err(failed("vkCreatePipelineLayout"))?;
            if count > 0 {
                let info = vk::DescriptorPoolCreateInfo::default().max_sets(count).pool_sizes(&sizes);
                all.pool =
                    device.create_descriptor_pool(&info, None).map_err(failed("vkCreateDescriptorPool"))?;
                let info = vk::DescriptorSetAllocateInfo::default()
                    .descriptor_pool(all.pool)
                    .set_layouts(&all.set_layouts);
                all.sets =
                    device.allocate_descriptor_sets(&info).map_err(failed("vkAllocateDescriptorSets"))?;
            }
        }
        Ok(all)
    }

    /// Runs a pipeline and waits until the host can read what it wrote. `buffers` has the elements of each slot.
    ///
    /// # Safety
    /// The handles must be this device's, the pipeline must have this layout, and its shader must stay within the
    /// buffers.
    pub unsafe fn dispatch(
        &self,
        pipeline: vk::Pipeline,
        ([x, y, z], push): ([u32; 3], &[u8]),
        buffers: &[&[vk::DescriptorBufferInfo]],
    ) -> Result<(), DeviceError> {
        let writes = Vec::from_iter(self.slots.iter().zip(buffers).map(|(slot, buffers)| {
            let write = vk::WriteDescriptorSet::default()
                .dst_set(self.sets[slot.set as usize])
                .dst_binding(slot.binding);
            write.descriptor_type(slot.kind).buffer_info(buffers)
        }));
        let barrier = vk::MemoryBarrier::default()
            .src_access_mask(vk::AccessFlags::SHADER_WRITE)
            .dst_access_mask(vk::AccessFlags::HOST_READ);
        let (shader, host) = (vk::PipelineStageFlags::COMPUTE_SHADER, vk::PipelineStageFlags::HOST);
        let Context { ref device, queue, command_pool, commands, .. } = *self.context;
        let (submitted, compute) = ([commands], vk::PipelineBindPoint::COMPUTE);
        // SAFETY: the caller vouches for the handles, and the last dispatch has finished.
        unsafe {
            device
                .reset_command_pool(command_pool, Default::default())
                .map_err(failed("vkResetCommandPool"))?;
            device.update_descriptor_sets(&writes, &[]);
            device
                .begin_command_buffer(commands, &Default::default())
                .map_err(failed("vkBeginCommandBuffer"))?;
            device.cmd_bind_pipeline(commands, compute, pipeline);
            if !self.sets.is_empty() {
                device.cmd_bind_descriptor_sets(commands, compute, self.layout, 0, &self.sets, &[]);
            }
            if !push.is_empty() {
                device.cmd_push_constants(commands, self.layout, vk::ShaderStageFlags::COMPUTE, 0, push);
            }
            device.cmd_dispatch(commands, x, y, z);
            device.cmd_pipeline_barrier(commands, shader, host, Default::default(), &[barrier], &[], &[]);
            device.end_command_buffer(commands).map_err(failed("vkEndCommandBuffer"))?;
            let submit = vk::SubmitInfo::default().command_buffers(&submitted);
            device.queue_submit(queue, &[submit], vk::Fence::null()).map_err(failed("vkQueueSubmit"))?;
            device.queue_wait_idle(queue).map_err(failed("vkQueueWaitIdle"))
        }
    }
}

impl Drop for Bindings {
    fn drop(&mut self) {
        let device = &self.context.device;
        // SAFETY: the device is idle between dispatches, and null handles are ignored.
        unsafe {
            device.destroy_descriptor_pool(self.pool, None);
            device.destroy_pipeline_layout(self.layout, None);
            self.set_layouts.iter().for_each(|&layout| device.destroy_descriptor_set_layout(layout, None));
        }
    }
}
