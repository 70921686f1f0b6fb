//! What one row allows, for operands that lie in ranges.

mod tolerance;

use super::column::{Ranges, lane};
use super::directed::{max, min};
use super::error::Floats;
use super::graph::{Calls, Graph, MAX_TERMS, Node, NodeId};
use super::pass::{Columns, Errors, Pass, distributable};
use super::simple::Arithmetic;
use super::value::{Cause, Range};
use crate::allowed::format::Format;
use crate::allowed::formula::{components, scalar_bindings};
use crate::allowed::narrow;
use crate::allowed::permissions::Permissions;
use crate::eval::signature::{Instance, TypeArguments};
use crate::eval::{Op, Signature};
use crate::formula::check::{Callee, Source};
use crate::formula::form::{ControlPolicy, Form};
use crate::formula::precision::Precision;
use crate::number::{Scalar, Undefined};
use crate::primitive::Primitive;

/// Narrows the enclosures of a row's true values, for a caller that knows them better.
pub type Sharpen<'a> = &'a mut dyn FnMut(&mut Ranges);

/// The nodes of one component of a result.
#[derive(Clone, Copy)]
struct Output {
    /// Its value by the row's primitives, unless its formula calls rows.
    function: Option<NodeId>,
    /// Its inherited formulas, and those that only some specification allows.
    formulas: Option<[NodeId; 2]>,
}

/// One result of a componentwise row on scalars, or every component of a row that inherits its precision.
#[derive(Clone)]
pub struct Rule {
    op: Op,
    ty: Scalar,
    graph: Graph,
    inputs: usize,
    outputs: Vec<Output>,
    /// Further values that it may give.
    choices: Vec<NodeId>,
    /// Where it may give anything.
    conditions: Vec<(NodeId, Undefined)>,
    special: Option<NodeId>,
    disputed: Option<NodeId>,
    maintenance8: Option<NodeId>,
    /// Whether its formulas only add, subtract and multiply.
    is_polynomial: bool,
    /// For each node, whether it has forms that the row's formulas leave out.
    distributable: Vec<bool>,
}

fn calls(form: &Form, test: impl Fn(Callee) -> bool) -> bool {
    form.nodes.iter().any(|node| matches!(node.source, Source::Call { callee, .. } if test(callee)))
}

impl Rule {
    /// A rule with these inputs and no outputs yet.
    fn start(op: Op, ty: Scalar, inputs: impl Iterator<Item = Scalar>) -> (Self, Vec<NodeId>) {
        let mut graph = Graph::default();
        let inputs =
            Vec::from_iter(inputs.enumerate().map(|(index, ty)| graph.define(Node::Input(index), ty)));
        let rule = Self {
            op,
            ty,
            graph,
            inputs: inputs.len(),
            outputs: Vec::new(),
            choices: Vec::new(),
            conditions: Vec::new(),
            special: None,
            disputed: None,
            maintenance8: None,
            is_polynomial: false,
            distributable: Vec::new(),
        };
        (rule, inputs)
    }

    /// A list of several formulas has every way to multiply them out, but a long sum is not regrouped in every way.
    fn note_formulas(&mut self, forms: &[Form], has_long_sums: bool) {
        let is_arithmetic = |(node, _): &(Node, _)| match node {
            Node::Step(op, ..) => matches!(op, Op::FAdd | Op::FMul | Op::FNegate),
            _ => true,
        };
        self.is_polynomial = self.graph.nodes.iter().all(is_arithmetic);
        if forms.len() == 1 || has_long_sums {
            self.distributable = distributable(&self.graph);
        }
    }

    /// The result with this index of a componentwise row.
    pub fn componentwise(op: Op, types: TypeArguments, member: usize) -> Self {
        let (form, accuracy, bindings) = (&op.row().forms[0], &op.row().allowed, scalar_bindings(op, types));
        let operands = form.operands.iter().map(|pattern| bindings.bound(pattern.kind));
        let (mut rule, inputs) = Self::start(op, bindings.bound(form.results[member].kind), operands);
        let graph = &mut rule.graph;
        let formulas = accuracy
            .precision
            .has_formula()
            .then(|| [graph.inherit(accuracy.inherits, &bindings, &inputs)[0]; 2]);
        // A row that ignores the controls does its own rounding.
        let function = graph.real(op, types, member, &inputs, form.controls == ControlPolicy::Ignored);
        let is_composed = formulas.is_some() && calls(form, |callee| matches!(callee, Callee::Row(..)));
        rule.outputs.push(Output { function: (!is_composed).then_some(function), formulas });
        if let Some(nodes) = graph.expand(op, types, &inputs, false) {
            // A conversion to an integer knows its own range best.
            let conditions = form.conditions.iter().filter(|case| case.0 != Undefined::ConversionRange);
            rule.conditions.extend(conditions.map(|&(reason, node)| (nodes[usize::from(node)], reason)));
        }
        let mut formula = |form: &Form| graph.formula(Calls::Converting, (form, &bindings), &inputs)[0];
        rule.choices = accuracy.choices.iter().map(&mut formula).collect();
        [rule.special, rule.disputed, rule.maintenance8] =
            [accuracy.special, accuracy.disputed, accuracy.maintenance8].map(|form| form.map(&mut formula));
        rule.note_formulas(accuracy.inherits, false);
        rule
    }

