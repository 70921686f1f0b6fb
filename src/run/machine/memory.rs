//! Loads, stores and atomics.

use bytemuck::Pod;

use super::access::{Addressing, Spot};
use super::mask::{Mask, bits};
use super::region::{RUN, Region, Strides};
use super::register::{Bits, Form, Register, by_size};
use super::{Machine, Outcome};
use crate::number::cpu::{LANES, on_level};
use crate::run::program::{Access, Reg, Space, Update};
use crate::run::{Cause, Reason, Use};

/// Each byte of a Workgroup scalar that is undefined. Only a scalar that has these bits needs to be looked up.
pub(super) const MARK: u8 = 0x7d;

/// The values between two that an access touches, up to which its footprint has no hole.
const MAX_GAP: usize = 4;

fn mark(size: usize) -> u64 {
    u64::from_ne_bytes([MARK; 8]) >> (64 - 8 * size)
}

/// Each run of some chunks that has an active lane: its index, and its lanes.
#[inline(always)]
fn runs(active: &Mask, chunks: std::ops::Range<usize>) -> impl Iterator<Item = (usize, u16)> {
    const EACH: usize = LANES / RUN;
    let run = |run: usize| (run, (active.0[run / EACH] >> (run % EACH * RUN)) as u16);
    (chunks.start * EACH..chunks.end * EACH).map(run).filter(|run| run.1 != 0)
}

#[inline(always)]
fn by_run<T: Pod>(register: &Register) -> &[[T; RUN]] {
    register.chunks().as_flattened().as_chunks().0
}

