//! One operation on constants, under every mode that it may run in.

use arrayvec::ArrayVec;

use crate::eval::uses::on_bits;
use crate::eval::{LongValue, Op, evaluate as evaluate_op, evaluate_long};
use crate::formula::check::MAX_OPERANDS;
use crate::ir::{Constant, Data, Flags, Inst, Kind, Module, Operand};
use crate::number::{Component, Controls, Results, Rounding, Scalar, Type, Undefined, Value};
use crate::spirv::Id;

/// The most members of a null or undefined array that are spelled out to change one of them.
pub(super) const MAX_MEMBERS: u32 = 256;
/// The largest value, in scalars and composites, that one instruction builds member by member.
const MAX_REBUILT: u32 = 1024;

/// Why constant operands give no constant.
#[derive(Clone, Copy, Debug)]
pub(super) enum Left {
    Undefined(Undefined),
    ModesDisagree,
    /// It is too large, or no evaluator takes its types.
    Unsupported,
}

/// A result, of which parts may be undefined.
#[derive(Clone, Copy, Debug)]
pub(super) struct Evaluated {
    pub value: Constant,
    /// What `Modf` or `Frexp` stores.
    pub second: Option<Constant>,
    /// Why a part is undefined.
    pub reason: Option<Undefined>,
}

/// The constant that an instruction can be replaced by.
#[inline]
pub(super) fn fold(
    module: &mut Module,
    modes: &[Controls],
    inst: &Inst,
    operands: &[Operand],
) -> Option<Constant> {
    let evaluated = evaluate(module, modes, inst, operands, 0).ok()?;
    (evaluated.reason.is_none() && module.types.get(inst.ty).is_value).then_some(evaluated.value)
}

/// Evaluates an instruction whose operands are constants and literals. `stored` is the type of what it stores.
pub(super) fn evaluate(
    module: &mut Module,
    modes: &[Controls],
    inst: &Inst,
    operands: &[Operand],
    stored: Id,
) -> Result<Evaluated, Left> {
    let op = match inst.kind {
        Kind::Compute(op) | Kind::ComputeAndStore(op) => op,
        _ => Op::CompositeConstruct,
    };
    if op.is_move()
        && let Some(moved) = move_members(module, inst, op, operands)
    {
        let value = moved.ok_or(Left::Unsupported)?;
        let reason = (!module.constants.is_defined(value)).then_some(Undefined::Operand);
        return Ok(Evaluated { value, second: None, reason });
    }
    let Module { types, constants, .. } = &*module;
    let scalar = |operand: Operand| {
        Some((types.scalar(constants.ty(operand.as_constant()?))?, constants.bits(operand)?))
    };
    // Most are like this one, and need no more than their bits.
    if let (&[a, b], Some(to)) = (operands, types.scalar(inst.ty))
        && let (Some(a), Some(b)) = (scalar(a), scalar(b))
        && let Some(bits) = evaluate_scalar(modes, op, inst.flags, to, &[a, b])
    {
        return Ok(Evaluated { value: module.constants.scalar(inst.ty, bits), second: None, reason: None });
    }
    let (first, second) = if stored == 0 { types.results(inst.ty) } else { (inst.ty, Some(stored)) };
    let Some(to) = types.get(first).value.filter(|_| second.is_none()) else {
        return evaluate_any(module, modes, (op, inst), operands, stored);
    };
    let mut values = ArrayVec::<_, MAX_OPERANDS>::new();
    for operand in operands.iter().filter(|operand| operand.as_literal().is_none()) {
        let constant = operand.as_constant().ok_or(Left::Unsupported)?;
        let Some(ty) = types.get(constants.ty(constant)).value else {
            return evaluate_any(module, modes, (op, inst), operands, stored);
        };
        values.try_push(constants.value(constant, ty)).map_err(|_| Left::Unsupported)?;
    }
    let value = on_values(modes, op, inst.flags, to, &values)?;
    let reason = worst(value.components())?;
    Ok(Evaluated { value: module.constants.store(first, &value), second: None, reason })
}

