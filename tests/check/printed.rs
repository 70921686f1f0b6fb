//! Tables as NumPy, pandas and `printf` write them.

use crate::numpy::Folder;

fn table(text: &str) -> Folder {
    Folder::new(&[("t", text.as_bytes())])
}

/// Quotients that are rounded to nearest, with each float written by `print`.
fn quotients(header: &str, separator: &str, print: impl Fn(f32) -> String) -> Folder {
    let row = |index: u8| {
        let (a, b) = (f32::from(index), 7.0);
        [a, b, a / b].map(&print).join(separator)
    };
    table(&format!("{header}\n{}\n", Vec::from_iter((1..=100).map(row)).join("\n")))
}

const DIVIDE: &str = "t --op FDiv --type f32";

#[test]
fn savetxt_writes_its_header_as_a_comment() {
    for (header, separator) in [
        ("# a,b,result", ","),
        ("# a b result", " "),
        ("# a, b, result", " "),
        ("# a b result", ","),
        ("#a\tb\tresult", "\t"),
        ("  a  b  result", "   "),
        ("# a result of the run\n# a b result\n# as f32", " "),
        ("# result,a\na test result\na,b,result", ","),
    ] {
        quotients(header, separator, |value| format!("{value:.18e}")).judges(DIVIDE, 100, &[]);
    }
    let bools =
        "# a result\nnan 1.000000000000000000e+00\n1.000000000000000000e+00 0.000000000000000000e+00\n";
    table(bools).judges("t --op IsNan --type f32 --specials strict", 2, &[]);
    table("# type,a,result\nf16,-1,1\n# type,a,result\nf16,-1,2\n").judges("t --op FAbs", 1, &["line 4"]);
    table("# a result\n-1 1\n# result a\n1 -1\n")
        .refuses("t --op FAbs --type f32", "line 3: a second header");
    table("a result\n9.007199254740992000e+15 0\n").refuses("t --op Not --type u64", "print it with %d");
}

#[test]
fn types_and_nans_have_other_spellings() {
    let text = ",op,type,to,a,result
0,FConvert,float64,np.float16,1.5,1.5
1,ConvertSToF,int8,torch.float32,-3,-3.0
2,IsNan,Float32x2,,\"-nan(ind),nan(snan)\",\"True,True\"
3,Not,uint8,,1,254";
    table(text).judges("t --specials strict", 4, &[]);
    table("a,result\n1,1\n").refuses("t --op FAbs --type float", "`float` is not a type");
}

#[test]
fn an_empty_cell_may_be_pandas_nan() {
    table(",a,result\n0,4.0,2.0\n1,-1.0,\n").refuses("t --op Sqrt --type f32", "na_rep='nan'");
}

#[test]
fn too_few_digits_are_not_blamed_on_the_driver() {
    // As `%e`, `%f` and `round` print them.
    let prints: [fn(f32) -> String; 3] = [
        |value| format!("{value:.5e}"),
        |value| format!("{value:.6}"),
        |value| format!("{value:.5}").trim_end_matches('0').trim_end_matches('.').to_owned(),
    ];
    for print in prints {
        quotients("a,b,result", ",", print).refuses(DIVIDE, "too few digits to tell one f32 from the next");
    }
    let third = table("a,b,result\n1,3,0.333333\n");
    third.refuses(DIVIDE, "line 2: the result 0.333333 is rejected, but");
    third.refuses(&format!("{DIVIDE} --max-shown 0"), "%.9g");
    third.refuses("t --op FDiv --type f64", "%.17g");
    third.judges(&format!("{DIVIDE} --numbers decimal"), 0, &["line 2"]);
    third.judges("t --op FDiv --type f16", 1, &[]);
}

#[test]
fn a_wrong_result_in_shortest_form_is_still_rejected() {
    quotients("a,b,result", ",", |value| value.to_string()).judges(DIVIDE, 100, &[]);
    table("a,b,result\n1,3,0.333333\n2,3,0.6666667\n1,7,0.14285715\n").judges(DIVIDE, 2, &["line 2"]);
    table("a,b,result\n1,3,0.334567\n").judges(DIVIDE, 0, &["line 2"]);
    let sums = table("a,b,result\n1,1e-7,1.0\n1e-30,1e-30,0.0\n");
    sums.judges("t --op FAdd --type f32 --round rte", 0, &["line 2", "line 3"]);
}

#[test]
fn bits_in_decimal_are_named_or_read() {
    let prints: [fn(f32) -> String; 3] = [
        |value| value.to_bits().to_string(),
        |value| format!("{:.18e}", f64::from(value.to_bits())),
        |value| format!("{}.0", value.to_bits()),
    ];
    for print in prints {
        let folder = quotients("a,b,result", ",", print);
        folder.refuses(DIVIDE, "add --numbers bits");
        folder.judges(&format!("{DIVIDE} --numbers bits"), 100, &[]);
    }
    for (options, text) in [
        ("FAdd --type f32", "a,b,result\n1065353216,1065353216,1073741824"),
        ("FAdd --type f16", "a,b,result\n15360,15360,16384"),
        ("FAbs --type f16", "a,result\n-17408,15360"),
        ("FAbs --type f16", "a,result\n65535,32767"),
        ("FAdd --type f32", "a,b,result\n0.5,0.5,1065353216"),
        // As decimals, these would pass.
        ("Floor --type f16", "a,result\n15361,15361\n15362,15362\n15363,15363\n15364,15364"),
    ] {
        table(text).refuses(&format!("t --op {options}"), "bits");
    }
    table("a,result\n-17408,15360").judges("t --op FAbs --type f16 --numbers bits", 1, &[]);
    table("a,result\n0.5,1056964608")
        .refuses("t --op FAbs --type f32 --numbers bits", "`0.5` is not the bits");
    let whole = table("a,b,result\n1000000000,1000000000,2000000000\n1000000000,1,7\n");
    whole.judges("t --op FAdd --type f32", 1, &["line 3"]);
}
