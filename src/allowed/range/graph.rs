//! A row's formulas as a graph in which nothing stands twice.

use arrayvec::ArrayVec;
use rustc_hash::FxHashMap;

use super::real::Function;
use crate::allowed::formula::{run_formula, scalar_bindings};
use crate::eval::Op;
use crate::eval::signature::TypeArguments;
use crate::eval::walk::Interpretation;
use crate::formula::check::{Callee, Literal, Source};
use crate::formula::form::Form;
use crate::formula::pattern::Bindings;
use crate::number::{Controls, Scalar, Undefined};
use crate::primitive::Primitive;

/// The most terms of a sum or product that are regrouped in every way.
pub const MAX_TERMS: usize = 4;

/// The index of a [`Node`].
pub type NodeId = usize;
pub type Operands = ArrayVec<NodeId, MAX_TERMS>;

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Node {
    /// The component with this index, among those of all operands.
    Input(usize),
    /// The value with these bits.
    Constant(u64),
    /// A primitive, without error.
    Real(Function, Operands),
    /// A result of a row whose primitives are not known over ranges. Each member of the operands is tried.
    Members(Op, TypeArguments, usize, Operands),
    /// Either float next to a value.
    Neighbours(NodeId),
    /// A row in an inherited formula, which adds its error to the last node. An associative one may have up to
    /// [`MAX_TERMS`] operands, which that node combines from the left.
    Step(Op, Operands, NodeId),
    /// The second node or the third, as the first says.
    Select([NodeId; 3]),
    /// Any of several equivalent formulas.
    Either(Vec<NodeId>),
}

/// What a call of a row stands for.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Calls {
    /// Its true value.
    #[default]
    Real,
    /// The same, but a conversion rounds.
    Converting,
    /// A step with an error, or the steps of the row's inherited formulas.
    Steps,
}

/// Nodes with their types.
#[derive(Clone, Default)]
pub struct Graph {
    pub nodes: Vec<(Node, Scalar)>,
    known: FxHashMap<(Node, Scalar), NodeId>,
    calls: Calls,
}

impl Graph {
    pub fn define(&mut self, node: Node, ty: Scalar) -> NodeId {
        *self.known.entry((node, ty.signless())).or_insert_with_key(|entry| {
            self.nodes.push(entry.clone());
            self.nodes.len() - 1
        })
    }

    /// The components of a formula over rows.
    pub fn formula(&mut self, calls: Calls, formula: (&Form, &Bindings), operands: &[NodeId]) -> Vec<NodeId> {
        self.calls = calls;
        run_formula(self, formula, operands, Controls::default()).to_vec()
    }

    /// The components of any of several equivalent formulas, in which each step has its error.
    pub fn inherit(&mut self, forms: &[Form], bindings: &Bindings, operands: &[NodeId]) -> Vec<NodeId> {
        let values =
            Vec::from_iter(forms.iter().map(|form| self.formula(Calls::Steps, (form, bindings), operands)));
        let either = |index: usize| match &values[..] {
            [only] => only[index],
            all => self.define(
                Node::Either(all.iter().map(|value| value[index]).collect()),
                self.nodes[all[0][index]].1,
            ),
        };
        (0..values[0].len()).map(either).collect()
    }

    /// The true value of each node of a componentwise row, unless it calls a primitive that ranges do not know.
    pub fn expand(
        &mut self,
        op: Op,
        types: TypeArguments,
        operands: &[NodeId],
        converts: bool,
    ) -> Option<Vec<NodeId>> {
        let (bindings, mut nodes) = (scalar_bindings(op, types), Vec::new());
        for node in op.row().forms[0].nodes {
            let ty = bindings.bound(node.ty.kind).signless();
            nodes.push(match node.source {
                Source::Variable(index) => operands[usize::from(index)],
                Source::Constant(Literal::Saturates) => self.constant(ty, 0),
                Source::Constant(literal) => self.constant(ty, bindings.literal(literal, ty)),
                Source::Call { callee, types, operands, arity } => {
                    let operands = Operands::from_iter(
                        operands[..arity.into()].iter().map(|&at| nodes[usize::from(at)]),
                    );
                    match callee {
                        Callee::Row(index, member) => {
                            let (op, types) = (Op::ALL[usize::from(index)], bindings.type_arguments(&types));
                            self.real(op, types, member.into(), &operands, converts)
                        }
                        Callee::Primitive(index) => {
                            self.primitive(Primitive::ALL[usize::from(index)], operands, ty, converts)?
                        }
                        Callee::Shape(_) => unreachable!("a componentwise formula calls no shape function"),
                    }
                }
            });
        }
        Some(nodes)
    }

