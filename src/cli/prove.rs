//! `floatfold prove`

use std::fs;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, anyhow, ensure};
use clap::{ArgGroup, Args, ValueEnum};
use floatfold::formula::FormulaError;
use floatfold::sweep::prove::{Claim, Ignored, Report, Suite};
use floatfold::sweep::{Shard, junit};
use floatfold::{Level, Scalar};
use serde_json::json;

use crate::finding;
use crate::options::{Modes, print};
use crate::report::write;
use crate::sharding::{Sharding, label, progress_bar};

/// Prove or refute rewrite rules by trying every input
#[derive(Args)]
#[command(group = ArgGroup::new("source").required(true).args(["rule", "rules", "merge"]))]
#[command(mut_arg("merge", |merge| merge.conflicts_with_all(["round", "denorm"])))]
#[command(after_help = "Examples:
  floatfold prove 'NClamp(x, 0, 1) == NMin(NMax(x, 0), 1)' --type f16
  floatfold prove 'FAdd(x, 0) == x' --ignore zero-sign --denorm preserve
  floatfold prove 'SDiv(x, 2) == ShiftRightArithmetic(x, 1) if SGreaterThan(x, 0)' --type i32
  floatfold prove --rules rules.txt --junit rules.xml")]
pub struct Prove {
    /// LEFT == RIGHT [if CONDITION] [where n: i16, ...] [under MODE, ...] [ignoring WHAT, ...]
    rule: Option<String>,
    /// A file with one rule on each line; # starts a comment
    #[arg(long, value_name = "FILE")]
    rules: Option<PathBuf>,
    /// The type of the variables
    #[arg(long = "type", value_name = "TYPE", default_value = "f16", conflicts_with = "merge")]
    ty: Scalar,
    #[command(flatten)]
    modes: Modes,
    /// What the rules need not get right, as under fast-math flags
    #[arg(long, value_name = "WHAT", value_delimiter = ',', conflicts_with = "merge")]
    ignore: Vec<Ignore>,
    /// Try every input even beyond 32 bits, up to 48
    #[arg(long, conflicts_with = "merge")]
    exhaustive: bool,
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

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Ignore {
    ZeroSign,
    Nan,
    Inf,
}

impl Prove {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        let lines = self.lines()?;
        let claims = Vec::from_iter(lines.iter().map(|(_, rule)| self.claim(rule)));
        let plan = |claims: &Vec<Claim>| {
            let mut suite = Suite::new(self.level);
            for (index, claim) in claims.iter().enumerate() {
                let place = lines.get(index).map_or("", |line| &line.0);
                suite.add(claim).map_err(|error| point_at(place, &claim.rule, &error))?;
            }
            Ok(suite)
        };
        let (suite, journal) = self.sharding.start(|| Ok(claims), plan, Suite::units)?;
        let (shard, bar) = (journal.shard(), progress_bar(journal.pending().len() as u64));
        let reports = suite.run(journal, || bar.inc(1))?;
        bar.finish_and_clear();
        ensure!(
            reports.iter().any(|report| !report.verdicts.is_empty()),
            "--round, --denorm and `under` leave no mode to try"
        );

        let failed = reports.iter().filter(|report| !report.holds()).count();
        if self.json {
            print(
                json!({ "shard": shard, "failed": failed, "rules": Vec::from_iter(reports.iter().map(Report::json)) }),
            )?;
        } else {
            reports.iter().try_for_each(print)?;
            if reports.len() > 1 || shard != Shard::WHOLE {
                print(format!("{}{} rule(s), {failed} failed", label(shard), reports.len()))?;
            }
        }
        if let Some(path) = &self.junit {
            let suite = junit::Suite {
                name: "floatfold prove".to_owned(),
                cases: reports.iter().map(Report::test_case).collect(),
            };
            write(path, suite.to_string())?;
        }
        Ok(finding(failed > 0))
    }

    /// Each rule, after the name of its place.
    fn lines(&self) -> anyhow::Result<Vec<(String, String)>> {
        let Some(path) = &self.rules else {
            return Ok(self.rule.iter().map(|rule| (String::new(), rule.clone())).collect());
        };
        let text = fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))?;
        let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n");
        let rules =
            text.split(['\n', '\r']).map(|line| line.split('#').next().unwrap_or_default().trim_end());
        let numbered = rules.zip(1..).filter(|(rule, _)| !rule.is_empty());
        let lines: Vec<_> =
            numbered.map(|(rule, line)| (format!("{}:{line}: ", path.display()), rule.to_owned())).collect();
        ensure!(!lines.is_empty(), "{} has no rules", path.display());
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
            ..Claim::new(rule, self.ty)
        }
    }
}

/// The error, with the part of the rule around it and a mark under its place.
fn point_at(place: &str, rule: &str, error: &FormulaError) -> anyhow::Error {
    const CONTEXT: usize = 70;
    let column = rule[..error.at].chars().count();
    let shown = rule.chars().skip(column.saturating_sub(CONTEXT)).take(column.min(CONTEXT) + CONTEXT);
    let shown: String = shown.map(|character| if character.is_control() { ' ' } else { character }).collect();
    anyhow!(
        "{place}column {}: {error}\n  {shown}\n  {:>mark$}",
        column + 1,
        '^',
        mark = column.min(CONTEXT) + 1
    )
}
