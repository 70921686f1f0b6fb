//! `floatfold check`

use std::io::Read;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, ensure};
use clap::{Args, ValueEnum};
use floatfold::check::{Array, Numbers, Options, check_arrays, check_table, check_testfloat};
use floatfold::report::Report;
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
  floatfold check quotients.npy --op FDiv --operand x.npy --operand y.npy")]
pub struct Check {
    /// The file, or - for standard input
    results: PathBuf,
    /// The kind of text in the file
    #[arg(long, default_value = "csv", ignore_case = true, conflicts_with = "operand")]
    format: Format,
    /// An array of operands, .npy or raw, once for each operand. RESULTS is then such an array too
    #[arg(long, value_name = "FILE")]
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
    /// How to read a table's values that lack 0x: hex or decimal [default: refuse those that could be both]
    #[arg(long, value_name = "BASE")]
    numbers: Option<Numbers>,
    /// The most rejections to describe for each opcode, type and mode
    #[arg(long, value_name = "N", default_value_t = Options::default().examples)]
    max_shown: usize,
    #[command(flatten)]
    reports: ReportOptions,
}

fn arrays<'a>(paths: impl Iterator<Item = &'a PathBuf>) -> anyhow::Result<Vec<Array<Box<dyn Read>>>> {
    paths.map(|path| Ok(Array::new(name(path), open(path)?)?)).collect()
}

impl Check {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        let results = || [&self.results].into_iter().chain(&self.result2);
        let inputs = || results().chain(&self.operand);
        ensure!(inputs().filter(|path| is_standard(path)).count() < 2, "only one file can be standard input");
        self.reports.check(None, inputs())?;

        let (op, ty, to, rules) = (self.op, self.ty, self.to, self.judging.rules(self.modes));
        let options = Options { op, ty, to, rules, numbers: self.numbers, examples: self.max_shown };
        let subject = name(&self.results);
        let entries = match self.format {
            _ if !self.operand.is_empty() => {
                check_arrays(arrays(self.operand.iter())?, arrays(results())?, &options)?
            }
            Format::Csv => check_table(open(&self.results)?, &options).context(subject.clone())?,
            Format::Testfloat => check_testfloat(open(&self.results)?, &options).context(subject.clone())?,
        };
        self.reports.finish(Report { subject, entries, ..Report::default() })
    }
}
