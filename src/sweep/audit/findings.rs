//! What a part of an audit found, and how the parts add up.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

use super::plot::Cell;
use super::spans::{Projection, Region};

/// What may go wrong, the worst first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum HazardKind {
    /// The result or the behaviour is undefined.
    Undefined,
    /// A driver may give any bits.
    Anything,
    /// A driver may give NaN.
    Nan,
    /// A driver may give an infinity.
    Infinity,
}

impl fmt::Display for HazardKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Undefined => "the result is undefined",
            Self::Anything => "a driver may give NaN, infinity or anything else",
            Self::Nan => "a driver may give NaN",
            Self::Infinity => "a driver may give infinity",
        })
    }
}

/// A scalar with a name.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Named {
    /// A variable, a component such as `v[1]`, or `result`.
    pub name: String,
    /// Its bits, in hexadecimal.
    pub bits: String,
    /// The shortest decimal that has those bits.
    pub decimal: String,
}

/// One input, and what becomes of it. Where there are several results, it is about one of them.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Case {
    /// Each variable.
    pub input: Vec<Named>,
    /// The reference's result, unless that is undefined.
    pub reference: Option<Named>,
    /// The decimal ends of a range that holds the true result, if that is a real number and anything is known of it.
    #[serde(rename = "true")]
    pub truth: Option<[String; 2]>,
    /// The decimal ends of the range that a driver may give, if it has one.
    pub driver: Option<[String; 2]>,
}

/// The largest error.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Worst {
    /// Its size, in ULP of the true result.
    pub ulp: f64,
    /// Whether the true result is known so loosely that the error may be larger than that.
    pub at_least: bool,
    /// An input that has it.
    #[serde(flatten)]
    pub case: Case,
}

/// The inputs with one hazard, or on which one instruction cannot be followed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Blamed<C = Case> {
    /// An undecided result has none.
    pub kind: Option<HazardKind>,
    pub blame: String,
    pub region: Region,
    /// The inputs on which the reference's own result is not finite.
    pub reference_fails: u64,
    /// The inputs whose true result may not be representable.
    pub unconfirmed: u64,
    /// The most ordinary input, and how far it is from having only ones.
    pub example: (u64, C),
}

impl<C> Blamed<C> {
    pub fn absorb(&mut self, projections: &[Projection], later: Self) {
        self.region.absorb(projections, &later.region);
        self.reference_fails = self.reference_fails.saturating_add(later.reference_fails);
        self.unconfirmed = self.unconfirmed.saturating_add(later.unconfirmed);
        if later.example.0 < self.example.0 {
            self.example = later.example;
        }
    }
}

/// What some inputs showed. A [`Journal`](crate::job::Journal) keeps one for each unit.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Findings {
    pub(super) inputs: u64,
    /// The inputs on which the reference's error is known.
    pub(super) measured: u64,
    pub(super) blamed: Vec<Blamed>,
    pub(super) unrepresentable: Region,
    /// Where the true result is not known closely enough, and the largest error that the reference may have there.
    pub(super) uncertain: Region,
    pub(super) ceiling: f64,
    pub(super) reference: Option<Worst>,
    pub(super) driver: Option<Worst>,
    pub(super) cells: BTreeMap<usize, Cell>,
}

impl Findings {
    /// Adds an entry, or joins it with the one that has its kind and its blame.
    pub(super) fn blame(&mut self, projections: &[Projection], later: Blamed) {
        match self.blamed.iter_mut().find(|own| (own.kind, &own.blame) == (later.kind, &later.blame)) {
            Some(own) => own.absorb(projections, later),
            None => self.blamed.push(later),
        }
    }

    /// Adds those of a later unit.
    pub(super) fn absorb(&mut self, projections: &[Projection], later: Self) {
        self.inputs = self.inputs.saturating_add(later.inputs);
        self.measured = self.measured.saturating_add(later.measured);
        later.blamed.into_iter().for_each(|blamed| self.blame(projections, blamed));
        self.unrepresentable.absorb(projections, &later.unrepresentable);
        self.uncertain.absorb(projections, &later.uncertain);
        self.ceiling = self.ceiling.max(later.ceiling);
        for (own, later) in [(&mut self.reference, later.reference), (&mut self.driver, later.driver)] {
            if later.as_ref().map(|worst| worst.ulp) > own.as_ref().map(|worst| worst.ulp) {
                *own = later;
            }
        }
        later.cells.into_iter().for_each(|(index, cell)| self.cells.entry(index).or_default().absorb(cell));
    }
}
