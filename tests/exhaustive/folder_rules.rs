//! Every row of `src/passes/rules.toml`, from the definitions that the passes use.

use std::collections::BTreeSet;

use floatfold::passes::{Lowering, Rule, commutative_ops, fast_math_rewrites, rewrites};
use floatfold::sweep::prove::{Claim, Ignored, Report, Verdict};
use floatfold::{Denorm, Mode, Scalar};

use crate::solver::reports as solve;

fn every_rule() -> impl Iterator<Item = Rule> {
    let lowerings = Lowering::ALL.into_iter().flat_map(Lowering::rules);
    rewrites().into_iter().chain(fast_math_rewrites()).chain(lowerings)
}

/// The rules on up to 16 bits, which are enough to show that a weaker one is false.
fn rules() -> impl Iterator<Item = Rule> {
    every_rule().filter(|rule| rule.ty.width() <= 16)
}

/// A rule with its condition and its flags, under what `modes` lists. Beyond 24 bits a solver is the faster.
fn claim(rule: &Rule, modes: &str) -> Claim {
    let has =
        |name: &&str| rule.left.split(|letter: char| !letter.is_alphanumeric()).any(|word| word == *name);
    let condition = rule.condition.as_ref().map_or(String::new(), |condition| format!(" if {condition}"));
    let types = if has(&"c") { " where c: bool" } else { "" };
    let text = format!("{} == {}{condition}{types} under {modes}", rule.left, rule.right);
    let ignored =
        Ignored { zero_sign: rule.needs_unsigned_zeros, nan: rule.needs_finite, inf: rule.needs_finite };
    let bits = ["x", "y", "z", "a", "b"].into_iter().filter(has).count() as u32 * rule.ty.width();
    Claim { ignored, solver_only: bits > 24, ..Claim::new(&text, rule.ty) }
}

fn report(rule: &Rule, modes: &str) -> Report {
    solve(&[Claim { solver_only: false, ..claim(rule, modes) }]).remove(0)
}

/// For each denorm mode under which a rule is applied, that and the directions.
fn applied_modes(rule: &Rule) -> impl Iterator<Item = String> {
    Denorm::ALL.into_iter().filter_map(|denorm| {
        let modes = rule.modes.iter().filter(|mode| mode.denorm == denorm);
        let roundings = String::from_iter(modes.map(|mode| format!(", {}", mode.rounding)));
        (!roundings.is_empty()).then(|| format!("{denorm}{roundings}"))
    })
}

fn reports(rule: &Rule) -> impl Iterator<Item = Report> {
    applied_modes(rule).map(|modes| report(rule, &modes))
}

fn is_refuted(report: Report) -> bool {
    report.verdicts.iter().any(|(_, verdict)| matches!(verdict, Verdict::Refuted(_)))
}

/// The values are the same, and a driver gains no freedom. A condition that no constants meet fails.
#[test]
fn each_is_proved_at_every_width_in_the_modes_where_it_is_applied() {
    let mut claims = Vec::new();
    for rule in every_rule() {
        assert!(rule.modes.contains(&Mode::default()), "{rule:?} is not applied by default");
        claims.extend(applied_modes(&rule).map(|modes| claim(&rule, &modes)));
    }
    for report in solve(&claims) {
        assert!(report.holds(), "{}: {report}", report.ty);
    }
}

#[test]
fn each_is_false_in_the_modes_where_it_is_withheld() {
    for rule in rules().filter(|rule| rule.ty.is_float()) {
        for mode in Mode::all().filter(|mode| !rule.modes.contains(mode)) {
            let report = report(&rule, &format!("{}, {}", mode.rounding, mode.denorm));
            assert!(is_refuted(report), "{rule:?} also holds under {mode}");
        }
    }
}

#[test]
fn each_is_false_without_its_condition_or_one_of_its_flags() {
    let mut count = 0;
    for rule in rules() {
        let mut weaker = [rule.clone(), rule.clone(), rule.clone()];
        (weaker[0].condition, weaker[1].needs_finite, weaker[2].needs_unsigned_zeros) = (None, false, false);
        for weaker in weaker.iter().filter(|&weaker| *weaker != rule) {
            assert!(reports(weaker).any(is_refuted), "{rule:?} also holds as {weaker:?}");
            count += 1;
        }
    }
    assert!(count > 0);
}

#[test]
fn a_false_row_would_fail() {
    let is_sum = |rule: &Rule| rule.left == "IAdd(ISub(x, a), b)";
    let mut rule = rules().find(is_sum).unwrap();
    rule.right = "IAdd(x, ISub(a, b))".to_owned();
    assert!(reports(&rule).any(is_refuted));
    rule.condition = Some("INotEqual(a, a)".to_owned());
    assert!(!reports(&rule).any(|report| report.holds()), "it is vacuous");
}

#[test]
fn the_order_of_a_commutative_opcodes_operands_does_not_matter() {
    for op in commutative_ops() {
        let types = op.signatures().into_iter().map(|signature| signature.operands[0].scalar().signless());
        let types = BTreeSet::from_iter(types);
        // A query already has commuting operands in one order, so the narrowest type is enumerated.
        let narrowest = types.iter().map(|ty| ty.width()).min().unwrap();
        let claim = |ty: Scalar| Claim {
            solver_only: ty.width() > narrowest,
            ..Claim::new(format!("{op}(x, y) == {op}(y, x)"), ty)
        };
        for report in solve(&Vec::from_iter(types.into_iter().map(claim))) {
            assert!(report.holds(), "{}: {report}", report.ty);
        }
    }
}
