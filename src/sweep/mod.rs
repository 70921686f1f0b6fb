//! Every 16-bit input of every scalar opcode, compared with digests that only the oracle writes. [`prove`] and
//! [`audit`] try every input of the user's own code.

pub mod audit;
#[cfg(feature = "oracle")]
mod difference;
mod digest;
mod journal;
mod plan;
pub mod prove;
#[cfg(feature = "oracle")]
mod regenerate;
mod run;
mod space;

#[cfg(feature = "oracle")]
pub use difference::Difference;
pub use digest::{column_sum, segment_digest};
pub use plan::{SEGMENT, Sweep, plan};
#[cfg(feature = "oracle")]
pub use regenerate::{RegenerateError, regenerate};
pub use run::{Outcome, Selection, run, units};
