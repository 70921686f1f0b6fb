//! What an instruction refers to.

use super::Constant;
use crate::spirv::Id;

/// The index of an instruction in its [`Code`](super::Code), which also names its result.
pub(crate) type Position = u32;

/// One operand, packed into a word.
#[derive(Clone, Copy, PartialEq, Eq, Hash, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(transparent)]
pub(crate) struct Operand(u32);

/// An [`Operand`], unpacked.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum View {
    /// Something that keeps its id: a type, a function, a global variable or a specialization constant.
    Global(Id),
    /// The result of an instruction in the same function.
    Local(Position),
    Constant(Constant),
    /// A literal word near zero. [`Constants::literal`](super::Constants::literal) also takes the others.
    Literal(u32),
}

const SHIFT: u32 = 30;
const PAYLOAD: u32 = (1 << SHIFT) - 1;

impl Operand {
    /// No value.
    pub const NONE: Self = Self::global(0);

    #[inline]
    pub const fn global(id: Id) -> Self {
        Self(id)
    }

    #[inline]
    pub const fn local(position: Position) -> Self {
        Self(1 << SHIFT | position)
    }

    /// A literal that is known to be small, such as an index into a type that the folder takes apart.
    #[inline]
    pub const fn literal(word: u32) -> Self {
        Self(3 << SHIFT | word)
    }

    #[inline]
    pub fn view(self) -> View {
        match self.0 >> SHIFT {
            0 => View::Global(self.0),
            1 => View::Local(self.0 & PAYLOAD),
            2 => View::Constant(Constant(self.0 & PAYLOAD)),
            _ => View::Literal(((self.0 << 2) as i32 >> 2) as u32),
        }
    }

    #[inline]
    pub fn as_global(self) -> Option<Id> {
        Some(self.0).filter(|&id| id <= PAYLOAD)
    }

    #[inline]
    pub fn as_local(self) -> Option<Position> {
        Some(self.0 ^ 1 << SHIFT).filter(|&position| position <= PAYLOAD)
    }

    #[inline]
    pub fn as_constant(self) -> Option<Constant> {
        Some(Constant(self.0 ^ 2 << SHIFT)).filter(|constant| constant.0 <= PAYLOAD)
    }

    #[inline]
    pub fn as_literal(self) -> Option<u32> {
        if let View::Literal(word) = self.view() { Some(word) } else { None }
    }

    #[inline]
    pub fn is_constant(self) -> bool {
        self.as_constant().is_some()
    }

    /// Whether it is a constant or a literal.
    #[inline]
    pub fn is_known(self) -> bool {
        self.0 >= 2 << SHIFT
    }

    /// A number that is the same for equal operands, for hashing.
    #[inline]
    pub fn key(self) -> u32 {
        self.0
    }
}

impl From<Constant> for Operand {
    #[inline]
    fn from(constant: Constant) -> Self {
        Self(2 << SHIFT | constant.0)
    }
}

impl std::fmt::Debug for Operand {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.view().fmt(f)
    }
}
