//! Records the filter of one instruction.

use arrayvec::ArrayVec;

use super::logic::Truth;
use crate::allowed::Verdict;
use crate::allowed::format::{Format, OUTWARD, power_of_two};
use crate::allowed::graph::run_formula;
use crate::allowed::instruction::Instruction;
use crate::allowed::terms::{Flush, Terms};
use crate::eval::Op;
use crate::eval::program::Program;
use crate::eval::record::{Lane, Recorder};
use crate::eval::signature::Instance;
use crate::eval::walk::{Reading, Walk};
use crate::formula::form::Form;
use crate::formula::precision::{Bound, Precision, Tolerance};
use crate::number::{Controls, Rounding, Scalar};

/// What is known of one part of a result.
#[derive(Clone, Copy, Default)]
struct Findings {
    /// It is legal even under strict float controls.
    fits: Truth,
    /// Any bits are legal, even under strict float controls.
    void: Truth,
    /// It may be NaN or infinite.
    special: Truth,
    /// What the other truths say may not be the whole story.
    doubtful: Truth,
}

/// The program in the making.
pub struct Plan<'a> {
    steps: Recorder,
    instruction: &'a Instruction,
    terms: &'a Terms,
    /// The components of the operands, and the parts of the results.
    operands: Vec<Lane>,
    parts: Vec<Lane>,
}

impl<'a> Plan<'a> {
    pub fn new(instruction: &'a Instruction, terms: &'a Terms) -> Self {
        let (mut steps, Instruction { instance, signature, .. }) = (Recorder::default(), instruction);
        let [operands, parts] = [&signature.operands, &signature.results].map(|types| {
            let count = |components| if instance.form.componentwise { 1 } else { components };
            let scalars =
                types.iter().flat_map(|ty| std::iter::repeat_n(ty.scalar(), count(ty.components())));
            scalars.map(|ty| steps.input(ty)).collect()
        });
        let mut plan = Self { steps, instruction, terms, operands, parts };
        if let Some(ty) =
            instance.op.row().allowed.fields.and_then(|form| instance.bindings.resolve(form.results[0]))
        {
            let (packed, width) = (plan.parts[0], ty.scalar().width());
            let field = |index| {
                let shift = plan.steps.constant(plan.steps.scalar_of(packed), u64::from(index * width));
                let lowered = plan.steps.row(Op::ShiftRightLogical, &[packed, shift]);
                plan.steps.cast(Op::Bitcast, Lane { reasons: None, ..lowered }, ty.scalar())
            };
            plan.parts = (0..ty.components() as u32).map(field).collect();
        }
        plan
    }

    fn any_operand(&mut self, test: impl Fn(&mut Recorder, Lane) -> Truth) -> Truth {
        self.operands.clone().into_iter().fold(None, |any, operand| {
            let holds = test(&mut self.steps, operand);
            self.steps.or(any, holds)
        })
    }

    fn formula(&mut self, form: &Form, controls: Controls) -> Vec<Lane> {
        run_formula(&mut self.steps, (form, &self.instruction.instance.bindings), &self.operands, controls)
            .to_vec()
    }

    fn holds(&mut self, condition: Option<&Form>) -> Truth {
        Some(Lane { reasons: None, ..self.formula(condition?, Controls::default())[0] })
    }

    /// The evaluators' value of each part.
    fn own(&mut self, controls: Controls) -> Vec<Lane> {
        let Instruction { instance: instance @ Instance { op, form, .. }, signature, .. } = self.instruction;
        if let Some(fields) = op.row().allowed.fields {
            return self.formula(fields, controls);
        }
        if form.componentwise {
            return self.steps.call(*op, instance.type_arguments(), &self.operands, controls)
                [..self.parts.len()]
                .to_vec();
        }
        let (mut walk, mut lanes) = (Walk::new(&mut self.steps, controls), self.operands.iter().cycle());
        let load = |&ty: &_| walk.build(ty, |_, _| *lanes.next().unwrap_or(&self.operands[0]));
        let operands: ArrayVec<_, 4> = signature.operands.iter().map(load).collect();
        let value = walk.instruction(instance, &operands, 0);
        (0..self.parts.len()).map(|index| walk.lane(value, index)).collect()
    }

    /// Takes a legal value of a part into account. It fits only where `excluded` does not hold.
    fn offer(&mut self, findings: &mut Findings, part: Lane, legal: Lane, excluded: Truth) {
        let is_defined = self.steps.is_defined(legal).map(|value| Lane { value, reasons: None });
        let legal = Lane { reasons: None, ..legal };
        let (same, special) = (self.steps.same(part, legal), self.steps.is_special(legal));
        let (fits, void) = (
            self.steps.unless(same, excluded),
            is_defined.map(|lane| self.steps.row(Op::LogicalNot, &[lane])),
        );
        findings.fits = self.steps.or(findings.fits, fits);
        findings.special = self.steps.or(findings.special, special);
        findings.void = self.steps.or(findings.void, void);
    }

