//! Pairs of `f64`, for the cases that one does not decide.

use std::ops::Neg;

use super::approximation::{Approximation, Grade, operators};

/// The sum of a leading `f64` and a correction below its last place: about 104 bits.
#[derive(Clone, Copy)]
pub struct Double(pub f64, pub f64);

impl Double {
    /// The exact sum. The generic `two_sum` cannot run at compile time, where the series need this.
    const fn sum(a: f64, b: f64) -> Self {
        let sum = a + b;
        let from_b = sum - a;
        Self(sum, (a - (sum - from_b)) + (b - from_b))
    }

    /// The exact product, by Dekker's splitting, which needs no fused multiply-add.
    pub const fn product(a: f64, b: f64) -> Self {
        const fn halves(x: f64) -> (f64, f64) {
            let spread = x * 134_217_729.0;
            let high = spread - (spread - x);
            (high, x - high)
        }
        let ((a_high, a_low), (b_high, b_low)) = (halves(a), halves(b));
        Self(a * b, a_high * b_high - a * b + a_high * b_low + a_low * b_high + a_low * b_low)
    }

    const fn plus(self, other: Self) -> Self {
        let (high, low) = (Self::sum(self.0, other.0), Self::sum(self.1, other.1));
        let partial = Self::sum(high.0, high.1 + low.0);
        Self::sum(partial.0, partial.1 + low.1)
    }

    const fn times(self, other: Self) -> Self {
        let main = Self::product(self.0, other.0);
        Self::sum(main.0, main.1 + (self.0 * other.1 + self.1 * other.0))
    }

    pub const fn over(self, divisor: Self) -> Self {
        let first = self.0 / divisor.0;
        let rest = self.plus(divisor.times(Self(-first, 0.0)));
        Self::sum(first, rest.0 / divisor.0)
    }
}

impl Approximation for Double {
    const GRADE: Grade = Grade::Precise;

    fn constant(value: Self) -> Self {
        value
    }

    fn leading(self) -> f64 {
        self.0
    }

    fn root(self) -> Self {
        let first = self.0.sqrt();
        if first == 0.0 {
            self
        } else {
            Self::sum(first, (self - Self::product(first, first)).0 / (2.0 * first))
        }
    }
}

impl From<f64> for Double {
    fn from(value: f64) -> Self {
        Self(value, 0.0)
    }
}

impl Neg for Double {
    type Output = Self;

    fn neg(self) -> Self {
        Self(-self.0, -self.1)
    }
}

operators!(Double, [], Self::plus, |a: Self, b: Self| a.plus(b.neg()), Self::times, Self::over);

/// Too few f32 operands need these last bits for any sample of results to miss them.
#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sums_keep_the_low_parts_when_the_high_ones_cancel() {
        let [small, tiny] = [-60, -120].map(|exponent| 2f64.powi(exponent));
        let Double(high, low) = Double(1.0, small) - Double(1.0, -tiny);
        assert_eq!([high, low], [small, tiny]);
    }

    #[test]
    fn a_root_is_good_to_a_hundred_bits() {
        for x in [0.001, 0.3, 2.0, 77.0].map(Double::from) {
            assert!(((x.root() * x.root() - x) / x).0.abs() < 2f64.powi(-100), "{}", x.0);
        }
    }
}
