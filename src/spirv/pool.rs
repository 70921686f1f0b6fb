//! Stores each distinct value once, in a few flat buffers.

use std::hash::BuildHasher;

use hashbrown::HashTable;
use rustc_hash::FxBuildHasher;

use super::Id;
use super::ids::word_type;

word_type! {
    /// What is known of a value: nothing, all of it, or some parts of a composite.
    ///
    /// Undefined values count as unknown, so that none is ever given invented bits.
    #[derive(bytemuck::Pod, bytemuck::Zeroable)]
    #[repr(transparent)]
    Known
}

impl Known {
    pub const NOTHING: Self = Self(0);
    /// Set in the handle of a value that has no unknown part.
    const COMPLETE: u32 = 1;

    /// Whether every bit is known.
    #[inline]
    pub fn is_complete(self) -> bool {
        self.0 & Self::COMPLETE != 0
    }

    #[inline]
    fn index(self) -> usize {
        (self.0 >> 1) as usize
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Data<'a> {
    /// A scalar.
    Bits(u64),
    /// A composite that is all zeros, of any size.
    Null,
    /// Any other composite.
    Words(&'a [u32]),
}

#[derive(Clone, Copy)]
struct Entry {
    /// A scalar's low and high word, or the start and length of a composite's words.
    payload: [u32; 2],
    /// The type, and `IS_SCALAR`.
    ty: u32,
    /// An anonymous constant with this value, or zero.
    id: Id,
}

/// Far above any id.
const IS_SCALAR: u32 = 1 << 31;

impl Entry {
    #[inline]
    fn key(self, words: &[u32]) -> (Id, Data<'_>) {
        let data = match self.payload {
            [low, high] if self.ty & IS_SCALAR != 0 => Data::Bits(u64::from(high) << 32 | u64::from(low)),
            [_, 0] => Data::Null,
            [start, length] => Data::Words(&words[start as usize..][..length as usize]),
        };
        (self.ty & !IS_SCALAR, data)
    }
}

pub(super) struct Pool {
    /// The first is that of `Known::NOTHING`: a null without a type.
    entries: Vec<Entry>,
    words: Vec<u32>,
    table: HashTable<Known>,
}

impl Pool {
    pub fn with_capacity(values: usize) -> Self {
        let mut entries = Vec::with_capacity(values);
        entries.push(Entry { payload: [0; 2], ty: 0, id: 0 });
        Self { entries, words: Vec::with_capacity(2 * values), table: HashTable::with_capacity(values) }
    }

    #[inline]
    pub fn ty(&self, known: Known) -> Id {
        self.entries[known.index()].ty & !IS_SCALAR
    }

    #[inline]
    pub fn data(&self, known: Known) -> Data<'_> {
        self.entries[known.index()].key(&self.words).1
    }

    pub fn id_mut(&mut self, known: Known) -> &mut Id {
        &mut self.entries[known.index()].id
    }

    pub fn stored_words(&self) -> usize {
        self.words.len()
    }

    #[inline]
    pub fn intern(&mut self, ty: Id, data: Data<'_>, is_complete: bool) -> Known {
        let Self { entries, words, table } = self;
        let key = |known: &Known| entries[known.index()].key(words);
        let hash = |key| FxBuildHasher.hash_one(key);
        let slot = table.entry(hash((ty, data)), |known| key(known) == (ty, data), |known| hash(key(known)));
        let next = Known((entries.len() as u32) << 1 | u32::from(is_complete));
        let known = *slot.or_insert(next).get();
        if known == next {
            entries.push(match data {
                Data::Bits(bits) => {
                    Entry { payload: [bits as u32, (bits >> 32) as u32], ty: ty | IS_SCALAR, id: 0 }
                }
                Data::Null => Entry { payload: [0; 2], ty, id: 0 },
                Data::Words(new) => {
                    words.extend_from_slice(new);
                    Entry { payload: [(words.len() - new.len()) as u32, new.len() as u32], ty, id: 0 }
                }
            });
        }
        known
    }
}
