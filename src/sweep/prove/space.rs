//! The inputs on which a rule is tried.

use std::hint::select_unpredictable;
use std::sync::Arc;

use super::notable::{as_type, surround};
use super::rule::Rule;
use crate::eval::fill::fill;
use crate::job::mix;
use crate::number::{Scalar, Value};
use crate::sweep::SEGMENT;

/// Up to this many bits of input, every input is tried unasked.
const EXHAUSTIVE_BITS: u32 = 32;
/// The most bits of input that can be tried in full.
pub const MAX_BITS: u32 = 48;
/// A sample has two to this power random inputs.
const SAMPLE_BITS: u32 = 24;

/// Whether a type has all the special values of an IEEE float. Any other is tried as plain bits.
fn has_infinity(ty: Scalar) -> bool {
    ty.format().is_some_and(|format| format.infinity_bits().is_some())
}

/// Thirty-two values of a type that often break rules, the simplest first.
pub fn special_values(ty: Scalar) -> [u64; 32] {
    let (sign, width) = (1 << (ty.width() - 1), u64::from(ty.width()));
    if !has_infinity(ty) {
        let minus = u64::wrapping_neg;
        let half = 1 << (width / 2);
        #[rustfmt::skip]
        return [
            0, 1, minus(1), 2, sign, sign - 1, minus(2), 3, minus(3), 4, 5, 7, 8, minus(4), minus(7), 10,
            width - 1, width, width + 1, sign + 1, sign.wrapping_sub(2), sign >> 1, sign | sign >> 1, half, half - 1,
            half + 1, minus(half), 100, 255, minus(100), u64::MAX / 3, u64::MAX / 3 * 2,
        ]
        .map(|bits| bits & ty.mask());
    }
    let number =
        |text| Value::parse(text, ty.into()).ok().and_then(|value| value.component(0).ok()).unwrap_or(0);
    let [one, two, half, three, inf, nan] = ["1", "2", "0.5", "3", "inf", "nan"].map(number);
    let least_normal = 1 << inf.trailing_zeros();
    let last_odd = one + least_normal * u64::from(inf.trailing_zeros() + 1) - 1;
    #[rustfmt::skip]
    return [
        0, one, sign | one, two, sign, half, inf, nan, sign | inf, sign | two, three, sign | half, number("1.5"),
        number("2.5"), number("-1.5"), sign | three, 1, sign | 1, least_normal, least_normal - 1, sign | least_normal,
        inf - 1, sign | (inf - 1), one + 1, one - 1, number("0.1"), number("0.25"), number("255"), last_odd,
        sign | (least_normal - 1), sign | nan, inf + 1,
    ];
}

#[derive(Clone)]
enum Values {
    All,
    Special([u64; 32]),
    /// Seeded by the whole index, and by this.
    Random(u64, [u64; 32]),
    /// Those of a list in turn, again and again.
    Listed(Arc<[u64]>),
    /// One from a list, seeded as for `Random`.
    Picked(u64, Arc<[u64]>),
}

/// One variable, and the bits of an input's index that choose its value.
#[derive(Clone)]
struct Axis {
    ty: Scalar,
    values: Values,
    shift: u32,
    bits: u32,
}

/// Numbered inputs.
#[derive(Clone)]
pub struct Space {
    axes: Vec<Axis>,
    /// There are two to this power.
    pub bits: u32,
}

impl Space {
    /// Every value of the variables that `is_whole` picks, with special values of the others.
    fn grid(types: &[Scalar], is_whole: impl Fn(usize) -> bool, special_bits: u32) -> Self {
        let (mut axes, mut shift) = (Vec::new(), 0);
        for (index, &ty) in types.iter().enumerate().rev() {
            let (values, bits) = match is_whole(index) || ty == Scalar::Bool && types.len() <= 8 {
                true => (Values::All, ty.width()),
                false => (Values::Special(special_values(ty)), special_bits.min(5)),
            };
            axes.insert(0, Axis { ty, values, shift, bits });
            shift += bits;
        }
        Self { axes, bits: shift }
    }

