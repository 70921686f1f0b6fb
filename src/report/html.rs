//! The page: a summary, an index of opcodes, and each opcode's table, findings and plots.

use std::fmt::{self, Formatter};

use super::{
    Entry, Outcome, Report, Skipped,
    svg::Svg,
    text::{count, tests, verdicts, worst_errors},
    total,
    worst::Ulp,
};
use crate::report::junit::Escaped;

const LEGEND: &str = r#"<p class="legend">In each range of inputs, the result that uses most of its bound.
<span><i class="error"></i>error</span> <span><i class="bound"></i>bound</span>
<span><i class="h0"></i><i class="h1"></i><i class="h2"></i><i class="h3"></i><i class="h4"></i>exact to the full bound</span>
<span><i class="rejected"></i>rejected</span> <span><i class="flushed"></i>a subnormal was flushed, which is legal</span>
<span><i class="free"></i>unconstrained or undecided</span></p>"#;

pub(super) struct Page<'a>(pub &'a Report);

/// The word for a group of tests, which is also its CSS class.
fn status(entries: &[Entry]) -> &'static str {
    match total(entries) {
        _ if entries.iter().any(Entry::is_new_failure) => "failed",
        _ if entries.iter().any(|entry| entry.known) => "known",
        tally if tally.judged() == 0 => "unjudged",
        tally if tally.deviations > 0 => "deviates",
        _ => "passed",
    }
}

