//! Float arithmetic on Berkeley SoftFloat, and the scalar formulas built from it.

use softfloat_wrapper::{F16, F32, F64, F128, Float as SoftFloat};

use super::format::{Format, direction};
use crate::number::{Component, Controls, Mode, Rounding, Undefined};

/// The bits of `$body`, with each `$x` bound to the SoftFloat number of its bits, and `$Soft` to its type.
macro_rules! soft {
    ($format:expr, $Soft:ident, |$($x:ident),*| $body:expr) => {
        match $format.width {
            16 => soft!(@ F16, $Soft, $($x)*, $body),
            32 => soft!(@ F32, $Soft, $($x)*, $body),
            _ => soft!(@ F64, $Soft, $($x)*, $body),
        }
    };
    (@ $Type:ty, $Soft:ident, $($x:ident)*, $body:expr) => {{
        type $Soft = $Type;
        $(let $x = $Soft::from_bits($x as _);)*
        $body.to_bits().into()
    }};
}

/// An integer of at most 64 bits, signed or not, in binary128.
pub(super) fn exactly(n: i128) -> F128 {
    let unused = direction(Rounding::Rte);
    if n < 0 { F128::from_i64(n as i64, unused) } else { F128::from_u64(n as u64, unused) }
}

/// One float width under its mode. Methods flush their operands and their result.
#[derive(Clone, Copy)]
pub(super) struct Float {
    pub format: Format,
    pub mode: Mode,
}

impl Float {
    #[inline]
    pub fn new(width: u32, controls: Controls) -> Self {
        let mode = match width {
            16 => controls.f16,
            32 => controls.f32,
            _ => controls.f64,
        };
        Self { format: Format::new(width), mode }
    }

    /// A width that rounds to nearest and keeps subnormals, whatever was declared.
    pub fn plain(format: Format) -> Self {
        Self { format, mode: Mode::default() }
    }

    /// An operand as arithmetic sees it.
    #[inline]
    pub fn read(self, x: u64) -> u64 {
        self.format.flush(x, self.mode.denorm)
    }

    /// A rounded value as it is delivered.
    #[inline]
    pub fn write(self, x: u64) -> u64 {
        self.read(self.format.canonical(x))
    }

    /// An operand in binary128, which holds it exactly.
    pub fn widen(self, x: u64) -> F128 {
        let x = self.read(x);
        F128::from_bits(soft!(self.format, S, |x| x.to_f128(direction(Rounding::Rte))))
    }

    pub fn narrow(self, x: F128) -> u64 {
        let rounding = direction(self.mode.rounding);
        self.write(match self.format.width {
            16 => x.to_f16(rounding).to_bits().into(),
            32 => x.to_f32(rounding).to_bits().into(),
            _ => x.to_f64(rounding).to_bits(),
        })
    }

    /// An integer of at most 64 bits, signed or not, rounded once.
    pub fn integer(self, n: i128) -> u64 {
        self.narrow(exactly(n))
    }

    pub fn add(self, a: u64, b: u64) -> u64 {
        let (a, b) = (self.read(a), self.read(b));
        self.write(soft!(self.format, S, |a, b| a.add(b, direction(self.mode.rounding))))
    }

    pub fn sub(self, a: u64, b: u64) -> u64 {
        let (a, b) = (self.read(a), self.read(b));
        self.write(soft!(self.format, S, |a, b| a.sub(b, direction(self.mode.rounding))))
    }

    pub fn mul(self, a: u64, b: u64) -> u64 {
        let (a, b) = (self.read(a), self.read(b));
        self.write(soft!(self.format, S, |a, b| a.mul(b, direction(self.mode.rounding))))
    }

    pub fn div(self, a: u64, b: u64) -> u64 {
        let (a, b) = (self.read(a), self.read(b));
        self.write(soft!(self.format, S, |a, b| a.div(b, direction(self.mode.rounding))))
    }

