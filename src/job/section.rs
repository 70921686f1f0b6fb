//! The file of a journal: JSON lines in sections, each a header and then a line for each finished unit.

use std::collections::BTreeMap;
use std::path::Path;
use std::{fmt, io};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::error::{JournalError, unfit};
use super::{Shard, mix};
use crate::number::Level;

/// What computed some results. A run takes over stored results only from its own producer.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Producer {
    format: FormatVersion,
    /// The version of floatfold.
    pub version: String,
    /// The instruction set, if the job runs on the evaluators and the journal says.
    pub level: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
enum FormatVersion {
    /// Units have only numbers, and the level is not recorded.
    #[serde(rename = "floatfold journal 1")]
    Numbered,
    #[serde(rename = "floatfold journal 2")]
    Named,
}

impl Producer {
    /// This version of floatfold, on `level` if the job has one.
    pub fn current(level: Option<Level>) -> Self {
        let level = level.map(|level| level.to_string());
        Self { format: FormatVersion::Named, version: env!("CARGO_PKG_VERSION").into(), level }
    }

    /// Whether it is the same release as `other`, on whichever level.
    pub(super) fn is_release_of(&self, other: &Self) -> bool {
        (self.format, &self.version) == (other.format, &other.version)
    }

    pub(super) fn names_units(&self) -> bool {
        self.format == FormatVersion::Named
    }
}

impl fmt::Display for Producer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "floatfold {}", self.version)?;
        self.level.iter().try_for_each(|level| write!(f, " on {level}"))?;
        if self.names_units() { Ok(()) } else { f.write_str(" (journal 1)") }
    }
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Header {
    #[serde(flatten)]
    pub producer: Producer,
    pub job: serde_json::Value,
    /// The number of units in the whole job.
    pub units: usize,
    pub units_digest: Option<u32>,
    pub shard: Shard,
}

impl Header {
    /// Whether it describes `job`, perhaps in the words of another version.
    pub fn is_of<J: DeserializeOwned + PartialEq>(&self, job: &J) -> bool {
        J::deserialize(&self.job).is_ok_and(|own| own == *job)
    }

    /// Whether its job is split into `units` with this digest.
    pub fn has_units(&self, units: usize, digest: Option<u32>) -> bool {
        self.units == units && self.units_digest.zip(digest).is_none_or(|(own, other)| own == other)
    }
}

/// The digest of some units' names in order.
pub(super) fn digest<'a>(names: impl IntoIterator<Item = &'a String>) -> u32 {
    let bytes = names.into_iter().flat_map(|name| name.bytes().chain([b'\n']));
    bytes.fold(0, |digest, byte| mix(digest ^ u64::from(byte))) as u32
}

/// What one producer found.
#[derive(Debug)]
pub(super) struct Section<R> {
    pub header: Header,
    /// Each finished unit's name and result, by its number. Version 1 leaves the name empty.
    pub results: BTreeMap<usize, (String, R)>,
}

impl<R: DeserializeOwned> Section<R> {
    fn add(&mut self, line: &[u8]) -> Option<()> {
        let (unit, name, result) = match self.header.producer.format {
            FormatVersion::Named => serde_json::from_slice(line).ok()?,
            FormatVersion::Numbered => {
                serde_json::from_slice(line).map(|(unit, result)| (unit, String::new(), result)).ok()?
            }
        };
        let is_own = self.header.shard.has(unit, self.header.units);
        (is_own && self.results.insert(unit, (name, result)).is_none()).then_some(())
    }
}

pub(super) fn json_line(value: &impl Serialize) -> io::Result<Vec<u8>> {
    Ok((serde_json::to_string(value)? + "\n").into_bytes())
}

/// A run that was killed may have left part of a last line, even of a character.
pub(super) fn whole_lines(text: &[u8]) -> &[u8] {
    &text[..text.iter().rposition(|&byte| byte == b'\n').map_or(0, |end| end + 1)]
}

/// The sections of a file. It has none if it ends within its first line.
pub(super) fn read<R: DeserializeOwned>(path: &Path, text: &[u8]) -> Result<Vec<Section<R>>, JournalError> {
    const OPENING: &[u8] = br#"{"format":"floatfold journal "#;
    let other_kind = || unfit(path, "it is not a floatfold journal of version 1 or 2");
    if whole_lines(text).is_empty() && !OPENING.starts_with(text) && !text.starts_with(OPENING) {
        return Err(other_kind());
    }
    let mut sections = Vec::<Section<R>>::new();
    for (line, number) in whole_lines(text).split_inclusive(|&byte| byte == b'\n').zip(1..) {
        if line.starts_with(b"{")
            && let Ok(header) = serde_json::from_slice(line)
        {
            sections.push(Section { header, results: BTreeMap::new() });
        } else if sections.last_mut().ok_or_else(other_kind)?.add(line).is_none() {
            return Err(unfit(path, format!("line {number} is damaged, or is of another command")));
        }
    }
    Ok(sections)
}
