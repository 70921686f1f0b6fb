//! Case tables, as programs, people and spreadsheets write them.

use std::io::{self, Read};

use floatfold::check::{FileError, Numbers, Options, check_table};
use floatfold::report::Entry;
use floatfold::{Rounding, allowed::Declared};

use crate::{assert_refused, counts, options, places};

const EXAMPLE: &str = include_str!("../../examples/results.csv");

fn check(text: impl AsRef<[u8]>) -> Result<Vec<Entry>, FileError> {
    check_table(text.as_ref(), &Options::default())
}

/// The example with another separator, and without the quotes that it then does not need.
fn separated_by(separator: &str) -> String {
    let parts = EXAMPLE.split('"').enumerate();
    parts
        .map(|(index, part)| if index % 2 == 0 { part.replace(',', separator) } else { part.to_owned() })
        .collect()
}

/// Gives one byte at a time, so that every line end falls between two reads.
struct Trickle<'a>(&'a [u8]);

impl Read for Trickle<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = buffer.len().min(1);
        self.0.read(&mut buffer[..count])
    }
}

#[test]
fn every_way_to_save_it_gives_the_same_verdicts() {
    let utf16 =
        |text: &str| Vec::from_iter(format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes));
    let (header, body) = EXAMPLE.split_once('\n').unwrap();
    for (lines_above, text) in [
        (0, EXAMPLE.as_bytes().to_vec()),
        (0, EXAMPLE.trim_end().into()),
        (0, EXAMPLE.replace('\n', "\r\n").into()),
        (0, EXAMPLE.replace('\n', "\r").into()),
        (0, EXAMPLE.replace('\n', ",,,\n").into()),
        (0, format!("\u{feff}{EXAMPLE}").into()),
        (0, EXAMPLE.to_uppercase().into()),
        (0, separated_by(" ; ").into()),
        (0, utf16(&separated_by("\t"))),
        (0, [EXAMPLE.replace("twice\n", "twice\u{a0}\n").trim_end().as_bytes(), b" \xb1\n"].concat()),
        (1, format!("sep=;\n{}", separated_by(";")).into()),
        (3, format!("Results, by \"driver\n\n,,,\n{EXAMPLE}\n\n").into()),
        (4, format!("{header}\n\n,,,,\n# a remark, with a comma\n{header}\n{body}").into()),
        (1, EXAMPLE.replace("within 2.5 ULP", "\"within\n2.5 ULP\"").into()),
    ] {
        let shown = String::from_utf8_lossy(&text);
        for entries in [check(&text), check_table(Trickle(&text), &Options::default())] {
            let entries = entries.unwrap_or_else(|error| panic!("{error}\n{shown}"));
            assert_eq!(counts(&entries), [3, 2, 1, 1, 0], "{shown}");
            assert_eq!(
                places(&entries),
                [6, 5].map(|line| format!("line {}", line + lines_above)),
                "{shown}"
            );
        }
    }
}

#[test]
fn columns_go_by_name_and_options_fill_empty_cells() {
    let text =
        "result,b,round,a\n0x43ff,0x8001,,4\n0x4400,0x8001,,4\n0x4400,0x8001,rte,4\n0x4400,0x8001,none,4\n";
    let declared =
        Declared { rounding: Some(Rounding::Rtz), denorm: "preserve".parse().ok(), ..Declared::default() };
    let entries =
        check_table(text.as_bytes(), &Options { rules: declared.into(), ..options("FAdd", "f16") }).unwrap();
    assert_eq!((counts(&entries), places(&entries)), ([3, 1, 0, 0, 0], vec!["line 3".to_owned()]));
    assert_eq!(entries[0].name, "FAdd f16 f16 -> f16 round=rtz denorm=preserve");
}

#[test]
fn second_results_prefixes_decorations_and_undefined_values() {
    let entries = check(
        "op,type,decoration,a,b,result,result2
         FrexpStruct,f16,,6,,0.75,3
         FrexpStruct,f16,,6,,0.75,i32:4
         Ldexp,f32,,1,i8:-1,0.5,
         FConvert,f32,,1,,f16:0x3c00,
         IAdd,i8,NoSignedWrap,127,1,5,
         IAdd,i8,,127,1,5,
         UDiv,u8,,1,0,undef,
         UDiv,u8,,1,1,undefined,
         FAdd,f16,,undef,1,7,",
    );
    assert_eq!(counts(&entries.unwrap()), [3, 3, 0, 3, 0]);
}

