//! Evaluates the nodes of a graph over columns, each when it is first needed.

mod chain;
mod distributed;
mod step;

use std::cell::Cell;
use std::mem::take;

use arrayvec::ArrayVec;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use self::distributed::Polynomials;
pub use self::distributed::distributable;
use super::column::{Ranges, lane};
use super::directed::Grid;
use super::error::Floats;
use super::graph::{Graph, MAX_TERMS, Node, NodeId};
use super::members;
use super::real::Function;
use super::value::{Cause, Range};
use crate::allowed::format::Format;
use crate::allowed::permissions::Permissions;
use crate::number::Scalar;

/// Where a node's column is.
#[derive(Clone, Copy, PartialEq)]
enum Place {
    Input(usize),
    Column(usize),
}

/// An evaluated node.
#[derive(Clone, Copy, PartialEq)]
pub struct Found {
    place: Place,
    /// Whether every lane is known to be finite.
    is_finite: bool,
}

/// The memory that one pass leaves to the next.
#[derive(Clone, Default)]
pub struct Columns {
    columns: Vec<Ranges>,
    spare: Ranges,
    kernels: members::Kernels,
    /// For each node, without errors and with them.
    found: Vec<[Option<Found>; 2]>,
}

/// How the steps of a formula err.
#[derive(Clone, Copy, Default)]
pub struct Errors<'a> {
    /// Each step errs as far to both sides, so the result needs no mirroring.
    pub are_symmetric: bool,
    /// For each node, whether its products may be multiplied out or factored anew. It is empty if none may.
    pub distribute: &'a [bool],
}

/// One evaluation of a graph.
pub struct Pass<'a> {
    graph: &'a Graph,
    inputs: &'a [&'a Ranges],
    permissions: &'a Permissions,
    errors: Errors<'a>,
    memory: &'a mut Columns,
    used: usize,
    spare: Cell<Ranges>,
    polynomials: FxHashMap<NodeId, Polynomials>,
}

impl Drop for Pass<'_> {
    fn drop(&mut self) {
        self.memory.spare = self.spare.take();
    }
}

