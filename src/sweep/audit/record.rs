//! What a unit has shown so far. Its cases are described only at its end.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::evaluator::{Evaluator, Place};
use super::findings::{Blamed, Findings, HazardKind, Worst};
use super::measure::{Errors, Measures, State};
use super::plot::Cell;
use super::spans::{Line, Projection, Region};
use super::{Error, Job};
use crate::allowed::range::Loss;
use crate::sweep::space::Segment;

/// A kind of trouble, and the [origin](State::origin) of it.
type Key = (Option<HazardKind>, u64);

pub(super) struct Record<'a> {
    job: &'a Job,
    projections: &'a [Projection],
    findings: Findings,
    blamed: FxHashMap<Key, (Option<Loss>, Blamed<Place>)>,
    /// The worst error of the reference and of a driver.
    worst: [Option<(f64, Place)>; 2],
    cells: Vec<Option<Cell>>,
}

impl Place {
    #[inline]
    pub fn keep_if_worse(self, error: Option<f64>, worst: &mut Option<(f64, Self)>) {
        if error > worst.as_ref().map(|worst| worst.0) {
            *worst = error.zip(Some(self));
        }
    }
}

impl<'a> Record<'a> {
    pub fn new(
        job: &'a Job,
        projections: &'a [Projection],
        cells: usize,
        worst: [Option<(f64, Place)>; 2],
    ) -> Self {
        let (findings, blamed) = Default::default();
        Self { job, projections, findings, blamed, worst, cells: vec![None; cells] }
    }

    /// Adds the inputs from a lane of the block at `start` on, in which each component keeps its state.
    #[inline]
    pub fn add_lanes(
        &mut self,
        start: u64,
        measures: &[Measures],
        lane: usize,
        line: &Line<'_>,
        cell: usize,
    ) {
        let mut results = SmallVec::<[_; 4]>::new();
        measures
            .iter()
            .for_each(|own| results.push((own.state(lane), own.greatest(lane..lane + line.inputs as usize))));
        self.add(start + lane as u64, line, cell, &results);
    }

    /// Adds the inputs from `start` on, given the state and the greatest errors of each component.
    pub fn add(&mut self, start: u64, line: &Line<'_>, cell: usize, results: &[(State, Errors)]) {
        let (projections, findings) = (self.projections, &mut self.findings);
        // The worst hazard among the components stands for the input.
        let troubles =
            results.iter().enumerate().filter_map(|(component, own)| Some((own.0.trouble()?, component)));
        let trouble = troubles.min_by_key(|&(kind, _)| (kind.is_none(), kind));
        // Where something is undefined, neither the reference nor the true result means anything.
        let defined = if matches!(trouble, Some((Some(HazardKind::Undefined), _))) { &[] } else { results };
        let any = |flag| defined.iter().any(|own| own.0.has(flag));
        let is_uncertain = any(State::UNCERTAIN);

        findings.inputs += line.inputs;
        if is_uncertain {
            findings.uncertain.add(projections, line);
        } else if any(State::MEASURED) {
            findings.measured += line.inputs;
        }
        if trouble.is_none() && any(State::UNREPRESENTABLE) {
            findings.unrepresentable.add(projections, line);
        }
        let cell = self.cells[cell].get_or_insert_default();
        cell.hazard |= matches!(trouble, Some((Some(_), _)));
        cell.unknown |= is_uncertain || matches!(trouble, Some((None, _)));
        for (component, &(state, errors)) in defined.iter().enumerate() {
            findings.ceiling = findings.ceiling.max(errors.ceiling);
            let errors = errors.applying(state);
            cell.absorb(Cell {
                errors: errors.map(|ulp| Some(ulp?.min(f32::MAX.into()) as f32)),
                ..Cell::default()
            });
            for (worst, error) in self.worst.iter_mut().zip(errors) {
                Place { inputs: start..start + line.inputs, component }.keep_if_worse(error, worst);
            }
        }
        if let Some((kind, component)) = trouble {
            self.blame(start, line, kind, (component, results[component].0));
        }
    }

    fn blame(
        &mut self,
        start: u64,
        line: &Line<'_>,
        kind: Option<HazardKind>,
        (component, state): (usize, State),
    ) {
        let mut nearest = (self.oddness(line.first), start);
        if line.inputs > 1 {
            nearest = nearest.min((self.oddness(line.last), start + line.inputs - 1));
        }
        let example = (nearest.0, Place { inputs: nearest.1..nearest.1 + 1, component });
        let (_, blamed) = self.blamed.entry((kind, state.origin())).or_insert_with(|| {
            let (blame, region, example) = (String::new(), Region::default(), example.clone());
            (state.loss(), Blamed { kind, blame, region, reference_fails: 0, unconfirmed: 0, example })
        });
        let having = |flag| line.inputs * u64::from(state.has(flag) && kind != Some(HazardKind::Undefined));
        blamed.region.add(self.projections, line);
        blamed.reference_fails += having(State::REFERENCE_FAILS);
        blamed.unconfirmed += having(State::UNCONFIRMED);
        if example.0 < blamed.example.0 {
            blamed.example = example;
        }
    }

    /// How far an input's magnitudes are from 1, in binades and parts of one. Negative values count a little more.
    fn oddness(&self, ranks: &[u64]) -> u64 {
        let each = self.job.variables.iter().zip(ranks).map(|(variable, &rank)| {
            let number = variable.values.number(rank);
            (number.abs().to_bits().abs_diff(1f64.to_bits()) >> 16) + u64::from(number.is_sign_negative())
        });
        each.sum()
    }

    pub fn finish(
        self,
        evaluator: &mut Evaluator<'_, '_, '_>,
        segment: &mut Segment,
    ) -> Result<Findings, Error> {
        let Self { projections, mut findings, blamed, worst, cells, .. } = self;
        let mut blamed = Vec::from_iter(blamed.into_values());
        blamed.sort_by_key(|(_, own)| (own.example.0, own.example.1.inputs.start));
        for (loss, Blamed { kind, region, reference_fails, unconfirmed, example, .. }) in blamed {
            let blame = match (loss.map(|loss| evaluator.audit.code.blame(loss)), kind) {
                (None, _) => "a constant is NaN or infinite".to_owned(),
                (Some(blame), Some(HazardKind::Nan | HazardKind::Infinity)) => {
                    format!("{}: it is the first whose result may be NaN or infinite", blame.instruction)
                }
                (Some(blame), _) => blame.to_string(),
            };
            let example = (example.0, evaluator.case(segment, &example.1, |_| true)?.0);
            findings
                .blame(projections, Blamed { kind, blame, region, reference_fails, unconfirmed, example });
        }
        for (which, kept) in [&mut findings.reference, &mut findings.driver].into_iter().enumerate() {
            if let Some((ulp, place)) = &worst[which] {
                let (case, state) =
                    evaluator.case(segment, place, |own| [own.reference, own.driver][which] == *ulp)?;
                *kept = Some(Worst { ulp: *ulp, at_least: !state.has(State::MEASURED), case });
            }
        }
        findings.cells =
            cells.into_iter().enumerate().filter_map(|(index, cell)| Some((index, cell?))).collect();
        Ok(findings)
    }
}