#[test]
fn relaxed_precision_is_a_decoration() {
    let rows =
        "op,type,decoration,a,b,result\nFAdd,f32,relaxedprecision,1.0,0.0001,1.0\nFAdd,f32,,1.0,0.0001,1.0";
    let entries = check(rows).unwrap();
    let found = Vec::from_iter(entries.iter().map(|entry| (&*entry.name, entry.outcome.tally.rejected)));
    assert_eq!(found, [("FAdd f32 f32 -> f32 relaxed", 0), ("FAdd f32 f32 -> f32", 1)]);
}

#[test]
fn numbers_as_spreadsheets_spell_them() {
    let text =
        "op;type;a;result\nSAbs;i32;\u{2212}12.0;1.20E+01\nFAbs;f32;-1.5,2;+1.5,2E0\nFAbs;f32x2;1,5;1,5\n";
    assert_eq!(counts(&check(text).unwrap()), [3, 0, 0, 0, 0]);
}

#[test]
fn a_decimal_is_rounded_once_to_a_short_format() {
    for (ty, decimal, bits) in [
        ("f16", "0.333251953125", 0x3555),
        ("f16", "-0.0", 0x8000),
        ("f16", "65519.9", 0x7bff),
        ("f16", "1.00048828125", 0x3c00),
        ("f16", "1.00048828125000000000001", 0x3c01),
        ("f16", "-1.00146484374999999999999", 0xbc01),
        ("f16", "2.98023223876953125e-8", 0),
        ("f16", "2.98023223876953125000001e-8", 1),
        ("bf16", "1.00390625000000000000001", 0x3f81),
        ("f8e4m3", "-448.0", 0xfe),
        ("f32", "1.00000005960464477539062500001", 0x3f80_0001),
    ] {
        let text = format!("op,type,specials,a,result\nCopyObject,{ty},strict,{bits:#x},{decimal}\n");
        assert_eq!(counts(&check(text).unwrap())[0], 1, "{decimal}");
    }
    assert_refused(check("op,type,a,result\nFAbs,f16,65520.5,1.0\n"), "`65520.5` does not fit in f16");
}

#[test]
fn long_tables_keep_their_line_numbers_and_a_few_examples() {
    let row =
        |index: u32| format!("IAdd,u32,{index:#x},1,{:#x}\n", index + 1 + u32::from(index % 1000 == 999));
    let text = format!("op,type,a,b,result\n{}", String::from_iter((0..5000).map(row)));
    let entries = check_table(text.as_bytes(), &Options { examples: 3, ..Options::default() }).unwrap();
    assert_eq!(counts(&entries), [4995, 5, 0, 0, 0]);
    assert_eq!(places(&entries), ["line 1001", "line 2001", "line 3001"]);
}

#[test]
fn hex_or_decimal_is_never_guessed() {
    let table = |ty: &str, a: &str, result: &str| format!("op,type,a,result\nCopyObject,{ty},{a},{result}\n");
    for (ty, text, as_decimal) in [
        ("f16", "4200", "0x6c1a"),
        ("f16", "1e00", "0x3c00"),
        ("f16", "0001", "0x3c00"),
        ("f32", "40000000", "0x4c189680"),
        ("u32", "00000010", "0xa"),
        ("u16", "1000", "0x3e8"),
    ] {
        let cause = format!("line 2, column `a`: `{text}` could be hexadecimal bits or a decimal");
        assert_refused(check(table(ty, text, "0")), &cause);
        for (numbers, result) in [(Numbers::Hex, &format!("0x{text}")[..]), (Numbers::Decimal, as_decimal)] {
            let options = Options { numbers: Some(numbers), ..Options::default() };
            assert_eq!(
                counts(&check_table(table(ty, text, result).as_bytes(), &options).unwrap())[0],
                1,
                "{text}"
            );
        }
    }
    assert_refused(check(table("f16", "3c00", "1")), "`3c00` looks like hexadecimal bits");
    assert_eq!(counts(&check(table("f16", "420", "420.0")).unwrap())[0], 1);
    let hex = Options { numbers: Some(Numbers::Hex), ..Options::default() };
    assert_refused(check_table(table("f16", "7.00E+00", "7e00").as_bytes(), &hex), "a spreadsheet may have");
}

