//! Settles in SIMD the lanes whose verdict needs no set of results: those that equal one of the
//! evaluators' own values, or are well within a bound. It is recorded as a program of rows.

use arrayvec::ArrayVec;

use super::Verdict;
use super::format::{Format, OUTWARD, power_of_two};
use super::graph::run_formula;
use super::instruction::Instruction;
use super::tame::Cells;
use super::terms::{Flush, Terms};
use crate::eval::program::Program;
use crate::eval::record::{Lane, Recorder};
use crate::eval::signature::Instance;
use crate::eval::walk::{Reading, Walk};
use crate::eval::{Column, Op};
use crate::formula::form::Form;
use crate::formula::precision::{Bound, Precision, Tolerance};
use crate::number::{Controls, Denorm, Rounding, Scalar};

/// A program for one component of a componentwise row, or for the whole of another.
#[derive(Clone)]
pub struct Filter {
    /// Absent if no lane can be settled so.
    program: Option<Program>,
    cells: Option<Cells>,
    tame: Vec<u8>,
    codes: Vec<u8>,
}

impl Filter {
    pub fn new(instruction: &Instruction, terms: &Terms) -> Self {
        let Instruction { instance, signature, .. } = instruction;
        let format = Format::of(signature.results[0].scalar());
        let cells = format
            .filter(|_| instruction.is_inherited())
            .and_then(|format| Cells::new(format, signature.operands.len()));
        let program = (instance.form.componentwise || !instruction.is_inherited()).then(|| {
            let mut plan = Plan::new(instruction, terms);
            let code = plan.code();
            Program::new(&plan.recorder, &[code.value])
        });
        Self { program, cells, tame: Vec::new(), codes: Vec::new() }
    }

    /// Gives each lane its verdict, or `Undecided` if that takes more work.
    pub fn run(
        &mut self,
        instruction: &Instruction,
        terms: &Terms,
        columns: [&[Column]; 2],
        verdicts: &mut Vec<Verdict>,
    ) {
        let (signature, lanes) = (&instruction.signature, columns[0][0].lanes());
        verdicts.clear();
        let Some(program) = &mut self.program else { return verdicts.resize(lanes, Verdict::Undecided) };
        verdicts.resize(lanes, Verdict::Unconstrained);
        self.codes.resize(lanes, 0);
        self.tame.resize(lanes, 0);
        let componentwise = instruction.instance.form.componentwise;
        for component in 0..if componentwise { signature.results[0].components() } else { 1 } {
            let mut inputs = columns.concat();
            if componentwise {
                let types = signature.operands.iter().chain(&signature.results);
                let starts =
                    types.scan(0, |start, ty| Some((std::mem::replace(start, *start + ty.components()), ty)));
                inputs = starts.map(|(start, ty)| inputs[start + component % ty.components()]).collect();
            }
            if let Some(cells) = &mut self.cells {
                cells.mark(&instruction.graph, terms, &inputs[..signature.operands.len()], &mut self.tame);
            }
            let bytes: Vec<_> = inputs.iter().map(Column::bytes).chain([&self.tame[..]]).collect();
            program.run(&bytes[..program.inputs.len()], &mut [&mut self.codes], lanes);
            for (verdict, &code) in verdicts.iter_mut().zip(&self.codes) {
                *verdict = match code.max(*verdict as u8) {
                    0 => Verdict::Unconstrained,
                    1 => Verdict::Allowed,
                    _ => Verdict::Undecided,
                };
            }
        }
    }
}

/// A column of truths, which is absent if it is false everywhere.
type Truth = Option<Lane>;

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
struct Plan<'a> {
    recorder: Recorder,
    instruction: &'a Instruction,
    terms: &'a Terms,
    /// The components of the operands, and the parts of the results.
    operands: Vec<Lane>,
    parts: Vec<Lane>,
}

impl<'a> Plan<'a> {
    fn new(instruction: &'a Instruction, terms: &'a Terms) -> Self {
        let (mut recorder, Instruction { instance, signature, .. }) = (Recorder::default(), instruction);
        let [operands, parts] = [&signature.operands, &signature.results].map(|types| {
            let count = |components| if instance.form.componentwise { 1 } else { components };
            let scalars =
                types.iter().flat_map(|ty| std::iter::repeat_n(ty.scalar(), count(ty.components())));
            scalars.map(|ty| recorder.input(ty)).collect()
        });
        let mut plan = Self { recorder, instruction, terms, operands, parts };
        if let Some(ty) =
            instance.op.row().allowed.fields.and_then(|form| instance.bindings.resolve(form.results[0]))
        {
            let (packed, width) = (plan.parts[0], ty.scalar().width());
            let field = |index| {
                let shift = plan.recorder.constant(plan.type_of(packed), u64::from(index * width));
                let lowered = plan.call(Op::ShiftRightLogical, &[packed, shift]);
                plan.cast(Op::Bitcast, Lane { reasons: None, ..lowered }, ty.scalar())
            };
            plan.parts = (0..ty.components() as u32).map(field).collect();
        }
        plan
    }

