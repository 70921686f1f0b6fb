//! The exact value of a row, enclosed between two `f64`s.

use super::format::{Ends, Format, INWARD, OUTWARD};
use crate::eval::Op;
use crate::eval::lanes::{WordFunction, over_words};
use crate::formula::check::{Callee, MAX_OPERANDS, Source};
use crate::number::{Controls, Denorm, Rounding, Scalar};
use crate::primitive::Primitive;

/// The relative error that is granted to `libm`, whose functions are good to a few 2^-53.
const LIBRARY_ERROR: f64 = 1.0 / (1u64 << 48) as f64;

/// The values of a row's operands. Those that it lacks mean nothing.
pub type Arguments = [f64; MAX_OPERANDS];

/// A row's mathematical function.
#[derive(Clone, Copy)]
pub enum Exact {
    /// A transcendental function. It shares no code with the evaluators.
    Library(fn(f64, f64) -> f64),
    /// The row itself on `f64`, rounded down and up, and whether it gives a truth.
    Wide(WordFunction, bool),
}

impl Exact {
    /// The function of a componentwise row over floats, unless it is transcendental only in part.
    pub fn of(op: Op) -> Option<Self> {
        let form = &op.row().forms[0];
        if form.operands.iter().all(|pattern| pattern.kind.admits(Scalar::F64)) {
            let gives_truth = !form.results[0].kind.admits(Scalar::F64);
            return Some(Self::Wide(over_words(op, 0, [Scalar::F64; 3]), gives_truth));
        }
        let source = |node: u16| form.nodes[usize::from(node)].source;
        // The last step flushes the result.
        let Source::Call { operands: [value, ..], .. } = source(form.values[0]) else { return None };
        let Source::Call { callee: Callee::Primitive(index), .. } = source(value) else { return None };
        Some(Self::Library(match Primitive::ALL[usize::from(index)] {
            Primitive::Sin => |x, _| libm::sin(x),
            Primitive::Cos => |x, _| libm::cos(x),
            Primitive::Tan => |x, _| libm::tan(x),
            Primitive::Asin => |x, _| libm::asin(x),
            Primitive::Acos => |x, _| libm::acos(x),
            Primitive::Atan => |x, _| libm::atan(x),
            Primitive::Sinh => |x, _| libm::sinh(x),
            Primitive::Cosh => |x, _| libm::cosh(x),
            Primitive::Tanh => |x, _| libm::tanh(x),
            Primitive::Asinh => |x, _| libm::asinh(x),
            Primitive::Acosh => |x, _| libm::acosh(x),
            Primitive::Atanh => |x, _| libm::atanh(x),
            Primitive::Exp => |x, _| libm::exp(x),
            Primitive::Exp2 => |x, _| libm::exp2(x),
            Primitive::Log => |x, _| libm::log(x),
            Primitive::Log2 => |x, _| libm::log2(x),
            Primitive::Atan2 => libm::atan2,
            Primitive::Pow => libm::pow,
            _ => return None,
        }))
    }

    /// A range that holds the exact value, or two NaNs if there is none. A truth is 0 or 1.
    pub fn at(self, arguments: Arguments) -> Ends {
        let low = self.below(arguments);
        [low, self.above(arguments, low)]
    }

    /// The lower end of that range.
    #[inline]
    pub fn below(self, arguments: Arguments) -> f64 {
        match self {
            Self::Library(function) => {
                let value = function(arguments[0], arguments[1]);
                value * (1.0 - LIBRARY_ERROR.copysign(value))
            }
            Self::Wide(function, gives_truth) => wide(function, gives_truth, arguments, Rounding::Rtn),
        }
    }

    /// Its upper end, given the lower. A greater lower end has an upper end that is no less.
    #[inline]
    pub fn above(self, arguments: Arguments, below: f64) -> f64 {
        match self {
            Self::Library(_) => below * (1.0 + 2.0 * LIBRARY_ERROR.copysign(below)),
            Self::Wide(function, gives_truth) => wide(function, gives_truth, arguments, Rounding::Rtp),
        }
    }

    /// Like [`at`](Self::at), but the range is a float of `format` or has none inside it. `own` is the
    /// row's correctly rounded value.
    pub fn sharply_at(self, arguments: Arguments, format: &Format, own: impl Fn(Rounding) -> f64) -> Ends {
        let [low, high] = self.at(arguments);
        if matches!(self, Self::Wide(..)) || format.round([low, high], INWARD)[0] > high {
            return [low, high];
        }
        match OUTWARD.map(own) {
            [below, above] if below < above => {
                [low, high].map(|end| end.clamp(below.next_up(), above.next_down()))
            }
            same => same,
        }
    }
}

#[inline]
fn wide(function: WordFunction, gives_truth: bool, arguments: Arguments, rounding: Rounding) -> f64 {
    match function.call(arguments.map(f64::to_bits), &Controls::uniform(rounding, Denorm::Preserve)) {
        Err(_) => f64::NAN,
        Ok(word) if gives_truth => word as f64,
        Ok(word) => f64::from_bits(word),
    }
}
