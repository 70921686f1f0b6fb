//! What a row allows if it has an error bound, or inherits one from a formula.

use std::hint::select_unpredictable as pick;

use super::{Output, Rule, Sharpen};
use crate::allowed::format::Format;
use crate::allowed::permissions::Permissions;
use crate::allowed::range::column::{Ranges, lane};
use crate::allowed::range::directed::{DOWN, Grid, UP, max, min, sum};
use crate::allowed::range::error::{Bounds, Floats, with_overflow};
use crate::allowed::range::graph::{Node, NodeId};
use crate::allowed::range::pass::{Found, Pass};
use crate::allowed::range::value::{Cause, Range};
use crate::formula::precision::Precision;

impl Rule {
    /// Says whether every result is ordinary or lost.
    pub(super) fn with_tolerance(
        &self,
        pass: &mut Pass,
        output: Output,
        (format, permissions): (&Format, &Permissions),
        sharpen: Sharpen,
        out: &mut Ranges,
    ) -> bool {
        let (floats, operands) =
            (Floats::new(format, permissions), [0, self.inputs - 1].map(|id| pass.exact(id)));
        let formula = output.formulas.map(|formulas| formulas[usize::from(permissions.lenient)]);
        let is_open = match self.op.row().allowed.precision {
            Precision::Unlisted => permissions.allows_more_than_cts(),
            precision => precision == Precision::Unspecified && permissions.lenient,
        };
        if let Some(formula) = formula.filter(|_| is_open || permissions.in_shader && self.is_polynomial) {
            let finished = lane!(|floats: Floats, [x]: [Range; 1]| {
                let rounded =
                    x.with_ends(with_overflow(floats.grid, floats.grid.outward(x.ends()), [false; 2]));
                rounded.lost_if(!x.is_finite(), Cause::UNBOUNDED_STEP).lost_if(is_open, Cause::OPEN)
            });
            let computed = pass.computed(formula);
            return floats.write([pass.column(computed)], out, finished);
        }
        let bounds = formula.is_none().then(|| Bounds::new(self.op, format, permissions));
        if let Some(bounds) = bounds {
            let limited = pass.column(operands[bounds.operand]);
            if bounds.exclude_all(limited) {
                let lost = lane!(|[a, b]: [Range; 2]| a.hull(b).lost_if(true, Cause::OUTSIDE_DOMAIN));
                out.zip(operands.map(|operand| pass.column(operand)), lost);
                return true;
            }
        }
        let special = self
            .special
            .filter(|_| permissions.preserves_specials)
            .map(|node| (node, pass.truth(node, false)));
        let special = special.filter(|special| special.1 != Some(false));
        let is_all_special = special.is_some_and(|special| special.1.is_some()) && formula.is_some();
        let computed = formula.filter(|_| !is_all_special).map(|formula| pass.computed(formula));
        // A domain error would be the reason to give, but both are in doubt.
        if let Some(computed) =
            computed.filter(|&computed| special.is_none() && pass.column(computed).is_all_lost())
        {
            out.clone_from(pass.column(computed));
            return true;
        }

        pass.write_exact(self.exact(output, permissions.in_shader && self.inputs > 1), out);
        if output.function.is_some() {
            sharpen(out);
        }
        let may_be_domain_error = permissions.lenient
            && output.function.is_some()
            && !Ranges::all([out], lane!(|[x]| !x.may_be_nan()));
        let own = (special.is_some() || may_be_domain_error).then(|| self.own_values(pass, output, out));
        let (is_lenient, [first, last]) = (permissions.lenient, operands.map(|operand| pass.column(operand)));
        let is_ordinary = match (computed, bounds) {
            (Some(computed), _) => {
                let flags = [is_lenient, permissions.unrounded, permissions.rounds_bounds_outward()];
                let mirrored = lane!(|floats, ranges| mirrored(floats, flags, ranges));
                pass.rewrite(out, |exact, out| floats.write([exact, pass.column(computed)], out, mirrored))
            }
            (None, Some(bounds)) => {
                let bounded =
                    lane!(|floats: Floats, ranges| bounded(bounds, floats.grid, is_lenient, ranges));
                let is_settled = lane!(|x| floats.is_ordinary(x) | x.is_lost());
                pass.rewrite(out, |exact, out| {
                    floats.write_testing([exact, first, last], out, bounded, is_settled)
                })
            }
            (None, None) => false,
        };
        let Some(own) = own else { return is_ordinary };
        if let Some((special, _)) = special {
            let special = pass.exact(special);
            let limited = bounds.map_or(special, |bounds| operands[bounds.operand]);
            let chosen = lane!(|x: Range, [special, own, limited]: [Range; 3]| {
                let is_bounded = bounds.is_none_or(lane!(|bounds| !bounds.exclude(limited)));
                Range::select((special.low == 1.0) & is_bounded, own, x)
            });
            out.update([special, own, limited].map(|found| pass.column(found)), chosen);
        }
        if may_be_domain_error {
            self.open_domain_errors(pass, own, out);
        }
        false
    }

