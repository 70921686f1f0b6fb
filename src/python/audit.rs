//! Auditing an opcode, a formula or a function on every input.

use pyo3::prelude::*;
use pyo3::types::{PyDict, PyMapping, PyTuple};

use super::keywords::{Keywords, items, text};
use super::report::Report;
use super::run::Function;
use super::threads::interruptible;
use super::{Object, error, formula_error, run_error};
use crate::run::{self, Observer};
use crate::sweep::audit::{Audit, Coverage, Domain, Error, Options};

/// `LO..HI` for a pair, in which `None` is an open end. Anything else is one value, or the command's own text.
fn interval(value: &Object<'_>) -> PyResult<String> {
    let Ok(pair) = value.cast::<PyTuple>() else { return text(value) };
    let (low, high): (Option<Object<'_>>, Option<Object<'_>>) = pair.extract()?;
    let end = |end: Option<Object<'_>>| end.as_ref().map_or(Ok(String::new()), text);
    Ok(format!("{}..{}", end(low)?, end(high)?))
}

/// A mapping from variables to their intervals, or the interval of the first variable.
fn domains(value: &Object<'_>) -> PyResult<Vec<Domain>> {
    let named =
        |(name, value): &(Object<'_>, Object<'_>)| Ok(format!("{}={}", text(name)?, interval(value)?));
    let texts = match value.cast::<PyMapping>() {
        Ok(_) => items(value)?.iter().map(named).collect::<PyResult<_>>()?,
        Err(_) => vec![interval(value)?],
    };
    texts.iter().map(|text| text.parse().map_err(error)).collect()
}

/// One name, or several.
fn results(value: &Object<'_>) -> PyResult<Vec<String>> {
    value.extract::<String>().map(|name| vec![name]).or_else(|_| value.extract())
}

fn limit(value: &Object<'_>) -> PyResult<f64> {
    let limit = Some(value.extract()?).filter(|limit| (0.0..f64::INFINITY).contains(limit));
    limit.ok_or_else(|| error("it is not a number from 0 up"))
}

/// The options that a `Function` takes as a formula does.
fn shared(keywords: &mut Keywords<'_>) -> PyResult<Options> {
    Ok(Options {
        domains: keywords.read("domain", domains)?.unwrap_or_default(),
        results: keywords.read("result", results)?.unwrap_or_default(),
        against: keywords.get("against")?,
        abs_tolerance: keywords.read("abs_tolerance", limit)?.unwrap_or_default(),
        coverage: match (keywords.flag("sampled")?, keywords.flag("exhaustive")?) {
            (true, true) => return Err(error("`sampled` and `exhaustive` contradict each other")),
            (true, _) => Coverage::Sampled,
            (_, true) => Coverage::Exhaustive,
            _ => Coverage::Auto,
        },
        assumptions: keywords.assumptions()?,
        ..Options::default()
    })
}

/// Tries an opcode, a formula or a `Function` on every input, and gives a `Report` of its hazards and worst errors.
///
/// `domain` is a pair of ends for the first variable, or maps variables to pairs or to single values. The other options
/// are `result`, `against`, `max_ulp`, `abs_tolerance`, `sampled`, `exhaustive`, `specials`, `cts` and `maintenance8`; for an
/// opcode or a formula also `type`, `to`, `round`, `denorm`, `saturate` and `precise`.
#[pyfunction]
#[pyo3(signature = (function, /, **options))]
pub fn audit(function: &Object<'_>, options: Option<&Bound<'_, PyDict>>) -> PyResult<Report> {
    let (py, mut keywords) = (function.py(), Keywords::new(options));
    let (max_ulp, shared) = (keywords.read("max_ulp", limit)?, shared(&mut keywords)?);
    let against = shared.against.clone().unwrap_or_default();
    let (formula, audit) = if let Ok(function) = function.cast::<Function>() {
        let Function { words, name, options: run, .. } = function.get();
        let options = Options { run: run.clone(), ..shared };
        (String::new(), py.detach(|| Audit::function(words, name, &options)))
    } else {
        let formula: String = function.extract()?;
        let options = Options {
            ty: keywords.ty("type")?.unwrap_or(shared.ty),
            to: keywords.ty("to")?,
            precise: keywords.flag("precise")?,
            saturate: keywords.flag("saturate")?,
            run: run::Options { declare: keywords.declarations()?, ..run::Options::default() },
            ..shared
        };
        let audit = py.detach(|| Audit::formula(&formula, &options));
        (formula, audit)
    };
    keywords.finish()?;
    let raise = |cause| match cause {
        Error::Formula(cause) => formula_error(&formula, &cause),
        Error::Against(cause) => error(format!("against: {}", formula_error(&against, &cause).value(py))),
        Error::Run(cause) => run_error(cause),
        other => error(other),
    };
    let audit = audit.map_err(raise)?;
    let found = interruptible(py, |watcher| audit.report(max_ulp, |_| watcher.poll()))?.map_err(raise)?;
    if let Some(why) = found.why_inconclusive() {
        return Err(error(format!("the audit shows nothing: {why}\n{found}")));
    }
    let report = Report::new(py, !found.failed(), &found, &found.json())?;
    Ok(report.with_page(move || found.html().to_string()))
}
