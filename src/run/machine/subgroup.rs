//! The two ways in which a lane gets values from others in its subgroup.

use super::Machine;
use super::register::Bits;
use crate::run::Reason;
use crate::run::program::{Combine, Extent, Reg};

#[inline(always)]
pub(super) fn combine(with: &Combine, a: Bits, b: Bits) -> Bits {
    let mut result = [0];
    with.evaluator.run(&[a?, b?], &mut result).expect("the opcodes of reductions have no undefined case");
    Ok(result[0])
}

impl Machine<'_> {
    pub(super) fn scan(
        &mut self,
        opcode: &Combine,
        (extent, cluster): (Extent, usize),
        value: Reg,
        result: Reg,
    ) {
        let (active, end) = (self.active, self.chunks.end * crate::number::cpu::LANES);
        let [values, results] = self.pair(value, result);
        results.reset();
        for start in (0..end).step_by(cluster) {
            let (lanes, mut total) = ((start..start + cluster).filter(|&lane| active.has(lane)), None);
            for lane in lanes.clone() {
                let own = values.get(lane);
                let with = total.map_or(own, |total| combine(opcode, total, own));
                match extent {
                    Extent::All => {}
                    Extent::Inclusive => results.set(lane, with),
                    Extent::Exclusive(identity) => results.set(lane, total.unwrap_or(Ok(identity))),
                }
                total = Some(with);
            }
            if let (Extent::All, Some(total)) = (extent, total) {
                lanes.for_each(|lane| results.set(lane, total));
            }
        }
    }

    pub(super) fn shuffle(&mut self, value: Reg, sources: Reg, result: Reg) {
        let (size, inactive) =
            (self.job.options.subgroup_size as usize, self.origin(Reason::InactiveInvocation));
        let mut results = std::mem::take(&mut self.registers[result as usize]);
        let (values, sources) = (&self.registers[value as usize], &self.registers[sources as usize]);
        results.reset();
        for lane in self.active.lanes() {
            let read = |source: u64| {
                let source = (source < size as u64).then(|| (lane & !(size - 1)) + source as usize);
                source
                    .filter(|&source| self.active.has(source))
                    .map_or(Err(inactive), |source| values.get(source))
            };
            results.set(lane, sources.get(lane).and_then(read));
        }
        self.registers[result as usize] = results;
    }
}
