//! Settles a block of consecutive floats as one range, where it cannot change the findings.
//!
//! Bounding a driver costs many times what the reference does. So a survey first finds errors that the worst ones
//! are at least as large as. A block whose range has the same state as its two ends, and keeps a driver below the
//! survey's error, needs no further ranges. If the reference's results are all as near to the block's true range,
//! it needs no further true values either.

use std::ops;

use smallvec::SmallVec;

use super::Error;
use super::evaluator::{Evaluator, Place};
use super::measure::{Errors, Outline, State};
use crate::allowed::range::{Range, Ranges};
use crate::eval::fill::fill;
use crate::eval::program::Buffer;
use crate::number::Scalar;
use crate::run::Worker;
use crate::sweep::space::{Order, Space};

const BLOCK: u64 = Worker::LANES as u64;
/// The inputs whose blocks are outlined at once.
pub(super) const STRETCH: u64 = BLOCK * BLOCK / 2;
/// The fewest values that the fastest variable must have. With fewer, a block is too wide or a run too short to gain.
pub(super) const LEAST_VALUES: u64 = 1 << 22;
/// The inputs in the survey.
const SURVEY: u64 = 1 << 17;

/// For each component of the results.
pub(super) type Outlines = SmallVec<[Outline; 1]>;

pub(super) struct Shortcut {
    space: Space,
    /// The variable that counts up from one input to the next, which is a float.
    fastest: usize,
    /// The worst error in the survey, of the reference and of a driver.
    pub worst: [Option<(f64, Place)>; 2],
}

/// What a block needed.
pub(super) enum Settled {
    /// Nothing more: each component has this state throughout, and no error that matters.
    Whole(SmallVec<[(State, Errors); 1]>),
    /// Its true values. The evaluator has its measures.
    Measured,
    /// Everything.
    Not,
}

/// A column for each variable, which holds these inputs.
fn columns(evaluator: &Evaluator<'_, '_, '_>, inputs: &[Vec<u64>]) -> Vec<Buffer> {
    let types = evaluator.audit.job.variables.iter().map(|variable| variable.values.ty);
    let column = |(variable, ty): (usize, Scalar)| {
        let mut column = Buffer::new(ty, Worker::LANES);
        fill(&mut column.bytes_mut()[..inputs.len() * ty.size()], ty.size(), |lane| {
            inputs[lane as usize][variable]
        });
        column
    };
    types.enumerate().map(column).collect()
}

fn bytes(columns: &[Buffer]) -> Vec<&[u8]> {
    columns.iter().map(Buffer::bytes).collect()
}

impl Shortcut {
    /// Surveys the first `count` inputs of a space at even steps.
    pub fn new(
        evaluator: &mut Evaluator<'_, '_, '_>,
        space: &Space,
        count: u64,
        fastest: usize,
    ) -> Result<Self, Error> {
        let mut worst = [None, None];
        // An even step would leave the last bits alike, which makes for smaller errors.
        let indices = Vec::from_iter((0..count).step_by((count / SURVEY) as usize | 1));
        for indices in indices.chunks(Worker::LANES) {
            let columns =
                columns(evaluator, &Vec::from_iter(indices.iter().map(|&index| space.input(index))));
            evaluator.run(&bytes(&columns), indices.len())?;
            for (component, measures) in evaluator.measures.iter().enumerate() {
                for (lane, &index) in indices.iter().enumerate() {
                    let errors = measures.greatest(lane..lane + 1).applying(measures.state(lane));
                    for (worst, error) in worst.iter_mut().zip(errors) {
                        Place { inputs: index..index + 1, component }.keep_if_worse(error, worst);
                    }
                }
            }
        }
        Ok(Self { space: space.clone(), fastest, worst })
    }

    fn floor(&self, which: usize) -> f64 {
        self.worst[which].as_ref().map_or(0.0, |worst| worst.0)
    }

    /// For each whole block in at most a [`STRETCH`] of inputs, its outlines if they settle what a driver may give.
    pub fn outlines(
        &self,
        evaluator: &mut Evaluator<'_, '_, '_>,
        inputs: ops::Range<u64>,
    ) -> Result<Vec<Option<Outlines>>, Error> {
        let blocks = ((inputs.end - inputs.start) / BLOCK) as usize;
        if blocks == 0 {
            return Ok(Vec::new());
        }
        let starts = inputs.step_by(Worker::LANES).take(blocks);
        let ends = Vec::from_iter(
            starts.flat_map(|start| [start, start + BLOCK - 1]).map(|index| self.space.input(index)),
        );
        let both = columns(evaluator, &ends);
        evaluator.run(&bytes(&both), ends.len())?;

        let (fastest, ty) = (self.fastest, evaluator.audit.job.variables[self.fastest].values.ty);
        let of_block = |block: usize| [0, 1].map(|end| ends[2 * block + end][fastest]);
        let mut wide = Ranges::filled(Range::point(1.0), Worker::LANES);
        for block in 0..blocks {
            let [first, last] = of_block(block).map(|bits| Range::of_bits(ty, bits));
            wide.set(block, first.hull(last));
        }
        let firsts = columns(evaluator, &Vec::from_iter(ends.iter().step_by(2).cloned()));
        evaluator
            .code
            .run_on_ranges(&bytes(&firsts), blocks, |variable| (variable == fastest).then_some(&wide))?;
        evaluator.run_truth(&bytes(&firsts), blocks, Some((fastest, &wide)))?;

        let outlines = |block: usize| {
            let [first, last] = of_block(block).map(|bits| Order::of(ty).rank(bits));
            let each = evaluator.measures.iter().enumerate().map(|(component, measures)| {
                let truth = evaluator.truth(component).map(|truth| truth.get(block));
                measures.outline(2 * block, evaluator.code.ranges(component).get(block), truth, self.floor(1))
            });
            // Where the variable starts again, another one changes.
            each.collect::<Option<_>>().filter(|_| last.wrapping_sub(first) == BLOCK - 1)
        };
        Ok((0..blocks).map(outlines).collect())
    }

    /// Runs the reference on a block that has outlines. Only one that lies in one cell of the plot can be whole.
    pub fn settle(
        &self,
        evaluator: &mut Evaluator<'_, '_, '_>,
        columns: &[&[u8]],
        outlines: &Outlines,
        is_one_cell: bool,
    ) -> Result<Settled, Error> {
        evaluator.code.run_reference(columns, Worker::LANES)?;
        let each = || {
            outlines
                .iter()
                .enumerate()
                .map(|(component, outline)| (outline, evaluator.code.ranges(component)))
        };
        let summaries = each().map(|(outline, reference)| outline.summary(reference, self.floor(0)));
        if let Some(summaries) = summaries.collect::<Option<_>>().filter(|_| is_one_cell) {
            return Ok(Settled::Whole(summaries));
        } else if !each().all(|(outline, reference)| outline.explains(reference)) {
            return Ok(Settled::Not);
        }
        evaluator.run_truth(columns, Worker::LANES, None)?;
        evaluator.measure(Worker::LANES, Some(outlines));
        Ok(Settled::Measured)
    }
}
