//! Verdicts on the outputs of a shader, and what explains them.

use std::fmt;

use super::REARRANGED;
use crate::allowed::Freedom;
use crate::allowed::format::Format;
use crate::allowed::range::{Loss, Range};
use crate::eval::Op;
use crate::ir::Kind;
use crate::number::{Rounding, Scalar, Undefined, Value};
use crate::run::program::{Program, Step};
use crate::run::{Cause, Instruction, Reason};

/// What Vulkan says of one scalar that a shader has computed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize), serde(rename_all = "lowercase"))]
pub enum Verdict {
    /// It is inside its range.
    Allowed,
    /// Any bits would have been legal.
    Unconstrained,
    /// It depends on something that the ranges cannot follow.
    Undecided,
    /// It is outside its range, but the flags on its path also allow rearrangements that the range does not cover.
    Suspect,
    /// It breaks the specification.
    Rejected,
}

impl Verdict {
    #[inline(always)]
    pub(crate) fn of(range: Range, ty: Scalar, bits: u64) -> Self {
        match range.loss() {
            Some(Loss { cause: Some(_), .. }) => Self::Unconstrained,
            Some(_) => Self::Undecided,
            None if range.contains(ty, bits) => Self::Allowed,
            None if range.marks() & REARRANGED != 0 => Self::Suspect,
            None => Self::Rejected,
        }
    }

    /// Whether it fails a run.
    pub fn fails(self) -> bool {
        self >= Self::Suspect
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(["allowed", "unconstrained", "undecided", "suspect", "rejected"][*self as usize])
    }
}

/// The first instruction whose result had no bound.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Blame {
    /// The instruction. In a formula, its name is the text of the call.
    pub instruction: Instruction,
    /// Why it had none.
    pub why: String,
}

impl Blame {
    pub(super) fn new(program: &Program, Loss { cause, tag }: Loss, instruction: Instruction) -> Self {
        let is_variable = matches!(program.sites[tag as usize].inst.kind, Kind::Variable | Kind::Parameter);
        let is_undefined = cause == Some(Freedom::Undefined(Undefined::Operand));
        let why = match (&cause, &program.steps[tag as usize]) {
            (_, Step::Unreachable { .. }) => &Cause::Unreachable as &dyn fmt::Display,
            (_, Step::Shuffle { .. }) if is_undefined => &Reason::InactiveInvocation,
            (_, step) if is_undefined && (is_variable || matches!(step, Step::Load(_))) => {
                &Reason::Uninitialized
            }
            (Some(Freedom::Open), Step::Bound(bound))
                if bound.rule.as_ref().is_some_and(|rule| rule.may_cancel) =>
            {
                &"it may give NaN, and a rearranged form may give any other value"
            }
            (Some(Freedom::UnboundedStep), Step::Bound(bound))
                if matches!(bound.description.op, Op::FAdd | Op::FSub | Op::FMul) =>
            {
                &"its sum or product may overflow in some order of the terms"
            }
            (Some(freedom), _) => freedom,
            (None, Step::Repeat { .. }) => {
                &"whether the loop goes on depends on a comparison that may go either way"
            }
            (None, Step::Atomic { .. }) => &"the order of atomics is not fixed, or their operands may differ",
            (None, Step::Scan { .. } | Step::Shuffle { .. }) => {
                &"the invocations that take part, or their values, may differ"
            }
            (None, Step::Bound(_)) => &"no bound is known for its operands' ranges",
            (None, step) if step.access().is_some() => {
                &"its address, or what is there, may differ between drivers"
            }
            (None, _) => &"an integer operand has more than one legal value",
        }
        .to_string();
        Self { instruction, why }
    }
}

impl fmt::Display for Blame {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.instruction, self.why)
    }
}

