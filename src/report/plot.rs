//! Errors gathered by input, for the page to draw.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// The axis of an operand runs through these powers of two, on either side of zero: the range of
/// f16. Wider values gather at its ends and its middle.
const EXPONENTS: (f64, f64) = (-24.0, 16.0);

/// The worst case in each stretch of one operand's range, or each square of two operands' ranges.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(from = "Stored", into = "Stored")]
pub struct Plot {
    pub(super) operands: usize,
    pub(super) cells: BTreeMap<usize, Point>,
}

/// JSON has no maps with numbers for keys.
#[derive(Serialize, Deserialize)]
struct Stored {
    operands: usize,
    cells: Vec<(usize, Point)>,
}

impl From<Plot> for Stored {
    fn from(Plot { operands, cells }: Plot) -> Self {
        Self { operands, cells: cells.into_iter().collect() }
    }
}

impl From<Stored> for Plot {
    fn from(Stored { operands, cells }: Stored) -> Self {
        Self { operands, cells: cells.into_iter().collect() }
    }
}

/// One result, measured in ULP.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Point {
    pub(super) error: f32,
    /// None where any result is allowed.
    pub(super) bound: Option<f32>,
    pub(super) rejected: bool,
    /// Whether this result, or another in its cell, is legal only because a subnormal was flushed.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(super) flushed: bool,
}

impl Point {
    /// A result whose distance from the exact value says nothing about its accuracy.
    pub const FLUSHED: Self = Self { error: 0.0, bound: Some(0.0), rejected: false, flushed: true };

    pub fn new(error: f64, bound: Option<f64>, rejected: bool) -> Self {
        // JSON has no infinity or NaN.
        let finite = |ulp: f64| (ulp.abs() as f32).min(f32::MAX);
        Self { error: finite(error), bound: bound.map(finite), rejected, flushed: false }
    }

    /// The part of its bound that the error uses.
    pub(super) fn share(self) -> Option<f32> {
        self.bound.map(|bound| self.error / bound.max(f32::MIN_POSITIVE))
    }

    fn worse(self, other: Self) -> Self {
        let rank = |point: Self| (point.rejected, point.share(), point.error, point.bound);
        Self { flushed: self.flushed || other.flushed, ..if rank(other) > rank(self) { other } else { self } }
    }
}

/// Where a number lies on an operand's axis, from 0 to 1.
pub(super) fn position(number: f64) -> f64 {
    let (least, most) = EXPONENTS;
    let distance = (number.abs().log2().clamp(least, most) - least) / (most - least);
    0.5 + distance.copysign(number) / 2.0
}

impl Plot {
    /// An empty plot, for one or two operands.
    pub(crate) fn new(operands: usize) -> Self {
        Self { operands, cells: BTreeMap::new() }
    }

    /// The number of cells along an axis.
    pub(super) fn side(&self) -> usize {
        if self.operands == 1 { 240 } else { 40 }
    }

    /// Records a result. NaN operands have no place on an axis.
    pub(crate) fn add(&mut self, operands: &[f64], point: Point) {
        if !operands.iter().any(|operand| operand.is_nan()) {
            let side = self.side();
            let along = |&operand| ((position(operand) * side as f64) as usize).min(side - 1);
            self.keep_worse(operands.iter().map(along).fold(0, |cell, along| cell * side + along), point);
        }
    }

    fn keep_worse(&mut self, cell: usize, point: Point) {
        self.cells.entry(cell).and_modify(|kept| *kept = kept.worse(point)).or_insert(point);
    }

    pub(super) fn merged(mut self, other: Self) -> Self {
        other.cells.into_iter().for_each(|(cell, point)| self.keep_worse(cell, point));
        self
    }
}
