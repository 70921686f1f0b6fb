//! An opcode whose types are checked once, to be called many times.

use arrayvec::ArrayVec;

use super::lanes::{PartFunction, WordFunction, over_parts, over_words, padded};
use super::shape::Part;
use super::signature::Instance;
use super::{Op, TypeError, direct};
use crate::formula::check::MAX_OPERANDS;
use crate::number::{Controls, Type, Undefined, environment};

/// The generated code for one use of an opcode.
#[derive(Clone, Copy)]
pub(super) enum Code {
    /// For each component of the first result, and of any second.
    Componentwise(WordFunction, Option<WordFunction>),
    Whole(PartFunction),
}

impl Code {
    #[inline(always)]
    pub fn of(instance: &Instance) -> Option<Self> {
        let Instance { op, form, results, .. } = instance;
        if form.componentwise {
            let function = |member| over_words(*op, member, instance.type_arguments());
            return Some(Self::Componentwise(function(0), (results.len() > 1).then(|| function(1))));
        }
        over_parts(*op, results[0].scalar()).filter(|_| instance.is_first_form()).map(Self::Whole)
    }

    /// Fills `results`, or gives a reason for which one of them is undefined.
    #[inline(always)]
    pub fn run(self, operands: &[Part<u64>], controls: &Controls, results: &mut [u64]) -> Option<Undefined> {
        let each = |function: WordFunction, results: &mut [u64]| {
            results.iter_mut().enumerate().find_map(|(index, result)| {
                let words =
                    std::array::from_fn(|position| operands.get(position).map_or(0, |part| part.lane(index)));
                function.call(words, controls).map(|bits| *result = bits).err()
            })
        };
        match self {
            Self::Whole(function) => function(operands, controls, results),
            Self::Componentwise(function, None) => each(function, results),
            Self::Componentwise(first, Some(second)) => {
                let halves = results.split_at_mut(results.len() / 2);
                each(first, halves.0).or_else(|| each(second, halves.1))
            }
        }
    }
}

/// One opcode with its types and controls, which are checked once. It then works on raw bits.
///
/// The bits are those of [`evaluate`](super::evaluate). A compiler that keeps one of these for each
/// kind of instruction spends its time on the arithmetic alone.
///
/// ```
/// use floatfold::{Controls, Evaluator, Op, Scalar, Undefined};
///
/// let divide = Evaluator::new(Op::UDiv, &[Scalar::U32.into(); 2], None, Controls::default())?;
/// assert_eq!(divide.result_types(), [Scalar::U32.into()]);
/// let mut quotient = [0];
/// divide.run(&[7, 2], &mut quotient)?;
/// assert_eq!(quotient, [3]);
/// assert_eq!(divide.run(&[7, 0], &mut quotient), Err(Undefined::DivisionByZero));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
pub struct Evaluator {
    /// The function, if it takes scalars and gives one.
    scalar: Option<WordFunction>,
    code: Option<Code>,
    controls: Controls,
    /// The number of components in the operands, and in the results.
    counts: [usize; 2],
    operands: ArrayVec<Type, MAX_OPERANDS>,
    instance: Instance,
}

impl Evaluator {
    /// The types are as for [`evaluate`](super::evaluate).
    ///
    /// # Errors
    /// If the opcode does not take or give these types.
    pub fn new(op: Op, operands: &[Type], to: Option<Type>, controls: Controls) -> Result<Self, TypeError> {
        let instance = op.instantiate(operands.iter().copied(), to)?;
        let counts = [operands, &instance.results].map(|types| types.iter().map(|ty| ty.components()).sum());
        let code = Code::of(&instance);
        let scalar = match code {
            Some(Code::Componentwise(function, _)) if counts[1] == 1 => Some(function),
            _ => None,
        };
        Ok(Self { scalar, code, controls, counts, operands: operands.iter().copied().collect(), instance })
    }

    /// The type of its result, or those of the two members of a struct.
    pub fn result_types(&self) -> &[Type] {
        &self.instance.results
    }

    /// The number of words that [`run`](Self::run) reads, and the number that it writes.
    #[inline]
    pub fn word_counts(&self) -> [usize; 2] {
        self.counts
    }

    /// Evaluates one instruction. Each component is a word, with the operands laid end to end and a
    /// matrix column by column, and the results likewise. Bits beyond an operand's width are ignored.
    ///
    /// # Errors
    /// The reason of the first component that is undefined. The results then mean nothing.
    ///
    /// # Panics
    /// If the slices have other lengths than [`word_counts`](Self::word_counts) gives.
    #[inline(always)]
    pub fn run(&self, operands: &[u64], results: &mut [u64]) -> Result<(), Undefined> {
        match (self.scalar, results) {
            (Some(function), [result])
                if operands.len() == self.counts[0] && environment::computes_by_default() =>
            {
                function.call(padded(operands), &self.controls).map(|bits| *result = bits)
            }
            (_, results) => {
                std::hint::cold_path();
                self.run_in_parts(operands, results)
            }
        }
    }

    fn run_in_parts(&self, mut operands: &[u64], mut results: &mut [u64]) -> Result<(), Undefined> {
        assert_eq!([operands.len(), results.len()], self.counts, "the numbers of operand and result words");
        let mut parts = [Part { ty: self.operands[0], lanes: operands }; MAX_OPERANDS];
        for (part, &ty) in parts.iter_mut().zip(&self.operands) {
            *part = Part { ty, lanes: operands };
            operands = &operands[ty.components()..];
        }
        if let Some(code) = self.code.filter(|_| environment::computes_by_default()) {
            return code.run(&parts[..self.operands.len()], &self.controls, results).map_or(Ok(()), Err);
        }
        let component = |operand: usize, index: usize| {
            Ok(parts[operand].lanes[index] & parts[operand].ty.scalar().mask())
        };
        environment::with_defaults(|| {
            for (member, ty) in self.instance.results.iter().enumerate() {
                let words = results.split_off_mut(..ty.components()).unwrap_or_default();
                let types = self.operands.iter().copied();
                direct::walk(&self.instance, types, component, member, self.controls, |walk, result| {
                    (0..)
                        .zip(words)
                        .try_for_each(|(index, word)| walk.lane(result, index).map(|bits| *word = bits))
                })?;
            }
            Ok(())
        })
    }
}

impl std::fmt::Debug for Evaluator {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Evaluator")
            .field("op", &self.instance.op)
            .field("operands", &self.operands)
            .field("results", &self.instance.results)
            .field("controls", &self.controls)
            .finish()
    }
}
