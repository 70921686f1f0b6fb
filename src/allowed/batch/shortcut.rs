//! Settles a block of scalar cases from their true values alone, as in most of an exhaustive run.
//!
//! Two facts about every rule make that possible. A result within the least error of the true value is allowed. And
//! if a rule has a bound over the hull of a block's operands, for each of their signs, it has one in each lane.

use std::hint::select_unpredictable as pick;
use std::ops;

use super::bytes;
use crate::allowed::Verdict;
use crate::allowed::format::Format;
use crate::allowed::instruction::Instruction;
use crate::allowed::permissions::Permissions;
use crate::allowed::range::{Bounds, Floats, Operation, Points, Range, Ranges, Rule, Scratch, in_simd, lane};
use crate::eval::Column;
use crate::number::{Int, Rounding};

#[derive(Clone)]
pub struct Shortcut {
    format: &'static Format,
    floats: Floats,
    bounds: Option<Bounds>,
    over_ranges: Operation,
    scratch: Scratch,
    /// For each operand, a lane for each block and choice of the operands' signs. It has the hull of the magnitudes
    /// with that sign, or NaN if one is zero or not finite.
    hulls: Vec<Ranges>,
    /// What the row allows over those.
    allowed: [Ranges; 1],
    /// One block of the operands and the results.
    values: Vec<Ranges>,
    block: usize,
}

impl Shortcut {
    pub fn new(instruction: &Instruction, rule: &Rule, permissions: &Permissions) -> Option<Self> {
        let (ty, operands) = (instruction.signature.results[0], instruction.signature.operands.len());
        let format = Format::of(ty.scalar())
            .filter(|_| rule.is_componentwise() && ty.components() == 1 && operands <= 2)?;
        Some(Self {
            format,
            floats: Floats::new(format, permissions),
            bounds: rule.least_bounds(format, permissions),
            over_ranges: Operation::under(
                &instruction.instance,
                &instruction.signature,
                permissions.over_ranges(),
                0,
            ),
            scratch: Scratch::default(),
            hulls: vec![Ranges::default(); operands],
            allowed: Default::default(),
            values: vec![Ranges::default(); operands + 1],
            block: 0,
        })
    }

    /// Applies the rule to the hull of each block.
    pub fn prepare(&mut self, columns: &[Column], block: usize) {
        let (format, lanes) = (self.format, columns[0].lanes());
        let choices = 1 << self.hulls.len();
        self.block = block;
        for (operand, (hulls, column)) in self.hulls.iter_mut().zip(columns).enumerate() {
            hulls.resize(lanes.div_ceil(block) * choices);
            for (index, bytes) in column.bytes().chunks(block * format.ty.size()).enumerate() {
                let ([least, greatest], signs) = match format.ty.size() {
                    2 => extremes::<u16>(bytes),
                    4 => extremes::<u32>(bytes),
                    _ => extremes::<u64>(bytes),
                };
                let hull = if least > 0 && format.is_finite(greatest) {
                    Range::between(format.value(least), format.value(greatest))
                } else {
                    Range::NAN
                };
                for choice in 0..choices {
                    let is_negative = signs[choice >> operand & 1];
                    hulls.set(index * choices + choice, if is_negative { hull.negated() } else { hull });
                }
            }
        }
        self.over_ranges.run(&Vec::from_iter(&self.hulls), &mut self.allowed, 0, &mut self.scratch);
    }

    /// The verdict on every lane of a block, if that is quick to find.
    pub fn verdict(
        &mut self,
        rule: &Rule,
        points: &mut Points,
        permissions: &Permissions,
        columns: &[Column],
        lanes: ops::Range<usize>,
    ) -> Option<Verdict> {
        let (choices, floats, bounds) = (1 << self.hulls.len(), self.floats, self.bounds);
        let index = lanes.start / self.block * choices;
        let is_bounded = self.hulls.iter().all(|hulls| hulls.get(index).is_finite())
            && (index..index + choices).all(|index| self.allowed[0].get(index).is_finite());
        let is_special = |lane| !self.format.is_finite(columns[columns.len() - 1].word(lane));
        let may_be_poison =
            !permissions.preserves_specials && is_special(lanes.start) && is_special(lanes.end - 1);
        if !(is_bounded || may_be_poison) {
            return None;
        }
        for (values, column) in self.values.iter_mut().zip(columns) {
            values.load(column.ty(), bytes(column, lanes.start, lanes.len()));
        }
        let (results, operands) = self.values.split_last()?;
        let exact = points.true_values(rule, &Vec::from_iter(operands), permissions);
        if !is_bounded {
            let is_poison = lane!(|[exact, result]: [Range; 2]| {
                let (greatest, is_nan) = (floats.grid.greatest, !exact.has_numbers() & !result.has_numbers());
                let overflows = (exact.low > 2.0 * greatest) & (result.high == f64::INFINITY)
                    | (exact.high < -2.0 * greatest) & (result.low == f64::NEG_INFINITY);
                is_nan | overflows & exact.is_finite() & exact.has_numbers()
            });
            return Ranges::all([exact, results], is_poison).then_some(Verdict::Unconstrained);
        }
        // Without a bound, a result may at least be the true value rounded.
        let ulps = match floats.rounding {
            None => 1.0,
            Some(Rounding::Rte) => 0.5,
            Some(_) => 0.0,
        };
        let is_near = lane!(|[exact, result]: [Range; 2]| {
            let magnitude = exact.least_magnitude();
            // Just above a power of two, more than one float below is less than an ULP away.
            let rounding = ulps * floats.grid.ulp(pick(result.low.abs() < magnitude, result.low, magnitude));
            let error = bounds.map_or(rounding, lane!(|bounds| bounds.least_error(magnitude)));
            let is_within = (result.low - exact.low < error) & (exact.high - result.low < error);
            (floats.is_ordinary(result) | !floats.must_flush & result.is_finite())
                & is_within
                & !exact.has_zero()
        });
        Ranges::all([exact, results], is_near).then_some(Verdict::Allowed)
    }
}

/// The bits of the least and the greatest magnitude, whether all values are negative, and whether any is.
fn extremes<B: Int + bytemuck::Pod>(bytes: &[u8]) -> ([u64; 2], [bool; 2]) {
    let (values, magnitude): (&[B], _) = (bytemuck::cast_slice(bytes), !B::zero() >> 1);
    let [least, greatest, all, any] = in_simd(lane!(|| {
        let (mut least, mut greatest, mut all, mut any) = (magnitude, B::zero(), !B::zero(), B::zero());
        for &value in values {
            (least, greatest) = (least.min(value & magnitude), greatest.max(value & magnitude));
            (all, any) = (all & value, any | value);
        }
        [least, greatest, all, any]
    }));
    ([least.word(), greatest.word()], [all > magnitude, any > magnitude])
}
