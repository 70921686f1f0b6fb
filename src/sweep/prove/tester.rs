//! A predicate about a rule, compiled to look for the inputs on which it holds.

use std::ops::{ControlFlow, Range};

use super::question::{Comparison, Logic, Question};
use super::rule::Rule;
use super::space::Space;
use crate::eval::program::{Buffer, Program};
use crate::eval::record::Lane;
use crate::number::cpu::on_level;
use crate::number::{Controls, Level, Scalar};
use crate::sweep::SEGMENT;
use crate::sweep::space::Segment;

/// A rule compiled for one combination of modes.
#[derive(Clone)]
pub struct Tester {
    /// Gives both sides, if they are scalars that are defined everywhere. Mostly their bytes are then simply equal.
    sides: Option<Program>,
    /// Gives where the rule is broken, and where it says anything.
    verdicts: Program,
}

fn compile(logic: &Logic, outputs: [Lane; 2], level: Level) -> Program {
    Program::new(&logic.recorder, &outputs.map(|lane| lane.value)).with_level(level)
}

impl Tester {
    pub fn new(rule: &Rule, controls: Controls, level: Level) -> Self {
        let Comparison { mut logic, pairs, is_broken, applies } =
            Comparison::new(rule, controls, Logic::default());
        let is_plain = applies.is_none() && pairs.len() == 1 && pairs[0][1].reasons.is_none();
        let (sides, applies) = (is_plain.then(|| compile(&logic, pairs[0], level)), logic.predicate(applies));
        Self { sides, verdicts: compile(&logic, [is_broken, applies], level) }
    }

    /// The tester for which an input breaks the rule if it answers the question.
    pub fn of(question: &Question, level: Level) -> Self {
        Self { sides: None, verdicts: compile(&question.logic, [question.predicate; 2], level) }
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
        match self.visit(space, inputs, |index| ControlFlow::Break(space.input(index))) {
            ControlFlow::Continue(compared) => Ok(compared),
            ControlFlow::Break(input) => Err(input),
        }
    }

    /// Hands `visit` the index of each input that breaks the rule, and counts those of which it says anything.
    pub fn visit<B>(
        &mut self,
        space: &Space,
        inputs: Range<u64>,
        mut visit: impl FnMut(u64) -> ControlFlow<B>,
    ) -> ControlFlow<B, u64> {
        let (level, lanes) = (self.verdicts.level, (inputs.end - inputs.start).min(SEGMENT as u64) as usize);
        let mut segment = Segment::new(space, level);
        let mut outputs = [Scalar::U64; 2].map(|ty| Buffer::new(ty, SEGMENT));
        let mut compared = 0;
        for start in inputs.step_by(SEGMENT) {
            let columns = segment.at(start);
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
            let count = |predicates: &[u8]| on_level!(level, _ => count_true(predicates));
            if count(is_broken) > 0 {
                (start..)
                    .zip(&*is_broken)
                    .filter(|lane| *lane.1 != 0)
                    .try_for_each(|(index, _)| visit(index))?;
            }
            compared += u64::from(count(applies));
        }
        ControlFlow::Continue(compared)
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
fn count_true(predicates: &[u8]) -> u16 {
    predicates.iter().fold(0, |sum, &predicate| sum.wrapping_add(predicate.into()))
}
