//! The summary for a terminal.

use std::fmt;

use super::{Entry, Outcome, Report, Skipped, Tally};

/// A number with its thousands set apart.
pub(super) fn count(number: u64) -> String {
    match number {
        ..1000 => number.to_string(),
        _ => format!("{},{:03}", count(number / 1000), number % 1000),
    }
}

/// The verdicts with their names, in the order of every table.
pub(super) fn verdicts(tally: Tally) -> [(&'static str, u64); 5] {
    [
        ("allowed", tally.allowed),
        ("rejected", tally.rejected),
        ("deviations", tally.deviations),
        ("unconstrained", tally.unconstrained),
        ("undecided", tally.undecided),
    ]
}

pub(super) fn tests(number: usize) -> String {
    format!("{} test{}", count(number as u64), if number == 1 { "" } else { "s" })
}

impl fmt::Display for Skipped {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let ops =
            if self.ops.len() > 5 { format!("{} opcodes", self.ops.len()) } else { self.ops.join(", ") };
        write!(f, "{} of {ops}: {}", tests(self.tests), self.why)
    }
}

impl Report {
    /// The conclusion in one sentence.
    pub(super) fn conclusion(&self) -> String {
        let number = |is: fn(&Entry) -> bool| self.entries.iter().filter(|entry| is(entry)).count();
        let (new, known, all) =
            (number(Entry::is_new_failure), number(|entry| entry.known), tests(self.entries.len()));
        match (new, known) {
            (0, 0) if self.tally().judged() == 0 => format!("Nothing could be judged in {all}."),
            (0, 0) => format!("No failure in {all}."),
            (0, _) => format!("No new failure in {all}; {known} failed as the baseline says."),
            (_, 0) => format!("{new} of {all} failed."),
            _ => format!("{new} of {all} newly failed; {known} more failed as the baseline says."),
        }
    }
}

/// Writes the findings in some tests of one opcode. A file's are all of interest. Where a command
/// reproduces them, the first stands for the rest, which the other reports have.
fn list<'a>(
    f: &mut fmt::Formatter<'_>,
    label: &str,
    mut entries: impl Iterator<Item = &'a Entry>,
    wrong: fn(&Outcome) -> u64,
) -> fmt::Result {
    while let Some(Entry { op, name, outcome, .. }) = entries.next() {
        let findings = outcome.findings();
        let is_sample = outcome.fault.is_some() || findings.iter().any(|finding| finding.reproduce.is_some());
        writeln!(f, "{label} {name}: {}", outcome.headline())?;
        let details = outcome.details(if is_sample { 1 } else { findings.len() });
        details.lines().try_for_each(|line| writeln!(f, "  {line}"))?;
        match (is_sample, wrong(outcome).saturating_sub(findings.len() as u64)) {
            (true, _) => match entries.by_ref().count() {
                0 => {}
                others => writeln!(f, "  likewise {} of {op}", tests(others))?,
            },
            (false, 0) => {}
            (false, more) => writeln!(f, "  and {} more", count(more))?,
        }
        writeln!(f)?;
    }
    Ok(())
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}\n", self.subject)?;
        for entries in self.by_opcode() {
            let failures = entries.iter().filter(|entry| entry.is_new_failure());
            list(f, "FAILED", failures, |outcome| outcome.tally.rejected)?;
        }
        for entries in self.by_opcode() {
            let deviating =
                entries.iter().filter(|entry| !entry.outcome.failed() && entry.outcome.tally.deviations > 0);
            list(f, "deviation", deviating, |outcome| outcome.tally.deviations)?;
        }
        self.skipped.iter().try_for_each(|skipped| writeln!(f, "skipped {skipped}"))?;

        let mut counts =
            verdicts(self.tally()).map(|(name, number)| format!("{} {name}", count(number))).to_vec();
        let unfolded: u64 = self.entries.iter().map(|entry| entry.outcome.unfolded).sum();
        counts.extend((unfolded > 0).then(|| format!("{} not folded", count(unfolded))));
        writeln!(f, "results: {}\n{}", counts.join(", "), self.conclusion())
    }
}
