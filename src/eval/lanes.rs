//! The generated function of each componentwise row, and what all of them share: flushing as the
//! denorm modes say, and reporting the first undefined case that holds. The rows over float vectors
//! and matrices are built on them.

use super::Op;
use super::composite::{filled, get, shaped, sized};
use super::op::Shape;
use super::shape::Part;
use super::uses::{Function, Use};
use crate::formula::check::MAX_OPERANDS;
use crate::formula::form::ControlPolicy;
use crate::number::round::Real;
use crate::number::*;
use crate::primitive;

/// The bits of each operand. Those that a row lacks mean nothing.
pub(crate) type Words = [u64; MAX_OPERANDS];

/// The words of one or more operands. The last repeats, which takes no branch.
#[inline(always)]
pub(crate) fn padded(operands: &[u64]) -> Words {
    let word = |index: usize| operands[index.min(operands.len() - 1)];
    [word(0), word(1), word(2), word(3)]
}

/// One result of a componentwise row for one choice of types, over bits. All of them travel in registers.
#[derive(Clone, Copy)]
pub(crate) struct WordFunction(fn(u64, u64, u64, u64, &Controls) -> Outcome);

/// A [`Component`] in a form that Rust returns in registers.
type Outcome = (u64, Option<Undefined>);

impl WordFunction {
    #[inline(always)]
    pub fn call(self, [a, b, c, d]: Words, controls: &Controls) -> Component {
        let (bits, reason) = self.0(a, b, c, d, controls);
        reason.map_or(Ok(bits), Err)
    }
}

/// A row over whole vectors or matrices of one type. It writes the bits of its result.
pub(super) type PartFunction = fn(&[Part<u64>], &Controls, &mut [u64]) -> Option<Undefined>;

impl Controls {
    /// What is left of the controls for a row.
    #[inline(always)]
    pub(crate) fn restricted_to(self, policy: ControlPolicy) -> Self {
        let nearest = |mode| Mode { rounding: Rounding::Rte, ..mode };
        match policy {
            ControlPolicy::All => self,
            ControlPolicy::DenormOnly => {
                Self { f16: nearest(self.f16), f32: nearest(self.f32), f64: nearest(self.f64), ..self }
            }
            ControlPolicy::Ignored | ControlPolicy::Move => Self::default(),
        }
    }

    /// Whether a row's undefined case applies under these controls.
    #[inline(always)]
    pub(crate) fn enables(self, reason: Undefined) -> bool {
        match reason {
            Undefined::SignedWrap => self.no_signed_wrap,
            Undefined::UnsignedWrap => self.no_unsigned_wrap,
            _ => true,
        }
    }
}

#[inline(always)]
fn flushed<F: AnyFloat>(x: F, controls: Controls) -> F {
    if controls.mode(F::TYPE).denorm == Denorm::Flush { primitive::flush(x, Rounding::Rte) } else { x }
}

#[inline(always)]
fn first_reason<const N: usize>(cases: [(Undefined, bool); N], controls: Controls) -> Option<Undefined> {
    cases.into_iter().find(|&(reason, holds)| controls.enables(reason) && holds).map(|case| case.0)
}

/// A constant of the table.
#[inline(always)]
fn nearest<F: Float>(value: f64) -> F {
    Real::from_f64(value).round(Rounding::Rte)
}

include!(concat!(env!("OUT_DIR"), "/lanes.rs"));
