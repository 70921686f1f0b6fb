//! Finding the constants that a folded test module stores.
//!
//! It does not go through the IR, which refuses or repairs some of what a compiler gets wrong.

use rustc_hash::FxHashMap;
use spirv::Op;

use crate::{
    number::Scalar,
    spirv::{HEADER_WORDS, Instruction, literal_words, read_literal, words_from_bytes},
};

#[derive(Clone)]
enum Constant {
    Scalar(u64),
    Composite(Vec<u32>),
    /// Zero in every component.
    Null,
}

/// The constant bits that the module stores, by their offset in bytes. An error says what makes
/// the module invalid.
///
/// With `sees_through_moves`, the extracts and selects that carry a result to its store need not
/// be folded. A test of a move must turn that off, or it would judge this reader.
pub(super) fn stored_constants(
    bytes: &[u8],
    sees_through_moves: bool,
) -> Result<FxHashMap<usize, u64>, String> {
    let words = words_from_bytes(bytes).map_err(|error| error.to_string())?;
    if words.len() < HEADER_WORDS {
        return Err("the header is cut short".to_owned());
    }
    let (mut reader, mut at) = (Reader { sees_through_moves, ..Reader::default() }, HEADER_WORDS);
    while at < words.len() {
        let instruction = Instruction::read(&words, at).map_err(|_| "an instruction is cut short")?;
        reader.read(instruction)?;
        at += instruction.len();
    }
    reader.has_ended.then_some(reader.stored).ok_or_else(|| "it ends before its function does".to_owned())
}

#[derive(Default)]
struct Reader {
    sees_through_moves: bool,
    /// Whether the latest function has had its end.
    has_ended: bool,
    scalars: FxHashMap<u32, Scalar>,
    /// The size of the scalar that each pointer type points to.
    pointees: FxHashMap<u32, usize>,
    constants: FxHashMap<u32, Constant>,
    offsets: FxHashMap<u32, usize>,
    stored: FxHashMap<usize, u64>,
}

impl Reader {
    fn bits(&self, id: u32) -> Option<u64> {
        match self.constants.get(&id)? {
            Constant::Scalar(bits) => Some(*bits),
            Constant::Null => Some(0),
            Constant::Composite(_) => None,
        }
    }

    fn read(&mut self, words: Instruction<'_>) -> Result<(), String> {
        let op = words.opcode();
        match (op, words.tail(1)) {
            (Op::Function | Op::FunctionEnd, _) => self.has_ended = op == Op::FunctionEnd,
            (Op::TypeInt | Op::TypeFloat, &[id, ..]) => {
                self.scalars.extend(words.declared_scalar().map(|ty| (id, ty)))
            }
            (Op::TypePointer, &[id, _, to]) => {
                self.pointees.extend(self.scalars.get(&to).map(|ty| (id, ty.size())))
            }
            (Op::AccessChain | Op::InBoundsAccessChain, &[ty, id, _, _, index]) => {
                let offset = self.pointees.get(&ty).zip(self.bits(index));
                self.offsets.extend(offset.map(|(size, index)| (id, size.saturating_mul(index as usize))));
            }
            (Op::Store, &[pointer, value, ..]) => {
                self.stored.extend(self.offsets.get(&pointer).copied().zip(self.bits(value)));
            }
            (_, &[ty, id, ref rest @ ..]) => {
                let constant =
                    if op == Op::Constant { self.number(ty, rest)? } else { self.constant(op, rest) };
                self.constants.extend(constant.map(|constant| (id, constant)));
            }
            _ => {}
        }
        Ok(())
    }

    fn number(&self, ty: u32, words: &[u32]) -> Result<Option<Constant>, String> {
        let Some(&scalar) = self.scalars.get(&ty) else { return Ok(None) };
        let bits = read_literal(scalar, words).unwrap_or_default();
        let right = literal_words(scalar, bits);
        if words != &right[..] {
            return Err(format!("a constant of type {scalar} has the words {words:08x?}, not {right:08x?}"));
        }
        Ok(Some(Constant::Scalar(bits)))
    }

    fn constant(&self, op: Op, operands: &[u32]) -> Option<Constant> {
        let part = |whole, &index: &u32| match whole {
            Constant::Composite(parts) => self.constants.get(parts.get(index as usize)?).cloned(),
            Constant::Null => Some(Constant::Null),
            Constant::Scalar(_) => None,
        };
        match (op, operands) {
            (Op::ConstantTrue, _) => Some(Constant::Scalar(1)),
            (Op::ConstantFalse | Op::ConstantNull, _) => Some(Constant::Null),
            (Op::ConstantComposite, parts) => Some(Constant::Composite(parts.to_vec())),
            _ if !self.sees_through_moves => None,
            (Op::CopyObject | Op::CompositeExtract, [whole, indices @ ..]) => {
                indices.iter().try_fold(self.constants.get(whole)?.clone(), part)
            }
            (Op::Select, [condition, yes, no]) => {
                self.constants.get(if self.bits(*condition)? != 0 { yes } else { no }).cloned()
            }
            _ => None,
        }
    }
}
