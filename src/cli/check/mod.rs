//! `floatfold check`

mod shader;

use std::io;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::str::FromStr;

use anyhow::{Context, bail, ensure};
use clap::{ArgGroup, Args, ValueEnum};
use floatfold::allowed::Rules;
use floatfold::array::{Array, ArrayFile};
use floatfold::check::{Numbers, Options, check_arrays, check_table, check_testfloat};
use floatfold::passes::Declaration;
use floatfold::report::{Entry, Report};
use floatfold::{Denorm, Op, Rounding, Type};

use crate::files::{is_standard, name, open};
use crate::options::{ForType, Judging, Modes, declarations};
use crate::report::ReportOptions;
use crate::run::{DispatchOptions, Keyed, ShaderOptions, input_files, operand_files, report_finding};

#[derive(Clone, Copy, ValueEnum)]
enum FileFormat {
    Csv,
    Testfloat,
}

/// What `--op` names.
#[derive(Clone)]
enum Subject {
    Op(Op),
    Formula(String),
}

impl FromStr for Subject {
    type Err = <Op as FromStr>::Err;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        if text.contains('(') { Ok(Self::Formula(text.to_owned())) } else { text.parse().map(Self::Op) }
    }
}

/// Judge the results of an opcode, a formula, a function or a compute shader against what Vulkan allows
#[derive(Args)]
#[command(group(ArgGroup::new("arrays").multiple(true).args(["function", "op", "operand"]).conflicts_with("dispatch")))]
#[command(mut_group("dispatch", |group| group.requires("shader")))]
#[command(mut_group("shader_options", |group| group.requires("shader")))]
#[command(after_help = "A rounding or denorm mode that is left out was not declared.

Examples:
  floatfold check results.csv --junit results.xml
  testfloat_gen f32_add | floatfold check - --format testfloat --op FAdd --type f32 --round rte
  floatfold check quotients.npy --op FDiv --operand x.npy --operand y.npy
  floatfold check run.npz:out --op Normalize --operand run.npz:normals
  floatfold check silu.npy --op 'FDiv(x, FAdd(1, Exp(FNegate(x))))' --operand x.npy
  floatfold check mapped.npy --shader tonemap.spv --function aces --operand colours.npy
  floatfold check --shader gelu.spv --buffer 0=x.npy --buffer 1=zero:4096 --groups 128 --result 1=from_gpu.npy")]
pub struct Check {
    /// The file, or - for standard input
    #[arg(required_unless_present = "shader")]
    results: Option<PathBuf>,
    /// The kind of text in the file: a case table with the header op,type,to,round,denorm,specials,a,b,c,d,result, or
    /// Berkeley TestFloat's lines
    #[arg(long, default_value = "csv", ignore_case = true, conflicts_with = "operand")]
    format: FileFormat,
    /// An array of operands, .npy, FILE.npz:NAME or raw, or one number; once for each operand. RESULTS is then such an array too
    #[arg(long, value_name = "FILE", allow_negative_numbers = true)]
    operand: Vec<String>,
    /// The array of second results, for an opcode such as FrexpStruct
    #[arg(long, value_name = "FILE", requires = "operand")]
    result2: Option<PathBuf>,
    /// The opcode, where the file does not name it, or a formula over arrays
    #[arg(long, value_name = "OPCODE|FORMULA")]
    op: Option<Subject>,
    /// Take each call of the formula to have NoContraction
    #[arg(long)]
    precise: bool,
    /// The compute shader that gave the results, or the module that has the function
    #[arg(long, value_name = "SHADER", conflicts_with_all = ["op", "format", "result2", "precise", "ty", "to", "numbers", "saturate", "relaxed"])]
    shader: Option<PathBuf>,
    /// The function that gave the results, by its debug name or as %ID
    #[arg(long, value_name = "NAME", requires = "shader")]
    function: Option<String>,
    /// What the driver left in a buffer, or in a function's parameter
    #[arg(long, value_name = "BINDING=FILE", requires = "shader")]
    result: Vec<Keyed>,
    /// The first operand's type, where the file does not name it
    #[arg(long = "type", value_name = "TYPE")]
    ty: Option<Type>,
    /// The result type of a conversion
    #[arg(long, value_name = "TYPE")]
    to: Option<Type>,
    /// The declared rounding mode: rte, rtz, rtp or rtn. A shader or a formula also takes one for each type
    #[arg(long, value_name = "[TYPE=]MODE", value_delimiter = ',')]
    round: Vec<ForType<Rounding>>,
    /// The declared denorm mode, likewise: preserve or flush
    #[arg(long, value_name = "[TYPE=]MODE", value_delimiter = ',')]
    denorm: Vec<ForType<Denorm>>,
    #[command(flatten)]
    judging: Judging,
    /// Take the instructions as decorated with RelaxedPrecision
    #[arg(long)]
    relaxed: bool,
    /// How to read a table's values that lack 0x: hex, decimal, or bits for the bits of floats in decimal
    /// [default: refuse those that are in doubt]
    #[arg(long, value_name = "BASE")]
    numbers: Option<Numbers>,
    /// The most rejections to describe for each opcode, type and mode, or for each buffer
    #[arg(long, value_name = "N", default_value_t = Options::default().examples)]
    max_shown: usize,
    #[command(flatten)]
    reports: ReportOptions,
    #[command(flatten)]
    shader_options: ShaderOptions,
    #[command(flatten)]
    dispatch: DispatchOptions,
}