    fn type_of(&self, lane: Lane) -> Scalar {
        self.recorder.type_of(lane.value)
    }

    /// A row whose type variables all stand for the type of its last operand.
    fn call_under(&mut self, op: Op, operands: &[Lane], controls: Controls) -> Lane {
        let ty = self.type_of(operands[operands.len() - 1]);
        self.recorder.call(op, [ty, ty, Scalar::Bool], operands, controls)[0]
    }

    fn call(&mut self, op: Op, operands: &[Lane]) -> Lane {
        self.call_under(op, operands, Controls::default())
    }

    fn directed(&mut self, op: Op, operands: &[Lane], rounding: Rounding) -> Lane {
        self.call_under(op, operands, Controls::uniform(rounding, Denorm::Preserve))
    }

    fn cast(&mut self, op: Op, lane: Lane, to: Scalar) -> Lane {
        self.recorder.call(
            op,
            [self.type_of(lane), to.signless(), Scalar::Bool],
            &[lane],
            Controls::default(),
        )[0]
    }

    fn number(&mut self, format: &Format, value: f64, rounding: Rounding) -> Lane {
        self.recorder.constant(format.ty, format.bits(value, rounding))
    }

    fn or(&mut self, a: Truth, b: Truth) -> Truth {
        a.zip(b).map(|(a, b)| self.call(Op::LogicalOr, &[a, b])).or(a).or(b)
    }

    fn and(&mut self, a: Truth, b: Truth) -> Truth {
        Some(self.call(Op::LogicalAnd, &[a?, b?]))
    }

    fn unless(&mut self, a: Truth, b: Truth) -> Truth {
        let Some(b) = b.filter(|_| a.is_some()) else { return a };
        let not = self.call(Op::LogicalNot, &[b]);
        self.and(a, Some(not))
    }

    /// The bits of a lane as an unsigned integer.
    fn bits(&mut self, lane: Lane) -> Lane {
        let ty = self.type_of(lane);
        self.cast(Op::Bitcast, lane, Scalar::integer(ty.width(), false).unwrap_or(Scalar::U8))
    }

    /// Where a float's magnitude has bits in a range that depends on its format.
    fn is_class(&mut self, lane: Lane, class: fn(&Format) -> [u64; 2]) -> Truth {
        let [first, end] = class(Format::of(self.type_of(lane))?);
        let magnitude = self.call(Op::FAbs, &[lane]);
        let bits = self.bits(magnitude);
        let ty = self.type_of(bits);
        if end == 0 {
            let below = self.recorder.constant(ty, first - 1);
            return Some(self.call(Op::UGreaterThan, &[bits, below]));
        }
        let [first, count] = [first, end - first].map(|word| self.recorder.constant(ty, word));
        let offset = self.call(Op::ISub, &[bits, first]);
        Some(self.call(Op::ULessThan, &[offset, count]))
    }

    fn is_subnormal(&mut self, lane: Lane) -> Truth {
        self.is_class(lane, |format| [1, format.least_normal_bits])
    }

    fn is_special(&mut self, lane: Lane) -> Truth {
        self.is_class(lane, |format| [format.infinity_bits, 0])
    }

    /// Where two lanes have the same bits or are both NaN.
    fn same(&mut self, a: Lane, b: Lane) -> Truth {
        if self.type_of(a) == Scalar::Bool {
            return Some(self.call(Op::LogicalEqual, &[a, b]));
        }
        let bits = [a, b].map(|lane| self.bits(lane));
        let equal = self.call(Op::IEqual, &bits);
        let [a, b] = [a, b].map(|lane| self.type_of(lane).is_float().then(|| self.call(Op::IsNan, &[lane])));
        let both_nan = self.and(a, b);
        self.or(Some(equal), both_nan)
    }

    fn any_operand(&mut self, test: impl Fn(&mut Self, Lane) -> Truth) -> Truth {
        self.operands.clone().into_iter().fold(None, |any, operand| {
            let holds = test(self, operand);
            self.or(any, holds)
        })
    }

