//! Add, multiply, divide, fused multiply-add, square root and narrowing.
//!
//! SoftFloat is called bare, with its rounding mode set once outside the loop. Our functions get
//! their controls as a value that the compiler cannot see through.

use std::hint::black_box;

use floatfold::{
    Controls, Denorm, Element, Evaluator, Level, Op, Rounding, Scalar, Type, Value, evaluate, f16, typed,
};
use rustc_apfloat::ieee::{Double, Half, Single};
use rustc_apfloat::{Float as _, FloatConvert, Round};
use softfloat_sys as soft;

use crate::measure::{Data, per_call, per_lane, rows, summarise};

/// One operation on one width, under one mode, on one kind of operands.
struct Cell {
    name: String,
    /// The operands' type.
    width: Scalar,
    ours: Vec<f64>,
    softfloat: f64,
    apfloat: Option<f64>,
}

/// Sets SoftFloat's rounding mode for this thread.
pub fn set_softfloat_rounding(rounding: Rounding) {
    let modes = [
        soft::softfloat_round_near_even,
        soft::softfloat_round_minMag,
        soft::softfloat_round_max,
        soft::softfloat_round_min,
    ];
    // SAFETY: this writes a thread-local byte.
    unsafe { soft::softfloat_roundingMode_write_helper(modes[rounding as usize]) }
}

/// The ways to evaluate one scalar, in the order of a cell's times.
const CALLS: [&str; 3] = ["typed", "evaluate", "Evaluator"];

/// `evaluate` with the building of its operands and the reading of its result, and then an `Evaluator`.
/// The compiler knows neither the opcode nor the types.
fn dynamic<A: Element, const N: usize>(
    op: Op,
    to: Scalar,
    operands: &[[A; 3]],
    controls: Controls,
) -> [f64; 2] {
    let (op, from, to) = black_box((op, A::TYPE, (op == Op::FConvert).then_some(Type::from(to))));
    let evaluator = black_box(Evaluator::new(op, &[from.into(); N], to, controls).unwrap());
    [
        per_call(operands, |each| {
            let operands: [_; N] = std::array::from_fn(|index| Value::from_bits(from, each[index].word()));
            evaluate(op, &operands, to, controls).unwrap()[0].component(0).unwrap()
        }),
        per_call(operands, |each| {
            let mut result = [0];
            evaluator.run(&each.map(A::word)[..N], &mut result).unwrap();
            result[0]
        }),
    ]
}

/// Times every operation. With `levels`, ours is the batch path on each, and otherwise each of [`CALLS`].
fn cells(data: Data, rounding: Rounding, levels: Option<&[Level]>) -> Vec<Cell> {
    let controls = black_box(Controls::uniform(rounding, Denorm::Preserve));
    let round = if rounding == Rounding::Rte { Round::NearestTiesToEven } else { Round::TowardZero };
    set_softfloat_rounding(rounding);
    let mut cells = Vec::new();

    macro_rules! cell {
        ($op:ident, $from:ty => $to:ty, $soft_type:ident, $ap_type:ty, [$($x:ident),*]:
         $ours:expr, $soft:ident, $ap:expr) => {{
            let seeds = 0..[$(stringify!($x)),*].len() as u64;
            let columns = Vec::from_iter(seeds.map(|seed| data.floats::<$from>(seed, Op::$op == Op::Sqrt)));
            let operands = rows(&columns);
            let in_batch = |&level| per_lane::<$from, $to>(Op::$op, &columns, controls, level);
            let ours = match levels {
                Some(levels) => levels.iter().map(in_batch).collect(),
                None => {
                    const ARITY: usize = [$(stringify!($x)),*].len();
                    let typed = per_call(&operands, |[$($x,)* ..]| -> $to { $ours($($x,)* controls) });
                    [&[typed][..], &dynamic::<$from, ARITY>(Op::$op, <$to>::TYPE, &operands, controls)].concat()
                }
            };
            let softfloat = per_call(&operands, |[$($x,)* ..]| {
                // SAFETY: SoftFloat's functions take and give plain values.
                unsafe { soft::$soft($(soft::$soft_type { v: $x.raw() }),*) }
            });
            let apfloat = $ap.map(|call: ApfloatCall<$ap_type>| {
                per_call(&operands, |each| call(each.map(|x| <$ap_type>::from_bits(x.word().into())), round))
            });
            let (from, to) = (<$from>::TYPE, <$to>::TYPE);
            let types = if from == to { from.to_string() } else { format!("{from} to {to}") };
            let name = format!("{} {types} {rounding}, {}", Op::$op, data.name());
            cells.push(Cell { name, width: from, ours, softfloat, apfloat });
        }};
    }
    macro_rules! width {
        ($ty:ty, $soft:ident, $ap:ty: $add:ident, $mul:ident, $div:ident, $fma:ident, $sqrt:ident) => {
            cell!(FAdd, $ty => $ty, $soft, $ap, [a, b]: typed::f_add, $add,
                apfloat::<$ap>(|[a, b, _], round| a.add_r(b, round).value.to_bits()));
            cell!(FMul, $ty => $ty, $soft, $ap, [a, b]: typed::f_mul, $mul,
                apfloat::<$ap>(|[a, b, _], round| a.mul_r(b, round).value.to_bits()));
            cell!(FDiv, $ty => $ty, $soft, $ap, [a, b]: typed::f_div, $div,
                apfloat::<$ap>(|[a, b, _], round| a.div_r(b, round).value.to_bits()));
            cell!(Fma, $ty => $ty, $soft, $ap, [a, b, c]: typed::fma, $fma,
                apfloat::<$ap>(|[a, b, c], round| a.mul_add_r(b, c, round).value.to_bits()));
            cell!(Sqrt, $ty => $ty, $soft, $ap, [a]: typed::sqrt, $sqrt, None);
        };
    }
    width!(f16, float16_t, Half: f16_add, f16_mul, f16_div, f16_mulAdd, f16_sqrt);
    width!(f32, float32_t, Single: f32_add, f32_mul, f32_div, f32_mulAdd, f32_sqrt);
    width!(f64, float64_t, Double: f64_add, f64_mul, f64_div, f64_mulAdd, f64_sqrt);
    cell!(FConvert, f32 => f16, float32_t, Single, [a]: typed::f_convert, f32_to_f16,
        apfloat(narrow::<Single, Half>));
    cell!(FConvert, f64 => f16, float64_t, Double, [a]: typed::f_convert, f64_to_f16,
        apfloat(narrow::<Double, Half>));
    cell!(FConvert, f64 => f32, float64_t, Double, [a]: typed::f_convert, f64_to_f32,
        apfloat(narrow::<Double, Single>));
    cells
}

