//! The values of an array, a block at a time.

use std::io::Read;

use super::layout::{Axis, is_sequential};
use super::{Array, ArrayError, Header};
use crate::number::Type;

/// The most bytes in an array that cannot be streamed.
pub const MAX_LOADED: u64 = 4 << 30;

/// Gives an array's values in the order of a route. It streams them if the file has them in that order.
pub struct Reader<'a> {
    array: Array<'a>,
    /// The type of a value as the file has it.
    ty: Type,
    /// The bytes of values that have been read from the file.
    position: u64,
    loaded: Option<Loaded>,
}

impl<'a> Reader<'a> {
    pub fn new(array: Array<'a>, ty: Type, route: Option<Vec<Axis>>) -> Result<Self, ArrayError> {
        let mut reader = Self { array, ty, position: 0, loaded: None };
        if let Some(route) = route.filter(|route| !is_sequential(route)) {
            let size = reader.promised().filter(|&size| size <= MAX_LOADED).ok_or(ArrayError::TooLarge)?;
            let mut bytes = Vec::new();
            reader.stream(size + 1, &mut bytes)?;
            reader.loaded = Some(Loaded { bytes, index: vec![0; route.len()], route });
        }
        Ok(reader)
    }

    /// Replaces `block` with the next `count` values, little-endian, or with all that are left.
    /// Gives their number.
    pub fn read(&mut self, count: usize, block: &mut Vec<u8>) -> Result<usize, ArrayError> {
        let (size, elements) = (self.ty.scalar().size(), count * self.ty.components());
        block.clear();
        match (&mut self.loaded, size) {
            (None, _) => self.stream((elements * size) as u64, block)?,
            (Some(loaded), 1) => loaded.gather::<1>(elements, block),
            (Some(loaded), 2) => loaded.gather::<2>(elements, block),
            (Some(loaded), 4) => loaded.gather::<4>(elements, block),
            (Some(loaded), _) => loaded.gather::<8>(elements, block),
        }
        let stride = size * self.ty.components();
        if block.len().is_multiple_of(stride) {
            Ok(block.len() / stride)
        } else {
            Err(ArrayError::PartialValue(self.ty))
        }
    }

    fn promised(&self) -> Option<u64> {
        self.array.header().map(|header| header.count() * header.scalar.size() as u64)
    }

    fn stream(&mut self, wanted: u64, block: &mut Vec<u8>) -> Result<(), ArrayError> {
        let found = self.array.values.by_ref().take(wanted).read_to_end(block)? as u64;
        self.position += found;
        match self.promised() {
            Some(promised) if self.position > promised => return Err(ArrayError::TrailingBytes(promised)),
            Some(promised) if self.position < promised && found < wanted => {
                return Err(ArrayError::Truncated { promised, found: self.position });
            }
            _ => {}
        }
        if let Some(Header { is_big_endian: true, scalar, .. }) = self.array.header() {
            block.chunks_exact_mut(scalar.size()).for_each(<[u8]>::reverse);
        }
        Ok(())
    }
}

/// An array in memory, and how far along each axis of its route it has been read.
struct Loaded {
    bytes: Vec<u8>,
    route: Vec<Axis>,
    index: Vec<u64>,
}

impl Loaded {
    /// How many runs along the last axis to gather at once, given room for some elements. In a transposed
    /// array, the next few share their cache lines.
    fn adjacent_runs(&self, room: usize) -> usize {
        const MOST: u64 = 16;
        match (&self.route[..], &self.index[..]) {
            ([.., Axis { size, stride: 1 }, last], [.., index, 0]) => {
                (room as u64 / last.size).min(size - index).clamp(1, MOST) as usize
            }
            _ => 1,
        }
    }

    fn gather<const SIZE: usize>(&mut self, count: usize, block: &mut Vec<u8>) {
        let (elements, last) = (self.bytes.as_chunks::<SIZE>().0, self.route.len() - 1);
        let Axis { size, stride } = self.route[last];
        block.resize(count * SIZE, 0);
        let (gathered, mut done) = (block.as_chunks_mut::<SIZE>().0, 0);
        while done < count && self.index[0] < self.route[0].size {
            let first: u64 =
                self.index.iter().zip(&self.route).map(|(index, axis)| index * axis.stride).sum();
            let length = (size - self.index[last]).min((count - done) as u64) as usize;
            let (source, runs) = (&elements[first as usize..], self.adjacent_runs(count - done));
            let target = &mut gathered[done..done + runs * length];
            match stride as usize {
                0 if runs == 1 => target.fill(source[0]),
                1 if runs == 1 => target.copy_from_slice(&source[..length]),
                stride => {
                    for along in 0..length {
                        for (run, &element) in source[along * stride..][..runs].iter().enumerate() {
                            target[run * length + along] = element;
                        }
                    }
                }
            }
            done += runs * length;
            self.index[last] += length as u64;
            self.index[last.saturating_sub(1)] += runs as u64 - 1;
            for axis in (1..=last).rev() {
                if self.index[axis] == self.route[axis].size {
                    self.index[axis] = 0;
                    self.index[axis - 1] += 1;
                }
            }
        }
        block.truncate(done * SIZE);
    }
}
