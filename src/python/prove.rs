//! Proving rewrite rules.

use std::time::Duration;

use pyo3::prelude::*;
use pyo3::types::{PyDict, PyString};

use super::keywords::Keywords;
use super::report::Report;
use super::threads::interruptible;
use super::{Object, error, formula_error};
use crate::job::{Journal, Units};
use crate::number::{Level, Scalar};
use crate::run::Observer;
use crate::sweep::prove::{Claim, Ignored, Solver, Suite};

fn ignored(names: Vec<String>) -> PyResult<Ignored> {
    const KNOWN: [&str; 3] = ["zero-sign", "nan", "inf"];
    if let Some(name) = names.iter().find(|name| !KNOWN.contains(&name.as_str())) {
        return Err(error(format!("ignore: `{name}` is not zero-sign, nan or inf")));
    }
    let [zero_sign, nan, inf] = KNOWN.map(|known| names.iter().any(|name| name == known));
    Ok(Ignored { zero_sign, nan, inf })
}

fn solver(options: &mut Keywords<'_>) -> PyResult<Solver> {
    let command = |value: &Object<'_>| match value.cast::<PyString>() {
        Ok(program) => Ok(Vec::from_iter((program != "none").then(|| program.to_string()))),
        Err(_) => value.extract(),
    };
    let seconds = |value: &Object<'_>| {
        let duration = Duration::try_from_secs_f64(value.extract()?).ok().filter(|time| !time.is_zero());
        duration.ok_or_else(|| error("expected a number of seconds above 0"))
    };
    let default = Solver::default();
    Ok(Solver {
        command: options.read("solver", command)?.unwrap_or(default.command),
        timeout: options.read("timeout", seconds)?.unwrap_or(default.timeout),
        ..default
    })
}

/// Proves or refutes a rewrite rule, such as "FMul(x, 2) == FAdd(x, x)", on every input and for every driver.
///
/// The options are `type`, `round`, `denorm`, `ignore`, `saturate`, `exhaustive`, `sampled`, `reference`, `solver`,
/// `solver_only` and `timeout`.
#[pyfunction]
#[pyo3(signature = (rule, /, **options))]
pub fn prove(py: Python<'_>, rule: &str, options: Option<&Bound<'_, PyDict>>) -> PyResult<Report> {
    let mut options = Keywords::new(options);
    let ty = options.ty("type")?.unwrap_or(Scalar::F16.into());
    if ty.components() > 1 {
        return Err(error(format!("type: {ty} is not a scalar type; end the rule with `where NAME: {ty}`")));
    }
    let claim = Claim {
        rounding: options.parsed("round")?,
        denorm: options.parsed("denorm")?,
        ignored: ignored(options.list("ignore")?)?,
        exhaustive: options.flag("exhaustive")?,
        saturate: options.flag("saturate")?,
        sampled: options.flag("sampled")?,
        reference: options.flag("reference")?,
        solver_only: options.flag("solver_only")?,
        ..Claim::new(rule, ty.scalar())
    };
    let solver = solver(&mut options)?;
    options.finish()?;
    let report = interruptible(py, |watcher| {
        let mut suite = Suite::new(Level::default()).with_solver(solver);
        suite.stop_at(watcher.stop.clone());
        suite.add(&claim).map_err(|cause| formula_error(rule, &cause))?;
        PyResult::Ok(
            suite.run(Journal::in_memory(suite.count()), || watcher.poll()).map_err(error)?.remove(0),
        )
    })??;
    if report.verdicts.is_empty() {
        return Err(error("`round`, `denorm` and `under` leave no mode to try"));
    }
    Report::new(py, report.holds(), &report, &report.json())
}
