//! Taylor series, whose coefficients are worked out at compile time.

use super::double::{Approximation, Double};

/// Enough terms for 2^-106 on every reduced argument.
const TERMS: usize = 24;

/// A power series, and the number of its terms that `f64` needs for an error below 2^-45.
pub struct Series {
    coefficients: [Double; TERMS],
    quick_terms: usize,
}

/// `(e^r - 1) / r` in `r`, for `|r| <= ln(2) / 2`.
pub const EXPONENTIAL: Series = Series::factorials(1, 1, 12);
/// `sin(r) / r` in `-r^2`, for `|r| <= pi / 4`.
pub const SINE: Series = Series::factorials(1, 2, 8);
/// `cos(r)` in `-r^2`, for `|r| <= pi / 4`.
pub const COSINE: Series = Series::factorials(0, 2, 8);
/// `atanh(r) / r` in `r^2`, and `atan(r) / r` in `-r^2`, for `|r| <= 0.2`.
pub const ARCTANGENT: Series = {
    let mut coefficients = [Double(1.0, 0.0); TERMS];
    let mut term = 1;
    while term < TERMS {
        coefficients[term] = coefficients[0].over(Double((2 * term + 1) as f64, 0.0));
        term += 1;
    }
    Series { coefficients, quick_terms: 10 }
};

impl Series {
    /// The series whose coefficient `n` is `1 / (first + n * stride)!`, for a `first` of 0 or 1.
    const fn factorials(first: usize, stride: usize, quick_terms: usize) -> Self {
        let mut coefficients = [Double(1.0, 0.0); TERMS];
        let (mut reciprocal, mut step) = (coefficients[0], 1);
        while step < TERMS * stride {
            reciprocal = reciprocal.over(Double((first + step) as f64, 0.0));
            if step % stride == 0 {
                coefficients[step / stride] = reciprocal;
            }
            step += 1;
        }
        Self { coefficients, quick_terms }
    }

    /// The value at `z`. Even and odd terms are summed apart, which halves the chain of operations.
    #[inline(always)]
    pub fn at<T: Approximation>(&self, z: T) -> T {
        let mut term = if T::IS_PRECISE { TERMS } else { self.quick_terms } - 2;
        let square = z * z;
        let mut even = T::constant(self.coefficients[term]);
        let mut odd = T::constant(self.coefficients[term + 1]);
        while term > 0 {
            term -= 2;
            even = even * square + T::constant(self.coefficients[term]);
            odd = odd * square + T::constant(self.coefficients[term + 1]);
        }
        even + odd * z
    }
}
