//! The operands that a test runs on.

use std::ops::Range;

use fastrand::Rng;

use super::{
    Source, Test,
    values::{self, Distribution},
};
use crate::check::lanes::{Lanes, components};
use crate::eval::{Batch, TypeError};
use crate::number::{Controls, Scalar, Undefined};

/// The number of units in an exhaustive test.
pub(super) const PARTS: u32 = 64;

/// The number of random scalars that each operand gets from a buffer.
const RANDOM: usize = 1 << 15;

/// The number of scalars that each operand gets as constants, which cost compile time. Integer
/// opcodes and moves have fewer edges, and get a third.
const FOLDED: usize = 192;

/// The most combinations of listed values in one test.
const GRID: usize = 1 << 16;

/// One case in this many keeps a count that may be out of range.
const OUT_OF_RANGE: usize = 8;

/// The bits of each component of the operands, by case.
#[derive(Clone)]
pub(super) struct Cases {
    pub columns: Vec<Vec<u64>>,
}

impl Cases {
    pub fn len(&self) -> usize {
        self.columns[0].len()
    }

    /// One case, with the literal operands' values ignored.
    pub fn given(test: &Test, components: &[u64]) -> Self {
        Self { columns: components.iter().map(|&bits| vec![bits]).collect() }.with_literals(test)
    }

    /// A range of an exhaustive test's inputs, as scalars. The last operand takes the low bits.
    pub fn counted(test: &Test, range: Range<u64>) -> Self {
        let column = |(scalar, shift): (Scalar, u32)| {
            range.clone().map(|count| count >> shift & scalar.mask()).collect()
        };
        Self { columns: counter_fields(test).map(column).collect() }
    }

    /// Listed values in every combination, a NaN in each lane, and random values, all free of
    /// undefined behaviour.
    pub fn sample(test: &Test, seed: u64) -> Result<Self, TypeError> {
        let mut sampler = Sampler::new(test, seed);
        let lanes = sampler.lanes;
        if test.source == Source::Buffer {
            // Judging a product of whole vectors or matrices takes much longer than their components.
            let is_lanewise = lanes == 1 || test.op.is_componentwise();
            let scalars = if is_lanewise { RANDOM } else { RANDOM / lanes / 2 };
            sampler.grid(
                &[all_values, values::special, values::essential],
                GRID,
                if is_lanewise { GRID } else { scalars },
            );
            sampler.lone_nans(4);
            // Nothing random can add to all values of a few bits.
            let bits: u32 = components(&test.operands).map(Scalar::width).sum();
            sampler.random(if bits <= 16 { 0 } else { scalars / lanes });
        } else {
            let scalars =
                if test.floats().next().is_some() && !test.op.is_move() { FOLDED } else { FOLDED / 3 };
            sampler.grid(&[values::special, values::essential], scalars, scalars);
            sampler.lone_nans(1);
            sampler.random(scalars / 2 / lanes);
        }
        sampler.pack_ties(test);
        sampler.narrow_ties(test);
        sampler.bring_counts_into_range(test);
        let wanted = sampler.cases.len().min(FOLDED) / 2;
        sampler.cases = sampler.cases.with_literals(test);
        // Most random conversions are out of range, so more are drawn for those.
        while sampler.cases.drop_undefined_behaviour(test)? > 0 && sampler.cases.len() < wanted {
            sampler.random(2 * wanted + 64);
            sampler.cases = sampler.cases.with_literals(test);
        }
        Ok(sampler.cases)
    }

    fn with_literals(mut self, test: &Test) -> Self {
        let (count, values) = (self.len(), components(&test.operands[..test.value_operands()]).count());
        self.columns.truncate(values);
        self.columns.extend(test.literals().map(|literal| vec![literal.into(); count]));
        self
    }

