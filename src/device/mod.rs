//! A small Vulkan compute runner. The loader is opened at run time, so nothing links against it.
//!
//! A generated shader's entry point is `main`. It reads the storage buffer at binding 0 of set 0 and writes
//! the one at binding 1. A [`Launch`] runs any other.

mod bindings;
mod buffer;
mod context;
mod features;
mod identity;
mod instance;
mod launch;
mod pipeline;
mod query;
mod subgroups;

use std::rc::Rc;

use ash::vk;

use bindings::{Bindings, Slot};
use buffer::Buffer;
use context::Context;
pub use features::{DeviceFeatures, Independence};
pub(crate) use features::{feature_of, mode_property};
pub use instance::PhysicalDevice;
pub use launch::Launch;
pub use pipeline::Pipeline;

/// What to do on a machine that has no Vulkan device.
const GET_LAVAPIPE: &str = "lavapipe runs Vulkan on the CPU: install it with \
    `apt-get install mesa-vulkan-drivers libvulkan1` or `dnf install mesa-vulkan-drivers vulkan-loader`";

/// Why a device could not be opened or used.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum DeviceError {
    /// The Vulkan loader is not installed.
    #[error("the Vulkan loader could not be opened ({0}). {GET_LAVAPIPE}")]
    NoLoader(String),
    /// The loader knows of no device.
    #[error("no Vulkan device was found. {GET_LAVAPIPE}")]
    NoDevice,
    /// A device was asked for by a number that none has.
    #[error("there is no device {index}; the devices are {devices}")]
    NoSuchDevice {
        /// The number that was asked for.
        index: usize,
        /// The numbers and names that there are.
        devices: String,
    },
    /// The device lacks something that the shader needs.
    #[error("the device lacks {0}")]
    Lacks(String),
    /// A Vulkan command failed.
    #[error("{command} failed with {}", result_name(*code))]
    Failed {
        /// The command's name.
        command: &'static str,
        /// Its `VkResult`.
        code: i32,
    },
}

impl DeviceError {
    /// Whether the host or the device ran out of memory, which says nothing about the driver.
    pub fn is_out_of_memory(&self) -> bool {
        let shortages = [
            vk::Result::ERROR_OUT_OF_HOST_MEMORY,
            vk::Result::ERROR_OUT_OF_DEVICE_MEMORY,
            vk::Result::ERROR_MEMORY_MAP_FAILED,
            vk::Result::ERROR_TOO_MANY_OBJECTS,
        ];
        matches!(self, Self::Failed { code, .. } if shortages.contains(&vk::Result::from_raw(*code)))
    }
}

fn result_name(code: i32) -> String {
    match format!("{:?}", vk::Result::from_raw(code)) {
        // ash prints the number of a result that it does not know.
        name if name == code.to_string() => format!("VkResult {code}"),
        name => format!("VK_{name}"),
    }
}

fn failed(command: &'static str) -> impl FnOnce(vk::Result) -> DeviceError {
    move |result| DeviceError::Failed { command, code: result.as_raw() }
}

/// An open device, with every feature for compute shaders that it offers turned on. It stays on its thread.
pub struct Device {
    context: Rc<Context>,
    bindings: Bindings,
    input: Buffer,
    output: Buffer,
}

impl std::fmt::Debug for Device {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Device").field("features", self.features()).finish_non_exhaustive()
    }
}

impl Device {
    /// The byte that fills the output wherever the shader does not write.
    pub const UNWRITTEN: u8 = 0xa5;

    /// Opens the device with this number in [the loader's list](PhysicalDevice::all).
    ///
    /// # Errors
    /// If there is no loader or no such device, or the device lacks Vulkan 1.2 or a compute queue.
    pub fn open(index: usize) -> Result<Self, DeviceError> {
        let context = Rc::new(Context::open(index)?);
        let slots = [0, 1].map(|binding| Slot {
            set: 0,
            binding,
            kind: vk::DescriptorType::STORAGE_BUFFER,
            count: 1,
        });
        // SAFETY: every device takes two storage buffers.
        let bindings = unsafe { Bindings::new(&context, slots.into(), 0) }?;
        Ok(Self { bindings, input: Buffer::new(&context, 0)?, output: Buffer::new(&context, 0)?, context })
    }

    /// Its name and features.
    pub fn features(&self) -> &DeviceFeatures {
        &self.context.features
    }

    /// Compiles a compute shader. Each specialization is a SpecId and the bytes of its value.
    ///
    /// # Safety
    /// Drivers trust their input. The module must be valid for Vulkan 1.2 with this device's
    /// features and use only the two bindings, and each value must have its constant's size.
    ///
    /// # Errors
    /// If the driver refuses it.
    pub unsafe fn compile(
        &self,
        module: &[u32],
        specializations: &[(u32, Vec<u8>)],
    ) -> Result<Pipeline, DeviceError> {
        let stage = pipeline::Stage { module, entry: c"main", specializations, subgroup_size: None };
        // SAFETY: the caller's promise is the one that `Pipeline::new` asks for.
        unsafe { Pipeline::new(&self.context, self.bindings.layout, &stage) }
    }

    /// Runs `groups` workgroups and returns the output buffer, which is aligned for any scalar.
    ///
    /// # Safety
    /// The shader must stay within `input` and `output_size` bytes, and `groups` within 65,535.
    ///
    /// # Panics
    /// If another device compiled the pipeline.
    ///
    /// # Errors
    /// If a Vulkan command fails.
    pub unsafe fn run(
        &mut self,
        pipeline: &Pipeline,
        groups: u32,
        input: &[u8],
        output_size: usize,
    ) -> Result<&[u8], DeviceError> {
        assert!(Rc::ptr_eq(&self.context, &pipeline.context), "the pipeline belongs to another device");
        self.input.resized(input.len())?.copy_from_slice(input);
        self.output.resized(output_size)?.fill(Self::UNWRITTEN);
        let [input, output] = [&self.input, &self.output]
            .map(|own| [vk::DescriptorBufferInfo { buffer: own.handle, offset: 0, range: vk::WHOLE_SIZE }]);
        // SAFETY: the handles are this context's, and the caller vouches for the shader's accesses.
        unsafe { self.bindings.dispatch(pipeline.handle, ([groups, 1, 1], &[]), &[&input, &output])? };
        Ok(self.output.resized(output_size)?)
    }
}
