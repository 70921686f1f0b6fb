//! Sweeps a function of the caller's own against an evaluator.

use half::f16;
use rayon::prelude::*;

use crate::eval::{Batch, Column, Op, TypeError};
use crate::number::{Controls, Element, Scalar, Type};
use crate::sweep::SEGMENT;

/// The first input on which a function is not the evaluator.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Mismatch<R, const N: usize> {
    /// The input.
    pub operands: [f16; N],
    /// What the function gave.
    pub found: R,
    /// What the evaluator gives.
    pub expected: R,
}

/// Runs `function` on every input of one or two f16 operands, on all cores, and gives the first on
/// which it differs from `op`. NaNs count as one value, and where `op` is undefined anything goes.
///
/// ```
/// use floatfold::sweep::prove::compare;
/// use floatfold::{Controls, Op, f16};
///
/// let floor = |[x]: [f16; 1]| f16::from_f32(x.to_f32().floor());
/// assert_eq!(compare(Op::Floor, Controls::default(), floor)?, None);
///
/// let round = |[x]: [f16; 1]| f16::from_f32(x.to_f32().round());
/// let mismatch = compare(Op::RoundEven, Controls::default(), round)?;
/// assert_eq!(mismatch.map(|mismatch| mismatch.operands[0].to_f32()), Some(0.5));
/// # Ok::<(), floatfold::TypeError>(())
/// ```
///
/// # Errors
/// If `op` does not take `N` f16 operands and give one `R`.
pub fn compare<R: Element, const N: usize>(
    op: Op,
    controls: Controls,
    function: impl Fn([f16; N]) -> R + Sync,
) -> Result<Option<Mismatch<R, N>>, TypeError> {
    const { assert!(N == 1 || N == 2) };
    let (types, to) = ([Type::from(Scalar::F16); N], Some(R::TYPE.into()));
    if op.instantiate(types.into_iter(), to)?.results.len() != 1 {
        return Err(TypeError::Mismatch { op, operands: types.to_vec(), to });
    }
    let batch = Batch::new(op, &types, to, controls)?;
    let is_nan = |value: R| R::TYPE.format().is_some_and(|format| format.value(value.word()).is_nan());
    let search = |batch: &mut Batch, segment: usize| {
        let input = |lane: usize| -> [f16; N] {
            std::array::from_fn(|position| {
                f16::from_bits(((segment * SEGMENT + lane) >> (16 * (N - 1 - position))) as u16)
            })
        };
        let columns: [Vec<_>; N] =
            std::array::from_fn(|position| (0..SEGMENT).map(|lane| input(lane)[position]).collect());
        let mut expected = [R::default(); SEGMENT];
        let columns = columns.each_ref().map(|column| Column::from(&column[..]));
        let undefined =
            batch.run(&columns, &mut [expected.as_mut_slice().into()]).expect("the types are checked");
        expected.into_iter().enumerate().find_map(|(lane, expected)| {
            let (operands, found) = (input(lane), function(input(lane)));
            let agrees = found.word() == expected.word()
                || undefined.get(0, lane).is_some()
                || is_nan(found) && is_nan(expected);
            (!agrees).then_some(Mismatch { operands, found, expected })
        })
    };
    let segments = 0..((1u64 << (16 * N)) / SEGMENT as u64) as usize;
    Ok(segments.into_par_iter().map_with(batch, search).find_map_first(|mismatch| mismatch))
}
