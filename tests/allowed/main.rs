//! The allowed results, and the verdicts of single cases and of batches.

mod cases;
mod edges;
mod every_row;
mod formulas;
#[cfg(feature = "oracle")]
mod mpfr;
mod narrow;
mod relaxed;
mod reports;
