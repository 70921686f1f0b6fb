//! Berkeley TestFloat's lines.

use floatfold::check::{Options, check_testfloat};

use crate::{assert_refused, counts, options, places};

#[test]
fn flags_case_and_blanks_make_no_difference() {
    for text in [
        "3C00 4000 4200 00\n3C00 3C00 4001 01\n7C00 FC00 FE00 10\n",
        "3c00 4000 4200\r\n3c00 3c00 4001\r\n7c00 fc00 fe00",
        "  3C00\t4000  4200 00 \n3C00 3C00 4001\n\n7C00 FC00 FE00 10\n \n",
    ] {
        let entries = check_testfloat(text.as_bytes(), &options("FAdd", "f16")).unwrap();
        assert_eq!((counts(&entries), places(&entries)), ([1, 1, 0, 1, 0], vec!["line 2".to_owned()]));
    }
}

#[test]
fn truths_conversions_and_three_operands() {
    for (op, ty, to, text) in [
        ("FOrdLessThan", "f16", "", "3C00 4000 1 00\n3C00 4000 0 00"),
        ("ConvertFToS", "f32", "i32", "C0600000 FFFFFFFD 00\nC0600000 FFFFFFFC 00"),
        ("ConvertUToF", "u64", "f16", "0000000000000003 4200 00\n0000000000000003 4201 00"),
        ("FmaKHR", "f16", "", "4000 4000 3C00 4500 00\n4000 4000 3C00 4400 00"),
    ] {
        let entries =
            check_testfloat(text.as_bytes(), &Options { to: to.parse().ok(), ..options(op, ty) }).unwrap();
        assert_eq!(
            (counts(&entries), places(&entries)),
            ([1, 1, 0, 0, 0], vec!["line 2".to_owned()]),
            "{op}"
        );
    }
}

#[test]
fn a_file_of_another_function_is_refused() {
    for (op, ty, text, cause) in [
        (
            "FAdd",
            "f32",
            "3C00 4000 4200 00",
            "line 1: expected FAdd (f32, f32) -> f32 as fields of 8, 8, 8 digits",
        ),
        ("FAdd", "f16", "3F800000 3F800000 40000000", "found `3F800000 3F800000 40000000`"),
        ("FAdd", "f16", "3C00 4000 4200\n4400 4000 00", "line 2"),
        ("Sqrt", "f16", "3C00 4000 4200 00", "line 1"),
        ("FAdd", "f16", "3C00 4000 42G0", "line 1"),
        ("FOrdEqual", "f16", "3C00 4000 2 00", "line 1"),
        ("FConvert", "f32", "3F800000 3C00", "add --to"),
        ("FAdd", "i32", "", "no signature that starts with i32"),
        ("FAdd", "", "", "add --type"),
        ("FAdd", "f16", "\n", "there are no cases"),
    ] {
        assert_refused(check_testfloat(text.as_bytes(), &options(op, ty)), cause);
    }
}
