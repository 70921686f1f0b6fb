//! The columns of one segment of a space's inputs.

use smallvec::SmallVec;

use super::Space;
use crate::eval::program::Buffer;
use crate::number::Level;
use crate::number::cpu::on_level;
use crate::sweep::SEGMENT;

/// A column for each variable, which is written again only when its values change.
pub struct Segment {
    space: Space,
    level: Level,
    columns: Vec<(Buffer, Option<(u64, bool)>)>,
}

impl Segment {
    pub fn new(space: &Space, level: Level) -> Self {
        let columns = space.axes.iter().map(|axis| (Buffer::new(axis.ty, SEGMENT), None)).collect();
        Self { space: space.clone(), level, columns }
    }

    /// The bytes of each variable in the inputs from `start` on.
    pub fn at(&mut self, start: u64) -> SmallVec<[&[u8]; 16]> {
        let mut columns = SmallVec::new();
        for (axis, (buffer, held)) in self.space.axes.iter().zip(&mut self.columns) {
            let wanted = axis.contents(start);
            if held.replace(wanted) != Some(wanted) {
                on_level!(self.level, _ => axis.fill(start, buffer.bytes_mut()));
            }
            columns.push(buffer.bytes());
        }
        columns
    }
}
