//! Measures the folder. Run it as `cargo bench --bench fold -- PART`, where PART is one of these:
//!
//! - nothing: the time and peak memory of `floatfold fold` on generated modules of growing size;
//! - `time FOLDER`: the time for each module in a folder, beside SPIRV-Tools' library in the same process;
//! - `size FOLDER`: the instructions that are left of those modules, beside that library's;
//! - `damaged FOLDER...`: `floatfold fold` on 100,000 damaged copies of the folders' modules.

#[path = "../common/clock.rs"]
mod clock;
mod compare;
mod damaged;
mod generated;
mod process;
mod spirv_tools;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, io};

use process::measure;
use walkdir::WalkDir;

/// Each time is the least of this many runs.
const RUNS: usize = 3;

fn main() -> io::Result<()> {
    let arguments = env::args_os().skip(1).filter(|argument| argument != "--bench");
    match &Vec::from_iter(arguments.map(PathBuf::from))[..] {
        [] => scale(),
        [part, folders @ ..] if part == "time" => compare::time(&modules(folders)?),
        [part, folders @ ..] if part == "size" => compare::size(&modules(folders)?),
        [part, folders @ ..] if part == "damaged" => damaged::run(&modules(folders)?),
        _ => Err(io::Error::other("give nothing, or `time`, `size` or `damaged` and a folder")),
    }
}

fn modules(folders: &[impl AsRef<Path>]) -> io::Result<Vec<PathBuf>> {
    let entries = folders.iter().flat_map(|folder| WalkDir::new(folder).sort_by_file_name());
    let mut paths = entries.map(|entry| Ok(entry?.into_path())).collect::<io::Result<Vec<_>>>()?;
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "spv"));
    Ok(paths)
}

fn scale() -> io::Result<()> {
    let scratch = tempfile::tempdir()?;
    let (input, output) = (scratch.path().join("in.spv"), scratch.path().join("out.spv"));
    let mut fold = Command::new(env!("CARGO_BIN_EXE_floatfold"));
    fold.args(["fold", "--freeze"]).arg(&input).arg("-o").arg(&output);
    println!(
        "{:24}{:>10}{:>9}{:>9}{:>8}{:>10}{:>16}",
        "", "pieces", "MB", "CPU s", "MB/s", "peak MB", "(peak - 8) / MB"
    );
    for (name, piece) in generated::PIECES {
        for megabytes in [2, 20] {
            let pieces = generated::write(&input, piece, megabytes * 1_000_000)?;
            let size = input.metadata()?.len() as f64 / 1e6;
            let costs: Vec<_> = (0..RUNS).map(|_| measure(&mut fold)).collect::<io::Result<_>>()?;
            assert!(costs.iter().all(|cost| cost.exit == Some(0)), "{name} is refused");
            let seconds = costs.iter().map(|cost| cost.seconds).fold(f64::INFINITY, f64::min);
            let peak = costs[0].peak_megabytes;
            println!(
                "{name:24}{pieces:10}{size:9.1}{seconds:9.3}{:8.0}{peak:10.1}{:16.1}",
                size / seconds,
                (peak - 8.0) / size
            );
        }
    }
    Ok(())
}
