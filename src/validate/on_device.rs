//! Running units on an open device.

use std::mem::ManuallyDrop;

use super::{
    RunError, Settings, Source, Test, Unit,
    cases::{Cases, PARTS},
    layout::{Layout, WORKGROUP},
    scorer::Scorer,
    shader::{self, DISPATCH, Shader, Specialization},
    unit::Inputs,
    worker::{save_progress, watched},
};
use crate::{
    check::lanes::Lanes,
    device::{Device, DeviceError, Pipeline},
    number::Undefined,
    report::Outcome,
};

/// The inputs that are judged at once: few enough to stay in cache, and one period of an f16 operand.
const BLOCK: usize = 1 << 16;

const RUNNING: &str = "running the shader";

/// A pipeline that only a watched call destroys. After an error it is left to the end of the process.
type Watched = ManuallyDrop<Pipeline>;

/// A worker's device.
pub(super) struct Session {
    pub device: Device,
    /// The pipelines of exhaustive tests, which all their parts use. They are few and never destroyed,
    /// since a fault in doing so would be blamed on another test.
    kept: Vec<(Test, Watched)>,
}

impl Session {
    pub fn new(device: Device) -> Self {
        Self { device, kept: Vec::new() }
    }

    pub fn run(&mut self, unit: &Unit, settings: &Settings) -> Result<Outcome, RunError> {
        let (Self { device, kept }, test) = (self, &unit.test);
        if let Some(lack) = test.lack(Some(device.features())) {
            return Err(RunError::Incomplete(format!("once opened, {lack}")));
        }
        let mut scorer = Scorer::new(test, settings)?;
        let Inputs::Part(part) = unit.inputs else {
            run_cases(device, test, &unit.cases()?, &mut scorer)?;
            return Ok(scorer.outcome);
        };
        let size = (1 << 32) / u64::from(PARTS);
        let starts = (u64::from(part) * size..).step_by(DISPATCH).take(size as usize / DISPATCH);
        if !test.op.undefined_cases().any(Undefined::is_behaviour) {
            if kept.last().is_none_or(|(last, _)| last != test) {
                kept.push((
                    test.clone(),
                    compile(device, &shader::exhaustive(test, Some(device.features())))?,
                ));
            }
            count_out(device, &kept[kept.len() - 1].1, test, starts, &mut scorer)?;
            return Ok(scorer.outcome);
        }
        // Some inputs must not run at all, so the host picks the others.
        let scalar = Test { source: Source::Buffer, ..test.reshaped(1) };
        for start in starts {
            let mut cases = Cases::counted(test, start..start + DISPATCH as u64);
            scorer.outcome.tally.unconstrained += cases.drop_undefined_behaviour(&scalar)? as u64;
            run_cases(device, &scalar, &cases, &mut scorer)?;
        }
        Ok(scorer.outcome)
    }
}

fn compile(device: &Device, shader: &Shader) -> Result<Watched, DeviceError> {
    // SAFETY: the shaders are valid, and `Session::run` has checked that the device meets their needs.
    let compile = || unsafe { device.compile(&shader.module, &shader.specializations) };
    watched("creating the pipeline", compile).map(ManuallyDrop::new)
}

fn run_cases(device: &mut Device, test: &Test, cases: &Cases, scorer: &mut Scorer) -> Result<(), RunError> {
    if cases.len() == 0 {
        return Ok(());
    }
    let pipeline =
        compile(device, &shader::of_cases(test, cases, Specialization::Pipeline, Some(device.features())))?;
    let layout = Layout::new(&test.results, cases.len());
    let (groups, input) = match test.source.is_folded() {
        true => (1, Vec::new()),
        false => (layout.rows / WORKGROUP, Layout::new(&test.operands, cases.len()).write(&cases.columns)),
    };
    // SAFETY: the shader was made for these layouts, and has an invocation for each of their rows.
    let output = watched(RUNNING, || unsafe { device.run(&pipeline, groups as u32, &input, layout.size) })?;
    scorer.score(&cases.lanes(test), &layout.read(output, 0..cases.len()))?;
    save_progress(&mut scorer.outcome);
    watched("destroying the pipeline", || drop(ManuallyDrop::into_inner(pipeline)));
    Ok(())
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
    // A second operand runs through the same values in every block.
    operands[1..].iter_mut().for_each(|second| second.count_from(0, 0));
    let shift = 32 - test.operands[0].scalar().width();
    let (blocks, mut input) = ((0..DISPATCH).step_by(BLOCK), Vec::new());
    for start in starts.map(|start| start as u32) {
        input.clear();
        if shader::loads_exhaustive_operands(test) {
            for first in blocks.clone() {
                operands[0].count_from(start + first as u32, shift);
                input.extend_from_slice(operands[0].bytes());
            }
            for second in &operands[1..] {
                blocks.clone().for_each(|_| input.extend_from_slice(second.bytes()));
            }
        } else {
            input.extend(start.to_le_bytes());
        }
        let groups = (DISPATCH / 4 / WORKGROUP) as u32;
        // SAFETY: the input is what the shader reads, and each invocation writes four rows of the layout.
        let output = watched(RUNNING, || unsafe { device.run(pipeline, groups, &input, layout.size) })?;
        for first in blocks.clone() {
            operands[0].count_from(start + first as u32, shift);
            scorer.score(&operands, &layout.read(output, first..first + BLOCK))?;
        }
        save_progress(&mut scorer.outcome);
    }
    Ok(())
}
