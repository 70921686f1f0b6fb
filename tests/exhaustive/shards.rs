//! Shards, journals and merging.

use std::fs;
use std::process::Stdio;
use std::time::Duration;

use floatfold::Level;
use floatfold::job::Shard;
use serde_json::{Value, json};
use tempfile::{TempDir, tempdir};

use crate::common::{command, output, refused};

const SMALL: &[&str] = &["sweep", "--op", "Sqrt", "--op", "Exp"];
const FIRST: &str = r#"[0,"Sqrt(f16) -> f16 rte preserve block 0",true]"#;

pub fn path(folder: &TempDir, name: &str) -> String {
    folder.path().join(name).display().to_string()
}

pub fn shard<'a>(job: &[&'a str], shard: &'a str, journal: &'a str) -> Vec<&'a str> {
    [job, &["--shard", shard, "--journal", journal]].concat()
}

#[test]
fn shards_split_the_units_evenly() {
    let shards = ["1/3", "2/3", "3/3"].map(|text| Vec::from_iter(text.parse::<Shard>().unwrap().units(7)));
    assert_eq!(shards, [vec![0, 3, 6], vec![1, 4], vec![2, 5]]);
    for text in ["0/3", "4/3", "1/0", "1", "a/b"] {
        refused(&["sweep", "--shard", text], "I from 1 to N");
    }
}

#[test]
fn a_killed_and_resumed_shard_merges_into_the_whole_run() {
    let sweep: &[_] = &["sweep", "--op", "FAdd", "--round", "rtz", "--denorm", "flush"];
    // Broken by one input, in a late unit.
    let rule = "LogicalAnd(IEqual(x, 0xfedc), IEqual(y, 0x8123)) == false";
    let prove: &[_] = &["prove", rule, "--type", "i16"];
    let holds: &[_] = &["prove", "ISub(IAdd(x, y), y) == x", "--type", "i16"];
    for (job, status) in [(sweep, 0), (prove, 1), (holds, 0)] {
        let folder = tempdir().unwrap();
        let [first, second] = ["1", "2"].map(|name| path(&folder, name));
        let mut child = command(&shard(job, "2/2", &second)).stdout(Stdio::null()).spawn().unwrap();
        while fs::read_to_string(&second).map_or(0, |text| text.lines().count()) < 2
            && child.try_wait().unwrap().is_none()
        {
            std::thread::sleep(Duration::from_millis(1));
        }
        child.kill().unwrap();
        child.wait().unwrap();
        // Wherever the kill came, leave one unit and a line that ends within a character.
        let text = fs::read_to_string(&second).unwrap();
        let kept: String = text.split_inclusive('\n').take(2).collect();
        fs::write(&second, [kept.as_bytes(), b"[3,\"\xc3"].concat()).unwrap();

        assert!(command(&shard(job, "1/2", &first)).output().unwrap().stdout.len() > 1);
        refused(&[job[0], "--merge", &first, &second], "shard 2/2 is unfinished");
        let resumed = command(&shard(job, "2/2", &second)).output().unwrap();
        assert!(!String::from_utf8(resumed.stdout).unwrap().contains("proved"), "a shard proves nothing");
        assert_eq!(output(status, &[job[0], "--merge", &second, &first]), output(status, job));
    }
}

#[test]
fn a_resumed_run_takes_finished_units_from_its_journal() {
    let folder = tempdir().unwrap();
    let journal = path(&folder, "journal");
    output(0, &shard(SMALL, "1/1", &journal));
    fs::write(
        &journal,
        fs::read_to_string(&journal).unwrap().replace(FIRST, &FIRST.replace("true", "false")),
    )
    .unwrap();
    let printed = output(1, &shard(SMALL, "1/1", &journal));
    assert!(
        printed.starts_with("MISMATCH  Sqrt(f16) -> f16 rte preserve: 1 wrong block(s), first block 0"),
        "{printed}"
    );
}

