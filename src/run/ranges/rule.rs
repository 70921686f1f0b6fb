//! What a driver may do across instructions: fuse one with its consumer, and regroup sums and products. What it may
//! do within an instruction is the business of [`Operation`] and [`AnyOrder`].

use std::fmt;

use ::spirv::FPFastMathMode;
use smallvec::SmallVec;

use super::flags::Description;
use super::shadow::{Chain, Column, Order, Shadow, Side, spare};
use crate::allowed::Freedom;
use crate::allowed::range::{AnyOrder, Latitude, Loss, Operation, Range, Ranges, Scratch, lane};
use crate::eval::{Op, TypeError};
use crate::formula::precision::Precision;
use crate::number::{Rounding, Scalar, Type};

/// The mark of a value that a driver may compute in more ways than its range covers.
pub(in crate::run) const REARRANGED: u8 = 1;

bitflags::bitflags! {
    /// What the instructions that use a value may do with it.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub(in crate::run) struct Consumers: u8 {
        /// Use it as a whole.
        const RANGE = 1;
        /// Use it without its rounding.
        const FUSE = 2;
        /// Regroup its terms, or its factors, with their own.
        const SUM = 4;
        const PRODUCT = 8;
        /// Apply an identity of the reals to it and to themselves.
        const REWRITE = 16;
    }
}

impl Consumers {
    /// Those that a subgroup operation or an atomic is.
    pub fn of_reduction(op: Op) -> Self {
        Self::RANGE | Self::FUSE | Self::of_chain(op)
    }

    fn of_chain(op: Op) -> Self {
        match op {
            Op::FAdd => Self::SUM,
            Op::FMul => Self::PRODUCT,
            _ => Self::empty(),
        }
    }
}

/// A term of a sum or a factor of a product, by the places of its components among the operands.
#[derive(Clone, Copy)]
enum Term {
    Plain(usize),
    Negated(usize),
    Reciprocal(usize),
    Product(usize, usize),
}

impl Description {
    /// `FAdd` or `FMul`, and the terms of each component of the result, if it is a sum or a product.
    fn terms(&self) -> Option<(Op, Vec<Vec<Term>>)> {
        use Term::*;
        let (first, count) = (self.types[0], self.to.components());
        if !self.to.scalar().is_ieee() || first.scalar() != self.to.scalar() {
            return None;
        }
        let (second, rows) = (first.components(), self.to.rows());
        let each = |terms: &dyn Fn(usize) -> Vec<Term>| (0..count).map(terms).collect();
        // The first operand has this many rows, and a vector that stands there is one row.
        let products = |rows: usize| {
            let inner = second / rows;
            each(&|at| {
                (0..inner).map(|k| Product(k * rows + at % rows, second + at / rows * inner + k)).collect()
            })
        };
        Some(match self.op {
            Op::FAdd => (Op::FAdd, vec![vec![Plain(0), Plain(1)]]),
            Op::FSub => (Op::FAdd, vec![vec![Plain(0), Negated(1)]]),
            Op::Fma | Op::FmaKHR => (Op::FAdd, vec![vec![Product(0, 1), Plain(2)]]),
            Op::Dot | Op::VectorTimesMatrix => (Op::FAdd, products(1)),
            Op::MatrixTimesVector | Op::MatrixTimesMatrix => (Op::FAdd, products(rows)),
            Op::FMul | Op::VectorTimesScalar | Op::MatrixTimesScalar => {
                (Op::FMul, each(&|at| vec![Plain(at), Plain(second)]))
            }
            Op::OuterProduct => (Op::FMul, each(&|at| vec![Plain(at % rows), Plain(second + at / rows)])),
            Op::FDiv => (Op::FMul, vec![vec![Plain(0), Reciprocal(1)]]),
            _ => return None,
        })
    }

    /// Whether it has an error of its own other than that of a conversion.
    fn computes(&self) -> bool {
        let is_inexact = !matches!(self.op.row().allowed.precision, Precision::Exact | Precision::Rounded);
        is_inexact || self.terms().is_some()
    }

