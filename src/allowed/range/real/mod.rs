//! The primitives over ranges, in real arithmetic: the ends only round outward in `f64`.
//!
//! A quick function of the ends serves nearly every lane. Where it cannot, it gives ends that are out of order, and
//! the lane is tried at every corner of its operands' ranges.

use std::f64::consts::FRAC_1_PI;
use std::hint::select_unpredictable as pick;

use arrayvec::ArrayVec;

use super::column::{Ranges, in_simd, lane};
use super::directed::{DOWN, UP, fused, greater, inverse_root, lesser, max, product, quotient, root, sum};
use super::elementary::{self, TURNS_LIMIT, enclosed};
use super::value::{Cause, Range, merged};
use crate::allowed::format::{Ends, Format, OUTWARD, power_of_two};
use crate::number::{Rounding, Scalar, Undefined};
use crate::primitive::{self, Primitive};

/// The ends by which a quick function gives up.
const UNSURE: Ends = [1.0, 0.0];

/// A primitive with the types of its first operand and its result.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Function {
    pub primitive: Primitive,
    pub from: Scalar,
    pub to: Scalar,
}

impl Function {
    /// Whether [`apply`](Self::apply) takes it, or it only moves a value.
    pub fn is_known(self) -> bool {
        use Primitive::*;
        match self.primitive {
            And | Or | Xor => self.to == Scalar::Bool,
            SignExtend => self.from.width() <= self.to.width(),
            Reinterpret => self.from == self.to,
            FractionOf | ExponentOf | Plus | Minus | Times | TimesHigh | Quotient | ShiftLeft
            | ShiftRight | SignedShiftRight | CountOnes | LeadingZeros | ReverseBits => false,
            _ => true,
        }
    }

    /// Whether it gives its first operand, as a number.
    pub fn is_identity(self) -> bool {
        use Primitive::*;
        matches!(self.primitive, Flush | Convert | SignedToFloat | SignExtend | Reinterpret)
    }

    /// Makes `out` the range of its true values.
    pub fn apply(self, operands: &[&Ranges], out: &mut Ranges) {
        use Primitive::*;
        let [a, b, c] = [0, 1, 2].map(|index| operands[index.min(operands.len() - 1)]);
        let modulus = power_of_two(self.from.width() as i32);
        out.resize(a.len());
        macro_rules! unary {
            ($name:ident) => {
                at_ends(a, out, lane!(|x| elementary::$name(x)))
            };
        }
        let is_plain = match self.primitive {
            Add => quick([a, b], out, lane!(|[a, b]| added(a, b))),
            Multiply => {
                quick([a, b], out, lane!(|[a, b]| simply_multiplied(a, b)))
                    || quick([a, b], out, lane!(|[a, b]| multiplied(a, b)))
            }
            Divide => quick([a, b], out, lane!(|[a, b]| divided(a, b))),
            FusedMultiplyAdd => quick([a, b, c], out, lane!(|[a, b, c]| multiplied_and_added(a, b, c))),
            SquareRoot => quick([a], out, lane!(|[x]| [root(x.low, DOWN), root(x.high, UP)])),
            InverseSquareRoot => quick([a], out, lane!(|[x]| inverse_rooted(x))),
            Remainder => quick([a, b], out, lane!(|[x, y]| remainder(x, y))),
            Scale => quick([a, b], out, lane!(|_| UNSURE)),
            Pow => quick([a, b], out, lane!(|[x, y]| power(x, y))),
            Atan2 => quick([a, b], out, lane!(|[y, x]| angle(y, x))),
            Sin | Cos | Tan => {
                match self.primitive {
                    Sin => unary!(sin),
                    Cos => unary!(cos),
                    _ => unary!(tan),
                }
                let wave = Wave::of(self.primitive);
                let ends = lane!(|x: Range, own| unless(x.magnitude() >= TURNS_LIMIT, wave.over(x, own)));
                out.update_testing([a], lane!(|own: Range, [x]| x.with_ends(ends(x, own))), is_plain)
            }
            Asin | Acos | Atan | Sinh | Cosh | Tanh | Asinh | Acosh | Atanh | Exp | Exp2 | Log | Log2 => {
                match self.primitive {
                    Asin => unary!(asin),
                    Acos => unary!(acos),
                    Atan => unary!(atan),
                    Sinh => unary!(sinh),
                    Cosh => unary!(cosh),
                    Tanh => unary!(tanh),
                    Asinh => unary!(asinh),
                    Acosh => unary!(acosh),
                    Atanh => unary!(atanh),
                    Exp => unary!(exp),
                    Exp2 => unary!(exp2),
                    Log => unary!(log),
                    _ => unary!(log2),
                }
                match self.primitive {
                    turning @ (Acos | Cosh | Tanh) => {
                        out.update_testing([a], lane!(|own, [x]| monotonic(turning, x, own)), is_plain)
                    }
                    _ => {
                        out.update_testing([a], lane!(|own, [x]| x.with_ends(enclosed(own.ends()))), is_plain)
                    }
                }
            }
            _ => return self.apply_exact([a, b], modulus, out),
        };
        if !is_plain {
            self.repair([a, b, c], operands.len(), out);
        }
    }

