//! What must hold for every row under every mode.

use fastrand::Rng;
use floatfold::allowed::{Declared, Judge, Rules, Specials, Standard, Verdict};
use floatfold::{Denorm, Op, Rounding, Scalar, Signature, Type, Value, evaluate};

use crate::cases::in_batch;

/// The cases for each signature and set of rules, unless `FLOATFOLD_CASES` says otherwise. Vectors
/// and matrices get fewer.
const CASES: usize = if cfg!(debug_assertions) { 8 } else { 96 };

fn every_rules() -> Vec<Rules> {
    let roundings = Rounding::ALL.map(Some).into_iter().chain([None]);
    let modes = roundings.flat_map(|rounding| {
        [None, Some(Denorm::Preserve), Some(Denorm::Flush)].map(|denorm| (rounding, denorm))
    });
    modes
        .flat_map(|(rounding, denorm)| {
            Specials::ALL.map(|specials| Declared { rounding, denorm, specials }.into())
        })
        .collect()
}

/// Mostly moderate values, with the ends of each class among them if the case is `wild`.
fn scalar(rng: &mut Rng, ty: Scalar, wild: bool) -> u64 {
    let fraction_bits = match ty {
        Scalar::F16 => 10,
        Scalar::F32 => 23,
        Scalar::F64 => 52,
        Scalar::BF16 => 7,
        _ if ty.is_float() => return rng.u64(..),
        _ if rng.bool() => return rng.i64(-3..20) as u64,
        _ => return rng.u64(..),
    };
    let (sign, least_normal) = (1 << (ty.width() - 1), 1u64 << fraction_bits);
    let (infinity, one) = (sign - least_normal, sign / 2 - least_normal);
    let magnitude = match rng.u8(..if wild { 8 } else { 3 }) {
        0 | 1 => one - 3 * least_normal + rng.u64(..6 * least_normal),
        2 => one - least_normal + rng.u64(..16) * (least_normal / 4),
        3 => [0, least_normal, one, infinity][rng.usize(..4)],
        4 => [least_normal, one, infinity][rng.usize(..3)] - 4 + rng.u64(..8),
        5 => rng.u64(..2 * least_normal),
        // Around the greatest value of each float8.
        6 if rng.u8(..4) == 0 => {
            one + [8, 15][rng.usize(..2)] * least_normal + rng.u64(5..10) * (least_normal / 8) - rng.u64(..2)
        }
        _ => rng.u64(..sign),
    };
    magnitude | if rng.u8(..3) == 0 { sign } else { 0 }
}

fn operands(rng: &mut Rng, types: &[Type]) -> Vec<Value> {
    let wild = rng.u8(..4) > 0;
    types.iter().map(|&ty| Value::from_fn(ty, |_| Ok(scalar(rng, ty.scalar(), wild)))).collect()
}

/// Calls `test` with judges for every row and every set of rules, and operands for each. Every float
/// width of the row comes up under each set; shapes, integer widths and other settings take turns.
fn for_every_row(test: impl Fn(&mut Judge, Rules, Vec<Vec<Value>>, &mut Rng)) {
    let all_rules = every_rules();
    let cases = std::env::var("FLOATFOLD_CASES").map_or(CASES, |cases| cases.parse().unwrap());
    for &op in Op::ALL {
        let mut rng = Rng::with_seed(op as u64);
        let widths = |signature: &Signature| {
            let types = signature.operands.iter().chain(&signature.results).map(|ty| ty.scalar());
            Vec::from_iter(types.filter(|ty| ty.is_float()).collect::<std::collections::BTreeSet<_>>())
        };
        let mut signatures = op.signatures();
        signatures.sort_by_key(widths);
        for group in signatures.chunk_by(|a, b| widths(a) == widths(b)) {
            for &uniform in &all_rules {
                let mixed = Rules { f32: all_rules[rng.usize(..all_rules.len())].f32, ..uniform };
                let is_conversion = widths(&group[0]).len() > 1;
                for rules in [uniform].into_iter().chain(is_conversion.then_some(mixed)) {
                    let standard = if rng.u8(..4) == 0 { Standard::Cts } else { Standard::Specification };
                    let rules = Rules {
                        standard,
                        maintenance8: rng.bool(),
                        no_signed_wrap: rng.u8(..4) == 0,
                        saturate: rng.bool(),
                        relaxed: rng.u8(..12) == 0,
                        ..rules
                    };
                    let Signature { operands: types, results } = &group[rng.usize(..group.len())];
                    let lengthen = |ty: &Type| {
                        if ty.rows() == 4 {
                            Type::new(ty.scalar(), 9, ty.columns()).unwrap_or(*ty)
                        } else {
                            *ty
                        }
                    };
                    let long = [types, results].map(|types| Vec::from_iter(types.iter().map(lengthen)));
                    let is_long = rng.u8(..4) == 0 && op.check_types(&long[0], &long[1]).is_ok();
                    let [types, results] = if is_long { long.each_ref() } else { [types, results] };
                    let count = cases.div_ceil(types[0].components());
                    let cases = (0..count).map(|_| operands(&mut rng, types)).collect();
                    test(
                        &mut Judge::new(op, types, Some(results[0]), rules).unwrap(),
                        rules,
                        cases,
                        &mut rng,
                    );
                }
            }
        }
    }
}