#[test]
fn faults_are_named_with_their_place() {
    for (text, cause) in [
        ("", "there are no cases"),
        ("op,type,a,result\n,,,\n", "there are no cases"),
        ("FAdd,f16,1,2,3\n", "no header names the columns"),
        ("op,type,a,A,result\n", "line 1: the column `a` is there twice"),
        ("op,type,Rounding,a,result\n", "`rounding` would be ignored: call it `round`"),
        ("op,a,result\nFAbs,1,1\n", "line 2, column `type`: the type is not given: add --type"),
        ("op,type,a,result\nFAds,f16,1,1\n", "did you mean FAbs?"),
        ("op,type,a,b,result\nFAdd,f16,1,,1\n", "line 2, column `b`: it is empty"),
        ("op,type,a,b,result\nFAdd,f16,1,1,2\nFAdd,f16,1,1\n", "line 3, column `result`: it is empty"),
        ("op,type,a,b,result\nFAbs,f16,1,1,1\n", "line 2: FAbs does not take (f16, f16)"),
        ("op,type,a,result\nFAbs,f16,1,5,1,5\n", "line 2: there are more cells than columns"),
        ("op;type;a;result\nFAbs;f16;1,5;1,5\n", "column `a`: `1,5` has a comma"),
        ("op;type;a;b;result\nDot;f16x2;1,5;1,1;6,5\n", "column `result`: `6,5` has a comma"),
        ("op;type;a;result\nFAbs;f32;1,234.5;1,234.5\n", "`1,234.5` has a comma"),
        ("op;type;a;result\nFAbs;f32;1.234,5;1.234,5\n", "`1.234,5` has a comma"),
        ("op,type,a,result\nSAbs,i32,1.23E+08,1\n", "`1.23E+08` is not a value of type i32"),
        ("op,type,a,result\nSAbs,i32,1.5,1\n", "`1.5` is not a value of type i32"),
        ("op,type,a,result\nNot,u8,256,1\n", "`256` does not fit in u8"),
        ("op,type,a,result\nNot,i8,128,1\n", "`128` does not fit in i8"),
        ("op,type,a,result\nNot,u32,-1,0\n", "`-1` does not fit in u32"),
        ("op,type,a,result\nFAbs,f16,70000,1\n", "`70000` does not fit in f16"),
        ("op,type,a,result\nFAbs,f16,1,0x3f800000\n", "`0x3f800000` does not fit in f16"),
        ("op,type,a,result\nFConvert,f32,1,1\n", "add --to, or a `to` column"),
        ("op,type,round,a,result\nFAbs,f16,up,1,1\n", "column `round`: `up` is not a rounding mode"),
        ("op,type,a,result\nFrexp,f16,1,0.5\n", "column `result2`: it is empty"),
        ("op,type,a,result,result2\nFAbs,f16,1,1,1\n", "FAbs has no second result"),
        ("op,type,a,result\nFAbs,f16,\"1,1\nFAbs,f16,1,1\n", "line 2: a quote is never closed"),
        ("op,type,a,result\nFAbs,f16,1,1\ntype,op,a,result\n", "line 3: a second header"),
    ] {
        assert_refused(check(text), cause);
    }
    let endless = b"op,type,a,result\n".chain(io::repeat(b'1'));
    assert_refused(check_table(endless, &Options::default()), "line 2: the row is longer than");
}

#[test]
fn the_project_s_vectors_are_all_legal() {
    let folder = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/vectors")).unwrap();
    let tables = folder
        .map(|entry| entry.unwrap().path())
        .filter(|path| path.extension().is_some_and(|end| end == "csv"));
    let mut options = Options { numbers: Some(Numbers::Decimal), ..Options::default() };
    options.rules = Declared { specials: "strict".parse().unwrap(), ..Declared::default() }.into();
    let mut allowed = 0;
    for path in tables {
        let entries = check_table(std::fs::File::open(&path).unwrap(), &options)
            .unwrap_or_else(|error| panic!("{path:?}: {error}"));
        let [count, rejected, deviations, _, undecided] = counts(&entries);
        assert_eq!([rejected, deviations, undecided], [0; 3], "{path:?}: {:?}", places(&entries));
        allowed += count;
    }
    assert!(allowed > 100);
}
