//! The exact rewrites and the lowerings, written in the call syntax of the opcode table.

use std::sync::OnceLock;

use super::Lowering;
use crate::eval::Op;
use crate::formula::{self, Expr, ExprKind};
use crate::number::{Denorm, Mode, Rounding, Scalar, Value};

/// The types of a rule's variables, and for floats the modes under which it holds.
#[derive(Clone, Copy)]
pub(super) enum Domain {
    Bool,
    Integer,
    Float(fn(Mode) -> bool),
}

const ANY_FLOAT: Domain = Domain::Float(|_| true);
/// Under flush the left side turns a subnormal into zero.
const UNFLUSHED: Domain = Domain::Float(|mode| mode.denorm == Denorm::Preserve);
/// Toward negative infinity, +0 plus -0 is also -0.
const UNFLUSHED_SUM: Domain =
    Domain::Float(|mode| mode.denorm == Denorm::Preserve && mode.rounding != Rounding::Rtn);

/// The right side of a rewrite is a part of its left side or a literal, so a rewrite never adds code.
const REWRITES: &[(&str, &str, Domain)] = {
    use Domain::{Bool, Integer};
    &[
        ("FNegate(FNegate(x))", "x", UNFLUSHED),
        ("FMul(x, 1)", "x", UNFLUSHED),
        ("FMul(1, x)", "x", UNFLUSHED),
        ("FDiv(x, 1)", "x", UNFLUSHED),
        ("FAdd(x, -0)", "x", UNFLUSHED_SUM),
        ("FAdd(-0, x)", "x", UNFLUSHED_SUM),
        ("FSub(x, 0)", "x", UNFLUSHED_SUM),
        ("NMin(x, x)", "x", UNFLUSHED),
        ("NMax(x, x)", "x", UNFLUSHED),
        ("FMin(x, x)", "x", UNFLUSHED),
        ("FMax(x, x)", "x", UNFLUSHED),
        ("FAbs(FAbs(x))", "FAbs(x)", ANY_FLOAT),
        ("Floor(Floor(x))", "Floor(x)", ANY_FLOAT),
        ("Ceil(Ceil(x))", "Ceil(x)", ANY_FLOAT),
        ("Trunc(Trunc(x))", "Trunc(x)", ANY_FLOAT),
        ("NClamp(NClamp(x, lo, hi), lo, hi)", "NClamp(x, lo, hi)", ANY_FLOAT),
        ("SClamp(SClamp(x, lo, hi), lo, hi)", "SClamp(x, lo, hi)", Integer),
        ("UClamp(UClamp(x, lo, hi), lo, hi)", "UClamp(x, lo, hi)", Integer),
        ("SNegate(SNegate(x))", "x", Integer),
        ("Not(Not(x))", "x", Integer),
        ("SAbs(SAbs(x))", "SAbs(x)", Integer),
        ("IAdd(x, 0)", "x", Integer),
        ("IAdd(0, x)", "x", Integer),
        ("ISub(x, 0)", "x", Integer),
        ("ISub(x, x)", "0", Integer),
        ("ISub(IAdd(x, y), y)", "x", Integer),
        ("ISub(IAdd(x, y), x)", "y", Integer),
        ("IMul(x, 1)", "x", Integer),
        ("IMul(1, x)", "x", Integer),
        ("IMul(x, 0)", "0", Integer),
        ("IMul(0, x)", "0", Integer),
        ("UDiv(x, 1)", "x", Integer),
        ("SDiv(x, 1)", "x", Integer),
        ("UMod(x, 1)", "0", Integer),
        ("SMod(x, 1)", "0", Integer),
        ("SRem(x, 1)", "0", Integer),
        ("ShiftLeftLogical(x, 0)", "x", Integer),
        ("ShiftRightLogical(x, 0)", "x", Integer),
        ("ShiftRightArithmetic(x, 0)", "x", Integer),
        ("BitwiseOr(x, 0)", "x", Integer),
        ("BitwiseOr(0, x)", "x", Integer),
        ("BitwiseOr(x, -1)", "-1", Integer),
        ("BitwiseOr(-1, x)", "-1", Integer),
        ("BitwiseOr(x, x)", "x", Integer),
        ("BitwiseAnd(x, 0)", "0", Integer),
        ("BitwiseAnd(0, x)", "0", Integer),
        ("BitwiseAnd(x, -1)", "x", Integer),
        ("BitwiseAnd(-1, x)", "x", Integer),
        ("BitwiseAnd(x, x)", "x", Integer),
        ("BitwiseXor(x, 0)", "x", Integer),
        ("BitwiseXor(0, x)", "x", Integer),
        ("BitwiseXor(x, x)", "0", Integer),
        ("SMin(x, x)", "x", Integer),
        ("SMax(x, x)", "x", Integer),
        ("UMin(x, x)", "x", Integer),
        ("UMax(x, x)", "x", Integer),
        ("IEqual(x, x)", "true", Integer),
        ("INotEqual(x, x)", "false", Integer),
        ("ULessThan(x, 0)", "false", Integer),
        ("UGreaterThanEqual(x, 0)", "true", Integer),
        ("LogicalNot(LogicalNot(x))", "x", Bool),
        ("LogicalAnd(x, true)", "x", Bool),
        ("LogicalAnd(true, x)", "x", Bool),
        ("LogicalAnd(x, false)", "false", Bool),
        ("LogicalAnd(false, x)", "false", Bool),
        ("LogicalAnd(x, x)", "x", Bool),
        ("LogicalOr(x, false)", "x", Bool),
        ("LogicalOr(false, x)", "x", Bool),
        ("LogicalOr(x, true)", "true", Bool),
        ("LogicalOr(true, x)", "true", Bool),
        ("LogicalOr(x, x)", "x", Bool),
    ]
};

