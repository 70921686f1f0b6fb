//! Rules that are known to hold, and rules that are known not to.

use std::fs;

use floatfold::sweep::prove::{Claim, Counterexample, Verdict, compare};
use floatfold::{Controls, Denorm, Mode, Op, Rounding, Scalar, f16};
use serde_json::{Value, json};

use crate::common::{output, refused};
use crate::shards::path;

/// The one verdict that all of a rule's modes share.
fn verdict(rule: &str, ty: Scalar) -> Verdict {
    let mut report = Claim::new(rule, ty).prove().unwrap();
    assert_eq!(report.verdicts.len(), 1, "{report}");
    report.verdicts.remove(0).1
}

fn counterexample(rule: &str, ty: Scalar) -> Counterexample {
    let Verdict::Refuted(counterexample) = verdict(rule, ty) else { panic!("{rule} was not refuted") };
    *counterexample
}

fn input(rule: &str, ty: Scalar) -> Vec<u64> {
    counterexample(rule, ty).variables.iter().map(|(_, value)| value.component(0).unwrap()).collect()
}

fn holding_modes(rule: &str) -> Vec<Mode> {
    let verdicts = Claim::new(rule, Scalar::F16).prove().unwrap().verdicts;
    verdicts
        .into_iter()
        .filter(|(_, verdict)| verdict.holds())
        .flat_map(|(modes, _)| modes)
        .map(|modes| modes.f16)
        .collect()
}

#[test]
fn true_rules_are_proved() {
    for (rule, ty, compared) in [
        ("FSub(x, y) == FAdd(x, FNegate(y))", Scalar::F16, 1 << 32),
        ("SNegate(x) == IAdd(Not(x), 1)", Scalar::I32, 1 << 32),
        ("NClamp(x, 0, 1) == NMin(NMax(x, 0), 1)", Scalar::F16, 1 << 16),
        ("FConvert<f16>(FConvert<f32>(x)) == x under preserve", Scalar::F16, 1 << 16),
        ("Select(c, x, x) == x where c: bool", Scalar::F16, 1 << 17),
        ("IAddCarry.0(x, y) == IAdd(y, x)", Scalar::U8, 1 << 16),
        ("FAdd(1, 1) == 2", Scalar::F64, 1),
        // Two infinities and 2,046 NaNs have no exponent.
        ("Ldexp(FrexpStruct.0(x), FrexpStruct.1(x)) == x under preserve", Scalar::F16, (1 << 16) - 2048),
        ("SDiv(x, 2) == ShiftRightArithmetic(x, 1) if SGreaterThanEqual(x, 0)", Scalar::I16, 1 << 15),
    ] {
        assert_eq!(verdict(rule, ty), Verdict::Proved { compared }, "{rule}");
    }
}

#[test]
fn false_rules_get_simple_counterexamples() {
    assert_eq!(input("FAdd(x, 0) == x under rte", Scalar::F16), [0x8000]);
    assert_eq!(input("NClamp(x, 0, 1) == NMax(NMin(x, 1), 0)", Scalar::F16), [0x7e00]);
    assert_eq!(input("NClamp(x, lo, hi) == NMax(NMin(x, hi), lo)", Scalar::F32).len(), 3);
    assert_eq!(input("FMul(x, 1) == x under flush", Scalar::F16), [0x0001]);
    assert_eq!(input("SDiv(x, 2) == ShiftRightArithmetic(x, 1)", Scalar::I64), [u64::MAX]);

    let expected = "x = 0x8000 (-0)\nFAdd(x, 0) = 0x0000 (0)\nleft is 0x0000 (0), right is 0x8000 (-0)";
    assert_eq!(counterexample("FAdd(x, 0) == x under rtz", Scalar::F16).to_string(), expected);
}

#[test]
fn one_wrong_input_is_found_wherever_it_lies() {
    assert_eq!(input("IEqual(x, 0xfedcba97) == false", Scalar::U32), [0xfedc_ba97]);
    let rule =
        "LogicalAnd(IEqual(a, 0x9b), LogicalAnd(IEqual(b, 0x1234), IEqual(c, 0xe7))) == false where b: u16";
    assert_eq!(input(rule, Scalar::U8), [0x9b, 0x1234, 0xe7]);
    // Beyond 32 bits, each narrow variable is still tried in full.
    assert_eq!(input("Select(IEqual(y, 0x4321), x, z) == z", Scalar::U16)[0], 0x4321);
}

