//! The command on damaged copies of real modules, under limits on memory and time.

#[path = "../../tests/fuzz/targets/module.rs"]
#[allow(dead_code, reason = "the command stands in for its `check`")]
mod target;

use std::path::PathBuf;
use std::process::Command;
use std::{fs, io};

use floatfold::passes::Lowering;

use crate::process::measure;

const TRIALS: usize = 100_000;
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

pub fn run(modules: &[PathBuf]) -> io::Result<()> {
    let scratch = tempfile::tempdir()?;
    let (input, output) = (scratch.path().join("in.spv"), scratch.path().join("out.spv"));
    let lowerings = Lowering::ALL.map(|lowering| lowering.to_string()).join(",");
    let choices =
        [&["--freeze"][..], &["--lower", &lowerings], &["--round=rtz", "--denorm=flush"], &["--explain"]];
    let (mut random, mut refused, mut faults) = (fastrand::Rng::with_seed(1), 0, 0);
    let (mut seconds, mut megabytes) = (0f64, 0f64);
    for trial in 0..TRIALS {
        let original = fs::read(random.choice(modules).expect("the folder has modules"))?;
        let mut bytes = original.clone();
        while bytes == original || random.u8(..3) == 0 {
            damage(&mut bytes, &mut random);
        }
        fs::write(&input, bytes)?;
        fs::write(&output, EARLIER)?;
        let mut command = Command::new(env!("CARGO_BIN_EXE_floatfold"));
        command.arg("fold").arg(&input).arg("-o").arg(&output);
        command.args(choices.iter().filter(|_| random.bool()).copied().flatten());
        let cost = measure(limit(&mut command, 1 << 30, 5))?;

        let written = fs::read(&output)?;
        let is_sound = match cost.exit {
            Some(0) => target::is_whole(&written).is_ok(),
            Some(2) => written == EARLIER,
            _ => false,
        };
        if !is_sound || fs::read_dir(scratch.path())?.count() != 2 {
            let kept = PathBuf::from(env!("CARGO_TARGET_TMPDIR")).join(format!("damaged-{trial}.spv"));
            fs::copy(&input, &kept)?;
            eprintln!("{}: exit {:?} from {command:?}", kept.display(), cost.exit);
            faults += 1;
        }
        refused += usize::from(cost.exit == Some(2));
        (seconds, megabytes) = (seconds.max(cost.seconds), megabytes.max(cost.peak_megabytes));
    }
    println!(
        "{} folded and {refused} refused, each within {seconds:.3} s and {megabytes:.0} MB",
        TRIALS - refused
    );
    if faults == 0 { Ok(()) } else { Err(io::Error::other(format!("{faults} runs went wrong"))) }
}
