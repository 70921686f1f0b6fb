//! An error bound that holds however a formula's products are multiplied out or factored.
//!
//! Associativity, commutativity and distributivity keep a polynomial's monomials. In any arrangement,
//! a monomial passes through one rounding for each of its factors and at most one for each other
//! monomial. So the error is at most that many roundings of the sum of their magnitudes.

use std::rc::Rc;

use arrayvec::ArrayVec;

use super::{Found, Pass};
use crate::allowed::format::{Ends, Format, magnitude, power_of_two};
use crate::allowed::permissions::{Flush, Permissions};
use crate::allowed::range::graph::{Graph, MAX_TERMS, Node, NodeId};
use crate::allowed::range::value::{Cause, Range};
use crate::eval::Op;

/// A quotient may be a reciprocal, which is good to 2.5 ULP, and then a product.
const RECIPROCAL_ROUNDINGS: f64 = 2.5;

/// For each lane, a node as a polynomial in the nodes that are not arithmetic, if those are finite.
pub(super) type Polynomials = Rc<[Option<Polynomial>]>;

/// Which nodes may have an arrangement that regrouping short sums and products does not reach.
pub fn distributable(graph: &Graph) -> Vec<bool> {
    // No values make a polynomial more general than those of unknown variables do.
    let (variable, mut polynomials) = ([1.5, 2.5], Vec::<Polynomial>::new());
    for (node, _) in &graph.nodes {
        let polynomial = match node {
            Node::Step(op, operands, _) => {
                Polynomial::of_step(*op, operands.iter().map(|&id| Some(polynomials[id])), || Some(variable))
            }
            _ => None,
        };
        polynomials.push(polynomial.unwrap_or(Polynomial::of(variable)));
    }
    polynomials.into_iter().map(Polynomial::has_other_forms).collect()
}

impl Pass<'_> {
    /// Adds what a node may come to with its products multiplied out or factored anew.
    pub(super) fn with_distributed(&mut self, id: NodeId, found: Found) -> Found {
        let Some(format) = Format::of(self.graph.nodes[id].1) else { return found };
        let polynomials = self.polynomials(id);
        self.add_any(|pass, out| {
            out.clone_from(pass.column(found));
            for (lane, polynomial) in polynomials.iter().enumerate() {
                if let Some(others) =
                    polynomial.and_then(|polynomial| polynomial.range(format, pass.permissions))
                {
                    out.set(lane, out.get(lane).hull(others));
                }
            }
        })
    }

    /// The polynomials of a step whose operands are evaluated. A node that is not arithmetic has none.
    fn polynomials(&mut self, id: NodeId) -> Polynomials {
        let (graph, lanes) = (self.graph, 0..self.inputs[0].len());
        let Node::Step(op @ (Op::FAdd | Op::FMul | Op::FDiv | Op::FNegate), operands, _) = &graph.nodes[id].0
        else {
            return Rc::default();
        };
        if let Some(known) = self.polynomials.get(&id) {
            return known.clone();
        }
        let inner = ArrayVec::<_, MAX_TERMS>::from_iter(operands.iter().map(|&id| self.polynomials(id)));
        let found = self.each(operands, true);
        let columns = self.columns(&found);
        let polynomials = Polynomials::from_iter(lanes.map(|lane| {
            let ends =
                |at: usize| Some(columns[at].get(lane)).filter(|range| range.is_finite()).map(Range::ends);
            let operand =
                |at: usize| inner[at].get(lane).copied().flatten().or_else(|| ends(at).map(Polynomial::of));
            Polynomial::of_step(*op, (0..operands.len()).map(operand), || ends(1))
        }));
        drop(columns);
        self.polynomials.insert(id, polynomials.clone());
        polynomials
    }
}

/// What the bound needs to know of a polynomial, none of which takes multiplying it out.
#[derive(Clone, Copy)]
pub(super) struct Polynomial {
    /// Its value at the middle of each variable's range.
    centre: f64,
    /// How far the variables' ranges may move it from there.
    radius: f64,
    /// The sum of the monomials' magnitudes.
    magnitude: f64,
    /// The same with each factor counted as at least 1, which bounds every intermediate value.
    reach: f64,
    monomials: f64,
    /// The most roundings in the products of one monomial.
    roundings: f64,
    /// A power of two that divides every monomial, or 0 if none is known.
    quantum: f64,
    /// One that also divides every intermediate value.
    inner_quantum: f64,
    /// Whether a sum is multiplied or divided by something other than a power of two.
    distributes: bool,
}

