//! What the caller of `fold` chooses.

use std::{fmt, str::FromStr};

use crate::number::{Denorm, Element, Rounding, Scalar, UnknownName, Value};
use crate::spirv::Error;

/// What [`fold`](super::fold) does. By default it runs every [`Pass`] and nothing else.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Options {
    /// Specialization constants to fix.
    pub spec: Vec<Spec>,
    /// Whether to pass over constants and uniforms that the module lacks, as Vulkan does, instead of refusing them.
    pub ignore_absent: bool,
    /// Whether to fix the other specialization constants at their defaults.
    pub freeze: bool,
    /// Members of uniform and push-constant blocks to fix.
    pub uniforms: Vec<Uniform>,
    /// Whether to unroll loops also where the code grows: those with an `Unroll` hint, and small ones.
    pub unroll: bool,
    /// Whether to apply the [rewrites](super::fast_math_rewrites) that an instruction's fast-math flags permit.
    pub fast_math: bool,
    /// Driver workarounds to apply.
    pub lower: Vec<Lowering>,
    /// Float controls to add to every entry point. A later one overrides an earlier one.
    pub declare: Vec<Declaration>,
    /// Passes to leave out.
    pub skip: Vec<Pass>,
    /// Whether to describe every fold in [`Folded::notes`](super::Folded::notes).
    pub explain: bool,
}

/// A value for a specialization constant. It reads from `KEY=VALUE`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Spec {
    /// Which constant.
    pub key: SpecKey,
    /// Its value.
    pub value: SpecValue,
}

/// Names a specialization constant.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum SpecKey {
    /// Its SpecId.
    Id(u32),
    /// Its debug name.
    Name(String),
}

/// A specialization constant's value, which must fit its type.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum SpecValue {
    /// Its bits, zero-extended; 0 or 1 for a boolean.
    Bits(u64),
    /// Text for [`Value::parse`].
    Text(String),
    /// The bits of a value of this type. An integer's signedness may differ from the constant's.
    Typed(Scalar, u64),
    /// Its bytes in the host's order, as Vulkan takes them: as many as its type has, and a `VkBool32` for a boolean.
    Bytes(Vec<u8>),
}

/// The same as `VkSpecializationMapEntry`.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MapEntry {
    /// The SpecId.
    pub constant_id: u32,
    /// Where the value starts in the data.
    pub offset: u32,
    /// The number of its bytes.
    pub size: usize,
}

impl Spec {
    /// A value of a Rust type, such as `true`, `3u32` or `0.5f32`, for the constant with this SpecId.
    pub fn new<T: Element>(id: u32, value: T) -> Self
    where
        Value: From<T>,
    {
        let value = Value::from(value);
        Self {
            key: SpecKey::Id(id),
            value: SpecValue::Typed(value.ty().scalar(), value.component(0).unwrap_or(0)),
        }
    }

    /// The values in a `VkSpecializationInfo`. To pass over those that a module lacks, as Vulkan does, set
    /// [`Options::ignore_absent`].
    ///
    /// # Errors
    /// If an entry reaches past the data, or two have the same SpecId.
    pub fn from_vulkan(entries: &[MapEntry], data: &[u8]) -> Result<Vec<Self>, Error> {
        let mut seen = rustc_hash::FxHashSet::default();
        let spec = |&MapEntry { constant_id, offset, size }: &MapEntry| {
            let refuse =
                |cause| Error::Value { key: format!("specialization constant SpecId {constant_id}"), cause };
            let bytes =
                data.get(offset as usize..).filter(|rest| !rest.is_empty()).and_then(|rest| rest.get(..size));
            let bytes = bytes.ok_or_else(|| {
                refuse(format!(
                    "{size} bytes at offset {offset} are not within the {} of the data",
                    data.len()
                ))
            })?;
            match seen.insert(constant_id) {
                true => Ok(Self { key: SpecKey::Id(constant_id), value: SpecValue::Bytes(bytes.to_vec()) }),
                false => Err(refuse("it has two map entries".to_owned())),
            }
        };
        entries.iter().map(spec).collect()
    }
}

/// A value for a member of a uniform or push-constant block. It reads from `PLACE=VALUE`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Uniform {
    /// Which member.
    pub place: Place,
    /// Text for [`Value::parse`].
    pub value: String,
}

/// Names a scalar, vector or matrix in a uniform or push-constant block.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Place {
    /// By debug names: the block's or its variable's, and then members and indices, as in `Scene.lights[1].kind`.
    Name(String),
    /// By its offset in the push constants: `push+16`.
    Push(u32),
    /// By its offset in a uniform buffer: `0:2+16`.
    Binding {
        /// The descriptor set.
        set: u32,
        /// The binding.
        binding: u32,
        /// The offset in bytes.
        offset: u32,
    },
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Name(name) => write!(f, "`{name}`"),
            Self::Push(offset) => write!(f, "push+{offset}"),
            Self::Binding { set, binding, offset } => write!(f, "{set}:{binding}+{offset}"),
        }
    }
}

