//! `floatfold fold`, as a user runs it.

use std::fs;
use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};

use floatfold::passes::fold;
use tempfile::TempDir;

use crate::cases::options;
use crate::example::{SOURCE, binary};
use crate::shader::shader;
use crate::tools::{bytes, disassemble};

struct Ran {
    code: i32,
    out: Vec<u8>,
    err: String,
}

/// A folder with the example in it, as `a.spv`.
fn folder() -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    put(&folder, "a.spv", bytes(&binary()));
    folder
}

fn put(folder: &TempDir, name: &str, contents: impl AsRef<[u8]>) {
    let path = folder.path().join(name);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, contents).unwrap();
}

fn get(folder: &TempDir, name: &str) -> Option<Vec<u8>> {
    fs::read(folder.path().join(name)).ok()
}

fn run_with_input(folder: &Path, arguments: &str, input: &[u8]) -> Ran {
    let mut command = Command::new(env!("CARGO_BIN_EXE_floatfold"));
    command.current_dir(folder).arg("fold").args(arguments.split(' '));
    let mut child =
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(input).unwrap();
    let output = child.wait_with_output().unwrap();
    Ran {
        code: output.status.code().unwrap(),
        out: output.stdout,
        err: String::from_utf8(output.stderr).unwrap(),
    }
}

fn run(folder: &TempDir, arguments: &str) -> Ran {
    run_with_input(folder.path(), arguments, &[])
}

fn folded(choices: &str) -> Option<Vec<u8>> {
    Some(bytes(&fold(&binary(), &options(choices)).unwrap().words))
}

#[test]
fn its_options_reach_the_library() {
    let folder = folder();
    let ran = run(
        &folder,
        "a.spv -o b.spv --spec STEP=0.25 --round f32=rte --round rtz --lower clamp-as-min-max,SREM-as-div --skip run-loops",
    );
    assert_eq!((ran.code, &*ran.out, &*ran.err), (0, &[][..], ""));
    assert_eq!(get(&folder, "b.spv"), folded("spec:0=0.25 round:rte lower:clamp-as-min-max skip:run-loops"));
    assert_eq!(run(&folder, "a.spv -o a.spv --freeze --denorm preserve").code, 0);
    assert_eq!(get(&folder, "a.spv"), folded("freeze denorm:preserve"));
}

#[test]
fn it_explains_as_text_and_as_json() {
    let folder = folder();
    let text = String::from_utf8(run(&folder, "a.spv --freeze --explain").out).unwrap();
    let division = text.lines().find(|line| line.contains("FDiv")).unwrap();
    assert!(
        division.starts_with("fade.comp:20: %")
            && division.contains("-> 0x3dba2e8b")
            && division.ends_with("[f32 rtz flush]")
    );
    let json: serde_json::Value = serde_json::from_slice(&run(&folder, "a.spv --freeze --json").out).unwrap();
    assert_eq!(json["modules"][0]["notes"].as_array().unwrap().len(), text.lines().count() - 1);
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
}

#[test]
fn a_dash_is_a_pipe_that_carries_only_the_module() {
    let ran = run_with_input(folder().path(), "- -o - --freeze --explain", &bytes(&binary()));
    assert_eq!((ran.code, Some(ran.out)), (0, folded("freeze")));
    assert!(ran.err.contains("FDiv"));
}

#[test]
fn undefined_behaviour_gets_one_line() {
    let folder = folder();
    put(
        &folder,
        "zero.spv",
        bytes(&shader(
            "%a = OpSDiv %i32 i32(1) i32(0)\nout i32 %a\n%b = OpSRem %i32 i32(1) i32(0)\nout i32 %b",
        )),
    );
    let ran = run(&folder, "zero.spv -o b.spv");
    assert_eq!((ran.code, ran.err.lines().count()), (0, 1));
    assert!(
        ran.err.starts_with("warning: zero.spv: ") && ran.err.contains("division by zero"),
        "{}",
        ran.err
    );
}

#[test]
fn bad_input_names_its_cause_and_leaves_the_output_alone() {
    let folder = folder();
    put(&folder, "source", SOURCE);
    put(&folder, "text", disassemble(&binary()));
    put(&folder, "empty", "");
    put(&folder, "noise", [7; 64]);
    put(&folder, "short", &bytes(&binary())[..400]);
    put(&folder, "old.spv", "old");
    for (arguments, cause) in [
        ("source", "source: not a SPIR-V module: it is GLSL"),
        ("text", "assemble it with spirv-as"),
        ("empty", "it is empty"),
        ("noise", "magic number"),
        ("short", "truncated"),
        ("missing", "error: missing: "),
        ("a.spv a.spv", "--out-dir"),
        ("a.spv --spec 9=1", "it has 0 (STEP), 1 (FLOOR)"),
        ("a.spv --spec STEP=fast", "`fast` is not a value of type f32"),
        ("a.spv --spec STEP", "not ID=VALUE"),
        ("a.spv --round rtz,rte", "two different modes"),
        ("a.spv --lower clamp", "scalarize-clamp"),
        ("a.spv --round i32=rtz", "not to i32"),
    ] {
        let ran = run(&folder, &format!("{arguments} -o old.spv"));
        assert!(ran.code == 2 && ran.err.contains(cause), "{arguments}: {}", ran.err);
        assert_eq!(get(&folder, "old.spv").unwrap(), b"old");
    }
    assert!(run(&folder, "a.spv").err.contains("give -o"));
    assert!(run(&folder, "a.spv -o nowhere/b.spv").err.contains("cannot write nowhere/b.spv"));
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 7);
}

