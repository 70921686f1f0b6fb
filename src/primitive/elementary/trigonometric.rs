//! Circular functions and their inverses.

use std::f64::consts;

use super::approximation::{Approximation, Grade};
use super::double::Double;
use super::series::{ARCTANGENT, SINE};
use super::{choose, flag, odd, signed};
use crate::primitive::exact::nearest_integer;

const PI: Double = Double(consts::PI, 1.224_646_799_147_353_2e-16);

/// The binary digits of 2/pi after the point.
const TWO_OVER_PI: [u64; 5] = [
    0xa2f9_836e_4e44_1529,
    0xfc27_57d1_f534_ddc0,
    0xdb62_9599_3c43_9041,
    0xfe51_63ab_debb_c561,
    0xb724_6e3a_424d_d2e0,
];
/// The bits in a piece of 1/pi, few enough that its product with an f32 is exact.
const PIECE_BITS: usize = 28;
/// The exponent of the first row of [`PIECES`], which also serves smaller arguments.
const FIRST_EXPONENT: i64 = -2;

/// For each exponent of an f32, pieces that sum to 1/pi, less the leading digits whose product with
/// such a float is a whole number of turns.
const PIECES: [[f64; 6]; 130] = {
    let mut table = [[0.0; 6]; 130];
    let mut row = 0;
    while row < table.len() {
        let mut digit = 0;
        while digit < 6 * PIECE_BITS {
            // Its place in 2/pi. The first digit, times the float's last place, is half a turn.
            let place = row as i64 + FIRST_EXPONENT - 24 + digit as i64;
            if place > 0 && TWO_OVER_PI[(place as usize - 1) / 64] << ((place - 1) % 64) >> 63 == 1 {
                table[row][digit / PIECE_BITS] += f64::from_bits(((1022 - place) as u64) << 52);
            }
            digit += 1;
        }
        row += 1;
    }
    table
};

/// `x / pi + phase` as a fraction of at most a half, and the low bits of the whole number beside it.
#[inline(always)]
fn reduced<T: Approximation>(x: f64, phase: f64, pieces: &[f64]) -> (T, u64) {
    let (first, second) = (x * pieces[0], x * pieces[1]);
    let (whole, half_turns) = nearest_integer(first + phase + second);
    let (mut fraction, mut piece) = (T::from(first + phase - whole) + T::from(second), 2);
    while piece < pieces.len() {
        fraction = T::from(x).mul_add(T::from(pieces[piece]), fraction);
        piece += 1;
    }
    (fraction, half_turns)
}

/// `sin(|x| + phase * pi)` for an f32. A phase of -0 costs nothing, since adding it changes no bit.
/// `is_moderate` is for a quick approximation below 2^24, which needs only the first row of [`PIECES`].
#[inline(always)]
fn shifted_sine<T: Approximation>(x: f64, phase: f64, is_moderate: bool) -> T {
    let x = x.abs();
    let (fraction, half_turns) = if is_moderate {
        reduced::<T>(x, phase, &const { [PIECES[0][0], PIECES[0][1], PIECES[0][2] + PIECES[0][3]] })
    } else {
        let row = ((x.to_bits() >> 52) as i64 - 1023 - FIRST_EXPONENT).clamp(0, PIECES.len() as i64 - 1);
        reduced(x, phase, &(&PIECES)[row as usize][..if T::GRADE == Grade::Precise { 6 } else { 4 }])
    };
    let r = fraction * T::constant(PI);
    r * T::from(f64::from_bits(half_turns << 63 | 1f64.to_bits())) * SINE.at(-(r * r))
}

/// A sine or cosine, kept a nudge away from the 1 or -1 that it only comes near.
#[inline(always)]
fn within_one<T: Approximation>(value: T) -> T {
    let limit = 1.0 - T::NUDGE;
    choose(value.leading().abs() > limit, T::from(limit.copysign(value.leading())), value)
}

#[inline(always)]
pub fn sin<T: Approximation>(x: f64, is_moderate: bool) -> T {
    odd(x, within_one(shifted_sine(x, -0.0, is_moderate)), -1.0)
}

#[inline(always)]
pub fn cos<T: Approximation>(x: f64, is_moderate: bool) -> T {
    choose(x == 0.0, T::from(1.0), within_one(shifted_sine(x, 0.5, is_moderate)))
}

#[inline(always)]
pub fn tan<T: Approximation>(x: f64, is_moderate: bool) -> T {
    odd(x, shifted_sine::<T>(x, -0.0, is_moderate) / shifted_sine(x, 0.5, is_moderate), 1.0)
}

/// About tan(pi/8), and its arctangent.
const MIDDLE_SLOPE: f64 = 53.0 / 128.0;
const MIDDLE_ANGLE: Double = Double(0.392_570_135_011_828_6, 1.476_973_376_826_740_5e-17);

/// The angle of the finite point `(x, y)` with `y >= 0`.
#[inline(always)]
fn angle<T: Approximation>(y: T, x: T) -> T {
    let (one, half_turn, side) = (T::from(1.0), T::constant(PI), x.leading());
    let x = signed(x, side);
    let steep: T = flag(y.leading() > x.leading());
    let (rise, run) = (steep.mul_add(x, (one - steep) * y), steep.mul_add(y, (one - steep) * x));
    // Turn back by the nearest of three angles, which leaves a slope below 0.2.
    let high: T = flag(rise.leading() > 0.668 * run.leading());
    let middle = flag::<T>(rise.leading() > 0.199 * run.leading()) - high;
    let slope = middle.mul_add(T::from(MIDDLE_SLOPE), high);
    let turned = middle.mul_add(T::constant(MIDDLE_ANGLE), high * (half_turn * T::from(0.25)));
    let r = slope.mul_add(-run, rise) / slope.mul_add(rise, run);
    let in_octant = r.mul_add(ARCTANGENT.at(-(r * r)), turned);
    let in_quadrant = in_octant.mul_add(one - steep - steep, steep * (half_turn * T::from(0.5)));
    flag::<T>(side.is_sign_negative()).mul_add(half_turn, signed(in_quadrant, side))
}

#[inline(always)]
pub fn atan2<T: Approximation>(y: f64, x: f64) -> T {
    // Beside an infinity, only the direction is left.
    let direction = |v: f64| choose(v.is_infinite(), 1f64.copysign(v), 0.0 * v);
    let is_far = y.is_infinite() | x.is_infinite();
    let (y, x) = (choose(is_far, direction(y), y), choose(is_far, direction(x), x));
    signed(angle(T::from(y.abs()), T::from(x)), y)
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