    /// What it may do with each component of its operands.
    pub fn consumes(&self) -> Vec<Consumers> {
        let mut common = Consumers::empty();
        common.set(Consumers::FUSE, self.contracts() && self.op != Op::CopyObject);
        common.set(Consumers::REWRITE, self.regroups() && self.computes());
        let mut all = vec![common | Consumers::RANGE; self.types.iter().map(|ty| ty.components()).sum()];
        if let Some((op, terms)) = self.terms().filter(|_| self.regroups() && self.passed.is_none()) {
            for term in terms.into_iter().flatten() {
                match term {
                    Term::Plain(at) | Term::Negated(at) => all[at] = common | Consumers::of_chain(op),
                    Term::Reciprocal(_) => {}
                    Term::Product(a, b) => [all[a], all[b]] = [common | Consumers::PRODUCT; 2],
                }
            }
        }
        all
    }
}

/// How the results of an instruction stand in longer sums or products.
struct Regrouping {
    order: Order,
    terms: Vec<Vec<Term>>,
    /// Whether it joins the chains of its operands, and whether a consumer joins its own.
    joins: bool,
    is_joined: bool,
    /// For the terms that are products or reciprocals.
    factors: Order,
    multiply: Operation,
    divide: Operation,
}

/// One instruction, prepared for its consumers.
pub(in crate::run) struct Rule {
    pub description: Description,
    alone: Operation,
    /// Whether it has an error bound that is not just that of a sum of products. Such a rule has slow paths, and its
    /// reason for a loss in one lane may depend on the others.
    pub is_costly: bool,
    needs_range: bool,
    /// Whether a NaN is preserved, and yet may vanish with the terms that make it: `x - x` may become 0.
    pub may_cancel: bool,
    /// Whether the sign of a zero is preserved, and yet may differ in another form: `x * 0` may become 0.
    may_flip_zero: bool,
    regrouping: Option<Regrouping>,
    /// For a `Step` in a longer sum. Drivers compute it as `1 - float(x < edge)`, and regroup those two terms.
    expansion: Option<Order>,
}

impl fmt::Debug for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.description.fmt(f)
    }
}

pub(in crate::run) type Shadows<'a> = SmallVec<[Shadow<'a>; 4]>;

fn run(operation: &Operation, operands: &[&Ranges], tag: u32, scratch: &mut Scratch) -> Column {
    Column::make(|result| operation.run(operands, std::slice::from_mut(result), tag, scratch))
}

/// The result of a `Step` as the sum of 1 and the rest.
fn expanded_step<'a>(order: &'a Order, step: &Ranges, tag: u32, scratch: &mut Scratch) -> Chain<'a> {
    let one = Column::make(|one| one.fill(Range::point(1.0), step.len()));
    let less_one = lane!(|[x]: [Range; 1]| Range { low: x.low - 1.0, high: x.high - 1.0, ..x });
    let rest = Column::make(|rest| rest.zip([step], less_one));
    Chain::join([&Side::One(one), &Side::One(rest)], (order, tag), scratch)
}

impl Rule {
    pub fn new(description: &Description, consumers: Consumers) -> Result<Self, TypeError> {
        let Description { op, ref types, to, mut rules, mask, is_fixed, is_unordered, passed, is_real } =
            *description;
        let consumers = if is_fixed || is_real { Consumers::RANGE } else { consumers };
        // `precise` reaches only the core arithmetic. Any other instruction needs a partner to be rewritten with.
        let is_core = matches!(op.encoding(), crate::eval::Encoding::Core(_)) && !is_unordered;
        let is_rewritten = is_core && description.regroups() || consumers.contains(Consumers::REWRITE);
        let marks = if is_rewritten && description.computes() { REARRANGED } else { 0 };
        let is_rearranged = is_core && description.regroups() && description.computes();
        if let Some(declared) = rules.declared_mut(to.scalar()).filter(|_| is_rearranged) {
            // A minus sign may move across the rounding, which turns up into down.
            declared.rounding.take_if(|rounding| matches!(rounding, Rounding::Rtp | Rounding::Rtn));
        }
        let latitude =
            Latitude { rules, fast_math: Some(mask), unrounded: consumers.contains(Consumers::FUSE), marks };
        let alone = match is_real {
            true => Operation::real(op, types, Some(to))?,
            false => Operation::new(op, types, Some(to), latitude)?,
        };
        let mut rule = Self {
            description: description.clone(),
            alone,
            is_costly: op.row().allowed.precision.has_tolerance()
                && !matches!(description.terms(), Some((Op::FAdd, _))),
            needs_range: consumers.contains(Consumers::RANGE),
            may_cancel: is_rearranged && !mask.contains(FPFastMathMode::NOT_NAN),
            may_flip_zero: is_rearranged && !mask.contains(FPFastMathMode::NSZ),
            regrouping: None,
            expansion: None,
        };
        let (ty, inner) = (to.scalar(), Latitude { unrounded: true, ..latitude });
        let order = |op| Order { kind: (op, ty, rules.relaxed), any: AnyOrder::new(op, ty, inner) };
        rule.expansion =
            (op == Op::Step && ty.is_ieee() && consumers.contains(Consumers::SUM)).then(|| order(Op::FAdd));
        let Some((op, terms)) = description.terms().filter(|_| passed.is_none()) else { return Ok(rule) };
        let (joins, is_joined) = (description.regroups(), consumers.intersects(Consumers::of_chain(op)));
        if joins || is_joined {
            let step = |op, latitude| Operation::new(op, &[Type::from(ty); 2], None, latitude);
            let plain = Latitude { fast_math: Some(mask - FPFastMathMode::ALLOW_RECIP), ..inner };
            let (multiply, divide) = (step(Op::FMul, inner)?, step(Op::FDiv, plain)?);
            let (order, factors) = (order(op), order(Op::FMul));
            rule.regrouping = Some(Regrouping { order, terms, joins, is_joined, factors, multiply, divide });
        }
        Ok(rule)
    }