    pub fn lanes(&self, test: &Test) -> Vec<Lanes<'static>> {
        components(&test.operands)
            .zip(&self.columns)
            .map(|(scalar, bits)| Lanes::from_bits(scalar, bits))
            .collect()
    }

    /// Drops the cases that would void every result of their shader. Returns their number.
    pub fn drop_undefined_behaviour(&mut self, test: &Test) -> Result<usize, TypeError> {
        if !test.op.undefined_cases().any(Undefined::is_behaviour) {
            return Ok(0);
        }
        let (count, operands) = (self.len(), self.lanes(test));
        let mut results: Vec<_> =
            components(&test.results).map(|scalar| Lanes::zeroed(scalar, count)).collect();
        let columns = results.len();
        let mut batch = Batch::new(test.op, &test.operands, Some(test.results[0]), Controls::default())?;
        let operands: Vec<_> = operands.iter().map(Lanes::bytes).collect();
        let undefined = batch.run_bytes(&operands, results.iter_mut().map(Lanes::bytes_mut), count);
        let is_safe =
            |row| !(0..columns).filter_map(|column| undefined.get(column, row)).any(Undefined::is_behaviour);
        self.retain(&(0..count).map(is_safe).collect::<Vec<_>>());
        Ok(count - self.len())
    }

    pub fn retain(&mut self, keep: &[bool]) {
        for column in &mut self.columns {
            let mut keep = keep.iter();
            column.retain(|_| keep.next() == Some(&true));
        }
    }
}

/// Each operand of an exhaustive test, and the lowest bit of the count that it takes.
pub(super) fn counter_fields(test: &Test) -> impl Iterator<Item = (Scalar, u32)> {
    test.operands.iter().scan(32, |below, ty| {
        *below -= ty.scalar().width();
        Some((ty.scalar(), *below))
    })
}

/// Every value of a narrow type. A wider one has more than any grid holds.
fn all_values(scalar: Scalar) -> Vec<u64> {
    (0..=scalar.mask().min(GRID as u64)).collect()
}

struct Sampler {
    cases: Cases,
    rng: Rng,
    /// For each column: its type, its operand, and its place in that operand.
    slots: Vec<(Scalar, usize, usize)>,
    /// The type of each operand's components, and their special values.
    operands: Vec<(Scalar, Vec<u64>)>,
    /// The most components in one operand.
    lanes: usize,
}

impl Sampler {
    fn new(test: &Test, seed: u64) -> Self {
        let types = &test.operands[..test.value_operands()];
        let slots = types
            .iter()
            .enumerate()
            .flat_map(|(operand, ty)| (0..ty.components()).map(move |lane| (ty.scalar(), operand, lane)));
        let slots: Vec<_> = slots.collect();
        Self {
            cases: Cases { columns: vec![Vec::new(); slots.len()] },
            // Each source gets other values.
            rng: Rng::with_seed(seed.wrapping_mul(4) + test.source as u64),
            operands: types.iter().map(|ty| (ty.scalar(), values::special(ty.scalar()))).collect(),
            lanes: types.iter().map(|ty| ty.components()).max().unwrap_or(1),
            slots,
        }
    }

    /// Combines the first kind of list that gives no more than `fits` combinations, or else the
    /// last kind, and takes up to `most` of them. Each lane of a case holds another combination.
    fn grid(&mut self, kinds: &[fn(Scalar) -> Vec<u64>], fits: usize, most: usize) {
        let size =
            |lists: &[Vec<u64>]| lists.iter().fold(1usize, |size, list| size.saturating_mul(list.len()));
        let mut lists = Vec::new();
        for kind in kinds {
            lists = self.operands.iter().map(|&(scalar, _)| kind(scalar)).collect();
            if size(&lists) <= fits {
                break;
            }
        }
        let mut order: Vec<_> = (0..size(&lists)).collect();
        if self.lanes > 1 || order.len() > most {
            self.rng.shuffle(&mut order);
            order.truncate(most);
        }
        for (column, &(_, operand, lane)) in self.cases.columns.iter_mut().zip(&self.slots) {
            let (list, stride) = (&lists[operand], size(&lists[operand + 1..]));
            let combinations =
                (0..order.len()).step_by(self.lanes).map(|first| order[(first + lane) % order.len()]);
            column.extend(combinations.map(|combination| list[combination / stride % list.len()]));
        }
    }

