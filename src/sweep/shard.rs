//! Splits a long run between machines, resumes it after an interruption, and merges the parts.
//!
//! A job is a numbered list of units of work. A journal is a file of JSON lines: a header that
//! describes the job and the shard, then a line for each finished unit.

use std::collections::BTreeMap;
use std::fs::{self, File, TryLockError};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::{fmt, str::FromStr};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::number::UnknownName;

/// The format and its version.
const FORMAT: &str = "floatfold journal 1";

/// One of `count` even parts of a job, numbered from 1. It takes every `count`th unit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shard {
    index: usize,
    count: usize,
}

impl Shard {
    /// All of a job.
    pub const WHOLE: Self = Self { index: 1, count: 1 };

    /// Its units, in a job that has `total`.
    pub fn units(self, total: usize) -> impl Iterator<Item = usize> {
        (self.index - 1..total).step_by(self.count)
    }

    fn has(self, unit: usize, total: usize) -> bool {
        unit < total && unit % self.count == self.index - 1
    }
}

impl FromStr for Shard {
    type Err = UnknownName;

    fn from_str(text: &str) -> Result<Self, UnknownName> {
        let read = |(index, count): (&str, &str)| {
            Some(Self { index: index.parse().ok()?, count: count.parse().ok()? })
        };
        let shard =
            text.split_once('/').and_then(read).filter(|shard| (1..=shard.count).contains(&shard.index));
        shard.ok_or_else(|| UnknownName {
            name: text.to_owned(),
            expected: "a shard: write I/N, with I from 1 to N".to_owned(),
        })
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.index, self.count)
    }
}

/// A journal that cannot be used, or a set of them that is not one whole job.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum JournalError {
    /// A file could not be read or written.
    #[error("{}: {cause}", path.display())]
    Io {
        /// The file.
        path: PathBuf,
        /// What the system said.
        cause: io::Error,
    },
    /// A file is not what it should be: damaged, unfinished, or of another job or shard.
    #[error("{}: {cause}", path.display())]
    Unfit {
        /// The file.
        path: PathBuf,
        /// What is wrong with it.
        cause: String,
    },
    /// No file holds this shard.
    #[error("shard {0} is missing")]
    Missing(Shard),
}

fn io_error(path: &Path) -> impl Fn(io::Error) -> JournalError {
    move |cause| JournalError::Io { path: path.to_owned(), cause }
}

fn unfit(path: &Path, cause: impl ToString) -> JournalError {
    JournalError::Unfit { path: path.to_owned(), cause: cause.to_string() }
}

#[derive(PartialEq, Serialize, Deserialize)]
struct Header {
    format: String,
    /// The version of floatfold, since another may number the units differently.
    version: String,
    job: serde_json::Value,
    units: usize,
    shard: Shard,
}

impl Header {
    /// How the job differs from `other`'s, if it does.
    fn difference(&self, other: &Self) -> Option<String> {
        if self.version != other.version {
            Some(format!("it was written by floatfold {}, not {}", self.version, other.version))
        } else if (&self.job, self.units) != (&other.job, other.units) {
            Some(format!("it is of another job: {}, not {}", self.job, other.job))
        } else {
            (self.shard.count != other.shard.count)
                .then(|| format!("it is one of {} shards, not of {}", self.shard.count, other.shard.count))
        }
    }
}

/// The results of one shard's units so far, kept in a file if there is one.
#[derive(Debug)]
pub struct Journal<R> {
    shard: Shard,
    units: usize,
    file: Option<(PathBuf, File)>,
    done: Mutex<BTreeMap<usize, R>>,
}

impl<R: Serialize + DeserializeOwned> Journal<R> {
    /// A journal of a whole job that is kept nowhere.
    pub fn in_memory(units: usize) -> Self {
        Self { shard: Shard::WHOLE, units, file: None, done: Mutex::default() }
    }

    /// Starts a shard of the job that `job` describes, or resumes it if the file at `path` has begun it.
    ///
    /// # Errors
    /// If the file holds anything else, which is then left as it is, or another run is writing it.
    pub fn open(
        path: Option<&Path>,
        job: &impl Serialize,
        units: usize,
        shard: Shard,
    ) -> Result<Self, JournalError> {
        let Some(path) = path else { return Ok(Self { shard, ..Self::in_memory(units) }) };
        let job = serde_json::to_value(job).map_err(|error| unfit(path, error))?;
        let header =
            Header { format: FORMAT.into(), version: env!("CARGO_PKG_VERSION").into(), job, units, shard };
        let mut file =
            File::options().read(true).append(true).create(true).open(path).map_err(io_error(path))?;
        // Some cluster file systems have no locks, which is no reason to refuse the work.
        if let Err(TryLockError::WouldBlock) = file.try_lock() {
            return Err(unfit(path, "another run is writing it"));
        }
        let mut text = String::new();
        file.read_to_string(&mut text).map_err(io_error(path))?;

        let first_line = json_line(&header).map_err(io_error(path))?;
        let mut done = BTreeMap::new();
        if !first_line.starts_with(&text) {
            let found;
            (found, done) = read(path, &text)?;
            let other_shard =
                (found.shard != shard).then(|| format!("it holds shard {}, not {shard}", found.shard));
            if let Some(difference) = found.difference(&header).or(other_shard) {
                return Err(unfit(path, difference));
            }
        }
        let kept = whole_lines(&text).len();
        file.set_len(kept as u64).map_err(io_error(path))?;
        if kept == 0 {
            file.write_all(first_line.as_bytes()).map_err(io_error(path))?;
        }
        Ok(Self { shard, units, file: Some((path.to_owned(), file)), done: Mutex::new(done) })
    }

