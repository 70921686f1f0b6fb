//! Taylor series, whose coefficients are worked out at compile time.

use super::approximation::Approximation;
use super::double::Double;

const TERMS: usize = 24;

/// A power series.
pub struct Series {
    coefficients: [Double; TERMS],
    /// How many terms each grade needs. The rest add under 2^-30, 2^-45 and 2^-106.
    terms: [usize; 3],
}

/// `(e^r - 1) / r` in `r`, for `|r| <= ln(2) / 2`.
pub const EXPONENTIAL: Series = Series::factorials(1, [8, 11, TERMS]);
/// `sin(r) / r` in `-r^2`, for `|r| <= pi / 2`.
pub const SINE: Series = Series::factorials(2, [7, 9, 18]);
/// `atanh(r) / r` in `r^2`, and `atan(r) / r` in `-r^2`, for `|r| <= 0.2`.
pub const ARCTANGENT: Series = {
    let mut coefficients = [Double(1.0, 0.0); TERMS];
    let mut term = 1;
    while term < TERMS {
        coefficients[term] = coefficients[0].over(Double((2 * term + 1) as f64, 0.0));
        term += 1;
    }
    Series { coefficients, terms: [6, 9, TERMS] }
};

impl Series {
    /// The series whose coefficient `n` is `1 / (1 + n * stride)!`.
    const fn factorials(stride: usize, terms: [usize; 3]) -> Self {
        let mut coefficients = [Double(1.0, 0.0); TERMS];
        let (mut reciprocal, mut step) = (coefficients[0], 1);
        while step < TERMS * stride {
            reciprocal = reciprocal.over(Double((1 + step) as f64, 0.0));
            if step % stride == 0 {
                coefficients[step / stride] = reciprocal;
            }
            step += 1;
        }
        Self { coefficients, terms }
    }

    /// The value at `z`. Even and odd terms are summed apart, which halves the chain of operations.
    #[inline(always)]
    pub fn at<T: Approximation>(&self, z: T) -> T {
        let terms = self.terms[T::GRADE as usize];
        self.every_other(1, terms / 2, z * z).mul_add(z, self.every_other(0, terms.div_ceil(2), z * z))
    }

    #[inline(always)]
    fn every_other<T: Approximation>(&self, first: usize, mut count: usize, square: T) -> T {
        let mut sum = T::constant(self.coefficients[first + 2 * (count - 1)]);
        while count > 1 {
            count -= 1;
            sum = sum.mul_add(square, T::constant(self.coefficients[first + 2 * (count - 1)]));
        }
        sum
    }
}
