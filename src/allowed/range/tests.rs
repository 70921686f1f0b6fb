//! Ranges are never too narrow, and on ordinary operands not much too wide.

use std::collections::BTreeSet;

use fastrand::Rng;

use super::{AnyOrder, Latitude, Loss, Operation, Range, Ranges, Scratch, Terms};
use crate::allowed::format::Format;
use crate::allowed::{Declared, Judge, Rules, Specials, Standard};
use crate::eval::{Op, Signature, evaluate};
use crate::number::{Controls, Denorm, Rounding, Scalar, Type, Value};

/// Enough for a vector loop and its remainder, and the whole chunks that simple arithmetic takes.
const LANES: [usize; 2] = [69, 192];

fn rounds() -> usize {
    std::env::var("FLOATFOLD_CASES")
        .map_or(if cfg!(debug_assertions) { 2 } else { 8 }, |cases| cases.parse().unwrap())
}

fn rules(rng: &mut Rng) -> Rules {
    let rounding = rng.choice(Rounding::ALL).filter(|_| rng.bool());
    let denorm = rng.choice(Denorm::ALL).filter(|_| rng.bool());
    let declared = Declared { rounding, denorm, specials: rng.choice(Specials::ALL).unwrap() };
    let standard = if rng.u8(..4) == 0 { Standard::Cts } else { Standard::Specification };
    Rules { standard, saturate: rng.bool(), maintenance8: rng.bool(), ..declared.into() }
}

/// The bits of the two ends of a range, and of a value between them.
fn members(rng: &mut Rng, ty: Scalar, is_wild: bool) -> [u64; 3] {
    let Some(format) = Format::of(ty).filter(|_| ty.width() >= 16) else {
        let first = if rng.bool() && ty.is_integer() { rng.i64(-3..20) as u64 } else { rng.u64(..) };
        let step = u64::from(!ty.is_float() && rng.u8(..4) == 0);
        return [first, first.wrapping_add(step), first].map(|bits| bits & ty.mask());
    };
    let (unit, one) = (format.least_normal_bits, format.bits(1.0, Rounding::Rte));
    let mut value = || {
        let magnitude = match rng.u8(..if is_wild { 7 } else { 3 }) {
            0 | 1 => one - 3 * unit + rng.u64(..6 * unit),
            2 => one - unit + rng.u64(..16) * (unit / 4),
            3 => rng.choice([0, unit, one, format.infinity_bits]).unwrap(),
            4 => rng.choice([unit, one, format.infinity_bits]).unwrap() - 4 + rng.u64(..8),
            5 => rng.u64(..2 * unit),
            _ => rng.u64(..format.sign_bit),
        };
        magnitude | if rng.u8(..3) == 0 { format.sign_bit } else { 0 }
    };
    let (first, other) = (value(), value());
    let last = match rng.u8(..if is_wild { 6 } else { 5 }) {
        0 | 1 => first,
        2..5 => first.wrapping_add(rng.u64(..8)) & ty.mask(),
        _ => other,
    };
    let [low, high] = [first, last].map(|bits| format.value(bits));
    let inner = [low + rng.f64() * (high - low), 0.0, -0.0, 1.0, -1.0, 0.5 * format.least_normal()];
    let whole = Range::point(low).hull(Range::point(high));
    let inner = inner.map(|value| format.bits(value, Rounding::Rte));
    let inner = Vec::from_iter(inner.into_iter().filter(|&bits| whole.contains(ty, bits)));
    [first, last, rng.choice(inner).unwrap_or(first)]
}

fn column(lanes: impl ExactSizeIterator<Item = Range>) -> Ranges {
    let mut column = Ranges::filled(Range::EMPTY, lanes.len());
    lanes.enumerate().for_each(|(lane, range)| column.set(lane, range));
    column
}

fn run(operation: &Operation, operands: &[Ranges], results: usize) -> Vec<Ranges> {
    let mut results = vec![Ranges::default(); results];
    operation.run(&Vec::from_iter(operands), &mut results, 7, &mut Scratch::default());
    results
}

