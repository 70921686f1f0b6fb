//! Instructions that the evaluators cover, whichever way they are encoded.

use super::{Flags, Id, Instruction, Module, Opcode};
use crate::eval::{Encoding, Op};

/// A core instruction, a GLSL.std.450 instruction, an `OpSpecConstantOp` or a composite constant.
#[derive(Clone, Copy)]
pub(crate) struct Operation<'a> {
    pub op: Op,
    pub id: Id,
    pub ty: Id,
    pub operands: &'a [Id],
    /// The indices of an extract, an insert or a shuffle.
    pub literals: &'a [u32],
    /// Where `Modf` and `Frexp` store their second result.
    pub pointer: Option<Id>,
    /// Whether it constructs a composite by repeating its one operand.
    pub replicates: bool,
}

impl Module {
    #[inline]
    pub fn operation<'a>(&self, words: Instruction<'a>) -> Option<Operation<'a>> {
        use Opcode::*;
        let construct = Encoding::Core(CompositeConstruct as u16);
        let (encoding, first, replicates) = match words.opcode() {
            ExtInst if self.flags(words[3]).any(Flags::GLSL) => {
                (Encoding::Glsl(words[4].try_into().ok()?), 5, false)
            }
            SpecConstantOp => (Encoding::Core(words[3].try_into().ok()?), 4, false),
            ConstantComposite | SpecConstantComposite => (construct, 3, false),
            CompositeConstructReplicateEXT
            | ConstantCompositeReplicateEXT
            | SpecConstantCompositeReplicateEXT => (construct, 3, true),
            opcode => (Encoding::Core(opcode as u16), 3, false),
        };
        let op = Op::from_encoding(encoding)?;
        let rest = words.tail(first);
        let count = if first == 5 { rest.len() } else { self.uses(words).count() };
        let (mut operands, literals) = rest.split_at(count);
        let mut pointer = None;
        if op.stores_second_result()
            && let Some((&last, others)) = operands.split_last()
        {
            (pointer, operands) = (Some(last), others);
        }
        Some(Operation { op, id: words[2], ty: words[1], operands, literals, pointer, replicates })
    }

    /// The types of an operation's results: its own, the two members of its struct, or its own and its pointer's.
    pub fn result_types(&self, operation: &Operation<'_>) -> (Id, Option<Id>) {
        let (types, ty) = (&self.types, operation.ty);
        match (operation.pointer, types.get(ty).kind) {
            (Some(pointer), _) => (ty, Some(types.pointee(self.type_of(pointer)).unwrap_or(0))),
            (None, super::Kind::Struct { count: 2, .. }) => {
                (types.member(ty, 0).unwrap_or(0), types.member(ty, 1))
            }
            _ => (ty, None),
        }
    }
}
