//! Which types an opcode takes, and which it then gives.

use std::collections::BTreeSet;
use std::fmt;

use arrayvec::ArrayVec;

use super::Op;
use crate::formula::check::MAX_VARIABLES;
use crate::formula::form::Form;
use crate::formula::pattern::{Bindings, Pattern, variables};
use crate::number::{Scalar, Type};

/// The types of one use of an opcode.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Signature {
    /// The operands' types.
    pub operands: Vec<Type>,
    /// The result's type, or those of the two members of a struct.
    pub results: Vec<Type>,
}

fn list(types: &[Type]) -> String {
    types.iter().map(Type::to_string).collect::<Vec<_>>().join(", ")
}

impl fmt::Display for Signature {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "({}) -> {}", list(&self.operands), list(&self.results))
    }
}

/// Types that an opcode does not take or give.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum TypeError {
    /// No signature fits.
    #[error(
        "{op} does not take ({}){}; it is {}",
        list(operands), to.map(|to| format!(" to give {to}")).unwrap_or_default(), op.describe_types()
    )]
    Mismatch {
        /// The opcode.
        op: Op,
        /// The operands' types.
        operands: Vec<Type>,
        /// The result type that was asked for.
        to: Option<Type>,
    },
    /// The operands and the first result fit, but the results are not those of the opcode.
    #[error("{op} gives ({}) here, not ({})", list(expected), list(found))]
    Results {
        /// The opcode.
        op: Op,
        /// The types that it gives.
        expected: Vec<Type>,
        /// The types that were named.
        found: Vec<Type>,
    },
    /// A vector has no components, or too many.
    #[error("a vector has 1 to 65535 components, not {0}")]
    Length(usize),
    /// The operands fit, but do not say which type the result has.
    #[error("{0} needs a result type")]
    NeedsResultType(Op),
}

/// Integers whose type is not named have the signedness of `main`; beside a float, they are signed.
pub(crate) fn signed_like(ty: Type, main: Scalar) -> Type {
    ty.with_scalar(ty.scalar().with_sign(main.is_signed() || main.is_float()))
}

/// The signature that is meant where several fit: its other types are like `main`, or else 32 bits wide.
pub(crate) fn likeliest(signatures: &[Signature], main: Scalar) -> Option<&Signature> {
    let rank = |ty: &Type| match ty.scalar() {
        scalar if scalar.signless() == main.signless() => 0,
        scalar if scalar.width() == 32 => 1,
        _ => 2,
    };
    signatures.iter().min_by_key(|found| found.operands.iter().chain(&found.results).map(rank).sum::<u32>())
}

/// What the type variables of a componentwise form or a primitive stand for, all signless.
pub(crate) type TypeArguments = [Scalar; MAX_VARIABLES];

/// A form whose variables are all bound.
#[derive(Clone)]
pub(crate) struct Instance {
    pub op: Op,
    pub form: &'static Form,
    pub bindings: Bindings,
    pub results: ArrayVec<Type, 2>,
}

impl Instance {
    /// Whether its form is the one by which other rows call it, and which its keys describe.
    #[inline]
    pub fn is_first_form(&self) -> bool {
        std::ptr::eq(self.form, &self.op.row().forms[0])
    }

    #[inline]
    pub fn type_arguments(&self) -> TypeArguments {
        self.bindings.type_arguments(self.form.variables)
    }
}

impl Op {
    /// Finds the form that takes `operands`, and gives `to` if that is named.
    #[inline(always)]
    pub(crate) fn instantiate(
        self,
        operands: impl ExactSizeIterator<Item = Type> + Clone,
        to: Option<Type>,
    ) -> Result<Instance, TypeError> {
        for form in self.row().forms.iter().filter(|form| form.operands.len() == operands.len()) {
            let mut bindings = Bindings::default();
            // `to` comes first, so that a second result of its type has its signedness too.
            let mut fits = to.is_none_or(|to| bindings.bind(form.results[0], to));
            for (&pattern, ty) in form.operands.iter().zip(operands.clone()) {
                fits &= bindings.bind(pattern, ty);
            }
            if !fits {
                continue;
            }
            let first = match to.or_else(|| bindings.resolve(form.results[0])) {
                Some(first) => first,
                // No matrix has a long vector's size.
                None if bindings.settles(form.results[0]) => continue,
                None => return Err(TypeError::NeedsResultType(self)),
            };
            if operands.clone().next().is_none_or(|operand| form.widths.allow(operand, first)) {
                let second = form.results.get(1).and_then(|&second| bindings.resolve(second));
                let mut results = ArrayVec::from([first, second.unwrap_or(first)]);
                results.truncate(1 + usize::from(second.is_some()));
                return Ok(Instance { op: self, form, bindings, results });
            }
        }
        Err(TypeError::Mismatch { op: self, operands: operands.collect(), to })
    }

