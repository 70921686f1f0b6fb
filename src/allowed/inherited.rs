//! Precision inherited from a formula: interval arithmetic over a [`Graph`].
//!
//! Every step is monotonic in each operand, so its extremes are at the corners of their ranges.

use arrayvec::ArrayVec;

use super::distributed::Polynomial;
use super::exact::{Arguments, Exact};
use super::format::{Ends, Format, OUTWARD, hull, magnitude, sum};
use super::graph::{Graph, MAX_TERMS, Node, NodeId};
use super::terms::{Flush, Terms};
use super::tolerance::Leeway;
use super::{Allowed, Freedom};
use crate::eval::Op;
use crate::formula::check::MAX_OPERANDS;
use crate::formula::precision::Precision;
use crate::number::{Component, Scalar};

/// What a node may come to.
#[derive(Clone, Copy, PartialEq)]
pub enum Span {
    /// A finite range, or one infinity that stems from an operand.
    Within(Ends),
    /// NaN and nothing else.
    Nan,
    Unbounded,
}

impl Span {
    pub fn of(value: f64) -> Self {
        if value.is_nan() { Self::Nan } else { Self::Within([value; 2]) }
    }

    pub fn finite(self) -> Option<Ends> {
        let Self::Within(ends) = self else { return None };
        magnitude(ends).is_finite().then_some(ends)
    }

    fn or(self, other: Self) -> Self {
        match (self.finite(), other.finite()) {
            (Some(a), Some(b)) => Self::Within(hull(a, b)),
            _ if self == other => self,
            _ => Self::Unbounded,
        }
    }
}

/// One evaluation of a graph.
pub struct Pass<'a> {
    graph: &'a Graph,
    inputs: &'a [Span],
    /// Absent if the steps have no error, so that the spans enclose the exact values.
    terms: Option<&'a Terms>,
    spans: Vec<Option<Span>>,
}

impl<'a> Pass<'a> {
    pub fn new(graph: &'a Graph, inputs: &'a [Span], terms: Option<&'a Terms>) -> Self {
        Self { graph, inputs, terms, spans: vec![None; graph.nodes.len()] }
    }

    /// The span of one component of the result.
    pub fn root(&mut self, component: usize) -> Span {
        self.span(self.graph.roots[component])
    }

    fn span(&mut self, id: NodeId) -> Span {
        if let Some(known) = self.spans[id] {
            return known;
        }
        let (node, ty, exact) = &self.graph.nodes[id];
        let span = match (node, exact) {
            (Node::Input(index), _) => self.flushed(self.inputs[*index], *ty),
            (Node::Constant(bits), _) => Span::of(f64::from_bits(*bits)),
            (Node::Select([condition, a, b]), _) => match self.span(*condition).finite() {
                Some([1.0, _]) => self.span(*a),
                Some([_, 0.0]) => self.span(*b),
                Some(_) => self.span(*a).or(self.span(*b)),
                None => Span::Unbounded,
            },
            (Node::Either(options), _) if self.terms.is_none() => self.span(options[0]),
            (Node::Either(options), _) => {
                options.iter().map(|&option| self.span(option)).reduce(Span::or).unwrap_or(Span::Unbounded)
            }
            (Node::Step(op, operands), Some(exact)) => {
                let operands: ArrayVec<_, MAX_TERMS> =
                    operands.iter().map(|&operand| self.span(operand)).collect();
                let step = |operands: &[Span]| self.step(*op, *exact, *ty, operands);
                match (op.row().allowed.associative, self.terms) {
                    (false, _) => step(&operands),
                    (true, Some(_)) => in_any_order(&operands, step),
                    (true, None) => {
                        operands[1..].iter().fold(operands[0], |total, &term| step(&[total, term]))
                    }
                }
            }
            (Node::Step(..), None) => Span::Unbounded,
        };
        let span = self.rearranged(id).map_or(span, |others| span.or(others));
        self.spans[id] = Some(span);
        span
    }

    /// What a node may come to with its products multiplied out or factored anew. That bound is not
    /// sharp, so it counts only among the results that are in doubt.
    fn rearranged(&mut self, id: NodeId) -> Option<Span> {
        let terms = self.terms.filter(|terms| terms.lenient && self.graph.has_unlisted_forms)?;
        self.arithmetic(id)?.span(Format::of(self.graph.nodes[id].1)?, terms)
    }

    /// A sum, product, quotient or negation of finite values, as a polynomial in the other nodes.
    fn arithmetic(&mut self, id: NodeId) -> Option<Polynomial> {
        let Node::Step(op, operands) = &self.graph.nodes[id].0 else { return None };
        let mut polynomial = |id| self.arithmetic(id).or_else(|| self.span(id).finite().map(Polynomial::of));
        let combine = match op {
            Op::FAdd => Polynomial::plus,
            Op::FMul => Polynomial::times,
            Op::FNegate => return Some(polynomial(operands[0])?.negated()),
            Op::FDiv => return polynomial(operands[0])?.over(self.span(operands[1]).finite()?),
            _ => return None,
        };
        let first = polynomial(operands[0])?;
        operands[1..].iter().try_fold(first, |total, &next| Some(combine(total, polynomial(next)?)))
    }

    fn flushed(&self, span: Span, ty: Scalar) -> Span {
        let may_flush = self.terms.is_some_and(|terms| terms.flush(ty) != Flush::Never);
        match (span, Format::of(ty)) {
            (Span::Within(ends @ [low, high]), Some(format))
                if may_flush && low.max(-high) < format.least_normal() =>
            {
                Span::Within(hull(ends, [0.0; 2]))
            }
            _ => span,
        }
    }

