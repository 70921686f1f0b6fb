//! The values that one variable takes in a space of inputs.

use std::hint::select_unpredictable;
use std::sync::Arc;

use super::{Interval, Order, sample};
use crate::eval::fill::fill;
use crate::job::mix;
use crate::number::{Scalar, Value};
use crate::sweep::SEGMENT;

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
pub enum Values {
    /// The digit is the bits.
    All,
    /// Values in numeric order, from this rank on.
    Ranked(u64),
    /// Those of [`special_values`].
    Special([u64; 32]),
    /// Those of a list in turn, again and again.
    Listed(Arc<[u64]>),
    /// Seeded by the whole index, and by this.
    Random(u64, [u64; 32]),
    /// As `Random`, but any value from the interval takes the place of one outside it. In every fourth input, floats
    /// are spread evenly by value. Otherwise several variables would hardly ever all have ordinary magnitudes.
    Within(u64, [u64; 32], Interval),
    /// One from a list, seeded as for `Random`.
    Picked(u64, Arc<[u64]>),
    /// One of the operands of a sweep's sample.
    Structured(usize, Arc<[Scalar]>),
}

/// One variable. The index of an input has a digit for it, which chooses its value.
#[derive(Clone)]
pub struct Axis {
    pub ty: Scalar,
    pub values: Values,
    /// The number of consecutive inputs that share a digit.
    pub stride: u64,
    /// The number of digits.
    pub count: u64,
}

impl Axis {
    fn digit(&self, index: u64) -> u64 {
        index / self.stride % self.count
    }

    /// Its bits in one input. Those beyond its type's width mean nothing.
    #[inline(always)]
    pub fn value(&self, index: u64) -> u64 {
        match &self.values {
            Values::All => self.digit(index),
            Values::Ranked(first) => Order::of(self.ty).bits(first + self.digit(index)),
            Values::Special(special) => special[self.digit(index) as usize % 32],
            Values::Listed(list) => list[self.digit(index) as usize % list.len()],
            Values::Random(seed, special) => self.random(index, *seed, special),
            Values::Within(seed, _, interval) if index % 4 == 3 && self.ty.is_ieee() => {
                interval.evenly(mix(mix(index) ^ seed))
            }
            Values::Within(seed, special, interval) => {
                let (order, bits) = (Order::of(self.ty), self.random(index, *seed, special));
                let offset = (u128::from(mix(mix(index) ^ seed)) * u128::from(interval.count())) >> 64;
                let other = order.bits(interval.first + offset as u64);
                select_unpredictable(interval.contains(order.rank(bits)), bits, other)
            }
            Values::Picked(seed, list) => list[(mix(index << 4 ^ seed) as u32 % list.len() as u32) as usize],
            Values::Structured(position, types) => sample::operand(types, *position, index as u32),
        }
    }

    /// What two segments share if it has the same values in both.
    pub fn contents(&self, start: u64) -> (u64, bool) {
        let is_constant = self.count == 1 || self.stride - start % self.stride >= SEGMENT as u64;
        (
            if is_constant { self.digit(start) } else { start % self.stride.saturating_mul(self.count) },
            is_constant,
        )
    }

    /// Writes its values in the inputs from `start` on.
    #[inline(always)]
    pub fn fill(&self, start: u64, column: &mut [u8]) {
        let (size, index) = (self.ty.size(), |lane| start + u64::from(lane));
        match &self.values {
            Values::All => self.fill_digits(start, column, |digit| digit),
            Values::Ranked(first) => {
                let (order, first) = (Order::of(self.ty), *first);
                self.fill_digits(start, column, |digit| order.bits(first + digit));
            }
            Values::Special(special) => self.fill_digits(start, column, |digit| special[digit as usize % 32]),
            Values::Listed(list) => {
                self.fill_digits(start, column, |digit| list[(digit as u32 % list.len() as u32) as usize]);
            }
            Values::Random(seed, special) => fill(
                column,
                size,
                #[inline(always)]
                |lane| self.random(index(lane), *seed, special),
            ),
            Values::Structured(position, types) => {
                fill(column, size, |lane| sample::operand(types, *position, start as u32 + lane));
            }
            Values::Within(..) | Values::Picked(..) => fill(column, size, |lane| self.value(index(lane))),
        }
    }

    /// Works in runs over which the digit stays the same or counts up, so that no lane needs a division.
    #[inline(always)]
    fn fill_digits(&self, start: u64, mut column: &mut [u8], bits: impl Fn(u64) -> u64) {
        let (size, mut digit, mut passed) = (self.ty.size(), self.digit(start), start % self.stride);
        while !column.is_empty() {
            let length = if self.stride == 1 { self.count - digit } else { self.stride - passed };
            let run;
            (run, column) = column.split_at_mut(length.min((column.len() / size) as u64) as usize * size);
            if self.stride == 1 {
                fill(run, size, |lane| bits(digit + u64::from(lane)));
            } else {
                let value = bits(digit);
                fill(run, size, |_| value);
            }
            (digit, passed) = (if self.stride == 1 || digit + 1 == self.count { 0 } else { digit + 1 }, 0);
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
