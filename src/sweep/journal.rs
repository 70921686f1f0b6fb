//! The blocks of sweeps as the units of a journal.

use serde::Deserialize;

use super::{Selection, Sweep, units};
use crate::file::statements;
use crate::job::{NumberedUnit, Units};
use crate::number::{Denorm, Mode};

fn name(sweep: impl std::fmt::Display, block: usize) -> String {
    format!("{sweep} block {block}")
}

impl Units for Vec<Sweep> {
    fn count(&self) -> usize {
        self.iter().map(Sweep::blocks).sum()
    }

    fn names(&self) -> Vec<String> {
        units(self).into_iter().map(|(index, block)| name(&self[index], block)).collect()
    }

    fn in_journal_1(&self, job: &serde_json::Value) -> Vec<NumberedUnit> {
        let Ok(selection) = Selection::deserialize(job) else { return Vec::new() };
        let instances = statements(include_str!("journal-1.txt"));
        instances.filter_map(|(_, line)| selection.blocks_in_journal_1(line)).flatten().collect()
    }
}

impl Selection {
    /// The blocks that it selected from one line of `journal-1.txt`.
    fn blocks_in_journal_1(&self, line: &str) -> Option<Vec<NumberedUnit>> {
        let (instance, rest) = line.split_once(": ")?;
        let (blocks, controls) = rest.split_once(' ').unwrap_or((rest, ""));
        let (op, types) = instance.split_once('(')?;
        let (operands, results) = types.split_once(") -> ")?;
        let firsts = [operands, results].map(|types| types.split(',').next()?.parse().ok());
        if !self.ops.is_empty() && self.ops.iter().all(|chosen| chosen.name() != op)
            || self.ty.is_some_and(|ty| !firsts.contains(&Some(ty.signless())))
        {
            return None;
        }
        let has_denorm = |denorm: &Denorm| self.denorm.is_none_or(|only| only == *denorm);
        let has_mode =
            |mode: &Mode| has_denorm(&mode.denorm) && self.rounding.is_none_or(|only| only == mode.rounding);
        let under = |controls: &dyn std::fmt::Display| format!("{instance} {controls}");
        let sweeps: Vec<_> = match controls {
            "round denorm" => Mode::all().filter(has_mode).map(|mode| under(&mode)).collect(),
            "denorm" => Denorm::ALL.into_iter().filter(has_denorm).map(|denorm| under(&denorm)).collect(),
            wraps => [instance.to_owned()]
                .into_iter()
                .chain(wraps.split_whitespace().map(|wrap| under(&wrap)))
                .collect(),
        };
        let blocks = 0..blocks.parse().ok()?;
        let unit =
            |sweep, block| NumberedUnit { name: name(sweep, block), digested: format!("{sweep} {block}") };
        Some(sweeps.iter().flat_map(|sweep| blocks.clone().map(move |block| unit(sweep, block))).collect())
    }
}