    /// A row that mixes the components of its operands, and inherits its precision.
    pub fn mixing(instance: &Instance, signature: &Signature) -> Self {
        let Instance { op, form, mut bindings, .. } = *instance;
        let (accuracy, ty) = (&op.row().allowed, signature.results[0].scalar());
        let (mut rule, inputs) = Self::start(op, ty, components(&signature.operands));
        let forms = if instance.is_first_form() { accuracy.inherits } else { std::slice::from_ref(form) };
        let certain = rule.graph.inherit(forms, &bindings, &inputs);
        let mut in_doubt = certain.clone();
        if ty.is_narrow() && accuracy.precision == Precision::Inherited {
            // SPIR-V lets every step round to bfloat16, and Vulkan does not.
            bindings.bind_kind(op.row().forms[0].results[0].kind, ty);
            in_doubt = rule.graph.inherit(accuracy.inherits, &bindings, &inputs);
        }
        let output = |(certain, in_doubt)| Output { function: None, formulas: Some([certain, in_doubt]) };
        rule.outputs.extend(certain.into_iter().zip(in_doubt).map(output));
        rule.note_formulas(forms, signature.operands.iter().any(|ty| ty.rows() > MAX_TERMS));
        rule
    }

    /// What it is, if it only rounds a sum or a product of its operands.
    pub(super) fn arithmetic(&self) -> Option<Arithmetic> {
        let real = |id: NodeId| match &self.graph.nodes[id].0 {
            Node::Real(function, operands) => Some((function.primitive, &operands[..])),
            _ => None,
        };
        let only_rounds = self.op.row().allowed.precision == Precision::Rounded
            && self.choices.is_empty()
            && self.conditions.is_empty()
            && self.disputed.or(self.maintenance8).is_none();
        match real(self.outputs[0].function.filter(|_| only_rounds)?)? {
            (Primitive::Multiply, [0, 1]) => Some(Arithmetic::Product),
            (Primitive::Add, [0, 1]) => Some(Arithmetic::Sum),
            (Primitive::Add, &[0, other]) if matches!(real(other), Some((Primitive::FlipSign, [1]))) => {
                Some(Arithmetic::Difference)
            }
            _ => None,
        }
    }

    pub fn outputs(&self) -> usize {
        self.outputs.len()
    }

    /// Whether it may allow more if products are multiplied out.
    pub fn may_be_distributed(&self) -> bool {
        self.distributable.contains(&true)
    }

    pub fn is_componentwise(&self) -> bool {
        self.op.row().forms[0].componentwise
    }

    pub(super) fn input_type(&self, index: usize) -> Scalar {
        self.graph.nodes[index].1
    }

    /// The row and its format, if its value is a primitive that has no `f64` form.
    pub(super) fn transcendental(&self) -> Option<(Op, &'static Format)> {
        let has_f64 = self.op.row().forms[0].operands[0].kind.admits(Scalar::F64);
        self.outputs[0].function.filter(|_| !has_f64).and(Format::of(self.ty)).map(|format| (self.op, format))
    }

    /// The node of a true value. The primitives are the sharper on points, but a remainder and a power are not quick
    /// on other ranges.
    fn exact(&self, output: Output, by_formula: bool) -> NodeId {
        let formula = output.formulas.map(|formulas| formulas[0]);
        if by_formula { formula.or(output.function) } else { output.function.or(formula) }
            .expect("it has either")
    }

    /// The true values of one component on points.
    pub(super) fn write_true_values(
        &self,
        inputs: &[&Ranges],
        index: usize,
        permissions: &Permissions,
        memory: &mut Columns,
        out: &mut Ranges,
    ) {
        let mut pass = Pass::new(&self.graph, inputs, permissions, Errors::default(), memory);
        pass.write_exact(self.exact(self.outputs[index], false), out);
        self.undefine(&mut pass, permissions, out);
    }

