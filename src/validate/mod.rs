//! Judging what a driver or another compiler computed.

pub mod device;
pub mod files;
mod lanes;
pub mod live;
mod name;
mod rejection;
pub mod report;
mod tally;

pub use rejection::Rejection;
pub use tally::Tally;
