//! Splitting a long run into shards, and resuming or merging them through journals.

mod journal;
mod shard;

pub use journal::{Journal, JournalError, Units};
pub use shard::Shard;

/// A bijection that spreads every bit over the word: the finaliser of SplitMix64. Stored digests depend on it.
#[inline(always)]
pub(crate) const fn mix(x: u64) -> u64 {
    let x = (x ^ x >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let x = (x ^ x >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    x ^ x >> 31
}
