//! Runs the `arguments` target under libFuzzer.

#![no_main]

#[path = "../targets/arguments.rs"]
mod target;

libfuzzer_sys::fuzz_target!(|input: &[u8]| drop(target::check(input)));
