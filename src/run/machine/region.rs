//! A stretch of memory, which the threads of a dispatch may share.

use std::marker::PhantomData;

use bytemuck::Pod;

use super::mask::bits;
use super::register::by_size;

/// The lanes that are moved with one instruction if their addresses follow each other or are equal.
pub(super) const RUN: usize = 16;

/// Bytes that are read and written through a shared reference, as a device's memory is. Every access is checked
/// against their size. No reference into them exists while a region does, and threads that share one claim
/// each byte in a [`Footprint`](super::Footprint) first, so they never race.
#[derive(Clone, Copy, Debug)]
pub(in crate::run) struct Region<'a> {
    start: *mut u8,
    size: usize,
    is_writable: bool,
    borrowed: PhantomData<&'a [u8]>,
}

// SAFETY: a region that several threads may write has footprints, which let only one of them at a byte that is written.
unsafe impl Sync for Region<'_> {}

impl<'a> Region<'a> {
    pub fn new(bytes: &'a mut [u8]) -> Self {
        Self { start: bytes.as_mut_ptr(), size: bytes.len(), is_writable: true, borrowed: PhantomData }
    }

    pub fn read_only(bytes: &'a [u8]) -> Self {
        Self {
            start: bytes.as_ptr().cast_mut(),
            size: bytes.len(),
            is_writable: false,
            borrowed: PhantomData,
        }
    }

    #[inline(always)]
    pub fn size(self) -> usize {
        self.size
    }

    #[inline(always)]
    pub fn is_writable(self) -> bool {
        self.is_writable
    }

    /// The part from an offset on.
    #[inline(always)]
    pub fn after(self, offset: usize) -> Self {
        Self {
            size: self.size.checked_sub(offset).expect("it is inside"),
            start: self.start.wrapping_add(offset),
            ..self
        }
    }

    #[inline(always)]
    pub fn read<T: Pod>(self, offset: usize) -> T {
        assert!(self.size >= size_of::<T>() && offset <= self.size - size_of::<T>());
        // SAFETY: the bytes are within the borrowed slice, and any bytes are a `T`.
        unsafe { self.start.add(offset).cast::<T>().read_unaligned() }
    }

    #[inline(always)]
    pub fn write<T: Pod>(self, offset: usize, value: T) {
        assert!(self.is_writable && self.size >= size_of::<T>() && offset <= self.size - size_of::<T>());
        // SAFETY: the bytes are within a slice that was borrowed mutably.
        unsafe { self.start.add(offset).cast::<T>().write_unaligned(value) }
    }

    /// A scalar of `size` bytes.
    #[inline(always)]
    pub fn get(self, offset: usize, size: usize) -> u64 {
        by_size!(size, T => self.read::<T>(offset) as _)
    }

    #[inline(always)]
    pub fn set(self, offset: usize, size: usize, bits: u64) {
        by_size!(size, T => self.write(offset, bits as T));
    }

    pub fn fill(self, byte: u8) {
        assert!(self.is_writable);
        // SAFETY: these are the bytes of a slice that was borrowed mutably.
        unsafe { self.start.write_bytes(byte, self.size) }
    }

    pub(super) fn copy_to(self, bytes: &mut [u8]) {
        assert!(bytes.len() <= self.size);
        // SAFETY: they are within the borrowed slice, which another slice cannot overlap.
        unsafe { self.start.copy_to_nonoverlapping(bytes.as_mut_ptr(), bytes.len()) }
    }

    pub(super) fn copy_from(self, bytes: &[u8]) {
        assert!(self.is_writable && bytes.len() <= self.size);
        // SAFETY: they are within a slice that was borrowed mutably, which another slice cannot overlap.
        unsafe { self.start.copy_from_nonoverlapping(bytes.as_ptr(), bytes.len()) }
    }

    #[inline(always)]
    pub(super) fn gather<T: Pod>(
        self,
        offsets: &[u32; RUN],
        strides: &Strides,
        lanes: u16,
        values: &mut [T; RUN],
    ) {
        if lanes != u16::MAX {
            bits(lanes.into()).for_each(|lane| values[lane] = self.read(offsets[lane] as usize));
        } else if follows(offsets, &strides.consecutive) {
            *values = self.read(offsets[0] as usize);
        } else if follows(offsets, &strides.equal) {
            *values = [self.read(offsets[0] as usize); RUN];
        } else {
            for lane in 0..RUN {
                values[lane] = self.read(offsets[lane] as usize);
            }
        }
    }

    #[inline(always)]
    pub(super) fn scatter<T: Pod>(
        self,
        offsets: &[u32; RUN],
        strides: &Strides,
        lanes: u16,
        values: &[T; RUN],
    ) {
        if lanes != u16::MAX {
            bits(lanes.into()).for_each(|lane| self.write(offsets[lane] as usize, values[lane]));
        } else if follows(offsets, &strides.consecutive) {
            self.write(offsets[0] as usize, *values);
        } else {
            for lane in 0..RUN {
                self.write(offsets[lane] as usize, values[lane]);
            }
        }
    }
}

/// The distance of each lane of a run from the first, where one instruction can move them.
pub(super) struct Strides {
    consecutive: [u32; RUN],
    equal: [u32; RUN],
}

impl Strides {
    #[inline(always)]
    pub fn new<T>() -> Self {
        // A compiler that knows the first distance to be zero compares the other 15 one by one.
        let consecutive = std::array::from_fn(|lane| (lane * size_of::<T>()) as u32);
        std::hint::black_box(Self { consecutive, equal: [0; RUN] })
    }
}

#[inline(always)]
fn follows(offsets: &[u32; RUN], distances: &[u32; RUN]) -> bool {
    let mut difference = 0;
    for lane in 0..RUN {
        difference |= offsets[lane] ^ offsets[0].wrapping_add(distances[lane]);
    }
    difference == 0
}
