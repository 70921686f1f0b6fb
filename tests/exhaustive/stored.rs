//! Journals that floatfold 0.1.0 wrote, which every later version must take. Never write them again.

use std::fs;

use serde_json::Value;
use tempfile::{TempDir, tempdir};

use crate::common::{output, refused};
use crate::shards::shard;

const SWEEP: &[&str] = &["sweep", "--op", "Sqrt,FOrdLessThan", "--denorm", "flush"];
const PROVE: &[&str] = &["prove", "ISub(IAdd(x, y), y) == x if ULessThan(x, 0x1234)", "--type", "u16"];

fn put(folder: &TempDir, name: &str, text: &str) -> String {
    let path = folder.path().join(name);
    fs::write(&path, text).unwrap();
    path.display().to_string()
}

/// Resumes a stored first shard without its last line, runs the second shard, and merges the two.
fn finish(job: &[&str], stored: &str, status: i32) -> String {
    let folder = tempdir().unwrap();
    // As from another version, whichever this one is.
    let stored = stored.replace(r#""version":"0.1.0""#, r#""version":"0.0.9""#);
    let first = put(&folder, "1", &stored[..stored.len() - 3]);
    let second = put(&folder, "2", "");
    output(status, &shard(job, "1/2", &first));
    output(0, &shard(job, "2/2", &second));
    output(status, &[job[0], "--merge", &first, &second])
}

#[test]
fn a_sweep_is_resumed_and_merged() {
    // Marks show that the stored units are taken, and for the same blocks.
    let marked =
        include_str!("stored/sweep.jsonl").replace("[2,true", "[2,false").replace("[14,true", "[14,false");
    let merged = finish(SWEEP, &marked, 1);
    for part in [
        "MISMATCH  Sqrt(f16) -> f16 rtp flush: 1 wrong block(s)",
        "MISMATCH  FOrdLessThan(f16, f16) -> bool flush: 1 wrong block(s), first block 10 ",
        &format!("5 sweeps, {} inputs, 2 with a mismatch", (1u64 << 32) + (4 << 16)),
    ] {
        assert!(merged.contains(part), "{merged}");
    }
}

#[test]
fn a_proof_is_resumed_and_merged() {
    let merged = finish(PROVE, include_str!("stored/prove.jsonl"), 0);
    assert!(merged.contains(&format!("every input tried, {} compared", 0x1234 << 16)), "{merged}");
}

#[test]
fn runs_on_a_device_are_reported_without_it() {
    let folder = tempdir().unwrap();
    for (stored, entries, rejected) in
        [(include_str!("stored/validate.jsonl"), 4, 17), (include_str!("stored/plot.jsonl"), 1, 1)]
    {
        let printed = output(1, &["validate", "--json", "--merge", &put(&folder, "journal", stored)]);
        let report: Value = serde_json::from_str(&printed).unwrap();
        let last = &report["entries"][entries - 1];
        assert_eq!([&report["tally"]["rejected"], &last["tally"]["rejected"]], [rejected; 2]);
        // The name comes from this version's plan, and the command from the journal.
        let (name, command) = (last["name"].as_str().unwrap(), &last["rejections"][0]["reproduce"]);
        assert!(command.as_str().unwrap().contains(&format!("'{name}'")), "{report}");
        assert_eq!(last["plot"].is_object(), stored.contains(r#""plot":"#));
    }
}

#[test]
fn a_journal_of_other_units_is_refused_and_kept() {
    let folder = tempdir().unwrap();
    let [first, second] = ["1/2", "2/2"].map(|part| {
        let path = put(&folder, &part[..1], "");
        output(0, &shard(SWEEP, part, &path));
        fs::read_to_string(path).unwrap()
    });
    let header: Value = serde_json::from_str(first.lines().next().unwrap()).unwrap();
    let digest = format!(r#""units_digest":{}"#, header["units_digest"].as_u64().unwrap());
    let reordered = |text: &String| text.replace(&digest, r#""units_digest":1"#);
    let fewer = |text: &String| text.replace(r#""units":68"#, r#""units":67"#).replace("[67,true]\n", "");
    for changed in [[&first, &second].map(reordered), [&first, &second].map(fewer)] {
        let [one, two] = [0, 1].map(|index| put(&folder, &format!("changed{index}"), &changed[index]));
        refused(&shard(SWEEP, "1/2", &one), "into other units");
        refused(&["sweep", "--merge", &one, &two], "into other units");
        refused(&["sweep", "--merge", &one, &put(&folder, "2", &second)], "into other units");
        assert_eq!(fs::read_to_string(one).unwrap(), changed[0]);
    }
}
