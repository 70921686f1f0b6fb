//! A plan's units in a journal, and the report on a journal's results.

mod version_1;

use serde::Deserialize;

use super::plan::skip;
use super::unit::Inputs;
use super::{Plan, Unit};
use crate::job::{Journal, NumberedUnit, Units};
use crate::report::{Entry, Outcome, Report};

/// What stands between an exhaustive test's name and the number of one of its units.
const PART: &str = " part ";

fn name(test: impl std::fmt::Display, part: Option<u32>) -> String {
    part.map_or_else(|| test.to_string(), |part| format!("{test}{PART}{part}"))
}

impl Units for Plan {
    fn count(&self) -> usize {
        self.units.len()
    }

    fn names(&self) -> Vec<String> {
        let part = |unit: &Unit| if let Inputs::Part(part) = unit.inputs { Some(part) } else { None };
        self.units.iter().map(|unit| name(&unit.test, part(unit))).collect()
    }

    fn in_journal_1(&self, job: &serde_json::Value) -> Vec<NumberedUnit> {
        let units = version_1::Job::deserialize(job).map(|job| job.units()).unwrap_or_default();
        units
            .into_iter()
            .map(|(test, part)| NumberedUnit { name: name(&test, part), digested: test })
            .collect()
    }
}

impl Plan {
    /// The report on a journal. If another version wrote it, the report also has the tests that only that
    /// version ran, and lists as skipped those that only this one has.
    pub fn report_on(&self, subject: String, journal: Journal<Outcome>) -> Report {
        let (retired, mut missing) = (journal.retired().to_vec(), journal.missing());
        missing.retain(|_| !journal.merged_from().is_empty());
        missing.dedup_by_key(|unit| &self.units[*unit].test);
        let mut report = self.report(subject, journal.into_results());
        for unit in missing {
            let why = "the version that wrote the journals did not run them".to_owned();
            skip(&mut report.skipped, why, self.units[unit].test.op().name());
        }
        for (unit, outcome) in retired {
            let name = unit.split(PART).next().unwrap_or_default();
            let op = name.split(' ').next().unwrap_or_default();
            let entries = &mut report.entries;
            let end = entries.iter().rposition(|entry| entry.op == op).map_or(entries.len(), |last| last + 1);
            match (entries[..end].last_mut(), outcome.refusal.clone()) {
                (_, Some(refusal)) => {
                    skip(&mut report.skipped, format!("the command refused: {refusal}"), op)
                }
                (Some(last), None) if last.name == name => last.outcome.absorb(outcome),
                _ => entries.insert(end, Entry { op: op.into(), name: name.into(), known: false, outcome }),
            }
        }
        report
    }
}
