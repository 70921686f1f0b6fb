//! Condenses the Khronos grammar to what the folder needs: which words of an instruction are ids.

use rspirv::grammar::{INSTRUCTION_TABLE, Instruction, OperandKind, OperandQuantifier};

/// An array of `Shape::new` calls, one for each instruction, for `src/spirv/grammar.rs` to include.
pub fn shapes() -> String {
    let rows: String = INSTRUCTION_TABLE.iter().map(shape).collect();
    format!("[\n{rows}]\n")
}

fn shape(instruction: &Instruction<'_>) -> String {
    use OperandKind::*;
    let operands = instruction.operands;
    let has = |kind| operands.iter().any(|operand| operand.kind == kind);
    let required = 1 + operands.iter().filter(|operand| operand.quantifier == OperandQuantifier::One).count();
    let (mut ids, mut fixed, mut tail) = (0u32, 1, "Literals");
    for (index, operand) in operands.iter().enumerate() {
        let repeats = operand.quantifier == OperandQuantifier::ZeroOrMore;
        let rest: Vec<_> = operands[index + 1..].iter().map(|operand| operand.kind).collect();
        tail = match (operand.kind, &rest[..]) {
            (IdRef | PairIdRefIdRef, []) if repeats => "Ids",
            (IdRef | IdScope | IdMemorySemantics, _) => {
                ids |= 1 << fixed;
                fixed += 1;
                continue;
            }
            (ImageOperands | TensorOperands, []) => "LiteralThenIds",
            (Decoration | ExecutionMode, []) if instruction.opname.contains("Id") => "LiteralThenIds",
            (MemoryAccess, [] | [MemoryAccess]) => "Memory",
            (MemoryAccess, [TensorAddressingOperands]) => "MemoryThenTensor",
            (LiteralString, [IdRef]) => "StringThenIds",
            (LiteralString, []) => "Literals",
            (PairLiteralIntegerIdRef | PairIdRefLiteralInteger, []) => "Literals",
            (LiteralString | MemoryAccess | ImageOperands | TensorOperands, _) => "Opaque",
            _ => {
                fixed += 1;
                continue;
            }
        };
        break;
    }
    // Most instructions are short enough for the mask to cover their tail as well.
    match tail {
        "Ids" => ids |= u32::MAX << fixed,
        "LiteralThenIds" => ids |= u32::MAX << (fixed + 1),
        _ => {}
    }
    let (opcode, result) = (instruction.opcode, usize::from(has(IdResultType)) + usize::from(has(IdResult)));
    format!("    Shape::new(Opcode::{opcode:?}, {result}, {required}, {fixed}, {ids:#b}, Tail::{tail}),\n")
}
