//! The options that turn a report into output and an exit status.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, bail};
use clap::Args;
use floatfold::file;
use floatfold::report::{Baseline, Report};

use crate::files::{check_outputs, check_writable, decode, first_error, is_standard, read_text, write};
use crate::output::{finding, print, say};

#[derive(Args)]
#[command(next_help_heading = "Reports")]
pub struct ReportOptions {
    /// Print JSON instead of the summary
    #[arg(long)]
    pub json: bool,
    /// Write JUnit XML
    #[arg(long, value_name = "FILE.xml")]
    junit: Option<PathBuf>,
    /// Write an HTML page with tables and plots
    #[arg(long, value_name = "FILE.html")]
    pub report: Option<PathBuf>,
    /// Fail only on failures that this file does not list
    #[arg(long, value_name = "FILE")]
    baseline: Option<PathBuf>,
    /// Write this run's failures to the baseline, which may be a new file
    #[arg(long, requires = "baseline")]
    pub update_baseline: bool,
}

impl ReportOptions {
    /// Finds what would go wrong with its files and the run's other ones, before a long run.
    pub fn check<'a>(
        &'a self,
        outputs: impl IntoIterator<Item = &'a PathBuf>,
        inputs: impl IntoIterator<Item = &'a PathBuf>,
    ) -> anyhow::Result<()> {
        let baseline = |is_written| self.baseline.iter().filter(move |_| self.update_baseline == is_written);
        let own = self.junit.iter().chain(&self.report).chain(baseline(true));
        check_outputs(own.clone().chain(outputs), baseline(false).chain(inputs))?;
        self.read_baseline()?;
        check_writable(own)
    }

    fn read_baseline(&self) -> anyhow::Result<Baseline> {
        match &self.baseline {
            // It is read before the run and again after it, in case another run has updated it.
            Some(path) if is_standard(path) || file::require_regular(path).is_err() => {
                bail!("{}: the baseline must be a file", path.display())
            }
            Some(path) if path.exists() || !self.update_baseline => parse(&read_text(path)?, path),
            _ => Ok(Baseline::default()),
        }
    }

    /// The baseline after the run, updated with the report if that was asked for.
    fn final_baseline(&self, report: &Report) -> anyhow::Result<Baseline> {
        // A test that ran only in part may have failures still to come.
        let is_updated = self.update_baseline && report.unfinished.is_empty();
        let Some(path) = self.baseline.as_ref().filter(|_| is_updated) else {
            return self.read_baseline();
        };
        let mut baseline = Baseline::default();
        file::update(path, |old| {
            baseline = old.map_or(Ok(Baseline::default()), |old| parse(&decode(old, path)?, path))?;
            baseline.update(report);
            anyhow::Ok(baseline.to_string().into_bytes())
        })
        .with_context(|| format!("cannot update {}", path.display()))?;
        Ok(baseline)
    }

    /// Writes every form of the report that was asked for. One that fails does not stop the others.
    pub fn finish(&self, mut report: Report) -> anyhow::Result<ExitCode> {
        let fixed = self.final_baseline(&report).map(|baseline| baseline.apply(&mut report));
        for name in fixed.iter().flatten() {
            say(format_args!("in the baseline, but no longer failing: {name}"));
        }
        let text = if self.json { serde_json::to_string(&report.json())? } else { report.to_string() };
        first_error([
            fixed.map(drop),
            self.junit.iter().try_for_each(|path| write(path, report.junit().to_string())),
            self.report.iter().try_for_each(|path| write(path, report.html().to_string())),
            print(text.trim_end()).map_err(Into::into),
        ])?;
        let has_failure = report.entries.iter().any(|entry| entry.is_new_failure());
        if let Some(why) = report.why_unfinished().filter(|_| !has_failure) {
            bail!(why);
        }
        if let Some(why) = report.why_nothing_was_judged() {
            bail!("no result could be judged: {why}");
        }
        Ok(finding(has_failure))
    }
}

fn parse(text: &str, path: &Path) -> anyhow::Result<Baseline> {
    text.parse().with_context(|| path.display().to_string())
}
