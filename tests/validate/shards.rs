//! Splitting a run, resuming it and merging it.

use std::fs;

use crate::validate;

#[test]
fn merged_shards_equal_the_whole_run_also_after_an_interruption() {
    let folder = tempfile::tempdir().unwrap();
    let path = |name: &str| folder.path().join(name);
    let tests = "--op FDiv,Select --to f32x2 --relaxed false --source constant,spec --json";
    let whole = validate(&format!("{tests} --journal '{}'", path("whole").display())).exits(1).json();
    // Only the date and the command differ.
    let findings =
        |mut report: serde_json::Value| report["run"].take()["device"].is_object().then_some(report);
    let whole = findings(whole).unwrap();

    let journals = [1, 2, 3].map(|shard| format!("'{}'", path(&shard.to_string()).display()));
    let run =
        |shard: usize| validate(&format!("{tests} --shard {shard}/3 --journal {}", journals[shard - 1]));
    let sizes = [1, 2, 3].map(|shard| run(shard).json()["entries"].as_array().unwrap().len());
    assert_eq!((sizes, whole["entries"].as_array().unwrap().len()), ([3, 3, 2], 8));
    let merge = |journals: &[String]| validate(&format!("--json --merge {}", journals.join(" ")));
    assert_eq!(findings(merge(&journals).exits(1).json()).unwrap(), whole);
    merge(&journals[1..]).exits(2);

    // As if killed while it wrote its last result.
    let text = fs::read(path("2")).unwrap();
    fs::write(path("2"), &text[..text.len() - 20]).unwrap();
    merge(&journals).exits(2);
    validate(&format!("{tests} --seed 1 --shard 2/3 --journal {}", journals[1])).exits(2);
    run(2);
    assert_eq!(findings(merge(&journals).exits(1).json()).unwrap(), whole);
    validate(&format!("--op FAdd --merge {}", journals.join(" "))).exits(2).says("cannot be used with");
}