    /// Whether strict controls may require an exact result for some lane.
    pub(super) fn may_be_special(
        &self,
        inputs: &[&Ranges],
        permissions: &Permissions,
        memory: &mut Columns,
    ) -> bool {
        self.special.is_some_and(|special| {
            Pass::new(&self.graph, inputs, permissions, Errors::default(), memory).truth(special, false)
                != Some(false)
        })
    }

    /// The values in real arithmetic.
    pub(super) fn real(
        &self,
        inputs: &[&Ranges],
        permissions: &Permissions,
        memory: &mut Columns,
        results: &mut [Ranges],
    ) {
        let mut pass = Pass::new(&self.graph, inputs, permissions, Errors::default(), memory);
        let form = &self.op.row().forms[0];
        let by_formula = calls(form, |callee| callee == Callee::Primitive(Primitive::Remainder as u16));
        pass.write_exact(self.exact(self.outputs[0], by_formula), &mut results[0]);
        self.undefine(&mut pass, permissions, &mut results[0]);
    }

    /// What a driver may give, before a result is flushed or loses its special values. Says whether it is known that
    /// neither can happen.
    pub(super) fn allowed(
        &self,
        inputs: &[&Ranges],
        permissions: &Permissions,
        sharpen: Sharpen,
        memory: &mut Columns,
        results: &mut [Ranges],
    ) -> bool {
        if !self.op.is_move() && inputs.iter().any(|input| input.is_all_lost()) {
            results.iter_mut().for_each(|out| out.write_hull(inputs));
            return true;
        }
        let errors = Errors {
            are_symmetric: permissions.in_shader && self.is_polynomial,
            distribute: if permissions.distributes { &self.distributable } else { &[] },
        };
        let mut pass = Pass::new(&self.graph, inputs, permissions, errors, memory);
        let mut is_settled = true;
        for (&output, out) in self.outputs.iter().zip(results) {
            is_settled &= match (self.op.row().allowed.precision, permissions.format(self.ty)) {
                (precision, Some(format)) if precision.has_tolerance() => {
                    self.with_tolerance(&mut pass, output, (format, permissions), sharpen, out)
                }
                (precision, format) => {
                    pass.write_exact(self.exact(output, false), out);
                    self.add_choices(&mut pass, output, out);
                    format.is_some_and(|format| {
                        precision == Precision::Rounded && self.round(inputs[0], format, permissions, out)
                    })
                }
            };
            self.undefine(&mut pass, permissions, out);
        }
        is_settled
    }

    fn add_choices(&self, pass: &mut Pass, output: Output, out: &mut Ranges) {
        for &choice in &self.choices {
            let choice = pass.selected(choice, false);
            if Some(choice) != output.function {
                let found = pass.exact(choice);
                out.hull_with(pass.column(found));
            }
        }
    }

    /// Says whether every result is ordinary.
    fn round(&self, first: &Ranges, format: &Format, permissions: &Permissions, out: &mut Ranges) -> bool {
        let floats = Floats::new(format, permissions);
        if let Some(bits) = narrow::reserved(self.input_type(0)) {
            let reserved = Range::of_bits(self.input_type(0), bits);
            out.update([first], lane!(|own, [x]| own.lost_if(x.covers(reserved), Cause::OPEN)));
        }
        let is_ordinary = floats.round(out, permissions.unrounded);
        if !is_ordinary && self.ty.can_saturate() {
            let (saturates, has_infinity, greatest) =
                (permissions.saturates(), format.has_infinity(), floats.grid.greatest);
            let limited = lane!(|x: Range, []: [Range; 0]| {
                let finite = x.with_ends(x.ends().map(|end| min(max(end, -greatest), greatest)));
                let finite = finite.with_nan(x.may_be_nan() | !saturates & x.has_infinity());
                Range::select((saturates | !has_infinity) & x.has_numbers() & !x.is_lost(), finite, x)
            });
            out.update([], limited);
        }
        is_ordinary
    }

    fn undefine(&self, pass: &mut Pass, permissions: &Permissions, out: &mut Ranges) {
        let undefined = self.conditions.iter().map(|&(node, reason)| (Some(node), Cause::undefined(reason)));
        let poison = [
            (self.disputed.filter(|_| permissions.lenient), Cause::OPEN),
            (self.maintenance8.filter(|_| !permissions.maintenance8), Cause::MAINTENANCE8),
        ];
        for (node, cause) in undefined.chain(poison) {
            if let Some(node) = node.filter(|&node| pass.truth(node, false) != Some(false)) {
                let found = pass.exact(node);
                let lost =
                    lane!(|x: Range, [holds]: [Range; 1]| x
                        .lost_if((holds.high > 0.0) & !holds.is_lost(), cause));
                out.update([pass.column(found)], lost);
            }
        }
    }
}