#[test]
fn a_folder_is_mirrored_and_a_bad_file_does_not_stop_the_rest() {
    let folder = folder();
    put(&folder, "deep/er/a.SPV", bytes(&binary()));
    put(&folder, "bad.spv", "nothing");
    put(&folder, "notes.txt", "nothing");
    for _ in 0..2 {
        let ran = run(&folder, ". a.spv --out-dir out --freeze");
        assert!(
            ran.code == 2 && ran.err.contains("bad.spv: not a SPIR-V") && ran.err.contains("1 of 3"),
            "{}",
            ran.err
        );
    }
    assert_eq!(
        [get(&folder, "out/a.spv"), get(&folder, "out/deep/er/a.SPV")],
        [folded("freeze"), folded("freeze")]
    );
    assert_eq!(fs::read_dir(folder.path().join("out")).unwrap().count(), 2);
}

#[test]
fn a_folder_is_made_only_for_a_module_that_is_written() {
    let folder = folder();
    put(&folder, "bad.spv", "nothing");
    for inputs in ["missing.spv", "bad.spv", "a.spv --spec 9=1"] {
        assert_eq!(run(&folder, &format!("{inputs} --out-dir new/out")).code, 2);
        assert!(!folder.path().join("new").exists(), "{inputs}");
    }
    assert!(run(&folder, "a.spv --out-dir bad.spv").err.contains("is not a folder"));
    assert_eq!(
        (run(&folder, "a.spv --out-dir new/out").code, get(&folder, "new/out/a.spv")),
        (0, folded(""))
    );
}

#[test]
fn among_several_modules_one_has_to_have_each_constant() {
    let folder = folder();
    put(&folder, "0.spv", bytes(&shader("")));
    let ran = run(&folder, "0.spv a.spv --out-dir out --spec STPE=0.5");
    assert!(ran.code == 2 && ran.err.contains("none of the modules") && get(&folder, "out/a.spv").is_none());
    assert_eq!(run(&folder, "0.spv a.spv --out-dir out --spec STEP=0.5").code, 0);
    assert_eq!(get(&folder, "out/a.spv"), folded("spec:0=0.5"));
}

#[test]
fn no_output_is_shared_or_lands_on_another_input() {
    let folder = folder();
    for name in ["one/a.spv", "one/b.spv", "nest/one/b.spv"] {
        put(&folder, name, bytes(&binary()));
    }
    let ran = run(&folder, "a.spv one --out-dir out");
    assert!(ran.code == 2 && ran.err.contains("a.spv: it clashes with one/a.spv"), "{}", ran.err);
    assert_eq!([get(&folder, "out/a.spv"), get(&folder, "out/b.spv")], [None, folded("")]);
    assert!(run(&folder, "one/b.spv nest --out-dir . --freeze").err.contains("clashes with one/b.spv"));
    assert!(run(&folder, "one/b.spv nest --out-dir new/.. --freeze").err.contains("clashes with one/b.spv"));
    assert_eq!(get(&folder, "one/b.spv").unwrap(), bytes(&binary()));
}

#[cfg(unix)]
#[test]
fn an_output_keeps_its_permissions_and_a_link_stays_a_link() {
    use std::os::unix::fs::{PermissionsExt, symlink};
    let folder = folder();
    let (target, link) = (folder.path().join("target.spv"), folder.path().join("link.spv"));
    put(&folder, "target.spv", "old");
    fs::set_permissions(&target, fs::Permissions::from_mode(0o640)).unwrap();
    symlink(&target, &link).unwrap();
    assert_eq!(run(&folder, "a.spv -o link.spv").code, 0);
    assert!(link.is_symlink() && get(&folder, "target.spv") == folded(""));
    assert_eq!(target.metadata().unwrap().permissions().mode() & 0o777, 0o640);
}

#[cfg(unix)]
#[test]
fn no_link_leads_an_output_onto_another_input() {
    for (link, target) in [("out/a.spv", "../in/b.spv"), ("in/z.spv", "../out/b.spv")] {
        let folder = folder();
        ["in/a.spv", "in/b.spv", "out/b.spv"]
            .into_iter()
            .for_each(|name| put(&folder, name, bytes(&binary())));
        std::os::unix::fs::symlink(target, folder.path().join(link)).unwrap();
        assert!(run(&folder, "in --out-dir out --freeze").err.contains("clashes"));
        assert_eq!(get(&folder, link).unwrap(), bytes(&binary()));
    }
}

#[test]
fn an_output_that_is_a_descriptor_keeps_what_its_file_holds() {
    let folder = folder();
    put(&folder, "log", "earlier");
    let log = fs::File::options().append(true).open(folder.path().join("log")).unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_floatfold"));
    let status =
        command.args(["fold", "a.spv", "-o", "/dev/stdout"]).current_dir(&folder).stdout(log).status();
    assert!(status.unwrap().success());
    assert!(fs::read(folder.path().join("log")).unwrap().starts_with(b"earlier\x03\x02\x23\x07"));
}
