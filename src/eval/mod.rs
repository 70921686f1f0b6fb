//! The evaluators: typed, by [`Op`], and over slices.
//!
//! A componentwise row is generated as a Rust function ([`typed`]). A row over whole vectors or
//! matrices is a small program of such rows, which `walk` runs under a *reading*: on values for
//! [`evaluate`], and on registers to compile a [`Batch`]. For [`typed`], those over floats are
//! generated too, and only their shape functions are walked.

pub(crate) mod batch;
mod bindings;
pub(crate) mod direct;
#[cfg(any(feature = "check", feature = "sweep"))]
pub(crate) mod fill;
mod grid;
pub(crate) mod lanes;
mod op;
pub(crate) mod program;
pub(crate) mod record;
mod shape;
pub(crate) mod signature;
mod text;
pub mod typed;
pub(crate) mod walk;

pub use batch::{Batch, Column, ColumnError, ColumnMut, UndefinedLanes};
pub use direct::evaluate;
pub use op::{Affected, Encoding, Op};
pub use signature::{Signature, TypeError};
pub use text::OperandError;
