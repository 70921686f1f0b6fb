//! The ranges of instructions with floats, and what becomes of ranges in selects and integer arithmetic.

use super::super::mask::Mask;
use super::super::{Executor, Outcome};
use super::Tracker;
use crate::allowed::range::{Range, lane};
use crate::number::Scalar;
use crate::number::cpu::LANES;
use crate::primitive::Primitive;
use crate::run::program::{Bound, Reg, Step};
use crate::run::ranges::{Column, Rule, Shadow, Shadows};

/// Packing the active lanes of a cheap instruction pays if at most one in this many is active.
const SPARSE: usize = 8;
/// The most ranges that the processor works on together.
const VECTOR: usize = 8;

impl<'a> Tracker<'a> {
    /// Carries out a step that has one result for the lanes that follow the reference.
    pub(super) fn on_reference(&mut self, step: &'a Step, result: Reg) -> Outcome {
        self.machine.registers[result as usize].reset();
        self.shadows[result as usize] = Shadow::default();
        self.within(self.reference(), |machine| machine.perform(step))
    }

    pub(super) fn bound(&mut self, Bound { rule, operands, values, results, .. }: &'a Bound) {
        let (rule, chunks) = (rule.as_ref().expect("the program is finished"), self.machine.chunks.clone());
        operands.iter().for_each(|&reg| self.absorb(reg, self.machine.active));
        for (&value, &result) in values.iter().zip(results) {
            let [from, to] = self.machine.pair(value, result);
            to.reset().copy_bits(from, chunks.clone());
        }
        let is_exact = |&reg: &Reg| !self.shadows[reg as usize].is_inexact;
        if (self.is_reference_only || rule.description.only_reinterprets()) && operands.iter().all(is_exact) {
            return results.iter().for_each(|&reg| self.shadows[reg as usize] = Shadow::default());
        }
        let ranges = self.apply(rule, operands, results.len());
        for (&reg, mut shadow) in results.iter().zip(ranges) {
            if !self.first_specials.is_empty() {
                let (tag, ranges) = (self.tag(), shadow.clone().range().clone());
                for lane in self.machine.active.lanes().filter(|&lane| !ranges.get(lane).is_finite()) {
                    self.first_specials[lane].get_or_insert(tag);
                }
            }
            let register = &mut self.machine.registers[reg as usize];
            if rule.description.is_real && register.ty.is_float() {
                register.set_uniform(0);
            } else if rule.description.is_real {
                // With no reference, branches and indices follow the real values.
                let (register, low) = (register.reset(), shadow.range().parts().0);
                let bits = |lane: usize| if low[lane].is_finite() { low[lane] as i64 as u64 } else { 0 };
                self.machine.active.lanes().for_each(|lane| register.set(lane, Ok(bits(lane))));
            }
            self.set(reg, shadow);
        }
    }

