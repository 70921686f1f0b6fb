//! The last accepted and first rejected value of each kind of bound.
//!
//! The expected sets follow from the specification's text. Their ends were worked out with exact
//! rationals and 400-bit arithmetic; those of inherited bounds by trying every float at every step.

use floatfold::allowed::Verdict;
use floatfold::{Scalar, Value};

use crate::cases::{in_batch, read};

/// The float after this one, or before it; for an integer the next or previous bits.
fn neighbour(ty: Scalar, bits: u64, upward: bool) -> u64 {
    let sign = if ty.is_float() { 1 << (ty.width() - 1) } else { 0 };
    match (bits & sign != 0, upward) {
        (true, true) if bits == sign => 0,
        (false, false) if bits == 0 && sign != 0 => sign,
        (true, true) | (false, false) => bits.wrapping_sub(1) & ty.mask(),
        _ => bits.wrapping_add(1) & ty.mask(),
    }
}

/// Each line is a case, `=>`, and the set of each part: `any`, or hexadecimal runs and `nan`.
fn assert_sets(table: &str) {
    for line in table.lines().map(str::trim).filter(|line| !line.is_empty()) {
        let (case, expected) = line.split_once(" => ").unwrap();
        let (mut judge, operands) = read(case);
        let sets = judge.allowed(&operands);
        let spelt = sets.iter().map(|set| {
            let hex = |bits| set.ty().hex(bits)[2..].to_owned();
            let runs = set.ranges().map(|run| match run.into_inner() {
                (first, last) if first == last => hex(first),
                (first, last) => format!("{}..{}", hex(first), hex(last)),
            });
            let words = Vec::from_iter(runs.chain(set.contains_nan().then(|| "nan".to_owned())));
            if set.freedom().is_some() { "any".to_owned() } else { words.join(" ") }
        });
        assert_eq!(Vec::from_iter(spelt).join("; "), expected, "{case}");

        let ([set], [ty]) = (&sets[..], &judge.signature().results.clone()[..]) else { continue };
        for (end, upward) in set.ranges().flat_map(|run| [(*run.start(), false), (*run.end(), true)]) {
            let beyond = neighbour(ty.scalar(), end, upward);
            let cases =
                [end, beyond].map(|bits| [operands.clone(), vec![Value::from_bits(ty.scalar(), bits)]]);
            let verdicts = cases.each_ref().map(|[operands, results]| judge.verdict(operands, results));
            assert!(matches!(verdicts[0], Verdict::Allowed | Verdict::Deviation), "{case}: {end:x}");
            assert!(
                verdicts[1] == Verdict::Rejected || set.contains(beyond),
                "{case}: {beyond:x} is {verdicts:?}"
            );
            assert_eq!(in_batch(&mut judge, &cases), verdicts, "{case}: {end:x} and {beyond:x}");
        }
    }
}

/// Each line is a case, `=>`, its result and the verdict.
fn assert_verdicts(table: &str) {
    for line in table.lines().map(str::trim).filter(|line| !line.is_empty()) {
        let (case, outcome) = line.split_once(" => ").unwrap();
        let ((mut judge, operands), (result, expected)) = (read(case), outcome.split_once(' ').unwrap());
        let results = vec![Value::parse(result, judge.signature().results[0]).unwrap()];
        assert_eq!(format!("{:?}", judge.verdict(&operands, &results)), expected, "{line}");
        assert_eq!(format!("{:?}", in_batch(&mut judge, &[[operands, results]])[0]), expected, "{line}");
    }
}

#[test]
fn exact_and_correctly_rounded() {
    assert_sets(
        "FNegate f32 1 => bf800000
         FAdd f16 0x4400 0x8001 keep => 43ff..4400
         FAdd f16 0x4400 0x8001 keep rte => 4400
         FAdd f16 0x4400 0x8001 keep rtz => 43ff
         FAdd f16 1 2 => 4200
         FMul f64 0x3ff0000000000001 0x3ff0000000000001 => 3ff0000000000002..3ff0000000000003
         FmaKHR f16 0x3c01 0x3c01 0xbc02 keep => 0010
         FConvert f64 0x3ff0020000001000 to=f16 rte => 3c01
         FConvert f64 0x3ff0020000001000 to=f16 64:rte => 3c00..3c01
         FConvert f32 0x3f801800 to=f16 16:rte 32:rtz => 3c00..3c01
         ConvertUToF u32 0xffffffff to=f32 rtz => 4f7fffff
         Fract f16 0x8001 keep rtz strict => 0000 3bff
         VectorTimesScalar f16 0x3c01,2 0x3c01 => 3c02..3c03; 4001
         SDiv i32 -7 2 => fffffffd",
    );
}

