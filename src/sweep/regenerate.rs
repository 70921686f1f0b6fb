//! The oracle's side of a sweep: its results, their digests, and the file that stores them.

use std::{
    fs,
    io::{self, ErrorKind},
    path::{Path, PathBuf},
};

use rayon::prelude::*;

use super::{
    SEGMENT, Sweep, column_sum,
    digest::{HEADER, entries},
    plan, segment_digest,
};
use crate::{
    file,
    number::Results,
    oracle::{
        self,
        bulk::{self, Columns, Run},
    },
};

/// Why digests could not be regenerated.
#[derive(Debug, thiserror::Error)]
pub enum RegenerateError {
    /// A file could not be read or written.
    #[error("{}: {cause}", path.display())]
    Io {
        /// The file.
        path: PathBuf,
        /// What the system said.
        cause: io::Error,
    },
    /// A file that would be replaced holds something else.
    #[error("{}: the first line is not `{HEADER}`", .0.display())]
    NotDigests(PathBuf),
}

impl Sweep {
    /// The oracle's result for one input.
    pub fn expected(&self, index: u32) -> Results {
        oracle::evaluate(self.op, &self.input(index), Some(self.results[0].into()), self.controls)
    }

    /// The oracle's digest of one segment, computed as [`regenerate`] does.
    #[doc(hidden)]
    pub fn expected_digest(&self, segment: u32) -> u64 {
        digests(&[self], segment..segment + 1)[0]
    }
}

/// Computes the digests of `sweeps` with the oracle, on all cores, and stores them in the file at `path`.
///
/// The file keeps the digests of other planned sweeps and loses those of no planned sweep. It is replaced
/// only at the end. Until then finished work is saved beside it, with the extension `partial`, and a later
/// call resumes from there. `progress` hears of each finished block: its sweep and its number of inputs.
///
/// # Errors
/// If a file cannot be read or written, or holds something other than digests.
pub fn regenerate(
    path: &Path,
    sweeps: &[Sweep],
    mut progress: impl FnMut(&Sweep, u64),
) -> Result<(), RegenerateError> {
    let partial = path.with_extension("partial");
    let (old, mut new) = (read(path)?, read(&partial)?);
    write(&partial, &new)?;
    let done = entries(&new).unwrap_or_default();
    let (done, missing): (Vec<_>, Vec<_>) =
        sweeps.iter().partition(|sweep| sweep.digests_in(&done).is_some());
    done.iter().for_each(|sweep| progress(sweep, sweep.inputs()));

    for family in missing.chunk_by(|a, b| (a.op, &a.operands, &a.results) == (b.op, &b.operands, &b.results))
    {
        let mut blocks = Vec::new();
        for block in 0..family[0].blocks() {
            blocks.push(digests(family, family[0].segments(block)));
            family.iter().for_each(|sweep| progress(sweep, sweep.inputs() / sweep.blocks() as u64));
        }
        for (index, sweep) in family.iter().enumerate() {
            new += &line(sweep, blocks.iter().map(|digests| digests[index]));
        }
        write(&partial, &new)?;
    }

    let sources = [&new, &old].map(|text| entries(text).unwrap_or_default());
    let stored =
        |sweep: &Sweep| Some(line(sweep, sources.iter().find_map(|entries| sweep.digests_in(entries))?));
    write(path, &format!("{HEADER}\n{}", plan().iter().filter_map(stored).collect::<String>()))?;
    fs::remove_file(&partial).map_err(|cause| RegenerateError::Io { path: partial, cause })
}

/// The summed digests of some segments, for each of a family of sweeps that differ only in their controls.
fn digests(family: &[&Sweep], segments: std::ops::Range<u32>) -> Vec<u64> {
    let columns =
        || family.iter().map(|sweep| Columns::new(sweep.controls, &sweep.results, SEGMENT)).collect();
    let of_segment = |outputs: &mut Vec<Columns>, segment| {
        evaluate(family[0], segment, outputs);
        let digest = |output: &Columns| {
            let undefined = column_sum(&output.undefined);
            segment_digest(segment, output.results.iter().map(|column| [column_sum(column), undefined]))
        };
        outputs.iter().map(digest).collect()
    };
    let add = |a: Vec<u64>, b: Vec<u64>| a.iter().zip(b).map(|(a, b)| a.wrapping_add(b)).collect();
    segments.into_par_iter().map_init(columns, of_segment).reduce(|| vec![0; family.len()], add)
}

fn evaluate(sweep: &Sweep, segment: u32, outputs: &mut [Columns]) {
    let start = segment * SEGMENT as u32;
    let run = Run { high: (start >> 16) as u16, first: start as u16, length: SEGMENT };
    if sweep.inputs() == 1 << 32 && bulk::evaluate(sweep.op, run, outputs) {
        return;
    }
    for lane in 0..SEGMENT {
        let operands = sweep.input(start + lane as u32);
        for output in &mut *outputs {
            let results =
                oracle::evaluate(sweep.op, &operands, Some(sweep.results[0].into()), output.controls);
            for (column, result) in output.results.iter_mut().zip(results.iter()) {
                let (component, size) = (result.component(0), result.ty().scalar().size());
                column[lane * size..][..size].copy_from_slice(&component.unwrap_or(0).to_le_bytes()[..size]);
                output.undefined[lane] = component.err().map_or(0, |reason| reason as u8);
            }
        }
    }
}

fn line(sweep: &Sweep, digests: impl IntoIterator<Item = u64>) -> String {
    format!("{sweep}:{}\n", digests.into_iter().map(|digest| format!(" {digest:016x}")).collect::<String>())
}

/// The text of a digest file. A missing file has no digests.
fn read(path: &Path) -> Result<String, RegenerateError> {
    match fs::read_to_string(path) {
        Ok(text) if entries(&text).is_some() => Ok(text),
        Ok(_) => Err(RegenerateError::NotDigests(path.into())),
        Err(cause) if cause.kind() == ErrorKind::NotFound => Ok(format!("{HEADER}\n")),
        Err(cause) => Err(RegenerateError::Io { path: path.into(), cause }),
    }
}

fn write(path: &Path, text: &str) -> Result<(), RegenerateError> {
    file::write(path, text.as_bytes()).map_err(|cause| RegenerateError::Io { path: path.into(), cause })
}
