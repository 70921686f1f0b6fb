//! Calls the kernels, and follows undefined values through them.

use super::mask::Mask;
use super::register::{Form, Register};
use super::{Machine, Outcome};
use crate::number::cpu::LANES;
use crate::number::{Rounding, Undefined};
use crate::primitive::{Columns, Kernel, Primitive};
use crate::run::program::Reg;
use crate::run::{Cause, Reason};

/// These take so long that it pays to leave out the inactive chunks, although each of the others then takes a call.
#[inline(always)]
fn is_transcendental(primitive: Primitive) -> bool {
    use Primitive::*;
    matches!(primitive, Sin | Cos | Tan | Asin | Acos | Atan | Atan2 | Sinh | Cosh | Tanh)
        || matches!(primitive, Asinh | Acosh | Atanh | Exp | Exp2 | Log | Log2 | Pow)
}

impl Machine<'_> {
    #[inline(always)]
    pub(super) fn primitive(
        &mut self,
        (kernel, primitive, rounding): (Kernel, Primitive, Rounding),
        operands: [Reg; 3],
        result: Reg,
    ) {
        let [a, b, c] = [operands[0] as usize, operands[1] as usize, operands[2] as usize];
        let registers = &mut self.registers[..];
        if primitive == Primitive::Select && registers[a].is_uniform() && registers[a].undefined.is_empty() {
            let chosen = operands[if registers[a].raw(0) == 0 { 2 } else { 1 }];
            return self.copy(chosen, result);
        }
        let (mut form, mut lanes) = (Form::Uniform, 0..LANES);
        if !(registers[a].is_uniform() && registers[b].is_uniform() && registers[c].is_uniform()) {
            (form, lanes) = (Form::Varying, self.chunks.start * LANES..self.chunks.end * LANES);
            for operand in [a, b, c] {
                registers[operand].spread(self.level);
            }
        }
        // The result is lifted out, so that the operands can be read meanwhile.
        let out = registers[result as usize].reset();
        out.form = form;
        let (mut data, size) = (std::mem::take(&mut out.data), out.size);
        let has_gaps = || self.active.0[self.chunks.clone()].contains(&0);
        let is_split = form == Form::Varying && is_transcendental(primitive) && has_gaps();
        let (mut start, each) = (lanes.start, if is_split { LANES } else { lanes.len() });
        while start < lanes.end {
            if !is_split || self.active.0[start / LANES] != 0 {
                let column =
                    |operand: usize| &registers[operand].data.bytes()[start * registers[operand].size..];
                let results = &mut data.bytes_mut()[start * size..(start + each) * size];
                kernel(
                    self.level,
                    Columns { operands: [column(a), column(b), column(c)], results, rounding },
                );
            }
            start += each;
        }
        registers[result as usize].data = data;
        if [a, b, c].iter().any(|&operand| !registers[operand].undefined.is_empty()) {
            self.inherit(primitive, [a, b, c], result as usize);
        }
    }

    /// A result is undefined where an operand is, unless another operand decides it alone.
    #[inline(never)]
    fn inherit(&mut self, primitive: Primitive, operands: [usize; 3], result: usize) {
        let mut undefined = std::mem::take(&mut self.registers[result].undefined);
        let ([a, b, c], active) = (operands.map(|operand| &self.registers[operand]), self.active);
        let unless = |bits: u64, own: &Register, other: &Register| {
            let mut lanes = active & own.undefined.lanes();
            lanes.lanes().for_each(|lane| lanes.set(lane, other.get(lane) != Ok(bits)));
            lanes
        };
        let ones = a.ty.mask();
        let lanes = match primitive {
            Primitive::Select => {
                let truths = a.truths(self.chunks.clone());
                [active, active & truths, active - truths]
            }
            Primitive::And | Primitive::Times => [unless(0, a, b), unless(0, b, a), Mask::default()],
            Primitive::Or => [unless(ones, a, b), unless(ones, b, a), Mask::default()],
            _ => [active; 3],
        };
        [a, b, c]
            .iter()
            .zip(&lanes)
            .for_each(|(operand, lanes)| undefined.add_from(&operand.undefined, lanes));
        self.registers[result].undefined = undefined;
    }

    /// The active lanes that have a reason for being undefined, other than undefined operands.
    pub(super) fn reasons(&self, reasons: Reg) -> impl Iterator<Item = (usize, Undefined)> {
        let register = &self.registers[reasons as usize];
        let any = match register.is_uniform() {
            true => register.raw(0) as u8,
            false => register.chunks()[self.chunks.clone()]
                .as_flattened()
                .iter()
                .fold(0u8, |any, code: &u8| any | code),
        };
        let lanes = (any != 0).then(|| self.active.lanes()).into_iter().flatten();
        lanes.filter_map(|lane| Some((lane, Undefined::from_code(register.get(lane).ok()? as u8)?)))
    }

    pub(super) fn check(&self, reasons: Reg) -> Outcome {
        let found = self.reasons(reasons).find(|found| found.1.is_behaviour());
        found.map_or(Ok(()), |(lane, reason)| Err(self.finding(lane, Cause::Arithmetic(reason))))
    }

    pub(super) fn undefine(&mut self, value: Reg, reasons: Reg, result: Reg) {
        self.copy(value, result);
        let mut undefined = std::mem::take(&mut self.registers[result as usize].undefined);
        for (lane, reason) in self.reasons(reasons) {
            undefined.add(self.origin(Reason::Undefined(reason)), Mask::of(lane..lane + 1));
        }
        self.registers[result as usize].undefined = undefined;
    }
}
