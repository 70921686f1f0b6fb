//! The types and literals of a formula, once its variables are bound.

use super::signature::TypeArguments;
use crate::formula::check::Literal;
use crate::formula::form::Form;
use crate::formula::pattern::{Bindings, ScalarKind};
use crate::number::environment::with_defaults;
use crate::number::{Rounding, Scalar, Type};

impl Bindings {
    /// The bindings of a use of `form` that is known to fit it.
    #[inline]
    pub(crate) fn of(form: &Form, operands: impl Iterator<Item = Type>, result: Type) -> Self {
        let mut bindings = Self::default();
        for (&pattern, ty) in form.operands.iter().zip(operands) {
            bindings.bind(pattern, ty);
        }
        bindings.bind(form.results[0], result);
        bindings
    }

    #[inline]
    pub(crate) fn bound(&self, kind: ScalarKind) -> Scalar {
        self.scalar(kind).expect("a formula uses only the variables of its signature")
    }

    /// The bits of a literal of type `ty`, in an instruction without decorations.
    pub(crate) fn literal(&self, literal: Literal, ty: Scalar) -> u64 {
        match literal {
            Literal::Word(word) => word & ty.mask(),
            Literal::WidthOf(kind) => self.bound(kind).width().into(),
            Literal::Nearest(value) => {
                ty.format().map_or(0, |format| with_defaults(|| format.round(value, Rounding::Rte)))
            }
            Literal::Saturates => 0,
        }
    }

    #[inline(always)]
    pub(crate) fn type_arguments(&self, kinds: &[ScalarKind]) -> TypeArguments {
        let argument = |index: usize| {
            kinds.get(index).and_then(|&kind| self.scalar(kind)).map_or(Scalar::Bool, Scalar::signless)
        };
        [argument(0), argument(1), argument(2)]
    }
}
