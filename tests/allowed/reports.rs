//! What a judge says in words and in numbers, beside its verdict.

use floatfold::allowed::{Declared, Judge, Rules, Specials, Standard, Verdict, Violation};
use floatfold::{Rounding, Scalar, Value};

use crate::cases::read;

/// A case and its results, which `&` separates.
fn judged(case: &str, results: &str) -> (Judge, Vec<Value>, Vec<Value>) {
    let (judge, operands) = read(case);
    let texts = results.split('&').zip(&judge.signature().results);
    let results = texts.map(|(text, &ty)| Value::parse(text, ty).unwrap()).collect();
    (judge, operands, results)
}

fn violation(case: &str, results: &str) -> Violation {
    let (judge, operands, results) = judged(case, results);
    judge.violation(&operands, &results).unwrap()
}

#[test]
fn each_kind_of_rule_has_its_words() {
    for (case, rule) in [
        ("IAdd u8 1 1", "exact"),
        ("FAdd f16 1 1", "correctly rounded (either neighbour)"),
        ("FAdd f16 1 1 rtz flush", "correctly rounded (rtz), subnormals flushed"),
        ("FNegate f16 1 keep", "exact, subnormals kept"),
        ("FDiv f16 1 1", "2.5 ULP where |y| is from 2^-14 to 2^14"),
        ("Sin f32 1", "an error of at most 2^-11 where |x| is from 0 to pi"),
        ("Tan f32 1", "inherited from FDiv(Sin(x), Cos(x)) or FMul(Sin(x), FDiv(1, Cos(x)))"),
    ] {
        assert_eq!(read(case).0.rule(), rule);
    }
    assert!(violation("FAdd f16 -0 0", "-0").rule.ends_with("; legal only without strict float controls"));
    assert!(
        violation("FNegate f16 0x0001 flush szinp", "0")
            .rule
            .ends_with("; a flushed zero should keep its sign")
    );
}

#[test]
fn a_set_shows_its_values_in_their_type() {
    for (case, text) in [
        ("SDiv i8 -6 2", "0xfd (-3)"),
        ("FAdd f16 1024 0.5", "0x6400 (1024) or 0x6401 (1025)"),
        ("FDiv f16 1100 1", "0x644a (1098) to 0x644e (1102)"),
        ("FMin f16 nan 1 strict", "0x3c00 (1) or any NaN"),
        ("UDiv u8 1 0", "anything: division by zero"),
    ] {
        let (judge, operands) = read(case);
        assert_eq!(judge.allowed(&operands)[0].to_string(), text);
    }
}

#[test]
fn an_error_is_measured_from_the_exact_value() {
    for (case, result, error) in [
        ("FAdd f16 1100 0.25", "1101", 0.75),
        ("FConvert f64 1100.25 to=f16", "1100", -0.25),
        ("FConvert f32 1100.25 to=f16", "1100", -0.25),
        ("FDiv f16 4401 4", "1103", 3.0),
        // The formulas of these have no value here, or lose all of it.
        ("Sinh f32 0x1.8p-80", "0x1.800002p-80", 1.0),
        ("Tanh f32 0x1.8p-80", "0x1.800002p-80", 1.0),
        ("Asinh f32 0x1.8p-80", "0x1.800002p-80", 1.0),
        ("Atanh f32 0x1.8p-80", "0x1.800002p-80", 1.0),
        ("Asin f16 1", "1.5", (1.5 - std::f64::consts::FRAC_PI_2) * 1024.0),
        ("Acos f16 1", "0x0001", 1.0),
        ("Acosh f16 1", "0x0001", 1.0),
        ("Pow f16 0 2", "0x0001", 1.0),
    ] {
        let (judge, operands, results) = judged(case, result);
        let measure = judge.measure(&operands, &results);
        assert!(measure.is_some_and(|measure| (measure.error - error).abs() < 1e-6), "{case}: {measure:?}");
    }
}

#[test]
fn a_violation_names_its_part_unless_there_is_only_one() {
    assert_eq!(violation("FAdd f16 1 1", "3").part, None);
    assert_eq!(violation("FAdd f16 1,1 1,1", "2,3").part, Some(1));
    let second_result = violation("ModfStruct f16 1.5", "0.5&2");
    assert_eq!((second_result.part, second_result.measure), (Some(1), None));
}

#[test]
fn a_result_without_a_value_is_no_deviation() {
    let (judge, operands, results) = judged("NClamp f16 nan 1 2", "undef");
    assert_eq!(judge.verdict(&operands, &results), Verdict::Unconstrained);
}

#[test]
#[should_panic = "the results have other types"]
fn a_result_of_another_type_is_not_judged() {
    let (judge, operands) = read("FAdd f16 1 1");
    judge.verdict(&operands, &[Value::from(2f32)]);
}

#[test]
fn settings_have_names_and_reach_every_width() {
    assert_eq!(
        ("strict".parse().ok(), Specials::Strict.to_string()),
        (Some(Specials::Strict), "strict".into())
    );
    assert_eq!(("cts".parse().ok(), Standard::Cts.to_string()), (Some(Standard::Cts), "cts".into()));
    let declared = Declared { rounding: Some(Rounding::Rtz), ..Declared::default() };
    assert_eq!(
        [Scalar::F16, Scalar::F32, Scalar::F64].map(|ty| Rules::from(declared).declared(ty)),
        [declared; 3]
    );
}
