//! Splitting a long run into shards, and resuming or merging them through journals.
//!
//! A job is a list of named units of work. A [`Journal`] keeps the results of one [`Shard`] of them, and
//! [`Shards`] joins the journals of all.

mod error;
mod journal;
mod merge;
mod section;
mod shard;

pub use error::JournalError;
pub use journal::Journal;
pub use merge::Shards;
pub use section::Producer;
pub use shard::Shard;

/// Work that is split into units.
pub trait Units {
    /// The number of units.
    fn count(&self) -> usize;

    /// The name of each unit, in order. No two are alike, and a name means the same work in every version.
    fn names(&self) -> Vec<String>;

    /// The units into which floatfold 0.1.0 split the job that it described as `job`. Its journals hold
    /// only their numbers.
    fn in_journal_1(&self, job: &serde_json::Value) -> Vec<NumberedUnit>;
}

/// A unit of a journal of version 1.
#[derive(Clone, Debug)]
pub struct NumberedUnit {
    /// Its name among today's [`Units::names`], or the one that it would have.
    pub name: String,
    /// The text that stood for it in the journal's `units_digest`.
    pub digested: String,
}

/// A bijection that spreads every bit over the word: the finaliser of SplitMix64. Stored digests depend on it.
#[inline(always)]
pub(crate) const fn mix(x: u64) -> u64 {
    let x = (x ^ x >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let x = (x ^ x >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    x ^ x >> 31
}
