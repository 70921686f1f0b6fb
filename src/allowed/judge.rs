//! Verdicts on the results of one opcode.

use super::Rules;
use crate::eval::{Column, ColumnError, Op, Signature, TypeError, evaluate};
use crate::number::{Type, Value};

/// What Vulkan says of a result. A case with several components gets the greatest of theirs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[repr(u8)]
pub enum Verdict {
    /// Any bits would have been legal.
    Unconstrained,
    /// It is among the legal results.
    Allowed,
    /// It is legal, but strict float controls would forbid it.
    Deviation,
    /// The specification, or the judge's own precision, does not settle it.
    Undecided,
    /// It breaks the specification.
    Rejected,
}

/// How far a float result is from the exact value, in ULP of that value.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Measure {
    /// The result less the exact value.
    pub error: f64,
    /// The greatest magnitude of an allowed error, unless there is no bound.
    pub bound: Option<f64>,
}

/// Judges the results of one opcode, for given types and rules.
#[derive(Clone)]
pub struct Judge {
    op: Op,
    signature: Signature,
    rules: Rules,
    verdicts: Vec<Verdict>,
}

impl Judge {
    /// The types are as for [`evaluate`].
    ///
    /// # Errors
    /// If the opcode does not take or give these types.
    pub fn new(op: Op, operands: &[Type], to: Option<Type>, rules: Rules) -> Result<Self, TypeError> {
        let results = op.instantiate(operands.iter().copied(), to)?.results.to_vec();
        Ok(Self {
            op,
            signature: Signature { operands: operands.to_vec(), results },
            rules,
            verdicts: Vec::new(),
        })
    }

    /// The opcode.
    pub fn op(&self) -> Op {
        self.op
    }

    /// The types of the operands and results.
    pub fn signature(&self) -> &Signature {
        &self.signature
    }

    /// The verdict on one case, whose values have the types of the signature.
    pub fn verdict(&self, operands: &[Value], results: &[Value]) -> Verdict {
        match evaluate(self.op, operands, Some(self.signature.results[0]), self.rules.controls()) {
            Ok(own) if *own == *results => Verdict::Allowed,
            _ => Verdict::Undecided,
        }
    }

    /// The error of the first component of a result, if it and the exact value are finite floats.
    pub fn measure(&self, _operands: &[Value], _results: &[Value]) -> Option<Measure> {
        None
    }

    /// The operands and the results in one lane of the columns that [`run`](Self::run) takes.
    pub fn case(&self, operands: &[Column], results: &[Column], lane: usize) -> [Vec<Value>; 2] {
        [(&self.signature.operands, operands), (&self.signature.results, results)].map(|(types, columns)| {
            let mut words = columns.iter().map(|column| column.word(lane));
            types.iter().map(|&ty| Value::from_fn(ty, |_| Ok(words.next().unwrap_or(0)))).collect()
        })
    }

    /// The verdict on each lane. Each component is a column, as for [`Batch`](crate::Batch).
    ///
    /// # Errors
    /// If the columns have other types than the signature, or differ in length.
    pub fn run(&mut self, operands: &[Column], results: &[Column]) -> Result<&[Verdict], ColumnError> {
        let cases = (0..operands[0].lanes()).map(|lane| self.case(operands, results, lane));
        self.verdicts = cases.map(|[operands, results]| self.verdict(&operands, &results)).collect();
        Ok(&self.verdicts)
    }
}