/// A lowering's left side is one call on variables. In angle brackets, `unsigned` and `opposite` are
/// the first variable's type with no sign and with the other signedness, and `result` is the result's.
const LOWERINGS: &[(Lowering, (&str, &str, Domain))] = {
    use {Domain::Integer, Lowering::*};
    &[
        (ClampAsMinMax, ("NClamp(x, lo, hi)", "NMin(NMax(x, lo), hi)", ANY_FLOAT)),
        (ClampAsMinMax, ("FClamp(x, lo, hi)", "FMin(FMax(x, lo), hi)", ANY_FLOAT)),
        (ClampAsMinMax, ("SClamp(x, lo, hi)", "SMin(SMax(x, lo), hi)", Integer)),
        (ClampAsMinMax, ("UClamp(x, lo, hi)", "UMin(UMax(x, lo), hi)", Integer)),
        (NegateAsComplement, ("SNegate(x)", "Bitcast<result>(IAdd(Not(Bitcast<unsigned>(x)), 1))", Integer)),
        (SameSignNot, ("Not<opposite>(x)", "Bitcast<opposite>(Not(x))", Integer)),
        (SRemAsDiv, ("SRem(a, b)", "ISub(a, IMul(b, SDiv(a, b)))", Integer)),
    ]
};

/// A claim that the folder relies on: wherever `left` is defined, `right` has the same bits, or both are NaN.
///
/// The folder applies it to scalars and to vectors. Signed integer types stand for both signs.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Rule {
    /// What is replaced, as a formula.
    pub left: String,
    /// What replaces it.
    pub right: String,
    /// The type of the variables.
    pub ty: Scalar,
    /// The modes of that type under which it is applied.
    pub modes: Vec<Mode>,
}

/// Every exact rewrite, once for each type.
pub fn rewrites() -> Vec<Rule> {
    REWRITES.iter().flat_map(instances).collect()
}

impl Lowering {
    /// What it replaces by what, once for each type. The two that only split vectors have no rules.
    pub fn rules(self) -> Vec<Rule> {
        LOWERINGS
            .iter()
            .filter(|(lowering, _)| *lowering == self)
            .flat_map(|(_, row)| instances(row))
            .collect()
    }

    pub(super) fn definitions(self) -> Vec<Definition> {
        LOWERINGS
            .iter()
            .filter(|(lowering, _)| *lowering == self)
            .map(|(_, row)| Definition::new(row))
            .collect()
    }
}

