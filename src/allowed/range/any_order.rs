//! Sums and products of any number of terms, in any order and grouping.
//!
//! A chain is two columns: its true value, and a weight from which the error of every order follows. The low end of
//! a weight is the number of terms, negated so that a hull keeps the greater. For a sum, the high end is the sum of
//! their magnitudes, and the marks bound the binary places that they have after the point. For a product, it is the
//! product of the magnitudes above 1.

use std::hint::select_unpredictable as pick;

use super::column::{Ranges, lane};
use super::directed::{max, min};
use super::error::Floats;
use super::operation::Latitude;
use super::real::Function;
use super::value::{Cause, Range};
use crate::allowed::format::Format;
use crate::allowed::permissions::Permissions;
use crate::eval::{Op, Signature};
use crate::number::{Rounding, Scalar};
use crate::primitive::Primitive;

/// The marks of a weight whose terms may have any number of places.
const ANY_PLACES: u8 = 0x7f;

/// A sum or product whose terms a driver may combine in any order.
#[derive(Clone)]
pub struct AnyOrder {
    pub(super) function: Function,
    floats: Floats,
    /// The relative error of one step.
    unit: f64,
    marks: u8,
}

impl AnyOrder {
    /// For `FAdd` or `FMul` on a type that they take.
    pub fn new(op: Op, ty: Scalar, latitude: Latitude) -> Self {
        let signature = Signature { operands: vec![ty.into(); 2], results: vec![ty.into()] };
        let instance = op.instantiate(signature.operands.iter().copied(), None).expect("it takes the type");
        let permissions = latitude.permissions(&instance, &signature);
        Self {
            marks: latitude.marks,
            ..Self::under(op, permissions.format(ty).expect("it is a float"), &permissions)
        }
    }

    pub(super) fn under(op: Op, format: &Format, permissions: &Permissions) -> Self {
        let primitive = if op == Op::FAdd { Primitive::Add } else { Primitive::Multiply };
        let function = Function { primitive, from: format.ty, to: format.ty };
        let steps = match permissions.declared_rounding {
            // The true value is itself known only to an f64's last place, and a formula's range is mirrored about it.
            _ if format.ty == Scalar::F64 => 4.0,
            Some(Rounding::Rte) => 0.5,
            _ => 1.0,
        };
        Self { function, floats: Floats::new(format, permissions), unit: steps * format.epsilon(), marks: 0 }
    }

    fn is_sum(&self) -> bool {
        self.function.primitive == Primitive::Add
    }

    /// The chain of one term.
    pub fn start(&self, term: &Ranges, [exact, weight]: &mut [Ranges; 2]) {
        exact.clone_from(term);
        if !self.floats.are_settled(term) {
            self.floats.settle(exact, false);
        }
        self.weigh(exact, weight);
    }

    pub(super) fn weigh(&self, term: &Ranges, weight: &mut Ranges) {
        if self.is_sum() {
            let of_sum = lane!(|[term]: [Range; 1]| {
                Range::between(pick(term.magnitude() == 0.0, 0.0, -1.0), term.magnitude().abs())
                    .marked(places(term))
            });
            weight.zip([term], of_sum);
        } else {
            weight.zip([term], lane!(|[term]: [Range; 1]| Range::between(-1.0, max(term.magnitude(), 1.0))));
        }
    }

    /// The chain with the terms of two others.
    pub fn join(&self, a: [&Ranges; 2], b: [&Ranges; 2], [exact, weight]: &mut [Ranges; 2]) {
        self.function.apply(&[a[0], b[0]], exact);
        self.join_weights([a[1], b[1]], weight);
    }

    pub(super) fn join_weights(&self, weights: [&Ranges; 2], out: &mut Ranges) {
        let is_sum = self.is_sum();
        // The bound has slack for the rounding here.
        let joined = lane!(|[a, b]: [Range; 2]| {
            let high = pick(is_sum, a.high + b.high, a.high * b.high);
            Range { low: a.low + b.low, high, notes: a.notes | b.notes }
        });
        out.zip(weights, joined);
    }

    /// Makes `result` all that any order may give, rounded or not.
    pub fn bound(&self, [exact, weight]: [&Ranges; 2], result: &mut Ranges, tag: u32) {
        result.clone_from(exact);
        self.widen(result, weight);
        if !self.is_sum() {
            // No order changes the sign of a product.
            let signed = lane!(|x: Range, [exact]: [Range; 1]| {
                let low = pick((exact.low > 0.0) & !x.is_lost(), max(x.low, 0.0), x.low);
                x.with_ends([low, pick((exact.high < 0.0) & !x.is_lost(), min(x.high, -0.0), x.high)])
            });
            result.update([exact], signed);
        }
        if !self.floats.round_outward(result) {
            self.floats.settle(result, false);
        }
        result.stamp(tag, self.marks);
    }