/// Floatfold's own results, with zero for an undefined component.
fn own(judge: &Judge, rules: Rules, operands: &[Value]) -> Vec<Value> {
    let results =
        evaluate(judge.op(), operands, Some(judge.signature().results[0]), rules.controls()).unwrap();
    results.iter().map(|value| Value::from_fn(value.ty(), |index| value.component(index).or(Ok(0)))).collect()
}

#[test]
fn our_own_value_is_allowed() {
    let judged = std::cell::RefCell::new(std::collections::BTreeSet::new());
    for_every_row(|judge, rules, cases, _| {
        for operands in cases {
            let results = own(judge, rules, &operands);
            let verdict = judge.verdict(&operands, &results);
            assert!(
                verdict <= Verdict::Allowed,
                "{} {operands:?} gives {results:?}, {verdict:?} under {rules:?}: {:?}",
                judge.op(),
                judge.allowed(&operands)
            );
            judged.borrow_mut().extend((verdict == Verdict::Allowed).then_some(judge.op()));
        }
    });
    assert_eq!(Vec::from_iter(judged.take()), Op::ALL, "each row constrains some result");
}

#[test]
fn batches_agree_with_single_cases() {
    let (all_rules, rejected) = (every_rules(), std::cell::RefCell::new(std::collections::BTreeSet::new()));
    for_every_row(|judge, rules, cases, rng| {
        let disturb = |operands: Vec<Value>| {
            let rules = if rng.bool() { rules } else { all_rules[rng.usize(..all_rules.len())] };
            let nudge = |value: Value| {
                let (chosen, sign) =
                    (rng.usize(..value.ty().components()), 1 << (value.ty().scalar().width() - 1));
                let step = [0, 0, sign, rng.i64(-5..6) as u64, rng.i64(-5000..5000) as u64, rng.u64(..)]
                    [rng.usize(..6)];
                Value::from_fn(value.ty(), |index| {
                    value
                        .component(index)
                        .map(|bits| bits.wrapping_add(if index == chosen { step } else { 0 }))
                })
            };
            let mut results: Vec<_> = own(judge, rules, &operands).into_iter().map(nudge).collect();
            if let (true, [result]) = (rng.u8(..3) == 0, &mut results[..])
                && let [set] = &judge.allowed(&operands)[..]
                && let Some(end) =
                    rng.choice(Vec::from_iter(set.ranges().flat_map(|run| [*run.start(), *run.end()])))
            {
                *result = Value::from_bits(set.ty(), end.wrapping_add_signed(rng.i64(-1..=1)));
            }
            [operands, results]
        };
        let cases: Vec<_> = cases.into_iter().map(disturb).collect();
        for ([operands, results], in_batch) in cases.iter().zip(in_batch(judge, &cases)) {
            let verdict = judge.verdict(operands, results);
            assert_eq!(in_batch, verdict, "{} {operands:?} giving {results:?} under {rules:?}", judge.op());
            let is_wrong = matches!(verdict, Verdict::Rejected | Verdict::Deviation);
            assert!(!is_wrong || judge.violation(operands, results).is_some());
            rejected.borrow_mut().extend((verdict == Verdict::Rejected).then_some(judge.op()));
        }
    });
    // The precision of the mixed dot products is the implementation's.
    let bounded = Op::ALL.iter().copied().filter(|op| !op.name().ends_with("VALVE"));
    assert_eq!(rejected.take(), bounded.collect(), "each other row rejects some result");
}

/// The few cases that are in doubt are gathered from many blocks, and tested again together.
#[test]
fn long_batches_agree_where_few_results_are_wrong() {
    let (mut rng, mut seen) = (Rng::with_seed(11), std::collections::BTreeSet::new());
    for (op, ty) in [(Op::Tanh, "f16"), (Op::FDiv, "f64"), (Op::Fma, "f32x2"), (Op::Reflect, "f32x2")] {
        let (rules, arity) = (Rules::default(), op.signatures()[0].operands.len());
        let types = vec![ty.parse().unwrap(); arity];
        let mut judge = Judge::new(op, &types, None, rules).unwrap();
        let case = |_| {
            let (operands, offset) = (operands(&mut rng, &types), [0, 0, 0, 1, 3, 1 << 9][rng.usize(..6)]);
            let own = own(&judge, rules, &operands)[0];
            let moved =
                Value::from_fn(own.ty(), |index| own.component(index).map(|bits| bits.wrapping_add(offset)));
            [operands, vec![moved]]
        };
        let cases = Vec::from_iter((0..300).map(case));
        let alone = Vec::from_iter(cases.iter().map(|[operands, results]| judge.verdict(operands, results)));
        let repeated = Vec::from_iter(cases.iter().cycle().take(15 * cases.len()).cloned());
        assert!(in_batch(&mut judge, &repeated) == alone.repeat(15), "{op}");
        seen.extend(alone);
    }
    assert_eq!(seen.len(), 5, "{seen:?}");
}

