//! A whole instruction in a shader, from the ranges of its operands to those of its results.

use arrayvec::ArrayVec;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use spirv::FPFastMathMode as FastMath;

use super::column::{Ranges, lane};
use super::error::Floats;
use super::pass::Columns;
use super::rule::Rule;
use super::simple::{Arithmetic, Simple};
use super::value::{Cause, Range};
use crate::allowed::formula::{components, run_formula};
use crate::allowed::permissions::Permissions;
use crate::allowed::{Declared, Rules, Specials};
use crate::eval::signature::{Instance, TypeArguments};
use crate::eval::walk::{Interpretation, Walk};
use crate::eval::{Op, Signature, TypeError};
use crate::formula::check::MAX_OPERANDS;
use crate::number::{Controls, Scalar, Type, Undefined};

/// What a driver may do with one instruction.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Latitude {
    /// The declared modes and the decorations.
    pub rules: Rules,
    /// Its fast-math flags. Without any mask, the rules say which special values are preserved, and a quotient may
    /// be a product with a reciprocal.
    pub fast_math: Option<FastMath>,
    /// Whether a later instruction may be fused with it, and so may see its result unrounded.
    pub unrounded: bool,
    /// The marks that its results get.
    pub marks: u8,
}

impl Latitude {
    pub(in crate::allowed) fn permissions(self, instance: &Instance, signature: &Signature) -> Permissions {
        let mut permissions = Permissions::new(instance, signature, self.rules).over_ranges();
        permissions.unrounded = self.unrounded;
        permissions.fast_math = self.fast_math;
        permissions.preserves_specials = permissions.assumed().is_empty();
        permissions.allows_reciprocal =
            self.fast_math.is_none_or(|mask| mask.contains(FastMath::ALLOW_RECIP));
        permissions
    }
}

/// The memory that operations work in. Each thread needs one.
#[derive(Clone, Default)]
pub struct Scratch {
    registers: Vec<Ranges>,
    columns: Columns,
    /// For the terms that are joined to a chain.
    pub(super) started: [[Ranges; 2]; 2],
    /// A bit for each lane whose results are needed, or no words if all are. Other lanes may get any range.
    pub active: Vec<u64>,
}

/// Where a component's column is.
#[derive(Clone, Copy, PartialEq)]
enum Source {
    Operand(usize),
    Register(usize),
}

#[derive(Clone)]
enum RuleStep {
    Constant(Scalar, u64),
    /// The rule with this index. Each of its outputs takes a register.
    Call(usize, SmallVec<[Source; MAX_OPERANDS]>),
    /// The first value, but undefined where the second may hold.
    Undefine([Source; 2], Undefined),
}

/// The steps of an instruction. Each writes the next registers.
#[derive(Clone, Default)]
struct Steps {
    steps: Vec<RuleStep>,
    registers: usize,
    rules: Vec<Rule>,
    known: FxHashMap<(Op, TypeArguments, usize), usize>,
}

impl Steps {
    fn add(&mut self, step: RuleStep) -> Source {
        let first = self.registers;
        self.registers += if let RuleStep::Call(rule, _) = step { self.rules[rule].outputs() } else { 1 };
        self.steps.push(step);
        Source::Register(first)
    }

    fn call_member(&mut self, op: Op, types: TypeArguments, member: usize, operands: &[Source]) -> Source {
        let rule = *self.known.entry((op, types, member)).or_insert_with(|| {
            self.rules.push(Rule::componentwise(op, types, member));
            self.rules.len() - 1
        });
        self.add(RuleStep::Call(rule, operands.into()))
    }

    /// The components of an instruction's results.
    fn instruction(&mut self, instance: &Instance, signature: &Signature, is_real: bool) -> Vec<Source> {
        let (accuracy, count) =
            (&instance.op.row().allowed, signature.operands.iter().map(|ty| ty.components()).sum());
        let inputs = Vec::from_iter((0..count).map(Source::Operand));
        if accuracy.precision.has_formula() && !instance.form.componentwise && !is_real {
            self.rules.push(Rule::mixing(instance, signature));
            self.add(RuleStep::Call(0, inputs.into()));
            return (0..self.registers).map(Source::Register).collect();
        }
        if let Some((form, ty)) =
            accuracy.fields.and_then(|form| Some((form, instance.bindings.resolve(form.results[0])?)))
        {
            let fields = run_formula(self, (form, &instance.bindings), &inputs, Controls::default());
            return vec![self.packed(&fields, ty.scalar())];
        }
        let (mut walk, mut inputs) = (Walk::new(self, Controls::default()), inputs.into_iter());
        let load = |&ty: &Type| walk.build(ty, |_, _| inputs.next().expect("each component is an input"));
        let operands = ArrayVec::<_, MAX_OPERANDS>::from_iter(signature.operands.iter().map(load));
        let mut results = Vec::new();
        for member in 0..signature.results.len() {
            let value = walk.instruction(instance, &operands, member);
            results.extend((0..value.ty.components()).map(|index| walk.lane(value, index)));
        }
        results
    }