    /// The primitives that never round, each of which has a function for all ranges.
    fn apply_exact(self, [a, b]: [&Ranges; 2], modulus: f64, out: &mut Ranges) {
        use Primitive::*;
        macro_rules! binary {
            (|$a:ident, $b:pat_param| $range:expr) => {
                out.zip(
                    [a, b],
                    lane!(|[$a, other]: [Range; 2]| {
                        let $b = other;
                        $range.depending_on($a).depending_on(other)
                    }),
                )
            };
        }
        match self.primitive {
            FlipSign => out.zip([a], lane!(|[x]: [Range; 1]| x.negated())),
            ClearSign => binary!(|x, _| absolute(x)),
            WithSign => binary!(|x, sign| with_sign(x, sign)),
            Minimum => binary!(|a, b| minimum(a, b)),
            Maximum => binary!(|a, b| minimum(a.negated(), b.negated()).negated()),
            RoundEven => binary!(|x, _| x.with_ends([x.low.round_ties_even(), x.high.round_ties_even()])),
            Floor => binary!(|x, _| x.with_ends([x.low.floor(), x.high.floor()])),
            Ceil => binary!(|x, _| x.with_ends([x.low.ceil(), x.high.ceil()])),
            Trunc => binary!(|x, _| x.with_ends([x.low.trunc(), x.high.trunc()])),
            IsNan => binary!(|x, _| Range::truth(x.may_be_nan(), x.has_numbers())),
            IsInfinite => binary!(|x, _| Range::truth(x.has_infinity(), !(x.is_point() & x.has_infinity()))),
            Less | SignedBelow => binary!(|a, b| compared(a, b, a.low < b.high, a.high >= b.low)),
            AtMost => binary!(|a, b| compared(a, b, a.low <= b.high, a.high > b.low)),
            Equal | Same => binary!(|a, b| equal(a, b)),
            Xor => binary!(|a, b| Range::truth(equal(a, b).low == 0.0, equal(a, b).high == 1.0)),
            Below => binary!(|a, b| {
                let (a, b) = (unsigned(a, modulus), unsigned(b, modulus));
                Range::truth(a.low < b.high, a.high >= b.low)
            }),
            UnsignedToFloat => binary!(|x, _| unsigned(x, modulus)),
            FloatToSigned | FloatToUnsigned => {
                let (half, is_signed) =
                    (power_of_two(self.to.width() as i32 - 1), self.primitive == FloatToSigned);
                binary!(|x, _| truncated(x, half, is_signed))
            }
            ScaleOverflows => {
                let top = Format::of(self.from).map_or(0, |format| libm::frexp(format.greatest()).1);
                let overflows =
                    move |x: f64, by: f64| by + f64::from(libm::frexp(x).1.max(0)) > f64::from(top);
                binary!(|x, by| Range::truth(
                    overflows(x.magnitude(), by.high) || x.has_infinity() && !x.is_point(),
                    !overflows(x.least_magnitude(), by.low),
                ))
            }
            _ => unreachable!("the graph calls only known functions, and does the moves itself"),
        }
    }

