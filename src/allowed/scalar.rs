//! The allowed results of a componentwise row on given scalars.

use arrayvec::ArrayVec;

use super::format::{Format, OUTWARD};
use super::formula::{run_formula, scalar_bindings};
use super::permissions::{Flush, Permissions};
use super::range::{Range, Rule};
use super::{Allowed, Freedom, narrow};
use crate::eval::Op;
use crate::eval::direct::Direct;
use crate::eval::lanes::{WordFunction, Words, over_words};
use crate::eval::signature::TypeArguments;
use crate::formula::check::MAX_OPERANDS;
use crate::formula::form::{ControlPolicy, Form};
use crate::formula::pattern::Bindings;
use crate::formula::precision::{Accuracy, Precision};
use crate::number::{Component, Rounding, Scalar};

/// One result of a componentwise row, for given types.
pub struct ScalarRule<'a> {
    op: Op,
    types: TypeArguments,
    facts: &'static Accuracy,
    bindings: Bindings,
    /// The format of each operand that is a float.
    operands: ArrayVec<Option<&'static Format>, MAX_OPERANDS>,
    pub ty: Scalar,
    function: WordFunction,
    permissions: &'a Permissions,
}

impl<'a> ScalarRule<'a> {
    pub fn new(op: Op, types: TypeArguments, member: usize, permissions: &'a Permissions) -> Self {
        let (form, bindings) = (&op.row().forms[0], scalar_bindings(op, types));
        Self {
            op,
            facts: &op.row().allowed,
            operands: form.operands.iter().map(|pattern| Format::of(bindings.bound(pattern.kind))).collect(),
            ty: bindings.bound(form.results[member].kind),
            function: over_words(op, member, types),
            bindings,
            types,
            permissions,
        }
    }

    fn first_type(&self) -> Scalar {
        self.bindings.bound(self.op.row().forms[0].operands[0].kind).signless()
    }

    fn floats(&self, words: Words) -> impl Iterator<Item = (&'static Format, u64)> {
        self.operands.iter().zip(words).filter_map(|(format, word)| Some(((*format)?, word)))
    }

    pub fn allowed(&self, words: Words) -> Allowed {
        let (facts, permissions) = (self.facts, self.permissions);
        if facts.precision.has_tolerance() {
            let operands = self.floats(words).map(|(format, word)| Range::point(format.value(word)));
            let mut set = Allowed::empty(self.ty);
            Rule::shared(self.op, self.types)
                .each_reading(operands, permissions, |_, range| set.insert_range(range));
            return set.finished(permissions);
        }
        let has_nan = || self.floats(words).any(|(format, word)| format.is_nan(word));
        let freedom = if !permissions.preserves_specials
            && self.floats(words).any(|(format, word)| !format.is_finite(word))
        {
            Freedom::Specials
        } else if !permissions.maintenance8 && self.holds(facts.maintenance8, words) {
            Freedom::Maintenance8
        } else if facts.precision == Precision::Rounded
            && narrow::reserved(self.first_type()) == Some(words[0])
        {
            Freedom::Open
        } else if permissions.lenient
            && self.op.row().controls == ControlPolicy::Ignored
            && self.ty.is_integer()
            && has_nan()
        {
            // A NaN's bits may change on the way to a cast.
            Freedom::Open
        } else {
            let mut set = Allowed::empty(self.ty);
            return match self.gather(words, 0, &mut set) {
                Ok(()) => set.finished(permissions),
                Err(freedom) => Allowed::anything(self.ty, freedom),
            };
        };
        Allowed::anything(self.ty, freedom)
    }

    /// Adds the results for every way to read the operands from `index` on: a subnormal may be
    /// flushed, and a zero may lose its sign.
    fn gather(&self, mut words: Words, index: usize, set: &mut Allowed) -> Result<(), Freedom> {
        let Some(operand) = self.operands.get(index) else {
            if self.permissions.lenient && self.holds(self.facts.disputed, words) {
                return Err(Freedom::Open);
            }
            return match Format::of(self.ty) {
                Some(format) if self.facts.precision == Precision::Rounded && self.ty.is_narrow() => {
                    let to_f64 = over_words(self.op, 0, [self.first_type(), Scalar::F64, Scalar::Bool]);
                    let end = |rounding| {
                        to_f64
                            .call(words, &self.permissions.keeping(rounding))
                            .map_or(f64::NAN, f64::from_bits)
                    };
                    narrow::insert_converted(set, format, OUTWARD.map(end), self.permissions);
                    Ok(())
                }
                _ => self.rounded(words, set),
            };
        };
        self.gather(words, index + 1, set)?;
        let (word, permissions) = (words[index], self.permissions);
        let Some(format) = operand else { return Ok(()) };
        let flushes = format.is_subnormal(word) && permissions.flush(format.ty) != Flush::Never;
        let flips = if flushes {
            !permissions.keeps_flushed_sign
        } else {
            format.is_zero(word) && !permissions.preserves_specials
        };
        for (applies, zero) in [(flushes, word & format.sign_bit), (flips, !word & format.sign_bit)] {
            if applies {
                words[index] = zero;
                self.gather(words, index + 1, set)?;
            }
        }
        Ok(())
    }

    fn own(&self, words: Words, rounding: Rounding) -> Component {
        self.function.call(words, &self.permissions.keeping(rounding))
    }

    fn formula(&self, form: &Form, words: Words, rounding: Rounding) -> Component {
        run_formula(&mut Direct, (form, &self.bindings), &words.map(Ok), self.permissions.keeping(rounding))
            [0]
    }

    fn holds(&self, condition: Option<&Form>, words: Words) -> bool {
        condition.is_some_and(|form| self.formula(form, words, Rounding::Rte) == Ok(1))
    }

    /// Adds the exact or correctly rounded results, and the row's further choices.
    fn rounded(&self, words: Words, set: &mut Allowed) -> Result<(), Freedom> {
        let permissions = self.permissions;
        let directions = if self.facts.precision == Precision::Rounded {
            &permissions.roundings[..]
        } else {
            &[Rounding::Rte]
        };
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
                && permissions.flush(self.ty) != Flush::Never
                && self.own(words, Rounding::Rtz)? != own
            {
                set.insert_flushed(format, own, permissions);
            }
            self.facts
                .choices
                .iter()
                .try_for_each(|form| self.formula(form, words, rounding).map(|bits| set.insert(bits)))?;
        }
        Ok(())
    }
}
