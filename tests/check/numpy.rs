//! Arrays in the layouts, types and archives that NumPy saves.

use std::io::{Cursor, Write};
use std::process::Output;

use serde_json::Value;
use zip::CompressionMethod;
use zip::write::SimpleFileOptions;

use crate::arrays::{npy, singles};
use crate::common::command;

/// A folder in which `check` runs.
pub struct Folder(tempfile::TempDir);

impl Folder {
    pub fn new(files: &[(&str, &[u8])]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        files.iter().for_each(|(name, bytes)| std::fs::write(folder.path().join(name), bytes).unwrap());
        Self(folder)
    }

    fn run(&self, line: &str) -> Output {
        command(&["check", "--json"]).args(line.split(' ')).current_dir(&self.0).output().unwrap()
    }

    /// Asserts the number of allowed results, and where the rejected ones are.
    #[track_caller]
    pub fn judges(&self, line: &str, allowed: usize, rejected: &[&str]) {
        let output = self.run(line);
        let message = String::from_utf8_lossy(&output.stderr);
        assert_eq!(output.status.code(), Some((!rejected.is_empty()).into()), "{line}\n{message}");
        let report: Value = serde_json::from_slice(&output.stdout).unwrap();
        let entries = report["entries"].as_array().unwrap().iter();
        let rejections = entries.flat_map(|entry| entry["rejections"].as_array().unwrap());
        assert_eq!(
            Vec::from_iter(rejections.map(|case| case["place"].as_str().unwrap())),
            rejected,
            "{line}"
        );
        assert_eq!(report["tally"]["allowed"], allowed, "{line}");
    }

    #[track_caller]
    pub fn refuses(&self, line: &str, cause: &str) {
        let output = self.run(line);
        let message = String::from_utf8_lossy(&output.stderr);
        assert_eq!(output.status.code(), Some(2), "{line}\n{message}");
        assert!(message.contains(cause), "{line} should say `{cause}`:\n{message}");
    }
}

/// An f32 array with `value` at each index.
fn array(shape: &[usize], is_fortran: bool, value: impl Fn(&[usize]) -> f32) -> Vec<u8> {
    let at = |mut position: usize| {
        let mut index = vec![0; shape.len()];
        for step in 0..shape.len() {
            let axis = if is_fortran { step } else { shape.len() - 1 - step };
            (index[axis], position) = (position % shape[axis], position / shape[axis]);
        }
        value(&index)
    };
    let sizes = String::from_iter(shape.iter().map(|size| format!("{size},")));
    let mut file = npy("<f4", &sizes, &singles(&Vec::from_iter((0..shape.iter().product()).map(at))));
    if is_fortran {
        let at = file.windows(5).position(|word| word == b"False").unwrap();
        file[at..at + 5].copy_from_slice(b"True ");
    }
    file
}

fn raw(array: &[u8]) -> &[u8] {
    &array[128..]
}

