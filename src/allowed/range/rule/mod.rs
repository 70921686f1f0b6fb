//! What one row allows, for operands that lie in ranges.

use std::hint::select_unpredictable as pick;

use super::column::{Ranges, lane};
use super::directed::{DOWN, Grid, UP, max, min, sum};
use super::error::{Bounds, Floats, with_overflow};
use super::graph::{Calls, Graph, MAX_TERMS, Node, NodeId};
use super::pass::{Columns, Errors, Found, Pass};
use super::value::{Cause, Range};
use crate::allowed::format::Format;
use crate::allowed::formula::scalar_bindings;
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
    /// Whether the row lists one formula only, and so leaves out those with products multiplied out, or has sums too
    /// long to regroup in every way.
    has_unlisted_forms: bool,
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
            has_unlisted_forms: false,
        };
        (rule, inputs)
    }

    fn note_formulas(&mut self, forms: &[Form]) {
        let is_arithmetic = |(node, _): &(Node, _)| match node {
            Node::Step(op, ..) => matches!(op, Op::FAdd | Op::FMul | Op::FNegate),
            _ => true,
        };
        self.is_polynomial = self.graph.nodes.iter().all(is_arithmetic);
        self.has_unlisted_forms |= forms.len() == 1;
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
        rule.note_formulas(accuracy.inherits);
        rule
    }

    /// A row that mixes the components of its operands, and inherits its precision.
    pub fn mixing(instance: &Instance, signature: &Signature) -> Self {
        let Instance { op, form, mut bindings, .. } = *instance;
        let (accuracy, ty) = (&op.row().allowed, signature.results[0].scalar());
        let operands =
            signature.operands.iter().flat_map(|ty| std::iter::repeat_n(ty.scalar(), ty.components()));
        let (mut rule, inputs) = Self::start(op, ty, operands);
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
        rule.has_unlisted_forms = signature.operands.iter().any(|ty| ty.rows() > MAX_TERMS);
        rule.note_formulas(forms);
        rule
    }

    pub fn outputs(&self) -> usize {
        self.outputs.len()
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
            distribute: permissions.distributes && self.has_unlisted_forms,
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

    /// A row with an error bound or an inherited one. Says whether every result is ordinary or lost.
    fn with_tolerance(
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
            let is_outside = lane!(|[x]: [Range; 1]| is_outside(bounds, x));
            if is_outside([limited.get(0)]) && Ranges::all([limited], is_outside) {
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
                pass.rewrite(out, |exact, out| floats.write([exact, first, last], out, bounded))
            }
            (None, None) => false,
        };
        let Some(own) = own else { return is_ordinary };
        if let Some((special, _)) = special {
            let special = pass.exact(special);
            let limited = bounds.map_or(special, |bounds| operands[bounds.operand]);
            let chosen = lane!(|x: Range, [special, own, limited]: [Range; 3]| {
                let is_bounded = bounds.is_none_or(lane!(|bounds| !is_outside(bounds, limited)));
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
        pass.add(|pass, out| {
            out.clone_from(exact);
            others.iter().for_each(|&other| out.hull_with(pass.column(other)));
            false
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

/// Whether no bound covers some finite number of an operand, other than zero.
#[inline(always)]
fn is_outside(bounds: Bounds, limited: Range) -> bool {
    !bounds.cover(limited) & !limited.is_one_special() & (limited.magnitude() > 0.0) & !limited.is_lost()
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
        return Range::select(
            bounds.cover(limited) & first.is_finite() & last.is_finite(),
            range,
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
        .lost_if(is_outside(bounds, limited), Cause::OUTSIDE_DOMAIN)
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
