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
use super::operation::{Latitude, Scratch};
use super::real::Function;
use super::simple::{self, Arithmetic, Simple};
use super::value::{Cause, Range, stamped};
use crate::allowed::format::Format;
use crate::allowed::permissions::Permissions;
use crate::eval::{Op, Signature};
use crate::number::{Rounding, Scalar};
use crate::primitive::Primitive;

/// The marks of a weight whose terms may have any number of places.
const ANY_PLACES: u8 = 0x7f;

/// Evaluates `$work` with a constant that says whether an [`AnyOrder`] is a sum, so that no loop asks.
macro_rules! by_kind {
    ($order:expr, $is_sum:ident => $work:expr) => {
        if $order.function.primitive == Primitive::Add {
            const $is_sum: bool = true;
            $work
        } else {
            const $is_sum: bool = false;
            $work
        }
    };
}

/// One side of a sum or a product.
#[derive(Clone, Copy)]
pub enum Terms<'a> {
    One(&'a Ranges),
    Chain([&'a Ranges; 2]),
}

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

    /// The chain of one term.
    pub fn start(&self, term: &Ranges, [exact, weight]: &mut [Ranges; 2]) {
        exact.clone_from(term);
        if !self.floats.are_settled(term) {
            self.floats.settle(exact, false);
        }
        self.weigh(exact, weight);
    }

    pub(super) fn weigh(&self, term: &Ranges, weight: &mut Ranges) {
        by_kind!(self, IS_SUM => weight.zip([term], lane!(|[term]| weight_of::<IS_SUM>(term))));
    }

    /// The chain with the terms of both sides.
    pub fn join(&self, a: Terms, b: Terms, chain: &mut [Ranges; 2], scratch: &mut Scratch) {
        use Terms::*;
        match (a, b) {
            (One(a), One(b)) => self.join_columns([a, b], chain, scratch),
            (Chain(a), One(b)) | (One(b), Chain(a)) => self.join_columns([a[0], b, a[1]], chain, scratch),
            (Chain(a), Chain(b)) => self.join_columns([a[0], b[0], a[1], b[1]], chain, scratch),
        }
    }

    /// The columns are the values of the two sides, and then the weights of those that are chains.
    fn join_columns<const K: usize>(
        &self,
        columns: [&Ranges; K],
        chain: &mut [Ranges; 2],
        scratch: &mut Scratch,
    ) {
        let Scratch { active, started, .. } = scratch;
        let general = &mut |columns: [&Ranges; K], [exact, weight]: [&mut Ranges; 2]| {
            (K - 2..2).for_each(|side| self.start(columns[side], &mut started[side]));
            let [a, b] = [0, 1].map(|side| match columns.get(2 + side) {
                Some(weight) => [columns[side], weight],
                None => started[side].each_ref(),
            });
            self.function.apply(&[a[0], b[0]], exact);
            self.join_weights([a[1], b[1]], weight);
        };
        let Some(simple) = Simple::of(self.floats) else { return general(columns, chain.each_mut()) };
        by_kind!(self, IS_SUM => {
            let simply = lane!(|ranges: [Range; K]| {
                let (a, b) = (ranges[0], ranges[1]);
                let exact = Simple::exact(if IS_SUM { Arithmetic::Sum } else { Arithmetic::Product }, a, b);
                let weight = lane!(|side: usize| match 2 + side < K {
                    true => ranges[2 + side],
                    false => weight_of::<IS_SUM>(ranges[side]),
                });
                ([simple.with_zeros(exact), joined::<IS_SUM>(weight(0), weight(1))], simple.are([a, b], exact))
            });
            simple::write(chain.each_mut(), (columns, active), simply, general)
        });
    }

    pub(super) fn join_weights(&self, weights: [&Ranges; 2], out: &mut Ranges) {
        by_kind!(self, IS_SUM => out.zip(weights, lane!(|[a, b]| joined::<IS_SUM>(a, b))));
    }

    /// Makes `result` all that any order may give, rounded or not.
    pub fn bound(&self, chain: [&Ranges; 2], result: &mut Ranges, tag: u32) {
        let Self { floats, unit, marks, .. } = *self;
        let general = &mut |chain: [&Ranges; 2], [result]: [&mut Ranges; 1]| {
            by_kind!(self, IS_SUM => result.zip(chain, lane!(|[exact, weight]| {
                let wide = Widened::of::<IS_SUM>(floats, unit, exact, weight);
                Widened { range: wide.signed::<IS_SUM>(exact), ..wide }.or_lost()
            })));
            if !floats.round_outward(result) {
                floats.settle(result, false);
            }
            result.stamp(tag, marks);
        };
        let Some(simple) = Simple::of(floats) else { return general(chain, [result]) };
        by_kind!(self, IS_SUM => {
            let simply = lane!(|[exact, weight]: [Range; 2]| {
                let wide = Widened::of::<IS_SUM>(floats.on_normals(), unit, exact, weight);
                let range = Range { notes: stamped(exact.notes, tag, marks), ..wide.signed::<IS_SUM>(exact) };
                ([simple.rounded_outward(range)], simple.are([range], exact) & !wide.is_unbounded())
            });
            simple::write([result], (chain, &[]), simply, general)
        });
    }

    /// Widens the true values by the error of any order, equally to both sides.
    pub(super) fn widen(&self, chain: [&Ranges; 2], out: &mut Ranges) {
        let Self { floats, unit, .. } = *self;
        by_kind!(self, IS_SUM => out.zip(chain, lane!(|[exact, weight]| {
            Widened::of::<IS_SUM>(floats, unit, exact, weight).or_lost()
        })));
    }
}

#[inline(always)]
fn weight_of<const IS_SUM: bool>(term: Range) -> Range {
    if IS_SUM {
        Range::between(pick(term.magnitude() == 0.0, 0.0, -1.0), term.magnitude().abs()).marked(places(term))
    } else {
        Range::between(-1.0, max(term.magnitude(), 1.0))
    }
}

/// The weight of two chains together. The bound has slack for the rounding here.
#[inline(always)]
fn joined<const IS_SUM: bool>(a: Range, b: Range) -> Range {
    let high = if IS_SUM { a.high + b.high } else { a.high * b.high };
    Range { low: a.low + b.low, high, notes: a.notes | b.notes }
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

/// True values with the error of any order.
#[derive(Clone, Copy)]
struct Widened {
    range: Range,
    may_overflow: bool,
    /// Whether it has so many terms that the bound does not hold.
    is_too_long: bool,
}

impl Widened {
    #[inline(always)]
    fn of<const IS_SUM: bool>(floats: Floats, unit: f64, x: Range, weight: Range) -> Self {
        let steps = max(-weight.low - 1.0, 0.0);
        let Error { is_zero, scale, absolute } = if IS_SUM {
            sum_error(floats, steps, x, weight)
        } else {
            product_error(floats, steps, x, weight)
        };
        // Up to 1.75, t + t^2 is no less than e^t - 1. The slack covers the roundings here.
        let first_order = steps * (unit * (1.0 + 4.0 * floats.grid.epsilon) + f64::EPSILON);
        let relative = first_order.mul_add(first_order, first_order);
        let has_steps = (steps > 0.0) & x.has_numbers() & (x.magnitude() < f64::INFINITY);
        let error = pick(has_steps & !is_zero, relative.mul_add(scale + absolute, absolute), 0.0);
        let may_cancel = (floats.rounding == Some(Rounding::Rtn)) & (x.low == 0.0);
        let largest = pick(steps > 1.0, weight.high, x.magnitude());
        let reach = pick(is_zero, largest, largest * (1.0 + relative));
        Self {
            range: x.with_ends([pick(may_cancel, -0.0, x.low) - error, -(-x.high - error)]),
            may_overflow: (reach > floats.grid.greatest) & ((steps > 1.0) | has_steps),
            is_too_long: (first_order > 1.75) & !is_zero,
        }
    }

    /// Its range, given that no order changes the sign of a product.
    #[inline(always)]
    fn signed<const IS_SUM: bool>(self, exact: Range) -> Range {
        let least = pick(!IS_SUM & (exact.low > 0.0), 0.0, f64::NEG_INFINITY);
        let greatest = pick(!IS_SUM & (exact.high < 0.0), -0.0, f64::INFINITY);
        self.range.with_ends([max(self.range.low, least), min(self.range.high, greatest)])
    }

    /// Whether it loses its bound here.
    #[inline(always)]
    fn is_unbounded(self) -> bool {
        (self.may_overflow | self.is_too_long) & !self.range.is_lost()
    }

    #[inline(always)]
    fn or_lost(self) -> Range {
        self.range
            .lost_if(self.is_unbounded(), pick(self.may_overflow, Cause::UNBOUNDED_STEP, Cause::UNDECIDED))
    }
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
