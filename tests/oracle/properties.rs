//! Seeded properties. A failure shrinks to small operands.

use floatfold::{Controls, Denorm, Mode, Op, Rounding, Scalar, Value, evaluate};
use proptest::{
    prelude::*,
    sample::{Index, select},
    test_runner::RngSeed,
};

use crate::compare::Instruction;

fn controls() -> impl Strategy<Value = Controls> {
    let mode = || select(Mode::all().collect::<Vec<_>>());
    (mode(), mode(), mode(), any::<[bool; 3]>()).prop_map(
        |(f16, f32, f64, [no_signed_wrap, no_unsigned_wrap, saturate])| Controls {
            f16,
            f32,
            f64,
            no_signed_wrap,
            no_unsigned_wrap,
            saturate,
        },
    )
}

fn float_type() -> impl Strategy<Value = Scalar> {
    select(&[Scalar::F16, Scalar::F32, Scalar::F64][..])
}

/// The evaluators' result for scalars of one type.
fn scalar(op: Op, ty: Scalar, operands: &[u64], controls: Controls) -> u64 {
    let operands: Vec<_> = operands.iter().map(|&bits| Value::from_bits(ty, bits)).collect();
    evaluate(op, &operands, None, controls).unwrap()[0].component(0).unwrap()
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 4000,
        rng_seed: RngSeed::Fixed(754),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn any_instruction_on_any_bits_agrees_with_the_oracle(
        op in select(Op::ALL),
        signature: Index,
        controls in controls(),
        bits: [u64; 32],
    ) {
        let signatures = op.signatures();
        let (signature, mut bits) = (signature.get(&signatures), bits.into_iter().cycle());
        let operands = signature.operands.iter().map(|&ty| Value::from_fn(ty, |_| Ok(bits.next().unwrap())));
        let checked = Instruction { op, to: signature.results[0], controls }.check(&[operands.collect()]);
        prop_assert_eq!(checked, Ok(()));
    }

    #[test]
    fn the_four_directions_give_one_float_or_two_neighbours(
        (op, arity) in select(&[(Op::FAdd, 2), (Op::FMul, 2), (Op::FDiv, 2), (Op::FmaKHR, 3), (Op::Sqrt, 1)][..]),
        ty in float_type(),
        bits: [u64; 3],
    ) {
        let [nearest, inward, up, down] =
            Rounding::ALL.map(|rounding| scalar(op, ty, &bits[..arity], Controls::uniform(rounding, Denorm::Preserve)));
        let [nearest, inward, up, down] = [nearest, inward, up, down].map(|x| x & ty.mask() >> 1);
        prop_assert!(up.abs_diff(down) <= 1);
        prop_assert_eq!(inward, up.min(down));
        prop_assert!(nearest == up || nearest == down);
    }

    #[test]
    fn commutative_opcodes_give_the_same_bits_in_either_order(
        op in select(&[Op::FAdd, Op::FMul, Op::FMin, Op::FMax, Op::NMin, Op::NMax][..]),
        ty in float_type(),
        controls in controls(),
        a: u64,
        b: u64,
    ) {
        prop_assert_eq!(scalar(op, ty, &[a, b], controls), scalar(op, ty, &[b, a], controls));
    }
}
