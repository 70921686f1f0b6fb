//! A dispatch of a user's own shader, and what it asks of a device.

use std::ffi::CString;

use ash::vk;
use serde::{Deserialize, Serialize};

use super::bindings::{Bindings, Slot};
use super::pipeline::Stage;
use super::{Buffer, Device, DeviceError, Pipeline, feature_of, mode_property};
use crate::passes::reflection::DescriptorKind;
use crate::run::{self, Binding, Kernel};

/// The bytes of the buffer that stands for those that the shader does not use.
const UNUSED_BYTES: usize = 256;

/// The execution modes that need a property for their width.
const MODES: [&str; 5] =
    ["RoundingModeRTE", "RoundingModeRTZ", "DenormPreserve", "DenormFlushToZero", "SignedZeroInfNanPreserve"];

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Descriptor {
    set: u32,
    binding: u32,
    is_uniform: bool,
    /// The index of the buffer in each element, if it has one.
    buffers: Vec<Option<usize>>,
}

/// All of a dispatch but the bytes of its buffers. [`Device::launch`] runs it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Launch {
    module: Vec<u32>,
    version: (u8, u8),
    entry: String,
    specializations: Vec<(u32, Vec<u8>)>,
    features: Vec<String>,
    descriptors: Vec<Descriptor>,
    push: Vec<u8>,
    size: [u32; 3],
    groups: [u32; 3],
    shared_bytes: u64,
    /// If the shader can tell.
    subgroup_size: Option<u32>,
}

