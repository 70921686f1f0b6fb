//! The allowed results of a whole instruction.

use arrayvec::ArrayVec;

use super::format::Format;
use super::formula::run_formula;
use super::permissions::Permissions;
use super::range::{Latitude, Operation, Range, Ranges, Rule, Scratch};
use super::scalar::ScalarRule;
use super::{Allowed, Freedom, Rules};
use crate::eval::lanes::Words;
use crate::eval::signature::{Instance, TypeArguments};
use crate::eval::walk::{Interpretation, Walk};
use crate::eval::{Op, Signature, evaluate};
use crate::formula::check::MAX_OPERANDS;
use crate::formula::form::Widths;
use crate::formula::precision::Precision;
use crate::number::{Component, Controls, Scalar, Type, Undefined, Value};

/// One opcode with given types.
#[derive(Clone)]
pub struct Instruction {
    pub instance: Instance,
    pub signature: Signature,
    /// The rule of a row that mixes its components and inherits its precision.
    mixing: Option<Rule>,
    /// What it may give under RelaxedPrecision, if that applies.
    pub relaxed: Option<Operation>,
}

/// The components of values, laid end to end.
fn each_component(values: &[Value]) -> impl Iterator<Item = (Scalar, Component)> {
    values.iter().flat_map(|value| value.components().map(|component| (value.ty().scalar(), component)))
}

/// The same as ranges. An undefined one leaves a formula without a bound.
fn ranges(values: &[Value]) -> impl Iterator<Item = Range> {
    let range = |(ty, component): (Scalar, Component)| {
        component.map_or(Range::unknown(Some(Freedom::UnboundedStep)), |bits| Range::of_bits(ty, bits))
    };
    each_component(values).map(range)
}

impl Instruction {
    pub fn new(instance: Instance, signature: Signature, relaxed: Option<Rules>) -> Self {
        let mixes = instance.op.row().allowed.precision.has_formula() && !instance.form.componentwise;
        let relax = |rules| {
            Operation::under(
                &instance,
                &signature,
                Latitude { rules, ..Latitude::default() }.permissions(&instance, &signature),
                0,
            )
        };
        Self {
            mixing: mixes.then(|| Rule::mixing(&instance, &signature)),
            relaxed: relaxed.map(relax),
            instance,
            signature,
        }
    }

    /// Its rule on ranges, if it has a tolerance.
    pub fn rule(&self) -> Option<Rule> {
        let Instance { op, form, .. } = self.instance;
        let is_own = form.componentwise && op.row().allowed.precision.has_tolerance();
        self.mixing
            .clone()
            .or_else(|| is_own.then(|| Rule::componentwise(op, self.instance.type_arguments(), 0)))
    }

    /// Whether it may give anything under RelaxedPrecision. Vulkan has no error bounds for that, and the conformance
    /// tests use those of f16.
    pub fn is_open(&self, permissions: &Permissions) -> bool {
        let precision = self.instance.op.row().allowed.precision;
        permissions.relaxed
            && permissions.allows_more_than_cts()
            && (precision.has_tolerance() || precision == Precision::Steps)
    }

    /// The parts of the results that are judged one by one: their components, or a pack's fields.
    pub fn parts(&self, results: &[Value]) -> ArrayVec<Component, { 2 * Type::MAX_COMPONENTS }> {
        let fields = self.instance.op.row().allowed.fields.filter(|_| self.relaxed.is_none());
        let Some(ty) = fields.and_then(|form| self.instance.bindings.resolve(form.results[0])) else {
            return each_component(results).map(|component| component.1).collect();
        };
        let field = |index| {
            results[0].component(0).map(|word| word >> (index * ty.scalar().width()) & ty.scalar().mask())
        };
        (0..ty.components() as u32).map(field).collect()
    }

    /// The allowed values of each part.
    pub fn allowed(&self, operands: &[Value], permissions: &Permissions) -> Vec<Allowed> {
        let Instance { op, form, .. } = self.instance;
        let empty = |ty: &Type| vec![Allowed::empty(ty.scalar()); ty.components()];
        let sets = match (&self.relaxed, &self.mixing) {
            (None, None) => self.stepwise(operands, permissions),
            (Some(operation), _) => {
                let mut sets = Vec::from_iter(self.signature.results.iter().flat_map(empty));
                let operands = Vec::from_iter(ranges(operands).map(|range| Ranges::filled(range, 1)));
                let mut results = vec![Ranges::default(); sets.len()];
                operation.run(&Vec::from_iter(&operands), &mut results, 0, &mut Scratch::default());
                let open = self.is_open(permissions).then_some(Range::unknown(None));
                sets.iter_mut()
                    .zip(results)
                    .for_each(|(set, result)| set.insert_range(open.unwrap_or(result.get(0))));
                return sets;
            }
            (None, Some(rule)) => {
                let mut sets = empty(&self.signature.results[0]);
                rule.each_reading(ranges(operands), permissions, |index, range| {
                    sets[index].insert_range(range)
                });
                sets
            }
        };
        // A row that mixes its components is poisoned as a whole by one that is not finite.
        let is_special = |(ty, component): (Scalar, Component)| {
            Format::of(ty).zip(component.ok()).is_some_and(|(format, bits)| !format.is_finite(bits))
        };
        let is_poisoned = !permissions.preserves_specials
            && !form.componentwise
            && !op.is_move()
            && each_component(operands).any(is_special);
        let finish = |set: Allowed| {
            if is_poisoned {
                Allowed::anything(set.ty(), Freedom::Specials)
            } else {
                set.finished(permissions)
            }
        };
        sets.into_iter().map(finish).collect()
    }