    /// Checks the types of an instruction: its operands, and its result or the two members of that.
    ///
    /// The exponent of `Frexp` may have 16 bits here. It is evaluated with 32, of which it keeps the low ones.
    ///
    /// # Errors
    /// If the opcode does not take or give these types.
    pub fn check_types(self, operands: &[Type], results: &[Type]) -> Result<(), TypeError> {
        let expected = self.instantiate(operands.iter().copied(), results.first().copied())?.results;
        let fits = |(found, expected): (&Type, &Type)| {
            let is_short = self.row().short_exponent && found.signless() == expected.with_scalar(Scalar::U16);
            found.signless() == expected.signless() || is_short
        };
        if results.len() == expected.len() && results.iter().zip(&expected).all(fits) {
            return Ok(());
        }
        Err(TypeError::Results { op: self, expected: expected.to_vec(), found: results.to_vec() })
    }

    /// Every choice of types that it takes, with vectors of up to 4 components. Unsigned integers stand
    /// for both signs.
    pub fn signatures(self) -> Vec<Signature> {
        self.signatures_with([])
    }

    /// The same, and those with long vectors of any of these lengths.
    pub(crate) fn signatures_with(self, lengths: impl IntoIterator<Item = usize>) -> Vec<Signature> {
        let lengths = &Vec::from_iter(BTreeSet::from_iter(lengths.into_iter().filter(|&length| length > 4)));
        let mut signatures = Vec::new();
        for (index, form) in self.row().forms.iter().enumerate() {
            let patterns: Vec<_> = form.operands.iter().chain(form.results).copied().collect();
            each_choice(&patterns, lengths, Bindings::default(), &mut |bindings| {
                let resolve =
                    |patterns: &[Pattern]| patterns.iter().filter_map(|&ty| bindings.resolve(ty)).collect();
                let signature =
                    Signature { operands: resolve(form.operands), results: resolve(form.results) };
                // An earlier form may have these types too.
                let is_own = || {
                    let found =
                        self.instantiate(signature.operands.iter().copied(), Some(signature.results[0]));
                    found.is_ok_and(|found| std::ptr::eq(found.form, form))
                };
                if form.widths.allow(signature.operands[0], signature.results[0]) && (index == 0 || is_own())
                {
                    signatures.push(signature);
                }
            });
        }
        signatures
    }

    /// Its signatures, with what their variables stand for.
    pub fn describe_types(self) -> String {
        let forms = self.row().forms;
        let mut text = self.forms().collect::<Vec<_>>().join(" or ");
        for kind in variables(forms.iter().flat_map(|form| form.variables).map(|&kind| kind.into())) {
            text += &format!(", where {} is {}", Pattern::from(kind), kind.describe());
        }
        text + forms[0].widths.describe()
    }
}

fn each_choice(
    patterns: &[Pattern],
    lengths: &[usize],
    bindings: Bindings,
    visit: &mut dyn FnMut(&Bindings),
) {
    let Some((&pattern, rest)) = patterns.split_first() else { return visit(&bindings) };
    if bindings.resolve(pattern).is_some() {
        return each_choice(rest, lengths, bindings, visit);
    }
    let [rows, columns] = pattern.shape.map(|size| size.range().map(usize::from));
    let rows = rows.chain(lengths.iter().copied());
    for scalar in pattern.kind.members() {
        for (columns, rows) in
            columns.clone().flat_map(|columns| rows.clone().map(move |rows| (columns, rows)))
        {
            let mut bound = bindings;
            if Type::new(scalar, rows, columns).is_some_and(|ty| bound.bind(pattern, ty)) {
                each_choice(rest, lengths, bound, visit);
            }
        }
    }
}