    /// The `count` components of its results. Each operand has to have its range or its chain.
    pub fn apply<'a>(
        &'a self,
        operands: &mut [Shadow<'a>],
        count: usize,
        tag: u32,
        scratch: &mut Scratch,
    ) -> Shadows<'a> {
        let mut results = self.regrouped(operands, count, tag, scratch);
        if let Some(regrouping) = self.regrouping.as_ref().filter(|regrouping| regrouping.joins) {
            regrouping.factor(self.description.to.scalar(), operands, &mut results, tag);
        }
        let is_nan = lane!(|range: Range| range.may_be_nan() & !range.is_lost());
        let zeros = Range::between(-0.0, 0.0);
        let has_one_zero = lane!(|range: Range| range.has_zero() & !range.covers(zeros));
        for result in &mut results {
            if self.may_cancel {
                result.update_where(is_nan, |_| Range::anything(Loss { cause: Some(Freedom::Open), tag }));
            }
            if self.may_flip_zero {
                result.update_where(has_one_zero, |range| range.hull(zeros));
            }
        }
        results
    }

    fn regrouped<'a>(
        &'a self,
        operands: &mut [Shadow<'a>],
        count: usize,
        tag: u32,
        scratch: &mut Scratch,
    ) -> Shadows<'a> {
        let Some(regrouping) = &self.regrouping else {
            let mut results = self.alone(operands, count, tag, scratch);
            results[0].chain = match &self.expansion {
                Some(order) => Some(expanded_step(order, results[0].range(), tag, scratch)),
                None => self.passed_chain(operands),
            };
            return results;
        };
        let is_long = regrouping.joins
            && regrouping.terms.iter().flatten().any(|&term| regrouping.is_chain(term, operands));
        if !is_long && !regrouping.is_joined {
            return self.alone(operands, count, tag, scratch);
        }
        let mut results = match !is_long && self.needs_range {
            true => self.alone(operands, count, tag, scratch),
            false => Shadows::from_elem(Shadow { is_inexact: true, ..Shadow::default() }, count),
        };
        for (result, terms) in results.iter_mut().zip(&regrouping.terms) {
            let mut whole = regrouping.term(terms[0], operands, tag, scratch);
            for &term in &terms[1..] {
                let next = regrouping.term(term, operands, tag, scratch);
                whole = Side::Chain(Chain::join([&whole, &next], (&regrouping.order, tag), scratch));
            }
            result.chain = Some(whole.into_chain(&regrouping.order, tag));
            if !regrouping.is_joined {
                result.range();
                result.chain = None;
            }
        }
        results
    }

    fn alone<'a>(
        &self,
        operands: &mut [Shadow<'a>],
        count: usize,
        tag: u32,
        scratch: &mut Scratch,
    ) -> Shadows<'a> {
        let operands = SmallVec::<[_; 8]>::from_iter(operands.iter_mut().map(|operand| &**operand.range()));
        let mut results = SmallVec::<[_; 4]>::from_iter(std::iter::repeat_with(spare).take(count));
        self.alone.run(&operands, &mut results, tag, scratch);
        results.into_iter().map(|ranges| Column::from(ranges).into()).collect()
    }

    fn passed_chain<'a>(&self, operands: &mut [Shadow<'a>]) -> Option<Chain<'a>> {
        let (at, is_negated) = self.description.passed?;
        // The bound of a chain that is not relaxed does not cover a narrowing.
        let chain = operands[at]
            .chain
            .clone()
            .filter(|chain| chain.order.kind.2 || !self.description.rules.relaxed)?;
        // A constant that is computed may have a range.
        let is_exact = operands.get_mut(1 - at).is_none_or(|constant| constant.range().unsure().is_empty());
        is_exact.then(|| if is_negated { chain.negated() } else { chain })
    }
}

