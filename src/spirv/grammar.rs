//! One instruction's words, and which of them are ids.

use std::ops::{Deref, Range};

use super::{Id, Opcode};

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
    /// A bit for each position before the tail that uses an id, not counting the result type.
    ids: u32,
    tail: Tail,
}

impl Shape {
    const UNKNOWN: Self = Self::new(Opcode::Nop, 0, 1, 1, 0, Tail::Opaque);

    const fn new(opcode: Opcode, result: u8, required: u8, fixed: u8, ids: u32, tail: Tail) -> Self {
        Self { opcode, result, required, fixed, ids, tail }
    }

    #[inline]
    fn of(opcode: u32) -> &'static Self {
        const LIST: &[Shape] = &include!(concat!(env!("OUT_DIR"), "/shapes.rs"));
        const COUNT: usize = LIST[LIST.len() - 1].opcode as usize + 1;
        static BY_OPCODE: [Shape; COUNT] = {
            let mut table = [Shape::UNKNOWN; COUNT];
            let mut index = 0;
            while index < LIST.len() {
                table[LIST[index].opcode as usize] = LIST[index];
                index += 1;
            }
            table
        };
        BY_OPCODE.get(opcode as usize).unwrap_or(&Self::UNKNOWN)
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

    /// Its opcode; `Nop` if the grammar lacks it.
    #[inline]
    pub fn opcode(self) -> Opcode {
        self.shape.opcode
    }

    pub fn is_known(self) -> bool {
        self.shape.opcode as u32 == self.words[0] & 0xffff
    }

    /// Its result id, or zero.
    #[inline]
    pub fn result(self) -> Id {
        if self.shape.result == 0 { 0 } else { self.words[usize::from(self.shape.result)] }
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
        if self.has_type() { self.words[1] } else { 0 }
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

    /// Which words use ids. `known_set` tells whether an extended instruction set takes only ids.
    #[inline]
    pub(super) fn uses(self, known_set: impl FnOnce(Id) -> bool) -> Uses {
        let end = self.len();
        let mask = self.shape.ids & !(u32::MAX << end.min(31));
        let uses = Uses { mask, run: end..end, opaque: end };
        if self.shape.tail == Tail::Literals && self.opcode() != Opcode::SpecConstantOp {
            return uses;
        }
        self.with_tail(uses, known_set)
    }

    fn with_tail(self, mut uses: Uses, known_set: impl FnOnce(Id) -> bool) -> Uses {
        let (mut at, mut tail, end) = (usize::from(self.shape.fixed), self.shape.tail, self.len());
        if let Some(inner) = self.spec_op() {
            let plain = inner.result == 2 && matches!(inner.tail, Tail::Literals | Tail::Ids);
            (at, tail) = if plain { (usize::from(inner.fixed) + 1, inner.tail) } else { (4, Tail::Opaque) };
            uses.mask = if plain { inner.ids << 1 & !(u32::MAX << end.min(31)) } else { 0 };
        } else if matches!(self.opcode(), Opcode::ExtInst | Opcode::ExtInstWithForwardRefsKHR)
            && !known_set(self[3])
        {
            tail = Tail::Opaque;
        }
        match tail {
            Tail::Literals => {}
            Tail::Ids => uses.run.start = at,
            Tail::LiteralThenIds => uses.run.start = at + 1,
            Tail::StringThenIds => {
                uses.run.start = (at..end).find(|&at| self[at] >> 24 == 0).unwrap_or(end) + 1
            }
            Tail::Opaque => uses.opaque = at.min(end),
            Tail::Memory | Tail::MemoryThenTensor => {
                use ::spirv::MemoryAccess as Access;
                let scopes = Access::MAKE_POINTER_AVAILABLE | Access::MAKE_POINTER_VISIBLE;
                while at < end {
                    if self[at] > 0x3f || at > 24 {
                        uses.opaque = at;
                        break;
                    }
                    let access = Access::from_bits_retain(self[at]);
                    let count = (access & scopes).bits().count_ones();
                    at += 1 + usize::from(access.contains(Access::ALIGNED));
                    uses.mask |= ((1 << count) - 1) << at & !(u32::MAX << end.min(31));
                    at += count as usize;
                    if tail == Tail::MemoryThenTensor {
                        uses.run.start = at + 1;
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
    run: Range<usize>,
    /// From this position on, any word may be an id.
    pub opaque: usize,
}

impl Iterator for Uses {
    type Item = usize;

    #[inline]
    fn next(&mut self) -> Option<usize> {
        if self.mask == 0 {
            return self.run.next();
        }
        let position = self.mask.trailing_zeros();
        self.mask &= self.mask - 1;
        Some(position as usize)
    }
}
