//! What an exhaustive f16 FMul costs `floatfold validate`, beside its bare dispatch and its judging.
//!
//! Needs glslang and a Vulkan device. Times are the least of a few rounds.

use std::fs;
use std::process::{Command, Stdio};
use std::time::Instant;

use floatfold::allowed::{Declared, Judge, Specials};
use floatfold::device::Device;
use floatfold::report::Tally;
use floatfold::spirv::words_from_bytes;
use floatfold::{Batch, Controls, Op, Rounding, Scalar, f16};
use rayon::prelude::*;

const ROUNDS: usize = 3;
const ROW: usize = 1 << 16;
const ROWS_IN_A_DISPATCH: usize = 32;

/// `x` is one value for each row and `y` every value, from a buffer or from the invocation's number.
const SHADER: &str = "#version 460
#extension GL_EXT_shader_explicit_arithmetic_types : require
layout(local_size_x = 64) in;
layout(binding = 0) readonly buffer Inputs { uint first; f16vec4 every[]; };
layout(binding = 1) writeonly buffer Outputs { f16vec4 products[]; };
void main() {
    uint at = gl_GlobalInvocationID.x, row = first + at / 16384u;
    f16vec4 x = uint16BitsToFloat16(u16vec4(row));
#ifdef LOADED
    f16vec4 y = every[at % 16384u];
#else
    f16vec4 y = uint16BitsToFloat16(u16vec4(4u * at + uvec4(0, 1, 2, 3)));
#endif
    products[at] = x * y;
}";

fn every_value() -> Vec<f16> {
    (0..=u16::MAX).map(f16::from_bits).collect()
}

fn bare_dispatch(operands: &str) -> impl FnMut() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("a.comp"), SHADER).unwrap();
    let arguments =
        ["--quiet", "--target-env", "vulkan1.2", &format!("-D{operands}"), "a.comp", "-o", "a.spv"];
    assert!(
        Command::new("glslang").args(arguments).current_dir(&folder).status().expect("glslang").success()
    );
    let module = words_from_bytes(&fs::read(folder.path().join("a.spv")).unwrap()).unwrap();
    let mut device = Device::open(0).unwrap();
    // SAFETY: glslang made the module.
    let pipeline = unsafe { device.compile(&module, &[]) }.unwrap();
    let mut input = [&[0; 8], bytemuck::cast_slice(&every_value())].concat();
    move || {
        for first in (0..ROW as u32).step_by(ROWS_IN_A_DISPATCH) {
            input[..4].copy_from_slice(&first.to_le_bytes());
            let lanes = ROWS_IN_A_DISPATCH * ROW;
            // SAFETY: each invocation writes four of the lanes, and reads within the table.
            unsafe { device.run(&pipeline, (lanes / 4 / 64) as u32, &input, 2 * lanes) }.unwrap();
        }
    }
}

fn validate() {
    let arguments = "validate --op FMul --type f16 --round rte --denorm none --source exhaustive";
    let mut command = Command::new(env!("CARGO_BIN_EXE_floatfold"));
    assert!(command.args(arguments.split(' ')).stdout(Stdio::null()).status().unwrap().success());
}

/// Computes every product on the batch path and all cores, as a device's stand-in, and judges it.
fn products(is_judged: bool) {
    let (types, y) = ([Scalar::F16.into(); 2], every_value());
    let declared = Declared { rounding: Some(Rounding::Rte), denorm: None, specials: Specials::Strict };
    let start = || {
        let batch = Batch::new(Op::FMul, &types, None, Controls::default()).unwrap();
        (batch, Judge::new(Op::FMul, &types, None, declared.into()).unwrap(), y.clone(), y.clone())
    };
    y.par_iter().for_each_init(start, |(batch, judge, x, products), &value| {
        x.fill(value);
        let operands = [x[..].into(), y[..].into()];
        batch.run(&operands, &mut [products.as_mut_slice().into()]).unwrap();
        if is_judged {
            assert_eq!(Tally::of(judge.run(&operands, &[products[..].into()]).unwrap()).rejected, 0);
        }
    });
}

/// The user and system time of this process and its finished children.
#[cfg(unix)]
fn cpu_seconds() -> f64 {
    let times = [libc::RUSAGE_SELF, libc::RUSAGE_CHILDREN].into_iter().flat_map(|whose| {
        // SAFETY: `rusage` is plain integers, and the pointer is to a local.
        let usage = unsafe {
            let mut usage: libc::rusage = std::mem::zeroed();
            libc::getrusage(whose, &mut usage);
            usage
        };
        [usage.ru_utime, usage.ru_stime]
    });
    times.map(|time| time.tv_sec as f64 + time.tv_usec as f64 / 1e6).sum()
}

#[cfg(not(unix))]
fn cpu_seconds() -> f64 {
    f64::NAN
}

/// Wall and CPU seconds.
fn time(mut work: impl FnMut()) -> [f64; 2] {
    (0..ROUNDS).fold([f64::INFINITY; 2], |[wall, cpu], _| {
        let (start, used) = (Instant::now(), cpu_seconds());
        work();
        [wall.min(start.elapsed().as_secs_f64()), cpu.min(cpu_seconds() - used)]
    })
}

fn main() {
    println!("2^32 f16 products on {}", Device::open(0).unwrap().features().name);
    let whole = time(validate);
    let [with_judge, without] = [true, false].map(|is_judged| time(|| products(is_judged)));
    println!("{:40}{:>8}{:>8}{:>22}", "", "wall s", "CPU s", "validate / this (CPU)");
    for (name, [wall, cpu]) in [
        ("floatfold validate", whole),
        ("bare dispatch, one operand loaded", time(bare_dispatch("LOADED"))),
        ("bare dispatch, both operands counted", time(bare_dispatch("COUNTED"))),
        ("judging alone", [0, 1].map(|kind| with_judge[kind] - without[kind])),
    ] {
        println!("{name:40}{wall:8.2}{cpu:8.2}{:22.2}", whole[1] / cpu);
    }
}
