//! The error on each f16 input, against MPFR.

use half::f16;
use rug::Float;

use super::evaluator::Evaluator;
use super::measure::State;
use super::{Audit, Options};
use crate::eval::ParsedFormula;
use crate::number::{Controls, Scalar, Value};
use crate::run::Worker;

fn real(value: f64) -> Float {
    Float::with_val(160, value)
}

/// A literal, as a formula on f16 reads it.
fn literal(value: f64) -> Float {
    real(f16::from_f64(value).into())
}

/// A formula, and its true value.
type Pair = (&'static str, fn(Float) -> Float);

const FORMULAS: [Pair; 11] = [
    ("FMul(FMul(0.5, x), FAdd(1, Tanh(FMul(0.7978, FAdd(x, FMul(0.044715, FMul(x, FMul(x, x))))))))", |x| {
        let inner = literal(0.7978) * (literal(0.044715) * x.clone().square() * &x + &x);
        x / 2u8 * (inner.tanh() + 1u8)
    }),
    ("Log(FAdd(1, Exp(x)))", |x| x.exp().ln_1p()),
    ("FDiv(x, FAdd(1, Exp(FNegate(x))))", |x| x.clone() / ((-x).exp() + 1u8)),
    ("FSub(Exp(x), 1)", Float::exp_m1),
    ("FDiv(Sin(x), x)", |x| x.clone().sin() / x),
    ("FSub(Sqrt(Fma(x, x, 1)), x)", |x| (x.clone().square() + 1u8).sqrt() - x),
    ("FDiv(FSub(1, Cos(x)), FMul(x, x))", |x| (1u8 - x.clone().cos()) / x.square()),
    ("Exp2(FMul(2.2, Log2(FAdd(FAbs(x), 0.001))))", |x| {
        (literal(2.2) * (x.abs() + literal(0.001)).log2()).exp2()
    }),
    ("FMul(0.5, Log(FDiv(FAdd(1, x), FSub(1, x))))", Float::atanh),
    ("FDiv(FMul(x, Fma(2.51, x, 0.03)), Fma(x, Fma(2.43, x, 0.59), 0.14))", |x| {
        (literal(2.51) * &x + literal(0.03)) * &x
            / ((literal(2.43) * &x + literal(0.59)) * &x + literal(0.14))
    }),
    ("FMul(Atan(x), InverseSqrt(FMax(FAbs(x), 1)))", |x| x.clone().atan() / x.abs().max(&real(1.0)).sqrt()),
];

/// The distance of the reference's result from the true one, in the gap between the f16 values around that.
fn error(reference: f16, truth: &Float) -> f64 {
    let magnitude = truth.clone().abs();
    let exponent = (-14..16).rev().find(|&exponent| magnitude > 2f64.powi(exponent)).unwrap_or(-14);
    ((real(reference.into()) - truth).abs() / 2f64.powi(exponent - 10)).to_f64()
}

#[test]
fn errors_agree_with_mpfr_on_every_f16_input() {
    let options = Options { ty: Scalar::F16.into(), ..Options::default() };
    let inputs = Vec::from_iter((0..=u16::MAX).map(f16::from_bits).filter(|x| x.is_finite()));
    for (text, truth) in FORMULAS {
        let audit = Audit::formula(text, &options).unwrap();
        let formula = text.parse::<ParsedFormula>().unwrap().check(&[options.ty], Scalar::F16, None).unwrap();
        let (mut worst, mut measured, mut measurable) = (0f64, 0, 0);
        let mut check = |x: f16, state: State, found: f64| {
            let reference = formula.evaluate(&[Value::from(x)], Controls::default())[0].component(0).unwrap();
            let (reference, truth) = (f16::from_bits(reference as u16), truth(real(x.into())));
            let is_representable = truth.clone().abs() <= 65504;
            if !state.has(State::UNCONFIRMED) {
                assert_eq!(state.has(State::UNREPRESENTABLE), !is_representable, "{text} at {x}");
            }
            if !is_representable || !reference.is_finite() {
                return assert!(!state.has(State::MEASURED), "{text} at {x}");
            }
            let expected = error(reference, &truth);
            assert!(found <= expected * (1.0 + 1e-9) + 1e-9, "{text} at {x}: {found} is past {expected}");
            if state.has(State::MEASURED) {
                assert!(
                    found >= expected * (1.0 - 1e-3) - 1.0 / 256.0,
                    "{text} at {x}: {found}, not {expected}"
                );
                measured += 1;
            }
            (worst, measurable) = (worst.max(expected), measurable + 1);
        };
        Evaluator::with(&audit, |evaluator| {
            for block in inputs.chunks(Worker::LANES) {
                evaluator.run(&[bytemuck::cast_slice(block)], block.len()).unwrap();
                let measures = &evaluator.measures[0];
                for (lane, &x) in block.iter().enumerate() {
                    check(x, measures.state(lane), measures.greatest(lane..lane + 1).reference);
                }
            }
        });
        let report = audit.report(None, |_| {}).unwrap();
        let found = report.reference_error.unwrap().ulp;
        assert!((found / worst - 1.0).abs() < 1e-3, "{text}: the worst is {worst}, not {found}");
        assert_eq!((report.measured, measured), (measurable, measurable), "{text}");
    }
}