    /// A word with these fields, the first in its low bits.
    fn packed(&mut self, fields: &[Source], ty: Scalar) -> Source {
        let (word, bits) = (Scalar::U32, ty.bits_type());
        let (zero, width) = (self.constant(word, 0), self.constant(word, ty.width().into()));
        let mut call =
            |op, from, to, operands: &[Source]| self.call_member(op, [from, to, Scalar::Bool], 0, operands);
        fields.iter().rev().fold(zero, |higher, &field| {
            let field = call(Op::Bitcast, ty.signless(), bits, &[field]);
            let parts = [
                call(Op::ShiftLeftLogical, word, word, &[higher, width]),
                call(Op::UConvert, bits, word, &[field]),
            ];
            call(Op::BitwiseOr, word, Scalar::Bool, &parts)
        })
    }
}

impl Interpretation for Steps {
    type Lane = Source;

    fn constant(&mut self, ty: Scalar, bits: u64) -> Source {
        self.add(RuleStep::Constant(ty, bits))
    }

    fn known(&self, _: Source) -> Option<u64> {
        None
    }

    fn call(&mut self, op: Op, types: TypeArguments, operands: &[Source], _: Controls) -> [Source; 2] {
        let first = self.call_member(op, types, 0, operands);
        [
            first,
            if op.row().forms[0].results.len() == 1 {
                first
            } else {
                self.call_member(op, types, 1, operands)
            },
        ]
    }

    fn undefine(&mut self, lane: Source, condition: Source, reason: Undefined) -> Source {
        self.add(RuleStep::Undefine([lane, condition], reason))
    }
}

/// An instruction with given types, prepared to run over columns of ranges.
#[derive(Clone)]
pub struct Operation {
    steps: Steps,
    operands: Vec<Scalar>,
    results: Vec<(Source, Scalar)>,
    permissions: Permissions,
    /// Whether one special value among the operands makes every result poison.
    mixes: bool,
    /// The integers of 32 bits that survive RelaxedPrecision.
    relaxed_integers: Option<Range>,
    /// If each result is that of two operands, and may be worked out in one pass.
    simple: Option<(Arithmetic, Simple)>,
    marks: u8,
}

impl Operation {
    /// All that a driver may give. The types are as for [`evaluate`](crate::evaluate).
    pub fn new(op: Op, operands: &[Type], to: Option<Type>, latitude: Latitude) -> Result<Self, TypeError> {
        Self::prepare(op, operands, to, latitude, false)
    }

    /// The value in real arithmetic, with the ends rounded outward in `f64`.
    pub fn real(op: Op, operands: &[Type], to: Option<Type>) -> Result<Self, TypeError> {
        let rules = Declared { specials: Specials::Strict, ..Declared::default() }.into();
        Self::prepare(
            op,
            operands,
            to,
            Latitude { rules: Rules { maintenance8: true, ..rules }, ..Latitude::default() },
            true,
        )
    }

    fn prepare(
        op: Op,
        operands: &[Type],
        to: Option<Type>,
        latitude: Latitude,
        is_real: bool,
    ) -> Result<Self, TypeError> {
        let instance = op.instantiate(operands.iter().copied(), to)?;
        let signature = Signature { operands: operands.to_vec(), results: instance.results.to_vec() };
        let permissions = if is_real {
            Permissions::new(&instance, &signature, latitude.rules)
        } else {
            latitude.permissions(&instance, &signature)
        };
        Ok(Self::under(&instance, &signature, permissions, latitude.marks))
    }

    /// It is in real arithmetic unless the permissions are for ranges.
    pub(in crate::allowed) fn under(
        instance: &Instance,
        signature: &Signature,
        permissions: Permissions,
        marks: u8,
    ) -> Self {
        let is_real = !permissions.in_shader;
        let mut steps = Steps::default();
        let [operands, types] =
            [&signature.operands, &signature.results].map(|types| Vec::from_iter(components(types)));
        let results =
            steps.instruction(instance, signature, is_real).into_iter().zip(types.iter().copied()).collect();
        // A negative value keeps its bits only if it is extended by its sign.
        let least = if operands.iter().chain(&types).any(|&ty| ty == Scalar::U32) { 0.0 } else { -32768.0 };
        let is_plain = instance.form.componentwise || instance.op.is_move();
        let simple = || {
            let ([rule], true) = (&steps.rules[..], steps.steps.len() == types.len() && !is_real) else {
                return None;
            };
            let floats = Floats::new(permissions.format(rule.input_type(0))?, &permissions);
            rule.arithmetic().zip(Simple::of(floats)).filter(|_| floats.rounding.is_none())
        };
        Self {
            simple: simple(),
            steps,
            operands,
            results,
            mixes: !is_plain && !permissions.preserves_specials,
            relaxed_integers: (permissions.relaxed && is_plain).then_some(Range::between(least, 32767.0)),
            permissions,
            marks,
        }
    }

