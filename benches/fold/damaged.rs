//! The command on damaged copies of real modules, under limits on memory and time.

#[path = "../../tests/fuzz/targets/module.rs"]
#[allow(dead_code, reason = "the command stands in for its `check`")]
mod target;

use std::path::PathBuf;
use std::process::Command;
use std::{fs, io};

use floatfold::passes::{Declaration, Lowering, Options, Pass};
use floatfold::spirv::words_from_bytes;
use floatfold::{Denorm, Rounding};
use rayon::prelude::*;

use crate::process::{Cost, measure};

const TRIALS: u64 = 100_000;
/// What the output holds beforehand, and must still hold after a refusal.
const EARLIER: &[u8] = b"an earlier output";

/// Most damage keeps the instructions apart. The rest is what a disk or a download does.
fn damage(bytes: &mut Vec<u8>, random: &mut fastrand::Rng) {
    let at = random.usize(..=bytes.len());
    let place = at..bytes.len().min(at + random.usize(1..64));
    match random.u8(..20) {
        0 => bytes.truncate(at),
        1 => random.fill(&mut bytes[place]),
        2 => bytes[place].fill(0),
        3 => drop(bytes.drain(place)),
        4 if bytes.len() >= 20 => bytes[random.usize(..20)] = random.u8(..),
        _ => target::damage(bytes, random),
    }
}

/// Has a command killed past this much address space or elapsed time.
#[cfg(unix)]
fn limit(command: &mut Command, bytes: libc::rlim_t, seconds: u32) -> &mut Command {
    // SAFETY: both calls are safe between `fork` and `exec`, and their effects outlast it.
    unsafe {
        std::os::unix::process::CommandExt::pre_exec(command, move || {
            libc::alarm(seconds);
            match libc::setrlimit(libc::RLIMIT_AS, &libc::rlimit { rlim_cur: bytes, rlim_max: bytes }) {
                0 => Ok(()),
                _ => Err(io::Error::last_os_error()),
            }
        })
    }
}

#[cfg(not(unix))]
fn limit(command: &mut Command, _: u64, _: u32) -> &mut Command {
    command
}

/// Random options, for the command and for the library.
fn choose(command: &mut Command, random: &mut fastrand::Rng) -> Options {
    let mut flag = |flag: &str| random.bool().then(|| command.args(flag.split(' '))).is_some();
    let lowerings = Lowering::ALL.map(|lowering| lowering.to_string()).join(",");
    let declared = Declaration { ty: None, rounding: Some(Rounding::Rtz), denorm: Some(Denorm::Flush) };
    let mut options = Options {
        freeze: flag("--freeze"),
        unroll: flag("--unroll"),
        fast_math: flag("--fast-math"),
        explain: flag("--explain"),
        lower: if flag(&format!("--lower {lowerings}")) { Lowering::ALL.into() } else { Vec::new() },
        declare: Vec::from_iter(flag("--round=rtz --denorm=flush").then_some(declared)),
        ..Options::default()
    };
    options.skip.extend(Pass::ALL.get(random.usize(..4 * Pass::ALL.len())));
    command.args(options.skip.iter().map(|pass| format!("--skip={pass}")));
    options
}

/// Folds one damaged module. Gives what that cost, and whether all went as it should.
fn trial(modules: &[PathBuf], seed: u64) -> io::Result<(Cost, bool)> {
    let (scratch, mut random) = (tempfile::tempdir()?, fastrand::Rng::with_seed(seed));
    let (input, output) = (scratch.path().join("in.spv"), scratch.path().join("out.spv"));
    let original = fs::read(random.choice(modules).expect("the folder has modules"))?;
    let mut bytes = original.clone();
    while bytes == original || random.u8(..3) == 0 {
        damage(&mut bytes, &mut random);
    }
    fs::write(&input, &bytes)?;
    fs::write(&output, EARLIER)?;
    let mut command = Command::new(env!("CARGO_BIN_EXE_floatfold"));
    command.arg("fold").arg(&input).arg("-o").arg(&output);
    let options = choose(&mut command, &mut random);
    let cost = measure(limit(&mut command, 1 << 30, 5))?;

    let written = fs::read(&output)?;
    let verdict = match (cost.exit, words_from_bytes(&bytes), words_from_bytes(&written)) {
        _ if fs::read_dir(scratch.path())?.count() != 2 => Err("it leaves a file behind".into()),
        (Some(0), Ok(before), Ok(after)) => target::judge(&before, &after, &options),
        (Some(2), ..) if written == EARLIER => Ok(()),
        (exit, ..) => Err(format!("it exits with {exit:?} and leaves {} bytes", written.len())),
    };
    if let Err(fault) = &verdict {
        let kept = PathBuf::from(env!("CARGO_TARGET_TMPDIR")).join(format!("damaged-{seed}.spv"));
        fs::copy(&input, &kept)?;
        eprintln!("{}: {fault}\n{command:?}", kept.display());
    }
    Ok((cost, verdict.is_ok()))
}

pub fn run(modules: &[PathBuf]) -> io::Result<()> {
    let trials: Vec<_> =
        (0..TRIALS).into_par_iter().map(|seed| trial(modules, seed)).collect::<io::Result<_>>()?;
    let costs = || trials.iter().map(|trial| &trial.0);
    let [folded, refused] = [0, 2].map(|exit| costs().filter(|cost| cost.exit == Some(exit)).count());
    let seconds = costs().map(|cost| cost.seconds).fold(0.0, f64::max);
    let megabytes = costs().map(|cost| cost.peak_megabytes).fold(0.0, f64::max);
    println!("{folded} folded and {refused} refused, each within {seconds:.3} s and {megabytes:.0} MB");
    match trials.iter().filter(|trial| !trial.1).count() {
        0 => Ok(()),
        faults => Err(io::Error::other(format!("{faults} runs went wrong"))),
    }
}
