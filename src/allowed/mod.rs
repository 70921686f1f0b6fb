//! The results that Vulkan permits, and verdicts on what a driver computed.

mod judge;
mod rules;

pub use judge::{Judge, Measure, Verdict};
pub use rules::{Declared, Rules, Specials, Standard};
