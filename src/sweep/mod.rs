//! Every 16-bit input of every scalar opcode, compared with digests that only the oracle writes.

mod digest;
pub mod junit;
mod plan;
#[cfg(feature = "oracle")]
mod regenerate;
mod sample;

pub use digest::{column_sum, segment_digest};
pub use plan::{SEGMENT, Sweep, plan};
#[cfg(feature = "oracle")]
pub use regenerate::{RegenerateError, regenerate};
