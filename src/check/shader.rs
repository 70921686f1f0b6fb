//! Judging what a whole shader, a function or a formula has computed.

use crate::number::Scalar;
use crate::report::Entry;
use crate::run::{Assumptions, Buffer, Error, Kernel, Mapping, Observer};

/// One dispatch of a kernel, to be judged.
#[derive(Debug)]
pub struct Dispatch<'a, 'b> {
    /// What reports and baselines call the shader.
    pub name: &'a str,
    /// The shader.
    pub kernel: &'a Kernel,
    /// The number of workgroups.
    pub groups: [u32; 3],
    /// The push constants.
    pub push: &'a [u8],
    /// The buffers as they were before it.
    pub buffers: &'a mut [Buffer<'b>],
    /// What is taken to hold of the driver.
    pub assumptions: Assumptions,
    /// The most scalars of each kind to describe for each buffer.
    pub examples: usize,
}

impl Dispatch<'_, '_> {
    /// `results` is given the indices of the buffers that the dispatch changes, and gives the buffers to judge.
    /// `known` has those of them that are known beforehand.
    pub(crate) fn judge<R: AsRef<[u8]>, E: From<Error>>(
        &mut self,
        known: &[(usize, &[u8])],
        observer: &dyn Observer,
        results: impl FnOnce(Vec<usize>) -> Result<Vec<(usize, R)>, E>,
    ) -> Result<Vec<Entry>, E> {
        let Self { name, kernel, groups, push, ref mut buffers, assumptions, examples } = *self;
        let describe = |(index, buffer): (usize, &Buffer<'_>)| match buffer.bindings.first() {
            Some(&binding) => (format!("buffer {binding}"), kernel.scalar(binding)),
            None => (format!("buffer number {}", index + 1), buffer.ty),
        };
        let described = Vec::from_iter(buffers.iter().enumerate().map(describe));
        let expected = kernel.expect_results((groups, push), buffers, assumptions, known, observer)?;
        let written = (0..described.len()).filter(|&index| expected.is_written(index));
        let entry = |(index, bytes): (usize, R)| {
            let (place, ty) = described.get(index).cloned().unwrap_or_default();
            let judgement = expected.judge(index, bytes.as_ref(), ty, examples);
            Ok(Entry::of_shader(
                name,
                &place,
                judgement.map_err(|error| Error::Input(format!("{place}: {error}")))?,
            ))
        };
        results(written.collect())?.into_iter().map(entry).collect()
    }
}

/// Whether an array of `found` may be the result for a buffer of `own`. `u8` stands for bytes.
pub fn is_result_type(found: Scalar, own: Scalar) -> bool {
    found.signless() == own.signless()
        || [found, own].contains(&Scalar::U8)
        || own.is_narrow() && found.size() == own.size()
}

/// Judges what a driver left in some buffers, each given by its index. Gives an entry for each, and leaves the
/// reference's bytes in the dispatch's buffers.
///
/// ```
/// use floatfold::check::{Dispatch, check_dispatch};
/// use floatfold::run::{Assumptions, Buffer, Kernel, Options};
///
/// let words = floatfold::spirv::words_from_bytes(include_bytes!("../../examples/gelu.spv"))?;
/// let kernel = Kernel::new(&words, &Options::default())?;
/// let [mut x, mut y, from_gpu] = [1.0f32, 0.0, 0.841192].map(|value| value.to_le_bytes().repeat(8));
/// let buffers = &mut [Buffer::new(0, &mut x), Buffer::new(1, &mut y)];
/// let assumptions = Assumptions::default();
/// let dispatch = Dispatch { name: "gelu", kernel: &kernel, groups: [1; 3], push: &[], buffers, assumptions, examples: 3 };
/// assert_eq!(check_dispatch(dispatch, &[(1, &from_gpu)], &())?[0].outcome.tally.allowed, 8);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// # Errors
/// As for [`Kernel::dispatch`], or if a result does not have the size of its buffer.
pub fn check_dispatch(
    mut dispatch: Dispatch<'_, '_>,
    results: &[(usize, &[u8])],
    observer: &dyn Observer,
) -> Result<Vec<Entry>, Error> {
    dispatch.judge(results, observer, |_| Ok(results.to_vec()))
}

/// Judges a function's or a formula's results as [`Mapping::judge`] does. Gives an entry for each that is given.
///
/// # Errors
/// As for that.
pub fn check_mapping(
    (name, mapping): (&str, &Mapping),
    operands: &[&[u8]],
    results: &[Option<&[u8]>],
    examples: usize,
    observer: &dyn Observer,
) -> Result<Vec<Entry>, Error> {
    let judgements = mapping.judge(operands, results, examples, observer)?.into_iter().enumerate();
    let entry = |(index, judgement)| {
        let place =
            if index == 0 { format!("-> {}", mapping.results()[0]) } else { format!("result {}", index + 1) };
        Entry::of_shader(name, &place, judgement)
    };
    Ok(judgements.filter(|found| results[found.0].is_some()).map(entry).collect())
}
