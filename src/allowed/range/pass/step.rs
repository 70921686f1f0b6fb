//! What one step of an inherited formula may give.

use std::hint::select_unpredictable as pick;

use super::{Found, Pass};
use crate::allowed::range::column::{Ranges, lane};
use crate::allowed::range::directed::{Grid, max};
use crate::allowed::range::error::{Bounds, Floats};
use crate::allowed::range::graph::{Node, NodeId};
use crate::allowed::range::value::{Cause, Range};
use crate::eval::Op;
use crate::formula::precision::Precision;
use crate::number::Scalar;

impl Pass<'_> {
    pub(super) fn step(&mut self, op: Op, operands: &[NodeId], value: NodeId, ty: Scalar) -> Found {
        let is_chain = op.row().allowed.associative && (operands.len() > 2 || self.errors.are_symmetric);
        let found = self.each(operands, true);
        if found.iter().any(|&operand| self.column(operand).is_all_lost()) {
            return self.add_any(|pass, out| out.write_hull(&pass.columns(&found)));
        }
        match (&self.graph.nodes[value].0, self.permissions.format(ty)) {
            // The true values do not matter then, and those of a sine take long.
            (_, Some(format))
                if op.row().allowed.precision == Precision::Bounded
                    && let [only] = found[..]
                    && Bounds::new(op, format, self.permissions).exclude_all(self.column(only)) =>
            {
                let lost = lane!(|[x]: [Range; 1]| x.lost_if(true, Cause::UNBOUNDED_STEP));
                self.add_any(|pass, out| out.zip([pass.column(only)], lost))
            }
            (_, Some(format)) if is_chain && self.permissions.in_shader => {
                self.in_any_order(op, operands, format)
            }
            (&Node::Real(function, _), _) if is_chain => self.in_each_order(op, function, &found, ty),
            (&Node::Real(function, ref arguments), _) => {
                let arguments = self.each(arguments, true);
                self.add(|pass, out| {
                    pass.apply(function, &arguments, out);
                    pass.add_error(op, &found, ty, out)
                })
            }
            _ => {
                let value = self.computed(value);
                self.add(|pass, out| {
                    out.clone_from(pass.column(value));
                    pass.add_error(op, &found, ty, out)
                })
            }
        }
    }

    /// Turns the true values of a step into what it may give, and says whether that is all finite.
    pub(super) fn add_error(&self, op: Op, operands: &[Found], ty: Scalar, out: &mut Ranges) -> bool {
        let format = self.permissions.format(ty);
        let is_ordinary = format.is_some_and(|format| {
            let floats = Floats::new(format, self.permissions);
            match op.row().allowed.precision {
                // Keeping the true values lets the next step be fused with this one.
                Precision::Rounded => floats.round(out, true),
                Precision::Bounded => {
                    let bounds = Bounds::new(op, format, self.permissions);
                    let [first, limited] = [0, bounds.operand].map(|index| self.column(operands[index]));
                    let bounded = lane!(|floats: Floats, ranges| bounded(bounds, floats.grid, ranges));
                    self.rewrite(out, |exact, out| floats.write([exact, first, limited], out, bounded))
                }
                _ => self.needs_no_flush(floats, out),
            }
        });
        self.finish_step(is_ordinary, operands, ty, out)
    }

    /// Only an infinite or NaN operand makes a sure infinity or NaN. If one is merely possible, there is no bound.
    pub(super) fn finish_step(
        &self,
        is_ordinary: bool,
        operands: &[Found],
        ty: Scalar,
        out: &mut Ranges,
    ) -> bool {
        let floats = self.floats(ty);
        let is_finite = is_ordinary || floats.is_none_or(|floats| self.flush(floats, out));
        if is_finite && operands.iter().all(|operand| operand.is_finite) {
            return true;
        }
        let greatest = floats.map_or(1.0, |floats| floats.grid.greatest);
        let finished = lane!(|x: Range, [a, b, c]: [Range; 3]| {
            let is_definite = lane!(|x: Range| x.is_finite() | x.is_one_special());
            let is_nan = !(a.has_numbers() & b.has_numbers() & c.has_numbers());
            let is_forced = (a.has_infinity() | b.has_infinity() | c.has_infinity()) & x.is_one_special();
            let is_bounded = is_nan | is_forced | !x.may_be_nan() & (x.magnitude() <= greatest);
            Range::select(is_nan & !x.is_lost(), x.with_ends(Range::NAN.ends()).with_nan(true), x).lost_if(
                !(is_bounded & is_definite(a) & is_definite(b) & is_definite(c)),
                Cause::UNBOUNDED_STEP,
            )
        });
        let operands = [0, 1, 2].map(|index| self.column(operands[index.min(operands.len() - 1)]));
        out.update_testing(operands, finished, lane!(|x| x.is_finite()))
    }
}

/// What a step with an error bound may give. Without a bound, that reaches infinity.
#[inline(always)]
fn bounded(bounds: Bounds, grid: Grid, [exact, first, limited]: [Range; 3]) -> Range {
    let [below, above] = bounds.around(grid, exact, first, limited);
    let [low, high] = bounds.floats_within(grid, exact.ends(), [below, above]);
    let has_bound = bounds.cover(limited) & (max(below - exact.low, exact.high + above) < bounds.limit);
    let range = exact.hull(Range::between(low, pick(has_bound, high, f64::INFINITY)));
    Range::select(exact.is_finite(), range, exact)
}
