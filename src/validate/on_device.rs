//! Running one unit on an open device.

use super::{
    RunError, Settings, Source, Test, Unit,
    cases::{Cases, PARTS},
    layout::{Layout, WORKGROUP},
    scorer::Scorer,
    shader::{self, DISPATCH, Shader, Specialization},
    unit::Inputs,
    worker::watched,
};
use crate::check::lanes::Lanes;
use crate::device::{Device, DeviceError, Pipeline};
use crate::number::Undefined;
use crate::report::Outcome;

/// The inputs that are judged at once: few enough to stay in cache, and one period of an f16 operand.
const BLOCK: usize = 1 << 16;

/// The pipeline of the last exhaustive test, which its other parts use again.
pub(super) type Kept = Option<(Test, Pipeline)>;

pub(super) fn run(
    device: &mut Device,
    kept: &mut Kept,
    unit: &Unit,
    settings: &Settings,
) -> Result<Outcome, RunError> {
    let test = &unit.test;
    let mut scorer = Scorer::new(test, settings)?;
    let Inputs::Part(part) = unit.inputs else {
        run_cases(device, test, &unit.cases()?, &mut scorer)?;
        return Ok(scorer.outcome);
    };
    let size = (1 << 32) / u64::from(PARTS);
    let starts = (u64::from(part) * size..).step_by(DISPATCH).take(size as usize / DISPATCH);
    let scalar = Test { source: Source::Buffer, ..test.reshaped(1) };
    if !test.op.undefined_cases().any(Undefined::is_behaviour) {
        let (_, pipeline) = match kept.take().filter(|(last, _)| last == test) {
            Some(same) => kept.insert(same),
            None => kept.insert((test.clone(), compile(device, &shader::from_counter(test))?)),
        };
        count_out(device, pipeline, test, starts, &mut scorer)?;
        return Ok(scorer.outcome);
    }
    // Some inputs must not run at all, so the host picks the others.
    for start in starts {
        let mut cases = Cases::counted(test, start..start + DISPATCH as u64);
        scorer.outcome.tally.unconstrained += cases.drop_undefined_behaviour(&scalar)? as u64;
        run_cases(device, &scalar, &cases, &mut scorer)?;
    }
    Ok(scorer.outcome)
}

fn compile(device: &Device, shader: &Shader) -> Result<Pipeline, DeviceError> {
    // SAFETY: the shaders are valid, and a plan holds only tests whose needs the device meets.
    watched(|| unsafe { device.compile(&shader.module, &shader.specializations) })
}

fn run_cases(device: &mut Device, test: &Test, cases: &Cases, scorer: &mut Scorer) -> Result<(), RunError> {
    if cases.len() == 0 {
        return Ok(());
    }
    let pipeline = compile(device, &shader::of_cases(test, cases, Specialization::Pipeline))?;
    let layout = Layout::new(&test.results, cases.len());
    let (groups, input) = match test.source.is_folded() {
        true => (1, Vec::new()),
        false => (layout.rows / WORKGROUP, Layout::new(&test.operands, cases.len()).write(&cases.columns)),
    };
    // SAFETY: the shader was made for these layouts, and has an invocation for each of their rows.
    let output = watched(|| unsafe { device.run(&pipeline, groups as u32, &input, layout.size) })?;
    scorer.score(&cases.lanes(test), &layout.read(output, 0..cases.len()))
}

fn count_out(
    device: &mut Device,
    pipeline: &Pipeline,
    test: &Test,
    starts: impl Iterator<Item = u64>,
    scorer: &mut Scorer,
) -> Result<(), RunError> {
    let layout = Layout::new(&test.reshaped(1).results, DISPATCH);
    let mut operands: Vec<_> = test.operands.iter().map(|ty| Lanes::zeroed(ty.scalar(), BLOCK)).collect();
    operands[1..].iter_mut().for_each(|second| second.count_from(0, 0));
    for start in starts {
        let (groups, input) = ((DISPATCH / 4 / WORKGROUP) as u32, (start as u32).to_le_bytes());
        // SAFETY: the shader reads one word, and each invocation writes four rows of the layout.
        let output = watched(|| unsafe { device.run(pipeline, groups, &input, layout.size) })?;
        for first in (0..DISPATCH).step_by(BLOCK) {
            // A second operand runs through the same values in every block.
            operands[0].count_from(start as u32 + first as u32, 32 - test.operands[0].scalar().width());
            scorer.score(&operands, &layout.read(output, first..first + BLOCK))?;
        }
    }
    Ok(())
}
