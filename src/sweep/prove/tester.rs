//! A rule compiled for one combination of modes, which looks for the first input that breaks it.

use std::ops::Range;

use arrayvec::ArrayVec;

use super::rule::{MAX_INPUTS, Rule, with_arithmetic};
use super::space::Space;
use crate::eval::Op;
use crate::eval::program::{Buffer, Program};
use crate::eval::record::{Lane, Recorder};
use crate::eval::walk::{Reading, Walk};
use crate::number::cpu::on_level;
use crate::number::{Controls, Level, Scalar};
use crate::sweep::SEGMENT;
use crate::sweep::column::CachedColumn;

/// Builds truths about lanes, whether those are defined or not.
struct Logic(Recorder);

impl Logic {
    fn call(&mut self, op: Op, operands: &[Lane]) -> Lane {
        let ty = self.0.type_of(operands[0].value);
        let bare: Vec<_> = operands.iter().map(|lane| Lane { reasons: None, ..*lane }).collect();
        let bits = ty.bits_type();
        Walk::new(&mut self.0, Controls::default()).call(op, [ty, bits], &bare)
    }

    fn is_defined(&mut self, lane: Lane) -> Option<Lane> {
        self.0.is_defined(lane).map(|value| Lane { value, reasons: None })
    }

    fn all(&mut self, truths: impl IntoIterator<Item = Option<Lane>>) -> Option<Lane> {
        truths.into_iter().flatten().reduce(|a, b| self.call(Op::LogicalAnd, &[a, b]))
    }

    /// An absent truth holds everywhere.
    fn any(&mut self, truths: Vec<Option<Lane>>) -> Option<Lane> {
        let truths: Vec<_> = truths.into_iter().collect::<Option<_>>()?;
        truths.into_iter().reduce(|a, b| self.call(Op::LogicalOr, &[a, b]))
    }

    /// Whether two values count as the same.
    fn alike(&mut self, sides: [Lane; 2], ignores_zero_sign: bool) -> Lane {
        let ty = self.0.type_of(sides[0].value);
        if !ty.is_float() {
            return self.call(if ty == Scalar::Bool { Op::LogicalEqual } else { Op::IEqual }, &sides);
        }
        let numbers = sides.map(|side| with_arithmetic(&mut self.0, side, ty).0);
        let equal = if ignores_zero_sign {
            self.call(Op::FOrdEqual, &numbers)
        } else {
            let bits = sides.map(|side| self.call(Op::Bitcast, &[side]));
            self.call(Op::IEqual, &bits)
        };
        let is_nan = numbers.map(|side| self.call(Op::IsNan, &[side]));
        let both_nan = self.call(Op::LogicalAnd, &is_nan);
        self.call(Op::LogicalOr, &[equal, both_nan])
    }
}

/// A rule compiled for one combination of modes.
#[derive(Clone)]
pub struct Tester {
    /// Gives both sides, if they are scalars that are defined everywhere. Mostly their bytes are then simply equal.
    sides: Option<Program>,
    /// Gives where the rule is broken, and where it says anything.
    verdicts: Program,
}

impl Tester {
    pub fn new(rule: &Rule, controls: Controls, level: Level) -> Self {
        let mut logic = Logic(Recorder::default());
        let inputs: Vec<_> = rule.inputs.iter().map(|&ty| logic.0.input(ty)).collect();
        let lanes = rule.run(&mut logic.0, &inputs, controls);
        let pairs = Vec::from_iter(rule.sides().into_iter().map(|pair| pair.map(|place| lanes[place])));
        let condition = rule.condition.map(|term| lanes[rule.terms[term].lane(0)]);

        let (mut binds, mut fails) = (Vec::new(), Vec::new());
        for &[left, right] in &pairs {
            let (alike, is_defined) =
                (logic.alike([left, right], rule.ignored.zero_sign), logic.is_defined(right));
            let holds = logic.all([Some(alike), is_defined]).unwrap_or(alike);
            let (differs, is_bound) = (logic.call(Op::LogicalNot, &[holds]), logic.is_defined(left));
            fails.push(logic.all([Some(differs), is_bound]));
            binds.push(is_bound);
        }
        let premises = [condition.and_then(|lane| logic.is_defined(lane)), condition];
        let (premise, binds, fails) = (logic.all(premises), logic.any(binds), logic.any(fails));
        let (applies, is_broken) = (logic.all([premise, binds]), logic.all([premise, fails]));
        let always = logic.0.constant(Scalar::Bool, 1);

        let compile =
            |outputs: [Lane; 2]| Program::new(&logic.0, &outputs.map(|lane| lane.value)).with_level(level);
        let sides = (applies.is_none() && pairs.len() == 1 && pairs[0][1].reasons.is_none())
            .then(|| compile(pairs[0]));
        Self { sides, verdicts: compile([is_broken, applies].map(|truth| truth.unwrap_or(always))) }
    }

    /// Whether one input breaks the rule.
    pub fn is_broken_by(&mut self, input: &[u64]) -> bool {
        let columns =
            input.iter().zip(&self.verdicts.inputs).map(|(bits, ty)| &bytemuck::bytes_of(bits)[..ty.size()]);
        let (columns, mut outputs): (Vec<_>, _) = (columns.collect(), [[0], [0]]);
        self.verdicts.run(&columns, &mut outputs.each_mut().map(|output| &mut output[..]), 1);
        outputs[0] == [1]
    }

    /// The number of inputs of which the rule says anything, or the first input that breaks it.
    pub fn search(&mut self, space: &Space, inputs: Range<u64>) -> Result<u64, Vec<u64>> {
        let (level, lanes) = (self.verdicts.level, (inputs.end - inputs.start).min(SEGMENT as u64) as usize);
        let mut cached: Vec<_> = self.verdicts.inputs.iter().map(|&ty| CachedColumn::new(ty)).collect();
        let mut outputs = [Scalar::U64; 2].map(|ty| Buffer::new(ty, SEGMENT));
        let mut compared = 0;
        for start in inputs.step_by(SEGMENT) {
            let mut columns = ArrayVec::<_, MAX_INPUTS>::new();
            for (variable, column) in cached.iter_mut().enumerate() {
                columns.push(column.holding(
                    space.contents(variable, start),
                    level,
                    #[inline(always)]
                    |bytes| space.fill(variable, start, bytes),
                ));
            }
            if self
                .sides
                .as_mut()
                .map(|sides| run(sides, &columns, &mut outputs, lanes))
                .is_some_and(|[a, b]| a == b)
            {
                compared += lanes as u64;
                continue;
            }
            let [is_broken, applies] = run(&mut self.verdicts, &columns, &mut outputs, lanes);
            let count = |truths: &[u8]| on_level!(level, _ => count_truths(truths));
            if count(is_broken) > 0 {
                return Err(
                    space.input(start + is_broken.iter().take_while(|&&truth| truth == 0).count() as u64)
                );
            }
            compared += u64::from(count(applies));
        }
        Ok(compared)
    }
}

fn run<'a>(
    program: &mut Program,
    columns: &[&[u8]],
    outputs: &'a mut [Buffer; 2],
    lanes: usize,
) -> [&'a mut [u8]; 2] {
    let size = lanes * program.outputs[0].size();
    let mut outputs = outputs.each_mut().map(|buffer| &mut buffer.bytes_mut()[..size]);
    program.run(columns, &mut outputs, lanes);
    outputs
}

/// A segment's count fits 16 bits, which makes for wide SIMD.
#[inline(always)]
fn count_truths(truths: &[u8]) -> u16 {
    truths.iter().fold(0, |sum, &truth| sum.wrapping_add(truth.into()))
}