fn instances(
    &(left, right, domain): &(&'static str, &'static str, Domain),
) -> impl Iterator<Item = Rule> + use<> {
    let types =
        Scalar::ALL.into_iter().filter(move |&ty| domain.has(ty) && (ty.is_signed() || !ty.is_integer()));
    types.map(move |ty| {
        let unsigned = ty.signless().to_string();
        let concrete = |text: &str| {
            text.replace("unsigned", &unsigned)
                .replace("opposite", &unsigned)
                .replace("result", &ty.to_string())
        };
        let modes = match domain {
            Domain::Float(holds) => Mode::all().filter(|&mode| holds(mode)).collect(),
            _ => vec![Mode::default()],
        };
        Rule { left: concrete(left), right: concrete(right), ty, modes }
    })
}

impl Domain {
    pub fn has(self, ty: Scalar) -> bool {
        match self {
            Self::Bool => ty == Scalar::Bool,
            Self::Integer => ty.is_integer(),
            Self::Float(_) => ty.is_ieee(),
        }
    }
}

/// The most variables in a rule.
pub(super) const VARIABLES: usize = 3;

/// A type in angle brackets.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Target {
    Unsigned,
    Opposite,
    Result,
}

#[derive(PartialEq, Eq)]
pub(super) enum Term {
    Variable(usize),
    /// Its bits in each type, in the order of `Scalar::ALL`.
    Literal([u64; Scalar::ALL.len()]),
    Call {
        op: Op,
        to: Option<Target>,
        arguments: Vec<Term>,
    },
}

impl Term {
    /// Whether it is the literal with this type and these bits.
    #[inline]
    pub fn is_literal(&self, value: Option<(Scalar, u64)>) -> bool {
        matches!((self, value), (Self::Literal(bits), Some((ty, found))) if bits[ty as usize] == found)
    }
}

/// A rule in the form that the passes use.
pub(super) struct Definition {
    pub op: Op,
    pub left: Term,
    pub right: Term,
    pub domain: Domain,
}

/// The rewrites whose outermost call is `op`.
#[inline]
pub(super) fn rewrites_of(op: Op) -> &'static [Definition] {
    static BY_OP: [OnceLock<Vec<Definition>>; Op::ALL.len()] = [const { OnceLock::new() }; _];
    BY_OP[op as usize].get_or_init(|| {
        let is_about_op =
            |row: &&(&str, _, _)| row.0.strip_prefix(op.name()).is_some_and(|rest| rest.starts_with('('));
        REWRITES.iter().filter(is_about_op).map(Definition::new).collect()
    })
}

impl Definition {
    fn new(&(left, right, domain): &(&str, &str, Domain)) -> Self {
        let mut variables = Vec::new();
        let mut read =
            |text| term(formula::parse(text).expect("the rules are well formed"), domain, &mut variables);
        let (left, right) = (read(left), read(right));
        let Term::Call { op, .. } = left else { unreachable!("a rule's left side is a call") };
        Self { op, left, right, domain }
    }
}

fn term(expr: Expr, domain: Domain, variables: &mut Vec<String>) -> Term {
    match expr.kind {
        ExprKind::Name(name) => {
            Term::Variable(variables.iter().position(|known| *known == name).unwrap_or_else(|| {
                variables.push(name);
                variables.len() - 1
            }))
        }
        ExprKind::Literal(text) => Term::Literal(Scalar::ALL.map(|ty| {
            let signed = ty.with_sign(true);
            let is_possible =
                if matches!(&*text, "true" | "false") { ty == Scalar::Bool } else { domain.has(ty) };
            let value =
                is_possible.then(|| Value::parse(&text, signed.into()).expect("the rules' literals fit"));
            value.and_then(|value| value.component(0).ok()).unwrap_or(0)
        })),
        ExprKind::Call { name, to, arguments } => Term::Call {
            op: name.parse().expect("the rules name opcodes"),
            to: to.map(|to| match &*to {
                "unsigned" => Target::Unsigned,
                "opposite" => Target::Opposite,
                _ => Target::Result,
            }),
            arguments: arguments.into_iter().map(|argument| term(argument, domain, variables)).collect(),
        },
    }
}
