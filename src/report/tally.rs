//! Counts of verdicts.

use std::ops::{Add, AddAssign};

use serde::{Deserialize, Serialize};

use crate::allowed::Verdict;
use crate::number::Level;
use crate::number::cpu::{LANES, on_level};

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
    /// Outside the range of a shader or a formula whose flags allow more than that range covers.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub suspect: u64,
}

fn is_zero(count: &u64) -> bool {
    *count == 0
}

impl Tally {
    /// Counts verdicts.
    pub fn of(verdicts: &[Verdict]) -> Self {
        use Verdict::*;
        // Once every case is counted, the other verdicts need no pass.
        let mut left = verdicts.len() as u64;
        let [allowed, unconstrained, deviations, undecided] = [Allowed, Unconstrained, Deviation, Undecided]
            .map(|wanted| {
                let found =
                    if left == 0 { 0 } else { on_level!(Level::default(), _ => count(verdicts, wanted)) };
                left -= found;
                found
            });
        Self { allowed, rejected: left, deviations, unconstrained, undecided, suspect: 0 }
    }

    /// The number of cases.
    pub fn total(&self) -> u64 {
        self.judged() + self.unconstrained + self.undecided
    }

    /// The number of cases that were held to some rule.
    pub fn judged(&self) -> u64 {
        self.allowed + self.rejected + self.suspect + self.deviations
    }
}

/// Counts in bytes, of which SIMD holds the most.
#[inline(always)]
fn count(verdicts: &[Verdict], wanted: Verdict) -> u64 {
    let (rows, rest) = verdicts.as_chunks::<LANES>();
    let mut total = rest.iter().filter(|&&verdict| verdict == wanted).count() as u64;
    for rows in rows.chunks(u8::MAX.into()) {
        let mut sums = [0u8; LANES];
        for row in rows {
            for lane in 0..LANES {
                sums[lane] += u8::from(row[lane] == wanted);
            }
        }
        total += sums.iter().map(|&sum| u64::from(sum)).sum::<u64>();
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
            suspect: self.suspect + other.suspect,
        }
    }
}

impl AddAssign for Tally {
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}
