//! Finding the result with the largest error.
//!
//! Measuring a result takes microseconds. So every result's error is first estimated against the batch
//! evaluators, and only the largest estimates are measured.

use half::f16;

use super::{RunError, Source, Test};
use crate::{
    allowed::{Judge, Rules, Verdict, format::Format},
    check::lanes::{Lanes, components},
    eval::{Batch, Column},
    formula::precision::Precision,
    number::{Controls, Element, Level, Rounding, Scalar, Type, cpu::on_level},
};

/// The most results that are measured in one sample, and in one block of an exhaustive test.
const MEASURED: usize = 128;
const MEASURED_IN_BLOCK: usize = 2;

/// Results that equal the reference are within half a ULP. They are searched in one block of this many.
const BLOCK_STRIDE: usize = 341;

/// The lanes whose estimates are worked out at a time.
const CHUNK: usize = 512;

/// Whether a result is rejected, and its error in ULP. The greater is the worse.
pub(super) type Rank = (bool, f64);

/// A component of a result that may be the worst.
pub(super) struct Candidate {
    /// The most that its rank may be.
    pub rank: Rank,
    pub lane: usize,
    pub component: usize,
}

pub(super) struct Search {
    format: &'static Format,
    /// The types that `reference` takes and gives: wider floats if the opcode has them.
    operands: Vec<Type>,
    results: Vec<Type>,
    reference: Batch,
    /// The reference's results.
    values: Vec<Lanes<'static>>,
    /// How far an error may exceed its estimate.
    slack: f64,
    /// Judges one component, where the test has vectors of independent ones.
    scalar_judge: Option<Judge>,
    precision: Precision,
    most: usize,
    blocks: usize,
}

impl Search {
    /// The search among the results that `judge` takes, unless they have no error in ULP.
    pub fn new(test: &Test, judge: &Judge, rules: Rules) -> Result<Option<Self>, RunError> {
        let (op, signature) = (test.op, judge.signature());
        let result = signature.results[0];
        let Some(format) = Format::of(result.scalar()).filter(|_| !op.is_move()) else { return Ok(None) };
        if test.types().any(|ty| ty.scalar().is_float() && Format::of(ty.scalar()).is_none()) {
            return Ok(None);
        }
        let is_exhaustive = test.source == Source::Exhaustive;
        let batch = |wide: Option<Scalar>| {
            let widen =
                |&ty: &Type| wide.filter(|_| ty.scalar().is_float()).map_or(ty, |to| ty.with_scalar(to));
            let [operands, results] = [&signature.operands, &signature.results]
                .map(|types| Vec::from_iter(types.iter().map(widen)));
            Batch::new(op, &operands, Some(results[0]), Controls::default()).map(|it| (it, operands, results))
        };
        // Widening 2^32 inputs would take longer than judging them.
        let is_wider = |wide: &Scalar| !is_exhaustive && test.floats().all(|ty| ty.width() < wide.width());
        let wide =
            [Scalar::F64, Scalar::F32].into_iter().filter(is_wider).find_map(|to| batch(Some(to)).ok());
        // An f64 is measured against the same value, so its estimate is as good as a wider one.
        let slack = if wide.is_some() || format.ty == Scalar::F64 { -1e-3 } else { 0.5 };
        let (reference, operands, results) = wide.map_or_else(|| batch(None), Ok)?;

        let scalar = test.reshaped(1);
        // A Bitcast may regroup its components.
        let is_lanewise = op.is_componentwise() && test.types().all(|ty| ty.rows() == result.rows());
        let scalar_judge = (is_lanewise && result.components() > 1)
            .then(|| Judge::new(op, &scalar.operands, Some(scalar.results[0]), rules));
        Ok(Some(Self {
            format,
            operands,
            results,
            reference,
            values: Vec::new(),
            slack,
            scalar_judge: scalar_judge.transpose()?,
            precision: op.row().allowed.precision,
            most: if is_exhaustive { MEASURED_IN_BLOCK } else { MEASURED },
            blocks: 0,
        }))
    }

