//! Finds the input behind a wrong digest, by asking the oracle.

use rayon::prelude::*;

use super::run::Runner;
use super::{SEGMENT, Sweep};
use crate::eval::Column;
use crate::eval::program::Buffer;
use crate::number::{Level, Results, Scalar, Value};

/// An input on which the evaluators and the oracle differ.
#[derive(Clone, Debug)]
pub struct Difference {
    /// The operands.
    pub operands: Vec<Value>,
    /// What the batch path gave.
    pub found: Vec<Value>,
    /// What the oracle gives.
    pub expected: Results,
}

impl Sweep {
    /// The first input of a block on which the batch path is not the oracle. Where there is none, it
    /// is the stored digest that is wrong.
    pub fn first_difference(&self, block: usize, level: Level) -> Option<Difference> {
        let differs = |runner: &mut Runner, segment| {
            (runner.digest(segment) != self.expected_digest(segment)).then_some(segment)
        };
        let segments = self.segments(block).into_par_iter();
        let segment =
            segments.map_init(|| Runner::new(self, level), differs).find_map_first(|found| found)?;
        let mut runner = Runner::new(self, level);
        runner.digest(segment);
        (0..SEGMENT).find_map(|lane| {
            let index = segment * SEGMENT as u32 + lane as u32;
            let (found, expected) = (runner.results_at(lane), self.expected(index));
            (found[..] != expected[..]).then(|| Difference { operands: self.input(index), found, expected })
        })
    }
}

impl Runner<'_> {
    fn results_at(&self, lane: usize) -> Vec<Value> {
        let columns = self.results.iter().zip(&self.sweep.results).enumerate();
        let value = |(index, (buffer, &ty)): (usize, (&Buffer, &Scalar))| {
            let bits = Column::from_bytes(ty, buffer.bytes()).word(lane);
            Value::from_fn(ty.into(), |_| self.batch.undefined().get(index, lane).map_or(Ok(bits), Err))
        };
        columns.map(value).collect()
    }
}
