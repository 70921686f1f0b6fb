//! The ULP and absolute bounds against MPFR, from the specification's table and not from ours.

use floatfold::allowed::{Judge, Rules};
use floatfold::{Op, Scalar, Value, f16};
use rug::{Float, float::Round};

const BITS: u32 = 320;

fn value(ty: Scalar, bits: u64) -> f64 {
    if ty == Scalar::F16 { f16::from_bits(bits as u16).to_f64() } else { f32::from_bits(bits as u32).into() }
}

/// Whether `result` is within the bound, or `None` if the operand has none.
fn is_within(op: Op, ty: Scalar, x: f64, result: f64) -> Option<bool> {
    let (is_half, argument) = (ty == Scalar::F16, Float::with_val(BITS, x));
    let exact = match op {
        Op::InverseSqrt => argument.recip_sqrt(),
        Op::Exp => argument.exp(),
        Op::Exp2 => argument.exp2(),
        Op::Log => argument.ln(),
        Op::Log2 => argument.log2(),
        Op::Sin => argument.sin(),
        Op::Cos => argument.cos(),
        _ => argument.atan(),
    };
    let (precision, least) = if is_half { (11, -24) } else { (24, -149) };
    let mut just_inside = exact.clone().abs();
    just_inside.next_down();
    let exponent = just_inside.get_exp().map_or(least, |exponent| (exponent - precision).max(least));
    let error = Float::with_val_round(BITS, &exact - result, Round::AwayZero).0.abs();
    let ulps = error.clone() >> exponent;
    let pick = |half: f64, single: f64| if is_half { half } else { single };
    Some(match op {
        Op::InverseSqrt => ulps <= 2,
        Op::Exp | Op::Exp2 => ulps - 2.0 * x.abs() <= pick(1.0, 3.0),
        Op::Log | Op::Log2 if (0.5..=2.0).contains(&x) => error < pick(-7.0, -21.0).exp2(),
        Op::Log | Op::Log2 => ulps <= 3,
        Op::Sin | Op::Cos if x.abs() > std::f64::consts::PI => return None,
        Op::Sin | Op::Cos => error <= pick(-7.0, -11.0).exp2(),
        _ => ulps <= pick(5.0, 4096.0),
    })
}

#[test]
fn each_end_is_the_last_value_within_the_bound() {
    let mut rng = fastrand::Rng::with_seed(2);
    let halves = (0x0400..0x7c00).step_by(if cfg!(debug_assertions) { 31 } else { 1 });
    let singles = Vec::from_iter(halves.clone().map(|_| rng.u64(0x0080_0000..0x7f80_0000)));
    for (ty, magnitudes) in [(Scalar::F16, Vec::from_iter(halves)), (Scalar::F32, singles)] {
        let (sign, least_normal) = if ty == Scalar::F16 { (0x8000, 0x400) } else { (0x8000_0000, 0x80_0000) };
        for op in [Op::InverseSqrt, Op::Exp, Op::Exp2, Op::Log, Op::Log2, Op::Sin, Op::Cos, Op::Atan] {
            let (judge, mut ends) = (Judge::new(op, &[ty.into()], None, Rules::default()).unwrap(), 0);
            for bits in magnitudes.iter().flat_map(|&bits| [bits, bits | sign]) {
                let (x, set) = (value(ty, bits), &judge.allowed(&[Value::from_bits(ty, bits)])[0]);
                if set.freedom().is_some() {
                    let overflows = matches!(op, Op::Exp | Op::Exp2) && x > 11.0;
                    let is_nan = matches!(op, Op::InverseSqrt | Op::Log | Op::Log2) && x < 0.0;
                    assert!(
                        overflows || is_nan || is_within(op, ty, x, 0.0).is_none(),
                        "{op} {ty} {x} is unbounded"
                    );
                    continue;
                }
                // A zero may be a flushed result, and past -10^8 the exponentials underflow MPFR.
                let all_ends = set.ranges().flat_map(|run| [(*run.start(), sign), (*run.end(), 0)]);
                for (end, outward) in all_ends.filter(|end| end.0 & !sign > 0 && x > -1e8) {
                    let beyond = if end & sign == outward { end + 1 } else { end - 1 };
                    let verdicts = [end, beyond].map(|result| is_within(op, ty, x, value(ty, result)));
                    assert_eq!(verdicts, [Some(true), Some(false)], "{op} {ty} {bits:x}: {set}");
                    ends += usize::from(end & !sign >= least_normal);
                }
            }
            assert!(ends > magnitudes.len(), "{op} {ty} was hardly tested");
        }
    }
}
