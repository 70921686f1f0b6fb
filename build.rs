//! Turns `opcodes.toml` into Rust: `src/generator` reads it, checks it and prints the evaluators.

#[allow(dead_code, unused_imports, reason = "the library uses the rest")]
#[path = "src/formula/mod.rs"]
mod formula;
#[path = "src/generator/mod.rs"]
mod generator;
#[allow(dead_code, reason = "the library uses the rest")]
#[path = "src/number"]
mod number {
    mod format;
    mod types;
    mod undefined;

    pub use types::{Scalar, Type};
    pub use undefined::Undefined;
}

use std::{env, error::Error, fs, path::PathBuf, process::ExitCode};

const TABLE: &str = "opcodes.toml";
const RULES: &str = "src/passes/rules.toml";

fn generate() -> Result<(), Box<dyn Error>> {
    let table =
        generator::Table::read(&fs::read_to_string(TABLE)?).map_err(|error| format!("{TABLE}: {error}"))?;
    let rules =
        generator::rules(&table, &fs::read_to_string(RULES)?).map_err(|error| format!("{RULES}: {error}"))?;
    let out = PathBuf::from(env::var("OUT_DIR")?);
    for (name, code) in generator::files(&table).into_iter().chain([("rules.rs", rules)]) {
        fs::write(out.join(name), code)?;
    }
    Ok(())
}

fn main() -> ExitCode {
    // Cargo itself watches the sources of this script.
    println!("cargo::rerun-if-changed={TABLE}\ncargo::rerun-if-changed={RULES}");
    generate().map_or_else(
        |error| {
            eprintln!("{error}");
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}
