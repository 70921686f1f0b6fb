//! The typed functions over float vectors and matrices, which have code of their own.

use floatfold::{Controls, Float, Mode, Op, Undefined, Value, f16, oracle, typed};

/// Random bits, numbers near 1, zeros and subnormals.
fn floats<F: Float, const N: usize>(random: &mut fastrand::Rng) -> [F; N] {
    let one = F::INFINITY_BITS >> 1 & F::INFINITY_BITS;
    let small = F::SIGN_BIT | (F::LEAST_NORMAL_BITS - 1);
    [(); N].map(|()| match random.u8(..16) {
        0 => F::from_word(random.u64(..)),
        1 => F::from_word(random.u64(..) & small),
        2 => F::from_word(random.u64(..) & F::SIGN_BIT),
        _ => F::from_word(random.u64(..) & small | one),
    })
}

#[track_caller]
fn agrees(op: Op, operands: &[Value], controls: Controls, found: Result<Value, Undefined>) {
    let expected = oracle::evaluate(op, operands, None, controls)[0];
    assert_eq!(found, expected.bits().map(|_| expected), "{op} {operands:?} {controls:?}");
}

fn check<F: Float + Into<Value>, const N: usize, const M: usize>(random: &mut fastrand::Rng) {
    for controls in Mode::all().map(Controls::from).cycle().take(400) {
        macro_rules! each {
            ($($op:ident: $function:ident($($operand:ident),*);)*) => {$(
                let found = typed::$function($($operand,)* controls).into();
                agrees(Op::$op, &[$($operand.into()),*], controls, Ok(found));
            )*};
        }
        let [a, b, c] = [(); 3].map(|()| floats::<F, N>(random));
        let ([s], other, [left, right]) =
            (floats::<F, 1>(random), floats::<F, M>(random), [(); 2].map(|()| floats::<F, 3>(random)));
        let (matrix, square) =
            ([(); M].map(|()| floats::<F, N>(random)), [(); N].map(|()| floats::<F, N>(random)));
        each! {
            VectorTimesScalar: vector_times_scalar(a, s);
            MatrixTimesScalar: matrix_times_scalar(matrix, s);
            Dot: dot(a, b);
            VectorTimesMatrix: vector_times_matrix(a, matrix);
            MatrixTimesVector: matrix_times_vector(matrix, other);
            MatrixTimesMatrix: matrix_times_matrix(square, matrix);
            OuterProduct: outer_product(a, other);
            Determinant: determinant(square);
            Length: length(a);
            Distance: distance(a, b);
            Normalize: normalize(a);
            Cross: cross(left, right);
            FaceForward: face_forward(a, b, c);
            Reflect: reflect(a, b);
            Refract: refract(a, b, s);
        }
        for square in [square, [a; N]] {
            let inverse = typed::matrix_inverse(square, controls).map(Value::from);
            agrees(Op::MatrixInverse, &[square.into()], controls, inverse);
        }
    }
}

#[test]
fn each_agrees_with_the_oracle() {
    let mut random = fastrand::Rng::with_seed(5);
    check::<f16, 2, 3>(&mut random);
    check::<f32, 4, 2>(&mut random);
    check::<f64, 3, 4>(&mut random);
}