#[test]
fn a_range_holds_all_that_is_allowed_at_any_point_of_the_operands() {
    let (mut bounded, mut faults) = (BTreeSet::new(), Vec::new());
    for &op in Op::ALL {
        let (mut rng, signatures) = (Rng::with_seed(op as u64), op.signatures());
        let is_small = |signature: &&Signature| signature.operands[0].components() <= 9;
        let may_be_simple = matches!(op, Op::FAdd | Op::FSub | Op::FMul | Op::VectorTimesScalar);
        for round in 0..rounds() * if may_be_simple { 12 } else { 1 } {
            let count = LANES[usize::from(may_be_simple && round % 3 > 0)];
            let signature = rng.choice(Vec::from_iter(signatures.iter().filter(is_small))).unwrap();
            let (rules, to) = (rules(&mut rng), Some(signature.results[0]));
            let judge = Judge::new(op, &signature.operands, to, rules).unwrap();
            let latitude = Latitude { rules, unrounded: rng.u8(..4) == 0, ..Latitude::default() };
            let relaxed = Latitude { rules: Rules { relaxed: rng.u8(..6) == 0, ..rules }, ..latitude };
            let operation = Operation::new(op, &signature.operands, to, relaxed).unwrap();
            let scalars = |types: &[Type]| {
                Vec::from_iter(types.iter().flat_map(|ty| vec![ty.scalar(); ty.components()]))
            };
            let (types, results) = (scalars(&signature.operands), scalars(&signature.results));
            let lanes = Vec::from_iter((0..count).map(|lane| {
                Vec::from_iter(types.iter().map(|&ty| members(&mut rng, ty, round % 2 == 1 && lane % 4 > 0)))
            }));
            // Columns of points take paths of their own.
            let point = |lane: &Vec<[u64; 3]>| Vec::from_iter(lane.iter().map(|members| [members[0]; 3]));
            let lanes = if round % 4 == 2 { lanes.iter().map(point).collect() } else { lanes };
            let hull = |index: usize, lane: &Vec<[u64; 3]>| {
                lane[index]
                    .map(|bits| Range::of_bits(types[index], bits))
                    .into_iter()
                    .fold(Range::EMPTY, Range::hull)
            };
            let operands = Vec::from_iter(
                (0..types.len()).map(|index| column(lanes.iter().map(|lane| hull(index, lane)))),
            );
            let ranges = run(&operation, &operands, results.len());
            for (lane, members) in lanes.iter().enumerate() {
                let mut words = members.iter().map(|members| members[rng.usize(..3)]);
                let values = Vec::from_iter(
                    signature.operands.iter().map(|&ty| Value::from_fn(ty, |_| Ok(words.next().unwrap()))),
                );
                let (sets, own) =
                    (judge.allowed(&values), evaluate(op, &values, to, rules.controls()).unwrap());
                for (index, own) in own.iter().flat_map(Value::components).enumerate() {
                    let (range, ty, set) = (ranges[index].get(lane), results[index], &sets[index]);
                    let mut ends = set.ranges().flat_map(|run| [*run.start(), *run.end()]);
                    let holds_set = sets.len() > results.len()
                        || set.freedom().is_none()
                            && ends.all(|bits| range.contains(ty, bits))
                            && (range.may_be_nan() || !set.contains_nan());
                    assert!(range.loss().is_none_or(|loss| loss.tag == 7));
                    if !(range.is_lost() || holds_set && own.is_ok_and(|bits| range.contains(ty, bits))) {
                        let operands = Vec::from_iter(operands.iter().map(|operand| operand.get(lane)));
                        faults.push((op, format!("{values:?} in {operands:?} allows {set}, but gave {range:?} under {relaxed:?}")));
                    }
                    bounded.extend((!range.is_lost()).then_some(op));
                }
            }
        }
    }
    faults.dedup_by_key(|fault| fault.0);
    assert!(faults.is_empty(), "{faults:#?}");
    // The precision of these is the implementation's.
    let is_open =
        |op: &&Op| op.name().ends_with("VALVE") || matches!(op, Op::Determinant | Op::MatrixInverse);
    let unbounded = Vec::from_iter(Op::ALL.iter().filter(|op| !is_open(op) && !bounded.contains(op)));
    assert!(rounds() < 8 || unbounded.is_empty(), "{unbounded:?}");
}

