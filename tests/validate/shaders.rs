//! Every kind of generated shader is valid for Vulkan, and every test has a name that reads back.

use std::{collections::BTreeSet, fs, process::Command};

use floatfold::allowed::Specials;
use floatfold::device::DeviceFeatures;
use floatfold::validate::{Plan, Selection, Source, Test};
use floatfold::{Denorm, Op, Rounding, Value};

/// A device with every feature but these.
fn device(without: &[&str]) -> DeviceFeatures {
    let plain = "shaderFloat16 shaderFloat64 shaderInt8 shaderInt16 shaderInt64 storageBuffer8BitAccess \
        storageBuffer16BitAccess shaderIntegerDotProduct shaderFloatControls2 maintenance9 \
        shaderBFloat16Type shaderBFloat16DotProduct shaderFloat8 shaderFloat4 shaderFloat6 shaderFloat8UnsignedE8M0 \
        shaderMXInt8 shaderMixedFloatDotProductFloat16AccFloat32 shaderMixedFloatDotProductFloat16AccFloat16 \
        shaderMixedFloatDotProductBFloat16Acc shaderMixedFloatDotProductFloat8AccFloat32";
    let by_width =
        "Fma RoundingModeRTE RoundingModeRTZ DenormPreserve DenormFlushToZero SignedZeroInfNanPreserve";
    let by_width =
        by_width.split(' ').flat_map(|name| [16, 32, 64].map(|width| format!("shader{name}Float{width}")));
    let features = plain.split(' ').map(String::from).chain(by_width);
    DeviceFeatures {
        name: "any".into(),
        supported: features.filter(|name| !without.contains(&name.as_str())).collect(),
        ..DeviceFeatures::default()
    }
}

fn names(selection: &Selection, device: &DeviceFeatures) -> Vec<String> {
    selection.plan(Some(device)).units.iter().map(|unit| unit.test().to_string()).collect()
}

#[test]
fn shaders_pass_spirv_val() {
    let (device, folder) = (device(&[]), tempfile::tempdir().unwrap());
    let all = Selection { sources: Source::ALL.to_vec(), ..Selection::default() };
    let one_mode =
        Selection { rounding: vec![Some(Rounding::Rtz)], denorm: vec![Some(Denorm::Flush)], ..all.clone() };
    let every_mode = Selection { ops: vec![Op::FConvert], specials: Some(Specials::Preserve), ..all };
    let mut units = [one_mode, every_mode].map(|selection| selection.plan(Some(&device)).units).concat();
    units.dedup_by(|a, b| a.test() == b.test());

    for (index, unit) in units.iter().enumerate() {
        let test = unit.test();
        let ones: Vec<_> = test.operands().iter().map(|&ty| Value::from_fn(ty, |_| Ok(1))).collect();
        let small = Plan::of_case(test.clone(), &ones, Some(&device));
        let module = if test.source() == Source::Exhaustive { unit } else { &small.units[0] }
            .module(Some(&device))
            .unwrap();
        let name = format!("{index} {}.spv", test.to_string().replace("->", "to"));
        fs::write(folder.path().join(name), bytemuck::cast_slice(&module)).unwrap();
    }
    // maintenance9 lifts the rule that bit operations have 32 bits.
    let options = ["--target-env", "vulkan1.2", "--allow-vulkan-32-bit-bitwise"];
    let output = Command::new("spirv-val").args(options).arg(folder.path()).output();
    let output = output.expect("spirv-val must be on PATH; see scripts/test.sh");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&[output.stdout, output.stderr].concat()));

    let tested: BTreeSet<_> = units.iter().map(|unit| unit.test().op().name()).collect();
    let untested: Vec<_> = Op::ALL.iter().filter(|op| !tested.contains(op.name())).collect();
    // The first loads the operands of 4 and 6 bits, but no buffer holds its own results.
    assert_eq!(untested, [&Op::BitcastExtractEXT, &Op::CopyLogical]);
}

