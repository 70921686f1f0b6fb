//! `floatfold sweep`

use std::process::ExitCode;
use std::time::Instant;

use anyhow::ensure;
use clap::Args;
use floatfold::sweep::{self, Outcome, Selection, Sweep};
use floatfold::{Level, Op, Scalar};
use serde_json::json;

use crate::options::Modes;
use crate::output::{JSON_VERSION, counted, finding, print, say};
use crate::sharding::{Sharding, attribution, label, producers, progress_bar};

/// Test this build of floatfold on every 16-bit input
#[derive(Args)]
#[command(mut_arg("merge", |merge| merge.conflicts_with_all(["round", "denorm"])))]
#[command(after_help = "Examples:
  floatfold sweep
  floatfold sweep --op FAdd --type f16 --round rtz --denorm preserve
  floatfold sweep --shard 1/4 --journal part1.jsonl
  floatfold sweep --merge part*.jsonl")]
pub struct SweepCommand {
    /// Only this opcode; may be repeated
    #[arg(long = "op", value_name = "OP", value_delimiter = ',', conflicts_with = "merge")]
    ops: Vec<Op>,
    /// Only sweeps whose first operand or result has this type
    #[arg(long = "type", value_name = "TYPE", conflicts_with = "merge")]
    ty: Option<Scalar>,
    #[command(flatten)]
    modes: Modes,
    /// The instruction set: avx512, avx2, neon or portable
    #[arg(long, default_value_t)]
    level: Level,
    /// Print JSON
    #[arg(long)]
    json: bool,
    /// Compute the digests with the oracle and store them in FILE, resuming if interrupted
    #[cfg(feature = "oracle")]
    #[arg(long, value_name = "FILE", conflicts_with_all = ["shard", "journal", "merge", "json"])]
    regenerate: Option<std::path::PathBuf>,
    #[command(flatten)]
    sharding: Sharding,
}

fn select(selection: &Selection) -> anyhow::Result<Vec<Sweep>> {
    let sweeps = selection.sweeps();
    let of_type = selection.ty.map(|ty| format!(" on {ty}")).unwrap_or_default();
    let scope =
        "sweeps cover scalar opcodes on 16-bit operands and conversions to f16; `prove` takes other types";
    for op in &selection.ops {
        ensure!(sweeps.iter().any(|sweep| sweep.op == *op), "there is no sweep of {op}{of_type}: {scope}");
    }
    ensure!(!sweeps.is_empty(), "there is no sweep{of_type}: {scope}");
    Ok(sweeps)
}

impl SweepCommand {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        let selection =
            Selection { ops: self.ops, ty: self.ty, rounding: self.modes.round, denorm: self.modes.denorm };
        #[cfg(feature = "oracle")]
        if let Some(path) = &self.regenerate {
            let sweeps = select(&selection)?;
            let bar = progress_bar(sweeps.iter().map(Sweep::inputs).sum());
            sweep::regenerate(path, &sweeps, |sweep, inputs| advance(&bar, sweep, inputs))?;
            return Ok(ExitCode::SUCCESS);
        }

        let start = Instant::now();
        let (_, sweeps, journal) = self.sharding.start(|| Ok(selection), select, Some(self.level))?;
        let (producers, retired) = (producers(&journal, Some(self.level)), journal.retired().to_vec());
        let not_run = journal.missing().len() - journal.pending().len();
        let (shard, units, pending) = (journal.shard(), sweep::units(&sweeps), journal.pending());
        let bar = progress_bar(pending.iter().map(|&unit| sweeps[units[unit].0].block_inputs()).sum());
        let outcomes =
            sweep::run(&sweeps, self.level, journal, |sweep| advance(&bar, sweep, sweep.block_inputs()))?;
        bar.finish_and_clear();