/// With 64 lanes, the terms may be simple.
fn chain_bound(order: &AnyOrder, terms: impl IntoIterator<Item = Range>, lanes: usize) -> Range {
    let (mut chain, mut bound) = (<[Ranges; 2]>::default(), Ranges::default());
    let terms = Vec::from_iter(terms.into_iter().map(|term| Ranges::filled(term, lanes)));
    order.start(&terms[0], &mut chain);
    for (index, term) in terms.iter().enumerate().skip(1) {
        let (before, mut started) = (chain.clone(), Default::default());
        order.start(term, &mut started);
        let first = if index == 1 { Terms::One(&terms[0]) } else { Terms::Chain(before.each_ref()) };
        let second = if index % 3 == 0 { Terms::Chain(started.each_ref()) } else { Terms::One(term) };
        order.join(first, second, &mut chain, &mut Scratch::default());
    }
    order.bound(chain.each_ref(), &mut bound, 0);
    bound.get(0)
}

#[test]
fn every_order_of_a_chain_is_within_its_bound() {
    let mut rng = Rng::with_seed(3);
    for round in 0..80 * rounds() {
        let (op, ty) =
            (rng.choice([Op::FAdd, Op::FMul]).unwrap(), rng.choice([Scalar::F16, Scalar::F32]).unwrap());
        let (rules, count) = (rules(&mut rng), rng.usize(1..7));
        let order = AnyOrder::new(op, ty, Latitude { rules, ..Latitude::default() });
        let terms = Vec::from_iter((0..count).map(|_| members(&mut rng, ty, round % 4 == 0)[0]));
        let bound =
            chain_bound(&order, terms.iter().map(|&bits| Range::of_bits(ty, bits)), [1, 64][round / 4 % 2]);
        for _ in 0..20 {
            let mut values = Vec::from_iter(terms.iter().map(|&bits| Value::from_bits(ty, bits)));
            while values.len() > 1 {
                let pair = [(); 2].map(|()| values.swap_remove(rng.usize(..values.len())));
                // Rounding down stands for the lower neighbour, which a sum that cancels does not have.
                let rounding =
                    rules.f32.rounding.unwrap_or(rng.choice([Rounding::Rtz, Rounding::Rtp]).unwrap());
                let denorm = rules.f32.denorm.unwrap_or(rng.choice(Denorm::ALL).unwrap());
                values.push(evaluate(op, &pair, None, Controls::uniform(rounding, denorm)).unwrap()[0]);
            }
            let bits = values[0].component(0).unwrap();
            assert!(
                bound.contains(ty, bits),
                "{op} {ty} of {terms:x?} gave {bits:x}, outside {bound:?} under {rules:?}"
            );
        }
    }
}

/// The bound on a sum whose terms a driver need not round.
fn sum_of(ty: Scalar, rules: Rules, terms: impl IntoIterator<Item = Range>) -> Range {
    let order = AnyOrder::new(Op::FAdd, ty, Latitude { rules, unrounded: true, ..Latitude::default() });
    chain_bound(&order, terms, 1)
}

#[test]
fn a_product_that_only_seems_exact_in_f64_has_its_error() {
    // These make 2^60 - 1.
    let factors = [225_225.0, 1_678_991.0, 3_048_841.0];
    let order = AnyOrder::new(Op::FMul, Scalar::F32, Latitude::default());
    let bound = chain_bound(&order, factors.map(Range::point), 64);
    assert!(bound.low < 2f64.powi(60) && bound.high > 2f64.powi(60), "{bound:?}");
    assert_eq!(chain_bound(&order, [3.0, 0.5, -7.0].map(Range::point), 64), Range::point(-10.5));
}