/// Starts a page with its style, its heading and the facts of its run.
pub(crate) fn opening(
    f: &mut Formatter<'_>,
    subject: &str,
    mut facts: impl Iterator<Item = (&'static str, String)>,
) -> fmt::Result {
    let subject = Escaped(subject);
    writeln!(f, r#"<!DOCTYPE html><html lang="en"><meta charset="utf-8">"#)?;
    writeln!(f, r#"<meta name="viewport" content="width=device-width, initial-scale=1">"#)?;
    writeln!(f, "<title>floatfold: {subject}</title><style>\n{}</style>", include_str!("page.css"))?;
    writeln!(f, r#"<h1>{subject}</h1><dl id="run">"#)?;
    facts.try_for_each(|(label, fact)| writeln!(f, "<dt>{label}<dd>{}", Escaped(&fact)))?;
    writeln!(f, "</dl>")
}

impl fmt::Display for Page<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let report = self.0;
        opening(f, &report.subject, report.facts())?;
        let overall = if report.unfinished.is_empty() { status(&report.entries) } else { "failed" };
        writeln!(f, r#"<p id="conclusion" class="{overall}">{}</p><dl>"#, report.conclusion())?;
        for (name, number) in verdicts(report.tally(), report.tally().suspect > 0) {
            writeln!(f, r#"<div><dt>{name}</dt><dd id="{name}">{}</dd></div>"#, count(number))?;
        }
        writeln!(f, "</dl><nav>")?;
        for entries in report.by_opcode() {
            let (op, status) = (Escaped(&entries[0].op), status(entries));
            writeln!(f, r##"<a class="{status}" title="{status}" href="#{op}">{op}</a>"##)?;
        }
        writeln!(f, "</nav>")?;
        left_out(f, "<details open><summary><h2>Unfinished</h2>", &report.unfinished)?;
        left_out(f, "<details><summary><h2>Skipped</h2>", &report.skipped)?;
        let mut opcodes = Vec::from_iter(report.by_opcode());
        opcodes.sort_by_key(|entries| (status(entries) != "failed", total(entries).deviations == 0));
        opcodes.into_iter().try_for_each(|entries| opcode(f, entries))?;
        writeln!(f, "</html>")
    }
}

fn left_out(f: &mut Formatter<'_>, opening: &str, groups: &[Skipped]) -> fmt::Result {
    if groups.is_empty() {
        return Ok(());
    }
    writeln!(f, "{opening} {}</summary><ul>", tests(groups.iter().map(|each| each.tests).sum()))?;
    groups.iter().try_for_each(|each| writeln!(f, "<li>{}</li>", Escaped(&each.to_string())))?;
    writeln!(f, "</ul></details>")
}

fn opcode(f: &mut Formatter<'_>, entries: &[Entry]) -> fmt::Result {
    let (op, status, tally) = (Escaped(&entries[0].op), status(entries), total(entries));
    let open = if status == "failed" { " open" } else { "" };
    let number = |is: fn(&Entry) -> bool| entries.iter().filter(|entry| is(entry)).count();
    let all = tests(entries.len());
    let verdict = match status {
        "failed" => format!("{} of {all} failed", number(Entry::is_new_failure)),
        "known" => format!("{} of {all} failed as the baseline says", number(|entry| entry.known)),
        "unjudged" => format!("{all} with nothing to judge"),
        _ => format!("{all} passed"),
    };
    write!(f, r#"<details{open}><summary><h2>{op}</h2> <b class="{status}">{verdict}</b>"#)?;
    write!(f, "; {} results", count(tally.total()))?;
    if tally.deviations > 0 {
        write!(f, r#", <b class="deviates">deviations: {}</b>"#, count(tally.deviations))?;
    }
    // A link to something inside `details` opens it.
    writeln!(f, r#"</summary><section id="{op}">"#)?;
    for (_, worst) in worst_errors(entries) {
        let (ty, text) = (Escaped(&worst.ty), worst.to_string());
        writeln!(f, r#"<p class="worst">The worst {ty} error is {}.</p>"#, Escaped(&text))?;
    }
    plots(f, entries)?;
    table(f, entries)?;
    writeln!(f, "</section></details>")
}

/// A test's failure, deviations and worst error in full.
fn findings(outcome: &Outcome) -> String {
    let failure =
        outcome.failed().then(|| format!("{}\n{}", outcome.headline(), outcome.details(usize::MAX)));
    let deviations = (outcome.tally.deviations > 0).then(|| {
        let each = outcome.deviations.iter().map(|finding| format!("\n{finding}"));
        outcome.deviation_headline() + &String::from_iter(each)
    });
    let unbounded = outcome.unbounded_outputs().map(ToString::to_string);
    let worst = outcome.worst.as_ref().map(|worst| {
        format!("worst error: {worst}\n  result   {}\nreproduce: {}", worst.result, worst.reproduce)
    });
    Vec::from_iter([failure, deviations, worst].into_iter().flatten().chain(unbounded)).join("\n\n")
}

fn plots(f: &mut Formatter<'_>, entries: &[Entry]) -> fmt::Result {
    let plots: Vec<_> =
        entries.iter().filter_map(|entry| Some((&entry.name, entry.outcome.plot.as_ref()?))).collect();
    if plots.is_empty() {
        return Ok(());
    }
    writeln!(f, r#"{LEGEND}<div class="plots">"#)?;
    for (name, plot) in plots {
        writeln!(f, "<figure><figcaption>{}</figcaption>{}</figure>", Escaped(name), Svg(plot))?;
    }
    writeln!(f, "</div>")
}

fn table(f: &mut Formatter<'_>, entries: &[Entry]) -> fmt::Result {
    let has_unfolded = entries.iter().any(|entry| entry.outcome.unfolded > 0);
    let columns = |entry: &Entry| {
        let unfolded = has_unfolded.then_some(("not folded", entry.outcome.unfolded));
        verdicts(entry.outcome.tally, total(entries).suspect > 0).chain(unfolded)
    };
    write!(f, "<table><thead><tr><th>test<th>status")?;
    columns(&entries[0]).try_for_each(|(name, _)| write!(f, "<th>{name}"))?;
    let has_errors = entries.iter().any(|entry| entry.outcome.worst.is_some());
    writeln!(f, "{}<tbody>", if has_errors { "<th>worst ULP" } else { "" })?;
    for entry @ Entry { name, outcome, .. } in entries {
        let (name, status) = (Escaped(name), status(std::slice::from_ref(entry)));
        match findings(outcome).as_str() {
            "" => write!(f, "<tr><td>{name}")?,
            more => {
                write!(f, "<tr><td><details><summary>{name}</summary><pre>{}</pre></details>", Escaped(more))?
            }
        }
        let word = outcome.fault.as_ref().map_or(status.into(), |fault| fault.kind.to_string());
        write!(f, r#"<td><b class="{status}">{word}</b>"#)?;
        columns(entry).try_for_each(|(_, number)| write!(f, "<td>{}", count(number)))?;
        match &outcome.worst {
            Some(worst) => writeln!(f, "<td>{}", Ulp(worst.error_ulp))?,
            None => writeln!(f, "{}", if has_errors { "<td>" } else { "" })?,
        }
    }
    writeln!(f, "</table>")
}
