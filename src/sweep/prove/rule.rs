//! Reads a rule, checks its types, and runs it under an interpretation.

use super::modes::{Under, WIDTHS, combinations};
use super::{Claim, Ignored};
use crate::eval::formula::{Names, Terms, concrete};
use crate::eval::walk::{Interpretation, Walk};
use crate::eval::{Affected, Op};
use crate::formula::check::Checker;
use crate::formula::pattern::ScalarKind;
use crate::formula::{Expr, ExprKind, FormulaError, Parser};
use crate::number::{Controls, Mode, Scalar, Type, Undefined};

/// The most components that the variables of a rule have in all.
const MAX_INPUTS: usize = 32;

/// A checked rule.
pub struct Rule {
    /// The type of each component of each variable.
    pub inputs: Vec<Scalar>,
    pub terms: Terms,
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
    /// Whether no inputs are tried in place of a solver.
    pub is_left_to_solver: bool,
    /// Whether its conversions to a float8 saturate.
    saturates: bool,
}

/// What may follow the two sides.
#[derive(Default)]
struct Clauses {
    condition: Option<Expr>,
    under: Under,
    /// Each width that `under` names, and where.
    widths: Vec<(usize, Scalar)>,
    ignored: Ignored,
    is_sampled: bool,
    saturates: bool,
}

impl Clauses {
    fn read(parser: &mut Parser, names: &mut Names, ignored: Ignored) -> Result<Self, FormulaError> {
        const KEYWORDS: &str = "`if`, `where`, `under`, `ignoring`, `saturated`, `sampled` or the end";
        let mut clauses = Self { ignored, ..Self::default() };
        while parser.end().is_err() {
            let at = parser.at();
            let item = match parser.word(KEYWORDS)?.to_ascii_lowercase().as_str() {
                "if" if clauses.condition.is_none() => {
                    clauses.condition = Some(names.expr(parser)?);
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
                "where" => {
                    names.declare(parser)?;
                    continue;
                }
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

/// The terms of the two sides, and of the condition. A side that is a literal serves each component.
fn check_sides(
    checker: &mut Checker,
    [left, right]: [&Expr; 2],
    condition: Option<&Expr>,
    default: Scalar,
) -> Result<(usize, usize, Option<usize>), FormulaError> {
    let kind = checker.own_kind(left).or(checker.own_kind(right)).unwrap_or(ScalarKind::Exactly(default));
    let mut check = |expr: &Expr, kind: ScalarKind| {
        let node = checker.check(expr, kind.into())?;
        let ty = concrete(checker.type_of(node)).map_err(|cause| FormulaError::new(expr.at, cause))?;
        Ok((usize::from(node), ty))
    };
    let expect = |expr: &Expr, found: Type, what: &str, wanted: Type| match found.signless()
        == wanted.signless()
    {
        true => Ok(()),
        false => Err(FormulaError::new(expr.at, format!("this has type {found}, but {what} has {wanted}"))),
    };
    let sides = [check(left, kind)?, check(right, kind)?];
    let has_literal = [left, right].iter().any(|side| matches!(side.kind, ExprKind::Literal(_)));
    let [wanted, found] = sides.map(|(_, ty)| if has_literal { ty.scalar().into() } else { ty });
    expect(right, found, "the other side", wanted)?;
    let predicate = |condition| {
        let (term, ty) = check(condition, ScalarKind::Exactly(Scalar::Bool))?;
        expect(condition, ty, "a condition", Scalar::Bool.into()).map(|()| term)
    };
    Ok((sides[0].0, sides[1].0, condition.map(predicate).transpose()?))
}

impl Rule {
    pub fn read(claim: &Claim) -> Result<Self, FormulaError> {
        let mut parser = Parser::new(&claim.rule)?;
        let mut names = Names::read(&mut parser)?;
        let left = names.expr(&mut parser)?;
        parser.require("==")?;
        let right = names.expr(&mut parser)?;
        let clauses = Clauses::read(&mut parser, &mut names, claim.ignored)?;
        names.finish()?;

        let types =
            Vec::from_iter(names.variables.iter().map(|known| known.declared.unwrap_or(claim.ty.into())));
        names.limit(&types, MAX_INPUTS)?;
        let (terms, (left, right, condition)) = Terms::check(&names, &types, claim.ty, |checker| {
            check_sides(checker, [&left, &right], clauses.condition.as_ref(), claim.ty)
        })?;
        let inputs = terms.inputs();
        let (ignored, is_sampled) = (clauses.ignored, clauses.is_sampled || claim.sampled);
        let (widths, modes) = Default::default();
        let saturates = clauses.saturates || claim.saturate;
        let mut rule = Self {
            inputs,
            terms,
            left,
            right,
            condition,
            widths,
            modes,
            ignored,
            is_sampled,
            is_left_to_solver: claim.solver_only,
            saturates,
        };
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

    /// The components of the left and the right side in pairs, each from the lanes of all terms.
    pub fn pairs<L: Copy>(&self, left_lanes: &[L], right_lanes: &[L]) -> Vec<[L; 2]> {
        let (left, right) = (&self.terms[self.left], &self.terms[self.right]);
        let pair = |index| [left_lanes[left.lane(index)], right_lanes[right.lane(index)]];
        (0..left.ty.components().max(right.ty.components())).map(pair).collect()
    }

    /// The controls with the rule's own decorations.
    pub fn decorated(&self, controls: Controls) -> Controls {
        Controls { saturate: self.saturates, ..controls }
    }

    /// The components of all terms, given those of the variables.
    pub fn run<R: Interpretation>(
        &self,
        interpretation: &mut R,
        inputs: &[R::Lane],
        controls: Controls,
    ) -> Vec<R::Lane> {
        self.terms.run(interpretation, inputs, self.decorated(controls), |interpretation, lane, ty| {
            self.filter(interpretation, lane, ty)
        })
    }

    /// A component, but undefined where it is a value that the rule ignores.
    pub fn filter<R: Interpretation>(
        &self,
        interpretation: &mut R,
        mut lane: R::Lane,
        ty: Scalar,
    ) -> R::Lane {
        for (is_ignored, test) in [(self.ignored.nan, Op::IsNan), (self.ignored.inf, Op::IsInf)] {
            if is_ignored && ty.is_float() {
                let (number, ty) = with_arithmetic(interpretation, lane, ty);
                let holds = Walk::new(interpretation, Controls::default()).call(test, [ty; 2], &[number]);
                lane = interpretation.undefine(lane, holds, Undefined::NotFinite);
            }
        }
        lane
    }
}

/// The same float in a type that has comparisons, and that type.
pub fn with_arithmetic<R: Interpretation>(
    interpretation: &mut R,
    lane: R::Lane,
    ty: Scalar,
) -> (R::Lane, Scalar) {
    if ty.is_ieee() {
        return (lane, ty);
    }
    (
        Walk::new(interpretation, Controls::default()).call(Op::FConvert, [ty, Scalar::F32], &[lane]),
        Scalar::F32,
    )
}
