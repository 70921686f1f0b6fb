//! Reads a rule, checks its types, and runs it under a reading.

use super::modes::{Under, WIDTHS, combinations};
use super::{Claim, Ignored};
use crate::eval::signature::Instance;
use crate::eval::walk::{Reading, Walk};
use crate::eval::{Affected, Op, TypeError};
use crate::formula::check::{Callee, Checker, Function, Literal, Node, Scope, Source};
use crate::formula::pattern::{Kind, Pattern};
use crate::formula::{Expr, ExprKind, FormulaError, Parser};
use crate::number::{Controls, Mode, Scalar, Type, Undefined, Value};

/// The most variables in a rule.
pub const MAX_VARIABLES: usize = 8;

/// What stands for `undef` while a rule is checked. No other literal of a rule has this form.
const UNDEFINED: Literal = Literal::WidthOf(Kind::Exactly(Scalar::Bool));

/// How a value in a rule comes about.
pub enum Origin {
    Variable(usize),
    Constant(u64),
    Undefined,
    Call { instance: Instance, member: usize, operands: Vec<usize> },
}

/// One value in a rule.
pub struct Term {
    pub ty: Scalar,
    pub text: String,
    pub origin: Origin,
}

/// A checked rule. Its first terms are its variables.
pub struct Rule {
    pub variables: Vec<Scalar>,
    pub terms: Vec<Term>,
    pub left: usize,
    pub right: usize,
    pub condition: Option<usize>,
    /// Its float widths, each with the parts of its mode that matter.
    pub widths: Vec<(Scalar, Affected)>,
    /// The combinations of those widths' modes to try.
    pub modes: Vec<Controls>,
    pub ignored: Ignored,
    /// Whether a sample is enough.
    pub is_sampled: bool,
    /// Whether its conversions to a float8 saturate.
    saturates: bool,
}

/// What may follow the two sides.
#[derive(Default)]
struct Clauses {
    condition: Option<Expr>,
    declared: Vec<(usize, String, Scalar)>,
    under: Under,
    /// Each width that `under` names, and where.
    widths: Vec<(usize, Scalar)>,
    ignored: Ignored,
    is_sampled: bool,
    saturates: bool,
}

impl Clauses {
    fn read(parser: &mut Parser, ignored: Ignored) -> Result<Self, FormulaError> {
        const KEYWORDS: &str = "`if`, `where`, `under`, `ignoring`, `saturated`, `sampled` or the end";
        let mut clauses = Self { ignored, ..Self::default() };
        while parser.end().is_err() {
            let at = parser.at();
            let item = match parser.word(KEYWORDS)?.to_ascii_lowercase().as_str() {
                "if" if clauses.condition.is_none() => {
                    clauses.condition = Some(parser.expr()?);
                    continue;
                }
                "if" => {
                    return Err(FormulaError::new(
                        at,
                        "a rule has one `if`: join conditions with LogicalAnd",
                    ));
                }
                "sampled" => {
                    clauses.is_sampled = true;
                    continue;
                }
                "saturated" => {
                    clauses.saturates = true;
                    continue;
                }
                "where" => Self::declaration,
                "under" => Self::mode,
                "ignoring" => Self::ignore,
                other => return Err(FormulaError::new(at, format!("expected {KEYWORDS}, found `{other}`"))),
            };
            item(&mut clauses, parser)?;
            while parser.take(",") {
                item(&mut clauses, parser)?;
            }
        }
        Ok(clauses)
    }

    fn declaration(&mut self, parser: &mut Parser) -> Result<(), FormulaError> {
        let (at, name) = (parser.at(), parser.word("a variable")?.to_owned());
        if self.declared.iter().any(|earlier| earlier.1 == name) {
            return Err(FormulaError::new(at, format!("`{name}` already has a type")));
        }
        parser.require(":")?;
        let type_at = parser.at();
        let ty = parser
            .word("a type")?
            .parse::<Scalar>()
            .map_err(|error| FormulaError::new(type_at, error.to_string()))?;
        self.declared.push((at, name, ty));
        Ok(())
    }

    fn mode(&mut self, parser: &mut Parser) -> Result<(), FormulaError> {
        const MODES: &str = "rte, rtz, rtp, rtn, preserve or flush";
        let (mut at, mut word, mut width) = (parser.at(), parser.word(MODES)?, None);
        if parser.take("=") {
            let unknown = || FormulaError::new(at, format!("expected f16, f32 or f64, found `{word}`"));
            width = Some(word.parse().ok().filter(|ty| WIDTHS.contains(ty)).ok_or_else(unknown)?);
            self.widths.extend(width.map(|width| (at, width)));
            (at, word) = (parser.at(), parser.word(MODES)?);
        }
        match (word.parse(), word.parse()) {
            (Ok(rounding), _) => self.under.roundings.push((width, rounding)),
            (_, Ok(denorm)) => self.under.denorms.push((width, denorm)),
            _ => return Err(FormulaError::new(at, format!("expected {MODES}, found `{word}`"))),
        }
        Ok(())
    }

