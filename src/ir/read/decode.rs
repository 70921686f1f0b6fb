//! One instruction's kind and operands.

use ::spirv::{MemoryAccess, NonsemanticShaderDebuginfo100Op as DebugOp};

use super::Reader;
use crate::eval::{Encoding, Op};
use crate::ir::{Effect, Inst, Kind, Location, Mark, Operand};
use crate::spirv::{At, Binary, Class, Error, Id, Instruction, Opcode};

/// The row of a core opcode.
pub(super) fn row(number: u32) -> Option<Op> {
    Op::from_encoding(Encoding::Core(number.try_into().ok()?))
}

/// The position of the first word after an instruction's type and result.
pub(super) fn first_operand(words: Instruction<'_>) -> usize {
    1 + usize::from(words.has_type()) + usize::from(words.has_result())
}

/// Which kind of location record this is, and whether it ends its kind.
#[inline]
pub(super) fn mark_of(binary: &Binary, words: Instruction<'_>) -> Option<(Mark, bool)> {
    match words.opcode() {
        Opcode::Line => Some((Mark::Line, false)),
        Opcode::NoLine => Some((Mark::Line, true)),
        Opcode::ExtInst if binary.class(words[3]) == Class::DebugInfo => match DebugOp::from_u32(words[4])? {
            DebugOp::DebugLine => Some((Mark::DebugLine, false)),
            DebugOp::DebugNoLine => Some((Mark::DebugLine, true)),
            DebugOp::DebugScope => Some((Mark::DebugScope, false)),
            DebugOp::DebugNoScope => Some((Mark::DebugScope, true)),
            _ => None,
        },
        _ => None,
    }
}

/// The kind of an instruction in a block, and the position of its first operand.
#[inline]
pub(super) fn kind_of(binary: &Binary, words: Instruction<'_>) -> (Kind, usize) {
    if let Some(op) = words.op() {
        return (Kind::Compute(op), 3);
    }
    let other = |effect| Kind::Other(words.number(), effect);
    // Alignment and cache hints do not make an access special.
    let hints = MemoryAccess::ALIGNED | MemoryAccess::NONTEMPORAL | MemoryAccess::NON_PRIVATE_POINTER;
    let is_plain = |position| words.get(position).is_none_or(|mask: &u32| mask & !hints.bits() == 0);
    let kind = match words.opcode() {
        Opcode::Load if is_plain(4) => Kind::Load,
        Opcode::Store if is_plain(3) => Kind::Store,
        Opcode::AccessChain => Kind::Chain(false),
        Opcode::InBoundsAccessChain => Kind::Chain(true),
        Opcode::Variable if binary.uses(words).opaque() >= words.len() => Kind::Variable,
        Opcode::FunctionCall => Kind::Call,
        Opcode::FunctionParameter => Kind::Parameter,
        Opcode::CompositeConstructReplicateEXT => Kind::Replicate,
        _ if !words.is_known() || binary.uses(words).opaque() < words.len() => other(Effect::Unknown),
        Opcode::ExtInst | Opcode::ExtInstWithForwardRefsKHR => match binary.class(words[3]) {
            Class::Glsl => {
                match words[4].try_into().ok().and_then(|op| Op::from_encoding(Encoding::Glsl(op))) {
                    Some(op) if op.stores_second_result() => return (Kind::ComputeAndStore(op), 5),
                    Some(op) => return (Kind::Compute(op), 5),
                    None => other(Effect::Reads),
                }
            }
            Class::DebugInfo => other(Effect::Debug),
            _ => other(Effect::Writes),
        },
        _ => other(effect_of(words)),
    };
    (kind, first_operand(words))
}

