//! Keeps instructions valid whose operand has become a constant that they may not have.
//!
//! Such an operand is harmless in code that never runs, so the module has to stay valid, with the same meaning.

use std::cell::LazyCell;

use ::spirv::{ExecutionMode, StorageClass};

use crate::eval::Op;
use crate::ir::{Code, Flags, Inst, Kind, Module, Operand, Position};
use crate::spirv::{Id, Opcode, is_negative};

/// Changes operands in place. If instructions have to be added, it gives new code.
pub(super) fn legalize(module: &mut Module, code: &mut Code) -> Option<Code> {
    (0..code.end()).for_each(|position| unsign_negative_indices(module, code, position));
    copy_forbidden_constants(module, code)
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
            let unsigned = module.declared_type(ty.signless(), 1);
            code.operands_mut(position)[index] = module.constants.scalar(unsigned, bits).into();
        }
    }
}

/// Where only a constant's value is checked, a copy of it is allowed.
fn copy_forbidden_constants(module: &Module, code: &Code) -> Option<Code> {
    let least = |mode: ExecutionMode| {
        let declared = module.input.execution_modes.iter().map(|&at| module.input.binary.get(at));
        declared.filter(|words| words[2] == mode as u32).filter_map(|words| words.get(3).copied()).min()
    };
    let mesh_limits =
        LazyCell::new(|| [ExecutionMode::OutputVertices, ExecutionMode::OutputPrimitivesEXT].map(least));
    // A pointer to a block has no neighbours to step to.
    let element = |ty: Id| module.input.flags(ty).intersects(Flags::BLOCK | Flags::BUFFER_BLOCK).then_some(0);
    // The largest constant that each of an instruction's first operands may be.
    let limits = |inst: &Inst| {
        use Opcode::*;
        let Kind::Other(opcode, _) = inst.kind else { return None };
        let first = *code.operands(inst).first()?;
        Some(match Opcode::from_u32(opcode.into())? {
            SetMeshOutputsEXT => [mesh_limits[0], mesh_limits[1], None],
            PtrAccessChain | InBoundsPtrAccessChain => {
                [None, element(module.types.pointer(module.type_of(code, first))?.1), None]
            }
            UntypedPtrAccessChainKHR | UntypedInBoundsPtrAccessChainKHR => {
                [None, None, element(first.as_global()?)]
            }
            _ => return None,
        })
    };
    let exceeds = |operand: Operand, most: Option<u32>| {
        module.constants.bits(operand).zip(most).is_some_and(|(bits, most)| bits > u64::from(most))
    };
    let is_invalid = |inst: &Inst| {
        limits(inst).is_some_and(|limits| {
            code.operands(inst).iter().zip(limits).any(|(&operand, most)| exceeds(operand, most))
        })
    };
    code.insts.iter().any(is_invalid).then(|| {
        code.with_insertions(|inst, operands, out| {
            for (operand, most) in operands.iter_mut().zip(limits(inst).unwrap_or_default()) {
                if exceeds(*operand, most) {
                    let copy = Inst::new(
                        Kind::Compute(Op::CopyObject),
                        module.type_of(code, *operand),
                        inst.location,
                    );
                    *operand = Operand::local(out.push(copy, [*operand]));
                }
            }
        })
    })
}
