//! No command loses a result, damages a file, waits on a pipe, or lets its input control the terminal.

use std::fs::{self, Permissions};
use std::io::Write;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Command, Output, Stdio};
use std::time::{Duration, Instant};

use tempfile::{TempDir, tempdir};

use crate::common::{command, output, refused};
use crate::shards::path;

const MODULE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/fade.spv");
/// 1 + 1 is not 3.
const WRONG_SUM: &str = "op,type,a,b,result\nFAdd,f16,0x3c00,0x3c00,0x4200\n";

fn names(folder: &TempDir) -> Vec<String> {
    let name = |entry: std::io::Result<fs::DirEntry>| entry.unwrap().file_name().into_string().unwrap();
    let mut names = Vec::from_iter(fs::read_dir(folder).unwrap().map(name));
    names.sort();
    names
}

fn table(folder: &TempDir) -> String {
    let table = path(folder, "table.csv");
    fs::write(&table, WRONG_SUM).unwrap();
    table
}

fn spawn(command: &mut Command) -> Child {
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
}

/// Waits for `is_ready`, and takes a child that is not within a minute as hanging.
#[track_caller]
fn wait(child: &mut Child, mut is_ready: impl FnMut(&mut Child) -> bool) {
    let start = Instant::now();
    while !is_ready(child) {
        if start.elapsed() > Duration::from_secs(60) {
            child.kill().unwrap();
            panic!("it hangs");
        }
        std::thread::sleep(Duration::from_millis(2));
    }
}

#[track_caller]
fn finish(mut child: Child) -> Output {
    wait(&mut child, |child| child.try_wait().unwrap().is_some());
    child.wait_with_output().unwrap()
}

#[test]
fn an_unwritable_report_is_refused_before_the_run() {
    let folder = tempdir().unwrap();
    let journal = path(&folder, "journal");
    // Not even root can make a file in /proc.
    for report in ["/proc/report", &path(&folder, &"n".repeat(300)), &path(&folder, "absent/")] {
        refused(&["prove", "x == x", "--journal", &journal, "--junit", report], "cannot write");
        for option in
            [&["--report", report][..], &["--junit", report], &["--baseline", report, "--update-baseline"]]
        {
            let run = [&["validate", "--op", "Not", "--journal", &journal], option, &["--", "cat"]].concat();
            refused(&run, "cannot write");
        }
    }
    assert_eq!(names(&folder), [""; 0]);
}

#[test]
fn a_report_that_fails_late_does_not_take_the_others_with_it() {
    let folder = tempdir().unwrap();
    let page = path(&folder, "page.html");
    let printed = output(2, &["check", &table(&folder), "--junit", "/dev/full", "--report", &page]);
    assert!(printed.contains("0x4200") && fs::read_to_string(page).unwrap().contains("0x4200"), "{printed}");

    let junit = path(&folder, "rules.xml");
    let full = fs::File::create("/dev/full").unwrap();
    let run = command(&["prove", "x == x", "--junit", &junit]).stdout(full).output().unwrap();
    assert!(run.status.code() == Some(2) && fs::read_to_string(junit).unwrap().contains("x == x"));
}

#[test]
fn parallel_updates_of_a_baseline_keep_each_others_lines() {
    let folder = tempdir().unwrap();
    let baseline = path(&folder, "baseline");
    let ops = ["IAdd", "ISub", "IMul", "BitwiseAnd", "BitwiseOr", "BitwiseXor", "UMin", "UMax"];
    // The first round creates the file. Each adds lines that make the next one's updates slow enough to overlap.
    const FILLER: usize = 20_000;
    for (round, ty) in ["u8", "u16"].into_iter().enumerate() {
        let update = ["check", "-", "--baseline", &baseline, "--update-baseline"];
        let mut runs = ops.map(|_| spawn(&mut command(&update)));
        for (run, op) in runs.iter_mut().zip(ops) {
            writeln!(run.stdin.as_mut().unwrap(), "op,type,a,b,result\n{op},{ty},0x1,0x1,0x7").unwrap();
        }
        // Their inputs end together.
        runs.iter_mut().for_each(|run| drop(run.stdin.take()));
        assert!(runs.map(finish).iter().all(|run| run.status.success()));
        let text = fs::read_to_string(&baseline).unwrap();
        assert_eq!(text.lines().count(), 1 + (round + 1) * ops.len() + round * FILLER);
        let filler = (0..FILLER).map(|line| format!("test {round} {line}: crash\n"));
        fs::write(&baseline, text + &String::from_iter(filler)).unwrap();
    }
    assert_eq!(names(&folder), ["baseline"]);
}