    /// The findings for a row without a tolerance, from each way to round and to flush.
    fn of_values(&mut self) -> Vec<Findings> {
        let (terms, facts) = (self.terms, &self.instruction.instance.op.row().allowed);
        let directions =
            if facts.precision == Precision::Exact { &[Rounding::Rte] } else { &terms.roundings[..] };
        let mut findings = vec![Findings::default(); self.parts.len()];
        // A value inside a formula may have to flush, where no look at the result shows it.
        let hides_flushing = !self.instruction.instance.form.componentwise && terms.must_flush();
        for &rounding in directions {
            for controls in [terms.keeping(rounding), terms.flushing(rounding)] {
                for (index, own) in self.own(controls).into_iter().enumerate() {
                    let part = self.parts[index];
                    // As in `Step::rounded`, the -0 of a sum that cancels is no neighbour.
                    let is_stand_in = directions == OUTWARD && rounding == Rounding::Rtn;
                    let cancelled =
                        Format::of(self.steps.scalar_of(part)).filter(|_| is_stand_in).map(|format| {
                            let bits = self.steps.bits(part);
                            let negative_zero =
                                self.steps.constant(self.steps.scalar_of(bits), format.sign_bit);
                            self.steps.row(Op::IEqual, &[bits, negative_zero])
                        });
                    let fits = findings[index].fits;
                    self.offer(&mut findings[index], part, own, cancelled);
                    if hides_flushing && controls != terms.flushing(rounding) {
                        findings[index].fits = fits;
                    }
                }
            }
            for choice in facts.choices {
                let legal = self.formula(choice, terms.keeping(rounding))[0];
                self.offer(&mut findings[0], self.parts[0], legal, None);
            }
        }
        findings
    }

    /// The findings for a componentwise row with a tolerance.
    fn of_tolerance(&mut self, format: &Format) -> Findings {
        let (terms, facts, part) = (self.terms, &self.instruction.instance.op.row().allowed, self.parts[0]);
        let own = self.own(terms.keeping(
            terms.declared_rounding.filter(|_| self.instruction.is_inherited()).unwrap_or_default(),
        ))[0];
        let mut findings = Findings::default();
        self.offer(&mut findings, part, own, None);
        let own = Lane { reasons: None, ..own };
        if terms.flush(format.ty) != Flush::Never {
            let negated = self.steps.row_under(Op::FNegate, &[own], terms.flushing(Rounding::Rte));
            let flushed = self.steps.row(Op::FNegate, &[negated]);
            self.offer(&mut findings, part, flushed, None);
        }
        let is_owed_exactly = self.holds(facts.special);
        if self.instruction.is_inherited() {
            let is_tame = Some(self.steps.input(Scalar::Bool));
            let special_operand = self.any_operand(Recorder::is_special);
            let is_special = if terms.owes_specials {
                is_owed_exactly
            } else {
                self.steps.or(findings.special, special_operand)
            };
            let is_clear = self.steps.or(is_tame, is_special);
            findings.fits = self.steps.and(findings.fits, is_clear);
            return findings;
        }

        let (leeway, is_outside) = self.leeway(facts.bounds[format.index], format, own);
        findings.void = self.steps.or(findings.void, is_outside);
        let [above, below] = [[part, own], [own, part]].map(|pair| {
            let difference = self.steps.directed(Op::FSub, &pair, Rounding::Rtp);
            Some(self.steps.row(Op::FOrdLessThanEqual, &[difference, leeway]))
        });
        let (near, special_operand) = (self.steps.and(above, below), self.any_operand(Recorder::is_special));
        let exact_only =
            [is_owed_exactly, special_operand].into_iter().fold(findings.special, |a, b| self.steps.or(a, b));
        let near = self.steps.unless(near, exact_only);
        findings.fits = self.steps.or(findings.fits, near);
        if !terms.owes_specials {
            // The allowed range may pass the greatest float. It reaches less than 8 leeways from `own`.
            let (magnitude, eight) =
                (self.steps.row(Op::FAbs, &[own]), self.steps.number(format, 8.0, Rounding::Rte));
            let reach = self.steps.directed(Op::FmaKHR, &[leeway, eight, magnitude], Rounding::Rtp);
            let overflows = Some(self.steps.row(Op::IsInf, &[reach]));
            findings.doubtful = self.steps.unless(overflows, findings.special);
        }
        findings
    }