#[test]
fn the_modes_in_which_a_rule_holds_are_told_apart() {
    let preserving: Vec<_> = Mode::all().filter(|mode| mode.denorm == Denorm::Preserve).collect();
    assert_eq!(holding_modes("FMul(x, 1) == x"), preserving);
    assert_eq!(
        holding_modes("FAdd(x, 0) == x"),
        [Mode { rounding: Rounding::Rtn, denorm: Denorm::Preserve }]
    );
    assert_eq!(holding_modes("FAdd(x, 0) == x ignoring zero-sign"), preserving);
}

#[test]
fn fast_math_flags_excuse_only_what_they_name() {
    assert_eq!(holding_modes("FMul(x, 0) == 0 ignoring zero-sign, nan").len(), 8);
    assert_eq!(holding_modes("FMul(x, 0) == 0 ignoring zero-sign, inf"), []);
    assert_eq!(holding_modes("FMul(x, 0) == 0 ignoring nan, inf"), []);
    assert_eq!(holding_modes("FDiv(FMul(x, 2), 2) == x under rte, preserve"), []);
    assert_eq!(holding_modes("FDiv(FMul(x, 2), 2) == x under rte, preserve ignoring inf").len(), 1);
    assert_eq!(holding_modes("x == FDiv(FMul(x, 2), 2) under rte, preserve ignoring inf"), []);
}

#[test]
fn only_the_left_side_may_be_undefined() {
    assert_eq!(verdict("UDiv(x, x) == 1", Scalar::U8), Verdict::Proved { compared: 255 });
    assert_eq!(input("0 == UMod(x, x)", Scalar::U8), [0]);
    // `Select` passes over an undefined value, but a remainder by zero is undefined behaviour.
    assert_eq!(
        verdict("0 == Select(ULessThan(x, 8), ShiftLeftLogical(0, x), 0)", Scalar::U8),
        Verdict::Proved { compared: 256 }
    );
    assert_eq!(input("0 == Select(IEqual(x, 0), 0, UMod(x, x))", Scalar::U8), [0]);
    assert_eq!(verdict("UDiv(x, 0) == 7", Scalar::U8), Verdict::Vacuous);
    assert_eq!(verdict("x == 1 if FOrdLessThan(x, x)", Scalar::F16), Verdict::Vacuous);
}

#[test]
fn a_sample_is_never_a_proof() {
    let rule = "Select(c, x, x) == x where c: bool";
    let sample = ["prove", rule, "--type", "u32", "--solver", "none"];
    assert!(output(1, &sample).contains("not settled under every mode"));
    assert!(output(0, &[&sample[..], &["--sampled"]].concat()).contains("not refuted under every mode"));
    assert!(output(0, &["prove", rule, "--type", "u32", "--exhaustive"]).contains("proved under every mode"));
    refused(&["prove", "IAdd(x, y) == IAdd(y, x)", "--type", "i32", "--exhaustive"], "64 bits of input");
}

