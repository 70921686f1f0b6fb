//! Turning the results of a test into its outcome.

use half::f16;

use super::{RunError, Settings, Source, Test};
use crate::allowed::{Declared, Judge, Measure, Rules, Standard, Verdict};
use crate::check::lanes::Lanes;
use crate::eval::Column;
use crate::number::{Scalar, Value};
use crate::report::{EXAMPLES, Finding, Outcome, Plot, Point, Rejection, Tally};

/// The most results, and the most rejections, that are measured for a plot from one sample, and
/// from one block of an exhaustive test.
const PLOTTED: usize = 1 << 16;
const PLOTTED_IN_BLOCK: usize = 16;

pub(super) struct Scorer<'a> {
    pub outcome: Outcome,
    test: &'a Test,
    settings: &'a Settings,
    /// Of scalars for an exhaustive test, whose lanes are separate cases.
    judge: Judge,
    /// A copy to ask about single cases while `judge` lends its verdicts.
    describer: Judge,
}

impl<'a> Scorer<'a> {
    pub fn new(test: &'a Test, settings: &'a Settings) -> Result<Self, RunError> {
        let standard = if settings.like_cts { Standard::Cts } else { Standard::Letter };
        let mut rules = Rules { standard, maintenance8: settings.maintenance8, ..Rules::default() };
        for float in test.floats() {
            let declared =
                Declared { rounding: test.rounding_of(float), denorm: test.denorm, specials: test.specials };
            rules.declared_mut(float).into_iter().for_each(|modes| *modes = declared);
        }
        let judged = if test.source == Source::Exhaustive { &test.reshaped(1) } else { test };
        let judge = Judge::new(test.op, &judged.operands, Some(judged.results[0]), rules)?;

        let is_scalar_float = judged.types().all(|ty| ty.components() == 1 && ty.scalar().is_float());
        let has_plot =
            settings.plots && is_scalar_float && test.operands.len() <= 2 && !test.source.is_folded();
        let plot = (has_plot && !test.op.is_move()).then(|| Plot::new(test.operands.len()));
        Ok(Self {
            outcome: Outcome { plot, ..Outcome::default() },
            test,
            settings,
            describer: judge.clone(),
            judge,
        })
    }

    pub fn score(&mut self, operands: &[Lanes], results: &[Lanes]) -> Result<(), RunError> {
        let Self { outcome, test, settings, judge, describer } = self;
        let operands: Vec<Column> = operands.iter().map(Lanes::column).collect();
        let results: Vec<Column> = results.iter().map(Lanes::column).collect();
        let verdicts = judge.run(&operands, &results)?;
        let tally = Tally::of(verdicts);
        outcome.tally += tally;
        let lanes = |wanted, count: u64| {
            (0..verdicts.len()).filter(move |&lane| verdicts[lane] == wanted).take(count as usize)
        };

        for (findings, verdict, count) in [
            (&mut outcome.rejections, Verdict::Rejected, tally.rejected),
            (&mut outcome.deviations, Verdict::Deviation, tally.deviations),
        ] {
            findings.extend(lanes(verdict, count).take(EXAMPLES - findings.len()).map(|lane| {
                let [operands, results] = describer.case(&operands, &results, lane);
                let reproduce = Some(reproduce(test, settings, &operands));
                Finding { case: Rejection::new(describer, &operands, &results), reproduce }
            }));
        }

        let Some(plot) = &mut outcome.plot else { return Ok(()) };
        let most = if test.source == Source::Exhaustive { PLOTTED_IN_BLOCK } else { PLOTTED };
        // An odd stride meets every pattern of low bits.
        let sample = (0..verdicts.len()).step_by(verdicts.len().div_ceil(most) | 1);
        for lane in sample.chain(lanes(Verdict::Rejected, tally.rejected).take(most)) {
            let [operands, results] = describer.case(&operands, &results, lane);
            let is_rejected = verdicts[lane] == Verdict::Rejected;
            let point = match describer.measure(&operands, &results) {
                _ if verdicts[lane] == Verdict::Unconstrained => Point::new(0.0, None, false),
                Some(Measure { error, bound })
                    if is_rejected || bound.is_none_or(|bound| error.abs() <= bound) =>
                {
                    Point::new(error, bound, is_rejected)
                }
                // An infinity, a NaN or a flushed subnormal is simply right or wrong.
                _ => Point::new(0.0, Some(0.0), is_rejected),
            };
            plot.add(&operands.iter().map(number).collect::<Vec<_>>(), point);
        }
        Ok(())
    }
}

/// The command that runs one case alone. That of an exhaustive test fills all four lanes.
fn reproduce(test: &Test, settings: &Settings, operands: &[Value]) -> String {
    let (source, lanes) =
        if test.source == Source::Exhaustive { (Source::Buffer, 4) } else { (test.source, 1) };
    let components = operands.iter().flat_map(Value::components).flatten();
    let components: Vec<_> = components.flat_map(|bits| std::iter::repeat_n(bits, lanes)).collect();
    settings.command(&Test { source, ..test.clone() }, &test.case_argument(&components))
}

fn number(float: &Value) -> f64 {
    let bits = float.component(0).unwrap_or_default();
    match float.ty().scalar() {
        Scalar::F16 => f16::from_bits(bits as u16).into(),
        Scalar::F32 => f32::from_bits(bits as u32).into(),
        _ => f64::from_bits(bits),
    }
}
