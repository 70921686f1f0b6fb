//! Evaluates one instruction on values.

use arrayvec::ArrayVec;

use super::lanes::over_words;
use super::signature::{Instance, TypeArguments};
use super::walk::{Reading, Walk};
use super::{Op, TypeError};
use crate::formula::check::MAX_OPERANDS;
use crate::number::{Component, Controls, Results, Scalar, Type, Undefined, Value, environment};

/// Evaluates `op` on scalars, vectors or matrices, without allocating.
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
pub fn evaluate(
    op: Op,
    operands: &[Value],
    to: Option<Type>,
    controls: Controls,
) -> Result<Results, TypeError> {
    let instance = &op.instantiate(operands.iter().map(Value::ty), to)?;
    let value = |member| environment::with_defaults(|| result(instance, operands, member, controls));
    match instance.results[..] {
        // A scalar is built in place, since copying a value takes longer than the arithmetic.
        [ty] if instance.form.componentwise && ty.rows() == 1 => {
            let lane = environment::with_defaults(|| component(instance, operands, 0, controls));
            Ok(Results::One(Value::scalar(ty.scalar(), lane)))
        }
        [_] => Ok(Results::One(value(0))),
        _ => Ok(Results::Two([value(0), value(1)])),
    }
}

/// One result of an instruction.
pub(super) fn result(instance: &Instance, operands: &[Value], member: usize, controls: Controls) -> Value {
    let ty = instance.results[member];
    if instance.form.componentwise && member == 0 {
        return Value::from_fn(ty, |index| component(instance, operands, index, controls));
    }
    let mut reading = Direct;
    let mut walk = Walk::new(&mut reading, controls);
    let mut loaded = ArrayVec::<_, MAX_OPERANDS>::new();
    for operand in operands {
        loaded.push(walk.build(operand.ty(), |_, index| operand.component(index)));
    }
    let lanes = walk.instruction(instance, &loaded, member);
    Value::from_fn(ty, |index| walk.lane(lanes, index))
}

/// One component of a componentwise row's first result, which needs no walk.
#[inline(always)]
fn component(instance: &Instance, operands: &[Value], index: usize, controls: Controls) -> Component {
    let mut lanes = [Ok(0); MAX_OPERANDS];
    for (lane, operand) in lanes.iter_mut().zip(operands) {
        *lane = operand.component(index.min(operand.ty().rows() - 1));
    }
    Direct.call(instance.op, instance.type_arguments(), &lanes[..operands.len()], controls)[0]
}

/// The reading in which a lane is its bits.
pub(crate) struct Direct;

impl Reading for Direct {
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
        let (results, reason) = over_words(op, types)(&words, controls);
        reason.map_or([Ok(results[0]), Ok(results[1])], |reason| [Err(reason); 2])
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
