//! What a report holds for someone who files a driver bug.

use floatfold::f16;
use serde_json::Value;

use crate::{reproduce, validate};

/// lavapipe gets every subnormal wrong here.
const FREXP: &str = "--test 'Frexp f16 -> f16 i32 specials=strict source=buffer'";

#[test]
fn every_form_names_the_driver_the_date_and_the_command() {
    let folder = tempfile::tempdir().unwrap();
    let [page, junit, journal] = ["page.html", "results.xml", "journal"].map(|name| folder.path().join(name));
    let files = format!("--report {page:?} --junit {junit:?} --journal {journal:?}");
    let text = validate(&format!("{FREXP} --case 0x0001 {files}")).exits(1).out;
    for form in [text, std::fs::read_to_string(page).unwrap(), std::fs::read_to_string(junit).unwrap()] {
        for fact in [
            "vendor Mesa (0x10005)",
            "llvmpipe 26.2.",
            "Vulkan 1.4.",
            "Z, floatfold 0.",
            "--case 0x0001 --report",
        ] {
            assert!(form.contains(fact), "no {fact:?} in {form}");
        }
    }
    let merged = validate(&format!("--json --merge {journal:?}")).exits(1).json();
    assert_eq!(merged["run"]["device"]["vendor"], "Mesa");
}

#[test]
fn every_rejection_can_be_had() {
    let report = validate(&format!("{FREXP} --findings all --json")).exits(1).json();
    assert_eq!(report["entries"][0]["rejections"].as_array().unwrap().len(), 2 * 1023);
    let text = validate(&format!("{FREXP} --findings 5")).exits(1).says("and 2,041 more").out;
    assert_eq!(text.matches("reproduce: ").count(), 5);
    validate(&format!("{FREXP} --findings 0")).exits(2).says("a positive number or `all`");
}

fn worst(report: &Value) -> f64 {
    report["entries"][0]["worst"]["error_ulp"].as_f64().unwrap()
}

#[test]
fn a_pass_has_its_worst_error_and_the_input() {
    // lavapipe multiplies by the rounded constant. The scalar test has every input.
    let degrees = f16::from_f64(180.0 / std::f64::consts::PI).to_f64();
    let error = |bits| {
        let x = f16::from_bits(bits).to_f64();
        let exact = x.to_degrees();
        (f16::from_f64(x * degrees).to_f64() - exact).abs() / 2f64.powi(exact.log2().floor() as i32 - 10)
    };
    let expected = (0x0400..f16::from_f64(1142.0).to_bits()).map(error).fold(0.0, f64::max);
    for shape in ["f16", "f16x4"] {
        let test = format!("--test 'Degrees {shape} -> {shape} round=rte source=buffer'");
        let report = validate(&format!("{test} --json")).exits(0).json();
        let found = worst(&report).abs();
        assert!(
            (found - expected).abs() < if shape == "f16" { 0.01 } else { 0.1 },
            "{found}, not {expected}"
        );
        let command = report["entries"][0]["worst"]["reproduce"].as_str().unwrap();
        assert_eq!(worst(&reproduce(&format!("{command} --json").into()).exits(0).json()), worst(&report));
        validate(&test).exits(0).says(&format!("{found:.2} ULP where"));
    }
}

#[test]
fn flushing_is_not_the_worst_error() {
    let report = validate("--test 'FMul f32 f32 -> f32 round=rte source=buffer' --json").exits(0).json();
    assert!((0.49..=0.5).contains(&worst(&report).abs()), "{report}");
}

#[test]
fn most_shifts_and_bit_fields_are_in_range() {
    let ops = "ShiftLeftLogical,ShiftRightArithmetic,BitFieldInsert,BitFieldUExtract";
    let report = validate(&format!("--op {ops} --type i32 --json")).exits(0).json();
    for entry in report["entries"].as_array().unwrap() {
        let [allowed, unconstrained] =
            ["allowed", "unconstrained"].map(|key| entry["tally"][key].as_u64().unwrap());
        assert!(allowed > 3 * unconstrained, "{entry}");
    }
}
