//! The least that a call or a command costs.

use std::hint::black_box;
use std::process::{Command, Stdio};

use floatfold::{Batch, Controls, Denorm, Op, Rounding, Scalar, typed};

use crate::measure::fastest;

fn call<R>(name: &str, mut work: impl FnMut() -> R) {
    const CALLS: usize = 1000;
    println!("{:>10.0} ns  {name}", fastest(CALLS, || (0..CALLS).for_each(|_| _ = black_box(work()))));
}

fn command(program: &str, arguments: &[&str]) {
    let mut command = Command::new(program);
    command.args(arguments).stdout(Stdio::null()).stderr(Stdio::null());
    let least =
        (0..10).map(|_| fastest(1, || assert!(matches!(command.status().unwrap().code(), Some(0 | 1)))));
    println!("{:>10.1} ms  {}", least.fold(f64::INFINITY, f64::min) / 1e6, arguments.join(" "));
}

pub fn run() {
    let controls = black_box(Controls::uniform(Rounding::Rtz, Denorm::Preserve));
    let compile = || Batch::new(Op::FAdd, &[Scalar::F32.into(); 2], None, controls).unwrap();
    let (mut batch, vector, mut sums) = (compile(), [0.1f32, 0.2, 0.3, 0.4], [0f32; 4]);
    call("Batch::new of FAdd", compile);
    call("Batch::run of FAdd on 4 lanes", || {
        batch.run(&[vector[..].into(); 2], &mut [sums.as_mut_slice().into()]).is_ok()
    });
    call("typed::dot of f32x4", || typed::dot(black_box(vector), vector, controls));

    command("true", &["(a program that does nothing)"]);
    for arguments in [
        &["eval", "FAdd", "f16", "1", "2"][..],
        &["ops", "FAdd"],
        &["ops"],
        &["fold", "examples/fade.spv", "--freeze", "-o", "/dev/null"],
        &["check", "examples/results.csv"],
        &["prove", "FAbs(FNegate(x)) == FAbs(x)"],
        &["sweep", "--op", "Sqrt"],
    ] {
        command(env!("CARGO_BIN_EXE_floatfold"), arguments);
    }
}
