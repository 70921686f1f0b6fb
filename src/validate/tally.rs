//! Counts of verdicts.

use std::ops::{Add, AddAssign};

use serde::{Deserialize, Serialize};

use crate::allowed::Verdict;
use crate::number::Level;
use crate::number::cpu::on_level;

/// How many cases got each verdict. No case is counted twice.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tally {
    /// Among the legal results.
    pub allowed: u64,
    /// Against the specification.
    pub rejected: u64,
    /// Legal, but not under strict float controls.
    pub deviations: u64,
    /// Any bits would have been legal.
    pub unconstrained: u64,
    /// Neither shown legal nor shown wrong.
    pub undecided: u64,
}

impl Tally {
    /// Counts verdicts.
    pub fn of(verdicts: &[Verdict]) -> Self {
        use Verdict::*;
        let [allowed, rejected, deviations, unconstrained, undecided] =
            [Allowed, Rejected, Deviation, Unconstrained, Undecided]
                .map(|wanted| on_level!(Level::default(), _ => count(verdicts, wanted)));
        Self { allowed, rejected, deviations, unconstrained, undecided }
    }

    /// The number of cases.
    pub fn total(&self) -> u64 {
        self.judged() + self.unconstrained + self.undecided
    }

    /// The number of cases that were held to some rule.
    pub fn judged(&self) -> u64 {
        self.allowed + self.rejected + self.deviations
    }
}

/// Counts in narrow sums, of which SIMD holds many.
#[inline(always)]
fn count(verdicts: &[Verdict], wanted: Verdict) -> u64 {
    let mut total = 0;
    for part in verdicts.chunks(1 << 15) {
        let mut sum = 0u16;
        for &verdict in part {
            sum += u16::from(verdict == wanted);
        }
        total += u64::from(sum);
    }
    total
}

impl Add for Tally {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            allowed: self.allowed + other.allowed,
            rejected: self.rejected + other.rejected,
            deviations: self.deviations + other.deviations,
            unconstrained: self.unconstrained + other.unconstrained,
            undecided: self.undecided + other.undecided,
        }
    }
}

impl AddAssign for Tally {
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}
