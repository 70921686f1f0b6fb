//! The cases of one opcode, signature and set of rules, judged a block at a time.

use super::Cause;
use crate::allowed::{Judge, Rules, Verdict};
use crate::check::lanes::{Lanes, components};
use crate::eval::{Column, Op, Signature};
use crate::number::{Scalar, Value};
use crate::report::name::name;
use crate::report::{Entry, Finding, Outcome};
use crate::report::{Rejection, Tally};

/// The cases that wait to be judged together.
const BLOCK: usize = 2048;
/// With fewer cases than this, compiling a batch would cost more than it saves.
const FEW: usize = 64;
/// The rejected cases that are kept at least, however few are described.
const SAMPLE: usize = 20;

/// A rejected case.
pub struct Case {
    pub number: u64,
    pub operands: Vec<Value>,
    pub results: Vec<Value>,
    pub error_ulp: Option<f64>,
}

pub struct Group {
    pub judge: Judge,
    name: String,
    /// What a case's number counts, such as `line`.
    unit: &'static str,
    examples: usize,
    /// The type of each component of the operands and then of the results.
    pub scalars: Vec<Scalar>,
    /// The bits of the waiting cases, one case after another, and their numbers.
    words: Vec<u64>,
    numbers: Vec<u64>,
    outcome: Outcome,
    /// The first rejected cases.
    pub rejected: Vec<Case>,
}

impl Group {
    pub fn new(
        op: Op,
        signature: &Signature,
        rules: Rules,
        unit: &'static str,
        examples: usize,
    ) -> Result<Self, Cause> {
        let Signature { operands, results } = signature;
        let mut name = name(op, operands, results, rules.f32);
        name.extend((rules.saturate && signature.results[0].scalar().can_saturate()).then_some(" saturate"));
        name.extend(rules.relaxed.then_some(" relaxed"));
        name.extend(rules.no_signed_wrap.then_some(" NoSignedWrap"));
        name.extend(rules.no_unsigned_wrap.then_some(" NoUnsignedWrap"));
        Ok(Self {
            judge: Judge::new(op, operands, Some(results[0]), rules)?,
            name,
            unit,
            examples,
            scalars: components(operands).chain(components(results)).collect(),
            words: Vec::new(),
            numbers: Vec::new(),
            outcome: Outcome::default(),
            rejected: Vec::new(),
        })
    }

    /// The number of components in the operands.
    fn inputs(&self) -> usize {
        self.judge.signature().operands.iter().map(|ty| ty.components()).sum()
    }

    /// Takes a case as the bits of each component.
    #[inline]
    pub fn push(&mut self, words: &[u64], number: u64) {
        self.words.extend_from_slice(words);
        self.numbers.push(number);
        if self.numbers.len() == BLOCK {
            self.judge_waiting();
        }
    }

    pub fn judge_waiting(&mut self) {
        let (mut words, mut numbers) = (std::mem::take(&mut self.words), std::mem::take(&mut self.numbers));
        let width = self.scalars.len();
        let column = |(index, &ty): (usize, &Scalar)| {
            Lanes::from_bits(ty, &Vec::from_iter(words.chunks_exact(width).map(|case| case[index])))
        };
        let lanes: Vec<_> = self.scalars.iter().enumerate().map(column).collect();
        self.judge_columns(&Vec::from_iter(lanes.iter().map(Lanes::column)), |lane| numbers[lane]);
        words.clear();
        numbers.clear();
        (self.words, self.numbers) = (words, numbers);
    }

    /// Judges cases that are a column for each of [`scalars`](Self::scalars).
    pub fn judge_columns(&mut self, columns: &[Column], number: impl Fn(usize) -> u64) {
        let ((operands, results), lanes) = (columns.split_at(self.inputs()), columns[0].lanes());
        if lanes < FEW {
            for lane in 0..lanes {
                let [operands, results] = self.judge.case(operands, results, lane);
                self.judge_case(&operands, &results, number(lane));
            }
            return;
        }
        let verdicts = self.judge.run(operands, results).expect("the columns have the judge's types");
        let tally = Tally::of(verdicts);
        self.outcome.tally += tally;
        let first_lanes = |wanted, count, kept: &[Finding]| {
            let lanes = verdicts.iter().enumerate().filter(move |found| *found.1 == wanted);
            lanes
                .take((count as usize).min(self.examples.max(SAMPLE) - kept.len()))
                .map(|(lane, &verdict)| (lane, verdict))
        };
        let rejected = first_lanes(Verdict::Rejected, tally.rejected, &self.outcome.rejections);
        let deviating = first_lanes(Verdict::Deviation, tally.deviations, &self.outcome.deviations);
        for (lane, verdict) in Vec::from_iter(rejected.chain(deviating)) {
            let [operands, results] = self.judge.case(operands, results, lane);
            self.describe(verdict, &operands, &results, number(lane));
        }
    }

    /// Judges a case that columns cannot hold, after those before it.
    pub fn push_values(&mut self, operands: &[Value], results: &[Value], number: u64) {
        self.judge_waiting();
        self.judge_case(operands, results, number);
    }

    fn judge_case(&mut self, operands: &[Value], results: &[Value], number: u64) {
        let verdict = self.judge.verdict(operands, results);
        self.outcome.tally += Tally::of(&[verdict]);
        self.describe(verdict, operands, results, number);
    }

    fn describe(&mut self, verdict: Verdict, operands: &[Value], results: &[Value], number: u64) {
        let findings = match verdict {
            Verdict::Rejected => &mut self.outcome.rejections,
            Verdict::Deviation => &mut self.outcome.deviations,
            _ => return,
        };
        if findings.len() < self.examples.max(SAMPLE) {
            let place = Some(format!("{} {number}", self.unit));
            let case = Rejection { place, ..Rejection::new(&self.judge, operands, results) };
            if verdict == Verdict::Rejected && self.rejected.len() < SAMPLE {
                let (operands, results) = (operands.to_vec(), results.to_vec());
                self.rejected.push(Case { number, operands, results, error_ulp: case.error_ulp });
            }
            findings.push(Finding { case, reproduce: None });
        }
    }

    pub fn finish(mut self) -> Entry {
        self.judge_waiting();
        self.outcome.rejections.truncate(self.examples);
        self.outcome.deviations.truncate(self.examples);
        Entry { op: self.judge.op().to_string(), name: self.name, known: false, outcome: self.outcome }
    }

    /// The report of a file that holds only this group.
    pub fn finish_alone(self) -> Result<Vec<Entry>, Cause> {
        let entry = self.finish();
        if entry.outcome.tally.total() == 0 { Err(Cause::NoCases) } else { Ok(vec![entry]) }
    }
}
