//! The precisions in which the elementary functions are evaluated.

use std::marker::PhantomData;
use std::ops::{Add, Div, Mul, Neg, Sub};

use super::double::Double;
use crate::number::Float;
use crate::number::cpu::Cpu;

/// How close an approximation comes.
#[derive(Clone, Copy, PartialEq)]
pub enum Grade {
    /// To 2^-28, for f16.
    Coarse,
    /// To 2^-42, for f32.
    Fine,
    /// To about 2^-96.
    Precise,
}

impl Grade {
    /// The first try for results of type `F`.
    pub const fn first_for<F: Float>() -> Self {
        if F::HAS_ROOM { Self::Coarse } else { Self::Fine }
    }
}

/// A number type that approximates the reals: [`Quick`] first, [`Double`] where that is not enough.
pub trait Approximation:
    Copy
    + From<f64>
    + Neg<Output = Self>
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
{
    /// How close it comes.
    const GRADE: Grade;
    /// Below this, `x^2` is less than an eighth of the result's last place.
    const TINY: f64 = 1.0 / (1 << if matches!(Self::GRADE, Grade::Coarse) { 8 } else { 13 }) as f64;
    /// A relative step that passes no rounding boundary, but is well above the error.
    const NUDGE: f64 = Self::TINY * Self::TINY / 16.0;

    /// A constant, as precisely as this type holds it.
    fn constant(value: Double) -> Self;
    /// The nearest `f64`.
    fn leading(self) -> f64;
    /// The square root of a number that is not negative.
    fn root(self) -> Self;

    /// `self * factor + term`.
    #[inline(always)]
    fn mul_add(self, factor: Self, term: Self) -> Self {
        self * factor + term
    }
}

/// A plain `f64` on the instruction set `C`, on its way to a result of type `F`. Whether its products
/// are fused changes the estimate within its error, and so never the result.
#[derive(Clone, Copy)]
pub struct Quick<C, F>(f64, PhantomData<(C, F)>);

impl<C: Cpu, F: Float> Approximation for Quick<C, F> {
    const GRADE: Grade = Grade::first_for::<F>();

    #[inline(always)]
    fn constant(value: Double) -> Self {
        value.0.into()
    }

    #[inline(always)]
    fn leading(self) -> f64 {
        self.0
    }

    #[inline(always)]
    fn root(self) -> Self {
        self.0.sqrt().into()
    }

    #[inline(always)]
    fn mul_add(self, factor: Self, term: Self) -> Self {
        if C::FUSES { self.0.mul_add(factor.0, term.0).into() } else { self * factor + term }
    }
}

impl<C, F> From<f64> for Quick<C, F> {
    #[inline(always)]
    fn from(value: f64) -> Self {
        Self(value, PhantomData)
    }
}

impl<C, F> Neg for Quick<C, F> {
    type Output = Self;

    #[inline(always)]
    fn neg(self) -> Self {
        (-self.0).into()
    }
}

/// Implements `+`, `-`, `*` and `/` by these functions.
macro_rules! operators {
    ($ty:ty, $generics:tt, $add:expr, $sub:expr, $mul:expr, $div:expr) => {
        operators!(@one $ty, $generics, Add, add, $add);
        operators!(@one $ty, $generics, Sub, sub, $sub);
        operators!(@one $ty, $generics, Mul, mul, $mul);
        operators!(@one $ty, $generics, Div, div, $div);
    };
    (@one $ty:ty, [$($parameter:ident),*], $operator:ident, $method:ident, $body:expr) => {
        impl<$($parameter),*> std::ops::$operator for $ty {
            type Output = Self;

            #[inline]
            fn $method(self, other: Self) -> Self {
                $body(self, other).into()
            }
        }
    };
}

pub(super) use operators;

operators!(
    Quick<C, F>,
    [C, F],
    |a: Self, b: Self| a.0 + b.0,
    |a: Self, b: Self| a.0 - b.0,
    |a: Self, b: Self| a.0 * b.0,
    |a: Self, b: Self| a.0 / b.0
);
