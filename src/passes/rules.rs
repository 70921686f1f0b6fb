//! The rewrites and the lowerings of `rules.toml`, which the build script has checked.

use std::ops::Range;

use ::spirv::FPFastMathMode;

use super::Lowering;
use crate::eval::Op;
use crate::number::{Denorm, Mode, Rounding, Scalar};

include!(concat!(env!("OUT_DIR"), "/rules.rs"));

/// The number of variables that a row may have.
pub(super) const VARIABLES: usize = 6;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Types {
    Bool,
    Integer,
    Float,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Modes {
    Any,
    Preserve,
    PreserveNotRtn,
}

/// The type in a call's angle brackets.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum To {
    Same,
    Unsigned,
    Opposite,
    Result,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Literal {
    Zero,
    One,
    NegativeZero,
    MinusOne,
}

#[derive(PartialEq, Eq)]
pub(super) enum Term {
    Variable(usize),
    /// A variable that matches only a constant whose components are equal.
    Constant(usize),
    Literal(Literal),
    Call(Op, To, &'static [Term]),
}

pub(super) struct Row {
    pub op: Op,
    pub left: Term,
    pub right: Term,
    pub condition: Option<Term>,
    /// The two sides and the condition.
    text: [&'static str; 3],
    pub types: Types,
    pub modes: Modes,
    pub fast_math: FPFastMathMode,
    pub lowering: Option<Lowering>,
}

impl Types {
    #[inline]
    pub fn has(self, ty: Scalar) -> bool {
        match self {
            Self::Bool => ty == Scalar::Bool,
            Self::Integer => ty.is_integer(),
            Self::Float => matches!(ty, Scalar::F16 | Scalar::F32 | Scalar::F64),
        }
    }
}

impl Modes {
    pub fn has(self, mode: Mode) -> bool {
        self == Self::Any
            || mode.denorm == Denorm::Preserve && (self == Self::Preserve || mode.rounding != Rounding::Rtn)
    }
}

impl Literal {
    #[inline]
    pub fn bits(self, ty: Scalar) -> u64 {
        let sign = if ty.is_float() { ty.mask() ^ ty.mask() >> 1 } else { 0 };
        let one = match ty {
            Scalar::F16 => half::f16::ONE.to_bits().into(),
            Scalar::F32 => 1f32.to_bits().into(),
            Scalar::F64 => 1f64.to_bits(),
            _ => 1,
        };
        match self {
            Self::Zero => 0,
            Self::One => one,
            Self::NegativeZero => sign,
            Self::MinusOne if sign != 0 => sign | one,
            Self::MinusOne => ty.mask(),
        }
    }
}

/// For each opcode: where its rows are, and whether the order of its operands does not matter.
static BY_OP: [(Range<u8>, bool); Op::ALL.len()] = {
    let (mut table, mut index) = ([const { (0..0, false) }; Op::ALL.len()], 0);
    while index < ROWS.len() {
        let rows = &mut table[ROWS[index].op as usize].0;
        (rows.start, rows.end) = (if rows.end == 0 { index as u8 } else { rows.start }, index as u8 + 1);
        index += 1;
    }
    assert!(index < 256);
    index = 0;
    while index < COMMUTATIVE.len() {
        table[COMMUTATIVE[index] as usize].1 = true;
        index += 1;
    }
    table
};

/// What an operand is, or has to be to match a term, as a set of bits. It rules out most rows at a glance.
pub(super) mod traits {
    use super::{Literal, Op};

    /// Every operand has this one.
    pub const ANY: u32 = 1;
    pub const CONSTANT: u32 = 2;
    /// The first two operands are the same.
    pub const SAME: u32 = 4;

    pub const fn literal(literal: Literal) -> u32 {
        8 << literal as u32
    }

    pub const fn result_of(op: Op) -> u32 {
        128 << (op as u32 % 25)
    }
}

/// For each row, the traits that its first two operands need, in the low and the high half.
static NEEDS: [u64; ROWS.len()] = {
    let (mut needs, mut index) = ([0; ROWS.len()], 0);
    while index < 2 * ROWS.len() {
        let Term::Call(_, _, arguments) = &ROWS[index / 2].left else { panic!("a left side is a call") };
        if index % 2 < arguments.len() {
            let own = match (&arguments[index % 2], arguments) {
                (_, [Term::Variable(a), Term::Variable(b), ..]) if *a == *b => traits::SAME,
                (Term::Variable(_), _) => 0,
                (Term::Constant(_), _) => traits::CONSTANT,
                (Term::Literal(literal), _) => traits::literal(*literal),
                (Term::Call(op, ..), _) => traits::result_of(*op),
            };
            needs[index / 2] |= (own as u64) << (32 * (index % 2));
        }
        index += 1;
    }
    needs
};

/// For each opcode, the rarest of the traits that each of its rewrites needs.
static KEYS: [u32; Op::ALL.len()] = {
    let (mut keys, mut index) = ([0; Op::ALL.len()], 0);
    while index < ROWS.len() {
        if ROWS[index].lowering.is_none() {
            let needs = NEEDS[index] as u32 | (NEEDS[index] >> 32) as u32;
            keys[ROWS[index].op as usize] |= if needs == 0 { traits::ANY } else { 1 << needs.ilog2() };
        }
        index += 1;
    }
    keys
};

/// No rewrite of `op` applies unless one of its first two operands has one of these traits.
#[inline]
pub(super) fn keys_of(op: Op) -> u32 {
    KEYS[op as usize]
}

/// The rows whose outermost call is `op`, and whose first two operands may have these traits.
#[inline]
pub(super) fn candidates(op: Op, [a, b]: [u32; 2]) -> impl Iterator<Item = &'static Row> {
    let (rows, commutes) = BY_OP[op as usize].clone();
    let (rows, lacks) = (rows.start.into()..rows.end.into(), !(u64::from(a) | u64::from(b) << 32));
    let swapped = if commutes { lacks.rotate_left(32) } else { lacks };
    let fitting = NEEDS[rows.clone()].iter().zip(&ROWS[rows]);
    fitting.filter(move |(needs, _)| *needs & lacks == 0 || *needs & swapped == 0).map(|(_, row)| row)
}

/// The rows whose outermost call is `op`.
#[inline]
pub(super) fn rows_of(op: Op) -> &'static [Row] {
    let rows = &BY_OP[op as usize].0;
    &ROWS[rows.start.into()..rows.end.into()]
}

/// Whether the order of an operation's two operands does not matter.
#[inline]
pub(super) fn commutes(op: Op) -> bool {
    BY_OP[op as usize].1
}

/// A claim that the folder relies on: wherever `left` is defined and `condition` holds, `right` has the same bits,
/// or both are NaN.
///
/// The folder applies it to scalars and to vectors. Signed integer types stand for both signs. The variables `a`
/// and `b` stand for constants, and `c` is a boolean.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Rule {
    /// What is replaced, as a formula.
    pub left: String,
    /// What replaces it.
    pub right: String,
    /// What the constants have to meet.
    pub condition: Option<String>,
    /// The type of the variables.
    pub ty: Scalar,
    /// The modes of that type under which it is applied.
    pub modes: Vec<Mode>,
    /// Whether it takes NaNs and infinities not to occur, as `NotNaN` and `NotInf` allow.
    pub needs_finite: bool,
    /// Whether it may change the sign of a zero, as `NSZ` allows.
    pub needs_unsigned_zeros: bool,
}

