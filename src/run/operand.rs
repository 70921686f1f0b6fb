//! The operands that users give to a formula or a function, and the types that they stand for.

use super::{Error, Function};
use crate::eval::{Formula, Op, ParsedFormula};
use crate::formula::FormulaError;
use crate::number::{Scalar, Type};

/// What is known of an operand before it has a type.
#[derive(Clone, Copy, Debug)]
pub enum Operand<'a> {
    /// One value, as text for [`Value::parse`](crate::Value::parse).
    Value(&'a str),
    /// An array, in which a vector is the last axis and a matrix the last two.
    Array {
        /// What messages call it.
        name: &'a str,
        /// The type of its elements, if that is known.
        scalar: Option<Scalar>,
        /// The length of each axis, unless it is raw.
        shape: Option<&'a [u64]>,
    },
}

/// A format that NumPy lacks may come as the integer that holds its bits.
fn holds_bits(found: Scalar, wanted: Scalar) -> bool {
    wanted.is_narrow() && found.is_integer() && found.size() == wanted.size()
}

impl Operand<'_> {
    /// The axes that one value of a type has.
    pub fn axes(ty: Type) -> Vec<u64> {
        [ty.columns(), ty.rows()]
            .into_iter()
            .filter(|&length| length > 1)
            .map(|length| length as u64)
            .collect()
    }

    /// Checks that an array's elements are those of a type.
    ///
    /// # Errors
    /// If they are not.
    pub fn check(self, ty: Type) -> Result<(), Error> {
        let Self::Array { name, scalar, shape } = self else { return Ok(()) };
        let found = scalar.or(shape.map(|_| Scalar::U8)).unwrap_or(ty.scalar());
        match found.signless() == ty.scalar().signless() || holds_bits(found, ty.scalar()) {
            true => Ok(()),
            false => Err(Error::Input(format!("{name} holds {found}, where {ty} is needed"))),
        }
    }

    fn scalar(&self) -> Option<Scalar> {
        if let Self::Array { scalar, .. } = self { *scalar } else { None }
    }

    /// Whether a type that the user has named is meant for it.
    fn is_described_by(self, ty: Type) -> bool {
        let is_own = |own| holds_bits(own, ty.scalar()) || own == ty.scalar() && ty.components() > 1;
        matches!(self, Self::Array { scalar, .. } if scalar.is_none_or(is_own))
    }

    /// The types that it may have, the likeliest first. `has_sizes` says whether its last axes may give a size.
    fn types(self, default: Scalar, has_sizes: bool) -> Vec<Type> {
        match self {
            Self::Value(text) => Type::of_text(text, default)
                .map_or(Vec::new(), |ty| vec![ty, ty.with_scalar(Scalar::I32), ty.with_scalar(Scalar::Bool)]),
            Self::Array { scalar, shape, .. } => {
                let lengths = shape.into_iter().flatten().rev().filter(|_| has_sizes);
                let mut lengths = lengths.map(|&length| length as usize);
                let (rows, columns) = (lengths.next().unwrap_or(1), lengths.next().unwrap_or(1));
                let sizes = [(rows, columns), (rows, 1), (1, 1)].into_iter();
                sizes
                    .filter_map(|(rows, columns)| Type::new(scalar.unwrap_or(default), rows, columns))
                    .collect()
            }
        }
    }
}

/// Taking rows of 100 numbers for so many scalars would give results that nobody has asked for.
fn refuse_long_rows(op: Op, first: Operand<'_>) -> Result<(), FormulaError> {
    match first {
        Operand::Array { name, shape: Some(&[_, .., last]), .. }
            if last > Type::MAX_COMPONENTS as u64
                && op.signatures().iter().any(|found| found.operands[0].components() > 1) =>
        {
            let cause = format!("the last axis of {name} has {last} entries, too many for a vector");
            Err(FormulaError::new(0, format!("{cause}; to apply {op} to scalars, name their type")))
        }
        _ => Ok(()),
    }
}

