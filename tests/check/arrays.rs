//! NumPy and raw arrays.

use std::error::Error;

use floatfold::array::Array;
use floatfold::check::{Options, check_arrays};
use floatfold::report::Entry;

use crate::{assert_refused, counts, options, places};

/// A file as `numpy.save` writes it.
pub fn npy(descr: &str, shape: &str, bytes: &[u8]) -> Vec<u8> {
    let header = format!("{{'descr': '{descr}', 'fortran_order': False, 'shape': ({shape}), }}");
    [b"\x93NUMPY\x01\x00\x76\x00", format!("{header:117}\n").as_bytes(), bytes].concat()
}

pub fn singles(values: &[f32]) -> Vec<u8> {
    values.iter().flat_map(|value| value.to_le_bytes()).collect()
}

/// The files are the operands and then `results` results, called `0`, `1` and so on.
fn check(files: &[Vec<u8>], results: usize, options: &Options) -> Result<Vec<Entry>, Box<dyn Error>> {
    let arrays = files.iter().enumerate().map(|(index, file)| Array::new(index.to_string(), &file[..]));
    let mut operands = arrays.collect::<Result<Vec<_>, _>>()?;
    let results = operands.split_off(files.len() - results);
    Ok(check_arrays(operands, results, options)?)
}

#[test]
fn raw_typed_big_endian_and_bit_arrays_agree() {
    let x = Vec::from_iter((1..=40_000).map(|index| index as f32));
    let mut doubled = Vec::from_iter(x.iter().map(|x| 2.0 * x));
    doubled[33_333] += 1.0;
    let (x, doubled) = (singles(&x), singles(&doubled));
    let swapped = Vec::from_iter(doubled.chunks(4).flat_map(|value| value.iter().rev().copied()));
    let typed = npy("<f4", "40000,", &x);
    for (ty, files) in [
        ("f32", [x.clone(), x.clone(), doubled.clone()]),
        ("", [typed.clone(), x.clone(), npy("<f4", "200, 200", &doubled)]),
        ("", [typed.clone(), typed.clone(), npy(">f4", "40000,", &swapped)]),
        ("f32", [npy("<u4", "40000,", &x), typed, npy("<u4", "40000,", &doubled)]),
    ] {
        let entries = check(&files, 1, &options("FAdd", ty)).unwrap();
        assert_eq!(
            (counts(&entries), places(&entries)),
            ([39_999, 1, 0, 0, 0], vec!["index 33333".to_owned()])
        );
    }
}

#[test]
fn headers_give_shapes_and_other_types() {
    let vectors = npy("<f4", "2, 3", &singles(&[1.0, 2.0, 3.0, 4.0, 5.0, 6.0]));
    let pair = |first, second| npy("<f4", "2,", &singles(&[first, second]));
    for (op, results, files) in [
        ("Dot", 1, vec![vectors.clone(), vectors, pair(14.0, 78.0)]),
        ("FConvert", 1, vec![pair(1.0, 2.0), npy("<f2", "2,", &[0, 0x3c, 1, 0x40])]),
        ("Ldexp", 1, vec![pair(1.0, 1.0), npy("|i1", "2,", &[0xff, 1]), pair(0.5, 4.0)]),
        ("FOrdLessThan", 1, vec![pair(1.0, 1.0), pair(2.0, 2.0), npy("|b1", "2,", &[1, 0])]),
        (
            "FrexpStruct",
            2,
            vec![pair(6.0, 6.0), pair(0.75, 0.75), npy("<i4", "2,", &[3, 0, 0, 0, 4, 0, 0, 0])],
        ),
    ] {
        let entries = check(&files, results, &options(op, "")).unwrap();
        assert_eq!(
            (counts(&entries), places(&entries)),
            ([1, 1, 0, 0, 0], vec!["index 1".to_owned()]),
            "{op}"
        );
    }
}

#[test]
fn faults_are_named_with_their_array() {
    let (two, three) = (singles(&[1.0; 2]), singles(&[1.0; 3]));
    for (ty, files, cause) in [
        ("", [two.clone(), two.clone()], "add --type"),
        ("f32", [vec![], vec![]], "there are no cases"),
        ("f32", [three.clone(), two.clone()], "1: it ends after 2 value(s), but 0 goes on"),
        ("f32", [two.clone(), three[..9].to_vec()], "1: it ends in the middle of a value"),
        (
            "f32",
            [npy("<f4", "3,", &two), two.clone()],
            "0: its header promises 12 bytes of values, but it has 8",
        ),
        ("f32", [two.clone(), npy("<f8", "1,", &two)], "1: its values of type f64 cannot be taken as f32"),
        (
            "f32x2",
            [npy("<f4", "2, 3", &singles(&[1.0; 6])), two.clone()],
            "0: its shape (2, 3) does not hold",
        ),
        ("f32", [npy("<c8", "1,", &two), two.clone()], "its dtype is '<c8'"),
        ("f32", [npy("<f4", "2,", &two)[..40].to_vec(), two.clone()], "the header is cut short"),
        ("f32", [npy("<f4", "1,", &two), two.clone()], "0: it goes on after the 4 bytes"),
    ] {
        assert_refused(check(&files, 1, &options("FAbs", ty)), cause);
    }
}

#[test]
fn arrays_of_ml_dtypes_are_judged_in_their_formats() {
    let floats = npy("<f4", "3,", &singles(&[1.0, 1.01, 1000.0]));
    let convert = |ty: &str, to: &str, saturate| {
        let mut options = Options { to: to.parse().ok(), ..options("FConvert", ty) };
        options.rules.saturate = saturate;
        options
    };
    for (result, to, saturate, wrong) in [
        (npy("<V2", "3,", &[0x80, 0x3f, 0x83, 0x3f, 0x7a, 0x44]), "", false, "index 1"),
        (npy("<f1", "3,", &[0x3d, 0x3c, 0x64]), "", false, "index 0"),
        (npy("<V1", "3,", &[0x38, 0x39, 0x7f]), "float8_e4m3fn", true, "index 2"),
    ] {
        let entries = check(&[floats.clone(), result], 1, &convert("", to, saturate)).unwrap();
        assert_eq!((counts(&entries), places(&entries)), ([2, 1, 0, 0, 0], vec![wrong.to_owned()]));
    }

    // Opaque bytes may be any of several formats, but not the one that files name.
    let files = [npy("<V1", "3,", &[0x2, 0x7, 0xf]), npy("<f4", "3,", &singles(&[1.0, 6.0, -6.0]))];
    assert_eq!(counts(&check(&files, 1, &convert("f4e2m1", "", false)).unwrap()), [3, 0, 0, 0, 0]);
    for (ty, cause) in [("", "--type"), ("f8e5m2", "f8e5m2")] {
        let error = check(&files, 1, &convert(ty, "", false)).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn long_vectors_are_judged_when_their_type_is_named() {
    let (vectors, dots) =
        (npy("<f4", "2, 8", &singles(&[2.0; 16])), npy("<f4", "2,", &singles(&[32.0, 33.0])));
    let entries = check(&[vectors.clone(), vectors, dots], 1, &options("Dot", "f32x8")).unwrap();
    assert_eq!((counts(&entries), places(&entries)), ([1, 1, 0, 0, 0], vec!["index 1".to_owned()]));
}
