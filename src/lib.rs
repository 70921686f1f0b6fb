//! Bit-exact constant folding and float semantics for SPIR-V.

pub mod number;
#[cfg(feature = "validate")]
pub mod validate;
