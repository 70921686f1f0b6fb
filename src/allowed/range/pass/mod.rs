//! Evaluates the nodes of a graph over columns, each when it is first needed.

use std::cell::Cell;
use std::hint::select_unpredictable as pick;
use std::mem::take;

use arrayvec::ArrayVec;
use smallvec::SmallVec;

use super::any_order::AnyOrder;
use super::column::{Ranges, lane};
use super::directed::{Grid, max};
use super::distributed::Polynomial;
use super::error::{Bounds, Floats};
use super::graph::{Graph, MAX_TERMS, Node, NodeId};
use super::members;
use super::real::Function;
use super::value::{Cause, Range};
use crate::allowed::format::Format;
use crate::allowed::permissions::Permissions;
use crate::eval::Op;
use crate::formula::precision::Precision;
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
pub struct Errors {
    /// Each step errs as far to both sides, so the result needs no mirroring.
    pub are_symmetric: bool,
    /// The formula's products may be multiplied out or factored anew.
    pub distribute: bool,
}

/// One evaluation of a graph.
pub struct Pass<'a> {
    graph: &'a Graph,
    inputs: &'a [&'a Ranges],
    permissions: &'a Permissions,
    errors: Errors,
    memory: &'a mut Columns,
    used: usize,
    spare: Cell<Ranges>,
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
        errors: Errors,
        memory: &'a mut Columns,
    ) -> Self {
        memory.found.clear();
        memory.found.resize(graph.nodes.len(), [None; 2]);
        Self { graph, inputs, permissions, errors, spare: take(&mut memory.spare).into(), memory, used: 0 }
    }

    pub fn column(&self, found: Found) -> &Ranges {
        match found.place {
            Place::Input(index) => self.inputs[index],
            Place::Column(index) => &self.memory.columns[index],
        }
    }

    /// A new column. `write` says whether it is all finite.
    pub fn add(&mut self, write: impl FnOnce(&Self, &mut Ranges) -> bool) -> Found {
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
        (write(&old, column), self.spare.set(old)).0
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
                self.add(|pass, out| (out.fill(range, pass.inputs[0].len()), range.is_finite()).1)
            }
            Node::Real(function, ref operands) => {
                let operands = self.each(operands, with_errors);
                self.add(|pass, out| (pass.apply(function, &operands, out), false).1)
            }
            Node::Members(op, types, member, ref operands) => {
                let operands = self.each(operands, with_errors);
                let (mut kernels, row) = (take(&mut self.memory.kernels), (op, types, member));
                let found = self.add(|pass, out| {
                    (kernels.apply(row, pass.permissions, &pass.columns(&operands), out), false).1
                });
                self.memory.kernels = kernels;
                found
            }
            Node::Neighbours(operand) => {
                let (operand, grid) = (self.evaluate(operand, with_errors), Format::of(ty).map(Grid::of));
                let Some(grid) = grid else { return operand };
                let outward = lane!(|[x]: [Range; 1]| x.with_ends(grid.outward(x.ends())));
                self.add(|pass, out| (out.zip([pass.column(operand)], outward), false).1)
            }
            Node::Step(_, _, value) if !with_errors => self.exact(value),
            Node::Step(op, ref operands, value) => {
                let found = self.step(op, operands, value, ty);
                if self.errors.distribute { self.with_distributed(id, found) } else { found }
            }
            Node::Select([condition, a, b]) => {
                let arms =
                    self.truth(condition, with_errors).map_or([a, b], |holds| [if holds { a } else { b }; 2]);
                let [condition, a, b] =
                    [condition, arms[0], arms[1]].map(|id| self.evaluate(id, with_errors));
                let columns = [condition, a, b];
                self.add(|pass, out| (out.zip(columns.map(|found| pass.column(found)), selected), false).1)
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
            Some(floats) => self.add(|_, out| (out.clone_from(column), floats.settle(out, false), false).2),
            None => Found { place: Place::Input(index), is_finite: false },
        }
    }

    fn flushed_input(&mut self, id: NodeId, ty: Scalar) -> Found {
        let found = self.exact(id);
        let Some(floats) = self.floats(ty) else { return found };
        if self.needs_no_flush(floats, self.column(found)) {
            return Found { is_finite: true, ..found };
        }
        self.add(|pass, out| (out.clone_from(pass.column(found)), pass.flush(floats, out)).1)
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

    fn step(&mut self, op: Op, operands: &[NodeId], value: NodeId, ty: Scalar) -> Found {
        let is_chain = op.row().allowed.associative && (operands.len() > 2 || self.errors.are_symmetric);
        let found = self.each(operands, true);
        if found.iter().any(|&operand| self.column(operand).is_all_lost()) {
            return self.add(|pass, out| (out.write_hull(&pass.columns(&found)), false).1);
        }
        match (&self.graph.nodes[value].0, self.permissions.format(ty)) {
            (_, Some(format)) if is_chain && self.permissions.in_shader => {
                self.in_any_order(op, operands, format)
            }
            (&Node::Real(function, _), _) if is_chain => self.in_each_order(op, function, &found, ty),
            (&Node::Real(function, ref arguments), _) => {
                let arguments = self.each(arguments, true);
                self.add(|pass, out| {
                    (pass.apply(function, &arguments, out), pass.add_error(op, &found, ty, out)).1
                })
            }
            _ => {
                let value = self.computed(value);
                self.add(|pass, out| {
                    (out.clone_from(pass.column(value)), pass.add_error(op, &found, ty, out)).1
                })
            }
        }
    }

    /// Turns the true values of a step into what it may give, and says whether that is all finite.
    fn add_error(&self, op: Op, operands: &[Found], ty: Scalar, out: &mut Ranges) -> bool {
        let format = self.permissions.format(ty);
        let is_ordinary = format.is_some_and(|format| {
            let floats = Floats::new(format, self.permissions);
            match op.row().allowed.precision {
                // Keeping the true values lets the next step be fused with this one.
                Precision::Rounded => floats.round(out, true),
                Precision::Bounded => {
                    let bounds = Bounds::new(op, format, self.permissions);
                    let [first, limited] = [0, bounds.operand].map(|index| self.column(operands[index]));
                    let bounded = lane!(|floats: Floats, ranges| bounded(bounds, floats.grid, ranges));
                    self.rewrite(out, |exact, out| floats.write([exact, first, limited], out, bounded))
                }
                _ => self.needs_no_flush(floats, out),
            }
        });
        self.finish_step(is_ordinary, operands, ty, out)
    }

    /// Only an infinite or NaN operand makes a sure infinity or NaN. If one is merely possible, there is no bound.
    fn finish_step(&self, is_ordinary: bool, operands: &[Found], ty: Scalar, out: &mut Ranges) -> bool {
        let floats = self.floats(ty);
        let is_finite = is_ordinary || floats.is_none_or(|floats| self.flush(floats, out));
        if is_finite && operands.iter().all(|operand| operand.is_finite) {
            return true;
        }
        let greatest = floats.map_or(1.0, |floats| floats.grid.greatest);
        let finished = lane!(|x: Range, [a, b, c]: [Range; 3]| {
            let is_definite = lane!(|x: Range| x.is_finite() | x.is_one_special());
            let is_nan = !(a.has_numbers() & b.has_numbers() & c.has_numbers());
            let is_forced = (a.has_infinity() | b.has_infinity() | c.has_infinity()) & x.is_one_special();
            let is_bounded = is_nan | is_forced | !x.may_be_nan() & (x.magnitude() <= greatest);
            Range::select(is_nan & !x.is_lost(), x.with_ends(Range::NAN.ends()).with_nan(true), x).lost_if(
                !(is_bounded & is_definite(a) & is_definite(b) & is_definite(c)),
                Cause::UNBOUNDED_STEP,
            )
        });
        let operands = [0, 1, 2].map(|index| self.column(operands[index.min(operands.len() - 1)]));
        out.update_testing(operands, finished, lane!(|x| x.is_finite()))
    }

    /// Everything that combining the terms two at a time may give, in each order and grouping.
    fn in_each_order(&mut self, op: Op, function: Function, terms: &[Found], ty: Scalar) -> Found {
        // What each subset of the terms may come to, smaller ones first.
        let mut subsets = [terms[0]; 1 << MAX_TERMS];
        let spare = self.add(|_, _| false);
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
                        (combine(pass, pair, &mut other) && is_finite, out.hull_with(&other)).0
                    })
                }),
            };
        }
        self.memory.columns[spare] = other;
        subsets[(1 << terms.len()) - 1]
    }

    /// A bound on the same that takes less work, for a chain of any length.
    fn in_any_order(&mut self, op: Op, operands: &[NodeId], format: &Format) -> Found {
        let order = AnyOrder::under(op, format, self.permissions);
        let [exact, weight] = self.chain(&order, op, operands);
        self.add(|pass, out| {
            out.clone_from(pass.column(exact));
            order.widen(out, pass.column(weight));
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
                    [term, self.add(|pass, out| (order.weigh(pass.column(term), out), false).1)]
                }
            };
            whole = Some(whole.map_or(next, |[exact, weight]: [Found; 2]| {
                let weights = |pass: &Self, out: &mut _| {
                    order.join_weights([weight, next[1]].map(|at| pass.column(at)), out)
                };
                [
                    self.add(|pass, out| (pass.apply(order.function, &[exact, next[0]], out), false).1),
                    self.add(|pass, out| (weights(pass, out), false).1),
                ]
            }));
        }
        whole.expect("a chain has terms")
    }

    /// Adds what a node may come to with its products multiplied out or factored anew.
    fn with_distributed(&mut self, id: NodeId, found: Found) -> Found {
        let Some(format) = Format::of(self.graph.nodes[id].1) else { return found };
        self.add(|pass, out| {
            out.clone_from(pass.column(found));
            for lane in 0..out.len() {
                let others = pass
                    .polynomial(id, lane)
                    .and_then(|polynomial| polynomial.range(format, pass.permissions));
                out.set(lane, out.get(lane).hull(others.unwrap_or(Range::EMPTY)));
            }
            false
        })
    }

    /// A sum, product, quotient or negation of finite values, as a polynomial in the other nodes.
    fn polynomial(&self, id: NodeId, lane: usize) -> Option<Polynomial> {
        let Node::Step(op, operands, _) = &self.graph.nodes[id].0 else { return None };
        let ends = |id: NodeId| {
            let range = self.column(self.memory.found[id][1]?).get(lane);
            range.is_finite().then_some(range.ends())
        };
        let polynomial = |id| self.polynomial(id, lane).or_else(|| ends(id).map(Polynomial::of));
        let combine = match op {
            Op::FAdd => Polynomial::plus,
            Op::FMul => Polynomial::times,
            Op::FNegate => return Some(polynomial(operands[0])?.negated()),
            Op::FDiv => return polynomial(operands[0])?.over(ends(operands[1])?),
            _ => return None,
        };
        let first = polynomial(operands[0])?;
        operands[1..].iter().try_fold(first, |total, &next| Some(combine(total, polynomial(next)?)))
    }
}

/// `a` where the condition may hold, and `b` where it may not.
#[inline(always)]
fn selected([condition, a, b]: [Range; 3]) -> Range {
    let either = Range::select(condition.high > 0.0, a, b).hull(Range::select(condition.low < 1.0, b, a));
    either.depending_on(condition).lost_if(!condition.has_numbers(), Cause::UNBOUNDED_STEP)
}

/// What a step with an error bound may give. Without a bound, that reaches infinity.
#[inline(always)]
fn bounded(bounds: Bounds, grid: Grid, [exact, first, limited]: [Range; 3]) -> Range {
    let [below, above] = bounds.around(grid, exact, first, limited);
    let [low, high] = bounds.floats_within(grid, exact.ends(), [below, above]);
    let has_bound = bounds.cover(limited) & (max(below - exact.low, exact.high + above) < bounds.limit);
    let range = exact.hull(Range::between(low, pick(has_bound, high, f64::INFINITY)));
    Range::select(exact.is_finite(), range, exact)
}
