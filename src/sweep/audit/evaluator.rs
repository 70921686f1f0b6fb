//! Runs the code and the truth on a block of inputs, and describes single cases.

use std::ops;

use smallvec::SmallVec;

use super::findings::{Case, Named};
use super::measure::{Errors, Measures, Outline, State};
use super::{Audit, Error};
use crate::allowed::Freedom;
use crate::allowed::range::{Loss, Range, Ranges};
use crate::eval::Column;
use crate::number::{Scalar, environment};
use crate::run::Worker;
use crate::sweep::space::Segment;

/// A result among some consecutive inputs, which fit one block.
#[derive(Clone)]
pub(super) struct Place {
    pub inputs: ops::Range<u64>,
    pub component: usize,
}

/// The registers of one thread, and the measures of the last block.
pub(super) struct Evaluator<'a, 'b, 'c> {
    pub audit: &'a Audit,
    pub code: &'a mut Worker<'b>,
    truth: &'a mut Worker<'c>,
    pub measures: Vec<Measures>,
}

impl Evaluator<'_, '_, '_> {
    pub fn with<T>(audit: &Audit, work: impl FnOnce(&mut Evaluator<'_, '_, '_>) -> T) -> T {
        let measures = audit
            .results
            .iter()
            .map(|result| Measures::new(result.1, audit.tolerance, Worker::LANES, audit.level))
            .collect();
        environment::with_defaults(|| {
            audit.code.with_worker(|code| {
                audit.truth.with_worker(|truth| work(&mut Evaluator { audit, code, truth, measures }))
            })
        })
    }

    /// Encloses the true results, if any is a float. `wide` has a variable that takes ranges in place of its values.
    pub fn run_truth(
        &mut self,
        columns: &[&[u8]],
        count: usize,
        wide: Option<(usize, &Ranges)>,
    ) -> Result<(), Error> {
        let variables = &self.audit.truth_variables;
        if self.audit.results.iter().any(|result| result.1.is_float()) {
            let columns = SmallVec::<[_; 16]>::from_iter(variables.iter().map(|&index| columns[index]));
            let ranges = |operand: usize| wide.filter(|wide| wide.0 == variables[operand]).map(|wide| wide.1);
            self.truth.run_on_ranges(&columns, count, ranges)?;
        }
        Ok(())
    }

    /// What that gave for one component, if it is a float.
    pub fn truth(&self, component: usize) -> Option<&Ranges> {
        self.audit.results[component].1.is_float().then(|| self.truth.ranges(component))
    }

    /// Measures the results of the last runs. Any `outlines` stand for what a driver may give.
    pub fn measure(&mut self, count: usize, outlines: Option<&[Outline]>) {
        let mut all = std::mem::take(&mut self.measures);
        for (component, measures) in all.iter_mut().enumerate() {
            let (bits, truth) = (self.code.bits(component), self.truth(component));
            match outlines {
                Some(outlines) => measures.take_within(bits, &outlines[component], truth, count),
                None => measures.take(bits, self.code.ranges(component), truth, count),
            }
        }
        self.measures = all;
    }

    /// Runs and measures some inputs.
    pub fn run(&mut self, columns: &[&[u8]], count: usize) -> Result<(), Error> {
        self.code.run(columns, count)?;
        self.run_truth(columns, count, None)?;
        self.measure(count, None);
        if self.measures.iter().any(|measures| measures.lacks_blame(count)) {
            let tags = self.code.run_blaming(columns, count)?;
            self.measures.iter_mut().for_each(|measures| measures.blame(&tags));
        }
        Ok(())
    }

    /// Runs the inputs of a place again, and describes the first whose errors are `wanted`.
    pub fn case(
        &mut self,
        segment: &mut Segment,
        place: &Place,
        wanted: impl Fn(Errors) -> bool,
    ) -> Result<(Case, State), Error> {
        let (columns, count) =
            (segment.at(place.inputs.start), (place.inputs.end - place.inputs.start) as usize);
        self.run(&columns, count)?;
        let (component, measures) = (place.component, &self.measures[place.component]);
        let lane = (0..count).find(|&lane| wanted(measures.greatest(lane..lane + 1))).unwrap_or_default();
        let value = |name: &str, ty: Scalar, bytes| {
            let bits = Column::from_bytes(ty, bytes).word(lane);
            Named { name: name.to_owned(), bits: ty.hex(bits), decimal: ty.decimal(bits) }
        };
        let variables = self.audit.job.variables.iter().zip(columns);
        let input =
            variables.map(|(variable, column)| value(&variable.name, variable.values.ty, column)).collect();

        let ((name, ty), driver) = (&self.audit.results[component], self.code.ranges(component).get(lane));
        let is_undefined = matches!(driver.loss(), Some(Loss { cause: Some(Freedom::Undefined(_)), .. }));
        let reference = (!is_undefined).then(|| value(name, *ty, self.code.bits(component)));
        let ends = |range: Range, ty: Scalar| {
            let decimal = |end: f64| match Range::point(end).only_bits(ty) {
                Some(bits) => ty.decimal(bits),
                None => Scalar::F64.decimal(end.to_bits()),
            };
            (range.has_numbers() && !range.is_lost()).then(|| range.ends().map(decimal))
        };
        let truth = self.truth(component).and_then(|truth| ends(truth.get(lane), Scalar::F64));
        Ok((Case { input, reference, truth, driver: ends(driver, *ty) }, measures.state(lane)))
    }
}
