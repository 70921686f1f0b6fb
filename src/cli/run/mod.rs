//! `floatfold run`

mod arrays;
mod dispatch;
mod kernel;

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::str::FromStr;
use std::sync::{Mutex, OnceLock};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use clap::{ArgGroup, Args, ValueEnum};
use floatfold::array::{Array, ArrayFile, Tensor};
use floatfold::run::{Cause, Error, Finding, Instruction, Observer, Options};
use floatfold::{Denorm, Rounding, Type, Value};
use indicatif::ProgressBar;
use serde_json::json;

pub use arrays::{Operand, broadcast, operand_files, read_formula, read_operands};
pub use dispatch::{DispatchOptions, ShaderOptions, input_files};

use crate::files;
use crate::options::{ForType, declarations};
use crate::output::{JSON_VERSION, finding, print};

#[derive(Clone, Copy, ValueEnum)]
pub enum Relaxed {
    F16,
    F32,
}

/// Compute the bit-exact results of a compute shader, or of a function, a formula or an opcode over arrays
#[derive(Args)]
#[command(group(ArgGroup::new("subject").required(true).args(["module", "shader", "op"])))]
#[command(group(ArgGroup::new("arrays").args(["function", "op"]).conflicts_with("dispatch")))]
#[command(after_help = "A FILE is .npy or raw bytes, by its extension. Undefined behaviour is a finding.

Examples:
  floatfold run gelu.spv --buffer 0=x.npy --buffer 1=zero:4096 --push count=1024 --groups 4 --save 1=y.npy
  floatfold run gelu.spv --buffer 0=x.npy --buffer 1=zero:4096 --push count=1024 --groups 4 --trace 17
  floatfold run --shader tonemap.spv --function aces --operand colours.npy -o mapped.npy --relaxed f16
  floatfold run --op 'FDiv(x, FAdd(1, Exp(FNegate(x))))' --operand x.npy -o silu.npy --round rtz")]
pub struct Run {
    /// The compute shader, or - for standard input
    #[arg(value_name = "SHADER")]
    module: Option<PathBuf>,
    /// Write a buffer, or the last values of a function's parameter, after the run
    #[arg(long, value_name = "BINDING=FILE", conflicts_with = "op")]
    save: Vec<Keyed>,
    /// An opcode or a formula to evaluate over arrays
    #[arg(long, value_name = "OPCODE|FORMULA", conflicts_with = "shader_options")]
    op: Option<String>,
    /// The module that has the function
    #[arg(long, value_name = "SHADER")]
    shader: Option<PathBuf>,
    /// A function to call over arrays, by its debug name or as %ID
    #[arg(long, value_name = "NAME")]
    function: Option<String>,
    /// An array, .npy, FILE.npz:NAME or raw, or one value; once for each operand, in order or as NAME=FILE
    #[arg(long, value_name = "FILE", allow_hyphen_values = true, requires = "arrays")]
    operand: Vec<String>,
    /// The type of a formula's raw operands and of its single values
    #[arg(long = "type", value_name = "TYPE", conflicts_with_all = ["module", "shader"])]
    ty: Option<Type>,
    /// The result type of a conversion
    #[arg(long, value_name = "TYPE", conflicts_with_all = ["module", "shader"])]
    to: Option<Type>,
    /// Take conversions to f8e4m3 and f8e5m2 as decorated to saturate
    #[arg(long, conflicts_with_all = ["module", "shader"])]
    saturate: bool,
    /// Where to write the array of results; once more for the second result of an opcode such as FrexpStruct
    #[arg(short, long, value_name = "FILE", requires = "arrays")]
    output: Vec<PathBuf>,
    /// The rounding mode, rte, rtz, rtp or rtn, for one float type or for all, in place of the shader's
    #[arg(long, value_name = "[TYPE=]MODE", value_delimiter = ',')]
    round: Vec<ForType<Rounding>>,
    /// The denorm mode, preserve or flush, for one float type or for all, in place of the shader's
    #[arg(long, value_name = "[TYPE=]MODE", value_delimiter = ',')]
    denorm: Vec<ForType<Denorm>>,
    /// The type in which instructions with RelaxedPrecision are computed
    #[arg(long, value_name = "TYPE", default_value = "f32", ignore_case = true, conflicts_with = "op")]
    relaxed: Relaxed,
    /// Print each instruction of one invocation, given by its global id, or of one element of the arrays
    #[arg(long, value_name = "X[,Y[,Z]]", conflicts_with = "op")]
    trace: Option<Coordinates>,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    shader_options: ShaderOptions,
    #[command(flatten)]
    dispatch: DispatchOptions,
}

