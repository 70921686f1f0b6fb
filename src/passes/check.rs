//! Refuses operations whose types are wrong, whether or not their operands are constant.

use arrayvec::ArrayVec;

use super::Folder;
use crate::eval::Op;
use crate::formula::check::MAX_OPERANDS;
use crate::spirv::{Error, Flags, Id, Inst, Module, Opcode, Operation, Role};

impl Folder<'_> {
    #[inline(always)]
    pub fn check(&mut self, inst: Inst) -> Result<(), Error> {
        let (module, words) = (&self.module, self.module.get(inst));
        // For the most common instructions, the first word and the types decide.
        let key = match *words {
            [first, ty, _, a, ..]
                if words.len() <= 5
                    && (words.role() == Role::Arithmetic || words.opcode() == Opcode::Bitcast) =>
            {
                Some([first, ty, module.type_of(a), module.type_of(words[words.len() - 1])])
            }
            [_, ty, _, inner @ ..=0xffff, a, b]
                if words.opcode() == Opcode::SpecConstantOp && module.uses(words).count() == 2 =>
            {
                Some([inner, ty, module.type_of(a), module.type_of(b)])
            }
            _ if words.role() == Role::Structure => return Ok(()),
            _ => None,
        };
        if key.is_none_or(|key| self.checked.get(key).is_none())
            && let Some(operation) = module.operation(words)
        {
            check_operation(module, &operation).map_err(|cause| module.invalid(inst, cause))?;
            key.inspect(|&key| self.checked.insert(key, ()));
        }
        Ok(())
    }
}

fn check_operation(module: &Module, operation: &Operation<'_>) -> Result<(), String> {
    if let Some(&id) = operation.operands.iter().find(|&&id| module.type_of(id) == 0) {
        // An instruction that the grammar lacks may define it.
        let is_unknown = module.def_inst(id) == Inst::NONE && module.flags(id).any(Flags::PINNED);
        return if is_unknown { Ok(()) } else { Err(format!("its operand %{id} is not a value")) };
    }
    match operation.op {
        Op::VectorExtractDynamic | Op::VectorInsertDynamic | Op::Transpose => {
            check_arithmetic(module, operation)
        }
        op if op.is_move() => check_move(module, operation),
        _ if operation.operands.len() > MAX_OPERANDS => Err("it has too many operands".to_owned()),
        _ => check_arithmetic(module, operation),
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
    let value = |ty| module.types.get(ty).value;
    let operands: Option<ArrayVec<_, MAX_OPERANDS>> =
        operation.operands.iter().map(|&id| value(module.type_of(id))).collect();
    match (operands, value(module.result_types(operation).0)) {
        (Some(operands), to @ Some(_)) => operation
            .op
            .instantiate(operands.iter().copied(), to)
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
