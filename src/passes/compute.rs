//! What is known of one operation's result, given what is known of its operands.

use arrayvec::ArrayVec;

use super::cache::Cache;
use crate::eval::{Op, evaluate};
use crate::formula::check::MAX_OPERANDS;
use crate::number::{Controls, Undefined};
use crate::spirv::{Constants, Flags, Id, Known, Module, Opcode, Operation, Types};

/// The largest value, in scalars and composites, that is rebuilt member by member from one instruction.
const MAX_REBUILT: u32 = 1024;

/// Why constant operands gave no constant.
#[derive(Clone, Copy)]
pub(super) enum Left {
    Undefined(Undefined),
    ModesDisagree,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Computed {
    pub value: Known,
    /// What `Modf` or `Frexp` stores through its pointer.
    pub stored: Known,
    pub left: Option<Left>,
}

#[inline]
pub(super) fn compute(
    module: &Module,
    constants: &mut Constants,
    results: &mut Cache<Known>,
    modes: &[Controls],
    operation: &Operation<'_>,
) -> Computed {
    let mut unknown = operation.operands.iter().map(|&id| constants.of(id) == Known::NOTHING);
    let is_move = operation.op.is_move();
    let lacks_operands =
        if is_move { unknown.all(|unknown| unknown) } else { unknown.any(|unknown| unknown) };
    if lacks_operands {
        return Computed::default();
    }
    if is_move && let Some(value) = move_members(module, constants, operation) {
        return Computed { value, ..Computed::default() };
    }
    // Without floats or decorations, the opcode, its type and its operands decide.
    let is_plain = |ty| module.types.scalar(ty).is_some_and(|ty| !ty.is_float());
    let key = match *operation.operands {
        [a, b]
            if is_plain(operation.ty)
                && is_plain(module.type_of(a))
                && !module.flags(operation.id).any(Flags::ARITHMETIC) =>
        {
            Some([operation.op as u32, operation.ty, constants.of(a).into(), constants.of(b).into()])
        }
        _ => None,
    };
    if let Some(value) = key.and_then(|key| results.get(key)) {
        return Computed { value, ..Computed::default() };
    }
    let computed = run_evaluator(module, constants, modes, operation).unwrap_or_default();
    key.filter(|_| computed.left.is_none()).inspect(|&key| results.insert(key, computed.value));
    computed
}

/// The moves that also take arrays and structs, or literals. They pass members on by handle.
fn move_members(module: &Module, constants: &mut Constants, operation: &Operation<'_>) -> Option<Known> {
    let (types, ty, path) = (&module.types, operation.ty, operation.literals);
    Some(match (operation.op, operation.operands) {
        (Op::CopyObject, &[value]) => constants.of(value),
        (Op::CopyLogical, &[value]) => retype(types, constants, constants.of(value), ty),
        (Op::CompositeExtract, &[whole]) => constants.extract(types, constants.of(whole), path),
        (Op::CompositeInsert, &[part, whole]) => {
            constants.insert(types, ty, constants.of(whole), path, constants.of(part))
        }
        (Op::Select, &[condition, a, b]) => match (constants.of(condition), constants.of(a), constants.of(b))
        {
            (Known::NOTHING, a, b) => constants.meet(types, a, b),
            (condition, a, b) => [b, a][usize::from(constants.bits(condition)? != 0)],
        },
        (Op::VectorShuffle, &[a, b]) => {
            let Some(first) = types.count(module.type_of(a)) else { return Some(Known::NOTHING) };
            let pick = |&selector: &u32| match selector.checked_sub(first) {
                None => constants.member(types, constants.of(a), selector),
                Some(index) => constants.member(types, constants.of(b), index),
            };
            let members: Vec<_> = path.iter().map(pick).collect();
            constants.composite(types, ty, &members)
        }
        (Op::CompositeConstruct, &[member]) if operation.replicates => {
            let count = types.count(ty).filter(|&count| count <= MAX_REBUILT).unwrap_or(0);
            constants.composite(types, ty, &vec![constants.of(member); count as usize])
        }
        (Op::CompositeConstruct, operands) => {
            // A vector may be made of shorter vectors.
            let is_vector = module.def(ty).opcode() == Opcode::TypeVector;
            let mut members = Vec::with_capacity(operands.len().max(4));
            for &id in operands {
                match types.count(module.type_of(id)).filter(|&count| is_vector && count <= MAX_REBUILT) {
                    Some(count) => members
                        .extend((0..count).map(|index| constants.member(types, constants.of(id), index))),
                    None => members.push(constants.of(id)),
                }
            }
            constants.composite(types, ty, &members)
        }
        _ => return None,
    })
}

/// The same value in a type that differs only in its decorations. Each call goes one type deeper.
fn retype(types: &Types, constants: &mut Constants, known: Known, ty: Id) -> Known {
    match types.count(ty) {
        _ if constants.ty(known) == ty => known,
        _ if constants.is_null_composite(known) => constants.null(types, ty),
        Some(count) if known != Known::NOTHING && types.get(ty).size <= MAX_REBUILT => {
            let member = |index| {
                let member = constants.member(types, known, index);
                retype(types, constants, member, types.member(ty, index).unwrap_or(0))
            };
            let members: Vec<_> = (0..count).map(member).collect();
            constants.composite(types, ty, &members)
        }
        _ => Known::NOTHING,
    }
}

/// An entry point's controls, with an operation's own decorations.
pub(super) fn controls_of(module: &Module, operation: &Operation<'_>, mut controls: Controls) -> Controls {
    let flags = module.flags(operation.id);
    controls.no_signed_wrap = flags.any(Flags::NO_SIGNED_WRAP);
    controls.no_unsigned_wrap = flags.any(Flags::NO_UNSIGNED_WRAP);
    if let Some(rounding) = flags.rounding()
        && let Some(mode) = module.types.get(operation.ty).value.and_then(|ty| controls.mode_mut(ty.scalar()))
    {
        mode.rounding = rounding;
    }
    controls
}

/// Gives `None` for types that no evaluator takes.
fn run_evaluator(
    module: &Module,
    constants: &mut Constants,
    modes: &[Controls],
    operation: &Operation<'_>,
) -> Option<Computed> {
    let types = &module.types;
    let (first_ty, second_ty) = module.result_types(operation);
    let to = types.get(first_ty).value?;
    let mut operands = ArrayVec::<_, MAX_OPERANDS>::new();
    let mut has_floats = to.scalar().is_float();
    for &id in operation.operands {
        let ty = types.get(module.type_of(id)).value?;
        has_floats |= ty.scalar().is_float();
        operands.try_push(constants.value(constants.of(id), ty)).ok()?;
    }
    let run = |&controls| {
        evaluate(operation.op, &operands, Some(to), controls_of(module, operation, controls)).ok()
    };
    let results = run(modes.first()?)?;
    if has_floats && modes[1..].iter().any(|controls| run(controls) != Some(results)) {
        return Some(Computed { left: Some(Left::ModesDisagree), ..Computed::default() });
    }

    let reasons = results.iter().flat_map(|value| value.components()).filter_map(Result::err);
    let reason = reasons.max_by_key(|&reason| (reason.is_behaviour(), reason != Undefined::Operand));
    let mut computed = Computed { left: reason.map(Left::Undefined), ..Computed::default() };
    if reason.is_some_and(Undefined::is_behaviour) {
        return Some(computed);
    }
    computed.value = constants.store(types, first_ty, &results[0]);
    if let (Some(second), Some(ty)) = (results.get(1), second_ty) {
        if types.get(ty).value?.signless() != second.ty().signless() {
            return None;
        }
        let second = constants.store(types, ty, second);
        match operation.pointer {
            Some(_) => computed.stored = second,
            None => computed.value = constants.composite(types, operation.ty, &[computed.value, second]),
        }
    }
    Some(computed)
}
