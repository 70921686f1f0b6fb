//! Verdicts on the results of one opcode.

use std::hint::select_unpredictable;

use bytemuck::NoUninit;

use super::batch::Batches;
use super::format::Format;
use super::formula::components;
use super::instruction::Instruction;
use super::permissions::Permissions;
use super::{Allowed, Freedom, Rules};
use crate::eval::batch::check_types;
use crate::eval::{Column, ColumnError, Op, Signature, TypeError};
use crate::number::{Component, Type, Value, environment};

/// What Vulkan says of a result. A case with several components gets the greatest of theirs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, NoUninit)]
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
    pub(super) permissions: Permissions,
    /// Made by the first batch.
    batches: Option<Batches>,
}

impl std::fmt::Debug for Judge {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Judge")
            .field("op", &self.op())
            .field("signature", self.signature())
            .finish_non_exhaustive()
    }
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
        let permissions = Permissions::new(&instance, &signature, rules);
        let instruction = environment::with_defaults(|| {
            Instruction::new(instance, signature, permissions.relaxed.then_some(rules))
        });
        Ok(Self { instruction, permissions, batches: None })
    }

    /// A judge that lets no subnormal be flushed, so that its bounds are those of the arithmetic alone.
    pub fn without_flushing(&self) -> Self {
        Self {
            instruction: self.instruction.clone(),
            permissions: self.permissions.without_flushing(),
            batches: None,
        }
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
        self.allowed_under(operands, &self.permissions)
    }

    pub(super) fn allowed_under(&self, operands: &[Value], permissions: &Permissions) -> Vec<Allowed> {
        assert!(have_types(operands, &self.signature().operands), "the operands have other types");
        environment::with_defaults(|| self.instruction.allowed(operands, permissions))
    }

    /// The verdict on one case.
    pub fn verdict(&self, operands: &[Value], results: &[Value]) -> Verdict {
        assert!(have_types(results, &self.signature().results), "the results have other types");
        assert!(have_types(operands, &self.signature().operands), "the operands have other types");
        environment::with_defaults(|| decide(&self.instruction, &self.permissions, operands, results))
    }

    /// The operands and the results in one lane of the columns that [`run`](Self::run) takes.
    pub fn case(&self, operands: &[Column], results: &[Column], lane: usize) -> [Vec<Value>; 2] {
        case(self.signature(), [operands, results], lane)
    }

    /// The verdict on each lane. Each component is a column, as for [`Batch`](crate::Batch).
    ///
    /// # Errors
    /// If the columns have other types than the signature, or differ in length.
    pub fn run(&mut self, operands: &[Column], results: &[Column]) -> Result<&[Verdict], ColumnError> {
        for (types, columns) in [(&self.signature().operands, operands), (&self.signature().results, results)]
        {
            check_types(&Vec::from_iter(components(types)), columns.iter().copied())?;
        }
        let lanes = operands[0].lanes();
        if let Some(other) = operands.iter().chain(results).find(|column| column.lanes() != lanes) {
            return Err(ColumnError::Lengths(lanes, other.lanes()));
        }
        let (instruction, permissions) = (&self.instruction, &self.permissions);
        let batches = self
            .batches
            .get_or_insert_with(|| environment::with_defaults(|| Batches::new(instruction, permissions)));
        let alone = |lane| {
            let [operands, results] = case(&instruction.signature, [operands, results], lane);
            decide(instruction, permissions, &operands, &results)
        };
        Ok(environment::with_defaults(|| {
            batches.run(instruction, permissions, &[operands, results].concat(), alone)
        }))
    }
}

fn case(signature: &Signature, [operands, results]: [&[Column]; 2], lane: usize) -> [Vec<Value>; 2] {
    [(&signature.operands, operands), (&signature.results, results)].map(|(types, columns)| {
        let mut words = columns.iter().map(|column| column.word(lane));
        types.iter().map(|&ty| Value::from_fn(ty, |_| Ok(words.next().unwrap_or(0)))).collect()
    })
}

/// What a case shows under the declared modes.
#[derive(Clone, Copy)]
pub(super) struct Evidence {
    /// Every part of the results is allowed.
    pub fits: bool,
    /// Every part may be anything.
    pub is_free: bool,
    /// Some part is poison because of a special value. NotNaN and NotInf void "the result", which may mean all of it.
    pub is_voided: bool,
    /// Strict controls would change nothing.
    pub is_ordinary: bool,
}

impl Evidence {
    #[inline(always)]
    pub fn if_legal(self) -> Verdict {
        select_unpredictable(self.is_free, Verdict::Unconstrained, Verdict::Allowed)
    }

    /// The verdict, except that a rejection is undecided if the results fit the lenient permissions, and a deviation is
    /// legal if they fit the strict ones.
    #[inline(always)]
    pub fn verdict(self, preserves_specials: bool) -> Verdict {
        let is_final = self.is_ordinary | preserves_specials & self.is_free;
        let if_wrong = select_unpredictable(self.is_voided, Verdict::Undecided, Verdict::Rejected);
        select_unpredictable(
            self.fits,
            select_unpredictable(is_final, self.if_legal(), Verdict::Deviation),
            if_wrong,
        )
    }
}

fn decide(
    instruction: &Instruction,
    permissions: &Permissions,
    operands: &[Value],
    results: &[Value],
) -> Verdict {
    let parts = instruction.parts(results);
    let fits = |sets: &[Allowed]| sets.iter().zip(&parts).all(|(set, &part)| admits(set, part));
    let sets = instruction.allowed(operands, permissions);
    let free = sets.iter().filter(|set| set.freedom().is_some()).count();
    // A pack may hide a float that is not normal.
    let is_packed = instruction.instance.op.row().allowed.fields.is_some();
    let evidence = Evidence {
        fits: fits(&sets),
        is_free: free == sets.len(),
        is_voided: !permissions.relaxed && sets.iter().any(|set| set.freedom() == Some(Freedom::Specials)),
        is_ordinary: permissions.relaxed
            || parts.iter().any(Result::is_err)
            || free == 0 && !is_packed && operands.iter().chain(results).all(is_normal),
    };
    match evidence.verdict(permissions.preserves_specials) {
        Verdict::Rejected if fits(&instruction.allowed(operands, &permissions.lenient())) => {
            Verdict::Undecided
        }
        Verdict::Deviation if fits(&instruction.allowed(operands, &permissions.strict())) => {
            evidence.if_legal()
        }
        verdict => verdict,
    }
}

fn have_types(values: &[Value], types: &[Type]) -> bool {
    values.iter().map(|value| value.ty().signless()).eq(types.iter().map(|ty| ty.signless()))
}

/// Whether no component is a zero, a subnormal, an infinity or a NaN.
fn is_normal(value: &Value) -> bool {
    Format::of(value.ty().scalar())
        .is_none_or(|format| value.components().flatten().all(|bits| format.is_normal(bits)))
}
