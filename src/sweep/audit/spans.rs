//! Sets of inputs, kept as the stretches of values that each variable takes in them.

use serde::{Deserialize, Serialize};

use super::Job;
use crate::number::Scalar;
use crate::sweep::space::{Interval, Order};

/// Ranks from `first` to `last`, both of which some of `inputs` inputs have.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Span {
    pub first: u64,
    pub last: u64,
    pub inputs: u64,
}

impl Span {
    fn joined(self, other: Self) -> Self {
        let inputs = self.inputs.saturating_add(other.inputs);
        Self { first: self.first.min(other.first), last: self.last.max(other.last), inputs }
    }
}

/// Spans in order. Two that come within a fixed gap are joined, so the order in which they were found does not matter.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Spans(Vec<Span>);

impl Spans {
    fn insert(&mut self, span: Span, gap: u64) {
        let start = self.0.partition_point(|own| own.last.saturating_add(gap) < span.first);
        let near =
            self.0[start..].iter().take_while(|own| own.first <= span.last.saturating_add(gap)).count();
        if near == 0 {
            return self.0.insert(start, span);
        }
        self.0[start] = self.0[start..start + near].iter().copied().fold(span, Span::joined);
        if near > 1 {
            self.0.drain(start + 1..start + near);
        }
    }

    /// At most `most` spans that cover these, with the widest gaps left open.
    pub fn coarsened(&self, most: usize) -> Vec<Span> {
        let mut starts = Vec::from_iter(1..self.0.len());
        starts.sort_by_key(|&index| {
            std::cmp::Reverse(self.0[index].first.saturating_sub(self.0[index - 1].last))
        });
        starts.truncate(most - 1);
        starts.extend([0, self.0.len()]);
        starts.sort_unstable();
        starts
            .windows(2)
            .filter_map(|ends| self.0[ends[0]..ends[1]].iter().copied().reduce(Span::joined))
            .collect()
    }
}

/// What a set of inputs is projected on.
#[derive(Clone, Debug)]
pub(super) struct Projection {
    /// One variable, or else several, of which the greatest magnitude counts.
    pub variables: Vec<usize>,
    pub values: Interval,
    gap: u64,
}

/// Inputs in which the variables go from one rank to another, at most one of them in more than one step.
pub(super) struct Line<'a> {
    pub first: &'a [u64],
    pub last: &'a [u64],
    pub inputs: u64,
}

impl Projection {
    pub fn of(job: &Job, variables: Vec<usize>, values: Interval) -> Self {
        // A sample leaves gaps that mean nothing.
        Self { variables, values, gap: (values.count() >> if job.sampled { 9 } else { 16 }).max(1) }
    }

    /// Whether a span leaves less than a gap at either end of its values.
    pub fn is_covered_by(&self, span: &Span) -> bool {
        span.first < self.values.first.saturating_add(self.gap)
            && span.last.saturating_add(self.gap) > self.values.last
    }

    /// Each variable that varies. Floats of one type also have their greatest magnitude, which is what decides
    /// whether a sum of squares overflows or vanishes.
    pub fn all(job: &Job) -> Vec<Self> {
        let of = |variables, values| Self::of(job, variables, values);
        let varying = job.varying();
        let mut all =
            Vec::from_iter(varying.iter().map(|&index| of(vec![index], job.variables[index].values)));
        if let [first, rest @ ..] = &all[..]
            && let Interval { ty, .. } = first.values
            && ty.format().is_some_and(|format| format.is_sign_magnitude())
            && !rest.is_empty()
            && rest.iter().all(|other| other.values.ty == ty)
        {
            let ends = all.iter().map(|own| magnitudes(ty, own.values.first, own.values.last));
            let (first, last) = ends.fold((0, 0), |(first, last), own| (own.0.max(first), own.1.max(last)));
            all.push(of(varying, Interval { ty, first, last }));
        }
        all
    }

    fn span(&self, Line { first, last, inputs }: &Line<'_>) -> Span {
        let (first, last) = match self.variables[..] {
            [only] => (first[only], last[only]),
            _ => {
                let ends =
                    self.variables.iter().map(|&index| magnitudes(self.values.ty, first[index], last[index]));
                ends.fold((0, 0), |(first, last), own| (own.0.max(first), own.1.max(last)))
            }
        };
        Span { first, last, inputs: *inputs }
    }
}

/// The ranks of the least and the greatest magnitude of the floats from one rank to another.
fn magnitudes(ty: Scalar, first: u64, last: u64) -> (u64, u64) {
    let zero = Order::of(ty).rank(0);
    let [low, high] = [first, last].map(|rank| rank.max(ty.mask() - rank));
    (if (first..=last).contains(&zero) { zero } else { low.min(high) }, low.max(high))
}

/// A set of inputs.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Region {
    pub inputs: u64,
    /// By projection.
    pub spans: Vec<Spans>,
}

impl Region {
    pub fn add(&mut self, projections: &[Projection], line: &Line<'_>) {
        self.inputs += line.inputs;
        self.spans.resize_with(projections.len(), Spans::default);
        for (spans, projection) in self.spans.iter_mut().zip(projections) {
            spans.insert(projection.span(line), projection.gap);
        }
    }

    pub fn absorb(&mut self, projections: &[Projection], other: &Self) {
        self.inputs = self.inputs.saturating_add(other.inputs);
        self.spans.resize_with(projections.len(), Spans::default);
        for ((spans, projection), other) in self.spans.iter_mut().zip(projections).zip(&other.spans) {
            other.0.iter().for_each(|&span| spans.insert(span, projection.gap));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spans_are_the_runs_of_a_set_in_any_order() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut members = Vec::from_iter((0..400u64).filter(|_| random.u8(..) < 90));
        let runs = members.chunk_by(|a, b| b - a <= 3);
        let expected = Spans(
            runs.map(|run| Span { first: run[0], last: run[run.len() - 1], inputs: run.len() as u64 })
                .collect(),
        );
        random.shuffle(&mut members);
        let mut spans = Spans::default();
        members.iter().for_each(|&rank| spans.insert(Span { first: rank, last: rank, inputs: 1 }, 3));
        assert_eq!(spans, expected);
    }

    #[test]
    fn coarsening_keeps_the_widest_gaps() {
        let span = |first, last, inputs| Span { first, last, inputs };
        let spans = Spans(vec![span(0, 1, 2), span(4, 4, 1), span(20, 21, 2), span(30, 30, 1)]);
        assert_eq!(spans.coarsened(2), [span(0, 4, 3), span(20, 30, 3)]);
        assert_eq!(spans.coarsened(9), spans.0);
        assert_eq!(Spans::default().coarsened(2), []);
    }
}