    /// Settles the lanes with a lost or NaN operand, and those that the quick function left.
    #[inline(never)]
    fn repair(self, operands: [&Ranges; 3], arity: usize, out: &mut Ranges) {
        use Primitive::*;
        let is_power = self.primitive == Pow;
        let has_domain = matches!(self.primitive, SquareRoot | InverseSquareRoot | Log | Log2)
            || matches!(self.primitive, Asin | Acos | Acosh | Atanh);
        let repaired = lane!(|own: Range, [a, b, c]: [Range; 3]| {
            let is_outside = own.low.is_nan() & own.high.is_nan() & has_domain & !a.has_zero();
            // A power of 1, or to 0, is 1 although the other operand is NaN.
            let keeps_nan = !(is_power & (b.has_zero() | absolute(a).covers(Range::between(1.0, 1.0))));
            let is_nan = is_outside | keeps_nan & !(a.has_numbers() & b.has_numbers() & c.has_numbers());
            let own = Range::select(is_nan, own.with_ends(Range::NAN.ends()).with_nan(true), own);
            own.depending_on(a).depending_on(b).depending_on(c)
        });
        let is_settled = lane!(|range: Range| range.has_numbers()
            | (range.low - range.high == f64::INFINITY) & range.may_be_nan());
        if out.update_testing(operands, repaired, is_settled) {
            return;
        }
        for index in 0..out.len() {
            if !is_settled(out.get(index)) {
                let ranges = operands.map(|operand| operand.get(index));
                out.set(index, ranges.into_iter().fold(self.slowly(&ranges[..arity]), Range::depending_on));
            }
        }
    }

    fn slowly(self, operands: &[Range]) -> Range {
        let x = operands[0];
        let function = match self.primitive {
            Primitive::Sin => libm::sin,
            Primitive::Cos => libm::cos,
            Primitive::Tan => libm::tan,
            Primitive::Remainder if !operands.iter().all(|operand| operand.is_point()) => {
                return Range::EMPTY.lost_if(true, Cause::UNDECIDED);
            }
            _ => return self.at_corners(operands, [0.0; 3], 0),
        };
        if x.is_one_special() {
            return Range::NAN;
        }
        let ends = [x.low.max(f64::MIN), x.high.min(f64::MAX)].map(function);
        x.with_ends(Wave::of(self.primitive).over(x, x.with_ends(ends))).with_nan(!x.is_finite())
    }

    /// The values for every choice of the operands from `index` on. Each function that comes here is monotonic in
    /// each operand between -1, the zeros and 1, so its extremes are at those or at the ends.
    fn at_corners(self, operands: &[Range], mut point: [f64; 3], index: usize) -> Range {
        let Some(&range) = operands.get(index) else {
            let [low, high] = self.at(point);
            return if low.is_nan() { Range::NAN } else { Range::between(low, high) };
        };
        let mut values = ArrayVec::<f64, 9>::from_iter(range.may_be_nan().then_some(f64::NAN));
        values.extend(range.has_numbers().then_some(range.low));
        if range.has_numbers() && range.low.to_bits() != range.high.to_bits() {
            let inner = [-1.0, (-1f64).next_up(), -0.0, 0.0, 1f64.next_down(), 1.0, range.high];
            values.extend(inner.into_iter().filter(|&value| range.covers(Range::point(value))));
        }
        values.into_iter().fold(Range::EMPTY, |whole, value| {
            point[index] = value;
            whole.hull(self.at_corners(operands, point, index + 1))
        })
    }