#[test]
fn a_lost_operand_stays_whole_beside_any_other() {
    let rules = Declared { specials: Specials::Strict, ..Declared::default() }.into();
    let lost = Range::anything(Loss { cause: None, tag: 3 });
    for op in [Op::FAdd, Op::FSub, Op::FMul] {
        let latitude = Latitude { rules, ..Latitude::default() };
        let operation = Operation::new(op, &[Scalar::F32.into(); 2], None, latitude).unwrap();
        for other in [0.0, 2.0, f64::INFINITY, f64::NEG_INFINITY, f64::NAN].map(Range::point) {
            let operands = [lost, other].map(|range| Ranges::filled(range, 64));
            assert_eq!(run(&operation, &operands, 1)[0].get(0), lost, "{op} {other:?}");
        }
    }
}

#[test]
fn a_sum_of_fused_subnormal_products_rounds_at_each_step() {
    let declared =
        Declared { rounding: Some(Rounding::Rte), denorm: Some(Denorm::Preserve), ..Declared::default() };
    let (rules, half) = (Rules::from(declared), |bits| Value::from_bits(Scalar::F16, bits));
    let latitude = Latitude { rules, unrounded: true, ..Latitude::default() };
    let multiply = Operation::new(Op::FMul, &[Scalar::F16.into(); 2], None, latitude).unwrap();
    // The products are by turns the least subnormal and half of it, and each half rounds the sum up to even.
    let factors = [[0x0c00, 0x0c00], [0x0c00, 0x0800]].repeat(8);
    let fuse = |sum, &[a, b]: &[u64; 2]| {
        evaluate(Op::FmaKHR, &[half(a), half(b), sum], None, rules.controls()).unwrap()[0]
    };
    let fused = factors.iter().fold(half(0), fuse).component(0).unwrap();
    let product = |pair: &[u64; 2]| {
        run(&multiply, &pair.map(|bits| Ranges::filled(Range::of_bits(Scalar::F16, bits), 1)), 1)[0].get(0)
    };
    let bound = sum_of(Scalar::F16, rules, factors.iter().map(product));
    assert!(fused == 16 && bound.contains(Scalar::F16, fused), "{fused} {bound:?}");
}

#[test]
fn a_sum_that_may_be_nan_still_has_its_error() {
    let rules = Declared { specials: Specials::Strict, ..Declared::default() }.into();
    let terms = [Range::point(1.0).hull(Range::NAN), Range::point(1e8), Range::point(-1e8)];
    let bound = sum_of(Scalar::F32, rules, terms);
    assert!(bound.may_be_nan() && bound.covers(Range::point((1.0f32 + 1e8 - 1e8).into())), "{bound:?}");
}

fn on_points(op: Op, latitude: Latitude, operands: &[f32]) -> Range {
    let operation = Operation::new(op, &vec![Scalar::F32.into(); operands.len()], None, latitude).unwrap();
    run(&operation, &Vec::from_iter(operands.iter().map(|&x| Ranges::filled(Range::point(x.into()), 1))), 1)
        [0]
    .get(0)
}

#[test]
fn ranges_are_sharp_on_points() {
    let (plain, third) = (Latitude::default(), 1f32 / 3.0);
    let nearest =
        Latitude { rules: Declared { rounding: Some(Rounding::Rte), ..Declared::default() }.into(), ..plain };
    let relaxed = Latitude { rules: Rules { relaxed: true, ..plain.rules }, ..plain };
    assert_eq!(on_points(Op::FAdd, plain, &[1.0, 1e-30]).ends(), [1.0, 1f32.next_up().into()]);
    assert_eq!(on_points(Op::FMul, nearest, &[third, 3.0]), Range::point(1.0));
    assert_eq!(
        on_points(Op::FMul, Latitude { unrounded: true, ..nearest }, &[third, 3.0]).high,
        f64::from(third) * 3.0
    );
    assert_eq!(on_points(Op::Fma, plain, &[2.0, 3.0, 0.5]), Range::point(6.5));
    assert_eq!(on_points(Op::Round, plain, &[2.5]).ends(), [2.0, 3.0]);
    assert_eq!(on_points(Op::FAdd, relaxed, &[1.0, 1e-3]).ends(), [1.0 + 1.0 / 1024.0, 1.0 + 2.0 / 1024.0]);
    let tanh = on_points(Op::Tanh, plain, &[1.0]);
    assert!(tanh.low > 1f64.tanh() - 4e-6 && tanh.high < 1f64.tanh() + 4e-6, "{tanh:?}");
    for (op, latitude, operands) in
        [(Op::Tanh, plain, &[100.0][..]), (Op::Sin, plain, &[4.0]), (Op::FMul, relaxed, &[200.0; 2])]
    {
        assert!(on_points(op, latitude, operands).loss().is_some_and(|loss| loss.cause.is_some()), "{op}");
    }
}

