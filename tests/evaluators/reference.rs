//! `docs/opcodes.md` is the table in prose. `FLOATFOLD_UPDATE=1 cargo test` writes it.

use std::{env, fs};

use floatfold::Op;

const PATH: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/opcodes.md");

const INTRODUCTION: &str = "\
# Opcodes

Generated from `opcodes.toml` by `FLOATFOLD_UPDATE=1 cargo test --test evaluators reference`.
`floatfold ops OP` shows one row, and [semantics.md](semantics.md) says which value each gives.

A signature without sizes applies to scalars and to each component of vectors. *Controls* are the
float controls that can change the result. Lower-case names in a value are primitives, shape
functions and abbreviations from the table.

| Letters | Stand for |
|---|---|
| `F`, `G` | f16, f32 or f64 |
| `H` | f16 or f32 |
| `E` | A float of [any format](semantics.md#formats) |
| `D` | f16, f32, f64, bf16, f8e4m3 or f8e5m2 |
| `U` | f16 or bf16 |
| `V`, `W` | f8e4m3 or f8e5m2 |
| `X` | f6e2m3, f6e3m2 or f4e2m1 |
| `I`, `J`, `K` | An integer of 8 to 64 bits, of either signedness |
| `A`, `B` | A float or an integer |
| `T` | Any of these, or bool |
| `[N]`, `[M]`, `[P]` | 2 components or more; two sizes are a matrix's rows and columns, up to 4 |
| `[R]`, `[S]` | 1 component or more |

| Opcode | Number | Signatures | Value | Controls | Undefined where |
|---|---|---|---|---|---|
";

#[test]
fn the_opcode_reference_is_current() {
    let row = |op: &Op| {
        let forms = Vec::from_iter(op.forms().map(|form| format!("`{form}`"))).join("<br>");
        let undefined = Vec::from_iter(op.undefined_cases().map(|reason| reason.to_string())).join("; ");
        format!(
            "| {op} | {} | {forms} | `{}` | {} | {undefined} |\n",
            op.encoding(),
            op.definition(),
            op.affected()
        )
    };
    let expected = INTRODUCTION.to_owned() + &Op::ALL.iter().map(row).collect::<String>();
    if env::var_os("FLOATFOLD_UPDATE").is_some() {
        fs::write(PATH, &expected).unwrap();
    }
    assert!(
        fs::read_to_string(PATH).unwrap() == expected,
        "docs/opcodes.md is stale: rerun with FLOATFOLD_UPDATE=1"
    );
}
