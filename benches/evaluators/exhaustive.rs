//! `sweep` and `prove` beside bare SoftFloat loops over the same 2^32 pairs of f16, in CPU time.
//!
//! The commands run as users run them. SoftFloat's loop compares or sums its results, and no more.

use std::hint::black_box;
use std::process::{Command, Stdio};
use std::time::Instant;

use floatfold::{Level, Rounding};
use softfloat_sys::{f16_add, f16_div, f16_mul, float16_t};

use crate::basic::set_softfloat_rounding;

/// The CPU seconds used so far by this process, or by its finished children.
fn cpu_seconds(who: libc::c_int) -> f64 {
    // SAFETY: `rusage` is plain numbers, which `getrusage` fills.
    let usage = unsafe {
        let mut usage = std::mem::zeroed();
        libc::getrusage(who, &mut usage);
        usage
    };
    [usage.ru_utime, usage.ru_stime].iter().map(|time| time.tv_sec as f64 + time.tv_usec as f64 / 1e6).sum()
}

fn softfloat_seconds(each_pair: impl Fn(float16_t, float16_t) -> u16) -> f64 {
    set_softfloat_rounding(Rounding::Rtz);
    let (start, mut sum) = (cpu_seconds(libc::RUSAGE_SELF), 0u16);
    for a in 0..=u16::MAX {
        for b in 0..1u32 << 16 {
            sum = sum.wrapping_add(each_pair(float16_t { v: a }, float16_t { v: b as u16 }));
        }
    }
    black_box(sum);
    cpu_seconds(libc::RUSAGE_SELF) - start
}

/// The CPU seconds and the elapsed seconds of the best of three runs.
fn command_seconds(arguments: &[&str]) -> (f64, f64) {
    let runs = [(); 3].map(|()| {
        let (before, start) = (cpu_seconds(libc::RUSAGE_CHILDREN), Instant::now());
        let mut command = Command::new(env!("CARGO_BIN_EXE_floatfold"));
        assert!(
            command.args(arguments).stdout(Stdio::null()).stderr(Stdio::null()).status().unwrap().success()
        );
        (cpu_seconds(libc::RUSAGE_CHILDREN) - before, start.elapsed().as_secs_f64())
    });
    runs.into_iter().reduce(|a, b| (a.0.min(b.0), a.1.min(b.1))).unwrap()
}

fn compare(name: &str, arguments: &[&str], softfloat: f64) {
    print!("{name:<48} SoftFloat {softfloat:>5.1} s");
    for level in Level::available().map(|level| level.to_string()).filter(|level| level != "portable") {
        let mode = ["--type", "f16", "--round", "rtz", "--denorm", "preserve", "--level", &level];
        let ours = command_seconds(&[arguments, &mode].concat()).0;
        print!("   {level} {ours:.2} s {:>5.1}x", softfloat / ours);
    }
    println!();
}

type Soft = unsafe extern "C" fn(float16_t, float16_t) -> float16_t;

#[inline(always)]
fn call(function: Soft, a: float16_t, b: float16_t) -> float16_t {
    // SAFETY: SoftFloat's functions take and give plain values.
    unsafe { function(a, b) }
}

pub fn sweep() {
    compare("FAdd", &["sweep", "--op", "FAdd"], softfloat_seconds(|a, b| call(f16_add, a, b).v));
    compare("FMul", &["sweep", "--op", "FMul"], softfloat_seconds(|a, b| call(f16_mul, a, b).v));
    compare("FDiv", &["sweep", "--op", "FDiv"], softfloat_seconds(|a, b| call(f16_div, a, b).v));
}

pub fn prove() {
    let differ =
        |a: float16_t, b: float16_t| u16::from(a.v != b.v && (a.v & 0x7fff).min(b.v & 0x7fff) <= 0x7c00);
    let (two, half) = (float16_t { v: 0x4000 }, float16_t { v: 0x3800 });

    let rule = "FAdd(x, y) == FAdd(y, x)";
    compare(
        rule,
        &["prove", rule],
        softfloat_seconds(|x, y| differ(call(f16_add, x, y), call(f16_add, y, x))),
    );
    let rule = "FDiv(FMul(x, y), 2) == FMul(FMul(y, x), 0.5)";
    let softfloat = softfloat_seconds(|x, y| {
        differ(call(f16_div, call(f16_mul, x, y), two), call(f16_mul, call(f16_mul, y, x), half))
    });
    compare(rule, &["prove", rule], softfloat);

    let rule = "FDiv(FAdd(x, x), 2) == FMul(FMul(x, 2), 0.5)";
    println!("{rule}, all 8 modes: {:.1} ms elapsed", 1e3 * command_seconds(&["prove", rule]).1);
}
