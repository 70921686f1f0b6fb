//! No false alarm on inherited rows: a driver that follows the specification's formula, and takes
//! an extreme legal result at every step, is never rejected.

use fastrand::Rng;
use floatfold::allowed::{Declared, Judge, Rules, Verdict};
use floatfold::formula::{Expr, ExprKind, parse};
use floatfold::{Denorm, Op, Rounding, Scalar, Type, Value, evaluate};

/// The specification's formulas, and rearrangements of them, over scalars.
const FORMULAS: &[(Op, &str)] = &[
    (Op::Sqrt, "FDiv(1, InverseSqrt(a))"),
    (Op::Pow, "Exp2(FMul(b, Log2(a)))"),
    (Op::Tan, "FDiv(Sin(a), Cos(a))"),
    (Op::Asin, "Atan2(a, FDiv(1, InverseSqrt(FSub(1, FMul(a, a)))))"),
    (Op::Acos, "Atan2(FDiv(1, InverseSqrt(FmaKHR(FNegate(a), a, 1))), a)"),
    (Op::Sinh, "FMul(FSub(Exp(a), Exp(FNegate(a))), 0.5)"),
    (Op::Cosh, "FMul(FAdd(Exp(a), Exp(FNegate(a))), 0.5)"),
    (Op::Tanh, "FDiv(FMul(FSub(Exp(a), Exp(FNegate(a))), 0.5), FMul(FAdd(Exp(a), Exp(FNegate(a))), 0.5))"),
    (Op::Asinh, "Log(FAdd(a, FDiv(1, InverseSqrt(FAdd(FMul(a, a), 1)))))"),
    (Op::Acosh, "Log(FAdd(a, FDiv(1, InverseSqrt(FSub(FMul(a, a), 1)))))"),
    (Op::Atanh, "FMul(Log(FDiv(FAdd(1, a), FSub(1, a))), 0.5)"),
    (Op::FRem, "FSub(a, FMul(b, Trunc(FDiv(a, b))))"),
    (Op::FMod, "FmaKHR(FNegate(b), Floor(FDiv(a, b)), a)"),
    (Op::Fma, "FAdd(FMul(a, b), c)"),
    (Op::FMix, "FmaKHR(b, c, FMul(a, FSub(1, c)))"),
    (Op::FMix, "FmaKHR(FSub(b, a), c, a)"),
    (Op::FMix, "FmaKHR(b, c, FmaKHR(FNegate(a), c, a))"),
    (Op::Distance, "FDiv(1, InverseSqrt(FMul(FSub(a, b), FSub(a, b))))"),
    (Op::Normalize, "FMul(a, InverseSqrt(FMul(a, a)))"),
    (Op::Reflect, "FmaKHR(FMul(a, b), FMul(b, -2), a)"),
    (Op::Reflect, "FSub(a, FMul(FMul(FMul(b, b), 2), a))"),
];

/// One legal value of a formula, unless some step may give anything.
fn extreme(formula: &Expr, operands: &[Value], rules: Rules, rng: &mut Rng) -> Option<Value> {
    let ty = operands[0].ty();
    let (name, arguments) = match &formula.kind {
        ExprKind::Name(name) => return Some(operands[usize::from(name.as_bytes()[0] - b'a')]),
        ExprKind::Literal(text) => return Value::parse(text, ty).ok(),
        ExprKind::Call { name, arguments, .. } => (name, arguments),
    };
    let values = arguments
        .iter()
        .map(|argument| extreme(argument, operands, rules, rng))
        .collect::<Option<Vec<_>>>()?;
    let judge = Judge::new(name.parse().unwrap(), &vec![ty; values.len()], None, rules).unwrap();
    let ends = Vec::from_iter(judge.allowed(&values)[0].ranges().flat_map(|run| [*run.start(), *run.end()]));
    rng.choice(ends).map(|bits| Value::from_bits(ty.scalar(), bits))
}

#[test]
fn any_legal_evaluation_of_a_formula_passes() {
    let cases = if cfg!(debug_assertions) { 200 } else { 4000 };
    for &(op, text) in FORMULAS {
        let mut rng = Rng::with_seed(9);
        for (ty, one, binade) in [(Scalar::F16, 0x3c00, 1 << 10), (Scalar::F32, 0x3f80_0000, 1 << 23)] {
            let (formula, arity, mut allowed) = (parse(text).unwrap(), op.signatures()[0].operands.len(), 0);
            for _ in 0..cases {
                let rounding = rng.choice([None, Some(Rounding::Rte), Some(Rounding::Rtz)]).unwrap();
                let denorm = rng.choice([None, Some(Denorm::Preserve), Some(Denorm::Flush)]).unwrap();
                let rules = Declared { rounding, denorm, ..Declared::default() }.into();
                let mut operand = |_| {
                    let reach = rng.choice([16, 2 * binade, 4 * binade, one]).unwrap();
                    Value::from_bits(
                        ty,
                        rng.u64(one - reach..one + reach) | u64::from(rng.u8(..4) == 0) << (ty.width() - 1),
                    )
                };
                let operands = Vec::from_iter((0..arity).map(&mut operand));
                let Some(result) = extreme(&formula, &operands, rules, &mut rng) else { continue };
                let judge = Judge::new(op, &vec![ty.into(); arity], None, rules).unwrap();
                let verdict = judge.verdict(&operands, &[result]);
                assert!(
                    verdict <= Verdict::Deviation,
                    "{text} of {operands:?} is {result} under {rules:?}: {}",
                    judge.allowed(&operands)[0]
                );
                allowed += usize::from(verdict == Verdict::Allowed);
            }
            assert!(allowed > cases / 10, "{text} on {ty} was hardly ever judged");
        }
    }
}

