//! What the long-running commands share: shards, journals and the progress bar.

use std::path::PathBuf;

use clap::Args;
use floatfold::job::{Journal, Shard, Units};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use serde::{Serialize, de::DeserializeOwned};

/// Splitting, resuming and merging a run.
#[derive(Args)]
#[command(next_help_heading = "Long runs")]
pub struct Sharding {
    /// Run only part I of N even parts, counted from 1
    #[arg(long, value_name = "I/N")]
    shard: Option<Shard>,
    /// Keep finished work in FILE, and resume from it
    #[arg(long, value_name = "FILE")]
    pub journal: Option<PathBuf>,
    /// Run nothing, and give the verdict of the journals of all shards
    #[arg(long, value_name = "FILE", num_args = 1.., conflicts_with_all = ["shard", "journal"])]
    pub merge: Vec<PathBuf>,
}

impl Sharding {
    /// A job and its journal: those that are merged, or else the job that `describe` gives.
    /// `plan` turns a job's description into the job itself, and `units` names that job's units.
    pub fn start<D, J, R>(
        &self,
        describe: impl FnOnce() -> anyhow::Result<D>,
        plan: impl FnOnce(&D) -> anyhow::Result<J>,
        units: impl FnOnce(&J) -> Units,
    ) -> anyhow::Result<(J, Journal<R>)>
    where
        D: Serialize + DeserializeOwned,
        R: Serialize + DeserializeOwned,
    {
        if self.merge.is_empty() {
            let description = describe()?;
            let job = plan(&description)?;
            let units = units(&job);
            let shard = self.shard.unwrap_or(Shard::WHOLE);
            return Ok((job, Journal::open(self.journal.as_deref(), &description, units, shard)?));
        }
        let (description, journal) = Journal::merge(&self.merge)?;
        let job = plan(&description)?;
        anyhow::ensure!(
            journal.is_of(units(&job)),
            "this floatfold splits the job into other units: merge with the version that wrote the journals"
        );
        Ok((job, journal))
    }
}

/// A bar on standard error, which shows only on a terminal and clears itself.
pub fn progress_bar(length: u64) -> ProgressBar {
    let style = ProgressStyle::with_template("{bar:30} {percent:>3}%  {eta:>4} left  {wide_msg}");
    let bar = ProgressBar::new(length).with_finish(ProgressFinish::AndClear);
    bar.with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()))
}

/// What a summary starts with, so that one shard's is not taken for the whole job's.
pub fn label(shard: Shard) -> String {
    if shard == Shard::WHOLE { String::new() } else { format!("shard {shard}: ") }
}
