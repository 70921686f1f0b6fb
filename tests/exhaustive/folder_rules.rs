//! The folder's rewrites and lowerings, from the definitions that the passes use.

use floatfold::passes::{Lowering, Rule, rewrites};
use floatfold::sweep::prove::{Claim, Verdict};
use floatfold::{Denorm, Mode};

/// The one verdict of a rule in one mode.
fn verdict(rule: &Rule, mode: Mode) -> Verdict {
    let text = format!("{} == {} under {}, {}", rule.left, rule.right, mode.rounding, mode.denorm);
    let report = Claim::new(&text, rule.ty).prove().unwrap_or_else(|error| panic!("{text}: {error}"));
    report.verdicts[0].1.clone()
}

/// The rules on up to 16 bits. Each has one definition for all widths, and the wider take minutes.
fn rules() -> impl Iterator<Item = Rule> {
    let all = rewrites().into_iter().chain(Lowering::ALL.iter().flat_map(|lowering| lowering.rules()));
    all.filter(|rule| rule.ty.width() <= 16)
}

/// With one or two operands this is a proof. With three 16-bit operands, each is tried in full against
/// a grid of the other two.
#[test]
fn each_holds_in_the_modes_where_it_is_applied() {
    for rule in rules() {
        for denorm in Denorm::ALL {
            let roundings = rule
                .modes
                .iter()
                .filter(|mode| mode.denorm == denorm)
                .map(|mode| format!(", {}", mode.rounding));
            let roundings: String = roundings.collect();
            if !roundings.is_empty() && (rule.ty.is_float() || denorm == Denorm::Preserve) {
                let text = format!("{} == {} under {denorm}{roundings} sampled", rule.left, rule.right);
                let report =
                    Claim::new(&text, rule.ty).prove().unwrap_or_else(|error| panic!("{text}: {error}"));
                assert!(report.holds(), "{}: {report}", rule.ty);
            }
        }
        assert!(rule.modes.contains(&Mode::default()), "{rule:?} is not applied by default");
    }
}

#[test]
fn each_is_false_in_the_modes_where_it_is_withheld() {
    for rule in rules().filter(|rule| rule.ty.is_float()) {
        for mode in Mode::all().filter(|mode| !rule.modes.contains(mode)) {
            assert!(matches!(verdict(&rule, mode), Verdict::Refuted(_)), "{rule:?} also holds under {mode}");
        }
    }
}
