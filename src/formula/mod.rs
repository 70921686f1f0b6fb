//! The call syntax of `opcodes.toml`, of the rewrite rules and of `prove`.
//!
//! The build script includes this module, so it depends on nothing but the types.

#[allow(dead_code)]
pub(crate) mod check;
pub(crate) mod form;
pub(crate) mod pattern;
pub(crate) mod precision;
mod syntax;

#[allow(unused_imports)]
pub(crate) use syntax::Parser;
pub use syntax::{Expr, ExprKind, FormulaError, parse};