    /// The true values in `exact`, and the row's further choices.
    fn own_values(&self, pass: &mut Pass, output: Output, exact: &Ranges) -> Found {
        let choices = Vec::from_iter(self.choices.iter().map(|&choice| pass.selected(choice, false)));
        let others = choices.into_iter().filter(|&choice| Some(choice) != output.function);
        let others = Vec::from_iter(others.map(|choice| pass.exact(choice)));
        pass.add_any(|pass, out| {
            out.clone_from(exact);
            others.iter().for_each(|&other| out.hull_with(pass.column(other)));
        })
    }

    /// The least error that a componentwise row surely may have, wherever it has a bound at all: its own, or that of
    /// its formula's last step.
    pub fn least_bounds(&self, format: &Format, permissions: &Permissions) -> Option<Bounds> {
        let node = |id: NodeId| &self.graph.nodes[id].0;
        let last = match self.outputs[0].formulas.map(|formulas| node(formulas[0])) {
            Some(Node::Either(options)) => node(options[0]),
            Some(last) => last,
            None => return Some(Bounds::new(self.op, format, permissions)),
        };
        let Node::Step(op, ..) = *last else { return None };
        (op.row().allowed.precision == Precision::Bounded).then(|| Bounds::new(op, format, permissions))
    }

    /// GLSL.std.450 and IEEE 754 give a domain error NaN, but Vulkan's error bounds make it poison.
    fn open_domain_errors(&self, pass: &mut Pass, own: Found, out: &mut Ranges) {
        let [a, b, c] = [0, 1, 2].map(|id: usize| pass.exact(id.min(self.inputs - 1)));
        let opened = lane!(|x: Range, [own, a, b, c]: [Range; 4]| {
            // A pole may give its infinity or NaN.
            let is_error = own.may_be_nan()
                & !own.is_lost()
                & !(own.has_infinity() & (own.low == own.high) & a.is_point());
            x.lost_if(is_error & a.has_numbers() & b.has_numbers() & c.has_numbers(), Cause::OPEN)
        });
        out.update([own, a, b, c].map(|found| pass.column(found)), opened);
    }
}

/// The results of a row with an error bound. Unless it `is_lenient`, they are allowed wherever in its enclosure the
/// true value is.
#[inline(always)]
fn bounded(bounds: Bounds, grid: Grid, is_lenient: bool, [exact, first, last]: [Range; 3]) -> Range {
    let limited = Range::select(bounds.operand == 0, first, last);
    let errors @ [below, above] = bounds.around(grid, exact, first, limited);
    let [low, high] = [pick(is_lenient, exact.low, exact.high), pick(is_lenient, exact.high, exact.low)];
    let overflows = [below > low + grid.greatest, above > grid.greatest - high];
    let range =
        exact.with_ends(with_overflow(grid, bounds.floats_within(grid, [low, high], errors), overflows));
    if grid.assumes_normal {
        let is_decided = first.is_finite()
            & last.is_finite()
            & !exact.is_lost()
            & (bounds.cover(limited) | (limited.magnitude() > 0.0));
        return Range::select(
            is_decided,
            range.lost_if(!bounds.cover(limited), Cause::OUTSIDE_DOMAIN),
            Range::NAN,
        );
    }
    // At an infinity, the function has a limit but no value.
    let range = range.lost_if(!bounds.cover(limited), Cause::OUTSIDE_DOMAIN).lost_if(
        is_lenient
            & (first.has_infinity() | last.has_infinity())
            & (bounds.cover(limited) | limited.is_point()),
        Cause::OPEN,
    );
    Range::select(exact.is_one_special(), exact, range)
        .lost_if(bounds.exclude(limited), Cause::OUTSIDE_DOMAIN)
}

/// The results that are no further from the true value than the formulas may be.
///
/// Where a NaN or infinite operand leaves the formulas no choice, the specification allows anything and the rules on
/// special values ask for that one result, so only it is certain.
#[inline(always)]
fn mirrored(
    floats: Floats,
    [is_lenient, is_unrounded, outward]: [bool; 3],
    [exact, computed]: [Range; 2],
) -> Range {
    let (grid, both) = (floats.grid, computed.hull(exact));
    let reach = floats.rounded(both);
    let low = min(reach.low, sum(exact.low, sum(exact.low, -reach.high, DOWN), DOWN));
    let high = max(reach.high, sum(exact.high, sum(exact.high, -reach.low, UP), UP));
    let floats_within = [grid.toward(low, !outward), grid.toward(high, outward)];
    let range =
        both.with_ends(with_overflow(grid, floats_within, [-low > grid.greatest, high > grid.greatest]));
    let range = range.hull(Range::select(is_unrounded, both, Range::EMPTY));
    if grid.assumes_normal {
        return Range::select(both.is_finite(), range, Range::NAN);
    }
    let is_forced = !is_lenient & both.is_one_special();
    Range::select(is_forced, both, range)
        .lost_if(!is_forced & !(both.is_finite() & reach.is_finite()), Cause::UNBOUNDED_STEP)
}
