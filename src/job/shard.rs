//! The parts into which a long run is split between machines.

use std::{fmt, str::FromStr};

use crate::number::UnknownName;
use crate::serialize::by_name;

/// One of `count` even parts of a job, numbered from 1. It takes every `count`th unit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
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

    /// The number of parts.
    pub(super) fn count(self) -> usize {
        self.count
    }

    /// Every shard of its job.
    pub(super) fn siblings(self) -> impl Iterator<Item = Self> {
        (1..=self.count).map(move |index| Self { index, ..self })
    }

    pub(super) fn has(self, unit: usize, total: usize) -> bool {
        unit < total && unit % self.count == self.index - 1
    }
}

by_name!(Shard);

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
