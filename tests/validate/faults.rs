//! Drivers that crash, stall, lose their device or run out of memory.

use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::mock::Mock;

/// Three tests, each of which makes one pipeline and one dispatch.
const THREE: &str = "--op Not --type u32x2 --timeout 3";

const DEVICE_LOST: (&str, &str) = ("vkQueueWaitIdle", "2 2 -4");

/// The JSON of a run that must end with `status`, long before a stalled call would.
fn report(settings: &[(&str, &str)], status: i32) -> Value {
    let start = Instant::now();
    let report = Mock::new(settings).validate(&format!("{THREE} --json")).exits(status).json();
    assert!(start.elapsed() < Duration::from_secs(90), "it waited for the stall to end");
    report
}

/// Each test's fault, and whether it has results.
fn entries(report: &Value) -> Value {
    let entry = |entry: &Value| json!([entry["fault"]["kind"], entry["tally"]["allowed"] != 0]);
    report["entries"].as_array().unwrap().iter().map(entry).collect()
}

#[track_caller]
fn assert_says(text: &Value, part: &str) {
    assert!(text.as_str().is_some_and(|text| text.contains(part)), "no {part:?} in {text}");
}

#[test]
fn a_fault_in_destroying_a_pipeline_is_a_finding_and_keeps_the_results() {
    for (action, kind, words) in [("crash", "crash", "mock assertion"), ("stall", "hang", "within 3s")] {
        let report = report(&[("vkDestroyPipeline", &format!("2 2 {action}"))], 1);
        assert_eq!(entries(&report), json!([[null, true], [kind, true], [null, true]]));
        let fault = &report["entries"][1]["fault"];
        assert_says(&fault["message"], "while destroying the pipeline");
        assert_says(&fault["message"], words);
        assert_eq!(fault["reproduce"].as_str().unwrap().ends_with(" --timeout 3"), kind == "hang");
    }
}

#[test]
fn a_device_that_cannot_be_opened_still_gives_a_report() {
    for (action, words) in [
        ("stall", "no answer within 3s"),
        ("crash", "mock assertion"),
        ("-3", "VK_ERROR_INITIALIZATION_FAILED"),
    ] {
        let report = report(&[("vkCreateDevice", &format!("1 999 {action}"))], 2);
        assert_eq!(json!([report["entries"], report["unfinished"][0]["tests"]]), json!([[], 3]));
        assert_says(&report["unfinished"][0]["why"], words);
        assert_says(&report["subject"], "llvmpipe");
    }
}

#[test]
fn listing_the_devices_obeys_the_timeout() {
    for (action, words) in [("stall", "no answer within 3s"), ("crash", "while listing the devices")] {
        Mock::new(&[("vkCreateInstance", &format!("1 1 {action}"))]).validate(THREE).exits(2).says(words);
    }
}

#[test]
fn a_lost_device_is_opened_again_with_patience() {
    let report = report(&[DEVICE_LOST, ("vkCreateDevice", "2 2 -4"), ("vkDestroyPipeline", "3 3 stall")], 1);
    assert_eq!(entries(&report), json!([[null, true], ["crash", false], [null, true]]));
    assert_says(
        &report["entries"][1]["fault"]["message"],
        "vkQueueWaitIdle failed with VK_ERROR_DEVICE_LOST",
    );
}

#[test]
fn a_device_that_stays_lost_leaves_every_report_and_a_journal_to_resume() {
    let mock = Mock::new(&[DEVICE_LOST, ("vkCreateDevice", "2 4 -4")]);
    let files = "--journal journal --junit results.xml --report page.html";
    mock.validate(&format!("{THREE} {files}"))
        .exits(1)
        .says("UNFINISHED 1 test of Not: the device could not be opened: vkCreateDevice failed with VK_ERROR_DEVICE_LOST")
        .says("The run is incomplete: 1 test did not finish. 1 of 2 tests failed.");
    assert!(mock.read("results.xml").contains(r#"tests="3" failures="2""#));
    assert!(mock.read("page.html").contains("The run is incomplete"));
    mock.validate(&format!("{THREE} {files}")).exits(1).says("\n1 of 3 tests failed.");
}

#[test]
fn a_baseline_neither_excuses_nor_records_an_incomplete_run() {
    let mock = Mock::new(&[DEVICE_LOST, ("vkCreateDevice", "2 999 stall")]);
    let baseline = "floatfold baseline 1\n# known\nNot u32x2 -> u32x2 source=constant: crash\n";
    std::fs::write(mock.folder.path().join("known"), baseline).unwrap();
    mock.validate(&format!("{THREE} --baseline known --update-baseline")).exits(2).says("did not finish");
    assert_eq!(mock.read("known"), baseline);
}

#[test]
fn another_device_does_not_stand_in_for_one_that_is_gone() {
    let report = report(&[DEVICE_LOST, ("GPU", "1 2")], 1);
    assert_eq!(entries(&report), json!([[null, true], ["crash", false]]));
    assert_says(&report["unfinished"][0]["why"], "there is no device 1");
}

#[test]
fn the_other_workers_go_on_when_one_cannot_open_the_device() {
    let mock = Mock::new(&[("vkCreateDevice", "2 999 -10")]);
    mock.validate(&format!("{THREE} --jobs 2")).exits(0).says("No failure in 3 tests");
}

#[test]
fn running_out_of_memory_is_no_finding_and_no_pass() {
    for (call, action, words) in [
        ("vkCreateShaderModule", "-1", "VK_ERROR_OUT_OF_HOST_MEMORY"),
        ("vkQueueWaitIdle", "-2", "VK_ERROR_OUT_OF_DEVICE_MEMORY"),
        ("vkQueueWaitIdle", "kill", "runs out of memory"),
    ] {
        let report = report(&[(call, &format!("2 2 {action}"))], 2);
        assert_eq!(entries(&report), json!([[null, true], [null, true]]));
        assert_says(&report["unfinished"][0]["why"], words);
    }
}

#[test]
fn a_result_without_a_name_is_given_by_number() {
    let report = report(&[("vkCreateShaderModule", "1 1 -77")], 1);
    assert_says(&report["entries"][0]["fault"]["message"], "vkCreateShaderModule failed with VkResult -77");
}
