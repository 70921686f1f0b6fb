//! Values as text.

use floatfold::{Scalar, Value, ValueError};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

fn bits(text: &str, ty: Scalar) -> Result<u64, ValueError> {
    Value::parse(text, ty.into()).map(|value| value.component(0).unwrap())
}

#[test]
fn a_decimal_is_rounded_once() {
    // 1 + 2^-11 is the tie between 3c00 and 3c01, and 1 + 3 * 2^-11 that between 3c01 and 3c02.
    for (text, expected) in [
        ("1.00048828125", 0x3c00),
        ("1.00048828125000000000000000001", 0x3c01),
        ("1.00146484375", 0x3c02),
        ("1.00146484374999999999999999999", 0x3c01),
        ("100146484374999999999999999999E-29", 0x3c01),
        ("65519.99999999999999999999", 0x7bff),
        ("2.98023223876953125e-8", 0x0000),
        ("2.98023223876953125000001e-8", 0x0001),
        ("0.99999999999999999999999", 0x3c00),
        ("-1e-400", 0x8000),
    ] {
        assert_eq!(bits(text, Scalar::F16), Ok(expected), "{text}");
    }
    assert_eq!(bits("1.00000005960464477539062500001", Scalar::F32), Ok(0x3f80_0001));
}

#[test]
fn every_form_is_read() {
    for (text, ty, expected) in [
        (" 0X3C00 ", Scalar::F16, 0x3c00),
        ("0x1.8p-3", Scalar::F16, 0x3200),
        ("-0x.8P+1", Scalar::F32, 0xbf80_0000),
        ("0x1.0020001p0", Scalar::F16, 0x3c01),
        ("0x0.0000000000001p-1022", Scalar::F64, 1),
        ("0x1.fffffffffffffp1023", Scalar::F64, f64::MAX.to_bits()),
        ("NaN", Scalar::F32, 0x7fc0_0000),
        ("-nan(ind)", Scalar::F32, 0xffc0_0000),
        ("nan(snan)", Scalar::F16, 0x7c01),
        ("-Infinity", Scalar::F16, 0xfc00),
        ("+2", Scalar::F64, 2f64.to_bits()),
        ("-128", Scalar::I8, 0x80),
        ("0xff", Scalar::I8, 0xff),
        ("18446744073709551615", Scalar::U64, u64::MAX),
        ("TRUE", Scalar::Bool, 1),
    ] {
        assert_eq!(bits(text, ty), Ok(expected), "{text}");
    }
}

#[test]
fn what_does_not_fit_is_refused() {
    let huge = "9".repeat(50);
    let cases =
        [("65520", Scalar::F16), ("1e39", Scalar::F32), ("1e309", Scalar::F64), ("0x1p16", Scalar::F16)];
    let integers = [
        ("128", Scalar::I8),
        ("-1", Scalar::U64),
        ("0x100", Scalar::U8),
        ("0x2", Scalar::Bool),
        (&huge, Scalar::I64),
    ];
    for (text, ty) in cases.into_iter().chain(integers) {
        assert!(matches!(bits(text, ty), Err(ValueError::Range { .. })), "{text}");
    }
    for text in ["", "--1", "1e", "0x", "0x1.8", "-0x3c00", "1 2", "1f", "0xp1", "one"] {
        assert!(matches!(bits(text, Scalar::F16), Err(ValueError::Syntax { .. })), "{text}");
    }
}

#[test]
fn every_f16_reads_back_from_its_decimal() {
    for word in (0..=0xffff).filter(|word| word & 0x7fff <= 0x7c00) {
        assert_eq!(bits(&Scalar::F16.decimal(word), Scalar::F16), Ok(word));
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_value_reads_back(ty in prop::sample::select(&Scalar::ALL[..]), word: u64) {
        let word = word & ty.mask();
        prop_assert_eq!(bits(&ty.hex(word), ty), Ok(word));
        prop_assume!(ty.decimal(word) != "nan");
        prop_assert_eq!(bits(&ty.decimal(word), ty), Ok(word));
    }
}
