//! Preparing once and specializing many times, and what the command says of a fold.

use std::process::Command;

use floatfold::passes::{Error, MapEntry, Options, Spec, SpecKey, fold, prepare};
use serde_json::json;

use crate::cases::options;
use crate::example::{binary, stored};
use crate::info::scene;
use crate::shader::shader;
use crate::tools::{bytes, compile};

#[test]
fn threads_get_the_words_and_notes_of_fold() {
    let module = &scene(&["-g"]);
    for choices in ["", "freeze", "freeze unroll fast-math skip:inline round:rtz lower:srem-as-div"] {
        let (options, shader) = (&options(choices), &prepare(module, &options(choices)).unwrap());
        std::thread::scope(|scope| {
            for taps in 1..=4 {
                scope.spawn(move || {
                    let all = [
                        Spec::new(5, taps),
                        Spec::new(3, taps % 2 == 0),
                        Spec::new(7, taps as f32),
                        Spec::new(0, 8u32),
                    ];
                    for spec in (0..=all.len()).map(|count| all[..count].to_vec()) {
                        let specialized = shader.specialize(&spec).unwrap();
                        assert_eq!(specialized, fold(module, &Options { spec, ..options.clone() }).unwrap());
                    }
                });
            }
        });
    }
}

#[test]
fn a_value_overrides_that_of_the_options_for_one_call() {
    let shader = prepare(binary(), &options("freeze spec:STEP=0.5")).unwrap();
    let frames = |specs: &[Spec]| stored(&shader.specialize(specs).unwrap().words)[0];
    assert_eq!([frames(&[]), frames(&[Spec::new(0, 0.25f32)]), frames(&[])], [2, 4, 2]);
    let keys = [SpecKey::Id(1), SpecKey::Name("STEP".into()), SpecKey::Id(2), SpecKey::Name("step".into())];
    assert_eq!(keys.map(|key| shader.has(&key)), [true, true, false, false]);
    let refusal = |specs: &[Spec]| shader.specialize(specs).unwrap_err();
    assert!(matches!(refusal(&[Spec::new(2, 1u32)]), Error::AbsentConstant { .. }));
    assert!(matches!(refusal(&[Spec::new(0, 1u32)]), Error::Value { .. }));
    assert!(matches!(refusal(&[Spec::new(0, 1f32), Spec::new(0, 2f32)]), Error::Option(_)));
}

#[test]
fn map_entries_follow_the_rules_of_vulkan() {
    let declare = |(id, ty)| {
        format!("OpDecorate %c{id} SpecId {id}\n%c{id} = OpSpecConstant %{ty} 0\nout {ty} %c{id}\n")
    };
    let module = shader(&format!(
        "OpDecorate %b SpecId 0\n%b = OpSpecConstantFalse %bool\nout bool %b\n{}",
        [(1, "i8"), (2, "f16"), (3, "f64")].map(declare).concat()
    ));
    let shader = prepare(&module, &Options { ignore_absent: true, ..Options::default() }).unwrap();
    let data = [&[0xfe][..], &0x3e00u16.to_ne_bytes(), &0.1f64.to_ne_bytes(), &256u32.to_ne_bytes()].concat();
    let specialize = |entries: &[(u32, u32, usize)]| {
        let entries =
            entries.iter().map(|&(constant_id, offset, size)| MapEntry { constant_id, offset, size });
        Ok::<_, Error>(shader.specialize(&Spec::from_vulkan(&Vec::from_iter(entries), &data)?)?.words)
    };
    let expected = fold(&module, &options("spec:0=true spec:1=-2 spec:2=1.5 spec:3=0.1")).unwrap().words;
    assert_eq!(
        specialize(&[(3, 3, 8), (0, 11, 4), (1, 0, 1), (2, 1, 2), (50, 14, 0), (51, 0, 15)]),
        Ok(expected)
    );
    for (entries, cause) in [
        // VUID-VkSpecializationInfo-offset-00773
        (&[(50, 15, 0)][..], "0 bytes at offset 15 are not within the 15"),
        // VUID-VkSpecializationInfo-pMapEntries-00774
        (&[(3, 8, 8)], "8 bytes at offset 8 are not within"),
        (&[(50, 1, usize::MAX)], "are not within"),
        // VUID-VkSpecializationInfo-constantID-04911
        (&[(50, 0, 1), (50, 0, 1)], "SpecId 50: it has two map entries"),
        // VUID-VkSpecializationMapEntry-constantID-00776
        (&[(2, 0, 4)], "f16 takes 2 bytes, and it was given 4"),
        (&[(0, 0, 1)], "the 4 bytes of a VkBool32"),
    ] {
        let message = specialize(entries).unwrap_err().to_string();
        assert!(message.contains(cause), "{entries:?}: {message}");
    }
}

