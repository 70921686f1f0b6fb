//! Gathering the outcomes of a plan's units into a report.

use std::collections::BTreeMap;

use super::Plan;
use super::journal::PART;
use super::plan::skip;
use crate::job::Journal;
use crate::report::{Entry, Outcome, Report, Skipped};

impl Plan {
    /// The report on a journal. If another version wrote it, the report also has the tests that only that
    /// version ran, and lists as skipped those that only this one has.
    pub fn report(&self, subject: String, journal: Journal<Outcome>) -> Report {
        let (retired, mut missing) = (journal.retired().to_vec(), journal.missing());
        missing.retain(|_| !journal.merged_from().is_empty());
        missing.dedup_by_key(|unit| &self.units[*unit].test);
        let mut report = Report { subject, skipped: self.skipped.clone(), ..Report::default() };
        for (unit, outcome) in journal.into_results() {
            let end = report.entries.len();
            insert(&mut report, end, &self.units[unit].test.to_string(), outcome);
        }
        for unit in missing {
            let why = "the version that wrote the journals did not run them".to_owned();
            skip(&mut report.skipped, why, self.units[unit].test.op);
        }
        for (unit, outcome) in retired {
            let name = unit.split(PART).next().unwrap_or_default();
            let last = report.entries.iter().rposition(|entry| entry.op == opcode_of(name));
            let end = last.map_or(report.entries.len(), |last| last + 1);
            insert(&mut report, end, name, outcome);
        }
        report
    }

    /// The tests of units that gave no result, from the reason for each by its index.
    pub fn unfinished(&self, reasons: BTreeMap<usize, String>) -> Vec<Skipped> {
        let mut tests =
            Vec::from_iter(reasons.into_iter().map(|(index, why)| (&self.units[index].test, why)));
        tests.dedup_by_key(|each| each.0);
        let mut unfinished = Vec::new();
        tests.into_iter().for_each(|(test, why)| skip(&mut unfinished, why, test.op));
        unfinished
    }
}

fn opcode_of(test: &str) -> &str {
    test.split(' ').next().unwrap_or_default()
}

/// Puts a unit's outcome after the first `end` entries, or adds it to the last of those if that is of the same test.
fn insert(report: &mut Report, end: usize, test: &str, outcome: Outcome) {
    let op = opcode_of(test);
    match (report.entries[..end].last_mut(), &outcome.refusal) {
        (_, Some(refusal)) => skip(&mut report.skipped, format!("the command refused: {refusal}"), op),
        (Some(last), None) if last.name == test => last.outcome.absorb(outcome),
        _ => report.entries.insert(end, Entry { op: op.into(), name: test.into(), known: false, outcome }),
    }
}
