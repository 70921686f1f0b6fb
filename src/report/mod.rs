//! What a run found, and its forms: text, JSON, JUnit XML and an HTML page.

mod baseline;
mod html;
pub mod junit;
pub(crate) mod name;
mod plot;
mod rejection;
mod svg;
mod tally;
mod text;

use std::fmt;

use serde::{Deserialize, Serialize};

pub use baseline::{Baseline, BaselineError};
pub use plot::Plot;
pub(crate) use plot::Point;
pub use rejection::Rejection;
pub use tally::Tally;

use junit::{Status, Suite, TestCase};

/// The most rejections, and the most deviations, that one entry describes.
pub(crate) const EXAMPLES: usize = 3;

/// The results of a run. `Display` writes the summary for a terminal.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Report {
    /// The device, command or file that was judged.
    pub subject: String,
    /// The tests, with those of one opcode next to each other.
    pub entries: Vec<Entry>,
    /// What could not be tested.
    pub skipped: Vec<Skipped>,
}

/// One opcode with given types and modes.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Entry {
    /// The opcode's name.
    pub op: String,
    /// The test's name, which is its key in a baseline.
    pub name: String,
    /// Whether a baseline lists its failure.
    pub known: bool,
    /// What it found.
    #[serde(flatten)]
    pub outcome: Outcome,
}

/// Tests that were left out for one reason.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Skipped {
    /// The reason.
    pub why: String,
    /// The number of tests.
    pub tests: usize,
    /// Their opcodes.
    pub ops: Vec<String>,
}

/// What a test, or a part of one, found.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Outcome {
    /// The verdicts.
    pub tally: Tally,
    /// The cases that a compiler did not fold.
    pub unfolded: u64,
    /// The first few rejected results.
    pub rejections: Vec<Finding>,
    /// The first few results that are legal only for want of strict float controls.
    pub deviations: Vec<Finding>,
    /// What kept the test from ending.
    pub fault: Option<Fault>,
    /// The message with which a compiler declined the module. A report lists it as skipped.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub refusal: Option<String>,
    /// The errors by input, if they were asked for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub plot: Option<Plot>,
}

/// A wrong result.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Finding {
    /// The operands, the result and the rule.
    #[serde(flatten)]
    pub case: Rejection,
    /// A command that shows it again.
    pub reproduce: Option<String>,
}

/// A driver or compiler that gave no results.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Fault {
    /// What it did instead.
    pub kind: FaultKind,
    /// The signal, error or last words.
    pub message: String,
    /// A command that shows it again.
    pub reproduce: String,
}

/// The ways to give no results.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum FaultKind {
    /// Its process died, or a Vulkan command failed on a valid shader.
    Crash,
    /// It did not answer in time.
    Hang,
    /// A compiler wrote a module that breaks SPIR-V's rules.
    Invalid,
}

impl fmt::Display for FaultKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(["crash", "hang", "invalid"][*self as usize])
    }
}

impl Outcome {
    /// Whether it has a rejection or a fault.
    pub fn failed(&self) -> bool {
        self.tally.rejected > 0 || self.fault.is_some()
    }

    /// Adds the outcome of a later part of the same test.
    pub fn absorb(&mut self, later: Self) {
        self.tally += later.tally;
        self.unfolded += later.unfolded;
        for (all, more) in
            [(&mut self.rejections, later.rejections), (&mut self.deviations, later.deviations)]
        {
            all.extend(more);
            all.truncate(EXAMPLES);
        }
        self.fault = self.fault.take().or(later.fault);
        self.refusal = self.refusal.take().or(later.refusal);
        self.plot = [self.plot.take(), later.plot].into_iter().flatten().reduce(Plot::merged);
    }

    /// One line on a failure, or else on the deviations.
    fn headline(&self) -> String {
        let share = |part| format!("{} of {} results", text::count(part), text::count(self.tally.total()));
        match &self.fault {
            Some(fault) => format!("{}: {}", fault.kind, fault.message),
            None if self.failed() => share(self.tally.rejected) + " rejected",
            None => share(self.tally.deviations) + " legal only without strict float controls",
        }
    }

    /// The rejections, or else the deviations.
    fn findings(&self) -> &[Finding] {
        if self.failed() { &self.rejections } else { &self.deviations }
    }

    /// The first `examples` findings in full.
    fn details(&self, examples: usize) -> String {
        let fault = self.fault.iter().map(|fault| format!("reproduce: {}", fault.reproduce));
        fault
            .chain(self.findings().iter().take(examples).map(Finding::to_string))
            .collect::<Vec<_>>()
            .join("\n")
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.case.to_string().trim_end())?;
        self.reproduce.iter().try_for_each(|command| write!(f, "\nreproduce: {command}"))
    }
}

impl Entry {
    /// Whether it failed in a way that no baseline lists.
    pub fn is_new_failure(&self) -> bool {
        self.outcome.failed() && !self.known
    }
}

fn total(entries: &[Entry]) -> Tally {
    entries.iter().fold(Tally::default(), |sum, entry| sum + entry.outcome.tally)
}

impl Report {
    /// The verdicts of all tests.
    pub fn tally(&self) -> Tally {
        total(&self.entries)
    }

    /// Why the run shows nothing, if it has neither a verdict nor a fault.
    pub fn why_nothing_was_judged(&self) -> Option<&str> {
        let outcomes = || self.entries.iter().map(|entry| &entry.outcome);
        match self.tally() {
            tally if tally.judged() > 0 || outcomes().any(Outcome::failed) => None,
            tally if tally.total() > 0 => Some("every result is unconstrained or undecided"),
            _ if outcomes().any(|outcome| outcome.unfolded > 0) => Some("the command folded nothing"),
            _ => Some(self.skipped.first().map_or("there are no cases", |skipped| &skipped.why)),
        }
    }

    fn by_opcode(&self) -> impl Iterator<Item = &[Entry]> {
        self.entries.chunk_by(|a, b| a.op == b.op)
    }

    /// The report as one JSON value, with the version of its format.
    pub fn json(&self) -> impl Serialize {
        #[derive(Serialize)]
        struct Document<'a> {
            version: u32,
            new_failures: usize,
            tally: Tally,
            #[serde(flatten)]
            report: &'a Report,
        }
        let new_failures = self.entries.iter().filter(|entry| entry.is_new_failure()).count();
        Document { version: 1, new_failures, tally: self.tally(), report: self }
    }

    /// The report as JUnit tests. Known failures, and tests that judged nothing, count as skipped.
    pub fn junit(&self) -> Suite {
        let tested = self.entries.iter().map(|Entry { op, name, known, outcome }| {
            let status = match outcome.tally.judged() {
                _ if *known => Status::Skipped(format!("known failure: {}", outcome.headline())),
                _ if outcome.failed() => {
                    Status::Failed { message: outcome.headline(), details: outcome.details(usize::MAX) }
                }
                0 => Status::Skipped("no result could be judged".into()),
                _ => Status::Passed,
            };
            TestCase { group: op.clone(), name: name.clone(), status }
        });
        let skipped = self.skipped.iter().map(|skipped| TestCase {
            group: "skipped".into(),
            name: skipped.why.clone(),
            status: Status::Skipped(skipped.to_string()),
        });
        Suite { name: self.subject.clone(), cases: tested.chain(skipped).collect() }
    }

    /// The report as one HTML page that needs no other file and no script.
    pub fn html(&self) -> impl fmt::Display {
        html::Page(self)
    }
}
