//! One component of many cases, packed as the evaluators and the judge take it.

pub(crate) use crate::allowed::formula::components;
use crate::{
    eval::{Column, fill::fill},
    number::{Level, Scalar, cpu::on_level},
};

/// Either the bytes of a device's buffer, or its own in words, which align any scalar.
enum Storage<'a> {
    Borrowed(&'a [u8]),
    Owned(Vec<u64>),
}

pub(crate) struct Lanes<'a> {
    scalar: Scalar,
    count: usize,
    storage: Storage<'a>,
}

impl<'a> Lanes<'a> {
    pub fn zeroed(scalar: Scalar, count: usize) -> Self {
        Self { scalar, count, storage: Storage::Owned(vec![0; (count * scalar.size()).div_ceil(8)]) }
    }

    pub fn from_bits(scalar: Scalar, bits: &[u64]) -> Self {
        let mut lanes = Self::zeroed(scalar, bits.len());
        lanes.fill(|lane| bits[lane as usize]);
        lanes
    }

    /// A column of a shader's buffer, where a `bool` takes a word.
    pub fn from_buffer(scalar: Scalar, bytes: &'a [u8]) -> Self {
        if scalar != Scalar::Bool {
            return Self { scalar, count: bytes.len() / scalar.size(), storage: Storage::Borrowed(bytes) };
        }
        let words: &[u32] = bytemuck::cast_slice(bytes);
        let mut lanes = Self::zeroed(scalar, words.len());
        lanes.fill(|lane| (words[lane as usize] != 0).into());
        lanes
    }

    /// Fills the lanes with the bits from `shift` up of a count that starts at `first`.
    pub fn count_from(&mut self, first: u32, shift: u32) {
        on_level!(Level::default(), _ => {
            self.fill(#[inline(always)] move |lane| (first.wrapping_add(lane) >> shift).into())
        });
    }

    #[inline(always)]
    fn fill(&mut self, bits: impl Fn(u32) -> u64) {
        let size = self.scalar.size();
        fill(self.bytes_mut(), size, bits);
    }

    pub fn bytes(&self) -> &[u8] {
        match &self.storage {
            Storage::Borrowed(bytes) => bytes,
            Storage::Owned(words) => &bytemuck::cast_slice(words)[..self.count * self.scalar.size()],
        }
    }

    pub fn bytes_mut(&mut self) -> &mut [u8] {
        let Storage::Owned(words) = &mut self.storage else { unreachable!("only own lanes are filled") };
        &mut bytemuck::cast_slice_mut(words)[..self.count * self.scalar.size()]
    }

    pub fn column(&self) -> Column<'_> {
        Column::from_bytes(self.scalar, self.bytes())
    }
}
