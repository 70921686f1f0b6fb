//! Compiled compute shaders.

use std::{ffi::CStr, rc::Rc};

use ash::vk;

use super::{Context, DeviceError, failed};

/// A compute shader that a [`Device`](super::Device) has compiled.
pub struct Pipeline {
    pub(super) context: Rc<Context>,
    pub(super) handle: vk::Pipeline,
}

/// What a pipeline is made from.
pub(super) struct Stage<'a> {
    pub module: &'a [u32],
    pub entry: &'a CStr,
    pub specializations: &'a [(u32, Vec<u8>)],
    /// One that the device lets a pipeline require.
    pub subgroup_size: Option<u32>,
}

impl Pipeline {
    /// # Safety
    /// As for [`Device::compile`](super::Device::compile).
    pub(super) unsafe fn new(
        context: &Rc<Context>,
        layout: vk::PipelineLayout,
        &Stage { module, entry, specializations, subgroup_size }: &Stage<'_>,
    ) -> Result<Self, DeviceError> {
        let (mut entries, mut data) = (Vec::new(), Vec::new());
        for &(constant_id, ref value) in specializations {
            entries.push(vk::SpecializationMapEntry {
                constant_id,
                offset: data.len() as u32,
                size: value.len(),
            });
            data.extend(value);
            data.resize(data.len().next_multiple_of(8), 0);
        }
        let specialization = vk::SpecializationInfo::default().map_entries(&entries).data(&data);
        let device = &context.device;
        // SAFETY: the caller vouches for the module, which a finished pipeline no longer needs.
        let pipelines = unsafe {
            let info = vk::ShaderModuleCreateInfo::default().code(module);
            let module = device.create_shader_module(&info, None).map_err(failed("vkCreateShaderModule"))?;
            let stage = vk::PipelineShaderStageCreateInfo::default()
                .stage(vk::ShaderStageFlags::COMPUTE)
                .module(module)
                .name(entry)
                .specialization_info(&specialization);
            let mut required = vk::PipelineShaderStageRequiredSubgroupSizeCreateInfo::default()
                .required_subgroup_size(subgroup_size.unwrap_or(0));
            let stage = if subgroup_size.is_some() { stage.push_next(&mut required) } else { stage };
            let info = vk::ComputePipelineCreateInfo::default().stage(stage).layout(layout);
            let pipelines = device.create_compute_pipelines(vk::PipelineCache::null(), &[info], None);
            device.destroy_shader_module(module, None);
            pipelines
        };
        let pipelines = pipelines.map_err(|(_, result)| failed("vkCreateComputePipelines")(result))?;
        Ok(Self { context: context.clone(), handle: pipelines[0] })
    }
}

impl std::fmt::Debug for Pipeline {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Pipeline").field("handle", &self.handle).finish_non_exhaustive()
    }
}

impl Drop for Pipeline {
    fn drop(&mut self) {
        // SAFETY: the device is idle between dispatches.
        unsafe { self.context.device.destroy_pipeline(self.handle, None) };
    }
}
