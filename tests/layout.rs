//! Each module imports only from those above it in `docs/architecture.md`.

use std::fs;
use std::path::Path;

fn sources(folder: &Path, visit: &mut dyn FnMut(&Path, &str)) {
    for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        if path.is_dir() {
            sources(&path, visit);
        } else if path.extension().is_some_and(|extension| extension == "rs") {
            visit(&path, &fs::read_to_string(&path).unwrap());
        }
    }
}

/// The whole paths that `code` starts with: one, or each of a group in braces. Also gives what follows.
fn paths(code: &str) -> (Vec<String>, &str) {
    let end = code.find(|next: char| !next.is_alphanumeric() && !"_:*".contains(next)).unwrap_or(code.len());
    let (stem, mut rest) = code.split_at(end);
    if !(rest.starts_with('{') && (stem.is_empty() || stem.ends_with("::"))) {
        return (vec![stem.to_owned()], rest);
    }
    let mut whole = Vec::new();
    while !rest.starts_with('}') {
        let (branch, after) = paths(rest[1..].trim_start());
        whole.extend(branch.iter().filter(|path| !path.is_empty()).map(|path| format!("{stem}{path}")));
        rest = &after[after.find([',', '}']).unwrap()..];
    }
    (whole, &rest[1..])
}

fn without_comments(text: &str) -> String {
    Vec::from_iter(text.lines().filter(|line| !line.trim_start().starts_with("//"))).join("\n")
}

/// What `code` names from the crate's root. `depth` is the number of `super`s that lead there.
fn imports(code: &str, depth: usize) -> Vec<String> {
    let code = code.replace(&"super::".repeat(depth.max(2)), "crate::");
    code.split("crate::").skip(1).flat_map(|code| paths(code).0).collect()
}

/// How far below the crate's root a source file's module is.
fn depth(path: &Path) -> usize {
    let parts = path.strip_prefix(Path::new(env!("CARGO_MANIFEST_DIR")).join("src")).unwrap().iter().count();
    parts - usize::from(path.ends_with("mod.rs"))
}

fn is_within(path: &str, item: &str) -> bool {
    path.strip_prefix(item).is_some_and(|rest| rest.is_empty() || rest.starts_with("::"))
}

/// The ways in which a file of the oracle leans on what it checks. It may share only the types of its
/// arguments and results, and not their methods that round or that read the opcode table.
fn borrowings(code: &str, depth: usize) -> Vec<String> {
    const TYPES: &str = "Component Controls Denorm Mode Results Rounding Scalar Type Undefined Value";
    const CALLS: [&str; 8] = [
        "Value::parse",
        ".decimal(",
        ".row()",
        ".signatures()",
        ".instantiate(",
        ".is_affected_by(",
        "half::",
        "libm::",
    ];
    let shared =
        TYPES.split(' ').map(|ty| format!("number::{ty}")).chain(["eval::Op".into(), "oracle".into()]);
    let mut found = imports(code, depth);
    found.retain(|path| !shared.clone().any(|item| is_within(path, &item)));
    found.extend(CALLS.into_iter().filter(|call| code.contains(call)).map(String::from));
    found
}

#[test]
fn the_oracle_shares_no_logic_with_the_evaluators() {
    let tempted = "use crate::{eval::{Op, OperandError}, number::{self, Value, round::Real}};
                   super::super::number::Float::narrow(Value::parse(text))";
    assert_eq!(
        borrowings(tempted, 2),
        [
            "eval::OperandError",
            "number::self",
            "number::round::Real",
            "number::Float::narrow",
            "Value::parse"
        ]
    );
    sources(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src/oracle"), &mut |path, text| {
        assert_eq!(borrowings(&without_comments(text), depth(path)), [""; 0], "{}", path.display());
    });
}

#[test]
fn dependencies_run_one_way() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let page = fs::read_to_string(root.join("docs/architecture.md")).unwrap();
    let table = page.split("\n\n").find(|part| part.starts_with("| Module")).unwrap();
    let order: Vec<_> = table.lines().skip(2).map(|row| row.split('`').nth(1).unwrap()).collect();

    let mut faults = Vec::new();
    for folder in fs::read_dir(root.join("src"))
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .filter(|path| path.is_dir())
    {
        let name = folder.file_name().unwrap().to_str().unwrap();
        let rank = order
            .iter()
            .position(|&listed| listed == name)
            .unwrap_or_else(|| panic!("`{name}` is not on the page"));
        // The command is a crate of its own, on top of the library's public items.
        if name == "cli" {
            continue;
        }
        sources(&folder, &mut |path, text| {
            for used in imports(&without_comments(text), depth(path)) {
                if !order[..=rank].iter().any(|module| is_within(&used, module)) {
                    faults.push(format!("{}: crate::{used}", path.display()));
                }
            }
        });
    }
    assert!(faults.is_empty(), "these name no module above their own:\n{}", faults.join("\n"));
}

#[test]
fn nothing_public_is_hidden_from_the_docs() {
    sources(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src"), &mut |path, text| {
        let code = without_comments(text).replace(char::is_whitespace, "");
        assert!(!code.contains("doc(hidden"), "{} has `#[doc(hidden)]`", path.display());
    });
}
