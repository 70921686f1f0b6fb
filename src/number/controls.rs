//! Everything besides its operands that decides an instruction's result.

use std::{fmt, str::FromStr};

use super::{Scalar, UnknownName};

/// A rounding direction, numbered as SPIR-V's FPRoundingMode.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[repr(u8)]
pub enum Rounding {
    /// To nearest, ties to even.
    #[default]
    Rte,
    /// Toward zero.
    Rtz,
    /// Toward positive infinity.
    Rtp,
    /// Toward negative infinity.
    Rtn,
}

impl Rounding {
    /// Every direction.
    pub const ALL: [Self; 4] = [Self::Rte, Self::Rtz, Self::Rtp, Self::Rtn];
}

impl fmt::Display for Rounding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(["rte", "rtz", "rtp", "rtn"][*self as usize])
    }
}

impl FromStr for Rounding {
    type Err = UnknownName;

    fn from_str(name: &str) -> Result<Self, UnknownName> {
        UnknownName::choose(name, "a rounding mode", &Self::ALL)
    }
}

/// What becomes of subnormal operands and results.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[repr(u8)]
pub enum Denorm {
    /// They are kept.
    #[default]
    Preserve,
    /// They become zero of the same sign.
    Flush,
}

impl Denorm {
    /// Both choices.
    pub const ALL: [Self; 2] = [Self::Preserve, Self::Flush];
}

impl fmt::Display for Denorm {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(["preserve", "flush"][*self as usize])
    }
}

impl FromStr for Denorm {
    type Err = UnknownName;

    fn from_str(name: &str) -> Result<Self, UnknownName> {
        UnknownName::choose(name, "a denorm mode", &Self::ALL)
    }
}

/// The float controls of one width.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[repr(C)]
pub struct Mode {
    /// The direction in which results of this width round.
    pub rounding: Rounding,
    /// Whether operands and results of this width flush.
    pub denorm: Denorm,
}

impl Mode {
    /// All eight modes.
    pub fn all() -> impl Iterator<Item = Self> + Clone {
        Rounding::ALL.into_iter().flat_map(|rounding| Denorm::ALL.map(|denorm| Self { rounding, denorm }))
    }
}

impl fmt::Display for Mode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{} {}", self.rounding, self.denorm))
    }
}

/// The execution modes and decorations under which an instruction runs.
///
/// The default rounds to nearest even, keeps subnormals and lets integers wrap. An FPRoundingMode
/// decoration replaces the rounding of the result's width. bfloat16, float8 and the microscaling
/// types have no mode: they round to nearest even and keep subnormals.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[repr(C)]
pub struct Controls {
    /// The mode of 16-bit floats.
    pub f16: Mode,
    /// The mode of 32-bit floats.
    pub f32: Mode,
    /// The mode of 64-bit floats.
    pub f64: Mode,
    /// The NoSignedWrap decoration: signed overflow is undefined.
    pub no_signed_wrap: bool,
    /// The NoUnsignedWrap decoration: unsigned overflow is undefined.
    pub no_unsigned_wrap: bool,
    /// The SaturatedToLargestFloat8NormalConversionEXT decoration: a conversion to `f8e4m3` or
    /// `f8e5m2` gives the greatest finite value in place of an overflow.
    pub saturate: bool,
}

impl Controls {
    /// The same mode for every width.
    #[inline]
    pub fn uniform(rounding: Rounding, denorm: Denorm) -> Self {
        Mode { rounding, denorm }.into()
    }

    /// The mode that governs values of a type; the default one unless it is `f16`, `f32` or `f64`.
    #[inline]
    pub fn mode(mut self, ty: Scalar) -> Mode {
        self.mode_mut(ty).copied().unwrap_or_default()
    }

    /// The mode of `f16`, `f32` or `f64`, for changing.
    #[inline]
    pub fn mode_mut(&mut self, ty: Scalar) -> Option<&mut Mode> {
        match ty {
            Scalar::F16 => Some(&mut self.f16),
            Scalar::F32 => Some(&mut self.f32),
            Scalar::F64 => Some(&mut self.f64),
            _ => None,
        }
    }
}

impl From<Mode> for Controls {
    #[inline]
    fn from(mode: Mode) -> Self {
        Self { f16: mode, f32: mode, f64: mode, ..Self::default() }
    }
}