/// Every exact rewrite, once for each type.
pub fn rewrites() -> Vec<Rule> {
    ROWS.iter()
        .filter(|row| row.lowering.is_none() && row.fast_math.is_empty())
        .flat_map(Row::instances)
        .collect()
}

/// The rewrites that [`Options::fast_math`](super::Options::fast_math) adds, once for each type.
pub fn fast_math_rewrites() -> Vec<Rule> {
    ROWS.iter().filter(|row| !row.fast_math.is_empty()).flat_map(Row::instances).collect()
}

/// The opcodes whose two operands the folder takes in either order.
pub fn commutative_ops() -> &'static [Op] {
    COMMUTATIVE
}

impl Lowering {
    /// What it replaces by what, once for each type. The two that only split vectors have no rules.
    pub fn rules(self) -> Vec<Rule> {
        ROWS.iter().filter(|row| row.lowering == Some(self)).flat_map(Row::instances).collect()
    }
}

impl Row {
    fn instances(&self) -> impl Iterator<Item = Rule> {
        let types =
            Scalar::ALL.into_iter().filter(|&ty| self.types.has(ty) && (ty.is_signed() || !ty.is_integer()));
        types.map(|ty| {
            let unsigned = ty.signless().to_string();
            let [left, right, condition] = self.text.map(|text| {
                text.replace("unsigned", &unsigned)
                    .replace("opposite", &unsigned)
                    .replace("result", &ty.to_string())
            });
            let modes = match self.types {
                Types::Float => Mode::all().filter(|&mode| self.modes.has(mode)).collect(),
                _ => vec![Mode::default()],
            };
            Rule {
                left,
                right,
                condition: Some(condition).filter(|condition| !condition.is_empty()),
                ty,
                modes,
                needs_finite: self.fast_math.contains(FPFastMathMode::NOT_NAN),
                needs_unsigned_zeros: self.fast_math.contains(FPFastMathMode::NSZ),
            }
        })
    }
}
