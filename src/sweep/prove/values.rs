//! Whether the two sides have the same value on every input, as a question for a solver.

use super::finding::Finding;
use super::question::{Comparison, Logic, Question};
use super::rule::Rule;
use super::solver::{Answer, Patience, Session};
use super::space::Space;
use super::tester::Tester;
use crate::number::{Controls, Level};

/// The number of each space's inputs that are tried before the solver is asked. They refute most false rules.
const FIRST_INPUTS: u64 = 1 << 17;

/// Proves or refutes a rule on floatfold's own values, or says why neither could be done.
pub fn settle(
    (rule, spaces): (&Rule, &[Space]),
    controls: Controls,
    (session, patience): (&Session, Patience),
    title: &str,
    level: Level,
) -> Finding {
    let mut tester = Tester::new(rule, controls, level);
    let first = spaces.iter().map(|space| tester.search(space, 0..FIRST_INPUTS.min(1 << space.bits)));
    let compared = match first.sum() {
        Ok(compared) => compared,
        Err(input) => return Finding::BrokenBy(input),
    };
    let Comparison { logic, is_broken, applies, .. } = Comparison::new(rule, controls, Logic::symbolic());
    // An input counts only once the evaluators agree.
    let solve = |predicate, title: &str| {
        let question = Question { logic: logic.clone(), predicate };
        match session.ask(&question, std::slice::from_ref(&question), title, patience)? {
            Answer::Never => Ok(None),
            Answer::Input { bits, .. } if Tester::of(&question, level).is_broken_by(&bits) => Ok(Some(bits)),
            Answer::Input { has_unknowns: true, .. } => Err(format!(
                "it depends on the values of a transcendental function or of InverseSqrt, which {} does not know",
                session.name()
            )),
            Answer::Input { .. } => Err(format!(
                "{} gave an input that the evaluators do not confirm: try another with --solver",
                session.name()
            )),
        }
    };
    let applies_to_special = |predicate| {
        let special = Space::special(&rule.inputs);
        Tester::of(&Question { logic: logic.clone(), predicate }, level)
            .search(&special, 0..1 << special.bits)
            .is_err()
    };
    let finding = solve(is_broken, title).and_then(|input| match (input, applies) {
        (Some(input), _) => Ok(Finding::BrokenBy(input)),
        (None, Some(applies))
            if compared == 0
                && !applies_to_special(applies)
                && solve(applies, &format!("{title} apply"))?.is_none() =>
        {
            Ok(Finding::Vacuous)
        }
        (None, _) => Ok(Finding::Solved { solver: session.name(), compared }),
    });
    finding.unwrap_or_else(Finding::Unsettled)
}
