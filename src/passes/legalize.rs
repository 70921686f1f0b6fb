//! Keeps instructions valid whose operand has become a constant that they may not have.
//!
//! Such an operand is harmless in code that never runs, so the module has to stay valid, with the same meaning.

use ::spirv::{ExecutionMode, StorageClass};

use crate::eval::Op;
use crate::ir::{Code, Inst, Kind, Module, Operand, Position};
use crate::spirv::{Opcode, is_negative};

/// Changes operands in place. If instructions have to be added, it gives new code.
pub(super) fn legalize(module: &mut Module, code: &mut Code) -> Option<Code> {
    (0..code.end()).for_each(|position| unsign_negative_indices(module, code, position));
    copy_excessive_mesh_counts(module, code)
}

/// A negative index is out of bounds, and invalid. The same bits in an unsigned type are allowed.
#[inline]
fn unsign_negative_indices(module: &mut Module, code: &mut Code, position: Position) {
    use Opcode::*;
    let first = match code[position].kind {
        Kind::Chain(_) => 1,
        Kind::Other(opcode, _) => match Opcode::from_u32(opcode.into()) {
            Some(
                PtrAccessChain
                | InBoundsPtrAccessChain
                | UntypedAccessChainKHR
                | UntypedInBoundsAccessChainKHR,
            ) => 2,
            Some(UntypedPtrAccessChainKHR | UntypedInBoundsPtrAccessChainKHR) => 3,
            _ => return,
        },
        _ => return,
    };
    for index in first..code.operands_at(position).len() {
        let operand = code.operands_at(position)[index];
        if let Some(bits) = module.constants.bits(operand)
            && let Some(ty) = module.types.scalar(module.type_of(code, operand))
            && is_negative(ty, bits)
            && !module.types.points_into(code[position].ty, StorageClass::PhysicalStorageBuffer)
        {
            let unsigned = module.integer_type(ty.signless(), 1);
            code.operands_mut(position)[index] = module.constants.scalar(unsigned, bits).into();
        }
    }
}

/// A constant count of mesh outputs above the declared maximum is invalid. A copy of it is allowed.
fn copy_excessive_mesh_counts(module: &Module, code: &Code) -> Option<Code> {
    let least = |mode: ExecutionMode| {
        let declared =
            module.input.binary.preamble_of(Opcode::ExecutionMode).filter(|words| words[2] == mode as u32);
        declared.filter_map(|words| words.get(3).copied()).min()
    };
    let sets_counts = |inst: &Inst| matches!(inst.kind, Kind::Other(opcode, _) if opcode == Opcode::SetMeshOutputsEXT as u16);
    let limits = code
        .insts
        .iter()
        .any(sets_counts)
        .then(|| [ExecutionMode::OutputVertices, ExecutionMode::OutputPrimitivesEXT].map(least));
    let limits = limits?;
    Some(code.with_insertions(|inst, operands, code| {
        for (operand, most) in operands.iter_mut().zip(limits).filter(|_| sets_counts(inst)) {
            if module.constants.bits(*operand).zip(most).is_some_and(|(count, most)| count > u64::from(most))
            {
                let copy =
                    Inst::new(Kind::Compute(Op::CopyObject), module.type_of(code, *operand), inst.location);
                *operand = Operand::local(code.push(copy, [*operand]));
            }
        }
    }))
}
