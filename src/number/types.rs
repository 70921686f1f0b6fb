//! Scalar, vector and matrix types.

use std::{fmt, str::FromStr};

/// A word that names none of the things it could have named.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("`{name}` is not {expected}")]
pub struct UnknownName {
    pub(crate) name: String,
    pub(crate) expected: String,
}

impl UnknownName {
    /// The one of `choices` that prints as `name`, in any letter case.
    pub(crate) fn choose<T: Copy + fmt::Display>(name: &str, what: &str, choices: &[T]) -> Result<T, Self> {
        let found = choices.iter().find(|choice| choice.to_string().eq_ignore_ascii_case(name.trim()));
        found.copied().ok_or_else(|| {
            let names: Vec<_> = choices.iter().map(T::to_string).collect();
            Self { name: name.to_owned(), expected: format!("{what} ({})", names.join(", ")) }
        })
    }
}

/// The type of one component.
///
/// Signedness decides how a value is read and printed. Evaluators take it from the opcode alone.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Scalar {
    /// A truth value, whose bits are 0 or 1.
    Bool,
    /// An unsigned 8-bit integer.
    U8,
    /// A signed 8-bit integer.
    I8,
    /// An unsigned 16-bit integer.
    U16,
    /// A signed 16-bit integer.
    I16,
    /// An unsigned 32-bit integer.
    U32,
    /// A signed 32-bit integer.
    I32,
    /// An unsigned 64-bit integer.
    U64,
    /// A signed 64-bit integer.
    I64,
    /// IEEE 754 binary16.
    F16,
    /// IEEE 754 binary32.
    F32,
    /// IEEE 754 binary64.
    F64,
}

impl Scalar {
    /// Every scalar type.
    pub const ALL: [Self; 12] = {
        use Scalar::*;
        [Bool, U8, I8, U16, I16, U32, I32, U64, I64, F16, F32, F64]
    };

    /// The float type of this many bits.
    #[inline]
    pub fn float(width: u32) -> Option<Self> {
        Self::ALL.into_iter().find(|ty| ty.is_float() && ty.width() == width)
    }

    /// The integer type of this many bits.
    #[inline]
    pub fn integer(width: u32, signed: bool) -> Option<Self> {
        Self::ALL.into_iter().find(|ty| ty.is_integer() && ty.width() == width && ty.is_signed() == signed)
    }

    /// The number of bits in a value; 1 for `bool`.
    #[inline]
    pub const fn width(self) -> u32 {
        match self {
            Self::Bool => 1,
            Self::U8 | Self::I8 => 8,
            Self::U16 | Self::I16 | Self::F16 => 16,
            Self::U32 | Self::I32 | Self::F32 => 32,
            Self::U64 | Self::I64 | Self::F64 => 64,
        }
    }

    /// The number of bytes that a value takes in a slice.
    #[inline]
    pub const fn size(self) -> usize {
        self.width().div_ceil(8) as usize
    }

    /// Ones in every bit that a value uses.
    #[inline]
    pub const fn mask(self) -> u64 {
        u64::MAX >> (64 - self.width())
    }

    /// Whether this is `f16`, `f32` or `f64`.
    #[inline]
    pub const fn is_float(self) -> bool {
        matches!(self, Self::F16 | Self::F32 | Self::F64)
    }

    /// Whether this is an integer of either signedness.
    #[inline]
    pub const fn is_integer(self) -> bool {
        !self.is_float() && !matches!(self, Self::Bool)
    }

    /// Whether this is a signed integer.
    #[inline]
    pub const fn is_signed(self) -> bool {
        matches!(self, Self::I8 | Self::I16 | Self::I32 | Self::I64)
    }

    /// An integer with this signedness; any other type itself.
    pub(crate) fn with_sign(self, signed: bool) -> Self {
        Self::integer(self.width(), signed).filter(|_| self.is_integer()).unwrap_or(self)
    }

    /// The unsigned integer that holds its bits.
    pub(crate) fn bits_type(self) -> Self {
        Self::integer(self.width(), false).unwrap_or(Self::U8)
    }