#[test]
fn overflow() {
    assert_sets(
        "FAdd f16 65504 65504 rtz => 7bff
         FAdd f16 65504 65504 rte szinp => 7c00
         FAdd f16 65504 1 szinp => 7bff..7c00
         FAdd f16 65504 1 rte => 7bff
         FAdd f16 65504 1 => any
         FDiv f16 65504 1 szinp => 7bfd..7c00
         FDiv f16 0x7bfc 1 => 7bfa..7bfe
         FDiv f16 0x7bfd 1 => any
         Fma f16 65504 1 0 rte keep => 7bff
         Fma f16 65504 1 -65504 rte keep => 8000..0000
         Fma f16 65504 2 -65504 rtz keep => any
         FRem f16 65504 1 strict => any
         FRem f16 -65504 1 strict => any
         Exp2 f16 100 strict => 7bff..7c00
         Exp f32 1000 strict => 7f7fffff..7f800000",
    );
}

#[test]
fn ulp_bounds() {
    assert_sets(
        "FDiv f16 1 3 rte => 3553..3557
         FDiv f16 1 1 => 3bfe..3c01
         FDiv f16 1 -3 => b557..b553
         FDiv f32 1 3 => 3eaaaaa9..3eaaaaad
         FDiv f64 6 2 cts => 4007fffffffffffd..4008000000000003
         InverseSqrt f16 2 => 39a7..39aa
         InverseSqrt f32 2 => 3f3504f2..3f3504f5
         InverseSqrt f32 4 => 3efffffe..3f000001
         Exp2 f16 3 => 47f9..4803
         Exp f16 10 => 754c..7575
         Exp f32 0 => 3f7ffffd..3f800001
         Exp f32 1e-30 => 3f7ffffb..3f800003
         Exp2 f32 0xbd8591a4 => 3f74af4e..3f74af53
         Log f32 0x3efe960b => bf32dd10..bf32dd0b
         Atan f16 1 => 3a44..3a4d
         Atan f32 1 => 3f48ffdb..3f491fda
         Atan2 f16 2 -1 => 400d..4016",
    );
}

#[test]
fn the_cts_rounds_bounds_outward() {
    assert_sets(
        "FDiv f16 1 3 cts => 3552..3558
         Exp2 f32 0xbd8591a4 cts => 3f74af4d..3f74af54
         Log f32 0x3efe960b cts => bf32dd11..bf32dd0a",
    );
    let (judge, operands) = read("Log f32 0x3efe960b");
    let violation = |bits| judge.violation(&operands, &[Value::from_bits(Scalar::F32, bits)]);
    let (near, far) = (violation(0xbf32dd11).unwrap(), violation(0xbf32dd12).unwrap());
    assert!(near.cts_excuses && !far.cts_excuses && violation(0xbf32dd10).is_none());
    assert_eq!(format!("{:.1}", near.measure.unwrap().error), "-3.2");
    assert_eq!(near.rule, "an error below 2^-21 where |x| is from 0.5 to 2, otherwise 3 ULP");
}

#[test]
fn absolute_bounds() {
    assert_sets(
        "Cos f32 0 => 3f7fe000..3f801000
         Cos f16 1 => 3843..3862
         Log2 f32 2 => 3f7ffff9..3f800003
         Log f32 1 => b4ffffff..34ffffff
         Log f32 1 strict => 00000000",
    );
}

#[test]
fn domains_end_where_they_say() {
    assert_sets(
        "FDiv f16 4 0x7400 => 0bfe..0c01
         FDiv f16 4 0x7401 => any
         FDiv f16 0x0400 0x0400 => 3bfe..3c01
         FDiv f16 0x0400 0x03ff keep => any
         FDiv f32 1 0x7e800000 szinp => 80000000..00000000 007ffffe..00800002
         FDiv f32 1 0x7e800001 szinp => any
         Sin f32 0x40490fda => b9ffebbb..3a000a22
         Sin f32 0x40490fdb => any
         Sin f16 0x4248 => 9f02..207e
         Sin f16 0xc249 => any
         Log f16 0x37ff => b98f..b98a
         Log f16 0x3800 => b99b..b97c
         Log f16 0x4000 => 397c..399b
         Log f16 0x4001 => 398b..3990",
    );
}

