//! A piece of work that one process runs alone.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{
    RunError, Source, Test,
    cases::{Cases, PARTS},
    shader::{self, Specialization},
};
use crate::device::DeviceFeatures;
use crate::report::{Fault, FaultKind, Outcome};

/// A test and the inputs to run it on.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Unit {
    pub(super) test: Test,
    pub(super) inputs: Inputs,
}

/// Which inputs a unit runs.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Inputs {
    /// Listed values, and random ones from this seed.
    Sample(u64),
    /// One case: the bits of each component of the operands.
    Given(Vec<u64>),
    /// A slice of an exhaustive test.
    Part(u32),
}

/// How units run and are judged.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Settings {
    /// Whether to round the ends of allowed ranges outward, as the Vulkan CTS does.
    pub like_cts: bool,
    /// Whether the feature of that name is on, which defines remainders of negative integers.
    pub maintenance8: bool,
    /// The most rejections, and the most deviations, that a test describes.
    pub findings: usize,
    /// Whether to gather the errors for the page's plots.
    pub plots: bool,
    /// How long one call of the driver or compiler may take.
    pub timeout: Duration,
    /// What a command that reproduces a finding ends with, quoted for a shell.
    pub command_tail: String,
}

impl Settings {
    /// The command that runs a test with these arguments.
    pub(super) fn command(&self, test: &Test, arguments: &str) -> String {
        format!("floatfold validate --test '{test}'{arguments}{}", self.command_tail)
    }
}

impl Unit {
    /// Its test.
    pub fn test(&self) -> &Test {
        &self.test
    }

    /// The module that it runs on a device with these features, or through a compiler if there is none, with
    /// the values of specialization constants as their defaults.
    ///
    /// # Errors
    /// If its one case is undefined behaviour.
    pub fn module(&self, device: Option<&DeviceFeatures>) -> Result<Vec<u32>, RunError> {
        let shader = match self.test.source {
            Source::Exhaustive => shader::exhaustive(&self.test, device),
            _ => shader::of_cases(&self.test, &self.cases()?, Specialization::Default, device),
        };
        Ok(shader.module)
    }

    /// Its cases, without those that would void the results of all.
    pub(super) fn cases(&self) -> Result<Cases, RunError> {
        let cases = match &self.inputs {
            Inputs::Given(components) => {
                let mut case = Cases::given(&self.test, components);
                case.drop_undefined_behaviour(&self.test)?;
                case
            }
            Inputs::Sample(seed) => Cases::sample(&self.test, *seed)?,
            Inputs::Part(_) => Cases::sample(&self.test, 0)?,
        };
        if cases.len() == 0 { Err(RunError::UndefinedBehaviour) } else { Ok(cases) }
    }

    pub(super) fn fault(&self, kind: FaultKind, message: String, settings: &Settings) -> Outcome {
        let mut arguments = match &self.inputs {
            Inputs::Sample(0) => String::new(),
            Inputs::Part(part) => format!(" --shard {}/{PARTS}", part + 1),
            Inputs::Sample(seed) => format!(" --seed {seed}"),
            Inputs::Given(components) => self.test.case_argument(components),
        };
        if kind == FaultKind::Hang {
            arguments += &format!(" --timeout {}", settings.timeout.as_secs().max(1));
        }
        let reproduce = settings.command(&self.test, &arguments);
        Outcome { fault: Some(Fault { kind, message, reproduce }), ..Outcome::default() }
    }
}

impl Test {
    /// The `--case` option for these components of the operands.
    pub(super) fn case_argument(&self, components: &[u64]) -> String {
        let mut components = components.iter();
        let operands = self.operands.iter().map(|ty| {
            let parts = components.by_ref().take(ty.components()).map(|&bits| ty.scalar().hex(bits));
            parts.collect::<Vec<_>>().join(",")
        });
        format!(" --case '{}'", operands.collect::<Vec<_>>().join(" "))
    }
}
