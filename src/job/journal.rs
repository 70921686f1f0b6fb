//! Resumes a long run after an interruption, and merges its shards.
//!
//! A job is a numbered list of units of work. A journal is a file of JSON lines: a header that
//! describes the job and the shard, then a line for each finished unit.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::fs::{self, File, TryLockError};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::{Shard, mix};

/// The format and its version.
const FORMAT: &str = "floatfold journal 1";

/// How a job is split into units. Any version of floatfold that splits it alike may use its journals.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Units {
    #[serde(rename = "units")]
    count: usize,
    #[serde(rename = "units_digest", skip_serializing_if = "Option::is_none")]
    digest: Option<u32>,
}

impl Units {
    /// Units that are known by their names, in order.
    pub fn named(names: impl IntoIterator<Item = impl Display>) -> Self {
        let (count, digest) = names.into_iter().fold((0, 0), |(count, digest), name| {
            let add = |digest, byte| mix(digest ^ u64::from(byte));
            (count + 1, format!("{name}\n").bytes().fold(digest, add))
        });
        Self { count, digest: Some(digest as u32) }
    }

    fn agree(self, other: Self) -> bool {
        self.count == other.count && self.digest.zip(other.digest).is_none_or(|(one, other)| one == other)
    }
}

impl From<usize> for Units {
    /// Units that are known only by their number.
    fn from(count: usize) -> Self {
        Self { count, digest: None }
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

#[derive(Serialize, Deserialize)]
struct Header {
    format: String,
    /// The version of floatfold that began it.
    version: String,
    job: serde_json::Value,
    #[serde(flatten)]
    units: Units,
    shard: Shard,
}

impl Header {
    /// How the job differs from `other`'s, if it does.
    fn difference(&self, other: &Self) -> Option<String> {
        let (shards, other_shards) = (self.shard.count(), other.shard.count());
        if self.job != other.job {
            Some(format!("it is of another job: {}, not {}", self.job, other.job))
        } else if !self.units.agree(other.units) {
            let (version, other) = (&self.version, &other.version);
            Some(format!("floatfold {version}, which wrote it, splits the job into other units than {other}"))
        } else {
            (shards != other_shards).then(|| format!("it is one of {shards} shards, not of {other_shards}"))
        }
    }
}

/// The results of one shard's units so far, kept in a file if there is one.
#[derive(Debug)]
pub struct Journal<R> {
    shard: Shard,
    units: Units,
    file: Option<(PathBuf, File)>,
    done: Mutex<BTreeMap<usize, R>>,
}

impl<R: Serialize + DeserializeOwned> Journal<R> {
    /// A journal of a whole job that is kept nowhere.
    pub fn in_memory(units: usize) -> Self {
        Self { shard: Shard::WHOLE, units: units.into(), file: None, done: Mutex::default() }
    }

    /// Starts a shard of the job that `job` describes, or resumes it if the file at `path` has begun it.
    ///
    /// # Errors
    /// If the file holds anything else, which is then left as it is, or another run is writing it.
    pub fn open(
        path: Option<&Path>,
        job: &impl Serialize,
        units: impl Into<Units>,
        shard: Shard,
    ) -> Result<Self, JournalError> {
        let units = units.into();
        let Some(path) = path else { return Ok(Self { shard, units, file: None, done: Mutex::default() }) };
        let job = serde_json::to_value(job).map_err(|error| unfit(path, error))?;
        let header =
            Header { format: FORMAT.into(), version: env!("CARGO_PKG_VERSION").into(), job, units, shard };
        // Windows cannot shorten a file that is opened to append.
        let file = File::options().read(true).write(true).create(true).truncate(false).open(path);
        let mut file = file.map_err(io_error(path))?;
        // Some cluster file systems have no locks, which is no reason to refuse the work.
        if let Err(TryLockError::WouldBlock) = file.try_lock() {
            return Err(unfit(path, "another run is writing it"));
        }
        let mut text = Vec::new();
        file.read_to_end(&mut text).map_err(io_error(path))?;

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
        file.set_len(kept as u64).and_then(|()| file.seek(SeekFrom::End(0))).map_err(io_error(path))?;
        if kept == 0 {
            file.write_all(&first_line).map_err(io_error(path))?;
        }
        Ok(Self { shard, units, file: Some((path.to_owned(), file)), done: Mutex::new(done) })
    }

    /// The job and all its results, from the journals of its shards in any order. Another version may
    /// have written them: see [`is_of`](Self::is_of).
    ///
    /// # Errors
    /// If a shard is missing, repeated or unfinished, or the journals are of different jobs.
    pub fn merge<J: DeserializeOwned>(paths: &[PathBuf]) -> Result<(J, Self), JournalError> {
        let (mut headers, mut done) = (Vec::<Header>::new(), BTreeMap::new());
        for path in paths {
            let (header, results) = read::<R>(path, &fs::read(path).map_err(io_error(path))?)?;
            let surest = headers.iter().position(|other| other.units.digest.is_some()).unwrap_or(0);
            if let Some(difference) = headers.get(surest).and_then(|other| header.difference(other)) {
                let other = paths[surest].display();
                return Err(unfit(path, format!("it does not belong with {other}: {difference}")));
            }
            if let Some(twin) = headers.iter().position(|other| other.shard == header.shard) {
                return Err(unfit(
                    path,
                    format!("shard {} is also in {}", header.shard, paths[twin].display()),
                ));
            }
            if header.shard.units(header.units.count).any(|unit| !results.contains_key(&unit)) {
                return Err(unfit(
                    path,
                    format!("shard {} is unfinished: run it again to resume", header.shard),
                ));
            }
            headers.push(header);
            done.extend(results);
        }
        let first = headers.first().ok_or(JournalError::Missing(Shard::WHOLE))?;
        let mut shards = first.shard.siblings();
        if let Some(missing) = shards.find(|&shard| headers.iter().all(|header| header.shard != shard)) {
            return Err(JournalError::Missing(missing));
        }
        let job = J::deserialize(&first.job)
            .map_err(|_| unfit(&paths[0], "it is the journal of another command"))?;
        let digest = headers.iter().find_map(|header| header.units.digest);
        let units = Units { digest, ..first.units };
        Ok((job, Self { shard: Shard::WHOLE, units, file: None, done: Mutex::new(done) }))
    }

    /// Whether its results are of these units.
    pub fn is_of(&self, units: Units) -> bool {
        self.units.agree(units)
    }

    /// The shard that it covers.
    pub fn shard(&self) -> Shard {
        self.shard
    }

    /// The number of units in the whole job.
    pub fn units(&self) -> usize {
        self.units.count
    }

    /// The shard's units that have no result yet, in order.
    pub fn pending(&self) -> Vec<usize> {
        self.with_results(|done| {
            self.shard.units(self.units.count).filter(|unit| !done.contains_key(unit)).collect()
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
                    .and_then(|line| Write::write_all(&mut &*file, &line))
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

fn json_line(value: &impl Serialize) -> io::Result<Vec<u8>> {
    Ok((serde_json::to_string(value)? + "\n").into_bytes())
}

/// A run that was killed may have left part of a last line, even of a character.
fn whole_lines(text: &[u8]) -> &[u8] {
    &text[..text.iter().rposition(|&byte| byte == b'\n').map_or(0, |end| end + 1)]
}

fn read<R: DeserializeOwned>(path: &Path, text: &[u8]) -> Result<(Header, BTreeMap<usize, R>), JournalError> {
    let mut lines = whole_lines(text).split_inclusive(|&byte| byte == b'\n');
    let header = lines.next().and_then(|line| serde_json::from_slice(line).ok());
    let header: Header = header
        .filter(|header: &Header| header.format == FORMAT)
        .ok_or_else(|| unfit(path, format!("it is not a {FORMAT} file")))?;
    let mut done = BTreeMap::new();
    for (line, number) in lines.zip(2..) {
        let damaged = || unfit(path, format!("line {number} is damaged, or is of another command"));
        let (unit, result) = serde_json::from_slice(line).map_err(|_| damaged())?;
        if !header.shard.has(unit, header.units.count) || done.insert(unit, result).is_some() {
            return Err(damaged());
        }
    }
    Ok((header, done))
}
