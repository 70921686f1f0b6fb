//! An opcode or a formula, over arrays of its operands.

#[cfg(feature = "threads")]
use rayon::prelude::*;

use super::strided::{BLOCK, Reader, Strided, is_aligned};
use super::{Cause, Error, Finding, Instruction, Observer};
use crate::eval::program::{Buffer, ColumnList};
use crate::eval::{Batch, Formula, UndefinedLanes};
use crate::number::cpu::LANES;
use crate::number::{Controls, Type, Undefined, Value};
use crate::passes::Term;

/// The elements that a thread takes at once.
pub(crate) const SHARE: usize = 32 * BLOCK;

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

/// Refuses more elements than a [`Finding`] can number.
pub(crate) fn check_count(count: usize) -> Result<(), Error> {
    match count as u64 <= 1 << 32 {
        true => Ok(()),
        false => Err(Error::Input("an array is past the limit of 2^32 values".to_owned())),
    }
}

/// Room for the values of one result.
pub(crate) struct Output<'a> {
    pub bytes: &'a mut [u8],
    /// A zero for each scalar, which becomes 1 if that is undefined. Without it, such a scalar is a finding.
    pub undefined: Option<&'a mut [u8]>,
}

/// Copies a column of scalars of `size` bytes to every `stride`th byte.
fn scatter(column: &[u8], to: &mut [u8], size: usize, stride: usize) {
    fn each<const SIZE: usize>(column: &[u8], to: &mut [u8], stride: usize) {
        let pairs = to.chunks_mut(stride).zip(column.as_chunks::<SIZE>().0);
        pairs.for_each(|(place, scalar)| place[..SIZE].copy_from_slice(scalar));
    }
    match size {
        1 => each::<1>(column, to, stride),
        2 => each::<2>(column, to, stride),
        4 => each::<4>(column, to, stride),
        _ => each::<8>(column, to, stride),
    }
}

/// A formula with a column for each component of its operands.
pub(crate) struct Mapping<'a> {
    pub formula: &'a Formula,
    pub controls: Controls,
    pub operands: &'a [Strided<'a>],
}