impl<'a> Pass<'a> {
    pub fn new(
        graph: &'a Graph,
        inputs: &'a [&'a Ranges],
        permissions: &'a Permissions,
        errors: Errors<'a>,
        memory: &'a mut Columns,
    ) -> Self {
        memory.found.clear();
        memory.found.resize(graph.nodes.len(), [None; 2]);
        Self {
            graph,
            inputs,
            permissions,
            errors,
            spare: take(&mut memory.spare).into(),
            memory,
            used: 0,
            polynomials: FxHashMap::default(),
        }
    }

    pub fn column(&self, found: Found) -> &Ranges {
        match found.place {
            Place::Input(index) => self.inputs[index],
            Place::Column(index) => &self.memory.columns[index],
        }
    }

    /// A new column that may hold anything.
    pub fn add_any(&mut self, write: impl FnOnce(&Self, &mut Ranges)) -> Found {
        self.add(|pass, out| {
            write(pass, out);
            false
        })
    }

    /// A new column. `write` says whether it is all finite.
    fn add(&mut self, write: impl FnOnce(&Self, &mut Ranges) -> bool) -> Found {
        let index = self.used;
        self.used += 1;
        if index == self.memory.columns.len() {
            self.memory.columns.push(Ranges::default());
        }
        let mut column = take(&mut self.memory.columns[index]);
        let is_finite = write(self, &mut column);
        self.memory.columns[index] = column;
        Found { place: Place::Column(index), is_finite }
    }

    /// Replaces `column` by what `write` makes of it.
    pub fn rewrite(&self, column: &mut Ranges, write: impl FnOnce(&Ranges, &mut Ranges) -> bool) -> bool {
        let old = std::mem::replace(column, self.spare.take());
        let outcome = write(&old, column);
        self.spare.set(old);
        outcome
    }

    /// The true value of a node.
    pub fn exact(&mut self, id: NodeId) -> Found {
        self.evaluate(id, false)
    }

    /// Writes the true value of a node that nothing else needs.
    pub fn write_exact(&mut self, id: NodeId, out: &mut Ranges) {
        match (&self.graph.nodes[id].0, self.memory.found[id][0]) {
            (Node::Real(function, operands), None) => {
                let operands = self.each(operands, false);
                self.apply(*function, &operands, out);
            }
            _ => {
                let found = self.exact(id);
                out.clone_from(self.column(found));
            }
        }
    }

    /// What a node may come to when each step has its error.
    pub fn computed(&mut self, id: NodeId) -> Found {
        self.evaluate(id, true)
    }

    /// The value of a condition, if that is the same in every lane.
    pub fn truth(&mut self, id: NodeId, with_errors: bool) -> Option<bool> {
        let id = self.selected(id, with_errors);
        if let Node::Constant(bits) = self.graph.nodes[id].0 {
            return Some(bits != 0);
        }
        let found = self.evaluate(id, with_errors);
        let (column, first) = (self.column(found), self.column(found).get(0).low);
        Ranges::all([column], lane!(|[truth]| (truth.low == first) & (truth.high == first)))
            .then_some(first == 1.0)
    }

    /// The node that every lane of this one is taken from.
    pub fn selected(&mut self, id: NodeId, with_errors: bool) -> NodeId {
        let Node::Select([condition, a, b]) = self.graph.nodes[id].0 else { return id };
        self.truth(condition, with_errors)
            .map_or(id, |holds| self.selected(if holds { a } else { b }, with_errors))
    }

    fn each(&mut self, ids: &[NodeId], with_errors: bool) -> ArrayVec<Found, MAX_TERMS> {
        ids.iter().map(|&id| self.evaluate(id, with_errors)).collect()
    }

    fn columns(&self, operands: &[Found]) -> ArrayVec<&Ranges, MAX_TERMS> {
        operands.iter().map(|&operand| self.column(operand)).collect()
    }

    fn apply(&self, function: Function, operands: &[Found], out: &mut Ranges) {
        function.apply(&self.columns(operands), out);
    }

    fn floats(&self, ty: Scalar) -> Option<Floats> {
        Some(Floats::new(self.permissions.format(ty)?, self.permissions))
    }

    fn evaluate(&mut self, id: NodeId, with_errors: bool) -> Found {
        if let Some(found) = self.memory.found[id][usize::from(with_errors)] {
            return found;
        }
        let (ref node, ty) = self.graph.nodes[id];
        let found = match *node {
            Node::Input(_) if with_errors => self.flushed_input(id, ty),
            Node::Input(index) => self.input(index, ty),
            Node::Constant(bits) => {
                let mut range = Range::of_bits(ty, bits);
                if let Some(floats) = self.floats(ty).filter(|_| with_errors && self.permissions.relaxed) {
                    range = range.with_ends(floats.grid.outward(range.ends()));
                }
                let found = self.add_any(|pass, out| out.fill(range, pass.inputs[0].len()));
                Found { is_finite: range.is_finite(), ..found }
            }
            Node::Real(function, ref operands) => {
                let operands = self.each(operands, with_errors);
                self.add_any(|pass, out| pass.apply(function, &operands, out))
            }
            Node::Members(op, types, member, ref operands) => {
                let operands = self.each(operands, with_errors);
                let (mut kernels, row) = (take(&mut self.memory.kernels), (op, types, member));
                let found = self
                    .add_any(|pass, out| kernels.apply(row, pass.permissions, &pass.columns(&operands), out));
                self.memory.kernels = kernels;
                found
            }
            Node::Neighbours(operand) => {
                let (operand, grid) = (self.evaluate(operand, with_errors), Format::of(ty).map(Grid::of));
                let Some(grid) = grid else { return operand };
                let outward = lane!(|[x]: [Range; 1]| x.with_ends(grid.outward(x.ends())));
                self.add_any(|pass, out| out.zip([pass.column(operand)], outward))
            }
            Node::Step(_, _, value) if !with_errors => self.exact(value),
            Node::Step(op, ref operands, value) => {
                let found = self.step(op, operands, value, ty);
                if self.errors.distribute.get(id) == Some(&true) {
                    self.with_distributed(id, found)
                } else {
                    found
                }
            }
            Node::Select([condition, a, b]) => {
                let arms =
                    self.truth(condition, with_errors).map_or([a, b], |holds| [if holds { a } else { b }; 2]);
                let [condition, a, b] =
                    [condition, arms[0], arms[1]].map(|id| self.evaluate(id, with_errors));
                let columns = [condition, a, b];
                self.add_any(|pass, out| out.zip(columns.map(|found| pass.column(found)), selected))
            }
            Node::Either(ref options) if !with_errors => self.exact(options[0]),
            Node::Either(ref options) => {
                let options =
                    SmallVec::<[_; 4]>::from_iter(options.iter().map(|&option| self.computed(option)));
                options.into_iter().reduce(|a, b| self.hull(a, b)).expect("there is an option")
            }
        };
        self.memory.found[id][usize::from(with_errors)] = Some(found);
        found
    }

    fn hull(&mut self, a: Found, b: Found) -> Found {
        self.add(|pass, out| {
            out.zip([pass.column(a), pass.column(b)], lane!(|[a, b]| a.hull(b)));
            a.is_finite && b.is_finite
        })
    }

    /// An operand. In a shader, it stands for every way to read it.
    fn input(&mut self, index: usize, ty: Scalar) -> Found {
        let column = self.inputs[index];
        match self.floats(ty).filter(|floats| self.permissions.in_shader && !floats.are_settled(column)) {
            Some(floats) => self.add_any(|_, out| {
                out.clone_from(column);
                floats.settle(out, false);
            }),
            None => Found { place: Place::Input(index), is_finite: false },
        }
    }

    fn flushed_input(&mut self, id: NodeId, ty: Scalar) -> Found {
        let found = self.exact(id);
        let Some(floats) = self.floats(ty) else { return found };
        if self.needs_no_flush(floats, self.column(found)) {
            return Found { is_finite: true, ..found };
        }
        self.add(|pass, out| {
            out.clone_from(pass.column(found));
            pass.flush(floats, out)
        })
    }

    /// Whether every lane is ordinary, and [`flush`](Self::flush) would leave it as it is.
    fn needs_no_flush(&self, floats: Floats, column: &Ranges) -> bool {
        let is_symmetric = self.errors.are_symmetric;
        Ranges::all([column], lane!(|[x]| floats.is_ordinary(x) & !(is_symmetric & x.has_zero())))
    }

    /// Lets a value in a formula flush, and says whether it is within its format's range in every lane.
    fn flush(&self, floats: Floats, column: &mut Ranges) -> bool {
        let is_symmetric = self.errors.are_symmetric;
        let flushed = lane!(|x, []: [Range; 0]| Range::select(
            is_symmetric,
            floats.flushed_or_mirrored(x),
            floats.flushed_unsigned(x)
        ));
        column.update_testing(
            [],
            flushed,
            lane!(|x| !x.may_be_nan() & (x.magnitude() <= floats.grid.greatest)),
        )
    }
}

/// `a` where the condition may hold, and `b` where it may not.
#[inline(always)]
fn selected([condition, a, b]: [Range; 3]) -> Range {
    let either = Range::select(condition.high > 0.0, a, b).hull(Range::select(condition.low < 1.0, b, a));
    either.depending_on(condition).lost_if(!condition.has_numbers(), Cause::UNBOUNDED_STEP)
}
