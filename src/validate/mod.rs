//! Judging what a driver or another compiler computed.

pub mod device;
