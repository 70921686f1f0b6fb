//! Vectors of any length, as SPV_EXT_long_vector has them.

use super::{Op, TypeError, direct};
use crate::number::{Component, Controls, Scalar, Type, environment};

/// A scalar, or a vector that may be too long for a [`Value`](crate::Value).
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct LongValue {
    /// The type of each component.
    pub scalar: Scalar,
    /// The components: one for a scalar. Bits beyond the type's width are ignored.
    pub components: Vec<Component>,
}

/// [`evaluate`](super::evaluate) for vectors of up to 65,535 components. `to` is the component type
/// and the length of the first result.
///
/// ```
/// use floatfold::eval::{LongValue, evaluate_long};
/// use floatfold::{Controls, Op, Scalar};
///
/// let ones = LongValue { scalar: Scalar::F16, components: vec![Ok(0x3c00); 1024] };
/// let dot = evaluate_long(Op::Dot, &[ones.clone(), ones], None, Controls::default())?;
/// assert_eq!(dot[0].components, [Ok(0x6400)]);
/// # Ok::<(), floatfold::TypeError>(())
/// ```
///
/// # Errors
/// If the opcode does not take or give these types, or a length is 0 or too great.
pub fn evaluate_long(
    op: Op,
    operands: &[LongValue],
    to: Option<(Scalar, usize)>,
    controls: Controls,
) -> Result<Vec<LongValue>, TypeError> {
    let vector = |(scalar, length)| Type::of_any_length(scalar, length, 1).ok_or(TypeError::Length(length));
    let types = operands.iter().map(|operand| vector((operand.scalar, operand.components.len())));
    let types = types.collect::<Result<Vec<_>, _>>()?;
    let instance = op.instantiate(types.iter().copied(), to.map(vector).transpose()?)?;
    let component = |operand: usize, index: usize| {
        let LongValue { scalar, components } = &operands[operand];
        components[index].map(|bits| bits & scalar.mask())
    };
    let result = |(member, ty): (usize, &Type)| {
        direct::walk(&instance, types.iter().copied(), component, member, controls, |walk, result| {
            LongValue {
                scalar: ty.scalar(),
                components: (0..ty.components()).map(|index| walk.lane(result, index)).collect(),
            }
        })
    };
    Ok(environment::with_defaults(|| instance.results.iter().enumerate().map(result).collect()))
}