    fn ignore(&mut self, parser: &mut Parser) -> Result<(), FormulaError> {
        const CHOICES: &str = "zero-sign, nan or inf";
        let at = parser.at();
        match parser.word(CHOICES)?.to_ascii_lowercase().as_str() {
            "zero" if parser.word(CHOICES)?.eq_ignore_ascii_case("-sign") => self.ignored.zero_sign = true,
            "nan" => self.ignored.nan = true,
            "inf" => self.ignored.inf = true,
            other => return Err(FormulaError::new(at, format!("expected {CHOICES}, found `{other}`"))),
        }
        Ok(())
    }
}

/// Adds the variables of `expr` to `found`, in the order of their first use. A name that spells a value
/// becomes a literal.
fn gather_variables(expr: &mut Expr, found: &mut Vec<String>) -> Result<(), FormulaError> {
    match &mut expr.kind {
        ExprKind::Name(name) if Value::parse(name, Scalar::F32.into()).is_ok() => {
            expr.kind = ExprKind::Literal(std::mem::take(name));
        }
        ExprKind::Name(name) if found.contains(name) => {}
        ExprKind::Name(_) if found.len() == MAX_VARIABLES => {
            return Err(FormulaError::new(expr.at, format!("a rule has at most {MAX_VARIABLES} variables")));
        }
        ExprKind::Name(name) => found.push(name.clone()),
        ExprKind::Literal(_) => {}
        ExprKind::Call { arguments, .. } => {
            arguments.iter_mut().try_for_each(|argument| gather_variables(argument, found))?
        }
    }
    Ok(())
}

impl Rule {
    pub fn read(claim: &Claim) -> Result<Self, FormulaError> {
        let mut parser = Parser::new(&claim.rule)?;
        let mut left = parser.expr()?;
        parser.require("==")?;
        let mut right = parser.expr()?;
        let mut clauses = Clauses::read(&mut parser, claim.ignored)?;

        let mut names = Vec::new();
        [&mut left, &mut right]
            .into_iter()
            .chain(&mut clauses.condition)
            .try_for_each(|side| gather_variables(side, &mut names))?;
        if let Some((at, name, _)) = clauses.declared.iter().find(|declared| !names.contains(&declared.1)) {
            return Err(FormulaError::new(*at, format!("the rule has no variable `{name}`")));
        }
        let declared =
            |name: &String| clauses.declared.iter().find(|declared| declared.1 == *name).map(|found| found.2);
        let variables: Vec<_> = names.iter().map(|name| declared(name).unwrap_or(claim.ty)).collect();
        let typed: Vec<_> =
            names.iter().cloned().zip(variables.iter().map(|&ty| Kind::Exactly(ty).into())).collect();

        let mut checker = Checker::new(&ScalarOpcodes, &typed);
        let kind = checker.own_kind(&left).or(checker.own_kind(&right)).unwrap_or(Kind::Exactly(claim.ty));
        let mut check = |expr: &Expr, wanted: Kind, what: &str| {
            let node = checker.check(expr, wanted.into())?;
            let found = checker.type_of(node);
            let message = || format!("this has type {found}, but {what} {}", wanted.describe());
            let fits = found.kind.signless() == wanted.signless();
            fits.then_some(usize::from(node)).ok_or_else(|| FormulaError::new(expr.at, message()))
        };
        let (left, right) =
            (check(&left, kind, "the other side has")?, check(&right, kind, "the other side has")?);
        let truth = |condition| check(condition, Kind::Exactly(Scalar::Bool), "a condition has");
        let condition = clauses.condition.as_ref().map(truth).transpose()?;

        let mut terms = Vec::new();
        for (node, &at) in checker.nodes.iter().zip(&checker.places) {
            terms.push(Term::of(node, &terms, &names).map_err(|cause| FormulaError::new(at, cause))?);
        }
        let (ignored, is_sampled) = (clauses.ignored, clauses.is_sampled || claim.sampled);
        let (widths, modes) = Default::default();
        let saturates = clauses.saturates || claim.saturate;
        let mut rule =
            Self { variables, terms, left, right, condition, widths, modes, ignored, is_sampled, saturates };
        rule.widths = rule.find_widths();
        let widths = Vec::from_iter(rule.widths.iter().map(|&(width, _)| width));
        if let Some((at, width)) = clauses.widths.iter().find(|(_, width)| !widths.contains(width)) {
            return Err(FormulaError::new(*at, format!("the rule has no value of type {width}")));
        }
        rule.modes = combinations(&widths, |width, mode: Mode| {
            claim.rounding.is_none_or(|only| only == mode.rounding)
                && claim.denorm.is_none_or(|only| only == mode.denorm)
                && clauses.under.allows(width, mode)
        });
        Ok(rule)
    }

