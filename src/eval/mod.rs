//! The evaluators: typed, by [`Op`], and over slices.
//!
//! A componentwise row is generated as a Rust function, and so is a row over vectors or matrices of
//! one float type. [`typed`], [`evaluate`] and [`Evaluator`] call those. Any row is also a small
//! program, which `walk` runs under an *interpretation*: on values where there is no generated code or a
//! component is undefined, and on registers to compile a [`Batch`].

pub(crate) mod batch;
mod bindings;
mod composite;
pub(crate) mod direct;
mod evaluator;
#[cfg(any(feature = "check", feature = "sweep"))]
pub(crate) mod fill;
pub(crate) mod formula;
pub(crate) mod lanes;
mod long;
mod op;
pub(crate) mod program;
pub(crate) mod record;
mod shape;
pub(crate) mod signature;
mod text;
pub mod typed;
pub(crate) mod uses;
pub(crate) mod walk;

pub use batch::{Batch, Column, ColumnError, ColumnMut, UndefinedLanes};
pub use direct::evaluate;
pub use evaluator::Evaluator;
pub use formula::{ArgumentError, Formula, ParsedFormula, Variable};
pub use long::{LongValue, evaluate_long};
pub use op::{Affected, Encoding, Op};
pub use signature::{Signature, TypeError};
pub use text::OperandError;
