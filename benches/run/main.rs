//! `run` beside the first Vulkan device, which should be lavapipe, and judging beside `run`, in CPU time on all threads.
//!
//! Needs glslang. Times are the least of a few rounds, and an argument chooses the kernels by name.

#[path = "../common/clock.rs"]
mod clock;
mod kernels;
#[path = "../fold/process.rs"]
#[allow(dead_code, reason = "the device's threads count here too")]
mod process;

use std::error::Error;
use std::fs;
use std::path::Path;
use std::process::Command;

use clock::cpu_seconds;
use floatfold::check::{Dispatch, check_dispatch};
use floatfold::device::Device;
use floatfold::run::{self, Buffer, Options};
use floatfold::spirv::words_from_bytes;
use kernels::{KERNELS, Kernel, LENGTH};

const ROUNDS: usize = 5;

type Fallible<T> = Result<T, Box<dyn Error>>;

fn least(mut work: impl FnMut()) -> f64 {
    let round = |_| {
        let start = cpu_seconds();
        work();
        cpu_seconds() - start
    };
    (0..ROUNDS).map(round).fold(f64::INFINITY, f64::min)
}

fn compile(kernel: &Kernel, folder: &Path) -> Fallible<Vec<u32>> {
    fs::write(folder.join("kernel.comp"), kernel.glsl())?;
    let arguments = ["--quiet", "--target-env", "vulkan1.2", "kernel.comp", "-o", "kernel.spv"];
    assert!(Command::new("glslang").args(arguments).current_dir(folder).status()?.success());
    Ok(words_from_bytes(&fs::read(folder.join("kernel.spv"))?)?)
}

/// The seconds of the device's dispatch and of ours. Neither has its compiling, nor the filling of its buffers.
fn compare(device: &mut Device, module: &[u32], groups: u32, x: &mut [u8]) -> Fallible<[f64; 2]> {
    let mut y = vec![Device::UNWRITTEN; x.len()];
    let kernel = run::Kernel::new(module, &Options { subgroup_size: 8, ..Options::default() })?;
    let ours = least(|| {
        kernel.dispatch([groups, 1, 1], &[], &mut [Buffer::new(0, x), Buffer::new(1, &mut y)], &()).unwrap();
    });
    // SAFETY: glslang made the module, and the run above has found no access out of bounds.
    unsafe {
        let pipeline = device.compile(module, &[])?;
        let [idle, busy] =
            [0, groups].map(|groups| least(|| _ = device.run(&pipeline, groups, x, y.len()).unwrap()));
        let floats =
            |bytes: &[u8]| Vec::from_iter(bytes.as_chunks().0.iter().map(|&bytes| f32::from_le_bytes(bytes)));
        for (theirs, ours) in floats(device.run(&pipeline, groups, x, y.len())?).into_iter().zip(floats(&y)) {
            assert!(
                (theirs - ours).abs() <= 2e-3 * ours.abs().max(1.0),
                "the device gives {theirs} for {ours}"
            );
        }
        Ok([busy - idle, ours])
    }
}

/// The seconds that it takes to work out the ranges and to judge the reference's results against them.
fn judge(module: &[u32], groups: u32, x: &mut [u8]) -> Fallible<f64> {
    let (mut y, mut results) = (vec![0; x.len()], vec![0; x.len()]);
    let kernel = run::Kernel::new(module, &Options { subgroup_size: 8, ..Options::default() })?;
    kernel.dispatch([groups, 1, 1], &[], &mut [Buffer::new(0, x), Buffer::new(1, &mut results)], &())?;
    Ok(least(|| {
        let buffers = &mut [Buffer::new(0, x), Buffer::new(1, &mut y)];
        let (groups, assumptions) = ([groups, 1, 1], Default::default());
        let dispatch =
            Dispatch { name: "", kernel: &kernel, groups, push: &[], buffers, assumptions, examples: 3 };
        assert!(!check_dispatch(dispatch, &[(1, &results)], &()).unwrap()[0].outcome.failed());
    }))
}

/// The whole command on GELU: one workgroup, and then many on large buffers.
fn command(folder: &Path) -> Fallible<()> {
    compile(&KERNELS[0], folder)?;
    for groups in [1, 1 << 17] {
        let size = groups * 256 * 4;
        fs::write(folder.join("x.bin"), vec![0x3f; size])?;
        let line = format!(
            "run kernel.spv --buffer x=x.bin --buffer y=zero:{size} --groups {groups} --save y=y.npy"
        );
        let mut command = Command::new(env!("CARGO_BIN_EXE_floatfold"));
        command.args(line.split(' ')).current_dir(folder);
        let costs = (0..ROUNDS).map(|_| process::measure(&mut command)).collect::<Result<Vec<_>, _>>()?;
        let cost = costs.iter().min_by(|a, b| a.seconds.total_cmp(&b.seconds)).ok_or("no round")?;
        assert_eq!(cost.exit, Some(0));
        let (time, buffers, peak) = (cost.seconds * 1e3, 2e-6 * size as f64, cost.peak_megabytes);
        println!(
            "the command, {groups} workgroup(s): {time:.1} ms, {peak:.0} MB with {buffers:.0} MB of buffers"
        );
    }
    Ok(())
}

fn main() -> Fallible<()> {
    let wanted = std::env::args().skip(1).find(|argument| !argument.starts_with('-')).unwrap_or_default();
    let folder = tempfile::tempdir()?;
    // A child's peak memory starts from that of this process, so this comes first.
    if "the command".contains(&wanted) {
        command(folder.path())?;
    }
    let (mut device, mut rng) = (Device::open(0)?, fastrand::Rng::with_seed(1));
    let mut x = Vec::from_iter((0..LENGTH).flat_map(|_| (8.0 * rng.f32() - 4.0).to_le_bytes()));
    println!(
        "{:<44}{:>10}{:>10}{:>8}{:>10}{:>8}",
        "ns for each invocation", "device", "run", "ratio", "judging", "ratio"
    );
    for kernel in KERNELS.iter().filter(|kernel| kernel.name.contains(&wanted)) {
        let module = compile(kernel, folder.path())?;
        let [theirs, ours] = compare(&mut device, &module, kernel.groups, &mut x)?;
        let times = [theirs, ours, judge(&module, kernel.groups, &mut x)?];
        let [theirs, ours, judging] = times.map(|seconds| seconds * 1e9 / f64::from(256 * kernel.groups));
        println!(
            "{:<44}{theirs:>10.2}{ours:>10.2}{:>8.2}{judging:>10.2}{:>8.1}",
            kernel.name,
            ours / theirs,
            judging / ours
        );
    }
    Ok(())
}
