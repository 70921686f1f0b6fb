//! One instruction's words, and which of them are ids.

use std::ops::Deref;

use super::{Error, Id, Opcode};
use crate::eval::{Encoding, Op};
use crate::number::Scalar;

/// The parts of a module, in their order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Section {
    Preamble,
    Annotations,
    Globals,
    Function,
    BetweenFunctions,
}

/// What follows an instruction's one-word operands.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Tail {
    Literals,
    Ids,
    LiteralThenIds,
    StringThenIds,
    /// Memory operands: masks, each followed by its parameters.
    Memory,
    MemoryThenTensor,
    /// Words of which any may be an id.
    Opaque,
}

/// The layout of an opcode's instructions. Positions count the first word.
#[derive(Clone, Copy)]
struct Shape {
    opcode: Opcode,
    /// The position of the result id: 0 for none, 2 if a result type precedes it.
    result: u8,
    /// The fewest words.
    required: u8,
    /// The position of the tail.
    fixed: u8,
    /// A bit for each position that always holds a used id, not counting the result type.
    ids: u32,
    tail: Tail,
    /// The most words for which `ids` tells all.
    simple: u8,
    last_section: Section,
    op: Option<Op>,
}

impl Shape {
    const UNKNOWN: Self = Self::new(Opcode::Nop, 0, 1, 1, 0, Tail::Opaque);

    const fn new(opcode: Opcode, result: u8, required: u8, fixed: u8, ids: u32, tail: Tail) -> Self {
        use Opcode::*;
        let simple = match (opcode, tail) {
            (SpecConstantOp | ExtInst | ExtInstWithForwardRefsKHR, _) => 0,
            (_, Tail::Literals | Tail::Ids | Tail::LiteralThenIds) => 31,
            _ => fixed,
        };
        let op = Op::from_encoding(Encoding::Core(opcode as u16));
        let last_section = match opcode {
            Capability | ExtInstImport | EntryPoint | ExecutionMode | ExecutionModeId => Section::Preamble,
            Name | MemberName | Decorate | MemberDecorate | DecorateId | DecorateString => {
                Section::Annotations
            }
            MemberDecorateString | MemberDecorateIdEXT => Section::Annotations,
            DecorationGroup | GroupDecorate | GroupMemberDecorate => Section::Annotations,
            _ => Section::BetweenFunctions,
        };
        Self { opcode, result, required, fixed, ids, tail, simple, last_section, op }
    }

    #[inline]
    fn of(opcode: u32) -> &'static Self {
        const LIST: &[Shape] = &include!(concat!(env!("OUT_DIR"), "/shapes.rs"));
        const COUNT: usize = 8192;
        static BY_OPCODE: [Shape; COUNT] = {
            let mut table = [Shape::UNKNOWN; COUNT];
            // The opcode table has rows that are newer than the grammar. All their operands are ids.
            let mut index = 0;
            while index < COUNT {
                if let op @ Some(_) = Op::from_encoding(Encoding::Core(index as u16)) {
                    table[index] = Shape { op, ..Shape::new(Opcode::Nop, 2, 4, 3, u32::MAX << 3, Tail::Ids) };
                }
                index += 1;
            }
            index = 0;
            while index < LIST.len() {
                table[LIST[index].opcode as usize] = LIST[index];
                index += 1;
            }
            table
        };
        &BY_OPCODE[(opcode as usize).min(COUNT - 1)]
    }
}

/// The words of one instruction, its first included.
#[derive(Clone, Copy)]
pub(crate) struct Instruction<'a> {
    words: &'a [u32],
    shape: &'static Shape,
}

impl<'a> Instruction<'a> {
    #[inline]
    pub fn new(words: &'a [u32]) -> Self {
        Self { words, shape: Shape::of(words[0] & 0xffff) }
    }

    /// The instruction that starts at an offset in a module, unless its word count is wrong.
    #[inline]
    pub fn read(module: &'a [u32], at: usize) -> Result<Self, Error> {
        let (length, left) = ((module[at] >> 16) as usize, module.len() - at);
        if length == 0 {
            let (instruction, cause) = ("the instruction".into(), "its word count is zero".into());
            return Err(Error::Invalid { word: at, instruction, cause });
        }
        if length > left {
            let cause = format!("the instruction at word {at} has {left} of its {length} words");
            return Err(Error::Truncated(cause));
        }
        Ok(Self::new(&module[at..at + length]))
    }

    /// Its opcode; `Nop` if the grammar lacks it.
    #[inline]
    pub fn opcode(self) -> Opcode {
        self.shape.opcode
    }

    /// Whether the grammar or the opcode table describes it.
    pub fn is_known(self) -> bool {
        self.shape.opcode as u32 == self.words[0] & 0xffff || self.shape.op.is_some()
    }

    /// Its opcode's number, which the grammar may lack.
    #[inline]
    pub fn number(self) -> u16 {
        self.words[0] as u16
    }

    /// Its result id, or zero.
    #[inline]
    pub fn result(self) -> Id {
        std::hint::select_unpredictable(self.has_result(), self.words[usize::from(self.shape.result)], 0)
    }

    pub fn has_result(self) -> bool {
        self.shape.result != 0
    }

    pub fn has_type(self) -> bool {
        self.shape.result == 2
    }

    /// Its result type, or zero.
    #[inline]
    pub fn ty(self) -> Id {
        std::hint::select_unpredictable(self.has_type(), self.word_or_last(1), 0)
    }

    /// The word at a position, or the last one of a shorter instruction.
    #[inline]
    fn word_or_last(self, position: usize) -> u32 {
        self.words[position.min(self.words.len() - 1)]
    }

