//! The results that Vulkan permits, and verdicts on what a driver computed.
//!
//! The facts come from the rows of `opcodes.toml`. `scalar` turns them into the set of results of a
//! componentwise row, from three kinds of error: correct rounding, and the ULP and absolute bounds
//! of `tolerance`. `inherited` composes those over a formula, `distributed` bounds the formula's other
//! arrangements, and `instruction` handles vectors. For batches, `filter` first settles in SIMD the
//! lanes that need no such set. For `prove`, `possible` bounds the sets from either side, and `choices` records
//! the small ones as primitives.

#[cfg(feature = "sweep")]
pub(crate) mod choices;
mod distributed;
mod exact;
mod filter;
pub(crate) mod format;
mod graph;
mod inherited;
mod instruction;
mod judge;
mod narrow;
mod offence;
#[cfg(feature = "sweep")]
pub(crate) mod possible;
#[allow(dead_code, unused_imports)]
pub(crate) mod range;
mod rules;
mod scalar;
mod set;
pub(crate) mod terms;
mod tolerance;

pub use judge::{Judge, Verdict};
pub use offence::{Measure, Offence};
pub use rules::{Declared, Rules, Specials, Standard};
pub use set::{Allowed, Freedom};
