//! `floatfold audit`

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, bail};
use clap::{ArgGroup, Args};
use floatfold::report::Origin;
use floatfold::sweep::audit::{Audit, Coverage, Domain, Error, Job, Options, Report};
use floatfold::{Denorm, Rounding, Type, run};

use crate::files::{check_outputs, check_writable, first_error, write};
use crate::options::{ForType, Judging, declarations};
use crate::output::{finding, point_at, print, say};
use crate::run::{Relaxed, ShaderOptions, read_module};
use crate::sharding::{Sharding, attribution, producers, progress_bar};

/// Try a function on every input: where may a driver break it, and how large is its error?
#[derive(Args)]
#[command(group(ArgGroup::new("subject").required(true).args(["op", "shader", "merge"])))]
#[command(mut_arg("op", |op| op.conflicts_with_all(["spec", "entry", "max_steps"])))]
#[command(mut_arg("merge", |merge| merge.conflicts_with_all([
    "function", "result", "domain", "against", "abs_tolerance", "ty", "to", "sampled", "exhaustive", "round", "denorm", "specials", "cts",
    "maintenance8", "saturate", "precise", "relaxed", "spec", "entry", "max_steps",
])))]
#[command(
    after_help = "A hazard is a finite input with a representable true result, on which a conforming driver may give NaN,
infinity or anything. An undefined result is one too. A hazard, or an error past --max-ulp, is a finding.

Examples:
  floatfold audit --op 'Log(FAdd(1, Exp(x)))' --type f16
  floatfold audit --shader gelu.spv --function gelu --domain -100..100 --report gelu.html
  floatfold audit --op 'FMul(x, FSub(1, FMul(FMul(x, x), 0.16605)))' --domain -0.5..0.5 --against 'Sin(x)' --max-ulp 8"
)]
pub struct AuditCommand {
    /// An opcode or a formula
    #[arg(long, value_name = "OPCODE|FORMULA")]
    op: Option<String>,
    /// The module that has the function, or - for standard input
    #[arg(long, value_name = "SHADER", requires = "function")]
    shader: Option<PathBuf>,
    /// The function, by its debug name or as %ID
    #[arg(long, value_name = "NAME", conflicts_with = "op")]
    function: Option<String>,
    /// Audit only this result: a parameter that the function writes, or `result`; may be repeated
    #[arg(long, value_name = "NAME")]
    result: Vec<String>,
    /// The values of a variable, with both ends, or one value; in the variables' order or by name
    /// [default: every finite value]
    #[arg(long, value_name = "[NAME=]LO..HI", allow_hyphen_values = true)]
    domain: Vec<Domain>,
    /// A formula whose value in real arithmetic is the true result [default: the code itself]
    #[arg(long, value_name = "FORMULA")]
    against: Option<String>,
    /// Fail if the reference's error is past this many ULP
    #[arg(long, value_name = "N", value_parser = limit, allow_negative_numbers = true)]
    max_ulp: Option<f64>,
    /// Count a result that is no further than this from the true one as having no error
    #[arg(long, value_name = "DISTANCE", value_parser = limit, allow_negative_numbers = true)]
    abs_tolerance: Option<f64>,
    /// The type of a formula's variables, or of an opcode's first operand [default: f32]
    #[arg(long = "type", value_name = "TYPE", conflicts_with = "shader")]
    ty: Option<Type>,
    /// The result type of a conversion
    #[arg(long, value_name = "TYPE", conflicts_with = "shader")]
    to: Option<Type>,
    /// Try only a sample, even if the domain has no more than 2^32 inputs
    #[arg(long)]
    sampled: bool,
    /// Try every input, even if the domain has more than 2^32; it may have up to 2^48
    #[arg(long, conflicts_with = "sampled")]
    exhaustive: bool,
    /// The declared rounding mode, rte, rtz, rtp or rtn, for one float type or for all, in place of the shader's
    #[arg(long, value_name = "[TYPE=]MODE", value_delimiter = ',')]
    round: Vec<ForType<Rounding>>,
    /// The declared denorm mode, preserve or flush, for one float type or for all, in place of the shader's
    #[arg(long, value_name = "[TYPE=]MODE", value_delimiter = ',')]
    denorm: Vec<ForType<Denorm>>,
    #[command(flatten)]
    judging: Judging,
    /// Take each call in a formula as decorated NoContraction
    #[arg(long, conflicts_with = "shader")]
    precise: bool,
    /// The type in which the reference computes instructions with RelaxedPrecision
    #[arg(long, value_name = "TYPE", default_value = "f32", ignore_case = true, conflicts_with = "op")]
    relaxed: Relaxed,
    #[command(flatten)]
    shader_options: ShaderOptions,
    /// Print JSON instead of the summary
    #[arg(long, help_heading = "Reports")]
    json: bool,
    /// Write JUnit XML
    #[arg(long, value_name = "FILE.xml", help_heading = "Reports")]
    junit: Option<PathBuf>,
    /// Write a page that plots errors and hazards against the input
    #[arg(long, value_name = "FILE.html", help_heading = "Reports")]
    report: Option<PathBuf>,
    #[command(flatten)]
    sharding: Sharding,
}