    /// The job and all its results, from the journals of its shards in any order.
    ///
    /// # Errors
    /// If a shard is missing, repeated or unfinished, or the journals are of different jobs.
    pub fn merge<J: DeserializeOwned>(paths: &[PathBuf]) -> Result<(J, Self), JournalError> {
        let (mut headers, mut done) = (Vec::<Header>::new(), BTreeMap::new());
        for path in paths {
            let (header, results) = read::<R>(path, &fs::read_to_string(path).map_err(io_error(path))?)?;
            if let Some(difference) = headers.first().and_then(|first| header.difference(first)) {
                return Err(unfit(
                    path,
                    format!("it does not belong with {}: {difference}", paths[0].display()),
                ));
            }
            if let Some(twin) = headers.iter().position(|other| other.shard == header.shard) {
                return Err(unfit(
                    path,
                    format!("shard {} is also in {}", header.shard, paths[twin].display()),
                ));
            }
            if header.shard.units(header.units).any(|unit| !results.contains_key(&unit)) {
                return Err(unfit(
                    path,
                    format!("shard {} is unfinished: run it again to resume", header.shard),
                ));
            }
            headers.push(header);
            done.extend(results);
        }
        let first = headers.first().ok_or(JournalError::Missing(Shard::WHOLE))?;
        let mut shards = (1..=first.shard.count).map(|index| Shard { index, ..first.shard });
        if let Some(missing) = shards.find(|&shard| headers.iter().all(|header| header.shard != shard)) {
            return Err(JournalError::Missing(missing));
        }
        if first.version != env!("CARGO_PKG_VERSION") {
            return Err(unfit(
                &paths[0],
                format!("merge it with floatfold {}, which wrote it", first.version),
            ));
        }
        let job = J::deserialize(&first.job)
            .map_err(|_| unfit(&paths[0], "it is the journal of another command"))?;
        Ok((job, Self { done: Mutex::new(done), ..Self::in_memory(first.units) }))
    }

    /// The shard that it covers.
    pub fn shard(&self) -> Shard {
        self.shard
    }

    /// The number of units in the whole job.
    pub fn units(&self) -> usize {
        self.units
    }

    /// The shard's units that have no result yet, in order.
    pub fn pending(&self) -> Vec<usize> {
        self.with_results(|done| {
            self.shard.units(self.units).filter(|unit| !done.contains_key(unit)).collect()
        })
    }

    /// Keeps a unit's result. Units may finish in any order, on any thread.
    ///
    /// # Errors
    /// If the file cannot be written.
    pub fn record(&self, unit: usize, result: R) -> Result<(), JournalError> {
        self.with_results(|done| {
            if let Some((path, file)) = &self.file {
                json_line(&(unit, &result))
                    .and_then(|line| Write::write_all(&mut &*file, line.as_bytes()))
                    .map_err(io_error(path))?;
            }
            done.insert(unit, result);
            Ok(())
        })
    }

    /// Looks at the results so far, by unit.
    pub(crate) fn with_results<T>(&self, work: impl FnOnce(&mut BTreeMap<usize, R>) -> T) -> T {
        work(&mut self.done.lock().unwrap_or_else(|poisoned| poisoned.into_inner()))
    }

    /// Every result, by unit.
    pub fn into_results(self) -> BTreeMap<usize, R> {
        self.with_results(std::mem::take)
    }
}

fn json_line(value: &impl Serialize) -> io::Result<String> {
    Ok(serde_json::to_string(value)? + "\n")
}

/// A run that was killed may have left part of a last line.
fn whole_lines(text: &str) -> &str {
    &text[..text.rfind('\n').map_or(0, |end| end + 1)]
}

fn read<R: DeserializeOwned>(path: &Path, text: &str) -> Result<(Header, BTreeMap<usize, R>), JournalError> {
    let mut lines = whole_lines(text).lines();
    let header = lines.next().and_then(|line| serde_json::from_str(line).ok());
    let header: Header = header
        .filter(|header: &Header| header.format == FORMAT)
        .ok_or_else(|| unfit(path, format!("it is not a {FORMAT} file")))?;
    let mut done = BTreeMap::new();
    for (line, number) in lines.zip(2..) {
        let damaged = || unfit(path, format!("line {number} is damaged, or is of another command"));
        let (unit, result) = serde_json::from_str(line).map_err(|_| damaged())?;
        if !header.shard.has(unit, header.units) || done.insert(unit, result).is_some() {
            return Err(damaged());
        }
    }
    Ok((header, done))
}
