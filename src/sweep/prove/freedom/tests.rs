//! The question about all inputs against the judge on single ones.

use super::concrete::Executions;
use super::{Instructions, Recording, Rule, Space, Tester};
use crate::number::{Level, Mode, Scalar};
use crate::sweep::prove::Claim;

/// Calls on `#` that have the same value as each other or nearly so, and leave a driver different choices.
const FAMILIES: [&[&str]; 11] = [
    &[
        "#",
        "FMul(#, 1)",
        "FDiv(#, 1)",
        "FAdd(#, -0)",
        "Fma(#, 1, -0)",
        "Ldexp(#, 0)",
        "FMin(#, #)",
        "FNegate(FNegate(#))",
    ],
    &["Round(#)", "RoundEven(#)", "FNegate(Round(FNegate(#)))", "RoundEven(Round(#))"],
    &[
        "FClamp(#, 0, 1)",
        "NClamp(#, 0, 1)",
        "FMin(FMax(#, 0), 1)",
        "NMin(FMax(#, 0), 1)",
        "FMax(NMin(#, 1), 0)",
    ],
    &["FMul(#, 0.5)", "FDiv(#, 2)", "Ldexp(#, -1)", "FMul(0.5, #)", "FmaKHR(#, 0.5, FMul(0, #))"],
    &["FSign(#)", "Select(FOrdLessThan(#, 0), -1, Select(FOrdLessThan(0, #), 1, 0))"],
    &["FAbs(#)", "NMax(#, FNegate(#))", "Bitcast<f16>(BitwiseAnd(Bitcast<u16>(#), 0x7fff))"],
    &["Sqrt(#)", "Sqrt(FMul(#, 1))", "Select(SLessThan(Bitcast<i16>(#), 0), 0, Sqrt(#))"],
    &[
        "FDiv(#, 3)",
        "FNegate(FDiv(#, -3))",
        "FDiv(FNegate(#), -3)",
        "FDiv(FNegate(#), 3)",
        "FDiv(FAbs(#), 3)",
    ],
    &["FDiv(0.1, #)", "FNegate(FDiv(0.1, FNegate(#)))", "FDiv(-0.1, FNegate(#))", "FDiv(-0.1, #)"],
    &["Sin(#)", "FNegate(Sin(FNegate(#)))", "Cos(#)", "Cos(FAbs(#))", "Atan(#)", "FNegate(Atan(FNegate(#)))"],
    &[
        "#",
        "Select(true, #, ConvertSToF<f16>(ConvertFToS<i8>(#)))",
        "Select(true, #, ConvertSToF<f16>(ConvertFToS<i8>(Bitcast<bf16>(#))))",
        "ConvertSToF<f16>(ConvertFToS<i16>(#))",
    ],
];

#[test]
fn what_the_judge_refutes_is_a_suspect() {
    let (mut random, mut counts) = (fastrand::Rng::with_seed(16), [0; 2]);
    for _ in 0..600 {
        let mut sides = ["x".to_owned(), "x".to_owned()];
        for _ in 0..random.usize(1..=2) {
            let family = random.choice(FAMILIES).unwrap();
            sides = sides.map(|side| random.choice(family).unwrap().replace('#', &side));
        }
        let ignoring = random.choice(["", "", "ignoring nan", "ignoring zero-sign, inf"]).unwrap();
        let text = format!("{} == {} {ignoring}", sides[0], sides[1]);
        let (rule, mode) = (
            Rule::read(&Claim::new(&text, Scalar::F16)).unwrap(),
            Mode::all().nth(random.usize(..8)).unwrap(),
        );
        let instructions = Instructions::new(&rule, mode.into());
        let (recording, special) = (Recording::new(&instructions), Space::special(&rule.inputs));
        let (question, mut values) = (
            recording.questions().map(|[_, thorough]| thorough),
            Tester::new(&rule, mode.into(), Level::default()),
        );
        for input in (0..1 << special.bits).map(|index| special.input(index)) {
            let mut executions = Executions::new(&instructions);
            let is_refuted = executions.refutation(&input).is_some();
            counts[usize::from(is_refuted)] += 1;
            if !is_refuted {
                continue;
            }
            assert!(!executions.is_safe(&input), "{text} under {mode} at {input:x?}");
            if !recording.has_choices() && values.is_broken_by(&input) {
                continue;
            }
            let question = question.as_ref().unwrap_or_else(|| panic!("{text} under {mode}"));
            let choices = Space::listed(&rule.inputs, vec![input.clone()])
                .with_random(&question.logic.recorder.inputs[1..]);
            let suspect = Tester::of(question, Level::default()).search(&choices, 0..1 << choices.bits);
            assert!(suspect.is_err(), "{text} under {mode} at {input:x?}");
        }
    }
    assert!(counts.iter().all(|&count| count > 1000), "{counts:?}");
}