#[test]
fn a_sample_passes_only_if_it_is_asked_for() {
    let folder = tempfile::tempdir().unwrap();
    let [junit, first, second] = ["junit", "1", "2"].map(|name| path(&folder, name));
    let rule = "IAdd(x, y) == IAdd(y, x) where x: u32, y: u32";
    let sampled = format!("{rule} sampled");
    for (arguments, status, holds, mark) in [
        (&[rule][..], 1, false, "<failure "),
        (&[rule, "--sampled"], 0, true, r#""></testcase>"#),
        (&[&sampled], 0, true, r#""></testcase>"#),
        (&[rule, "--shard", "1/2", "--journal", &first], 0, false, "<skipped "),
        (&[rule, "--shard", "2/2", "--journal", &second], 0, false, "<skipped "),
        (&["--merge", &first, &second], 1, false, "<failure "),
        (&["--merge", &first, &second, "--sampled"], 0, true, r#""></testcase>"#),
    ] {
        let printed = output(
            status,
            &[&["prove", "--json", "--solver", "none", "--junit", &junit], arguments].concat(),
        );
        let report: Value = serde_json::from_str(&printed).unwrap();
        assert_eq!(
            [&report["failed"], &report["rules"][0]["holds"]],
            [&json!(status), &json!(holds)],
            "{arguments:?}"
        );
        assert!(fs::read_to_string(&junit).unwrap().contains(mark), "{arguments:?}");
    }
    assert!(
        !Claim { denorm: Some(Denorm::Flush), ..Claim::new("x == x under preserve", Scalar::F16) }
            .prove()
            .unwrap()
            .holds()
    );
}

#[test]
fn a_sample_has_the_rules_constants_and_their_neighbours() {
    let bits = u64::from(1234.567f32.to_bits());
    for (condition, breaking) in [
        ("FOrdEqual(y, 1234.567)", bits),
        ("FOrdEqual(FNegate(y), FMul(2, 617.2835))", bits | 1 << 31),
        ("LogicalAnd(FOrdGreaterThan(y, 1234.567), FOrdLessThan(y, 1234.5673))", bits + 1),
        ("FOrdEqual(FConvert<f64>(y), 0x1.34a4p10)", 0x449a_5200),
        ("IEqual(Bitcast<u32>(y), 0x12345678)", 0x1234_5678),
    ] {
        let rule = format!("y == Select({condition}, x, y) under rte, preserve");
        assert_eq!(input(&rule, Scalar::F32)[0], breaking, "{rule}");
    }
    let all_at_once = "LogicalAnd(LogicalAnd(IEqual(a, 123456789), IEqual(b, 987654321)), \
                       LogicalAnd(IEqual(c, 55555), IEqual(d, 7777777))) == false";
    assert_eq!(input(all_at_once, Scalar::U64), [123_456_789, 987_654_321, 55555, 7_777_777]);
}

#[test]
fn a_sample_has_the_ties_of_each_conversion() {
    // Rounding twice differs only just beside a tie of the narrower type.
    for (rule, ty) in [
        ("FConvert<f16>(FConvert<f32>(x)) == FConvert<f16>(x) if FOrdGreaterThan(x, 100)", Scalar::F64),
        ("FConvert<f32>(ConvertUToF<f64>(x)) == ConvertUToF<f32>(x)", Scalar::U64),
        ("FConvert<f32>(ConvertSToF<f64>(x)) == ConvertSToF<f32>(x) if SLessThan(x, 0)", Scalar::I64),
    ] {
        counterexample(&format!("{rule} under rte, preserve"), ty);
    }
    // Only the halves tell these apart.
    counterexample(
        "RoundEven(x) == Floor(FAdd(x, 0.5)) if FOrdGreaterThan(x, 1e6) under rte, preserve",
        Scalar::F64,
    );
}

#[test]
fn each_width_has_its_own_mode() {
    let rule = "FConvert<f16>(FAdd(FConvert<f32>(x), -0x1p-24)) == FAdd(x, -0x1p-24)";
    let report = Claim::new(rule, Scalar::F16).prove().unwrap();
    let mut mixed = Controls::default();
    mixed.f16.rounding = Rounding::Rtz;
    let verdict_under = |wanted: Controls| {
        let is_wanted = |modes: &Controls| (modes.f16, modes.f32) == (wanted.f16, wanted.f32);
        &report.verdicts.iter().find(|(modes, _)| modes.iter().any(is_wanted)).unwrap().1
    };
    assert!(matches!(verdict_under(mixed), Verdict::Refuted(_)) && !report.holds());
    assert!(Mode::all().all(|mode| verdict_under(mode.into()).holds() || mode.denorm == Denorm::Flush));
    assert_eq!(report.verdicts.iter().map(|(modes, _)| modes.len()).sum::<usize>(), 64);

    let sum = "FConvert<f16>(FAdd(FConvert<f32>(x), FConvert<f32>(y))) == FAdd(x, y)";
    let named =
        format!("{sum} if LogicalAnd(FOrdEqual(x, 4), FOrdEqual(y, 0x8001)) under preserve, rte, f16=rtz");
    let printed = output(1, &["prove", &named]);
    for part in
        ["refuted under f16 rtz preserve with f32 rte preserve:", "left is 0x4400 (4), right is 0x43ff"]
    {
        assert!(printed.contains(part), "{printed}");
    }
    let report: Value = serde_json::from_str(&output(1, &["prove", &named, "--json"])).unwrap();
    let mode = |round| json!({ "round": round, "denorm": "preserve" });
    let verdict = &report["rules"][0]["verdicts"][0];
    assert_eq!(
        [&verdict["modes"], &verdict["mixed_modes"]],
        [&json!([]), &json!([{ "f16": mode("rtz"), "f32": mode("rte") }])]
    );
}

#[test]
fn a_name_that_spells_a_value_is_no_variable() {
    assert_eq!(
        verdict("Select(c, x, undef) == x where c: bool", Scalar::U8),
        Verdict::Proved { compared: 256 }
    );
    assert_eq!(verdict("undef == UNDEF", Scalar::U8), Verdict::Vacuous);
    assert_eq!(input("x == Select(c, x, undef) where c: bool", Scalar::U8), [0, 0]);
    assert_eq!(verdict("FAbs(-inf) == Infinity", Scalar::F16), Verdict::Proved { compared: 1 });
}

#[test]
fn errors_point_at_their_place() {
    let deep = format!("{}x{} == x", "Not(".repeat(65), ")".repeat(65));
    for (rule, column, cause) in [
        ("FAdd(x, 0) = x", 12, "expected `==`, found `=`"),
        ("FAdd(x, 0 == x", 11, "expected `,` or `)`"),
        ("x + 0 == x", 3, "expected `==`, found `+`"),
        ("x == FAd(x, 0)", 6, "did you mean FAdd?"),
        ("x == FAdd(x)", 6, "FAdd takes 2 operand(s), not 1"),
        ("x == IAdd(x, 0)", 11, "IAdd takes an integer here, not f16"),
        ("x == FAdd(x, 1e9)", 14, "`1e9` does not fit in f16"),
        ("IsNan(x) == x", 13, "this has type f16, but the other side has bool"),
        ("x == x if FAbs(x)", 11, "a condition has bool"),
        ("Bitcast<u32>(x) == 0", 1, "as many bits"),
        ("IsNan(ConvertFToS(x)) == true", 7, "name the type"),
        ("Dot(x, x) == x", 1, "Dot does not take (f16, f16)"),
        ("FrexpStruct(x) == x", 1, "write FrexpStruct.0 or FrexpStruct.1"),
        ("x == x where y: f32", 14, "no variable `y`"),
        ("x == x under f32=rtz", 14, "no value of type f32"),
        ("x == x under u8=rtz", 14, "expected f16, f32 or f64"),
        ("x == x under f16=rta", 18, "found `rta`"),
        ("x == x under rta", 14, "found `rta`"),
        ("x == \u{2212}x", 6, "found `\u{2212}`"),
        ("x ==\u{200b} x", 5, r"found `\u{200b}`"),
        (&deep, 260, "nest deeper than 64"),
    ] {
        let error = Claim::new(rule, Scalar::F16).prove().unwrap_err();
        assert!(error.at + 1 == column && error.message.contains(cause), "{rule}: {error:?}");
    }
    refused(&["prove", "x == FAd(x, 0)"], "\n  x == FAd(x, 0)\n       ^");
}

#[test]
fn a_file_of_rules_runs_as_a_suite() {
    let folder = tempfile::tempdir().unwrap();
    let [rules, junit] =
        ["rules.txt", "rules.xml"].map(|name| folder.path().join(name).display().to_string());
    let text = "\u{feff}# Ours\r\n\r\nfabs(FNEGATE(x)) == FAbs(x)  # fine\r\n  Bitcast<u16>(FAbs(x)) == Bitcast<u16>(x)\r\n";
    fs::write(&rules, text).unwrap();
    let printed: Value =
        serde_json::from_str(&output(1, &["prove", "--rules", &rules, "--json", "--junit", &junit])).unwrap();
    assert_eq!([&printed["failed"], &printed["rules"][0]["holds"]], [&json!(1), &json!(true)]);
    let variable = &printed["rules"][1]["verdicts"][0]["counterexample"]["variables"][0];
    assert_eq!(variable["value"]["components"][0]["bits"], "0xbc00");
    let xml = fs::read_to_string(junit).unwrap();
    assert!(xml.contains(r#"tests="2" failures="1""#) && xml.contains("Bitcast&lt;u16&gt;"), "{xml}");

    for end in ["\n", "\r\n", "\r"] {
        fs::write(&rules, ["x == x # fine", "", "x == FAbs(x", ""].join(end)).unwrap();
        refused(&["prove", "--rules", &rules], "rules.txt:3: column 12");
    }
    let utf16 = Vec::from_iter("\u{feff}FMul(x, 0) == 0\r\n".encode_utf16().flat_map(u16::to_le_bytes));
    for bytes in [&utf16[..], b"FMul(x, 0) == 0 # na\xefve, in Latin-1"] {
        fs::write(&rules, bytes).unwrap();
        assert!(
            output(0, &["prove", "--rules", &rules, "--ignore", "NaN,zero-sign"]).contains("63488 compared")
        );
    }
    fs::write(&rules, "# nothing\n").unwrap();
    refused(&["prove", "--rules", &rules], "has no rules");
    refused(&["prove", "x == x under rtz", "--round", "rte"], "no mode to try");
}

#[test]
fn a_callers_function_is_swept_against_an_evaluator() {
    let controls = Controls::default();
    let almost = |[x, y]: [f16; 2]| if [x.to_bits(), y.to_bits()] == [0x0123, 0xfedc] { true } else { x < y };
    let mismatch = compare(Op::FOrdLessThan, controls, almost).unwrap().unwrap();
    assert_eq!(
        (mismatch.operands.map(f16::to_bits), mismatch.found, mismatch.expected),
        ([0x0123, 0xfedc], true, false)
    );
    assert_eq!(compare(Op::ConvertFToS, controls, |[x]: [f16; 1]| x.to_f32() as i8), Ok(None));
    assert!(compare(Op::FAdd, controls, |[x]: [f16; 1]| x).is_err());
}

#[test]
fn rules_over_narrow_formats_are_proved_and_refuted() {
    use floatfold::sweep::prove::{Claim, Verdict};
    for (rule, ty, holds) in [
        ("FConvert<f8e4m3>(FConvert<f16>(x)) == x", "f8e4m3", true),
        ("FConvert<f8e5m2>(FConvert<f8e4m3>(x)) == x", "f8e5m2", false),
        ("FConvert<f8e4m3>(x) == FConvert<f8e4m3>(FConvert<f32>(x))", "bf16", true),
        ("FConvert<f8e4m3>(x) == FConvert<f8e4m3>(FConvert<bf16>(x))", "f16", false),
        ("FConvert<f8e4m3>(x) == FConvert<f8e4m3>(FClamp(x, -448, 448)) ignoring nan saturated", "f16", true),
        ("FConvert<f8e4m3>(x) == FConvert<f8e4m3>(FClamp(x, -448, 448)) if FOrdEqual(x, x)", "f16", false),
        ("FConvert<f32>(x) == FConvert<f32>(FConvert<f8e4m3>(x))", "f4e2m1", true),
        ("Select(FOrdEqual(FConvert<f32>(x), 1), 1, x) == x ignoring inf", "f8e8m0", true),
        ("FConvert<f32>(x) == FConvert<f32>(FConvert<f8e4m3>(x))", "mxint8", false),
        // A sample must find the ties at which rounding twice shows.
        ("FConvert<f8e4m3>(x) == FConvert<f8e4m3>(FConvert<f32>(x))", "f64", false),
    ] {
        let claim = Claim {
            denorm: Some(Denorm::Preserve),
            reference: true,
            ..Claim::new(rule, ty.parse().unwrap())
        };
        let verdicts = claim.prove().unwrap().verdicts;
        let is_proved = verdicts.iter().all(|(_, verdict)| matches!(verdict, Verdict::Proved { .. }));
        let is_refuted = verdicts.iter().any(|(_, verdict)| matches!(verdict, Verdict::Refuted { .. }));
        assert_eq!((is_proved, is_refuted), (holds, !holds), "{rule}");
    }
}
