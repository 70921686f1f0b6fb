//! The sweep plan, the digest, and the oracle's bulk path against its plain one.

use std::{collections::HashSet, fs, panic::catch_unwind};

use fastrand::Rng;
use floatfold::{
    Op,
    sweep::{RegenerateError, SEGMENT, Sweep, column_sum, plan, regenerate, segment_digest},
};
use rayon::prelude::*;

use crate::compare::assert_none;

const STORED: &str = include_str!("../../vectors/digests.txt");

/// A segment's digest from the oracle's results for one input at a time.
fn plain_digest(sweep: &Sweep, segment: u32) -> u64 {
    let results: Vec<_> =
        (0..SEGMENT as u32).map(|lane| sweep.expected(segment * SEGMENT as u32 + lane)).collect();
    let sums = sweep.results.iter().enumerate().map(|(position, ty)| {
        let (mut values, mut reasons) = (Vec::new(), Vec::new());
        for component in results.iter().map(|results| results[position].component(0)) {
            values.extend(&component.unwrap_or(0).to_le_bytes()[..ty.size()]);
            reasons.push(component.err().map_or(0, |reason| reason as u8));
        }
        [column_sum(&values), column_sum(&reasons)]
    });
    segment_digest(segment, sums)
}

#[test]
fn every_planned_sweep_has_digests_and_none_is_stale() {
    let stored: Vec<_> = STORED.lines().skip(1).map(|line| line.split_once(": ").unwrap().0).collect();
    let planned: Vec<_> = plan().iter().map(Sweep::to_string).collect();
    let missing = plan().into_iter().filter(|sweep| sweep.stored_digests().is_none());
    let stale = stored.iter().filter(|&&name| !planned.iter().any(|planned| planned == name));
    let faults =
        missing.map(|sweep| format!("no digests: {sweep}")).chain(stale.map(|name| format!("stale: {name}")));
    assert_none(&faults.collect::<Vec<_>>());
    assert_eq!(planned.iter().collect::<HashSet<_>>().len(), stored.len(), "a name repeats");
}

#[test]
fn the_plan_covers_what_the_manual_says() {
    let plan = plan();
    for (name, inputs, sampled) in [
        ("FAdd(f16, f16) -> f16 rtn flush", 1 << 32, false),
        ("FOrdLessThan(f16, f16) -> bool flush", 1 << 32, false),
        ("Ldexp(f16, u16) -> f16 rtp preserve", 1 << 32, false),
        ("IMul(u16, u16) -> u16 NoSignedWrap", 1 << 32, false),
        ("FConvert(f32) -> f16 rtz flush", 1 << 32, false),
        ("FConvert(f32) -> bf16 flush", 1 << 32, false),
        ("FConvert(f32) -> f8e4m3 preserve saturate", 1 << 32, false),
        ("ConvertSToF(u32) -> f8e5m2", 1 << 32, false),
        ("ConvertFToU(bf16) -> u64", 1 << 16, false),
        ("Sin(f16) -> f16 rtz preserve", 1 << 16, false),
        ("FConvert(f64) -> f16 rte preserve", 1 << 24, true),
        ("FmaKHR(f16, f16, f16) -> f16 rte preserve", 1 << 24, true),
    ] {
        let sweep =
            plan.iter().find(|sweep| sweep.to_string() == name).unwrap_or_else(|| panic!("no {name}"));
        assert_eq!((sweep.inputs(), sweep.is_sampled()), (inputs, sampled), "{name}");
        let segments = (0..sweep.blocks()).flat_map(|block| sweep.segments(block));
        assert!(segments.eq(0..(inputs / SEGMENT as u64) as u32), "{name}");
    }
}

#[test]
fn filled_columns_hold_the_numbered_inputs() {
    let mut rng = Rng::with_seed(1);
    for sweep in plan() {
        let segment = rng.u32(sweep.segments(sweep.blocks() - 1));
        for (position, ty) in sweep.operands.iter().enumerate() {
            let mut column = vec![0; SEGMENT * ty.size()];
            sweep.fill(position, segment, &mut column);
            for lane in [0, rng.usize(..SEGMENT), SEGMENT - 1] {
                let bits =
                    sweep.input(segment * SEGMENT as u32 + lane as u32)[position].component(0).unwrap();
                assert_eq!(
                    column[lane * ty.size()..][..ty.size()],
                    bits.to_le_bytes()[..ty.size()],
                    "{sweep}"
                );
            }
        }
    }
}

#[test]
fn the_bulk_path_agrees_with_the_plain_one() {
    let check = |(seed, sweep): (usize, Sweep)| {
        let mut rng = Rng::with_seed(seed as u64);
        // Of the 16 segments of a first operand, these hold the zeros, subnormals, ones, infinities and NaNs.
        let special = [0, 0x8000, 0x8001, 0x03ff, 0x3c00, 0x7bff, 0xfc00, 0x7e00, 0xffff]
            .map(|a| a << 4 | rng.choice([0, 0, 3, 7, 8, 15]).unwrap());
        let mut segments =
            special.into_iter().chain([rng.u32(..1 << 20), rng.u32(..1 << 19), rng.u32(0x33000..0x48000)]);
        let wrong = segments.find(|&segment| sweep.expected_digest(segment) != plain_digest(&sweep, segment));
        wrong.map(|segment| format!("{sweep}, segment {segment:#x}"))
    };
    let large = plan().into_par_iter().enumerate().filter(|(_, sweep)| sweep.blocks() > 1);
    assert_none(&large.filter_map(check).collect::<Vec<_>>());
}

