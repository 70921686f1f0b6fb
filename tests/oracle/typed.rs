//! The typed functions over float vectors and matrices, which have code of their own.

use floatfold::*;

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
    let expected = oracle::evaluate(op, operands, found.ok().map(|found| found.ty()), controls)[0];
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

#[test]
fn long_vectors_and_narrow_formats_agree_with_the_oracle() {
    fn any<E: Element, const N: usize>(random: &mut fastrand::Rng) -> [E; N] {
        [(); N].map(|()| E::from_word(random.u64(..)))
    }
    let random = &mut fastrand::Rng::with_seed(6);
    for controls in Mode::all().map(Controls::from).cycle().take(2000) {
        let controls = Controls { saturate: random.bool(), ..controls };
        let (long, [x], [scale]) =
            (floats::<f32, 11>(random), floats::<f32, 1>(random), any::<f8e8m0, 1>(random));
        let ([a, b], [c]) = ([(); 2].map(|()| any::<bf16, 2>(random)), any::<bf16, 1>(random));
        let (d, e) = (any::<f8e4m3, 4>(random), any::<f8e5m2, 4>(random));
        let (word, offset) = (random.u32(..), random.u8(..32));
        let check = |op, operands: &[Value], found: Value| agrees(op, operands, controls, Ok(found));
        check(Op::Normalize, &[long.into()], typed::normalize(long, controls).into());
        check(Op::FConvert, &[(x * 300.0).into()], typed::f_convert::<_, f8e4m3>(x * 300.0, controls).into());
        check(Op::FConvert, &[scale.into()], typed::f_convert::<_, bf16>(scale, controls).into());
        check(Op::Dot, &[a.into(), b.into()], typed::dot_bf16(a, b).into());
        let sum = typed::f_dot2_mix_acc16_valve_bf16(a, b, c);
        check(Op::FDot2MixAcc16VALVE, &[a.into(), b.into(), c.into()], sum.into());
        let sum = typed::f_dot2_mix_acc32_valve(a, b, x, controls);
        check(Op::FDot2MixAcc32VALVE, &[a.into(), b.into(), x.into()], sum.into());
        let sum = typed::f_dot4_mix_acc32_valve(d, e, x, controls);
        check(Op::FDot4MixAcc32VALVE, &[d.into(), e.into(), x.into()], sum.into());
        let expected = oracle::evaluate(
            Op::BitcastExtractEXT,
            &[word.into(), offset.into()],
            Some(Scalar::F6E3M2.into()),
            controls,
        );
        assert_eq!(
            typed::bitcast_extract_ext::<_, _, f6e3m2>(word, offset).map(Element::word),
            expected[0].component(0)
        );
    }
}
