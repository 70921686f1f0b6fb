//! Bare SoftFloat loops, with the rounding mode set once and both denorm modes from one call.

use std::sync::LazyLock;

use softfloat_sys::{self as sys, float16_t, float32_t};

use super::{Columns, Run};
use crate::{
    eval::Op,
    number::{Denorm, Mode, Rounding},
    oracle::{float::Float, format::Format},
};

/// An f16 as it stands under each of [`Denorm::ALL`].
type Both = [u16; 2];

#[inline]
fn both(x: u16) -> Both {
    Denorm::ALL.map(|denorm| Format::F16.flush(x.into(), denorm) as u16)
}

/// One operation. It runs a second time only if flushing has changed an operand.
#[inline]
fn step(function: unsafe extern "C" fn(float16_t, float16_t) -> float16_t, a: Both, b: Both) -> Both {
    // SAFETY: SoftFloat's arithmetic takes any bits, and touches only its own thread-local state.
    let call = |i: usize| unsafe { function(float16_t { v: a[i] }, float16_t { v: b[i] }) }.v;
    let kept = call(0);
    [kept, both(if a[0] == a[1] && b[0] == b[1] { kept } else { call(1) })[1]]
}

fn narrow(x: u32) -> Both {
    // SAFETY: as in `step`.
    let call = |v| unsafe { sys::f32_to_f16(float32_t { v }) }.v;
    let (kept, flushed) = (call(x), Format::F32.flush(x.into(), Denorm::Flush) as u32);
    [kept, both(if flushed == x { kept } else { call(flushed) })[1]]
}

/// `function` of every f16, for each direction and under both denorm modes.
fn tabulate(function: fn(Float, u64) -> u64) -> [Vec<Both>; 4] {
    Rounding::ALL.map(|rounding| {
        let floats = Denorm::ALL.map(|denorm| Float { format: Format::F16, mode: Mode { rounding, denorm } });
        (0..1 << 16).map(|x| floats.map(|float| function(float, x) as u16)).collect()
    })
}

static LENGTH: LazyLock<[Vec<Both>; 4]> = LazyLock::new(|| tabulate(|f, x| f.sqrt(f.mul(x, x))));
static TWICE: LazyLock<[Vec<Both>; 4]> = LazyLock::new(|| tabulate(|f, x| f.mul(f.integer(2), x)));

#[inline]
fn look_up(table: &[Both], x: Both) -> Both {
    [table[usize::from(x[0])][0], table[usize::from(x[1])][1]]
}

/// Returns false if `op` is not one of this module's.
pub(super) fn evaluate(op: Op, run: Run, outputs: &mut [Columns]) -> bool {
    let a = both(run.high);
    match op {
        Op::FAdd => fill(run, outputs, |_, b| step(sys::f16_add, a, both(b))),
        Op::FSub => fill(run, outputs, |_, b| step(sys::f16_sub, a, both(b))),
        Op::FMul => fill(run, outputs, |_, b| step(sys::f16_mul, a, both(b))),
        Op::FDiv => fill(run, outputs, |_, b| step(sys::f16_div, a, both(b))),
        Op::FConvert => fill(run, outputs, |_, low| narrow(u32::from(run.high) << 16 | u32::from(low))),
        Op::Distance => {
            let length = &*LENGTH;
            fill(run, outputs, |rounding, b| {
                look_up(&length[rounding as usize], step(sys::f16_sub, a, both(b)))
            });
        }
        Op::Reflect => {
            let twice = &*TWICE;
            fill(run, outputs, |rounding, normal| {
                let normal = both(normal);
                let scale = look_up(&twice[rounding as usize], step(sys::f16_mul, normal, a));
                step(sys::f16_sub, a, step(sys::f16_mul, scale, normal))
            });
        }
        _ => return false,
    }
    true
}

fn fill(run: Run, outputs: &mut [Columns], lane: impl Fn(Rounding, u16) -> Both) {
    let mut columns = Denorm::ALL.map(|_| vec![0; run.length]);
    for rounding in Rounding::ALL {
        let mut wanted =
            outputs.iter_mut().filter(|output| output.controls.f16.rounding == rounding).peekable();
        if wanted.peek().is_none() {
            continue;
        }
        let code = match rounding {
            Rounding::Rte => sys::softfloat_round_near_even,
            Rounding::Rtz => sys::softfloat_round_minMag,
            Rounding::Rtp => sys::softfloat_round_max,
            Rounding::Rtn => sys::softfloat_round_min,
        };
        // SAFETY: it stores one of SoftFloat's own mode numbers in a thread-local variable.
        unsafe { sys::softfloat_roundingMode_write_helper(code) };
        let [kept, flushed] = &mut columns;
        for (index, (kept, flushed)) in kept.iter_mut().zip(flushed).enumerate() {
            [*kept, *flushed] = lane(rounding, run.low(index));
        }
        for x in columns.iter_mut().flatten() {
            *x = Format::F16.canonical((*x).into()) as u16;
        }
        wanted.for_each(|output| output.set_halves(&columns[output.controls.f16.denorm as usize]));
    }
}
