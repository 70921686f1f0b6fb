//! Ranges through loads, stores and atomics. A lane that may or may not be at a store leaves the hull of the old
//! value and the new one.

use super::super::Outcome;
use super::super::access::{Addressing, Spot};
use super::super::mask::Mask;
use super::super::region::Region;
use super::super::register::{Register, by_size};
use super::cells::Writer;
use super::{Tracker, load, lose};
use crate::allowed::range::{Range, lane};
use crate::eval::Op;
use crate::number::{Scalar, Undefined};
use crate::run::program::{Access, Reg, Space, Update};
use crate::run::ranges::{Cell, Column, Shadow, lanes_where};

/// Atomics of one kind give the same result in any order. Exchanges do not.
const EXCHANGE: u8 = u8::MAX;

fn kind(update: &Update) -> u8 {
    use Op::*;
    let Update::Combine(combine) = update else { return EXCHANGE };
    let op = if combine.op == ISub { IAdd } else { combine.op };
    let kinds = [IAdd, SMin, UMin, SMax, UMax, BitwiseAnd, BitwiseOr, BitwiseXor, FAdd, NMin, NMax];
    kinds.iter().position(|&kind| kind == op).map_or(EXCHANGE, |index| index as u8)
}

impl<'a> Tracker<'a> {
    /// The active lanes whose address may differ between drivers.
    pub(super) fn unsure_address(&mut self, access: &Access) -> Mask {
        let mut space = access.space;
        let regs = access.indices.iter().map(|index| index.value).chain(space.register().copied());
        regs.fold(Mask::default(), |all, reg| all | self.unsure(reg))
    }

    /// The active lanes, without those whose access is out of bounds and yet does not stop the run.
    fn in_bounds(&mut self, access: &Access, writes: bool) -> Mask {
        let machine = &self.machine;
        let lanes = if machine.job.has_workgroups { self.paths.ghosts } else { machine.active };
        let fails = |lane| match access.space {
            Space::Private(_) => machine.resolve(access, lane).is_err(),
            _ => machine.locate(access, lane, writes).is_err(),
        };
        if lanes.is_empty() || machine.representative(access).is_some_and(|lane| !fails(lane)) {
            return machine.active;
        }
        let failed = lanes.filter(fails);
        self.stop(failed - self.paths.ghosts, Undefined::IndexRange);
        self.machine.active - failed
    }

    /// Where each of some lanes goes.
    fn spots(&mut self, access: &Access, lanes: Mask, writes: bool) -> Outcome<Vec<(usize, Spot)>> {
        let mut spots = Vec::with_capacity(self.lanes);
        self.within(lanes, |machine| {
            let (plan, first) = (machine.plan(access, writes), machine.first_lane());
            let (offsets, size) = (machine.offsets.chunks::<u32>().as_flattened(), access.extent as usize);
            match plan {
                Addressing::Uniform(spot) => lanes.lanes().for_each(|lane| spots.push((lane, spot))),
                Addressing::Consecutive((region, start), bytes) => {
                    spots.extend((0..bytes.len() / size).map(|at| (first + at, (region, start + at * size))));
                }
                Addressing::Columns((region, start)) => {
                    lanes
                        .lanes()
                        .for_each(|lane| spots.push((lane, (region, start + offsets[lane] as usize))));
                }
                Addressing::Lanes => {
                    for lane in lanes.lanes() {
                        spots.push((lane, machine.locate(access, lane, writes)?));
                    }
                }
            }
            Ok(())
        })?;
        Ok(spots)
    }

    /// Keeps other threads from the spots of some lanes, where the machine would do so too late or not at all.
    fn claim(&mut self, access: &Access, spots: &[(usize, Spot)], lanes: Mask) -> Outcome {
        if lanes.is_empty() {
            return Ok(());
        }
        let mut spots = spots.iter().filter(|spot| lanes.has(spot.0));
        spots.try_for_each(|&(_, spot)| self.machine.touch(spot, access.extent as usize, true))
    }

