//! The primitives over ranges, in real arithmetic: the ends only round outward in `f64`.
//!
//! A quick function of the ends serves nearly every lane. Where it cannot, it gives ends that are out of order, and
//! the lane is tried at every corner of its operands' ranges.

mod corners;
mod ends;
mod exact;

use ends::*;
pub(super) use ends::{finitely_added, moderately_multiplied};

use super::column::{Ranges, in_simd, lane};
use super::directed::{DOWN, UP, root};
use super::elementary::{self, TURNS_LIMIT, enclosed};
use super::value::{Range, merged};
use crate::allowed::format::Ends;
use crate::number::Scalar;
use crate::primitive::Primitive;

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
            _ => return self.apply_exact([a, b], out),
        };
        if !is_plain {
            self.repair([a, b, c], operands.len(), out);
        }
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
