//! Folding modules.

use std::ffi::CString;

use pyo3::exceptions::PyRuntimeWarning;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict};

use super::keywords::{Keywords, specs, texts};
use super::report::json;
use super::{Object, error, words};
use crate::passes::{self, Folded, Options, Uniform};

fn options(keywords: Option<&Bound<'_, PyDict>>) -> PyResult<Options> {
    let mut keywords = Keywords::new(keywords);
    let uniform =
        |(place, value): (String, String)| Ok(Uniform { place: place.parse().map_err(error)?, value });
    let options = Options {
        spec: specs(keywords.object("spec").as_ref())?,
        uniforms: texts(keywords.object("uniform").as_ref())?
            .into_iter()
            .map(uniform)
            .collect::<PyResult<_>>()?,
        freeze: keywords.flag("freeze")?,
        ignore_absent: keywords.flag("ignore_absent")?,
        unroll: keywords.flag("unroll")?,
        fast_math: keywords.flag("fast_math")?,
        explain: keywords.flag("explain")?,
        lower: keywords.list("lower")?,
        skip: keywords.list("skip")?,
        declare: keywords.declarations()?,
    };
    keywords.finish().map(|()| options)
}

/// Warns as the command does, prints the notes if they were asked for, and gives the module.
fn finish(
    py: Python<'_>,
    folded: Result<Folded, passes::Error>,
    explains: bool,
) -> PyResult<Bound<'_, PyBytes>> {
    let Folded { words, notes, requirements, .. } = folded.map_err(error)?;
    let undefined = notes.iter().find(|note| note.is_undefined_behaviour()).map(ToString::to_string);
    for warning in undefined.into_iter().chain(requirements.iter().map(ToString::to_string)) {
        PyErr::warn(py, &py.get_type::<PyRuntimeWarning>(), &CString::new(warning)?, 1)?;
    }
    for note in notes.iter().filter(|_| explains) {
        py.import("builtins")?.call_method1("print", (note.to_string(),))?;
    }
    Ok(PyBytes::new(py, bytemuck::cast_slice(&words)))
}

/// Folds the constants in a SPIR-V module, and gives the new module.
///
/// The options are `spec`, `freeze`, `uniform`, `ignore_absent`, `unroll`, `fast_math`, `lower`, `skip`, `round`,
/// `denorm` and `explain`.
#[pyfunction]
#[pyo3(signature = (module, /, **options))]
pub fn fold<'py>(
    module: &Object<'py>,
    options: Option<&Bound<'py, PyDict>>,
) -> PyResult<Bound<'py, PyBytes>> {
    let (py, words, options) = (module.py(), words(module)?, self::options(options)?);
    finish(py, py.detach(|| passes::fold(&words, &options)), options.explain)
}

/// Does all the folding that no specialization constant changes. The options are those of `fold`.
#[pyfunction]
#[pyo3(signature = (module, /, **options))]
pub fn prepare(module: &Object<'_>, options: Option<&Bound<'_, PyDict>>) -> PyResult<Shader> {
    let (words, options) = (words(module)?, self::options(options)?);
    let prepared = module.py().detach(|| passes::prepare(words, &options)).map_err(error)?;
    Ok(Shader { prepared, explains: options.explain })
}

/// A module from `prepare`. Any number of threads may specialize it at once.
#[pyclass(frozen, module = "floatfold")]
pub(super) struct Shader {
    prepared: passes::Shader,
    explains: bool,
}

#[pymethods]
impl Shader {
    /// Fixes specialization constants, by SpecId or debug name, and gives the module that `fold` would.
    #[pyo3(signature = (spec = None))]
    fn specialize<'py>(&self, py: Python<'py>, spec: Option<&Object<'py>>) -> PyResult<Bound<'py, PyBytes>> {
        let specs = specs(spec)?;
        finish(py, py.detach(|| self.prepared.specialize(&specs)), self.explains)
    }
}

/// Lists a module's entry points, specialization constants, bindings and functions, as `info --json` does.
#[pyfunction]
#[pyo3(signature = (module, /))]
pub fn info<'py>(module: &Object<'py>) -> PyResult<Object<'py>> {
    let (py, words) = (module.py(), words(module)?);
    json(py, &py.detach(|| passes::reflect(&words)).map_err(error)?)
}