#[test]
fn a_sample_has_cases_even_where_most_are_undefined_behaviour() {
    for seed in 0..4 {
        let ops = vec![Op::VectorExtractDynamic, Op::ConvertFToU];
        let selection = Selection {
            ops,
            to: "u8".parse().ok(),
            denorm: vec![None],
            specials: Some(Specials::Any),
            seed,
            ..Selection::default()
        };
        for unit in selection.plan(None).units {
            let module = rspirv::dr::load_words(unit.module(None).unwrap()).unwrap();
            let stores = module.all_inst_iter().filter(|each| each.class.opname == "Store").count();
            assert!(stores >= 8, "{} has {stores} results", unit.test());
        }
    }
}

#[test]
fn names_read_back_and_differ() {
    let ops =
        vec![Op::ConvertSToF, Op::Ldexp, Op::SUDot, Op::VectorShuffle, Op::FrexpStruct, Op::Determinant];
    let selection = Selection { ops, denorm: vec![Some(Denorm::Flush)], ..Selection::default() };
    let names = names(&selection, &device(&[]));
    assert_eq!(names.iter().collect::<BTreeSet<_>>().len(), names.len());
    for name in names.iter().step_by(7) {
        assert_eq!(&name.parse::<Test>().unwrap().to_string(), name);
    }
}

#[test]
fn a_name_for_an_invalid_shader_is_refused() {
    for name in [
        "FAdd f16 f32 -> f16",
        "UDiv i32 i32 -> i32",
        "Bitcast u32 -> u32",
        "FAdd f16 f16 -> f16 round=rtp",
        "FAdd f32x4 f32x4 -> f32x4 source=exhaustive",
        "FAdd f16 f16 -> f16 colour=red",
        "FAdd f16 f16",
        "FConvert f32 -> bf16 saturate",
        "CopyObject f4e2m1 -> f4e2m1",
        "-> f16",
    ] {
        assert!(name.parse::<Test>().is_err(), "{name}");
    }
}

#[test]
fn a_plan_takes_what_the_device_offers_and_says_what_it_lacks() {
    let selection = Selection {
        ops: vec![Op::Dot],
        ty: "f16x2".parse().ok(),
        denorm: vec![Some(Denorm::Flush)],
        sources: vec![Source::Buffer],
        ..Selection::default()
    };
    let device = device(&["shaderRoundingModeRTZFloat16", "shaderFloatControls2"]);
    let expected = [
        "Dot f16x2 f16x2 -> f16 denorm=flush specials=preserve source=buffer",
        "Dot f16x2 f16x2 -> f16 round=rte denorm=flush specials=preserve source=buffer",
    ];
    assert_eq!(names(&selection, &device), expected);
    let skipped: Vec<_> = selection.plan(Some(&device)).skipped.iter().map(ToString::to_string).collect();
    assert_eq!(skipped, ["1 test of Dot: the device lacks shaderRoundingModeRTZFloat16"]);
}

#[test]
fn narrow_formats_are_tested_where_the_device_has_them_or_a_compiler_is_asked() {
    let selection =
        Selection { ops: vec![Op::FConvert], sources: vec![Source::Constant], ..Selection::default() };
    let mentions = |plan: Plan, word| plan.units.iter().any(|unit| unit.test().to_string().contains(word));
    assert!(mentions(selection.plan(Some(&device(&[]))), "f32 -> f8e4m3 specials=strict saturate"));
    let without = selection.plan(Some(&device(&["shaderFloat8"])));
    assert!(without.skipped.iter().any(|skipped| skipped.why == "the device lacks shaderFloat8"));
    assert!(!mentions(without, "f8e4m3") && !mentions(selection.plan(None), "bf16"));
    assert!(mentions(Selection { to: "bf16".parse().ok(), ..selection }.plan(None), "bf16"));
}
