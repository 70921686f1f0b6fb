//! Devices with other properties than lavapipe's, and choosing among them.

use serde_json::json;

use crate::mock::{EVERY_MODE, Mock};

const WITH_GPU: (&str, &str) = ("GPU", "1 999");

/// The widths for which the one module of a test declares a mode.
fn widths(settings: &[(&str, &str)], test: &str, case: &str, mode: &str) -> Vec<u32> {
    let mock = Mock::new(settings);
    let run = mock.validate(&format!("--test '{test}' --case '{case}' --save-module saved.spv"));
    let [module] = &mock.modules()[..] else { panic!("{}{}", run.out, run.err) };
    let [saved, given] =
        ["saved.spv", "1.spv"].map(|name| std::fs::read(mock.folder.path().join(name)).unwrap());
    assert!(saved == given, "--save-module wrote another module than the driver got");
    let declarations = module.lines().filter(|line| line.contains("OpExecutionMode"));
    let mut widths =
        Vec::from_iter(declarations.filter_map(|line| line.split_once(mode)?.1.trim().parse().ok()));
    widths.sort_unstable();
    widths
}

#[test]
fn a_mode_is_declared_for_every_width_that_the_device_ties_to_it() {
    let (only_32, all, none) = ('0', '1', '2');
    for (independence, ty, expected) in [
        (all, "f16", &[16][..]),
        (only_32, "f32", &[32]),
        (only_32, "f16", &[16, 64]),
        (only_32, "f64", &[16, 64]),
        (none, "f32", &[16, 32, 64]),
    ] {
        let test = format!("FAdd {ty} {ty} -> {ty} round=rtz denorm=flush");
        let own = [ty[1..].parse().unwrap()];
        for (setting, [denorm, rounding]) in [
            (format!("{independence}{all}"), [expected, &own]),
            (format!("{all}{independence}"), [&own, expected]),
        ] {
            let settings = [EVERY_MODE, ("INDEPENDENCE", &setting)];
            assert_eq!(widths(&settings, &test, "1 1", "DenormFlushToZero"), denorm, "{ty}, {setting}");
            assert_eq!(widths(&settings, &test, "1 1", "RoundingModeRTZ"), rounding, "{ty}, {setting}");
        }
    }
}

#[test]
fn a_mode_that_a_tied_width_lacks_is_skipped_unless_the_device_has_no_such_type() {
    let no_rtz_64 = [("MODES", "111111111111110"), ("INDEPENDENCE", "22")];
    let (mock, test) = (Mock::new(&no_rtz_64), "FAdd f32 f32 -> f32 round=rtz");
    mock.validate(&format!("--test '{test}'"))
        .exits(2)
        .says("lacks shaderRoundingModeRTZFloat64, which its roundingModeIndependence requires");
    assert!(mock.modules().is_empty());
    let no_f64 = [no_rtz_64[0], no_rtz_64[1], ("NO_FLOAT64", "1 999")];
    assert_eq!(widths(&no_f64, test, "1 1", "RoundingModeRTZ"), [16, 32]);
}

#[test]
fn packs_declare_the_modes_that_govern_them() {
    let pack = "PackHalf2x16 f32x2 -> u32 denorm=preserve";
    assert_eq!(widths(&[EVERY_MODE], pack, "1,1", "DenormPreserve"), [16, 32]);
    assert_eq!(widths(&[EVERY_MODE], "PackUnorm2x16 f32x2 -> u32 round=rtz", "1,1", "RoundingModeRTZ"), [32]);

    // lavapipe only claims these modes here, so each rule must be seen to fail.
    let mock = Mock::new(&[EVERY_MODE]);
    mock.validate("--op UnpackHalf2x16 --denorm flush --source buffer").exits(1).says("subnormals flushed");
    mock.validate("--op PackUnorm4x8 --denorm none --relaxed false --source buffer")
        .exits(1)
        .says("FAILED PackUnorm4x8 f32x4 -> u32 round=rtz")
        .says("1 of 3 tests failed");
}