/// Checks a formula for operands that are [in the order of its variables](ParsedFormula::arrange).
///
/// An array has the type of its elements. Only an opcode over vectors or matrices takes their sizes from its last
/// axes. `ty` is the type of single values and of arrays that have none, or that hold its bits or its components;
/// without it, single values are like the first array of numbers. `to` is as for [`ParsedFormula::check`].
///
/// # Errors
/// If the operands have no types that suit the formula.
pub fn infer_types(
    parsed: &ParsedFormula,
    operands: &[Operand<'_>],
    ty: Option<Type>,
    to: Option<Type>,
) -> Result<Formula, FormulaError> {
    let default = ty
        .map(Type::scalar)
        .or(operands.iter().filter_map(Operand::scalar).find(|&own| own != Scalar::Bool))
        .unwrap_or(Scalar::F32);
    let whole = parsed.op().filter(|op| !op.is_componentwise());
    if let (Some(op), Some(&first), None, None) = (whole, operands.first(), ty, to) {
        refuse_long_rows(op, first)?;
    }
    let mut choices = vec![Vec::new()];
    for (&operand, variable) in operands.iter().zip(parsed.variables()) {
        let mut types = match (variable.declared.or(ty.filter(|&ty| operand.is_described_by(ty))), operand) {
            (Some(ty), _) => vec![ty],
            (None, Operand::Array { name, scalar: None, .. }) => {
                return Err(FormulaError::new(
                    0,
                    format!("{name} does not say what its values are; add --type TYPE"),
                ));
            }
            (None, _) => operand.types(default, whole.is_some()),
        };
        types.truncate(if parsed.op().is_some() { types.len() } else { 1 });
        let longer =
            |before: &Vec<Type>| Vec::from_iter(types.iter().map(|&ty| [&before[..], &[ty]].concat()));
        choices = choices.iter().flat_map(longer).collect();
    }
    let mut checked = choices.iter().map(|types| parsed.check(types, default, to));
    let first = checked
        .next()
        .ok_or_else(|| FormulaError::new(0, "an operand is not a scalar, a vector or a matrix"));
    first?.or_else(|error| checked.find_map(Result::ok).ok_or(error))
}

impl Function {
    /// Puts operands in the order of the parameters. Those without a name fill the parameters that none names, and
    /// a parameter that the function writes may be left without one. Messages call the function `name`.
    ///
    /// # Errors
    /// If a name is unknown or comes twice, or there are too few or too many operands.
    pub fn arrange<'a, T>(
        &self,
        name: &str,
        operands: impl IntoIterator<Item = (Option<&'a str>, T)>,
    ) -> Result<Vec<Option<T>>, Error> {
        let parameters = self.parameters();
        let fault = |fault: String| Error::Input(format!("{} {fault}", self.describe(name)));
        let (named, positional): (Vec<_>, Vec<_>) =
            operands.into_iter().partition(|operand| operand.0.is_some());
        let mut given = Vec::from_iter(parameters.iter().map(|_| None));
        for (key, operand) in named.into_iter().chain(positional) {
            let index = match key {
                Some(key) => {
                    let found = parameters.iter().position(|parameter| parameter.name == key);
                    found.ok_or_else(|| format!("has no parameter `{key}`"))
                }
                None => {
                    given.iter().position(Option::is_none).ok_or_else(|| "is given too many operands".into())
                }
            };
            let index = index.map_err(fault)?;
            if given[index].replace(operand).is_some() {
                return Err(Error::Input(format!("`{}` is given twice", parameters[index].name)));
            }
        }
        match parameters
            .iter()
            .zip(&given)
            .find(|(parameter, given)| !parameter.is_written && given.is_none())
        {
            Some((parameter, _)) => Err(fault(format!("has no operand for `{}`", parameter.name))),
            None => Ok(given),
        }
    }

    /// `name` with the parameters and their types, as in `mix(a: f32, b: f32)`.
    pub fn describe(&self, name: &str) -> String {
        let all = self.parameters().iter().map(|parameter| format!("{}: {}", parameter.name, parameter.ty));
        format!("{name}({})", Vec::from_iter(all).join(", "))
    }
}