#[test]
fn a_digest_notices_a_wrong_result_a_swap_and_a_moved_segment() {
    let mut rng = Rng::with_seed(2);
    for size in [1, 2, 4, 8] {
        let column: Vec<u8> = (0..SEGMENT * size).map(|_| rng.u8(..)).collect();
        let digest = |column: &[u8]| segment_digest(7, [[column_sum(column), 0]]);
        let right = digest(&column);
        for lane in 0..SEGMENT {
            let mut wrong = column.clone();
            wrong[lane * size + rng.usize(..size)] ^= 1 << rng.u8(..8);
            assert_ne!(digest(&wrong), right);

            let (mut swapped, other) = (column.clone(), rng.usize(..SEGMENT));
            (0..size).for_each(|byte| swapped.swap(lane * size + byte, other * size + byte));
            assert_eq!(digest(&swapped) == right, swapped == column);
        }
        assert_ne!(segment_digest(8, [[column_sum(&column), 0]]), right);
        assert_ne!(segment_digest(7, [[0, column_sum(&column)]]), right);
    }
}

/// Sweeps that the oracle finishes at once.
fn quick_sweeps(ops: &[Op]) -> Vec<Sweep> {
    plan().into_iter().filter(|sweep| ops.contains(&sweep.op)).collect()
}

#[test]
fn regenerating_restores_lost_and_wrong_digests_and_drops_stale_ones() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("digests.txt");
    let damaged = STORED.replace("\nSqrt(", "\nGone(").replace("\nFrexpStruct(f16)", "\nFrexpStruct(f8)");
    let wrong = damaged.lines().find(|line| line.starts_with("SNegate(")).unwrap();
    fs::write(&path, damaged.replace(wrong, &format!("{}{:016}", &wrong[..wrong.len() - 16], 0))).unwrap();

    let (sweeps, mut inputs) = (quick_sweeps(&[Op::Sqrt, Op::FrexpStruct, Op::SNegate]), 0);
    regenerate(&path, &sweeps, |_, done| inputs += done).unwrap();
    assert!(fs::read_to_string(&path).unwrap().lines().eq(STORED.lines()));
    assert_eq!(inputs, sweeps.iter().map(Sweep::inputs).sum::<u64>());
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
}

#[test]
fn every_stored_digest_of_up_to_16_bits_of_input_is_the_oracles() {
    let check = |sweep: Sweep| {
        let segments = sweep.segments(0).map(|segment| plain_digest(&sweep, segment));
        (sweep.stored_digests() != Some(vec![segments.fold(0, u64::wrapping_add)])).then(|| sweep.to_string())
    };
    let small = plan().into_par_iter().filter(|sweep| sweep.inputs() <= 1 << 16);
    assert_none(&small.filter_map(check).collect::<Vec<_>>());
}

#[test]
fn regenerating_resumes_only_from_its_own_saved_work() {
    let folder = tempfile::tempdir().unwrap();
    let (path, partial) = (folder.path().join("digests.txt"), folder.path().join("digests.partial"));
    let [not, sign] = [Op::Not, Op::SSign].map(|op| quick_sweeps(&[op]).remove(0));
    let interrupt = |sweep: &Sweep, _| assert_ne!(sweep.op, Op::SSign, "interrupted");
    assert!(catch_unwind(|| regenerate(&path, &[not.clone(), sign.clone()], interrupt)).is_err());
    let saved = fs::read_to_string(&partial).unwrap();

    let stored = format!("{:016x}", not.stored_digests().unwrap()[0]);
    let damaged = saved.replace(&stored, "0123456789abcdef");
    let unmarked = format!("{}\n", damaged.split(" #").next().unwrap());
    // Saved work is reported before any is computed.
    for (text, first) in [(saved, Op::Not), (damaged, Op::SSign), (unmarked, Op::SSign)] {
        fs::write(&partial, text).unwrap();
        let mut order = Vec::new();
        regenerate(&path, &[sign.clone(), not.clone()], |sweep, _| order.push(sweep.op)).unwrap();
        let text = fs::read_to_string(&path).unwrap();
        assert!(text.lines().all(|line| STORED.lines().any(|stored| stored == line)), "{text}");
        assert_eq!((order[0], text.lines().count()), (first, 3));
    }
}

#[test]
fn regenerating_leaves_another_kind_of_file_alone() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("notes.txt");
    fs::write(&path, "notes").unwrap();
    assert!(matches!(regenerate(&path, &[], |_, _| ()), Err(RegenerateError::NotDigests(_))));
    assert_eq!(fs::read_to_string(&path).unwrap(), "notes");
}
