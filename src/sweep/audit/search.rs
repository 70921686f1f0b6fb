//! Runs the inputs of one unit, a block at a time.
//!
//! Consecutive inputs mostly have the same state and lie in the same cell of the plot. Such a run of lanes is
//! recorded at once, and a block that is no such run is halved until it is.

use std::ops::Range;

use smallvec::SmallVec;

use super::evaluator::Evaluator;
use super::findings::Findings;
use super::measure::Measures;
use super::plot::Plot;
use super::record::Record;
use super::shortcut::{LEAST_VALUES, STRETCH, Settled, Shortcut};
use super::spans::{Line, Projection};
use super::{Audit, Error};
use crate::eval::Column;
use crate::run::Worker;
use crate::sweep::SEGMENT;
use crate::sweep::space::{Order, Segment, Space};

type Ranks = SmallVec<[u64; 4]>;

/// What all units of an audit share.
pub(super) struct Search<'a> {
    audit: &'a Audit,
    spaces: Vec<(Space, u64)>,
    units: Vec<(usize, Range<u64>)>,
    projections: Vec<Projection>,
    plot: Plot,
    /// The variable that counts up from one input to the next, unless they are a sample.
    fastest: Option<usize>,
    shortcut: Option<Shortcut>,
}

/// Some inputs that are evaluated together.
struct Block<'a> {
    start: u64,
    columns: &'a [&'a [u8]],
}

impl<'a> Search<'a> {
    pub fn new(audit: &'a Audit) -> Result<Self, Error> {
        let (job, spaces) = (&audit.job, audit.job.spaces());
        let (projections, plot) = (Projection::all(job), Plot::new(job, Default::default()));
        let fastest = (!job.sampled).then(|| job.by_size()[0]);
        let is_dense = |&variable: &usize| {
            let values = job.variables[variable].values;
            values.ty.is_float() && values.count() >= LEAST_VALUES
        };
        let survey = |fastest| {
            Evaluator::with(audit, |evaluator| Shortcut::new(evaluator, &spaces[0].0, spaces[0].1, fastest))
        };
        let shortcut = fastest.filter(is_dense).map(survey).transpose()?;
        Ok(Self { audit, spaces, units: job.units(), projections, plot, fastest, shortcut })
    }

    pub fn unit(&self, unit: usize, progress: &impl Fn(u64)) -> Result<Findings, Error> {
        let (space, inputs) = self.units[unit].clone();
        let mut segment = Segment::new(&self.spaces[space].0, self.audit.level);
        let worst = self.shortcut.as_ref().map(|shortcut| shortcut.worst.clone()).unwrap_or_default();
        let mut record = Record::new(&self.audit.job, &self.projections, self.plot.size(), worst);
        Evaluator::with(self.audit, |evaluator| {
            for start in inputs.clone().step_by(STRETCH as usize) {
                self.stretch(
                    evaluator,
                    &mut segment,
                    &mut record,
                    start..inputs.end.min(start + STRETCH),
                    progress,
                )?;
            }
            record.finish(evaluator, &mut segment)
        })
    }

    fn stretch(
        &self,
        evaluator: &mut Evaluator<'_, '_, '_>,
        segment: &mut Segment,
        record: &mut Record<'_>,
        inputs: Range<u64>,
        progress: &impl Fn(u64),
    ) -> Result<(), Error> {
        let outlines = self
            .shortcut
            .as_ref()
            .map(|shortcut| shortcut.outlines(evaluator, inputs.clone()))
            .transpose()?;
        let mut outlines = outlines.into_iter().flatten();
        for start in inputs.clone().step_by(SEGMENT) {
            let (whole, length) = (segment.at(start), (inputs.end - start).min(SEGMENT as u64) as usize);
            for first in (0..length).step_by(Worker::LANES) {
                let columns = whole.iter().map(|column| &column[first * (column.len() / SEGMENT)..]);
                let (columns, count) =
                    (SmallVec::<[_; 16]>::from_iter(columns), Worker::LANES.min(length - first));
                let block = Block { start: start + first as u64, columns: &columns };
                let [first, last] = [0, count - 1].map(|lane| self.ranks(&block, lane));
                let cell = self.plot.cell(&first);
                let settled = match self.shortcut.as_ref().zip(outlines.next().flatten()) {
                    Some((shortcut, own)) => {
                        shortcut.settle(evaluator, &columns, &own, cell == self.plot.cell(&last))?
                    }
                    None => Settled::Not,
                };
                match settled {
                    Settled::Whole(summaries) => {
                        record.add(
                            block.start,
                            &Line { first: &first, last: &last, inputs: count as u64 },
                            cell,
                            &summaries,
                        );
                        continue;
                    }
                    Settled::Measured => {}
                    Settled::Not => evaluator.run(&columns, count)?,
                }
                match self.fastest {
                    Some(fastest) => self.split(record, &block, &evaluator.measures, 0..count, fastest),
                    None => (0..count).for_each(|lane| {
                        let ranks = self.ranks(&block, lane);
                        let line = Line { first: &ranks, last: &ranks, inputs: 1 };
                        record.add_lanes(
                            block.start,
                            &evaluator.measures,
                            lane,
                            &line,
                            self.plot.cell(&ranks),
                        );
                    }),
                }
            }
            progress(length as u64);
        }
        Ok(())
    }

    fn ranks(&self, block: &Block<'_>, lane: usize) -> Ranks {
        let mut ranks = Ranks::new();
        for (variable, column) in self.audit.job.variables.iter().zip(block.columns) {
            let ty = variable.values.ty;
            ranks.push(Order::of(ty).rank(Column::from_bytes(ty, column).word(lane)));
        }
        ranks
    }

    fn split(
        &self,
        record: &mut Record<'_>,
        block: &Block<'_>,
        measures: &[Measures],
        lanes: Range<usize>,
        fastest: usize,
    ) {
        let (first, last) = (self.ranks(block, lanes.start), self.ranks(block, lanes.end - 1));
        let (inputs, cell) = (lanes.len() as u64, self.plot.cell(&first));
        if last[fastest].wrapping_sub(first[fastest]) == inputs - 1
            && self.plot.cell(&last) == cell
            && measures.iter().all(|measures| measures.is_uniform(lanes.clone()))
        {
            return record.add_lanes(
                block.start,
                measures,
                lanes.start,
                &Line { first: &first, last: &last, inputs },
                cell,
            );
        }
        let middle = lanes.start.midpoint(lanes.end);
        self.split(record, block, measures, lanes.start..middle, fastest);
        self.split(record, block, measures, middle..lanes.end, fastest);
    }
}
