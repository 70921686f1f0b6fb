//! `floatfold eval` and `floatfold ops`.

use floatfold::Op;
use serde_json::{Value, json};

use crate::common::{command, output, refused};

fn words(line: &str) -> Vec<&str> {
    ["eval"].into_iter().chain(line.split(' ')).collect()
}

#[test]
fn eval_shows_bits_and_decimal() {
    for (line, expected) in [
        ("FAdd f16 65504 65504 --round rtz", "0x7bff (65504)"),
        ("opfadd F16 65504 65504", "0x7c00 (inf)"),
        ("FConvert f64 0x3ff0020000001000 --to f16", "0x3c01 (1.001)"),
        ("NClamp f32 0x00000001 -1 1 --denorm flush", "0x00000000 (0)"),
        ("NMax f16 -inf -nan", "0xfc00 (-inf)"),
        ("QuantizeToF16 f32 65536 --round rtz", "0x7f800000 (inf)"),
        ("Dot f32 1,2,3 -1,.5,-0x1p-2", "0xbf400000 (-0.75)"),
        ("Ldexp f32 1 -149", "0x00000001 (1e-45)"),
        ("Ldexp f16 1 i8:-1", "0x3800 (0.5)"),
        ("SNegate i8 -128", "0x80 (-128)"),
        ("Not u32 5 --to i32", "0xfffffffa (-6)"),
        ("ConvertSToF u32 0xffffffff --to f32", "0xbf800000 (-1)"),
        ("ConvertFToS f32 1.9,-1.9 --to i8", "0x01 (1), 0xff (-1)"),
        ("Bitcast u16 0x0000,0x3f80 --to f32", "0x3f800000 (1)"),
        ("Select f16 false 1 2", "0x4000 (2)"),
        ("FOrdLessThan f64 -0 0", "false"),
        ("Transpose f16 1,2;3,4", "0x3c00 (1), 0x4200 (3); 0x4000 (2), 0x4400 (4)"),
        ("FrexpStruct f16 6", "0x3a00 (0.75)\n0x00000003 (3)"),
        ("UDiv u8 6,6 0,3", "undefined (division by zero), 0x02 (2)"),
        ("IAdd i8 127 1 --no-signed-wrap", "undefined (signed overflow under NoSignedWrap)"),
    ] {
        let shown = output(0, &words(line));
        assert!(shown.starts_with(&format!("{expected}\n")), "{line}: {shown}");
    }
}

#[test]
fn eval_refuses_bad_input_with_its_cause() {
    for (line, cause) in [
        ("FAd f16 1 2", "did you mean FAdd?"),
        ("FAdd half 1 2", "`half` is not a type"),
        ("FAdd f16 1", "FAdd does not take (f16)"),
        ("FAdd f16 1,2 1", "FAdd does not take (f16x2, f16)"),
        ("FAdd i32 1 2", "where F is f16, f32 or f64"),
        ("Sin f64 1", "where H is f16 or f32"),
        ("FAdd f16 1 70000", "operand 2: `70000` does not fit in f16"),
        ("FAdd f16 0x10000 1", "operand 1: `0x10000` does not fit in f16"),
        ("IAdd u8 256 1", "does not fit in u8"),
        ("IAdd u8 -1 1", "does not fit in u8"),
        ("IAdd i32 1.5 1", "`1.5` is not a value of type i32"),
        ("FAdd f16 1 3c00", "`3c00` is not a value of type f16"),
        ("FConvert f16 1", "add --to TYPE"),
        ("Bitcast f32 1 --to f64", "as many bits"),
        ("FAdd f16 1 2 --round up", "`up` is not a rounding mode"),
    ] {
        refused(&words(line), cause);
    }
}

#[test]
fn eval_prints_json() {
    let printed: Value = serde_json::from_str(&output(0, &words("UDiv u8 6,6 0,3 --json"))).unwrap();
    let components = json!([{ "undefined": "division by zero" }, { "bits": "0x02", "decimal": "2" }]);
    assert_eq!(printed["results"], json!([{ "type": "u8x2", "components": components }]));
}

#[test]
fn ops_lists_every_opcode_and_describes_one() {
    assert_eq!(output(0, &["ops"]).lines().count(), Op::ALL.len());
    assert!(output(0, &["ops", "nclamp"]).contains("the lower bound is above the upper bound"));
    let printed: Value = serde_json::from_str(&output(0, &["ops", "QuantizeToF16", "--json"])).unwrap();
    assert_eq!(
        [&printed["encoding"], &printed["rounds"], &printed["flushes"]],
        [&json!("core 116"), &json!(false), &json!(false)]
    );
}

#[test]
fn completions_know_the_commands_and_their_options() {
    let script = output(0, &["completions", "bash"]);
    assert!(script.contains("prove") && script.contains("--freeze"));
}

#[test]
fn a_closed_pipe_is_quiet_and_keeps_the_verdict() {
    for (arguments, status) in [(&["ops"][..], 0), (&["prove", "FAdd(x, 0) == x"], 1)] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let output = command(arguments).stdout(writer).output().unwrap();
        assert_eq!((output.status.code(), output.stderr), (Some(status), vec![]));
    }
}
