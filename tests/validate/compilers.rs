//! Judging commands that fold modules, and the baseline of their known failures.

use std::fs;

use crate::{FLOATFOLD, reproduce, validate};

const SPIRV_OPT: &str =
    "-- spirv-opt --freeze-spec-const --fold-spec-const-op-composite --simplify-instructions {in} -o {out}";
const ONE_TEST: &str = "--test 'IAdd u32 u32 -> u32 source=constant'";
const SIGNEDNESS: &str = "--op SMin --type u32 --source constant";

#[test]
fn finds_that_spirv_opt_reads_signedness_from_the_type() {
    let report = validate(&format!("{SIGNEDNESS} --json {SPIRV_OPT}")).exits(1).json();
    let entry = &report["entries"][0];
    assert_eq!(entry["name"], "SMin u32 u32 -> u32 source=constant");
    reproduce(&entry["rejections"][0]["reproduce"]).exits(1).says("1 of 1 results rejected");
    validate(&format!("--op SMin --type i32 {SPIRV_OPT}")).exits(0);
}

#[test]
fn finds_that_spirv_opt_quantizes_to_subnormals() {
    validate(&format!("--op QuantizeToF16 --denorm none {SPIRV_OPT}")).exits(1).says("FAILED QuantizeToF16");
    let case = "--test 'QuantizeToF16 f32 -> f32 source=spec' --case";
    validate(&format!("{case} 0x1p-20 {SPIRV_OPT}")).exits(1).says("0x35800000");
    validate(&format!("{case} 0x1p-14 {SPIRV_OPT}")).exits(0);
}

#[test]
fn finds_a_narrow_literal_with_the_wrong_padding() {
    let case = "--test 'Bitcast i16 -> f16 source=constant' --case 0xbc00";
    validate(&format!("{case} {SPIRV_OPT}")).exits(1).says("invalid").says("ffffbc00");
}

#[test]
fn our_own_folder_passes_through_pipes() {
    let ops = "--op FMul,FConvert,Modf,FOrdLessThan,CompositeExtract --type f16 --round rtz --denorm flush";
    let report = validate(&format!("{ops} --json -- '{FLOATFOLD}' fold --freeze - -o -")).exits(0).json();
    for entry in report["entries"].as_array().unwrap() {
        assert!(entry["tally"]["allowed"].as_u64() > Some(0) && entry["unfolded"] == 0, "{entry}");
    }
}

#[test]
fn a_command_that_folds_nothing_does_not_pass() {
    validate("--op IAdd,Select,CompositeExtract --type u32 -- cat").exits(2).says("folded nothing");
    validate(&format!("{ONE_TEST} -- sh -c 'echo too new >&2; exit 3'")).exits(2).says("too new");
    validate(&format!("{ONE_TEST} -- true")).exits(2).says("wrote no module");
    validate(&format!("{ONE_TEST} -- no-such-program")).exits(2).says("cannot run `no-such-program`");
}

#[test]
fn a_crash_a_hang_and_garbage_are_findings() {
    let report = validate("--op IAdd --type u32 --json -- sh -c 'kill -SEGV $$'").exits(1).json();
    assert_eq!(report["new_failures"], 4);
    reproduce(&report["entries"][3]["fault"]["reproduce"]).exits(1).says("crash: signal: 11");
    let hang = validate(&format!("{ONE_TEST} --timeout 1 -- sleep 100")).exits(1);
    hang.says("hang: no answer within 1s").says("source=constant' --timeout 1 -- sleep 100\n\n");
    validate(&format!("{ONE_TEST} -- sh -c 'kill -KILL $$'")).exits(2).says("out of memory");
    validate(&format!("{ONE_TEST} -- head -c 28")).exits(1).says("invalid: it ends before its function does");
    validate(&format!("{ONE_TEST} -- head -c 24")).exits(1).says("invalid: an instruction is cut short");
    validate(&format!("{ONE_TEST} -- echo hello")).exits(1).says("magic number");
}

#[test]
fn the_command_runs_without_a_shell() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("a b; $HOME");
    validate(&format!("{ONE_TEST} -- tee '{}'", file.display())).exits(2);
    assert!(file.exists());
}

#[test]
fn a_baseline_lets_only_new_failures_fail() {
    let folder = tempfile::tempdir().unwrap();
    let (path, junit) = (folder.path().join("known.txt"), folder.path().join("results.xml"));
    let files = format!("--baseline '{}' --junit '{}'", path.display(), junit.display());
    let run = |options: &str| validate(&format!("{options} {files} {SPIRV_OPT}"));
    run(SIGNEDNESS).exits(2).says("cannot read");
    run(&format!("{SIGNEDNESS} --update-baseline")).exits(0);
    run(SIGNEDNESS).exits(0).says("No new failure in 2 tests; 2 failed as the baseline says");
    assert!(fs::read_to_string(&junit).unwrap().contains(r#"failures="0" errors="0" skipped="2""#));
    run("--op SMin,SMax --type u32 --source constant").exits(1).says("FAILED SMax");
    assert!(fs::read_to_string(&junit).unwrap().contains(r#"failures="2" errors="0" skipped="2""#));

    // A partial run keeps the other lines.
    run("--op SMax --type u32 --source constant --update-baseline").exits(0);
    assert_eq!(fs::read_to_string(&path).unwrap().lines().count(), 5);

    let scalar = "--test 'SMin u32 u32 -> u32 source=constant'";
    let with = |line: &str, options: &str| {
        fs::write(&path, format!("\u{feff}floatfold baseline 1\r\n\r\n# ours\r\n{line}\r\n")).unwrap();
        run(options)
    };
    with("smin  u32 u32 -> u32 source=constant : Rejected # any number", scalar).exits(0);
    with("SMin u32 u32 -> u32 source=constant: rejected 1", scalar).exits(1);
    with("SMin u32 u32 -> u32 source=constant: crash", scalar).exits(1);
    with("IAdd u32 u32 -> u32 source=constant: hang", ONE_TEST).exits(0).says("no longer failing: IAdd");
    with("SMin u32 u32 -> u32 source=constant: wrong", scalar).exits(2).says("line 4");
    with("a: crash\nA: hang", scalar).exits(2).says("line 5");
}
