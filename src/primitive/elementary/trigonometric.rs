//! Circular functions and their inverses.

use std::f64::consts;

use super::double::{Approximation, Double};
use super::series::{ARCTANGENT, COSINE, SINE};
use super::{choose, even, nearest_integer, odd};

const HALF_PI: Double = Double(consts::FRAC_PI_2, 6.123_233_995_736_766e-17);

/// The binary digits of 2/pi after the point.
const TWO_OVER_PI: [u64; 5] = [
    0xa2f9_836e_4e44_1529,
    0xfc27_57d1_f534_ddc0,
    0xdb62_9599_3c43_9041,
    0xfe51_63ab_debb_c561,
    0xb724_6e3a_424d_d2e0,
];
/// The bits in a piece of 2/pi, few enough that its product with an f32 is exact.
const PIECE_BITS: usize = 28;
/// The exponent of the first row of [`PIECES`], which also serves smaller arguments.
const FIRST_EXPONENT: i64 = -2;

/// For each exponent of an f32, pieces that sum to 2/pi, less the leading digits whose product with
/// such a float is a whole number of turns.
static PIECES: [[f64; 6]; 130] = {
    let mut table = [[0.0; 6]; 130];
    let mut row = 0;
    while row < table.len() {
        let mut digit = 0;
        while digit < 6 * PIECE_BITS {
            // This digit is worth 2^-place. The first, times the float's last place, is half a turn.
            let place = row as i64 + FIRST_EXPONENT - 24 + digit as i64;
            if place > 0 && TWO_OVER_PI[(place as usize - 1) / 64] << ((place - 1) % 64) >> 63 == 1 {
                table[row][digit / PIECE_BITS] += f64::from_bits(((1023 - place) as u64) << 52);
            }
            digit += 1;
        }
        row += 1;
    }
    table
};

/// The sine and cosine of the magnitude of an f32. With `stand_in`, one that is all but 1 or -1 is
/// only good for rounding.
#[inline(always)]
fn sine_and_cosine<T: Approximation>(x: f64, stand_in: bool) -> (T, T) {
    let x = x.abs();
    let row = ((x.to_bits() >> 52) as i64 - 1023 - FIRST_EXPONENT).max(0).min(PIECES.len() as i64 - 1);
    let pieces = &PIECES[row as usize];
    let (first, second) = (x * pieces[0], x * pieces[1]);
    let (whole, quadrant) = nearest_integer(first + second);
    let mut fraction =
        T::from(first - whole) + T::from(second) + T::from(x * pieces[2]) + T::from(x * pieces[3]);
    if T::IS_PRECISE {
        fraction = fraction + T::from(x * pieces[4]) + T::from(x * pieces[5]);
    }
    let r = fraction * T::constant(HALF_PI);
    let square = -(r * r);
    let (sine, cosine) = (r * SINE.at(square), COSINE.at(square));
    let cosine = choose(stand_in, even(r.leading(), cosine, -1.0), cosine);
    let (sine, cosine) = (choose(quadrant & 1 == 0, sine, cosine), choose(quadrant & 1 == 0, cosine, -sine));
    (choose(quadrant & 2 == 0, sine, -sine), choose(quadrant & 2 == 0, cosine, -cosine))
}

#[inline(always)]
pub fn sin<T: Approximation>(x: f64) -> T {
    odd(x, sine_and_cosine::<T>(x, true).0, -1.0)
}

#[inline(always)]
pub fn cos<T: Approximation>(x: f64) -> T {
    sine_and_cosine(x, true).1
}

#[inline(always)]
pub fn tan<T: Approximation>(x: f64) -> T {
    let (sine, cosine) = sine_and_cosine::<T>(x, false);
    odd(x, sine / cosine, 1.0)
}

/// About tan(pi/8), and its arctangent.
const MIDDLE_SLOPE: f64 = 53.0 / 128.0;
const MIDDLE_ANGLE: Double = Double(0.392_570_135_011_828_6, 1.476_973_376_826_740_5e-17);

/// The angle of the finite point `(x, y)` with `y >= 0`.
#[inline(always)]
fn angle<T: Approximation>(y: T, x: T) -> T {
    let is_left = x.leading().is_sign_negative();
    let x = choose(is_left, -x, x);
    let is_steep = y.leading() > x.leading();
    let (rise, run) = (choose(is_steep, x, y), choose(is_steep, y, x));
    // Turn back by the nearest of three angles, which leaves a slope below 0.2.
    let (is_high, is_middle) =
        (rise.leading() > 0.668 * run.leading(), rise.leading() > 0.199 * run.leading());
    let slope = T::from(choose(is_high, 1.0, choose(is_middle, MIDDLE_SLOPE, 0.0)));
    let right = T::constant(HALF_PI);
    let turned =
        choose(is_high, right * T::from(0.5), choose(is_middle, T::constant(MIDDLE_ANGLE), T::from(0.0)));
    let r = (rise - slope * run) / (run + slope * rise);
    let in_octant = turned + r * ARCTANGENT.at(-(r * r));
    let in_quadrant = choose(is_steep, right - in_octant, in_octant);
    choose(is_left, right + right - in_quadrant, in_quadrant)
}

#[inline(always)]
pub fn atan2<T: Approximation>(y: f64, x: f64) -> T {
    // Beside an infinity, only the direction is left.
    let direction = |v: f64| choose(v.is_infinite(), 1f64.copysign(v), 0.0 * v);
    let is_far = y.is_infinite() | x.is_infinite();
    let (y, x) = (choose(is_far, direction(y), y), choose(is_far, direction(x), x));
    let magnitude = angle(T::from(y.abs()), T::from(x));
    choose(y.is_sign_negative(), -magnitude, magnitude)
}

#[inline(always)]
pub fn atan<T: Approximation>(x: f64) -> T {
    odd(x, atan2::<T>(x.abs(), 1.0), -1.0)
}

/// The other leg of a right triangle with hypotenuse 1.
#[inline(always)]
fn other_leg<T: Approximation>(x: f64) -> T {
    (T::from(1.0) - T::from(x * x)).root()
}

#[inline(always)]
pub fn asin<T: Approximation>(x: f64) -> T {
    odd(x, angle(T::from(x.abs()), other_leg(x)), 1.0)
}

#[inline(always)]
pub fn acos<T: Approximation>(x: f64) -> T {
    angle(other_leg(x), T::from(x))
}