impl Mapping<'_> {
    /// Fills the results, on all cores if they are long.
    pub fn run(&self, results: Vec<Output<'_>>, observer: &dyn Observer) -> Result<(), Error> {
        let types = &self.formula.signature().results;
        let count = results[0].bytes.len() / size(types[0]);
        let mut shares = Vec::from_iter((0..count.div_ceil(SHARE)).map(|_| Vec::new()));
        for (Output { bytes, undefined }, &ty) in results.into_iter().zip(types) {
            let mut flags = undefined.into_iter().flat_map(|flags| flags.chunks_mut(SHARE * ty.components()));
            for (share, bytes) in shares.iter_mut().zip(bytes.chunks_mut(SHARE * size(ty))) {
                share.push(Output { bytes, undefined: flags.next() });
            }
        }
        let mut batch = self.formula.batch(self.controls);
        let undefined = match &mut shares[..] {
            [only] => self.share(&mut batch, 0, only),
            _ => {
                let run = |(index, mut share): (usize, Vec<_>)| {
                    observer.poll();
                    self.share(&mut batch.clone(), index * SHARE, &mut share)
                };
                #[cfg(feature = "threads")]
                let first = shares.into_par_iter().enumerate().find_map_first(run);
                #[cfg(not(feature = "threads"))]
                let first = shares.into_iter().enumerate().find_map(run);
                first
            }
        };
        undefined.map_or(Ok(()), |(element, reason)| Err(Box::new(self.finding(element, reason)).into()))
    }

    /// Fills the results from the element `first` on. Gives the first undefined element that it cannot flag.
    fn share(
        &self,
        batch: &mut Batch,
        first: usize,
        results: &mut [Output<'_>],
    ) -> Option<(usize, Undefined)> {
        let types = &self.formula.signature().results;
        let count = results[0].bytes.len() / size(types[0]);
        let mut readers = Vec::from_iter(self.operands.iter().map(Reader::new));
        // A result that is a column already has no buffers, and is written where it is.
        let buffers = |(result, &ty): (&Output<'_>, &Type)| {
            let is_column = ty.components() == 1 && is_aligned(result.bytes, ty.scalar());
            let buffer = |_| Buffer::new(ty.scalar(), count.min(BLOCK).next_multiple_of(LANES));
            Vec::from_iter((0..if is_column { 0 } else { ty.components() }).map(buffer))
        };
        let mut buffers = Vec::from_iter(results.iter().zip(types).map(buffers));
        let (width, flags) = (batch.column_types().1.len(), results[0].undefined.is_some());
        let copies =
            buffers.iter().any(|own| !own.is_empty()) || !self.operands.iter().all(Strided::is_column);
        let block = if copies { BLOCK } else { SHARE };
        for start in (0..count).step_by(block) {
            let lanes = block.min(count - start);
            let mut operands = ColumnList::new();
            operands.extend(readers.iter_mut().map(|reader| reader.column(first + start, lanes).bytes()));
            let columns = results.iter_mut().zip(&mut buffers).zip(types).flat_map(|((result, own), &ty)| {
                let in_place = own.is_empty().then(|| &mut result.bytes[start * size(ty)..]);
                in_place.into_iter().chain(own.iter_mut().map(Buffer::bytes_mut))
            });
            let undefined = batch.run_bytes(&operands, columns, lanes);
            if flags {
                flag(results, types, undefined, start);
            } else if !undefined.is_empty() {
                let reason = |lane| (0..width).find_map(|column| undefined.get(column, lane));
                return (0..lanes).find_map(|lane| Some((first + start + lane, reason(lane)?)));
            }
            for ((result, own), &ty) in results.iter_mut().zip(&buffers).zip(types) {
                for (offset, column) in (start * size(ty)..).step_by(ty.scalar().size()).zip(own) {
                    let column = &column.bytes()[..lanes * ty.scalar().size()];
                    scatter(column, &mut result.bytes[offset..], ty.scalar().size(), size(ty));
                }
            }
        }
        None
    }

    fn finding(&self, element: usize, reason: Undefined) -> Finding {
        let mut words = self.operands.iter().map(|column| column.word(element));
        let value = |&ty: &Type| Value::from_fn(ty, |_| Ok(words.next().unwrap_or(0)));
        let values = Vec::from_iter(self.formula.signature().operands.iter().map(value));
        let steps = self.formula.steps(&values, self.controls);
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

/// Flags the undefined scalars of a block that starts at the element `start`.
fn flag(results: &mut [Output<'_>], types: &[Type], undefined: &UndefinedLanes, start: usize) {
    let mut columns = (0..).map(|column| undefined.codes(column).unwrap_or_default());
    for (flags, ty) in results.iter_mut().filter_map(|result| result.undefined.as_deref_mut()).zip(types) {
        for (component, codes) in (0..ty.components()).zip(&mut columns) {
            let own = flags[start * ty.components() + component..].iter_mut();
            match ty.components() {
                1 => own.zip(codes).for_each(|(flag, &code)| *flag = code.min(1)),
                step => own.step_by(step).zip(codes).for_each(|(flag, &code)| *flag = code.min(1)),
            }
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
    check_count(count)?;
    let columns =
        signature.operands.iter().zip(operands).flat_map(|(&ty, bytes)| Strided::packed(ty, bytes, count));
    let mut results = Vec::from_iter(signature.results.iter().map(|&ty| vec![0; count * size(ty)]));
    let outputs = results.iter_mut().map(|bytes| Output { bytes, undefined: None }).collect();
    Mapping { formula, controls, operands: &Vec::from_iter(columns) }.run(outputs, &())?;
    Ok(results)
}
