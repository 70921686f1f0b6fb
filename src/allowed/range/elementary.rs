//! The transcendental functions on `f64`, without branches. They share no code with the evaluators.

use std::f64::consts::{FRAC_1_PI, FRAC_1_SQRT_2, FRAC_PI_2, FRAC_PI_4, LN_2, LOG2_E, PI};
use std::hint::select_unpredictable as pick;

use super::directed::{Grid, max, min};
use crate::allowed::format::Ends;

/// The relative error that is granted to these functions, which are good to a few 2^-53.
const ERROR: f64 = 1.0 / (1u64 << 48) as f64;
/// What stands for a result that underflows. Below [`SMALL`], a result is only good to a factor of two.
const TINY: f64 = 1e-304;
const SMALL: f64 = 1e-300;
/// The magnitude up to which [`sin`] and [`cos`] hold.
pub const TURNS_LIMIT: f64 = (1u64 << 40) as f64;

const LN_2_REST: f64 = 2.319_046_813_846_299_6e-17;
const LOG2_E_REST: f64 = 2.035_527_374_093_103_3e-17;
const PI_REST: [f64; 2] = [1.224_646_799_147_353_2e-16, -2.994_769_809_718_339_7e-33];

/// A range that holds the true values, given what these functions computed for its ends.
#[inline(always)]
pub fn enclosed([low, high]: Ends) -> Ends {
    [-widened(-low), widened(high)]
}

#[inline(always)]
fn widened(value: f64) -> f64 {
    value * (1.0 + pick(value.abs() < SMALL, 1.0, ERROR).copysign(value))
}

/// A magnitude that is neither zero nor infinite if the true one, at a finite `x`, cannot be.
#[inline(always)]
fn saturated(magnitude: f64, x: f64) -> f64 {
    pick(x.abs() < f64::INFINITY, min(max(magnitude, TINY), f64::MAX), magnitude)
}

/// The coefficients `1 / (1 + n * stride)!`, or `1 / (1 + 2 n)` for a stride of 0.
const fn series<const N: usize>(stride: usize) -> [f64; N] {
    let (mut coefficients, mut term) = ([1.0; N], 1);
    while term < N {
        let (mut divisor, mut factor) = (if stride == 0 { (2 * term + 1) as f64 } else { 1.0 }, 2);
        while factor <= 1 + term * stride {
            divisor *= factor as f64;
            factor += 1;
        }
        coefficients[term] = 1.0 / divisor;
        term += 1;
    }
    coefficients
}

/// A polynomial with an even number of terms. Two chains run side by side.
#[inline(always)]
fn polynomial<const N: usize>(coefficients: [f64; N], z: f64) -> f64 {
    let (mut even, mut odd, mut term) = (coefficients[N - 2], coefficients[N - 1], N - 2);
    while term > 0 {
        term -= 2;
        (even, odd) = (even.mul_add(z * z, coefficients[term]), odd.mul_add(z * z, coefficients[term + 1]));
    }
    odd.mul_add(z, even)
}

/// `e^x` as `(1 + excess) * scale[0] * scale[1]`, where the scales are normal powers of two.
struct Exponential {
    excess: f64,
    scale: [f64; 2],
}

impl Exponential {
    /// Of `rest + whole * ln(2)`, with `whole` in the low bits of `anchored`.
    #[inline(always)]
    fn new(anchored: f64, rest: f64) -> Self {
        let biased = anchored.to_bits().wrapping_add(2 * 1023) & 0xfff;
        let scale = [f64::from_bits(biased >> 1 << 52), f64::from_bits((biased - (biased >> 1)) << 52)];
        Self { excess: rest * polynomial(const { series::<14>(1) }, rest), scale }
    }

    /// The limits keep a NaN, and keep the result clear of the subnormals, which are slow.
    #[inline(always)]
    fn of(x: f64) -> Self {
        let x = max(-701.0, min(720.0, x));
        let anchored = x.mul_add(LOG2_E, Grid::WHOLE);
        let whole = anchored - Grid::WHOLE;
        Self::new(anchored, whole.mul_add(-LN_2_REST, whole.mul_add(-LN_2, x)))
    }

    #[inline(always)]
    fn times(&self, factor: f64) -> f64 {
        self.excess.mul_add(self.scale[0], self.scale[0]) * (self.scale[1] * factor)
    }