#[test]
fn merging_refuses_what_is_not_one_whole_job() {
    let folder = tempdir().unwrap();
    let [a, b, third, other, notes] = ["a", "b", "third", "other", "notes"].map(|name| path(&folder, name));
    output(0, &shard(SMALL, "1/2", &a));
    output(0, &shard(SMALL, "2/2", &b));
    output(0, &shard(SMALL, "2/3", &third));
    output(0, &shard(&["sweep", "--op", "Sqrt", "--op", "Log"], "2/2", &other));
    fs::write(&notes, "my notes").unwrap();

    refused(&["sweep", "--merge", &a], "shard 2/2 is missing");
    refused(&["sweep", "--merge", &a, &b, &a], "shard 1/2 is also in");
    refused(&["sweep", "--merge", &a, &third], "one of 3 shards, not of 2");
    refused(&["sweep", "--merge", &a, &other], "another job");
    refused(&["sweep", "--merge", &a, &notes], "not a floatfold journal");
    refused(&["sweep", "--merge", &a, &b, "--round", "rtz"], "cannot be used with");
    refused(&["prove", "--merge", &a, &b], "another command");

    let before = fs::read(&a).unwrap();
    refused(&shard(SMALL, "2/2", &a), "it holds shard 1/2, not 2/2");
    refused(&shard(&["sweep", "--op", "Log"], "1/2", &a), "another job");
    refused(&shard(SMALL, "1/2", &notes), "not a floatfold journal");
    assert_eq!((fs::read(&a).unwrap(), fs::read_to_string(&notes).unwrap().as_str()), (before, "my notes"));
}

#[test]
fn only_a_run_that_did_work_says_how_long_it_took() {
    let folder = tempdir().unwrap();
    let journal = path(&folder, "journal");
    assert!(messages(&shard(SMALL, "1/1", &journal)).starts_with("ran 16 block(s) in "));
    assert_eq!(messages(&shard(SMALL, "1/1", &journal)) + &messages(&["sweep", "--merge", &journal]), "");
}

#[test]
fn no_report_overwrites_another_file_of_its_run() {
    let folder = tempdir().unwrap();
    let [kept, alias, new] = ["kept", "absent/../kept", "new"].map(|name| path(&folder, name));
    fs::write(&kept, "x == x").unwrap();
    let link = path(&folder, "link");
    std::os::unix::fs::symlink("new", &link).unwrap();
    for (arguments, cause) in [
        (&["prove", "--rules", &kept, "--junit", &alias][..], "is an input"),
        (&["prove", "--merge", &kept, "--junit", &kept], "is an input"),
        (&["validate", "--merge", &kept, "--report", &kept], "is an input"),
        (&["prove", "x == x", "--journal", &new, "--junit", &new], "named twice"),
        (&["prove", "x == x", "--journal", &new, "--junit", &link], "named twice"),
        (&["validate", "--journal", &kept, "--junit", &kept], "named twice"),
        (
            &["validate", "--test", "Not u32 -> u32", "--save-module", &kept, "--baseline", &kept],
            "is an input",
        ),
        (&["prove", "x == x", "--junit", &path(&folder, "absent/new")], "its folder does not exist"),
    ] {
        refused(arguments, cause);
    }
    assert_eq!(
        (fs::read_to_string(&kept).unwrap().as_str(), fs::read_dir(&folder).unwrap().count()),
        ("x == x", 2)
    );
}

fn messages(arguments: &[&str]) -> String {
    String::from_utf8(command(arguments).output().unwrap().stderr).unwrap()
}

