//! Refuses operations whose types are wrong, whether or not their operands are constant.

use arrayvec::ArrayVec;

use super::{Code, Inst, Kind, Module, Operand, Position};
use crate::eval::Op;
use crate::formula::check::MAX_OPERANDS;
use crate::number::Scalar;
use crate::spirv::{Class, Id};

const SLOTS: usize = 128;

/// Remembers recent combinations of opcode and types that were right, since a shader has only a few.
pub(super) struct Checked(Box<[[u32; 4]; SLOTS]>);

impl Default for Checked {
    fn default() -> Self {
        Self(Box::new([[0; 4]; SLOTS]))
    }
}

impl Checked {
    #[inline]
    pub fn check(&mut self, module: &Module, code: &Code, position: Position) -> Result<(), String> {
        let inst = &code[position];
        let key = match (inst.kind, code.operands(inst)) {
            (Kind::Compute(op), operands @ (&[a, b] | &[a @ b])) if op != Op::CompositeConstruct => {
                let second = b.as_literal().map_or_else(|| module.type_of(code, b), |index| !index);
                [(op as u32) << 2 | operands.len() as u32, inst.ty, module.type_of(code, a), second]
            }
            (Kind::Compute(_) | Kind::ComputeAndStore(_) | Kind::Call, _) => {
                return check(module, code, position);
            }
            _ => return Ok(()),
        };
        let hash = key.into_iter().fold(0, |hash: u32, word| (hash ^ word).wrapping_mul(0x9e37_79b9));
        let slot = &mut self.0[(hash >> (32 - SLOTS.ilog2())) as usize];
        if *slot != key || key.contains(&0) {
            check(module, code, position)?;
            *slot = key;
        }
        Ok(())
    }
}

/// Says what is wrong with the types of an instruction that the folder evaluates.
pub(crate) fn check(module: &Module, code: &Code, position: Position) -> Result<(), String> {
    let (inst, all) = (&code[position], code.operands_at(position));
    let (op, operands) = match inst.kind {
        Kind::Compute(op) if let Some(first) = op.row().first_literal => (op, &all[..first]),
        // An integer dot product may end in the format of its packed vectors.
        Kind::Compute(op) => (op, all.strip_suffix(&[Operand::literal(0)]).unwrap_or(all)),
        Kind::ComputeAndStore(op) if all.len() == 2 => (op, &all[..1]),
        Kind::ComputeAndStore(_) => return Err("it needs a value and a pointer".to_owned()),
        Kind::Call
            if all[0].as_global().is_some_and(|id| module.input.binary.class(id) == Class::Function) =>
        {
            return Ok(());
        }
        Kind::Call => return Err("it does not call a function".to_owned()),
        _ => return Ok(()),
    };
    let types = Vec::from_iter(operands.iter().map(|&operand| module.type_of(code, operand)));
    match types.iter().position(|&ty| ty == 0).map(|index| operands[index].as_global()) {
        // An instruction that the grammar lacks may define it.
        Some(Some(id)) if module.input.binary.class(id) == Class::Undefined => return Ok(()),
        Some(Some(id)) => return Err(format!("its operand %{id} is not a value")),
        Some(None) => return Err("it has too many operands".to_owned()),
        None => {}
    }
    match op {
        Op::VectorExtractDynamic | Op::VectorInsertDynamic | Op::Transpose => {
            check_arithmetic(module, inst, op, &types)
        }
        _ if op.is_move() => check_move(module, inst.ty, op, &types, &all[operands.len()..]),
        _ => check_arithmetic(module, inst, op, &types),
    }
}

fn check_arithmetic(module: &Module, inst: &Inst, op: Op, types: &[Id]) -> Result<(), String> {
    if !op.row().forms.iter().any(|form| form.operands.len() == types.len()) {
        let is_excess = op.row().forms.iter().all(|form| form.operands.len() < types.len());
        return Err(format!("it has too {} operands", if is_excess { "many" } else { "few" }));
    }
    let value = |&ty: &Id| module.types.of_any_length(ty);
    let operands: Option<ArrayVec<_, MAX_OPERANDS>> = types.iter().map(value).collect();
    let result = module.types.results(inst.ty).0;
    let (Some(operands), Some(to)) = (operands, value(&result)) else { return Ok(()) };
    let Err(error) = op.instantiate(operands.iter().copied(), Some(to)) else { return Ok(()) };
    // The table has Vulkan's types. Other environments do more with the narrow formats, and the
    // evaluators take a vector of one component for a scalar.
    let is_beyond_table = |&ty: &Id| {
        module.types.component(ty).is_some_and(Scalar::is_narrow) || module.types.count(ty) == Some(1)
    };
    match op == Op::BitcastExtractEXT || types.iter().chain([&result]).any(is_beyond_table) {
        true => Ok(()),
        false => Err(error.to_string()),
    }
}

fn check_move(module: &Module, ty: Id, op: Op, operands: &[Id], literals: &[Operand]) -> Result<(), String> {
    let types = &module.types;
    let literals = literals.iter().map(|&literal| module.constants.word(literal));
    let same = |found: Id, wanted: Id| match found == wanted {
        true => Ok(()),
        false => Err(format!("it has type %{found} where type %{wanted} is needed")),
    };
    let part = |mut ty: Id, wanted: Id| {
        for index in literals.clone() {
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
    let count = |found: usize| match types.count(ty) {
        Some(wanted) if wanted as usize != found => {
            Err(format!("it gives {found} members where its type has {wanted}"))
        }
        None if types.scalar(ty).is_some() => Err("its type is not a composite".to_owned()),
        _ => Ok(()),
    };
    match (op, operands) {
        (Op::CopyObject, &[value]) => same(value, ty),
        (Op::Select, &[condition, a, b]) => match types.get(condition).value {
            Some(condition) if condition.scalar().width() != 1 => {
                Err(format!("its condition has type {condition}"))
            }
            _ => same(a, ty).and(same(b, ty)),
        },
        (Op::CompositeExtract, &[whole]) => part(whole, ty),
        (Op::CompositeInsert, &[object, whole]) => same(whole, ty).and(part(ty, object)),
        (Op::VectorShuffle, &[a, b]) => {
            let available = types.count(a).zip(types.count(b)).map_or(u32::MAX, |(a, b)| a.saturating_add(b));
            match literals.clone().find(|&selector| selector != u32::MAX && selector >= available) {
                Some(selector) => Err(format!("selector {selector} is past its {available} components")),
                None => count(literals.len()),
            }
        }
        (Op::CompositeConstruct, _) if types.is_vector(ty) => {
            let mut components = 0;
            for &operand in operands {
                same(types.member(operand, 0).unwrap_or(operand), types.member(ty, 0).unwrap_or(0))?;
                components += types.count(operand).unwrap_or(1) as usize;
            }
            count(components)
        }
        (Op::CompositeConstruct, _) => {
            count(operands.len())?;
            let members = (0..).map_while(|index| types.member(ty, index));
            operands.iter().zip(members).try_for_each(|(&operand, member)| same(operand, member))
        }
        _ => Ok(()),
    }
}
