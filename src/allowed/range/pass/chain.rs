//! The sums and products in an inherited formula, which a driver may regroup.

use std::mem::take;

use arrayvec::ArrayVec;

use super::{Found, Pass, Place};
use crate::allowed::format::Format;
use crate::allowed::range::any_order::AnyOrder;
use crate::allowed::range::column::Ranges;
use crate::allowed::range::error::Floats;
use crate::allowed::range::graph::{MAX_TERMS, Node, NodeId};
use crate::allowed::range::real::Function;
use crate::eval::Op;
use crate::number::Scalar;

impl Pass<'_> {
    /// Everything that combining the terms two at a time may give, in each order and grouping.
    pub(super) fn in_each_order(&mut self, op: Op, function: Function, terms: &[Found], ty: Scalar) -> Found {
        // What each subset of the terms may come to, smaller ones first.
        let mut subsets = [terms[0]; 1 << MAX_TERMS];
        let spare = self.add_any(|_, _| {});
        let Place::Column(spare) = spare.place else { unreachable!("it is a new column") };
        let mut other = take(&mut self.memory.columns[spare]);
        for subset in 1usize..1 << terms.len() {
            let parts = (1..subset).filter(|part| part & !subset == 0 && *part < subset ^ part);
            let splits =
                ArrayVec::<_, 7>::from_iter(parts.map(|part| [subsets[part], subsets[subset ^ part]]));
            let combine = |pass: &Self, pair: &[Found; 2], out: &mut Ranges| {
                pass.apply(function, pair, out);
                pass.add_error(op, pair, ty, out)
            };
            subsets[subset] = match splits.split_first() {
                None => terms[subset.trailing_zeros() as usize],
                Some((first, rest)) => self.add(|pass, out| {
                    rest.iter().fold(combine(pass, first, out), |is_finite, pair| {
                        let is_also_finite = combine(pass, pair, &mut other);
                        out.hull_with(&other);
                        is_finite && is_also_finite
                    })
                }),
            };
        }
        self.memory.columns[spare] = other;
        subsets[(1 << terms.len()) - 1]
    }

    /// A bound on the same that takes less work, for a chain of any length.
    pub(super) fn in_any_order(&mut self, op: Op, operands: &[NodeId], format: &Format) -> Found {
        let order = AnyOrder::under(op, format, self.permissions);
        let [exact, weight] = self.chain(&order, op, operands);
        self.add(|pass, out| {
            order.widen([pass.column(exact), pass.column(weight)], out);
            let is_ordinary = pass.needs_no_flush(Floats::new(format, pass.permissions), out);
            is_ordinary || pass.finish_step(false, &[exact], format.ty, out)
        })
    }

    fn chain(&mut self, order: &AnyOrder, op: Op, terms: &[NodeId]) -> [Found; 2] {
        let mut whole = None;
        for &term in terms {
            let next = match &self.graph.nodes[term].0 {
                Node::Step(inner, terms, _) if *inner == op => self.chain(order, op, terms),
                _ => {
                    let term = self.computed(term);
                    [term, self.add_any(|pass, out| order.weigh(pass.column(term), out))]
                }
            };
            whole = Some(whole.map_or(next, |[exact, weight]: [Found; 2]| {
                let weights = |pass: &Self, out: &mut _| {
                    order.join_weights([weight, next[1]].map(|at| pass.column(at)), out)
                };
                [
                    self.add_any(|pass, out| pass.apply(order.function, &[exact, next[0]], out)),
                    self.add_any(weights),
                ]
            }));
        }
        whole.expect("a chain has terms")
    }
}