    fn step(&self, op: Op, exact: Exact, ty: Scalar, operands: &[Span]) -> Span {
        let mut ranges = ArrayVec::<Ends, MAX_TERMS>::new();
        for operand in operands {
            match operand {
                Span::Within(ends) => ranges.push(*ends),
                _ if operands.contains(&Span::Unbounded) => return Span::Unbounded,
                _ => return Span::Nan,
            }
        }
        let has_infinity = ranges.iter().any(|ends| ends[0].is_infinite());
        let values = over_corners(exact, &ranges, has_infinity);
        let (Some(ends), Some(terms), Some(format)) = (values.finite(), self.terms, Format::of(ty)) else {
            return values;
        };
        let facts = &op.row().allowed;
        let ends = match facts.precision {
            // Keeping the exact values lets the next step be fused with this one.
            Precision::Rounded => hull(ends, terms.rounded(format, ends)),
            Precision::Bounded => {
                let Some(leeway) = Leeway::of(facts, format, &ranges, terms) else { return Span::Unbounded };
                let [below, above] = leeway.around(ends);
                if (below - ends[0]).max(ends[1] + above) >= leeway.greatest() {
                    return Span::Unbounded;
                }
                let directions = terms.bound_directions();
                let reals = [sum(ends[0], -below, directions[0]), sum(ends[1], above, directions[1])];
                hull(ends, format.round(reals, directions))
            }
            _ => ends,
        };
        if magnitude(ends) > format.greatest() {
            Span::Unbounded
        } else {
            self.flushed(Span::Within(ends), ty)
        }
    }
}

/// The exact values of a function over ranges. Only an infinite operand makes a sure infinity or NaN.
fn over_corners(exact: Exact, ranges: &[Ends], has_infinity: bool) -> Span {
    let mut corners = ArrayVec::<Arguments, { 1 << MAX_OPERANDS }>::new();
    corners.push([0.0; MAX_OPERANDS]);
    for (index, &[low, high]) in ranges.iter().enumerate() {
        for known in 0..corners.len() {
            corners[known][index] = low;
            if low != high {
                let mut corner = corners[known];
                corner[index] = high;
                corners.push(corner);
            }
        }
    }
    let lows: ArrayVec<_, { 1 << MAX_OPERANDS }> =
        corners.iter().map(|&corner| exact.below(corner)).collect();
    if !lows.iter().all(|low| low.is_finite()) {
        let is_sure = has_infinity && lows.iter().all(|&low| Span::of(low) == Span::of(lows[0]));
        return if is_sure { Span::of(lows[0]) } else { Span::Unbounded };
    }
    let [least, top] = lows.iter().fold([lows[0]; 2], |ends, &low| hull(ends, [low; 2]));
    let highs = corners
        .iter()
        .zip(&lows)
        .filter(|corner| *corner.1 == top)
        .map(|(&corner, _)| exact.above(corner, top));
    let most = highs.fold(top, f64::max);
    if most.is_finite() { Span::Within([least, most]) } else { Span::Unbounded }
}

/// Everything that combining the terms two at a time may give, in any order and grouping.
fn in_any_order(terms: &[Span], combine: impl Fn(&[Span]) -> Span) -> Span {
    if terms.len() == 2 {
        return combine(terms);
    }
    // The span of each subset of the terms, smaller ones first.
    let mut spans = [Span::Unbounded; 1 << MAX_TERMS];
    for subset in 1usize..1 << terms.len() {
        let parts = (1..subset).filter(|part| part & !subset == 0 && *part < subset ^ part);
        let splits = parts.map(|part| combine(&[spans[part], spans[subset ^ part]]));
        spans[subset] = splits.reduce(Span::or).unwrap_or(terms[subset.trailing_zeros() as usize]);
    }
    spans[(1 << terms.len()) - 1]
}

/// The results that are no further from the exact value than the formulas may be, which is `span`.
///
/// Where a NaN or infinite operand leaves the formulas no choice, the letter allows anything and the
/// rules on special values ask for that one result, so only it is certain. It is checked against `own`.
pub fn allowed(
    format: &Format,
    span: Span,
    exact: Span,
    own: impl FnOnce() -> Component,
    terms: &Terms,
) -> Allowed {
    let (Some(computed), Some(exact)) = (span.finite(), exact.finite()) else {
        let is_sure = |&own: &u64| !terms.lenient && span == Span::of(format.value(own));
        let sure =
            Some(span).filter(|&span| span != Span::Unbounded).and_then(|_| own().ok()).filter(is_sure);
        return sure.map_or(Allowed::anything(format.ty, Freedom::UnboundedStep), |own| {
            Allowed::only(format.ty, Ok(own))
        });
    };
    let [least, most] = hull(terms.rounded(format, computed), terms.rounded(format, exact));
    let [down, up] = OUTWARD;
    let mirrored =
        [sum(exact[0], sum(exact[0], -most, down), down), sum(exact[1], sum(exact[1], -least, up), up)];
    if !magnitude([least, most]).is_finite() {
        return Allowed::anything(format.ty, Freedom::UnboundedStep);
    }
    let mut set = Allowed::empty(format.ty);
    set.insert_reals(format, hull([least, most], mirrored), terms.bound_directions());
    set
}