#[test]
fn inherited_bounds() {
    assert_sets(
        "Sqrt f16 2 => 3da4..3dac
         Sqrt f16 9 => 41fc..4204
         Length f16 3,4 => 44fd..4503
         Pow f16 3 2 => 4874..488c
         Degrees f16 1 => 5329..532a
         Fma f16 0x3c01 0x3c01 0xbc02 rte keep => 8000..0020
         Fma f16 0x3c01 0x3c01 0xbc02 keep => 93fc..1400
         Dot f32 1,2,3 4,5,6 => 42000000
         Dot f16 2048,1,-2048 1,1,1 rte keep => 8000..4000
         Dot f16 2048,-2048,1 1,1,1 rte keep => 8000..4000
         FMod f16 11 11 keep => c980..4980
         Dot f16 2048,-2048,0,1 1,1,1,1 rte keep => 8000..4000
         Fma f16 0x0400 1 0 => 0400
         FaceForward f16 1,2 1,0 -1,0 => 3c00; 4000
         FaceForward f16 1,2 1,0 1,0 => bc00; c000
         SmoothStep f16 0 1 2 => 3c00
         Normalize f16 0x2d01 => 3bf8..3c04
         SmoothStep f16 2 1 1.5 => any
         FRem f16 7 2 => 3c00
         Cross f32 1,0,0 0,2,0 => 80000000..00000000; 80000000..00000000; 40000000
         Sqrt f32 0 => any
         Tan f32 4 => any
         Length f16 300,300 strict => any
         Normalize f32 0,0 strict => any; any",
    );
}

#[test]
fn flushing() {
    assert_sets(
        "FAdd f32 0x80800000 0x807fffff rte => 80ffffff 80800000
         FAdd f32 0x80800000 0x807fffff rte keep => 80ffffff
         FMul f16 0x0200 0x4400 flush => 8000..0000 0800
         FMul f16 0x0400 0x3bff rte flush szinp => 8000..0000 0400
         FMul f16 0x0400 0x3bff rte keep => 0400
         FMul f16 0x0400 1 flush => 0400
         FMul f16 0x03ff 1 flush => 8000..0000
         FMul f16 0x0400 0.5 flush => 8000..0000
         FMul f16 0x0400 0.5 => 8000..0000 0200
         NClamp f32 0x00000001 -1 1 flush => 80000000..00000000
         Select f16 true 0x0001 1 flush => 0001
         Bitcast f16 0x0001 to=u16 flush => 0001
         FOrdGreaterThan f16 0x0001 0 keep => 1
         FOrdGreaterThan f16 0x0001 0 flush => 0..1
         FDiv f16 0x0400 4 flush => 8000..0000
         FDiv f16 0x0400 4 keep => 8000..0000 00fe..0102
         FConvert f16 0x03f0 to=f32 16:keep => 387c0000
         FConvert f16 0x03f0 to=f32 16:flush => 80000000..00000000 387c0000
         FConvert f32 0x387c0000 to=f16 16:flush => 8000..0000
         FConvert f32 0x387c0000 to=f16 16:flush 32:keep => 8000..0000 03f0
         UnpackHalf2x16 u32 0x3c0003f0 flush => 80000000..00000000; 3f800000",
    );
}

#[test]
fn special_values() {
    assert_sets(
        "FAdd f16 -0 0 => 8000..0000
         FAdd f16 -0 0 szinp => 0000
         FAdd f16 1 -1 szinp rtn => 8000
         FMul f16 inf 0 => any
         FOrdLessThan f16 inf 1 => any
         Bitcast f16 0 to=u16 => 0000 8000
         Bitcast f16 -0 to=u16 => 0000 8000
         Bitcast f16 -0 to=u16 strict => 8000
         VectorTimesScalar f16 nan,1 1 => any; any
         VectorExtractDynamic f16 inf,1 1 => 3c00
         FMix f16 nan 1 0.5 strict => nan
         FMul f16 inf 0 szinp => nan
         FAdd f16 nan,1 1,1 => any; 4000
         FDiv f32 -1 0 szinp => ff800000
         FDiv f32 -0 3 szinp => 80000000
         FOrdNotEqual f32 nan 1 szinp => 0
         NMin f16 nan 1 szinp => any
         NMin f16 nan 1 strict => 3c00
         FMin f16 nan 1 strict => 3c00 nan
         FMin f16 0 -0 strict => 8000
         NClamp f16 nan 1 2 strict => 3c00
         FClamp f16 nan 1 2 strict => 3c00 4000 nan
         FSign f16 nan strict => bc00 8000..0000 3c00
         FSign f16 0 strict => 0000
         FSign f16 -0 strict => 8000..0000
         Ceil f16 -0.5 strict => 8000..0000
         Ceil f16 -0 strict => 8000
         Sqrt f16 -0 strict => 8000
         Sqrt f16 -1 strict => nan
         Log f16 0 strict => fc00
         Exp f16 -inf strict => 0000
         Sin f16 inf strict => nan
         Atanh f16 1 strict => 7c00 nan
         Select f16 false nan 1 => 3c00",
    );
}

