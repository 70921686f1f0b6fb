//! An instruction's operands as people write them: one type, and the rest implied.

use super::signature::{likeliest, signed_like};
use super::{Op, Signature, TypeError};
use crate::number::{Scalar, Type, UnknownName, Value, ValueError};

/// Operands that cannot be read.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum OperandError {
    /// One has a prefix that is not a type.
    #[error("operand {0}: {1}")]
    Prefix(usize, UnknownName),
    /// One is not a value of its type.
    #[error("operand {0}: {1}")]
    Value(usize, ValueError),
    /// They do not suit the opcode.
    #[error(transparent)]
    Type(#[from] TypeError),
}

/// What the text of an operand or result says about its type.
#[derive(Clone, Copy)]
struct Hint {
    scalar: Option<Scalar>,
    components: Option<usize>,
    columns: Option<usize>,
}

impl Hint {
    /// A bare scalar type leaves the shape open.
    fn of(ty: Option<Type>) -> Self {
        let shaped = ty.filter(|ty| ty.components() > 1);
        Self {
            scalar: ty.map(Type::scalar),
            components: shaped.map(Type::components),
            columns: shaped.map(Type::columns),
        }
    }

    fn admits(self, ty: Type) -> bool {
        self.scalar.is_none_or(|scalar| scalar.signless() == ty.scalar().signless())
            && self.components.is_none_or(|components| components == ty.components())
            && self.columns.is_none_or(|columns| columns == ty.columns())
    }
}

impl Op {
    /// Reads operands for [`evaluate`](super::evaluate), and gives them with the first result's type.
    ///
    /// `ty` is the first operand's type, or the values' for `Select`. A bare scalar type stands for
    /// vectors and matrices of it too, as the text has them: `1,2,3`, or `1,2;3,4` by columns. Where
    /// the opcode lets another operand have another type, that is like the first or else 32 bits wide,
    /// unless a prefix names it: `i16:3`. `to` is the result's type, with the same licence.
    ///
    /// # Errors
    /// If no signature fits, or an operand is not a value of its type.
    pub fn read_operands(
        self,
        ty: Type,
        texts: &[&str],
        to: Option<Type>,
    ) -> Result<(Vec<Value>, Type), OperandError> {
        let mut hints = Vec::new();
        for (position, text) in (1..).zip(texts) {
            let prefix = text.split_once(':').map(|(prefix, _)| prefix.trim().parse());
            let prefix = prefix.transpose().map_err(|error| OperandError::Prefix(position, error))?;
            let mut hint = Hint::of(prefix.or((position == 1).then_some(ty)));
            hint.components = hint.components.or(Some(text.split([',', ';']).count()));
            if let Some(count) = hint.components.filter(|&count| count > Type::MAX_COMPONENTS) {
                return Err(OperandError::Value(position, ValueError::TooLong(count)));
            }
            let has_columns = text.contains(';') && text.contains(',');
            hint.columns = hint.columns.or(has_columns.then(|| text.split(';').count()));
            hints.push(hint);
        }
        let signature = self.choose_signature(ty.scalar(), &mut hints, to)?;

        let signed = |hint: Hint, found: Type| {
            hint.scalar.map_or(signed_like(found, ty.scalar()), |named| found.with_scalar(named))
        };
        let mut operands = Vec::new();
        for (position, ((text, hint), found)) in (1..).zip(texts.iter().zip(hints).zip(signature.operands)) {
            let text = text.split_once(':').map_or(*text, |(_, value)| value);
            operands.push(
                Value::parse(text, signed(hint, found))
                    .map_err(|error| OperandError::Value(position, error))?,
            );
        }
        let (result, is_from_float) = (signature.results[0], ty.scalar().is_float());
        Ok((operands, if to.is_none() && is_from_float { result } else { signed(Hint::of(to), result) }))
    }

    fn choose_signature(
        self,
        main: Scalar,
        hints: &mut [Hint],
        to: Option<Type>,
    ) -> Result<Signature, TypeError> {
        let counts = hints.iter().filter_map(|hint| hint.components).chain(Hint::of(to).components);
        let mut signatures = self.signatures_with(counts);
        let starts_with_truth =
            signatures.iter().all(|signature| signature.operands[0].scalar() == Scalar::Bool);
        if let [condition, value, ..] = hints
            && starts_with_truth
            && self.is_move()
            && main != Scalar::Bool
        {
            (condition.scalar, value.scalar) = (Some(Scalar::Bool), value.scalar.or(Some(main)));
        }
        signatures.retain(|Signature { operands, results }| {
            let operands_fit = operands.len() == hints.len()
                && hints.iter().zip(operands).all(|(hint, &ty)| hint.admits(ty));
            operands_fit && Hint::of(to).admits(results[0])
        });
        let Some(best) = likeliest(&signatures, main) else {
            let guess = |hint: &Hint| {
                let (scalar, columns) = (hint.scalar.unwrap_or(main), hint.columns.unwrap_or(1));
                Type::new(scalar, hint.components.unwrap_or(1) / columns, columns).unwrap_or(scalar.into())
            };
            return Err(TypeError::Mismatch { op: self, operands: hints.iter().map(guess).collect(), to });
        };
        // A result type is never guessed, but for an integer one that may be like the operand.
        let keeps_type = main.is_integer() && best.results[0].scalar().signless() == main.signless();
        if to.is_none() && !keeps_type {
            self.instantiate(best.operands.iter().copied(), None)?;
        }
        Ok(best.clone())
    }
}
