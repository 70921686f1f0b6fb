//! An audit in words: the summary for a terminal, whose sections the page and JUnit have too.

use std::fmt::{self, Formatter};

use super::{Bounds, Case, Extent, Hazard, Inputs, Limit, LimitVerdict, Named, Report, Worst};
use crate::job::Shard;
use crate::report::{Ulp, count, counted};

/// Lines, each with its label.
pub(super) type Lines = Vec<(&'static str, String)>;

pub(super) struct Facts<'a>(pub &'a Lines);

impl fmt::Display for Facts<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|(label, fact)| writeln!(f, "  {label:10} {fact}"))
    }
}

/// One finding.
pub(super) struct Section {
    /// Its class on the page.
    pub status: &'static str,
    pub headline: String,
    pub lines: Lines,
}

impl fmt::Display for Section {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{}\n{}", self.headline, Facts(&self.lines))
    }
}

fn inputs(number: u64) -> String {
    counted(number, "input")
}

fn range(low: &str, high: &str) -> String {
    if low == high { low.to_owned() } else { format!("{low} to {high}") }
}

/// A number that lies between two decimals, with the digits that they agree on: at least three, and at most ten.
fn enclosed(low: &str, high: &str) -> String {
    let rounded = |end: &str, digits: usize| {
        format!("{:.*e}", digits - 1, end.parse::<f64>().ok()?).parse::<f64>().ok()
    };
    let agreed = (3..=10).rev().filter(|_| low != high).find_map(|digits| {
        let number = rounded(low, digits).filter(|&end| Some(end) == rounded(high, digits))?;
        let about = if digits < 10 { "about " } else { "" };
        Some(format!("{about}{}", format!("{number:?}").trim_end_matches(".0")))
    });
    agreed.unwrap_or_else(|| range(low, high))
}

impl fmt::Display for Named {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({})", self.bits, self.decimal)
    }
}

impl fmt::Display for Limit {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let limit = format!("the limit of {} ULP", self.max_ulp);
        match self.verdict {
            LimitVerdict::Met => write!(f, "No error of the reference is past {limit}."),
            LimitVerdict::Undecided => write!(f, "No measured error is past {limit}, but the others may be."),
            LimitVerdict::Exceeded => write!(f, "The reference's error is past {limit}."),
        }
    }
}

impl Extent {
    /// `has_gaps` says whether a range with fewer inputs than values lacks some.
    fn describe(&self, has_gaps: bool) -> String {
        let each = self.ranges.iter().map(|Bounds { low, high, inputs, values }| {
            match has_gaps && inputs < values {
                true => format!("{} ({} of these {})", range(low, high), count(*inputs), count(*values)),
                false => range(low, high),
            }
        });
        format!("{} = {}", self.variable, Vec::from_iter(each).join(", or "))
    }
}

impl Case {
    fn lines(&self, label: &'static str) -> Lines {
        let input =
            Vec::from_iter(self.input.iter().map(|value| format!("{} = {value}", value.name))).join(", ");
        let reference = self.reference.as_ref().map(|value| match &*value.name {
            "result" => value.to_string(),
            name => format!("{name} = {value}"),
        });
        let truth = self.truth.as_ref().map(|[low, high]| enclosed(low, high));
        let driver = self.driver.as_ref().map(|[low, high]| range(low, high));
        let all = [(label, Some(input)), ("true", truth), ("reference", reference), ("a driver", driver)];
        all.into_iter().filter_map(|(label, line)| Some((label, line?))).collect()
    }
}

impl Report {
    pub(super) fn facts(&self) -> Lines {
        let tried = match (self.sampled, self.shard) {
            (true, Shard::WHOLE) => format!("a sample of {}", inputs(self.inputs)),
            (true, shard) => format!("shard {shard} of a sample: {}", inputs(self.inputs)),
            (false, Shard::WHOLE) => format!("the whole domain: {}", inputs(self.inputs)),
            (false, shard) => format!("shard {shard} of the domain: {}", inputs(self.inputs)),
        };
        let truth = format!("{} in real arithmetic", self.against.as_deref().unwrap_or("the same code"));
        let mut facts = labelled("domain", self.domain.iter().map(|extent| extent.describe(false)));
        facts.extend([("tried", tried), ("against", truth)]);
        let left_out = || format!("the last value of {}; see --result", self.left_out.join(", "));
        facts.extend((!self.left_out.is_empty()).then(|| ("left out", left_out())));
        facts.extend((!self.settings.is_empty()).then(|| ("settings", self.settings.join(", "))));
        facts
    }