#[test]
fn text_stays_out_of_a_file_that_goes_to_standard_output() {
    let folder = tempdir().unwrap();
    let [plain, sent] = ["plain", "sent"].map(|name| path(&folder, name));
    output(0, &["fold", MODULE, "-o", &plain]);
    let module = fs::read(&plain).unwrap();
    for name in ["/dev/stdout", "/dev/fd/1", "-"] {
        let run = command(&["fold", MODULE, "-o", name, "--explain"]).output().unwrap();
        assert!(
            run.stdout == module && String::from_utf8(run.stderr).unwrap().contains(" folded, "),
            "{name}"
        );
        let xml = output(0, &["prove", "x == x", "--junit", name]);
        assert!(xml.starts_with("<?xml") && xml.ends_with("</testsuites>\n"), "{xml}");
        assert!(output(1, &["check", &table(&folder), "--junit", name]).ends_with("</testsuites>\n"));
    }
    let redirected = fs::File::create(&sent).unwrap();
    command(&["fold", MODULE, "-o", "/dev/stdout", "--explain"]).stdout(redirected).output().unwrap();
    assert_eq!(fs::read(&sent).unwrap(), module);
    refused(&["check", &table(&folder), "--junit", "-", "--report", "/dev/stdout"], "named twice");
}

#[test]
fn a_write_that_is_cut_short_leaves_nothing_behind() {
    let folder = tempdir().unwrap();
    let (link, table) = (path(&folder, "link"), table(&folder));
    symlink("page.html", &link).unwrap();
    let check = ["check", &table, "--report", &link];
    let limited = "ulimit -c 0; ulimit -f 1; exec \"$0\" \"$@\"";
    let run = Command::new("sh").args(["-c", limited, env!("CARGO_BIN_EXE_floatfold")]).args(check).output();
    assert_eq!(run.unwrap().status.signal(), Some(libc::SIGXFSZ));
    assert_eq!(names(&folder), ["link", "table.csv"]);

    output(1, &check);
    assert!(fs::read_link(&link).is_ok() && fs::read_to_string(&link).unwrap().contains("0x4200"));
}

#[test]
fn a_read_only_file_is_kept() {
    let folder = tempdir().unwrap();
    let (kept, table) = (path(&folder, "kept"), table(&folder));
    fs::write(&kept, "floatfold baseline 1\n").unwrap();
    fs::set_permissions(&kept, Permissions::from_mode(0o444)).unwrap();
    for arguments in [
        &["fold", MODULE, "-o", &kept][..],
        &["prove", "x == x", "--junit", &kept],
        &["prove", "x == x", "--journal", &kept],
        &["check", &table, "--baseline", &kept, "--update-baseline"],
    ] {
        refused(arguments, "it is read-only");
    }
    assert_eq!(fs::read_to_string(&kept).unwrap(), "floatfold baseline 1\n");
}

