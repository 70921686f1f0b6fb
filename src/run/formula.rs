//! An opcode or a formula, over arrays of its operands.

#[cfg(feature = "threads")]
use rayon::prelude::*;

use super::{Cause, Error, Finding, Instruction};
use crate::eval::program::Buffer;
use crate::eval::{Batch, Formula};
use crate::number::{Controls, Type, Undefined, Value};
use crate::passes::Term;

/// The elements that are evaluated at once.
const BLOCK: usize = 2048;
/// The elements that a thread takes at once.
const SHARE: usize = 64 * BLOCK;

fn size(ty: Type) -> usize {
    ty.components() * ty.scalar().size()
}

/// The number of elements in some arrays, of which each has that many values or one.
pub(super) fn element_count<'a>(arrays: impl Iterator<Item = (Type, &'a [u8])>) -> Result<usize, Error> {
    arrays
        .into_iter()
        .try_fold(1, |count, (ty, bytes)| match bytes.len() / size(ty) {
            own if own * size(ty) != bytes.len() => {
                Err(format!("an operand ends in the middle of a value of type {ty}"))
            }
            own if own == 1 || count == 1 || own == count => Ok(if own == 1 { count } else { own }),
            own => Err(format!("one operand has {count} values and another {own}")),
        })
        .map_err(Error::Input)
}

/// Copies scalars of `size` bytes. Each side has its distance from one to the next.
fn copy((from, apart): (&[u8], usize), (to, stride): (&mut [u8], usize), size: usize, count: usize) {
    fn each<const SIZE: usize>(
        (from, apart): (&[u8], usize),
        (to, stride): (&mut [u8], usize),
        count: usize,
    ) {
        (0..count)
            .for_each(|index| to[index * stride..][..SIZE].copy_from_slice(&from[index * apart..][..SIZE]));
    }
    match size {
        _ if [apart, stride] == [size; 2] => to[..count * size].copy_from_slice(&from[..count * size]),
        1 => each::<1>((from, apart), (to, stride), count),
        2 => each::<2>((from, apart), (to, stride), count),
        4 => each::<4>((from, apart), (to, stride), count),
        _ => each::<8>((from, apart), (to, stride), count),
    }
}

struct Mapping<'a> {
    formula: &'a Formula,
    operands: &'a [&'a [u8]],
}

impl Mapping<'_> {
    /// An operand from an element on, and the distance to the next.
    fn operand(&self, operand: usize, element: usize) -> (&[u8], usize) {
        let (bytes, size) = (self.operands[operand], size(self.formula.signature().operands[operand]));
        if bytes.len() == size { (bytes, 0) } else { (&bytes[element * size..], size) }
    }

    /// Fills the results from the element `first` on. Gives the first element that is undefined.
    fn share(
        &self,
        batch: &mut Batch,
        first: usize,
        results: &mut [&mut [u8]],
    ) -> Option<(usize, Undefined)> {
        let signature = self.formula.signature();
        let columns = |types: &[Type]| {
            let each = types
                .iter()
                .enumerate()
                .flat_map(|(value, &ty)| (0..ty.components()).map(move |at| (value, at, ty)));
            Vec::from_iter(
                each.map(|(value, at, ty)| (value, at, ty.scalar().size(), Buffer::new(ty.scalar(), BLOCK))),
            )
        };
        let (mut inputs, mut outputs) = (columns(&signature.operands), columns(&signature.results));
        let count = results[0].len() / size(signature.results[0]);
        for start in (0..count).step_by(BLOCK) {
            let lanes = BLOCK.min(count - start);
            for (operand, component, size, column) in &mut inputs {
                let (bytes, apart) = self.operand(*operand, first + start);
                if apart != 0 || start == 0 {
                    copy((&bytes[*component * *size..], apart), (column.bytes_mut(), *size), *size, lanes);
                }
            }
            let operands = Vec::from_iter(inputs.iter().map(|input| input.3.bytes()));
            let width = outputs.len();
            let undefined =
                batch.run_bytes(&operands, outputs.iter_mut().map(|output| output.3.bytes_mut()), lanes);
            if !undefined.is_empty() {
                let reason = |lane| (0..width).find_map(|column| undefined.get(column, lane));
                return (0..lanes).find_map(|lane| Some((first + start + lane, reason(lane)?)));
            }
            for (result, component, scalar, column) in &outputs {
                let stride = size(signature.results[*result]);
                let to = &mut results[*result][start * stride + component * scalar..];
                copy((column.bytes(), *scalar), (to, stride), *scalar, lanes);
            }
        }
        None
    }

    fn finding(&self, controls: Controls, element: usize, reason: Undefined) -> Finding {
        let value = |(operand, &ty): (usize, &Type)| {
            let (bytes, size) = (self.operand(operand, element).0, ty.scalar().size());
            Value::from_fn(ty, |at| {
                Ok(bytes[at * size..][..size].iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte)))
            })
        };
        let values = Vec::from_iter(self.formula.signature().operands.iter().enumerate().map(value));
        let steps = self.formula.steps(&values, controls);
        let step = steps.into_iter().find(|step| step.1.components().any(|bits| bits == Err(reason)));
        let operands = values.into_iter().map(|value| Term::Value(Box::new(value)).to_string());
        let name = format!("{} on ", step.map_or("the formula".to_owned(), |step| step.0));
        let instruction =
            Instruction { id: 0, source: None, name, operands: operands.collect(), result: None };
        Finding {
            cause: Cause::Arithmetic(reason),
            instruction,
            invocation: [element as u32, 0, 0],
            workgroup: None,
        }
    }
}

/// Evaluates a formula on each element of some arrays, and gives the bytes of each of its results. An operand has
/// the bytes of its values one after another, or of one value for all elements.
///
/// # Errors
/// If the operands do not fit the formula's signature, or a [`Finding`] on the first element that is undefined.
pub fn map_formula(formula: &Formula, controls: Controls, operands: &[&[u8]]) -> Result<Vec<Vec<u8>>, Error> {
    let signature = formula.signature();
    if operands.len() != signature.operands.len() {
        return Err(Error::Input(format!("the formula takes {} operands", signature.operands.len())));
    }
    let count = element_count(signature.operands.iter().copied().zip(operands.iter().copied()))?;
    if count > u32::MAX as usize {
        return Err(Error::Input(format!("an array is past the limit of {} values", u32::MAX)));
    }
    let mut results = Vec::from_iter(signature.results.iter().map(|&ty| vec![0; count * size(ty)]));
    let mut shares = Vec::from_iter((0..count.div_ceil(SHARE)).map(|_| Vec::new()));
    for (result, &ty) in results.iter_mut().zip(&signature.results) {
        shares.iter_mut().zip(result.chunks_mut(SHARE * size(ty))).for_each(|(share, part)| share.push(part));
    }
    let (mapping, batch) = (Mapping { formula, operands }, formula.batch(controls));
    let run =
        |(index, mut share): (usize, Vec<_>)| mapping.share(&mut batch.clone(), index * SHARE, &mut share);
    #[cfg(feature = "threads")]
    let undefined = shares.into_par_iter().enumerate().find_map_first(run);
    #[cfg(not(feature = "threads"))]
    let undefined = shares.into_iter().enumerate().find_map(run);
    undefined.map_or(Ok(results), |(element, reason)| {
        Err(Box::new(mapping.finding(controls, element, reason)).into())
    })
}