impl Machine<'_> {
    pub(super) fn clear_shared(&mut self) {
        let regions = &self.regions[self.job.regions.len()..];
        for (region, variable) in regions.iter().zip(&self.job.program.shared) {
            region.fill(if variable.is_zeroed { 0 } else { MARK });
        }
        self.marked.clear();
    }

    pub(super) fn declare(&mut self, array: usize) {
        let origin = self.origin(Reason::Uninitialized);
        for scalar in &mut self.arrays[array] {
            scalar.reset().undefined.add(origin, Mask::ALL);
        }
    }

    #[inline(always)]
    pub(super) fn read(&self, (region, offset): Spot, size: usize) -> Bits {
        match self.regions[region].get(offset, size) {
            bits if bits == mark(size) && self.shared(region).is_some() => {
                match self.marked.get(&(region, offset)) {
                    Some(origin) => origin.map_or(Ok(bits), Err),
                    None => Err(self.origin(Reason::Uninitialized)),
                }
            }
            bits => Ok(bits),
        }
    }

    #[inline(always)]
    fn write(&mut self, (region, offset): Spot, size: usize, (value, lane): (Bits, usize)) -> Outcome {
        let bits = match self.shared(region) {
            None => self.defined(value, lane, Use::Buffer)?,
            Some(_) => value.unwrap_or(mark(size)),
        };
        if bits == mark(size) && self.shared(region).is_some() {
            self.marked.insert((region, offset), value.err());
        }
        self.regions[region].set(offset, size, bits);
        Ok(())
    }

    /// Stops the thread before an access that would race. The scheduler discards that finding.
    #[inline(always)]
    fn stop_unless(&self, is_claimed: bool) -> Outcome {
        if is_claimed { Ok(()) } else { Err(self.finding_here(Cause::Unreachable)) }
    }

    #[inline(always)]
    pub(super) fn touch(&mut self, (region, offset): Spot, bytes: usize, writes: bool) -> Outcome {
        let Some(Some(footprint)) = self.footprints.get_mut(region) else { return Ok(()) };
        let is_claimed = footprint.claim(self.regions[region], offset..offset + bytes, writes);
        self.stop_unless(is_claimed)
    }

    fn touch_columns(&mut self, (region, start): Spot, access: &Access, writes: bool) -> Outcome {
        let Some(Some(footprint)) = self.footprints.get_mut(region) else { return Ok(()) };
        let (memory, extent, mut pending) = (self.regions[region], access.extent as usize, 0..0);
        // To count small gaps as touched can only make threads run again needlessly.
        let (gap, mut is_claimed) = (MAX_GAP * extent, true);
        let mut mark = |first: u32, last: u32| {
            let (first, end) = (start + first as usize, start + last as usize + extent);
            if first < pending.start || first > pending.end + gap || pending.is_empty() {
                is_claimed &= footprint.claim(memory, std::mem::replace(&mut pending, first..first), writes);
            }
            pending.end = pending.end.max(end);
        };
        on_level!(self.level, _ => for (run, lanes) in runs(&self.active, self.chunks.clone()) {
            let offsets = &by_run::<u32>(&self.offsets)[run];
            let (first, last) = (offsets.iter().fold(u32::MAX, |a, &b| a.min(b)), offsets.iter().fold(0, |a, &b| a.max(b)));
            match lanes == u16::MAX && (last - first) as usize <= RUN * gap {
                true => mark(first, last),
                false => bits(lanes.into()).for_each(|lane| mark(offsets[lane], offsets[lane])),
            }
        });
        is_claimed &= footprint.claim(memory, pending, writes);
        self.stop_unless(is_claimed)
    }

    /// Whether a register may hold the mark in an active lane.
    fn may_be_marked(&self, reg: Reg) -> bool {
        let register = &self.registers[reg as usize];
        let chunks = if register.is_uniform() { 0..1 } else { self.chunks.clone() };
        by_size!(register.size, T => on_level!(self.level, _ => {
            let values = register.chunks::<T>()[chunks].as_flattened();
            values.iter().fold(false, |any, &value| any | (value == mark(size_of::<T>()) as T))
        }))
    }

    pub(super) fn load(&mut self, access: &Access) -> Outcome {
        if let Space::Private(array) = access.space {
            return self.load_private(array, access);
        }
        match self.plan(access, false) {
            Addressing::Uniform(spot) => {
                self.touch(spot, access.extent as usize, false)?;
                for &(reg, offset) in &access.parts {
                    let bits =
                        self.read((spot.0, spot.1 + offset as usize), self.registers[reg as usize].size);
                    let register = &mut self.registers[reg as usize];
                    register.set_uniform(bits.unwrap_or(0));
                    bits.err().into_iter().for_each(|origin| register.undefined.add(origin, self.active));
                }
            }
            Addressing::Consecutive(spot, bytes) => {
                self.touch(spot, bytes.len(), false)?;
                let register = self.registers[access.parts[0].0 as usize].reset();
                self.regions[spot.0].after(spot.1).copy_to(&mut register.data.bytes_mut()[bytes]);
            }
            Addressing::Columns(spot) => {
                self.touch_columns(spot, access, false)?;
                access
                    .parts
                    .iter()
                    .for_each(|&(reg, offset)| self.gather((spot.0, spot.1 + offset as usize), reg));
            }
            Addressing::Lanes => {
                access.parts.iter().for_each(|part| _ = self.registers[part.0 as usize].reset());
                for lane in self.active.lanes() {
                    let spot = self.locate(access, lane, false)?;
                    self.touch(spot, access.extent as usize, false)?;
                    for &(reg, offset) in &access.parts {
                        let bits =
                            self.read((spot.0, spot.1 + offset as usize), self.registers[reg as usize].size);
                        self.registers[reg as usize].set(lane, bits);
                    }
                }
            }
        }
        Ok(())
    }

    fn gather(&mut self, (region, start): Spot, reg: Reg) {
        let (memory, offsets): (Region, _) = (self.regions[region].after(start), by_run(&self.offsets));
        let (register, chunks) = (self.registers[reg as usize].reset(), self.chunks.clone());
        // Reading for inactive lanes is faster, but no thread has claimed their bytes.
        let (size, spare) =
            (register.size, if matches!(self.footprints.get(region), Some(Some(_))) { 0 } else { u16::MAX });
        by_size!(size, T => on_level!(self.level, _ => {
            let (values, strides) = (register.chunks_mut::<T>().as_flattened_mut().as_chunks_mut().0, Strides::new::<T>());
            for (run, lanes) in runs(&self.active, chunks) {
                memory.gather(&offsets[run], &strides, lanes | spare, &mut values[run]);
            }
        }));
        if self.shared(region).is_some() && self.may_be_marked(reg) {
            for lane in self.active.lanes() {
                if self.registers[reg as usize].raw(lane) == mark(size) {
                    let offset = self.offsets.chunks::<u32>().as_flattened()[lane] as usize;
                    let bits = self.read((region, start + offset), size);
                    self.registers[reg as usize].set(lane, bits);
                }
            }
        }
    }

    pub(super) fn store(&mut self, access: &Access) -> Outcome {
        if let Space::Private(array) = access.space {
            return self.store_private(array, access);
        }
        let is_plain = |machine: &Self, region| {
            access.parts.iter().all(|&(reg, _)| {
                !machine.registers[reg as usize].undefined.meets(&machine.active)
                    && (machine.shared(region).is_none() || !machine.may_be_marked(reg))
            })
        };
        match self.plan(access, true) {
            Addressing::Consecutive(spot, bytes) if is_plain(self, spot.0) => {
                self.touch(spot, bytes.len(), true)?;
                let register = &mut self.registers[access.parts[0].0 as usize];
                register.spread(self.level);
                self.regions[spot.0].after(spot.1).copy_from(&register.data.bytes()[bytes]);
                Ok(())
            }
            Addressing::Columns(spot) if is_plain(self, spot.0) => {
                self.touch_columns(spot, access, true)?;
                access
                    .parts
                    .iter()
                    .for_each(|&(reg, offset)| self.scatter((spot.0, spot.1 + offset as usize), reg));
                Ok(())
            }
            Addressing::Uniform(spot) if is_plain(self, spot.0) => self.store_lane(access, self.last_lane()),
            _ => self.active.lanes().try_for_each(|lane| self.store_lane(access, lane)),
        }
    }

    fn store_lane(&mut self, access: &Access, lane: usize) -> Outcome {
        let spot = self.locate(access, lane, true)?;
        self.touch(spot, access.extent as usize, true)?;
        access.parts.iter().try_for_each(|&(reg, offset)| {
            let register = &self.registers[reg as usize];
            self.write((spot.0, spot.1 + offset as usize), register.size, (register.get(lane), lane))
        })
    }

    fn scatter(&mut self, (region, start): Spot, reg: Reg) {
        let (memory, offsets) = (self.regions[region].after(start), by_run(&self.offsets));
        let register = &self.registers[reg as usize];
        let step = usize::from(register.form == Form::Varying);
        by_size!(register.size, T => on_level!(self.level, _ => {
            let (values, strides) = (by_run::<T>(register), Strides::new::<T>());
            for (run, lanes) in runs(&self.active, self.chunks.clone()) {
                memory.scatter(&offsets[run], &strides, lanes, &values[run * step]);
            }
        }));
    }

    fn load_private(&mut self, array: usize, access: &Access) -> Outcome {
        if let Some(lane) = self.representative(access) {
            let start = self.resolve(access, lane)?.1 as usize;
            for &(reg, offset) in &access.parts {
                let scalar = &self.arrays[array][start + offset as usize];
                self.registers[reg as usize].assign(scalar, &self.active, self.chunks.clone());
            }
            return Ok(());
        }
        access.parts.iter().for_each(|part| _ = self.registers[part.0 as usize].reset());
        for lane in self.active.lanes() {
            let start = self.resolve(access, lane)?.1 as usize;
            for &(reg, offset) in &access.parts {
                self.registers[reg as usize].set(lane, self.arrays[array][start + offset as usize].get(lane));
            }
        }
        Ok(())
    }

    fn store_private(&mut self, array: usize, access: &Access) -> Outcome {
        if let Some(lane) = self.representative(access) {
            let (start, others) = (self.resolve(access, lane)?.1 as usize, self.present - self.active);
            for &(reg, offset) in &access.parts {
                let scalar = &mut self.arrays[array][start + offset as usize];
                scalar.blend(&self.registers[reg as usize], &self.active, &others, self.level);
            }
            return Ok(());
        }
        for lane in self.active.lanes() {
            let start = self.resolve(access, lane)?.1 as usize;
            for &(reg, offset) in &access.parts {
                let scalar = self.arrays[array][start + offset as usize].vary(self.level);
                scalar.set(lane, self.registers[reg as usize].get(lane));
            }
        }
        Ok(())
    }

    pub(super) fn atomic(&mut self, access: &Access, update: &Update, operand: Reg) -> Outcome {
        let (result, within) = (access.parts[0].0 as usize, access.parts[0].1 as usize);
        let size = self.registers[result].reset().size;
        for lane in self.active.lanes() {
            let (region, offset) = self.locate(access, lane, true)?;
            let spot = (region, offset + within);
            let (old, value) = (self.read(spot, size), self.registers[operand as usize].get(lane));
            let new = match update {
                Update::Exchange => value,
                Update::Compare(expected) => old.and_then(|bits| {
                    if bits == self.registers[*expected as usize].get(lane)? { value } else { old }
                }),
                Update::Combine(opcode) => super::subgroup::combine(opcode, old, value),
            };
            self.write(spot, size, (new, lane))?;
            self.registers[result].set(lane, old);
        }
        Ok(())
    }
}