/// The same for the rarer instructions: those on long vectors, and those with two results.
#[cold]
fn evaluate_any(
    module: &mut Module,
    modes: &[Controls],
    (op, inst): (Op, &Inst),
    operands: &[Operand],
    stored: Id,
) -> Result<Evaluated, Left> {
    let room = room(module);
    let Module { types, constants, .. } = module;
    let (first, second) = if stored == 0 { types.results(inst.ty) } else { (inst.ty, Some(stored)) };
    let vector = |ty: Id| {
        let fits = |ty: &Type| ty.columns() == 1 && ty.rows() <= room.min(MAX_REBUILT as usize);
        types.of_any_length(ty).filter(fits).ok_or(Left::Unsupported)
    };
    let declared: Vec<_> = std::iter::once(first).chain(second).map(vector).collect::<Result<_, _>>()?;
    let (mut taken, mut values) = (Vec::new(), Vec::new());
    for operand in operands.iter().filter(|operand| operand.as_literal().is_none()) {
        let constant = operand.as_constant().ok_or(Left::Unsupported)?;
        let ty = vector(constants.ty(constant))?;
        taken.push(ty);
        values.push(constants.long_value(constant, ty));
    }
    op.check_types(&taken, &declared).map_err(|_| Left::Unsupported)?;
    let to = (declared[0].scalar(), declared[0].rows());
    let results =
        agreed(modes, inst.flags, to.0, |controls| evaluate_long(op, &values, Some(to), controls).ok())?;
    let reason = worst(results.iter().flat_map(|value| value.components.iter().copied()))?;
    let mut store =
        |ty, value: &LongValue| constants.store_long(types, ty, &value.components).ok_or(Left::Unsupported);
    let value = store(first, &results[0])?;
    Ok(match second.map(|ty| store(ty, &results[1])).transpose()? {
        Some(second) if stored == 0 => {
            let pair = constants.composite(types, inst.ty, &[value, second]).ok_or(Left::Unsupported)?;
            Evaluated { value: pair, second: None, reason }
        }
        second => Evaluated { value, second, reason },
    })
}

/// Why a component is undefined, if one is. Undefined behaviour leaves no result at all.
#[inline]
fn worst(components: impl Iterator<Item = Component>) -> Result<Option<Undefined>, Left> {
    let reasons = components.filter_map(Result::err);
    match reasons.max_by_key(|&reason| (reason.is_behaviour(), reason != Undefined::Operand)) {
        Some(reason) if reason.is_behaviour() => Err(Left::Undefined(reason)),
        reason => Ok(reason),
    }
}

/// The number of words that further composites may take.
fn room(module: &Module) -> usize {
    (2 * module.input.binary.size() + (1 << 19)).saturating_sub(module.constants.stored_words())
}

/// The bits of an operation on scalars, if they are defined.
pub(super) fn evaluate_scalar(
    modes: &[Controls],
    op: Op,
    flags: Flags,
    to: Scalar,
    operands: &[(Scalar, u64)],
) -> Option<u64> {
    if let (Op::Bitcast, &[(from, bits)]) = (op, operands) {
        return (from.width() == to.width()).then_some(bits);
    }
    match agreed(modes, flags, to, |controls| on_bits(op, operands, to, &controls)) {
        Err(Left::Unsupported) => evaluate_unlisted(modes, op, flags, to, operands),
        result => result.ok()?.ok(),
    }
}

#[cold]
fn evaluate_unlisted(
    modes: &[Controls],
    op: Op,
    flags: Flags,
    to: Scalar,
    operands: &[(Scalar, u64)],
) -> Option<u64> {
    let values: ArrayVec<_, MAX_OPERANDS> =
        operands.iter().map(|&(ty, bits)| Value::from_bits(ty, bits)).collect();
    on_values(modes, op, flags, to.into(), &values).ok()?.component(0).ok()
}

/// The value of an operation that has one result.
#[inline(always)]
fn on_values(modes: &[Controls], op: Op, flags: Flags, to: Type, operands: &[Value]) -> Result<Value, Left> {
    let has_floats = || to.scalar().is_float() || operands.iter().any(|value| value.ty().scalar().is_float());
    let modes = if modes.len() > 1 && !has_floats() { &modes[..1] } else { modes };
    agreed(modes, flags, to.scalar(), |controls| match evaluate_op(op, operands, Some(to), controls) {
        Ok(Results::One(value)) => Some(value),
        _ => None,
    })
}

/// What `run` gives under each mode, if that is always the same.
#[inline(always)]
fn agreed<T: PartialEq>(
    modes: &[Controls],
    flags: Flags,
    to: Scalar,
    run: impl Fn(Controls) -> Option<T>,
) -> Result<T, Left> {
    // The evaluators round to the narrow formats in one direction only.
    if flags.rounding().is_some_and(|rounding| rounding != Rounding::Rte && to.is_narrow()) {
        return Err(Left::Unsupported);
    }
    let mut results = modes.iter().map(|&controls| run(flags.apply(controls, to)));
    let first = results.next().flatten().ok_or(Left::Unsupported)?;
    if results.all(|other| other.as_ref() == Some(&first)) { Ok(first) } else { Err(Left::ModesDisagree) }
}

