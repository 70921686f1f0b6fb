//! Some lanes of a column, side by side in memory.

use bytemuck::{Pod, cast_slice, cast_slice_mut};

use super::bytes;
use crate::eval::Column;

#[derive(Clone, Copy)]
pub enum Selection<'a> {
    /// The first lane and the number of lanes.
    Run(usize, usize),
    Scattered(&'a [usize]),
}

impl<'a> Selection<'a> {
    /// One or more lanes.
    pub fn of(lanes: &'a [usize]) -> Self {
        let is_run = (lanes[0]..).zip(lanes).fold(true, |is_run, (next, &lane)| is_run & (next == lane));
        if is_run { Self::Run(lanes[0], lanes.len()) } else { Self::Scattered(lanes) }
    }

    pub fn len(self) -> usize {
        match self {
            Self::Run(_, count) => count,
            Self::Scattered(lanes) => lanes.len(),
        }
    }

    /// The lane with this index among them.
    #[inline]
    pub fn lane(self, index: usize) -> usize {
        match self {
            Self::Run(start, _) => start + index,
            Self::Scattered(lanes) => lanes[index],
        }
    }

    /// Their bytes, which are copied to `room` if they are scattered.
    pub fn bytes<'b>(self, column: &Column<'b>, room: &'b mut Vec<u64>) -> &'b [u8] {
        match (self, column.ty().size()) {
            (Self::Run(start, count), _) => bytes(column, start, count),
            (Self::Scattered(lanes), 1) => gather::<u8>(column, lanes, room),
            (Self::Scattered(lanes), 2) => gather::<u16>(column, lanes, room),
            (Self::Scattered(lanes), 4) => gather::<u32>(column, lanes, room),
            (Self::Scattered(lanes), _) => gather::<u64>(column, lanes, room),
        }
    }
}

fn gather<'b, B: Pod>(column: &Column, lanes: &[usize], room: &'b mut Vec<u64>) -> &'b [u8] {
    room.resize(lanes.len(), 0);
    let (from, to): (&[B], &mut [B]) = (cast_slice(column.bytes()), &mut cast_slice_mut(room)[..lanes.len()]);
    to.iter_mut().zip(lanes).for_each(|(to, &lane)| *to = from[lane]);
    cast_slice(to)
}
