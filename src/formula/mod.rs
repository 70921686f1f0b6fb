//! The call syntax of `opcodes.toml`, of the rewrite rules and of `prove`.
//!
//! The build script includes this module, so it depends on nothing but the types.

#[cfg_attr(not(feature = "sweep"), allow(dead_code, reason = "the build script checks formulas"))]
pub(crate) mod check;
pub(crate) mod form;
pub(crate) mod pattern;
pub(crate) mod precision;
mod syntax;

#[cfg_attr(not(feature = "sweep"), allow(unused_imports, reason = "the build script reads signatures"))]
pub(crate) use syntax::Parser;
pub use syntax::{Expr, ExprKind, FormulaError, parse};
