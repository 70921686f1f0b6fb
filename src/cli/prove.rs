//! `floatfold prove`

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, ensure};
use clap::{ArgGroup, Args, ValueEnum};
use floatfold::file::statements;
use floatfold::job::Shard;
use floatfold::report::junit;
use floatfold::sweep::prove::{Claim, Ignored, Report, Solver, Suite};
use floatfold::{Level, Scalar};
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::files::{check_outputs, check_writable, first_error, name, read_text, write};
use crate::options::Modes;
use crate::output::{JSON_VERSION, finding, point_at, print};
use crate::sharding::{Sharding, attribution, label, producers, progress_bar};

/// Prove or refute rewrite rules, on every input and for every driver
#[derive(Args)]
#[command(group = ArgGroup::new("source").required(true).args(["rule", "rules", "merge"]))]
#[command(mut_arg("merge", |merge| merge.conflicts_with_all(["round", "denorm"])))]
#[command(after_help = "Examples:
  floatfold prove 'NClamp(x, 0, 1) == NMin(NMax(x, 0), 1)' --type f16
  floatfold prove 'FAdd(x, 0) == x' --ignore zero-sign --denorm preserve
  floatfold prove 'SDiv(x, 2) == ShiftRightArithmetic(x, 1) if SGreaterThan(x, 0)' --type i32
  floatfold prove 'FMul(x, 0.5) == FDiv(x, 2)' --reference
  floatfold prove --rules rules.txt --junit rules.xml")]
pub struct Prove {
    /// [NAME = VALUE; ...] LEFT == RIGHT [if CONDITION] [where n: i16, ...] [under [TYPE=]MODE, ...] [ignoring WHAT, ...]
    /// [saturated] [sampled]
    rule: Option<String>,
    /// A file with one rule on each line, or - for standard input; # starts a comment
    #[arg(long, value_name = "FILE")]
    rules: Option<PathBuf>,
    /// The type of the variables
    #[arg(long = "type", value_name = "TYPE", default_value = "f16", conflicts_with = "merge")]
    ty: Scalar,
    #[command(flatten)]
    modes: Modes,
    /// What the rules need not get right, as under fast-math flags
    #[arg(long, value_name = "WHAT", value_delimiter = ',', ignore_case = true, conflicts_with = "merge")]
    ignore: Vec<Ignore>,
    /// Take conversions to f8e4m3 and f8e5m2 as decorated to saturate
    #[arg(long, conflicts_with = "merge")]
    saturate: bool,
    /// Try every input in place of asking the solver, up to 48 bits
    #[arg(long, conflicts_with = "merge")]
    exhaustive: bool,
    /// Pass a rule that is not settled, if a sample does not refute it
    #[arg(long)]
    sampled: bool,
    /// Compare only floatfold's own values, and not what a driver may give
    #[arg(long)]
    reference: bool,
    /// The SMT solver, which reads standard input, or none [default: bitwuzla, z3 or cvc5 on the PATH]
    #[arg(long, value_name = "COMMAND")]
    solver: Option<String>,
    /// Ask the solver in place of trying inputs, however few they are
    #[arg(long, conflicts_with_all = ["merge", "exhaustive"])]
    solver_only: bool,
    /// The solver's time for one question about one combination of modes
    #[arg(long, value_name = "SECONDS", default_value = "10", value_parser = seconds)]
    timeout: Duration,
    /// Write each question for the solver to this folder, as SMT-LIB
    #[arg(long, value_name = "FOLDER", conflicts_with = "merge")]
    save_queries: Option<PathBuf>,
    /// The instruction set: avx512, avx2, neon or portable
    #[arg(long, default_value_t)]
    level: Level,
    /// Print JSON
    #[arg(long)]
    json: bool,
    /// Write JUnit XML
    #[arg(long, value_name = "FILE.xml")]
    junit: Option<PathBuf>,
    #[command(flatten)]
    sharding: Sharding,
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    let duration = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    duration.filter(|duration| !duration.is_zero()).ok_or("expected a number of seconds above 0")
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Ignore {
    ZeroSign,
    Nan,
    Inf,
}

/// What a journal describes its job with.
#[derive(Serialize, Deserialize)]
struct Claims(Vec<Claim>);

impl PartialEq for Claims {
    /// Neither accepting a sample nor asking less of a rule changes its units.
    fn eq(&self, other: &Self) -> bool {
        let work = |claim: &Claim| Claim { sampled: false, reference: false, ..claim.clone() };
        self.0.iter().map(work).eq(other.0.iter().map(work))
    }
}

impl Prove {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        let Sharding { journal, merge, .. } = &self.sharding;
        check_outputs(self.junit.iter().chain(journal), self.rules.iter().chain(merge))?;
        check_writable(&self.junit)?;
        let lines = self.lines()?;
        let claims = Vec::from_iter(lines.iter().map(|(_, rule)| self.claim(rule)));
        let solver = self.solver()?;
        let plan = |Claims(claims): &Claims| {
            let mut suite = Suite::new(self.level).with_solver(solver);
            for (index, claim) in claims.iter().enumerate() {
                let place = lines.get(index).map_or("", |line| &line.0);
                let (sampled, reference) = (claim.sampled || self.sampled, claim.reference || self.reference);
                let claim = &Claim { sampled, reference, ..claim.clone() };
                suite.add(claim).map_err(|error| point_at(place, &claim.rule, &error))?;
            }
            Ok(suite)
        };
        let (_, suite, journal) = self.sharding.start(|| Ok(Claims(claims)), plan, Some(self.level))?;
        let producers = producers(&journal, Some(self.level));
        let (shard, bar) = (journal.shard(), progress_bar(journal.pending().len() as u64));
        let reports = suite.run(journal, || bar.inc(1))?;
        bar.finish_and_clear();
        ensure!(
            reports.iter().any(|report| !report.verdicts.is_empty()),
            "--round, --denorm and `under` leave no mode to try"
        );

