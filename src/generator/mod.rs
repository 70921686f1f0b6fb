//! The build script's work: read `opcodes.toml`, check it, and print Rust.
//!
//! This is not part of the library. It holds no arithmetic and names no opcode.

mod composites;
mod evaluators;
mod grammar;
mod metadata;
mod precision;
mod primitives;
mod rules;
mod rust;
mod schema;
mod table;
mod typed;
mod uses;

pub use rules::print as rules;
pub use table::Table;

/// Each generated file's name and code.
pub fn files(table: &Table) -> Vec<(&'static str, String)> {
    vec![
        ("primitives.rs", primitives::print(table)),
        ("rows.rs", metadata::print(table)),
        ("lanes.rs", evaluators::print(table) + &composites::print(table) + &uses::print(table)),
        ("shapes.rs", grammar::shapes()),
        ("typed.rs", typed::print(table)),
    ]
}