/// What a core instruction may do. One that is not listed here may write to memory.
fn effect_of(words: Instruction<'_>) -> Effect {
    use Opcode::*;
    let within = |first: Opcode, last: Opcode| (first as u16..=last as u16).contains(&words.number());
    match words.opcode() {
        Undef | ArrayLength | ImageTexelPointer | PtrAccessChain | InBoundsPtrAccessChain => Effect::None,
        PtrEqual | PtrNotEqual | PtrDiff | ConvertPtrToU | ConvertUToPtr => Effect::None,
        CooperativeMatrixLengthKHR | CreateTensorLayoutNV | CreateTensorViewNV => Effect::None,
        TensorLayoutSetDimensionNV | TensorLayoutSetStrideNV | TensorLayoutSliceNV => Effect::None,
        TensorLayoutSetBlockSizeNV | ImageSparseTexelsResident => Effect::None,
        _ if within(SampledImage, ImageDrefGather) || within(Image, ImageQuerySamples) => Effect::None,
        ImageRead | ImageSparseRead if words.len() <= 5 => Effect::Reads,
        CooperativeMatrixLoadKHR if words.len() <= 6 => Effect::Reads,
        CooperativeMatrixMulAddKHR => Effect::Reads,
        _ if within(DPdx, FwidthCoarse)
            || within(ImageSparseSampleImplicitLod, ImageSparseDrefGather)
            || within(GroupNonUniformElect, GroupNonUniformQuadSwap) =>
        {
            Effect::Reads
        }
        _ => Effect::Writes,
    }
}

impl Reader<'_> {
    /// Checks an instruction's result type, and sets `operands` to its words from `first` on.
    /// `resolve` gives the operand for a defined id, or says what is wrong with it.
    #[inline(always)]
    pub(super) fn decode(
        &mut self,
        at: At,
        words: Instruction<'_>,
        first: usize,
        mut resolve: impl FnMut(&mut Self, Id) -> Result<Operand, &'static str>,
    ) -> Result<(), Error> {
        let binary = self.binary;
        self.check_type(at, words)?;
        let uses = binary.uses(words);
        self.operands.clear();
        for (position, &word) in words.iter().enumerate().skip(first) {
            let operand = if uses.has(position) {
                let operand =
                    if binary.may_be_defined(word) { resolve(self, word) } else { Err("is never defined") };
                operand.map_err(|cause| binary.invalid(at, format!("%{word} {cause}")))?
            } else if position >= uses.opaque() && (1..binary.bound()).contains(&word) {
                Operand::global(word)
            } else {
                self.module.constants.literal(word)
            };
            self.operands.push(operand);
        }
        Ok(())
    }

    #[inline(always)]
    pub(super) fn check_type(&self, at: At, words: Instruction<'_>) -> Result<(), Error> {
        let is_type = |ty| self.binary.class(ty) == Class::Type && self.binary.defined_at(ty) < at;
        if words.has_type() && !is_type(words[1]) { self.check_unusual_type(at, words[1]) } else { Ok(()) }
    }

    #[cold]
    fn check_unusual_type(&self, at: At, ty: Id) -> Result<(), Error> {
        let cause = match self.binary.class(ty) {
            Class::Undefined if self.binary.may_be_defined(ty) => return Ok(()),
            Class::Undefined => format!("%{ty} is never defined"),
            Class::Type => format!("%{ty} is used before its definition"),
            _ => format!("its result type %{ty} is not a type"),
        };
        Err(self.binary.invalid(at, cause))
    }

    /// The location after an instruction, if it is a location record.
    #[inline]
    pub(super) fn mark(&mut self, at: At, before: Location) -> Result<Option<Location>, Error> {
        let words = self.binary.get(at);
        let Some((mark, is_end)) = mark_of(self.binary, words) else { return Ok(None) };
        self.decode(at, words, first_operand(words), |reader, id| match reader.binary.class(id) {
            Class::Local | Class::Function => Err("is not a declaration"),
            _ if mark == Mark::Line && reader.binary.definition(id).opcode() != Opcode::String => {
                Err("is not an OpString")
            }
            _ => Ok(reader.module.resolve(id)),
        })?;
        let record = Inst::new(Kind::Other(words.number(), Effect::Debug), words.ty(), 0);
        Ok(Some(self.locations.change(before, mark, (!is_end).then_some((record, &self.operands)))))
    }
}
