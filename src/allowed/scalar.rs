//! The allowed results of a componentwise row on given scalars.

use arrayvec::ArrayVec;

use super::exact::{Arguments, Exact};
use super::format::{Ends, Format, OUTWARD, magnitude, sum};
use super::graph::{Graph, run_formula, scalar_bindings};
use super::inherited::{self, Pass, Span};
use super::terms::{Flush, Terms};
use super::tolerance::Leeway;
use super::{Allowed, Freedom, narrow};
use crate::eval::Op;
use crate::eval::direct::Direct;
use crate::eval::lanes::{WordFunction, Words, over_words};
use crate::eval::signature::TypeArguments;
use crate::formula::check::{Callee, MAX_OPERANDS, Source};
use crate::formula::form::{ControlPolicy, Form};
use crate::formula::pattern::Bindings;
use crate::formula::precision::{Accuracy, Precision};
use crate::number::{Component, Rounding, Scalar};

/// One result of a componentwise row, for given types.
pub struct Step<'a> {
    op: Op,
    facts: &'static Accuracy,
    bindings: Bindings,
    /// The format of each operand that is a float.
    operands: ArrayVec<Option<&'static Format>, MAX_OPERANDS>,
    pub ty: Scalar,
    function: WordFunction,
    /// Its inherited formulas.
    graph: &'a Graph,
    terms: &'a Terms,
}

impl<'a> Step<'a> {
    pub fn new(op: Op, types: TypeArguments, member: usize, graph: &'a Graph, terms: &'a Terms) -> Self {
        let (form, bindings) = (&op.row().forms[0], scalar_bindings(op, types));
        Self {
            op,
            facts: &op.row().allowed,
            operands: form.operands.iter().map(|pattern| Format::of(bindings.bound(pattern.kind))).collect(),
            ty: bindings.bound(form.results[member].kind),
            function: over_words(op, member, types),
            bindings,
            graph,
            terms,
        }
    }

    fn first_type(&self) -> Scalar {
        self.bindings.bound(self.op.row().forms[0].operands[0].kind).signless()
    }

    fn floats(&self, words: Words) -> impl Iterator<Item = (&'static Format, u64)> {
        self.operands.iter().zip(words).filter_map(|(format, word)| Some(((*format)?, word)))
    }

    pub fn allowed(&self, words: Words) -> Allowed {
        let (facts, terms) = (self.facts, self.terms);
        let has_nan = || self.floats(words).any(|(format, word)| format.is_nan(word));
        let freedom =
            if !terms.owes_specials && self.floats(words).any(|(format, word)| !format.is_finite(word)) {
                Freedom::Specials
            } else if !terms.maintenance8 && self.holds(facts.maintenance8, words) {
                Freedom::Maintenance8
            } else if facts.precision == Precision::Rounded
                && narrow::reserved(self.first_type()) == Some(words[0])
            {
                Freedom::Open
            } else if terms.lenient
                && self.op.row().controls == ControlPolicy::Ignored
                && self.ty.is_integer()
                && has_nan()
            {
                // A NaN's bits may change on the way to a cast.
                Freedom::Open
            } else {
                let mut set = Allowed::empty(self.ty);
                return match self.gather(words, 0, &mut set) {
                    Ok(()) => set.finished(terms),
                    Err(freedom) => Allowed::anything(self.ty, freedom),
                };
            };
        Allowed::anything(self.ty, freedom)
    }

    /// Adds the results for every way to read the operands from `index` on: a subnormal may be
    /// flushed, and a zero may lose its sign.
    fn gather(&self, mut words: Words, index: usize, set: &mut Allowed) -> Result<(), Freedom> {
        let Some(operand) = self.operands.get(index) else {
            if self.terms.lenient && self.is_disputed(words) {
                return Err(Freedom::Open);
            }
            return match Format::of(self.ty) {
                Some(format) if self.facts.precision == Precision::Bounded => {
                    self.bounded(words, format, set)
                }
                Some(format) if self.facts.precision == Precision::Inherited => {
                    self.inherited(words, format, set)
                }
                Some(format) if self.facts.precision == Precision::Rounded && self.ty.is_narrow() => {
                    let to_f64 = Exact::Wide(
                        over_words(self.op, 0, [self.first_type(), Scalar::F64, Scalar::Bool]),
                        false,
                    );
                    narrow::insert_converted(set, format, to_f64.at(words.map(f64::from_bits)), self.terms);
                    Ok(())
                }
                _ => self.rounded(words, set),
            };
        };
        self.gather(words, index + 1, set)?;
        let (word, terms) = (words[index], self.terms);
        let Some(format) = operand else { return Ok(()) };
        let flushes = format.is_subnormal(word) && terms.flush(format.ty) != Flush::Never;
        let flips =
            if flushes { !terms.keeps_flushed_sign } else { format.is_zero(word) && !terms.owes_specials };
        for (applies, zero) in [(flushes, word & format.sign_bit), (flips, !word & format.sign_bit)] {
            if applies {
                words[index] = zero;
                self.gather(words, index + 1, set)?;
            }
        }
        Ok(())
    }

    /// Whether the specifications disagree on the result. GLSL.std.450 and IEEE 754 give a domain error
    /// NaN, but Vulkan's error bounds make it poison.
    fn is_disputed(&self, words: Words) -> bool {
        let is_nan = |result: Component| {
            Format::of(self.ty).zip(result.ok()).is_some_and(|(format, bits)| format.is_nan(bits))
        };
        let is_domain_error = matches!(self.facts.precision, Precision::Bounded | Precision::Inherited)
            && !self.floats(words).any(|(format, word)| format.is_nan(word))
            && is_nan(self.own(words, Rounding::Rte))
            && self.facts.choices.iter().all(|form| is_nan(self.formula(form, words, Rounding::Rte)));
        is_domain_error || self.holds(self.facts.disputed, words)
    }