fn zip(method: CompressionMethod, members: &[(&str, &[u8])]) -> Vec<u8> {
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, bytes) in members {
        archive
            .start_file(*name, SimpleFileOptions::default().compression_method(method).large_file(true))
            .unwrap();
        archive.write_all(bytes).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

#[test]
fn any_mix_of_orders_gives_the_same_cases() {
    let (shape, x) = ([70, 90, 3], |at: &[usize]| (1 + at[0] * 1000 + at[1] * 10 + at[2]) as f32);
    let y = |at: &[usize]| at[1] as f32;
    let sum = |at: &[usize]| x(at) + y(at) + f32::from(at == [65, 7, 2]);
    for orders in 0..8 {
        let is_fortran = |array: u8| orders >> array & 1 == 1;
        let folder = Folder::new(&[
            ("x.npy", &array(&shape, is_fortran(0), x)),
            ("y.npy", &array(&shape, is_fortran(1), y)),
            ("r.npy", &array(&shape, is_fortran(2), sum)),
            ("r.bin", raw(&array(&shape, false, sum))),
        ]);
        for results in ["r.npy", "r.bin"] {
            folder.judges(
                &format!("{results} --op FAdd --operand x.npy --operand y.npy"),
                18_899,
                &["index 17573"],
            );
        }
        folder.judges("r.npy --op FAdd --type f32x3 --operand x.npy --operand y.npy", 6299, &["index 5857"]);
    }
}

#[test]
fn a_transposed_array_is_gathered_across_blocks() {
    for shape in [[37, 1000], [3, 20_000], [20_000, 3]] {
        let value = |at: &[usize]| (at[0] * shape[1] + at[1]) as f32;
        let folder =
            Folder::new(&[("x.npy", &array(&shape, true, value)), ("r.npy", &array(&shape, false, value))]);
        folder.judges("r.npy --op FAbs --operand x.npy", shape[0] * shape[1], &[]);
    }
}

#[test]
fn operands_are_broadcast_as_in_numpy() {
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..40 {
        let shape = Vec::from_iter((0..random.usize(1..=4)).map(|_| random.usize(2..6)));
        let [x, y] = [(); 2].map(|()| {
            let kept = &shape[random.usize(..=shape.len())..];
            Vec::from_iter(kept.iter().map(|&size| if random.bool() { size } else { 1 }))
        });
        let value = |own: &[usize], at: &[usize]| {
            let digits = own.iter().zip(&at[at.len() - own.len()..]).map(|(size, index)| index % size);
            digits.fold(1, |number, digit| number * 6 + digit) as f32
        };
        let folder = Folder::new(&[
            ("x.npy", &array(&x, random.bool(), |at| value(&x, at))),
            ("y.npy", &array(&y, random.bool(), |at| value(&y, at) / 4096.0)),
            ("r.npy", &array(&shape, random.bool(), |at| value(&x, at) + value(&y, at) / 4096.0)),
        ]);
        folder.judges("r.npy --op FAdd --operand x.npy --operand y.npy", shape.iter().product(), &[]);
    }
}

#[test]
fn a_python_number_takes_the_type_of_the_other_operands() {
    let x = array(&[20_000], false, |at| at[0] as f32 + 1.0);
    let tenths = array(&[20_000], false, |at| (at[0] as f32 + 1.0) * 0.1);
    let folder = Folder::new(&[
        ("x.npy", &x),
        ("x.bin", raw(&x)),
        ("r.npy", &tenths),
        ("r.bin", raw(&tenths)),
        ("tenth.npy", &npy("<f8", "", &0.1f64.to_le_bytes())),
        ("single.npy", &array(&[], false, |_| 0.1)),
        ("one.npy", &npy("<i8", "", &1i64.to_le_bytes())),
        ("huge.npy", &npy("<f8", "", &1e300f64.to_le_bytes())),
    ]);
    for (results, first, second) in [
        ("r.npy", "x.npy", "tenth.npy"),
        ("r.npy", "tenth.npy", "x.npy"),
        ("r.npy", "x.npy", "0.1"),
        ("r.bin", "single.npy", "x.bin"),
        ("r.bin --type f32", "x.bin", "tenth.npy"),
    ] {
        folder.judges(
            &format!("{results} --op FMul --round rte --operand {first} --operand {second}"),
            20_000,
            &[],
        );
    }
    folder.judges("x.npy --op FMax --operand x.npy --operand -2", 20_000, &[]);
    folder.judges("x.npy --op FMul --operand one.npy --operand x.npy", 20_000, &[]);
    folder.refuses(
        "x.npy --op FMul --operand x.npy --operand huge.npy",
        "huge.npy: `1e300` does not fit in f32",
    );
    folder.refuses("single.npy --op FAbs --operand x.npy", "x.npy is (20000,), single.npy is ()");
}

#[test]
fn shapes_that_only_have_the_same_size_are_refused() {
    let ones = |shape: &[usize]| array(shape, false, |_| 1.0);
    let folder = Folder::new(&[
        ("wide.npy", &ones(&[32, 64])),
        ("tall.npy", &ones(&[64, 32])),
        ("flat.npy", &ones(&[2048])),
        ("padded.npy", &ones(&[1, 32, 64, 1])),
        ("r.bin", raw(&ones(&[2048]))),
    ]);
    for results in ["wide.npy", "flat.npy", "r.bin"] {
        let line = format!("{results} --op FMul --operand wide.npy --operand");
        folder.refuses(&format!("{line} tall.npy"), "wide.npy is (32, 64), tall.npy is (64, 32)");
        folder.judges(&format!("{line} flat.npy"), 2048, &[]);
        folder.judges(&format!("{line} padded.npy"), 2048, &[]);
    }
}

#[test]
fn an_image_is_a_vector_at_each_pixel() {
    // Four columns of three could also be a matrix.
    for (width, is_fortran) in [(7, false), (7, true), (4, false)] {
        let pixel = |at: &[usize]| (at[0] * 10 + at[1] + at[2]) as f32;
        let dot = |at: &[usize]| 6.0 * pixel(&[at[0], at[1], 0]) + 8.0 + f32::from(at == [2, 1]);
        let folder = Folder::new(&[
            ("image.npy", &array(&[5, width, 3], is_fortran, pixel)),
            ("light.npy", &array(&[3], false, |at| at[0] as f32 + 1.0)),
            ("r.npy", &array(&[5, width], is_fortran, dot)),
            ("planes.npy", &array(&[3, 5, 7], false, pixel)),
        ]);
        for operands in ["image.npy --operand light.npy", "light.npy --operand image.npy"] {
            let place = format!("index {}", 2 * width + 1);
            folder.judges(&format!("r.npy --op Dot --operand {operands}"), 5 * width - 1, &[&place]);
        }
        folder.refuses(
            "planes.npy --op Normalize --operand planes.npy",
            "move the components to the last axis",
        );
    }
}

#[test]
fn one_matrix_meets_each_vector() {
    let folder = Folder::new(&[
        ("m.npy", &array(&[2, 3], true, |at| (1 + at[0] * 3 + at[1]) as f32)),
        ("v.npy", &array(&[2, 2], false, |at| [[1.0, 0.0], [1.0, 1.0]][at[0]][at[1]])),
        ("r.npy", &array(&[2, 3], false, |at| [[1.0, 2.0, 3.0], [5.0, 7.0, 9.0]][at[0]][at[1]])),
    ]);
    folder.judges("r.npy --op MatrixTimesVector --operand m.npy --operand v.npy", 2, &[]);
}

#[test]
fn archives_give_their_arrays_by_name() {
    let (x, wrong) = (
        array(&[9000], false, |at| -(at[0] as f32)),
        array(&[9000], false, |at| at[0] as f32 + f32::from(at[0] == 5)),
    );
    for method in [CompressionMethod::Stored, CompressionMethod::Deflated] {
        let both = zip(method, &[("x.npy", &x), ("out.npy", &wrong)]);
        let mut damaged = both.clone();
        let middle = both.len() / 5;
        damaged[middle] ^= 1;
        let folder = Folder::new(&[
            ("run.npz", &both),
            ("run.bin", &both),
            ("only.npz", &zip(method, &[("arr_0.npy", &x)])),
            ("cut.npz", &both[..middle]),
            ("damaged.npz", &damaged),
        ]);
        for operand in ["run.npz:x", "only.npz"] {
            folder.judges(&format!("run.npz:out --op FAbs --operand {operand}"), 8999, &["index 5"]);
        }
        for (operand, cause) in [
            ("run.npz", "name one of its arrays (x, out)"),
            ("run.npz:y", "name one of its arrays (x, out)"),
            ("run.bin", "whose name ends in .npz"),
            ("cut.npz:x", "not an .npz archive that can be read"),
            ("damaged.npz:x", "damaged.npz:x"),
            ("only.npz --junit run.npz", "would overwrite it"),
        ] {
            folder.refuses(&format!("run.npz:out --op FAbs --operand {operand}"), cause);
        }
        folder.refuses("run.npz:out --op FAbs", "add --operand");
        folder.refuses("run.npz:out --op FAdd --operand run.npz:x", "FAdd does not have 1 operand(s)");
        folder.refuses("run.npz", "name its arrays");
    }
}

#[test]
fn booleans_may_take_32_bits() {
    let words = |values: [u32; 3]| Vec::from_iter(values.into_iter().flat_map(u32::to_le_bytes));
    let folder = Folder::new(&[
        ("x.npy", &npy("<f4", "3,", &singles(&[1.0, 2.0, 3.0]))),
        ("x.bin", &singles(&[1.0, 2.0, 3.0])),
        ("y.bin", &singles(&[3.0, 2.5, 1.0])),
        ("less.npy", &npy("<i4", "3,", &words([1, u32::MAX, 0]))),
        ("less.bin", &words([1, u32::MAX, 0])),
        ("not.bin", &words([0, 0, 1])),
        ("least.npy", &npy("<f4", "3,", &singles(&[1.0, 2.0, 1.0]))),
    ]);
    for (results, x) in [("less.npy", "x.npy"), ("less.bin", "x.npy"), ("less.bin", "x.bin")] {
        folder.judges(
            &format!("{results} --op FOrdLessThan --type f32 --operand {x} --operand y.bin"),
            3,
            &[],
        );
    }
    folder.judges("least.npy --op Select --operand less.npy --operand x.npy --operand y.bin", 3, &[]);
    folder.judges("not.bin --op LogicalNot --type u32 --operand less.bin", 3, &[]);
    folder.refuses("y.bin --op IsNan --operand x.npy", "y.bin: it holds 0x40400000, but a boolean is");
}

#[test]
fn a_header_cannot_ask_for_time_or_memory() {
    let with_text =
        |text: &str| [b"\x93NUMPY\x01\0", &(text.len() as u16).to_le_bytes()[..], text.as_bytes()].concat();
    let folder = Folder::new(&[
        ("nested.npy", &with_text(&format!("{}\n", "{".repeat(9000)))),
        ("long.npy", b"\x93NUMPY\x02\0\xff\xff\xff\xff{}\n"),
        ("vast.npy", &npy("<f4", "4294967296, 4294967296", &[])),
        ("column.npy", &npy("<f4", "2000000000, 1", &[])),
        ("r.npy", &npy("<f4", "2000000000, 2", &[])),
    ]);
    for (name, cause) in
        [("nested", "dtype"), ("long", "too long"), ("vast", "too large"), ("column", "past the limit")]
    {
        folder.refuses(&format!("r.npy --op FAbs --operand {name}.npy"), cause);
    }
}

#[test]
fn other_kinds_of_file_are_named() {
    let folder = Folder::new(&[
        ("r.gz", b"\x1f\x8b\x08\0\0\0\0\0"),
        ("r.bin", b"\x1f\x8b\x08\0\0\0\0\0"),
        ("r.xlsx", &zip(CompressionMethod::Deflated, &[("xl/workbook.xml", b"<workbook/>")])),
        ("x.txt", b"1.5\n2.5\n"),
        ("bits.npy", &npy("<u4", "1,", &singles(&[1.0]))),
    ]);
    for options in ["", " --format testfloat", " --operand r.bin"] {
        folder.refuses(&format!("r.gz --op FAbs --type f32{options}"), "gzip -dc");
        folder.refuses(&format!("r.xlsx --op FAbs --type f32{options}"), "save the sheet as CSV");
    }
    folder.judges("r.bin --op CopyObject --type u32 --operand r.bin", 2, &[]);
    folder.refuses("x.txt --op FAbs --type f32 --operand x.txt", "x.txt: it is text");
    folder.refuses("bits.npy", "it is a NumPy array");
    folder.refuses("bits.npy --op FAbs --operand bits.npy", "add --type f32 if these are the bits");
}
