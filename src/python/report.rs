//! What `check`, `audit` and `prove` give.

use pyo3::prelude::*;
use serde::Serialize;

use super::{Object, error};

/// A document as dictionaries and lists.
pub fn json<'py>(py: Python<'py>, document: &impl Serialize) -> PyResult<Object<'py>> {
    py.import("json")?.call_method1("loads", (serde_json::to_string(document).map_err(error)?,))
}

/// The outcome of `check`, `audit` or `prove`. It is true if the command would exit with 0, and prints as the
/// command does.
#[pyclass(frozen, module = "floatfold")]
pub(super) struct Report {
    /// Whether there is no finding.
    #[pyo3(get)]
    passed: bool,
    /// The document that `--json` prints.
    #[pyo3(get)]
    data: Py<PyAny>,
    text: String,
    page: Option<Box<dyn Fn() -> String + Send + Sync>>,
}

impl Report {
    pub fn new(
        py: Python<'_>,
        passed: bool,
        text: &impl ToString,
        document: &impl Serialize,
    ) -> PyResult<Self> {
        Ok(Self {
            passed,
            text: text.to_string().trim_end().to_owned(),
            data: json(py, document)?.unbind(),
            page: None,
        })
    }

    pub fn with_page(self, page: impl Fn() -> String + Send + Sync + 'static) -> Self {
        Self { page: Some(Box::new(page)), ..self }
    }
}

#[pymethods]
impl Report {
    /// The page that `--report` writes, or `None` for a proof.
    fn html(&self) -> Option<String> {
        self.page.as_ref().map(|page| page())
    }

    fn __bool__(&self) -> bool {
        self.passed
    }

    fn __repr__(&self) -> &str {
        &self.text
    }
}