    /// The lane of each term, given those of the variables.
    pub fn run<R: Reading>(&self, reading: &mut R, inputs: &[R::Lane], controls: Controls) -> Vec<R::Lane> {
        let controls = Controls { saturate: self.saturates, ..controls };
        let mut lanes: Vec<R::Lane> = Vec::new();
        for term in &self.terms {
            let mut walk = Walk::new(reading, controls);
            let mut lane = match &term.origin {
                Origin::Variable(index) => inputs[*index],
                Origin::Constant(bits) => walk.reading.constant(term.ty, *bits),
                Origin::Undefined => {
                    let [zero, always] =
                        [(term.ty, 0), (Scalar::Bool, 1)].map(|(ty, bits)| walk.reading.constant(ty, bits));
                    walk.reading.undefine(zero, always, Undefined::Operand)
                }
                Origin::Call { instance, member, operands } => {
                    let load =
                        |&operand: &usize| walk.build(self.terms[operand].ty.into(), |_, _| lanes[operand]);
                    let operands: Vec<_> = operands.iter().map(load).collect();
                    let result = walk.instruction(instance, &operands, *member);
                    walk.lane(result, 0)
                }
            };
            for (is_ignored, test) in [(self.ignored.nan, Op::IsNan), (self.ignored.inf, Op::IsInf)] {
                if is_ignored && term.ty.is_float() {
                    let (number, ty) = with_arithmetic(reading, lane, term.ty);
                    let holds = Walk::new(reading, Controls::default()).call(test, [ty; 2], &[number]);
                    lane = reading.undefine(lane, holds, Undefined::NotFinite);
                }
            }
            lanes.push(lane);
        }
        lanes
    }
}

/// The same float in a type that has comparisons, and that type.
pub fn with_arithmetic<R: Reading>(reading: &mut R, lane: R::Lane, ty: Scalar) -> (R::Lane, Scalar) {
    if ty.is_ieee() {
        return (lane, ty);
    }
    (Walk::new(reading, Controls::default()).call(Op::FConvert, [ty, Scalar::F32], &[lane]), Scalar::F32)
}

impl Term {
    fn of(node: &Node, earlier: &[Self], names: &[String]) -> Result<Self, String> {
        let (Kind::Exactly(ty), Pattern::SCALAR) = (node.ty.kind, node.ty.shape) else {
            return Err(format!("`{}` is not a scalar type", node.ty));
        };
        let (text, origin) = match node.source {
            Source::Variable(index) => (names[usize::from(index)].clone(), Origin::Variable(index.into())),
            Source::Constant(UNDEFINED) => ("undef".to_owned(), Origin::Undefined),
            Source::Constant(literal) => {
                let bits = crate::formula::pattern::Bindings::default().literal(literal, ty);
                (ty.decimal(bits), Origin::Constant(bits))
            }
            Source::Call { callee: Callee::Row(index, member), operands, arity, .. } => {
                let (op, member) = (Op::ALL[usize::from(index)], usize::from(member));
                let operands: Vec<_> =
                    operands[..arity.into()].iter().map(|&operand| usize::from(operand)).collect();
                let types = operands.iter().map(|&operand| Type::from(earlier[operand].ty));
                let instance = op.instantiate(types, (member == 0).then_some(ty.into()));
                let instance = instance.map_err(|error: TypeError| error.to_string())?;
                let suffix = if instance.results.len() > 1 { format!(".{member}") } else { String::new() };
                let texts: Vec<_> = operands.iter().map(|&operand| earlier[operand].text.as_str()).collect();
                (format!("{op}{suffix}({})", texts.join(", ")), Origin::Call { instance, member, operands })
            }
            Source::Call { .. } => unreachable!("a rule calls only opcodes"),
        };
        Ok(Self { ty, text, origin })
    }
}

/// The words of a rule.
struct ScalarOpcodes;

impl Scope for ScalarOpcodes {
    fn functions(&self, name: &str) -> Result<Vec<Function<'_>>, String> {
        let (op, member) = name.split_once('.').map_or((name, None), |(op, member)| (op, Some(member)));
        let op: Op = op.parse().map_err(|error: crate::number::UnknownName| error.to_string())?;
        let form = &op.row().forms[0];
        let takes_scalars = |pattern: &Pattern| pattern.shape.iter().all(|size| size.range().contains(&1));
        if !form.operands.iter().chain(form.results).all(takes_scalars) {
            return Err(format!("{op} is not a scalar opcode"));
        }
        let member = match (member, form.results.len()) {
            (None, 1) | (Some("0"), 2) => 0,
            (Some("1"), 2) => 1,
            (_, 1) => return Err(format!("{op} has one result, so nothing follows its name")),
            _ => return Err(format!("{op} has two results: write {op}.0 or {op}.1")),
        };
        let (callee, result) = (Callee::Row(op as u16, member), form.results[usize::from(member)]);
        Ok(vec![Function { callee, operands: form.operands, result, componentwise: true }])
    }

    fn literal(&self, text: &str, kind: Kind) -> Result<Literal, String> {
        let Kind::Exactly(ty) = kind else { return Err(format!("`{text}` has no type here")) };
        // Signedness comes from the opcode, so an integer may be written either way.
        let twin = ty.with_sign(!ty.is_signed());
        let value =
            Value::parse(text, ty.into()).or_else(|error| Value::parse(text, twin.into()).map_err(|_| error));
        Ok(value.map_err(|error| error.to_string())?.component(0).map_or(UNDEFINED, Literal::Word))
    }
}