    /// The regions that an access may go to.
    fn regions(&self, space: Space) -> impl Iterator<Item = usize> + use<'a> {
        let job = self.machine.job;
        let (listed, range) = match space {
            Space::Descriptor(descriptor, _) => (&job.descriptors[descriptor][..], 0..0),
            Space::Workgroup(variable) => {
                (&[][..], job.regions.len() + variable..job.regions.len() + variable + 1)
            }
            Space::Address(_) => (&[][..], 1..self.memories.len()),
            _ => (&[][..], 0..0),
        };
        listed.iter().copied().chain(range)
    }

    /// The lanes that go to each scalar of a private variable.
    fn by_scalar(&self, access: &Access, lanes: Mask) -> Outcome<Vec<(usize, Mask)>> {
        let start = |lane| self.machine.resolve(access, lane).map(|found| found.1 as usize);
        if let (Some(_), Some(lane)) = (self.machine.representative(access), lanes.first()) {
            return Ok(vec![(start(lane)?, lanes)]);
        }
        let mut groups = rustc_hash::FxHashMap::<usize, Mask>::default();
        for lane in lanes.lanes() {
            groups.entry(start(lane)?).or_default().set(lane, true);
        }
        Ok(groups.into_iter().collect())
    }

    pub(super) fn load(&mut self, access: &Access) -> Outcome {
        let (unsure, lanes) = (self.unsure_address(access), self.in_bounds(access, false));
        for &(reg, _) in &access.parts {
            self.machine.registers[reg as usize].reset();
            self.shadows[reg as usize] = Shadow::default();
        }
        self.within(lanes, |machine| machine.load(access))?;
        let mut may_change = self.regions(access.space).any(|region| self.memories[region].is_writable);
        if let Space::Private(array) = access.space {
            may_change = true;
            self.load_private(array, access, lanes)?;
        } else if self.regions(access.space).any(|region| self.memories[region].is_inexact) {
            let (spots, loss) = (self.spots(access, lanes, false)?, self.undecided());
            for &(reg, within) in &access.parts {
                let register = &self.machine.registers[reg as usize];
                let memories = &self.memories;
                let is_exact = |&(_, (region, offset)): &(usize, Spot)| {
                    memories[region].read(offset + within as usize, register.ty, loss).is_none()
                };
                if spots.iter().all(is_exact) {
                    continue;
                }
                let cell = lane!(|&(lane, (region, offset)): &(usize, Spot)| {
                    match memories[region].read(offset + within as usize, register.ty, loss) {
                        Some(stored) => (lane, stored),
                        None => (lane, Range::of_bits_on_host(register.ty, register.raw(lane)).into()),
                    }
                });
                self.shadows[reg as usize] = Shadow::gather(self.lanes, loss.tag, spots.iter().map(cell));
            }
        }
        // A ghost's last trip of a loop stands for later ones, in which memory has changed.
        let stale = if may_change { self.paths.ghosts & self.paths.given_up } else { Mask::default() };
        let lost = unsure | stale | (self.machine.active - lanes);
        access.parts.iter().for_each(|part| self.lose(part.0, lost));
        Ok(())
    }

    fn load_private(&mut self, array: usize, access: &Access, lanes: Mask) -> Outcome {
        let is_exact = |tracker: &Self| tracker.arrays[array].iter().all(|scalar| !scalar.is_inexact);
        if lanes.is_empty() || self.machine.representative(access).is_none() && is_exact(self) {
            return Ok(());
        }
        let groups = self.by_scalar(access, lanes)?;
        for &(reg, offset) in &access.parts {
            let (scalars, registers) =
                (&mut self.arrays[array][offset as usize..], &self.machine.arrays[array][offset as usize..]);
            if let [(start, _)] = groups[..] {
                self.shadows[reg as usize] = scalars[start].clone();
                continue;
            }
            for &(start, _) in &groups {
                load(&mut scalars[start], &registers[start], self.lanes).range();
            }
            let scalars = &*scalars;
            let cells = groups
                .iter()
                .flat_map(|&(start, lanes)| lanes.lanes().map(move |lane| (lane, scalars[start].cell(lane))));
            self.shadows[reg as usize] = Shadow::gather(self.lanes, self.machine.step as u32, cells);
        }
        Ok(())
    }

    fn store_private(&mut self, array: usize, access: &Access, lanes: Mask) -> Outcome {
        let (length, weak, loss) = (self.lanes, lanes & self.paths.forked, self.undecided());
        let groups = self.by_scalar(access, lanes)?;
        for &(reg, offset) in &access.parts {
            self.absorb(reg, weak);
            let (shadow, register) = (&mut self.shadows[reg as usize], &self.machine.registers[reg as usize]);
            for &(start, lanes) in &groups {
                let at = start + offset as usize;
                let (own, old) = (&mut self.arrays[array][at], &mut self.machine.arrays[array][at]);
                // The other path may well store to it too.
                let unset = weak & lanes & old.undefined.lanes();
                if !unset.is_empty() {
                    lose(load(own, old, length), unset, loss);
                    old.undefined.remove(&unset);
                }
                let kept = self.machine.present - lanes - old.undefined.lanes();
                if (weak & lanes).is_empty() && (kept.is_empty() || !own.is_inexact && !shadow.is_inexact) {
                    *own = if shadow.is_inexact { shadow.clone() } else { Shadow::default() };
                } else {
                    load(own, old, length).blend(load(shadow, register, length), &lanes, &weak);
                }
            }
        }
        Ok(())
    }

    /// The lanes that store to an address that may differ between drivers leave all of the memory in doubt.
    fn doubt(&mut self, space: Space, lanes: Mask) {
        let loss = self.undecided();
        match space {
            _ if lanes.is_empty() => {}
            Space::Private(array) => {
                let scalars = self.arrays.get_mut(array).zip(self.machine.arrays.get_mut(array));
                for (shadow, register) in scalars.into_iter().flat_map(|(own, bits)| own.iter_mut().zip(bits))
                {
                    lose(load(shadow, register, self.lanes), lanes, loss);
                    register.undefined.remove(&lanes);
                }
            }
            _ => self.regions(space).for_each(|region| self.memories[region].doubt(loss)),
        }
    }

    /// What a driver may have in memory.
    fn cell(&self, (region, offset): Spot, ty: Scalar) -> Cell<'a> {
        self.memories[region].read(offset, ty, self.undecided()).unwrap_or_else(|| {
            let bits = self.machine.read((region, offset), ty.size());
            bits.map_or(Range::anything(self.undecided()), |bits| Range::of_bits(ty, bits)).into()
        })
    }

    fn writers(&self) -> impl Fn(usize) -> Writer + use<> {
        let (job, step) = (self.machine.job, self.tag());
        let (first, stride, gap) =
            (self.first_group * job.invocations() as u64, job.stride, job.stride - job.invocations());
        move |lane| (step, first + (if gap == 0 { lane } else { lane - lane / stride * gap }) as u64)
    }

    pub(super) fn store(&mut self, access: &Access) -> Outcome {
        let (unsure, lanes) = (self.unsure_address(access), self.in_bounds(access, true));
        if let Space::Private(array) = access.space {
            self.store_private(array, access, lanes)?;
        } else {
            self.store_cells(access, lanes)?;
        }
        self.within(lanes - self.paths.ghosts, |machine| machine.store(access))?;
        self.doubt(access.space, unsure);
        Ok(())
    }

    fn store_cells(&mut self, access: &Access, lanes: Mask) -> Outcome {
        access.parts.iter().for_each(|part| self.absorb(part.0, lanes));
        let (weak, is_plain) = (self.paths.forked, (lanes & self.paths.forked).is_empty());
        let is_exact = |tracker: &Self, reg: Reg| is_plain && !tracker.shadows[reg as usize].is_inexact;
        if matches!(access.space, Space::Workgroup(_))
            && access.parts.iter().all(|part| is_exact(self, part.0))
            && self.regions(access.space).all(|region| !self.memories[region].cells.is_written())
        {
            return Ok(());
        }
        let is_judged = self.regions(access.space).any(|region| self.memories[region].result.is_some());
        if is_judged && is_plain && self.passes_whole(access, lanes) {
            return Ok(());
        }
        let (spots, writer) = (self.spots(access, lanes, true)?, self.writers());
        self.claim(access, &spots, lanes & (weak | self.paths.ghosts))?;
        for &(reg, within) in &access.parts {
            let shadow = (!is_exact(self, reg)).then(|| self.stored(reg));
            let (ty, passing) = (
                self.machine.registers[reg as usize].ty,
                if is_judged { self.passing(reg, &spots, within) } else { Mask::default() },
            );
            for &(lane, (region, offset)) in &spots {
                let (offset, memory) = (offset + within as usize, &mut self.memories[region]);
                if passing.has(lane) || weak.has(lane) && memory.has_passed(offset, ty) {
                    memory.pass(offset, ty, 1);
                    continue;
                }
                let mut cell = shadow.as_ref().map(|shadow| shadow.cell(lane));
                if weak.has(lane) {
                    cell = cell.map(|new| new.hull(self.cell((region, offset), ty)));
                }
                self.memories[region].write(offset, ty, cell, writer(lane));
            }
        }
        Ok(())
    }

    /// The lanes whose driver's result is known, and is inside the range of the part that they store.
    fn passing(&mut self, reg: Reg, spots: &[(usize, Spot)], within: u32) -> Mask {
        let (mut results, mut unknown) = (None, Mask::default());
        let ty = self.machine.registers[reg as usize].ty;
        for spots in spots.chunk_by(|a, b| a.1.0 == b.1.0) {
            let Some(bytes) = self.memories[spots[0].1.0].result else {
                spots.iter().for_each(|spot| unknown.set(spot.0, true));
                continue;
            };
            let (results, bytes) =
                (results.get_or_insert_with(|| Register::new(ty, self.lanes)), Region::read_only(bytes));
            by_size!(ty.size(), T => {
                let values = results.chunks_mut::<T>().as_flattened_mut();
                spots.iter().for_each(|&(lane, (_, offset))| values[lane] = bytes.read(offset + within as usize));
            });
        }
        results.map_or(Mask::default(), |results| Mask::ALL - unknown - self.missing(reg, &results))
    }

    /// The lanes in which a register's range is lost, or does not hold a driver's result.
    fn missing(&mut self, reg: Reg, results: &Register) -> Mask {
        let points = Column::make(|points| points.load(results.ty, results.data.bytes()));
        let misses = lane!(|[range, point]: [Range; 2]| !range.covers(point) | range.is_lost());
        lanes_where([self.shadow(reg).range(), &points], misses)
    }

    /// Judges a store at once if every lane goes to the next scalar of a buffer, and says whether all have passed.
    fn passes_whole(&mut self, access: &Access, lanes: Mask) -> bool {
        if lanes != self.machine.active {
            return false;
        }
        let Addressing::Consecutive((region, start), bytes) = self.machine.plan(access, true) else {
            return false;
        };
        let (reg, result) = (access.parts[0].0, self.memories[region].result);
        let register = &self.machine.registers[reg as usize];
        let Some(result) = result.filter(|_| bytes.len() == register.data.bytes().len()) else {
            return false;
        };
        let mut own = Register::new(register.ty, self.lanes);
        own.data.bytes_mut().copy_from_slice(&result[start..][..bytes.len()]);
        let passes = self.missing(reg, &own).is_empty();
        if passes {
            self.memories[region].pass(start, own.ty, self.lanes);
        }
        passes
    }

    /// What an atomic returns depends on the order of the invocations, and so does what an exchange leaves.
    pub(super) fn atomic(&mut self, access: &Access, update: &'a Update, operand: Reg) -> Outcome {
        let (unsure, lanes) = (self.unsure_address(access), self.in_bounds(access, true));
        let ((result, within), kind, loss) = (access.parts[0], kind(update), self.undecided());
        let (ty, values) = (self.machine.registers[result as usize].ty, self.stored(operand));
        let rule = if let Update::Combine(combine) = update { combine.rule.as_deref() } else { None };
        let compared =
            if let Update::Compare(expected) = *update { self.unsure(expected) } else { Mask::default() };
        let (writer, unsure_values) =
            (self.writers(), if rule.is_none() { self.unsure(operand) } else { Mask::default() });
        let spots = self.spots(access, lanes, true)?;
        self.claim(access, &spots, lanes)?;
        for (lane, (region, offset)) in spots {
            let (spot, value) = ((region, offset + within as usize), values.cell(lane));
            let (old, earlier) = (self.cell(spot, ty), self.memories[region].atomic(spot.1));
            let commutes = earlier.is_none_or(|earlier| earlier == kind && kind != EXCHANGE);
            let cell = match rule {
                _ if !commutes || (self.paths.forked | compared).has(lane) => {
                    Some(Range::anything(loss).into())
                }
                Some(rule) => {
                    let mut operands =
                        [old, value].map(|cell| Shadow::gather(1, loss.tag, [(0, cell)].into_iter()));
                    let mut new = rule.apply(&mut operands, 1, loss.tag, &mut self.scratch).remove(0);
                    new.range();
                    Some(new.cell(0))
                }
                None if matches!(update, Update::Exchange) => Some(value),
                None => {
                    let is_known =
                        self.memories[region].read(spot.1, ty, loss).is_none_or(|old| old.range.is_point())
                            && !unsure_values.has(lane);
                    (!is_known).then(|| Range::anything(loss).into())
                }
            };
            self.memories[region].write(spot.1, ty, cell, writer(lane));
            self.memories[region].note_atomic(spot.1, kind);
        }
        self.machine.registers[result as usize].reset();
        self.within(lanes - self.paths.ghosts, |machine| machine.atomic(access, update, operand))?;
        self.shadows[result as usize] = Shadow::default();
        self.lose(result, self.machine.active);
        self.doubt(access.space, unsure);
        Ok(())
    }
}
