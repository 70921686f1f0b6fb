//! The opcodes, and what the table says of each.

use std::{fmt, str::FromStr};

pub use generated::Op;
pub(crate) use generated::{MAX_NODES, Shape};

use super::Signature;
use super::record::Recorder;
use crate::formula::check::{Literal, Source};
use crate::formula::form::{ControlPolicy, Form};
use crate::formula::precision::Accuracy;
use crate::number::{Scalar, Undefined, UnknownName};

#[allow(clippy::approx_constant, reason = "the table spells its constants out")]
mod generated {
    use super::Encoding;
    use crate::formula::check::Literal::{Nearest, Saturates, WidthOf, Word};
    use crate::formula::check::{Callee, Node, Source};
    use crate::formula::form::{ControlPolicy, Form, Widths};
    use crate::formula::pattern::Pattern;
    use crate::formula::pattern::ScalarKind::{AnyOf, Exactly};
    use crate::formula::pattern::Size::{Count, Varying};
    use crate::formula::precision::Tolerance::{Absolute, Ulp};
    use crate::formula::precision::{Accuracy, Bound, DenormRule, Domain, Precision};
    use crate::number::Scalar::*;
    use crate::number::Undefined;

    include!(concat!(env!("OUT_DIR"), "/rows.rs"));
}

/// An opcode's number in a module.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Encoding {
    /// A core instruction.
    Core(u16),
    /// An instruction of GLSL.std.450, which `OpExtInst` carries.
    Glsl(u16),
}

impl Encoding {
    /// Its place in a table of both sets.
    #[inline]
    const fn slot(self) -> usize {
        match self {
            Self::Core(number) => 2 * number as usize,
            Self::Glsl(number) => 2 * number as usize + 1,
        }
    }
}

impl fmt::Display for Encoding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&match self {
            Self::Core(number) => format!("core {number}"),
            Self::Glsl(number) => format!("glsl {number}"),
        })
    }
}

/// Which float controls can change a result.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Affected {
    /// Some step rounds in the declared direction.
    pub rounding: bool,
    /// Some operand or result flushes.
    pub denorm: bool,
}

impl fmt::Display for Affected {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match (self.rounding, self.denorm) {
            (true, true) => "rounding, denorm",
            (true, false) => "rounding",
            (false, true) => "denorm",
            (false, false) => "none",
        })
    }
}

pub(crate) struct Row {
    name: &'static str,
    encoding: Encoding,
    pub controls: ControlPolicy,
    stores: bool,
    /// Whether a module may declare the second result with 16 bits.
    pub short_exponent: bool,
    /// The index of the operand from which on a module has literals and not ids.
    pub first_literal: Option<usize>,
    definition: &'static str,
    pub forms: &'static [Form],
    pub allowed: Accuracy,
}