/// `KEY=FILE`
#[derive(Clone)]
pub struct Keyed(pub String, pub PathBuf);

impl FromStr for Keyed {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let parts = text.split_once('=').filter(|(key, file)| !key.trim().is_empty() && !file.is_empty());
        parts.map(|(key, file)| Self(key.trim().to_owned(), file.into())).ok_or("it is not BINDING=FILE")
    }
}

/// One to three numbers.
#[derive(Clone)]
struct Coordinates(Vec<u32>);

impl FromStr for Coordinates {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let numbers =
            text.split([',', 'x']).map(|number| number.trim().parse().ok()).collect::<Option<Vec<_>>>();
        numbers.filter(|numbers| numbers.len() <= 3).map(Self).ok_or("it is not one to three whole numbers")
    }
}

impl Coordinates {
    fn or(&self, default: u32) -> [u32; 3] {
        std::array::from_fn(|axis| self.0.get(axis).copied().unwrap_or(default))
    }
}

/// Prints the trace, and shows a bar once a run has lasted a while.
pub struct Watcher {
    start: Instant,
    bar: OnceLock<ProgressBar>,
    /// The trace, if it is kept for the JSON.
    kept: Option<Mutex<Vec<serde_json::Value>>>,
}

impl Default for Watcher {
    fn default() -> Self {
        Self { start: Instant::now(), bar: OnceLock::new(), kept: None }
    }
}

impl Observer for Watcher {
    fn progress(&self, done: u64, total: u64) {
        if self.start.elapsed() > Duration::from_millis(500) {
            self.bar.get_or_init(|| crate::sharding::progress_bar(total)).set_position(done);
        }
    }

    fn trace(&self, instruction: &Instruction) {
        match self.kept.as_ref().and_then(|kept| kept.lock().ok()) {
            Some(mut kept) => kept.push(instruction_to_json(instruction)),
            None => _ = print(instruction),
        }
    }
}

/// A run that has ended well: what it did, and what it leaves.
struct Finished {
    summary: String,
    invocations: u128,
    outputs: Vec<(PathBuf, Tensor)>,
    /// The first values of each result that goes to no file.
    values: Vec<Vec<Value>>,
}

pub fn load(path: &Path) -> Result<Tensor> {
    let loaded = match files::is_standard(path) {
        true => Array::new(files::name(path), std::io::stdin()).and_then(Array::load),
        false => ArrayFile::open(path).and_then(|mut file| file.array()?.load()),
    };
    loaded.with_context(|| format!("cannot read {}", files::name(path)))
}

pub fn read_module(path: &Path) -> Result<Vec<u32>> {
    crate::fold::module::read(path).with_context(|| format!("cannot read {}", files::name(path)))
}

fn instruction_to_json(instruction: &Instruction) -> serde_json::Value {
    let Instruction { id, source, name, operands, result, .. } = instruction;
    let (file, line) = source.as_ref().map(|source| (&*source.file, source.line)).unzip();
    json!({ "id": id, "file": file, "line": line, "name": name, "operands": operands, "result": result })
}

fn finding_to_json(found: &Finding) -> serde_json::Value {
    let (kind, origin) = match &found.cause {
        Cause::Arithmetic(_) => ("arithmetic", None),
        Cause::Index { .. } | Cause::Bounds { .. } | Cause::Address(_) => ("out-of-bounds", None),
        Cause::Barrier { .. } => ("barrier", None),
        Cause::Unreachable => ("unreachable", None),
        Cause::StepLimit(_) => ("step-limit", None),
        Cause::Value { origin, .. } => ("undefined-value", Some(instruction_to_json(origin))),
        _ => ("other", None),
    };
    json!({
        "kind": kind, "cause": found.cause.to_string(), "instruction": instruction_to_json(&found.instruction),
        "origin": origin, "invocation": found.invocation, "workgroup": found.workgroup,
    })
}

