//! Applies an opcode's arm to whole values: shapes, result types and undefined operands.

use super::arms::{Evaluation, Lane, Yield};
use crate::number::{Component, Controls, Results, Scalar, Type, Undefined, Value};

/// The bits of all components, or the lowest reason among those that have none.
pub(super) fn defined(components: impl IntoIterator<Item = Component>) -> Result<Vec<u64>, Undefined> {
    let components: Vec<_> = components.into_iter().collect();
    match components.iter().filter_map(|component| component.err()).min() {
        Some(reason) => Err(reason),
        None => components.into_iter().collect(),
    }
}

/// `function` of the components' bits, if they all have some.
pub(super) fn strict<const N: usize, T>(
    components: [Component; N],
    function: impl FnOnce([u64; N]) -> T,
) -> Result<T, Undefined> {
    match components.iter().filter_map(|component| component.err()).min() {
        Some(reason) => Err(reason),
        None => Ok(function(components.map(Result::unwrap_or_default))),
    }
}

/// Component `index` of a vector or matrix, or a scalar in every position.
pub(super) fn broadcast(value: &Value, index: usize) -> Component {
    value.component(if value.ty().components() == 1 { 0 } else { index })
}

pub(super) fn matrix(scalar: Scalar, rows: usize, columns: usize) -> Type {
    Type::new(scalar, rows, columns).expect("operands of valid types give a result of a valid shape")
}

pub(super) fn vector(scalar: Scalar, rows: usize) -> Type {
    matrix(scalar, rows, 1)
}

/// One instruction on one set of operands.
#[derive(Clone, Copy)]
pub(super) struct Single<'a> {
    pub operands: &'a [Value],
    pub to: Option<Type>,
    pub controls: Controls,
}

impl Evaluation for Single<'_> {
    type Output = Results;

    fn controls(&self) -> Controls {
        self.controls
    }

    fn scalar(&self, operand: usize) -> Scalar {
        self.operands[operand].ty().scalar()
    }

    fn to(&self) -> Type {
        self.to.expect("this opcode needs its result type")
    }

    fn each<const N: usize, L: Lane>(self, lane: impl Fn([u64; N]) -> L) -> Results {
        let operands: &[Value; N] = self.operands.try_into().expect("the opcode's number of operands");
        let first = operands[0].ty();
        let ty =
            self.to.unwrap_or(if L::YIELD == Yield::Truth { first.with_scalar(Scalar::Bool) } else { first });
        let result = |ty, position: usize| {
            Value::from_fn(ty, |index| {
                Ok(strict(operands.each_ref().map(|x| broadcast(x, index)), &lane)?.bits()?[position])
            })
        };
        match L::YIELD {
            Yield::Number | Yield::Truth => Results::One(result(ty, 0)),
            Yield::Pair => Results::Two([result(ty, 0), result(ty, 1)]),
            Yield::WithExponent => Results::Two([result(ty, 0), result(ty.with_scalar(Scalar::I32), 1)]),
        }
    }

    fn whole(self, function: impl FnOnce(&[Value], Self) -> Value) -> Results {
        let value = function(self.operands, self);
        Results::One(Value::from_fn(self.to.unwrap_or(value.ty()), |index| value.component(index)))
    }
}
