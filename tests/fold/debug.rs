//! Debug information stays true where code moves or is copied.

use std::collections::HashMap;

use crate::cases::options;
use crate::tools::{checked_fold, compile, disassemble};

const SOURCE: &str = "#version 450
layout(binding = 0) buffer B { float x[]; };
float wave(float angle) {
    float height = sin(angle);
    return exp(height);
}
void main() {
    float first = sqrt(x[0]);
    float second = wave(first);
    for (int k = 0; k < 2; k++)
        x[k + 1] = cos(x[k]) + second;
    x[3] = tan(first);
}";

/// The line in force at each instruction of GLSL.std.450, and the folded module.
fn lines(flag: &str) -> (String, String) {
    let text = disassemble(&checked_fold(&compile(SOURCE, &[flag]), &options("unroll")).unwrap().words);
    let (mut constants, mut line, mut found) = (HashMap::new(), "none", Vec::new());
    for words in text.lines().map(|line| Vec::from_iter(line.split(' '))) {
        match words[..] {
            [id, "=", "OpConstant", _, value] => _ = constants.insert(id, value),
            ["OpLine", _, number, _] => line = number,
            [_, "=", "OpExtInst", _, _, "DebugLine", _, number, ..] => line = constants[number],
            ["OpNoLine"] | [.., "OpLabel" | "DebugNoLine"] => line = "none",
            [_, "=", "OpExtInst", _, _, name, _] if !name.starts_with("Debug") => {
                found.push(format!("{name} {line}"))
            }
            _ => {}
        }
    }
    (found.join(", "), text)
}

#[test]
fn inlined_and_unrolled_code_keeps_its_lines() {
    assert_eq!(lines("-g").0, "Sqrt 8, Sin 4, Exp 5, Cos 11, Cos 11, Tan 12");
}

#[test]
fn under_debug_scopes_inlined_code_has_the_line_of_its_call() {
    let (found, text) = lines("-gV");
    assert_eq!(found, "Sqrt 8, Sin 9, Exp 9, Cos 11, Cos 11, Tan 12");
    assert_eq!(text.matches("DebugFunctionDefinition").count(), 1);
    assert_eq!(text.matches("DebugDeclare").count(), 3, "`first`, `second` and `k`");
}

#[test]
fn a_declared_variable_holds_each_of_its_values() {
    let text = lines("-gV").1;
    let counter = text.lines().find_map(|line| line.strip_prefix("OpName ")?.strip_suffix(" \"k\"")).unwrap();
    let stored = text.lines().filter_map(|line| line.strip_prefix(&format!("OpStore {counter} ")));
    let value = |id| {
        text.lines().find_map(|line| line.strip_prefix(&format!("{id} = OpConstant "))?.split(' ').nth(1))
    };
    assert_eq!(Vec::from_iter(stored.map(value)), [Some("0"), Some("1"), Some("2")]);
}
