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
