//! Keeps the results of a long run, so that it resumes after an interruption.

use std::collections::{BTreeMap, HashMap};
use std::fs::{File, TryLockError};
use std::io::{Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::error::{JournalError, io_error, unfit};
use super::section::{Header, Section, digest, json_line, read, whole_lines};
use super::{Producer, Shard, Units};
use crate::file;

/// The results of one shard's units so far, kept in a file if there is one.
#[derive(Debug)]
pub struct Journal<R> {
    shard: Shard,
    units: usize,
    store: Store<R>,
    done: Mutex<BTreeMap<usize, R>>,
}

#[derive(Debug)]
enum Store<R> {
    Memory,
    File { path: PathBuf, file: File, names: Vec<String>, superseded: Option<Producer> },
    Merged { producers: Vec<Producer>, retired: Vec<(String, R)> },
}

impl<R: Serialize + DeserializeOwned> Journal<R> {
    /// A journal of a whole job that is kept nowhere.
    pub fn in_memory(units: usize) -> Self {
        Self::of_shard(units, Shard::WHOLE)
    }

    /// A journal of one shard that is kept nowhere.
    pub fn of_shard(units: usize, shard: Shard) -> Self {
        Self { shard, units, store: Store::Memory, done: Mutex::default() }
    }

    pub(super) fn merged(
        units: usize,
        done: BTreeMap<usize, R>,
        producers: Vec<Producer>,
        retired: Vec<(String, R)>,
    ) -> Self {
        Self { shard: Shard::WHOLE, units, store: Store::Merged { producers, retired }, done: done.into() }
    }

    /// Starts a shard of the job that `job` describes, or resumes it if the file at `path` has begun it.
    /// What another producer stored stays in the file, but its units are run again.
    ///
    /// # Errors
    /// If the file holds anything else, which is then left as it is, or another run is writing it.
    pub fn open<J: Serialize + DeserializeOwned + PartialEq>(
        path: &Path,
        job: &J,
        units: &impl Units,
        shard: Shard,
        producer: Producer,
    ) -> Result<Self, JournalError> {
        let names = units.names();
        let described = serde_json::to_value(job).map_err(|error| unfit(path, error))?;
        let header = Header {
            producer,
            job: described,
            units: names.len(),
            units_digest: Some(digest(&names)),
            shard,
        };
        let (mut file, text) = lock(path)?;
        let mut sections = read::<R>(path, &text)?;
        let last = sections.last();
        if let Some(Section { header: found, .. }) = last {
            if !found.is_of(job) {
                return Err(unfit(path, format!("it is of another job: {}, not {}", found.job, header.job)));
            } else if found.shard != shard {
                return Err(unfit(path, format!("it holds shard {}, not {shard}", found.shard)));
            }
        }
        let counts = |section: &Section<R>| {
            (&section.header.producer, &section.header.job) == (&header.producer, &header.job)
        };
        let superseded = last.filter(|last| !counts(last) && !last.results.is_empty());
        let superseded = superseded.map(|last| last.header.producer.clone());

        let end = whole_lines(&text).len() as u64;
        file.set_len(end).and_then(|()| file.seek(SeekFrom::End(0))).map_err(io_error(path))?;
        let continued = sections.pop_if(|last| last.header == header);
        if continued.is_none() {
            json_line(&header).and_then(|line| file.write_all(&line)).map_err(io_error(path))?;
        }
        let done =
            continued.into_iter().flat_map(|last| last.results).map(|(unit, (_, result))| (unit, result));
        let store = Store::File { path: path.to_owned(), file, names, superseded };
        let journal = Self { shard, units: header.units, store, done: Mutex::new(done.collect()) };

        // A merge reads only the last section, so results of earlier ones that still count are copied to it.
        let mut earlier: HashMap<_, _> =
            sections.into_iter().filter(counts).flat_map(|section| section.results.into_values()).collect();
        if let Store::File { names, .. } = &journal.store {
            for unit in journal.pending() {
                earlier.remove(&names[unit]).map_or(Ok(()), |result| journal.record(unit, result))?;
            }
        }
        Ok(journal)
    }

    /// The shard that it covers.
    pub fn shard(&self) -> Shard {
        self.shard
    }

    /// The shard's units that have no result, in order. After a merge, these are the units that the job
    /// did not yet have in the version that wrote the journals.
    pub fn missing(&self) -> Vec<usize> {
        self.with_results(|done| {
            self.shard.units(self.units).filter(|unit| !done.contains_key(unit)).collect()
        })
    }

    /// The units that are still to be run, in order. After a merge there are none.
    pub fn pending(&self) -> Vec<usize> {
        if matches!(self.store, Store::Merged { .. }) { Vec::new() } else { self.missing() }
    }

    /// The producer whose results the file ended with, if they do not count for this run.
    pub fn superseded(&self) -> Option<&Producer> {
        if let Store::File { superseded, .. } = &self.store { superseded.as_ref() } else { None }
    }

    /// The producers of the journals that were merged, each once.
    pub fn merged_from(&self) -> &[Producer] {
        if let Store::Merged { producers, .. } = &self.store { producers } else { &[] }
    }

    /// The merged results of units that this version's job no longer has, with their names.
    pub fn retired(&self) -> &[(String, R)] {
        if let Store::Merged { retired, .. } = &self.store { retired } else { &[] }
    }

    /// Keeps a unit's result. Units may finish in any order, on any thread.
    ///
    /// # Errors
    /// If the file cannot be written.
    pub fn record(&self, unit: usize, result: R) -> Result<(), JournalError> {
        self.with_results(|done| {
            if let Store::File { path, file, names, .. } = &self.store {
                json_line(&(unit, &names[unit], &result))
                    .and_then(|line| Write::write_all(&mut &*file, &line))
                    .map_err(io_error(path))?;
            }
            done.insert(unit, result);
            Ok(())
        })
    }

    /// Looks at the results so far, by unit.
    pub(crate) fn with_results<T>(&self, work: impl FnOnce(&mut BTreeMap<usize, R>) -> T) -> T {
        work(&mut self.done.lock().unwrap_or_else(PoisonError::into_inner))
    }

    /// Every result, by unit.
    pub fn into_results(self) -> BTreeMap<usize, R> {
        self.with_results(std::mem::take)
    }
}

/// Opens a journal's file for this run alone, and reads it.
fn lock(path: &Path) -> Result<(File, Vec<u8>), JournalError> {
    file::require_regular(path).map_err(io_error(path))?;
    if path.metadata().is_ok_and(|found| found.permissions().readonly()) {
        return Err(unfit(path, "it is read-only"));
    }
    // Windows cannot shorten a file that is opened to append.
    let file = File::options().read(true).write(true).create(true).truncate(false).open(path);
    let (mut file, mut text) = (file.map_err(io_error(path))?, Vec::new());
    // Some cluster file systems have no locks, which is no reason to refuse the work.
    if let Err(TryLockError::WouldBlock) = file.try_lock() {
        return Err(unfit(path, "another run is writing it"));
    }
    file.read_to_end(&mut text).map_err(io_error(path))?;
    Ok((file, text))
}
