//! What a driver may give when its operands are only known to lie in ranges.
//!
//! Every rule is a function of one lane without branches, which `column` runs in SIMD. One case is a column of one
//! lane, and a known operand is a range with equal ends.
//!
//! | File | Job |
//! |---|---|
//! | `value`, `column` | A range, and a column of them |
//! | `directed`, `elementary` | Arithmetic in `f64` that encloses the true value |
//! | `real`, `members` | The primitives over ranges without error, and the rows that work on bits |
//! | `error` | Rounding, error bounds, flushing and special values |
//! | `simple` | Sums and products of ranges to which only rounding happens |
//! | `any_order` | Sums and products that may be rearranged |
//! | `graph`, `pass` | A row's formulas as nodes, and their evaluation |
//! | `rule` | What one row allows |
//! | `points` | That rule on operands that are known exactly |
//! | `operation` | A whole instruction in a shader |

mod any_order;
mod column;
mod directed;
mod elementary;
mod error;
mod graph;
mod members;
mod operation;
mod pass;
mod points;
mod real;
mod rule;
mod simple;
#[cfg(test)]
mod tests;
mod value;

pub use any_order::{AnyOrder, Terms};
pub use column::Ranges;
pub(crate) use column::lane;
pub use operation::{Latitude, Operation, Scratch};
pub use value::{Loss, Range};
pub(super) use {
    column::in_simd,
    error::{Bounds, Floats},
    points::Points,
    rule::Rule,
};