impl Regrouping {
    /// In a `Dot` or a matrix product, `a * c + b * c` may become `(a + b) * c`. Where that sum may overflow, the result
    /// loses its bound.
    fn factor(&self, ty: Scalar, operands: &mut [Shadow<'_>], results: &mut [Shadow<'_>], tag: u32) {
        let ([Term::Product(..), Term::Product(..), ..], Some(format)) = (&self.terms[0][..], ty.format())
        else {
            return;
        };
        // The slack is for the roundings of the sum.
        let (limit, count) = (0.99 * format.value(format.greatest_bits()), self.terms[0].len() as f64);
        let is_large = lane!(|range: Range| range.magnitude() * count > limit);
        let large = operands.iter_mut().map(|operand| operand.range().lanes_where(is_large));
        let Some(large) = large.reduce(|a, b| a | b).filter(|large| !large.is_empty()) else { return };
        let columns = Vec::from_iter(operands.iter_mut().map(|operand| operand.range().clone()));
        for (result, terms) in results.iter_mut().zip(&self.terms) {
            let overflows = |lane| {
                let factors = terms.iter().filter_map(|&term| match term {
                    Term::Product(a, b) => Some([a, b].map(|at| columns[at].get(lane))),
                    _ => None,
                });
                let factors = factors.flat_map(|[a, b]| [(a, b), (b, a)]);
                factors.clone().any(|(common, _)| {
                    let rest = factors.clone().filter(|pair| pair.0.ends() == common.ends());
                    let (count, sum) =
                        rest.fold((0, 0.0), |(count, sum), pair| (count + 1, sum + pair.1.magnitude()));
                    count > 1 && (limit..f64::INFINITY).contains(&sum)
                })
            };
            let lost = Range::anything(Loss { cause: Some(Freedom::UnboundedStep), tag });
            result.update(large.filter(overflows), |own| if own.is_lost() { own } else { lost });
        }
    }

    fn is_chain(&self, term: Term, operands: &[Shadow<'_>]) -> bool {
        match term {
            Term::Plain(at) | Term::Negated(at) => operands[at].chain_of(&self.order).is_some(),
            Term::Reciprocal(_) => false,
            Term::Product(a, b) => [a, b].iter().any(|&at| operands[at].chain_of(&self.factors).is_some()),
        }
    }

    fn term<'a>(
        &'a self,
        term: Term,
        operands: &mut [Shadow<'a>],
        tag: u32,
        scratch: &mut Scratch,
    ) -> Side<'a> {
        let is_chain = self.joins && self.is_chain(term, operands);
        Side::One(match term {
            Term::Plain(at) if is_chain => return operands[at].terms(&self.order),
            Term::Negated(at) if is_chain => return operands[at].terms(&self.order).negated(),
            Term::Plain(at) => operands[at].range().clone(),
            Term::Negated(at) => operands[at].range().negated(),
            Term::Reciprocal(at) => {
                let divisor = operands[at].range();
                let one = Column::make(|one| one.fill(Range::point(1.0), divisor.len()));
                run(&self.divide, &[&one, divisor], tag, scratch)
            }
            Term::Product(a, b) if is_chain => {
                let [a, b] = [a, b].map(|at| operands[at].terms(&self.factors));
                Shadow::from(Chain::join([&a, &b], (&self.factors, tag), scratch)).range().clone()
            }
            Term::Product(a, b) => {
                let [a, b] = [a, b].map(|at| operands[at].range().clone());
                run(&self.multiply, &[&a, &b], tag, scratch)
            }
        })
    }
}
