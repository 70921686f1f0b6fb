//! The options that turn a report into output and an exit status.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, bail};
use clap::Args;
use floatfold::report::{Baseline, Report};

use crate::files::{check_outputs, is_standard, read_text, write};
use crate::output::{finding, print, say};

#[derive(Args)]
#[command(next_help_heading = "Reports")]
pub struct ReportOptions {
    /// Print JSON instead of the summary
    #[arg(long)]
    json: bool,
    /// Write JUnit XML
    #[arg(long, value_name = "FILE.xml")]
    junit: Option<PathBuf>,
    /// Write a page with tables and plots
    #[arg(long, value_name = "FILE.html")]
    pub report: Option<PathBuf>,
    /// Fail only on failures that this file does not list
    #[arg(long, value_name = "FILE")]
    baseline: Option<PathBuf>,
    /// List this run's failures in the baseline, creating it if need be
    #[arg(long, requires = "baseline")]
    update_baseline: bool,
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
        check_outputs(own.chain(outputs), baseline(false).chain(inputs))?;
        self.read_baseline().map(drop)
    }

    fn read_baseline(&self) -> anyhow::Result<Baseline> {
        match &self.baseline {
            // It is read before the run and again after it, in case another run has updated it.
            Some(path) if is_standard(path) => bail!("the baseline must be a file"),
            Some(path) if path.exists() || !self.update_baseline => {
                read_text(path)?.parse().with_context(|| path.display().to_string())
            }
            _ => Ok(Baseline::default()),
        }
    }

    /// Writes every form of the report that was asked for.
    pub fn finish(&self, mut report: Report) -> anyhow::Result<ExitCode> {
        let mut baseline = self.read_baseline()?;
        if let Some(path) = self.baseline.as_ref().filter(|_| self.update_baseline) {
            baseline.update(&report);
            write(path, baseline.to_string())?;
        }
        for name in baseline.apply(&mut report) {
            say(format_args!("in the baseline, but no longer failing: {name}"));
        }
        self.junit.iter().try_for_each(|path| write(path, report.junit().to_string()))?;
        self.report.iter().try_for_each(|path| write(path, report.html().to_string()))?;
        let text = if self.json { serde_json::to_string(&report.json())? } else { report.to_string() };
        print(text.trim_end())?;
        if let Some(why) = report.why_nothing_was_judged() {
            bail!("no result could be judged: {why}");
        }
        Ok(finding(report.entries.iter().any(|entry| entry.is_new_failure())))
    }
}
