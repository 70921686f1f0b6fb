//! The commands in the README and the manual work as written, and their links lead somewhere.
//!
//! Every `floatfold` line of an `sh` block is run. One that is slow or needs the reader's own files
//! stands in a `bash` block. Rust blocks run as doc tests.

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

#[test]
fn commands_work_as_written() {
    let folder = scratch();
    let mut count = 0;
    for (path, text) in pages() {
        let blocks = text.split("```").skip(1).step_by(2).filter_map(|block| block.strip_prefix("sh\n"));
        for line in blocks.flat_map(str::lines).filter(|line| line.starts_with("floatfold ")) {
            let output = Command::new("bash")
                .args([
                    "-c",
                    &format!("\"$0\"{}", &line["floatfold".len()..]),
                    env!("CARGO_BIN_EXE_floatfold"),
                ])
                .current_dir(folder.path())
                .output()
                .unwrap();
            let (expected, errors) =
                (i32::from(line.contains("# exits with 1")), String::from_utf8_lossy(&output.stderr));
            assert_eq!(output.status.code(), Some(expected), "{}: {line}\n{errors}", path.display());
            count += 1;
        }
    }
    assert!(count > 10, "only {count} commands were found");
}

#[test]
fn the_first_command_prints_what_the_readme_shows() {
    let readme = fs::read_to_string(Path::new(ROOT).join("README.md")).unwrap();
    let mut blocks = readme.split("```").skip(1).step_by(2);
    let arguments = blocks.next().unwrap().strip_prefix("sh\ncargo run --release -- ").unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_floatfold"));
    let folder = scratch();
    let output = command.args(arguments.split_whitespace()).current_dir(&folder).output().unwrap();
    assert_eq!(blocks.next().unwrap(), format!("text\n{}", String::from_utf8(output.stdout).unwrap()));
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