    /// A distance from `own` that is surely within the bounds, and where an operand has none.
    fn leeway(&mut self, bounds: &[Bound], format: &Format, own: Lane) -> (Lane, Truth) {
        // The gap below `own` is at most the exact value's ULP, and at least twice the error of `own`
        // in that unit. For a zero it is NaN.
        let magnitude = self.steps.row(Op::FAbs, &[own]);
        let bits = self.steps.bits(magnitude);
        let one = self.steps.constant(self.steps.scalar_of(bits), 1);
        let previous = self.steps.row(Op::ISub, &[bits, one]);
        let previous = self.steps.cast(Op::Bitcast, previous, format.ty);
        let gap = self.steps.row(Op::FSub, &[magnitude, previous]);

        let (mut leeway, mut outside) = (self.steps.number(format, f64::NAN, Rounding::Rte), None);
        for (index, bound) in bounds.iter().rev().enumerate() {
            let allowed = match bound.tolerance {
                Tolerance::Ulp { count, per_unit } => {
                    // The exact value of an f64 is known only to the gap, not to half of it.
                    let error = if format.ty == Scalar::F64 { 1.0 } else { 0.5 };
                    let mut count = self.steps.number(format, count - error, Rounding::Rtz);
                    if per_unit > 0.0 {
                        let (x, factor) = (
                            self.steps.row(Op::FAbs, &[self.operands[0]]),
                            self.steps.number(format, per_unit, Rounding::Rtz),
                        );
                        count = self.steps.directed(Op::FmaKHR, &[x, factor, count], Rounding::Rtz);
                    }
                    self.steps.directed(Op::FMul, &[count, gap], Rounding::Rtz)
                }
                Tolerance::Absolute { log2, .. } => {
                    let limit = self.steps.number(format, power_of_two(log2), Rounding::Rte);
                    self.steps.directed(Op::FSub, &[limit, gap], Rounding::Rtn)
                }
            };
            let Some(domain) = bound.domain else {
                leeway = allowed;
                continue;
            };
            let x = self.steps.row(Op::FAbs, &[self.operands[domain.operand]]);
            let [least, most] =
                [0, 1].map(|end| self.steps.number(format, domain.magnitudes[end], OUTWARD[1 - end]));
            let [from, to] = [[least, x], [x, most]].map(|pair| self.steps.row(Op::FOrdLessThanEqual, &pair));
            let inside = self.steps.row(Op::LogicalAnd, &[from, to]);
            leeway = self.steps.row(Op::Select, &[inside, allowed, leeway]);
            outside =
                if index == 0 { self.steps.is_class(x, |format| [1, format.infinity_bits]) } else { outside };
            outside = self.steps.unless(outside, Some(inside));
        }
        (leeway, outside)
    }

    /// The program that gives the verdict of each lane as a byte. It takes the operands, the results
    /// and, for an inherited row, whether each lane is tame.
    pub fn program(mut self) -> Program {
        let (terms, Instance { op, form, .. }) = (self.terms, &self.instruction.instance);
        let facts = &op.row().allowed;
        let has_tolerance = self.instruction.is_inherited() || facts.precision == Precision::Bounded;
        let findings = match Format::of(self.steps.scalar_of(self.parts[0])) {
            Some(format) if has_tolerance => vec![self.of_tolerance(format)],
            _ => self.of_values(),
        };
        let poison = self.holds(facts.maintenance8.filter(|_| !terms.maintenance8));
        let special_operand = if op.is_move() { None } else { self.any_operand(Recorder::is_special) };
        // Flushing only some operands, or any before a bound applies, may leave a result without one.
        let floats =
            self.operands.iter().filter(|&&operand| self.steps.scalar_of(operand).is_float()).count();
        let is_fragile = has_tolerance || floats > 1 && !form.conditions.is_empty();
        let fragile = self.any_operand(|steps, operand| {
            steps
                .is_subnormal(operand)
                .filter(|_| is_fragile && terms.flush(steps.scalar_of(operand)) != Flush::Never)
        });

        let [unconstrained, allowed, undecided] =
            [Verdict::Unconstrained, Verdict::Allowed, Verdict::Undecided]
                .map(|verdict| self.steps.constant(Scalar::U8, verdict as u64));
        let mut codes = Vec::new();
        for (part, Findings { fits, void, special, doubtful }) in self.parts.clone().into_iter().zip(findings)
        {
            let unflushed = self
                .steps
                .is_subnormal(part)
                .filter(|_| terms.flush(self.steps.scalar_of(part)) == Flush::Must);
            let settled = [doubtful, fragile, unflushed]
                .into_iter()
                .fold(fits, |fits, doubt| self.steps.unless(fits, doubt));
            let (free, void) = (
                self.steps.or(special, special_operand).filter(|_| !terms.owes_specials),
                self.steps.or(void, poison),
            );
            let mut choose =
                |truth: Truth, a, b| truth.map_or(b, |truth| self.steps.row(Op::Select, &[truth, a, b]));
            let legal = choose(free, unconstrained, allowed);
            let unless_void = choose(settled, legal, undecided);
            codes.push(choose(void, unconstrained, unless_void));
        }
        let worst = codes.into_iter().reduce(|a, b| self.steps.row(Op::UMax, &[a, b])).unwrap_or(undecided);
        Program::new(&self.steps, &[worst.value])
    }
}
