//! Users' formulas: in the library, in `eval` and in `prove`.

use floatfold::eval::{Formula, ParsedFormula};
use floatfold::sweep::prove::{Claim, Verdict};
use floatfold::{Controls, Denorm, Op, Rounding, Scalar, Type, Undefined, Value, evaluate};
use serde_json::json;

use crate::common::{output, refused};

fn checked(text: &str, ty: Scalar) -> Result<Formula, floatfold::formula::FormulaError> {
    let parsed: ParsedFormula = text.parse()?;
    let types = Vec::from_iter(parsed.variables().iter().map(|known| known.declared.unwrap_or(ty.into())));
    parsed.check(&types, ty, None)
}

#[test]
fn an_opcode_as_a_formula_has_every_signature_and_value_of_the_opcode() {
    let (controls, mut random) =
        (Controls::uniform(Rounding::Rtz, Denorm::Flush), fastrand::Rng::with_seed(1));
    for &op in Op::ALL.iter() {
        for signature in op.signatures() {
            let names = Vec::from_iter((0..signature.operands.len()).map(|index| format!("x{index}")));
            let call: ParsedFormula = format!("{op}({})", names.join(", ")).parse().unwrap();
            let bare = Some(op.name().parse::<ParsedFormula>().unwrap());
            let value = |&ty: &Type| Value::from_fn(ty, |_| Ok(random.u64(..) >> random.u32(..64)));
            let (operands, to) =
                (Vec::from_iter(signature.operands.iter().map(value)), Some(signature.results[0]));
            for parsed in bare.filter(|bare| bare.variables().len() == names.len()).into_iter().chain([call])
            {
                let formula = parsed.check(&signature.operands, Scalar::F32, to);
                let formula = formula.unwrap_or_else(|error| panic!("{op} {signature}: {error}"));
                let expected = evaluate(op, &operands, to, controls).unwrap();
                assert_eq!(formula.evaluate(&operands, controls), *expected, "{op} {signature}");
            }
        }
    }
}

#[test]
fn a_formula_runs_over_slices_and_reports_undefined_lanes() {
    let text = "d = FSub(v[1], v[0]); ConvertFToS<i32>(FMul([d, FMul(d, d)], s)) where v: f32x2";
    let mut batch = checked(text, Scalar::F32).unwrap().batch(Controls::default());
    let [x, y, s] = [0.37, 1.91, 9.0].map(|step| Vec::from_iter((0..1000).map(|lane| lane as f32 * step)));
    let (mut first, mut second) = (vec![0; 1000], vec![0; 1000]);
    let results = &mut [first.as_mut_slice().into(), second.as_mut_slice().into()];
    let undefined = batch.run(&[x[..].into(), y[..].into(), s[..].into()], results).unwrap();
    for lane in 0..1000 {
        let d = y[lane] - x[lane];
        for (column, (found, exact)) in
            [(first[lane], d * s[lane]), (second[lane], d * d * s[lane])].into_iter().enumerate()
        {
            let expected =
                if exact < 2f32.powi(31) { Ok(exact as i32) } else { Err(Undefined::ConversionRange) };
            assert_eq!(undefined.get(column, lane).map_or(Ok(found), Err), expected);
        }
    }
    assert!(!undefined.is_empty());

    let mut sums = [0.0f32; 3];
    let mut constant = checked("FAdd(1, 2)", Scalar::F32).unwrap().batch(Controls::default());
    constant.run(&[], &mut [sums.as_mut_slice().into()]).unwrap();
    assert_eq!(sums, [3.0; 3]);
}

#[test]
fn two_float_pairs_are_a_matrix_unless_a_vector_is_named() {
    for (text, ty, expected) in [
        ("Transpose([[x, 0], [0, 1]])", Scalar::F16, "f16x2x2"),
        ("CompositeConstruct<f16x4>([x, 0], [0, 1])", Scalar::F16, "f16x4"),
        ("[[x, 0], [0, 1]]", Scalar::I32, "i32x4"),
    ] {
        assert_eq!(checked(text, ty).unwrap().signature().results[0].to_string(), expected);
    }
}

#[test]
fn named_values_are_computed_and_shown_once() {
    let doublings =
        String::from_iter((0..600).map(|index| format!("t{}=IAdd(t{index},t{index});", index + 1)));
    let formula = checked(&format!("{doublings} IAdd(t600, t3)"), Scalar::U32).unwrap();
    let steps = formula.steps(&[Value::from(5u32)], Controls::default());
    assert_eq!((steps.len(), &steps[600]), (601, &("IAdd(t600, t3)".to_owned(), Value::from(40u32))));
}