fn judge_arrays(paths: &[&PathBuf], operands: usize, options: &Options) -> anyhow::Result<Vec<Entry>> {
    let number = |path: &Path| path.to_str().filter(|_| !path.exists()).and_then(Array::number);
    let open = |path: &&PathBuf| {
        let file = (!is_standard(path) && number(path).is_none()).then(|| ArrayFile::open(path));
        file.transpose().with_context(|| format!("cannot read {}", name(path)))
    };
    let mut files = paths.iter().map(open).collect::<anyhow::Result<Vec<_>>>()?;
    let arrays = files.iter_mut().zip(paths).map(|(file, path)| {
        let array = match file {
            Some(file) => file.array(),
            None => number(path).map_or_else(|| Array::new(name(path), io::stdin()), Ok),
        };
        array.with_context(|| name(path))
    });
    let mut arrays = arrays.collect::<anyhow::Result<Vec<_>>>()?;
    let results = arrays.split_off(operands);
    Ok(check_arrays(arrays, results, options)?)
}

impl Check {
    fn rules(&self, modes: Modes) -> Rules {
        Rules { relaxed: self.relaxed, ..self.judging.rules(modes) }
    }

    pub fn run(self) -> anyhow::Result<ExitCode> {
        let results =
            self.results.iter().chain(&self.result2).chain(self.result.iter().map(|given| &given.1));
        let others = results.chain(&self.shader).map(PathBuf::as_path).chain(self.dispatch.files());
        self.reports.check(None, &input_files(operand_files(&self.operand).chain(others))?)?;
        let entries = match (&self.shader, &self.function, &self.op) {
            (Some(module), Some(function), _) => self.function(module, function),
            (Some(module), None, _) => self.kernel(module),
            (None, _, Some(Subject::Formula(text))) => self.formula(text),
            (None, _, Some(Subject::Op(op))) => self.opcodes(Some(*op)),
            (None, _, None) => self.opcodes(None),
        };
        let results = self.results.iter().chain(self.result.iter().map(|given| &given.1));
        let subject = Vec::from_iter(results.map(|path| name(path))).join(", ");
        match entries {
            Ok(entries) => self.reports.finish(Report { subject, entries, ..Report::default() }),
            Err(error) => report_finding(error, self.reports.json),
        }
    }

    fn opcodes(&self, op: Option<Op>) -> anyhow::Result<Vec<Entry>> {
        ensure!(!self.precise, "--precise is for a formula, such as --op 'FAdd(FMul(x, x), 1)'");
        let mut modes = Modes::default();
        for Declaration { ty, rounding, denorm } in declarations(&self.round, &self.denorm)? {
            ensure!(ty.is_none(), "only a shader, a function or a formula takes a mode for one type");
            modes = Modes { round: rounding.or(modes.round), denorm: denorm.or(modes.denorm) };
        }
        let (results, rules) = (self.results.as_ref().expect("it is required"), self.rules(modes));
        let options =
            Options { op, ty: self.ty, to: self.to, rules, numbers: self.numbers, examples: self.max_shown };
        let operands = Vec::from_iter(self.operand.iter().map(PathBuf::from));
        let (inputs, subject) =
            (Vec::from_iter(operands.iter().chain([results]).chain(&self.result2)), name(results));
        match self.format {
            _ if !operands.is_empty() => judge_arrays(&inputs, operands.len(), &options),
            _ if ArrayFile::split(results).1.is_some() => bail!("{subject} is an array: add --operand"),
            FileFormat::Csv => check_table(open(results)?, &options).context(subject),
            FileFormat::Testfloat => check_testfloat(open(results)?, &options).context(subject),
        }
    }
}
