//! Judging what a driver or another compiler computed.

pub mod device;
pub mod files;
pub mod live;
mod rejection;
pub mod report;
mod tally;

pub use rejection::Rejection;
pub use tally::Tally;
