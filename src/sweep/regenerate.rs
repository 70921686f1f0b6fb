//! The oracle's side of a sweep: its results, their digests, and the file that stores them.

use std::{
    env, fs,
    hash::{DefaultHasher, Hash, Hasher},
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
    pub fn expected_digest(&self, segment: u32) -> u64 {
        digests(&[self], segment..segment + 1)[0]
    }
}

/// Computes the digests of `sweeps` with the oracle, on all cores, and stores them in the file at `path`.
///
/// The file keeps the digests of other planned sweeps and loses those of no planned sweep. It is replaced
/// only at the end. Until then finished work is saved beside it, with the extension `partial`, and a later
/// call from the same executable resumes from there. `progress` hears of each finished block: its sweep and its number of inputs.
///
/// # Errors
/// If a file cannot be read or written, or holds something other than digests.
pub fn regenerate(
    path: &Path,
    sweeps: &[Sweep],
    mut progress: impl FnMut(&Sweep, u64),
) -> Result<(), RegenerateError> {
    let partial = Some(path.with_extension("partial")).filter(|partial| partial != path);
    let partial = partial.unwrap_or_else(|| path.with_added_extension("partial"));
    let (old, seal) = (read(path)?, Seal::of_this_program()?);
    let mut new = seal.open(&read(&partial)?);
    file::check_writable(path).map_err(io_error(path))?;
    write(&partial, &seal.close(&new))?;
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
        write(&partial, &seal.close(&new))?;
    }

    let sources = [&new, &old].map(|text| entries(text).unwrap_or_default());
    let stored =
        |sweep: &Sweep| Some(line(sweep, sources.iter().find_map(|entries| sweep.digests_in(entries))?));
    write(path, &format!("{HEADER}\n{}", plan().iter().filter_map(stored).collect::<String>()))?;
    fs::remove_file(&partial).map_err(io_error(&partial))
}

/// Marks each line of saved work as whole, and as computed by this build's oracle and no other.
struct Seal(DefaultHasher);

impl Seal {
    fn of_this_program() -> Result<Self, RegenerateError> {
        let program = env::current_exe().map_err(io_error(Path::new("this program")))?;
        let mut hasher = DefaultHasher::new();
        hasher.write(&fs::read(&program).map_err(io_error(&program))?);
        Ok(Self(hasher))
    }

    fn mark(&self, line: &str) -> String {
        let mut hasher = self.0.clone();
        line.hash(&mut hasher);
        format!(" #{:016x}", hasher.finish())
    }

    /// The text of a digest file, with a mark on each line after the first.
    fn close(&self, text: &str) -> String {
        let lines = text.lines().skip(1).map(|line| format!("{line}{}\n", self.mark(line)));
        format!("{HEADER}\n{}", String::from_iter(lines))
    }

    /// The text of a digest file with only those lines that bear the right mark.
    fn open(&self, text: &str) -> String {
        let lines = text.lines().filter_map(|line| Some(line.split_at(line.rfind(" #")?)));
        let lines =
            lines.filter(|(line, mark)| *mark == self.mark(line)).map(|(line, _)| format!("{line}\n"));
        format!("{HEADER}\n{}", String::from_iter(lines))
    }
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
    if sweep.inputs() == 1 << 32 && sweep.results[0].is_narrow() {
        return bulk::narrow(sweep.op, [sweep.operands[0], sweep.results[0]], run, outputs);
    }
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
    match file::require_regular(path).and_then(|()| fs::read_to_string(path)) {
        Ok(text) if entries(&text).is_some() => Ok(text),
        Ok(_) => Err(RegenerateError::NotDigests(path.into())),
        Err(cause) if cause.kind() == ErrorKind::NotFound => Ok(format!("{HEADER}\n")),
        Err(cause) => Err(io_error(path)(cause)),
    }
}

fn write(path: &Path, text: &str) -> Result<(), RegenerateError> {
    file::write(path, text.as_bytes()).map_err(io_error(path))
}

fn io_error(path: &Path) -> impl Fn(io::Error) -> RegenerateError {
    move |cause| RegenerateError::Io { path: path.into(), cause }
}
