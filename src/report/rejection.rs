//! A wrong result, in words.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::allowed::Judge;
use crate::number::Value;

/// A rejected result or a deviation, with what would have been right.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Rejection {
    /// Where a file has it, such as `line 12`.
    pub place: Option<String>,
    /// The opcode.
    pub op: String,
    /// Each operand, as bits and as a decimal.
    pub operands: Vec<String>,
    /// What was computed.
    pub result: String,
    /// What is allowed for the first wrong component.
    pub allowed: String,
    /// That component less the exact value, in ULP, if both are finite floats.
    pub error_ulp: Option<f64>,
    /// The rule that it breaks.
    pub rule: String,
    /// Whether the conformance tests' outward rounding would let it pass.
    pub cts_excuses: bool,
}

impl Rejection {
    /// Describes a case that `judge` finds rejected or a deviation.
    pub fn new(judge: &Judge, operands: &[Value], results: &[Value]) -> Self {
        let texts = |values: &[Value]| Vec::from_iter(values.iter().map(Value::to_string));
        let (op, result) = (judge.op().to_string(), texts(results).join(" and "));
        let case = Self { op, operands: texts(operands), result, ..Self::default() };
        let Some(violation) = judge.violation(operands, results) else { return case };
        let part = violation.part.map(|part| format!("for component {part}, ")).unwrap_or_default();
        Self {
            allowed: format!("{part}{}", violation.allowed),
            error_ulp: violation.measure.map(|measure| measure.error),
            rule: violation.rule,
            cts_excuses: violation.cts_excuses,
            ..case
        }
    }
}

impl fmt::Display for Rejection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.place.iter().try_for_each(|place| write!(f, "{place}: "))?;
        writeln!(f, "{} of {}", self.op, self.operands.join(" and "))?;
        write!(f, "  result   {}", self.result)?;
        self.error_ulp.iter().try_for_each(|error| match error.abs() {
            ..1e7 => write!(f, ", off by {error:+.2} ULP"),
            _ => write!(f, ", off by {error:+.2e} ULP"),
        })?;
        write!(f, "\n  allowed  {}\n  rule     {}", self.allowed, self.rule)?;
        if self.cts_excuses { f.write_str("; the CTS's outward rounding excuses it") } else { Ok(()) }
    }
}