/// The moves that also take arrays and structs, or literals. They pass members on by handle.
/// Gives `None` for any other move, and `Some(None)` if the result cannot be made.
fn move_members(module: &mut Module, inst: &Inst, op: Op, operands: &[Operand]) -> Option<Option<Constant>> {
    let constant = |index: usize| operands.get(index)?.as_constant();
    let room = room(module);
    let (Module { types, constants, .. }, ty) = (&mut *module, inst.ty);
    Some(match op {
        Op::CopyObject => constant(0),
        Op::CopyLogical => retype(module, constant(0)?, ty),
        Op::CompositeExtract => operands[1..]
            .iter()
            .try_fold(constant(0)?, |whole, index| constants.member(types, whole, constants.word(*index))),
        Op::CompositeInsert => insert(module, constant(1)?, &operands[2..], constant(0)?, room),
        Op::Select => constant(if constants.bits(operands[0])? == 0 { 2 } else { 1 }),
        Op::VectorShuffle => {
            let (a, b, member) = (constant(0)?, constant(1)?, types.member(ty, 0)?);
            let first = types.count(constants.ty(a))?;
            let pick = |selector: &Operand| match selector.as_literal()? {
                u32::MAX => Some(constants.undefined(member)),
                index if index < first => constants.member(types, a, index),
                index => constants.member(types, b, index - first),
            };
            let members: Option<Vec<_>> = operands[2..].iter().map(pick).collect();
            members.and_then(|members| constants.composite(types, ty, &members))
        }
        Op::CompositeConstruct if inst.kind == Kind::Replicate => {
            let count = types.count(ty).filter(|&count| count <= MAX_REBUILT && count as usize <= room);
            count.and_then(|count| constants.composite(types, ty, &vec![constant(0)?; count as usize]))
        }
        Op::CompositeConstruct => {
            let mut members = Vec::with_capacity(operands.len().max(4));
            for part in operands.iter().filter_map(|operand| operand.as_constant()) {
                // A vector may be made of shorter vectors.
                match types
                    .count(constants.ty(part))
                    .filter(|&count| types.is_vector(ty) && count <= MAX_REBUILT)
                {
                    Some(count) => {
                        members.extend((0..count).filter_map(|index| constants.member(types, part, index)))
                    }
                    None => members.push(part),
                }
            }
            constants.composite(types, ty, &members)
        }
        _ => return None,
    })
}

/// A composite with one part replaced. Each call goes one type deeper.
fn insert(
    module: &mut Module,
    whole: Constant,
    path: &[Operand],
    part: Constant,
    room: usize,
) -> Option<Constant> {
    let Some((index, rest)) = path.split_first() else { return Some(part) };
    let Module { types, constants, .. } = module;
    let (ty, is_spelled_out) = (constants.ty(whole), matches!(constants.data(whole), Data::Members(_)));
    let count = types
        .count(ty)
        .filter(|&count| (is_spelled_out || count <= MAX_MEMBERS) && count as usize <= room)?;
    let mut members: Vec<_> =
        (0..count).map(|index| constants.member(types, whole, index)).collect::<Option<_>>()?;
    let member = members.get_mut(index.as_literal()? as usize)?;
    *member = insert(module, *member, rest, part, room)?;
    module.constants.composite(&module.types, ty, &members)
}

/// The same value in a type that differs only in its decorations. Each call goes one type deeper.
fn retype(module: &mut Module, value: Constant, ty: Id) -> Option<Constant> {
    if module.constants.ty(value) == ty {
        return Some(value);
    }
    if module.constants.data(value) == Data::Null {
        return module.types.get(ty).is_data.then(|| module.constants.null(&module.types, ty));
    }
    let count = module.types.count(ty).filter(|_| module.types.get(ty).size <= MAX_REBUILT)?;
    let member = |index| {
        let member = module.constants.member(&module.types, value, index)?;
        retype(module, member, module.types.member(ty, index)?)
    };
    let members: Vec<_> = (0..count).map(member).collect::<Option<_>>()?;
    module.constants.composite(&module.types, ty, &members)
}
