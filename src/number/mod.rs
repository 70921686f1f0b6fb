//! Types, values, float controls, rounding, and values as text.

mod controls;
#[allow(unnameable_types, reason = "only hidden methods of `Float` take a `Cpu`")]
pub(crate) mod cpu;
#[allow(unnameable_types, reason = "the element traits are sealed")]
mod element;
pub(crate) mod environment;
pub(crate) mod round;
mod text;
mod types;
mod undefined;
mod value;

pub use controls::{Controls, Denorm, Mode, Rounding};
pub use cpu::Level;
pub(crate) use element::Native;
pub use element::{Element, Float, Int, ShortFloat};
pub use half::f16;
pub use text::ValueError;
pub use types::{Scalar, Type, UnknownName};
pub use undefined::Undefined;
pub use value::{Component, Results, Value};
