//! Types, values, float controls and rounding.

mod controls;
mod types;
mod undefined;
mod value;

pub use controls::{Controls, Denorm, Mode, Rounding};
pub use types::{Scalar, Type, UnknownName};
pub use undefined::Undefined;
pub use value::{Component, Results, Value};
