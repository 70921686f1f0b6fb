//! Exact results from MPFR, rounded once by SoftFloat.

use std::cmp::Ordering;

use rug::float::{Constant, Round};
use softfloat_wrapper::{F128, Float as _};

use super::{
    float::Float,
    format::{Format, direction},
};
use crate::number::{Component, Rounding, Undefined};

/// An MPFR number.
pub(super) type Real = rug::Float;

/// More than two bits above binary64, so that rounding to odd here and again to a format is one rounding.
const PRECISION: u32 = 64;

/// Exponents past this overflow or underflow every format alike.
const EXPONENT_LIMIT: i32 = 4000;

/// `function(x)` rounded to odd: truncated, with its last bit set if anything was lost.
fn round_to_odd(mut x: Real, function: impl FnOnce(&mut Real, Round) -> Ordering) -> F128 {
    let inexact = function(&mut x, Round::Zero) != Ordering::Equal;
    let fields = |exponent: i32, fraction: u128| ((exponent + 16383) as u128) << 112 | fraction;
    let magnitude = match x.get_exp().zip(x.get_significand()) {
        Some((exponent, significand)) => {
            let fraction = u128::from(significand.to_u64_wrapping() << 1) << 48 | u128::from(inexact);
            fields((exponent - 1).clamp(-EXPONENT_LIMIT, EXPONENT_LIMIT), fraction)
        }
        None if x.is_nan() => fields(16384, 1 << 111),
        None if x.is_infinite() => fields(16384, 0),
        None if inexact => fields(-EXPONENT_LIMIT, 0),
        None => 0,
    };
    F128::from_bits(u128::from(x.is_sign_negative()) << 127 | magnitude)
}

impl Float {
    /// An operand's value.
    pub fn value(self, x: u64) -> f64 {
        f64::from_bits(self.widen(x).to_f64(direction(Rounding::Rte)).to_bits())
    }

    fn real(self, x: u64) -> Real {
        Real::with_val(PRECISION, self.value(x))
    }

    /// `function(x)`, correctly rounded.
    pub fn apply(self, x: u64, function: impl FnOnce(&mut Real, Round) -> Ordering) -> u64 {
        self.narrow(round_to_odd(self.real(x), function))
    }

    /// MPFR gives +inf for -0, where GLSL keeps the sign.
    pub fn inverse_sqrt(self, x: u64) -> u64 {
        match self.read(x) {
            x if self.format.is_zero(x) => x | self.format.infinity(),
            x => self.apply(x, Real::recip_sqrt_round),
        }
    }

    /// GLSL's domain leaves out 1 and -1.
    pub fn atanh(self, x: u64) -> u64 {
        if self.abs(x) == self.format.one() { self.format.nan() } else { self.apply(x, Real::atanh_round) }
    }

    pub fn pow(self, x: u64, y: u64) -> Component {
        if self.ordered(x, i64::lt, 0) || (self.ordered(x, i64::eq, 0) && self.ordered(y, i64::le, 0)) {
            return Err(Undefined::PowDomain);
        }
        Ok(self.apply(x, |x, round| rug::ops::PowAssignRound::pow_assign_round(x, &self.real(y), round)))
    }

    pub fn atan2(self, y: u64, x: u64) -> Component {
        if self.ordered(y, i64::eq, 0) && self.ordered(x, i64::eq, 0) {
            return Err(Undefined::AngleOfOrigin);
        }
        Ok(self.apply(y, |y, round| y.atan2_round(&self.real(x), round)))
    }

    /// The remainder with the sign of `x`. It is always exact.
    pub fn rem(self, x: u64, y: u64) -> Component {
        if self.ordered(y, i64::eq, 0) {
            return Err(Undefined::RemainderByZero);
        }
        Ok(self.apply(x, |x, round| rug::ops::RemAssignRound::rem_assign_round(x, &self.real(y), round)))
    }

    /// The remainder with the sign of `y`.
    pub fn modulo(self, x: u64, y: u64) -> Component {
        // The remainder on the way is no result, so it is not flushed.
        let format = self.format;
        let (x, y) = (self.read(x), self.read(y));
        let unflushed =
            Self { format, mode: crate::number::Mode { denorm: Default::default(), ..self.mode } };
        Ok(self.write(match unflushed.rem(x, y)? {
            remainder if format.is_zero(remainder) => format.sign(y),
            remainder if format.sign(remainder) == format.sign(y) => remainder,
            remainder => unflushed.add(remainder, y),
        }))
    }

    pub fn ldexp(self, x: u64, exponent: i128) -> Component {
        let limit = self.format.bias() + 1;
        let shift = exponent.clamp((-EXPONENT_LIMIT).into(), EXPONENT_LIMIT.into()) as i32;
        let product = self.real(x) << shift;
        if shift > limit || product.get_exp().is_some_and(|exponent| exponent > limit) {
            return Err(Undefined::ExponentRange);
        }
        Ok(self.narrow(round_to_odd(product, |_, _| Ordering::Equal)))
    }

    /// The significand, in [0.5, 1), and the exponent.
    pub fn frexp(self, x: u64) -> Result<(u64, i32), Undefined> {
        if !self.format.is_finite(x) {
            return Err(Undefined::NotFinite);
        }
        let exponent = self.real(x).get_exp().unwrap_or(0);
        Ok((self.narrow(round_to_odd(self.real(x) >> exponent, |_, _| Ordering::Equal)), exponent))
    }

    pub fn radians(self, degrees: u64) -> u64 {
        self.mul(degrees, nearest(self.format, Real::with_val(PRECISION, Constant::Pi) / 180))
    }

    pub fn degrees(self, radians: u64) -> u64 {
        self.mul(radians, nearest(self.format, 180 / Real::with_val(PRECISION, Constant::Pi)))
    }
}

/// An irrational constant, rounded to nearest.
fn nearest(format: Format, constant: Real) -> u64 {
    Float::plain(format).narrow(round_to_odd(constant, |_, _| Ordering::Less))
}
