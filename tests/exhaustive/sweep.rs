//! Sweeps pass on every level, and fail where results are wrong.

use floatfold::job::Journal;
use floatfold::sweep::{self, Outcome, Selection, Sweep};
use floatfold::{Denorm, Level, Op, Rounding, Scalar};

use crate::common::{output, refused};

fn run(sweeps: &[Sweep], level: Level) -> Vec<Outcome> {
    sweep::run(sweeps, level, Journal::in_memory(sweep::units(sweeps).len()), |_| ()).unwrap()
}

#[test]
fn every_level_has_the_oracles_digests() {
    // The small sweeps whole, and one block of each large one, in turn from all 64.
    let sweeps = Selection::default().sweeps();
    let units = sweep::units(&sweeps);
    for level in Level::available().skip(1) {
        let journal = Journal::in_memory(units.len());
        for (unit, &(index, block)) in units.iter().enumerate() {
            if block != index % sweeps[index].blocks() {
                journal.record(unit, true).unwrap();
            }
        }
        let outcomes = sweep::run(&sweeps, level, journal, |_| ()).unwrap();
        let wrong: Vec<_> = outcomes.iter().filter(|outcome| !outcome.wrong_blocks.is_empty()).collect();
        assert!(wrong.is_empty(), "{level}: {wrong:?}");
    }
}

#[test]
fn a_few_wrong_results_fail_their_block() {
    let (rounding, denorm) = (Some(Rounding::Rtp), Some(Denorm::Preserve));
    let mut sweeps = Selection { ops: vec![Op::FConvert], ty: Some(Scalar::F32), rounding, denorm }.sweeps();
    sweeps.retain(|sweep| sweep.operands == [Scalar::F32]);
    // Flushing f32 alone changes just the positive subnormals, which should round up to 0x0001.
    sweeps[0].controls.f32.denorm = Denorm::Flush;
    assert_eq!(run(&sweeps, Level::default())[0].wrong_blocks, [0]);
}

#[test]
fn the_command_says_what_it_covered() {
    let printed = output(
        0,
        &["sweep", "--op", "sqrt", "--op", "Fma", "--type", "f16", "--round", "rtz", "--denorm", "flush"],
    );
    let expected = "\
ok        Fma(f16, f16, f16) -> f16 rtz flush: sampled, 16777216 inputs
ok        Sqrt(f16) -> f16 rtz flush: all 65536 inputs
2 sweeps, 16842752 inputs, 0 with a mismatch
";
    assert_eq!(printed, expected);
    assert_eq!(output(0, &["sweep", "--op", "Sqrt"]).lines().count(), 8 + 1);
}

#[test]
fn a_selection_of_nothing_is_an_error() {
    refused(&["sweep", "--op", "FAdd", "--type", "f32"], "there is no sweep of FAdd on f32");
    refused(&["sweep", "--op", "Sqrt", "--op", "Dot"], "there is no sweep of Dot");
    refused(&["sweep", "--level", "mmx"], "not a level that this machine has");
}