    fn formula(&mut self, form: &Form, controls: Controls) -> Vec<Lane> {
        run_formula(&mut self.recorder, (form, &self.instruction.instance.bindings), &self.operands, controls)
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
            return self.recorder.call(*op, instance.type_arguments(), &self.operands, controls)
                [..self.parts.len()]
                .to_vec();
        }
        let (mut walk, mut lanes) = (Walk::new(&mut self.recorder, controls), self.operands.iter().cycle());
        let load = |&ty: &_| walk.build(ty, |_, _| *lanes.next().unwrap_or(&self.operands[0]));
        let operands: ArrayVec<_, 4> = signature.operands.iter().map(load).collect();
        let value = walk.instruction(instance, &operands, 0);
        (0..self.parts.len()).map(|index| walk.lane(value, index)).collect()
    }

    /// Takes a legal value of a part into account. It fits only where `excluded` does not hold.
    fn offer(&mut self, findings: &mut Findings, part: Lane, legal: Lane, excluded: Truth) {
        let is_defined = self.recorder.is_defined(legal).map(|value| Lane { value, reasons: None });
        let legal = Lane { reasons: None, ..legal };
        let (same, special) = (self.same(part, legal), self.is_special(legal));
        let (fits, void) =
            (self.unless(same, excluded), is_defined.map(|lane| self.call(Op::LogicalNot, &[lane])));
        findings.fits = self.or(findings.fits, fits);
        findings.special = self.or(findings.special, special);
        findings.void = self.or(findings.void, void);
    }

    /// The findings for a row without a tolerance, from each way to round and to flush.
    fn of_values(&mut self) -> Vec<Findings> {
        let (terms, facts) = (self.terms, &self.instruction.instance.op.row().allowed);
        let directions =
            if facts.precision == Precision::Exact { &[Rounding::Rte] } else { &terms.roundings[..] };
        let mut findings = vec![Findings::default(); self.parts.len()];
        for &rounding in directions {
            for controls in [terms.keeping(rounding), terms.flushing(rounding)] {
                for (index, own) in self.own(controls).into_iter().enumerate() {
                    let part = self.parts[index];
                    // As in `Step::rounded`, the -0 of a sum that cancels is no neighbour.
                    let is_stand_in = directions == OUTWARD && rounding == Rounding::Rtn;
                    let cancelled = Format::of(self.type_of(part)).filter(|_| is_stand_in).map(|format| {
                        let bits = self.bits(part);
                        let negative_zero = self.recorder.constant(self.type_of(bits), format.sign_bit);
                        self.call(Op::IEqual, &[bits, negative_zero])
                    });
                    self.offer(&mut findings[index], part, own, cancelled);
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
            let negated = self.call_under(Op::FNegate, &[own], terms.flushing(Rounding::Rte));
            let flushed = self.call(Op::FNegate, &[negated]);
            self.offer(&mut findings, part, flushed, None);
        }
        let is_owed_exactly = self.holds(facts.special);
        if self.instruction.is_inherited() {
            let is_tame = Some(self.recorder.input(Scalar::Bool));
            let special_operand = self.any_operand(Self::is_special);
            let is_special = if terms.owes_specials {
                is_owed_exactly
            } else {
                self.or(findings.special, special_operand)
            };
            let is_clear = self.or(is_tame, is_special);
            findings.fits = self.and(findings.fits, is_clear);
            return findings;
        }

        let (leeway, is_outside) = self.leeway(facts.bounds[format.index], format, own);
        findings.void = self.or(findings.void, is_outside);
        let [above, below] = [[part, own], [own, part]].map(|pair| {
            let difference = self.directed(Op::FSub, &pair, Rounding::Rtp);
            Some(self.call(Op::FOrdLessThanEqual, &[difference, leeway]))
        });
        let (near, special_operand) = (self.and(above, below), self.any_operand(Self::is_special));
        let exact_only =
            [is_owed_exactly, special_operand].into_iter().fold(findings.special, |a, b| self.or(a, b));
        let near = self.unless(near, exact_only);
        findings.fits = self.or(findings.fits, near);
        if !terms.owes_specials {
            // The allowed range may pass the greatest float. It reaches less than 8 leeways from `own`.
            let (magnitude, eight) = (self.call(Op::FAbs, &[own]), self.number(format, 8.0, Rounding::Rte));
            let reach = self.directed(Op::FmaKHR, &[leeway, eight, magnitude], Rounding::Rtp);
            let overflows = Some(self.call(Op::IsInf, &[reach]));
            findings.doubtful = self.unless(overflows, findings.special);
        }
        findings
    }

    /// A distance from `own` that is surely within the bounds, and where an operand has none.
    fn leeway(&mut self, bounds: &[Bound], format: &Format, own: Lane) -> (Lane, Truth) {
        // The gap below `own` is at most the exact value's ULP, and at least twice the error of `own`
        // in that unit. For a zero it is NaN.
        let magnitude = self.call(Op::FAbs, &[own]);
        let bits = self.bits(magnitude);
        let one = self.recorder.constant(self.type_of(bits), 1);
        let previous = self.call(Op::ISub, &[bits, one]);
        let previous = self.cast(Op::Bitcast, previous, format.ty);
        let gap = self.call(Op::FSub, &[magnitude, previous]);

        let (mut leeway, mut outside) = (self.number(format, f64::NAN, Rounding::Rte), None);
        for (index, bound) in bounds.iter().rev().enumerate() {
            let allowed = match bound.tolerance {
                Tolerance::Ulp { count, per_unit } => {
                    // The exact value of an f64 is known only to the gap, not to half of it.
                    let error = if format.ty == Scalar::F64 { 1.0 } else { 0.5 };
                    let mut count = self.number(format, count - error, Rounding::Rtz);
                    if per_unit > 0.0 {
                        let (x, factor) = (
                            self.call(Op::FAbs, &[self.operands[0]]),
                            self.number(format, per_unit, Rounding::Rtz),
                        );
                        count = self.directed(Op::FmaKHR, &[x, factor, count], Rounding::Rtz);
                    }
                    self.directed(Op::FMul, &[count, gap], Rounding::Rtz)
                }
                Tolerance::Absolute { log2, .. } => {
                    let limit = self.number(format, power_of_two(log2), Rounding::Rte);
                    self.directed(Op::FSub, &[limit, gap], Rounding::Rtn)
                }
            };
            let Some(domain) = bound.domain else {
                leeway = allowed;
                continue;
            };
            let x = self.call(Op::FAbs, &[self.operands[domain.operand]]);
            let [least, most] =
                [0, 1].map(|end| self.number(format, domain.magnitudes[end], OUTWARD[1 - end]));
            let [from, to] = [[least, x], [x, most]].map(|pair| self.call(Op::FOrdLessThanEqual, &pair));
            let inside = self.call(Op::LogicalAnd, &[from, to]);
            leeway = self.call(Op::Select, &[inside, allowed, leeway]);
            outside = if index == 0 { self.is_class(x, |format| [1, format.infinity_bits]) } else { outside };
            outside = self.unless(outside, Some(inside));
        }
        (leeway, outside)
    }

    /// The verdict of each lane, as a byte.
    fn code(&mut self) -> Lane {
        let (terms, Instance { op, form, .. }) = (self.terms, &self.instruction.instance);
        let facts = &op.row().allowed;
        let has_tolerance = self.instruction.is_inherited() || facts.precision == Precision::Bounded;
        let findings = match Format::of(self.type_of(self.parts[0])) {
            Some(format) if has_tolerance => vec![self.of_tolerance(format)],
            _ => self.of_values(),
        };
        let poison = self.holds(facts.maintenance8.filter(|_| !terms.maintenance8));
        let special_operand = if op.is_move() { None } else { self.any_operand(Self::is_special) };
        // Flushing only some operands, or any before a bound applies, may leave a result without one.
        let floats = self.operands.iter().filter(|&&operand| self.type_of(operand).is_float()).count();
        let is_fragile = has_tolerance || floats > 1 && !form.conditions.is_empty();
        let fragile = self.any_operand(|plan, operand| {
            plan.is_subnormal(operand)
                .filter(|_| is_fragile && terms.flush(plan.type_of(operand)) != Flush::Never)
        });

        let [unconstrained, allowed, undecided] =
            [Verdict::Unconstrained, Verdict::Allowed, Verdict::Undecided]
                .map(|verdict| self.recorder.constant(Scalar::U8, verdict as u64));
        let mut codes = Vec::new();
        for (part, Findings { fits, void, special, doubtful }) in self.parts.clone().into_iter().zip(findings)
        {
            let unflushed =
                self.is_subnormal(part).filter(|_| terms.flush(self.type_of(part)) == Flush::Must);
            let settled =
                [doubtful, fragile, unflushed].into_iter().fold(fits, |fits, doubt| self.unless(fits, doubt));
            let (free, void) =
                (self.or(special, special_operand).filter(|_| !terms.owes_specials), self.or(void, poison));
            let mut choose =
                |truth: Truth, a, b| truth.map_or(b, |truth| self.call(Op::Select, &[truth, a, b]));
            let legal = choose(free, unconstrained, allowed);
            let unless_void = choose(settled, legal, undecided);
            codes.push(choose(void, unconstrained, unless_void));
        }
        codes.into_iter().reduce(|a, b| self.call(Op::UMax, &[a, b])).unwrap_or(undecided)
    }
}