    /// The true value at one point, or two NaNs if there is none.
    fn at(self, [a, b, c]: [f64; 3]) -> Ends {
        use Primitive::*;
        let directed = |function: &dyn Fn(Rounding) -> f64| match OUTWARD.map(function) {
            // Rounding down makes a sum that cancels -0.
            [low, high] if low == high => [high; 2],
            ends => ends,
        };
        let value = match self.primitive {
            Add => return directed(&|rounding| primitive::add(a, b, rounding)),
            Multiply => return directed(&|rounding| primitive::multiply(a, b, rounding)),
            Divide => return directed(&|rounding| primitive::divide(a, b, rounding)),
            FusedMultiplyAdd => {
                return directed(&|rounding| primitive::fused_multiply_add(a, b, c, rounding));
            }
            SquareRoot => return directed(&|rounding| primitive::square_root(a, rounding)),
            InverseSquareRoot => return directed(&|rounding| primitive::inverse_square_root(a, rounding)),
            Scale => return directed(&|rounding| primitive::scale(a, b as i32 as u32, rounding)),
            Remainder => return [primitive::remainder(a, b, Rounding::Rte); 2],
            Pow => elementary::any_pow(a, b),
            Atan2 => elementary::atan2(a, b),
            Asin => elementary::asin(a),
            Acos => elementary::acos(a),
            Acosh => elementary::acosh(a),
            Atanh => elementary::atanh(a),
            Log => elementary::log(a),
            Log2 => elementary::log2(a),
            _ => unreachable!("the other functions have a value everywhere"),
        };
        enclosed([value; 2])
    }
}

#[inline(always)]
fn is_plain(range: Range) -> bool {
    range.has_numbers() & !range.may_be_nan()
}

/// Gives `out` these ends and the operands' notes, and says whether no lane needs repair.
fn quick<const K: usize>(
    operands: [&Ranges; K],
    out: &mut Ranges,
    ends: impl Fn([Range; K]) -> Ends,
) -> bool {
    let range = lane!(|_, ranges: [Range; K]| {
        let notes = if K > 1 { merged(ranges[0].notes, ranges[K - 1].notes) } else { ranges[0].notes };
        let notes = if K > 2 { merged(notes, ranges[K / 2].notes) } else { notes };
        Range { notes, ..Range::EMPTY }.with_ends(ends(ranges))
    });
    out.update_testing(operands, range, is_plain)
}

/// Gives `out` the values of a function at the ends of `x`. Points take half the work.
fn at_ends(x: &Ranges, out: &mut Ranges, function: impl Fn(f64) -> f64 + Copy) {
    let ((from_low, from_high, _), (low, high, _)) = (x.parts(), out.parts_mut());
    let each = |from: &[f64], to: &mut [f64]| {
        in_simd(lane!(|| {
            for (to, &from) in to.iter_mut().zip(from) {
                *to = function(from);
            }
        }))
    };
    each(from_low, low);
    if are_points(x) { high.copy_from_slice(low) } else { each(from_high, high) }
}

fn are_points(x: &Ranges) -> bool {
    Ranges::all([x], lane!(|[x]: [Range; 1]| x.is_point() | !x.has_numbers()))
}

/// The range of a function that turns at most at zero, from its values at the ends of `x`.
#[inline(always)]
fn monotonic(primitive: Primitive, x: Range, values: Range) -> Range {
    let is_reversed = (primitive == Primitive::Acos) | (primitive == Primitive::Cosh) & (-x.low > x.high);
    let (low, high) =
        (pick(is_reversed, values.high, values.low), pick(is_reversed, values.low, values.high));
    let [low, high] = enclosed([pick((primitive == Primitive::Cosh) & x.has_zero(), 1.0, low), high]);
    let is_limit = (primitive == Primitive::Tanh) & x.is_one_special();
    x.with_ends([pick(is_limit, values.low, low), pick(is_limit, values.high, high)])
}

/// Where a circular function has its extremes or poles.
#[derive(Clone, Copy)]
struct Wave {
    /// The number of half turns that brings them to whole numbers, with a peak at 0.
    phase: f64,
    has_poles: bool,
}

impl Wave {
    fn of(primitive: Primitive) -> Self {
        Self {
            phase: if primitive == Primitive::Cos { 0.0 } else { -0.5 },
            has_poles: primitive == Primitive::Tan,
        }
    }

