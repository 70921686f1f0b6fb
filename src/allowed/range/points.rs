//! What a row with a tolerance allows on operands that are known exactly.

use std::cell::RefCell;
use std::hint::select_unpredictable as pick;
use std::rc::Rc;

use arrayvec::ArrayVec;
use bytemuck::{cast_slice, cast_slice_mut};
use rustc_hash::FxHashMap;

use super::column::{Ranges, lane};
use super::directed::{Grid, UP, max, min};
use super::error::Floats;
use super::pass::Columns;
use super::rule::Rule;
use super::value::{Cause, Range};
use crate::allowed::format::{Format, OUTWARD};
use crate::allowed::permissions::Permissions;
use crate::eval::Op;
use crate::eval::program::Program;
use crate::eval::record::{Lane, Recorder};
use crate::eval::signature::TypeArguments;
use crate::eval::walk::Interpretation;
use crate::formula::check::MAX_OPERANDS;
use crate::number::{Controls, Denorm, Scalar};

/// The memory in which rules are applied to points.
#[derive(Clone, Default)]
pub struct Points {
    columns: Columns,
    sharpener: Sharpener,
    /// For each operand, its two other readings.
    readings: [[Ranges; 2]; MAX_OPERANDS],
    results: Vec<Ranges>,
}

thread_local! {
    static POINTS: RefCell<Points> = RefCell::default();
    static RULES: RefCell<FxHashMap<(Op, TypeArguments), Rc<Rule>>> = RefCell::default();
}

impl Rule {
    /// The rule of a componentwise row with one result, which each thread builds once.
    pub fn shared(op: Op, types: TypeArguments) -> Rc<Self> {
        let new = || Rc::new(Self::componentwise(op, types, 0));
        RULES.with_borrow_mut(|rules| rules.entry((op, types)).or_insert_with(new).clone())
    }

    /// [`Points::each_reading`] for one case.
    pub fn each_reading(
        &self,
        operands: impl Iterator<Item = Range>,
        permissions: &Permissions,
        mut visit: impl FnMut(usize, Range),
    ) {
        let operands = Vec::from_iter(operands.map(|range| Ranges::filled(range, 1)));
        let visit = |results: &[Ranges]| {
            results.iter().enumerate().for_each(|(index, result)| visit(index, result.get(0)));
            true
        };
        POINTS.with_borrow_mut(|points| {
            points.each_reading(self, &Vec::from_iter(&operands), permissions, visit)
        });
    }

    /// The true value of one component in one case.
    pub fn true_value(
        &self,
        operands: impl Iterator<Item = Range>,
        index: usize,
        permissions: &Permissions,
    ) -> Range {
        let (operands, mut result) =
            (Vec::from_iter(operands.map(|range| Ranges::filled(range, 1))), Ranges::default());
        POINTS.with_borrow_mut(|Points { columns, sharpener, .. }| {
            let operands = Vec::from_iter(&operands);
            self.write_true_values(&operands, index, permissions, columns, &mut result);
            sharpener.sharpen(self, &operands, &mut result);
        });
        result.get(0)
    }
}

impl Points {
    /// The true values of a componentwise row, as they are known before the evaluators are asked.
    pub fn true_values(&mut self, rule: &Rule, operands: &[&Ranges], permissions: &Permissions) -> &Ranges {
        self.results.resize_with(1, Ranges::default);
        rule.write_true_values(operands, 0, permissions, &mut self.columns, &mut self.results[0]);
        &self.results[0]
    }

    /// Whether strict controls would leave each result without a bound that has none now, special values aside.
    pub fn stay_unbounded(&mut self, rule: &Rule, operands: &[&Ranges], permissions: &Permissions) -> bool {
        let is_ordinary = |(index, operand): (usize, &&Ranges)| {
            Format::of(rule.input_type(index))
                .is_none_or(|format| Floats::new(format, permissions).are_ordinary(operand))
        };
        operands.iter().enumerate().all(is_ordinary)
            && !rule.may_be_special(operands, permissions, &mut self.columns)
    }

