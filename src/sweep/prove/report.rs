//! What became of a claim, as text, JSON and JUnit.

use std::fmt;

use serde_json::json;

use super::Counterexample;
use crate::number::{Denorm, Mode, Rounding, Scalar, Value};
use crate::report::junit::{Status, TestCase};

/// What became of a rule under some modes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// It holds on every input.
    Proved {
        /// The number of inputs on which the condition holds and the left side is defined.
        compared: u64,
    },
    /// It holds on a sample, or on one shard's inputs.
    NotRefuted {
        /// The number of those on which the condition holds and the left side is defined.
        compared: u64,
    },
    /// It does not hold.
    Refuted(Box<Counterexample>),
    /// It says nothing of any input tried: its condition is false or its left side undefined.
    Vacuous,
}

impl Verdict {
    /// Whether the rule is proved, or not refuted.
    pub fn holds(&self) -> bool {
        matches!(self, Self::Proved { .. } | Self::NotRefuted { .. })
    }

    fn name(&self) -> &'static str {
        match self {
            Self::Proved { .. } => "proved",
            Self::NotRefuted { .. } => "not refuted",
            Self::Refuted(_) => "refuted",
            Self::Vacuous => "vacuous",
        }
    }

    fn json(&self, modes: &[Mode]) -> serde_json::Value {
        let values = |named: &[(String, Value)]| {
            Vec::from_iter(named.iter().map(|(text, value)| json!({ "text": text, "value": value })))
        };
        let modes = modes.iter().map(|mode| json!({ "round": mode.rounding, "denorm": mode.denorm }));
        let mut entry = json!({ "modes": Vec::from_iter(modes), "verdict": self.name() });
        match self {
            Self::Proved { compared } | Self::NotRefuted { compared } => entry["compared"] = json!(compared),
            Self::Refuted(example) => {
                let Counterexample { variables, steps, left, right } = &**example;
                entry["counterexample"] = json!({
                    "variables": values(variables), "steps": values(steps), "left": left, "right": right,
                });
            }
            Self::Vacuous => {}
        }
        entry
    }

    fn details(&self) -> String {
        match self {
            Self::Proved { compared } => format!("every input tried, {compared} compared"),
            Self::NotRefuted { compared } => format!("not every input tried, {compared} compared"),
            Self::Refuted(counterexample) => counterexample.to_string(),
            Self::Vacuous => {
                "on every input tried, the condition is false or the left side is undefined".to_owned()
            }
        }
    }
}

/// What became of a claim.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Report {
    /// The rule as written.
    pub rule: String,
    /// The type of the variables that the rule does not declare.
    pub ty: Scalar,
    /// Each verdict, with the modes that share it. There is none if the claim leaves no mode to try.
    pub verdicts: Vec<(Vec<Mode>, Verdict)>,
}

/// Some modes in few words.
fn describe(modes: &[Mode]) -> String {
    let with = |denorm| {
        Vec::from_iter(
            modes.iter().filter(|mode| mode.denorm == denorm).map(|mode| mode.rounding.to_string()),
        )
    };
    let [preserve, flush] = Denorm::ALL.map(with);
    if preserve == flush {
        return if preserve.len() == Rounding::ALL.len() {
            "every mode".to_owned()
        } else {
            preserve.join("/")
        };
    }
    let parts = [preserve, flush].into_iter().zip(Denorm::ALL).filter_map(|(roundings, denorm)| {
        match roundings.len() {
            0 => None,
            4 => Some(denorm.to_string()),
            _ => Some(format!("{} {denorm}", roundings.join("/"))),
        }
    });
    Vec::from_iter(parts).join(" and ")
}

impl Report {
    /// Whether no mode refutes the rule or makes it vacuous.
    pub fn holds(&self) -> bool {
        self.verdicts.iter().all(|(_, verdict)| verdict.holds())
    }

    /// The report as JSON.
    pub fn json(&self) -> serde_json::Value {
        let verdicts = Vec::from_iter(self.verdicts.iter().map(|(modes, verdict)| verdict.json(modes)));
        json!({ "rule": self.rule, "type": self.ty, "holds": self.holds(), "verdicts": verdicts })
    }

    /// The report as one JUnit test.
    pub fn test_case(&self) -> TestCase {
        let status = match self.verdicts.iter().find(|(_, verdict)| !verdict.holds()) {
            Some((modes, verdict)) => Status::Failed {
                message: format!("{} under {}", verdict.name(), describe(modes)),
                details: self.to_string(),
            },
            None if self.verdicts.is_empty() => Status::Skipped("no mode to try".to_owned()),
            None => Status::Passed,
        };
        TestCase { group: self.ty.to_string(), name: self.rule.clone(), status }
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.rule)?;
        if self.verdicts.is_empty() {
            f.write_str("\n  skipped: no mode to try")?;
        }
        self.verdicts.iter().try_for_each(|(modes, verdict)| {
            let opening = if let Verdict::Refuted(_) = verdict { "\n" } else { " " };
            let details = format!("{opening}{}", verdict.details()).replace('\n', "\n    ");
            write!(f, "\n  {} under {}:{details}", verdict.name(), describe(modes))
        })
    }
}
