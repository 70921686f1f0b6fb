//! The estimates behind the exhaustive f32 check agree with MPFR wherever they give an answer.

use fastrand::Rng;
use floatfold::{Scalar, oracle::Transcendental};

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
