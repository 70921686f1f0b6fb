//! Verdicts on the results of one opcode.

use super::filter::Filter;
use super::format::Format;
use super::instruction::Instruction;
use super::terms::Terms;
use super::{Allowed, Rules};
use crate::eval::batch::check_types;
use crate::eval::{Column, ColumnError, Op, Signature, TypeError};
use crate::number::{Component, Type, Value, environment};

/// What Vulkan says of a result. A case with several components gets the greatest of theirs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[repr(u8)]
pub enum Verdict {
    /// Any bits would have been legal.
    Unconstrained,
    /// It is among the legal results.
    Allowed,
    /// It is legal, but strict float controls would forbid it, or a flushed zero changed its sign.
    Deviation,
    /// The specification, or the judge's own precision, does not settle it.
    Undecided,
    /// It breaks the specification.
    Rejected,
}

/// Judges the results of one opcode, for given types and rules.
///
/// Its methods take values of the types of its [`signature`](Self::signature), and panic on others.
///
/// ```
/// use floatfold::allowed::{Judge, Rules, Verdict};
/// use floatfold::{Op, Scalar, Value};
///
/// let judge = Judge::new(Op::FDiv, &[Scalar::F16.into(); 2], None, Rules::default())?;
/// let half = |bits| Value::from_bits(Scalar::F16, bits);
/// let one_by_three = [half(0x3c00), half(0x4200)];
/// assert!(judge.allowed(&one_by_three)[0].ranges().eq([0x3553..=0x3557]));
/// assert_eq!(judge.verdict(&one_by_three, &[half(0x3558)]), Verdict::Rejected);
/// # Ok::<(), floatfold::TypeError>(())
/// ```
#[derive(Clone)]
pub struct Judge {
    pub(super) instruction: Instruction,
    pub(super) terms: Terms,
    /// Made by the first batch.
    filter: Option<Filter>,
    verdicts: Vec<Verdict>,
}

/// Whether a set holds a part of a result. One without a value is in no set but that of everything.
pub(super) fn admits(set: &Allowed, part: Component) -> bool {
    part.map_or(set.freedom().is_some(), |bits| set.contains(bits))
}

impl Judge {
    /// The types are as for [`evaluate`](crate::evaluate).
    ///
    /// # Errors
    /// If the opcode does not take or give these types.
    pub fn new(op: Op, operands: &[Type], to: Option<Type>, rules: Rules) -> Result<Self, TypeError> {
        let instance = op.instantiate(operands.iter().copied(), to)?;
        let signature = Signature { operands: operands.to_vec(), results: instance.results.to_vec() };
        let terms = Terms::new(&instance, &signature, rules);
        let instruction = environment::with_defaults(|| Instruction::new(instance, signature));
        Ok(Self { instruction, terms, filter: None, verdicts: Vec::new() })
    }

    /// The opcode.
    pub fn op(&self) -> Op {
        self.instruction.instance.op
    }

    /// The types of the operands and results.
    pub fn signature(&self) -> &Signature {
        &self.instruction.signature
    }

    /// The allowed values of each component of the results, or of each field of a packed result.
    pub fn allowed(&self, operands: &[Value]) -> Vec<Allowed> {
        self.allowed_under(operands, &self.terms)
    }

    pub(super) fn allowed_under(&self, operands: &[Value], terms: &Terms) -> Vec<Allowed> {
        assert!(have_types(operands, &self.signature().operands), "the operands have other types");
        environment::with_defaults(|| self.instruction.allowed(operands, terms))
    }

    /// The verdict on one case.
    pub fn verdict(&self, operands: &[Value], results: &[Value]) -> Verdict {
        assert!(have_types(results, &self.signature().results), "the results have other types");
        let parts = self.instruction.parts(results);
        let fits = |sets: &[Allowed]| sets.iter().zip(&parts).all(|(set, &part)| admits(set, part));
        let sets = self.allowed(operands);
        if !fits(&sets) {
            let is_in_doubt = fits(&self.allowed_under(operands, &self.terms.lenient()));
            return if is_in_doubt { Verdict::Undecided } else { Verdict::Rejected };
        }
        let free = sets.iter().filter(|set| set.freedom().is_some()).count();
        // Strict controls change nothing while every float is normal. A pack may hide one that is not.
        let is_ordinary =
            free == 0 && parts.len() == results.len() && operands.iter().chain(results).all(is_normal);
        let has_value = parts.iter().all(Result::is_ok);
        if !is_ordinary && has_value && !fits(&self.allowed_under(operands, &self.terms.strict())) {
            Verdict::Deviation
        } else if free == sets.len() {
            Verdict::Unconstrained
        } else {
            Verdict::Allowed
        }
    }

    /// The operands and the results in one lane of the columns that [`run`](Self::run) takes.
    pub fn case(&self, operands: &[Column], results: &[Column], lane: usize) -> [Vec<Value>; 2] {
        let Signature { operands: operand_types, results: result_types } = self.signature();
        [(operand_types, operands), (result_types, results)].map(|(types, columns)| {
            let mut words = columns.iter().map(|column| column.word(lane));
            types.iter().map(|&ty| Value::from_fn(ty, |_| Ok(words.next().unwrap_or(0)))).collect()
        })
    }

    /// The verdict on each lane. Each component is a column, as for [`Batch`](crate::Batch).
    ///
    /// # Errors
    /// If the columns have other types than the signature, or differ in length.
    pub fn run(&mut self, operands: &[Column], results: &[Column]) -> Result<&[Verdict], ColumnError> {
        for (types, columns) in [(&self.signature().operands, operands), (&self.signature().results, results)]
        {
            let scalars = types.iter().flat_map(|ty| std::iter::repeat_n(ty.scalar(), ty.components()));
            check_types(&Vec::from_iter(scalars), columns.iter().copied())?;
        }
        let lanes = operands[0].lanes();
        if let Some(other) = operands.iter().chain(results).find(|column| column.lanes() != lanes) {
            return Err(ColumnError::Lengths(lanes, other.lanes()));
        }
        let mut verdicts = std::mem::take(&mut self.verdicts);
        let (instruction, terms) = (&self.instruction, &self.terms);
        environment::with_defaults(|| {
            let filter = self.filter.get_or_insert_with(|| Filter::new(instruction, terms));
            filter.run(instruction, terms, [operands, results], &mut verdicts);
        });
        for (start, chunk) in (0..).step_by(64).zip(verdicts.chunks_mut(64)) {
            if chunk.iter().fold(false, |any, &verdict| any | (verdict == Verdict::Undecided)) {
                for (lane, verdict) in (start..).zip(chunk).filter(|pending| *pending.1 == Verdict::Undecided)
                {
                    let [operands, results] = self.case(operands, results, lane);
                    *verdict = self.verdict(&operands, &results);
                }
            }
        }
        self.verdicts = verdicts;
        Ok(&self.verdicts)
    }
}

fn have_types(values: &[Value], types: &[Type]) -> bool {
    let signless = |ty: Type| ty.with_scalar(ty.scalar().signless());
    values.iter().map(|value| signless(value.ty())).eq(types.iter().copied().map(signless))
}

/// Whether no component is a zero, a subnormal, an infinity or a NaN.
fn is_normal(value: &Value) -> bool {
    Format::of(value.ty().scalar())
        .is_none_or(|format| value.components().flatten().all(|bits| format.is_normal(bits)))
}
