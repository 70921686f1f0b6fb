//! The largest error of a test, whether it passed or not.

use std::fmt;

use serde::{Deserialize, Serialize};

/// The rejected result with the largest error, or if there is none, the allowed one.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct WorstError {
    /// The result's scalar type.
    #[serde(rename = "type")]
    pub ty: String,
    /// Each operand, as bits and as a decimal.
    pub operands: Vec<String>,
    /// What was computed.
    pub result: String,
    /// The component that has the error, unless the result is a scalar.
    pub component: Option<usize>,
    /// That component less the exact value, in ULP.
    pub error_ulp: f64,
    /// The largest error that is allowed on these operands.
    pub bound_ulp: Option<f64>,
    /// Whether it breaks the specification.
    pub rejected: bool,
    /// A command that shows it again.
    pub reproduce: String,
}

/// A number of ULP, which may be of any size.
pub(crate) struct Ulp(pub f64);

impl fmt::Display for Ulp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.0.abs() < 1e5 { write!(f, "{:.2}", self.0.abs()) } else { write!(f, "{:.2e}", self.0.abs()) }
    }
}

impl WorstError {
    /// What orders errors by how bad they are.
    pub(crate) fn rank(&self) -> (bool, f64) {
        (self.rejected, self.error_ulp.abs())
    }

    /// The worse of two, or the first of equals.
    pub(super) fn worse(self, other: Self) -> Self {
        if other.rank() > self.rank() { other } else { self }
    }
}

impl fmt::Display for WorstError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ULP", Ulp(self.error_ulp))?;
        self.bound_ulp.iter().try_for_each(|&bound| write!(f, " where {} are allowed", Ulp(bound)))?;
        f.write_str(if self.rejected { ", rejected" } else { "" })?;
        self.component.iter().try_for_each(|component| write!(f, ", in component {component}"))?;
        write!(f, ", for {}", self.operands.join(" and "))
    }
}
