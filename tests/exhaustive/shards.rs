//! Shards, journals and merging.

use std::fs;
use std::process::Stdio;
use std::time::Duration;

use floatfold::job::Shard;
use tempfile::{TempDir, tempdir};

use crate::common::{command, output, refused};

const SMALL: &[&str] = &["sweep", "--op", "Sqrt", "--op", "Exp"];

fn path(folder: &TempDir, name: &str) -> String {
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
    fs::write(&journal, fs::read_to_string(&journal).unwrap().replace("[0,true]", "[0,false]")).unwrap();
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
    refused(&["sweep", "--merge", &a, &notes], "not a floatfold journal 1 file");
    refused(&["sweep", "--merge", &a, &b, "--round", "rtz"], "cannot be used with");
    refused(&["prove", "--merge", &a, &b], "another command");

    let before = fs::read(&a).unwrap();
    refused(&shard(SMALL, "2/2", &a), "it holds shard 1/2, not 2/2");
    refused(&shard(&["sweep", "--op", "Log"], "1/2", &a), "another job");
    refused(&shard(SMALL, "1/2", &notes), "not a floatfold journal 1 file");
    assert_eq!((fs::read(&a).unwrap(), fs::read_to_string(&notes).unwrap().as_str()), (before, "my notes"));
}

#[test]
fn only_a_run_that_did_work_says_how_long_it_took() {
    let folder = tempdir().unwrap();
    let journal = path(&folder, "journal");
    let messages =
        |arguments: &[&str]| String::from_utf8(command(arguments).output().unwrap().stderr).unwrap();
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
