//! The options that turn a report into output and an exit status.

use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::{fmt, fs};

use anyhow::{Context, bail};
use clap::Args;
use floatfold::validate::report::{Baseline, Report};
use tempfile::NamedTempFile;

use crate::finding;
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

/// A file that takes its name only when it is complete.
pub struct Destination(NamedTempFile, PathBuf);

impl Destination {
    pub fn new(path: &Path) -> anyhow::Result<Self> {
        anyhow::ensure!(!path.is_dir(), "{} is a folder", path.display());
        // Unlike `NamedTempFile::new_in`, this gives the usual permissions.
        let create = |path: &Path| fs::File::create_new(path);
        let file = tempfile::Builder::new().make_in(path.parent().unwrap_or(path), create);
        Ok(Self(file.with_context(|| format!("cannot write {}", path.display()))?, path.into()))
    }

    pub fn write(self, contents: &[u8]) -> anyhow::Result<()> {
        let Self(mut file, path) = self;
        let written = file.write_all(contents).and_then(|()| Ok(file.persist(&path)?));
        written.map(drop).with_context(|| format!("cannot write {}", path.display()))
    }
}

fn write(path: &Path, text: impl fmt::Display) -> anyhow::Result<()> {
    Destination::new(path)?.write(text.to_string().as_bytes())
}

impl ReportOptions {
    /// Finds what would go wrong with the files, before a long run.
    pub fn check(&self) -> anyhow::Result<()> {
        let updated = self.baseline.iter().filter(|_| self.update_baseline);
        for path in self.junit.iter().chain(&self.report).chain(updated) {
            Destination::new(path)?;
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
            write(path, &baseline)?;
        }
        for name in baseline.apply(&mut report) {
            eprintln!("in the baseline, but no longer failing: {name}");
        }
        self.junit.iter().try_for_each(|path| write(path, report.junit()))?;
        self.report.iter().try_for_each(|path| write(path, report.html()))?;
        let text = if self.json { serde_json::to_string(&report.json())? } else { report.to_string() };
        // The verdict stands even if the reader has gone.
        print(text.trim_end())
            .or_else(|error| if error.kind() == ErrorKind::BrokenPipe { Ok(()) } else { Err(error) })?;
        if let Some(why) = report.why_nothing_was_judged() {
            bail!("no result could be judged: {why}");
        }
        Ok(finding(report.entries.iter().any(|entry| entry.is_new_failure())))
    }
}
