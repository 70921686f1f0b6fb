//! The C API's calls on scalars, made through a pointer as from C, beside the typed Rust call.

use std::hint::black_box;
use std::ptr::{null, null_mut};

use floatfold::capi::*;
use floatfold::{Controls, Denorm, Encoding, Float, Op, Rounding, f16, typed};

use crate::measure::{Data, per_call, rows};

fn compare<F: Float>(op: Op, rust: impl Fn([F; 3], Controls) -> F) -> [f64; 2] {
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

    let (types, mut evaluator) = ([FloatfoldType { scalar: ty, rows: 1, columns: 1 }; 3], null_mut());
    // SAFETY: there are three types, and room for the evaluator.
    let status =
        unsafe { floatfold_new_evaluator(opcode, types.as_ptr(), count, null(), controls, &mut evaluator) };
    assert_eq!(status, 0);
    let function = black_box(floatfold_run_evaluator as unsafe extern "C" fn(*const _, _, _) -> _);
    let checked = per_call(&operands, |each| {
        let (words, mut result) = (each.map(F::word), 0u64);
        // SAFETY: as above.
        assert_eq!(unsafe { function(evaluator, words.as_ptr(), &raw mut result) }, 0);
        result
    });
    // SAFETY: this is its last use.
    unsafe { floatfold_free_evaluator(evaluator) };
    println!("{op:<5}{:<7}{typed:>8.2}{c:>8.2}{checked:>10.2}", F::TYPE);
    [c - typed, checked - typed]
}

/// A batch call on four lanes, whose program the thread has kept.
fn small_batch() -> f64 {
    let (mode, ty) = (
        FloatfoldMode { rounding: 0, denorm: 0 },
        FloatfoldType { scalar: FLOATFOLD_F32, rows: 1, columns: 1 },
    );
    let controls =
        FloatfoldControls { f16: mode, f32: mode, f64: mode, no_signed_wrap: 0, no_unsigned_wrap: 0 };
    let (terms, mut sums) = ([0.1f32, 0.2, 0.3, 0.4], [0f32; 4]);
    let (types, operands, results) = ([ty; 2], [terms.as_ptr().cast(); 2], [sums.as_mut_ptr().cast()]);
    // SAFETY: there are two operands and one result, of four lanes each.
    per_call(&[[(); 3]; 1000], |_| unsafe {
        floatfold_evaluate_batch(
            129,
            types.as_ptr(),
            2,
            null(),
            controls,
            4,
            operands.as_ptr(),
            results.as_ptr(),
            null(),
        )
    })
}

fn width<F: Float>() -> [[f64; 2]; 5] {
    [
        compare::<F>(Op::FAdd, |[a, b, _], controls| typed::f_add(a, b, controls)),
        compare::<F>(Op::FMul, |[a, b, _], controls| typed::f_mul(a, b, controls)),
        compare::<F>(Op::FDiv, |[a, b, _], controls| typed::f_div(a, b, controls)),
        compare::<F>(Op::Fma, |[a, b, c], controls| typed::fma(a, b, c, controls)),
        compare::<F>(Op::Sqrt, |[a, ..], controls| typed::sqrt(a, controls)),
    ]
}

pub fn run() {
    println!("{:<12}{:>8}{:>8}{:>10}", "ns, rtz", "typed", "scalar", "evaluator");
    let times = [width::<f16>(), width::<f32>(), width::<f64>()].concat();
    let [scalar, checked] = [0, 1].map(|call| times.iter().map(|more| more[call]).fold(0.0, f64::max));
    println!(
        "floatfold_evaluate_scalar costs at most {scalar:.1} ns more, and floatfold_run_evaluator {checked:.1}"
    );
    println!("floatfold_evaluate_batch of FAdd on 4 lanes: {:.0} ns", small_batch());
}
