//! Arrays in memory with any strides, read as columns.

use crate::eval::Column;
use crate::eval::program::Buffer;
use crate::number::cpu::LANES;
use crate::number::{Scalar, Type};

/// The elements that are read at once.
pub(crate) const BLOCK: usize = 4096;

/// The length of an axis, and the bytes from one of its entries to the next.
pub(crate) type Axis = (usize, isize);

/// One component of each value in an array.
#[derive(Clone, Debug)]
pub(crate) struct Strided<'a> {
    ty: Scalar,
    bytes: &'a [u8],
    /// The offset of the first.
    start: usize,
    /// The fastest comes first. There is at least one, and no two could be merged.
    axes: Vec<Axis>,
}

impl<'a> Strided<'a> {
    /// Each component of values that start at `start`. `axes` are in C order, and `steps` has the bytes from one
    /// column of a value to the next, and from one row to the next.
    pub fn components(
        ty: Type,
        bytes: &'a [u8],
        start: usize,
        axes: &[Axis],
        steps: [isize; 2],
    ) -> Vec<Self> {
        let mut merged = Vec::<Axis>::new();
        for &(length, stride) in axes.iter().rev().filter(|axis| axis.0 != 1) {
            match merged.last_mut() {
                Some(inner) if inner.0 as isize * inner.1 == stride => inner.0 *= length,
                _ => merged.push((length, stride)),
            }
        }
        merged.extend(merged.is_empty().then_some((1, 0)));
        let component = |index: usize| {
            let offset = (index / ty.rows()) as isize * steps[0] + (index % ty.rows()) as isize * steps[1];
            Self { ty: ty.scalar(), bytes, start: start.wrapping_add_signed(offset), axes: merged.clone() }
        };
        (0..ty.components()).map(component).collect()
    }

    /// Each component of `count` values that lie one after another, or of one value that stands for them all.
    pub fn packed(ty: Type, bytes: &'a [u8], count: usize) -> Vec<Self> {
        let (scalar, size) = (ty.scalar().size(), ty.components() * ty.scalar().size());
        let stride = if bytes.len() == size { 0 } else { size as isize };
        Self::components(
            ty,
            bytes,
            0,
            &[(count, stride)],
            [ty.rows() * scalar, scalar].map(|step| step as isize),
        )
    }

    /// Whether its elements lie one after another, and are aligned.
    pub fn is_column(&self) -> bool {
        matches!(self.axes[..], [(_, stride)] if stride == self.ty.size() as isize)
            && is_aligned(&self.bytes[self.start..], self.ty)
    }

    /// The bits of one element.
    pub fn word(&self, element: usize) -> u64 {
        let mut word = [0; 8];
        self.gather(element, &mut word[..self.ty.size()]);
        u64::from_le_bytes(word)
    }

    /// Fills `to` with the elements from `first` on.
    fn gather(&self, first: usize, to: &mut [u8]) {
        match self.ty.size() {
            1 => self.gather_sized::<1>(first, to.as_chunks_mut().0),
            2 => self.gather_sized::<2>(first, to.as_chunks_mut().0),
            4 => self.gather_sized::<4>(first, to.as_chunks_mut().0),
            _ => self.gather_sized::<8>(first, to.as_chunks_mut().0),
        }
    }

    fn gather_sized<const SIZE: usize>(&self, first: usize, mut to: &mut [[u8; SIZE]]) {
        let (mut rest, mut offset) = (first, self.start as isize);
        let mut index = smallvec::SmallVec::<[usize; 8]>::new();
        for &(length, stride) in &self.axes {
            index.push(rest % length);
            (rest, offset) = (rest / length, offset + (rest % length) as isize * stride);
        }
        let at =
            |offset: isize| *self.bytes[offset as usize..].first_chunk().expect("it is within the array");
        let (length, stride) = self.axes[0];
        while !to.is_empty() {
            let (row, after) = to.split_at_mut(to.len().min(length - index[0]));
            match stride {
                0 => row.fill(at(offset)),
                _ if stride == SIZE as isize && row.len() > 8 => {
                    row.copy_from_slice(&self.bytes[offset as usize..].as_chunks().0[..row.len()]);
                }
                _ => (0..).zip(row).for_each(|(step, value)| *value = at(offset + step * stride)),
            }
            (to, offset) = (after, offset - std::mem::take(&mut index[0]) as isize * stride);
            for (position, &(length, stride)) in index.iter_mut().zip(&self.axes).skip(1) {
                (*position, offset) = (*position + 1, offset + stride);
                if *position < length {
                    break;
                }
                (*position, offset) = (0, offset - length as isize * stride);
            }
        }
    }
}

/// Gives blocks of a [`Strided`] as columns, and copies them only if they are not columns already.
pub(crate) struct Reader<'a> {
    source: &'a Strided<'a>,
    buffer: Buffer,
}

impl<'a> Reader<'a> {
    pub fn new(source: &'a Strided<'a>) -> Self {
        Self { source, buffer: Buffer::default() }
    }

    /// The `count` elements from `first` on.
    pub fn column(&mut self, first: usize, count: usize) -> Column<'_> {
        let Strided { ty, bytes, start, ref axes } = *self.source;
        let (size, is_uniform) = (ty.size(), matches!(axes[..], [(_, 0)]));
        if self.source.is_column() {
            return Column::from_bytes(ty, &bytes[start + first * size..][..count * size]);
        }
        let is_new = self.buffer.bytes().len() < count * size;
        if is_new {
            self.buffer = Buffer::new(ty, count.next_multiple_of(LANES));
        }
        if is_uniform && is_new {
            self.buffer.fill(ty, self.source.word(0));
        } else if !is_uniform {
            self.source.gather(first, &mut self.buffer.bytes_mut()[..count * size]);
        }
        Column::from_bytes(ty, &self.buffer.bytes()[..count * size])
    }
}

pub(super) fn is_aligned(bytes: &[u8], ty: Scalar) -> bool {
    bytes.as_ptr().addr().is_multiple_of(ty.size())
}
