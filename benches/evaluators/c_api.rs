//! `floatfold_evaluate_scalar`, called through a pointer as from C, beside the typed Rust call.

use std::hint::black_box;

use floatfold::capi::{FLOATFOLD_GLSL, FloatfoldControls, FloatfoldMode, floatfold_evaluate_scalar};
use floatfold::{Controls, Denorm, Encoding, Float, Op, Rounding, f16, typed};

use crate::measure::{Data, per_call, rows};

fn compare<F: Float>(op: Op, rust: impl Fn([F; 3], Controls) -> F) -> f64 {
    let operands = rows(&[0, 1, 2].map(|seed| Data::Ordinary.floats::<F>(seed, op == Op::Sqrt)));
    let controls = black_box(Controls::uniform(Rounding::Rtz, Denorm::Preserve));
    let typed = per_call(&operands, |each| rust(each, controls));

    let opcode = match op.encoding() {
        Encoding::Core(number) => number.into(),
        Encoding::Glsl(number) => FLOATFOLD_GLSL + u32::from(number),
    };
    let mode = FloatfoldMode { rounding: Rounding::Rtz as u8, denorm: 0 };
    let controls =
        FloatfoldControls { f16: mode, f32: mode, f64: mode, no_signed_wrap: 0, no_unsigned_wrap: 0 };
    let (ty, count) = (F::TYPE as u8, op.signatures()[0].operands.len());
    let function = black_box(floatfold_evaluate_scalar as unsafe extern "C" fn(_, _, _, _, _, _, _) -> _);
    let c = per_call(&operands, |each| {
        let (words, mut result) = (each.map(F::word), 0u64);
        // SAFETY: there are three words, and one for the result.
        assert_eq!(unsafe { function(opcode, ty, ty, words.as_ptr(), count, controls, &raw mut result) }, 0);
        result
    });
    println!("{op:<5}{:<7}{typed:>8.2}{c:>8.2}{:>8.2}", F::TYPE, c - typed);
    c - typed
}

fn width<F: Float>() -> [f64; 5] {
    [
        compare::<F>(Op::FAdd, |[a, b, _], controls| typed::f_add(a, b, controls)),
        compare::<F>(Op::FMul, |[a, b, _], controls| typed::f_mul(a, b, controls)),
        compare::<F>(Op::FDiv, |[a, b, _], controls| typed::f_div(a, b, controls)),
        compare::<F>(Op::Fma, |[a, b, c], controls| typed::fma(a, b, c, controls)),
        compare::<F>(Op::Sqrt, |[a, ..], controls| typed::sqrt(a, controls)),
    ]
}

pub fn run() {
    println!("{:<12}{:>8}{:>8}{:>8}", "ns, rtz", "Rust", "C", "more");
    let most = [width::<f16>(), width::<f32>(), width::<f64>()].concat().into_iter().fold(0.0, f64::max);
    println!("a call through C costs at most {most:.1} ns more");
}