    /// Every input.
    pub fn whole(types: &[Scalar]) -> Self {
        Self::grid(types, |_| true, 0)
    }

    /// Combinations of special values, few enough to try at once.
    pub fn special(types: &[Scalar]) -> Self {
        Self::grid(types, |_| false, 16 / types.len().max(1) as u32)
    }

    /// What is tried after the special values, and whether that is every input. A sample has each narrow
    /// variable in full against a grid of the others, random inputs, and then the rule's notable values.
    /// Journals know a space by its place here, so new ones go last.
    pub fn plan(rule: &Rule, exhaustive: bool) -> (Vec<Self>, bool) {
        let types = &rule.inputs[..];
        let whole = Self::whole(types);
        if exhaustive || whole.bits <= EXHAUSTIVE_BITS {
            return (vec![whole], true);
        }
        let narrow = (0..types.len()).filter(|&index| types[index].width() <= 16);
        let mut spaces: Vec<_> = narrow
            .map(|full| Self::grid(types, |index| index == full, 10 / (types.len() as u32 - 1)))
            .collect();
        spaces.push(Self::random(types, SAMPLE_BITS));
        spaces.extend(Self::notable(rule));
        (spaces, false)
    }

    /// Every value of the variables that are used, with the others zero. The widest changes fastest.
    pub fn over(types: &[Scalar], is_used: &[bool]) -> Self {
        let mut axes =
            Vec::from_iter(types.iter().map(|&ty| Axis { ty, values: Values::All, shift: 63, bits: 0 }));
        let mut used = Vec::from_iter(axes.iter_mut().zip(is_used).filter(|axis| *axis.1).map(|axis| axis.0));
        used.sort_by_key(|axis| std::cmp::Reverse(axis.ty.width()));
        let mut bits = 0;
        for axis in used {
            (axis.shift, axis.bits) = (bits, axis.ty.width());
            bits += axis.bits;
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
        let axis =
            |(&ty, seed)| Axis { ty, values: Values::Random(seed, special_values(ty)), shift: 0, bits };
        Self { axes: types.iter().zip(1..).map(axis).collect(), bits }
    }

    /// Every combination of a value from each variable's list, or random ones if those are too many.
    pub fn listed(types: &[Scalar], lists: Vec<Vec<u64>>) -> Self {
        let bits_of = |list: &Vec<u64>| list.len().next_power_of_two().ilog2();
        let total: u32 = lists.iter().map(bits_of).sum();
        let mut shift = total;
        let axis = |((&ty, list), seed)| {
            let bits = bits_of(&list);
            shift -= bits;
            match total {
                ..=SAMPLE_BITS => Axis { ty, values: Values::Listed(list.into()), shift, bits },
                _ => Axis { ty, values: Values::Picked(seed, list.into()), shift: 0, bits: SAMPLE_BITS },
            }
        };
        Self { axes: types.iter().zip(lists).zip(1..).map(axis).collect(), bits: total.min(SAMPLE_BITS) }
    }

    /// The rule's constants in all variables at once, alone and then with their neighbours and special values.
    /// Then, for each variable, those and the ties against special and against random values of the others.
    fn notable(rule: &Rule) -> Vec<Self> {
        let types = &rule.inputs[..];
        let (constants, ties) = (Vec::from_iter(types.iter().map(|&ty| rule.constants(ty))), rule.ties());
        let near = |index: usize| surround(&constants[index], types[index], 2);
        let special = |index: usize, count: usize| special_values(types[index])[..count.min(32)].to_vec();
        let listed =
            |list: &dyn Fn(usize) -> Vec<u64>| Self::listed(types, (0..types.len()).map(list).collect());

        let mut spaces = Vec::new();
        if constants.iter().any(|constants| !constants.is_empty()) {
            spaces.push(listed(&|index| [&constants[index][..], &[0]].concat()));
            spaces.push(listed(&|index| [near(index), special(index, 32)].concat()));
        }
        for (variable, &ty) in types.iter().enumerate() {
            let values = [near(variable), surround(&as_type(&ties, ty), ty, 1)].concat();
            if values.is_empty() {
                continue;
            }
            let own_bits = values.len().next_power_of_two().ilog2();
            let others = 1 << (SAMPLE_BITS.saturating_sub(own_bits) / (types.len() as u32 - 1).max(1));
            spaces.push(listed(&|index| {
                if index == variable { values.clone() } else { special(index, others) }
            }));
            let mut mixed = Self::random(types, own_bits.max(20));
            mixed.axes[variable].values = Values::Listed(values.into());
            spaces.push(mixed);
        }
        spaces
    }

    /// Whether it takes values from its rule.
    pub fn has_listed_values(&self) -> bool {
        self.axes.iter().any(|axis| matches!(axis.values, Values::Listed(_) | Values::Picked(..)))
    }

    /// The variables' values in one input.
    pub fn input(&self, index: u64) -> Vec<u64> {
        self.axes.iter().map(|axis| axis.value(index) & axis.ty.mask()).collect()
    }

    /// A number that two segments share if a variable has the same values in both.
    #[inline]
    pub fn contents(&self, variable: usize, start: u64) -> u64 {
        self.axes[variable].digit(start)
    }

    /// Writes a variable's values in the segment from `start`.
    #[inline(always)]
    pub fn fill(&self, variable: usize, start: u64, column: &mut [u8]) {
        let axis = &self.axes[variable];
        let (size, mask, shift) = (axis.ty.size(), axis.ty.mask() as u32, axis.shift);
        let first = axis.value(start);
        match &axis.values {
            _ if 1u64 << shift >= SEGMENT as u64 => fill(column, size, |_| first),
            Values::All if shift == 0 => fill(column, size, |lane| ((first as u32 | lane) & mask).into()),
            Values::Random(seed, special) => fill(
                column,
                size,
                #[inline(always)]
                |lane| axis.random(start + u64::from(lane), *seed, special),
            ),
            _ => fill(column, size, |lane| axis.value(start + u64::from(lane))),
        }
    }
}

impl Axis {
    #[inline(always)]
    fn digit(&self, index: u64) -> u64 {
        index >> self.shift & ((1 << self.bits) - 1)
    }