    /// Its range over `x`, from its values at the ends.
    #[inline(always)]
    fn over(self, x: Range, values: Range) -> Ends {
        let [low, high] = enclosed([lesser(values.low, values.high), greater(values.low, values.high)]);
        let margin = (x.magnitude() + 1.0) * f64::EPSILON;
        let first = (x.low.mul_add(FRAC_1_PI, self.phase) - margin).ceil();
        let last = (x.high.mul_add(FRAC_1_PI, self.phase) + margin).floor();
        let turns = (first <= last) & (x.low != x.high);
        let (has_both, starts_high) = (self.has_poles | (first < last), (0.5 * first).floor() == 0.5 * first);
        let extreme = pick(self.has_poles, f64::INFINITY, 1.0);
        [
            pick(turns & (has_both | !starts_high), lesser(-extreme, low), low),
            pick(turns & (has_both | starts_high), max(extreme, high), high),
        ]
    }
}

#[inline(always)]
fn unless(is_unsure: bool, [low, high]: Ends) -> Ends {
    [pick(is_unsure, UNSURE[0], low), pick(is_unsure, UNSURE[1], high)]
}

#[inline(always)]
fn added(a: Range, b: Range) -> Ends {
    let may_cancel_infinities = (a.low + b.high).is_nan() | (a.high + b.low).is_nan();
    unless(may_cancel_infinities, [sum(a.low, b.low, DOWN), sum(a.high, b.high, UP)])
}

#[inline(always)]
fn least_product(a: Range, b: f64) -> f64 {
    product(pick(b.is_sign_negative(), a.high, a.low), b, DOWN)
}

#[inline(always)]
fn multiplied(a: Range, b: Range) -> Ends {
    let may_be_nan = a.least_magnitude() * b.magnitude() + a.magnitude() * b.least_magnitude();
    let low = lesser(least_product(a, b.low), least_product(a, b.high));
    let high = -lesser(least_product(a, -b.low), least_product(a, -b.high));
    unless(may_be_nan.is_nan(), [low, high])
}

#[inline(always)]
fn divided(a: Range, b: Range) -> Ends {
    let is_negative = b.low.is_sign_negative();
    let (a, b) = (Range::select(is_negative, a.negated(), a), Range::select(is_negative, b.negated(), b));
    let low = quotient(a.low, pick(a.low.is_sign_negative(), b.low, b.high), DOWN);
    let high = quotient(a.high, pick(a.high.is_sign_negative(), b.high, b.low), UP);
    let may_be_nan = a.has_infinity() & b.has_infinity() | a.has_zero() & b.has_zero();
    unless(may_be_nan | b.low.is_sign_negative(), [low, high])
}

/// The same where `b` has one sign and nothing is infinite, which takes half the work.
#[inline(always)]
fn simply_multiplied(a: Range, b: Range) -> Ends {
    let is_negative = b.low.is_sign_negative();
    let (least, greatest) = (pick(is_negative, a.high, a.low), pick(is_negative, a.low, a.high));
    let low = product(least, pick(least.is_sign_negative(), b.high, b.low), DOWN);
    let high = product(greatest, pick(greatest.is_sign_negative(), b.low, b.high), UP);
    let is_simple = (is_negative == b.high.is_sign_negative()) & (high - low < f64::INFINITY);
    unless(!is_simple, [low, high])
}

#[inline(always)]
fn multiplied_and_added(a: Range, b: Range, c: Range) -> Ends {
    let product = a.with_ends(multiplied(a, b));
    let [low, high] = unless(!product.has_numbers(), added(product, c));
    // On points, two roundings would not be sharp.
    let is_blunt = a.is_point() & b.is_point() & c.is_point() & (product.low != product.high);
    let ((below, is_sure), (above, _)) = (fused(a.low, b.low, c.low, DOWN), fused(a.low, b.low, c.low, UP));
    unless(is_blunt & !is_sure, [pick(is_blunt, below, low), pick(is_blunt, above, high)])
}

#[inline(always)]
fn inverse_rooted(x: Range) -> Ends {
    let ((low, low_is_sure), (high, high_is_sure)) = (inverse_root(x.high, DOWN), inverse_root(x.low, UP));
    unless(!(low_is_sure & high_is_sure) | (low > high), [low, high])
}

#[inline(always)]
fn remainder(x: Range, y: Range) -> Ends {
    let whole = quotient(x.low.abs(), y.low.abs(), DOWN).floor();
    let rest = (-whole).mul_add(y.low.abs(), x.low.abs()).copysign(x.low);
    unless(!(x.is_point() & y.is_point() & (whole < 1e15)), [rest; 2])
}

