//! The names of a suite's units in a journal.

use super::modes::{seen, uniform};
use super::suite::{Suite, Unit, Work};
use crate::eval::record::Recorder;
use crate::job::{NumberedUnit, Units};

impl Suite {
    /// A name such as `rule 1, f16 rtz flush, space 0, inputs 0x0 to 0x1000000`.
    pub(super) fn name(&self, Unit { trial, work }: &Unit) -> String {
        let trial = &self.trials[*trial];
        let rule = &self.entries[trial.entry].rule;
        let mut name = format!("rule {}", trial.entry + 1);
        let seen = match work {
            Work::Freedom(modes) => {
                let mode = |&(width, _): &(_, _)| modes[0].mode(width);
                rule.widths.iter().map(mode).map(|mode| (Some(mode.rounding), Some(mode.denorm))).collect()
            }
            _ => rule.seen(&trial.modes[0]),
        };
        for ((width, _), (rounding, denorm)) in rule.widths.iter().zip(seen) {
            name += &format!(", {width}");
            name.extend(rounding.map(|rounding| format!(" {rounding}")));
            name.extend(denorm.map(|denorm| format!(" {denorm}")));
        }
        match work {
            Work::Inputs { space, inputs } => {
                format!("{name}, space {space}, inputs {:#x} to {:#x}", inputs.start, inputs.end)
            }
            Work::Values => format!("{name}, values"),
            Work::Freedom(_) => format!("{name}, freedom"),
        }
    }
}

impl Units for Suite {
    fn count(&self) -> usize {
        self.units.len()
    }

    fn names(&self) -> Vec<String> {
        self.units.iter().map(|unit| self.name(unit)).collect()
    }

    /// That release gave all widths one mode, and its samples took no values from the rule.
    fn in_journal_1(&self, _: &serde_json::Value) -> Vec<NumberedUnit> {
        let mut trials = Vec::from_iter(
            self.trials.iter().filter_map(|trial| Some((trial, trial.modes.iter().find_map(uniform)?))),
        );
        trials.sort_by_cached_key(|&(trial, mode)| {
            (trial.entry, seen(mode, self.entries[trial.entry].rule.affected(Recorder::NON_DEFAULT)))
        });
        let mut units = Vec::new();
        for (trial, mode) in trials {
            for unit in &self.units[trial.units.clone()] {
                let Work::Inputs { space, inputs } = &unit.work else { continue };
                let space = &self.entries[trial.entry].spaces[*space];
                if !space.has_listed_values() {
                    let first =
                        String::from_iter(space.input(inputs.start).iter().map(|bits| format!(" {bits:x}")));
                    let digested = format!("{} {mode} {}{first}", trial.entry, inputs.end);
                    units.push(NumberedUnit { name: self.name(unit), digested });
                }
            }
        }
        units
    }
}
