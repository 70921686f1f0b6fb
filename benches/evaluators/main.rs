//! The evaluators beside Berkeley SoftFloat, rustc_apfloat and MPFR, in one run.
//!
//! `cargo bench --all-features --bench evaluators [-- PART...]`

mod basic;
mod c_api;
mod exhaustive;
mod measure;
mod narrow;
mod rows;
mod small;
mod transcendental;
mod vectors;

use measure::Data;

const PARTS: &[(&str, fn())] = &[
    ("scalar", || basic::scalar(&[Data::RandomBits, Data::Ordinary])),
    ("batch", || basic::batch(Data::RandomBits)),
    ("subnormal", || {
        basic::scalar(&[Data::Subnormal]);
        basic::batch(Data::Subnormal);
    }),
    ("small", small::run),
    ("transcendental", transcendental::run),
    ("vectors", vectors::run),
    ("narrow", narrow::run),
    ("rows", rows::run),
    ("c", c_api::run),
    ("sweep", exhaustive::sweep),
    ("prove", exhaustive::prove),
];

fn main() {
    let wanted: Vec<_> = std::env::args().skip(1).filter(|argument| !argument.starts_with('-')).collect();
    for (name, run) in PARTS {
        if wanted.is_empty() || wanted.iter().any(|part| part == name) {
            println!("\n== {name} ==");
            run();
        }
    }
}
