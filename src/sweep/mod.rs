//! Every 16-bit input of every scalar opcode, compared with digests that only the oracle writes.

pub(crate) mod column;
#[cfg(feature = "oracle")]
mod difference;
mod digest;
mod journal;
pub mod junit;
mod names;
mod plan;
pub mod prove;
#[cfg(feature = "oracle")]
mod regenerate;
mod run;
mod sample;
mod shard;

#[cfg(feature = "oracle")]
pub use difference::Difference;
// For the tests of the digests.
#[doc(hidden)]
pub use digest::{column_sum, segment_digest};
pub use journal::{Journal, JournalError, Units};
#[doc(hidden)]
pub use plan::SEGMENT;
pub use plan::{Sweep, plan};
#[cfg(feature = "oracle")]
pub use regenerate::{RegenerateError, regenerate};
pub use run::{Outcome, Selection, run, units};
pub use shard::Shard;