#[test]
fn a_stored_result_counts_only_for_its_level_and_version() {
    let folder = tempdir().unwrap();
    let (journal, fastest) = (path(&folder, "journal"), Level::default());
    let version = env!("CARGO_PKG_VERSION");
    let run = shard(SMALL, "1/1", &journal);
    output(0, &run);
    let message = messages(&[&run[..], &["--level", "portable"]].concat());
    assert!(message.contains(&format!("floatfold {version} on {fastest} do not count")), "{message}");
    assert!(message.contains("ran 16 block(s)"), "{message}");
    let merged = output(0, &["sweep", "--merge", &journal]);
    assert!(merged.contains(&format!("results of floatfold {version} on portable\n")), "{merged}");

    // The first run's results are still in the file, and count again for its level.
    assert!(!messages(&run).contains("ran "));
    assert_eq!(output(0, &["sweep", "--merge", &journal]), output(0, SMALL));

    fs::write(&journal, fs::read_to_string(&journal).unwrap().replace(version, "0.0.9")).unwrap();
    let merged: Value = serde_json::from_str(&output(0, &["sweep", "--merge", &journal, "--json"])).unwrap();
    assert_eq!(merged["producers"][0]["version"], "0.0.9");
    assert!(messages(&run).contains("ran 16 block(s)"));
}

/// The shards of a journal, as a version would have written them whose units had been `change`d.
fn rewritten(whole: &str, change: impl Fn(&mut Vec<Value>), shards: usize) -> Vec<String> {
    let mut units = Vec::from_iter(whole.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()));
    let mut header = units.remove(0);
    units.sort_by_key(|unit| unit[0].as_u64());
    change(&mut units);
    (header["units"], header["units_digest"]) = (json!(units.len()), json!(1));
    let text = |index: usize| {
        header["shard"] = json!(format!("{}/{shards}", index + 1));
        let lines = units.iter().enumerate().skip(index).step_by(shards);
        lines.fold(format!("{header}\n"), |text, (number, unit)| {
            format!("{text}{}\n", json!([number, unit[1], unit[2]]))
        })
    };
    (0..shards).map(text).collect()
}

#[test]
fn units_are_matched_by_name_when_a_job_has_gained_or_lost_some() {
    let folder = tempdir().unwrap();
    let [whole, first, second] = ["whole", "1", "2"].map(|name| path(&folder, name));
    output(0, &shard(SMALL, "1/1", &whole));
    let whole = fs::read_to_string(whole).unwrap();
    let change = |units: &mut Vec<Value>| {
        units.remove(0);
        units[0][2] = json!(false);
        units.push(json!([0, "Gone(f16) -> f16 block 0", false]));
    };
    for (path, text) in [&first, &second].into_iter().zip(rewritten(&whole, change, 2)) {
        fs::write(path, text).unwrap();
    }
    let merged = output(1, &["sweep", "--merge", &first, &second]);
    assert!(merged.starts_with("MISMATCH  Sqrt(f16) -> f16 rte flush:"), "{merged}");
    for part in ["MISMATCH  Gone(f16)", "not run   1 block(s)", "2 with a mismatch"] {
        assert!(merged.contains(part), "{merged}");
    }

    // A resumed shard takes its share under today's numbering, which leaves a gap until the other does too.
    output(0, &shard(SMALL, "1/2", &first));
    refused(&["sweep", "--merge", &first, &second], "run shard 2/2 again with this version");
    output(0, &shard(SMALL, "2/2", &second));
    assert!(output(0, &["sweep", "--merge", &first, &second]).contains("16 sweeps"));
}

#[test]
fn a_test_that_this_version_lacks_is_still_reported() {
    let folder = tempdir().unwrap();
    let journal = path(&folder, "journal");
    command(&["validate", "--op", "FNegate", "--type", "f32", "--journal", &journal, "--", "cat"])
        .output()
        .unwrap();
    let change = |units: &mut Vec<Value>| {
        let crash = json!({ "fault": { "kind": "crash", "message": "gone", "reproduce": "" } });
        units[0] = json!([0, "Gone f32 -> f32 source=constant", crash]);
    };
    fs::write(&journal, &rewritten(&fs::read_to_string(&journal).unwrap(), change, 1)[0]).unwrap();
    let merged = output(1, &["validate", "--merge", &journal]);
    assert!(merged.contains("Gone f32 -> f32") && merged.contains("did not run them"), "{merged}");
}
