//! `floatfold validate`

mod job;
mod shader;

use std::collections::BTreeMap;
use std::num::NonZero;
use std::path::PathBuf;
use std::process::ExitCode;
use std::str::FromStr;
use std::time::Duration;
use std::{env, thread};

use anyhow::ensure;
use clap::Args;
use floatfold::allowed::Specials;
use floatfold::device::PhysicalDevice;
use floatfold::job::{Journal, Shard};
use floatfold::report::{EXAMPLES, Origin, Outcome};
use floatfold::validate::{self, Plan, Selection, Settings, Source, Test};
use floatfold::{Denorm, Op, Rounding, Type};

use self::job::Job;
use crate::devices;
use crate::files::write;
use crate::report::ReportOptions;
use crate::run::{DispatchOptions, Keyed, ShaderOptions};
use crate::sharding::{Sharding, attribution, producers, progress_bar};

/// Test a Vulkan device, or another compiler's folding, against what Vulkan allows
#[derive(Args)]
#[command(mut_group("dispatch", |group| group.requires("shader")))]
#[command(mut_group("shader_options", |group| group.requires("shader")))]
#[command(after_help = "Examples:
  floatfold validate --report driver.html
  floatfold validate --list-devices
  floatfold validate --op Log --type f32 --exhaustive
  floatfold validate --baseline known-failures.txt --junit results.xml
  floatfold validate --shader gelu.spv --buffer 0=x.npy --buffer 1=zero:4096 --groups 128
  floatfold validate -- spirv-opt -O {in} -o {out}")]
pub struct Validate {
    /// The device's number in --list-devices [default: a discrete GPU, another GPU, or else a CPU]
    #[arg(long, value_name = "N", conflicts_with = "command")]
    device: Option<usize>,
    /// List the Vulkan devices, and test none
    #[arg(long, conflicts_with_all = ["command", "device", "choice", "test", "merge"])]
    list_devices: bool,
    /// Judge this command's folding instead of a device. {in} and {out} stand for the modules; without
    /// them it reads standard input or writes standard output
    #[arg(last = true, conflicts_with = "merge")]
    command: Vec<String>,
    /// Run this compute shader of your own, and judge what it leaves in its buffers
    #[arg(long, value_name = "SHADER", conflicts_with_all = [
        "command", "list_devices", "seed", "jobs", "op", "ty", "to", "round", "denorm", "relaxed", "source", "exhaustive",
        "test", "shard", "journal", "merge",
    ])]
    shader: Option<PathBuf>,
    /// Write what the device left in a buffer of that shader
    #[arg(long, value_name = "BINDING=FILE", requires = "shader")]
    save: Vec<Keyed>,
    /// Round the ends of allowed ranges outward, as the Vulkan CTS does
    #[arg(long, conflicts_with = "merge")]
    cts: bool,
    /// The seed of the random inputs
    #[arg(long, default_value_t = 0, conflicts_with = "merge")]
    seed: u64,
    /// How long the driver or command may take over one call before that counts as a hang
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
    #[command(flatten)]
    shader_options: ShaderOptions,
    #[command(flatten)]
    dispatch: DispatchOptions,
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
    /// Which instructions preserve NaN, infinity and -0: any, preserve or strict [default: the strictest supported]
    #[arg(long, value_name = "LEVEL")]
    specials: Option<Specials>,
    /// Whether to decorate the instruction with RelaxedPrecision: true or false [default: both, on a device]
    #[arg(long, value_name = "BOOL", num_args = 0..=1, default_missing_value = "true")]
    relaxed: Option<bool>,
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
    /// Describe so many rejections and deviations of each test, or `all` [default: 3, and the first of
    /// each opcode in the summary]
    #[arg(long, value_name = "N", value_parser = count_or_all, conflicts_with = "merge")]
    findings: Option<usize>,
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

fn count_or_all(text: &str) -> Result<usize, &'static str> {
    let count = text.parse().map(NonZero::get).map_err(|_| "expected a positive number or `all`");
    if text.eq_ignore_ascii_case("all") { Ok(usize::MAX) } else { count }
}