    /// The true value of a componentwise row's result.
    pub fn real(
        &mut self,
        op: Op,
        types: TypeArguments,
        member: usize,
        operands: &[NodeId],
        converts: bool,
    ) -> NodeId {
        let form = &op.row().forms[0];
        match self.expand(op, types, operands, converts) {
            Some(nodes) => nodes[usize::from(form.values[member])],
            None => {
                let ty = scalar_bindings(op, types).bound(form.results[member].kind);
                self.define(Node::Members(op, types, member, operands.iter().copied().collect()), ty)
            }
        }
    }

    fn primitive(
        &mut self,
        primitive: Primitive,
        operands: Operands,
        to: Scalar,
        converts: bool,
    ) -> Option<NodeId> {
        let function = Function { primitive, from: self.nodes[operands[0]].1, to };
        let node = match (primitive, &operands[..]) {
            _ if !function.is_known() => return None,
            (Primitive::Convert, &[x, _]) if converts => Node::Neighbours(x),
            (_, &[x, ..]) if function.is_identity() && function.from == to => return Some(x),
            // A choice of one value only changes its type.
            (_, &[x, ..]) if function.is_identity() => Node::Either(vec![x]),
            (Primitive::Select, &[condition, a, b]) => Node::Select([condition, a, b]),
            (Primitive::And, &[a, b]) => Node::Select([a, b, self.constant(to, 0)]),
            (Primitive::Or, &[a, b]) => Node::Select([a, self.constant(to, 1), b]),
            (Primitive::UnsignedToFloat, &[x, _]) => Node::Real(function, Operands::from_iter([x])),
            _ => Node::Real(function, operands),
        };
        Some(self.define(node, to))
    }

    /// The terms of a chain of an associative row, as far as they fit.
    fn chain(&self, op: Op, operands: &[NodeId]) -> Operands {
        let mut terms = Operands::new();
        for (index, &operand) in operands.iter().enumerate() {
            let room = terms.remaining_capacity() - (operands.len() - index - 1);
            match &self.nodes[operand].0 {
                Node::Step(inner, more, _) if *inner == op && more.len() <= room => {
                    terms.extend(more.iter().copied())
                }
                _ => terms.push(operand),
            }
        }
        terms
    }

    fn step(&mut self, op: Op, types: TypeArguments, operands: &[NodeId]) -> NodeId {
        let (accuracy, bindings) = (&op.row().allowed, scalar_bindings(op, types));
        let node = match *operands {
            _ if !accuracy.inherits.is_empty() => {
                return self.inherit(accuracy.inherits, &bindings, operands)[0];
            }
            [condition, a, b] if op.is_move() => Node::Select([condition, a, b]),
            _ if accuracy.associative => {
                let terms = self.chain(op, operands);
                let combine = |total, &term| self.real(op, types, 0, &[total, term], false);
                let value = terms[1..].iter().fold(terms[0], combine);
                Node::Step(op, terms, value)
            }
            _ => Node::Step(op, operands.iter().copied().collect(), self.real(op, types, 0, operands, false)),
        };
        self.define(node, bindings.bound(op.row().forms[0].results[0].kind))
    }
}

impl Interpretation for Graph {
    type Lane = NodeId;

    fn constant(&mut self, ty: Scalar, bits: u64) -> NodeId {
        self.define(Node::Constant(bits), ty)
    }

    fn known(&self, _: NodeId) -> Option<u64> {
        None
    }

    fn call(&mut self, op: Op, types: TypeArguments, operands: &[NodeId], _: Controls) -> [NodeId; 2] {
        [match self.calls {
            Calls::Steps => self.step(op, types, operands),
            calls => self.real(op, types, 0, operands, calls == Calls::Converting),
        }; 2]
    }

    /// A step's own undefined cases leave it unbounded, and inherited formulas have no others.
    fn undefine(&mut self, lane: NodeId, _: NodeId, _: Undefined) -> NodeId {
        lane
    }
}