impl Launch {
    /// The dispatch that [`Kernel::dispatch`] would run with these arguments.
    ///
    /// # Errors
    /// If the shader has a resource that is not a buffer, or uses buffers' addresses.
    pub fn new(
        kernel: &Kernel,
        (groups, push): ([u32; 3], &[u8]),
        buffers: &[run::Buffer<'_>],
    ) -> Result<Self, run::Error> {
        let ((reflection, entry), mut descriptors) = (kernel.reflection(), Vec::<Descriptor>::new());
        let has = |wanted: &str| reflection.capabilities.iter().any(|name| name.starts_with(wanted));
        let refusal = |what: String| {
            run::Error::Input(format!("{what}, so run it yourself and judge its results with `check`"))
        };
        if has("PhysicalStorageBufferAddresses") {
            return Err(refusal("the shader uses the addresses of buffers".to_owned()));
        }
        for at in reflection.bindings.iter().filter_map(|variable| variable.descriptor) {
            let (set, binding, is_uniform) = (at.set, at.binding, at.kind == DescriptorKind::UniformBuffer);
            if !is_uniform && at.kind != DescriptorKind::StorageBuffer
                || at.count.is_none_or(|count| count > 1 << 16)
            {
                return Err(refusal(format!(
                    "the shader's {} at {set}:{binding} cannot be bound here",
                    at.kind
                )));
            }
            if descriptors.last().is_none_or(|last| (last.set, last.binding) != (set, binding)) {
                descriptors.push(Descriptor { set, binding, is_uniform, buffers: Vec::new() });
            }
            let bound = &mut descriptors.last_mut().expect("it has been pushed").buffers;
            let find = |element| {
                buffers.iter().position(|buffer| buffer.bindings.contains(&Binding { set, binding, element }))
            };
            bound.extend((bound.len() as u32..at.count.unwrap_or(1)).map(find));
        }
        let capabilities = reflection.capabilities.iter().filter_map(|name| feature_of(name));
        let modes = entry.modes.iter().filter(|mode| MODES.contains(&&*mode.name));
        let modes = modes.filter_map(|mode| Some(mode_property(&mode.name, *mode.operands.first()?)));
        let mut push = push.to_vec();
        let block = reflection.push_constants.iter().map(|block| block.size as usize).max().unwrap_or(0);
        push.resize(block.next_multiple_of(4), 0);
        Ok(Self {
            module: kernel.words().to_vec(),
            version: reflection.spirv_version,
            entry: entry.name.clone(),
            specializations: kernel.specializations(),
            features: capabilities.chain(modes).collect(),
            descriptors,
            push,
            size: kernel.workgroup_size(),
            groups,
            shared_bytes: kernel.shared_bytes(),
            subgroup_size: (has("GroupNonUniform") || has("Subgroup")).then(|| kernel.subgroup_size()),
        })
    }

    /// The first feature or limit of a device that does not suffice.
    fn lack(&self, device: &Device, buffers: &[Vec<u8>]) -> Option<String> {
        if let Some(feature) = self.features.iter().find(|&feature| !device.features().has(feature)) {
            return Some(feature.clone());
        }
        let (properties, limits) = (&device.context.properties, &device.context.properties.limits);
        if self.version > (1, 5) && properties.api_version < vk::API_VERSION_1_3 {
            return Some("Vulkan 1.3, which SPIR-V 1.6 needs".to_owned());
        }
        let of_kind = |is_uniform| {
            self.descriptors
                .iter()
                .filter(move |own| own.is_uniform == is_uniform)
                .flat_map(|own| &own.buffers)
        };
        let largest =
            |is_uniform| of_kind(is_uniform).flatten().map(|&at| buffers[at].len() as u64).max().unwrap_or(0);
        let sets = self.descriptors.iter().map(|own| u64::from(own.set) + 1).max().unwrap_or(0);
        let axes = (0..3).flat_map(|axis| {
            let size =
                ("maxComputeWorkGroupSize", self.size[axis].into(), limits.max_compute_work_group_size[axis]);
            [
                size,
                (
                    "maxComputeWorkGroupCount",
                    self.groups[axis].into(),
                    limits.max_compute_work_group_count[axis],
                ),
            ]
        });
        let others = [
            (
                "maxComputeWorkGroupInvocations",
                self.size.iter().product::<u32>().into(),
                limits.max_compute_work_group_invocations,
            ),
            ("maxComputeSharedMemorySize", self.shared_bytes, limits.max_compute_shared_memory_size),
            ("maxPushConstantsSize", self.push.len() as u64, limits.max_push_constants_size),
            ("maxBoundDescriptorSets", sets, limits.max_bound_descriptor_sets),
            (
                "maxPerStageDescriptorStorageBuffers",
                of_kind(false).count() as u64,
                limits.max_per_stage_descriptor_storage_buffers,
            ),
            (
                "maxPerStageDescriptorUniformBuffers",
                of_kind(true).count() as u64,
                limits.max_per_stage_descriptor_uniform_buffers,
            ),
            ("maxStorageBufferRange", largest(false), limits.max_storage_buffer_range),
            ("maxUniformBufferRange", largest(true), limits.max_uniform_buffer_range),
        ];
        let passed = axes.chain(others).find(|&(_, needed, limit)| needed > u64::from(limit));
        let subgroups = &device.context.subgroups;
        let size =
            self.subgroup_size.filter(|&size| size != subgroups.default && !subgroups.can_require(size));
        let size = size.map(|size| format!("subgroups of {size}: its own have {}", subgroups.default));
        passed.map(|(name, needed, limit)| format!("a {name} of {needed}: it has {limit}")).or(size)
    }
}

impl Device {
    /// Compiles and runs a user's shader, which changes the buffers.
    ///
    /// # Safety
    /// Drivers trust their input. The module must be valid and stay within the buffers, which must be as many as
    /// the launch was made for.
    ///
    /// # Errors
    /// If the device lacks a feature that the shader declares, a limit is passed, or a Vulkan command fails.
    pub unsafe fn launch(&self, launch: &Launch, buffers: &mut [Vec<u8>]) -> Result<(), DeviceError> {
        launch.lack(self, buffers).map_or(Ok(()), |lack| Err(DeviceError::Lacks(lack)))?;
        let (context, mut memories) = (&self.context, Vec::new());
        for bytes in &*buffers {
            let mut memory = Buffer::new(context, bytes.len())?;
            memory.resized(bytes.len())?.copy_from_slice(bytes);
            memories.push(memory);
        }
        let unused = Buffer::new(context, UNUSED_BYTES)?;
        let info = |at: &Option<usize>| {
            let (buffer, size) =
                at.map_or((unused.handle, UNUSED_BYTES), |at| (memories[at].handle, buffers[at].len()));
            // A range cannot be empty, and no array has an element in one byte more.
            vk::DescriptorBufferInfo { buffer, offset: 0, range: size.max(1) as u64 }
        };
        let infos =
            Vec::from_iter(launch.descriptors.iter().map(|own| Vec::from_iter(own.buffers.iter().map(info))));
        let slots = launch.descriptors.iter().map(|&Descriptor { set, binding, is_uniform, ref buffers }| {
            let kind = if is_uniform {
                vk::DescriptorType::UNIFORM_BUFFER
            } else {
                vk::DescriptorType::STORAGE_BUFFER
            };
            Slot { set, binding, kind, count: buffers.len() as u32 }
        });
        let stage = Stage {
            module: &launch.module,
            entry: &CString::new(&*launch.entry).unwrap_or_default(),
            specializations: &launch.specializations,
            subgroup_size: launch.subgroup_size.filter(|&size| context.subgroups.can_require(size)),
        };
        // SAFETY: the limits have been checked, and the caller vouches for the module.
        unsafe {
            let bindings = Bindings::new(context, slots.collect(), launch.push.len() as u32)?;
            let pipeline = Pipeline::new(context, bindings.layout, &stage)?;
            let infos = Vec::from_iter(infos.iter().map(Vec::as_slice));
            bindings.dispatch(pipeline.handle, (launch.groups, &launch.push), &infos)?;
        }
        for (bytes, memory) in buffers.iter_mut().zip(&mut memories) {
            let size = bytes.len();
            bytes.copy_from_slice(memory.resized(size)?);
        }
        Ok(())
    }
}
