//! What one unit of work finds.

use serde::{Deserialize, Serialize};

/// What became of one unit of a [`Suite`](super::Suite), as its journal keeps it.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Finished(pub(super) Finding);

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Finding {
    /// The rule holds on the unit's inputs, and says something of this many.
    Compared(u64),
    BrokenBy(Vec<u64>),
    /// It was not run, as when an earlier unit had broken the rule.
    Skipped,
    /// This solver proved the values equal, after this many were compared.
    Solved {
        solver: String,
        compared: u64,
    },
    /// The rule gives no new freedom, as was shown by the solver with this name or without one.
    Safe(Option<String>),
    /// The rule says nothing of any input.
    Vacuous,
    /// A question is left open, for this reason.
    Unsettled(String),
}
