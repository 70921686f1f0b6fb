//! Compiles a WGSL shader with naga, folds the SPIR-V that comes out, and prints what folded.

use std::error::Error;

use floatfold::passes::{Options, fold};
use naga::valid::{Capabilities, ValidationFlags, Validator};

/// naga folds only WGSL's constant expressions, so the variables, the branch and the loop reach its output.
const SHADER: &str = "
@group(0) @binding(0) var<storage, read_write> samples: array<f32>;

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3<u32>) {
    var gain = 0.75;
    gain = mix(gain, 2.0, 0.5);
    if gain > 1.0 {
        gain = 1.0 / 3.0;
    }
    var taps = 0.0;
    for (var tap = 0; tap < 4; tap++) {
        taps += 1.0;
    }
    samples[id.x] *= quantizeToF16(gain) * taps;
}";

fn compile(source: &str) -> Result<Vec<u32>, Box<dyn Error>> {
    let module = naga::front::wgsl::parse_str(source)?;
    let info = Validator::new(ValidationFlags::all(), Capabilities::all()).validate(&module)?;
    Ok(naga::back::spv::write_vec(&module, &info, &Default::default(), None)?)
}

fn main() -> Result<(), Box<dyn Error>> {
    let words = compile(SHADER)?;
    let folded = fold(&words, &Options { explain: true, ..Options::default() })?;
    for note in &folded.notes {
        println!("{note}");
    }
    println!("{} words before, {} after", words.len(), folded.words.len());

    // The nearest f16 to a third is 1365/4096. Four of it is now one constant, and the first gain is gone.
    let has = |words: &[u32], number: f32| words.contains(&number.to_bits());
    assert!(has(&words, 0.75) && !has(&words, 1365.0 / 1024.0));
    assert!(!has(&folded.words, 0.75) && has(&folded.words, 1365.0 / 1024.0));
    Ok(())
}
