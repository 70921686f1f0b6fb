//! Every result that a driver may give for a whole shader, and verdicts on what one gave. `docs/judging-shaders.md`
//! says which rearrangements the ranges cover.

mod expected;
mod flags;
mod mapping;
mod rule;
mod shadow;
mod verdict;

pub use expected::Expected;
pub(super) use flags::{Description, Ranging};
pub use mapping::Mapping;
#[cfg(feature = "sweep")]
pub(crate) use mapping::Worker;
pub(super) use rule::{Consumers, REARRANGED, Rule, Shadows};
pub(super) use shadow::{Cell, Column, Order, Shadow, lanes_where};
pub use verdict::{Blame, Judgement, Output, Verdict};

use crate::allowed::{Specials, Standard};

/// What is taken to hold of a driver, beyond what the shader declares.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Assumptions {
    /// The least that it preserves of NaN, infinity and -0.
    pub specials: Specials,
    /// Whose reading of the error bounds applies.
    pub standard: Standard,
    /// The maintenance8 feature, which defines signed remainders of negative operands.
    pub maintenance8: bool,
}
