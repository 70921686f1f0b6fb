//! Why a module is refused.

use std::fmt;

/// Why a module cannot be read or folded.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The input is something else; the text says what.
    #[error("not a SPIR-V module: {0}")]
    NotSpirv(&'static str),
    /// The module ends too early; the text says where.
    #[error("the module is truncated: {0}")]
    Truncated(String),
    /// An instruction breaks a rule of SPIR-V, as it stands or once it is specialized.
    #[error("{instruction} at word {word}: {cause}")]
    Invalid {
        /// Its offset in the module, in words.
        word: usize,
        /// Its opcode and result id.
        instruction: String,
        /// The rule that it breaks.
        cause: String,
    },
    /// The module is past a limit.
    #[error("the module is past the limit of {0}")]
    TooLarge(Limit),
    /// The module has the Kernel capability.
    #[error("this is an OpenCL kernel, whose float rules differ; only shaders are folded")]
    Kernel,
    /// A specialization constant was given a value, and the module lacks it.
    #[error("the module has no specialization constant {key}; it has {}", list(present))]
    AbsentConstant {
        /// How it was named.
        key: String,
        /// The SpecId of each that the module has, with its debug name.
        present: Vec<(u32, Option<String>)>,
    },
    /// A member of a uniform or push-constant block was given a value, and the module lacks it.
    #[error("the module has no uniform or push constant {place}; {cause}")]
    AbsentUniform {
        /// How it was named.
        place: String,
        /// What the module has instead.
        cause: String,
    },
    /// A value does not fit the specialization constant or the uniform that it is for.
    #[error("{key}: {cause}")]
    Value {
        /// What it is for.
        key: String,
        /// What is wrong with it.
        cause: String,
    },
    /// An option does not fit the module; the text says why.
    #[error("{0}")]
    Option(String),
}

fn list(constants: &[(u32, Option<String>)]) -> String {
    let describe = |(spec_id, name): &(u32, Option<String>)| match name {
        Some(name) => format!("{spec_id} ({})", name.escape_debug()),
        None => spec_id.to_string(),
    };
    let first = Vec::from_iter(constants.iter().take(20).map(describe)).join(", ");
    match constants.len() {
        0 => "none".to_owned(),
        1..=20 => first,
        _ => first + ", and more",
    }
}

/// What a module can have too much of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Limit {
    /// Its size in bytes.
    Size,
    /// The id bound in its header.
    IdBound,
    /// Arrays and structs inside each other.
    TypeNesting,
    /// Selections and loops inside each other.
    ControlNesting,
    /// Decorations applied through decoration groups.
    GroupDecorations,
    /// The bytes of its reflection, which lists each member of each struct in each block.
    Reflection,
}

impl Limit {
    /// The most that is accepted.
    pub const fn value(self) -> usize {
        match self {
            Self::Size => 256 << 20,
            Self::IdBound => 4_194_303,
            Self::TypeNesting => 255,
            Self::ControlNesting => 4096,
            Self::GroupDecorations => 100_000,
            Self::Reflection => 64 << 20,
        }
    }

    pub(crate) fn check(self, amount: usize) -> Result<(), Error> {
        if amount > self.value() { Err(Error::TooLarge(self)) } else { Ok(()) }
    }
}

impl fmt::Display for Limit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let unit = match self {
            Self::Size => "bytes",
            Self::IdBound => "for the id bound",
            Self::TypeNesting => "nested types",
            Self::ControlNesting => "nested selections and loops",
            Self::GroupDecorations => "decorations applied through groups",
            Self::Reflection => "bytes of reflection",
        };
        write!(f, "{} {unit}", self.value())
    }
}
