//! One signature of an opcode, with its checked formula: what the build script hands to the library.

use super::check::Node;
use super::pattern::{Pattern, ScalarKind};
use crate::number::{Type, Undefined};

/// What SPIR-V asks of the widths of the first operand and the result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Widths {
    /// Nothing.
    Free,
    /// Their components differ in width or in encoding.
    Different,
    /// The result's components are at least as wide.
    NotNarrower,
    /// Their components have the same width.
    Same,
    /// They have as many bits in all, and each of the wider components holds several of the others.
    Regrouped,
}

impl Widths {
    /// Whether the rule holds.
    #[inline]
    pub fn allow(self, operand: Type, result: Type) -> bool {
        let (from, to) = (operand.scalar().width() as usize, result.scalar().width() as usize);
        match self {
            Self::Free => true,
            Self::Different => operand.scalar().signless() != result.scalar().signless(),
            Self::NotNarrower => from <= to,
            Self::Same => from == to,
            Self::Regrouped => {
                from != to
                    && from.max(to).is_multiple_of(from.min(to))
                    && from * operand.components() == to * result.components()
            }
        }
    }

    /// The rule, as a clause to follow a signature.
    pub fn describe(self) -> &'static str {
        match self {
            Self::Free => "",
            Self::Different => ", and the widths differ, or else the encodings",
            Self::NotNarrower => ", and the result is at least as wide",
            Self::Same | Self::Regrouped => ", and both have as many bits",
        }
    }
}

/// How an opcode treats the float controls.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ControlPolicy {
    /// It rounds and flushes as they say.
    All,
    /// It flushes as they say, but always rounds to nearest.
    DenormOnly,
    /// It rounds to nearest and never flushes.
    Ignored,
    /// It only moves bits, so an operand that it does not select may be undefined.
    Move,
}

impl ControlPolicy {
    /// Whether the denorm modes apply.
    pub fn flushes(self) -> bool {
        matches!(self, Self::All | Self::DenormOnly)
    }
}

/// One signature of an opcode, with its checked formula.
#[derive(Clone, Copy, Debug)]
pub struct Form {
    /// The signature as the table spells it.
    pub text: &'static str,
    /// The operands' types. Those of a componentwise form have the size `S`.
    pub operands: &'static [Pattern],
    /// The results' types.
    pub results: &'static [Pattern],
    /// The type variables, in the order of their first use.
    pub variables: &'static [ScalarKind],
    /// A further rule on the types.
    pub widths: Widths,
    /// How it treats the float controls.
    pub controls: ControlPolicy,
    /// Whether the formula is over scalars and applies to each component. Such a formula calls
    /// primitives and the values of other componentwise forms; any other calls whole rows and shape
    /// functions.
    pub componentwise: bool,
    /// The formula. The first nodes are the operands. A componentwise one has a call of `flush` on
    /// each float operand and result that the denorm modes reach.
    pub nodes: &'static [Node],
    /// The node of each result.
    pub values: &'static [u16],
    /// The nodes that say when the results are undefined, by rank of their reasons.
    pub conditions: &'static [(Undefined, u16)],
}
