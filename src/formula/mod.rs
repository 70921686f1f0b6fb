//! The call syntax of `opcodes.toml`, of the rewrite rules and of users' formulas.
//!
//! The build script includes this module, so it depends on nothing but the types.

pub(crate) mod check;
pub(crate) mod form;
pub(crate) mod pattern;
pub(crate) mod precision;
mod syntax;

pub(crate) use syntax::Parser;
pub use syntax::{Expr, ExprKind, FormulaError, parse};