#[test]
fn one_invocation_stores_the_results_of_constants() {
    let mock = Mock::new(&[]);
    mock.validate("--op Not --type u32x2").exits(0);
    let sizes = mock
        .modules()
        .into_iter()
        .map(|it| (it.contains("GlobalInvocationId"), it.contains("LocalSize 1 1 1")));
    assert_eq!(Vec::from_iter(sizes), [(true, false), (false, true), (false, true)]);
}

#[test]
fn an_exhaustive_test_under_preserve_casts_no_float() {
    // The last part holds the negative NaNs.
    for test in ["FMul f16x4 f16x4 -> f16x4", "FNegate f32x4 -> f32x4", "ConvertUToF u32x4 -> f16x4"] {
        let (mock, test) = (Mock::new(&[]), format!("{test} specials=preserve source=exhaustive"));
        let shard = if test.starts_with("Convert") { 1 } else { 64 };
        let report = mock.validate(&format!("--test '{test}' --shard {shard}/64 --json")).exits(0).json();
        assert!(!mock.modules()[0].contains("OpBitcast"), "{test}");
        assert!(shard == 1 || report["tally"]["allowed"] == 1 << 26, "{test}: {}", report["tally"]);
    }
}

#[test]
fn features_of_a_core_version_need_no_extension() {
    let mock = Mock::new(&[("NO_EXTENSIONS", "1")]);
    mock.validate("--test 'UDot u32x4 u32x4 -> u32 source=buffer'").exits(0);
    mock.validate("--op FAdd --type f32x2 --round none --denorm none --json")
        .exits(0)
        .says("specials=strict");
    mock.validate("--op BitReverse --type u64").exits(2).says("lacks maintenance9");
}

#[test]
fn a_worker_compiles_nothing_that_its_own_device_lacks() {
    let mock = Mock::new(&[("NO_FLOAT64", "2 999")]);
    let run = mock.validate("--op FNegate --denorm none --relaxed false --source buffer").exits(2);
    run.says("2 tests did not finish: once opened, the device lacks shaderFloat64")
        .says("No failure in 4 tests");
    assert!(mock.modules().iter().all(|module| !module.contains("Float64")));
}

#[test]
fn a_gpu_is_preferred_to_a_cpu() {
    let (mock, test) = (Mock::new(&[WITH_GPU]), "--test 'FDiv f32 f32 -> f32' --case '1 3' --json");
    let report = mock.validate(test).exits(0).json();
    assert!(report["subject"].as_str().unwrap().starts_with("Mock GPU"), "{report}");
    let device = &report["run"]["device"];
    let facts = ["kind", "vendor", "device_id", "driver_version"].map(|key| &device[key]);
    assert_eq!(json!(facts), json!(["discrete", "NVIDIA", 0x2684, "550.26.14"]));

    // A command names the device only if it is not the default.
    let command = |report: &serde_json::Value| report["entries"][0]["worst"]["reproduce"].to_string();
    assert!(!command(&report).contains("--device"), "{report}");
    let report = mock.validate(&format!("{test} --device 0")).exits(0).json();
    assert!(report["run"]["device"]["kind"] == "cpu" && command(&report).contains("--device=0"), "{report}");
}

#[test]
fn the_devices_are_listed_without_opening_one() {
    let mock = Mock::new(&[WITH_GPU, ("vkCreateDevice", "1 999 crash")]);
    let listing = mock.validate("--list-devices").exits(0).says("discrete GPU, vendor NVIDIA (0x10de)").out;
    let names = Vec::from_iter(listing.lines().filter(|line| !line.starts_with(' ')));
    let is_right = |[cpu, gpu]: [&str; 2]| cpu.starts_with("0: llvmpipe") && gpu.ends_with("(default)");
    assert!(names.try_into().is_ok_and(is_right), "{listing}");
    let listed = mock.validate("--list-devices --json").exits(0).json();
    assert_eq!(json!([listed["default"], listed["devices"][1]["vendor_id"]]), json!([1, 0x10de]));
}