impl Op {
    #[inline]
    pub(crate) fn row(self) -> &'static Row {
        &generated::ROWS[self as usize]
    }

    /// The opcode with this number, if it is in the table.
    #[inline]
    pub const fn from_encoding(encoding: Encoding) -> Option<Self> {
        const SLOTS: usize = {
            let (mut slots, mut index) = (0, 0);
            while index < Op::ALL.len() {
                let slot = generated::ROWS[index].encoding.slot();
                (slots, index) = (if slot < slots { slots } else { slot + 1 }, index + 1);
            }
            slots
        };
        static BY_SLOT: [Option<Op>; SLOTS] = {
            let (mut table, mut index) = ([None; SLOTS], 0);
            while index < Op::ALL.len() {
                table[generated::ROWS[index].encoding.slot()] = Some(Op::ALL[index]);
                index += 1;
            }
            table
        };
        if encoding.slot() < SLOTS { BY_SLOT[encoding.slot()] } else { None }
    }

    /// The specification's name, without `Op`.
    pub fn name(self) -> &'static str {
        self.row().name
    }

    /// Its number in a module.
    #[inline]
    pub fn encoding(self) -> Encoding {
        self.row().encoding
    }

    /// Whether it applies to scalars, and to each component of vectors.
    #[inline]
    pub fn is_componentwise(self) -> bool {
        self.row().forms[0].componentwise
    }

    /// Whether it only moves components, without reading them as numbers.
    #[inline]
    pub fn is_move(self) -> bool {
        self.row().controls == ControlPolicy::Move
    }

    /// Whether the instruction stores its second result through a last, pointer operand. It is
    /// evaluated without that operand.
    #[inline]
    pub fn stores_second_result(self) -> bool {
        self.row().stores
    }

    /// Its signatures as the table spells them, such as `(x: F, y: F) -> F`.
    pub fn forms(self) -> impl Iterator<Item = &'static str> {
        self.row().forms.iter().map(|form| form.text)
    }

    /// The formula of its first form, as the table spells it.
    pub fn definition(self) -> &'static str {
        self.row().definition
    }

    /// Each reason for which it may leave a result undefined although its operands are defined.
    pub fn undefined_cases(self) -> impl Iterator<Item = Undefined> {
        self.row().forms[0].conditions.iter().map(|condition| condition.0)
    }

    /// Whether it converts a number to a float of the result's type. These are the rows that read the saturation decoration.
    pub(crate) fn converts_to_float(self) -> bool {
        self.row().forms[0].nodes.iter().any(|node| node.source == Source::Constant(Literal::Saturates))
    }

    /// Whether it rounds f32 operands to f16 on the way to a result of another type.
    #[cfg(feature = "sweep")]
    pub(crate) fn rounds_through_f16(self) -> bool {
        use crate::formula::pattern::ScalarKind::Exactly;
        let Form { operands, nodes, .. } = self.row().forms[0];
        operands[0].kind == Exactly(Scalar::F32)
            && nodes.iter().any(|node| node.ty.kind == Exactly(Scalar::F16))
    }

    /// Whether it may be decorated to saturate when it gives this type: whether it is a conversion to a float8.
    pub fn can_saturate(self, result: Scalar) -> bool {
        result.can_saturate() && self.converts_to_float()
    }

    /// Which float controls can change its result on some types.
    pub fn affected(self) -> Affected {
        // The first signature has the IEEE types, which the rows treat alike.
        self.signatures().first().map(|signature| self.is_affected_by(signature)).unwrap_or_default()
    }

    /// Which float controls can change its result on these types. None can if it does not take them.
    pub fn is_affected_by(self, signature: &Signature) -> Affected {
        let Ok(instance) =
            self.instantiate(signature.operands.iter().copied(), signature.results.first().copied())
        else {
            return Affected::default();
        };
        let mut recorder = Recorder::default();
        recorder.instruction(&instance, &signature.operands, Recorder::NON_DEFAULT);
        recorder.affected()
    }
}

impl fmt::Display for Op {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for Op {
    type Err = UnknownName;

    /// Reads a name in any letter case, with or without `Op`. The error suggests a near one.
    fn from_str(name: &str) -> Result<Self, UnknownName> {
        let name = name.trim();
        let bare = name
            .split_at_checked(2)
            .filter(|(start, _)| start.eq_ignore_ascii_case("op"))
            .map_or(name, |parts| parts.1);
        let all = || Self::ALL.iter().copied();
        all().find(|op| op.name().eq_ignore_ascii_case(bare)).ok_or_else(|| {
            let typed: String = bare.to_ascii_lowercase().chars().take(40).collect();
            let distance = |op: &Self| strsim::osa_distance(&op.name().to_ascii_lowercase(), &typed);
            let expected = match all().min_by_key(distance).filter(|op| distance(op) <= 1 + typed.len() / 4) {
                Some(near) => format!("an opcode that floatfold evaluates; did you mean {near}?"),
                None => "an opcode that floatfold evaluates".to_owned(),
            };
            UnknownName { name: name.to_owned(), expected }
        })
    }
}

#[cfg(all(test, feature = "sweep"))]
#[test]
fn the_rows_say_which_opcodes_convert() {
    let those = |is: fn(Op) -> bool| Vec::from_iter(Op::ALL.iter().copied().filter(|&op| is(op)));
    assert_eq!(those(Op::converts_to_float), [Op::FConvert, Op::ConvertSToF, Op::ConvertUToF]);
    assert_eq!(those(Op::rounds_through_f16), [Op::QuantizeToF16, Op::PackHalf2x16]);
}
