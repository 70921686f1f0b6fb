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

/// The paths that follow `crate::`: one, or a group in braces.
fn imports(code: &str) -> Vec<&str> {
    let Some(group) = code.strip_prefix('{') else { return Vec::from_iter(code.lines().next()) };
    let mut depth = 0;
    let items = group[..group.find("};").unwrap()].split(|character| {
        depth += i32::from(character == '{') - i32::from(character == '}');
        character == ',' && depth == 0
    });
    items.map(str::trim).filter(|item| !item.is_empty()).collect()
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
        // The oracle must not lean on what it checks.
        let allowed = if name == "oracle" { &["number", "eval::Op", "oracle"] } else { &order[..=rank] };
        sources(&folder, &mut |path, text| {
            let code =
                Vec::from_iter(text.lines().filter(|line| !line.trim_start().starts_with("//"))).join("\n");
            for used in code.split("crate::").skip(1).flat_map(imports) {
                if !allowed.iter().any(|module| used.starts_with(module)) {
                    faults.push(format!("{}: crate::{used}", path.display()));
                }
            }
        });
    }
    assert!(faults.is_empty(), "these name no module above their own:\n{}", faults.join("\n"));
}
