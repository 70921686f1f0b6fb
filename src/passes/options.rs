//! What the caller of `fold` chooses.

use std::{fmt, str::FromStr};

use crate::number::{Denorm, Rounding, Scalar, UnknownName};
use crate::spirv::Error;

/// What [`fold`](super::fold) does. By default it runs every [`Pass`] and nothing else.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Options {
    /// Specialization constants to fix.
    pub spec: Vec<Spec>,
    /// Whether to pass over those that the module lacks, as Vulkan does, instead of refusing them.
    pub ignore_absent: bool,
    /// Whether to fix the other specialization constants at their defaults.
    pub freeze: bool,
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
    /// Text for [`Value::parse`](crate::number::Value::parse).
    Text(String),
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
        /// Folds constants through instructions, phis and local variables.
        Propagate = "propagate",
        /// Runs loops whose inputs are all constant. It is part of `Propagate`.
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
