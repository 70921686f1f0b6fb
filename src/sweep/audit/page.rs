//! The page: the conclusion, errors and hazards against the input, and the summary's sections.

use std::collections::BTreeMap;
use std::fmt::{self, Formatter, Write};

use super::plot::Cell;
use super::scale::Scale;
use super::{LimitVerdict, Report};
use crate::report::html::opening;
use crate::report::junit::Escaped;
use crate::report::svg::{Frame, UlpAxis, left_label, paths};

const CURVE: Frame = Frame { width: 960.0, height: 300.0 };
const MAP: Frame = Frame { width: 420.0, height: 420.0 };

/// The errors up to which each shade of a heat map goes. The darkest has the rest.
const SHADES: [f32; 4] = [0.5, 4.0, 64.0, 1024.0];

pub(super) struct Page<'a>(pub &'a Report);

impl fmt::Display for Page<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let report = self.0;
        let origin = report.origin.iter().flat_map(|origin| origin.facts());
        opening(f, &report.subject, report.facts().into_iter().chain(origin))?;
        let is_open = !report.undecided.is_empty()
            || report.limit.is_some_and(|limit| limit.verdict != LimitVerdict::Met);
        let status = match report.why_inconclusive() {
            _ if report.failed() => "failed",
            None if !is_open => "passed",
            _ => "known",
        };
        writeln!(f, r#"<p id="conclusion" class="{status}">{}</p>"#, report.conclusion())?;
        match &report.plot.scales[..] {
            [only] => self.curve(f, only)?,
            scales => self.heat_maps(f, [&scales[0], &scales[1]])?,
        }
        for section in report.hazard_sections().into_iter().chain(report.error_sections()) {
            write!(
                f,
                r#"<section class="finding"><h2 class="{}">{}</h2><dl>"#,
                section.status,
                Escaped(&section.headline)
            )?;
            section
                .lines
                .iter()
                .try_for_each(|(label, line)| writeln!(f, "<dt>{label}<dd>{}", Escaped(line)))?;
            writeln!(f, "</dl></section>")?;
        }
        writeln!(f, "</html>")
    }
}

