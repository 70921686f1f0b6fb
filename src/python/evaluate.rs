//! Opcodes and formulas over arrays, and verdicts on their results.

use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple};
use rayon::prelude::*;

use super::array::Array;
use super::keywords::Keywords;
use super::operands::{Arguments, Broadcast, one_or_tuple, read_results};
use super::outputs::{Pending, read_out};
use super::threads::interruptible_unless;
use super::{Object, error, run_error};
use crate::allowed::Judge;
use crate::eval::{Column, Op};
use crate::number::Scalar;
use crate::run::Observer;
use crate::run::formula::{Mapping, SHARE};
use crate::run::strided::{BLOCK, Reader, Strided};

/// Evaluates an opcode or a formula, bit for bit, on operands that broadcast as in NumPy.
///
/// Operands go to the variables in order, or by keyword. The options are `type`, `to`, `round`, `denorm`,
/// `saturate`, `no_signed_wrap` and `no_unsigned_wrap`. An undefined element raises `UndefinedBehaviour`, unless
/// `masked` asks for a masked array. As in NumPy, `out` is an array that takes the result, or a tuple of them.
#[pyfunction]
#[pyo3(signature = (function, /, *operands, out = None, masked = false, **options))]
pub fn evaluate<'py>(
    function: &str,
    operands: &Bound<'py, PyTuple>,
    out: Option<&Object<'py>>,
    masked: bool,
    options: Option<&Bound<'py, PyDict>>,
) -> PyResult<Object<'py>> {
    let (py, mut options) = (operands.py(), Keywords::new(options));
    let (types, controls) = ([options.ty("type")?, options.ty("to")?], options.controls()?);
    let (formula, given) = Arguments::new(operands, options).for_formula(function, types)?;
    let signature = formula.signature();
    let mut operands = Broadcast::new(py, given.into_iter().zip(signature.operands.iter().copied()))?;
    let may_fail = out.is_some() && !masked && formula.batch(controls).undefined().is_possible();
    let results = signature.results.iter().copied().zip(read_out(out, &signature.results, &mut operands)?);
    let results = results.map(|result| Pending::new(py, result, &operands, masked, may_fail));
    let mut results = results.collect::<PyResult<Vec<_>>>()?;
    let outputs = Vec::from_iter(results.iter_mut().map(Pending::output));
    let mapping = Mapping { formula: &formula, controls, operands: &operands.columns() };
    interruptible_unless(py, operands.count() <= SHARE, |observer| mapping.run(outputs, observer))?
        .map_err(run_error)?;
    one_or_tuple(py, results.into_iter().map(Pending::finish).collect::<PyResult<_>>()?)
}

/// Gives the `Verdict` of Vulkan on each result of one opcode, as an array of `uint8`.
///
/// The operands and the options are those of `evaluate`, where a mode that is left out was not declared, and
/// `specials`, `cts`, `maintenance8` and `relaxed`. An opcode with two results takes a tuple of them.
#[pyfunction]
#[pyo3(signature = (results, op, /, *operands, **options))]
pub fn judge<'py>(
    results: &Object<'py>,
    op: &str,
    operands: &Bound<'py, PyTuple>,
    options: Option<&Bound<'py, PyDict>>,
) -> PyResult<Object<'py>> {
    let (py, mut options, results) = (operands.py(), Keywords::new(options), read_results(results)?);
    let (ty, to, rules) = (options.ty("type")?, options.ty("to")?, options.rules()?);
    let (opcode, arguments) = (op.parse::<Op>().map_err(error)?, Arguments::new(operands, options));
    let (formula, given) = arguments.for_results(op, [ty, to], &results)?;
    let results = Vec::from_iter(results.into_iter().flatten());
    let signature = formula.signature();
    if results.len() != signature.results.len() {
        return Err(error(format!(
            "{opcode} has {} result(s), not {}",
            signature.results.len(),
            results.len()
        )));
    }
    let judge = Judge::new(opcode, &signature.operands, Some(signature.results[0]), rules).map_err(error)?;
    let types = signature.operands.iter().chain(&signature.results).copied();
    let cases = Broadcast::new(py, given.into_iter().chain(results).zip(types))?;
    let mut verdicts = Array::allocate(py, "empty", &cases.shape, Scalar::U8)?;
    // SAFETY: the array is new.
    let (bytes, columns) = (unsafe { verdicts.bytes_mut() }, cases.columns());
    let is_short = bytes.len() <= BLOCK;
    interruptible_unless(py, is_short, |observer| match is_short {
        true => judge_share(&mut judge.clone(), &columns, 0, bytes, observer),
        false => bytes.par_chunks_mut(4 * BLOCK).enumerate().for_each_with(
            judge.clone(),
            |judge, (index, share)| {
                judge_share(judge, &columns, index * 4 * BLOCK, share, observer);
            },
        ),
    })?;
    verdicts.into_result()
}

/// Fills `verdicts` with those of the cases from `first` on.
fn judge_share(
    judge: &mut Judge,
    columns: &[Strided<'_>],
    first: usize,
    verdicts: &mut [u8],
    observer: &dyn Observer,
) {
    let mut readers = Vec::from_iter(columns.iter().map(Reader::new));
    let inputs = judge.signature().operands.iter().map(|ty| ty.components()).sum();
    for (start, block) in (first..).step_by(BLOCK).zip(verdicts.chunks_mut(BLOCK)) {
        observer.poll();
        let columns: Vec<Column<'_>> =
            readers.iter_mut().map(|reader| reader.column(start, block.len())).collect();
        let found =
            judge.run(&columns[..inputs], &columns[inputs..]).expect("the columns have the judge's types");
        block.copy_from_slice(bytemuck::cast_slice(found));
    }
}
