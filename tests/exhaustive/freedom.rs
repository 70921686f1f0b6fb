//! A rule is proved only if it gives a driver no new freedom.

use floatfold::allowed::{Declared, Judge, Rules, Specials};
use floatfold::job::{Journal, Units};
use floatfold::sweep::prove::{Claim, Counterexample, Report, Solver, Suite, Verdict};
use floatfold::{Denorm, Level, Op, Rounding, Scalar};
use serde_json::{Value, json};

use crate::common::output;
use crate::shards::path;

/// None of these rules needs a solver.
fn report(claim: &Claim) -> Report {
    let mut suite = Suite::new(Level::default()).with_solver(Solver::none());
    suite.add(claim).unwrap_or_else(|error| panic!("{}: {error}", claim.rule));
    suite.run(Journal::in_memory(suite.count()), || ()).unwrap().remove(0)
}

fn refutation(rule: &str, ty: Scalar) -> Counterexample {
    let report = report(&Claim::new(rule, ty));
    let Verdict::Refuted(example) = &report.verdicts[0].1 else { panic!("{report}") };
    assert!(example.is_new_freedom, "{report}");
    (**example).clone()
}

#[test]
fn equal_values_are_not_enough() {
    for rule in [
        "NClamp(x, 0, 1) == FClamp(x, 0, 1)",
        "RoundEven(x) == Round(x) under preserve",
        "FMul(x, 0.5) == FDiv(x, 2)",
        "NMin(x, 1) == FMin(x, 1)",
        "FmaKHR(x, x, -1) == Fma(x, x, -1)",
        "FAbs(x) == FAbs(FMul(x, Exp2(0)))",
        // A comparison need not flush its operand, and Ldexp need not keep one.
        "FOrdLessThan(FNegate(x), 0) == FOrdLessThan(0, x) under flush",
        "x == Ldexp(x, 0) under preserve",
        // The bits of a computed NaN are not fixed.
        "BitwiseAnd(Bitcast<u16>(x), 0x7fff) == Bitcast<u16>(FAbs(x)) under preserve",
        // Without maintenance8 the remainder of a negative number is poison.
        "ISub(n, IMul(SDiv(n, 3), 3)) == SRem(n, 3) where n: i8",
        "UConvert<u32>(Bitcast<u16>(FConvert<f16>(FMul(FConvert<f32>(x), 0.1)))) == \
         PackHalf2x16([FMul(FConvert<f32>(x), 0.1), 0]) if FOrdGreaterThan(x, 1) under rte, preserve",
        // Undefined behaviour counts even where its result is not used, and is worse than an undefined value.
        "n == Select(true, n, UDiv(1, n)) where n: u8",
        "x == Select(true, x, ConvertSToF<f16>(ConvertFToS<i8>(FConvert<bf16>(x)))) under rte, preserve",
        "n == Select(true, n, ConvertFToU<u8>(x)) where n: u8, x: f8e4m3",
        "ConvertFToS<i8>(NClamp(x, 0, 9)) == Select(FOrdLessThan(FAbs(FSub(x, 5)), 4), ConvertFToS<i8>(x), \
         ConvertFToS<i8>(NClamp(x, 0, 9))) under preserve",
        "ShiftLeftLogical(n, n) == IMul(UDiv(1, Select(IEqual(n, 9), 0, 1)), ShiftLeftLogical(n, n)) where n: u8",
        "NMax(v, 0) == FMax(v, 0) if FOrdEqual(v[0], 3) where v: f16x2 under preserve",
    ] {
        refutation(rule, Scalar::F16);
        let reference = report(&Claim { reference: true, ..Claim::new(rule, Scalar::F16) });
        assert!(reference.holds(), "{reference}");
    }
}

