//! What became of a claim, as text, JSON and JUnit.

use std::fmt;

use serde_json::json;

use super::Counterexample;
use super::modes::{describe, uniform};
use crate::number::{Controls, Mode, Scalar, Value};
use crate::report::junit::{Status, TestCase};

/// What became of a rule under some modes.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Verdict {
    /// It holds on every input, and each was tried.
    Proved {
        /// The number of inputs on which the condition holds and the left side is defined.
        compared: u64,
    },
    /// It holds on every input, as a solver showed.
    ProvedBySolver {
        /// The solver's name.
        solver: String,
    },
    /// No input tried refutes it, and no proof was found.
    NotSettled {
        /// The number of those on which the condition holds and the left side is defined.
        compared: u64,
        /// What stood in the way, and what may help.
        reason: String,
    },
    /// It holds on a sample that it accepts, or on one shard's inputs. It may still be false.
    NotRefuted {
        /// The number of those on which the condition holds and the left side is defined.
        compared: u64,
    },
    /// It does not hold.
    Refuted(Box<Counterexample>),
    /// It says nothing of any input: its condition is false or its left side undefined.
    Vacuous,
}

impl Verdict {
    /// Whether the rule is proved.
    pub fn holds(&self) -> bool {
        matches!(self, Self::Proved { .. } | Self::ProvedBySolver { .. })
    }

    fn name(&self) -> &'static str {
        match self {
            Self::Proved { .. } | Self::ProvedBySolver { .. } => "proved",
            Self::NotSettled { .. } => "not settled",
            Self::NotRefuted { .. } => "not refuted",
            Self::Refuted(_) => "refuted",
            Self::Vacuous => "vacuous",
        }
    }

    fn json(&self, modes: &[Controls], widths: &[Scalar]) -> serde_json::Value {
        let values = |named: &[(String, Value)]| {
            Vec::from_iter(named.iter().map(|(text, value)| json!({ "text": text, "value": value })))
        };
        let mode = |mode: Mode| json!({ "round": mode.rounding, "denorm": mode.denorm });
        let by_width = |controls: &Controls| {
            serde_json::Map::from_iter(
                widths.iter().map(|&width| (width.to_string(), mode(controls.mode(width)))),
            )
        };
        let mixed = Vec::from_iter(modes.iter().filter(|controls| uniform(controls).is_none()).map(by_width));
        let modes = Vec::from_iter(modes.iter().filter_map(uniform).map(mode));
        let mut entry = json!({ "modes": modes, "mixed_modes": mixed, "verdict": self.name() });
        let details = match self {
            Self::Proved { compared } => json!({ "by": "enumeration", "compared": compared }),
            Self::ProvedBySolver { solver } => json!({ "by": "solver", "solver": solver }),
            Self::NotRefuted { compared } => json!({ "by": "sample", "compared": compared }),
            Self::NotSettled { compared, reason } => json!({ "compared": compared, "reason": reason }),
            Self::Refuted(example) => {
                let Counterexample { variables, steps, left, right, is_new_freedom } = &**example;
                json!({ "counterexample": {
                    "variables": values(variables), "steps": values(steps), "left": left, "right": right,
                    "new_freedom": is_new_freedom,
                }})
            }
            Self::Vacuous => json!({}),
        };
        details.as_object().into_iter().flatten().for_each(|(key, value)| entry[key] = value.clone());
        entry
    }

    fn details(&self) -> String {
        match self {
            Self::Proved { compared } => format!("every input tried, {compared} compared"),
            Self::ProvedBySolver { solver } => format!("by {solver}"),
            Self::NotSettled { reason, .. } => reason.clone(),
            Self::NotRefuted { compared } => format!("not every input tried, {compared} compared"),
            Self::Refuted(counterexample) => counterexample.to_string(),
            Self::Vacuous => {
                "on every input, the condition is false or the left side is undefined".to_owned()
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
    /// The float types whose modes were varied, each on its own.
    pub widths: Vec<Scalar>,
    /// Each verdict, with the combinations of modes that share it. There is none if the claim leaves no mode
    /// to try.
    pub verdicts: Vec<(Vec<Controls>, Verdict)>,
    /// Whether the claim or its rule says that a sample is enough.
    pub accepts_sample: bool,
    /// Whether only one shard of the work was done.
    pub is_shard: bool,
    /// Whether only floatfold's own values were compared.
    pub is_reference: bool,
}

impl Report {
    /// Whether the rule is proved in every mode tried, or passed a sample that it asks for. One shard shows
    /// neither, nor does a claim that leaves no mode to try.
    pub fn holds(&self) -> bool {
        !self.is_shard && !self.verdicts.is_empty() && !self.failed()
    }

    /// Whether the rule is refuted, vacuous or not settled in some mode, or was only sampled and does not ask for that.
    pub fn failed(&self) -> bool {
        self.verdicts.iter().any(|(_, verdict)| self.fails_by(verdict))
    }

    fn fails_by(&self, verdict: &Verdict) -> bool {
        match verdict {
            Verdict::NotRefuted { compared } => !(self.is_shard || self.accepts_sample && *compared > 0),
            _ => !verdict.holds(),
        }
    }

    /// The report as JSON.
    pub fn json(&self) -> serde_json::Value {
        let verdicts =
            Vec::from_iter(self.verdicts.iter().map(|(modes, verdict)| verdict.json(modes, &self.widths)));
        json!({ "rule": self.rule, "type": self.ty, "reference": self.is_reference,
 "holds": self.holds(), "failed": self.failed(), "verdicts": verdicts })
    }

    /// The report as one JUnit test.
    pub fn test_case(&self) -> TestCase {
        let status = match self.verdicts.iter().find(|(_, verdict)| self.fails_by(verdict)) {
            Some((modes, verdict)) => Status::Failed {
                message: format!("{} under {}", verdict.name(), describe(modes, &self.widths)),
                details: self.to_string(),
            },
            None if self.verdicts.is_empty() => Status::Skipped("no mode to try".to_owned()),
            None if self.is_shard => Status::Skipped("not refuted by this shard".to_owned()),
            None => Status::Passed,
        };
        TestCase { group: self.ty.to_string(), name: self.rule.clone(), status }
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.rule, if self.is_reference { "  (reference values only)" } else { "" })?;
        if self.verdicts.is_empty() {
            f.write_str("\n  skipped: no mode to try")?;
        }
        self.verdicts.iter().try_for_each(|(modes, verdict)| {
            let opening = if let Verdict::Refuted(_) = verdict { "\n" } else { " " };
            let details = format!("{opening}{}", verdict.details()).replace('\n', "\n    ");
            write!(f, "\n  {} under {}:{details}", verdict.name(), describe(modes, &self.widths))
        })?;
        let is_open = |verdict: &Verdict| {
            matches!(
                verdict,
                Verdict::NotRefuted { compared: 1.. } | Verdict::NotSettled { compared: 1.., .. }
            )
        };
        let mut failures = self.verdicts.iter().filter(|(_, verdict)| self.fails_by(verdict));
        if self.failed() && failures.all(|(_, verdict)| is_open(verdict)) {
            f.write_str(
                "\n  a sample is no proof: to accept one, end the rule with `sampled` or give --sampled",
            )?;
        }
        Ok(())
    }
}
