//! Journals that floatfold 0.1.0 wrote, which every later version must take. Never write them again.

use std::fs;

use serde_json::{Value, json};
use tempfile::{TempDir, tempdir};

use crate::common::{output, refused};
use crate::shards::{path, shard};

const SWEEP: &[&str] = &["sweep", "--op", "Sqrt,FOrdLessThan", "--denorm", "flush"];
const PROVE: &[&str] = &["prove", "ISub(IAdd(x, y), y) == x if ULessThan(x, 0x1234)", "--type", "u16"];
const OLD: &str = "floatfold 0.1.0 (journal 1)";
const EVERY_SWEEP: [&str; 2] =
    [include_str!("stored/every-opcode-sweep-1.jsonl"), include_str!("stored/every-opcode-sweep-2.jsonl")];

fn put(folder: &TempDir, name: &str, text: &str) -> String {
    let path = path(folder, name);
    fs::write(&path, text).unwrap();
    path
}

fn merged(status: i32, command: &str, stored: &str) -> Value {
    let folder = tempdir().unwrap();
    serde_json::from_str(&output(status, &[command, "--json", "--merge", &put(&folder, "journal", stored)]))
        .unwrap()
}

/// Merges a stored first shard with a second one that this version runs.
fn finish(job: &[&str], stored: &str, status: i32) -> String {
    let folder = tempdir().unwrap();
    let (first, second) = (put(&folder, "1", stored), put(&folder, "2", ""));
    output(0, &shard(job, "2/2", &second));
    output(status, &[job[0], "--merge", &first, &second])
}

#[test]
fn an_old_shard_of_a_sweep_merges_with_a_new_one() {
    // Marks show that the stored units are taken, and for the same blocks.
    let marked =
        include_str!("stored/sweep.jsonl").replace("[2,true", "[2,false").replace("[14,true", "[14,false");
    let merged = finish(SWEEP, &marked, 1);
    for part in [
        "MISMATCH  Sqrt(f16) -> f16 rtp flush: 1 wrong block(s)",
        "MISMATCH  FOrdLessThan(f16, f16) -> bool flush: 1 wrong block(s), first block 10 ",
        &format!(" and {OLD}\n5 sweeps, {} inputs, 2 with a mismatch", (1u64 << 32) + (4 << 16)),
    ] {
        assert!(merged.contains(part), "{merged}");
    }
}

#[test]
fn an_old_shard_of_a_proof_merges_with_a_new_one() {
    let merged = finish(PROVE, include_str!("stored/prove.jsonl"), 0);
    assert!(merged.contains(&format!("every input tried, {} compared", 0x1234 << 16)), "{merged}");
}

#[test]
fn a_sweep_of_every_opcode_merges() {
    let folder = tempdir().unwrap();
    let [first, second] = [0, 1].map(|index| put(&folder, &index.to_string(), EVERY_SWEEP[index]));
    let printed = output(0, &["sweep", "--merge", &second, &first]);
    // The totals are those that the release printed.
    assert!(
        printed.ends_with(&format!("results of {OLD}\n23 sweeps, 462848 inputs, 0 with a mismatch\n")),
        "{printed}"
    );
}

#[test]
fn a_resumed_journal_keeps_its_lines_but_they_do_not_count() {
    let folder = tempdir().unwrap();
    let stored = EVERY_SWEEP[0].replace("true]", "false]");
    let journal = put(&folder, "journal", &format!("{stored}[3,tr"));
    output(0, &shard(&["sweep", "--type", "u8"], "1/2", &journal));
    let added = fs::read_to_string(journal).unwrap();
    assert!(added.strip_prefix(&stored).unwrap().starts_with(r#"{"format":"floatfold journal 2""#));
}

#[test]
fn an_old_proof_counts_only_for_what_it_tried() {
    let report = merged(1, "prove", include_str!("stored/rules.jsonl"));
    let verdicts = |rule: usize| {
        let all = report["rules"][rule]["verdicts"].as_array().unwrap().iter();
        Value::from_iter(all.map(|verdict| json!([verdict["verdict"], verdict["compared"]])))
    };
    assert_eq!(verdicts(0), json!([["proved", 65536], ["refuted", null]]));
    // That release tried the two widths only under the same mode.
    assert_eq!(verdicts(1), json!([["proved", 65536], ["not refuted", 0]]));
    assert_eq!(verdicts(2), json!([["not refuted", 1 << 24]]));
    assert_eq!(verdicts(3), json!([["not refuted", 218_103_808]]));
    assert_eq!(verdicts(4), json!([["refuted", null]]));
    assert_eq!(
        report["producers"],
        json!([{ "format": "floatfold journal 1", "version": "0.1.0", "level": null }])
    );
}

#[test]
fn runs_on_a_device_are_reported_without_it() {
    for (stored, rejected) in
        [(include_str!("stored/validate.jsonl"), 17), (include_str!("stored/plot.jsonl"), 1)]
    {
        let report = merged(1, "validate", stored);
        let last = report["entries"].as_array().unwrap().last().unwrap();
        assert_eq!([&report["tally"]["rejected"], &last["tally"]["rejected"]], [rejected; 2]);
        // The name comes from the migration, and the command from the journal.
        let (name, command) = (last["name"].as_str().unwrap(), &last["rejections"][0]["reproduce"]);
        assert!(command.as_str().unwrap().contains(&format!("'{name}'")), "{report}");
        assert_eq!(last["plot"].is_object(), stored.contains(r#""plot":"#));
    }
}

#[test]
fn a_run_of_every_opcode_on_a_device_has_the_entries_that_the_release_reported() {
    let report = merged(0, "validate", include_str!("stored/every-opcode-validate.jsonl"));
    let line = |entry: &Value| format!("{}: {}", entry["name"].as_str().unwrap(), entry["tally"]["allowed"]);
    let mut found = Vec::from_iter(report["entries"].as_array().unwrap().iter().map(line));
    let mut expected = Vec::from_iter(include_str!("stored/every-opcode-validate.txt").lines());
    found.sort();
    expected.sort();
    assert_eq!(found, expected);
    assert!(report["subject"].as_str().unwrap().ends_with(OLD), "{report}");
}

/// A merge checks the names that it gives to the units against the digest in the header.
#[test]
fn the_units_of_many_selections_and_devices_get_their_names() {
    for line in include_str!("stored/headers.jsonl").lines() {
        let header: Value = serde_json::from_str(line).unwrap();
        let (units, is_sweep) = (header["units"].as_u64().unwrap(), header["job"]["selection"].is_null());
        let passed = json!({ "tally": { "allowed": 1, "rejected": 0, "deviations": 0, "unconstrained": 0, "undecided": 0 } });
        let (command, result) = if is_sweep { ("sweep", json!(true)) } else { ("validate", passed) };
        let results = String::from_iter((0..units).map(|unit| format!("[{unit},{result}]\n")));
        let report = merged(0, command, &format!("{line}\n{results}"));
        assert!(is_sweep || report["tally"]["allowed"] == units, "{line}");
    }
}

#[test]
fn a_journal_whose_digest_is_wrong_is_refused() {
    let folder = tempdir().unwrap();
    let changed =
        include_str!("stored/rules.jsonl").replace(r#""units_digest":"#, r#""units_digest":1,"was":"#);
    refused(&["prove", "--merge", &put(&folder, "journal", &changed)], "its units are not those");
}
