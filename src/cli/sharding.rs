//! What the long-running commands share: shards, journals and the progress bar.

use std::path::PathBuf;

use clap::Args;
use floatfold::Level;
use floatfold::job::{Journal, Producer, Shard, Shards, Units};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use serde::{Serialize, de::DeserializeOwned};

use crate::files::is_stdout;
use crate::output::say;

/// Splitting, resuming and merging a run.
#[derive(Args)]
#[command(next_help_heading = "Long runs")]
pub struct Sharding {
    /// Split the work into N shards, and run shard I, counted from 1
    #[arg(long, value_name = "I/N")]
    shard: Option<Shard>,
    /// Record finished work in FILE, and resume from it
    #[arg(long, value_name = "FILE")]
    pub journal: Option<PathBuf>,
    /// Report on the journals of all shards, without running anything
    #[arg(long, value_name = "FILE", num_args = 1.., conflicts_with_all = ["shard", "journal"])]
    pub merge: Vec<PathBuf>,
}

impl Sharding {
    /// A job's description, its units and its journal: those that are merged, or else those of the job that
    /// `describe` gives. `plan` splits a job into units, and `level` is the one that this run computes on.
    pub fn start<D, U, R>(
        &self,
        describe: impl FnOnce() -> anyhow::Result<D>,
        plan: impl FnOnce(&D) -> anyhow::Result<U>,
        level: Option<Level>,
    ) -> anyhow::Result<(D, U, Journal<R>)>
    where
        D: Serialize + DeserializeOwned + PartialEq,
        U: Units,
        R: Serialize + DeserializeOwned,
    {
        if !self.merge.is_empty() {
            let (job, shards) = Shards::read(&self.merge)?;
            let units = plan(&job)?;
            let journal = shards.join(&units)?;
            return Ok((job, units, journal));
        }
        let (job, shard) = (describe()?, self.shard.unwrap_or(Shard::WHOLE));
        let units = plan(&job)?;
        let Some(path) = &self.journal else {
            let journal = Journal::of_shard(units.count(), shard);
            return Ok((job, units, journal));
        };
        anyhow::ensure!(
            !is_stdout(path),
            "{}: the journal must be a file of its own, not standard output",
            path.display()
        );
        let journal = Journal::open(path, &job, &units, shard, Producer::current(level))?;
        if let Some(other) = journal.superseded() {
            say(format_args!(
                "{}: the results of {other} do not count for this run, and are computed again",
                path.display()
            ));
        }
        Ok((job, units, journal))
    }
}

/// What computed a journal's results, where this run computes on `level`.
pub fn producers<R: Serialize + DeserializeOwned>(
    journal: &Journal<R>,
    level: Option<Level>,
) -> Vec<Producer> {
    match journal.merged_from() {
        [] => vec![Producer::current(level)],
        merged => merged.to_vec(),
    }
}

/// Says whose results they are, unless all are from this version on `level`.
pub fn attribution(producers: &[Producer], level: Option<Level>) -> Option<String> {
    let names = Vec::from_iter(producers.iter().map(ToString::to_string));
    (producers != [Producer::current(level)]).then(|| format!("results of {}", names.join(" and ")))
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