/// The value of the lowest set bit. Any power of two divides zero.
fn lowest_bit(value: f64) -> f64 {
    if value == 0.0 {
        return f64::INFINITY;
    }
    let (fraction, exponent) = libm::frexp(value.abs());
    let significand = (fraction * power_of_two(53)) as u64;
    power_of_two(exponent - 53 + significand.trailing_zeros() as i32)
}

impl Polynomial {
    /// A variable with a finite range.
    fn of(ends @ [low, high]: Ends) -> Self {
        let quantum = if low == high { lowest_bit(low) } else { 0.0 };
        Self {
            centre: low.midpoint(high),
            radius: high.midpoint(-low),
            magnitude: magnitude(ends),
            reach: magnitude(ends).max(1.0),
            monomials: 1.0,
            roundings: 0.0,
            quantum,
            inner_quantum: quantum.min(1.0),
            distributes: false,
        }
    }

    /// A sum, product, quotient or negation. A quotient needs only its divisor's range.
    fn of_step(
        op: Op,
        mut operands: impl Iterator<Item = Option<Self>>,
        divisor: impl FnOnce() -> Option<Ends>,
    ) -> Option<Self> {
        let first = operands.next()??;
        match op {
            Op::FAdd => operands.try_fold(first, |total, next| Some(total.plus(next?))),
            Op::FMul => operands.try_fold(first, |total, next| Some(total.times(next?))),
            Op::FNegate => Some(first.negated()),
            Op::FDiv => first.over(divisor()?),
            _ => None,
        }
    }

    /// Whether more can be done with it than regrouping short sums and products.
    fn has_other_forms(self) -> bool {
        self.distributes || self.monomials > MAX_TERMS as f64
    }

    fn negated(self) -> Self {
        Self { centre: -self.centre, ..self }
    }

    fn plus(self, other: Self) -> Self {
        Self {
            centre: self.centre + other.centre,
            radius: self.radius + other.radius,
            magnitude: self.magnitude + other.magnitude,
            reach: self.reach + other.reach,
            monomials: self.monomials + other.monomials,
            roundings: self.roundings.max(other.roundings),
            quantum: self.quantum.min(other.quantum),
            inner_quantum: self.inner_quantum.min(other.inner_quantum),
            distributes: self.distributes || other.distributes,
        }
    }

    fn times(self, other: Self) -> Self {
        let spreads = |sum: Self, factor: Self| {
            sum.distributes || sum.monomials > 1.0 && factor.magnitude != factor.quantum
        };
        let is_zero = self.magnitude == 0.0 || other.magnitude == 0.0;
        Self {
            centre: self.centre * other.centre,
            radius: self.magnitude * other.radius + other.magnitude * self.radius,
            magnitude: self.magnitude * other.magnitude,
            reach: self.reach * other.reach,
            monomials: self.monomials * other.monomials,
            roundings: self.roundings + other.roundings + 1.0,
            quantum: if is_zero { f64::INFINITY } else { self.quantum * other.quantum },
            inner_quantum: self.inner_quantum * other.inner_quantum,
            distributes: spreads(self, other) || spreads(other, self),
        }
    }

    /// The quotient, unless the divisor's range holds zero.
    fn over(self, [low, high]: Ends) -> Option<Self> {
        let reciprocal = Self::of([1.0 / high, 1.0 / low]);
        let reciprocal = Self { roundings: RECIPROCAL_ROUNDINGS, quantum: 0.0, ..reciprocal };
        (low > 0.0 || high < 0.0).then(|| self.times(reciprocal))
    }

    /// What any arrangement may give, if it has other forms.
    fn range(self, format: &Format, permissions: &Permissions) -> Option<Range> {
        if !self.has_other_forms() {
            return None;
        }
        let may_flush = permissions.flush(format.ty) != Flush::Never;
        let underflow = if may_flush { format.least_normal() } else { format.ulp(0.0) };
        let is_exact =
            self.magnitude * format.epsilon() < 2.0 * self.quantum && self.inner_quantum >= underflow;
        let steps = if is_exact { 0.0 } else { self.roundings + self.monomials - 1.0 };
        // The second term covers the roundings of this calculation itself.
        let relative = libm::expm1(steps * (format.epsilon() + f64::EPSILON));
        let error = self.radius + relative * self.magnitude + steps * underflow * self.reach;
        let may_overflow = self.reach * (1.0 + relative) > format.greatest() || error.is_nan();
        Some(
            Range::between(self.centre - error, self.centre + error)
                .lost_if(may_overflow, Cause::UNBOUNDED_STEP),
        )
    }
}