    /// Runs over one column for each component, all of one length. The instruction with `tag` is blamed for each
    /// bound that is lost here.
    pub fn run(&self, operands: &[&Ranges], results: &mut [Ranges], tag: u32, scratch: &mut Scratch) {
        if operands[0].len() == 0 {
            return results.iter_mut().for_each(|result| result.resize(0));
        }
        let is_settled = self.run_steps(operands, scratch) && !self.permissions.relaxed;
        for (index, (&(source, ty), result)) in self.results.iter().zip(results).enumerate() {
            let is_last_use = !self.results[index + 1..].iter().any(|later| later.0 == source);
            match source {
                Source::Register(register) if is_last_use => {
                    std::mem::swap(result, &mut scratch.registers[register])
                }
                Source::Register(register) => result.clone_from(&scratch.registers[register]),
                Source::Operand(operand) => result.clone_from(operands[operand]),
            }
            if self.permissions.in_shader {
                self.finish(operands, ty, is_settled, result);
            }
            result.stamp(tag, self.marks);
        }
    }

    /// Says whether it is known that no result may be flushed or lose a special value.
    fn run_steps(&self, operands: &[&Ranges], scratch: &mut Scratch) -> bool {
        let Scratch { registers, columns, active, .. } = scratch;
        if registers.len() < self.steps.registers {
            registers.resize_with(self.steps.registers, Ranges::default);
        }
        let (mut next, mut is_settled) = (0, !self.steps.steps.is_empty());
        for step in &self.steps.steps {
            let (earlier, later) = registers.split_at_mut(next);
            let column = |&source: &Source| match source {
                Source::Operand(index) => operands[index],
                Source::Register(index) => &earlier[index],
            };
            next += 1;
            is_settled &= matches!(step, RuleStep::Call(..));
            match *step {
                RuleStep::Constant(ty, bits) => later[0].fill(Range::of_bits(ty, bits), operands[0].len()),
                RuleStep::Undefine(ref sources, reason) => {
                    let cause = Cause::undefined(reason);
                    let lost = lane!(|[x, holds]: [Range; 2]| x
                        .lost_if(holds.high > 0.0, cause)
                        .depending_on(holds));
                    later[0].zip(sources.each_ref().map(column), lost);
                }
                RuleStep::Call(rule, ref sources) => {
                    let (rule, inputs) =
                        (&self.steps.rules[rule], SmallVec::<[_; 8]>::from_iter(sources.iter().map(column)));
                    let results = &mut later[..rule.outputs()];
                    next += results.len() - 1;
                    if let Some((arithmetic, simple)) = self.simple {
                        let operands = ([inputs[0], inputs[1]], &active[..]);
                        simple.apply(arithmetic, operands, &mut results[0], &mut |inputs, [out]| {
                            let results = std::slice::from_mut(out);
                            if !rule.allowed(&inputs, &self.permissions, &mut |_| {}, columns, results) {
                                self.settle(rule.input_type(0), out);
                            }
                        });
                    } else if self.permissions.in_shader {
                        is_settled &= rule.allowed(&inputs, &self.permissions, &mut |_| {}, columns, results);
                    } else {
                        rule.real(&inputs, &self.permissions, columns, results);
                    }
                }
            }
        }
        is_settled
    }

    fn floats(&self, ty: Scalar) -> Option<Floats> {
        Some(Floats::new(self.permissions.format(ty)?, &self.permissions))
    }

    fn settle(&self, ty: Scalar, result: &mut Ranges) {
        if let Some(floats) = self.floats(ty).filter(|floats| !floats.are_settled(result)) {
            floats.settle(result, true);
        }
    }

    fn finish(&self, operands: &[&Ranges], ty: Scalar, is_settled: bool, result: &mut Ranges) {
        if !is_settled {
            self.settle(ty, result);
        }
        if let Some(survivors) = self.relaxed_integers {
            let is_relaxed = |ty: Scalar| ty.signless() == Scalar::U32;
            let narrowed =
                lane!(|x: Range, of: Range| x
                    .lost_if(!survivors.covers(of) & !x.is_lost(), Cause::RELAXED_RANGE));
            if is_relaxed(ty) {
                result.update([], lane!(|x, []| narrowed(x, x)));
            }
            for (&operand, _) in operands.iter().zip(&self.operands).filter(|found| is_relaxed(*found.1)) {
                result.update([operand], lane!(|x, [operand]| narrowed(x, operand)));
            }
        }
        for (&operand, &ty) in operands.iter().zip(&self.operands).filter(|_| self.mixes) {
            if let Some(floats) =
                self.floats(ty).filter(|_| !Ranges::all([operand], lane!(|[x]| x.is_finite())))
            {
                let poisoned = lane!(|x: Range, [operand]: [Range; 1]| {
                    x.lost_if(floats.is_poison(operand), Cause::SPECIALS).depending_on(operand)
                });
                result.update([operand], poisoned);
            }
        }
    }
}
