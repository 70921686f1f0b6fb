//! The digest of a segment's results, and the stored digests of the oracle's.
//!
//! A block's digest is the wrapping sum of its segments' digests, so segments may come in any order.

use std::{collections::HashMap, sync::LazyLock};

use super::{SEGMENT, Sweep};
use crate::job::mix;

/// The first line of a digest file. Any change to the digest or to the inputs' order needs a new version.
pub(super) const HEADER: &str = "floatfold sweep digests, version 1";

#[repr(align(64))]
struct Keys([u64; SEGMENT]);

/// One key for each word of the widest column. All their 32-bit halves are odd and distinct.
static KEYS: Keys = {
    let mut keys = [0; SEGMENT];
    let mut index = 0;
    while index < SEGMENT {
        keys[index] = mix(index as u64 + 1) | 1 << 32 | 1;
        index += 1;
    }
    Keys(keys)
};

/// The keyed sum of one column of a segment: little-endian results at their natural width, or one byte
/// per lane for the numbers of [`Undefined`](crate::number::Undefined) reasons. Zeros sum to zero.
///
/// Each 32 bits are multiplied by their own key. No product overflows, so for results of up to 32 bits,
/// changing any one or swapping any two that differ always changes the sum.
#[inline(always)]
pub fn column_sum(column: &[u8]) -> u64 {
    const LOW: u64 = u32::MAX as u64;
    let mut sum = 0u64;
    for (word, key) in column.as_chunks().0.iter().zip(&KEYS.0) {
        let word = u64::from_le_bytes(*word);
        sum = sum.wrapping_add(((word & LOW) * (key & LOW)).wrapping_add((word >> 32) * (key >> 32)));
    }
    sum
}

/// A segment's digest, from the sums of each result's values and of its reasons, in that order.
#[inline(always)]
pub fn segment_digest(segment: u32, sums: impl IntoIterator<Item = [u64; 2]>) -> u64 {
    sums.into_iter().flatten().fold(mix(u64::from(segment) + 1), |digest, sum| mix(digest ^ sum))
}

/// Each sweep's name and the text of its digests, or nothing for a file of another kind or version.
pub(super) fn entries(text: &str) -> Option<HashMap<&str, &str>> {
    let mut lines = text.lines();
    (lines.next()? == HEADER).then(|| lines.filter_map(|line| line.split_once(": ")).collect())
}

impl Sweep {
    /// The oracle's digest of each block, as embedded from `vectors/digests.txt`.
    pub fn stored_digests(&self) -> Option<Vec<u64>> {
        static STORED: LazyLock<Option<HashMap<&str, &str>>> =
            LazyLock::new(|| entries(include_str!("../../vectors/digests.txt")));
        self.digests_in(STORED.as_ref()?)
    }

    /// Its digests, if `entries` holds them whole.
    pub(super) fn digests_in(&self, entries: &HashMap<&str, &str>) -> Option<Vec<u64>> {
        let words = entries.get(self.to_string().as_str())?.split(' ');
        let digests = words.map(|word| u64::from_str_radix(word, 16).ok().filter(|_| word.len() == 16));
        digests.collect::<Option<Vec<_>>>().filter(|digests| digests.len() == self.blocks())
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    #[test]
    fn key_halves_are_odd_and_distinct() {
        let halves: HashSet<u32> = KEYS.0.iter().flat_map(|&key| [key as u32, (key >> 32) as u32]).collect();
        assert_eq!(halves.len(), 2 * SEGMENT);
        assert!(halves.iter().all(|half| half % 2 == 1));
    }
}
