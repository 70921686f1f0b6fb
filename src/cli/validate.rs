//! `floatfold validate`

use std::num::NonZero;
use std::path::PathBuf;
use std::process::ExitCode;
use std::str::FromStr;
use std::time::Duration;
use std::{env, thread};

use anyhow::{Context, ensure};
use clap::Args;
use floatfold::allowed::Specials;
use floatfold::device::{Device, Offer};
use floatfold::job::Shard;
use floatfold::validate::{self, Plan, Selection, Settings, Source, Target, Test};
use floatfold::{Denorm, Op, Rounding, Type, Value};
use serde::{Deserialize, Serialize};

use crate::files::write;
use crate::report::ReportOptions;
use crate::sharding::{Sharding, attribution, producers, progress_bar};

/// Test a Vulkan device, or another compiler's folding, against what Vulkan allows
#[derive(Args)]
#[command(after_help = "Examples:
  floatfold validate --report driver.html
  floatfold validate --op Log --type f32 --exhaustive
  floatfold validate --baseline known-failures.txt --junit results.xml
  floatfold validate -- spirv-opt -O {in} -o {out}")]
pub struct Validate {
    /// The device's number in the Vulkan loader's list
    #[arg(long, value_name = "N", default_value_t = 0, conflicts_with = "command")]
    device: usize,
    /// Judge this command's folding instead of a device. {in} and {out} stand for the modules; without
    /// them it reads standard input or writes standard output
    #[arg(last = true, conflicts_with = "merge")]
    command: Vec<String>,
    /// Round the ends of allowed ranges outward, as the Vulkan CTS does
    #[arg(long, conflicts_with = "merge")]
    cts: bool,
    /// The seed of the random inputs
    #[arg(long, default_value_t = 0, conflicts_with = "merge")]
    seed: u64,
    /// How long the driver or command may take over one shader before that counts as a hang
    #[arg(long, value_name = "SECONDS", default_value = "60")]
    timeout: NonZero<u32>,
    /// The number of processes at a time [default: one for each core]
    #[arg(long, short, value_name = "N")]
    jobs: Option<NonZero<usize>>,
    /// Serve the process that started this one
    #[arg(long, hide = true)]
    worker: bool,
    #[command(flatten)]
    choice: Choice,
    #[command(flatten)]
    single: Single,
    #[command(flatten)]
    reports: ReportOptions,
    #[command(flatten)]
    sharding: Sharding,
}

#[derive(Args)]
#[command(next_help_heading = "Choosing tests")]
#[group(id = "choice", multiple = true, conflicts_with = "merge")]
struct Choice {
    /// Test only this opcode; may be repeated
    #[arg(long, value_delimiter = ',')]
    op: Vec<Op>,
    /// The first operand's type: f16, or one shape such as f16x2
    #[arg(long = "type", value_name = "TYPE")]
    ty: Option<Type>,
    /// The result's type
    #[arg(long, value_name = "TYPE")]
    to: Option<Type>,
    /// The rounding mode to declare: rte, rtz or none [default: each that the device offers]
    #[arg(long, value_name = "MODE", value_delimiter = ',', value_parser = vulkan_rounding)]
    round: Vec<Declared<Rounding>>,
    /// The denorm mode to declare: preserve, flush or none [default: each that the device offers]
    #[arg(long, value_name = "MODE", value_delimiter = ',')]
    denorm: Vec<Declared<Denorm>>,
    /// What NaN, infinity and -0 are owed: any, preserve or strict [default: the strictest on offer]
    #[arg(long, value_name = "LEVEL")]
    specials: Option<Specials>,
    /// Where operands come from: buffer, constant, spec or exhaustive [default: the first three]
    #[arg(long, value_delimiter = ',')]
    source: Vec<Source>,
    /// Also run all 2^32 inputs of binary f16 and unary f32 opcodes
    #[arg(long, conflicts_with = "command")]
    exhaustive: bool,
}

#[derive(Args)]
#[command(next_help_heading = "Reproducing a finding")]
struct Single {
    /// Run the one test with this name
    #[arg(long, value_name = "NAME", conflicts_with_all = ["choice", "merge"])]
    test: Option<Test>,
    /// Run it on these operands alone, separated by spaces
    #[arg(long, value_name = "OPERANDS", requires = "test", allow_hyphen_values = true)]
    case: Option<String>,
    /// Write its shader to a file
    #[arg(long, value_name = "FILE.spv", requires = "test")]
    save_module: Option<PathBuf>,
}

/// A mode, or `none`.
#[derive(Clone, Copy)]
struct Declared<T>(Option<T>);

impl<T: FromStr<Err: std::fmt::Display>> FromStr for Declared<T> {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let mode = (!name.eq_ignore_ascii_case("none")).then(|| name.parse());
        mode.transpose().map(Self).map_err(|error| format!("{error} or `none`"))
    }
}

fn vulkan_rounding(name: &str) -> Result<Declared<Rounding>, &'static str> {
    let declared =
        name.parse().ok().filter(|Declared(mode)| !matches!(mode, Some(Rounding::Rtp | Rounding::Rtn)));
    declared.ok_or("a Vulkan shader can declare `rte`, `rtz` or `none`")
}