impl FromStr for Place {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let number = |text: &str| match text.trim().to_ascii_lowercase().strip_prefix("0x") {
            Some(digits) => u32::from_str_radix(digits, 16).ok(),
            None => text.trim().parse().ok(),
        };
        let by_offset = |block: &str, offset| match block.split_once(':') {
            Some((set, binding)) => {
                Some(Self::Binding { set: number(set)?, binding: number(binding)?, offset })
            }
            None => block.trim().eq_ignore_ascii_case("push").then_some(Self::Push(offset)),
        };
        let place = match text.trim().split_once('+') {
            Some((block, offset)) => number(offset).and_then(|offset| by_offset(block, offset)),
            None => Some(text.trim()).filter(|name| !name.is_empty()).map(|name| Self::Name(name.to_owned())),
        };
        place.ok_or_else(|| {
            Error::Option(format!("`{text}` is not BLOCK.MEMBER, push+OFFSET or SET:BINDING+OFFSET"))
        })
    }
}

impl FromStr for Uniform {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        match text.split_once('=').map(|(place, value)| (place, value.trim())) {
            Some((place, value)) if !value.is_empty() => {
                Ok(Self { place: place.parse()?, value: value.to_owned() })
            }
            _ => Err(Error::Option(format!("`{text}` is not PLACE=VALUE"))),
        }
    }
}

impl fmt::Display for SpecKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Id(id) => write!(f, "SpecId {id}"),
            Self::Name(name) => write!(f, "`{name}`"),
        }
    }
}

impl FromStr for Spec {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        match text.rsplit_once('=').map(|(key, value)| (key.trim(), value.trim())) {
            Some((key, value)) if !key.is_empty() && !value.is_empty() => Ok(Self {
                key: key.parse().map_or_else(|_| SpecKey::Name(key.to_owned()), SpecKey::Id),
                value: SpecValue::Text(value.to_owned()),
            }),
            _ => Err(Error::Option(format!("`{text}` is not ID=VALUE or NAME=VALUE"))),
        }
    }
}

/// Float controls to declare, in place of those that the module has.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Declaration {
    /// The float type. `None` stands for `f32` and every other float type in the module.
    pub ty: Option<Scalar>,
    /// The rounding mode. Vulkan has `Rte` and `Rtz`.
    pub rounding: Option<Rounding>,
    /// The treatment of subnormals.
    pub denorm: Option<Denorm>,
}

/// Declares an enum whose variants print as, and read from, their names on the command line.
macro_rules! named {
    ($(#[$doc:meta])* $name:ident, $what:literal { $($(#[$variant_doc:meta])* $variant:ident = $text:literal,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum $name {
            $($(#[$variant_doc])* $variant,)*
        }

        impl $name {
            /// All of them, in the order in which they run.
            pub const ALL: [Self; [$($text),*].len()] = [$(Self::$variant),*];
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad([$($text),*][*self as usize])
            }
        }

        impl FromStr for $name {
            type Err = UnknownName;

            fn from_str(name: &str) -> Result<Self, UnknownName> {
                UnknownName::choose(name, $what, &Self::ALL)
            }
        }
    };
}

named! {
    /// A pass that runs unless it is named in [`Options::skip`].
    Pass, "a pass" {
        /// Folds constants through instructions, phis, and function and private variables.
        Propagate = "propagate",
        /// Evaluates calls in their callers, and inlines them where the module gets smaller. It needs `CleanUp`.
        Inline = "inline",
        /// Runs and unrolls loops. It needs `Propagate` and `CleanUp`.
        RunLoops = "run-loops",
        /// Applies the exact [`rewrites`](super::rewrites), and looks through copies and composites.
        Rewrite = "rewrite",
        /// Removes decided branches, dead code and unused declarations, and merges blocks.
        CleanUp = "clean-up",
    }
}

named! {
    /// A workaround for a driver, applied if it is named in [`Options::lower`].
    Lowering, "a lowering" {
        /// A vector clamp becomes one scalar clamp per component.
        ScalarizeClamp = "scalarize-clamp",
        /// A clamp becomes `min(max(x, lo), hi)` of its own family.
        ClampAsMinMax = "clamp-as-min-max",
        /// A vector min or max becomes one scalar instruction per component.
        ScalarizeMinMax = "scalarize-min-max",
        /// `SNegate` becomes `Not` and an addition of 1, in an unsigned type.
        NegateAsComplement = "negate-as-complement",
        /// A `Not` that changes signedness becomes a `Not` and a `Bitcast`.
        SameSignNot = "same-sign-not",
        /// `SRem(a, b)` becomes `a - b * (a / b)`.
        SRemAsDiv = "srem-as-div",
    }
}
