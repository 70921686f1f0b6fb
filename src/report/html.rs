//! The page: a summary, an index of opcodes, and each opcode's table, findings and plots.

use std::fmt::{self, Formatter};

use super::{
    Entry, Report,
    svg::Svg,
    text::{count, tests, verdicts},
    total,
};
use crate::report::junit::Escaped;

const LEGEND: &str = r#"<p class="legend">The worst result in each range of inputs.
<span><i class="error"></i>error</span> <span><i class="bound"></i>bound</span>
<span><i class="h0"></i><i class="h1"></i><i class="h2"></i><i class="h3"></i><i class="h4"></i>exact to the full bound</span>
<span><i class="rejected"></i>rejected</span> <span><i class="free"></i>unconstrained</span></p>"#;

pub(super) struct Page<'a>(pub &'a Report);

/// The word for a group of tests, which is also its CSS class.
fn status(entries: &[Entry]) -> &'static str {
    match total(entries) {
        _ if entries.iter().any(Entry::is_new_failure) => "failed",
        _ if entries.iter().any(|entry| entry.known) => "known",
        tally if tally.judged() == 0 => "unjudged",
        _ => "passed",
    }
}

impl fmt::Display for Page<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let report = self.0;
        let subject = Escaped(&report.subject);
        writeln!(f, r#"<!DOCTYPE html><html lang="en"><meta charset="utf-8">"#)?;
        writeln!(f, r#"<meta name="viewport" content="width=device-width, initial-scale=1">"#)?;
        writeln!(f, "<title>floatfold: {subject}</title><style>\n{}</style>", include_str!("page.css"))?;
        let (overall, conclusion) = (status(&report.entries), report.conclusion());
        writeln!(f, r#"<h1>{subject}</h1><p id="conclusion" class="{overall}">{conclusion}</p><dl>"#)?;
        for (name, number) in verdicts(report.tally()) {
            writeln!(f, r#"<div><dt>{name}</dt><dd id="{name}">{}</dd></div>"#, count(number))?;
        }
        writeln!(f, "</dl><nav>")?;
        for entries in report.by_opcode() {
            let (op, status) = (Escaped(&entries[0].op), status(entries));
            writeln!(f, r##"<a class="{status}" title="{status}" href="#{op}">{op}</a>"##)?;
        }
        writeln!(f, "</nav>")?;
        if !report.skipped.is_empty() {
            let skipped = tests(report.skipped.iter().map(|skipped| skipped.tests).sum());
            writeln!(f, "<details><summary><h2>Skipped</h2> {skipped}</summary><ul>")?;
            report
                .skipped
                .iter()
                .try_for_each(|each| writeln!(f, "<li>{}</li>", Escaped(&each.to_string())))?;
            writeln!(f, "</ul></details>")?;
        }
        let (failed, others): (Vec<_>, Vec<_>) =
            report.by_opcode().partition(|each| status(each) == "failed");
        failed.into_iter().chain(others).try_for_each(|entries| opcode(f, entries))?;
        writeln!(f, "</html>")
    }
}

fn opcode(f: &mut Formatter<'_>, entries: &[Entry]) -> fmt::Result {
    let (op, status) = (Escaped(&entries[0].op), status(entries));
    let open = if status == "failed" { " open" } else { "" };
    let size = format!("{}, {} results", tests(entries.len()), count(total(entries).total()));
    writeln!(
        f,
        r#"<details{open}><summary><h2>{op}</h2> <b class="{status}">{status}</b> {size}</summary>"#
    )?;
    // A link to something inside `details` opens it.
    writeln!(f, r#"<section id="{op}">"#)?;
    plots(f, entries)?;
    table(f, entries)?;
    writeln!(f, "</section></details>")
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
        verdicts(entry.outcome.tally).into_iter().chain(unfolded)
    };
    write!(f, "<table><thead><tr><th>test<th>status")?;
    columns(&entries[0]).try_for_each(|(name, _)| write!(f, "<th>{name}"))?;
    writeln!(f, "<tbody>")?;
    for entry @ Entry { name, outcome, .. } in entries {
        let (name, status) = (Escaped(name), status(std::slice::from_ref(entry)));
        let headline = if outcome.failed() || outcome.tally.deviations > 0 {
            outcome.headline() + "\n"
        } else {
            String::new()
        };
        match (headline + &outcome.details(usize::MAX)).as_str() {
            "" => write!(f, "<tr><td>{name}")?,
            more => {
                write!(f, "<tr><td><details><summary>{name}</summary><pre>{}</pre></details>", Escaped(more))?
            }
        }
        let word = outcome.fault.as_ref().map_or(status.into(), |fault| fault.kind.to_string());
        write!(f, r#"<td><b class="{status}">{word}</b>"#)?;
        columns(entry).try_for_each(|(_, number)| write!(f, "<td>{}", count(number)))?;
        writeln!(f)?;
    }
    writeln!(f, "</table>")
}
