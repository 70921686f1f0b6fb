//! The lanes that a quick function of the ends cannot serve.

use arrayvec::ArrayVec;

use super::Function;
use super::ends::Wave;
use super::exact::absolute;
use crate::allowed::format::{Ends, OUTWARD};
use crate::allowed::range::column::{Ranges, lane};
use crate::allowed::range::elementary::{self, enclosed};
use crate::allowed::range::value::{Cause, Range};
use crate::number::Rounding;
use crate::primitive::{self, Primitive};

impl Function {
    /// Settles the lanes with a lost or NaN operand, and those that the quick function left.
    #[inline(never)]
    pub(super) fn repair(self, operands: [&Ranges; 3], arity: usize, out: &mut Ranges) {
        use Primitive::*;
        let is_power = self.primitive == Pow;
        let has_domain = matches!(self.primitive, SquareRoot | InverseSquareRoot | Log | Log2)
            || matches!(self.primitive, Asin | Acos | Acosh | Atanh);
        // The value at zero, for a function that starts there and rises.
        let (starts_at_zero, least) = match self.primitive {
            SquareRoot => (true, -0.0),
            Log | Log2 => (true, f64::NEG_INFINITY),
            _ => (false, 0.0),
        };
        let repaired = lane!(|own: Range, [a, b, c]: [Range; 3]| {
            let is_cut = starts_at_zero & (a.low < 0.0) & (a.high >= 0.0);
            let own = Range::select(is_cut, own.with_ends([least, own.high]).with_nan(true), own);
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
