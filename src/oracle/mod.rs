//! The reference that the evaluators are tested against: Berkeley SoftFloat, MPFR and `i128`.
//!
//! It is written from the specifications. It shares types with the evaluators, but no arithmetic, and it
//! reads nothing from `opcodes.toml` but the opcodes' names.

mod arms;
pub(crate) mod bulk;
mod convert;
mod encodings;
mod estimate;
mod exact;
mod float;
mod format;
mod geometry;
mod integer;
mod lanes;
mod moves;

pub use estimate::Transcendental;

use crate::{
    eval::Op,
    number::{Controls, Results, Type, Value},
};

/// What `op` gives for these operands. `to` is the type of the first result.
///
/// # Panics
/// The oracle checks no types. It may panic on operands that the evaluators would refuse, and it does if
/// `to` is missing for a conversion, `Bitcast`, an integer dot product or `CompositeConstruct`.
pub fn evaluate(op: Op, operands: &[Value], to: Option<Type>, controls: Controls) -> Results {
    arms::apply(op, lanes::Single { operands, to, controls })
}
