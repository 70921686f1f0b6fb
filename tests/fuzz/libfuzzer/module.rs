//! Runs the `module` target under libFuzzer.

#![no_main]

#[path = "../targets/module.rs"]
mod target;

libfuzzer_sys::fuzz_target!(|input: &[u8]| drop(target::check(input)));

libfuzzer_sys::fuzz_mutator!(|buffer: &mut [u8], size: usize, most: usize, seed: u32| {
    let mut random = fastrand::Rng::with_seed(seed.into());
    if random.u8(..4) == 0 {
        return libfuzzer_sys::fuzzer_mutate(buffer, size, most);
    }
    let mut input = buffer[..size].to_vec();
    target::damage(&mut input, &mut random);
    input.truncate(most);
    buffer[..input.len()].copy_from_slice(&input);
    input.len()
});
