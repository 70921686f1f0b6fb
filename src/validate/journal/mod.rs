//! A plan's units in a journal.

mod version_1;

use serde::Deserialize;

use super::unit::Inputs;
use super::{Plan, Unit};
use crate::job::{NumberedUnit, Units};

/// What stands between an exhaustive test's name and the number of one of its units.
pub(super) const PART: &str = " part ";

fn name(test: impl std::fmt::Display, part: Option<u32>) -> String {
    part.map_or_else(|| test.to_string(), |part| format!("{test}{PART}{part}"))
}

impl Units for Plan {
    fn count(&self) -> usize {
        self.units.len()
    }

    fn names(&self) -> Vec<String> {
        let part = |unit: &Unit| if let Inputs::Part(part) = unit.inputs { Some(part) } else { None };
        self.units.iter().map(|unit| name(&unit.test, part(unit))).collect()
    }

    fn in_journal_1(&self, job: &serde_json::Value) -> Vec<NumberedUnit> {
        let units = version_1::Job::deserialize(job).map(|job| job.units()).unwrap_or_default();
        units
            .into_iter()
            .map(|(test, part)| NumberedUnit { name: name(&test, part), digested: test })
            .collect()
    }
}
