//! `floatfold check`: its three kinds of file, and the allowed results that `eval` shows.

mod arrays;
mod command;
#[path = "../common/mod.rs"]
mod common;
mod long;
mod numpy;
mod printed;
mod table;
mod testfloat;

use floatfold::check::Options;
use floatfold::report::Entry;
use floatfold::report::Tally;

/// The counts in the order allowed, rejected, deviations, unconstrained, undecided.
fn counts(entries: &[Entry]) -> [u64; 5] {
    let tally = entries.iter().fold(Tally::default(), |sum, entry| sum + entry.outcome.tally);
    [tally.allowed, tally.rejected, tally.deviations, tally.unconstrained, tally.undecided]
}

/// Where the rejections are.
fn places(entries: &[Entry]) -> Vec<String> {
    let findings = entries.iter().flat_map(|entry| &entry.outcome.rejections);
    findings.map(|finding| finding.case.place.clone().unwrap()).collect()
}

fn options(op: &str, ty: &str) -> Options {
    Options { op: op.parse().ok(), ty: ty.parse().ok(), ..Options::default() }
}

#[track_caller]
fn assert_refused(outcome: Result<Vec<Entry>, impl std::fmt::Display>, cause: &str) {
    let message = outcome.expect_err(cause).to_string();
    assert!(message.contains(cause), "`{message}` should say `{cause}`");
}
