//! The folder beside SPIRV-Tools on real modules, in one process and on one thread. A module counts only if both
//! accept it.

use std::hint::black_box;
use std::path::{Path, PathBuf};
use std::{fs, io};

use floatfold::passes::reflection::SpecConstant;
use floatfold::passes::{Options, Spec, fold, prepare, reflect};
use floatfold::{Scalar, spirv::words_from_bytes};
use spirv::Op;

use crate::RUNS;
use crate::clock::cpu_seconds;
use crate::spirv_tools::{FOLD, FREEZE, Optimizer};

/// The sets of values that each module with specialization constants is given.
const PERMUTATIONS: usize = 2;

fn read(path: &Path) -> io::Result<Vec<u32>> {
    words_from_bytes(&fs::read(path)?).map_err(io::Error::other)
}

fn frozen() -> Options {
    Options { freeze: true, ..Options::default() }
}

/// The least CPU time of a job, unless it fails.
fn seconds<T>(job: impl Fn() -> Option<T>) -> Option<f64> {
    (0..RUNS).try_fold(f64::INFINITY, |least, _| {
        let start = cpu_seconds();
        black_box(job()?);
        Some(least.min(cpu_seconds() - start))
    })
}

/// A boolean at random. A 32-bit integer is its default or twice that, and at least one, since most are sizes.
fn varied(constant: &SpecConstant, random: &mut fastrand::Rng) -> Option<String> {
    let default = constant.default?;
    let value = match default.ty().scalar() {
        Scalar::Bool => random.bool().to_string(),
        Scalar::U32 | Scalar::I32 => {
            (default.component(0).ok()?.clamp(1, 1 << 29) << random.u8(0..2)).to_string()
        }
        _ => return None,
    };
    Some(format!("{}:{value}", constant.spec_id))
}

pub fn time(paths: &[PathBuf]) -> io::Result<()> {
    let (peer, options, mut random) = (Optimizer::load()?, frozen(), fastrand::Rng::with_seed(1));
    // For each job, its name, the number of cases, and the seconds of SPIRV-Tools and of floatfold.
    let mut rows = ["fold", "first permutation", "further permutation"].map(|name| (name, 0, [0.0; 2]));
    let mut add = |row: usize, theirs: Option<f64>, ours: Option<f64>| {
        if let (Some(theirs), Some(ours), (_, count, sums)) = (theirs, ours, &mut rows[row]) {
            (*count, *sums) = (*count + 1, [sums[0] + theirs, sums[1] + ours]);
        }
    };
    for path in paths {
        let (words, passes) = (read(path)?, FREEZE.into_iter().chain(FOLD));
        add(0, seconds(|| peer.run(&words, passes.clone())), seconds(|| fold(&words, &options).ok()));
        let (Ok(shader), Ok(mut reflection)) = (prepare(&words, &options), reflect(&words)) else { continue };
        reflection.constants.dedup_by_key(|constant| constant.spec_id);
        for _ in 0..PERMUTATIONS {
            let values =
                Vec::from_iter(reflection.constants.iter().filter_map(|one| varied(one, &mut random)));
            if values.is_empty() {
                break;
            }
            let specs = values.iter().map(|value| value.replace(':', "=").parse::<Spec>());
            let specs = specs.collect::<Result<Vec<_>, _>>().map_err(io::Error::other)?;
            let flag = format!("--set-spec-const-default-value={}", values.join(" "));
            let theirs = seconds(|| peer.run(&words, [&*flag].into_iter().chain(FREEZE).chain(FOLD)));
            add(1, theirs, seconds(|| prepare(&words, &options).ok()?.specialize(&specs).ok()));
            add(2, theirs, seconds(|| shader.specialize(&specs).ok()));
        }
    }
    println!("{:22}{:>8}{:>18}{:>16}{:>8}", "", "cases", "SPIRV-Tools, us", "floatfold, us", "ratio");
    for (name, count, sums) in rows.into_iter().filter(|row| row.1 > 0) {
        let [theirs, ours] = sums.map(|sum| 1e6 * sum / f64::from(count));
        println!("{name:22}{count:8}{theirs:18.1}{ours:16.1}{:8.1}", theirs / ours);
    }
    Ok(())
}

/// The number of instructions in a module's functions but for lines, and in all of it.
fn instructions(words: &[u32]) -> [usize; 2] {
    let starts = std::iter::successors(Some(5), |&at| Some(at + (words.get(at)? >> 16).max(1) as usize));
    let opcodes = starts.filter_map(|at| Some(Op::from_u32(words.get(at)? & 0xffff)));
    let code = opcodes.clone().skip_while(|&opcode| opcode != Some(Op::Function));
    [code.filter(|opcode| !matches!(opcode, Some(Op::Line | Op::NoLine))).count(), opcodes.count()]
}

pub fn size(paths: &[PathBuf]) -> io::Result<()> {
    let (peer, mut counts) = (Optimizer::load()?, Vec::new());
    for path in paths {
        let words = read(path)?;
        let theirs =
            [&FOLD[..], &["-O"]].map(|passes| peer.run(&words, FREEZE.iter().chain(passes).copied()));
        let theirs = theirs.iter().flatten().map(|words| instructions(words));
        let best = theirs.reduce(|a, b| [a[0].min(b[0]), a[1].min(b[1])]);
        if let (Some(best), Ok(ours)) = (best, fold(&words, &frozen())) {
            counts.push([instructions(&words), best, instructions(&ours.words)]);
        }
    }
    println!("{} modules. SPIRV-Tools' is the better of its two sets of passes for each.", counts.len());
    println!(
        "{:14}{:>10}{:>13}{:>11}{:>8}{:>22}",
        "", "before", "SPIRV-Tools", "floatfold", "ratio", "over a tenth larger"
    );
    for (part, name) in ["in functions", "in all"].into_iter().enumerate() {
        let [before, theirs, ours] =
            [0, 1, 2].map(|whose| counts.iter().map(|row| row[whose][part]).sum::<usize>());
        let larger = counts.iter().filter(|row| 10 * row[2][part] > 11 * row[1][part]).count();
        println!("{name:14}{before:10}{theirs:13}{ours:11}{:8.3}{larger:22}", ours as f64 / theirs as f64);
    }
    Ok(())
}
