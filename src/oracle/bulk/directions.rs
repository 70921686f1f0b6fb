//! Opcodes whose four roundings come from one exact binary64 value, or from one estimate.

use std::sync::LazyLock;

use super::{Columns, Run};
use crate::{
    eval::Op,
    number::{Component, Denorm, Mode, Rounding, Undefined},
    oracle::{estimate::Directions, float::Float, format::Format},
};

const F16: Format = Format::F16;

/// The value of every f16.
static VALUES: LazyLock<Vec<f64>> =
    LazyLock::new(|| (0..1 << 16).map(|x| Float::plain(F16).value(x)).collect());

type Outcome = Result<Directions, Undefined>;

/// Returns false if `op` is not one of this module's.
pub(super) fn evaluate(op: Op, run: Run, outputs: &mut [Columns]) -> bool {
    let values = &VALUES[..];
    let value = |x: u16| values[usize::from(x)];
    match op {
        Op::FRem => fill(run, outputs, true, |x, y| Ok(F16.round(remainder(value(x), value(y))?))),
        Op::FMod => fill(run, outputs, true, |x, y| Ok(F16.round(modulo(value(x), value(y))?))),
        Op::Ldexp => {
            fill(run, outputs, false, |x, exponent| Ok(F16.round(ldexp(value(x), exponent as i16)?)))
        }
        Op::Pow => fill(run, outputs, true, |x, y| match [value(x), value(y)] {
            [x, y] if x < 0.0 || x == 0.0 && y <= 0.0 => Err(Undefined::PowDomain),
            [1.0, _] | [_, 0.0] => Ok(F16.round(1.0)),
            values => estimated(Float::pow, [x, y], values, f64::powf),
        }),
        Op::Atan2 => fill(run, outputs, true, |y, x| match [value(y), value(x)] {
            [0.0, 0.0] => Err(Undefined::AngleOfOrigin),
            values => estimated(Float::atan2, [y, x], values, f64::atan2),
        }),
        _ => return false,
    }
    true
}

#[inline]
fn remainder(x: f64, y: f64) -> Result<f64, Undefined> {
    // Every finite f16 is a whole number of these.
    const UNIT: f64 = 1.0 / (1 << 24) as f64;
    if y == 0.0 {
        Err(Undefined::RemainderByZero)
    } else if !x.is_finite() || y.is_nan() {
        Ok(f64::NAN)
    } else if x.abs() < y.abs() {
        Ok(x)
    } else {
        Ok((((x / UNIT) as i64 % (y / UNIT) as i64) as f64 * UNIT).copysign(x))
    }
}

#[inline]
fn modulo(x: f64, y: f64) -> Result<f64, Undefined> {
    let remainder = remainder(x, y)?;
    let crosses = remainder != 0.0 && (remainder < 0.0) != (y < 0.0);
    Ok(if crosses { remainder + y } else { remainder.copysign(y) })
}

#[inline]
fn ldexp(x: f64, exponent: i16) -> Result<f64, Undefined> {
    let product = x * f64::from_bits(((1023 + exponent.clamp(-100, 100)) as u64) << 52);
    let too_large = exponent > 16 || (x.is_finite() && product.abs() >= 65536.0);
    if too_large { Err(Undefined::ExponentRange) } else { Ok(product) }
}

/// The C library's estimate where it decides the result, and MPFR elsewhere.
#[inline]
fn estimated(
    exact: fn(Float, u64, u64) -> Component,
    [a, b]: [u16; 2],
    values: [f64; 2],
    estimate: impl Fn(f64, f64) -> f64,
) -> Outcome {
    // Only with a zero or infinite operand is an estimate of zero or infinity exact, and then it always is.
    let special = values.iter().any(|&x| x == 0.0 || x.is_infinite());
    let estimate = estimate(values[0], values[1]);
    if special && (estimate == 0.0 || estimate.is_infinite()) {
        return Ok(F16.round(estimate));
    }
    if let Some(directions) = F16.settle(estimate) {
        return Ok(directions);
    }
    let float = |rounding| Float { format: F16, mode: Mode { rounding, denorm: Denorm::Preserve } };
    let [rte, rtz, rtp, rtn] = Rounding::ALL.map(|rounding| exact(float(rounding), a.into(), b.into()));
    Ok([rte?, rtz?, rtp?, rtn?])
}

/// A flushed result is the kept result of the flushed operands, flushed.
fn fill(run: Run, outputs: &mut [Columns], second_is_float: bool, lane: impl Fn(u16, u16) -> Outcome) {
    let flush = |x: u16| F16.flush(x.into(), Denorm::Flush) as u16;
    let mut columns = Rounding::ALL.map(|_| vec![0; run.length]);
    let mut undefined = vec![0; run.length];
    let kept = |index| (run.high, run.low(index));
    let flushed =
        |index| (flush(run.high), if second_is_float { flush(run.low(index)) } else { run.low(index) });
    for denorm in Denorm::ALL {
        for (index, code) in undefined.iter_mut().enumerate() {
            let operands = if denorm == Denorm::Flush { flushed(index) } else { kept(index) };
            if denorm == Denorm::Flush && operands == kept(index) {
                continue;
            }
            let outcome = lane(operands.0, operands.1);
            *code = outcome.err().map_or(0, |reason| reason as u8);
            for (column, bits) in columns.iter_mut().zip(outcome.unwrap_or_default()) {
                column[index] = bits as u16;
            }
        }
        if denorm == Denorm::Flush {
            columns.iter_mut().flatten().for_each(|x| *x = flush(*x));
        }
        for output in outputs.iter_mut().filter(|output| output.controls.f16.denorm == denorm) {
            output.set_halves(&columns[output.controls.f16.rounding as usize]);
            output.undefined.copy_from_slice(&undefined);
        }
    }
}
