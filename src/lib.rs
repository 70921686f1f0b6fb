//! Bit-exact constant folding and float semantics for SPIR-V.
//!
//! Every pure opcode is evaluated on 16, 32 and 64 bits under any rounding and denorm mode, with
//! the same result on every machine: through the functions in [`typed`], by [`Op`] through
//! [`evaluate`], or over slices through a [`Batch`].

pub mod allowed;
#[cfg(feature = "capi")]
pub mod capi;
pub mod eval;
pub mod formula;
pub mod number;
#[cfg(feature = "oracle")]
pub mod oracle;
pub mod passes;
mod primitive;
pub mod spirv;
#[cfg(feature = "sweep")]
pub mod sweep;
#[cfg(feature = "validate")]
pub mod validate;

pub use eval::{Batch, Column, ColumnMut, Encoding, Op, Signature, TypeError, evaluate, typed};
pub use number::{
    Component, Controls, Denorm, Element, Float, Int, Level, Mode, Results, Rounding, Scalar, ShortFloat,
    Type, Undefined, Value, ValueError, f16,
};

/// The manual's Rust examples run as doc tests.
#[cfg(all(doctest, feature = "sweep"))]
#[doc = concat!(include_str!("../docs/rust-api.md"), include_str!("../docs/prove.md"), include_str!("../docs/fold.md"))]
mod manual {}
