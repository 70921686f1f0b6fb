//! Records a comparison of results with the evaluators' own, for a row without a tolerance.

use arrayvec::ArrayVec;

use super::logic::Truth;
use crate::allowed::Verdict;
use crate::allowed::format::{Format, OUTWARD};
use crate::allowed::formula::run_formula;
use crate::allowed::instruction::Instruction;
use crate::allowed::permissions::{Flush, Permissions};
use crate::eval::Op;
use crate::eval::program::Program;
use crate::eval::record::{Lane, Recorder};
use crate::eval::signature::Instance;
use crate::eval::walk::{Interpretation, Walk};
use crate::formula::form::Form;
use crate::formula::precision::Precision;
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
pub struct Comparison<'a> {
    steps: Recorder,
    instruction: &'a Instruction,
    permissions: &'a Permissions,
    /// Whether to try every way to round and flush, and not only the likeliest.
    is_thorough: bool,
    /// The components of the operands, and the parts of the results.
    operands: Vec<Lane>,
    parts: Vec<Lane>,
}

impl<'a> Comparison<'a> {
    pub fn new(instruction: &'a Instruction, permissions: &'a Permissions, is_thorough: bool) -> Self {
        let (mut steps, Instruction { instance, signature, .. }) = (Recorder::default(), instruction);
        let [operands, parts] = [&signature.operands, &signature.results].map(|types| {
            let count = |components| if instance.form.componentwise { 1 } else { components };
            let scalars =
                types.iter().flat_map(|ty| std::iter::repeat_n(ty.scalar(), count(ty.components())));
            scalars.map(|ty| steps.input(ty)).collect()
        });
        let mut comparison = Self { steps, instruction, permissions, is_thorough, operands, parts };
        if let Some(ty) =
            instance.op.row().allowed.fields.and_then(|form| instance.bindings.resolve(form.results[0]))
        {
            let (packed, width) = (comparison.parts[0], ty.scalar().width());
            let field = |index| {
                let shift =
                    comparison.steps.constant(comparison.steps.scalar_of(packed), u64::from(index * width));
                let lowered = comparison.steps.row(Op::ShiftRightLogical, &[packed, shift]);
                comparison.steps.cast(Op::Bitcast, Lane { reasons: None, ..lowered }, ty.scalar())
            };
            comparison.parts = (0..ty.components() as u32).map(field).collect();
        }
        comparison
    }

    fn any_operand(&mut self, test: impl Fn(&mut Recorder, Lane) -> Truth) -> Truth {
        self.operands.clone().into_iter().fold(None, |any, operand| {
            let holds = test(&mut self.steps, operand);
            self.steps.or(any, holds)
        })
    }

    /// Where some operand is a subnormal that may be flushed.
    fn flushable_operand(&mut self) -> Truth {
        let permissions = self.permissions;
        self.any_operand(|steps, operand| {
            steps
                .is_subnormal(operand)
                .filter(|_| permissions.flush(steps.scalar_of(operand)) != Flush::Never)
        })
    }

