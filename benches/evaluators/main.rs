//! The evaluators beside Berkeley SoftFloat, rustc_apfloat and MPFR, in one run.
//!
//! `cargo bench --features oracle --bench evaluators [-- PART...]`

mod basic;
mod exhaustive;
mod measure;
mod rows;
mod transcendental;

const PARTS: &[(&str, fn())] = &[
    ("scalar", basic::scalar),
    ("batch", basic::batch),
    ("transcendental", transcendental::run),
    ("rows", rows::run),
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