    /// The `count` components of an instruction's results. If all lanes have the same operands, it works on one.
    /// Otherwise it packs the active lanes if they are few, or if the leftovers in the others would matter.
    fn apply(&mut self, rule: &'a Rule, operands: &[Reg], count: usize) -> Shadows<'a> {
        let (active, tag) = (self.machine.active, self.tag());
        let is_uniform = operands.iter().all(|&reg| {
            !self.shadows[reg as usize].is_inexact && self.machine.registers[reg as usize].is_uniform()
        });
        let most = if rule.is_costly { self.lanes - 1 } else { self.lanes / SPARSE };
        if !is_uniform && !(1..=most).contains(&active.count()) {
            let mut shadows = Shadows::from_iter(operands.iter().map(|&reg| self.shadow(reg).clone()));
            self.scratch.active.extend(active.0);
            let results = rule.apply(&mut shadows, count, tag, &mut self.scratch);
            self.scratch.active.clear();
            // They may have got their ranges meanwhile.
            operands.iter().zip(shadows).for_each(|(&reg, shadow)| self.shadows[reg as usize] = shadow);
            return results;
        }
        let mut lanes = std::mem::take(&mut self.packed);
        lanes.clear();
        if is_uniform {
            lanes.push(0)
        } else {
            active.lanes().for_each(|lane| lanes.push(lane))
        }
        // A partial vector costs more than a whole one, and simple arithmetic takes only whole chunks.
        let (used, unit) = (lanes.len(), if lanes.len() <= VECTOR { VECTOR } else { LANES });
        lanes.resize(used.next_multiple_of(unit), lanes[0]);
        let pick = |&reg: &Reg| match self.shadows[reg as usize].range {
            None if is_uniform => {
                Column::make(|points| self.machine.registers[reg as usize].write_points(points, unit)).into()
            }
            _ => self.shadow(reg).pick(&lanes),
        };
        let mut shadows = Shadows::from_iter(operands.iter().map(pick));
        let mut results = rule.apply(&mut shadows, count, tag, &mut self.scratch);
        for result in &mut results {
            result.range();
            *result = result.scatter(self.lanes, &lanes[..used]);
        }
        self.packed = lanes;
        results
    }

    /// Integers and booleans that have one value in every active lane need no ranges.
    fn set(&mut self, reg: Reg, mut shadow: Shadow<'a>) {
        if !self.machine.registers[reg as usize].ty.is_float() {
            let inexact =
                shadow.range().lanes_where(lane!(|own: Range| (own.low != own.high) | (own.marks() != 0)));
            shadow = if (inexact & self.machine.active).is_empty() { Shadow::default() } else { shadow };
        }
        self.shadows[reg as usize] = shadow;
    }

    /// Gives the results of a step that the machine has carried out their shadows.
    #[inline(always)]
    pub(super) fn follow(&mut self, step: &Step) {
        match *step {
            Step::Primitive { primitive, operands, result, is_bounded, .. } => {
                self.shadows[result as usize] = Shadow::default();
                if !is_bounded && operands.iter().any(|&reg| self.shadows[reg as usize].is_inexact) {
                    match primitive {
                        Primitive::Select => self.select(operands, result),
                        _ => self.integers(primitive, operands, result),
                    }
                }
            }
            Step::Copy { value, result } | Step::Undefine { value, result, .. } => {
                self.shadows[result as usize] = self.shadows[value as usize].clone();
            }
            Step::Undefined { result } => self.shadows[result as usize] = Shadow::default(),
            Step::Declare(array) => self.arrays[array].fill(Shadow::default()),
            _ => {}
        }
    }

    fn select(&mut self, [condition, a, b]: [Reg; 3], result: Reg) {
        let (active, chunks) = (self.machine.active, self.machine.chunks.clone());
        let chosen = active & self.machine.registers[condition as usize].truths(chunks);
        let conditions = self.shadows[condition as usize]
            .clone()
            .range
            .filter(|_| self.shadows[condition as usize].is_inexact);
        let both = conditions.as_ref().map_or(Mask::default(), |conditions| active & conditions.unsure());
        [a, b].into_iter().for_each(|side| self.absorb(side, both));
        self.machine.registers[result as usize].undefined.remove(&both);
        let mut shadow = self.shadow(if chosen == active && both.is_empty() { a } else { b }).clone();
        if chosen != active && !chosen.is_empty() || !both.is_empty() {
            shadow.blend(self.shadow(a), &(chosen | both), &both);
        }
        if let Some(conditions) = conditions {
            shadow.add_marks(&conditions);
        }
        shadow.is_inexact = true;
        self.set(result, shadow);
    }

    /// A result has one value if its operands have, or if one of them decides it alone.
    fn integers(&mut self, primitive: Primitive, operands: [Reg; 3], result: Reg) {
        let ty = self.machine.registers[result as usize].ty;
        let deciding = match primitive {
            Primitive::And | Primitive::Times => 0.0,
            Primitive::Or => Range::of_bits(ty, ty.mask()).low,
            _ => f64::NAN,
        };
        let (is_boolean, lost) = (ty == Scalar::Bool, Range::anything(self.undecided()));
        let [a, b, c] = operands.map(|reg| self.shadow(reg).range().clone());
        let mut ranges = self.shadow(result).range.take().expect("it was exact");
        ranges.change().update(
            [&a, &b, &c],
            #[inline(always)]
            |own, [a, b, c]| {
                let is_single = |range: Range| range.low == range.high;
                let decides = |range: Range| is_single(range) & (range.low == deciding);
                let is_known = is_single(a) & is_single(b) & is_single(c) | decides(a) | decides(b);
                let unknown =
                    if is_boolean { Range::between(0.0, 1.0) } else { lost.hull(a).hull(b).hull(c) };
                if is_known { own } else { unknown }.marked(a.marks() | b.marks() | c.marks())
            },
        );
        self.set(result, ranges.into());
    }
}