    /// Ordinary vectors with a NaN in one component, `each` times for every component.
    fn lone_nans(&mut self, each: usize) {
        for column in
            (0..self.slots.len()).filter(|_| (2..=4).contains(&self.lanes) || each > 1).collect::<Vec<_>>()
        {
            let Some(nan) = values::nan(self.slots[column].0) else { continue };
            for _ in 0..each {
                self.push(Some(Distribution::Ordinary));
                self.cases.columns[column].pop();
                self.cases.columns[column].push(nan);
            }
        }
    }

    fn random(&mut self, count: usize) {
        for index in 0..count {
            // Half of the cases mix the kinds, and half keep to one.
            self.push(Distribution::ALL.get(index % (2 * Distribution::ALL.len())).copied());
            if index % 7 == 0 {
                self.nearly_repeat_first_operand();
            }
        }
    }

    fn push(&mut self, kind: Option<Distribution>) {
        for (column, &(scalar, operand, _)) in self.cases.columns.iter_mut().zip(&self.slots) {
            let kind = kind.unwrap_or_else(|| Distribution::ALL[self.rng.usize(..Distribution::ALL.len())]);
            column.push(kind.draw(scalar, &self.operands[operand].1, &mut self.rng));
        }
    }

    /// Adds, for a norm pack, operands whose product is at or beside a tie between two integers.
    fn pack_ties(&mut self, test: &Test) {
        let fields = test.op.row().allowed.fields.and_then(|form| form.results[0].kind.members().next());
        let Some(field) = fields.filter(|field| field.is_integer()) else { return };
        // The table does not keep a field's sign, so the scales of snorm and unorm take turns.
        for case in 0..self.cases.len() / 2 {
            let scale = (field.mask() >> (case % 2)) as i64;
            for column in &mut self.cases.columns {
                let tie = (self.rng.i64(-scale / 2..scale) as f64 + 0.5) / scale as f64;
                column.push((tie as f32).to_bits().wrapping_add_signed(self.rng.i32(-1..=1)).into());
            }
        }
    }

    /// Adds, for a conversion of more than 16 bits to bfloat16 or a float8, operands at that format's ties.
    fn narrow_ties(&mut self, test: &Test) {
        let [from, to] = [test.operands[0], test.results[0]].map(|ty| ty.scalar());
        if from.width() > 16 && to.is_narrow() && test.op.converts_to_float() {
            let count = self.cases.len() / 2;
            for column in &mut self.cases.columns {
                column.extend((0..count).filter_map(|_| values::tie(from, to, &mut self.rng)));
            }
        }
    }

    /// Reduces shift counts, bit fields' ends and indices, since few values of their types give a result.
    /// One case in [`OUT_OF_RANGE`] stays as it is, in case a driver crashes on it.
    fn bring_counts_into_range(&mut self, test: &Test) {
        let (first, last) = (test.operands[0], test.operands.len() - 1);
        let reasons = [Undefined::ShiftRange, Undefined::BitFieldRange, Undefined::IndexRange];
        let Some(reason) = test.op.undefined_cases().find(|reason| reasons.contains(reason)) else { return };
        let width = u64::from(first.scalar().width());
        let counts = Vec::from_iter((0..self.slots.len()).filter(|&column| self.slots[column].1 == last));
        let columns = &mut self.cases.columns;
        for row in (0..columns[0].len()).filter(|_| self.rng.usize(..OUT_OF_RANGE) > 0) {
            for &count in &counts {
                columns[count][row] %= match reason {
                    Undefined::ShiftRange => width,
                    Undefined::BitFieldRange => {
                        columns[count - 1][row] %= width + 1;
                        width + 1 - columns[count - 1][row]
                    }
                    _ => first.rows() as u64,
                };
            }
        }
    }

    /// Makes the last case's second operand about equal or opposite to its first, for cancellation.
    fn nearly_repeat_first_operand(&mut self) {
        let (row, first) = (self.cases.len() - 1, self.operands[0].0);
        for (column, &(scalar, _, lane)) in self.slots.iter().enumerate().filter(|(_, slot)| slot.1 == 1) {
            if scalar == first && self.slots[lane].1 == 0 {
                let sign = u64::from(self.rng.bool()) << (scalar.width() - 1);
                let near = (self.cases.columns[lane][row] ^ sign).wrapping_add_signed(self.rng.i64(-2..=2));
                self.cases.columns[column][row] = near & scalar.mask();
            }
        }
    }
}