impl Page<'_> {
    fn label(&self, scale: &Scale) -> String {
        let name = Escaped(&self.0.domain[scale.variable].variable);
        format!("{name}{}", if scale.is_linear { "" } else { " (compressed logarithmic scale)" })
    }

    /// Ends a legend with those marks that some cell has.
    fn marks(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let any = |has: fn(&Cell) -> bool| self.0.plot.cells.values().any(has);
        let marks = [
            (any(|cell| cell.hazard), "hazard", "hazard"),
            (any(|cell| cell.unknown), "unknown", "undecided, or not measured"),
            (
                any(|cell| !cell.hazard && !cell.unknown && cell.errors.contains(&None)),
                "free",
                "no error to measure",
            ),
        ];
        for (_, class, meaning) in marks.into_iter().filter(|mark| mark.0) {
            write!(f, r#"<span><i class="{class}"></i>{meaning}</span> "#)?;
        }
        writeln!(f, "</p>")
    }

    fn curve(&self, f: &mut Formatter<'_>, scale: &Scale) -> fmt::Result {
        let (cells, limit) = (&self.0.plot.cells, self.0.limit.map(|limit| limit.max_ulp));
        write!(
            f,
            r#"<p class="legend">Each bar shows the worst of its inputs. <span><i class="error"></i>error of the reference</span>"#
        )?;
        write!(f, r#" <span><i class="bound"></i>error of any driver</span> "#)?;
        limit.iter().try_for_each(|_| write!(f, r#"<span><i class="limit"></i>limit</span> "#))?;
        self.marks(f)?;
        writeln!(f, "<figure>")?;
        CURVE.open(f, "curve", "Error in ULP and hazards against the input")?;
        let errors = cells.values().flat_map(|cell| cell.errors).flatten();
        let axis = UlpAxis::new(CURVE, errors.map(f64::from).chain(limit), 1e8);
        let (Frame { width, height }, step) = (CURVE, CURVE.width / scale.cells() as f64);
        let [mut free, mut hazard, mut unknown, mut error, mut bound] = [const { String::new() }; 5];
        for (&index, cell) in cells {
            let (x, step) = (index as f64 * step, (scale.next_inhabited(index) - index) as f64 * step);
            let bar = |top: f64, bottom: f64| format!("M{x:.1} {top:.1}H{:.1}V{bottom:.1}H{x:.1}", x + step);
            match cell {
                Cell { hazard: true, .. } => hazard += &bar(0.0, height),
                Cell { errors: [None, _], unknown: false, .. } => free += &bar(0.0, height),
                _ => {}
            }
            unknown.extend(cell.unknown.then(|| bar(0.0, 8.0)));
            error.extend(cell.errors[0].map(|ulp| bar(axis.y(ulp.into()), height)));
            cell.errors[1]
                .iter()
                .try_for_each(|&ulp| write!(bound, "M{x:.1} {:.1}h{step:.1}", axis.y(ulp.into())))?;
        }
        paths(f, [("free", free), ("hazard", hazard)])?;
        axis.grid(f)?;
        let limit = limit.map(|limit| format!("M0 {:.1}H{width}", axis.y(limit))).unwrap_or_default();
        paths(f, [("error", error), ("unknown", unknown), ("bound", bound), ("limit", limit)])?;
        CURVE.close(f, scale.ticks(0.04), [&self.label(scale), "error in ULP"])?;
        writeln!(f, "</figure>")
    }

    fn heat_maps(&self, f: &mut Formatter<'_>, [across, up]: [&Scale; 2]) -> fmt::Result {
        let others = if self.0.domain.len() > 2 { ", over all values of the other variables" } else { "" };
        write!(f, r#"<p class="legend">Each square shows the worst of its inputs{others}. "#)?;
        for (shade, most) in SHADES.iter().enumerate() {
            write!(f, r#"<span><i class="h{shade}"></i>up to {most} ULP</span> "#)?;
        }
        write!(f, r#"<span><i class="h4"></i>more</span> "#)?;
        self.marks(f)?;
        writeln!(f, r#"<div class="plots">"#)?;
        for (which, caption) in
            ["error of the reference", "hazards, and the error of any driver"].into_iter().enumerate()
        {
            let class = |cell: &Cell| match cell.errors[which] {
                ulp if cell.hazard && (which == 1 || ulp.is_none()) => "hazard",
                Some(ulp) => ["h0", "h1", "h2", "h3", "h4"][SHADES.partition_point(|&most| most < ulp)],
                None if cell.unknown => "unknown",
                None => "free",
            };
            let (width, height) = (MAP.width / across.cells() as f64, MAP.height / up.cells() as f64);
            let mut shapes = BTreeMap::<_, String>::new();
            for (index, cell) in &self.0.plot.cells {
                let (column, row) = (index / up.cells(), index % up.cells());
                let [left, right] =
                    [column, across.next_inhabited(column)].map(|column| column as f64 * width);
                let [bottom, top] = [row, up.next_inhabited(row)].map(|row| MAP.height - row as f64 * height);
                write!(
                    shapes.entry(class(cell)).or_default(),
                    "M{left:.0} {bottom:.0}H{right:.0}V{top:.0}H{left:.0}"
                )?;
            }
            write!(f, "<figure><figcaption>{caption}</figcaption>")?;
            MAP.open(f, "heat", &format!("The {caption} against two variables"))?;
            paths(f, shapes)?;
            up.ticks(0.09)
                .iter()
                .try_for_each(|(place, label)| left_label(f, MAP.height * (1.0 - place), label))?;
            MAP.close(f, across.ticks(0.09), [&self.label(across), &self.label(up)])?;
            writeln!(f, "</figure>")?;
        }
        writeln!(f, "</div>")
    }
}
