//! Writes an operand's values in one segment.

use super::SEGMENT;
use crate::eval::program::Buffer;
use crate::number::cpu::on_level;
use crate::number::{Level, Scalar};

/// A column that is written again only when its values change.
pub(super) struct CachedColumn {
    buffer: Buffer,
    contents: Option<u64>,
}

impl CachedColumn {
    pub fn new(ty: Scalar) -> Self {
        Self { buffer: Buffer::new(ty, SEGMENT), contents: None }
    }

    /// Its bytes, after `fill` has run on SIMD unless the last call named the same `contents`.
    #[inline(always)]
    pub fn holding(&mut self, contents: u64, level: Level, fill: impl Fn(&mut [u8])) -> &[u8] {
        if self.contents.replace(contents) != Some(contents) {
            on_level!(level, _ => fill(self.buffer.bytes_mut()));
        }
        self.buffer.bytes()
    }
}

/// Sets each lane of a column whose values have `size` bytes.
#[inline(always)]
pub(crate) fn write(column: &mut [u8], size: usize, bits: impl Fn(u32) -> u64) {
    #[inline(always)]
    fn lanes<const SIZE: usize>(column: &mut [u8], bits: impl Fn(u32) -> u64) {
        for (lane, bytes) in column.as_chunks_mut::<SIZE>().0.iter_mut().enumerate() {
            bytes.copy_from_slice(&bits(lane as u32).to_le_bytes()[..SIZE]);
        }
    }
    match size {
        1 => lanes::<1>(column, bits),
        2 => lanes::<2>(column, bits),
        4 => lanes::<4>(column, bits),
        _ => lanes::<8>(column, bits),
    }
}