    /// Widens the true values by the error of any order, equally to both sides.
    pub(super) fn widen(&self, exact: &mut Ranges, weight: &Ranges) {
        let (floats, unit) = (self.floats, self.unit);
        if self.is_sum() {
            exact.update([weight], lane!(|x, [weight]| widened(floats, unit, x, weight, sum_error)));
        } else {
            exact.update([weight], lane!(|x, [weight]| widened(floats, unit, x, weight, product_error)));
        }
    }
}

/// The error of a chain before its relative part is applied.
struct Error {
    /// Whether every order is exact.
    is_zero: bool,
    /// The magnitude that the relative error is of.
    scale: f64,
    /// What underflows may add.
    absolute: f64,
}

/// The most that one underflow may lose.
#[inline(always)]
fn underflow(Floats { grid, may_flush, .. }: Floats) -> f64 {
    grid.least_normal * pick(may_flush, 1.0, grid.epsilon)
}

#[inline(always)]
fn sum_error(floats: Floats, steps: f64, x: Range, weight: Range) -> Error {
    let quantum = f64::from_bits((1023 - u64::from(weight.marks())) << 52);
    let has_room = weight.high * floats.grid.epsilon < 2.0 * quantum;
    Error {
        is_zero: (weight.marks() < ANY_PLACES) & (quantum >= underflow(floats)) & has_room,
        scale: pick(steps > 1.0, weight.high, x.magnitude()),
        // A subnormal partial sum may be flushed, or rounded if a term was not. A lone sum does so with the result.
        absolute: pick(steps > 1.0, min(steps * underflow(floats), weight.high), 0.0),
    }
}

#[inline(always)]
fn product_error(floats: Floats, steps: f64, x: Range, weight: Range) -> Error {
    let may_underflow =
        (x.least_magnitude() < 2.0 * floats.grid.least_normal * weight.high) & (x.magnitude() > 0.0);
    Error {
        is_zero: (x.low == x.high) & floats.grid.has_precision_for(x.low) & !may_underflow,
        scale: x.magnitude(),
        absolute: pick(may_underflow, steps * underflow(floats) * pick(steps > 1.0, weight.high, 1.0), 0.0),
    }
}

#[inline(always)]
fn widened(
    floats: Floats,
    unit: f64,
    x: Range,
    weight: Range,
    error: impl Fn(Floats, f64, Range, Range) -> Error,
) -> Range {
    let steps = max(-weight.low - 1.0, 0.0);
    let Error { is_zero, scale, absolute } = error(floats, steps, x, weight);
    // Up to 1.75, t + t^2 is no less than e^t - 1. The slack covers the roundings here.
    let first_order =
        pick(is_zero, 0.0, steps * unit * (1.0 + 4.0 * floats.grid.epsilon) + steps * f64::EPSILON);
    let relative = first_order.mul_add(first_order, first_order);
    let is_finite_or_nan = x.has_numbers() & !x.has_infinity();
    let error =
        pick((first_order > 0.0) & is_finite_or_nan, relative.mul_add(scale + absolute, absolute), 0.0);
    let may_cancel = (floats.rounding == Some(Rounding::Rtn)) & (x.low == 0.0);
    let wide = x.with_ends([pick(may_cancel, -0.0, x.low) - error, -(-x.high - error)]);
    let reach = pick(steps > 1.0, weight.high, x.magnitude()) * (1.0 + relative);
    let may_overflow = (reach > floats.grid.greatest) & ((steps > 1.0) | (steps > 0.0) & is_finite_or_nan);
    wide.lost_if(
        !x.is_lost() & (may_overflow | (first_order > 1.75)),
        pick(may_overflow, Cause::UNBOUNDED_STEP, Cause::UNDECIDED),
    )
}

/// The binary places that a term has after the point.
#[inline(always)]
fn places(term: Range) -> u8 {
    let (magnitude, bits) = (term.low.abs(), term.low.abs().to_bits());
    let lowest_bit =
        pick(bits << 12 == 0, magnitude, magnitude - f64::from_bits(bits & bits.wrapping_sub(1)));
    let places = (1023 - (lowest_bit.to_bits() >> 52) as i64).clamp(0, ANY_PLACES.into());
    pick(term.low == term.high, pick(magnitude == 0.0, 0, places), ANY_PLACES.into()) as u8
}
