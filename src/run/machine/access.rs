//! Finds where an access goes: for all lanes at once where nothing is amiss, and else lane by lane.

use std::ops::Range;

use super::mask::Mask;
use super::register::{Register, choose};
use super::{Machine, Outcome};
use crate::number::cpu::{LANES, on_level};
use crate::run::program::{Access, Reg, Space};
use crate::run::{Cause, Use};

/// An address is the number of a region, shifted by this, plus an offset. Region 0 is empty.
pub(in crate::run) const ADDRESS_SHIFT: u32 = 40;

/// A region, and an offset in it.
pub(super) type Spot = (usize, usize);

pub(super) enum Addressing {
    /// Every lane goes to the same place.
    Uniform(Spot),
    /// The scalars of a buffer from this place on are these bytes of the one register.
    Consecutive(Spot, Range<usize>),
    /// Each lane goes to its entry of `offsets` after this place.
    Columns(Spot),
    Lanes,
}

impl Machine<'_> {
    /// The place in [`Program::shared`](crate::run::program::Program::shared) of a region that is a Workgroup variable.
    #[inline(always)]
    pub(super) fn shared(&self, region: usize) -> Option<usize> {
        region.checked_sub(self.job.regions.len())
    }

    /// The bytes of a region that one invocation can reach.
    #[inline(always)]
    fn size_of(&self, region: usize) -> usize {
        self.shared(region)
            .map_or(self.regions[region].size(), |shared| self.job.program.shared[shared].size as usize)
    }

    /// The address from which one lane's indices count. That of a private variable is zero.
    #[inline(always)]
    fn base(&self, space: Space, lane: usize) -> Outcome<u64> {
        let value = |reg: Reg| self.defined(self.registers[reg as usize].get(lane), lane, Use::Address);
        let region = match space {
            Space::Descriptor(descriptor, element) => {
                let (buffers, index) = (&self.job.descriptors[descriptor], value(element)?);
                let absent =
                    || self.finding(lane, Cause::Index { index: index as i32, length: buffers.len() as u32 });
                *buffers.get(index as usize).ok_or_else(absent)?
            }
            Space::Push => self.job.push,
            Space::Table(table) => self.job.push + 1 + table,
            Space::Workgroup(variable) => self.job.regions.len() + variable,
            Space::Address(address) => return value(address),
            Space::Private(_) => 0,
        };
        Ok((region as u64) << ADDRESS_SHIFT)
    }

    /// One lane's base, and its distance from there.
    #[inline(always)]
    pub(super) fn resolve(&self, access: &Access, lane: usize) -> Outcome<(u64, u64)> {
        let mut distance = access.offset;
        for index in &access.indices {
            let value = self.defined(self.registers[index.value as usize].get(lane), lane, Use::Address)?;
            if let Some(length) = index.length.filter(|&length| value >= u64::from(length)) {
                return Err(self.finding(lane, Cause::Index { index: value as i32, length }));
            }
            distance = distance.saturating_add(value * u64::from(index.stride));
        }
        Ok((self.base(access.space, lane)?, distance))
    }

    #[inline(always)]
    fn split(&self, address: u64) -> Option<(usize, u64)> {
        let region = (address >> ADDRESS_SHIFT) as usize;
        (1..self.regions.len()).contains(&region).then_some((region, address & ((1 << ADDRESS_SHIFT) - 1)))
    }

    /// Where one lane's value is, if all of it is within its region.
    #[inline(always)]
    pub(super) fn locate(&self, access: &Access, lane: usize, writes: bool) -> Outcome<Spot> {
        let (base, distance) = self.resolve(access, lane)?;
        let found = self.split(base).filter(|found| !writes || self.regions[found.0].is_writable());
        let (region, start) = found.ok_or_else(|| self.finding(lane, Cause::Address(base)))?;
        let (offset, size) = (start.saturating_add(distance), self.size_of(region));
        if offset.saturating_add(access.extent.into()) > size as u64 {
            return Err(self.finding(lane, Cause::Bounds { offset, bytes: access.extent, size: size as u64 }));
        }
        let slot = if self.shared(region).is_some() { self.slots.raw(lane) as usize } else { 0 };
        Ok((region, slot * size + offset as usize))
    }

    /// Whether every active lane has the same defined value.
    #[inline(always)]
    fn agree(&self, reg: Reg) -> bool {
        self.registers[reg as usize].is_uniform()
            && !self.registers[reg as usize].undefined.meets(&self.active)
    }

    /// Whether every lane has the same base.
    #[inline(always)]
    fn has_one_base(&self, access: &Access) -> bool {
        let mut space = access.space;
        space.register().is_none_or(|reg| self.agree(*reg))
    }

    /// An active lane that can stand for all, if there is one.
    #[inline(always)]
    pub(super) fn representative(&self, access: &Access) -> Option<usize> {
        let is_uniform =
            self.has_one_base(access) && access.indices.iter().all(|index| self.agree(index.value));
        is_uniform.then(|| self.first_lane())
    }

    #[inline(always)]
    pub(super) fn first_lane(&self) -> usize {
        self.chunks.start * LANES + self.active.0[self.chunks.start].trailing_zeros() as usize
    }

    #[inline(always)]
    pub(super) fn last_lane(&self) -> usize {
        (self.chunks.end - 1) * LANES + self.active.0[self.chunks.end - 1].ilog2() as usize
    }

    /// The plan for an access on which neighbouring lanes go to neighbouring scalars of a buffer.
    #[inline(always)]
    fn consecutive(&self, access: &Access, writes: bool) -> Option<Addressing> {
        let (&[(reg, 0)], [outer @ .., index]) = (&access.parts[..], &access.indices[..]) else {
            return None;
        };
        let (size, indices) = (self.registers[reg as usize].size, &self.registers[index.value as usize]);
        let lanes = self.first_lane()..self.last_lane() + 1;
        let values = &indices.chunks::<u32>().as_flattened()[lanes.clone()];
        let may_be = [index.stride, access.extent] == [size as u32; 2]
            && !indices.is_uniform()
            && values[values.len() - 1].checked_sub(values[0]) == Some(values.len() as u32 - 1)
            && indices.undefined.is_empty()
            && outer.iter().all(|index| self.agree(index.value))
            && (self.active == self.present && self.job.stride == self.job.invocations()
                || self.active == Mask::of(lanes.clone()));
        let differs =
            |any: u32, (lane, value): (usize, &u32)| any | value ^ values[0].wrapping_add(lane as u32);
        if !may_be || on_level!(self.level, _ => values.iter().enumerate().fold(0, differs)) != 0 {
            return None;
        }
        self.locate(access, lanes.end - 1, writes).ok()?;
        let spot = self.locate(access, lanes.start, writes).ok()?;
        Some(Addressing::Consecutive(spot, lanes.start * size..lanes.end * size))
    }

    pub(super) fn plan(&mut self, access: &Access, writes: bool) -> Addressing {
        let base =
            self.has_one_base(access).then(|| self.base(access.space, self.first_lane()).ok()).flatten();
        let Some((region, start)) = base.and_then(|base| self.split(base)) else { return Addressing::Lanes };
        if self.shared(region).is_none()
            && let Some(plan) = self.consecutive(access, writes)
        {
            return plan;
        }
        let (mut start, mut reach, mut is_varying) = (start + access.offset, u64::from(access.extent), false);
        for index in &access.indices {
            let register = &self.registers[index.value as usize];
            let greatest = match register.is_uniform() {
                true => register.raw(0),
                false => self.add_offsets(
                    Some(index.value),
                    index.stride,
                    std::mem::replace(&mut is_varying, true),
                ),
            };
            let register = &self.registers[index.value as usize];
            if index.length.is_some_and(|length| greatest >= u64::from(length))
                || register.undefined.meets(&self.active)
            {
                return Addressing::Lanes;
            }
            let total = if register.is_uniform() { &mut start } else { &mut reach };
            *total = total.saturating_add(greatest * u64::from(index.stride));
        }
        let size = self.size_of(region);
        if start.saturating_add(reach) > size as u64 || writes && !self.regions[region].is_writable() {
            return Addressing::Lanes;
        }
        if self.shared(region).is_some() && self.groups.len() > 1 {
            self.add_offsets(None, size as u32, std::mem::replace(&mut is_varying, true));
        }
        if is_varying {
            Addressing::Columns((region, start as usize))
        } else {
            Addressing::Uniform((region, start as usize))
        }
    }

    /// Sets `offsets` to multiples of an index, or adds those. Without an index, each lane's workgroup is one. An
    /// inactive lane counts as index 0, so that it may be read for. Gives the greatest index.
    fn add_offsets(&mut self, index: Option<Reg>, stride: u32, adds: bool) -> u64 {
        let indices: &Register = index.map_or(&self.slots, |index| &self.registers[index as usize]);
        let (indices, offsets, active) =
            (indices.chunks::<u32>(), self.offsets.chunks_mut::<u32>(), &self.active);
        on_level!(self.level, _ => {
            let (mut greatest, kept) = ([0; LANES], if adds { u32::MAX } else { 0 });
            for chunk in self.chunks.clone() {
                let values = match active.0[chunk] {
                    u64::MAX => indices[chunk],
                    word => choose(word, &indices[chunk], &[0; LANES]),
                };
                let offsets = &mut offsets[chunk];
                for lane in 0..LANES {
                    greatest[lane] = greatest[lane].max(values[lane]);
                    offsets[lane] = (offsets[lane] & kept).wrapping_add(values[lane].wrapping_mul(stride));
                }
            }
            greatest.into_iter().fold(0, u32::max).into()
        })
    }

    /// Sets a register from each lane's access, and only once if all are the same.
    fn measure(
        &mut self,
        access: &Access,
        result: Reg,
        value: impl Fn(&Self, usize) -> Outcome<u64>,
    ) -> Outcome {
        if let Some(lane) = self.representative(access) {
            return value(self, lane).map(|bits| self.registers[result as usize].set_uniform(bits));
        }
        self.registers[result as usize].reset();
        for lane in self.active.lanes() {
            let bits = value(self, lane)?;
            self.registers[result as usize].set(lane, Ok(bits));
        }
        Ok(())
    }

    pub(super) fn address_of(&mut self, access: &Access, result: Reg) -> Outcome {
        // An offset that would lead into another region stops far past the end of its own.
        let address =
            |(base, distance): (u64, u64)| base.wrapping_add(distance.min(1 << (ADDRESS_SHIFT - 1)));
        self.measure(access, result, |machine, lane| machine.resolve(access, lane).map(address))
    }

    pub(super) fn length(&mut self, access: &Access, stride: u32, result: Reg) -> Outcome {
        self.measure(access, result, |machine, lane| {
            let (region, offset) = machine.locate(access, lane, false)?;
            Ok((machine.regions[region].size() - offset) as u64 / u64::from(stride))
        })
    }
}
