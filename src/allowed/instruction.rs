//! The allowed results of a whole instruction.

use arrayvec::ArrayVec;

use super::format::Format;
use super::graph::{Graph, run_formula};
use super::inherited::{self, Pass, Span};
use super::scalar::Step;
use super::terms::Terms;
use super::{Allowed, Freedom};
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
    /// The inherited formulas, over scalars if the row is componentwise. Empty if it has none.
    pub graph: Graph,
    /// For a bfloat16 form, the row's formula with every step rounded to bfloat16. SPIR-V allows that,
    /// and Vulkan does not.
    disputed_graph: Option<Graph>,
}

/// The components of values, laid end to end.
fn components(values: &[Value]) -> impl Iterator<Item = (Scalar, Component)> {
    values.iter().flat_map(|value| value.components().map(|component| (value.ty().scalar(), component)))
}

impl Instruction {
    pub fn new(instance: Instance, signature: Signature) -> Self {
        let Instance { op, form, mut bindings, .. } = instance;
        let (facts, result) = (&op.row().allowed, signature.results[0].scalar());
        let count = |ty: &Type| if form.componentwise { 1 } else { ty.components() };
        let inputs = || signature.operands.iter().flat_map(|ty| std::iter::repeat_n(ty.scalar(), count(ty)));
        let forms = if instance.is_first_form() { facts.inherits } else { std::slice::from_ref(form) };
        let graph = facts.precision.has_formula().then(|| Graph::new(forms, &bindings, inputs()));
        let disputed_graph = (result.is_narrow() && facts.precision == Precision::Inherited).then(|| {
            bindings.bind_kind(op.row().forms[0].results[0].kind, result);
            Graph::new(facts.inherits, &bindings, inputs())
        });
        Self { instance, signature, graph: graph.unwrap_or_default(), disputed_graph }
    }

    pub fn is_inherited(&self) -> bool {
        self.instance.op.row().allowed.precision.has_formula()
    }

    /// The parts of the results that are judged one by one: their components, or a pack's fields.
    pub fn parts(&self, results: &[Value]) -> ArrayVec<Component, { 2 * Type::MAX_COMPONENTS }> {
        let fields = self.instance.op.row().allowed.fields;
        let Some(ty) = fields.and_then(|form| self.instance.bindings.resolve(form.results[0])) else {
            return components(results).map(|component| component.1).collect();
        };
        let field = |index| {
            results[0].component(0).map(|word| word >> (index * ty.scalar().width()) & ty.scalar().mask())
        };
        (0..ty.components() as u32).map(field).collect()
    }

    /// The allowed values of each part.
    pub fn allowed(&self, operands: &[Value], terms: &Terms) -> Vec<Allowed> {
        let Instance { op, form, .. } = self.instance;
        let sets = if self.is_inherited() && !form.componentwise {
            self.inherited(operands, terms)
        } else {
            self.stepwise(operands, terms)
        };
        // A row that mixes its components is spoilt as a whole by one that is not finite.
        let is_special = |(ty, component): (Scalar, Component)| {
            Format::of(ty).zip(component.ok()).is_some_and(|(format, bits)| !format.is_finite(bits))
        };
        let is_spoilt = !terms.owes_specials
            && !form.componentwise
            && !op.is_move()
            && components(operands).any(is_special);
        let finish = |set: Allowed| {
            if is_spoilt { Allowed::anything(set.ty(), Freedom::Specials) } else { set.finished(terms) }
        };
        sets.into_iter().map(finish).collect()
    }

    fn stepwise(&self, operands: &[Value], terms: &Terms) -> Vec<Allowed> {
        let sets = components(operands).map(|(ty, component)| Allowed::only(ty, component));
        let mut interpretation = Sets { sets: Vec::with_capacity(8), graph: &self.graph, terms };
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

    /// The value of each component of float operands, as input to the graph.
    fn spans(operands: &[Value]) -> Vec<Span> {
        let span = |(ty, component): (Scalar, Component)| {
            Format::of(ty)
                .zip(component.ok())
                .map_or(Span::Unbounded, |(format, bits)| Span::of(format.value(bits)))
        };
        components(operands).map(span).collect()
    }

    fn inherited(&self, operands: &[Value], terms: &Terms) -> Vec<Allowed> {
        let (op, ty, inputs) = (self.instance.op, self.signature.results[0], Self::spans(operands));
        let is_open = match op.row().allowed.precision {
            Precision::Unlisted => terms.follows_loose_letter(),
            precision => precision == Precision::Unspecified && terms.lenient,
        };
        let graph = self.disputed_graph.as_ref().filter(|_| terms.lenient).unwrap_or(&self.graph);
        let (mut computed, mut exact) =
            (Pass::new(graph, &inputs, Some(terms)), Pass::new(&self.graph, &inputs, None));
        let component = |index| match Format::of(ty.scalar()).filter(|_| !is_open) {
            Some(format) => {
                let own = || {
                    evaluate(op, operands, Some(ty), Controls::default())
                        .map_or(Err(Undefined::Operand), |own| own[0].component(index))
                };
                inherited::allowed(format, computed.root(index), exact.root(index), own, terms)
            }
            None => Allowed::anything(ty.scalar(), Freedom::Open),
        };
        (0..ty.components()).map(component).collect()
    }

    /// About the exact value of a component of the first result, if that is a finite float.
    pub fn exact(&self, operands: &[Value], index: usize, terms: &Terms) -> Option<f64> {
        let (Instance { op, form, .. }, ty) = (&self.instance, self.signature.results[0]);
        let format = Format::of(ty.scalar()).filter(|_| index < ty.components())?;
        let span = if !self.is_inherited() && op.row().allowed.precision != Precision::Bounded {
            Span::of(self.in_f64(operands, index)?)
        } else if form.componentwise {
            let mut words = Words::default();
            for (word, operand) in words.iter_mut().zip(operands) {
                *word = operand.component(index).ok()?;
            }
            Step::new(*op, self.instance.type_arguments(), 0, &self.graph, terms).exact(words, format)
        } else {
            Pass::new(&self.graph, &Self::spans(operands), None).root(index)
        };
        span.finite().map(|[low, high]| low.midpoint(high))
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
    graph: &'a Graph,
    terms: &'a Terms,
}

impl Sets<'_> {
    fn keep(&mut self, set: Allowed) -> usize {
        self.sets.push(set);
        self.sets.len() - 1
    }

    /// The results for every choice of the operands from `index` on.
    fn each_choice(&self, step: &Step, operands: &[usize], mut words: Words, index: usize) -> Allowed {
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
            let step = Step::new(op, types, member, self.graph, self.terms);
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
