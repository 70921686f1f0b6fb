//! The interpretation that records a row's inherited formulas as a graph of steps.

use arrayvec::ArrayVec;
use rustc_hash::FxHashMap;

use super::exact::Exact;
use super::format::Format;
use crate::eval::Op;
use crate::eval::signature::TypeArguments;
use crate::eval::walk::{Interpretation, Walk};
use crate::formula::check::MAX_OPERANDS;
use crate::formula::form::Form;
use crate::formula::pattern::Bindings;
use crate::number::{Controls, Scalar, Type, Undefined};

/// The most terms of a sum or product that are regrouped in every way.
pub const MAX_TERMS: usize = 4;

/// The index of a [`Node`].
pub type NodeId = usize;

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Node {
    /// The component with this index, among those of all operands.
    Input(usize),
    /// The bits of an `f64`.
    Constant(u64),
    /// A row with an error of its own. An associative one may have up to [`MAX_TERMS`] operands.
    Step(Op, ArrayVec<NodeId, MAX_TERMS>),
    /// The second node or the third, as the first says.
    Select([NodeId; 3]),
    /// Any of several equivalent formulas.
    Either(Vec<NodeId>),
}

/// Nodes with their types and, for steps, their functions. Nothing is recorded twice.
#[derive(Clone, Default)]
pub struct Graph {
    pub nodes: Vec<(Node, Scalar, Option<Exact>)>,
    /// The node of each component of the result.
    pub roots: Vec<NodeId>,
    /// Whether the row lists one formula only, and so leaves out those with products multiplied out,
    /// or has sums too long to regroup in every way.
    pub has_unlisted_forms: bool,
    known: FxHashMap<(Node, Scalar), NodeId>,
}

/// The lanes of a formula's value, from those of its operands laid end to end.
pub fn run_formula<R: Interpretation>(
    interpretation: &mut R,
    (form, bindings): (&Form, &Bindings),
    lanes: &[R::Lane],
    controls: Controls,
) -> ArrayVec<R::Lane, { Type::MAX_COMPONENTS }> {
    let (mut walk, mut start) = (Walk::new(interpretation, controls), 0);
    let mut operands = ArrayVec::<_, MAX_OPERANDS>::new();
    for ty in form.operands.iter().filter_map(|&pattern| bindings.resolve(pattern)) {
        operands.push(walk.build(ty, |_, index| lanes[start + index]));
        start += ty.components();
    }
    let value = walk.formula(form, bindings, &operands);
    (0..value.ty.components()).map(|index| walk.lane(value, index)).collect()
}

/// What the type variables of a componentwise row stand for.
pub fn scalar_bindings(op: Op, types: TypeArguments) -> Bindings {
    let mut bindings = Bindings::default();
    for (&variable, ty) in op.row().forms[0].variables.iter().zip(types) {
        bindings.bind_kind(variable, ty);
    }
    bindings
}

impl Graph {
    /// Equivalent formulas over components of these types.
    pub fn new(forms: &[Form], bindings: &Bindings, inputs: impl Iterator<Item = Scalar>) -> Self {
        let mut graph = Self::default();
        let inputs: Vec<_> =
            inputs.enumerate().map(|(index, ty)| graph.define(Node::Input(index), ty)).collect();
        let mut operands = forms[0].operands.iter().filter_map(|&pattern| bindings.resolve(pattern));
        graph.has_unlisted_forms = forms.len() == 1 || operands.any(|ty| ty.rows() > MAX_TERMS);
        graph.roots = graph.inherit(forms, bindings, &inputs);
        graph
    }

    /// The row that the first formula of a scalar ends with.
    pub fn last_step(&self) -> Option<Op> {
        let root = &self.nodes[self.roots[0]].0;
        let first = if let Node::Either(options) = root { &self.nodes[options[0]].0 } else { root };
        if let Node::Step(op, _) = first { Some(*op) } else { None }
    }

    fn define(&mut self, node: Node, ty: Scalar) -> NodeId {
        *self.known.entry((node, ty)).or_insert_with_key(|(node, _)| {
            let exact = if let Node::Step(op, _) = node { Exact::of(*op) } else { None };
            self.nodes.push((node.clone(), ty, exact));
            self.nodes.len() - 1
        })
    }

    fn inherit(&mut self, forms: &[Form], bindings: &Bindings, operands: &[NodeId]) -> Vec<NodeId> {
        let values: Vec<_> = forms
            .iter()
            .map(|form| run_formula(self, (form, bindings), operands, Controls::default()))
            .collect();
        let either = |index: usize| match &values[..] {
            [only] => only[index],
            all => self.define(
                Node::Either(all.iter().map(|value| value[index]).collect()),
                self.nodes[all[0][index]].1,
            ),
        };
        (0..values[0].len()).map(either).collect()
    }

    /// The terms of a chain of an associative row, as far as they fit.
    fn chain(&self, op: Op, operands: &[NodeId]) -> ArrayVec<NodeId, MAX_TERMS> {
        let mut terms = ArrayVec::new();
        for (index, &operand) in operands.iter().enumerate() {
            let room = terms.remaining_capacity() - (operands.len() - index - 1);
            match &self.nodes[operand].0 {
                Node::Step(inner, more) if *inner == op && more.len() <= room => {
                    terms.extend(more.iter().copied())
                }
                _ => terms.push(operand),
            }
        }
        terms
    }
}

impl Interpretation for Graph {
    type Lane = NodeId;

    fn constant(&mut self, ty: Scalar, bits: u64) -> NodeId {
        let value = Format::of(ty).map_or(bits as f64, |format| format.value(bits));
        self.define(Node::Constant(value.to_bits()), ty)
    }

    fn known(&self, _: NodeId) -> Option<u64> {
        None
    }

    fn call(&mut self, op: Op, types: TypeArguments, operands: &[NodeId], _: Controls) -> [NodeId; 2] {
        let (facts, bindings) = (&op.row().allowed, scalar_bindings(op, types));
        let node = match *operands {
            _ if !facts.inherits.is_empty() => {
                return [self.inherit(facts.inherits, &bindings, operands)[0]; 2];
            }
            [condition, a, b] if op.is_move() => Node::Select([condition, a, b]),
            _ if facts.associative => Node::Step(op, self.chain(op, operands)),
            _ => Node::Step(op, operands.iter().copied().collect()),
        };
        [self.define(node, bindings.bound(op.row().forms[0].results[0].kind)); 2]
    }

    /// A step's own undefined cases leave it unbounded, and inherited formulas have no others.
    fn undefine(&mut self, lane: NodeId, _: NodeId, _: Undefined) -> NodeId {
        lane
    }
}