    #[inline(always)]
    fn value(&self, index: u64) -> u64 {
        match &self.values {
            Values::All => self.digit(index),
            Values::Special(special) => special[self.digit(index) as usize % 32],
            Values::Listed(list) => list[(self.digit(index) as u32 % list.len() as u32) as usize],
            Values::Picked(seed, list) => list[(mix(index << 4 ^ seed) as u32 % list.len() as u32) as usize],
            Values::Random(seed, special) => self.random(index, *seed, special),
        }
    }

    /// It computes every kind of value and selects one, since a branch on random bits cannot be predicted.
    #[inline(always)]
    fn random(&self, index: u64, seed: u64, special: &[u64; 32]) -> u64 {
        let (own, shared) = (mix(index << 4 ^ seed), mix(!index));
        let (choice, step) = (mix(own), (own >> 8 & 7).wrapping_sub(3));
        let (width, mask) = (self.ty.width(), self.ty.mask());
        let sign = (choice >> 8 & 1) << (width - 1);
        let near_special = special[own as usize % 32].wrapping_add(step);
        // Beside another variable, or beside its negation.
        let near_other = shared.wrapping_add(step) ^ sign;
        // Floats from 1/2 to 2 in magnitude, and integers of every length. Both ranges are powers of two.
        let moderate = match has_infinity(self.ty) {
            true => (special[5] + (own & (special[3] - special[5]).wrapping_sub(1))) ^ sign,
            false => (own & mask) >> ((choice >> 16) as u32 & (width - 1)),
        };
        let kind = choice % 8;
        let first = select_unpredictable(kind == 0, near_special, near_other);
        select_unpredictable(kind < 3, first, select_unpredictable(kind < 5, moderate, own)) & mask
    }
}
