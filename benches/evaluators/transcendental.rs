//! The transcendental functions beside MPFR at the same precision, which reuses its one variable.

use std::hint::black_box;

use floatfold::{Controls, Denorm, Level, Op, Rounding, ShortFloat, f16, typed};
use rug::float::Round;
use rug::ops::PowAssignRound;
use rug::{Assign, Float};

use crate::measure::{COUNT, Data, fastest, per_call, per_lane, rows, summarise};

/// Ordinary operands, moved into the function's domain.
fn operands<H: ShortFloat>(op: Op, seed: u64) -> Vec<H> {
    let in_domain = |x: f64| match op {
        Op::Asin | Op::Acos | Op::Atanh => x / 16.5,
        Op::Acosh => 1.0 + x.abs(),
        Op::Log | Op::Log2 => x.abs(),
        Op::Pow if seed == 0 => x.abs(),
        _ => x,
    };
    let wide = Data::Ordinary.floats::<f64>(seed, false);
    wide.into_iter().map(|x| typed::f_convert(in_domain(x), Controls::default())).collect()
}

/// For each direction, the times of MPFR, of the typed call and of the batch path.
fn times<H: ShortFloat, R>(
    op: Op,
    ours: impl Fn(H, H, Controls) -> R,
    mpfr: impl Fn(&mut Float, &Float, Round),
) -> [[f64; 3]; 4] {
    let columns: Vec<_> =
        (0..op.signatures()[0].operands.len() as u64).map(|seed| operands::<H>(op, seed)).collect();
    let operands = rows(&columns);
    let exact = |x: H| Float::with_val(H::PRECISION, typed::f_convert::<H, f64>(x, Controls::default()));
    let sample: Vec<_> = operands[..COUNT / 16].iter().map(|&[a, b, _]| (exact(a), exact(b))).collect();
    let mut result = Float::new(H::PRECISION);
    Rounding::ALL.map(|rounding| {
        let controls = black_box(Controls::uniform(rounding, Denorm::Preserve));
        let round = [Round::Nearest, Round::Zero, Round::Up, Round::Down][rounding as usize];
        let theirs = fastest(sample.len(), || {
            for (a, b) in &sample {
                result.assign(a);
                mpfr(&mut result, b, round);
            }
        });
        [
            theirs,
            per_call(&operands, |[a, b, _]| ours(a, b, controls)),
            per_lane::<H, H>(op, &columns, controls, Level::default()),
        ]
    })
}

fn width<H: ShortFloat>() {
    macro_rules! unary {
        ($($op:ident $ours:ident $mpfr:ident),*) => {
            vec![$({
                let ours = |x, _, controls| typed::$ours(x, controls);
                (Op::$op, times::<H, _>(Op::$op, ours, |x, _, round| _ = x.$mpfr(round)))
            }),*]
        };
    }
    let mut table = unary!(
        Sin sin sin_round, Cos cos cos_round, Tan tan tan_round, Asin asin asin_round, Acos acos acos_round,
        Atan atan atan_round, Sinh sinh sinh_round, Cosh cosh cosh_round, Tanh tanh tanh_round,
        Asinh asinh asinh_round, Acosh acosh acosh_round, Atanh atanh atanh_round, Exp exp exp_round,
        Exp2 exp2 exp2_round, Log log ln_round, Log2 log2 log2_round
    );
    table
        .push((Op::Atan2, times::<H, _>(Op::Atan2, typed::atan2, |y, x, round| _ = y.atan2_round(x, round))));
    table.push((Op::Pow, times::<H, _>(Op::Pow, typed::pow, |x, y, round| _ = x.pow_assign_round(y, round))));

    println!(
        "{:<12}{:>8}{:>8}{:>8}  least ratio in any direction: scalar, batch",
        "ns, rte", "MPFR", "scalar", "batch"
    );
    let ratios = |times: &[[f64; 3]; 4], path: usize| times.map(|mode| mode[0] / mode[path]);
    for (op, times) in &table {
        let [mpfr, scalar, batch] = times[0];
        let [least_scalar, least_batch] =
            [1, 2].map(|path| ratios(times, path).into_iter().fold(f64::INFINITY, f64::min));
        println!(
            "{op:<6}{:<6}{mpfr:>8.0}{scalar:>8.2}{batch:>8.2}{least_scalar:>8.0}x{least_batch:>8.0}x",
            H::TYPE
        );
    }
    for (path, name) in [(1, "scalar"), (2, "batch")] {
        let all = Vec::from_iter(table.iter().flat_map(|(_, times)| ratios(times, path)));
        summarise(&format!("{} {name} against MPFR", H::TYPE), &all);
    }
}

pub fn run() {
    width::<f16>();
    width::<f32>();
}