#[test]
fn eval_takes_a_formula() {
    for (arguments, expected) in [
        (
            &["d = FSub(b, a); Fma(d, t, a)", "f16", "a=1", "3", "t=-0.25"][..],
            "0x3800 (0.5)\n  b = 0x4200 (3)\n",
        ),
        (&["let k = 2; Ldexp(FMul(x, k), k)", "f16", "-1"], "0xc800 (-8)\n"),
        (&["PackUnorm4x8([v, 0, 1])", "f32", "1,0.2"], "0xff0033ff (4278203391)\n"),
        (&["UnpackHalf2x16(p)[1]", "u32", "0x3c000000"], "0x3f800000 (1)\n"),
        (&["MatrixTimesVector(m, [1, 10])", "f16", "1,2;3,4"], "0x4fc0 (31), 0x5140 (42)\n"),
        (&["Select(c, Ldexp(v, n), 0)", "f16", "true", "1,2", "i8:1"], "0x4000 (2), 0x4400 (4)\n"),
        (&["Bitcast<u8x2>(n) where n: u16", "f16", "0x0102"], "0x02 (2), 0x01 (1)\n"),
        (&["FrexpStruct(FAdd(3, 3))", "f16"], "0x3a00 (0.75)\n0x00000003 (3)\n"),
        (&["FConvert(FAdd(x, x))", "f16", "65504", "--round", "rtz", "--to", "f32"], "0x477fe000 (65504)\n"),
        (&["IAdd(UDiv(a, b), 1)", "u8", "1", "0"], "undefined (division by zero)\n"),
    ] {
        let shown = output(0, &[&["eval"], arguments].concat());
        assert!(shown.starts_with(expected), "{arguments:?}: {shown}");
    }
    let printed = output(0, &["eval", "t = Not(n); Not(t)", "u8", "1", "--json"]);
    let step = &serde_json::from_str::<serde_json::Value>(&printed).unwrap()["steps"][0];
    assert_eq!(
        [&step["text"], &step["value"]["components"][0]["bits"]],
        [&json!("t = Not(n)"), &json!("0xfe")]
    );
    for (operands, cause) in [
        (&["1"][..], "`y` has no operand; expected operands for x, y"),
        (&["1", "2", "3"], "1 operand(s) too many"),
        (&["x=1", "z=2"], "there is no variable `z`"),
        (&["x=1", "x=2"], "`x` has two operands"),
        (&["1", "1e9"], "the operand `y`: `1e9` does not fit in f16"),
        (&["1,2", "1,2,3"], "FAdd does not take (f16x2, f16x3)"),
    ] {
        refused(&[&["eval", "FAdd(x, y)", "f16"], operands].concat(), cause);
    }
}

#[test]
fn errors_point_at_their_place() {
    let deep = format!("v{}", "[0]".repeat(65));
    let wide = "[Dot(a, b), Dot(c, d), e[0]] where a: f32x16, b: f32x16, c: f32x16, d: f32x16, e: f32x2";
    for (text, column, cause) in [
        ("FAd", 1, "did you mean FAdd?"),
        ("ConvertFToS", 1, "needs a result type"),
        ("t = FAbs(x) FAbs(t)", 13, "expected `;`"),
        ("tt = FAbs(x); FAbs(t)", 1, "`tt` is never used"),
        ("t = FAbs(x); t = FAbs(t); t", 14, "already has a value"),
        ("x = FAbs(x); x", 1, "is used before it has its value"),
        ("undef = 1; undef", 1, "is a value"),
        ("FAbs([x])", 6, "2 to 4 parts"),
        ("FAbs([x, y)", 11, "expected `,` or `]`"),
        ("FAbs(x[0])", 6, "CompositeExtract does not take (f32, u32)"),
        ("PackHalf2x16(v) where v: f32x3", 1, "does not take (f32x3)"),
        ("FAbs(v) where v: f32x17", 18, "is not a type"),
        ("Bitcast<u16>(x)", 1, "as many bits"),
        (wide, 24, "at most 64 variables"),
        (&deep, 195, "nest deeper than 64"),
    ] {
        let error = checked(text, Scalar::F32).unwrap_err();
        assert!(error.at + 1 == column && error.message.contains(cause), "{text}: {error:?}");
    }
}

#[test]
fn rules_have_named_values_vectors_and_packs() {
    let prove = |rule: &str| Claim::new(format!("{rule} under rte, preserve"), Scalar::U8).prove();
    let verdict = |rule: &str| prove(rule).unwrap().verdicts.remove(0).1;
    for (rule, compared) in [
        ("t = IMul(x, x); IAdd(t, t) == IMul(t, 2) if INotEqual(x, 0)", 255),
        ("ISub(v, v) == 0 where v: u8x2", 1 << 16),
        ("UDiv(v, v) == 1 where v: u8x2", (1 << 16) - 1),
        ("p = UConvert<u32>(x); PackUnorm4x8([ConvertUToF<f32>(x), 0, 0, 0]) == IMul(UMin(p, 1), 255)", 256),
        // These were variables before there were named values and vectors.
        ("IAdd(let, v.x) == IAdd(v.x, let)", 1 << 16),
    ] {
        assert_eq!(verdict(rule), Verdict::Proved { compared }, "{rule}");
    }
    // An undefined component excuses no other.
    let Verdict::Refuted(example) = verdict("w = [UDiv(x, 0), x]; w == [0, UMin(x, 254)]") else { panic!() };
    assert!(
        example
            .to_string()
            .contains("w = CompositeConstruct(UDiv(x, 0), x) = undefined (division by zero), 0xff")
    );
    let product = "MatrixTimesVector(m, v) == VectorTimesMatrix(v, m) where m: f32x4x4, v: f32x4";
    assert!(matches!(verdict(product), Verdict::Refuted(_)));
    assert!(prove("v == x where v: u8x2").unwrap_err().message.contains("the other side has u8x2"));
}
