//! What a run found, and its forms: text, JSON, JUnit XML and an HTML page.

mod baseline;
pub(crate) mod html;
pub mod junit;
pub(crate) mod name;
mod origin;
mod plot;
mod rejection;
pub(crate) mod svg;
mod tally;
mod text;
mod worst;

use std::fmt;

use serde::{Deserialize, Serialize};

pub use baseline::{Baseline, BaselineError};
pub use origin::{DeviceIdentity, DeviceKind, Origin};
pub use plot::Plot;
pub(crate) use plot::Point;
pub use rejection::Rejection;
pub use tally::Tally;
pub use worst::WorstError;
#[cfg(feature = "sweep")]
pub(crate) use {text::count, text::counted, worst::Ulp};

use crate::run::{Judgement, Output, Verdict};
use junit::{Status, Suite, TestCase};

/// The most rejections, and the most deviations, that one entry describes by default.
pub const EXAMPLES: usize = 3;

const SUSPECT: &str = "A suspect result is outside its range, but the flags on its path let a driver rearrange further.
To settle it, declare it `precise`, and also the floats that decide a branch or an index (NoContraction in SPIR-V,
--precise for a formula). Then compute it again: a result that is still outside is rejected.";

/// The results of a run. `Display` writes the summary for a terminal.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Report {
    /// The device, command or file that was judged.
    pub subject: String,
    /// The run that made it.
    #[serde(rename = "run", skip_serializing_if = "Option::is_none")]
    pub origin: Option<Origin>,
    /// The tests, with those of one opcode next to each other.
    pub entries: Vec<Entry>,
    /// What could not be tested.
    pub skipped: Vec<Skipped>,
    /// What should have run but gave no result. A report that has any is no pass.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub unfinished: Vec<Skipped>,
    /// Whether the summary has every finding, and not only the first of each opcode.
    #[serde(skip)]
    pub lists_every_finding: bool,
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
    /// The first rejected results.
    pub rejections: Vec<Finding>,
    /// The first results that are legal only for want of strict float controls.
    pub deviations: Vec<Finding>,
    /// For a shader or a formula: the first scalars that fail, and some that have no bound.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub outputs: Vec<Output>,
    /// What kept the test from ending.
    pub fault: Option<Fault>,
    /// The largest error of a float result.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub worst: Option<WorstError>,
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
    /// Whether it has a rejection, a suspect result or a fault.
    pub fn failed(&self) -> bool {
        self.tally.rejected + self.tally.suspect > 0 || self.fault.is_some()
    }

    /// Adds the outcome of a later part of the same test.
    pub fn absorb(&mut self, later: Self) {
        self.tally += later.tally;
        self.unfolded += later.unfolded;
        self.rejections.extend(later.rejections);
        self.deviations.extend(later.deviations);
        self.outputs.extend(later.outputs);
        self.fault = self.fault.take().or(later.fault);
        self.worst = [self.worst.take(), later.worst].into_iter().flatten().reduce(WorstError::worse);
        self.refusal = self.refusal.take().or(later.refusal);
        self.plot = [self.plot.take(), later.plot].into_iter().flatten().reduce(Plot::merged);
    }

    /// One line on its failure.
    fn headline(&self) -> String {
        match &self.fault {
            Some(fault) => format!("{}: {}", fault.kind, fault.message),
            None => match self.tally {
                Tally { suspect: 0, rejected, .. } => self.share(rejected) + " rejected",
                Tally { rejected: 0, suspect, .. } => self.share(suspect) + " suspect",
                Tally { rejected, suspect, .. } => {
                    format!("{} rejected, and {} suspect", self.share(rejected), text::count(suspect))
                }
            },
        }
    }

    /// One line on its deviations.
    fn deviation_headline(&self) -> String {
        self.share(self.tally.deviations) + " legal only without strict float controls"
    }

    fn share(&self, part: u64) -> String {
        format!("{} of {} results", text::count(part), text::count(self.tally.total()))
    }

    /// How to reproduce its fault, and its first `examples` rejections in full.
    fn details(&self, examples: usize) -> String {
        let fault = self.fault.iter().map(|fault| format!("reproduce: {}", fault.reproduce));
        let rejections = self.rejections.iter().take(examples).map(Finding::to_string);
        Vec::from_iter(fault.chain(rejections).chain(self.failed_outputs())).join("\n")
    }

    /// The scalars of a shader that fail, and what would settle the suspect ones.
    fn failed_outputs(&self) -> impl Iterator<Item = String> {
        let failed = self.outputs.iter().filter(|output| output.verdict.fails()).map(Output::to_string);
        failed.chain((self.tally.suspect > 0).then(|| SUSPECT.to_owned()))
    }

    /// The scalars of a shader that have no bound, one for each cause.
    fn unbounded_outputs(&self) -> impl Iterator<Item = &Output> {
        self.outputs.iter().filter(|output| !output.verdict.fails())
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.case.to_string().trim_end())?;
        self.reproduce.iter().try_for_each(|command| write!(f, "\nreproduce: {command}"))
    }
}

impl Entry {
    /// The verdicts on one buffer or result of a shader, a function or a formula.
    pub fn of_shader(shader: &str, place: &str, judgement: Judgement) -> Self {
        let tally = Tally {
            allowed: judgement.count(Verdict::Allowed),
            rejected: judgement.count(Verdict::Rejected),
            deviations: 0,
            unconstrained: judgement.count(Verdict::Unconstrained),
            undecided: judgement.count(Verdict::Undecided),
            suspect: judgement.count(Verdict::Suspect),
        };
        // A name is one line of a baseline, where `#` starts a comment.
        let op = shader.replace(|character: char| character == '#' || character.is_control(), " ");
        let (name, outcome) =
            (format!("{op} {place}"), Outcome { tally, outputs: judgement.outputs, ..Outcome::default() });
        Self { op, name, known: false, outcome }
    }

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

    /// Keeps so many rejections, and so many deviations, of each test.
    pub fn keep_findings(&mut self, most: usize) {
        for Entry { outcome, .. } in &mut self.entries {
            outcome.rejections.truncate(most);
            outcome.deviations.truncate(most);
        }
    }

    /// Why the run is not complete, if some tests gave no result.
    pub fn why_unfinished(&self) -> Option<String> {
        let tests = text::tests(self.unfinished.iter().map(|each| each.tests).sum());
        self.unfinished.first().map(|first| format!("{tests} did not finish: {}", first.why))
    }

    fn facts(&self) -> impl Iterator<Item = (&'static str, String)> {
        self.origin.iter().flat_map(Origin::facts)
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
    /// Those that did not finish count as failed.
    pub fn junit(&self) -> Suite {
        let facts = String::from_iter(self.facts().map(|(label, fact)| format!("\n{label}: {fact}")));
        let tested = self.entries.iter().map(|Entry { op, name, known, outcome }| {
            let status = match outcome.tally.judged() {
                _ if *known => Status::Skipped(format!("known failure: {}", outcome.headline())),
                _ if outcome.failed() => Status::Failed {
                    message: outcome.headline(),
                    details: outcome.details(usize::MAX) + &facts,
                },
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
        let unfinished = self.unfinished.iter().map(|each| TestCase {
            group: "unfinished".into(),
            name: each.why.clone(),
            status: Status::Failed { message: each.to_string(), details: facts.trim_start().into() },
        });
        Suite { name: self.subject.clone(), cases: tested.chain(skipped).chain(unfinished).collect() }
    }

    /// The report as one HTML page that needs no other file and no script.
    pub fn html(&self) -> impl fmt::Display {
        html::Page(self)
    }
}
