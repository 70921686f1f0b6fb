//! Judging what a driver or another compiler computed.

pub mod device;
mod rejection;
mod tally;

pub use rejection::Rejection;
pub use tally::Tally;
