//! Ranges through the operations that take values from other invocations.

use super::super::mask::Mask;
use super::Tracker;
use crate::allowed::range::Range;
use crate::run::program::{Combine, Extent, Reg};
use crate::run::ranges::{Cell, Rule, Shadow};

/// The active lanes of each cluster that has one of `lanes`.
fn clusters_of(lanes: Mask, active: Mask, cluster: usize) -> Mask {
    let whole = |lane: usize| Mask::of(lane / cluster * cluster..(lane / cluster + 1) * cluster);
    active
        & lanes.lanes().fold(Mask::default(), |all, lane| if all.has(lane) { all } else { all | whole(lane) })
}

impl<'a> Tracker<'a> {
    pub(super) fn scan(
        &mut self,
        combine: &'a Combine,
        (extent, cluster): (Extent, usize),
        value: Reg,
        result: Reg,
    ) {
        let (active, mut lost) = (self.machine.active, self.paths.forked);
        match &combine.rule {
            Some(rule) => self.scan_floats(rule, (extent, cluster), value, result),
            None => lost = lost | self.unsure(value),
        }
        self.lose(result, clusters_of(lost & active, active, cluster));
    }

    /// Takes one lane of every cluster at a time.
    fn scan_floats(&mut self, rule: &'a Rule, (extent, cluster): (Extent, usize), value: Reg, result: Reg) {
        let (values, tag, active) = (self.stored(value), self.tag(), self.machine.active);
        let (count, none) = (self.lanes.div_ceil(cluster), Mask::default());
        let (mut total, mut started) = (Shadow::gather(count, tag, std::iter::empty()), none);
        let mut cells = Vec::<(usize, Cell<'a>)>::new();
        for place in 0..cluster {
            let (lane, before) = (|index: usize| index * cluster + place, started);
            let present = Mask::of(0..count).filter(|index| active.has(lane(index)));
            let mut keep = |total: &mut Shadow<'a>, clusters: Mask| {
                total.range();
                cells.extend(clusters.lanes().map(|index| (lane(index), total.cell(index))));
            };
            if let Extent::Exclusive(_) = extent {
                keep(&mut total, present & before);
            }
            let mut term =
                values.pick(&Vec::from_iter((0..count).map(|index| lane(index).min(self.lanes - 1))));
            if !(present & before).is_empty() {
                let mut joined =
                    rule.apply(&mut [total.clone(), term.clone()], 1, tag, &mut self.scratch).remove(0);
                total.blend(&mut joined, &(present & before), &none);
            }
            if !(present - before).is_empty() {
                total.blend(&mut term, &(present - before), &none);
            }
            started = before | present;
            match extent {
                Extent::Inclusive => keep(&mut total, present),
                Extent::Exclusive(identity) => {
                    let identity = Range::of_bits(self.machine.registers[result as usize].ty, identity);
                    cells.extend((present - before).lanes().map(|index| (lane(index), identity.into())));
                }
                Extent::All => {}
            }
        }
        self.machine.registers[result as usize].undefined.clear();
        self.shadows[result as usize] = match extent {
            Extent::All => {
                total.range();
                total.pick(&Vec::from_iter((0..self.lanes).map(|lane| lane >> cluster.ilog2())))
            }
            _ => Shadow::gather(self.lanes, tag, cells.into_iter()),
        };
    }

    pub(super) fn shuffle(&mut self, value: Reg, sources: Reg, result: Reg) {
        let (size, active, unsure) =
            (self.machine.job.options.subgroup_size as usize, self.machine.active, self.unsure(sources));
        if self.shadows[value as usize].is_inexact {
            let (values, sources) = (self.stored(value), &self.machine.registers[sources as usize]);
            let from = |lane| source(lane, sources.raw(lane), size).min(self.lanes - 1);
            self.shadows[result as usize] = values.pick(&Vec::from_iter((0..self.lanes).map(from)));
        }
        let (forked, sources) = (self.paths.forked & active, &self.machine.registers[sources as usize]);
        let lost = match forked.is_empty() {
            true => forked,
            false => {
                self.paths.ghosts | active.filter(|lane| forked.has(source(lane, sources.raw(lane), size)))
            }
        };
        self.lose(result, unsure | lost);
    }
}

/// The lane that one reads. If that is outside its subgroup, the machine has made the result undefined.
fn source(lane: usize, given: u64, size: usize) -> usize {
    lane & !(size - 1) | given as usize & (size - 1)
}
