//! Judging the results of an opcode, a formula, a function or a whole shader.

use std::io::{self, Read};

use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple};

use super::array::Array;
use super::keywords::{Keywords, items, text};
use super::operands::{Arguments, Broadcast, Given, read_results};
use super::report::Report;
use super::run::{Dispatch, Function, content};
use super::threads::interruptible;
use super::{Object, error, run_error};
use crate::array::{self, Tensor};
use crate::check::{self as files, check_arrays, check_dispatch, check_mapping, is_result_type};
use crate::number::{Scalar, Type};
use crate::report::{self, Entry};
use crate::run::{BufferNames, Mapping, Observer};

fn finish(py: Python<'_>, entries: Vec<Entry>) -> PyResult<Report> {
    let found = report::Report { subject: "results".to_owned(), entries, ..report::Report::default() };
    if let Some(why) = found.why_nothing_was_judged() {
        return Err(error(format!("no result could be judged: {why}\n{found}")));
    }
    let report = Report::new(py, !found.entries.iter().any(Entry::is_new_failure), &found, &found.json())?;
    Ok(report.with_page(move || found.html().to_string()))
}

fn max_shown(options: &mut Keywords<'_>) -> PyResult<usize> {
    Ok(options.get("max_shown")?.unwrap_or(files::Options::default().examples))
}

/// Each result that is given, in C order.
fn typed<'py>(
    results: Vec<Option<Given<'py>>>,
    types: &[Type],
    operands: &Broadcast<'py>,
) -> PyResult<Vec<Option<Array<'py>>>> {
    if results.len() != types.len() {
        return Err(error(format!("expected {} result(s), not {}", types.len(), results.len())));
    }
    let array = |(given, &ty): (Option<Given<'py>>, &Type)| given.map(|given| operands.result(given, ty));
    results.into_iter().zip(types).map(|pair| array(pair).transpose()).collect()
}

fn mapping<'py>(
    py: Python<'py>,
    subject: (&str, &Mapping),
    operands: Broadcast<'py>,
    results: Vec<Option<Given<'py>>>,
    examples: usize,
) -> PyResult<Report> {
    let (results, operands) = (typed(results, subject.1.results(), &operands)?, operands.contiguous()?);
    let operands = Vec::from_iter(operands.iter().map(|array| array.memory().0));
    let results = Vec::from_iter(results.iter().map(|array| array.as_ref().map(|array| array.memory().0)));
    let entries =
        interruptible(py, |watcher| check_mapping(subject, &operands, &results, examples, watcher))?;
    finish(py, entries.map_err(run_error)?)
}

/// Bytes that tell an observer of each read.
struct Polled<'a>(&'a [u8], &'a dyn Observer);

impl Read for Polled<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.1.poll();
        self.0.read(buffer)
    }
}

/// The library reads these as `.npy` files, in which a narrow float is its bits.
fn opcode(
    py: Python<'_>,
    arrays: &[Array<'_>],
    operands: usize,
    options: &files::Options,
) -> PyResult<Report> {
    let header = |array: &Array<'_>| {
        let bits = Scalar::integer(8 * array.scalar.size() as u32, false);
        let scalar = if array.scalar.is_narrow() { bits } else { Some(array.scalar) };
        Tensor { scalar, shape: Some(array.shape()), bytes: Vec::new() }.into_npy()
    };
    let files = Vec::from_iter(arrays.iter().map(|array| (header(array), array.memory().0)));
    let entries = interruptible(py, |watcher| {
        let opened = files.iter().enumerate().map(|(index, (header, bytes))| {
            let name = if index < operands { format!("operand {}", index + 1) } else { "results".to_owned() };
            array::Array::new(name, header.chain(Polled(bytes, watcher)))
        });
        let mut opened = opened.collect::<Result<Vec<_>, _>>().map_err(error)?;
        let results = opened.split_off(operands);
        check_arrays(opened, results, options).map_err(error)
    })?;
    finish(py, entries?)
}

