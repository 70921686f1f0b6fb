//! The commands in the README and the manual work as written, and their links lead somewhere.
//!
//! Every `floatfold` line of an `sh` block is run, and must print each line of a `text` block that directly
//! follows. A command that is slow or needs the reader's own files stands in a `bash` block. Rust blocks run
//! as doc tests.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

fn pages() -> impl Iterator<Item = (PathBuf, String)> {
    let manual = fs::read_dir(Path::new(ROOT).join("docs")).unwrap().map(|entry| entry.unwrap().path());
    let pages = manual.filter(|path| path.extension().is_some_and(|extension| extension == "md"));
    pages
        .chain(["README.md", "CHANGELOG.md"].map(|name| Path::new(ROOT).join(name)))
        .map(|path| (path.clone(), fs::read_to_string(path).unwrap()))
}

/// A folder with a copy of the examples.
fn scratch() -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    let copy = Command::new("cp").arg("-R").arg(Path::new(ROOT).join("examples")).arg(folder.path()).status();
    assert!(copy.unwrap().success());
    folder
}

/// What the command prints on both streams, given its arguments as a shell line.
fn run(arguments: &str, folder: &Path) -> String {
    let shell = ["-c", &format!("\"$0\" {arguments}"), env!("CARGO_BIN_EXE_floatfold")];
    let output = Command::new("bash").args(shell).current_dir(folder).output().unwrap();
    let printed = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    let expected = i32::from(arguments.contains("# exits with 1"));
    assert_eq!(output.status.code(), Some(expected), "floatfold {arguments}\n{printed}");
    printed
}

#[test]
fn commands_work_as_written() {
    let folder = scratch();
    let mut count = 0;
    for (path, text) in pages() {
        let parts = Vec::from_iter(text.split("```"));
        for (index, block) in parts.iter().enumerate().skip(1).step_by(2) {
            let Some(block) = block.strip_prefix("sh\n") else { continue };
            let block = block.replace("\\\n", "").replacen("cargo run --release -- ", "floatfold ", 1);
            let commands = block.lines().filter_map(|line| line.strip_prefix("floatfold "));
            let printed =
                String::from_iter(commands.inspect(|_| count += 1).map(|line| run(line, folder.path())));
            let shown = match parts[index + 1..] {
                [between, next, ..] if between.trim().is_empty() => next.strip_prefix("text\n").unwrap_or(""),
                _ => "",
            };
            for line in shown.lines().filter(|line| line.trim() != "...") {
                let is_printed = printed.lines().any(|printed| printed == line);
                assert!(is_printed, "{} shows\n{line}\nbut this is printed:\n{printed}", path.display());
            }
        }
    }
    assert!(count > 10, "only {count} commands were found");
}

#[test]
fn example_modules_are_built_from_their_sources() {
    let examples = fs::read_dir(Path::new(ROOT).join("examples")).unwrap().map(|entry| entry.unwrap().path());
    let is_shader = |path: &PathBuf| path.extension().is_some_and(|stage| stage == "comp" || stage == "frag");
    for source in examples.filter(is_shader) {
        let module = fs::read(source.with_extension("spv")).unwrap();
        let is_embedded = String::from_utf8_lossy(&module).contains(&fs::read_to_string(&source).unwrap());
        assert!(is_embedded, "compile {} in its folder with `glslang -V -g`", source.display());
    }
}

#[test]
fn each_help_has_examples() {
    let help = |command: Option<&str>| {
        let output = Command::new(env!("CARGO_BIN_EXE_floatfold")).args(command).arg("--help").output();
        let help = String::from_utf8(output.unwrap().stdout).unwrap();
        let examples = help.split_once("\nExamples:\n").map_or("", |parts| parts.1);
        assert!(examples.contains(&format!("floatfold {}", command.unwrap_or_default())), "{help}");
        help
    };
    let overview = help(None);
    let listed = overview.split("\n\n").find_map(|part| part.strip_prefix("Commands:\n")).unwrap().lines();
    let commands = listed.filter_map(|line| line.split_whitespace().next()).filter(|&name| name != "help");
    assert!(commands.inspect(|command| drop(help(Some(command)))).count() >= 8);
}

#[test]
fn links_lead_to_files_and_headings() {
    let anchor = |heading: &str| {
        let words = heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
        words.replace(|character: char| !character.is_alphanumeric() && character != '-', "")
    };
    for (path, text) in pages() {
        for link in text
            .split("](")
            .skip(1)
            .filter_map(|rest| rest.split(')').next())
            .filter(|link| !link.contains("://"))
        {
            let (file, heading) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { path.clone() } else { path.with_file_name("").join(file) };
            let has_heading =
                |page: String| page.lines().any(|line| line.starts_with('#') && anchor(line) == heading);
            let is_good =
                target.exists() && (heading.is_empty() || fs::read_to_string(target).is_ok_and(has_heading));
            assert!(is_good, "{}: {link}", path.display());
        }
    }
}
