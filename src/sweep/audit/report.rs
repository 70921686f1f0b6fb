//! What a whole audit found, and its forms as JSON and JUnit XML.

use std::fmt;

use serde::Serialize;

use super::findings::{Blamed, Case, Findings, HazardKind, Worst};
use super::plot::Plot;
use super::spans::{Projection, Region, Span};
use super::{Error, Job, page, text};
use crate::job::{Journal, Shard};
use crate::report::Origin;
use crate::report::junit::{Status, Suite, TestCase};

/// The most ranges that a report has for one variable. Past that, the narrowest gaps are closed.
const RANGES: usize = 8;
/// The same where the ranges only enclose a set, as in a sample. Most of their gaps then mean nothing.
const ENCLOSING_RANGES: usize = 4;

/// A range of values. Both ends are included.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Bounds {
    /// The least value, as the shortest decimal of its type.
    pub low: String,
    /// The greatest.
    pub high: String,
    /// The number of inputs that have a value in it.
    pub inputs: u64,
    /// The number of values of the type in it. With one variable and no sample, fewer `inputs` mean that it has gaps.
    pub values: u64,
}

/// The values that one variable takes in a set of inputs.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Extent {
    /// Its name. The greatest magnitude among the variables that vary is named like `max(|x|, |y|)`.
    pub variable: String,
    /// Ranges that hold all of its values, in order.
    pub ranges: Vec<Bounds>,
    /// Whether those are its whole domain.
    pub whole_domain: bool,
}

/// A set of inputs. Each lies within every extent, but with several variables not all such inputs belong to it.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Inputs {
    /// The number of inputs that were tried and belong to it.
    pub count: u64,
    /// One for each variable that varies.
    pub extents: Vec<Extent>,
}

/// The inputs on which one instruction makes the result unsafe, or leaves it undecided.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Hazard {
    /// What may go wrong. It is absent if the result is only undecided.
    pub kind: Option<HazardKind>,
    /// The instruction, and why.
    pub blame: String,
    /// Where.
    pub inputs: Inputs,
    /// The number of those on which the reference's own result is NaN or infinite.
    pub reference_fails: u64,
    /// The number of those whose true result is not known to be representable.
    pub unconfirmed: u64,
    /// One of those whose magnitudes are nearest to 1.
    pub example: Case,
}

/// How the reference's error compares with its limit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum LimitVerdict {
    /// No error is past it.
    Met,
    /// No known error is past it, but some are not known closely enough to tell.
    Undecided,
    /// An error is past it.
    Exceeded,
}

/// The limit on the reference's error.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Limit {
    /// The largest error that passes.
    pub max_ulp: f64,
    /// Whether the errors do.
    pub verdict: LimitVerdict,
}

/// The results of an audit. `Display` writes the summary for a terminal.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Report {
    /// The formula, or the function's signature.
    pub subject: String,
    /// The run that made it, for the caller to fill in.
    #[serde(rename = "run", skip_serializing_if = "Option::is_none")]
    pub origin: Option<Origin>,
    /// The options that change a result, in words.
    pub settings: Vec<String>,
    /// The formula that gives the true result, unless that is the code itself.
    pub against: Option<String>,
    /// The results that were not audited, such as a parameter that the function reuses.
    pub left_out: Vec<String>,
    /// The values of each variable.
    pub domain: Vec<Extent>,
    /// The number of inputs that were tried.
    pub inputs: u64,
    /// Whether those are a sample of the domain.
    pub sampled: bool,
    /// The part of the audit that it covers.
    pub shard: Shard,
    /// The inputs that have any hazard.
    pub hazardous: Inputs,
    /// The hazards, from the one with the most ordinary input.
    pub hazards: Vec<Hazard>,
    /// Where a driver's results cannot be bounded, so that a hazard is neither shown nor ruled out.
    pub undecided: Vec<Hazard>,
    /// The inputs whose true result is no real number, or is too large for its type.
    pub unrepresentable: Inputs,
    /// The inputs whose true result is not known closely enough to measure an error.
    pub uncertain: Inputs,
    /// The number of inputs on which the reference's error was measured, or shown to be below the worst.
    pub measured: u64,
    /// The reference's worst error, among its finite results.
    pub reference_error: Option<Worst>,
    /// A bound on the error of any driver, among the measured inputs that have no hazard.
    pub driver_error: Option<Worst>,
    /// The limit on the reference's error, if there is one.
    pub limit: Option<Limit>,
    #[serde(skip)]
    pub(super) plot: Plot,
    /// Whether an extent lists the inputs themselves.
    #[serde(skip)]
    pub(super) is_exact: bool,
}

impl Projection {
    fn extent(&self, job: &Job, spans: &[Span]) -> Extent {
        let values = self.values;
        let decimal = |rank: u64| values.ty.decimal(values.bits(rank & values.ty.mask()));
        let bounds = |&Span { first, last, inputs }: &Span| Bounds {
            low: decimal(first),
            high: decimal(last),
            inputs,
            values: last.saturating_sub(first).saturating_add(1),
        };
        let variable = match self.variables[..] {
            [only] => job.variables[only].name.clone(),
            ref several => {
                let each = several.iter().map(|&index| format!("|{}|", job.variables[index].name));
                format!("max({})", Vec::from_iter(each).join(", "))
            }
        };
        let whole_domain = matches!(spans, [only] if self.is_covered_by(only));
        Extent { variable, ranges: spans.iter().map(bounds).collect(), whole_domain }
    }
}

