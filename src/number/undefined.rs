//! Why a result has no value.

/// The reason that the specifications give a component no value.
///
/// The numbers are stable: sweep digests cover them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, thiserror::Error)]
#[repr(u8)]
#[non_exhaustive]
pub enum Undefined {
    /// It comes from `OpUndef`, or from a shuffle's "no source" selector.
    #[error("an operand is undefined")]
    Operand = 1,
    /// An integer division or remainder by zero.
    #[error("division by zero")]
    DivisionByZero = 2,
    /// A signed division or remainder of the least integer by -1.
    #[error("the least integer is divided by -1")]
    DivisionOverflow = 3,
    /// A float to integer conversion of NaN, or whose result does not fit.
    #[error("the float does not fit the integer type")]
    ConversionRange = 4,
    /// Signed overflow under NoSignedWrap.
    #[error("signed overflow under NoSignedWrap")]
    SignedWrap = 5,
    /// Unsigned overflow under NoUnsignedWrap.
    #[error("unsigned overflow under NoUnsignedWrap")]
    UnsignedWrap = 6,
    /// An index past the end of a vector or matrix.
    #[error("the index is out of range")]
    IndexRange = 7,
    /// A shift by the base's width or more.
    #[error("the shift is not less than the width")]
    ShiftRange = 8,
    /// A bit field that reaches past the base's width.
    #[error("the bit field reaches past the width")]
    BitFieldRange = 9,
    /// A saturating dot product that overflows before its last addition.
    #[error("the dot product overflows before the accumulation")]
    DotOverflow = 10,
    /// `FRem` or `FMod` by zero.
    #[error("remainder by zero")]
    RemainderByZero = 11,
    /// A clamp whose lower bound is above its upper bound.
    #[error("the lower bound is above the upper bound")]
    BoundsReversed = 12,
    /// `Pow` of a negative base, or of zero with an exponent that is not positive.
    #[error("the base is negative, or zero with an exponent that is not positive")]
    PowDomain = 13,
    /// `Atan2` of two zeros.
    #[error("both operands are zero")]
    AngleOfOrigin = 14,
    /// `SmoothStep` whose first edge is not below its second.
    #[error("the first edge is not below the second")]
    EdgesReversed = 15,
    /// `Ldexp` whose exponent or product is too large for the type.
    #[error("the exponent or the product is too large")]
    ExponentRange = 16,
    /// `Frexp` of, or `PackDouble2x32` to, an infinity or a NaN.
    #[error("the value is infinite or NaN")]
    NotFinite = 17,
    /// `MatrixInverse` where the determinant comes out as zero.
    #[error("the matrix is singular")]
    Singular = 18,
}

impl Undefined {
    /// Every reason, in the order of their numbers.
    pub const ALL: [Self; 18] = {
        use Undefined::*;
        [
            Operand,
            DivisionByZero,
            DivisionOverflow,
            ConversionRange,
            SignedWrap,
            UnsignedWrap,
            IndexRange,
            ShiftRange,
            BitFieldRange,
            DotOverflow,
            RemainderByZero,
            BoundsReversed,
            PowDomain,
            AngleOfOrigin,
            EdgesReversed,
            ExponentRange,
            NotFinite,
            Singular,
        ]
    };

    /// The reason with this number. Zero stands for a defined value.
    #[inline]
    pub fn from_code(code: u8) -> Option<Self> {
        Self::ALL.get(usize::from(code).checked_sub(1)?).copied()
    }

    /// Whether it arises only under a no-wrap decoration.
    #[inline]
    pub fn is_wrap(self) -> bool {
        matches!(self, Self::SignedWrap | Self::UnsignedWrap)
    }

    /// Whether running the instruction is undefined behaviour, which voids more than its result.
    #[inline]
    pub fn is_behaviour(self) -> bool {
        use Undefined::*;
        matches!(
            self,
            DivisionByZero | DivisionOverflow | ConversionRange | SignedWrap | UnsignedWrap | IndexRange
        )
    }
}
