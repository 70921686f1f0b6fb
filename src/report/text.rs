//! The summary for a terminal.

use std::{collections::BTreeMap, fmt};

use super::{Entry, Finding, Outcome, Report, Skipped, Tally, WorstError};
use crate::allowed::Freedom;

/// A number with its thousands set apart.
pub(crate) fn count(number: u64) -> String {
    match number {
        ..1000 => number.to_string(),
        _ => format!("{},{:03}", count(number / 1000), number % 1000),
    }
}

/// The verdicts with their names, in the order of every table.
pub(super) fn verdicts(tally: Tally, has_suspect: bool) -> impl Iterator<Item = (&'static str, u64)> {
    let all = [
        ("allowed", tally.allowed),
        ("rejected", tally.rejected),
        ("suspect", tally.suspect),
        ("deviations", tally.deviations),
        ("unconstrained", tally.unconstrained),
        ("undecided", tally.undecided),
    ];
    all.into_iter().filter(move |verdict| has_suspect || verdict.0 != "suspect")
}

/// A number with its unit, in the singular or the plural.
pub(crate) fn counted(number: u64, unit: &str) -> String {
    format!("{} {unit}{}", count(number), if number == 1 { "" } else { "s" })
}

pub(super) fn tests(number: usize) -> String {
    counted(number as u64, "test")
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
        let conclusion = match (new, known) {
            (0, 0) if self.entries.is_empty() && !self.unfinished.is_empty() => "No test ran.".to_owned(),
            (0, 0) if self.tally().judged() == 0 => format!("Nothing could be judged in {all}."),
            (0, 0) => format!("No failure in {all}."),
            (0, _) => format!("No new failure in {all}; {known} failed as the baseline says."),
            (_, 0) => format!("{new} of {all} failed."),
            _ => format!("{new} of {all} newly failed; {known} more failed as the baseline says."),
        };
        match self.unfinished.iter().map(|each| each.tests).sum() {
            0 => conclusion,
            unfinished => {
                format!("The run is incomplete: {} did not finish. {conclusion}", tests(unfinished))
            }
        }
    }
}

/// The largest error for each result type in the tests of one opcode, with its test's name.
pub(super) fn worst_errors(entries: &[Entry]) -> impl Iterator<Item = (&str, &WorstError)> {
    let mut by_type = BTreeMap::<_, (&str, &WorstError)>::new();
    for (name, worst) in
        entries.iter().filter_map(|entry| Some((&*entry.name, entry.outcome.worst.as_ref()?)))
    {
        let kept = by_type.entry(&worst.ty).or_insert((name, worst));
        if worst.rank() > kept.1.rank() {
            *kept = (name, worst);
        }
    }
    by_type.into_values()
}

/// What the summary says of a test's failure or of its deviations.
struct Section<'a> {
    headline: String,
    /// The command that reproduces a fault.
    fault: Option<&'a str>,
    findings: &'a [Finding],
    /// How many there are in all.
    count: u64,
}

impl Outcome {
    fn failure_section(&self) -> Section<'_> {
        let fault = self.fault.as_ref().map(|fault| &*fault.reproduce);
        Section { headline: self.headline(), fault, findings: &self.rejections, count: self.tally.rejected }
    }

    fn deviation_section(&self) -> Section<'_> {
        let (headline, count) = (self.deviation_headline(), self.tally.deviations);
        Section { headline, fault: None, findings: &self.deviations, count }
    }
}

impl Report {
    /// Writes the findings in some tests of one opcode. A file's are all of interest. Where a command
    /// reproduces them, the first stands for the rest, unless every one was asked for.
    fn list<'a>(
        &self,
        f: &mut fmt::Formatter<'_>,
        label: &str,
        mut entries: impl Iterator<Item = &'a Entry>,
        section: fn(&Outcome) -> Section,
    ) -> fmt::Result {
        while let Some(Entry { op, name, outcome, .. }) = entries.next() {
            let Section { headline, fault, findings, count: all } = section(outcome);
            let has_command = fault.is_some() || findings.iter().any(|finding| finding.reproduce.is_some());
            let is_sample = has_command && !self.lists_every_finding;
            writeln!(f, "{label} {name}: {headline}")?;
            fault.iter().try_for_each(|command| writeln!(f, "  reproduce: {command}"))?;
            for finding in findings.iter().take(if is_sample { 1 } else { usize::MAX }) {
                finding.to_string().lines().try_for_each(|line| writeln!(f, "  {line}"))?;
            }
            match (is_sample, all.saturating_sub(findings.len() as u64)) {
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
}

fn section(
    f: &mut fmt::Formatter<'_>,
    heading: &str,
    mut texts: impl Iterator<Item = String>,
) -> fmt::Result {
    writeln!(f, "{heading}")?;
    texts.try_for_each(|text| text.lines().try_for_each(|line| writeln!(f, "  {line}")))?;
    writeln!(f)
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}", self.subject)?;
        self.facts().try_for_each(|(label, fact)| writeln!(f, "  {label:8} {fact}"))?;
        writeln!(f)?;
        let mut errors = self.by_opcode().flat_map(worst_errors).peekable();
        if errors.peek().is_some() {
            errors.try_for_each(|(name, worst)| writeln!(f, "worst error {name}: {worst}"))?;
            writeln!(f)?;
        }
        for entries in self.by_opcode() {
            let failures = entries.iter().filter(|entry| entry.is_new_failure());
            let (shaders, opcodes): (Vec<_>, Vec<_>) =
                failures.partition(|entry| entry.outcome.failed_outputs().next().is_some());
            self.list(f, "FAILED", opcodes.into_iter(), Outcome::failure_section)?;
            for Entry { name, outcome, .. } in shaders {
                section(f, &format!("FAILED {name}: {}", outcome.headline()), outcome.failed_outputs())?;
            }
        }
        for Entry { name, outcome, .. } in
            self.entries.iter().filter(|entry| entry.outcome.unbounded_outputs().next().is_some())
        {
            let share = outcome.share(outcome.tally.unconstrained + outcome.tally.undecided);
            let specials = Freedom::Specials.to_string();
            let has_specials = outcome
                .outputs
                .iter()
                .filter_map(|output| output.blame.as_ref())
                .any(|blame| blame.ends_with(&specials));
            let hint = has_specials.then(|| {
                "To take the driver to preserve NaN and infinity, give --specials strict.".to_owned()
            });
            section(
                f,
                &format!("no bound in {name}: {share}"),
                outcome.unbounded_outputs().map(ToString::to_string).chain(hint),
            )?;
        }
        for entries in self.by_opcode() {
            let deviating = entries.iter().filter(|entry| entry.outcome.tally.deviations > 0);
            self.list(f, "deviation", deviating, Outcome::deviation_section)?;
        }
        self.skipped.iter().try_for_each(|skipped| writeln!(f, "skipped {skipped}"))?;
        self.unfinished.iter().try_for_each(|unfinished| writeln!(f, "UNFINISHED {unfinished}"))?;

        let mut counts = Vec::from_iter(
            verdicts(self.tally(), self.tally().suspect > 0)
                .map(|(name, number)| format!("{} {name}", count(number))),
        );
        let unfolded: u64 = self.entries.iter().map(|entry| entry.outcome.unfolded).sum();
        counts.extend((unfolded > 0).then(|| format!("{} not folded", count(unfolded))));
        writeln!(f, "results: {}\n{}", counts.join(", "), self.conclusion())
    }
}
