//! Types with variables in them, such as `F[N]`: a vector of any float type and any length.

use std::{fmt, ops::RangeInclusive, str::FromStr};

use crate::number::{Scalar, Type};

/// The component type in a pattern.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ScalarKind {
    /// This type. An integer stands for both signs.
    Exactly(Scalar),
    /// A variable, whose letter says which types it may be.
    AnyOf(char),
}

/// Whether the type variable with this letter may stand for `scalar`.
const fn is_in_class(letter: char, scalar: Scalar) -> bool {
    match (letter, scalar.format()) {
        ('F' | 'G', _) => scalar.is_ieee(),
        ('H', _) => scalar.is_ieee() && scalar.width() < 64,
        ('E', Some(_)) => true,
        ('D', Some(format)) => format.is_convertible(),
        ('U', Some(format)) => format.width == 16,
        ('V' | 'W', Some(format)) => format.can_saturate(),
        ('X', Some(format)) => format.width < 8,
        ('I' | 'J' | 'K', _) => scalar.is_integer(),
        ('A' | 'B', _) => scalar.is_integer() || scalar.is_float(),
        ('L', _) => !scalar.is_float(),
        _ => letter == 'T',
    }
}

impl ScalarKind {
    /// Whether it may be `scalar`.
    #[inline(always)]
    pub fn admits(self, scalar: Scalar) -> bool {
        // For each letter, a bit for each type.
        const CLASSES: &[u32; 32] = &{
            let (mut classes, mut index) = ([0; 32], 0);
            while index < 32 * Scalar::ALL.len() {
                let (letter, scalar) = (index % 32, index / 32);
                classes[letter] |=
                    (is_in_class((b'@' + letter as u8) as char, Scalar::ALL[scalar]) as u32) << scalar;
                index += 1;
            }
            classes
        };
        match self {
            Self::Exactly(fixed) => fixed.signless() == scalar.signless(),
            Self::AnyOf(letter) => CLASSES[letter as usize % 32] >> scalar as u32 & 1 == 1,
        }
    }

    /// The types that it may be, with unsigned integers for both signs.
    pub fn members(self) -> impl Iterator<Item = Scalar> {
        Scalar::ALL.into_iter().filter(move |&scalar| self.admits(scalar) && !scalar.is_signed())
    }

    /// The same, as an unsigned integer if it is a signed one.
    pub fn signless(self) -> Self {
        match self {
            Self::Exactly(scalar) => Self::Exactly(scalar.signless()),
            variable => variable,
        }
    }

    /// The types that it may be, in words.
    pub fn describe(self) -> String {
        match self {
            Self::Exactly(scalar) => return scalar.to_string(),
            Self::AnyOf('F' | 'G') => "f16, f32 or f64",
            Self::AnyOf('E') => "a float of any format",
            Self::AnyOf('D') => "f16, f32, f64, bf16, f8e4m3 or f8e5m2",
            Self::AnyOf('U') => "f16 or bf16",
            Self::AnyOf('V' | 'W') => "f8e4m3 or f8e5m2",
            Self::AnyOf('X') => "f6e2m3, f6e3m2 or f4e2m1",
            Self::AnyOf('H') => "f16 or f32",
            Self::AnyOf('I' | 'J' | 'K') => "an integer",
            Self::AnyOf('A' | 'B') => "a float or an integer",
            Self::AnyOf('L') => "an integer or bool",
            Self::AnyOf(_) => "any type",
        }
        .to_owned()
    }
}

/// The number of rows or columns in a pattern.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Size {
    /// This many.
    Count(u8),
    /// A variable: `N`, `M` and `P` are at least 2; `Q`, `R` and `S` at least 1.
    Varying(char),
}

impl Size {
    /// The counts that it may be, short of a long vector's.
    #[inline(always)]
    pub fn range(self) -> RangeInclusive<u8> {
        match self {
            Self::Count(count) => count..=count,
            Self::Varying('N' | 'M' | 'P') => 2..=4,
            Self::Varying(_) => 1..=4,
        }
    }
}

/// A type with variables in it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Pattern {
    /// The component type.
    pub kind: ScalarKind,
    /// The rows, then the columns.
    pub shape: [Size; 2],
}

impl Pattern {
    /// The shape of a scalar.
    pub const SCALAR: [Size; 2] = [Size::Count(1); 2];
}

impl From<ScalarKind> for Pattern {
    fn from(kind: ScalarKind) -> Self {
        Self { kind, shape: Self::SCALAR }
    }
}

impl From<Type> for Pattern {
    fn from(ty: Type) -> Self {
        Self {
            kind: ScalarKind::Exactly(ty.scalar()),
            shape: [ty.rows(), ty.columns()].map(|size| Size::Count(size as u8)),
        }
    }
}