    /// The extents that say anything.
    fn place(&self, set: &Inputs) -> Lines {
        let ends =
            |extent: &Extent| Vec::from_iter(extent.ranges.iter().map(|own| range(&own.low, &own.high)));
        // The last extent may be the greatest magnitude, which often only repeats a variable.
        let repeats = |extent: &Extent| {
            self.domain.iter().all(|variable| variable.variable != extent.variable)
                && set.extents.iter().filter(|other| ends(other) == ends(extent)).count() > 1
        };
        let narrower = set.extents.iter().filter(|own| self.is_exact || !(own.whole_domain || repeats(own)));
        match labelled("where", narrower.map(|extent| extent.describe(self.is_exact))) {
            lines if lines.is_empty() && !set.extents.is_empty() => {
                vec![("where", "throughout the domain".to_owned())]
            }
            lines => lines,
        }
    }

    fn hazard_section(&self, hazard: &Hazard) -> Section {
        let number = inputs(hazard.inputs.count);
        let (status, headline) = match hazard.kind {
            Some(kind) => ("failed", format!("HAZARD on {number}: {kind}")),
            None => ("known", format!("undecided on {number}: no bound is known for a driver's result")),
        };
        let share = |part| match part == hazard.inputs.count {
            true => String::new(),
            false => format!("on {} of them, ", count(part)),
        };
        let notes = [
            (hazard.reference_fails, "the reference's own result is NaN or infinite"),
            (hazard.unconfirmed, "the true result is not known to be representable"),
        ];
        let notes =
            notes.into_iter().filter(|note| note.0 > 0).map(|(part, note)| format!("{}{note}", share(part)));
        let blame = vec![("blame", hazard.blame.clone())];
        let lines =
            [self.place(&hazard.inputs), blame, labelled("note", notes), hazard.example.lines("example")];
        Section { status, headline, lines: lines.concat() }
    }

    pub(super) fn hazard_sections(&self) -> Vec<Section> {
        let all = (self.hazards.len() > 1).then(|| Section {
            status: "failed",
            headline: format!("all hazards together: {}", inputs(self.hazardous.count)),
            lines: self.place(&self.hazardous),
        });
        let section = |hazard| self.hazard_section(hazard);
        self.hazards.iter().map(section).chain(all).chain(self.undecided.iter().map(section)).collect()
    }

    pub(super) fn error_sections(&self) -> Vec<Section> {
        let is_exceeded = self.limit.is_some_and(|limit| limit.verdict == LimitVerdict::Exceeded);
        let reference = self.reference_error.as_ref().map(|Worst { ulp, at_least, case }| Section {
            status: if is_exceeded { "failed" } else { "" },
            headline: format!(
                "worst error of the reference: {}{} ULP",
                if *at_least { "at least " } else { "" },
                Ulp(*ulp)
            ),
            lines: case.lines("at"),
        });
        let scope = if self.hazards.is_empty() && self.undecided.is_empty() {
            ""
        } else {
            ", where its result is bounded"
        };
        let driver = self.driver_error.as_ref().map(|Worst { ulp, case, .. }| Section {
            status: "",
            headline: format!("worst error of any driver{scope}: up to {} ULP", Ulp(*ulp)),
            lines: case.lines("at"),
        });
        let left_out = |set: &Inputs, status, why: &str| {
            let headline = format!("not measured on {}: the true result {why}", inputs(set.count));
            (set.count > 0).then(|| Section { status, headline, lines: self.place(set) })
        };
        let uncertain = left_out(&self.uncertain, "known", "is not known closely enough");
        let unrepresentable =
            left_out(&self.unrepresentable, "unjudged", "is no real number, or too large for its type");
        [reference, driver, uncertain, unrepresentable].into_iter().flatten().collect()
    }

    pub(super) fn hazard_verdict(&self) -> String {
        let all = format!("{}{}", if self.sampled { "a sample of " } else { "" }, inputs(self.inputs));
        match self.hazardous.count {
            0 if !self.undecided.is_empty() => {
                format!("No hazard was found in {all}, but some are undecided.")
            }
            0 if self.unrepresentable.count > 0 => {
                let beyond = count(self.unrepresentable.count);
                format!("No hazard in {all}, but on {beyond} of them the true result is not representable.")
            }
            0 => format!("No hazard in {all}."),
            hazardous => format!("Hazards on {} of {all}.", count(hazardous)),
        }
    }

    /// The conclusion in a sentence or two.
    pub(super) fn conclusion(&self) -> String {
        let part = if self.shard == Shard::WHOLE { String::new() } else { format!("shard {}: ", self.shard) };
        let limit = self.limit.map(|limit| format!(" {limit}")).unwrap_or_default();
        format!("{part}{}{limit}", self.hazard_verdict())
    }
}

/// Lines of which only the first has the label.
fn labelled(label: &'static str, lines: impl Iterator<Item = String>) -> Lines {
    lines.enumerate().map(|(index, line)| (if index == 0 { label } else { "" }, line)).collect()
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}\n{}", self.subject, Facts(&self.facts()))?;
        for section in self.hazard_sections().into_iter().chain(self.error_sections()) {
            writeln!(f, "{section}")?;
        }
        writeln!(f, "{}", self.conclusion())
    }
}
