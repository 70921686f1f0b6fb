//! Runs sweeps through the batch path, and compares their digests with the oracle's.

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::space::Segment;
use super::{SEGMENT, Sweep, column_sum, plan, segment_digest};
use crate::eval::program::Buffer;
use crate::eval::{Batch, Op};
use crate::job::{Journal, JournalError};
use crate::number::cpu::on_level;
use crate::number::{Denorm, Level, Rounding, Scalar, Type};

/// Which sweeps to run. What is left out selects all.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Selection {
    /// The opcodes.
    pub ops: Vec<Op>,
    /// The type of the first operand or of the result.
    pub ty: Option<Scalar>,
    /// The rounding direction. A sweep that none affects stands for each.
    pub rounding: Option<Rounding>,
    /// The denorm mode. A sweep that none affects stands for both.
    pub denorm: Option<Denorm>,
}

impl Selection {
    /// The selected sweeps.
    pub fn sweeps(&self) -> Vec<Sweep> {
        let mut sweeps = plan();
        sweeps.retain(|Sweep { op, operands, results, controls, affected }| {
            (self.ops.is_empty() || self.ops.contains(op))
                && self.ty.is_none_or(|ty| [operands[0], results[0]].contains(&ty.signless()))
                && self
                    .rounding
                    .is_none_or(|rounding| !affected.rounding || rounding == controls.f16.rounding)
                && self.denorm.is_none_or(|denorm| !affected.denorm || denorm == controls.f16.denorm)
        });
        sweeps
    }
}

/// What a run found in one sweep.
#[derive(Clone, Debug)]
pub struct Outcome {
    /// The sweep.
    pub sweep: Sweep,
    /// The number of inputs that were run: all, unless the run was a shard.
    pub inputs: u64,
    /// The blocks whose digests are not the oracle's.
    pub wrong_blocks: Vec<usize>,
}

/// Each block of each sweep, which are the units of a [`Journal`].
pub fn units(sweeps: &[Sweep]) -> Vec<(usize, usize)> {
    sweeps
        .iter()
        .enumerate()
        .flat_map(|(index, sweep)| (0..sweep.blocks()).map(move |block| (index, block)))
        .collect()
}

/// Runs the blocks that `journal` still lacks on all cores, noting whether each has the oracle's digest.
/// `progress` hears of each finished block.
///
/// # Errors
/// If the journal cannot be written.
pub fn run(
    sweeps: &[Sweep],
    level: Level,
    journal: Journal<bool>,
    progress: impl Fn(&Sweep) + Sync,
) -> Result<Vec<Outcome>, JournalError> {
    let units = units(sweeps);
    journal.pending().into_iter().par_bridge().try_for_each(|unit| {
        let (sweep, block) = (&sweeps[units[unit].0], units[unit].1);
        let stored = sweep.stored_digests().map(|digests| digests[block]);
        let matches = stored == Some(Runner::new(sweep, level).block_digest(block));
        progress(sweep);
        journal.record(unit, matches)
    })?;
    let mut outcomes: Vec<_> = sweeps
        .iter()
        .map(|sweep| Outcome { sweep: sweep.clone(), inputs: 0, wrong_blocks: vec![] })
        .collect();
    for (unit, matches) in journal.into_results() {
        let (outcome, block) = (&mut outcomes[units[unit].0], units[unit].1);
        outcome.inputs += outcome.sweep.block_inputs();
        outcome.wrong_blocks.extend((!matches).then_some(block));
    }
    outcomes.retain(|outcome| outcome.inputs > 0);
    Ok(outcomes)
}

impl Sweep {
    /// The number of inputs in each block.
    pub fn block_inputs(&self) -> u64 {
        self.inputs() / self.blocks() as u64
    }
}

/// The evaluators' side of one sweep.
pub(super) struct Runner<'a> {
    pub sweep: &'a Sweep,
    level: Level,
    pub batch: Batch,
    operands: Segment,
    pub results: Vec<Buffer>,
}

impl<'a> Runner<'a> {
    pub fn new(sweep: &'a Sweep, level: Level) -> Self {
        let types: Vec<Type> = sweep.operands.iter().map(|&ty| ty.into()).collect();
        let batch = Batch::new(sweep.op, &types, Some(sweep.results[0].into()), sweep.controls);
        Self {
            sweep,
            level,
            batch: batch.expect("the plan comes from the opcodes' signatures").with_level(level),
            operands: Segment::new(&sweep.space(), level),
            results: sweep.results.iter().map(|&ty| Buffer::new(ty, SEGMENT)).collect(),
        }
    }

    fn block_digest(&mut self, block: usize) -> u64 {
        // Segments that share their second operand follow one another, so that it stays in cache.
        const PERIOD: usize = (1 << 16) / SEGMENT;
        let segments = self.sweep.segments(block);
        let interleaved = (0..PERIOD).flat_map(|first| segments.clone().skip(first).step_by(PERIOD));
        interleaved.fold(0, |sum: u64, segment| sum.wrapping_add(self.digest(segment)))
    }

    /// Evaluates one segment, and gives the digest of its results.
    pub fn digest(&mut self, segment: u32) -> u64 {
        let Self { level, batch, operands, results, .. } = self;
        let columns = operands.at(u64::from(segment) * SEGMENT as u64);
        let undefined = batch.run_bytes(&columns, results.iter_mut().map(Buffer::bytes_mut), SEGMENT);
        let sum = |column: &[u8]| on_level!(level, _ => column_sum(column));
        let sums = results
            .iter()
            .enumerate()
            .map(|(index, result)| [sum(result.bytes()), undefined.codes(index).map_or(0, sum)]);
        segment_digest(segment, sums)
    }
}
