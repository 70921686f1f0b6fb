//! Times `floatfold.evaluate` beside the Rust calls and NumPy, in CPU time: with a new result beside
//! `map_formula`, and with `out=` beside `Batch::run`. `python3` must have the package.

#[path = "../common/clock.rs"]
mod clock;

use std::hint::black_box;
use std::process::Command;

use clock::cpu_seconds;
use floatfold::eval::ParsedFormula;
use floatfold::run::map_formula;
use floatfold::{Controls, Scalar, f16};

/// The least time of one call, over rounds of about 2^25 elements.
fn least(count: usize, mut call: impl FnMut()) -> f64 {
    let calls = ((1 << 25) / count).min(1000);
    let round = |_| {
        let start = cpu_seconds();
        (0..calls).for_each(|_| call());
        (cpu_seconds() - start) / calls as f64
    };
    (0..9).map(round).fold(f64::INFINITY, f64::min)
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!(
        "f16, microseconds a call\nopcode  elements  result       Rust     Python      NumPy  over Rust NumPy over"
    );
    for (op, ufunc) in [("FAdd", "add"), ("FMul", "multiply"), ("FDiv", "divide")] {
        let formula = op.parse::<ParsedFormula>()?.check(&[Scalar::F16.into(); 2], Scalar::F16, None)?;
        for count in [16, 1 << 14, 1 << 16, 1 << 20, 1 << 24] {
            let mut random = fastrand::Rng::with_seed(1);
            let [a, b] =
                [(); 2].map(|()| Vec::from_iter((0..count).map(|_| f16::from_f32(1.0 + 8.0 * random.f32()))));
            let (mut batch, mut results) = (formula.batch(Controls::default()), a.clone());
            let kept = least(count, || {
                batch.run(&[a[..].into(), b[..].into()], &mut [results.as_mut_slice().into()]).unwrap();
            });
            let bytes = [&a, &b].map(|values| bytemuck::cast_slice(values));
            let new =
                least(count, || drop(black_box(map_formula(&formula, Controls::default(), &bytes).unwrap())));
            let mut python = Command::new("python3");
            let output =
                python.args(["-c", include_str!("timing.py"), op, ufunc, &count.to_string()]).output()?;
            assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
            let pairs: [[f64; 2]; 2] = serde_json::from_slice(&output.stdout)?;
            for ((result, rust), [ours, numpy]) in [("new", new), ("out=", kept)].into_iter().zip(pairs) {
                let times = [rust, ours, numpy].map(|seconds| format!("{:11.1}", 1e6 * seconds)).concat();
                println!("{op:6}{count:10}{result:>8}{times}{:10.2}x{:10.1}x", ours / rust, numpy / ours);
            }
        }
    }
    Ok(())
}
