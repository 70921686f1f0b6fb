//! Evaluates one instruction on values.

use arrayvec::ArrayVec;

use super::evaluator::Code;
use super::lanes::over_words;
use super::shape::Part;
use super::signature::{Instance, TypeArguments};
use super::walk::{Interpretation, Lanes, Walk};
use super::{Op, TypeError, uses};
use crate::formula::check::MAX_OPERANDS;
use crate::number::{Component, Controls, Results, Scalar, Type, Undefined, Value, environment};

/// Evaluates `op` on scalars, vectors or matrices. Only long vectors make it allocate.
///
/// `to` is the type of the (first) result. Conversions, `Bitcast`, `BitCount` and the integer dot
/// products need it. Elsewhere it is checked, and sets the signedness of an integer result.
///
/// A component that the specifications leave undefined comes back as such, with its reason, and so
/// does one that depends on an undefined component of an operand.
///
/// ```
/// use floatfold::{Controls, Denorm, Op, Rounding, Value, evaluate};
///
/// let flush = Controls::uniform(Rounding::Rte, Denorm::Flush);
/// let operands = [f32::from_bits(1), -1.0, 1.0].map(Value::from);
/// assert_eq!(evaluate(Op::NClamp, &operands, None, flush)?[0], Value::from(0.0f32));
/// # Ok::<(), floatfold::TypeError>(())
/// ```
///
/// # Errors
/// If the opcode does not take or give these types.
#[inline(always)]
pub fn evaluate(
    op: Op,
    operands: &[Value],
    to: Option<Type>,
    controls: Controls,
) -> Result<Results, TypeError> {
    match uses::on_scalars(op, operands, to, &controls) {
        Some((ty, component)) => Ok(Results::One(Value::from_fn(ty.into(), |_| component))),
        None => evaluate_whole(op, operands, to, &controls),
    }
}

#[inline(never)]
fn evaluate_whole(
    op: Op,
    operands: &[Value],
    to: Option<Type>,
    controls: &Controls,
) -> Result<Results, TypeError> {
    let mut words = [0; Type::MAX_COMPONENTS];
    match uses::on_parts(op, operands, to, controls, &mut words) {
        Some(ty) => Ok(Results::One(Value::from_words(ty, words))),
        None => check_and_evaluate(op, operands, to, *controls),
    }
}

#[inline(never)]
fn check_and_evaluate(
    op: Op,
    operands: &[Value],
    to: Option<Type>,
    controls: Controls,
) -> Result<Results, TypeError> {
    let instance = &op.instantiate(operands.iter().map(Value::ty), to)?;
    // Generated code knows no undefined components, which leaves those to the walk.
    if let Some(code) = Code::of(instance)
        && operands.iter().all(Value::is_defined)
        && environment::computes_by_default()
    {
        let mut parts = ArrayVec::<_, MAX_OPERANDS>::new();
        operands.iter().for_each(|operand| parts.push(Part { ty: operand.ty(), lanes: operand.words() }));
        let (first, mut words) = (instance.results[0], [0; 2 * Type::MAX_COMPONENTS]);
        let count = first.components();
        if code.run(&parts, &controls, &mut words[..count * instance.results.len()]).is_none() {
            return Ok(match instance.results[..] {
                [_, second] => Results::Two([
                    Value::from_fn(first, |index| Ok(words[index])),
                    Value::from_fn(second, |index| Ok(words[count + index])),
                ]),
                _ => Results::One(Value::from_fn(first, |index| Ok(words[index]))),
            });
        }
    }
    let value = |member| environment::with_defaults(|| walked(instance, operands, member, controls));
    Ok(if instance.results.len() == 1 { Results::One(value(0)) } else { Results::Two([value(0), value(1)]) })
}

/// One result of an instruction, from its formula.
pub(super) fn walked(instance: &Instance, operands: &[Value], member: usize, controls: Controls) -> Value {
    let types = operands.iter().map(Value::ty);
    let component = |operand: usize, index| operands[operand].component(index);
    walk(instance, types, component, member, controls, |walk, result| {
        Value::from_fn(instance.results[member], |index| walk.lane(result, index))
    })
}

/// Hands `finish` one result of an instruction, on operands whose components are `component(operand, index)`.
#[inline(always)]
pub(super) fn walk<T>(
    instance: &Instance,
    types: impl Iterator<Item = Type>,
    component: impl Fn(usize, usize) -> Component,
    member: usize,
    controls: Controls,
    finish: impl FnOnce(&Walk<Direct>, Lanes) -> T,
) -> T {
    let mut interpretation = Direct;
    let mut walk = Walk::new(&mut interpretation, controls);
    let mut loaded = ArrayVec::<_, MAX_OPERANDS>::new();
    for (operand, ty) in types.enumerate() {
        loaded.push(walk.build(ty, |_, index| component(operand, index)));
    }
    let result = walk.instruction(instance, &loaded, member);
    finish(&walk, result)
}

/// The interpretation in which a lane is its bits.
pub(crate) struct Direct;

impl Interpretation for Direct {
    type Lane = Component;

    #[inline]
    fn constant(&mut self, _: Scalar, bits: u64) -> Component {
        Ok(bits)
    }

    #[inline]
    fn known(&self, lane: Component) -> Option<u64> {
        lane.ok()
    }

    #[inline(always)]
    fn call(
        &mut self,
        op: Op,
        types: TypeArguments,
        operands: &[Component],
        controls: Controls,
    ) -> [Component; 2] {
        let mut words = [0; MAX_OPERANDS];
        for (word, operand) in words.iter_mut().zip(operands) {
            match operand {
                Ok(bits) => *word = *bits,
                Err(_) => return [with_undefined_operand(op, operands); 2],
            }
        }
        let result = |member| over_words(op, member, types).call(words, &controls);
        let first = result(0);
        [first, if op.row().forms[0].results.len() == 1 { first } else { result(1) }]
    }

    #[inline]
    fn undefine(&mut self, lane: Component, condition: Component, reason: Undefined) -> Component {
        if condition? == 0 { lane } else { Err(reason) }
    }
}

/// The one componentwise move selects, and does not mind the operand that it passes over.
#[cold]
fn with_undefined_operand(op: Op, operands: &[Component]) -> Component {
    match *operands {
        [condition, a, b] if op.is_move() => [b, a][condition? as usize],
        _ => Err(operands.iter().filter_map(|operand| operand.err()).min().unwrap_or(Undefined::Operand)),
    }
}
