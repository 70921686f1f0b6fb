//! The cases of one opcode, signature and set of rules, judged a block at a time.

use super::Cause;
use super::threads::Findings;
use crate::allowed::permissions::rounded_type;
use crate::allowed::{Declared, Judge, Rules, Verdict};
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

/// A case that is rejected or a deviation.
#[derive(Clone)]
pub struct Case {
    /// Its line, or how many cases were read before it.
    pub number: u64,
    pub operands: Vec<Value>,
    pub results: Vec<Value>,
}

#[derive(Clone)]
pub struct Group {
    pub judge: Judge,
    name: String,
    examples: usize,
    /// The type of each component of the operands and then of the results.
    pub scalars: Vec<Scalar>,
    /// The bits of the waiting cases, one case after another, and their numbers.
    words: Vec<u64>,
    numbers: Vec<u64>,
    tally: Tally,
    /// The first rejected cases, and the first deviations.
    kept: [Vec<Case>; 2],
}

impl Findings for Group {
    fn merge(&mut self, mut other: Self) {
        self.judge_waiting();
        other.judge_waiting();
        self.tally += other.tally;
        for (kept, more) in self.kept.iter_mut().zip(other.kept) {
            kept.extend(more);
            kept.sort_by_key(|case| case.number);
        }
    }
}

/// The modes that a name shows, where the widths have different ones: those of the type that is rounded to, or
/// else of the first float operand.
fn named_modes(op: Op, signature: &Signature, rules: Rules) -> Declared {
    let mut types = [rounded_type(op, signature)].into_iter().chain(components(&signature.operands));
    rules.declared(types.find(|ty| ty.is_ieee()).unwrap_or(Scalar::F32))
}

impl Group {
    pub fn new(op: Op, signature: &Signature, rules: Rules, examples: usize) -> Result<Self, Cause> {
        let Signature { operands, results } = signature;
        let mut name = name(op, operands, results, named_modes(op, signature, rules));
        name.extend((rules.saturate && signature.results[0].scalar().can_saturate()).then_some(" saturate"));
        name.extend(rules.relaxed.then_some(" relaxed"));
        name.extend(rules.no_signed_wrap.then_some(" NoSignedWrap"));
        name.extend(rules.no_unsigned_wrap.then_some(" NoUnsignedWrap"));
        Ok(Self {
            judge: Judge::new(op, operands, Some(results[0]), rules)?,
            name,
            examples,
            scalars: components(operands).chain(components(results)).collect(),
            words: Vec::new(),
            numbers: Vec::new(),
            tally: Tally::default(),
            kept: Default::default(),
        })
    }

    /// A sample of the rejected cases, the first in the file.
    pub fn rejected(&self) -> &[Case] {
        &self.kept[0][..self.kept[0].len().min(SAMPLE)]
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
        let verdicts = if lanes < FEW {
            let cases = (0..lanes).map(|lane| self.judge.case(operands, results, lane));
            &Vec::from_iter(cases.map(|[operands, results]| self.judge.verdict(&operands, &results)))
        } else {
            self.judge.run(operands, results).expect("the columns have the judge's types")
        };
        let tally = Tally::of(verdicts);
        self.tally += tally;
        let is_wanted = |count, kept: &[Case]| count > 0 && kept.len() < self.examples.max(SAMPLE);
        if is_wanted(tally.rejected, &self.kept[0]) || is_wanted(tally.deviations, &self.kept[1]) {
            let wrong = verdicts.iter().copied().enumerate().filter(|found| found.1 > Verdict::Allowed);
            for (lane, verdict) in Vec::from_iter(wrong) {
                self.keep(verdict, number(lane), |judge| judge.case(operands, results, lane));
            }
        }
    }

    /// Judges a case that columns cannot hold, after those before it.
    pub fn push_values(&mut self, case: [Vec<Value>; 2], number: u64) {
        self.judge_waiting();
        let verdict = self.judge.verdict(&case[0], &case[1]);
        self.tally += Tally::of(&[verdict]);
        self.keep(verdict, number, |_| case);
    }

    fn keep(&mut self, verdict: Verdict, number: u64, case: impl FnOnce(&Judge) -> [Vec<Value>; 2]) {
        let kept = match verdict {
            Verdict::Rejected => &mut self.kept[0],
            Verdict::Deviation => &mut self.kept[1],
            _ => return,
        };
        if kept.len() < self.examples.max(SAMPLE) {
            let [operands, results] = case(&self.judge);
            kept.push(Case { number, operands, results });
        }
    }

    /// Its entry in a report. `place` says in words where the case with a number is.
    pub fn finish(mut self, place: impl Fn(u64) -> String) -> Entry {
        self.judge_waiting();
        let describe = |case: &Case| {
            let rejection = Rejection::new(&self.judge, &case.operands, &case.results);
            Finding { case: Rejection { place: Some(place(case.number)), ..rejection }, reproduce: None }
        };
        let [rejections, deviations] =
            self.kept.map(|cases| cases.iter().take(self.examples).map(describe).collect());
        let outcome = Outcome { tally: self.tally, rejections, deviations, ..Outcome::default() };
        Entry { op: self.judge.op().to_string(), name: self.name, known: false, outcome }
    }

    /// The report of a file that holds only this group.
    pub fn finish_alone(self, place: impl Fn(u64) -> String) -> Result<Vec<Entry>, Cause> {
        let entry = self.finish(place);
        if entry.outcome.tally.total() == 0 { Err(Cause::NoCases) } else { Ok(vec![entry]) }
    }
}