type ApfloatCall<T> = fn([T; 3], Round) -> u128;

fn apfloat<T>(call: ApfloatCall<T>) -> Option<ApfloatCall<T>> {
    Some(call)
}

fn narrow<A: FloatConvert<B>, B: rustc_apfloat::Float>([a, ..]: [A; 3], round: Round) -> u128 {
    a.convert_r(round, &mut false).value.to_bits()
}

fn print(headings: &[String], cells: &[Cell]) {
    let ours: String = headings.iter().map(|heading| format!("{heading:>10} {:>7}", "ratio")).collect();
    println!("{:<38}{:>10}{:>10}{ours}", "ns per operation", "SoftFloat", "apfloat");
    for Cell { name, ours, softfloat, apfloat, .. } in cells {
        let apfloat = apfloat.map_or("-".to_owned(), |time| format!("{time:.1}"));
        let ours: String =
            ours.iter().map(|time| format!("{time:>10.3} {:>6.1}x", softfloat / time)).collect();
        println!("{name:<38}{softfloat:>10.2}{apfloat:>10}{ours}");
    }
}

pub fn scalar(data: &[Data]) {
    let cases = data.iter().flat_map(|&data| [Rounding::Rte, Rounding::Rtz].map(|mode| (data, mode)));
    let cells: Vec<_> = cases.flat_map(|(data, rounding)| cells(data, rounding, None)).collect();
    print(&CALLS.map(String::from), &cells);
    for (index, call) in CALLS.iter().enumerate() {
        let ratios = cells.iter().map(|cell| cell.softfloat / cell.ours[index]);
        summarise(&format!("{call} against SoftFloat"), &Vec::from_iter(ratios));
    }
    summarise(
        "typed against apfloat",
        &Vec::from_iter(cells.iter().filter_map(|cell| Some(cell.apfloat? / cell.ours[0]))),
    );
}

pub fn batch(data: Data) {
    let levels: Vec<_> = Level::available().collect();
    let each = |rounding| cells(data, rounding, Some(&levels));
    let cells: Vec<_> = [Rounding::Rte, Rounding::Rtz].into_iter().flat_map(each).collect();
    print(&Vec::from_iter(levels.iter().map(Level::to_string)), &cells);
    for (index, level) in levels.iter().enumerate() {
        for width in [Scalar::F16, Scalar::F32, Scalar::F64] {
            let ratios =
                cells.iter().filter(|cell| cell.width == width).map(|cell| cell.softfloat / cell.ours[index]);
            summarise(&format!("{width} operands on {level} against SoftFloat"), &Vec::from_iter(ratios));
        }
    }
}
