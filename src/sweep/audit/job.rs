//! The description of an audit: all that a report needs besides the findings, and its split into units.

use std::cmp::Reverse;
use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::{Coverage, Error};
use crate::job::{NumberedUnit, Units};
use crate::sweep::SEGMENT;
use crate::sweep::space::{EXHAUSTIVE_BITS, Interval, MAX_BITS, Order, SAMPLE_BITS, Space, special_values};

/// A sample starts with up to two to this power combinations of special values.
const SPECIAL_BITS: usize = 20;

/// One scalar that the code takes.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Variable {
    pub name: String,
    #[serde(flatten)]
    pub values: Interval,
}

/// What an audit tries. Journals store it, so their report needs neither the code nor the options.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Job {
    /// The formula, or the function's signature.
    pub(super) audit: String,
    /// A digest of the function's module.
    pub(super) module: Option<u32>,
    /// The options that change a result, in words.
    pub(super) settings: Vec<String>,
    pub(super) against: Option<String>,
    /// The results that are not audited.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) left_out: Vec<String>,
    pub(super) variables: Vec<Variable>,
    pub(super) sampled: bool,
}

impl Job {
    /// The number of inputs in the domain, or the greatest number if there are more.
    fn domain_size(&self) -> u64 {
        self.variables.iter().fold(1, |size, variable| size.saturating_mul(variable.values.count()))
    }

    pub(super) fn covering(self, coverage: Coverage) -> Result<Self, Error> {
        let sampled = match coverage {
            Coverage::Auto => self.domain_size() > 1 << EXHAUSTIVE_BITS,
            Coverage::Exhaustive => false,
            Coverage::Sampled => self.domain_size() > 2 << SAMPLE_BITS,
        };
        Self { sampled, ..self }.checked()
    }

    /// Itself, if it can be split into units. One that was read from a journal may not be.
    ///
    /// # Errors
    /// If it has no variables, a domain is not one of finite values, or it would try more than 2^48 inputs.
    pub fn checked(self) -> Result<Self, Error> {
        let is_sound = |Variable { values, .. }: &Variable| {
            values.first <= values.last
                && [values.first, values.last].iter().all(|&end| Interval::finite(values.ty).contains(end))
        };
        let fault = if self.variables.is_empty() {
            format!("{} has no inputs to try", self.audit)
        } else if !self.variables.iter().all(is_sound) {
            "a domain in the journal is damaged".to_owned()
        } else if !self.sampled && self.domain_size() > 1 << MAX_BITS {
            format!(
                "the domain has more than 2^{MAX_BITS} inputs, which is the most that can be tried in full"
            )
        } else {
            return Ok(self);
        };
        Err(Error::Input(fault))
    }

    /// The variables, from the one with the most values. That one changes fastest.
    pub(super) fn by_size(&self) -> Vec<usize> {
        let mut order = Vec::from_iter(0..self.variables.len());
        order.sort_by_key(|&index| Reverse(self.variables[index].values.count()));
        order
    }

    /// The variables that have more than one value.
    pub(super) fn varying(&self) -> Vec<usize> {
        Vec::from_iter((0..self.variables.len()).filter(|&index| self.variables[index].values.count() > 1))
    }

    /// The combinations of the ends of the domains and the special values within them.
    fn special(&self) -> Space {
        let most = 1 << (SPECIAL_BITS / self.varying().len().max(1));
        let list = |&Variable { values, .. }: &Variable| {
            let special = special_values(values.ty);
            let (ends, mut list) = ([values.last, values.first].map(|end| values.bits(end)), Vec::new());
            for &bits in special[..2].iter().chain(&ends).chain(&special[2..]) {
                if values.contains(Order::of(values.ty).rank(bits))
                    && !list.contains(&bits)
                    && list.len() < most
                {
                    list.push(bits);
                }
            }
            list
        };
        let types = Vec::from_iter(self.variables.iter().map(|variable| variable.values.ty));
        Space::listed(&types, self.variables.iter().map(list).collect())
    }

    /// Its spaces of inputs, each with their number.
    pub(super) fn spaces(&self) -> Vec<(Space, u64)> {
        let intervals = Vec::from_iter(self.variables.iter().map(|variable| variable.values));
        if !self.sampled {
            return vec![(Space::between(&intervals, &self.by_size()), self.domain_size())];
        }
        let counted = |space: Space| (1 << space.bits, space);
        Vec::from_iter(
            [self.special(), Space::random_between(&intervals)]
                .map(counted)
                .map(|(count, space)| (space, count)),
        )
    }

    /// The space and the inputs of each unit.
    pub(super) fn units(&self) -> Vec<(usize, Range<u64>)> {
        let split = |(index, (_, count)): (usize, (Space, u64))| {
            // Each unit of a sample fills a whole plot, so there are fewer.
            let size = if self.sampled { 1 << 20 } else { (count / 256).next_power_of_two() };
            let size = size.clamp(4 * SEGMENT as u64, 1 << EXHAUSTIVE_BITS);
            (0..count.div_ceil(size)).map(move |unit| (index, unit * size..count.min((unit + 1) * size)))
        };
        self.spaces().into_iter().enumerate().flat_map(split).collect()
    }

    /// The number of inputs that it tries.
    pub fn inputs(&self) -> u64 {
        self.spaces().iter().map(|space| space.1).sum()
    }

    /// The number of inputs in some of its units.
    pub fn inputs_of(&self, units: &[usize]) -> u64 {
        let all = self.units();
        units.iter().filter_map(|&unit| all.get(unit)).map(|(_, inputs)| inputs.end - inputs.start).sum()
    }
}

impl Units for Job {
    fn count(&self) -> usize {
        self.units().len()
    }

    fn names(&self) -> Vec<String> {
        let name = |(space, inputs): (usize, Range<u64>)| {
            format!("space {space}, inputs {:#x} to {:#x}", inputs.start, inputs.end)
        };
        self.units().into_iter().map(name).collect()
    }

    /// That release had no audits.
    fn in_journal_1(&self, _: &serde_json::Value) -> Vec<NumberedUnit> {
        Vec::new()
    }
}