fn limit(text: &str) -> Result<f64, &'static str> {
    text.trim()
        .parse()
        .ok()
        .filter(|ulp| (0.0..f64::INFINITY).contains(ulp))
        .ok_or("it is not a number from 0 up")
}

impl AuditCommand {
    fn compile(&self) -> Result<Audit> {
        let run = run::Options {
            declare: declarations(&self.round, &self.denorm)?,
            relaxed_f16: matches!(self.relaxed, Relaxed::F16),
            ..self.shader_options.options(None)
        };
        let coverage = match (self.sampled, self.exhaustive) {
            (true, _) => Coverage::Sampled,
            (_, true) => Coverage::Exhaustive,
            _ => Coverage::Auto,
        };
        let options = Options {
            ty: self.ty.unwrap_or(Options::default().ty),
            to: self.to,
            domains: self.domain.clone(),
            results: self.result.clone(),
            against: self.against.clone(),
            abs_tolerance: self.abs_tolerance.unwrap_or_default(),
            coverage,
            precise: self.precise,
            saturate: self.judging.saturate,
            assumptions: self.judging.assumptions(),
            run,
        };
        let text = self.op.as_deref().unwrap_or_default();
        let audit = match self.shader.as_ref().zip(self.function.as_ref()) {
            Some((path, function)) => Audit::function(&read_module(path)?, function, &options),
            None => Audit::formula(text, &options),
        };
        audit.map_err(|error| match error {
            Error::Formula(error) => point_at("", text, &error),
            Error::Against(error) => {
                point_at("--against, ", self.against.as_deref().unwrap_or_default(), &error)
            }
            other => other.into(),
        })
    }

    pub fn run(self) -> Result<ExitCode> {
        let outputs = || self.junit.iter().chain(&self.report);
        check_outputs(
            outputs().chain(&self.sharding.journal),
            self.shader.iter().chain(&self.sharding.merge),
        )?;
        check_writable(outputs())?;

        let mut audit = None;
        let describe = || Ok(audit.insert(self.compile()?).job().clone());
        let (_, job, journal) =
            self.sharding.start(describe, |job: &Job| Ok(job.clone().checked()?), None)?;
        if let Some(audit) = audit {
            let bar = progress_bar(job.inputs_of(&journal.pending()));
            audit.run(&journal, |inputs| bar.inc(inputs))?;
        }
        attribution(&producers(&journal, None), None).into_iter().for_each(say);
        let mut report = Report::new(&job, journal, self.max_ulp)?;
        report.origin = Some(Origin::now(crate::validate::command_line(), None));

        let text = if self.json { serde_json::to_string(&report.json())? } else { report.to_string() };
        first_error([
            self.junit.iter().try_for_each(|path| write(path, report.junit().to_string())),
            self.report.iter().try_for_each(|path| write(path, report.html().to_string())),
            print(text.trim_end()).map_err(Into::into),
        ])?;
        if let Some(why) = report.why_inconclusive() {
            bail!("the audit shows nothing: {why}");
        }
        Ok(finding(report.failed()))
    }
}
