//! bfloat16, float8, the microscaling types, the mixed dot products and long vectors.

use floatfold::Value;
use floatfold::allowed::Verdict::{self, *};

use crate::cases::{in_batch, read};

/// An instruction, and results with the verdict that the specifications give each.
const CASES: &[(&str, &[(&str, Verdict)])] = &[
    // No rounding mode binds, so either neighbour will do.
    ("FConvert f32 1.001 to=bf16 rtz", &[("0x3f80", Allowed), ("0x3f81", Allowed), ("0x3f82", Rejected)]),
    ("FConvert f32 1 to=bf16", &[("0x3f80", Allowed), ("0x3f81", Rejected), ("0x3f7f", Rejected)]),
    (
        "ConvertUToF u64 0x8000000000000001 to=bf16",
        &[("0x5f00", Allowed), ("0x5f01", Allowed), ("0x5eff", Rejected)],
    ),
    (
        "FConvert bf16 0x1.02p-20 to=f16 rte",
        &[("0x0010", Allowed), ("0x0011", Allowed), ("0x0012", Rejected)],
    ),
    ("FConvert f32 3.4e38 to=bf16 strict", &[("0x7f7f", Allowed), ("inf", Allowed), ("nan", Rejected)]),
    // Subnormals may flush whatever is declared, but not on the way from a float8 to f16.
    ("FConvert f32 0x1p-8 to=f8e4m3 keep", &[("0x02", Allowed), ("0", Allowed), ("0x01", Rejected)]),
    ("FConvert f8e4m3 0x01 to=f32 keep", &[("0x1p-9", Allowed), ("0", Allowed)]),
    ("FConvert f8e4m3 0x01 to=f16", &[("0x1p-9", Allowed), ("0", Rejected)]),
    ("FConvert f8e5m2 0x01 to=f16", &[("0x0100", Allowed), ("0", Rejected)]),
    ("FConvert f8e5m2 0x01 to=f16 flush", &[("0x0100", Allowed), ("0", Allowed)]),
    ("FConvert bf16 0x0001 to=f32 flush", &[("0", Allowed), ("0x00010000", Rejected)]),
    // Overflow.
    ("FConvert f32 450 to=f8e4m3 szinp", &[("448", Allowed), ("nan", Allowed), ("416", Rejected)]),
    (
        "FConvert f32 1000 to=f8e4m3 szinp",
        &[("nan", Allowed), ("-nan", Allowed), ("448", Undecided), ("416", Rejected)],
    ),
    ("FConvert f32 inf to=f8e4m3 szinp", &[("nan", Allowed), ("448", Rejected)]),
    ("FConvert f32 1000 to=f8e4m3", &[("nan", Unconstrained), ("1", Deviation)]),
    ("FConvert f32 -1000 to=f8e4m3 saturate", &[("-448", Allowed), ("nan", Rejected), ("448", Rejected)]),
    ("FConvert f32 -inf to=f8e5m2 saturate szinp", &[("-57344", Allowed), ("-inf", Rejected)]),
    ("FConvert f32 nan to=f8e5m2 saturate szinp", &[("nan", Allowed), ("57344", Rejected)]),
    ("ConvertSToF i32 -100000 to=f8e5m2 strict", &[("-inf", Allowed), ("inf", Rejected)]),
    // Decoding.
    ("FConvert f4e2m1 -6 to=f32", &[("-6", Allowed), ("6", Rejected)]),
    ("FConvert f8e8m0 0x80 to=f32", &[("2", Allowed), ("-0", Rejected)]),
    ("FConvert mxint8 0x81 to=f32", &[("-1.984375", Allowed), ("-2", Rejected)]),
    ("FConvert mxint8 0x80 to=f32", &[("-2", Unconstrained), ("nan", Unconstrained)]),
    ("BitcastExtractEXT u8 0x80 4 to=f4e2m1 strict", &[("0x8", Allowed), ("0x0", Rejected)]),
    // The exact sum is 259. SPIR-V lets the steps round to bfloat16, and Vulkan does not.
    (
        "Dot bf16 256,1,1,1 1,1,1,1",
        &[("258", Allowed), ("260", Allowed), ("256", Undecided), ("262", Undecided), ("280", Rejected)],
    ),
    ("FDot2MixAcc32VALVE f16 1,2 3,4 5 cts", &[("16", Allowed), ("17", Undecided)]),
    // Adding the ones first is exact, and adding them last loses all of them.
    (
        "Dot f16 2048,1,1,1,1,1,1,1,1 1,1,1,1,1,1,1,1,1 rte",
        &[("2048", Allowed), ("2056", Allowed), ("2200", Rejected)],
    ),
];

#[test]
fn verdicts_follow_the_specifications() {
    for (instruction, results) in CASES {
        let (mut judge, operands) = read(instruction);
        for &(text, expected) in *results {
            let result = vec![Value::parse(text, judge.signature().results[0]).unwrap()];
            let allowed = judge.allowed(&operands);
            assert_eq!(
                judge.verdict(&operands, &result),
                expected,
                "{instruction} giving {text}: {}",
                allowed[0]
            );
            assert_eq!(
                in_batch(&mut judge, &[[operands.clone(), result]]),
                [expected],
                "{instruction} giving {text}"
            );
        }
    }
}

/// No order of a long sum's terms may be rejected.
#[test]
fn a_long_sum_may_be_taken_in_any_order() {
    use floatfold::{Controls, f16, typed};
    let (judge, _) = read(&format!("Dot f16 {0} {0} rte keep", ["1"; 12].join(",")));
    let mut rng = fastrand::Rng::with_seed(3);
    for _ in 0..500 {
        let mut terms = [(); 12].map(|()| f16::from_f32((rng.f32() - 0.5) * (rng.u8(..8) as f32).exp2()));
        let operands = [terms, [f16::ONE; 12]].map(Value::from);
        rng.shuffle(&mut terms);
        let sum = typed::dot(terms, [f16::ONE; 12], Controls::default());
        assert_ne!(judge.verdict(&operands, &[sum.into()]), Rejected, "{terms:?}");
    }
}
