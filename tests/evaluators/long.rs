//! Vectors that are too long for a `Value`.

use floatfold::eval::{LongValue, evaluate_long};
use floatfold::{Component, Controls, Op, Scalar, TypeError, Undefined};

const LENGTH: u64 = 1024;

fn vector(scalar: Scalar, length: u64, component: impl Fn(u64) -> u64) -> LongValue {
    LongValue { scalar, components: (0..length).map(|index| Ok(component(index))).collect() }
}

fn run(op: Op, operands: &[&LongValue], to: Option<(Scalar, usize)>) -> Result<Vec<Component>, TypeError> {
    let operands = Vec::from_iter(operands.iter().copied().cloned());
    Ok(evaluate_long(op, &operands, to, Controls::default())?.swap_remove(0).components)
}

#[test]
fn arithmetic_reaches_every_component() {
    let (counting, zero) = (vector(Scalar::U16, LENGTH, |index| index), vector(Scalar::U32, 1, |_| 0));
    let squares = (LENGTH - 1) * LENGTH * (2 * LENGTH - 1) / 6;
    assert_eq!(run(Op::UDotAccSat, &[&counting, &counting, &zero], None), Ok(vec![Ok(squares)]));
    let quotients = run(Op::UDiv, &[&counting, &counting], None).unwrap();
    assert_eq!((quotients[0], &quotients[1..]), (Err(Undefined::DivisionByZero), &[Ok(1); 1023][..]));
    let twos = vector(Scalar::F32, LENGTH, |_| 2f32.to_bits().into());
    assert_eq!(run(Op::Length, &[&twos], None), Ok(vec![Ok(64f32.to_bits().into())]));
    let words = run(Op::Bitcast, &[&counting], Some((Scalar::U32, 512))).unwrap();
    assert_eq!(words[511], Ok(1023 << 16 | 1022));
}

#[test]
fn a_narrow_index_names_one_component() {
    let (counting, new) = (vector(Scalar::U16, LENGTH, |index| index), vector(Scalar::U16, 1, |_| 7));
    let replaced =
        run(Op::VectorInsertDynamic, &[&counting, &new, &vector(Scalar::U8, 1, |_| 3)], None).unwrap();
    assert_eq!([replaced[3], replaced[259]], [Ok(7), Ok(259)]);
    let selectors = vector(Scalar::U32, 3, |index| [2047, 2048, u64::MAX][index as usize]);
    let shuffled = run(Op::VectorShuffle, &[&counting, &counting, &selectors], None);
    assert_eq!(shuffled, Ok(vec![Ok(1023), Err(Undefined::IndexRange), Err(Undefined::Operand)]));
}

#[test]
fn wrong_lengths_are_refused() {
    let floats = |length| vector(Scalar::F32, length, |_| 0);
    for length in [0, 1 << 16] {
        assert_eq!(run(Op::FAbs, &[&floats(length)], None), Err(TypeError::Length(length as usize)));
    }
    for (op, lengths) in [(Op::FAdd, [100, 101]), (Op::Cross, [5, 5]), (Op::OuterProduct, [5, 2])] {
        let error = run(op, &lengths.map(floats).each_ref(), None).unwrap_err();
        assert!(matches!(error, TypeError::Mismatch { .. }), "{op}: {error}");
    }
}
