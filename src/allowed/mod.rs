//! The results that Vulkan permits, and verdicts on what a driver computed.
//!
//! The facts come from the rows of `opcodes.toml`. `range` defines what a row allows over ranges of operands, which
//! serves whole shaders, and single opcodes wherever there is an error bound. `scalar` makes the set of results of a
//! componentwise row in one case, and `instruction` handles vectors. `batch` judges columns of cases. For `prove`,
//! `possible` bounds the sets from either side, and `choices` records the small ones as primitives.

mod batch;
#[cfg(feature = "sweep")]
pub(crate) mod choices;
pub(crate) mod format;
pub(crate) mod formula;
mod instruction;
mod judge;
mod narrow;
pub(crate) mod permissions;
#[cfg(feature = "sweep")]
pub(crate) mod possible;
pub(crate) mod range;
mod rules;
mod scalar;
mod set;
mod violation;

pub use judge::{Judge, Verdict};
pub use rules::{Declared, Rules, Specials, Standard};
pub use set::{Allowed, Freedom};
pub use violation::{Measure, Violation};
