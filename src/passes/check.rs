//! Refuses operations whose types are wrong, whether or not their operands are constant.

use arrayvec::ArrayVec;

use super::Folder;
use crate::eval::{Op, evaluate};
use crate::number::{Controls, Value};
use crate::spirv::{Error, Flags, Id, Inst, Module, Opcode, Operation};

/// An opcode with its result type and its operands' types.
pub(super) type Signature = (Op, [Id; 5]);

impl Folder<'_> {
    #[inline]
    pub fn check(&mut self, inst: Inst) -> Result<(), Error> {
        let module = &self.module;
        let Some(operation) = module.operation(module.get(inst)) else { return Ok(()) };
        let mut signature = [operation.ty, 0, 0, 0, 0];
        for (index, &id) in operation.operands.iter().enumerate() {
            match module.type_of(id) {
                // An instruction that the grammar lacks defines it.
                0 if module.def_inst(id) == Inst::NONE && module.flags(id).any(Flags::PINNED) => {
                    return Ok(());
                }
                0 => return Err(module.invalid(inst, format!("its operand %{id} is not a value"))),
                ty if index < 4 => signature[index + 1] = ty,
                _ => {}
            }
        }
        let checked = match operation.op {
            op if op.is_move()
                && !matches!(op, Op::VectorExtractDynamic | Op::VectorInsertDynamic | Op::Transpose) =>
            {
                check_move(module, &operation)
            }
            _ if operation.operands.len() > 4 => Err("it has too many operands".to_owned()),
            op if self.checked.insert((op, signature)) => check_arithmetic(module, &operation),
            _ => Ok(()),
        };
        checked.map_err(|cause| module.invalid(inst, cause))
    }
}

fn check_arithmetic(module: &Module, operation: &Operation<'_>) -> Result<(), String> {
    // Valid modules use these with widths for which there is no evaluator. They are then left alone.
    if matches!(
        operation.op,
        Op::Refract | Op::Frexp | Op::FrexpStruct | Op::FindILsb | Op::FindSMsb | Op::FindUMsb
    ) {
        return Ok(());
    }
    let zero = |&id| module.types.get(module.type_of(id)).value.map(|ty| Value::from_fn(ty, |_| Ok(0)));
    let operands: Option<ArrayVec<_, 4>> = operation.operands.iter().map(zero).collect();
    match (operands, module.types.get(module.result_types(operation).0).value) {
        (Some(operands), Some(to)) => evaluate(operation.op, &operands, Some(to), Controls::default())
            .map(drop)
            .map_err(|error| error.to_string()),
        _ => Ok(()),
    }
}

fn check_move(module: &Module, operation: &Operation<'_>) -> Result<(), String> {
    let types = &module.types;
    let same = |found: Id, wanted: Id| match found == wanted {
        true => Ok(()),
        false => Err(format!("it has type %{found} where type %{wanted} is needed")),
    };
    let part = |mut ty: Id, wanted: Id| {
        for &index in operation.literals {
            ty = match (types.member(ty, index), types.count(ty)) {
                (Some(member), _) => member,
                (None, Some(count)) => {
                    return Err(format!("index {index} is past the {count} members of type %{ty}"));
                }
                (None, None) if types.scalar(ty).is_some() => {
                    return Err(format!("type %{ty} has no members"));
                }
                (None, None) => return Ok(()),
            };
        }
        same(wanted, ty)
    };
    let count = |found: usize| match types.count(operation.ty) {
        Some(wanted) if wanted as usize != found => {
            Err(format!("it gives {found} members where its type has {wanted}"))
        }
        None if types.scalar(operation.ty).is_some() => Err("its type is not a composite".to_owned()),
        _ => Ok(()),
    };
    let type_of = |id| module.type_of(id);
    match (operation.op, operation.operands) {
        (Op::CopyObject, &[value]) => same(type_of(value), operation.ty),
        (Op::Select, &[condition, a, b]) => match types.get(type_of(condition)).value {
            Some(ty) if ty.scalar().width() != 1 => Err(format!("its condition has type {ty}")),
            _ => same(type_of(a), operation.ty).and(same(type_of(b), operation.ty)),
        },
        (Op::CompositeExtract, &[whole]) => part(type_of(whole), operation.ty),
        (Op::CompositeInsert, &[object, whole]) => {
            same(type_of(whole), operation.ty).and(part(operation.ty, type_of(object)))
        }
        (Op::VectorShuffle, &[a, b]) => {
            let available = types
                .count(type_of(a))
                .zip(types.count(type_of(b)))
                .map_or(u32::MAX, |(a, b)| a.saturating_add(b));
            match operation.literals.iter().find(|&&selector| selector != u32::MAX && selector >= available) {
                Some(selector) => Err(format!("selector {selector} is past its {available} components")),
                None => count(operation.literals.len()),
            }
        }
        (Op::CompositeConstruct, _) if operation.replicates => Ok(()),
        (Op::CompositeConstruct, operands) if module.def(operation.ty).opcode() == Opcode::TypeVector => {
            let mut components = 0;
            for ty in operands.iter().map(|&id| type_of(id)) {
                same(types.member(ty, 0).unwrap_or(ty), types.member(operation.ty, 0).unwrap_or(0))?;
                components += types.count(ty).unwrap_or(1) as usize;
            }
            count(components)
        }
        (Op::CompositeConstruct, operands) => {
            count(operands.len())?;
            let members = (0..).map_while(|index| types.member(operation.ty, index));
            operands.iter().zip(members).try_for_each(|(&id, member)| same(type_of(id), member))
        }
        _ => Ok(()),
    }
}