    /// The results that may be worse than `worst`, the likeliest first.
    ///
    /// Allowed results with a subnormal operand or value are left out: flushing them is legal, and would
    /// dwarf every other error.
    pub fn candidates(
        &mut self,
        [operands, results]: [&[Column]; 2],
        verdicts: &[Verdict],
        has_rejections: bool,
        worst: Rank,
    ) -> Result<Vec<Candidate>, RunError> {
        let is_thorough = self.blocks.is_multiple_of(BLOCK_STRIDE);
        self.blocks += 1;
        let is_worth_searching = match self.precision {
            _ if has_rejections => true,
            _ if worst.0 => false,
            Precision::Exact => false,
            Precision::Rounded => is_thorough,
            _ => true,
        };
        if !is_worth_searching {
            return Ok(Vec::new());
        }
        self.evaluate(operands);
        let floor = if has_rejections && !worst.0 { 0.0 } else { worst.1 } - self.slack;
        let floor = if is_thorough { floor } else { floor.max(0.0) };
        let (rows, format, mut found) = (self.results[0].components(), self.format, Vec::new());
        for component in 0..rows {
            let (inputs, alone) = match &mut self.scalar_judge {
                Some(judge) => {
                    let [inputs, outputs] = [operands, results]
                        .map(|columns| Vec::from_iter(columns.iter().skip(component).step_by(rows).copied()));
                    let alone = judge.run(&inputs, &outputs)?;
                    (inputs, alone)
                }
                None => (operands.to_vec(), verdicts),
            };
            let is_subnormal = |lane| {
                let test = |it: &Column| Format::of(it.ty()).is_some_and(|of| of.is_subnormal(it.word(lane)));
                inputs.iter().any(test)
            };
            let columns = [results[component], self.values[component].column()];
            for_large_errors(format, columns, floor, |lane, error, is_tiny| {
                let is_rejected = match (verdicts[lane], alone[lane]) {
                    (Verdict::Rejected, Verdict::Rejected) => true,
                    (Verdict::Allowed, Verdict::Allowed) if !is_tiny && !is_subnormal(lane) => false,
                    _ => return,
                };
                found.push(Candidate { rank: (is_rejected, error + self.slack), lane, component });
            });
        }
        let order =
            |a: &Candidate, b: &Candidate| b.rank.0.cmp(&a.rank.0).then(b.rank.1.total_cmp(&a.rank.1));
        if found.len() > self.most {
            found.select_nth_unstable_by(self.most, order);
            found.truncate(self.most);
        }
        found.sort_by(order);
        Ok(found)
    }

    fn evaluate(&mut self, operands: &[Column]) {
        let lanes = operands[0].lanes();
        let widen = |(to, column): (Scalar, &Column)| match Format::of(column.ty()).zip(Format::of(to)) {
            Some((from, wide)) if from != wide => {
                let bits = (0..lanes).map(|lane| wide.bits(from.value(column.word(lane)), Rounding::Rte));
                Some(Lanes::from_bits(to, &Vec::from_iter(bits)))
            }
            _ => None,
        };
        let widened = Vec::from_iter(components(&self.operands).zip(operands).map(widen));
        let bytes =
            widened.iter().zip(operands).map(|(wide, own)| wide.as_ref().map_or(own.bytes(), Lanes::bytes));
        if self.values.first().is_none_or(|values| values.column().lanes() != lanes) {
            self.values = components(&self.results).map(|scalar| Lanes::zeroed(scalar, lanes)).collect();
        }
        self.reference.run_bytes(&Vec::from_iter(bytes), self.values.iter_mut().map(Lanes::bytes_mut), lanes);
    }
}

/// Calls `visit` with each lane whose result is more than `floor` ULP from its reference, that distance,
/// and whether the reference is below the normal range.
fn for_large_errors(
    format: &Format,
    columns: [Column; 2],
    floor: f64,
    mut visit: impl FnMut(usize, f64, bool),
) {
    let (least, epsilon, lanes) = (format.least_normal(), format.epsilon(), columns[0].lanes());
    let ([mut errors, mut exact], exponent) = ([[0.0; CHUNK]; 2], f64::INFINITY.to_bits());
    for start in (0..lanes).step_by(CHUNK) {
        let count = CHUNK.min(lanes - start);
        let any = on_level!(Level::default(), _ => {
            read(columns[0], start, &mut errors[..count]);
            read(columns[1], start, &mut exact[..count]);
            let mut any = false;
            for (error, &exact) in errors[..count].iter_mut().zip(&exact) {
                let binade = f64::from_bits(exact.abs().to_bits().saturating_sub(1) & exponent);
                *error = (*error - exact).abs() / (if binade < least { least } else { binade } * epsilon);
                any |= *error > floor;
            }
            any
        });
        let large = (0..count).filter(|&at| errors[at] > floor && errors[at].is_finite());
        if any {
            large.for_each(|at| visit(start + at, errors[at], exact[at].abs() < least));
        }
    }
}

/// The values of a float column from `start` on.
#[inline(always)]
fn read(column: Column, start: usize, values: &mut [f64]) {
    #[inline(always)]
    fn widen<F: Element + bytemuck::Pod>(column: Column, start: usize, values: &mut [f64]) {
        let (floats, format): (&[F], _) = (bytemuck::cast_slice(column.bytes()), Format::of(F::TYPE));
        for (value, float) in values.iter_mut().zip(&floats[start..]) {
            *value = format.map_or(0.0, |format| format.value(float.word()));
        }
    }
    match column.ty() {
        Scalar::F16 => widen::<f16>(column, start, values),
        Scalar::F32 => widen::<f32>(column, start, values),
        Scalar::F64 => widen::<f64>(column, start, values),
        ty => {
            for (lane, value) in (start..).zip(values) {
                *value = Format::of(ty).map_or(0.0, |format| format.value(column.word(lane)));
            }
        }
    }
}