        let failed = reports.iter().filter(|report| report.failed()).count();
        let attribution = attribution(&producers, Some(self.level));
        let text = if self.json {
            let rules = Vec::from_iter(reports.iter().map(Report::json));
            json!({ "version": JSON_VERSION, "shard": shard, "producers": producers, "failed": failed, "rules": rules })
                .to_string()
        } else {
            let summary = format!("{}{} rule(s), {failed} failed", label(shard), reports.len());
            let summary = (reports.len() > 1 || shard != Shard::WHOLE).then_some(summary);
            Vec::from_iter(reports.iter().map(Report::to_string).chain(attribution.clone()).chain(summary))
                .join("\n")
        };
        let junit = || junit::Suite {
            name: attribution.iter().fold("floatfold prove".into(), |name, whose| format!("{name}, {whose}")),
            cases: reports.iter().map(Report::test_case).collect(),
        };
        first_error([
            print(text).map_err(Into::into),
            self.junit.iter().try_for_each(|path| write(path, junit().to_string())),
        ])?;
        Ok(finding(failed > 0))
    }

    fn solver(&self) -> anyhow::Result<Solver> {
        let mut solver =
            Solver { timeout: self.timeout, queries: self.save_queries.clone(), ..Solver::default() };
        match self.solver.as_deref() {
            None => {}
            Some("none") => solver.command.clear(),
            Some(path) if std::path::Path::new(path).is_file() => solver.command = vec![path.to_owned()],
            Some(command) => {
                solver.command = shlex::split(command).context("--solver has an unclosed quote")?
            }
        }
        if let Some(folder) = &solver.queries {
            std::fs::create_dir_all(folder)
                .with_context(|| format!("cannot make the folder {}", folder.display()))?;
        }
        Ok(solver)
    }

    /// Each rule, after the name of its place.
    fn lines(&self) -> anyhow::Result<Vec<(String, String)>> {
        let Some(path) = &self.rules else {
            return Ok(self.rule.iter().map(|rule| (String::new(), rule.clone())).collect());
        };
        let (name, text) = (name(path), read_text(path)?);
        let lines = statements(&text).map(|(number, rule)| (format!("{name}:{number}: "), rule.to_owned()));
        let lines = Vec::from_iter(lines);
        ensure!(!lines.is_empty(), "{name} has no rules");
        Ok(lines)
    }

    fn claim(&self, rule: &str) -> Claim {
        let [zero_sign, nan, inf] =
            [Ignore::ZeroSign, Ignore::Nan, Ignore::Inf].map(|what| self.ignore.contains(&what));
        Claim {
            rounding: self.modes.round,
            denorm: self.modes.denorm,
            ignored: Ignored { zero_sign, nan, inf },
            exhaustive: self.exhaustive,
            saturate: self.saturate,
            sampled: self.sampled,
            reference: self.reference,
            solver_only: self.solver_only,
            ..Claim::new(rule, self.ty)
        }
    }
}
