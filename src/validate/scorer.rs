//! Turning the results of a test into its outcome.

use super::{RunError, Settings, Source, Test, worst::Search};
use crate::allowed::{Judge, Measure, Rules, Standard, Verdict, format::Format};
use crate::check::lanes::Lanes;
use crate::eval::Column;
use crate::number::Value;
use crate::report::{Finding, Outcome, Plot, Point, Rejection, Tally, WorstError};

/// The most results, and the most rejections, that are measured for a plot from one sample, and
/// from one block of an exhaustive test.
const PLOTTED: usize = 1 << 16;
const PLOTTED_IN_BLOCK: usize = 16;

pub(super) struct Scorer<'a> {
    pub outcome: Outcome,
    /// Of scalars for an exhaustive test, whose lanes are separate cases.
    judge: Judge,
    describer: Describer<'a>,
    search: Option<Search>,
}

/// Answers questions about single cases, while the scorer's judge lends its verdicts.
struct Describer<'a> {
    test: &'a Test,
    settings: &'a Settings,
    judge: Judge,
    /// Measures errors and bounds, which flushing would swamp.
    unflushed: Judge,
}

fn rules(test: &Test, settings: &Settings) -> Rules {
    let standard = if settings.like_cts { Standard::Cts } else { Standard::Specification };
    let mut rules = Rules {
        standard,
        maintenance8: settings.maintenance8,
        saturate: test.saturate,
        relaxed: test.relaxed,
        ..Rules::default()
    };
    for float in test.denorm_types() {
        if let Some(declared) = rules.declared_mut(float) {
            declared.rounding = test.rounding.filter(|_| test.rounded_type() == Some(float));
            (declared.denorm, declared.specials) = (test.denorm, test.specials);
        }
    }
    rules
}

impl<'a> Scorer<'a> {
    pub fn new(test: &'a Test, settings: &'a Settings) -> Result<Self, RunError> {
        let rules = rules(test, settings);
        let judged = if test.source == Source::Exhaustive { &test.reshaped(1) } else { test };
        let judge = Judge::new(test.op, &judged.operands, Some(judged.results[0]), rules)?;

        let is_scalar_float =
            judged.types().all(|ty| ty.components() == 1 && Format::of(ty.scalar()).is_some());
        let has_plot =
            settings.plots && is_scalar_float && test.operands.len() <= 2 && !test.source.is_folded();
        // Errors under RelaxedPrecision would dwarf all others.
        let plot = (has_plot && !test.op.is_move() && !test.relaxed).then(|| Plot::new(test.operands.len()));
        Ok(Self {
            outcome: Outcome { plot, ..Outcome::default() },
            describer: Describer {
                test,
                settings,
                judge: judge.clone(),
                unflushed: judge.without_flushing(),
            },
            search: Search::new(test, &judge, rules)?.filter(|_| !test.relaxed),
            judge,
        })
    }

    pub fn score(&mut self, operands: &[Lanes], results: &[Lanes]) -> Result<(), RunError> {
        let Self { outcome, judge, describer, search } = self;
        let operands: Vec<Column> = operands.iter().map(Lanes::column).collect();
        let results: Vec<Column> = results.iter().map(Lanes::column).collect();
        let verdicts = judge.run(&operands, &results)?;
        let tally = Tally::of(verdicts);
        outcome.tally += tally;
        let case = |lane| describer.judge.case(&operands, &results, lane);
        let lanes = |wanted, count: u64| {
            (0..verdicts.len()).filter(move |&lane| verdicts[lane] == wanted).take(count as usize)
        };

        for (findings, verdict, count) in [
            (&mut outcome.rejections, Verdict::Rejected, tally.rejected),
            (&mut outcome.deviations, Verdict::Deviation, tally.deviations),
        ] {
            let room = describer.settings.findings - findings.len();
            findings.extend(lanes(verdict, count).take(room).map(|lane| describer.finding(case(lane))));
        }

        if let Some(search) = search {
            let rank = |worst: &Option<WorstError>| worst.as_ref().map_or((false, 0.0), WorstError::rank);
            let columns = [&operands[..], &results];
            for candidate in search.candidates(columns, verdicts, tally.rejected > 0, rank(&outcome.worst))? {
                if candidate.rank <= rank(&outcome.worst) {
                    break;
                }
                let error = describer.error(case(candidate.lane), candidate.component, candidate.rank.0);
                if rank(&error) > rank(&outcome.worst) {
                    outcome.worst = error;
                }
            }
        }

        let Some(plot) = &mut outcome.plot else { return Ok(()) };
        let most = if describer.test.source == Source::Exhaustive { PLOTTED_IN_BLOCK } else { PLOTTED };
        // An odd stride meets every pattern of low bits.
        let sample = (0..verdicts.len()).step_by(verdicts.len().div_ceil(most) | 1);
        for lane in sample.chain(lanes(Verdict::Rejected, tally.rejected).take(most)) {
            let number = |column: &Column| Some(Format::of(column.ty())?.value(column.word(lane)));
            let place = Vec::from_iter(operands.iter().filter_map(number));
            plot.add(&place, describer.point(case(lane), verdicts[lane]));
        }
        Ok(())
    }
}

impl Describer<'_> {
    fn finding(&self, [operands, results]: [Vec<Value>; 2]) -> Finding {
        Finding {
            case: Rejection::new(&self.judge, &operands, &results),
            reproduce: Some(self.reproduce(&operands)),
        }
    }

    /// The error of one component, unless it has no bound or only flushing makes it legal.
    fn error(
        &self,
        [operands, results]: [Vec<Value>; 2],
        index: usize,
        rejected: bool,
    ) -> Option<WorstError> {
        let Measure { error, bound } = self.unflushed.measure_component(&operands, &results, index)?;
        (rejected || error.abs() <= bound?).then(|| WorstError {
            ty: results[0].ty().scalar().to_string(),
            operands: operands.iter().map(Value::to_string).collect(),
            result: results[0].to_string(),
            component: (results[0].ty().components() > 1).then_some(index),
            error_ulp: error,
            bound_ulp: bound,
            rejected,
            reproduce: self.reproduce(&operands),
        })
    }

    fn point(&self, [operands, results]: [Vec<Value>; 2], verdict: Verdict) -> Point {
        if matches!(verdict, Verdict::Unconstrained | Verdict::Undecided) {
            return Point::new(0.0, None, false);
        }
        let is_rejected = verdict == Verdict::Rejected;
        let fits_unflushed =
            || results[0].component(0).is_ok_and(|bits| self.unflushed.allowed(&operands)[0].contains(bits));
        match self.unflushed.measure(&operands, &results) {
            Some(Measure { error, bound })
                if is_rejected || bound.is_none_or(|bound| error.abs() <= bound) =>
            {
                Point::new(error, bound, is_rejected)
            }
            // An infinity or a NaN is simply right or wrong.
            _ if is_rejected || fits_unflushed() => Point::new(0.0, Some(0.0), is_rejected),
            _ => Point::FLUSHED,
        }
    }

    /// The command that runs one case alone. That of an exhaustive test fills all four lanes.
    fn reproduce(&self, operands: &[Value]) -> String {
        let test = self.test;
        let (source, lanes) =
            if test.source == Source::Exhaustive { (Source::Buffer, 4) } else { (test.source, 1) };
        let components = operands.iter().flat_map(Value::components).flatten();
        let components: Vec<_> = components.flat_map(|bits| std::iter::repeat_n(bits, lanes)).collect();
        self.settings.command(&Test { source, ..test.clone() }, &test.case_argument(&components))
    }
}