/// Finds, before a run, the arrays that it could not write or that would overwrite one of its inputs.
pub fn check_saved<'a>(
    outputs: impl Iterator<Item = &'a PathBuf> + Clone,
    inputs: &'a [PathBuf],
) -> Result<()> {
    if let Some(path) = outputs.clone().find(|path| has_extension(path, "npz")) {
        bail!("cannot write {}: an output is .npy or raw", path.display());
    }
    files::check_outputs(outputs.clone(), inputs).and_then(|()| files::check_writable(outputs))
}

pub fn save(outputs: Vec<(PathBuf, Tensor)>) -> Result<()> {
    files::first_error(outputs.into_iter().map(|(path, tensor)| {
        files::write(&path, if has_extension(&path, "npy") { tensor.into_npy() } else { tensor.bytes })
    }))
}

fn describe(found: &Finding) -> String {
    match found.cause {
        Cause::StepLimit(_) => format!("{found}\nIf the loop does end, raise --max-steps."),
        _ => format!("undefined behaviour: {found}"),
    }
}

/// Prints an error that is a finding in the reference, where there is then nothing to judge. Passes on any other.
pub fn report_finding(error: anyhow::Error, as_json: bool) -> Result<ExitCode> {
    let Some(Error::Finding(found)) = error.downcast_ref() else { return Err(error) };
    let document = json!({ "version": JSON_VERSION, "finding": finding_to_json(found) });
    print(if as_json { document.to_string() } else { describe(found) })?;
    Ok(finding(true))
}

impl Run {
    fn execute(&self, watcher: &Watcher) -> Result<Finished> {
        let module = self.module.as_deref().or(self.shader.as_deref());
        let inputs = input_files(self.dispatch.files().chain(operand_files(&self.operand)).chain(module))?;
        check_saved(self.save.iter().map(|save| &save.1).chain(&self.output), &inputs)?;
        let options = Options {
            declare: declarations(&self.round, &self.denorm)?,
            relaxed_f16: matches!(self.relaxed, Relaxed::F16),
            trace: self.trace.as_ref().map(|id| id.or(0)),
            ..self.shader_options.options(self.dispatch.subgroup_size)
        };
        match (module, &self.function) {
            (Some(module), Some(function)) => self.function(module, function, &options, watcher),
            (Some(module), None) => self.kernel(module, &options, watcher),
            (None, _) => self.formula(self.op.as_deref().unwrap_or_default(), &options),
        }
    }

    pub fn run(self) -> Result<ExitCode> {
        let mut watcher = Watcher { kept: self.json.then(Mutex::default), ..Watcher::default() };
        let outcome = self.execute(&watcher);
        drop(watcher.bar.take());
        let mut document = json!({ "version": JSON_VERSION, "finding": null, "invocations": null, "saved": [], "values": [] });
        let text = match outcome.map_err(|error| error.downcast::<Error>()) {
            Ok(Finished { summary, invocations, outputs, values }) => {
                document["values"] = json!(values);
                document["invocations"] = json!(u64::try_from(invocations).ok());
                document["saved"] = outputs.iter().map(|output| output.0.display().to_string()).collect();
                save(outputs)?;
                let lines = values.iter().flat_map(|values| values.iter().enumerate());
                String::from_iter(lines.map(|(index, value)| format!("[{index}] {value}\n"))) + &summary
            }
            Err(Ok(Error::Finding(found))) => {
                document["finding"] = finding_to_json(&found);
                describe(&found)
            }
            Err(Ok(other)) => return Err(other.into()),
            Err(Err(other)) => return Err(other),
        };
        document["trace"] =
            json!(watcher.kept.and_then(|kept| kept.into_inner().ok()).filter(|_| self.trace.is_some()));
        if self.json {
            print(&document)?
        } else {
            print(text)?
        }
        Ok(finding(!document["finding"].is_null()))
    }
}

fn has_extension(path: &Path, wanted: &str) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case(wanted))
}