    fn stepwise(&self, operands: &[Value], permissions: &Permissions) -> Vec<Allowed> {
        let sets = each_component(operands).map(|(ty, component)| Allowed::only(ty, component));
        let mut interpretation = Sets { sets: Vec::with_capacity(8), permissions };
        interpretation.sets.extend(sets);
        if let Some(fields) = self.instance.op.row().allowed.fields {
            let inputs = Vec::from_iter(0..interpretation.sets.len());
            let lanes = run_formula(
                &mut interpretation,
                (fields, &self.instance.bindings),
                &inputs,
                Controls::default(),
            );
            return lanes.into_iter().map(|lane| interpretation.sets[lane].clone()).collect();
        }
        let (mut walk, mut next) = (Walk::new(&mut interpretation, Controls::default()), 0..);
        let load = |operand: &Value| walk.build(operand.ty(), |_, _| next.next().unwrap_or(0));
        let operands: ArrayVec<_, MAX_OPERANDS> = operands.iter().map(load).collect();
        let mut parts = Vec::new();
        for (member, ty) in self.signature.results.iter().enumerate() {
            let value = walk.instruction(&self.instance, &operands, member);
            parts.extend((0..ty.components()).map(|index| {
                walk.interpretation.sets[walk.lane(value, index)].clone().signed_like(ty.scalar())
            }));
        }
        parts
    }

    /// About the exact value of a component of the first result, if that is a finite float.
    pub fn exact(&self, operands: &[Value], index: usize, permissions: &Permissions) -> Option<f64> {
        let (op, ty) = (&self.instance.op, self.signature.results[0]);
        Format::of(ty.scalar()).filter(|_| index < ty.components())?;
        let range = match &self.mixing {
            Some(rule) => rule.true_value(ranges(operands), index, permissions),
            None if op.row().allowed.precision.has_tolerance() => {
                let own = ranges(operands).skip(index).step_by(ty.components());
                Rule::shared(*op, self.instance.type_arguments()).true_value(own, 0, permissions)
            }
            None => Range::point(self.in_f64(operands, index)?),
        };
        range.is_finite().then(|| range.low.midpoint(range.high))
    }

    /// A component of the first result as computed in f64, or in its own type if the row has no f64.
    fn in_f64(&self, operands: &[Value], index: usize) -> Option<f64> {
        let (Instance { op, form, .. }, ty) = (&self.instance, self.signature.results[0]);
        let widen = |value: &Value| match value.ty().scalar().format() {
            Some(format) => Value::from_fn(value.ty().with_scalar(Scalar::F64), |index| {
                value.component(index).map(|bits| format.value(bits).to_bits())
            }),
            None => *value,
        };
        let run =
            |operands, to| Some(widen(&evaluate(*op, operands, Some(to), Controls::default()).ok()?[0]));
        let wide = Vec::from_iter(operands.iter().map(widen));
        let value = match form.widths {
            // A conversion between floats.
            Widths::Different => wide[0],
            Widths::Free => run(&wide, ty.with_scalar(Scalar::F64)).or_else(|| run(operands, ty))?,
            _ => run(operands, ty)?,
        };
        value.component(index).ok().map(f64::from_bits)
    }
}

/// The interpretation in which a lane is the index of a small set, each of whose members is tried.
struct Sets<'a> {
    sets: Vec<Allowed>,
    permissions: &'a Permissions,
}

impl Sets<'_> {
    fn keep(&mut self, set: Allowed) -> usize {
        self.sets.push(set);
        self.sets.len() - 1
    }

    /// The results for every choice of the operands from `index` on.
    fn each_choice(&self, step: &ScalarRule, operands: &[usize], mut words: Words, index: usize) -> Allowed {
        let Some(&operand) = operands.get(index) else { return step.allowed(words) };
        if let Some(freedom) = self.sets[operand].freedom() {
            return Allowed::anything(step.ty, freedom);
        }
        let results = self.sets[operand].members().map(|member| {
            words[index] = member;
            self.each_choice(step, operands, words, index + 1)
        });
        results.reduce(Allowed::union).unwrap_or_else(|| Allowed::empty(step.ty))
    }

    /// `a` where `condition` may hold, and `b` where it may not.
    fn select(&mut self, condition: usize, a: Allowed, b: Allowed) -> usize {
        let condition = &self.sets[condition];
        let set = match (condition.freedom(), condition.contains(1), condition.contains(0)) {
            (Some(freedom), ..) => Allowed::anything(a.ty(), freedom),
            (None, true, true) => a.union(b),
            (None, true, false) => a,
            (None, false, _) => b,
        };
        self.keep(set)
    }
}

impl Interpretation for Sets<'_> {
    type Lane = usize;

    fn constant(&mut self, ty: Scalar, bits: u64) -> usize {
        self.keep(Allowed::only(ty, Ok(bits)))
    }

    fn known(&self, lane: usize) -> Option<u64> {
        let mut members = self.sets[lane].members();
        members.next().filter(|_| members.next().is_none())
    }

    fn call(&mut self, op: Op, types: TypeArguments, operands: &[usize], _: Controls) -> [usize; 2] {
        if let ([condition, a, b], true) = (operands, op.is_move()) {
            return [self.select(*condition, self.sets[*a].clone(), self.sets[*b].clone()); 2];
        }
        let mut member = |member| {
            let step = ScalarRule::new(op, types, member, self.permissions);
            self.keep(self.each_choice(&step, operands, Words::default(), 0))
        };
        let first = member(0);
        [first, if op.row().forms[0].results.len() == 1 { first } else { member(1) }]
    }

    fn undefine(&mut self, lane: usize, condition: usize, reason: Undefined) -> usize {
        let set = self.sets[lane].clone();
        self.select(condition, Allowed::anything(set.ty(), reason.into()), set)
    }
}
