//! The options that turn a report into output and an exit status.

use std::fs;
use std::io::ErrorKind;
use std::path::{self, Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, bail, ensure};
use clap::Args;
use floatfold::validate::report::{Baseline, Report};

use crate::finding;
use crate::fold::files;
use crate::options::print;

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

/// Writes a file whole or not at all.
pub fn write(path: &Path, contents: impl AsRef<[u8]>) -> anyhow::Result<()> {
    files::write(path, contents.as_ref()).with_context(|| format!("cannot write {}", path.display()))
}

impl ReportOptions {
    /// The files that it may write.
    pub fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        self.junit.iter().chain(&self.report).chain(&self.baseline)
    }

    /// Finds what would go wrong with the files, before a long run.
    pub fn check(&self) -> anyhow::Result<()> {
        let mut seen = Vec::new();
        for path in self.paths() {
            let (name, whole) = (path.display(), path.canonicalize().or_else(|_| path::absolute(path))?);
            ensure!(!seen.contains(&whole), "{name} is named twice, and one use would overwrite the other");
            ensure!(!path.is_dir(), "cannot write {name}: it is a folder");
            ensure!(
                whole.parent().is_some_and(Path::is_dir),
                "cannot write {name}: its folder does not exist"
            );
            seen.push(whole);
        }
        self.read_baseline().map(drop)
    }

    fn read_baseline(&self) -> anyhow::Result<Baseline> {
        let Some(path) = &self.baseline else { return Ok(Baseline::default()) };
        match fs::read_to_string(path) {
            Err(error) if error.kind() == ErrorKind::NotFound && self.update_baseline => {
                Ok(Baseline::default())
            }
            text => text.map_err(anyhow::Error::from).and_then(|text| Ok(text.parse()?)),
        }
        .with_context(|| format!("cannot read the baseline {}", path.display()))
    }

    /// Writes every form of the report that was asked for.
    pub fn finish(&self, mut report: Report) -> anyhow::Result<ExitCode> {
        let mut baseline = self.read_baseline()?;
        if let Some(path) = self.baseline.as_ref().filter(|_| self.update_baseline) {
            baseline.update(&report);
            write(path, baseline.to_string())?;
        }
        for name in baseline.apply(&mut report) {
            eprintln!("in the baseline, but no longer failing: {name}");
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
