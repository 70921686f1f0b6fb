//! The rows over float vectors and matrices, through `evaluate` and an `Evaluator` beside `typed`.

use std::hint::black_box;

use floatfold::{Controls, Denorm, Evaluator, Float, Op, Rounding, Value, evaluate, f16, typed};

use crate::measure::{Data, fastest};

const CASES: usize = 256;

/// Prints one row's times, and gives by how much `evaluate` exceeds twice the typed call.
fn compare<A: Copy, R>(
    op: Op,
    cases: &[A],
    values: fn(A) -> Vec<Value>,
    typed: impl Fn(A, Controls) -> R,
) -> f64 {
    let (op, controls) = black_box((op, Controls::uniform(Rounding::Rtz, Denorm::Preserve)));
    let operands = Vec::from_iter(cases.iter().copied().map(values));
    let words = |case: &Vec<Value>| Vec::from_iter(case.iter().flat_map(Value::components).flatten());
    let (words, types) =
        (Vec::from_iter(operands.iter().map(words)), Vec::from_iter(operands[0].iter().map(Value::ty)));
    let evaluator = Evaluator::new(op, &types, None, controls).unwrap();
    let mut results = vec![0; evaluator.word_counts()[1]];
    let [typed, dynamic, checked] = [
        fastest(CASES, || black_box(cases).iter().for_each(|&case| _ = black_box(typed(case, controls)))),
        fastest(CASES, || {
            operands.iter().for_each(|case| _ = black_box(&evaluate(op, case, None, controls)))
        }),
        fastest(CASES, || words.iter().for_each(|case| _ = black_box(evaluator.run(case, &mut results)))),
    ];
    println!("{typed:>10.1}{dynamic:>10.1}{checked:>10.1}{:>10.1}  {op} {}", dynamic - 2.0 * typed, types[0]);
    dynamic - 2.0 * typed
}

fn rows<F: Float + Into<Value>, const N: usize>() -> Vec<f64> {
    let mut floats = Data::Ordinary.floats::<F>(0, false).into_iter().cycle();
    let mut scalar = || floats.next().unwrap();
    let mut times = Vec::new();
    macro_rules! rows {
        ($($op:ident: $function:ident($($name:ident: $shape:ident),*);)*) => {$(
            let cases = Vec::from_iter((0..CASES).map(|_| ($(rows!(@ $shape),)*)));
            times.push(compare(Op::$op, &cases, |($($name,)*)| vec![$($name.into()),*], |($($name,)*), controls| {
                typed::$function($($name,)* controls)
            }));
        )*};
        (@ scalar) => { scalar() };
        (@ triple) => { [(); 3].map(|()| scalar()) };
        (@ vector) => { [(); N].map(|()| scalar()) };
        (@ matrix) => { [(); N].map(|()| rows!(@ vector)) };
    }
    rows! {
        VectorTimesScalar: vector_times_scalar(v: vector, s: scalar);
        MatrixTimesScalar: matrix_times_scalar(m: matrix, s: scalar);
        Dot: dot(a: vector, b: vector);
        VectorTimesMatrix: vector_times_matrix(v: vector, m: matrix);
        MatrixTimesVector: matrix_times_vector(m: matrix, v: vector);
        MatrixTimesMatrix: matrix_times_matrix(a: matrix, b: matrix);
        OuterProduct: outer_product(a: vector, b: vector);
        Determinant: determinant(m: matrix);
        MatrixInverse: matrix_inverse(m: matrix);
        Length: length(x: vector);
        Distance: distance(a: vector, b: vector);
        Normalize: normalize(x: vector);
        Cross: cross(a: triple, b: triple);
        FaceForward: face_forward(n: vector, i: vector, r: vector);
        Reflect: reflect(i: vector, n: vector);
        Refract: refract(i: vector, n: vector, eta: scalar);
    }
    times
}

pub fn run() {
    println!("{:>10}{:>10}{:>10}{:>10}  ns, rtz", "typed", "evaluate", "Evaluator", "excess");
    let times = [rows::<f32, 4>(), rows::<f32, 2>(), rows::<f16, 3>(), rows::<f64, 4>()].concat();
    println!(
        "`evaluate` takes at most {:.1} ns more than twice `typed`",
        times.into_iter().fold(f64::MIN, f64::max)
    );
}