    pub fn fma(self, a: u64, b: u64, c: u64) -> u64 {
        let (a, b, c) = (self.read(a), self.read(b), self.read(c));
        self.write(soft!(self.format, S, |a, b, c| a.fused_mul_add(b, c, direction(self.mode.rounding))))
    }

    pub fn sqrt(self, x: u64) -> u64 {
        let x = self.read(x);
        self.write(soft!(self.format, S, |x| x.sqrt(direction(self.mode.rounding))))
    }

    /// Rounds to a whole number in the instruction's own direction.
    pub fn whole(self, x: u64, rounding: Rounding) -> u64 {
        let x = self.read(x);
        self.write(soft!(self.format, S, |x| x.round_to_integral(direction(rounding))))
    }

    pub fn negate(self, x: u64) -> u64 {
        self.read(x) ^ self.format.sign_bit()
    }

    pub fn abs(self, x: u64) -> u64 {
        self.format.magnitude(self.read(x))
    }

    pub fn sign(self, x: u64) -> u64 {
        match self.read(x) {
            x if self.format.is_nan(x) => 0,
            x if self.format.is_zero(x) => x,
            x => self.format.sign(x) | self.format.one(),
        }
    }

    pub fn fract(self, x: u64) -> u64 {
        self.format.magnitude(self.sub(x, self.whole(x, Rounding::Rtn)))
    }

    /// The fraction and the whole part.
    pub fn modf(self, x: u64) -> [u64; 2] {
        let whole = self.whole(x, Rounding::Rtz);
        let fraction = if self.format.is_infinite(x) { 0 } else { self.abs(self.sub(x, whole)) };
        [self.write(self.format.sign(x) | fraction), whole]
    }

    /// Whether neither operand is NaN and `test` holds between them.
    #[inline]
    pub fn ordered(self, a: u64, test: impl Fn(&i64, &i64) -> bool, b: u64) -> bool {
        !self.either_nan(a, b) & test(&self.format.rank(self.read(a)), &self.format.rank(self.read(b)))
    }

    /// Whether either operand is NaN or `test` holds between them.
    #[inline]
    pub fn unordered(self, a: u64, test: impl Fn(&i64, &i64) -> bool, b: u64) -> bool {
        self.either_nan(a, b) | self.ordered(a, test, b)
    }

    #[inline]
    fn either_nan(self, a: u64, b: u64) -> bool {
        self.format.is_nan(a) | self.format.is_nan(b)
    }

    /// `a` if `test` holds, with -0 below +0, and else `b`; but a NaN loses to a number.
    #[inline]
    pub fn pick(self, a: u64, test: impl Fn(&i64, &i64) -> bool, b: u64) -> u64 {
        let format = self.format;
        let rank = |x| format.rank(self.read(x)) - i64::from(format.sign(x) != 0);
        self.write(if format.is_nan(b) | (!format.is_nan(a) & test(&rank(a), &rank(b))) { a } else { b })
    }

    pub fn clamp(self, x: u64, low: u64, high: u64) -> Component {
        if self.ordered(low, i64::gt, high) {
            return Err(Undefined::BoundsReversed);
        }
        Ok(self.pick(self.pick(x, i64::gt, low), i64::lt, high))
    }

    #[inline]
    pub fn step(self, edge: u64, x: u64) -> u64 {
        if self.ordered(x, i64::lt, edge) { 0 } else { self.format.one() }
    }

    pub fn smooth_step(self, edge0: u64, edge1: u64, x: u64) -> Component {
        if self.ordered(edge0, i64::ge, edge1) {
            return Err(Undefined::EdgesReversed);
        }
        let t = self.clamp(self.div(self.sub(x, edge0), self.sub(edge1, edge0)), 0, self.format.one())?;
        Ok(self.mul(self.mul(t, t), self.sub(self.integer(3), self.mul(self.integer(2), t))))
    }

    pub fn mix(self, x: u64, y: u64, a: u64) -> u64 {
        self.add(self.mul(x, self.sub(self.format.one(), a)), self.mul(y, a))
    }
}
