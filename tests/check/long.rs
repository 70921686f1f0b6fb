//! Files that are long enough to be judged on several threads.

use std::fmt::Write;

use serde_json::Value;

use crate::arrays::{npy, singles};
use crate::common::command;

const ROWS: usize = 60_000;

/// The report of `check` or its error, which must not depend on the number of threads.
fn outcome(files: &[(&str, &[u8])], arguments: &str) -> Result<Value, String> {
    let folder = tempfile::tempdir().unwrap();
    files.iter().for_each(|(name, bytes)| std::fs::write(folder.path().join(name), bytes).unwrap());
    let [alone, shared] = ["1", "4"].map(|threads| {
        let mut check = command(&Vec::from_iter(["check", "--json"].into_iter().chain(arguments.split(' '))));
        let output = check.current_dir(&folder).env("RAYON_NUM_THREADS", threads).output().unwrap();
        match output.status.code() {
            Some(0 | 1) => Ok(serde_json::from_slice::<Value>(&output.stdout).unwrap()["entries"].clone()),
            _ => Err(String::from_utf8(output.stderr).unwrap()),
        }
    });
    assert_eq!(alone, shared);
    alone
}

fn places(entry: &Value) -> Vec<&str> {
    entry["rejections"].as_array().unwrap().iter().map(|case| case["place"].as_str().unwrap()).collect()
}

/// Sums that are wrong in every 2000th row. Some remarks span lines that look like rows, and some have stray quotes.
fn sums(end: &str) -> (String, Vec<String>) {
    let (mut text, mut line, mut wrong) = (format!("op,a,b,result,remark{end}"), 2, Vec::new());
    for row in 0..ROWS {
        let remarks = ["", "\"\"", "6\" long", "\"a\"\",\nIAdd,1,1,3,\n# b\"", "\"\n\n\"c\"", "\n# d,\"e"];
        let (remark, is_wrong) = (remarks[row * row / 7 % remarks.len()], row % 2000 == 1999);
        let sum = row + 1 + usize::from(is_wrong);
        write!(text, "IAdd,{row},1,{sum},{}{end}", remark.replace('\n', end)).unwrap();
        wrong.extend(is_wrong.then(|| format!("line {line}")));
        line += remark.split('\n').count();
    }
    (text, wrong)
}

#[test]
fn a_table_is_cut_only_between_rows() {
    for end in ["\n", "\r\n", "\r"] {
        let (text, wrong) = sums(end);
        let entries = outcome(&[("t", text.as_bytes())], "t --type u32").unwrap();
        assert_eq!([&entries[0]["tally"]["allowed"], &entries[0]["tally"]["rejected"]], [ROWS - 30, 30]);
        assert_eq!(places(&entries[0]), wrong[..20]);
    }
}

#[test]
fn the_first_error_is_the_one_reported() {
    let row =
        |row| if row > ROWS / 2 && row % 1000 == 1 { "0x3f800000,one\n" } else { "0x3f800000,0x3f800000\n" };
    let text = format!("a,result\n{}", String::from_iter((0..ROWS).map(row)));
    let error = outcome(&[("t", text.as_bytes())], "t --op FAbs --type f32").unwrap_err();
    assert!(error.contains(&format!("line {}, column `result`", ROWS / 2 + 3)), "{error}");
    let text = format!("a,result\n1.0,\"1.0\n{}", "1.0,1.0\n".repeat(ROWS));
    let error = outcome(&[("t", text.as_bytes())], "t --op FAbs --type f32").unwrap_err();
    assert!(error.contains("line 2: a quote is never closed"), "{error}");
}

#[test]
fn groups_keep_the_order_of_their_first_rows() {
    let modes = ["rtz", "rtn", "none", "rte", "rtp"];
    let row = |row: usize| format!("{},0x3f800000,0x3f800000,0x40000000\n", modes[row * modes.len() / ROWS]);
    let text = format!("round,a,b,result\n{}", String::from_iter((0..ROWS).map(row)));
    let entries = outcome(&[("t", text.as_bytes())], "t --op FAdd --type f32").unwrap();
    for (index, mode) in modes.into_iter().enumerate() {
        assert_eq!(entries[index]["name"].as_str().unwrap().ends_with(mode), mode != "none");
        assert_eq!(entries[index]["tally"]["allowed"], ROWS / modes.len());
    }
}

#[test]
fn the_digits_of_the_whole_table_count() {
    let table = |precise_row: usize| {
        let row = |row| {
            format!("1.000000000,3.000000000,{:.1$}\n", 1.0 / 3.0, if row == precise_row { 12 } else { 4 })
        };
        let text = format!("a,b,result\n{}", String::from_iter((0..ROWS).map(row)));
        outcome(&[("t", text.as_bytes())], "t --op FDiv --type f32")
    };
    assert!(table(ROWS).unwrap_err().contains("too few digits"));
    assert_eq!(table(ROWS / 2).unwrap()[0]["tally"]["rejected"], ROWS - 1);
}

#[test]
fn arrays_and_testfloat_lines_keep_their_places() {
    let x = Vec::from_iter((1..=4 * ROWS).map(|index| index as f32));
    let wrong = Vec::from_iter((5000..x.len()).step_by(9000));
    let mut doubled = Vec::from_iter(x.iter().map(|x| 2.0 * x));
    wrong.iter().for_each(|&index| doubled[index] += 1.0);
    let line = |(x, sum): (&f32, &f32)| format!("{0:08X} {0:08X} {1:08X}\n", x.to_bits(), sum.to_bits());
    let lines = String::from_iter(x.iter().zip(&doubled).map(line));
    let [x, doubled] =
        [x, doubled].map(|values| npy("<f4", &format!("{},", values.len()), &singles(&values)));
    let files = [("x", &x[..]), ("r", &doubled), ("t", lines.as_bytes())];
    for (arguments, unit, first) in [
        ("r --op FAdd --operand x --operand x", "index", 0),
        ("t --format testfloat --op FAdd --type f32", "line", 1),
    ] {
        let entries = outcome(&files, arguments).unwrap();
        assert_eq!(entries[0]["tally"]["allowed"], 4 * ROWS - wrong.len());
        assert_eq!(
            places(&entries[0]),
            Vec::from_iter(wrong[..20].iter().map(|at| format!("{unit} {}", at + first)))
        );
    }
}
