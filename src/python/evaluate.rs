//! Opcodes and formulas over arrays, and verdicts on their results.

use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple};
use rayon::prelude::*;

use super::array::Array;
use super::keywords::Keywords;
use super::operands::{Arguments, Broadcast, one_or_tuple, read_results};
use super::threads::interruptible_unless;
use super::{Object, error, run_error};
use crate::allowed::Judge;
use crate::eval::{Column, Op};
use crate::number::{Scalar, Type};
use crate::run::Observer;
use crate::run::formula::{Mapping, Output, SHARE};
use crate::run::strided::{BLOCK, Reader, Strided};

/// Evaluates an opcode or a formula, bit for bit, on operands that broadcast as in NumPy.
///
/// Operands go to the variables in order, or by keyword. The options are `type`, `to`, `round`, `denorm`,
/// `saturate`, `no_signed_wrap` and `no_unsigned_wrap`. An undefined element raises `UndefinedBehaviour`, unless
/// `masked` asks for a masked array.
#[pyfunction]
#[pyo3(signature = (function, /, *operands, masked = false, **options))]
pub fn evaluate<'py>(
    function: &str,
    operands: &Bound<'py, PyTuple>,
    masked: bool,
    options: Option<&Bound<'py, PyDict>>,
) -> PyResult<Object<'py>> {
    let (py, mut options) = (operands.py(), Keywords::new(options));
    let (types, controls) = ([options.ty("type")?, options.ty("to")?], options.controls()?);
    let (formula, given) = Arguments::new(operands, options).for_formula(function, types)?;
    let signature = formula.signature();
    let operands = Broadcast::new(py, given.into_iter().zip(signature.operands.iter().copied()))?;
    let allocate = |&ty: &Type| {
        let mask = masked.then(|| Array::allocate(py, "zeros", &operands.shape_of(ty), Scalar::Bool));
        Ok((Array::allocate(py, "empty", &operands.shape_of(ty), ty.scalar())?, mask.transpose()?))
    };
    let mut results = signature.results.iter().map(allocate).collect::<PyResult<Vec<_>>>()?;
    // SAFETY: the arrays are new.
    let outputs = Vec::from_iter(results.iter_mut().map(|(values, mask)| unsafe {
        Output { bytes: values.bytes_mut(), undefined: mask.as_mut().map(|mask| mask.bytes_mut()) }
    }));
    let mapping = Mapping { formula: &formula, controls, operands: &operands.columns() };
    interruptible_unless(py, operands.count() <= SHARE, |observer| mapping.run(outputs, observer))?
        .map_err(run_error)?;
    let finish = |(values, mask): (Array<'py>, Option<Array<'py>>)| match mask {
        Some(mask) => py.import("numpy.ma")?.call_method1("MaskedArray", (values.inner, mask.inner)),
        None => values.into_result(),
    };
    one_or_tuple(py, results.into_iter().map(finish).collect::<PyResult<_>>()?)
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
