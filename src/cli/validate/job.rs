//! What a run of `floatfold validate` was asked to do, as its journal stores it.

use anyhow::{Context, ensure};
use floatfold::Value;
use floatfold::device::DeviceFeatures;
use floatfold::report::DeviceIdentity;
use floatfold::validate::{Plan, Selection, Source, Target, Test};
use serde::{Deserialize, Serialize};

use super::quote;
use crate::devices;

/// What decides a run's results, and so must agree among its shards.
#[derive(Clone, Serialize, Deserialize)]
pub struct Job {
    pub selection: Selection,
    pub test: Option<Test>,
    pub case: Option<String>,
    /// The device, unless there is a command.
    #[serde(rename = "offer")]
    pub device: Option<DeviceFeatures>,
    /// Absent from the journals of 0.1.0.
    pub identity: Option<DeviceIdentity>,
    /// The device's number, and whether it is the default. Another machine may number it otherwise.
    #[serde(skip)]
    pub place: (usize, bool),
    pub command: Vec<String>,
    pub cts: bool,
    pub findings: Option<usize>,
}

impl PartialEq for Job {
    /// Whether the same was asked of the same device. What else is known of the device depends on the version.
    fn eq(&self, other: &Self) -> bool {
        let asked = |Self { selection, test, case, device, command, cts, .. }: &Self| {
            serde_json::json!([
                selection,
                test,
                case,
                device.as_ref().map(|device| &device.name),
                command,
                cts
            ])
        };
        asked(self) == asked(other)
    }
}

impl Job {
    /// What runs the tests, and how a command that reproduces a finding names it.
    pub fn target(&self) -> anyhow::Result<(Target, String)> {
        if let [program, arguments @ ..] = &self.command[..] {
            let target = Target::Compiler { program: program.into(), arguments: arguments.to_vec() };
            return Ok((target, format!(" -- {}", quote(&self.command))));
        }
        let ((number, is_default), name) = (self.place, self.device.clone().unwrap_or_default().name);
        let option = if is_default { String::new() } else { format!(" --device={number}") };
        Ok((Target::Device { worker: devices::worker()?, number, name }, option))
    }

    pub fn plan(&self) -> anyhow::Result<Plan> {
        let device = self.device.as_ref();
        let plan = match (&self.test, &self.case) {
            (Some(test), Some(case)) => Plan::of_case(test.clone(), &read_case(test, case)?, device),
            (Some(test), None) => Plan::of_test(test.clone(), self.selection.seed, device),
            (None, _) => self.selection.plan(device),
        };
        let is_all_skipped = plan.units.is_empty() && !plan.skipped.is_empty();
        let has_exhaustive = plan.units.iter().any(|unit| unit.test().source() == Source::Exhaustive);
        ensure!(
            is_all_skipped || has_exhaustive || !self.selection.sources.contains(&Source::Exhaustive),
            "an exhaustive test needs a float opcode with 32 bits of input: binary f16 or unary f32"
        );
        ensure!(
            is_all_skipped || !plan.units.is_empty(),
            "no test has these types; `floatfold ops OP` lists an opcode's"
        );
        Ok(plan)
    }
}

fn read_case(test: &Test, case: &str) -> anyhow::Result<Vec<Value>> {
    let (texts, types) = (Vec::from_iter(case.split_whitespace()), test.operands());
    ensure!(
        texts.len() == types.len(),
        "--case has {} operands, and {} takes {}",
        texts.len(),
        test.op(),
        types.len()
    );
    let read = |(text, &ty)| {
        let value = Value::parse(text, ty)?;
        value.bits()?;
        anyhow::Ok(value)
    };
    texts.into_iter().zip(types).map(read).collect::<Result<_, _>>().context("--case")
}
