//! Types, values, float controls, rounding, and values as text.

mod controls;
#[allow(unnameable_types, reason = "only the sealed traits take a `Cpu`")]
pub(crate) mod cpu;
#[allow(unnameable_types, reason = "the element traits are sealed")]
mod element;
pub(crate) mod environment;
#[allow(unnameable_types, reason = "the float traits are sealed")]
mod float;
#[allow(unnameable_types, reason = "only the sealed traits have a `Format`")]
mod format;
mod narrow;
pub(crate) mod round;
mod text;
mod types;
mod undefined;
mod value;

pub use controls::{Controls, Denorm, Mode, Rounding};
pub use cpu::Level;
pub use element::{Element, Int};
pub use float::{AnyFloat, ConvertibleFloat, Float, ShortFloat};
pub(crate) use float::{Native, Widen};
pub(crate) use format::{Format, Layout};
pub use half::{bf16, f16};
pub use narrow::{f4e2m1, f6e2m3, f6e3m2, f8e4m3, f8e5m2, f8e8m0, mxint8};
pub use text::ValueError;
pub use types::{Scalar, Type, UnknownName};
pub use undefined::Undefined;
pub use value::{Component, Results, Value};
