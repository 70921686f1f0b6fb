//! Settles a block of scalar cases from their true values alone, as in most of an exhaustive run.
//!
//! Two facts about every rule make that possible. A result within the least error of the true value is allowed. And
//! if a rule has a bound over the hull of a block's operands, it has one in each lane.

use std::ops;

use super::bytes;
use crate::allowed::Verdict;
use crate::allowed::format::Format;
use crate::allowed::instruction::Instruction;
use crate::allowed::permissions::Permissions;
use crate::allowed::range::{Bounds, Floats, Operation, Points, Range, Ranges, Rule, Scratch, in_simd, lane};
use crate::eval::Column;
use crate::number::Int;

#[derive(Clone)]
pub struct Shortcut {
    format: &'static Format,
    floats: Floats,
    bounds: Option<Bounds>,
    over_ranges: Operation,
    scratch: Scratch,
    /// For each operand, a lane for each block with the hull of its values, or with NaN unless all are normal.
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
        self.block = block;
        for (hulls, column) in self.hulls.iter_mut().zip(columns) {
            hulls.resize(lanes.div_ceil(block));
            for (index, bytes) in column.bytes().chunks(block * format.ty.size()).enumerate() {
                let ends = match format.ty.size() {
                    2 => extremes::<u16>(bytes),
                    4 => extremes::<u32>(bytes),
                    _ => extremes::<u64>(bytes),
                };
                let is_normal =
                    ends.iter().all(|&bits| format.is_normal(bits)) && ends[0] ^ ends[1] < format.sign_bit;
                let [a, b] = ends.map(|bits| Range::of_bits(format.ty, bits));
                hulls.set(index, if is_normal { a.hull(b) } else { Range::NAN });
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
        let (index, floats, bounds) = (lanes.start / self.block, self.floats, self.bounds);
        let is_bounded = self.allowed[0].get(index).is_finite();
        let first = columns[columns.len() - 1].word(lanes.start);
        let may_be_poison = !permissions.preserves_specials && self.format.is_nan(first);
        if !(is_bounded || may_be_poison) || !self.hulls.iter().all(|hulls| hulls.get(index).is_finite()) {
            return None;
        }
        for (values, column) in self.values.iter_mut().zip(columns) {
            values.load(column.ty(), bytes(column, lanes.start, lanes.len()));
        }
        let (results, operands) = self.values.split_last()?;
        let exact = points.true_values(rule, &Vec::from_iter(operands), permissions);
        if !is_bounded {
            let is_nan = lane!(|[exact, result]: [Range; 2]| !exact.has_numbers() & !result.has_numbers());
            return Ranges::all([exact, results], is_nan).then_some(Verdict::Unconstrained);
        }
        // Without a bound, a result may at least be rounded, and without a mode either way.
        let ulps = if floats.rounding.is_none() { 1.0 } else { 0.0 };
        let is_near = lane!(|[exact, result]: [Range; 2]| {
            let magnitude = exact.least_magnitude();
            let error = bounds
                .map_or(ulps * floats.grid.ulp(magnitude), lane!(|bounds| bounds.least_error(magnitude)));
            let is_within = (result.low - exact.low < error) & (exact.high - result.low < error);
            floats.is_ordinary(result) & is_within & !exact.has_zero()
        });
        Ranges::all([exact, results], is_near).then_some(Verdict::Allowed)
    }
}

/// The least and the greatest bits.
fn extremes<B: Int + bytemuck::Pod>(bytes: &[u8]) -> [u64; 2] {
    let values: &[B] = bytemuck::cast_slice(bytes);
    let (least, greatest) = in_simd(lane!(|| {
        values
            .iter()
            .fold((values[0], values[0]), |(least, greatest), &value| (least.min(value), greatest.max(value)))
    }));
    [least.word(), greatest.word()]
}