    /// Visits the results, before they are flushed or lose their special values, for each way to read the operands:
    /// a subnormal may be flushed, and a zero may lose its sign. The first takes them as they are. `visit` says
    /// whether to go on.
    pub fn each_reading(
        &mut self,
        rule: &Rule,
        operands: &[&Ranges],
        permissions: &Permissions,
        mut visit: impl FnMut(&[Ranges]) -> bool,
    ) {
        let Self { columns, sharpener, readings, results } = self;
        results.resize_with(rule.outputs(), Ranges::default);
        let floats = |index| Some(Floats::new(Format::of(rule.input_type(index))?, permissions));
        let unusual = (0..operands.len()).filter_map(|index| Some((index, floats(index)?)));
        let unusual =
            Vec::from_iter(unusual.filter(|&(index, floats)| !floats.are_ordinary(operands[index])));

        // A formula over vectors flushes its operands itself, within one range.
        let mut choices = ArrayVec::<_, MAX_OPERANDS>::new();
        for (&(index, floats), others) in unusual.iter().zip(readings).filter(|_| rule.is_componentwise()) {
            let mut columns = ArrayVec::<_, 3>::from_iter([operands[index]]);
            for (other, flips) in others.iter_mut().zip([false, true]) {
                if !Ranges::all([operands[index]], lane!(|[x]| !floats.reads_as_zero(x, flips))) {
                    let zero = lane!(|x: Range| Range::point(0f64.copysign(pick(flips, -x.low, x.low))));
                    other.zip(
                        [operands[index]],
                        lane!(|[x]| Range::select(floats.reads_as_zero(x, flips), zero(x), x)),
                    );
                    columns.push(other);
                }
            }
            choices.push((index, columns));
        }

        let mut inputs = operands.to_vec();
        for mut reading in 0..choices.iter().map(|choice| choice.1.len()).product() {
            for (index, columns) in choices.iter().rev() {
                inputs[*index] = columns[reading % columns.len()];
                reading /= columns.len();
            }
            rule.allowed(
                &inputs,
                permissions,
                &mut |exact| sharpener.sharpen(rule, &inputs, exact),
                columns,
                results,
            );
            for &(index, floats) in unusual.iter().filter(|_| !permissions.preserves_specials) {
                let poisoned =
                    lane!(|x: Range, [operand]: [Range; 1]| x
                        .lost_if(floats.is_poison(operand), Cause::SPECIALS));
                results.iter_mut().for_each(|result| result.update([operands[index]], poisoned));
            }
            if !visit(results) {
                break;
            }
        }
    }
}

/// Narrows the enclosure of a transcendental value until it is a float, or has none inside it.
#[derive(Clone, Default)]
struct Sharpener {
    /// Each gives a row's value on `f64` columns, rounded down and up to a type.
    programs: FxHashMap<(Op, Scalar), Program>,
    neighbours: Ranges,
}

impl Sharpener {
    fn sharpen(&mut self, rule: &Rule, operands: &[&Ranges], exact: &mut Ranges) {
        let Some((op, format)) = rule.transcendental() else { return };
        let grid = Grid::of(format);
        let has_float = lane!(|x: Range| (grid.toward(x.low, UP) <= x.high) & !x.is_point() & !x.is_lost());
        if Ranges::all([exact], lane!(|[x]| !has_float(x))) {
            return;
        }
        let program = self
            .programs
            .entry((op, format.ty))
            .or_insert_with(|| rounded_both_ways(op, format.ty, operands.len()));
        let inputs = ArrayVec::<_, MAX_OPERANDS>::from_iter(
            operands.iter().map(|operand| cast_slice(operand.parts().0)),
        );
        self.neighbours.resize(exact.len());
        let (below, above, _) = self.neighbours.parts_mut();
        program.run(&inputs, &mut [cast_slice_mut(below), cast_slice_mut(above)], exact.len());
        let sharpened = lane!(|x: Range, [own, a, b]: [Range; 3]| {
            let between = lane!(|end| min(max(end, next_up(own.low)), -next_up(-own.high)));
            let sharp = Range::select(
                own.low < own.high,
                x.with_ends([between(x.low), between(x.high)]),
                x.with_ends(own.ends()),
            );
            Range::select(has_float(x) & !a.may_be_nan() & !b.may_be_nan() & own.has_numbers(), sharp, x)
        });
        exact.update([&self.neighbours, operands[0], operands[operands.len() - 1]], sharpened);
    }
}

#[inline(always)]
fn next_up(x: f64) -> f64 {
    let bits = (x + 0.0).to_bits();
    f64::from_bits(bits.wrapping_add_signed(bits as i64 >> 63 | 1))
}

fn rounded_both_ways(op: Op, ty: Scalar, arity: usize) -> Program {
    let convert = |recorder: &mut Recorder, lane: Lane, [from, to]: [Scalar; 2]| {
        recorder.call(Op::FConvert, [from, to, Scalar::Bool], &[lane], Controls::default())[0]
    };
    let mut recorder = Recorder::default();
    let wide = Vec::from_iter((0..arity).map(|_| recorder.input(Scalar::F64)));
    let operands =
        Vec::from_iter(wide.into_iter().map(|lane| convert(&mut recorder, lane, [Scalar::F64, ty])));
    let outputs = OUTWARD.map(|rounding| {
        let controls = Controls::uniform(rounding, Denorm::Preserve);
        let own = recorder.call(op, [ty, Scalar::Bool, Scalar::Bool], &operands, controls)[0];
        convert(&mut recorder, own, [ty, Scalar::F64]).value
    });
    Program::new(&recorder, &outputs)
}
