//! Runs on lavapipe. scripts/test.sh also runs every test against `lavapipe.baseline`.

use std::process::Command;

use crate::{FLOATFOLD, Run, reproduce, validate};

#[test]
fn every_source_and_shape_brings_its_results_back() {
    let ops = "--op ISubBorrow,ULessThan,CompositeInsert --type u16 --source constant,spec";
    let runs = [
        ops,
        "--op Transpose --type f16x2x3",
        "--op Modf --type f64x3 --source spec",
        "--op Any,LogicalNot",
        "--op Bitcast --type u64 --to f16x4",
    ];
    for arguments in runs {
        let report = validate(&format!("{arguments} --json")).exits(0).json();
        for entry in report["entries"].as_array().unwrap() {
            assert!(
                entry["tally"]["allowed"].as_u64() > Some(0) && entry["tally"]["undecided"] == 0,
                "{entry}"
            );
        }
    }
}

#[test]
fn a_unary_f16_opcode_meets_every_input() {
    let report =
        validate("--test 'IsNan f16 -> bool specials=preserve source=buffer' --json").exits(0).json();
    assert!(report["tally"]["allowed"].as_u64() >= Some(1 << 16), "{report}");
}

#[test]
fn a_part_of_an_exhaustive_test_meets_each_of_its_inputs() {
    for (test, shard, undefined) in [
        // First operands from 1 to 2, with every second one.
        ("FMul f16x4 f16x4 -> f16x4 round=rte specials=strict", 16, 0),
        // From 2^-7 to 2.
        ("Sqrt f32x4 -> f32x4 specials=strict", 16, 0),
        // From 2^25 to 2^33, of which the last two binades do not fit and must not run.
        ("ConvertFToS f32x4 -> i32x4 specials=strict", 20, 2 << 23),
    ] {
        let report =
            validate(&format!("--test '{test} source=exhaustive' --shard {shard}/64 --json")).exits(0).json();
        let tally = &report["tally"];
        assert_eq!(
            [&tally["allowed"], &tally["unconstrained"]],
            [(1 << 26) - undefined, undefined],
            "{test}"
        );
    }
}

#[test]
fn an_opcode_also_runs_under_relaxed_precision() {
    let names = |option: &str| {
        let report =
            validate(&format!("--op FMul --type f32x2 --source buffer --round none {option} --json"))
                .exits(0)
                .json();
        let entries = report["entries"].as_array().unwrap().iter();
        let judged = entries.filter(|entry| entry["tally"]["allowed"].as_u64() > Some(1000));
        Vec::from_iter(judged.map(|entry| entry["name"].as_str().unwrap().contains(" relaxed ")))
    };
    assert_eq!(
        [names(""), names("--relaxed"), names("--relaxed false")],
        [vec![false, true], vec![true], vec![false]]
    );

    let folder = tempfile::tempdir().unwrap();
    let module = folder.path().join("case.spv");
    validate(&format!(
        "--test 'FMul f32 f32 -> f32 relaxed' --case '2 3' --save-module '{}'",
        module.display()
    ))
    .exits(0);
    let listing = Run::of(Command::new("spirv-dis").arg(module)).exits(0).out;
    assert_eq!(listing.matches("RelaxedPrecision").count(), 1, "{listing}");
    validate("--test 'FMul f16 f16 -> f16 relaxed'").exits(2).says("a relaxed test has a 32-bit type");
}

#[test]
fn undefined_behaviour_never_runs() {
    let report = validate("--test 'UDiv u8 u8 -> u8 source=buffer' --json").exits(0).json();
    assert_eq!(
        (&report["tally"]["allowed"], &report["tally"]["unconstrained"]),
        (&(256 * 255).into(), &0.into())
    );
    validate("--test 'UDiv u8 u8 -> u8 source=buffer' --case '1 0'").exits(2).says("undefined behaviour");
}

/// lavapipe reads a scalar condition as if it were a vector.
#[test]
fn a_finding_comes_with_a_command_and_a_module_that_reproduce_it() {
    let report = validate("--test 'Select bool u32x4 u32x4 -> u32x4 source=spec' --json").exits(1).json();
    let folder = tempfile::tempdir().unwrap();
    let module = folder.path().join("case.spv");
    let command = report["entries"][0]["rejections"][0]["reproduce"].as_str().unwrap();
    reproduce(&format!("{command} --save-module '{}'", module.display()).into())
        .exits(1)
        .says("1 of 1 results");
    let listing = Run::of(Command::new("spirv-dis").arg(module)).exits(0).out;
    assert_eq!(listing.matches("OpSpecConstantOp %v4uint Select").count(), 1, "{listing}");
}

#[test]
fn says_what_it_cannot_do() {
    validate("--op FAdd --type f32 --round rtz").exits(2).says("lacks shaderRoundingModeRTZFloat32");
    validate("--op FAdd --round rtp").exits(2).says("`rte`, `rtz` or `none`");
    validate("--op Sin --type f64").exits(2).says("no test has these types");
    validate("--op FAdd --type f32 --exhaustive").exits(2).says("32 bits of input");
    validate("--shader examples/gelu.spv --relaxed").exits(2).says("cannot be used with");
    validate("--device 99").exits(2).says("the devices are 0: ");
    validate("--report no/such/folder/page.html").exits(2).says("cannot write");
    validate("--test 'FAdd f32 f32 -> f32' --case 1").exits(2).says("FAdd takes 2");
}

#[test]
fn without_a_device_it_says_how_to_get_lavapipe() {
    let mut command = Command::new(FLOATFOLD);
    command.arg("validate").env("VK_DRIVER_FILES", "none.json").env("VK_ICD_FILENAMES", "none.json");
    Run::of(&mut command).exits(2).says("apt-get install mesa-vulkan-drivers");
}
