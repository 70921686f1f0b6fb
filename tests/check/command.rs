//! The output and exit status of `check`, and the allowed results in `eval`.

use std::fs;

use serde_json::{Value, json};

use crate::arrays::{npy, singles};
use crate::common::{command, output, refused};

const EXAMPLE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/results.csv");

#[test]
fn a_rejection_shows_the_row_the_range_the_error_and_the_rule() {
    let shown = output(1, &["check", EXAMPLE]);
    let log = "  line 6: Log of 0x3efe960b (0.4972385)
    result   0xbf32dd11 (-0.6986857), off by -3.20 ULP
    allowed  0xbf32dd10 (-0.69868565) to 0xbf32dd0b (-0.69868535)
    rule     an error below 2^-21 where |x| is from 0.5 to 2, otherwise 3 ULP; the CTS's outward rounding excuses it";
    assert!(shown.contains(log), "{shown}");
    assert!(shown.contains("3 allowed, 2 rejected, 1 deviations, 1 unconstrained, 0 undecided"), "{shown}");
    let rejected = |option: &[&str]| {
        let report: Value =
            serde_json::from_str(&output(1, &[&["check", EXAMPLE, "--json"], option].concat())).unwrap();
        report["tally"]["rejected"].clone()
    };
    assert_eq!([rejected(&[]), rejected(&["--cts"]), rejected(&["--specials", "strict"])], [2, 1, 3]);
}

#[test]
fn the_exit_status_tells_findings_from_files_that_check_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let file = |name: &str, contents: &[u8]| {
        fs::write(folder.path().join(name), contents).unwrap();
        folder.path().join(name).to_str().unwrap().to_owned()
    };
    output(0, &["check", &file("deviation.csv", b"op,type,a,b,result\nNMin,f16,nan,1,nan\n")]);
    let unbounded =
        command(&["check", &file("free.csv", b"op,type,a,result\nSin,f32,9,0\n")]).output().unwrap();
    assert_eq!(unbounded.status.code(), Some(2));
    assert!(String::from_utf8(unbounded.stderr).unwrap().contains("no result could be judged"));
    refused(&["check", &file("empty.csv", b"")], "empty.csv: there are no cases");
    refused(&["check", "absent.csv"], "cannot read absent.csv");

    let lines = file("lines.txt", b"4400 8001 4400 01\n");
    refused(&["check", &lines, "--op", "FAdd", "--type", "f16"], "--format testfloat");
    for (round, status) in [("rte", 0), ("rtz", 1)] {
        let arguments =
            format!("check - --format testfloat --op FAdd --type f16 --denorm preserve --round {round}");
        let mut piped = command(&Vec::from_iter(arguments.split(' ')));
        assert_eq!(
            piped.stdin(fs::File::open(&lines).unwrap()).output().unwrap().status.code(),
            Some(status)
        );
    }

    let x = file("x.npy", &npy("<f4", "1,", &singles(&[-1.0])));
    output(0, &["check", &file("y.bin", &singles(&[1.0])), "--op", "FAbs", "--operand", &x]);
    output(1, &["check", &x, "--op", "FAbs", "--operand", &x]);
    refused(&["check", &x, "--op", "FAbs", "--operand", &x, "--junit", &x], "a report would overwrite it");
}

#[test]
fn eval_shows_the_allowed_results() {
    let eval = |line: &str| output(0, &Vec::from_iter(["eval"].into_iter().chain(line.split(' '))));
    assert_eq!(
        eval("FDiv f16 1 3"),
        "0x3555 (0.3333)
allowed  0x3553 (0.3328) to 0x3557 (0.3337)
rule     2.5 ULP where |y| is from 2^-14 to 2^14
"
    );
    assert!(eval("FMin f16 nan 1 --specials strict").contains("allowed  0x3c00 (1) or any NaN\n"));
    assert!(
        eval("UDiv u8 6,6 0,3").contains("allowed  [0] anything: division by zero\n         [1] 0x02 (2)\n")
    );
    let printed: Value = serde_json::from_str(&eval("FDiv f16 1 3 --cts --json")).unwrap();
    assert_eq!(printed["allowed"], json!([{ "ranges": [["0x3552", "0x3558"]], "nan": false }]));
}

#[test]
fn a_baseline_reads_the_same_however_it_was_saved() {
    let lines = [
        "floatfold baseline 1",
        "# known",
        "FConvert f64 -> f16 round=rte: rejected 1",
        "Log f32 -> f32: rejected",
    ];
    let utf16 = format!("\u{feff}{}", lines.join("\r\n")).encode_utf16().flat_map(u16::to_le_bytes).collect();
    let folder = tempfile::tempdir().unwrap();
    let baseline = folder.path().join("baseline").display().to_string();
    for bytes in [lines.join("\n").into_bytes(), lines.join("\r").into_bytes(), utf16] {
        fs::write(&baseline, bytes).unwrap();
        assert!(
            output(0, &["check", EXAMPLE, "--baseline", &baseline]).contains("2 failed as the baseline says")
        );
    }
}