impl FromStr for Pattern {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if let Ok(ty) = Type::from_str(text) {
            return Ok(ty.into());
        }
        let mut parts = text.split('[').map(|part| part.trim_end_matches(']'));
        let name = parts.next().unwrap_or_default();
        let kind = match name.parse().map(ScalarKind::AnyOf) {
            Ok(variable)
                if name.chars().all(|letter| letter.is_ascii_uppercase())
                    && variable.members().next().is_some() =>
            {
                variable
            }
            _ => ScalarKind::Exactly(Scalar::from_str(name).map_err(|error| error.to_string())?),
        };
        let mut shape = Self::SCALAR;
        for (index, part) in parts.enumerate() {
            *shape.get_mut(index).ok_or(format!("`{text}` has more than two sizes"))? = match part.parse() {
                Ok(digit @ '1'..='4') => Size::Count(digit as u8 - b'0'),
                Ok(letter @ ('M' | 'N' | 'P'..='S')) => Size::Varying(letter),
                _ => return Err(format!("`{part}` is not a size")),
            };
        }
        Ok(Self { kind, shape })
    }
}

impl fmt::Display for Pattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.kind {
            ScalarKind::Exactly(scalar) => write!(f, "{scalar}")?,
            ScalarKind::AnyOf(letter) => write!(f, "{letter}")?,
        }
        self.shape.iter().try_for_each(|size| match size {
            Size::Count(1) => Ok(()),
            Size::Count(count) => write!(f, "[{count}]"),
            Size::Varying(letter) => write!(f, "[{letter}]"),
        })
    }
}

/// The type variables among `patterns`, each once, in the order of their first use.
pub fn variables(patterns: impl IntoIterator<Item = Pattern>) -> Vec<ScalarKind> {
    let mut found = Vec::new();
    for Pattern { kind, .. } in patterns {
        if matches!(kind, ScalarKind::AnyOf(_)) && !found.contains(&kind) {
            found.push(kind);
        }
    }
    found
}

/// What the variables of a signature stand for in one use of it.
#[derive(Clone, Copy, Default)]
pub struct Bindings {
    scalars: [Option<Scalar>; 32],
    sizes: [u16; 8],
}

impl Bindings {
    /// Makes `pattern` stand for `ty`, or says that it cannot. The first use of an integer variable
    /// sets its signedness.
    #[inline(always)]
    pub fn bind(&mut self, pattern: Pattern, ty: Type) -> bool {
        self.bind_kind(pattern.kind, ty.scalar())
            & self.bind_size(pattern.shape[0], ty.rows() as u16)
            & self.bind_size(pattern.shape[1], ty.columns() as u16)
    }

    /// [`bind`](Self::bind) for the component type alone.
    #[inline(always)]
    pub fn bind_kind(&mut self, kind: ScalarKind, scalar: Scalar) -> bool {
        let ScalarKind::AnyOf(letter) = kind else { return kind.admits(scalar) };
        let bound = self.scalars[letter as usize % 32].get_or_insert(scalar);
        kind.admits(scalar) && bound.signless() == scalar.signless()
    }

    #[inline(always)]
    fn bind_size(&mut self, size: Size, count: u16) -> bool {
        if let Size::Varying(letter) = size
            && self.size(size) == 0
        {
            self.sizes[letter as usize % 8] = count;
        }
        count >= u16::from(*size.range().start()) && self.size(size) == count
    }

    #[inline(always)]
    fn size(&self, size: Size) -> u16 {
        match size {
            Size::Count(count) => count.into(),
            Size::Varying(letter) => self.sizes[letter as usize % 8],
        }
    }

    /// Whether nothing in `pattern` is left to bind.
    pub fn settles(&self, pattern: Pattern) -> bool {
        self.scalar(pattern.kind).is_some() && pattern.shape.iter().all(|&size| self.size(size) > 0)
    }

    /// The type that `kind` stands for, if it is bound.
    #[inline(always)]
    pub fn scalar(&self, kind: ScalarKind) -> Option<Scalar> {
        match kind {
            ScalarKind::Exactly(scalar) => Some(scalar),
            ScalarKind::AnyOf(letter) => self.scalars[letter as usize % 32],
        }
    }

    /// The type that `pattern` stands for, if all of it is bound and there is such a type.
    #[inline(always)]
    pub fn resolve(&self, pattern: Pattern) -> Option<Type> {
        let [rows, columns] = pattern.shape;
        Type::of_any_length(self.scalar(pattern.kind)?, self.size(rows).into(), self.size(columns).into())
    }
}
