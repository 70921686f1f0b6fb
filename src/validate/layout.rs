//! Where each component lies in a shader's buffer.

use std::ops::Range;

use crate::check::lanes::{Lanes, components};
use crate::number::{Scalar, Type};

/// The number of invocations in a workgroup.
pub(super) const WORKGROUP: usize = 64;

/// One column for each component of some values, back to back, with a row for each case.
pub(super) struct Layout {
    /// Each column's type and its offset in bytes.
    pub columns: Vec<(Scalar, usize)>,
    /// The number of rows: the cases, padded to whole workgroups.
    pub rows: usize,
    pub size: usize,
}

/// How a buffer holds a scalar. It cannot hold a `bool`, nor a float of 4 or 6 bits.
pub(super) fn stored(scalar: Scalar) -> Scalar {
    if scalar.width() < 8 { Scalar::U32 } else { scalar }
}

impl Layout {
    pub fn new(types: &[Type], cases: usize) -> Self {
        let mut layout = Self { columns: Vec::new(), rows: cases.next_multiple_of(WORKGROUP), size: 0 };
        for scalar in components(types) {
            layout.columns.push((scalar, layout.size));
            layout.size += layout.rows * stored(scalar).size();
        }
        layout
    }

    /// A buffer of these columns. The padding repeats cases, so that it has no undefined behaviour.
    pub fn write(&self, columns: &[Vec<u64>]) -> Vec<u8> {
        let mut bytes = Vec::with_capacity(self.size);
        for (&(scalar, _), column) in self.columns.iter().zip(columns) {
            for bits in column.iter().cycle().take(self.rows) {
                bytes.extend_from_slice(&bits.to_le_bytes()[..stored(scalar).size()]);
            }
        }
        bytes
    }

    /// Some rows of each column of a buffer.
    pub fn read<'a>(&self, buffer: &'a [u8], rows: Range<usize>) -> Vec<Lanes<'a>> {
        let column = |&(scalar, offset): &(Scalar, usize)| {
            let size = stored(scalar).size();
            Lanes::from_buffer(scalar, &buffer[offset..][rows.start * size..rows.end * size])
        };
        self.columns.iter().map(column).collect()
    }
}
