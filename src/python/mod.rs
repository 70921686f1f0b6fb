//! The native half of the Python package in `floatfold/`, whose stub gives the types. It only converts arguments and
//! results. The doc comments of the exported items are their docstrings.

mod array;
mod audit;
mod check;
mod evaluate;
mod fold;
mod keywords;
mod operands;
mod outputs;
mod prove;
mod report;
mod run;
mod threads;

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyMemoryView, PyString};

use crate::formula::FormulaError;
use crate::spirv::words_from_bytes;

pyo3::create_exception!(floatfold, Error, PyValueError, "A module, an operand or an option cannot be used.");
pyo3::create_exception!(
    floatfold,
    UndefinedBehaviour,
    Error,
    "The code has no defined result on this input."
);

type Object<'py> = Bound<'py, PyAny>;

fn error(cause: impl ToString) -> PyErr {
    Error::new_err(cause.to_string())
}

fn formula_error(text: &str, cause: &FormulaError) -> PyErr {
    match text[..cause.at].chars().count() {
        0 => error(cause),
        before => error(format!("column {}: {cause}", before + 1)),
    }
}

fn run_error(cause: crate::run::Error) -> PyErr {
    let crate::run::Error::Finding(finding) = cause else { return error(cause) };
    let raised = UndefinedBehaviour::new_err(finding.to_string());
    let [x, y, z] = finding.invocation;
    Python::attach(|py| raised.value(py).setattr("invocation", (x, y, z))).err().unwrap_or(raised)
}

/// The words of a module that is given as a path or as any buffer.
fn words(module: &Object<'_>) -> PyResult<Vec<u32>> {
    let bytes = match module.cast::<PyBytes>() {
        Ok(bytes) => bytes.clone(),
        Err(_) if module.is_instance_of::<PyString>() || module.hasattr("__fspath__")? => {
            let path = module.py().import("pathlib")?.call_method1("Path", (module,))?;
            path.call_method0("read_bytes")?.cast_into()?
        }
        Err(_) => PyMemoryView::from(module)?.call_method0("tobytes")?.cast_into()?,
    };
    words_from_bytes(bytes.as_bytes()).map_err(error)
}

#[pymodule]
mod _native {
    #[pymodule_export]
    use super::{
        Error, UndefinedBehaviour,
        audit::audit,
        check::{check, check_shader},
        evaluate::{evaluate, judge},
        fold::{Shader, fold, info, prepare},
        prove::prove,
        report::Report,
        run::{Function, run},
    };

    #[pymodule_export]
    #[allow(non_upper_case_globals, reason = "Python's name")]
    const __version__: &str = env!("CARGO_PKG_VERSION");
}
