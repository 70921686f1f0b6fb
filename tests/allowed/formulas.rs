//! No false alarm on inherited rows: a driver that follows the specification's formula, and takes
//! an extreme legal result at every step, is never rejected.

use fastrand::Rng;
use floatfold::allowed::{Declared, Judge, Rules, Verdict};
use floatfold::formula::{Expr, ExprKind, parse};
use floatfold::{Denorm, Op, Rounding, Scalar, Value};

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