        let wrong = outcomes.iter().filter(|outcome| !outcome.wrong_blocks.is_empty()).count()
            + retired.iter().filter(|&&(_, matches): &&(_, bool)| !matches).count();
        if self.json {
            let sweeps = Vec::from_iter(outcomes.iter().map(|outcome| to_json(outcome, self.level)));
            let retired = retired.iter().map(|(name, matches)| json!({ "name": name, "matches": matches }));
            print(json!({
                "version": JSON_VERSION, "shard": shard, "producers": producers, "mismatches": wrong,
                "sweeps": sweeps, "retired": Vec::from_iter(retired), "not_run": not_run,
            }))?;
        } else {
            outcomes.iter().try_for_each(|outcome| print(describe(outcome, self.level)))?;
            for (name, matches) in &retired {
                let verdict = if *matches { "ok" } else { "MISMATCH" };
                print(format!("{verdict:10}{name}, which this version does not sweep"))?;
            }
            if not_run > 0 {
                print(format!("not run   {not_run} block(s) that are newer than the journals"))?;
            }
            attribution(&producers, Some(self.level)).into_iter().try_for_each(print)?;
            let inputs: u64 = outcomes.iter().map(|outcome| outcome.inputs).sum();
            let part = label(shard);
            let count = counted(outcomes.len() as u64, "sweep");
            print(format!("{part}{count}, {inputs} inputs, {wrong} with a mismatch"))?;
            if !pending.is_empty() {
                let (count, seconds) = (pending.len(), start.elapsed().as_secs_f64());
                say(format_args!("ran {count} block(s) in {seconds:.2} s on {}", self.level));
            }
        }
        Ok(finding(wrong > 0))
    }
}

fn advance(bar: &indicatif::ProgressBar, sweep: &Sweep, inputs: u64) {
    bar.set_message(sweep.to_string());
    bar.inc(inputs);
}

fn describe(Outcome { sweep, inputs, wrong_blocks }: &Outcome, level: Level) -> String {
    let coverage = match (sweep.is_sampled(), *inputs == sweep.inputs()) {
        (true, _) => format!("sampled, {inputs} inputs"),
        (false, true) => format!("all {inputs} inputs"),
        (false, false) => format!("{inputs} of {} inputs", sweep.inputs()),
    };
    let Some(&block) = wrong_blocks.first() else { return format!("ok        {sweep}: {coverage}") };
    let first = block as u64 * sweep.block_inputs();
    let place = format!("block {block} (inputs {first:#010x} to {:#010x})", first + sweep.block_inputs() - 1);
    let count = wrong_blocks.len();
    format!(
        "MISMATCH  {sweep}: {count} wrong block(s), first {place}\n          {}",
        first_difference(sweep, block, level)
    )
}

fn to_json(Outcome { sweep, inputs, wrong_blocks }: &Outcome, level: Level) -> serde_json::Value {
    json!({
        "name": sweep.to_string(),
        "op": sweep.op,
        "sampled": sweep.is_sampled(),
        "inputs": inputs,
        "wrong_blocks": wrong_blocks,
        "first_difference": wrong_blocks.first().map(|&block| first_difference(sweep, block, level)),
    })
}

#[cfg(feature = "oracle")]
fn first_difference(sweep: &Sweep, block: usize, level: Level) -> String {
    let list =
        |values: &[floatfold::Value]| Vec::from_iter(values.iter().map(ToString::to_string)).join(", ");
    match sweep.first_difference(block, level) {
        Some(sweep::Difference { operands, found, expected }) => {
            format!(
                "{}({}) gave {}; the oracle gives {}",
                sweep.op,
                list(&operands),
                list(&found),
                list(&expected)
            )
        }
        None => {
            "this machine agrees with the oracle: the stored digest, or the machine that ran it, is wrong"
                .to_owned()
        }
    }
}

#[cfg(not(feature = "oracle"))]
fn first_difference(_: &Sweep, _: usize, _: Level) -> String {
    "a build with `--features oracle` names the operands".to_owned()
}