/// Judges what a driver computed for an opcode, a formula or a `Function`, and gives a `Report`.
///
/// The operands are those of `evaluate` or of the function. Several results are a tuple. The options are `specials`,
/// `cts`, `maintenance8` and `max_shown`; for an opcode or a formula also those of `judge`, and `precise`.
#[pyfunction]
#[pyo3(signature = (results, function, /, *operands, **options))]
pub fn check<'py>(
    results: &Object<'py>,
    function: &Object<'py>,
    operands: &Bound<'py, PyTuple>,
    options: Option<&Bound<'py, PyDict>>,
) -> PyResult<Report> {
    let (py, mut options, results) = (operands.py(), Keywords::new(options), read_results(results)?);
    let examples = max_shown(&mut options)?;
    if let Ok(function) = function.cast::<Function>() {
        let (function, assumptions) = (function.get(), options.assumptions()?);
        let ranges = py.detach(|| function.inner.ranges(assumptions)).map_err(run_error)?;
        let operands =
            function.operands(py, &Arguments::new(operands, options), Some(ranges.parameters()))?.0;
        return mapping(py, (&function.name, &ranges), operands, results, examples);
    }
    let text: String = function.extract()?;
    let (types, rules) = ([options.ty("type")?, options.ty("to")?], options.rules()?);
    let precise = options.flag("precise")?;
    let (formula, given) = Arguments::new(operands, options).for_results(&text, types, &results)?;
    let signature = formula.signature();
    let operands = Broadcast::new(py, given.into_iter().zip(signature.operands.iter().copied()))?;
    let Ok(op) = text.parse() else {
        let ranges = Mapping::of_formula(&formula, rules, precise).map_err(run_error)?;
        return mapping(py, (&text, &ranges), operands, results, examples);
    };
    let results = typed(results, &signature.results, &operands)?.into_iter().flatten().map(Ok);
    let arrays = operands.arrays().map(Array::contiguous).chain(results).collect::<PyResult<Vec<_>>>()?;
    let (ty, to) = (Some(signature.operands[0]), Some(signature.results[0]));
    let options = files::Options { op: Some(op), ty, to, rules, examples, ..files::Options::default() };
    opcode(py, &arrays, signature.operands.len(), &options)
}

/// Judges the buffers that a driver left after a dispatch, and gives a `Report`.
///
/// `results` maps bindings to those, and the other arguments are those of `run`. Further options are `specials`,
/// `cts`, `maintenance8` and `max_shown`.
#[pyfunction]
#[pyo3(signature = (results, module, /, buffers, **options))]
pub fn check_shader<'py>(
    results: &Object<'py>,
    module: &Object<'py>,
    buffers: &Object<'py>,
    options: Option<&Bound<'py, PyDict>>,
) -> PyResult<Report> {
    let (py, mut options) = (module.py(), Keywords::new(options));
    let (examples, assumptions) = (max_shown(&mut options)?, options.assumptions()?);
    let mut dispatch = Dispatch::new(module, buffers, &mut options)?;
    options.finish()?;
    let names =
        BufferNames::new(&dispatch.kernel, dispatch.keys.iter().map(|key| &*key.1)).map_err(run_error)?;
    let result = |(key, value): &(Object<'py>, Object<'py>)| {
        let (key, array) = (text(key)?, content(value)?.contiguous()?);
        let index = names.find(key.split(',').next().unwrap_or_default()).map_err(run_error)?;
        match (array.scalar, dispatch.buffers[index].1.scalar) {
            (found, own) if is_result_type(found, own) => Ok((index, array)),
            (found, own) => Err(error(format!("the result for `{key}` holds {found}, and its buffer {own}"))),
        }
    };
    let results = items(results)?.iter().map(result).collect::<PyResult<Vec<_>>>()?;
    let results = Vec::from_iter(results.iter().map(|(index, array)| (*index, array.memory().0)));
    let entries = dispatch.with_buffers(|kernel, groups, push, buffers| {
        let dispatch =
            files::Dispatch { name: "shader", kernel, groups, push, buffers, assumptions, examples };
        interruptible(py, |watcher| check_dispatch(dispatch, &results, watcher))
    });
    finish(py, entries?.map_err(run_error)?)
}