impl Report {
    /// The report on the units in a journal of `job`, with the reference's error held to `max_ulp`.
    ///
    /// # Errors
    /// If the journal lacks a unit of its shard.
    pub fn new(job: &Job, journal: Journal<Findings>, max_ulp: Option<f64>) -> Result<Self, Error> {
        if let missing @ 1.. = journal.missing().len() {
            return Err(Error::Input(format!("{missing} unit(s) of the audit have not been run")));
        }
        let (shard, projections, mut all) = (journal.shard(), Projection::all(job), Findings::default());
        journal.into_results().into_values().for_each(|findings| all.absorb(&projections, findings));
        let is_enclosing = job.sampled || projections.len() > 1;
        let most = if is_enclosing { ENCLOSING_RANGES } else { RANGES };
        let describe = |region: &Region| {
            let each = projections.iter().zip(&region.spans).filter(|_| region.inputs > 0);
            let extents = each.map(|(projection, spans)| projection.extent(job, &spans.coarsened(most)));
            Inputs { count: region.inputs, extents: extents.collect() }
        };
        let mut hazardous = Region::default();
        for blamed in all.blamed.iter().filter(|blamed| blamed.kind.is_some()) {
            hazardous.absorb(&projections, &blamed.region);
        }
        all.blamed.sort_by(|a, b| (a.example.0, a.kind, &a.blame).cmp(&(b.example.0, b.kind, &b.blame)));
        let hazard = |Blamed { kind, blame, region, reference_fails, unconfirmed, example }| Hazard {
            kind,
            blame,
            inputs: describe(&region),
            reference_fails,
            unconfirmed,
            example: example.1,
        };
        let (hazards, undecided) =
            all.blamed.into_iter().map(hazard).partition(|hazard| hazard.kind.is_some());
        let verdict = |max_ulp| match &all.reference {
            Some(worst) if worst.ulp > max_ulp => LimitVerdict::Exceeded,
            _ if all.ceiling > max_ulp => LimitVerdict::Undecided,
            _ => LimitVerdict::Met,
        };
        let domain = |index| {
            let projection = Projection::of(job, vec![index], job.variables[index].values);
            let span =
                Span { first: projection.values.first, last: projection.values.last, inputs: all.inputs };
            projection.extent(job, &[span])
        };
        Ok(Self {
            subject: job.audit.clone(),
            origin: None,
            settings: job.settings.clone(),
            against: job.against.clone(),
            left_out: job.left_out.clone(),
            domain: (0..job.variables.len()).map(domain).collect(),
            inputs: all.inputs,
            sampled: job.sampled,
            shard,
            hazardous: describe(&hazardous),
            hazards,
            undecided,
            unrepresentable: describe(&all.unrepresentable),
            uncertain: describe(&all.uncertain),
            measured: all.measured,
            limit: max_ulp.map(|max_ulp| Limit { max_ulp, verdict: verdict(max_ulp) }),
            reference_error: all.reference,
            driver_error: all.driver,
            plot: Plot::new(job, all.cells),
            is_exact: !job.sampled && projections.len() == 1 && shard == Shard::WHOLE,
        })
    }

    /// Whether it has a hazard, or an error past the limit.
    pub fn failed(&self) -> bool {
        !self.hazards.is_empty() || self.limit.is_some_and(|limit| limit.verdict == LimitVerdict::Exceeded)
    }

    /// Why a whole audit that has not failed is no pass either, if it could not answer what it was asked.
    pub fn why_inconclusive(&self) -> Option<&'static str> {
        let undecided = self.undecided.iter().fold(0, |sum, each| each.inputs.count.saturating_add(sum));
        match self.limit {
            _ if self.failed() || self.shard != Shard::WHOLE => None,
            _ if self.unrepresentable.count == self.inputs => {
                Some("no input in the domain has a representable true result")
            }
            _ if undecided.saturating_add(self.unrepresentable.count) == self.inputs => {
                Some("every result is undecided")
            }
            Some(limit)
                if self.measured == 0
                    && (limit.verdict != LimitVerdict::Met || self.uncertain.count == 0) =>
            {
                Some("no error could be measured, so none could be held to the limit")
            }
            _ => None,
        }
    }

    /// The report as one JSON value, with the version of its format.
    pub fn json(&self) -> impl Serialize {
        #[derive(Serialize)]
        struct Document<'a> {
            version: u32,
            failed: bool,
            #[serde(flatten)]
            report: &'a Report,
        }
        Document { version: 1, failed: self.failed(), report: self }
    }

    /// The report as JUnit tests: `hazards`, and `error` if there is a limit. What is undecided counts as skipped.
    pub fn junit(&self) -> Suite {
        let facts = text::Facts(&self.facts()).to_string();
        let failed = |message, sections: &[text::Section]| {
            let details = String::from_iter(sections.iter().map(|section| format!("{section}\n")));
            Status::Failed { message, details: details + &facts }
        };
        let hazards = match self.hazards.is_empty() {
            false => failed(self.hazard_verdict(), &self.hazard_sections()),
            true if self.undecided.is_empty() && self.unrepresentable.count < self.inputs => Status::Passed,
            true => Status::Skipped(self.hazard_verdict()),
        };
        let error = self.limit.map(|limit| match limit.verdict {
            LimitVerdict::Exceeded => failed(limit.to_string(), &self.error_sections()),
            LimitVerdict::Met if self.reference_error.is_some() => Status::Passed,
            _ => Status::Skipped(limit.to_string()),
        });
        let case = |(name, status): (&str, Option<Status>)| {
            Some(TestCase { group: self.subject.clone(), name: name.to_owned(), status: status? })
        };
        let cases = [("hazards", Some(hazards)), ("error", error)].into_iter().filter_map(case).collect();
        Suite { name: format!("audit {}", self.subject), cases }
    }

    /// The report as one HTML page that needs no other file and no script.
    pub fn html(&self) -> impl fmt::Display {
        page::Page(self)
    }
}