    /// The unsigned twin of a signed integer; any other type itself.
    #[inline]
    pub const fn signless(self) -> Self {
        match self {
            Self::I8 => Self::U8,
            Self::I16 => Self::U16,
            Self::I32 => Self::U32,
            Self::I64 => Self::U64,
            other => other,
        }
    }
}

impl fmt::Display for Scalar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(
            ["bool", "u8", "i8", "u16", "i16", "u32", "i32", "u64", "i64", "f16", "f32", "f64"]
                [*self as usize],
        )
    }
}

impl FromStr for Scalar {
    type Err = UnknownName;

    fn from_str(name: &str) -> Result<Self, UnknownName> {
        // NumPy and PyTorch spell `f32` as `float32`, with or without their own name before it.
        let lower = name.trim().to_ascii_lowercase();
        let bare = ["numpy.", "np.", "torch."]
            .iter()
            .find_map(|module| lower.strip_prefix(module))
            .unwrap_or(&lower);
        let short = [("float", 'f'), ("uint", 'u'), ("int", 'i')]
            .iter()
            .find_map(|(word, letter)| Some(format!("{letter}{}", bare.strip_prefix(word)?)));
        UnknownName::choose(short.as_deref().unwrap_or(bare), "a type", &Self::ALL)
            .map_err(|error| UnknownName { name: name.to_owned(), ..error })
    }
}

/// A scalar (`f32`), a vector (`f32x3`) or a matrix (`f32x3x2`: two columns of `f32x3`).
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Type {
    scalar: Scalar,
    rows: u8,
    columns: u8,
}

impl Type {
    /// The most components that any type has.
    pub const MAX_COMPONENTS: usize = 16;

    /// The type with this shape, if shaders have one: up to 4 by 4, and no matrix of one row.
    #[inline]
    pub const fn new(scalar: Scalar, rows: usize, columns: usize) -> Option<Self> {
        match (rows, columns) {
            (1..=4, 1) | (2..=4, 2..=4) => Some(Self { scalar, rows: rows as u8, columns: columns as u8 }),
            _ => None,
        }
    }

    /// The type of each component.
    #[inline]
    pub const fn scalar(self) -> Scalar {
        self.scalar
    }

    /// The length of a vector or of a matrix's column; 1 for a scalar.
    #[inline]
    pub const fn rows(self) -> usize {
        self.rows as usize
    }

    /// The number of a matrix's columns; 1 for a scalar or vector.
    #[inline]
    pub const fn columns(self) -> usize {
        self.columns as usize
    }

    /// The number of scalars in a value.
    #[inline]
    pub const fn components(self) -> usize {
        self.rows() * self.columns()
    }

    /// The same shape, unsigned if its components are signed integers.
    #[inline]
    pub const fn signless(self) -> Self {
        self.with_scalar(self.scalar.signless())
    }

    /// The same shape with other components.
    #[inline]
    pub const fn with_scalar(self, scalar: Scalar) -> Self {
        Self { scalar, ..self }
    }
}

impl From<Scalar> for Type {
    #[inline]
    fn from(scalar: Scalar) -> Self {
        Self { scalar, rows: 1, columns: 1 }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self { scalar, rows: 1, .. } => scalar.fmt(f),
            Self { scalar, rows, columns: 1 } => f.pad(&format!("{scalar}x{rows}")),
            Self { scalar, rows, columns } => f.pad(&format!("{scalar}x{rows}x{columns}")),
        }
    }
}

impl FromStr for Type {
    type Err = UnknownName;

    fn from_str(name: &str) -> Result<Self, UnknownName> {
        let mut parts = name.splitn(3, ['x', 'X']);
        let scalar = parts.next().unwrap_or_default().parse()?;
        let mut size = || parts.next().map_or(1, |size| size.parse().unwrap_or(0));
        Self::new(scalar, size(), size()).ok_or_else(|| UnknownName {
            name: name.to_owned(),
            expected: "a type: a vector is f32x2 to f32x4, a matrix f32x2x2 to f32x4x4".to_owned(),
        })
    }
}