/// What decides a run's results, and so must agree among its shards.
#[derive(Clone, Serialize, Deserialize)]
struct Job {
    selection: Selection,
    test: Option<Test>,
    case: Option<String>,
    /// The device, unless there is a command.
    offer: Option<Offer>,
    command: Vec<String>,
    cts: bool,
}

impl PartialEq for Job {
    /// Whether the same was asked of the same device. What else is known of the device depends on the version.
    fn eq(&self, other: &Self) -> bool {
        let asked = |Self { selection, test, case, offer, command, cts, .. }: &Self| {
            serde_json::json!([selection, test, case, offer.as_ref().map(|offer| &offer.name), command, cts])
        };
        asked(self) == asked(other)
    }
}

impl Validate {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        if self.worker {
            validate::serve(self.device)?;
            return Ok(ExitCode::SUCCESS);
        }
        self.reports
            .check(self.sharding.journal.iter().chain(&self.single.save_module), &self.sharding.merge)?;
        let (job, plan, journal) = self.sharding.start(|| self.job(), Job::plan, None)?;
        let is_split = journal.shard() != Shard::WHOLE
            && plan.units.iter().any(|unit| unit.test().source() == Source::Exhaustive);
        ensure!(
            !(is_split && self.reports.update_baseline),
            "a shard sees only part of an exhaustive test: give --update-baseline to --merge instead"
        );
        if let Some((path, unit)) = self.single.save_module.as_ref().zip(plan.units.first()) {
            write(path, bytemuck::cast_slice::<_, u8>(&unit.module()?))?;
        }

        let command = shlex::try_join(job.command.iter().map(String::as_str))?;
        let device = format!("--device={}", self.device);
        let (target, tail) = if let [program, arguments @ ..] = &job.command[..] {
            (
                Target::Compiler { program: program.into(), arguments: arguments.to_vec() },
                format!(" -- {command}"),
            )
        } else {
            let tail = if self.device == 0 { String::new() } else { format!(" {device}") };
            let arguments = vec!["validate".into(), "--worker".into(), device];
            (Target::Device { program: env::current_exe()?.into(), arguments }, tail)
        };
        let settings = Settings {
            like_cts: job.cts,
            maintenance8: job.offer.as_ref().is_none_or(|offer| offer.features.contains("maintenance8")),
            // A page may be made later, when the journals are merged.
            plots: self.reports.report.is_some() || self.sharding.journal.is_some(),
            timeout: Duration::from_secs(self.timeout.get().into()),
            command_tail: if job.cts { format!(" --cts{tail}") } else { tail },
        };

        let pending = journal.pending();
        let bar = progress_bar(pending.len() as u64);
        let jobs = self.jobs.or(thread::available_parallelism().ok()).map_or(1, NonZero::get);
        plan.run(&pending, &target, &settings, jobs, |index, outcome| {
            bar.set_message(plan.units[index].test().to_string());
            bar.inc(1);
            anyhow::Ok(journal.record(index, outcome)?)
        })?;
        bar.finish_and_clear();

        let mut subject = job.offer.map_or(command, |offer| offer.name);
        if journal.shard() != Shard::WHOLE {
            subject += &format!(", shard {}", journal.shard());
        }
        subject.extend(attribution(&producers(&journal, None), None).map(|whose| format!(", {whose}")));
        self.reports.finish(plan.report_on(subject, journal))
    }

    fn job(&self) -> anyhow::Result<Job> {
        let device = self.command.is_empty().then(|| Device::open(self.device)).transpose()?;
        Ok(Job {
            selection: self.choice.selection(self.seed, device.is_some()),
            test: self.single.test.clone(),
            case: self.single.case.clone(),
            offer: device.map(|device| device.offer().clone()),
            command: self.command.clone(),
            cts: self.cts,
        })
    }
}

impl Job {
    fn plan(&self) -> anyhow::Result<Plan> {
        let offer = self.offer.as_ref();
        let plan = match (&self.test, &self.case) {
            (Some(test), Some(case)) => Plan::of_case(test.clone(), &read_case(test, case)?, offer),
            (Some(test), None) => Plan::of_test(test.clone(), self.selection.seed, offer),
            (None, _) => self.selection.plan(offer),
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

impl Choice {
    fn selection(&self, seed: u64, has_device: bool) -> Selection {
        let mut sources = self.source.clone();
        if sources.is_empty() {
            sources.extend(
                [Source::Constant, Source::Spec].into_iter().chain(has_device.then_some(Source::Buffer)),
            );
        }
        sources.extend(self.exhaustive.then_some(Source::Exhaustive));
        Selection {
            ops: self.op.clone(),
            ty: self.ty,
            to: self.to,
            rounding: self.round.iter().map(|declared| declared.0).collect(),
            denorm: self.denorm.iter().map(|declared| declared.0).collect(),
            specials: self.specials,
            sources,
            seed,
        }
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
