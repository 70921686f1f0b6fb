//! Instructions that the evaluators cover, whichever way they are encoded.

use super::{Flags, Id, Instruction, Module, Opcode, Role};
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
    #[inline(always)]
    pub fn operation<'a>(&self, words: Instruction<'a>) -> Option<Operation<'a>> {
        match words.op() {
            Some(op) => Some(self.operation_from(words, op, 3)),
            None if words.role() == Role::Move || words.opcode().is_constant() => {
                self.encoded_operation(words)
            }
            None => None,
        }
    }

    /// `first` is the position of the first operand.
    #[inline(always)]
    fn operation_from<'a>(&self, words: Instruction<'a>, op: Op, first: usize) -> Operation<'a> {
        let (operands, literals) = words.tail(first).split_at(self.uses(words).count());
        Operation { op, id: words[2], ty: words[1], operands, literals, pointer: None, replicates: false }
    }

    fn encoded_operation<'a>(&self, words: Instruction<'a>) -> Option<Operation<'a>> {
        use Opcode::*;
        Some(match words.opcode() {
            ExtInst if self.flags(words[3]).any(Flags::GLSL) => {
                let op = Op::from_encoding(Encoding::Glsl(words[4].try_into().ok()?))?;
                let (pointer, operands) = match words.tail(5).split_last() {
                    Some((&last, others)) if op.stores_second_result() => (Some(last), others),
                    _ => (None, words.tail(5)),
                };
                Operation {
                    op,
                    id: words[2],
                    ty: words[1],
                    operands,
                    literals: &[],
                    pointer,
                    replicates: false,
                }
            }
            SpecConstantOp => {
                self.operation_from(words, Op::from_encoding(Encoding::Core(words[3].try_into().ok()?))?, 4)
            }
            ConstantComposite | SpecConstantComposite => {
                self.operation_from(words, Op::CompositeConstruct, 3)
            }
            CompositeConstructReplicateEXT
            | ConstantCompositeReplicateEXT
            | SpecConstantCompositeReplicateEXT => {
                Operation { replicates: true, ..self.operation_from(words, Op::CompositeConstruct, 3) }
            }
            _ => return None,
        })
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