/// cosh(x) is 1.0002 here. The float below 1 is less than an ULP from that, and yet is no neighbour.
#[test]
fn a_batch_does_not_take_a_float_below_a_power_of_two_for_a_neighbour() {
    let mut judge = Judge::new(Op::Cosh, &[Scalar::F16.into()], None, Rules::default()).unwrap();
    let case = [0x25b3, 0x3bff].map(|bits| vec![Value::from_bits(Scalar::F16, bits)]);
    assert_eq!(judge.verdict(&case[0], &case[1]), Verdict::Rejected);
    assert_eq!(in_batch(&mut judge, &[case]), [Verdict::Rejected]);
}

/// A block of neighbouring operands is first tried as a whole, from its true values and the hull of its operands.
#[test]
fn batches_agree_on_neighbouring_operands() {
    use Op::*;
    let (all_rules, mut rng) = (every_rules(), Rng::with_seed(7));
    for op in [FDiv, Sqrt, Sin, Tan, Asin, Atan2, Sinh, Tanh, Acosh, Atanh, Exp, Log, Degrees, Pow, FRem] {
        for round in 0..CASES / 4 {
            let (ty, arity) = ([Scalar::F16, Scalar::F32][round % 2], op.signatures()[0].operands.len());
            let rules = all_rules[rng.usize(..all_rules.len())];
            let mut judge = Judge::new(op, &vec![ty.into(); arity], None, rules).unwrap();
            let (starts, offset) = ([(); 2].map(|()| scalar(&mut rng, ty, round % 3 == 0)), rng.i64(-3..4));
            let case = |lane: u64| {
                let sign = if round % 4 == 3 { (lane & 1) << (ty.width() - 1) } else { 0 };
                let operands = Vec::from_iter(
                    [(starts[0] + lane) ^ sign, starts[1]][..arity]
                        .iter()
                        .map(|&bits| Value::from_bits(ty, bits)),
                );
                let bits = own(&judge, rules, &operands)[0].component(0).unwrap();
                // Only a block with nothing wrong in it is settled so, and one result alone is off.
                [
                    operands,
                    vec![Value::from_bits(ty, bits.wrapping_add_signed(if lane == 9 { offset } else { 0 }))],
                ]
            };
            let cases = Vec::from_iter((0..if round % 8 < 2 { 300 } else { 16 }).map(case));
            for ([operands, results], in_batch) in cases.iter().zip(in_batch(&mut judge, &cases)) {
                assert_eq!(
                    in_batch,
                    judge.verdict(operands, results),
                    "{op} {operands:?} giving {results:?} under {rules:?}"
                );
            }
        }
    }
}

/// A batch of one case is a block too. These have operands or results at the ends of their format.
#[test]
fn batches_agree_where_values_underflow_or_overflow() {
    use Op::*;
    let (all_rules, mut rng) = (every_rules(), Rng::with_seed(9));
    for op in [
        FDiv,
        Sqrt,
        InverseSqrt,
        Sin,
        Tan,
        Atan2,
        Sinh,
        Cosh,
        Asinh,
        Atanh,
        Exp,
        Exp2,
        Log,
        Degrees,
        Pow,
        FMod,
    ] {
        for _ in 0..CASES / 4 {
            let (signature, rules) =
                (rng.choice(op.signatures()).unwrap(), all_rules[rng.usize(..all_rules.len())]);
            let ty = signature.results[0].scalar();
            let mut judge = Judge::new(op, &vec![ty.into(); signature.operands.len()], None, rules).unwrap();
            let bits = |text| Value::parse(text, ty.into()).unwrap().component(0).unwrap();
            let (sign, infinity) = (bits("-0"), bits("inf"));
            let binade = bits("2") - bits("1");
            for _ in 0..8 {
                let mut operand = |_| {
                    let start = rng
                        .choice([0, 0, bits("0.5"), bits("8"), bits("64"), infinity - 2 * binade])
                        .unwrap();
                    Value::from_bits(
                        ty,
                        (start + rng.u64(..5 * binade / 2)) | if rng.bool() { sign } else { 0 },
                    )
                };
                let operands = Vec::from_iter(signature.operands.iter().map(&mut operand));
                let own = own(&judge, rules, &operands)[0].component(0).unwrap();
                let near = (-3..4).map(|offset| own.wrapping_add_signed(offset));
                for result in near.chain([own ^ sign, 0, sign, infinity, infinity | sign, bits("nan")]) {
                    let case = [operands.clone(), vec![Value::from_bits(ty, result)]];
                    let verdict = judge.verdict(&case[0], &case[1]);
                    assert_eq!(
                        in_batch(&mut judge, std::slice::from_ref(&case)),
                        [verdict],
                        "{op} {case:?} under {rules:?}"
                    );
                }
            }
        }
    }
}
