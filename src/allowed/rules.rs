//! What a shader declared, and whose error bounds apply.

use std::{fmt, str::FromStr};

use crate::number::{Controls, Denorm, Mode, Rounding, Scalar, UnknownName};

/// Which instructions must preserve NaN, infinity and -0.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Specials {
    /// None, which is Vulkan's default.
    #[default]
    Any,
    /// SignedZeroInfNanPreserve: the instructions that Vulkan lists for it respect them.
    Preserve,
    /// float_controls2 with no fast-math flag: every instruction respects them.
    Strict,
}

impl Specials {
    /// Every choice, the loosest first.
    pub const ALL: [Self; 3] = [Self::Any, Self::Preserve, Self::Strict];
}

impl fmt::Display for Specials {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(["any", "preserve", "strict"][*self as usize])
    }
}

impl FromStr for Specials {
    type Err = UnknownName;

    fn from_str(name: &str) -> Result<Self, UnknownName> {
        UnknownName::choose(name, "a rule for special values", &Self::ALL)
    }
}

/// Whose error bounds apply.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Standard {
    /// The specification's own.
    #[default]
    Specification,
    /// The conformance tests': the ends of a bound round outward, and f64 has ULPs of its own.
    Cts,
}

impl fmt::Display for Standard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(["specification", "cts"][*self as usize])
    }
}

impl FromStr for Standard {
    type Err = UnknownName;

    fn from_str(name: &str) -> Result<Self, UnknownName> {
        UnknownName::choose(name, "a standard", &[Self::Specification, Self::Cts])
    }
}

/// The execution modes that an entry point declares for one width. The default declares none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Declared {
    /// Without one, a correctly rounded result may be either neighbour of the exact value.
    pub rounding: Option<Rounding>,
    /// Without one, any subnormal operand or result may be flushed or kept.
    pub denorm: Option<Denorm>,
    /// Which instructions must preserve NaN, infinity and -0.
    pub specials: Specials,
}

/// Everything besides its operands that decides which results an instruction may give.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Rules {
    /// The modes of 16-bit floats.
    pub f16: Declared,
    /// The modes of 32-bit floats.
    pub f32: Declared,
    /// The modes of 64-bit floats.
    pub f64: Declared,
    /// Whose error bounds apply.
    pub standard: Standard,
    /// The maintenance8 feature, which defines signed remainders of negative operands.
    pub maintenance8: bool,
    /// The NoSignedWrap decoration.
    pub no_signed_wrap: bool,
    /// The NoUnsignedWrap decoration.
    pub no_unsigned_wrap: bool,
    /// The SaturatedToLargestFloat8NormalConversionEXT decoration.
    pub saturate: bool,
    /// The RelaxedPrecision decoration, under which the modes of 32-bit floats do not apply.
    pub relaxed: bool,
}

impl Rules {
    /// The modes that govern values of a type; none unless it is `f16`, `f32` or `f64`.
    pub fn declared(mut self, ty: Scalar) -> Declared {
        self.declared_mut(ty).copied().unwrap_or_default()
    }

    /// The modes of a float type, for changing.
    pub fn declared_mut(&mut self, ty: Scalar) -> Option<&mut Declared> {
        match ty {
            Scalar::F16 => Some(&mut self.f16),
            Scalar::F32 => Some(&mut self.f32),
            Scalar::F64 => Some(&mut self.f64),
            _ => None,
        }
    }

    /// The controls under which floatfold itself evaluates such an instruction.
    pub fn controls(self) -> Controls {
        let [f16, f32, f64] = [self.f16, self.f32, self.f64].map(|declared| Mode {
            rounding: declared.rounding.unwrap_or_default(),
            denorm: declared.denorm.unwrap_or_default(),
        });
        Controls {
            f16,
            f32,
            f64,
            no_signed_wrap: self.no_signed_wrap,
            no_unsigned_wrap: self.no_unsigned_wrap,
            saturate: self.saturate,
        }
    }
}

impl From<Declared> for Rules {
    /// The same modes for every width.
    fn from(declared: Declared) -> Self {
        Self { f16: declared, f32: declared, f64: declared, ..Self::default() }
    }
}
