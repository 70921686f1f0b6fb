//! The summary for a terminal.

use std::fmt;

use super::{Entry, Report, Skipped, Tally};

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

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}\n", self.subject)?;
        // One test stands for each opcode. The other reports list them all.
        for entries in self.by_opcode() {
            let mut failures = entries.iter().filter(|entry| entry.is_new_failure());
            let Some(Entry { op, name, outcome, .. }) = failures.next() else { continue };
            writeln!(f, "FAILED {name}: {}", outcome.headline())?;
            outcome.details(1).lines().try_for_each(|line| writeln!(f, "  {line}"))?;
            match failures.count() {
                0 => writeln!(f)?,
                more => writeln!(f, "  also failed: {} of {op}\n", tests(more))?,
            }
        }
        for entries in self.by_opcode() {
            let Some(Entry { name, outcome, .. }) =
                entries.iter().find(|entry| !entry.outcome.deviations.is_empty())
            else {
                continue;
            };
            writeln!(f, "deviation {name}")?;
            outcome.deviations[0].to_string().lines().try_for_each(|line| writeln!(f, "  {line}"))?;
            writeln!(f)?;
        }
        self.skipped.iter().try_for_each(|skipped| writeln!(f, "skipped {skipped}"))?;

        let mut counts =
            verdicts(self.tally()).map(|(name, number)| format!("{} {name}", count(number))).to_vec();
        let unfolded: u64 = self.entries.iter().map(|entry| entry.outcome.unfolded).sum();
        counts.extend((unfolded > 0).then(|| format!("{} not folded", count(unfolded))));
        writeln!(f, "results: {}\n{}", counts.join(", "), self.conclusion())
    }
}