#[cfg(feature = "oracle")]
#[test]
fn real_ranges_hold_mpfrs_value_tightly() {
    use rug::{Float, ops::Pow};
    type Function = fn(Float, Float) -> Float;
    let functions: [(Op, Function); 23] = [
        (Op::Sin, |x, _| x.sin()),
        (Op::Cos, |x, _| x.cos()),
        (Op::Tan, |x, _| x.tan()),
        (Op::Asin, |x, _| x.asin()),
        (Op::Acos, |x, _| x.acos()),
        (Op::Atan, |x, _| x.atan()),
        (Op::Sinh, |x, _| x.sinh()),
        (Op::Cosh, |x, _| x.cosh()),
        (Op::Tanh, |x, _| x.tanh()),
        (Op::Asinh, |x, _| x.asinh()),
        (Op::Acosh, |x, _| x.acosh()),
        (Op::Atanh, |x, _| x.atanh()),
        (Op::Exp, |x, _| x.exp()),
        (Op::Exp2, |x, _| x.exp2()),
        (Op::Log, |x, _| x.ln()),
        (Op::Log2, |x, _| x.log2()),
        (Op::Sqrt, |x, _| x.sqrt()),
        (Op::InverseSqrt, |x, _| x.recip_sqrt()),
        (Op::Atan2, |y, x| y.atan2(&x)),
        (Op::Pow, |x, y| x.pow(y)),
        (Op::FAdd, |x, y| x + y),
        (Op::FMul, |x, y| x * y),
        (Op::FDiv, |x, y| x / y),
    ];
    for (op, function) in functions {
        let (mut rng, arity) = (Rng::with_seed(op as u64), op.signatures()[0].operands.len());
        let mut value = |_| {
            let magnitude = match rng.u8(..6) {
                0 => f64::from_bits(rng.u64(1..f64::INFINITY.to_bits())),
                1 => 1.0 + (rng.f64() - 0.5) * 0.5f64.powi(rng.i32(1..40)),
                2 => (f64::from(rng.u32(1..1000)) * std::f64::consts::FRAC_PI_2).next_up(),
                3 => rng.f64() * 800.0,
                _ => rng.f64() * 4.0,
            };
            Range::point(if rng.u8(..3) == 0 { -magnitude } else { magnitude })
        };
        let operands = Vec::from_iter((0..arity).map(|_| column((0..300 * rounds()).map(&mut value))));
        let ranges = run(&Operation::real(op, &vec![Scalar::F32.into(); arity], None).unwrap(), &operands, 1);
        for lane in 0..ranges[0].len() {
            let ([x, y], range) =
                ([0, arity - 1].map(|index| operands[index].get(lane).low), ranges[0].get(lane));
            let value = function(Float::with_val(256, x), Float::with_val(256, y));
            if op == Op::Pow && x < 0.0 {
                assert!(range.is_lost());
            } else if value.is_nan() {
                assert_eq!(range, Range::NAN, "{op}({x}, {y})");
            } else {
                let is_moderate = (1e-290..1e300).contains(&value.to_f64().abs());
                let is_tight = !is_moderate || range.high - range.low < 1e-14 * range.magnitude();
                assert!(
                    range.low <= value && value <= range.high && is_tight,
                    "{op}({x:e}, {y:e}) = {value}, not {range:?}"
                );
            }
        }
    }
}
