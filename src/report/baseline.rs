//! The file of known failures, with which CI fails only on new ones.

use std::{collections::BTreeMap, fmt, str::FromStr};

use super::{Entry, FaultKind, Outcome, Report};
use crate::file;

const HEADER: &str = "floatfold baseline 1";

/// Tests that are known to fail, and how. `Display` writes the file and `FromStr` reads it.
///
/// ```text
/// floatfold baseline 1
/// Log f32 -> f32 source=buffer: rejected 3   # up to 3 results
/// Exp f32 -> f32 source=buffer: rejected     # any number
/// gelu.spv buffer 0:1: suspect 12
/// Ldexp f32 u16 -> f32 source=buffer: crash
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Baseline {
    /// The name as written and the failure, by [`key`].
    failures: BTreeMap<String, (String, Failure)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Failure {
    fault: Option<FaultKind>,
    most_rejected: u64,
    most_suspect: u64,
}

/// Why text is not a baseline.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum BaselineError {
    /// It lacks the header, or has another version's.
    #[error("a baseline starts with the line `{HEADER}`")]
    Header,
    /// A line has the wrong form.
    #[error(
        "line {0}: expected a test's name, a colon, \
         and `rejected`, `rejected COUNT`, `suspect`, `suspect COUNT`, `crash`, `hang` or `invalid`"
    )]
    Line(usize),
    /// Two lines name one test.
    #[error("line {0}: an earlier line names the same test")]
    Repeated(usize),
}

/// Letter case and spacing do not matter.
fn key(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ").to_lowercase()
}

impl Failure {
    fn of(outcome: &Outcome) -> Self {
        let fault = outcome.fault.as_ref().map(|fault| fault.kind);
        Self { fault, most_rejected: outcome.tally.rejected, most_suspect: outcome.tally.suspect }
    }

    fn parse(text: &str) -> Option<Self> {
        let mut failure = Self { fault: None, most_rejected: 0, most_suspect: 0 };
        for part in text.split(',').map(key) {
            let mut kinds = [FaultKind::Crash, FaultKind::Hang, FaultKind::Invalid].into_iter();
            match part.split_once(' ') {
                Some(("rejected", count)) => failure.most_rejected = count.parse().ok()?,
                Some(("suspect", count)) => failure.most_suspect = count.parse().ok()?,
                _ if part == "suspect" => failure.most_suspect = u64::MAX,
                _ if part == "rejected" => failure.most_rejected = u64::MAX,
                _ => failure.fault = Some(kinds.find(|kind| kind.to_string() == part)?),
            }
        }
        Some(failure)
    }

    fn covers(self, other: Self) -> bool {
        other.most_rejected <= self.most_rejected
            && other.most_suspect <= self.most_suspect
            && other.fault.is_none_or(|kind| Some(kind) == self.fault)
    }
}

impl Baseline {
    /// Marks the failures that it lists as known. Returns the listed tests that ran and passed.
    pub fn apply(&self, report: &mut Report) -> Vec<String> {
        let mut fixed = Vec::new();
        for Entry { name, known, outcome, .. } in &mut report.entries {
            match self.failures.get(&key(name)) {
                Some((_, listed)) if outcome.failed() => *known = listed.covers(Failure::of(outcome)),
                Some(_) => fixed.push(name.clone()),
                None => {}
            }
        }
        fixed
    }

    /// Lists the failures of a run. Tests that did not run keep their lines.
    pub fn update(&mut self, report: &Report) {
        for Entry { name, outcome, .. } in &report.entries {
            self.failures.remove(&key(name));
            if outcome.failed() {
                self.failures.insert(key(name), (name.clone(), Failure::of(outcome)));
            }
        }
    }
}

impl FromStr for Baseline {
    type Err = BaselineError;

    fn from_str(text: &str) -> Result<Self, BaselineError> {
        let mut lines = file::statements(text);
        if lines.next().is_none_or(|(_, line)| key(line) != HEADER) {
            return Err(BaselineError::Header);
        }
        let mut baseline = Self::default();
        for (number, line) in lines {
            let (name, failure) = line.rsplit_once(':').ok_or(BaselineError::Line(number))?;
            let failure = Failure::parse(failure).ok_or(BaselineError::Line(number))?;
            if baseline.failures.insert(key(name), (name.trim().into(), failure)).is_some() {
                return Err(BaselineError::Repeated(number));
            }
        }
        Ok(baseline)
    }
}

impl fmt::Display for Baseline {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{HEADER}")?;
        for (name, failure) in self.failures.values() {
            let counted =
                |word: &str, most| if most == u64::MAX { word.to_owned() } else { format!("{word} {most}") };
            let suspect = (failure.most_suspect > 0).then(|| counted("suspect", failure.most_suspect));
            let is_alone = failure.fault.is_none() && suspect.is_none();
            let rejected =
                (failure.most_rejected > 0 || is_alone).then(|| counted("rejected", failure.most_rejected));
            let parts: Vec<_> = failure
                .fault
                .map(|kind| kind.to_string())
                .into_iter()
                .chain(rejected)
                .chain(suspect)
                .collect();
            writeln!(f, "{name}: {}", parts.join(", "))?;
        }
        Ok(())
    }
}