#[test]
fn choices_and_undefined_results() {
    assert_sets(
        "Round f16 2.5 => 4000 4200
         RoundEven f16 2.5 => 4000
         Round f32 0x3effffff => 80000000..00000000
         Ldexp f16 1024 -15 => 8000..0000 2800
         Ldexp f16 1024 -14 => 2c00
         Ldexp f16 1 17 strict => any
         QuantizeToF16 f32 0x3f801001 rtz => 3f800000 3f802000
         QuantizeToF16 f32 0x38000000 keep strict => 80000000..00000000
         QuantizeToF16 f32 0x387fc001 strict => 80000000..00000000 38800000
         QuantizeToF16 f32 0x387fc000 strict => 80000000..00000000
         QuantizeToF16 f32 65505 strict => 477fe000 7f800000
         QuantizeToF16 f32 65536 strict rtz => 7f800000
         PackHalf2x16 f32 0x3f801001,nan rte strict => 3c00..3c01; nan
         PackUnorm4x8 f32 0x3b008081,2,-1,0.5 => 00..01; ff; 00; 7f..80
         UnpackUnorm4x8 u32 0x03030303 => 3c40c0bf..3c40c0c3; 3c40c0bf..3c40c0c3; 3c40c0bf..3c40c0c3; 3c40c0bf..3c40c0c3
         SMod i32 7 -3 => any
         SMod i32 7 -3 maintenance8 => fffffffe
         UDiv u32 1,4 0,2 => any; 00000002
         IAdd i8 127 1 nsw => any
         IAdd u8 255 1 nuw => any
         NClamp f32 0 2 1 strict => any
         VectorExtractDynamic f32 1,2 2 => any",
    );
}

#[test]
fn verdicts_beside_allowed_and_rejected() {
    assert_verdicts(
        "NClamp f16 nan 1 2 => 1 Unconstrained
         NClamp f16 nan 1 2 => 2 Deviation
         NClamp f16 nan 1 2 strict => 2 Rejected
         FAdd f16 -0 0 => -0 Deviation
         FNegate f16 0x0001 flush szinp => -0 Allowed
         FNegate f16 0x0001 flush szinp => 0 Deviation
         FAdd f16 nan,1 1,1 => nan,2 Allowed
         FAdd f16 nan,1 1,1 => nan,3 Undecided
         FAdd f16 nan,1 1,1 szinp => nan,3 Rejected
         FAdd f16 inf 1 szinp => 0xfe01 Rejected
         FAdd f16 nan 1 szinp => 0xfe01 Allowed
         Sin f32 4 => 100 Unconstrained
         PackHalf2x16 f32 1,nan strict => 0xfd003c00 Allowed
         PackHalf2x16 f32 1,nan strict => 0x7c003c00 Rejected
         PackHalf2x16 f32 1,-0 => 0x00003c00 Deviation
         PackHalf2x16 f32 1,-1e-30 => 0x00003c00 Deviation
         UnpackHalf2x16 u32 0x3c0003f0 flush => 0x387c0000,1 Rejected
         FAdd f16 65504 65504 rte => 1 Deviation
         FAdd f16 65504 1 => 65504 Unconstrained
         FDiv f16 0x7bfd 1 => 0x7bfd Unconstrained
         QuantizeToF16 f32 65505 => 65504 Unconstrained
         Degrees f16 1143 rte => 65472 Unconstrained
         FDiv f16 1 inf szinp => 1 Rejected
         NClamp f16 0x0002 0x0001 0x0002 => 0x0002 Unconstrained
         FDiv f64 6 2 => 0x4008000000000002 Allowed
         FDiv f64 6 2 => 0x4008000000000003 Undecided
         FDiv f64 6 2 => 0x4008000050000000 Undecided
         FDiv f64 6 2 => 0x4008000050000001 Rejected
         FDiv f64 6 2 cts => 0x4008000000000004 Rejected
         FDiv f64 0x7feffffffffffffc 1 => 0x7feffffffffffffe Allowed
         FDiv f64 0x7feffffffffffffc 1 => 0x7fefffffffffffff Undecided
         FRem f64 1e30 3e-30 strict => inf Undecided
         FRem f64 1e30 3e-30 strict cts => inf Rejected
         FRem f64 1e30 3 strict => inf Rejected
         Determinant f32 1,2;3,4 => -2 Allowed
         Determinant f32 1,2;3,4 => -3 Undecided
         Determinant f32 1,2;3,4 cts => -3 Rejected
         Dot f32 inf,1 1,1 szinp => inf Allowed
         Dot f32 nan,1 1,1 szinp => nan Allowed
         Dot f32 nan,1 1,1 szinp => 1 Undecided
         FAbs f16 -1,nan szinp => 2,nan Undecided
         FAbs f16 -1,nan strict => 2,nan Rejected
         Bitcast f16 0x7c01 to=u16 strict => 0x7e01 Undecided",
    );
}

