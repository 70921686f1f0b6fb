//! Every 16-bit input of every scalar opcode, compared with digests that only the oracle writes.

mod column;
#[cfg(feature = "oracle")]
mod difference;
mod digest;
mod plan;
pub mod prove;
#[cfg(feature = "oracle")]
mod regenerate;
mod run;
mod sample;

#[cfg(feature = "oracle")]
pub use difference::Difference;
// For the tests of the digests.
#[doc(hidden)]
pub use digest::{column_sum, segment_digest};
#[doc(hidden)]
pub use plan::SEGMENT;
pub use plan::{Sweep, plan};
#[cfg(feature = "oracle")]
pub use regenerate::{RegenerateError, regenerate};
pub use run::{Outcome, Selection, run, units};
