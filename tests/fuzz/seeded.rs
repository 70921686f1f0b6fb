//! A quick run of a fuzz target, without coverage to guide it.

use std::fs;
use std::panic::catch_unwind;
use std::path::Path;

/// Tries damaged copies of the seeds, which it also leaves in `target/tmp/seeds` for cargo-fuzz.
pub fn run(
    target: &str,
    seeds: &[Vec<u8>],
    damage: impl Fn(&mut Vec<u8>, &mut fastrand::Rng),
    check: fn(&[u8]) -> Result<(), String>,
) {
    const TRIALS: usize = 20_000;
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("seeds").join(target);
    fs::create_dir_all(&folder).unwrap();
    seeds.iter().zip(0..).for_each(|(seed, index)| fs::write(folder.join(index.to_string()), seed).unwrap());

    let mut random = fastrand::Rng::with_seed(3);
    let mut refused = 0;
    for _ in 0..TRIALS {
        let mut input = random.choice(seeds).unwrap().clone();
        (0..random.u8(1..4)).for_each(|_| damage(&mut input, &mut random));
        let Ok(outcome) = catch_unwind(|| check(&input)) else {
            fs::write(folder.join("failed"), &input).unwrap();
            panic!("the input is in {}", folder.join("failed").display());
        };
        refused += usize::from(outcome.is_err());
    }
    assert!((TRIALS / 20..TRIALS * 19 / 20).contains(&refused), "{refused} of {TRIALS} were refused");
}