#[test]
fn norm_packs_round_their_product_by_the_f32_mode() {
    // 255 times this is 129.5 - 2^-23.
    assert_sets(
        "PackUnorm4x8 f32 0x3f020202,0,0,1 rtz => 81; 00; 00; ff
         PackUnorm4x8 f32 0x3f020202,0,0,1 rte => 81..82; 00; 00; ff
         PackUnorm4x8 f32 0x3f020202,0,0,1 16:rtz => 81..82; 00; 00; ff
         UnpackSnorm2x16 u32 0x80017fff => 3f7ffffe..3f800000; bf800000..bf7ffffe",
    );
    assert_verdicts(
        "PackUnorm4x8 f32 0x3f020202,0,0,0 rtz => 129 Allowed
         PackUnorm4x8 f32 0x3f020202,0,0,0 rtz => 130 Rejected
         UnpackSnorm2x16 u32 0x7fff7fff => 1,0x3f800001 Rejected
         UnpackSnorm4x8 u32 0x7f7f7f7f => 1,1,0x3f800001,1 Rejected
         UnpackUnorm2x16 u32 0xffffffff => 1,0x3f800001 Allowed",
    );
}

#[test]
fn a_half_that_overflows_in_a_pack_is_no_poison() {
    assert_sets("PackHalf2x16 f32 1.5,70000 => 3e00; 7bff..7c00");
    assert_verdicts(
        "PackHalf2x16 f32 1.5,70000 => 0x00003e00 Rejected
         PackHalf2x16 f32 1.5,70000 => 0x7c003e01 Rejected
         PackHalf2x16 f32 70000,-70000 => 0xfbff7c00 Allowed
         PackHalf2x16 f32 70000,-70000 => 0xfc007c00 Allowed
         PackHalf2x16 f32 1.5,inf => 0x7c003e00 Unconstrained
         UnpackHalf2x16 u32 0x3c0003f0 16:flush => 0x387c0000,1 Rejected
         UnpackHalf2x16 u32 0x3c0003f0 16:flush 32:keep => 0x387c0000,1 Allowed",
    );
}

#[test]
fn where_the_specifications_conflict_the_verdict_is_undecided() {
    assert_verdicts(
        "Ldexp f16 inf -31 strict => nan Undecided
         Ldexp f32 -inf 0 strict => 0 Undecided
         Ldexp f32 -inf 0 strict => -inf Allowed
         Ldexp f32 nan 0 strict => 0 Rejected
         Acosh f16 -32 strict => nan Allowed
         Acosh f16 -32 strict => -inf Undecided
         Acosh f16 -32 strict cts => -inf Undecided
         Acosh f16 -6540 strict => inf Undecided
         Acosh f16 -32 => -inf Unconstrained
         Asin f32 2 strict => 1 Undecided
         Acos f32 -2 strict => 1 Undecided
         Atanh f32 2 strict => 1 Undecided
         Sqrt f64 -1 strict => 1 Undecided
         InverseSqrt f32 -1 strict => 1 Undecided
         Log f32 -1 strict => -inf Undecided
         Log2 f32 -inf strict => -inf Undecided
         Sin f32 inf strict => 0 Undecided
         Tan f32 inf strict => 0 Undecided
         FDiv f32 0 0 szinp => 1 Undecided
         Tanh f16 -inf strict => -1 Allowed
         Tanh f32 inf strict => nan Undecided
         Asinh f32 -inf strict => nan Undecided
         Asinh f32 inf strict => nan Rejected
         Log f32 0 strict => nan Rejected
         Log f32 nan strict => 0 Rejected
         FDiv f32 1 0 szinp => nan Rejected
         FMul f32 inf 0 szinp => 0 Rejected",
    );
}