    #[inline(always)]
    fn less_one(&self) -> f64 {
        let scale = self.scale[0] * self.scale[1];
        self.excess.mul_add(scale, scale - 1.0)
    }
}

#[inline(always)]
pub fn exp(x: f64) -> f64 {
    pick(x == f64::NEG_INFINITY, 0.0, saturated(Exponential::of(x).times(1.0), x))
}

/// `2^(x + rest)`, where `rest` is below the last place of `x`.
#[inline(always)]
fn two_to(x: f64, rest: f64) -> f64 {
    let limited = max(-1012.0, min(1040.0, x));
    let anchored = limited + Grid::WHOLE;
    Exponential::new(anchored, (limited - (anchored - Grid::WHOLE) + rest) * LN_2).times(1.0)
}

#[inline(always)]
pub fn exp2(x: f64) -> f64 {
    pick(x == f64::NEG_INFINITY, 0.0, saturated(two_to(x, -0.0), x))
}

#[inline(always)]
pub fn sinh(x: f64) -> f64 {
    let growing = Exponential::of(x.abs());
    let less_one = growing.less_one();
    let near = 0.5 * (less_one + less_one / (less_one + 1.0));
    pick(x.abs() > 40.0, saturated(growing.times(0.5), x), near).copysign(x)
}

#[inline(always)]
pub fn cosh(x: f64) -> f64 {
    let half = Exponential::of(x.abs()).times(0.5);
    saturated(half + 0.25 / min(1e100, half), x)
}

#[inline(always)]
pub fn tanh(x: f64) -> f64 {
    let less_one = Exponential::of(min(80.0, 2.0 * x.abs())).less_one();
    (less_one / (less_one + 2.0)).copysign(x)
}

/// A positive `x` as `2^whole * m` with `m` near 1.
#[inline(always)]
fn reduced(x: f64) -> (f64, f64) {
    let is_small = x < SMALL;
    let bits = (x * pick(is_small, 18_446_744_073_709_551_616.0, 1.0)).to_bits();
    let exponent = bits.wrapping_sub(FRAC_1_SQRT_2.to_bits()) as i64 >> 52;
    (
        f64::from(exponent as i32) - pick(is_small, 64.0, 0.0),
        f64::from_bits(bits.wrapping_sub((exponent << 52) as u64)),
    )
}

/// That `whole`, and `ln(m)`.
#[inline(always)]
fn logarithm_parts(x: f64) -> (f64, f64) {
    let (whole, m) = reduced(x);
    let r = (m - 1.0) / (m + 1.0);
    (whole, (r + r) * polynomial(const { series::<10>(0) }, r * r))
}

/// `logarithm` for a positive finite `x`, and what any logarithm is elsewhere.
#[inline(always)]
fn in_domain(x: f64, logarithm: f64) -> f64 {
    let positive = pick(x == f64::INFINITY, x, logarithm);
    pick(x > 0.0, positive, pick(x == 0.0, f64::NEG_INFINITY, f64::NAN))
}

#[inline(always)]
pub fn log(x: f64) -> f64 {
    let (whole, rest) = logarithm_parts(x);
    in_domain(x, whole.mul_add(LN_2, rest))
}

#[inline(always)]
pub fn log2(x: f64) -> f64 {
    let (whole, rest) = logarithm_parts(x);
    in_domain(x, rest.mul_add(LOG2_E, whole))
}

/// `ln(1 + u)` for `u >= 0`.
#[inline(always)]
fn log_one_plus(u: f64) -> f64 {
    let v = 1.0 + u;
    log(v) + pick(u < 1e15, (u - (v - 1.0)) / v, 0.0)
}

/// `ln(1 + u)`, or `ln(2 x)` where `x` is so large that `u` is twice as much and may have overflowed.
#[inline(always)]
fn area(x: f64, u: f64) -> f64 {
    log_one_plus(pick(x > 1e20, x, u)) + pick(x > 1e20, LN_2, 0.0)
}

#[inline(always)]
pub fn asinh(x: f64) -> f64 {
    area(x.abs(), x.abs() + x * x / (1.0 + x.mul_add(x, 1.0).sqrt())).copysign(x)
}

#[inline(always)]
pub fn acosh(x: f64) -> f64 {
    pick(x < 1.0, f64::NAN, area(x, x - 1.0 + ((x - 1.0) * (x + 1.0)).sqrt()))
}