/// A negative `x` counts by its magnitude.
#[inline(always)]
fn power(x: Range, y: Range) -> Ends {
    let (x, grows, rises) = (absolute(x), y.low >= 0.0, x.least_magnitude() >= 1.0);
    let low = elementary::pow(pick(grows, x.low, x.high), pick(rises, y.low, y.high));
    let high = elementary::pow(pick(grows, x.high, x.low), pick(rises, y.high, y.low));
    let is_monotonic = (grows | (y.high <= 0.0)) & (rises | (x.high <= 1.0));
    unless(!(is_monotonic & x.is_finite() & y.is_finite() & (x.low > 0.0)), enclosed([low, high]))
}

#[inline(always)]
fn least_angle(y: Range, x: Range) -> f64 {
    let x = pick(y.low.is_sign_negative(), x.low, x.high);
    elementary::atan2(pick(x.is_sign_negative(), y.high, y.low), x)
}

#[inline(always)]
fn angle(y: Range, x: Range) -> Ends {
    let crosses_cut = y.low.is_sign_negative() & y.high.is_sign_positive() & x.low.is_sign_negative();
    unless(crosses_cut, enclosed([least_angle(y, x), -least_angle(y.negated(), x)]))
}

#[inline(always)]
fn absolute(x: Range) -> Range {
    Range::select(x.has_numbers(), x.with_ends([x.least_magnitude().abs(), x.magnitude().abs()]), x)
}

#[inline(always)]
fn with_sign(x: Range, sign: Range) -> Range {
    let (positive, negative) = (absolute(x), absolute(x).negated());
    let may_be_positive = sign.high.is_sign_positive() | sign.may_be_nan();
    let may_be_negative = sign.low.is_sign_negative() | sign.may_be_nan();
    Range::select(may_be_positive, positive, negative).hull(Range::select(
        may_be_negative,
        negative,
        positive,
    ))
}

/// The lesser operand, or the one that is a number.
#[inline(always)]
fn minimum(a: Range, b: Range) -> Range {
    let both = pick(a.has_numbers() & b.has_numbers(), lesser(a.high, b.high), f64::NEG_INFINITY);
    let alone = greater(pick(b.may_be_nan(), a.high, both), pick(a.may_be_nan(), b.high, both));
    Range::between(lesser(a.low, b.low), greater(both, alone)).with_nan(a.may_be_nan() & b.may_be_nan())
}

/// An ordered comparison, given what it may come to on the operands' numbers.
#[inline(always)]
fn compared(a: Range, b: Range, may_hold: bool, may_fail: bool) -> Range {
    Range::truth(may_hold & a.has_numbers() & b.has_numbers(), may_fail | a.may_be_nan() | b.may_be_nan())
}

#[inline(always)]
fn equal(a: Range, b: Range) -> Range {
    compared(a, b, (a.low <= b.high) & (b.low <= a.high), (a.low != b.high) | (b.low != a.high))
}

/// The unsigned values of an integer.
#[inline(always)]
fn unsigned(x: Range, modulus: f64) -> Range {
    let wrapped = Range::between(sum(x.low, modulus, DOWN), sum(x.high, modulus, UP));
    let either = Range::between(0.0, sum(-1.0, modulus, UP));
    Range::select(x.low >= 0.0, x, Range::select(x.high < 0.0, wrapped, either))
}

/// The whole part as an integer that has `half` values without its top bit.
#[inline(always)]
fn truncated(x: Range, half: f64, is_signed: bool) -> Range {
    let (low, high, least) = (x.low.trunc() + 0.0, x.high.trunc() + 0.0, pick(is_signed, -half, 0.0));
    let fits = !x.may_be_nan() & (low >= least) & (high < least + 2.0 * half);
    let wrapped = Range::between(low - 2.0 * half, high - 2.0 * half);
    let either = Range::between(-half, sum(half, -1.0, UP));
    Range::select(high < half, Range::between(low, high), Range::select(low >= half, wrapped, either))
        .lost_if(!fits, Cause::undefined(Undefined::ConversionRange))
}
