//! Scalar, vector and matrix types.

use std::{fmt, num::NonZero, str::FromStr};

use super::format::{Format, Layout};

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

/// What the bits of a scalar are.
#[derive(Clone, Copy)]
enum Class {
    Bool,
    Unsigned(u32),
    Signed(u32),
    Float(Format),
}

const fn float(width: u32, precision: u32, layout: Layout, encoding: Option<u32>) -> Class {
    Class::Float(Format { width, precision, layout, encoding })
}

macro_rules! scalars {
    ($($(#[$doc:meta])* $variant:ident $name:literal = $class:expr;)*) => {
        /// The type of one component.
        ///
        /// Signedness decides how a value is read and printed. Evaluators take it from the opcode alone.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[non_exhaustive]
        #[repr(u8)]
        pub enum Scalar {
            $($(#[$doc])* $variant,)*
        }

        impl Scalar {
            /// Every scalar type.
            pub const ALL: [Self; [$($name),*].len()] = [$(Self::$variant),*];

            const NAMES: &[&str] = &[$($name),*];
            const CLASSES: &[Class] = &[$($class),*];
        }
    };
}

// The C API numbers the types in this order.
scalars! {
    /// A boolean, whose bits are 0 or 1.
    Bool "bool" = Class::Bool;
    /// An unsigned 8-bit integer.
    U8 "u8" = Class::Unsigned(8);
    /// A signed 8-bit integer.
    I8 "i8" = Class::Signed(8);
    /// An unsigned 16-bit integer.
    U16 "u16" = Class::Unsigned(16);
    /// A signed 16-bit integer.
    I16 "i16" = Class::Signed(16);
    /// An unsigned 32-bit integer.
    U32 "u32" = Class::Unsigned(32);
    /// A signed 32-bit integer.
    I32 "i32" = Class::Signed(32);
    /// An unsigned 64-bit integer.
    U64 "u64" = Class::Unsigned(64);
    /// A signed 64-bit integer.
    I64 "i64" = Class::Signed(64);
    /// IEEE 754 binary16.
    F16 "f16" = float(16, 11, Layout::Ieee, None);
    /// IEEE 754 binary32.
    F32 "f32" = float(32, 24, Layout::Ieee, None);
    /// IEEE 754 binary64.
    F64 "f64" = float(64, 53, Layout::Ieee, None);
    /// bfloat16: the upper half of an `f32`.
    BF16 "bf16" = float(16, 8, Layout::Ieee, Some(0));
    /// The 8-bit float that reaches 448, and has NaN but no infinity.
    F8E4M3 "f8e4m3" = float(8, 4, Layout::NanOnly, Some(4214));
    /// The 8-bit float that reaches 57344: the upper half of an `f16`.
    F8E5M2 "f8e5m2" = float(8, 3, Layout::Ieee, Some(4215));
    /// The 6-bit microscaling float that reaches 7.5.
    F6E2M3 "f6e2m3" = float(6, 4, Layout::Finite, Some(4223));
    /// The 6-bit microscaling float that reaches 28.
    F6E3M2 "f6e3m2" = float(6, 3, Layout::Finite, Some(4224));
    /// The 4-bit microscaling float, which reaches 6.
    F4E2M1 "f4e2m1" = float(4, 2, Layout::Finite, Some(4225));
    /// The scale of a microscaling block: a power of two from 2^-127 to 2^127, or NaN.
    F8E8M0 "f8e8m0" = float(8, 1, Layout::PowerOfTwo, Some(4226));
    /// The microscaling integer: a signed byte times 2^-6.
    MXInt8 "mxint8" = float(8, 7, Layout::FixedPoint, Some(4227));
}

impl Scalar {
    /// The IEEE 754 type of this many bits.
    #[inline]
    pub fn float(width: u32) -> Option<Self> {
        Self::from_float_type(width, None)
    }

    /// The type that `OpTypeFloat` declares with this width and, if it has one, this FP Encoding operand.
    #[inline]
    pub fn from_float_type(width: u32, encoding: Option<u32>) -> Option<Self> {
        Self::ALL.into_iter().find(|ty| ty.is_float() && ty.width() == width && ty.fp_encoding() == encoding)
    }

    /// The integer type of this many bits.
    #[inline]
    pub fn integer(width: u32, signed: bool) -> Option<Self> {
        Self::ALL.into_iter().find(|ty| ty.is_integer() && ty.width() == width && ty.is_signed() == signed)
    }

    /// The descriptor of a float type.
    #[inline(always)]
    pub(crate) const fn format(self) -> Option<Format> {
        match Self::CLASSES[self as usize] {
            Class::Float(format) => Some(format),
            _ => None,
        }
    }

    /// The FP Encoding operand of its `OpTypeFloat`. IEEE 754's types have none.
    #[inline]
    pub fn fp_encoding(self) -> Option<u32> {
        self.format()?.encoding
    }

    /// The number of bits in a value; 1 for `bool`.
    #[inline(always)]
    pub const fn width(self) -> u32 {
        const WIDTHS: &[u8; Scalar::ALL.len()] = &{
            let (mut widths, mut index) = ([0; _], 0);
            while index < Scalar::ALL.len() {
                widths[index] = match Scalar::CLASSES[index] {
                    Class::Bool => 1,
                    Class::Unsigned(width) | Class::Signed(width) | Class::Float(Format { width, .. }) => {
                        width as u8
                    }
                };
                index += 1;
            }
            widths
        };
        WIDTHS[self as usize] as u32
    }

    /// The number of bytes that a value takes in a slice.
    #[inline]
    pub const fn size(self) -> usize {
        self.width().div_ceil(8) as usize
    }

    /// Ones in every bit that a value uses.
    #[inline]
    pub const fn mask(self) -> u64 {
        const MASKS: &[u64; Scalar::ALL.len()] = &{
            let (mut masks, mut index) = ([0; _], 0);
            while index < Scalar::ALL.len() {
                masks[index] = u64::MAX >> (64 - Scalar::ALL[index].width());
                index += 1;
            }
            masks
        };
        MASKS[self as usize]
    }

    /// Whether this is a float of any format.
    #[inline]
    pub const fn is_float(self) -> bool {
        self as u8 >= Self::F16 as u8
    }

    /// Whether this is `f16`, `f32` or `f64`, the floats that have arithmetic and float controls.
    #[inline]
    pub const fn is_ieee(self) -> bool {
        matches!(self.format(), Some(Format { encoding: None, .. }))
    }

    /// Whether this is a float of another format than those: bfloat16, float8 or a microscaling type.
    #[inline]
    pub const fn is_narrow(self) -> bool {
        self.is_float() && !self.is_ieee()
    }

    /// Whether a conversion to this type may be decorated to saturate: `f8e4m3` and `f8e5m2`.
    #[inline]
    pub fn can_saturate(self) -> bool {
        self.format().is_some_and(Format::can_saturate)
    }

    /// Whether this is an integer of either signedness.
    #[inline]
    pub const fn is_integer(self) -> bool {
        !self.is_float() && !matches!(self, Self::Bool)
    }

    /// Whether this is a signed integer.
    #[inline]
    pub const fn is_signed(self) -> bool {
        matches!(Self::CLASSES[self as usize], Class::Signed(_))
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
    #[inline(always)]
    pub const fn signless(self) -> Self {
        const TWINS: &[Scalar; Scalar::ALL.len()] = &{
            let (mut twins, mut index) = (Scalar::ALL, 0);
            while index < twins.len() {
                twins[index] = Scalar::ALL[index - twins[index].is_signed() as usize];
                index += 1;
            }
            twins
        };
        TWINS[self as usize]
    }
}

impl fmt::Display for Scalar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(Self::NAMES[*self as usize])
    }
}

impl FromStr for Scalar {
    type Err = UnknownName;

    fn from_str(name: &str) -> Result<Self, UnknownName> {
        // NumPy and PyTorch spell `f32` as `float32`, with or without their own name before it.
        let lower = name.trim().to_ascii_lowercase();
        let bare = ["numpy.", "np.", "torch.", "ml_dtypes."]
            .iter()
            .find_map(|module| lower.strip_prefix(module))
            .unwrap_or(&lower);
        let narrow = [
            ("bfloat16", Self::BF16),
            ("float8_e4m3fn", Self::F8E4M3),
            ("float8_e5m2", Self::F8E5M2),
            ("float6_e2m3fn", Self::F6E2M3),
            ("float6_e3m2fn", Self::F6E3M2),
            ("float4_e2m1fn", Self::F4E2M1),
            ("float8_e8m0fnu", Self::F8E8M0),
        ];
        if let Some((_, ty)) = narrow.into_iter().find(|(known, _)| *known == bare) {
            return Ok(ty);
        }
        let short = [("float", 'f'), ("uint", 'u'), ("int", 'i')]
            .iter()
            .find_map(|(word, letter)| Some(format!("{letter}{}", bare.strip_prefix(word)?)));
        UnknownName::choose(short.as_deref().unwrap_or(bare), "a type", &Self::ALL)
            .map_err(|error| UnknownName { name: name.to_owned(), ..error })
    }
}

/// A scalar (`f32`), a vector (`f32x3`) or a matrix (`f32x3x2`: two columns of `f32x3`).
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Type(
    /// From the top: a byte for the scalar, two for the rows and one for the columns. As separate fields
    /// they would be stored one by one and loaded together, which stalls the CPU.
    NonZero<u32>,
);

impl Type {
    /// The most components that any type has.
    pub const MAX_COMPONENTS: usize = 16;

    /// The type with this shape: a vector of up to 16 components, or a matrix of 2 by 2 to 4 by 4.
    /// Longer vectors are for [`evaluate_long`](crate::eval::evaluate_long).
    #[inline]
    pub const fn new(scalar: Scalar, rows: usize, columns: usize) -> Option<Self> {
        if rows <= Self::MAX_COMPONENTS { Self::of_any_length(scalar, rows, columns) } else { None }
    }

    /// The same for vectors that may be too long for a [`Value`](super::Value).
    #[inline]
    pub(crate) const fn of_any_length(scalar: Scalar, rows: usize, columns: usize) -> Option<Self> {
        match (rows, columns) {
            (1..=0xffff, 1) | (2..=4, 2..=4) => Some(Self::pack(scalar, (rows << 8 | columns) as u32)),
            _ => None,
        }
    }

    #[inline(always)]
    const fn pack(scalar: Scalar, shape: u32) -> Self {
        // SAFETY: every caller gives a shape with at least one column.
        Self(unsafe { NonZero::new_unchecked((scalar as u32) << 24 | shape) })
    }

    /// The type of each component.
    #[inline]
    pub const fn scalar(self) -> Scalar {
        // SAFETY: `pack` put a `Scalar` in this byte.
        unsafe { std::mem::transmute::<u8, Scalar>((self.0.get() >> 24) as u8) }
    }

    /// The length of a vector or of a matrix's column; 1 for a scalar.
    #[inline]
    pub const fn rows(self) -> usize {
        (self.0.get() >> 8 & 0xffff) as usize
    }

    /// The number of a matrix's columns; 1 for a scalar or vector.
    #[inline]
    pub const fn columns(self) -> usize {
        (self.0.get() & 0xff) as usize
    }

    /// The number of scalars in a value.
    #[inline]
    pub const fn components(self) -> usize {
        self.rows() * self.columns()
    }

    /// The same shape, unsigned if its components are signed integers.
    #[inline]
    pub const fn signless(self) -> Self {
        self.with_scalar(self.scalar().signless())
    }

    /// The same shape with other components.
    #[inline]
    pub const fn with_scalar(self, scalar: Scalar) -> Self {
        Self::pack(scalar, self.0.get() & 0xff_ffff)
    }
}

impl From<Scalar> for Type {
    #[inline]
    fn from(scalar: Scalar) -> Self {
        Self::pack(scalar, 1 << 8 | 1)
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.scalar(), self.rows(), self.columns()) {
            (scalar, 1, _) => fmt::Display::fmt(&scalar, f),
            (scalar, rows, 1) => f.pad(&format!("{scalar}x{rows}")),
            (scalar, rows, columns) => f.pad(&format!("{scalar}x{rows}x{columns}")),
        }
    }
}

impl fmt::Debug for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl FromStr for Type {
    type Err = UnknownName;

    fn from_str(name: &str) -> Result<Self, UnknownName> {
        // The x in `mxint8` separates nothing.
        let end =
            name.match_indices(['x', 'X']).map(|found| found.0).find(|&at| !name[..at].ends_with(['m', 'M']));
        let (scalar, sizes) = name.split_at(end.unwrap_or(name.len()));
        let (scalar, mut parts) = (scalar.parse()?, sizes.splitn(3, ['x', 'X']).skip(1));
        let mut size = || parts.next().map_or(1, |size| size.parse().unwrap_or(0));
        Self::new(scalar, size(), size()).ok_or_else(|| UnknownName {
            name: name.to_owned(),
            expected: "a type: a vector is f32x2 to f32x16, a matrix f32x2x2 to f32x4x4".to_owned(),
        })
    }
}
