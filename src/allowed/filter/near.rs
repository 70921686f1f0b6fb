//! The filter of a componentwise row with a tolerance: results near the evaluators' own.

use super::logic::Truth;
use super::plan::{Findings, Plan};
use crate::allowed::format::{Format, INWARD, power_of_two};
use crate::allowed::inherited::{Pass, Span};
use crate::allowed::terms::Flush;
use crate::eval::Op;
use crate::eval::record::{Lane, Recorder};
use crate::eval::walk::Interpretation;
use crate::formula::precision::{Bound, Tolerance};
use crate::number::{Rounding, Scalar};

impl Plan<'_> {
    /// The findings for a row with bounds of its own.
    pub(super) fn of_bounds(&mut self, format: &Format) -> Findings {
        let (terms, facts) = (self.terms, &self.instruction.instance.op.row().allowed);
        let (mut findings, own) = self.of_own(Rounding::Rte);
        let gap = self.gap(format, own);
        let (mut leeway, mut outside) = (self.steps.number(format, f64::NAN, Rounding::Rte), None);
        for (index, bound) in facts.bounds[format.index].iter().rev().enumerate() {
            let within = self.leeway(format, bound, gap, Some(self.operands[0]));
            let Some(domain) = bound.domain else {
                leeway = within;
                continue;
            };
            let x = self.steps.row(Op::FAbs, &[self.operands[domain.operand]]);
            let [least, most] =
                [0, 1].map(|end| self.steps.number(format, domain.magnitudes[end], INWARD[end]));
            let [from, to] = [[least, x], [x, most]].map(|pair| self.steps.row(Op::FOrdLessThanEqual, &pair));
            let inside = self.steps.row(Op::LogicalAnd, &[from, to]);
            leeway = self.steps.row(Op::Select, &[inside, within, leeway]);
            if index == 0 {
                outside = self.steps.is_class(x, |format| [1, format.infinity_bits]);
            }
            outside = self.steps.unless(outside, Some(inside));
        }
        findings.void = self.steps.or(findings.void, outside);
        self.admit_near(&mut findings, own, leeway);
        if !terms.owes_specials {
            // The allowed range may pass the greatest float. It reaches less than 8 leeways from `own`.
            let (magnitude, eight) =
                (self.steps.row(Op::FAbs, &[own]), self.steps.number(format, 8.0, Rounding::Rte));
            let reach = self.steps.directed(Op::FmaKHR, &[leeway, eight, magnitude], Rounding::Rtp);
            let overflows = Some(self.steps.row(Op::IsInf, &[reach]));
            findings.doubtful = self.steps.unless(overflows, findings.special);
        }
        // A flushed operand may give a pole, or no result at all.
        if self.is_thorough {
            let flushed = self.own(terms.flushing(Rounding::Rte))[0];
            self.offer(&mut findings, self.parts[0], flushed, None);
        } else {
            let may_flush = self.flushable_operand();
            findings.doubtful = self.steps.or(findings.doubtful, may_flush);
        }
        findings
    }

    /// The findings for an inherited row. They count only where its formula is known to have a bound,
    /// or known to have none.
    pub(super) fn of_formula(&mut self, format: &Format) -> Findings {
        let (terms, facts) = (self.terms, &self.instruction.instance.op.row().allowed);
        // The formula's range holds at least what its last step may make of the exact value.
        let bounds =
            self.instruction.graph.last_step().map_or(&[][..], |op| op.row().allowed.bounds[format.index]);
        let (mut findings, own) =
            self.of_own(terms.declared_rounding.filter(|_| bounds.is_empty()).unwrap_or_default());
        let gap = self.gap(format, own);
        let leeways = Vec::from_iter(bounds.iter().map(|bound| self.leeway(format, bound, gap, None)));
        if let Some(least) = leeways.into_iter().reduce(|a, b| self.steps.row(Op::NMin, &[a, b])) {
            self.admit_near(&mut findings, own, least);
        }

        let (is_tame, special_operand) =
            (Some(self.steps.input(Scalar::Bool)), self.any_operand(Recorder::is_special));
        // Cells of NaN are tame if the formula gives only NaN, which is owed if the row does too.
        let is_nan = Some(self.steps.row(Op::IsNan, &[own]));
        let may_flush = self.flushable_operand();
        let keeps_nan = self.steps.unless(is_nan, may_flush);
        let loses_nan = self.steps.unless(special_operand, keeps_nan);
        let is_tame = self.steps.unless(is_tame, loses_nan);
        let is_owed_exactly = self.holds(facts.special);
        // Where the formula has no bound at zero, it has none for a subnormal that a step may flush.
        let at_zero = |zero| Pass::new(&self.instruction.graph, &[Span::of(zero)], Some(terms)).root(0);
        if self.operands.len() == 1 && [0.0, -0.0].map(at_zero) == [Span::Unbounded; 2] {
            let is_unbounded = self.steps.unless(may_flush, is_owed_exactly);
            findings.void = self.steps.or(findings.void, is_unbounded);
        }
        let is_special = if terms.owes_specials {
            let is_owed_if_flushed = self.holds_under(facts.special, terms.flushing(Rounding::Rte));
            self.steps.and(is_owed_exactly, is_owed_if_flushed)
        } else {
            self.steps.or(findings.special, special_operand)
        };
        let is_clear = self.steps.or(is_tame, is_special);
        Findings { fits: self.steps.and(findings.fits, is_clear), ..findings }
    }

    /// What the row's own value shows, flushed or not, and that value.
    fn of_own(&mut self, rounding: Rounding) -> (Findings, Lane) {
        let (terms, part, mut findings) = (self.terms, self.parts[0], Findings::default());
        let own = self.own(terms.keeping(rounding))[0];
        self.offer(&mut findings, part, own, None);
        let own = Lane { reasons: None, ..own };
        if self.is_thorough && terms.flush(self.steps.scalar_of(own)) != Flush::Never {
            let negated = self.steps.row_under(Op::FNegate, &[own], terms.flushing(rounding));
            let flushed = self.steps.row(Op::FNegate, &[negated]);
            self.offer(&mut findings, part, flushed, None);
        }
        (findings, own)
    }

    /// The gap below the magnitude of `own`, or NaN for a zero. It is at most the exact value's ULP,
    /// and `own` is within half such a ULP of that value.
    fn gap(&mut self, format: &Format, own: Lane) -> Lane {
        let magnitude = self.steps.row(Op::FAbs, &[own]);
        let bits = self.steps.bits(magnitude);
        let one = self.steps.constant(self.steps.scalar_of(bits), 1);
        let previous = self.steps.row(Op::ISub, &[bits, one]);
        let previous = self.steps.cast(Op::Bitcast, previous, format.ty);
        self.steps.row(Op::FSub, &[magnitude, previous])
    }

    /// A distance from the row's own value that is surely within a bound, whose first operand is `x`.
    fn leeway(&mut self, format: &Format, bound: &Bound, gap: Lane, x: Option<Lane>) -> Lane {
        match bound.tolerance {
            Tolerance::Ulp { count, per_unit } => {
                // The exact value of an f64 is known only to the gap, not to half of it.
                let error = if format.ty == Scalar::F64 { 1.0 } else { 0.5 };
                let mut count = self.steps.number(format, count - error, Rounding::Rtz);
                if let Some(x) = x.filter(|_| per_unit > 0.0) {
                    let (x, factor) =
                        (self.steps.row(Op::FAbs, &[x]), self.steps.number(format, per_unit, Rounding::Rtz));
                    count = self.steps.directed(Op::FmaKHR, &[x, factor, count], Rounding::Rtz);
                }
                self.steps.directed(Op::FMul, &[count, gap], Rounding::Rtz)
            }
            Tolerance::Absolute { log2, .. } => {
                let limit = self.steps.number(format, power_of_two(log2), Rounding::Rte);
                self.steps.directed(Op::FSub, &[limit, gap], Rounding::Rtn)
            }
        }
    }

    /// Lets results within `leeway` of `own` fit, except where special values come into it.
    fn admit_near(&mut self, findings: &mut Findings, own: Lane, leeway: Lane) {
        let part = self.parts[0];
        let [above, below] = [[part, own], [own, part]].map(|pair| {
            let difference = self.steps.directed(Op::FSub, &pair, Rounding::Rtp);
            Some(self.steps.row(Op::FOrdLessThanEqual, &[difference, leeway]))
        });
        let is_owed_exactly = self.holds(self.instruction.instance.op.row().allowed.special);
        let exceptions: [Truth; 3] =
            [is_owed_exactly, self.any_operand(Recorder::is_special), findings.special];
        let near = self.steps.and(above, below);
        let near = exceptions.into_iter().fold(near, |near, exception| self.steps.unless(near, exception));
        findings.fits = self.steps.or(findings.fits, near);
    }
}
