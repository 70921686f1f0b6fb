//! Numbered inputs, which `sweep`, `prove` and `audit` all try a segment at a time.

mod axis;
mod interval;
mod sample;
mod segment;

pub use axis::special_values;
use axis::{Axis, Values};
pub use interval::{Interval, Order};
pub use segment::Segment;

use crate::number::Scalar;

/// Up to this many bits of input, every input is tried unasked.
pub const EXHAUSTIVE_BITS: u32 = 32;
/// The most bits of input that can be tried in full.
pub const MAX_BITS: u32 = 48;
/// A sample has two to this power inputs.
pub const SAMPLE_BITS: u32 = 24;

/// Two to a power, or the greatest number if that is too large to try anyway.
fn count(bits: u32) -> u64 {
    2u64.saturating_pow(bits)
}

/// Numbered inputs.
#[derive(Clone)]
pub struct Space {
    axes: Vec<Axis>,
    /// There are two to this power, unless they come from intervals, which may have fewer.
    pub bits: u32,
}

impl Space {
    /// Every combination of some values, with two to a power of digits for each. The last variable changes fastest.
    fn product(axes: impl DoubleEndedIterator<Item = (Scalar, Values, u32)>) -> Self {
        let mut total = 0;
        let mut axes = Vec::from_iter(axes.rev().map(|(ty, values, bits)| {
            total += bits;
            Axis { ty, values, stride: count(total - bits), count: count(bits) }
        }));
        axes.reverse();
        Self { axes, bits: total }
    }

    /// Two to the power of `bits` inputs, in which each variable's value follows from the whole index.
    fn drawn(types: &[Scalar], bits: u32, mut values: impl FnMut(usize) -> Values) -> Self {
        let axis = |(index, &ty)| Axis { ty, values: values(index), stride: 1, count: count(bits) };
        Self { axes: types.iter().enumerate().map(axis).collect(), bits }
    }

    /// Every value of the variables that `is_whole` picks, with special values of the others.
    pub fn grid(types: &[Scalar], is_whole: impl Fn(usize) -> bool, special_bits: u32) -> Self {
        Self::product(types.iter().enumerate().map(|(index, &ty)| {
            match is_whole(index) || ty == Scalar::Bool && types.len() <= 8 {
                true => (ty, Values::All, ty.width()),
                false => (ty, Values::Special(special_values(ty)), special_bits.min(5)),
            }
        }))
    }

    /// Every input.
    pub fn whole(types: &[Scalar]) -> Self {
        Self::grid(types, |_| true, 0)
    }

    /// Combinations of special values, few enough to try at once.
    pub fn special(types: &[Scalar]) -> Self {
        Self::grid(types, |_| false, 16 / types.len().max(1) as u32)
    }

    /// The sample on which an opcode with these operands is swept.
    pub fn structured(types: &[Scalar]) -> Self {
        Self::drawn(types, SAMPLE_BITS, |position| Values::Structured(position, types.into()))
    }

    /// Every value of the variables that are used, with the others zero. The widest changes fastest.
    pub fn over(types: &[Scalar], is_used: &[bool]) -> Self {
        let unused = |&ty| Axis { ty, values: Values::All, stride: u64::MAX, count: 1 };
        let mut axes = Vec::from_iter(types.iter().map(unused));
        let mut used = Vec::from_iter(axes.iter_mut().zip(is_used).filter(|axis| *axis.1).map(|axis| axis.0));
        used.sort_by_key(|axis| std::cmp::Reverse(axis.ty.width()));
        let mut bits = 0;
        for axis in used {
            (axis.stride, axis.count) = (count(bits), count(axis.ty.width()));
            bits += axis.ty.width();
        }
        Self { axes, bits }
    }

    /// The same inputs, repeated until there are 2^16, with random values of further variables.
    pub fn with_random(&self, types: &[Scalar]) -> Self {
        let bits = self.bits.max(16);
        let all =
            Self::random(&[&Vec::from_iter(self.axes.iter().map(|axis| axis.ty)), types].concat(), bits);
        Self { axes: [&self.axes, &all.axes[self.axes.len()..]].concat(), bits }
    }

    /// Two to the power of `bits` seeded random inputs.
    pub fn random(types: &[Scalar], bits: u32) -> Self {
        Self::drawn(types, bits, |index| Values::Random(index as u64 + 1, special_values(types[index])))
    }

    /// The same inputs, but one variable takes the values of a list in turn.
    pub fn with_listed(mut self, variable: usize, list: Vec<u64>) -> Self {
        self.axes[variable].values = Values::Listed(list.into());
        self
    }

    /// Every combination of a value from each variable's list, or random ones if those are too many.
    pub fn listed(types: &[Scalar], lists: Vec<Vec<u64>>) -> Self {
        let bits_of = |list: &Vec<u64>| list.len().next_power_of_two().ilog2();
        let axis = |(&ty, list): (_, &Vec<u64>)| (ty, Values::Listed(list[..].into()), bits_of(list));
        match lists.iter().map(bits_of).sum() {
            ..=SAMPLE_BITS => Self::product(types.iter().zip(&lists).map(axis)),
            _ => Self::drawn(types, SAMPLE_BITS, |index| {
                Values::Picked(index as u64 + 1, lists[index][..].into())
            }),
        }
    }

    /// Every combination of a value from each interval, in numeric order. `fastest` lists all variables, from
    /// the one that changes fastest.
    pub fn between(intervals: &[Interval], fastest: &[usize]) -> Self {
        let axis = |own: &Interval| Axis {
            ty: own.ty,
            values: Values::Ranked(own.first),
            stride: 1,
            count: own.count(),
        };
        let (mut axes, mut total) = (Vec::from_iter(intervals.iter().map(axis)), 1);
        for &variable in fastest {
            axes[variable].stride = total;
            total *= axes[variable].count;
        }
        Self { axes, bits: total.next_power_of_two().ilog2() }
    }

    /// A seeded sample of those.
    pub fn random_between(intervals: &[Interval]) -> Self {
        let types = Vec::from_iter(intervals.iter().map(|interval| interval.ty));
        Self::drawn(&types, SAMPLE_BITS, |index| {
            Values::Within(index as u64 + 1, special_values(types[index]), intervals[index])
        })
    }

    /// Whether it takes values other than the special ones from lists.
    pub fn has_listed_values(&self) -> bool {
        self.axes.iter().any(|axis| matches!(axis.values, Values::Listed(_) | Values::Picked(..)))
    }

    /// The variables' values in one input.
    pub fn input(&self, index: u64) -> Vec<u64> {
        self.axes.iter().map(|axis| axis.value(index) & axis.ty.mask()).collect()
    }

    /// Writes a variable's values in the inputs from `start` on.
    #[inline(always)]
    pub fn fill(&self, variable: usize, start: u64, column: &mut [u8]) {
        self.axes[variable].fill(start, column);
    }
}
