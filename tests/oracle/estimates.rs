//! The estimates behind the exhaustive f32 check agree with MPFR wherever they give an answer, and the
//! evaluators agree with them on a sample.

use fastrand::Rng;
use floatfold::{Batch, Column, ColumnMut, Controls, Denorm, Rounding, Scalar, oracle::Transcendental};

use crate::inputs::specials;

#[test]
fn estimated_results_are_mpfrs() {
    let mut rng = Rng::with_seed(3);
    // The estimates change their method at powers of two and at 10.
    let seams = (1..255 << 1).map(|binade| binade << 23).chain([10f32.to_bits(), (-10f32).to_bits()]);
    let mut inputs: Vec<u32> = seams.flat_map(|bits| [bits - 1, bits, bits + 1]).collect();
    inputs.extend(specials(Scalar::F32).iter().map(|&bits| bits as u32));
    inputs.extend((0..1000).map(|_| rng.u32(..)));
    for function in Transcendental::ALL {
        let mut settled = 0;
        for x in inputs.iter().map(|&bits| f32::from_bits(bits)) {
            if let Some(estimated) = function.estimated(x) {
                assert_eq!(estimated, function.exact(x), "{} of {x:e}", function.op());
                settled += 1;
            }
        }
        assert!(settled > inputs.len() * 3 / 4, "{} settles only {settled}", function.op());
    }
}

/// A first estimate that is a few bits worse than it claims rounds only about one operand in 10^5 wrongly.
#[test]
fn a_million_f32_operands_of_each_function_agree_with_the_estimates() {
    let mut rng = Rng::with_seed(6);
    // From 2^-16 to 2^48, outside which little is left to approximate, in either sign.
    let operand = |_| f32::from_bits(rng.u32(111 << 23..175 << 23) | rng.u32(..2) << 31);
    let operands = Vec::from_iter((0..if cfg!(debug_assertions) { 1 << 12 } else { 1 << 20 }).map(operand));
    for function in Transcendental::ALL {
        let actual = Rounding::ALL.map(|rounding| {
            let controls = Controls::uniform(rounding, Denorm::Preserve);
            let mut batch = Batch::new(function.op(), &[Scalar::F32.into()], None, controls).unwrap();
            let mut results = vec![0f32; operands.len()];
            batch.run(&[Column::from(&operands[..])], &mut [ColumnMut::from(&mut results[..])]).unwrap();
            results
        });
        for (lane, &x) in operands.iter().enumerate() {
            let expected = function.estimated(x).unwrap_or_else(|| function.exact(x));
            assert_eq!(
                actual.each_ref().map(|results| results[lane].to_bits()),
                expected,
                "{} of {x:e}",
                function.op()
            );
        }
    }
}
