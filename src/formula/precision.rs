//! What Vulkan says of an opcode's accuracy: what the build script hands to the judge.

use super::form::Form;

/// The kind of promise that Vulkan makes about a result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Precision {
    /// The exact value.
    Exact,
    /// The exact value rounded in the declared direction, or else either neighbour.
    Rounded,
    /// Within a distance of the exact value that [`Accuracy::bounds`] gives.
    Bounded,
    /// No further from the exact value than one of [`Accuracy::inherits`] may be.
    Inherited,
    /// Left to the implementation. The conformance tests treat it as inherited.
    Unlisted,
    /// Left to the implementation in so many words, so nothing outside its formula's range is surely wrong.
    Unspecified,
    /// Whatever the steps of its formula may give.
    Steps,
}

impl Precision {
    /// Whether it has an error bound, of its own or from a formula.
    pub fn has_tolerance(self) -> bool {
        self == Self::Bounded || self.has_formula()
    }

    /// Whether results are judged by a formula over other rows.
    pub fn has_formula(self) -> bool {
        matches!(self, Self::Inherited | Self::Unlisted | Self::Unspecified)
    }
}

/// The denorm modes that Vulkan requires an opcode to follow.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DenormRule {
    /// It never flushes, whatever is declared.
    NeverFlushes,
    /// Both modes.
    Both,
    /// Only DenormFlushToZero.
    Flush,
    /// Only DenormPreserve.
    Preserve,
    /// Neither mode.
    Neither,
}

/// A distance from the exact value.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Tolerance {
    /// `count + per_unit * |x|` ULP, where `x` is the first operand.
    Ulp { count: f64, per_unit: f64 },
    /// At most `2^log2`, or less than that if it is `exclusive`.
    Absolute { log2: i32, exclusive: bool },
}

/// The magnitudes of one operand for which a bound holds, both ends included.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Domain {
    /// The operand's index.
    pub operand: usize,
    /// Its name in the signature.
    pub name: &'static str,
    /// The least and the greatest magnitude.
    pub magnitudes: [f64; 2],
}

/// One line of Vulkan's precision tables.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Bound {
    /// How far off a result may be.
    pub tolerance: Tolerance,
    /// Where that holds, unless everywhere.
    pub domain: Option<Domain>,
}

/// A row's keys about allowed results. Each formula calls rows only, and its `text` is the formula.
#[derive(Clone, Copy, Debug)]
pub struct Accuracy {
    /// The kind of promise.
    pub precision: Precision,
    /// The denorm modes that it must follow.
    pub denorm: DenormRule,
    /// Whether SignedZeroInfNanPreserve covers it.
    pub preserves_specials: bool,
    /// Whether a formula may regroup and reorder a chain of it.
    pub associative: bool,
    /// The bounds for 16, 32 and 64 bits. The first whose domain holds applies; with none, no bound.
    pub bounds: [&'static [Bound]; 3],
    /// The equivalent formulas. They also stand for the row where another formula calls it.
    pub inherits: &'static [Form],
    /// Further values that it may give. A row with a tolerance has them only where `special` holds.
    pub choices: &'static [Form],
    /// Operands for which the result must be exact despite the error bound, such as 0 / y. Applies only if
    /// special values are preserved.
    pub special: Option<&'static Form>,
    /// Where the specifications disagree on whether it has a value.
    pub disputed: Option<&'static Form>,
    /// Where it is poison without the maintenance8 feature.
    pub maintenance8: Option<&'static Form>,
    /// The fields of a packed result, which are judged one by one.
    pub fields: Option<&'static Form>,
}