    fn formula(&mut self, form: &Form, controls: Controls) -> Vec<Lane> {
        run_formula(&mut self.steps, (form, &self.instruction.instance.bindings), &self.operands, controls)
            .to_vec()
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
    fn allow(&mut self, findings: &mut Findings, part: Lane, legal: Lane, excluded: Truth) {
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

    /// The findings from the likeliest way to round and to flush.
    fn of_likeliest_value(&mut self) -> Vec<Findings> {
        let (permissions, rounding) =
            (self.permissions, self.permissions.declared_rounding.unwrap_or_default());
        let is_inexact = self.instruction.instance.op.row().allowed.precision != Precision::Exact;
        let own = self.own(if permissions.must_flush() {
            permissions.flushing(rounding)
        } else {
            permissions.keeping(rounding)
        });
        let parts = self.parts.clone();
        let find = |(part, own)| {
            let mut findings = Findings::default();
            self.allow(&mut findings, part, own, None);
            // Another way may lead from the greatest float to infinity.
            let is_greatest = self.steps.is_class(Lane { reasons: None, ..own }, |format| {
                [format.infinity_bits - 1, format.infinity_bits]
            });
            Findings {
                doubtful: is_greatest.filter(|_| is_inexact && !permissions.preserves_specials),
                ..findings
            }
        };
        parts.into_iter().zip(own).map(find).collect()
    }

    /// The findings from each way to round and to flush.
    fn of_values(&mut self) -> Vec<Findings> {
        let (permissions, facts) = (self.permissions, &self.instruction.instance.op.row().allowed);
        let directions =
            if facts.precision == Precision::Exact { &[Rounding::Rte] } else { &permissions.roundings[..] };
        let mut findings = vec![Findings::default(); self.parts.len()];
        // A value inside a formula may have to flush, where no look at the result shows it.
        let hides_flushing = !self.instruction.instance.form.componentwise && permissions.must_flush();
        for &rounding in directions {
            for controls in [permissions.keeping(rounding), permissions.flushing(rounding)] {
                for (index, own) in self.own(controls).into_iter().enumerate() {
                    let part = self.parts[index];
                    // As in `ScalarRule::rounded`, the -0 of a sum that cancels is no neighbour.
                    let is_stand_in = directions == OUTWARD && rounding == Rounding::Rtn;
                    let cancelled =
                        Format::of(self.steps.scalar_of(part)).filter(|_| is_stand_in).map(|format| {
                            let bits = self.steps.bits(part);
                            let negative_zero =
                                self.steps.constant(self.steps.scalar_of(bits), format.sign_bit);
                            self.steps.row(Op::IEqual, &[bits, negative_zero])
                        });
                    let fits = findings[index].fits;
                    self.allow(&mut findings[index], part, own, cancelled);
                    if hides_flushing && controls != permissions.flushing(rounding) {
                        findings[index].fits = fits;
                    }
                }
            }
            for choice in facts.choices {
                let legal = self.formula(choice, permissions.keeping(rounding))[0];
                self.allow(&mut findings[0], self.parts[0], legal, None);
            }
        }
        findings
    }

    /// The program that gives the verdict of each lane as a byte. It takes the operands and the results.
    pub fn program(mut self) -> Program {
        let (permissions, Instance { op, form, .. }) = (self.permissions, &self.instruction.instance);
        let facts = &op.row().allowed;
        let findings = match Format::of(self.steps.scalar_of(self.parts[0])) {
            // The evaluators round to these formats in one direction only.
            Some(format) if format.ty.is_narrow() => self.of_likeliest_value(),
            // A choice may be infinite where the value is not.
            _ if self.is_thorough || !facts.choices.is_empty() && !permissions.preserves_specials => {
                self.of_values()
            }
            _ => self.of_likeliest_value(),
        };
        let poison = facts.maintenance8.filter(|_| !permissions.maintenance8);
        let poison = poison.map(|form| Lane { reasons: None, ..self.formula(form, Controls::default())[0] });
        let reserved =
            self.any_operand(Recorder::is_reserved).filter(|_| facts.precision == Precision::Rounded);
        let poison = self.steps.or(poison, reserved);
        let special_operand = if op.is_move() { None } else { self.any_operand(Recorder::is_special) };
        // Flushing only some of the operands may leave a result undefined.
        let floats =
            self.operands.iter().filter(|&&operand| self.steps.scalar_of(operand).is_float()).count();
        let fragile = self.flushable_operand().filter(|_| floats > 1 && !form.conditions.is_empty());

        let [unconstrained, allowed, undecided] =
            [Verdict::Unconstrained, Verdict::Allowed, Verdict::Undecided]
                .map(|verdict| self.steps.constant(Scalar::U8, verdict as u64));
        let mut codes = Vec::new();
        for (part, Findings { fits, void, special, doubtful }) in self.parts.clone().into_iter().zip(findings)
        {
            let unflushed = self
                .steps
                .is_subnormal(part)
                .filter(|_| permissions.flush(self.steps.scalar_of(part)) == Flush::Must);
            let settled = [doubtful, fragile, unflushed]
                .into_iter()
                .fold(fits, |fits, doubt| self.steps.unless(fits, doubt));
            let special = special.filter(|_| permissions.voids_special_results);
            let (free, void) = (
                self.steps.or(special, special_operand).filter(|_| !permissions.preserves_specials),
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
