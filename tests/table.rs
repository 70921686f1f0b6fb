//! The build script refuses a faulty table, and names the row.

#![allow(dead_code, unused_imports, reason = "only the build script's reading of the table is tested")]

#[path = "../src/formula/mod.rs"]
mod formula;
#[path = "../src/generator/mod.rs"]
mod generator;
#[path = "../src/number"]
mod number {
    mod format;
    mod types;
    mod undefined;

    pub use types::{Scalar, Type};
    pub use undefined::Undefined;
}

const TABLE: &str = include_str!("../opcodes.toml");

/// The error for the table with one piece of a row replaced.
fn error(row: &str, old: &str, new: &str) -> String {
    let (before, after) = TABLE.split_once(&format!("\n[{row}]\n")).unwrap();
    assert!(after.split("\n\n").next().unwrap().contains(old), "{row} has no `{old}`");
    let faulty = format!("{before}\n[{row}]\n{}", after.replacen(old, new, 1));
    generator::Table::read(&faulty).err().unwrap_or_else(|| panic!("`{new}` was accepted in {row}"))
}

#[test]
fn faults_are_named_with_their_rows() {
    for (row, old, new, cause) in [
        ("FAdd", "value =", "colour = 1\nvalue =", "unknown field `colour`"),
        ("FAdd", "core = 129", "", "either `core` or `glsl`"),
        ("FSub", "core = 131", "core = 129", "FAdd has the same number"),
        ("FAdd", "add(x, y)", "sum_of(x, y)", "`sum_of` is not a primitive"),
        ("FAdd", "add(x, y)", "add(x)", "add takes 2 operand(s), not 1"),
        ("FAdd", "add(x, y)", "add(x, z)", "`z` is not a variable"),
        ("FAdd", "add(x, y)", "add(x, y", "expected `,` or `)`"),
        ("FAdd", "add(x, y)", "plus(x, y)", "plus takes an integer here, not F"),
        ("FAdd", "add(x, y)", "sin(x)", "sin takes f16 or f32 here, not F"),
        ("FAdd", "add(x, y)", "less(x, y)", "has type bool, not F"),
        ("FAdd", "add(x, y)", "FAdd(x, y)", "lead back to itself"),
        ("FAdd", "y: F)", "y: G)", "add takes F here, not G"),
        ("FAdd", "y: F)", "y: float)", "`float` is not a type"),
        ("IAdd", "value = \"plus(a, b)", "value = \"plus(a, 0.5)", "`0.5` is not an integer"),
        ("Dot", "b: F[N]", "b: F[M]", "sizes of the operands of FMul do not agree"),
        ("Dot", "sum(FMul(a, b))", "FMul(a, b)", "has type F[N], not F"),
        ("UDiv", "DivisionByZero", "Oops", "`Oops` is not a variant of Undefined"),
        ("FrexpStruct", ", \"exponent_of(x)\"", "", "`value` needs 2 formula(s)"),
    ] {
        let message = error(row, old, new);
        assert!(message.starts_with(&format!("{row}: ")) && message.contains(cause), "{new}: {message}");
    }
}
