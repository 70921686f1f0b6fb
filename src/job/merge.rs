//! Joins the journals of a job's shards, whichever versions wrote them.

use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::path::{Path, PathBuf};

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::error::{JournalError, io_error, unfit};
use super::section::{Section, digest, read};
use super::{Journal, Producer, Shard, Units};
use crate::file;

/// The finished journals of all shards of one job.
#[derive(Debug)]
pub struct Shards<R>(Vec<(PathBuf, Section<R>)>);

impl<R: Serialize + DeserializeOwned> Shards<R> {
    /// Reads them in any order, and gives the description of their job too.
    ///
    /// # Errors
    /// If a shard is missing, repeated or unfinished, or the journals are of different jobs.
    pub fn read<J: DeserializeOwned + PartialEq>(paths: &[PathBuf]) -> Result<(J, Self), JournalError> {
        let mut shards = Vec::from_iter(
            paths
                .iter()
                .cloned()
                .zip(paths.iter().map(|path| last_section::<R>(path)).collect::<Result<Vec<_>, _>>()?),
        );
        // This version's come first, so that its description and its results are preferred.
        shards.sort_by_key(|(_, section)| !section.header.producer.is_release_of(&Producer::current(None)));
        let (first_path, Section { header: first, .. }) =
            shards.first().ok_or(JournalError::Missing(Shard::WHOLE))?;
        let job = J::deserialize(&first.job)
            .map_err(|_| unfit(first_path, "it is the journal of another command"))?;

        let mut seen = HashMap::new();
        for (path, Section { header, results }) in &shards {
            let stranger =
                |why| unfit(path, format!("it does not belong with {}: {why}", first_path.display()));
            let (shard, count) = (header.shard, first.shard.count());
            if !header.is_of(&job)
                || header.producer.is_release_of(&first.producer) && header.job != first.job
            {
                return Err(stranger(format!("it is of another job: {}, not {}", header.job, first.job)));
            } else if shard.count() != count {
                return Err(stranger(format!("it is one of {} shards, not of {count}", shard.count())));
            } else if let Some(twin) = seen.insert(shard, path) {
                return Err(unfit(path, format!("shard {shard} is also in {}", twin.display())));
            } else if shard.units(header.units).any(|unit| !results.contains_key(&unit)) {
                return Err(unfit(path, format!("shard {shard} is unfinished: run it again to resume")));
            }
        }
        match first.shard.siblings().find(|shard| !seen.contains_key(shard)) {
            Some(missing) => Err(JournalError::Missing(missing)),
            None => Ok((job, Self(shards))),
        }
    }

    /// Matches their results by name with the `units` that this version makes of the job.
    ///
    /// # Errors
    /// If versions that split the job differently wrote them, and a unit fell between their shards.
    pub fn join(mut self, units: &impl Units) -> Result<Journal<R>, JournalError> {
        self.name_numbered_units(units)?;
        let names = units.names();
        let current = Some(digest(&names));
        let first = &self.0[0].1.header;
        let is_one_split =
            self.0.iter().all(|(_, other)| other.header.has_units(first.units, first.units_digest));
        let outdated = self.0.iter().find(|(_, section)| !section.header.has_units(names.len(), current));
        let gap = outdated.filter(|_| !is_one_split).map(|(path, Section { header, .. })| {
            let (producer, shard) = (&header.producer, header.shard);
            let cause = format!("{producer} split the job into other units, so some are in no journal");
            unfit(path, format!("{cause}: run shard {shard} again with this version"))
        });

        let numbers: HashMap<_, _> = names.iter().zip(0..).collect();
        let (mut done, mut producers, mut retired) = (BTreeMap::new(), Vec::new(), Vec::new());
        for (_, Section { header, results }) in self.0 {
            if !producers.contains(&header.producer) {
                producers.push(header.producer);
            }
            for (stored, (name, result)) in results {
                match numbers.get(&name) {
                    Some(&unit) => _ = done.entry(unit).or_insert(result),
                    None => retired.push((stored, (name, result))),
                }
            }
        }
        retired.sort_by_key(|&(stored, _)| stored);
        let retired = retired.into_iter().map(|(_, unit)| unit).collect();
        match gap.filter(|_| done.len() < names.len()) {
            Some(gap) => Err(gap),
            None => Ok(Journal::merged(names.len(), done, producers, retired)),
        }
    }

    /// Migrates the journals of version 1.
    fn name_numbered_units(&mut self, units: &impl Units) -> Result<(), JournalError> {
        let mut known = None;
        for (path, Section { header, results }) in &mut self.0 {
            if header.producer.names_units() || header.units == 0 {
                continue;
            }
            let (old, digested, named) = known.get_or_insert_with(|| {
                let old = units.in_journal_1(&header.job);
                let digested = digest(old.iter().map(|unit| &unit.digested));
                let named = digest(old.iter().map(|unit| &unit.name));
                (old, digested, named)
            });
            if !header.has_units(old.len(), Some(*digested)) {
                return Err(unfit(path, "its units are not those that floatfold 0.1.0 made of its job"));
            }
            header.units_digest = Some(*named);
            results.iter_mut().for_each(|(&unit, (name, _))| name.clone_from(&old[unit].name));
        }
        Ok(())
    }
}

/// What the last run on a journal stored.
fn last_section<R: DeserializeOwned>(path: &Path) -> Result<Section<R>, JournalError> {
    if !file::is_descriptor(path) {
        file::require_regular(path).map_err(io_error(path))?;
    }
    let last = read(path, &fs::read(path).map_err(io_error(path))?)?.pop();
    last.ok_or_else(|| unfit(path, "its run has not begun: run it again to resume"))
}
