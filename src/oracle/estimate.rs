//! Rounds a binary64 value, or an estimate of one, in all four directions at once.
//!
//! Floats and the midpoints between them cut the number line into cells. Every number strictly inside one
//! cell rounds alike, so an estimate settles a result if its whole error interval lies in one cell.

use super::format::Format;
use crate::{
    eval::Op,
    number::{Controls, Denorm, Rounding, Scalar, Value},
};

/// The error allowed to an estimate, in binary64 ULPs. C libraries stay within a few.
const MARGIN: u64 = 256;

/// One result for each of [`Rounding::ALL`].
pub(super) type Directions = [u64; 4];

impl Format {
    /// The cell of a finite binary64 magnitude, and whether it lies past the cell's lower end.
    ///
    /// Cell `2n` starts at the float with bits `n`. The last cell reaches from the overflow threshold up.
    #[inline]
    fn cell(self, magnitude: u64) -> (u64, bool) {
        let exponent = (magnitude >> 52) as i64 - 1023 + i64::from(self.bias());
        let significand = magnitude & ((1 << 52) - 1) | u64::from(magnitude != 0) << 52;
        let dropped = (51 - i64::from(self.fraction_bits) + (1 - exponent).max(0)).min(63);
        let cell = (((exponent - 1).max(0) as u64) << (self.fraction_bits + 1)) + (significand >> dropped);
        let last = 2 * self.infinity() - 1;
        (cell.min(last), cell > last || significand & ((1 << dropped) - 1) != 0)
    }

    #[inline]
    fn directions(self, negative: bool, (cell, inside): (u64, bool)) -> Directions {
        let (down, upper_half) = (cell >> 1, cell & 1 == 1);
        let up = down + u64::from(upper_half | inside);
        let nearest = if upper_half & (inside | (down & 1 == 1)) { up } else { down };
        if negative {
            [nearest, down, down, up].map(|x| x | self.sign_bit())
        } else {
            [nearest, down, up, down]
        }
    }

    /// The roundings of exactly `x`.
    #[inline]
    pub fn round(self, x: f64) -> Directions {
        if x.is_finite() {
            self.directions(x.is_sign_negative(), self.cell(x.abs().to_bits()))
        } else if x.is_nan() {
            [self.nan(); 4]
        } else {
            [self.infinity() | if x < 0.0 { self.sign_bit() } else { 0 }; 4]
        }
    }

    /// The roundings of a finite result that is not zero, if this estimate of it decides them.
    ///
    /// The estimate may have overflowed or underflowed. A NaN stands for itself.
    #[inline]
    pub fn settle(self, estimate: f64) -> Option<Directions> {
        if estimate.is_nan() {
            return Some([self.nan(); 4]);
        }
        let magnitude = estimate.abs().clamp(1e-100, 1e100).to_bits();
        let (cell, _) = self.cell(magnitude - MARGIN);
        (cell == self.cell(magnitude + MARGIN).0)
            .then(|| self.directions(estimate.is_sign_negative(), (cell, true)))
    }
}

// The C library's, because Rust's own are plain formulas that lose digits.
unsafe extern "C" {
    safe fn asinh(x: f64) -> f64;
    safe fn acosh(x: f64) -> f64;
    safe fn atanh(x: f64) -> f64;
}

/// A relative step that stays within the cell beside an f32, and clears the margin.
const NUDGE: f64 = 1.0 / (1u64 << 30) as f64;

/// Below this, x^2 / 2 is less than a cell's relative width, which is at least 2^-25.
const TINY: f64 = 1.0 / (1 << 14) as f64;

/// A unary f32 function, fast enough to be asked about all 2^32 operands.
///
/// The C library's binary64 function settles most of them, and MPFR the rest.
#[derive(Clone, Copy, Debug)]
pub struct Transcendental {
    op: Op,
    /// A number in the result's cell, or within the margin of the result.
    estimate: fn(f64) -> f64,
}