#[test]
fn a_signal_leaves_no_temporary_file_and_no_false_result() {
    for signal in [libc::SIGINT, libc::SIGTERM, libc::SIGHUP] {
        let (folder, temporary) = (tempdir().unwrap(), tempdir().unwrap());
        let journal = path(&folder, "journal");
        let mut run = command(&["validate", "--op", "Not", "--journal", &journal, "--", "sleep", "100"]);
        // SAFETY: `signal` may be called between `fork` and `exec`. A shell may have left this one ignored.
        unsafe { run.pre_exec(move || Ok(_ = libc::signal(signal, libc::SIG_DFL))) };
        let mut child = spawn(run.env("TMPDIR", temporary.path()));
        wait(&mut child, |_| !names(&temporary).is_empty());
        // SAFETY: `kill` takes no pointer, and the child has not been waited for.
        unsafe { libc::kill(child.id() as i32, signal) };
        assert_eq!(finish(child).status.signal(), Some(signal));
        assert_eq!((names(&temporary), fs::read_to_string(journal).unwrap().lines().count()), (vec![], 1));
    }
}

#[test]
fn a_named_pipe_is_refused_where_it_would_wait_for_ever() {
    let [inputs, outputs, others] = [(); 3].map(|()| tempdir().unwrap());
    let pipe = path(&inputs, "pipe.spv");
    assert!(Command::new("mkfifo").args([&pipe, &path(&others, "fade.spv")]).status().unwrap().success());
    fs::copy(MODULE, path(&inputs, "fade.spv")).unwrap();
    for arguments in [
        &["fold", &path(&inputs, ""), "--out-dir", &path(&outputs, "")][..],
        &["fold", MODULE, "--out-dir", &path(&others, "")],
        &["sweep", "--op", "Not", "--journal", &pipe],
        &["sweep", "--merge", &pipe],
        &["check", &table(&others), "--baseline", &pipe],
    ] {
        let run = finish(spawn(&mut command(arguments)));
        let message = String::from_utf8(run.stderr).unwrap();
        assert!(
            run.status.code() == Some(2) && message.contains(".spv: ") && message.contains(" file"),
            "{message}"
        );
    }
    assert_eq!(names(&outputs), ["fade.spv"]);

    // A pipe that is already open has a writer.
    let journal = path(&others, "journal");
    output(0, &["sweep", "--op", "Not", "--journal", &journal]);
    let mut merge = spawn(&mut command(&["sweep", "--merge", "/dev/stdin"]));
    merge.stdin.take().unwrap().write_all(&fs::read(journal).unwrap()).unwrap();
    assert!(finish(merge).status.success());
}

#[test]
fn control_characters_are_spelled_out() {
    const ACTIVE: &str = "\u{1b}]0;title\u{7}\u{9b}2J\u{202e}";
    let folder = tempdir().unwrap();
    let [named, module, cells] = ["csv", "spv", "cells"].map(|end| path(&folder, &format!("{ACTIVE}.{end}")));
    fs::write(&named, WRONG_SUM).unwrap();
    fs::copy(MODULE, &module).unwrap();
    fs::write(&cells, WRONG_SUM.replace("0x4200", ACTIVE)).unwrap();
    let complain = ["--", "sh", "-c", r"printf '\033[2J\302\233' >&2; exit 1"];
    for arguments in [
        &["check", &named][..],
        &["check", &named, "--json"],
        &["check", &cells],
        &["fold", &module, MODULE, "--explain"],
        &["fold", &named, "--explain"],
        &["prove", "x == x", &named],
        &[&["validate", "--test", "Not u32 -> u32 source=constant"][..], &complain].concat(),
    ] {
        let run = command(arguments).output().unwrap();
        let text = String::from_utf8([run.stdout, run.stderr].concat()).unwrap();
        assert!(text.contains(r"\u009b") || text.contains(r"\u{9b}"), "{text:?}");
        assert!(!text.contains(['\u{1b}', '\u{7}', '\u{9b}', '\u{202e}']), "{text:?}");
    }
    let report: serde_json::Value = serde_json::from_str(&output(1, &["check", &named, "--json"])).unwrap();
    assert_eq!(report["subject"], named);
}
