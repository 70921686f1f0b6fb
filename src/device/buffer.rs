//! Buffers that stay mapped.

use std::{ptr, rc::Rc, slice};

use ash::vk::{self, MemoryPropertyFlags as Memory};

use super::{Context, DeviceError, failed};

pub(super) struct Buffer {
    context: Rc<Context>,
    pub handle: vk::Buffer,
    memory: vk::DeviceMemory,
    mapped: *mut u8,
    capacity: usize,
}

impl Buffer {
    pub fn new(context: &Rc<Context>, size: usize) -> Result<Self, DeviceError> {
        let capacity = size.next_power_of_two().max(4096);
        let device = &context.device;
        let (handle, memory) = Default::default();
        let mut buffer = Self { context: context.clone(), handle, memory, mapped: ptr::null_mut(), capacity };
        let usage = vk::BufferUsageFlags::STORAGE_BUFFER | vk::BufferUsageFlags::UNIFORM_BUFFER;
        let info = vk::BufferCreateInfo::default().size(capacity as u64).usage(usage);
        // SAFETY: each handle is used after its creation, and the memory meets the buffer's needs.
        unsafe {
            buffer.handle = device.create_buffer(&info, None).map_err(failed("vkCreateBuffer"))?;
            let needs = device.get_buffer_memory_requirements(buffer.handle);
            let info = vk::MemoryAllocateInfo::default()
                .allocation_size(needs.size)
                .memory_type_index(memory_type(&context.memory, needs.memory_type_bits)?);
            buffer.memory = device.allocate_memory(&info, None).map_err(failed("vkAllocateMemory"))?;
            device
                .bind_buffer_memory(buffer.handle, buffer.memory, 0)
                .map_err(failed("vkBindBufferMemory"))?;
            let mapped = device.map_memory(buffer.memory, 0, vk::WHOLE_SIZE, vk::MemoryMapFlags::empty());
            buffer.mapped = mapped.map_err(failed("vkMapMemory"))?.cast();
            buffer.mapped.write_bytes(0, capacity);
        }
        Ok(buffer)
    }

    /// The first `size` bytes. Growing loses the contents.
    pub fn resized(&mut self, size: usize) -> Result<&mut [u8], DeviceError> {
        if size > self.capacity {
            *self = Self::new(&self.context, size)?;
        }
        // SAFETY: `capacity` bytes are mapped and initialised, and the device is idle between dispatches.
        Ok(unsafe { slice::from_raw_parts_mut(self.mapped, size) })
    }
}

/// Coherent memory that the host can map; cached if possible, as the host reads every result.
fn memory_type(memory: &vk::PhysicalDeviceMemoryProperties, allowed: u32) -> Result<u32, DeviceError> {
    let with = |flags| {
        (0..memory.memory_type_count).find(|&index| {
            allowed >> index & 1 == 1 && memory.memory_types[index as usize].property_flags.contains(flags)
        })
    };
    let mappable = Memory::HOST_VISIBLE | Memory::HOST_COHERENT;
    with(mappable | Memory::HOST_CACHED)
        .or_else(|| with(mappable))
        .ok_or_else(|| DeviceError::Lacks("mappable memory".into()))
}

impl Drop for Buffer {
    fn drop(&mut self) {
        // SAFETY: the device is idle, and null handles are ignored.
        unsafe {
            self.context.device.destroy_buffer(self.handle, None);
            self.context.device.free_memory(self.memory, None);
        }
    }
}
