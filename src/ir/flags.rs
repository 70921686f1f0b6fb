//! The decorations of an instruction or a declaration, as bits.

use ::spirv::{Decoration, FPFastMathMode};

use crate::number::{Controls, Rounding, Scalar};
use crate::spirv::{Instruction, Opcode};

/// The number of `SaturatedToLargestFloat8NormalConversionEXT`.
const SATURATED: u32 = 4216;

bitflags::bitflags! {
    /// Those of a result in a function are written back as decorations, so a copy of it has them too.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub(crate) struct Flags: u32 {
        /// `FPRoundingMode`, with its direction in the lowest two bits.
        const ROUNDING = 1 << 2;
        const NO_SIGNED_WRAP = 1 << 3;
        const NO_UNSIGNED_WRAP = 1 << 4;
        const NO_CONTRACTION = 1 << 5;
        const RELAXED = 1 << 6;
        const SATURATED = 1 << 7;
        /// `FPFastMathMode`, with its mask in the highest eight bits.
        const FAST_MATH = 1 << 8;
        const NON_UNIFORM = 1 << 9;
        /// Any decoration that has no bit here. It is found by the id that the result had in the input.
        const OTHER = 1 << 10;
        /// The result has a debug name, which is found in the same way.
        const NAMED = 1 << 11;
        /// An unknown instruction may refer to it, so it keeps its id.
        const PINNED = 1 << 12;
        const SPEC_ID = 1 << 13;
        /// `BuiltIn` or `LinkageAttributes`: something outside the module looks for it.
        const EXPOSED = 1 << 14;
        /// `Volatile` or `Coherent`, also on a member.
        const VOLATILE = 1 << 15;
        const BLOCK = 1 << 16;
        const BUFFER_BLOCK = 1 << 17;
        /// A specialization constant, or a global that is computed from one.
        const DEPENDENT = 1 << 18;
        /// Such a global, once its value is known.
        const FIXED = 1 << 19;
        /// A global that depends on a specialization constant which has been fixed, and on one that the caller gave.
        const SPECIALIZED = 1 << 22;
        const GIVEN = 1 << 23;
        /// A `Block` that is written as a loop, since it is left from inside a switch.
        const AS_LOOP = 1 << 20;
        /// An `If` that is also left from elsewhere than the ends of its arms. Such an exit needs it to stay.
        const LEFT_EARLY = 1 << 21;

        /// The decorations that only say how an instruction computes.
        const ARITHMETIC = 0xff00_01ff;
        /// The decorations that say something of this very result, and not of an equal value.
        const IDENTITY = Self::NON_UNIFORM.bits() | Self::OTHER.bits() | Self::PINNED.bits();
    }
}

/// The decorations that are one bit and have no operand.
const PLAIN: [(Flags, u32); 6] = [
    (Flags::RELAXED, Decoration::RelaxedPrecision as u32),
    (Flags::NO_CONTRACTION, Decoration::NoContraction as u32),
    (Flags::NO_SIGNED_WRAP, Decoration::NoSignedWrap as u32),
    (Flags::NO_UNSIGNED_WRAP, Decoration::NoUnsignedWrap as u32),
    (Flags::NON_UNIFORM, Decoration::NonUniform as u32),
    (Flags::SATURATED, SATURATED),
];

impl Flags {
    /// The flags that stand for a name or a decoration of the id in its first operand.
    pub fn of(words: Instruction<'_>) -> Option<Self> {
        let is_volatile = |word| word == Decoration::Volatile as u32 || word == Decoration::Coherent as u32;
        Some(match words.opcode() {
            Opcode::Name | Opcode::MemberName => Self::NAMED,
            Opcode::MemberDecorate if is_volatile(words[3]) => Self::OTHER | Self::VOLATILE,
            Opcode::Decorate if is_volatile(words[2]) => Self::OTHER | Self::VOLATILE,
            Opcode::Decorate => match (Decoration::from_u32(words[2]), words.tail(3)) {
                (Some(Decoration::FPRoundingMode), &[mode @ 0..4]) => {
                    Self::ROUNDING | Self::from_bits_retain(mode)
                }
                (Some(Decoration::FPFastMathMode), &[mask]) if mask & !0x7_001f == 0 => {
                    Self::FAST_MATH | Self::from_bits_retain((mask & 0x1f | mask >> 11) << 24)
                }
                (Some(Decoration::SpecId), _) => Self::SPEC_ID,
                (Some(Decoration::BuiltIn | Decoration::LinkageAttributes), _) => Self::OTHER | Self::EXPOSED,
                (Some(Decoration::Block), _) => Self::OTHER | Self::BLOCK,
                (Some(Decoration::BufferBlock), _) => Self::OTHER | Self::BUFFER_BLOCK,
                _ => PLAIN.iter().find(|plain| plain.1 == words[2]).map_or(Self::OTHER, |plain| plain.0),
            },
            opcode if opcode.is_annotation() => Self::OTHER,
            _ => return None,
        })
    }

    /// Each decoration that the bits describe in full, with its operand.
    pub fn decorations(self) -> impl Iterator<Item = (u32, Option<u32>)> {
        let plain =
            PLAIN.into_iter().filter(move |plain| self.contains(plain.0)).map(|plain| (plain.1, None));
        let rounding = self.rounding().map(|_| (Decoration::FPRoundingMode as u32, Some(self.bits() & 3)));
        let fast_math = self.fast_math().map(|mask| (Decoration::FPFastMathMode as u32, Some(mask.bits())));
        plain.chain(rounding).chain(fast_math)
    }

    pub fn rounding(self) -> Option<Rounding> {
        self.contains(Self::ROUNDING).then(|| Rounding::ALL[self.bits() as usize & 3])
    }

    pub fn fast_math(self) -> Option<FPFastMathMode> {
        let mask = self.bits() >> 24;
        self.contains(Self::FAST_MATH)
            .then(|| FPFastMathMode::from_bits_retain(mask & 0x1f | mask >> 5 << 16))
    }

    /// Only the `FPFastMathMode` decoration.
    pub fn only_fast_math(self) -> Self {
        self & Self::from_bits_retain(0xff00_0000 | Self::FAST_MATH.bits())
    }

    /// An entry point's controls as these decorations change them, for a result of type `to`.
    #[inline]
    pub fn apply(self, mut controls: Controls, to: Scalar) -> Controls {
        controls.no_signed_wrap = self.contains(Self::NO_SIGNED_WRAP);
        controls.no_unsigned_wrap = self.contains(Self::NO_UNSIGNED_WRAP);
        controls.saturate = self.contains(Self::SATURATED);
        if let (Some(rounding), Some(mode)) = (self.rounding(), controls.mode_mut(to)) {
            mode.rounding = rounding;
        }
        controls
    }
}