/// One scalar whose verdict is not [`Verdict::Allowed`], in words.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub struct Output {
    /// Its verdict.
    pub verdict: Verdict,
    /// In a buffer, its offset divided by its size. In an array of results, the index of its value.
    pub element: u64,
    /// Its place in that value, unless the value is a scalar.
    pub component: Option<usize>,
    /// In a buffer, its offset in bytes.
    pub offset: Option<u64>,
    /// In a buffer, what the source calls it, if the module has debug names: `particles[45].position.y`.
    pub member: Option<String>,
    /// The `GlobalInvocationId` that stores it, if one does.
    pub invocation: Option<[u32; 3]>,
    /// The file and the line of that store, or of the function, if the module says.
    pub source: Option<String>,
    /// The operands of a function or a formula, each as bits and as a decimal.
    pub operands: Vec<String>,
    /// What the driver gave.
    pub result: String,
    /// What `run` gives.
    pub reference: String,
    /// Its range.
    pub allowed: String,
    /// If it has no bound: the first instruction that had none, and why.
    pub blame: Option<String>,
    /// How many scalars have that blame, and otherwise 1.
    pub count: u64,
}

impl fmt::Display for Output {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.member {
            Some(member) => write!(f, "{}: {member}", self.verdict)?,
            None => write!(f, "{}: element {}", self.verdict, self.element)?,
        }
        self.component.iter().try_for_each(|component| write!(f, ", component {component}"))?;
        self.offset.iter().try_for_each(|offset| write!(f, " (byte {offset})"))?;
        match self.invocation {
            Some([x, y, z]) => write!(f, ", stored by invocation {x},{y},{z}")?,
            None if self.offset.is_some() => f.write_str(", which no invocation stores")?,
            None => {}
        }
        self.source.iter().try_for_each(|source| write!(f, " at {source}"))?;
        if self.count > 1 {
            write!(f, ", and {} more like it", self.count - 1)?;
        }
        if !self.operands.is_empty() {
            write!(f, "\n  operands   {}", self.operands.join(" and "))?;
        }
        write!(
            f,
            "\n  result     {}\n  reference  {}\n  allowed    {}",
            self.result, self.reference, self.allowed
        )?;
        self.blame.iter().try_for_each(|blame| write!(f, "\n  since      {blame}"))
    }
}

/// The verdicts on one buffer, or on one array of results.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Judgement {
    counts: [u64; 5],
    /// The first scalars that are rejected and the first that are suspect. Then, of the scalars without a bound, one
    /// for each of the commonest blames.
    pub outputs: Vec<Output>,
}

impl Judgement {
    /// The number of scalars that have a verdict.
    pub fn count(&self, verdict: Verdict) -> u64 {
        self.counts[verdict as usize]
    }

    /// Whether a scalar is rejected or suspect.
    pub fn failed(&self) -> bool {
        self.count(Verdict::Rejected) + self.count(Verdict::Suspect) > 0
    }
}

/// One scalar that is judged.
#[derive(Clone, Copy)]
pub(super) struct Case {
    /// Its offset in a buffer, or its index among the scalars of an array.
    pub at: usize,
    pub ty: Scalar,
    pub range: Range,
    pub result: u64,
    pub reference: u64,
}

impl Case {
    fn verdict(&self) -> Verdict {
        Verdict::of(self.range, self.ty, self.result)
    }

    /// A result that is not finite is most in need of an explanation, and then one that differs.
    fn surprise(&self) -> u8 {
        let differs = self.result != self.reference;
        u8::from(differs) + u8::from(differs && !Range::of_bits(self.ty, self.result).is_finite())
    }

    /// Without its place.
    fn output(&self, count: u64, blame: Option<Blame>) -> Output {
        let Self { ty, range, .. } = *self;
        let text = |bits| Value::from_bits(ty, bits).to_string();
        Output {
            verdict: self.verdict(),
            element: self.at as u64,
            component: None,
            offset: None,
            member: None,
            invocation: None,
            source: None,
            operands: Vec::new(),
            result: text(self.result),
            reference: text(self.reference),
            allowed: range_text(range, ty),
            blame: blame.map(|blame| blame.to_string()),
            count,
        }
    }
}

