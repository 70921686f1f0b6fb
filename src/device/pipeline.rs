//! Compiled compute shaders.

use std::rc::Rc;

use ash::vk;

use super::{Context, DeviceError, failed};

/// A compute shader that a [`Device`](super::Device) has compiled.
pub struct Pipeline {
    pub(super) context: Rc<Context>,
    pub(super) handle: vk::Pipeline,
}

impl Pipeline {
    /// # Safety
    /// As for [`Device::compile`](super::Device::compile).
    pub(super) unsafe fn new(
        context: &Rc<Context>,
        module: &[u32],
        specializations: &[(u32, Vec<u8>)],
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
                .name(c"main")
                .specialization_info(&specialization);
            let info = vk::ComputePipelineCreateInfo::default().stage(stage).layout(context.pipeline_layout);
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