impl Transcendental {
    /// The trigonometric, hyperbolic, exponential and logarithmic functions, and `InverseSqrt`.
    pub const ALL: [Self; 17] = {
        const fn of(op: Op, estimate: fn(f64) -> f64) -> Transcendental {
            Transcendental { op, estimate }
        }
        // Near 0 a function hugs x or 1 too closely for any estimate. The next term of its series gives the side.
        fn near_zero(x: f64, limit: f64, side: f64, function: impl Fn(f64) -> f64) -> f64 {
            if x.abs() < TINY { limit * (1.0 + side * NUDGE) } else { function(x) }
        }
        fn exponential(x: f64, function: impl Fn(f64) -> f64) -> f64 {
            if x.abs() < NUDGE { 1.0 + NUDGE.copysign(x) } else { function(x) }
        }
        // From 10 on, 1 - tanh x is below 2^-27.
        fn tanh(x: f64) -> f64 {
            if x.abs() > 10.0 { (1.0 - NUDGE).copysign(x) } else { x.tanh() }
        }
        [
            of(Op::Sin, |x| near_zero(x, x, -1.0, f64::sin)),
            of(Op::Cos, |x| near_zero(x, 1.0, -1.0, f64::cos)),
            of(Op::Tan, |x| near_zero(x, x, 1.0, f64::tan)),
            of(Op::Asin, |x| if x.abs() > 1.0 { f64::NAN } else { near_zero(x, x, 1.0, f64::asin) }),
            of(Op::Acos, |x| if x.abs() > 1.0 { f64::NAN } else { x.acos() }),
            of(Op::Atan, |x| near_zero(x, x, -1.0, f64::atan)),
            of(Op::Sinh, |x| near_zero(x, x, 1.0, |x| x.clamp(-200.0, 200.0).sinh())),
            of(Op::Cosh, |x| near_zero(x, 1.0, 1.0, |x| x.clamp(-200.0, 200.0).cosh())),
            of(Op::Tanh, |x| near_zero(x, x, -1.0, tanh)),
            of(Op::Asinh, |x| near_zero(x, x, -1.0, |x| asinh(x))),
            of(Op::Acosh, |x| if x < 1.0 { f64::NAN } else { acosh(x) }),
            of(Op::Atanh, |x| if x.abs() > 1.0 { f64::NAN } else { near_zero(x, x, 1.0, |x| atanh(x)) }),
            of(Op::Exp, |x| exponential(x, |x| x.clamp(-200.0, 200.0).exp())),
            of(Op::Exp2, |x| exponential(x, |x| x.clamp(-200.0, 200.0).exp2())),
            of(Op::Log, |x| if x < 0.0 { f64::NAN } else { x.ln() }),
            of(Op::Log2, |x| if x < 0.0 { f64::NAN } else { x.log2() }),
            of(Op::InverseSqrt, |x| 1.0 / x.sqrt()),
        ]
    };

    /// The opcode.
    pub fn op(self) -> Op {
        self.op
    }

    /// The result's bits for each of [`Rounding::ALL`], with subnormals kept, if the estimate decides them.
    #[inline]
    pub fn estimated(self, x: f32) -> Option<[u32; 4]> {
        // Only here can a result be an exact zero or infinity.
        let special = x == 0.0 || x.abs() == 1.0 || x.is_infinite();
        let directions = if special { None } else { Format::F32.settle((self.estimate)(x.into())) };
        directions.map(|directions| directions.map(|bits| bits as u32))
    }

    /// The same from MPFR, for any operand.
    pub fn exact(self, x: f32) -> [u32; 4] {
        let operand = [Value::from_bits(Scalar::F32, x.to_bits().into())];
        Rounding::ALL.map(|rounding| {
            let results =
                super::evaluate(self.op, &operand, None, Controls::uniform(rounding, Denorm::Preserve));
            results[0].component(0).expect("these functions are defined everywhere") as u32
        })
    }
}