#[test]
fn less_freedom_is_safe() {
    for rule in [
        "FClamp(x, 0, 1) == NClamp(x, 0, 1)",
        "FClamp(x, 0, 1) == FMin(FMax(x, 0), 1)",
        "Round(x) == RoundEven(x)",
        "FDiv(x, 2) == FMul(x, 0.5)",
        "Fma(x, x, -1) == FmaKHR(x, x, -1)",
        "Fma(x, 3, x) == Fma(3, x, x)",
        "FNegate(FMin(FNegate(x), -1)) == FMax(x, 1)",
        "FAbs(FNegate(Sin(x))) == FAbs(Sin(x))",
        "FNegate(FDiv(x, 3)) == FDiv(x, -3) under rte, preserve",
        "Bitcast<u16>(FAbs(x)) == BitwiseAnd(Bitcast<u16>(x), 0x7fff) under preserve",
        "SRem(n, 3) == SRem(n, -3) if SLessThan(n, 0) where n: i8",
        "UDiv(UDiv(100, n), 2) == UDiv(50, n) where n: u8",
        "x == Select(true, x, ConvertSToF<f8e4m3>(ConvertFToS<i16>(x))) where x: f8e4m3 ignoring nan",
        "Floor(x) == FMul(Floor(x), 1)",
        "NMin(x, 1) == FMin(x, 1) ignoring nan",
    ] {
        let report = report(&Claim::new(rule, Scalar::F16));
        assert!(report.holds(), "{report}");
    }
}

#[test]
fn a_counterexample_has_a_value_that_only_the_right_side_may_give() {
    let declared = Declared {
        rounding: Some(Rounding::Rte),
        denorm: Some(Denorm::Preserve),
        specials: Specials::Strict,
    };
    for (ops, constants) in [
        ([Op::NClamp, Op::FClamp], [&["0", "1"][..]; 2]),
        ([Op::RoundEven, Op::Round], [&[]; 2]),
        ([Op::FMul, Op::FDiv], [&["0.5"], &["2"]]),
    ] {
        for ty in [Scalar::F16, Scalar::F32, Scalar::F64] {
            let [left, right] = [0, 1]
                .map(|side| format!("{}({})", ops[side], [&["x"], constants[side]].concat().join(", ")));
            let example = refutation(&format!("{left} == {right} under rte, preserve"), ty);
            let allows = |side: usize| {
                let constants =
                    constants[side].iter().map(|text| floatfold::Value::parse(text, ty.into()).unwrap());
                let operands = Vec::from_iter([example.variables[0].1].into_iter().chain(constants));
                let judge =
                    Judge::new(ops[side], &vec![ty.into(); operands.len()], None, Rules::from(declared))
                        .unwrap();
                judge.allowed(&operands)[0].contains(example.right.component(0).unwrap())
            };
            assert_eq!([allows(0), allows(1)], [false, true], "{example}");
        }
    }
}

#[test]
fn an_over_estimate_settles_nothing() {
    // Both sides have the same range, but the judge's is wider than the real one.
    let report = report(&Claim::new("Cosh(FNegate(x)) == Cosh(x) under rte, preserve", Scalar::F16));
    assert!(matches!(report.verdicts[..], [(_, Verdict::NotSettled { .. })]) && report.failed(), "{report}");
}

#[test]
fn a_conversion_between_widths_with_different_modes_may_follow_either() {
    let rule = "t = FMul(FConvert<f32>(x), 3); FMul(x, 3) == FConvert<f16>(t) under preserve, f16=rte";
    assert!(report(&Claim::new(format!("{rule}, f32=rte"), Scalar::F16)).holds());
    refutation(&format!("{rule}, f32=rtz"), Scalar::F16);
}

#[test]
fn the_command_says_which_meaning_it_proved() {
    let rule = "NClamp(x, 0, 1) == FClamp(x, 0, 1)";
    let printed = output(1, &["prove", rule]);
    assert!(
        printed.contains("left is 0x0000 (0); on a driver, right may be 0x3c00 (1), which left may not"),
        "{printed}"
    );
    let json = |status, more: &[&str]| -> Value {
        serde_json::from_str::<Value>(&output(status, &[&["prove", rule, "--json"], more].concat())).unwrap()
            ["rules"][0]
            .take()
    };
    assert_eq!(json(1, &[])["verdicts"][0]["counterexample"]["new_freedom"], true);
    let reference = json(0, &["--reference"]);
    assert_eq!(
        [&reference["reference"], &reference["verdicts"][0]["by"]],
        [&json!(true), &json!("enumeration")]
    );

    let folder = tempfile::tempdir().unwrap();
    let journal = path(&folder, "journal");
    output(0, &["prove", rule, "--reference", "--journal", &journal]);
    assert!(output(0, &["prove", "--merge", &journal]).contains("(reference values only)"));
    output(1, &["prove", rule, "--journal", &journal]);
    output(1, &["prove", "--merge", &journal]);
}
