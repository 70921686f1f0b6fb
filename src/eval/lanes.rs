//! The generated function of each componentwise row, and the wrapping that all of them share:
//! operands and results flush, each primitive rounds as its result's width says, and the first
//! undefined case that holds is reported. The rows over float vectors and matrices are built on them.

use half::f16;

use super::Op;
use super::grid::{grid, shaped};
use super::op::Shape;
use crate::formula::form::Obedience;
use crate::number::round::Real;
use crate::number::{Controls, Denorm, Element, Float, Int, Mode, Rounding, Scalar, ShortFloat, Undefined};
use crate::primitive;

/// A row for one choice of types, over the bits of its operands and results.
pub(crate) type WordFunction = fn(&[u64], Controls) -> ([u64; 2], Option<Undefined>);

impl Controls {
    /// What is left of the controls for a row.
    #[inline(always)]
    pub(crate) fn as_seen(self, obedience: Obedience) -> Self {
        let nearest = |mode| Mode { rounding: Rounding::Rte, ..mode };
        match obedience {
            Obedience::Obeyed => self,
            Obedience::Nearest => {
                Self { f16: nearest(self.f16), f32: nearest(self.f32), f64: nearest(self.f64), ..self }
            }
            Obedience::Ignored | Obedience::Move => Self::default(),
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
fn flushed<F: Float>(x: F, controls: Controls) -> F {
    if controls.mode(F::TYPE).denorm == Denorm::Flush { primitive::flush(x, Rounding::Rte) } else { x }
}

#[inline(always)]
fn first_reason<const N: usize>(cases: [(Undefined, bool); N], controls: Controls) -> Option<Undefined> {
    cases.into_iter().find(|&(reason, holds)| controls.enables(reason) && holds).map(|case| case.0)
}

/// A constant of the table.
#[inline(always)]
pub(super) fn nearest<F: Float>(value: f64) -> F {
    Real::from_f64(value).round(Rounding::Rte)
}

include!(concat!(env!("OUT_DIR"), "/lanes.rs"));
