//! `floatfold check`

use std::io;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, bail, ensure};
use clap::{Args, ValueEnum};
use floatfold::array::{Array, ArrayFile};
use floatfold::check::{Numbers, Options, check_arrays, check_table, check_testfloat};
use floatfold::report::{Entry, Report};
use floatfold::{Op, Type};

use crate::files::{is_standard, name, open};
use crate::options::{Judging, Modes};
use crate::report::ReportOptions;

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    /// A case table with the header op,type,to,round,denorm,specials,a,b,c,d,result
    Csv,
    /// Berkeley TestFloat's lines
    Testfloat,
}

/// Judge a file of results against what Vulkan allows
#[derive(Args)]
#[command(after_help = "A rounding or denorm mode that is left out was not declared.

Examples:
  floatfold check results.csv --junit results.xml
  testfloat_gen f32_add | floatfold check - --format testfloat --op FAdd --type f32 --round rte
  floatfold check quotients.npy --op FDiv --operand x.npy --operand y.npy
  floatfold check run.npz:out --op Normalize --operand run.npz:normals")]
pub struct Check {
    /// The file, or - for standard input
    results: PathBuf,
    /// The kind of text in the file
    #[arg(long, default_value = "csv", ignore_case = true, conflicts_with = "operand")]
    format: Format,
    /// An array of operands, .npy, FILE.npz:NAME or raw, or one number; once for each operand. RESULTS is then such an array too
    #[arg(long, value_name = "FILE", allow_negative_numbers = true)]
    operand: Vec<PathBuf>,
    /// The array of second results, for an opcode such as FrexpStruct
    #[arg(long, value_name = "FILE", requires = "operand")]
    result2: Option<PathBuf>,
    /// The opcode, where the file does not name it
    #[arg(long)]
    op: Option<Op>,
    /// The first operand's type, where the file does not name it
    #[arg(long = "type", value_name = "TYPE")]
    ty: Option<Type>,
    /// The result type of a conversion
    #[arg(long, value_name = "TYPE")]
    to: Option<Type>,
    #[command(flatten)]
    modes: Modes,
    #[command(flatten)]
    judging: Judging,
    /// How to read a table's values that lack 0x: hex, decimal, or bits for the bits of floats in decimal
    /// [default: refuse those that are in doubt]
    #[arg(long, value_name = "BASE")]
    numbers: Option<Numbers>,
    /// The most rejections to describe for each opcode, type and mode
    #[arg(long, value_name = "N", default_value_t = Options::default().examples)]
    max_shown: usize,
    #[command(flatten)]
    reports: ReportOptions,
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
    pub fn run(self) -> anyhow::Result<ExitCode> {
        let inputs = Vec::from_iter(self.operand.iter().chain([&self.results]).chain(&self.result2));
        ensure!(
            inputs.iter().filter(|path| is_standard(path)).count() < 2,
            "only one file can be standard input"
        );
        let files = Vec::from_iter(inputs.iter().map(|path| ArrayFile::split(path).0.to_owned()));
        self.reports.check(None, &files)?;

        let (op, ty, to, rules) = (self.op, self.ty, self.to, self.judging.rules(self.modes));
        let options = Options { op, ty, to, rules, numbers: self.numbers, examples: self.max_shown };
        let subject = name(&self.results);
        let entries = match self.format {
            _ if !self.operand.is_empty() => judge_arrays(&inputs, self.operand.len(), &options)?,
            _ if ArrayFile::split(&self.results).1.is_some() => bail!("{subject} is an array: add --operand"),
            Format::Csv => check_table(open(&self.results)?, &options).context(subject.clone())?,
            Format::Testfloat => check_testfloat(open(&self.results)?, &options).context(subject.clone())?,
        };
        self.reports.finish(Report { subject, entries, ..Report::default() })
    }
}
