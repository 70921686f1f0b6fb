//! Errors and hazards gathered by input, for the page to draw.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::Job;
use super::scale::Scale;

/// The worst that the inputs in one part of the plot show.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(from = "(Option<f32>, Option<f32>, bool, bool)", into = "(Option<f32>, Option<f32>, bool, bool)")]
pub(super) struct Cell {
    /// Those of the reference and of a driver, in ULP.
    pub errors: [Option<f32>; 2],
    pub hazard: bool,
    /// Whether a driver's result is undecided, or the true one is not known closely enough.
    pub unknown: bool,
}

/// Journals have many cells, so they hold no names.
type Stored = (Option<f32>, Option<f32>, bool, bool);

impl From<Cell> for Stored {
    fn from(Cell { errors: [reference, driver], hazard, unknown }: Cell) -> Self {
        (reference, driver, hazard, unknown)
    }
}

impl From<Stored> for Cell {
    fn from((reference, driver, hazard, unknown): Stored) -> Self {
        Self { errors: [reference, driver], hazard, unknown }
    }
}

impl Cell {
    #[inline]
    pub fn absorb(&mut self, other: Self) {
        let errors = [0, 1]
            .map(|index| if other.errors[index] > self.errors[index] { other } else { *self }.errors[index]);
        *self = Self { errors, hazard: self.hazard || other.hazard, unknown: self.unknown || other.unknown };
    }
}

/// Cells along one variable, or over the two that have the most values.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Plot {
    pub scales: Vec<Scale>,
    /// Those that have inputs. The last scale's index changes fastest.
    pub cells: BTreeMap<usize, Cell>,
}

impl Plot {
    pub fn new(job: &Job, cells: BTreeMap<usize, Cell>) -> Self {
        let (mut variables, side) = (job.by_size(), if job.varying().len() > 1 { 60 } else { 480 });
        variables.truncate(job.varying().len().clamp(1, 2));
        variables.sort_unstable();
        let scale = |variable: usize| {
            let values = job.variables[variable].values;
            Scale::new(variable, values, values.count().min(side) as usize)
        };
        Self { scales: variables.into_iter().map(scale).collect(), cells }
    }

    /// The number of cells.
    pub fn size(&self) -> usize {
        self.scales.iter().map(Scale::cells).product()
    }

    /// The cell of an input, given each variable's rank.
    #[inline]
    pub fn cell(&self, ranks: &[u64]) -> usize {
        self.scales.iter().fold(0, |cell, scale| cell * scale.cells() + scale.cell(ranks[scale.variable]))
    }
}
