//! Every row of `src/passes/rules.toml`, from the definitions that the passes use.

use floatfold::passes::{Lowering, Rule, commutative_ops, fast_math_rewrites, rewrites};
use floatfold::sweep::prove::{Claim, Ignored, Report, Verdict};
use floatfold::{Denorm, Mode};

/// The rules on up to 16 bits. Each has one definition for all widths, and the wider take minutes.
fn rules() -> impl Iterator<Item = Rule> {
    let lowerings = Lowering::ALL.into_iter().flat_map(Lowering::rules);
    rewrites().into_iter().chain(fast_math_rewrites()).chain(lowerings).filter(|rule| rule.ty.width() <= 16)
}

/// Tries a rule with its condition and its flags, under what `modes` lists.
fn report(rule: &Rule, modes: &str) -> Report {
    let condition = rule.condition.as_ref().map_or(String::new(), |condition| format!(" if {condition}"));
    let has_boolean = rule.left.split(|letter: char| !letter.is_alphanumeric()).any(|word| word == "c");
    let types = if has_boolean { " where c: bool" } else { "" };
    let text = format!("{} == {}{condition}{types} under {modes} sampled", rule.left, rule.right);
    let ignored =
        Ignored { zero_sign: rule.needs_unsigned_zeros, nan: rule.needs_finite, inf: rule.needs_finite };
    let claim = Claim { ignored, ..Claim::new(&text, rule.ty) };
    claim.prove().unwrap_or_else(|error| panic!("{text}: {error}"))
}

/// A report for each denorm mode under which a rule is applied.
fn reports(rule: &Rule) -> impl Iterator<Item = Report> {
    Denorm::ALL.into_iter().filter_map(|denorm| {
        let modes = rule.modes.iter().filter(|mode| mode.denorm == denorm);
        let roundings = String::from_iter(modes.map(|mode| format!(", {}", mode.rounding)));
        (!roundings.is_empty()).then(|| report(rule, &format!("{denorm}{roundings}")))
    })
}

fn is_refuted(report: Report) -> bool {
    report.verdicts.iter().any(|(_, verdict)| matches!(verdict, Verdict::Refuted(_)))
}

/// Up to 32 bits of operands this is a proof. With three 16-bit operands, each is tried in full against a grid of
/// the other two. A condition that no constants meet fails.
#[test]
fn each_holds_in_the_modes_where_it_is_applied() {
    for rule in rules() {
        assert!(rule.modes.contains(&Mode::default()), "{rule:?} is not applied by default");
        reports(&rule).for_each(|report| assert!(report.holds(), "{}: {report}", rule.ty));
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
        let types = op.signatures().into_iter().map(|signature| signature.operands[0].scalar());
        let ty = types.min_by_key(|ty| ty.width()).unwrap();
        let report = Claim::new(format!("{op}(x, y) == {op}(y, x)"), ty).prove().unwrap();
        assert!(report.holds(), "{report}");
    }
}
