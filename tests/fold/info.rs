//! Reflection, and `floatfold info`. Offsets are those that std140 and std430 give.

use std::process::Command;

use floatfold::passes::reflect;
use floatfold::passes::reflection::{DescriptorKind, Member, Variable};
use floatfold::spirv::{Error, Limit};
use serde_json::json;

use crate::shader::shader;
use crate::tools::{bytes, compile};

pub fn scene(flags: &[&str]) -> Vec<u32> {
    compile(include_str!("scene.comp"), flags)
}

fn members(variable: &Variable) -> Vec<String> {
    let describe = |member: &Member| {
        let arrays =
            member.arrays.iter().map(|array| format!(" {}*{}", array.length.unwrap_or(0), array.stride));
        format!("{} {} {}{}", member.offset, member.name, member.ty.unwrap(), String::from_iter(arrays))
    };
    variable.members.iter().map(describe).collect()
}

fn info(module: &[u8], flags: &[&str]) -> (i32, String) {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("a.spv"), module).unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_floatfold"));
    let output = command.current_dir(&folder).args(["info", "a.spv"]).args(flags).output().unwrap();
    (output.status.code().unwrap(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
}

#[test]
fn it_lists_what_the_source_declares() {
    // Vulkan 1.3 has LocalSizeId and the StorageBuffer class in place of a built-in and BufferBlock.
    for flags in [&[][..], &["--target-env", "vulkan1.3"], &["-gVS"]] {
        let scene = reflect(&scene(flags)).unwrap();
        let main = &scene.entry_points[0];
        assert_eq!((main.workgroup_size, main.workgroup_spec_ids), (Some([1, 4, 1]), [Some(0), None, None]));
        let named =
            scene.constants.iter().filter_map(|it| Some((it.spec_id, it.name.as_deref()?, it.default?)));
        assert_eq!(
            Vec::from_iter(named),
            [
                (3, "FOG", true.into()),
                (5, "TAPS", 3i32.into()),
                (7, "GAIN", 0.5f32.into()),
                (9, "BIAS", (-2f64).into())
            ]
        );
        use DescriptorKind::*;
        let bindings = scene.bindings.iter().map(|variable| {
            let at = variable.descriptor.unwrap();
            (at.set, at.binding, at.kind, variable.readable, variable.writable, variable.size)
        });
        assert_eq!(
            Vec::from_iter(bindings),
            [
                (0, 0, StorageBuffer, false, true, 4),
                (0, 1, StorageBuffer, true, false, 4),
                (0, 2, UniformBuffer, true, false, 196),
                (1, 0, UniformBuffer, true, false, 4),
                (2, 0, CombinedImageSampler, true, false, 0),
                (2, 1, StorageImage, true, true, 0),
                (2, 2, SampledImage, true, false, 0),
                (2, 3, Sampler, true, false, 0),
                (2, 4, UniformTexelBuffer, true, false, 0),
                (2, 5, StorageTexelBuffer, true, true, 0),
            ]
        );
        assert_eq!(
            [2, 3, 4].map(|index| scene.bindings[index].descriptor.unwrap().count),
            [Some(1), Some(2), None]
        );
        assert_eq!(members(&scene.bindings[0]), ["0 Results.count i32", "4 Results.values[0] f32 0*4"]);
        assert_eq!(
            members(&scene.bindings[2]),
            [
                "0 scene.tint f32x3",
                "12 scene.shadows u32",
                "16 scene.lights[0].colour f32x3 3*16",
                "28 scene.lights[0].kind i32 3*16",
                "64 scene.columns f32x2x3",
                "112 scene.rows f32x3x2",
                "160 scene.weights[0] f32 3*16",
            ]
        );
        assert_eq!(members(&scene.bindings[3]), ["0 layers[0].depth f32"]);
        assert_eq!(members(&scene.push_constants[0]), ["16 Push.passes u32", "24 Push.shift f32x2"]);
        let shade = &scene.functions[1];
        let parameters =
            Vec::from_iter(shade.parameters.iter().map(|it| (it.name.as_deref().unwrap(), &*it.ty)));
        assert_eq!((shade.name.as_deref(), &*shade.result), (Some("shade"), "f32"));
        assert_eq!(parameters, [("light", "Light*"), ("sum", "f32[2][3]*")]);
    }
}

#[test]
fn without_names_members_go_by_offset() {
    let scene = reflect(&scene(&["-g0"])).unwrap();
    assert_eq!(members(&scene.bindings[2])[3], "28 0:2+28 i32 3*16");
    assert_eq!(members(&scene.push_constants[0])[0], "16 push+16 u32");
    assert_eq!([0, 2, 3].map(|index| scene.bindings[index].members[0].fixable), [false, true, false]);
}

#[test]
fn a_default_that_no_pipeline_could_use_is_listed() {
    let module = shader(
        "OpExecutionModeId %main LocalSizeId %n u32(2) u32(1)\nOpDecorate %n SpecId 6\n%n = OpSpecConstant %u32 0",
    );
    assert_eq!(reflect(&module).unwrap().entry_points[0].workgroup_size, Some([0, 2, 1]));
}

#[test]
fn structs_that_multiply_their_members_meet_a_limit() {
    let levels = (1..=60).map(|level| format!("%s{level} = OpTypeStruct %s{0} %s{0}\n", level - 1));
    let module = shader(&format!(
        "%s0 = OpTypeStruct\n{}%p = OpTypePointer PushConstant %s60\nglobal %v = OpVariable %p PushConstant",
        String::from_iter(levels)
    ));
    assert_eq!(reflect(&module), Err(Error::TooLarge(Limit::Reflection)));
}

#[test]
fn the_command_prints_what_the_manual_shows() {
    let (code, text) = info(&bytes(&crate::example::binary()), &[]);
    assert!(
        code == 0 && include_str!("../../docs/info.md").contains(&format!("```text\n{text}```")),
        "{text}"
    );
    let (code, text) = info(crate::example::SOURCE.as_bytes(), &[]);
    assert!(code == 2 && text.starts_with("error: a.spv: not a SPIR-V module: it is GLSL"), "{text}");
}

#[test]
fn the_json_has_the_keys_of_the_manual() {
    let json: serde_json::Value = serde_json::from_str(&info(&bytes(&scene(&[])), &["--json"]).1).unwrap();
    assert_eq!((&json["version"], &json["spirv_version"]), (&json!(1), &json!([1, 0])));
    assert_eq!(json["entry_points"][0]["workgroup_spec_ids"], json!([0, null, null]));
    let default = json!({ "type": "f32", "components": [{ "bits": "0x3f000000", "decimal": "0.5" }] });
    assert_eq!(json["constants"][3], json!({ "spec_id": 7, "name": "GAIN", "default": default }));
    let scene = &json["bindings"][2];
    assert_eq!(scene["descriptor"], json!({ "set": 0, "binding": 2, "kind": "uniform-buffer", "count": 1 }));
    assert_eq!(
        scene["members"][5],
        json!({ "name": "scene.rows", "offset": 112, "type": "f32x3x2", "arrays": [], "matrix_stride": 16, "row_major": true, "fixable": true })
    );
}

#[test]
fn a_name_stays_text() {
    let mut module = bytes(&shader("OpName %main \"a<b>c\""));
    let at = module.windows(5).position(|bytes| bytes == b"a<b>c").unwrap();
    module[at..at + 5].copy_from_slice(b"a\nb\x1bc");
    assert!(info(&module, &[]).1.contains("  a\\u000ab\\u001bc() -> void"));
}
