//! The values of a type in their numeric order.

use serde::{Deserialize, Serialize};

use crate::number::{Rounding, Scalar};

/// The values of a type from one rank to another. A rank is a value's place in numeric order, with -0 before +0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Interval {
    #[serde(rename = "type")]
    pub ty: Scalar,
    pub first: u64,
    pub last: u64,
}

/// The masks that turn the bits of a type's negative and of its other values into ranks.
#[derive(Clone, Copy)]
pub struct Order {
    sign: u64,
    negative: u64,
    positive: u64,
}

impl Order {
    #[inline(always)]
    pub fn of(ty: Scalar) -> Self {
        let sign = 1 << (ty.width() - 1);
        let (negative, positive) = match ty.format() {
            Some(format) if format.is_sign_magnitude() => (ty.mask(), sign),
            format if ty.is_signed() || format.is_some_and(|format| format.reserved_bits().is_some()) => {
                (sign, sign)
            }
            _ => (0, 0),
        };
        Self { sign, negative, positive }
    }

    #[inline(always)]
    pub fn rank(self, bits: u64) -> u64 {
        bits ^ if bits & self.sign == 0 { self.positive } else { self.negative }
    }

    #[inline(always)]
    pub fn bits(self, rank: u64) -> u64 {
        rank ^ if rank & self.sign == 0 { self.negative } else { self.positive }
    }
}

impl Interval {
    /// Every value that is a number.
    pub fn finite(ty: Scalar) -> Self {
        let (first, last) = match ty.format() {
            Some(format) if format.is_sign_magnitude() => {
                let last = Order::of(ty).rank(format.greatest_bits());
                (ty.mask() - last, last)
            }
            Some(format) => {
                (format.reserved_bits().is_some().into(), ty.mask() - u64::from(format.nan_bits().is_some()))
            }
            None => (0, ty.mask()),
        };
        Self { ty, first, last }
    }

    /// The number of its values. For a whole 64-bit integer type that is one too few.
    #[inline(always)]
    pub fn count(self) -> u64 {
        (self.last - self.first).saturating_add(1)
    }

    #[inline(always)]
    pub fn contains(self, rank: u64) -> bool {
        (self.first..=self.last).contains(&rank)
    }

    /// The bits of the value of its type that has this rank.
    pub fn bits(self, rank: u64) -> u64 {
        Order::of(self.ty).bits(rank)
    }

    /// The bits of a float that `random` places evenly between the ends. Of an interval that reaches past 2^15, only
    /// the part from -16 to 16 is used, if it has one.
    pub fn evenly(self, random: u64) -> u64 {
        let [mut low, mut high] = [self.first, self.last].map(|rank| self.number(rank));
        if high.max(-low) > 32768.0 && low < 16.0 && high > -16.0 {
            [low, high] = [low.max(-16.0), high.min(16.0)];
        }
        let number = low + (high - low) * (random as f64 / u64::MAX as f64);
        let bits = self.ty.format().map_or(0, |format| format.round(number, Rounding::Rte));
        self.bits(Order::of(self.ty).rank(bits).clamp(self.first, self.last))
    }

    /// The value with this rank, as a number.
    pub fn number(self, rank: u64) -> f64 {
        match self.ty.format() {
            Some(format) => format.value(self.bits(rank)),
            None => (i128::from(rank) - i128::from(Order::of(self.ty).rank(0))) as f64,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ranks_are_the_finite_values_in_order() {
        for ty in Scalar::ALL.into_iter().filter(|&ty| ty.width() <= 16 && ty != Scalar::Bool) {
            let (whole, number) = (Interval::finite(ty), |bits| ty.decimal(bits).parse::<f64>().unwrap());
            let is_number = |&bits: &u64| {
                number(bits).is_finite()
                    && ty.format().is_none_or(|format| format.reserved_bits() != Some(bits))
            };
            let mut expected =
                Vec::from_iter((0..=ty.mask()).filter(is_number).map(|bits| (number(bits), bits)));
            expected.sort_by(|a, b| a.0.total_cmp(&b.0));
            assert_eq!(expected.len() as u64, whole.count(), "{ty}");
            for ((_, bits), rank) in expected.into_iter().zip(whole.first..) {
                assert_eq!((whole.bits(rank), Order::of(ty).rank(bits)), (bits, rank), "{ty}");
            }
        }
    }
}