    fn own(&self, words: Words, rounding: Rounding) -> Component {
        self.function.call(words, &self.terms.keeping(rounding))
    }

    fn formula(&self, form: &Form, words: Words, rounding: Rounding) -> Component {
        run_formula(&mut Direct, (form, &self.bindings), &words.map(Ok), self.terms.keeping(rounding))[0]
    }

    fn holds(&self, condition: Option<&Form>, words: Words) -> bool {
        condition.is_some_and(|form| self.formula(form, words, Rounding::Rte) == Ok(1))
    }

    /// Adds the exact or correctly rounded results, and the row's further choices.
    fn rounded(&self, words: Words, set: &mut Allowed) -> Result<(), Freedom> {
        let terms = self.terms;
        let directions =
            if self.facts.precision == Precision::Rounded { &terms.roundings[..] } else { &[Rounding::Rte] };
        for &rounding in directions {
            let own = self.own(words, rounding)?;
            let format = Format::of(self.ty);
            // Rounding down stands for the lower neighbour, but a sum that cancels has no such thing.
            let is_cancelled = format.is_some_and(|format| own == format.sign_bit)
                && directions == OUTWARD
                && rounding == Rounding::Rtn;
            if !is_cancelled {
                set.insert(own);
            }
            // A result may count as subnormal before it is rounded.
            if let Some(format) = format.filter(|format| own & !format.sign_bit == format.least_normal_bits)
                && terms.flush(self.ty) != Flush::Never
                && self.own(words, Rounding::Rtz)? != own
            {
                set.insert_flushed(format, own, terms);
            }
            self.facts
                .choices
                .iter()
                .try_for_each(|form| self.formula(form, words, rounding).map(|bits| set.insert(bits)))?;
        }
        Ok(())
    }

    fn arguments(&self, words: Words) -> Arguments {
        let mut values = self.floats(words).map(|(format, word)| format.value(word));
        std::array::from_fn(|_| values.next().unwrap_or(0.0))
    }

    /// The exact value of a row with a tolerance.
    pub fn exact(&self, words: Words, format: &Format) -> Span {
        let form = &self.op.row().forms[0];
        let calls_rows =
            form.nodes.iter().any(|node| matches!(node.source, Source::Call { callee: Callee::Row(..), .. }));
        let arguments = self.arguments(words);
        let Some(exact) = Exact::of(self.op).filter(|_| !calls_rows) else {
            return Pass::new(self.graph, &arguments.map(Span::of), None).root(0);
        };
        let own = |rounding| self.own(words, rounding).map_or(f64::NAN, |bits| format.value(bits));
        let ends = exact.sharply_at(arguments, format, own);
        if ends[0].is_nan() { Span::Nan } else { Span::Within(ends) }
    }

    fn bounded(&self, words: Words, format: &'static Format, set: &mut Allowed) -> Result<(), Freedom> {
        let (terms, arguments) = (self.terms, self.arguments(words));
        let leeway = Leeway::of(self.facts, format, &arguments.map(|value| [value; 2]), terms);
        let mut domains = self.facts.bounds[format.index].iter().filter_map(|bound| bound.domain);
        let is_ordinary = |value: f64| value.is_finite() && value != 0.0;
        if leeway.is_none() && domains.any(|domain| is_ordinary(arguments[domain.operand])) {
            return Err(Freedom::OutsideDomain);
        }
        if !arguments[..self.operands.len()].iter().all(|&value| is_ordinary(value)) {
            self.own(words, Rounding::Rte)?;
        }
        let exact: Ends = match self.exact(words, format) {
            _ if terms.owes_specials && self.holds(self.facts.special, words) => {
                return self.rounded(words, set);
            }
            Span::Within(ends @ [low, high]) if low.is_finite() || high.is_finite() => ends,
            _ => return self.rounded(words, set),
        };
        if terms.lenient && arguments.iter().any(|value| value.is_infinite()) {
            // It has a limit there, but no value.
            return Err(Freedom::Open);
        }
        let error = leeway.ok_or(Freedom::OutsideDomain)?.at(magnitude(exact));
        let [low, high] = if terms.lenient { exact } else { [exact[1], exact[0]] };
        let directions = terms.bound_directions();
        let mut reals = [sum(low, -error, directions[0]), sum(high, error, directions[1])];
        // Rounding inward must not hide that the range passes the greatest f64.
        for (real, reach) in
            reals.iter_mut().zip([sum(low, -error, Rounding::Rtn), sum(high, error, Rounding::Rtp)])
        {
            *real = if reach.abs() > format.greatest() { reach } else { *real };
        }
        set.insert_reals(format, reals, directions);
        Ok(())
    }

    fn inherited(&self, words: Words, format: &Format, set: &mut Allowed) -> Result<(), Freedom> {
        let terms = self.terms;
        if !self.op.row().forms[0].conditions.is_empty() {
            self.own(words, Rounding::Rte)?;
        }
        if terms.owes_specials && self.holds(self.facts.special, words) {
            return self.rounded(words, set);
        }
        let span = Pass::new(self.graph, &self.arguments(words).map(Span::of), Some(terms)).root(0);
        let exact = if span.finite().is_some() { self.exact(words, format) } else { span };
        let results = inherited::allowed(format, span, exact, || self.own(words, Rounding::Rte), terms);
        *set = results.union(set.clone());
        set.freedom().map_or(Ok(()), Err)
    }
}