/// GLSL makes it NaN at -1 and 1 too.
#[inline(always)]
pub fn atanh(x: f64) -> f64 {
    pick(x.abs() < 1.0, 0.5 * log_one_plus(2.0 * x.abs() / (1.0 - x.abs())).copysign(x), f64::NAN)
}

/// `sin(x + phase * pi)`.
#[inline(always)]
fn shifted_sine(x: f64, phase: f64) -> f64 {
    let anchored = x.mul_add(FRAC_1_PI, phase) + Grid::WHOLE;
    let back = phase - (anchored - Grid::WHOLE);
    let r = back.mul_add(PI_REST[1], back.mul_add(PI_REST[0], back.mul_add(PI, x)));
    f64::from_bits((r * polynomial(const { series::<12>(2) }, -(r * r))).to_bits() ^ anchored.to_bits() << 63)
}

#[inline(always)]
pub fn sin(x: f64) -> f64 {
    pick(x == 0.0, x, shifted_sine(x, 0.0))
}

#[inline(always)]
pub fn cos(x: f64) -> f64 {
    shifted_sine(x, 0.5)
}

#[inline(always)]
pub fn tan(x: f64) -> f64 {
    sin(x) / cos(x)
}

#[inline(always)]
pub fn atan2(y: f64, x: f64) -> f64 {
    let is_steep = y.abs() > x.abs();
    let (rise, run) = (pick(is_steep, x, y).abs(), pick(is_steep, y, x).abs());
    // Equal sides may be two infinities, and a run of zero may come only with a rise of zero.
    let slope = pick(run == 0.0, 0.0, pick(rise == run, 1.0, rise / run));
    let slope = pick(rise > 0.0, saturated(slope, run), slope);
    let is_turned = slope > 0.42;
    let r = pick(is_turned, (slope - 1.0) / (slope + 1.0), slope);
    let in_octant =
        r.mul_add(polynomial(const { series::<20>(0) }, -(r * r)), pick(is_turned, FRAC_PI_4, 0.0));
    let in_quadrant = pick(is_steep, FRAC_PI_2 - in_octant, in_octant);
    let angle = pick(x.is_sign_negative(), PI - in_quadrant, in_quadrant).copysign(y);
    pick(x.is_nan() | y.is_nan(), f64::NAN, angle)
}

#[inline(always)]
pub fn atan(x: f64) -> f64 {
    atan2(x, 1.0)
}

#[inline(always)]
pub fn asin(x: f64) -> f64 {
    atan2(x, ((1.0 - x) * (1.0 + x)).sqrt())
}

#[inline(always)]
pub fn acos(x: f64) -> f64 {
    atan2(((1.0 - x) * (1.0 + x)).sqrt(), x)
}

/// `x^y` for a positive finite `x` and a finite `y`. The logarithm takes two `f64`s, since `y` magnifies its error.
#[inline(always)]
pub fn pow(x: f64, y: f64) -> f64 {
    let (whole, m) = reduced(x);
    let (sum, inverse) = (m + 1.0, 1.0 / (m + 1.0));
    let r = (m - 1.0) * inverse;
    let r_rest = (-r).mul_add(m - (sum - 1.0), (-r).mul_add(sum, m - 1.0)) * inverse;
    let square = r * r;
    let tail = (r * square)
        .mul_add(polynomial(const { tail_of(series::<13>(0)) }, square), r_rest.mul_add(square, r_rest));
    // log2(m) is 2 (r + tail) / ln(2).
    let main = r * (2.0 * LOG2_E);
    let rest = tail.mul_add(2.0 * LOG2_E, r.mul_add(2.0 * LOG2_E_REST, r.mul_add(2.0 * LOG2_E, -main)));
    let high = whole + main;
    let rest = rest + (main - (high - whole));
    let (high, rest) = (high + rest, rest - (high + rest - high));
    let exponent = y * high;
    let exponent_rest = pick(exponent.abs() < 2000.0, y.mul_add(rest, y.mul_add(high, -exponent)), 0.0);
    saturated(two_to(exponent, exponent_rest), y)
}

const fn tail_of([_, tail @ ..]: [f64; 13]) -> [f64; 12] {
    tail
}

/// `x^y` for any operands. A negative `x` counts by its magnitude.
pub fn any_pow(x: f64, y: f64) -> f64 {
    let is_ordinary = x != 0.0 && x.is_finite() && y.is_finite();
    if is_ordinary { pow(x.abs(), y) } else { libm::pow(if x == 0.0 { x } else { x.abs() }, y) }
}