    /// The words from `position` on.
    #[inline]
    pub fn tail(self, position: usize) -> &'a [u32] {
        &self.words[position..]
    }

    /// The fewest words that its opcode allows.
    #[inline]
    pub fn required_length(self) -> usize {
        match self.spec_op() {
            Some(inner) => usize::from(inner.required).max(3) + 1,
            None => self.shape.required.into(),
        }
    }

    #[inline]
    fn spec_op(self) -> Option<&'static Shape> {
        if self.opcode() == Opcode::SpecConstantOp {
            self.words.get(3).map(|&inner| Shape::of(inner))
        } else {
            None
        }
    }

    /// The last section in which it takes effect. A mode or decoration after that would go unnoticed.
    #[inline]
    pub(super) fn last_section(self) -> Section {
        self.shape.last_section
    }

    /// The scalar type that it declares, if it declares one that floatfold knows.
    pub fn declared_scalar(self) -> Option<Scalar> {
        match (self.opcode(), self.words) {
            (Opcode::TypeBool, _) => Some(Scalar::Bool),
            (Opcode::TypeInt, &[_, _, width, sign, ..]) => Scalar::integer(width, sign != 0),
            (Opcode::TypeFloat, &[_, _, width, ref encoding @ ..]) => {
                Scalar::from_float_type(width, encoding.first().copied())
            }
            _ => None,
        }
    }

    /// The row of its own opcode.
    #[inline]
    pub fn op(self) -> Option<Op> {
        self.shape.op
    }

    /// Which words use ids. `known_set` tells whether an extended instruction set takes only ids.
    #[inline(always)]
    pub(super) fn uses(self, known_set: impl FnOnce(Id) -> bool) -> Uses {
        let end = self.len();
        if end <= usize::from(self.shape.simple) {
            return Uses { mask: self.shape.ids & !(u32::MAX << end), next: end as u16, end: end as u16 };
        }
        self.uses_with_tail(known_set)
    }

    #[inline(never)]
    fn uses_with_tail(self, known_set: impl FnOnce(Id) -> bool) -> Uses {
        let (mut at, mut tail, end) = (usize::from(self.shape.fixed), self.shape.tail, self.len());
        let mut mask = self.shape.ids;
        if let Some(inner) = self.spec_op() {
            let is_plain = inner.result == 2 && matches!(inner.tail, Tail::Literals | Tail::Ids);
            (at, tail, mask) = if is_plain {
                (usize::from(inner.fixed) + 1, inner.tail, inner.ids << 1)
            } else {
                (4, Tail::Opaque, 0)
            };
        } else if matches!(self.opcode(), Opcode::ExtInst | Opcode::ExtInstWithForwardRefsKHR)
            && !known_set(self[3])
        {
            tail = Tail::Opaque;
        }
        let mut uses = Uses { mask: mask & !(u32::MAX << at.min(end)), next: end as u16, end: end as u16 };
        match tail {
            Tail::Literals => {}
            Tail::Ids => uses.start_at(at),
            Tail::LiteralThenIds => uses.start_at(at + 1),
            Tail::StringThenIds => {
                // The validator lets any bytes follow the terminator in its word.
                uses.start_at((at..end).find(|&at| self[at].to_le_bytes().contains(&0)).unwrap_or(end) + 1)
            }
            Tail::Opaque => uses.end_at(at),
            Tail::Memory | Tail::MemoryThenTensor => {
                use ::spirv::MemoryAccess as Access;
                let scopes = Access::MAKE_POINTER_AVAILABLE | Access::MAKE_POINTER_VISIBLE;
                while at < end {
                    if self[at] > 0x3f || at > 24 {
                        uses.end_at(at);
                        break;
                    }
                    let access = Access::from_bits_retain(self[at]);
                    let count = (access & scopes).bits().count_ones();
                    at += 1 + usize::from(access.contains(Access::ALIGNED));
                    uses.mask |= ((1 << count) - 1) << at & !(u32::MAX << end.min(31));
                    at += count as usize;
                    if tail == Tail::MemoryThenTensor {
                        uses.start_at(at + 1);
                        break;
                    }
                }
            }
        }
        uses
    }
}

impl Deref for Instruction<'_> {
    type Target = [u32];

    #[inline]
    fn deref(&self) -> &[u32] {
        self.words
    }
}

/// The positions of the ids that an instruction uses, but for its result type and a switch's cases.
#[derive(Clone)]
pub(crate) struct Uses {
    mask: u32,
    /// After those in the mask, every position in this range.
    next: u16,
    end: u16,
}

impl Uses {
    /// From this position on, any word may or may not be an id.
    #[inline]
    pub fn opaque(&self) -> usize {
        self.end.into()
    }

    fn start_at(&mut self, position: usize) {
        self.next = position.min(self.opaque()) as u16;
    }

    fn end_at(&mut self, position: usize) {
        self.start_at(position);
        self.end = self.next;
    }

    /// Whether the word at this position is certain to be an id.
    #[inline]
    pub fn has(&self, position: usize) -> bool {
        position < 32 && self.mask >> position & 1 != 0 || (self.next..self.end).contains(&(position as u16))
    }
}

impl Iterator for Uses {
    type Item = usize;

    #[inline]
    fn next(&mut self) -> Option<usize> {
        if self.mask == 0 {
            return (self.next < self.end).then(|| {
                self.next += 1;
                usize::from(self.next - 1)
            });
        }
        let position = self.mask.trailing_zeros();
        self.mask &= self.mask - 1;
        Some(position as usize)
    }

    #[inline]
    fn count(self) -> usize {
        self.mask.count_ones() as usize + usize::from(self.end - self.next)
    }
}
