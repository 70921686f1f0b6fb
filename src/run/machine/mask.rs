//! A set of lanes.

use std::ops::{BitAnd, BitOr, Range, Sub};

use crate::number::cpu::LANES;

/// The most lanes that run together.
pub(in crate::run) const MAX_LANES: usize = 1024;

/// Each word stands for one of the chunks that the kernels take.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(in crate::run) struct Mask(pub [u64; MAX_LANES / LANES]);

impl Mask {
    pub const ALL: Self = Self([u64::MAX; _]);

    pub fn of(lanes: Range<usize>) -> Self {
        let below =
            |end: usize, chunk: usize| !u64::MAX.unbounded_shl(end.saturating_sub(chunk * LANES) as u32);
        Self(std::array::from_fn(|chunk| below(lanes.end, chunk) & !below(lanes.start, chunk)))
    }

    /// Its members that pass a test.
    #[inline(always)]
    pub fn filter(mut self, mut test: impl FnMut(usize) -> bool) -> Self {
        for (chunk, word) in self.0.iter_mut().enumerate() {
            *word = bits(*word).fold(0, |kept, bit| kept | u64::from(test(chunk * LANES + bit)) << bit);
        }
        self
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.0.iter().fold(0, |any, word| any | word) == 0
    }

    #[inline]
    pub fn count(&self) -> usize {
        self.0.iter().map(|word| word.count_ones() as usize).sum()
    }

    #[inline]
    pub fn has(&self, lane: usize) -> bool {
        self.0[lane / LANES] >> (lane % LANES) & 1 == 1
    }

    #[inline]
    pub fn set(&mut self, lane: usize, is_member: bool) {
        let word = &mut self.0[lane / LANES];
        *word = *word & !(1 << (lane % LANES)) | u64::from(is_member) << (lane % LANES);
    }

    /// The chunks from the first with a member to the last.
    #[inline]
    pub fn chunks(&self) -> Range<usize> {
        let used =
            self.0.iter().enumerate().fold(0u32, |used, (at, &word)| used | u32::from(word != 0) << at);
        let end = 32 - used.leading_zeros() as usize;
        (used.trailing_zeros() as usize).min(end)..end
    }

    /// Its members in order.
    #[inline]
    pub fn lanes(self) -> impl Iterator<Item = usize> {
        self.0
            .into_iter()
            .enumerate()
            .flat_map(|(chunk, word)| bits(word).map(move |bit| chunk * LANES + bit))
    }

    pub fn first(self) -> Option<usize> {
        self.lanes().next()
    }
}

/// The positions of a word's ones.
#[inline(always)]
pub(super) fn bits(mut word: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lowest = (word != 0).then(|| word.trailing_zeros() as usize);
        word &= word.wrapping_sub(1);
        lowest
    })
}

macro_rules! operator {
    ($name:ident, $method:ident, |$a:ident, $b:ident| $word:expr) => {
        impl $name for Mask {
            type Output = Self;

            #[inline(always)]
            fn $method(mut self, other: Self) -> Self {
                for (word, $b) in self.0.iter_mut().zip(other.0) {
                    let $a = *word;
                    *word = $word;
                }
                self
            }
        }
    };
}

operator!(BitAnd, bitand, |a, b| a & b);
operator!(BitOr, bitor, |a, b| a | b);
operator!(Sub, sub, |a, b| a & !b);