impl Validate {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        if self.worker {
            validate::serve()?;
            return Ok(ExitCode::SUCCESS);
        }
        if self.list_devices {
            devices::list(self.timeout(), self.reports.json)?;
            return Ok(ExitCode::SUCCESS);
        }
        if let Some(module) = &self.shader {
            return self.shader(module);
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
            write(path, bytemuck::cast_slice::<_, u8>(&unit.module(job.device.as_ref())?))?;
        }

        let unfinished = self.run_units(&job, &plan, &journal)?;

        let mut subject = job.device.map_or_else(|| quote(&job.command), |device| device.name);
        if journal.shard() != Shard::WHOLE {
            subject += &format!(", shard {}", journal.shard());
        }
        subject.extend(attribution(&producers(&journal, None), None).map(|whose| format!(", {whose}")));
        let mut report = plan.report(subject, journal);
        report.origin = Some(Origin::now(command_line(), job.identity));
        report.unfinished = plan.unfinished(unfinished);
        report.lists_every_finding = job.findings.is_some();
        report.keep_findings(job.findings.unwrap_or(EXAMPLES));
        self.reports.finish(report)
    }

    /// Runs the units that the journal lacks. Returns why those that it still lacks gave no result.
    fn run_units(
        &self,
        job: &Job,
        plan: &Plan,
        journal: &Journal<Outcome>,
    ) -> anyhow::Result<BTreeMap<usize, String>> {
        let (target, tail) = job.target()?;
        let settings = Settings {
            like_cts: job.cts,
            maintenance8: job.device.as_ref().is_none_or(|device| device.has("maintenance8")),
            findings: job.findings.unwrap_or(EXAMPLES),
            // A page may be made later, when the journals are merged.
            plots: self.reports.report.is_some() || self.sharding.journal.is_some(),
            timeout: self.timeout(),
            command_tail: if job.cts { format!(" --cts{tail}") } else { tail },
        };
        let (pending, mut reasons) = (journal.pending(), BTreeMap::new());
        let bar = progress_bar(pending.len() as u64);
        let jobs = self.jobs.or(thread::available_parallelism().ok()).map_or(1, NonZero::get);
        let ended = plan.run(&pending, &target, &settings, jobs, |index, outcome| {
            bar.set_message(plan.units[index].test().to_string());
            bar.inc(1);
            match outcome {
                Ok(outcome) => journal.record(index, outcome)?,
                Err(why) => _ = reasons.insert(index, why),
            }
            anyhow::Ok(())
        });
        bar.finish_and_clear();
        if let Err(error) = ended {
            let left = journal.pending();
            // A command that cannot even start leaves nothing to report.
            if job.device.is_none() && left.len() == pending.len() {
                return Err(error);
            }
            for index in left {
                reasons.entry(index).or_insert_with(|| format!("{error:#}"));
            }
        }
        Ok(reasons)
    }

    fn timeout(&self) -> Duration {
        Duration::from_secs(self.timeout.get().into())
    }

    fn job(&self) -> anyhow::Result<Job> {
        let mut job = Job {
            selection: self.choice.selection(self.seed, self.command.is_empty()),
            test: self.single.test.clone(),
            case: self.single.case.clone(),
            device: None,
            identity: None,
            place: (0, true),
            command: self.command.clone(),
            cts: self.cts,
            findings: self.single.findings,
        };
        if self.command.is_empty() {
            let all = devices::worker()?.devices(self.timeout())?;
            let device = PhysicalDevice::choose(&all, self.device)?;
            job.place = (device.number, PhysicalDevice::choose(&all, None)? == device);
            (job.device, job.identity) = (Some(device.features.clone()), Some(device.identity.clone()));
        }
        Ok(job)
    }
}

pub fn command_line() -> String {
    let arguments = Vec::from_iter(env::args_os().skip(1).map(|word| word.to_string_lossy().into_owned()));
    format!("floatfold {}", quote(&arguments))
}

/// Words as a shell reads them back. Arguments never hold the one byte that it cannot.
fn quote(words: &[String]) -> String {
    shlex::try_join(words.iter().map(String::as_str)).unwrap_or_default()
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
            relaxed: self.relaxed,
            sources,
            seed,
        }
    }
}
