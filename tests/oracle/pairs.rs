//! Families of f32 `Pow` and `Atan2` operands whose results are exact, or closer to a rounding boundary
//! than random operands ever come. There are too many pairs to try them all.

use fastrand::Rng;
use floatfold::{Controls, Denorm, Op, Rounding, Scalar, Value};

use crate::compare::Instruction;

fn check(op: Op, pairs: &[[f32; 2]]) {
    let inputs: Vec<_> = pairs.iter().map(|pair| pair.map(Value::from).to_vec()).collect();
    for rounding in Rounding::ALL {
        let controls = Controls::uniform(rounding, Denorm::Preserve);
        assert_eq!(Instruction { op, to: Scalar::F32.into(), controls }.check(&inputs), Ok(()));
    }
}

fn beside(x: f32, steps: i32) -> f32 {
    f32::from_bits(x.to_bits().wrapping_add_signed(steps))
}

/// (m^r) ^ (n / r) for every odd m and n > 1 whose m^n is a float or a tie, also scaled into the subnormals.
#[test]
fn exact_powers() {
    let mut pairs = Vec::new();
    for (roots, n) in [1, 2, 4, 8].into_iter().flat_map(|roots| (2..16).map(move |n| (roots, n))) {
        let fits = |m: &f64| m.powi(n) < 2f64.powi(25) && m.powi(roots) < 2f64.powi(24);
        for m in (1..).step_by(2).map(f64::from).take_while(fits) {
            for scale in [0, -149 / n, -149 / n - 1] {
                pairs.push([(m * 2f64.powi(scale)).powi(roots) as f32, n as f32 / roots as f32]);
            }
        }
    }
    check(Op::Pow, &pairs);
}

/// (1 + e)^y is 1 + ye, often a boundary, but for a term in e^2.
#[test]
fn powers_of_numbers_beside_a_power_of_two() {
    let mut pairs = Vec::new();
    for base in [1.0, 16.0, 2f32.powi(-100)] {
        for (steps, eighths) in (-12..=12).flat_map(|steps| (-20..=20).map(move |eighths| (steps, eighths))) {
            pairs.extend([-1, 0, 1].map(|nudge| [beside(base, steps), beside(eighths as f32 / 8.0, nudge)]));
        }
        pairs.extend(
            (0..150).flat_map(|shift| [1.0, -1.0].map(|y| [beside(base, 1), y * 0.5f32.powi(shift)])),
        );
    }
    check(Op::Pow, &pairs);
}

/// A small angle is y / x, here on or beside a boundary, but for a term in its cube.
#[test]
fn small_angles() {
    let mut rng = Rng::with_seed(4);
    let mut pairs = Vec::new();
    for shift in (8..40).chain(120..156).flat_map(|shift| [shift; 60]) {
        let short = f64::from(rng.u32(..1 << 12) >> rng.u8(..12) | 1);
        let ratio = f64::from(rng.u32(..1 << 12) >> rng.u8(..12) | 1) * 0.5f64.powi(shift + 6);
        pairs.push([(short * ratio * 1024.0) as f32, short as f32 * 1024.0]);
        // The quotient of two numbers beside 1 misses a boundary by about 2^-46.
        let [y, x] = [0.5f32.powi(shift - 20), 2f32.powi(20)].map(|x| beside(x, rng.i32(-4..=4)));
        pairs.push([y, x]);
    }
    check(Op::Atan2, &pairs);
}