/// Runs `fold`, and gives the module, the JSON about it, and the warnings.
fn command(module: &[u32], flags: &str) -> (Vec<u8>, serde_json::Value, String) {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("a.spv"), bytes(module)).unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_floatfold"));
    command.current_dir(&folder).args(["fold", "a.spv", "-o", "b.spv", "--json"]);
    let output = command.args(flags.split_whitespace()).output().unwrap();
    let json: serde_json::Value = serde_json::from_slice(&output.stdout).unwrap();
    let folded = std::fs::read(folder.path().join("b.spv")).unwrap();
    (folded, json["modules"][0].clone(), String::from_utf8(output.stderr).unwrap())
}

#[test]
fn each_flag_of_the_command_is_its_option() {
    let source = "#version 450
        #extension GL_EXT_control_flow_attributes : require
        layout(binding = 0) buffer B { float x[8]; };
        float twice(float a) { return a + a; }
        void main() { [[unroll]] for (int i = 0; i < 8; i++) x[i] = twice(x[7 - i]); }";
    let fast = "OpCapability FloatControls2\nOpExtension \"SPV_KHR_float_controls2\"
        OpDecorate %y FPFastMathMode NotNaN|NotInf|NSZ\n%x = in f32\n%y = OpFMul %f32 %x f32(0)\nout f32 %y";
    let (loops, fast) = (compile(source, &[]), shader(fast));
    for (module, flags, choices) in [
        (&loops, "--unroll", "unroll"),
        (&loops, "--skip inline", "skip:inline"),
        (&fast, "--fast-math", "fast-math"),
    ] {
        let of = |choices| bytes(&fold(module, &options(choices)).unwrap().words);
        assert!(command(module, flags).0 == of(choices) && of(choices) != of(""), "{flags}");
    }
}

#[test]
fn mixed_modes_say_what_the_device_needs() {
    let module = shader("%a = in f16\nout f16 %a\n%b = in f64\nout f64 %b");
    let needs = |property: &str, any_of: &[&str]| json!([{ "property": property, "any_of": any_of }]);
    for (flags, requirements) in [
        ("--round rtz --denorm flush", json!([])),
        ("--round f32=rtz", json!([])),
        ("--round rte,f32=rtz", needs("roundingModeIndependence", &["32_BIT_ONLY", "ALL"])),
        ("--denorm flush,f16=preserve", needs("denormBehaviorIndependence", &["ALL"])),
    ] {
        let (_, json, warnings) = command(&module, flags);
        assert_eq!(json["requirements"], requirements, "{flags}");
        let property = requirements[0]["property"].as_str();
        assert!(property.map_or(warnings.is_empty(), |it| warnings.starts_with("warning: a.spv: ")
            && warnings.contains(it)));
    }
}

#[test]
fn json_notes_do_not_each_repeat_a_long_file_name() {
    let (file, sums) = (
        "é".repeat(5000) + "a",
        (0..100).map(|n| format!("%v{n} = OpIAdd %u32 u32({n}) u32(1)\nout u32 %v{n}\n")),
    );
    let (_, json, _) = command(
        &shader(&format!("%s = OpString \"{file}\"\nOpLine %s 1 1\n{}", String::from_iter(sums))),
        "",
    );
    assert_eq!((&json["files"], json["notes"].as_array().unwrap().len()), (&json!([file]), 100));
    assert_eq!(json["notes"][99]["file"], json!("é".repeat(2047) + "a"));
}

#[test]
fn a_json_note_has_its_text_and_its_parts() {
    let (_, json, _) = command(&binary(), "--freeze");
    let notes = json["notes"].as_array().unwrap();
    let value = |bits: &str, decimal: &str| json!({ "value": { "type": "f32", "components": [{ "bits": bits, "decimal": decimal }] } });
    let operands = [value("0x3f800000", "1"), value("0x41300000", "11")];
    let division = json!({
        "id": 38, "file": "fade.comp", "line": 20, "modes": ["f32 rtz flush"],
        "instruction": "FDiv<f32>(0x3f800000 (1), 0x41300000 (11))", "result": "0x3dba2e8b (0.090909086)",
        "file_index": 0, "warning": false,
        "subject": { "kind": "operation", "op": "FDiv", "type": "f32", "operands": operands },
        "outcome": { "kind": "folded", "value": value("0x3dba2e8b", "0.090909086") },
    });
    assert!(notes.contains(&division) && json["files"] == json!(["fade.comp"]), "{json:#}");
    assert!(notes.iter().any(|note| note["outcome"] == json!({ "kind": "evaluated", "repeats": 11 })));

    let note = &command(&shader("%a = OpSDiv %i32 i32(1) i32(0)\nout i32 %a"), "").1["notes"][0];
    assert_eq!(
        (&note["warning"], &note["reason"]),
        (&json!(true), &json!("left, undefined behaviour: division by zero"))
    );
    assert_eq!(note["outcome"], json!({ "kind": "undefined", "undefined": "division by zero" }));
}