/// The first component of a row with its products multiplied out or factored anew. The variables are
/// the components of the operands, which have these sizes.
const DISTRIBUTED: &[(Op, &[usize], &str)] = &[
    (Op::Reflect, &[2, 2], "FSub(FSub(a, FMul(FMul(FMul(2, c), c), a)), FMul(FMul(FMul(2, c), d), b))"),
    (Op::Reflect, &[2, 2], "FSub(FMul(a, FSub(1, FMul(FMul(2, c), c))), FMul(FMul(FMul(2, c), d), b))"),
    (
        Op::Reflect,
        &[3, 3],
        "FSub(FSub(FSub(a, FMul(FMul(FMul(2, d), e), b)), FMul(FMul(FMul(2, d), f), c)),
            FMul(FMul(FMul(2, d), d), a))",
    ),
    (Op::Distance, &[1, 1], "Sqrt(FSub(FAdd(FMul(a, a), FMul(b, b)), FMul(FMul(2, a), b)))"),
    (
        Op::SmoothStep,
        &[1, 1, 1],
        "FSub(FMul(3, FMul(T, T)), FMul(FMul(2, T), FMul(T, T)))
            where FClamp(FSub(FDiv(c, FSub(b, a)), FDiv(a, FSub(b, a))), 0, 1)",
    ),
    (
        Op::Refract,
        &[1, 1, 1],
        "FSub(FSub(FMul(c, a), FMul(FMul(FMul(b, b), c), a)), FMul(b, T))
            where Sqrt(FAdd(FSub(1, FMul(c, c)), FMul(FMul(FMul(c, a), FMul(c, a)), FMul(b, b))))",
    ),
    (Op::Atanh, &[1], "FMul(Log(FAdd(FDiv(1, FSub(1, a)), FDiv(a, FSub(1, a)))), 0.5)"),
    (Op::Tanh, &[1], "FSub(FDiv(Exp(a), T), FDiv(Exp(FNegate(a)), T)) where FAdd(Exp(a), Exp(FNegate(a)))"),
];

#[test]
fn a_formula_with_its_products_distributed_is_not_rejected() {
    let cases = if cfg!(debug_assertions) { 100 } else { 1500 };
    for &(op, sizes, text) in DISTRIBUTED {
        let (whole, part) = text.split_once("where").unwrap_or((text, ""));
        let (formula, mut rng) = (parse(&whole.replace('T', part)).unwrap(), Rng::with_seed(3));
        for (ty, one, binade) in [(Scalar::F16, 0x3c00, 1 << 10), (Scalar::F32, 0x3f80_0000, 1 << 23)] {
            let types = Vec::from_iter(sizes.iter().map(|&rows| Type::new(ty, rows, 1).unwrap()));
            let (mut judged, mut caught) = (0, 0);
            for _ in 0..cases {
                let rounding = rng.choice([None, Some(Rounding::Rte), Some(Rounding::Rtz)]).unwrap();
                let rules = Declared { rounding, ..Declared::default() }.into();
                let mut bits =
                    || rng.u64(one - 3 * binade..one + binade) | u64::from(rng.bool()) << (ty.width() - 1);
                let operands = Vec::from_iter(types.iter().map(|&ty| Value::from_fn(ty, |_| Ok(bits()))));
                let components = operands.iter().flat_map(Value::components).flatten();
                let scalars = Vec::from_iter(components.map(|bits| Value::from_bits(ty, bits)));
                let Some(first) = extreme(&formula, &scalars, rules, &mut rng) else { continue };
                let own = evaluate(op, &operands, None, rules.controls()).unwrap()[0];
                let judge = Judge::new(op, &types, None, rules).unwrap();
                let verdict = |first: Value| {
                    let part = |index| if index == 0 { first } else { own }.component(index);
                    judge.verdict(&operands, &[Value::from_fn(own.ty(), part)])
                };
                assert_ne!(verdict(first), Verdict::Rejected, "{op} of {operands:?} is {first}, {rules:?}");
                judged += 1;
                caught += usize::from(verdict(Value::from_bits(ty, one + 9 * binade)) == Verdict::Rejected);
            }
            assert!(judged > cases / 10 && caught > judged / 3, "{op} on {ty}: {caught} of {judged}");
        }
    }
}

#[test]
fn an_odd_formula_allows_the_same_magnitudes_on_both_sides() {
    for op in [Op::Tan, Op::Asin, Op::Sinh, Op::Normalize] {
        let judge = Judge::new(op, &[Scalar::F16.into()], None, Rules::default()).unwrap();
        let ends = |bits| {
            let set = &judge.allowed(&[Value::from_bits(Scalar::F16, bits)])[0];
            Vec::from_iter(set.ranges().flat_map(|run| [*run.start(), *run.end()]))
        };
        for bits in 0x3000..0x4400 {
            let mirrored = Vec::from_iter(ends(bits | 0x8000).into_iter().rev().map(|end| end ^ 0x8000));
            assert_eq!(ends(bits), mirrored, "{op} of {bits:#x}");
        }
    }
}
