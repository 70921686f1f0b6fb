//! Instructions that are decorated with RelaxedPrecision.

use floatfold::allowed::{Freedom, Judge, Rules, Standard, Verdict};
use floatfold::{Controls, Denorm, Op, Rounding, Scalar, Type, Value, evaluate};

use crate::cases::{in_batch, read};

fn verdict(case: &str, result: f32) -> Verdict {
    let (judge, operands) = read(case);
    judge.verdict(&operands, &[result.into()])
}

#[test]
fn any_precision_from_that_of_f16_up_is_allowed() {
    let step = 2f32.powi(-10);
    for (result, expected) in [
        (1.0, Verdict::Allowed),
        (1.0001, Verdict::Allowed),
        (1.0 + step, Verdict::Allowed),
        ((1.0 + step).next_up(), Verdict::Rejected),
        (1f32.next_down(), Verdict::Rejected),
    ] {
        assert_eq!(verdict("FAdd f32 1 0.0001 relaxed", result), expected, "{result}");
        // No execution mode applies.
        assert_eq!(verdict("FAdd f32 1 0.0001 rtz relaxed", result), expected, "{result}");
    }
    // An operand may be cut down, or flushed below 2^-14.
    assert_eq!(verdict("FSub f32 1.0001 1 relaxed", 0.0), Verdict::Allowed);
    assert_eq!(verdict("FMul f32 0.00005 1000 keep relaxed", 0.0), Verdict::Allowed);
    assert_eq!(verdict("FMul f32 0.00007 1000 relaxed", 0.0), Verdict::Rejected);
}

#[test]
fn nothing_is_promised_of_large_values() {
    for (case, is_free) in [
        ("FMul f32 127 128 relaxed", false),
        ("FMul f32 128 128 relaxed", true),
        ("FMul f32 20000 0.5 relaxed", true),
        ("IAdd i32 32766 1 relaxed", false),
        ("IAdd i32 32767 1 relaxed", true),
        ("FMul f16 128 128 relaxed", false),
        ("QuantizeToF16 f32 20000 relaxed", false),
    ] {
        let (judge, operands) = read(case);
        assert_eq!(judge.allowed(&operands)[0].freedom(), is_free.then_some(Freedom::RelaxedRange), "{case}");
    }
}

#[test]
fn only_the_conformance_tests_have_error_bounds_for_it() {
    assert_eq!(verdict("Sin f32 0 relaxed", 2f32.powi(-7)), Verdict::Allowed);
    assert_eq!(verdict("Sin f32 0 relaxed", 0.01), Verdict::Undecided);
    assert_eq!(verdict("Sin f32 0 relaxed cts", 0.01), Verdict::Rejected);
}

#[test]
fn a_driver_may_compute_in_f16() {
    let convert = |value: &Value, to: Scalar, controls| match value.ty().scalar() {
        from @ (Scalar::F16 | Scalar::F32) => Value::from_fn(value.ty().with_scalar(to), |index| {
            let scalar = Value::from_bits(from, value.component(index)?);
            evaluate(Op::FConvert, &[scalar], Some(to.into()), controls).unwrap()[0].component(0)
        }),
        _ => *value,
    };
    let rules = Rules { relaxed: true, standard: Standard::Cts, ..Rules::default() };
    let (mut rng, mut allowed) = (fastrand::Rng::with_seed(1), 0);
    for &op in Op::ALL.iter().filter(|op| !op.is_move() && **op != Op::Bitcast) {
        let is_f32 = |types: &[Type]| types.iter().all(|ty| ty.scalar() == Scalar::F32);
        let Some(signature) = op.signatures().into_iter().find(|found| is_f32(&found.operands)) else {
            continue;
        };
        let mut judge = Judge::new(op, &signature.operands, Some(signature.results[0]), rules).unwrap();
        let case = |_| {
            let controls = Controls::uniform(Rounding::ALL[rng.usize(..2)], Denorm::ALL[rng.usize(..2)]);
            let mut number = |_| Ok(((rng.f32() - 0.3) * 2f32.powi(rng.i32(-8..4))).to_bits().into());
            let operands =
                Vec::from_iter(signature.operands.iter().map(|&ty| Value::from_fn(ty, &mut number)));
            let halves = Vec::from_iter(operands.iter().map(|value| convert(value, Scalar::F16, controls)));
            let results = evaluate(op, &halves, None, controls).ok()?;
            let results = Vec::from_iter(results.iter().map(|value| convert(value, Scalar::F32, controls)));
            let is_defined = results.iter().flat_map(Value::components).all(|component| component.is_ok());
            is_defined.then_some([operands, results])
        };
        let cases = Vec::from_iter((0..if cfg!(debug_assertions) { 20 } else { 300 }).filter_map(case));
        for (case, verdict) in
            cases.iter().zip(if cases.is_empty() { Vec::new() } else { in_batch(&mut judge, &cases) })
        {
            assert!(
                verdict <= Verdict::Allowed,
                "{op} {case:?} is {verdict:?}: {:?}",
                judge.allowed(&case[0])
            );
            allowed += usize::from(verdict == Verdict::Allowed);
        }
    }
    assert!(allowed > 1000, "{allowed}");
}