/// The values of a type that a range holds.
fn range_text(range: Range, ty: Scalar) -> String {
    match range.loss() {
        Some(Loss { cause: Some(_), .. }) => "anything".to_owned(),
        Some(_) => "not known".to_owned(),
        None if !range.has_numbers() => "NaN".to_owned(),
        None => {
            let end = |end: f64, inward| match Format::of(ty) {
                Some(format) => Some(format.bits(end, inward)),
                None => Range::point(end).only_bits(ty),
            };
            let text = |(value, inward)| {
                end(value, inward).map_or(value.to_string(), |bits| Value::from_bits(ty, bits).to_string())
            };
            let [low, high] = [(range.low, Rounding::Rtp), (range.high, Rounding::Rtn)].map(text);
            let numbers = if low == high { low } else { format!("{low} to {high}") };
            if range.may_be_nan() { numbers + ", or NaN" } else { numbers }
        }
    }
}

/// Counts verdicts, and keeps the cases that stand for the others.
#[derive(Clone, Default)]
pub(super) struct Collector {
    /// The most cases of each kind.
    most: usize,
    counts: [u64; 5],
    failures: Vec<Case>,
    /// One for each blame, with the number that have it.
    unbounded: Vec<(Case, u64)>,
}

impl Collector {
    pub fn new(most: usize) -> Self {
        Self { most, ..Self::default() }
    }

    pub fn allow(&mut self, count: usize) {
        self.counts[Verdict::Allowed as usize] += count as u64;
    }

    pub fn add(&mut self, case: Case) {
        let verdict = case.verdict();
        self.counts[verdict as usize] += 1;
        if !verdict.fails() {
            self.add_unbounded(case, 1);
        } else if self.counts[verdict as usize] <= self.most as u64 {
            self.failures.push(case);
        }
    }

    fn add_unbounded(&mut self, case: Case, count: u64) {
        if !case.range.is_lost() {
            return;
        }
        match self.unbounded.iter_mut().find(|known| known.0.range.has_loss_of(case.range)) {
            Some(known) => {
                *known = (if case.surprise() > known.0.surprise() { case } else { known.0 }, known.1 + count)
            }
            None => self.unbounded.push((case, count)),
        }
    }

    /// Adds the cases that come after its own.
    pub fn absorb(&mut self, later: Self) {
        self.counts.iter_mut().zip(later.counts).for_each(|(own, more)| *own += more);
        self.failures.extend(later.failures);
        later.unbounded.into_iter().for_each(|(case, count)| self.add_unbounded(case, count));
    }

    /// `place` adds where a case is.
    pub fn finish(
        mut self,
        blame: impl Fn(Loss) -> Blame,
        place: impl Fn(&Case, Output) -> Output,
    ) -> Judgement {
        let failures =
            |verdict| self.failures.iter().filter(move |case| case.verdict() == verdict).take(self.most);
        let failures = failures(Verdict::Rejected).chain(failures(Verdict::Suspect)).map(|&case| (case, 1));
        self.unbounded.sort_by_key(|(case, count)| std::cmp::Reverse((case.surprise() == 2, *count)));
        let cases = failures.chain(self.unbounded.iter().copied().take(self.most));
        let outputs =
            cases.map(|(case, count)| place(&case, case.output(count, case.range.loss().map(&blame))));
        Judgement { counts: self.counts, outputs: outputs.collect() }
    }
}

/// The little-endian scalar that some bytes are.
#[inline(always)]
pub(in crate::run) fn bits_of(bytes: &[u8]) -> u64 {
    match *bytes {
        [a, b] => u16::from_le_bytes([a, b]).into(),
        [a, b, c, d] => u32::from_le_bytes([a, b, c, d]).into(),
        _ => bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte)),
    }
}
