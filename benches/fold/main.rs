//! Measures `floatfold fold`.
//!
//! `cargo bench --bench fold -- FOLDER` compares it with spirv-opt on every module in a folder.
//! `cargo bench --bench fold` measures time and peak memory on generated modules of growing size.
//! `cargo bench --bench fold -- damaged FOLDER...` folds 100,000 damaged copies of the folders' modules.

mod damaged;
mod generated;
mod process;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

use process::{Cost, measure};
use walkdir::WalkDir;

const SPIRV_OPT: [&str; 8] = [
    "--skip-validation",
    "--freeze-spec-const",
    "--fold-spec-const-op-composite",
    "--ccp",
    "--simplify-instructions",
    "--eliminate-dead-branches",
    "--eliminate-dead-code-aggressive",
    "--eliminate-dead-const",
];

/// Each figure is the least of this many runs.
const RUNS: usize = 3;

fn main() -> io::Result<()> {
    let arguments = env::args_os().skip(1).filter(|argument| argument != "--bench");
    match &Vec::from_iter(arguments.map(PathBuf::from))[..] {
        [] => scale(),
        [part, folders @ ..] if part == "damaged" => damaged::run(&modules(folders)?),
        [folder, ..] => compare(folder),
    }
}

fn modules(folders: &[impl AsRef<Path>]) -> io::Result<Vec<PathBuf>> {
    let entries = folders.iter().flat_map(|folder| WalkDir::new(folder).sort_by_file_name());
    let mut paths = entries.map(|entry| Ok(entry?.into_path())).collect::<io::Result<Vec<_>>>()?;
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "spv"));
    Ok(paths)
}

fn floatfold(input: &Path, flag: &str, output: &Path) -> io::Result<Cost> {
    measure(
        Command::new(env!("CARGO_BIN_EXE_floatfold"))
            .args(["fold", "--freeze"])
            .arg(input)
            .arg(flag)
            .arg(output),
    )
}

fn compare(folder: &Path) -> io::Result<()> {
    let modules = modules(&[folder])?;
    let bytes: u64 = modules.iter().map(|path| Ok(path.metadata()?.len())).sum::<io::Result<_>>()?;
    // CPU seconds of spirv-opt, of one floatfold for each module, and of one for all.
    let mut least = [f64::INFINITY; 3];
    let mut counts = Vec::new();
    for _ in 0..RUNS {
        let scratch = tempfile::tempdir()?;
        let mut seconds = [0.0, 0.0, floatfold(folder, "--out-dir", &scratch.path().join("all"))?.seconds];
        counts.clear();
        for (index, module) in modules.iter().enumerate() {
            let outputs = ["theirs", "ours"].map(|whose| scratch.path().join(format!("{whose}{index}")));
            let theirs =
                measure(Command::new("spirv-opt").args(SPIRV_OPT).arg(module).arg("-o").arg(&outputs[0]))?;
            let ours = floatfold(module, "-o", &outputs[1])?;
            seconds[0] += theirs.seconds;
            seconds[1] += ours.seconds;
            if [theirs.exit, ours.exit] == [Some(0); 2] {
                counts.push([instructions(module)?, instructions(&outputs[0])?, instructions(&outputs[1])?]);
            }
        }
        least = std::array::from_fn(|index| least[index].min(seconds[index]));
    }

    let total = |column: usize| counts.iter().map(|row| row[column]).sum::<usize>();
    println!(
        "{} modules, {:.1} MB; both tools accept {}, with {} instructions",
        modules.len(),
        bytes as f64 / 1e6,
        counts.len(),
        total(0)
    );
    println!("{:32}{:>9}{:>9}{:>8}{:>20}", "", "CPU s", "MB/s", "ratio", "instructions left");
    let rows =
        [("spirv-opt, a process each", 1), ("floatfold, a process each", 2), ("floatfold --out-dir", 2)];
    for ((name, column), seconds) in rows.into_iter().zip(least) {
        println!(
            "{name:32}{seconds:9.3}{:9.1}{:7.1}x{:20}",
            bytes as f64 / 1e6 / seconds,
            least[0] / seconds,
            total(column)
        );
    }
    let compared = |order| counts.iter().filter(|row| row[2].cmp(&row[1]) == order).count();
    let [fewer, same, more] = [-1, 0, 1].map(|sign: i32| compared(sign.cmp(&0)));
    println!("floatfold leaves fewer instructions in {fewer} modules, as many in {same} and more in {more}");
    Ok(())
}

fn instructions(path: &Path) -> io::Result<usize> {
    let words = floatfold::spirv::words_from_bytes(&fs::read(path)?).map_err(io::Error::other)?;
    let starts = std::iter::successors(Some(5), |&at| Some(at + (words.get(at)? >> 16).max(1) as usize));
    Ok(starts.filter(|&at| at < words.len()).count())
}

fn scale() -> io::Result<()> {
    let scratch = tempfile::tempdir()?;
    let (input, output) = (scratch.path().join("in.spv"), scratch.path().join("out.spv"));
    println!(
        "{:24}{:>10}{:>9}{:>9}{:>8}{:>10}{:>16}",
        "", "pieces", "MB", "CPU s", "MB/s", "peak MB", "(peak - 8) / MB"
    );
    for (name, piece) in generated::PIECES {
        for megabytes in [2, 10, 50] {
            let pieces = generated::write(&input, piece, megabytes * 1_000_000)?;
            let size = input.metadata()?.len() as f64 / 1e6;
            let costs: Vec<_> =
                (0..RUNS).map(|_| floatfold(&input, "-o", &output)).collect::<io::Result<_>>()?;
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
