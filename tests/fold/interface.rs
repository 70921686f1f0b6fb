//! Limits of the graphics stages that folding or specializing must not break unnoticed.

use floatfold::passes::{Options, Pass, fold};

use crate::tools::{assemble, checked_fold, disassemble, validate};

fn with_length(length: u32) -> Options {
    Options { spec: vec![format!("0={length}").parse().unwrap()], ..Options::default() }
}

/// What each stage declares first. `%n` is the length to specialize.
const TYPES: &str = "%void = OpTypeVoid
    %function = OpTypeFunction %void
    %u32 = OpTypeInt 32 0
    %n = OpSpecConstant %u32 1";

/// These declarations, and an empty `%main`.
fn with_main(declarations: &str) -> Vec<u32> {
    let main = "%main = OpFunction %void None %function\n%entry = OpLabel\nOpReturn\nOpFunctionEnd";
    assemble(&format!("{declarations}\n{main}"))
}

/// A stage whose `%array` of specializable length is at Location 0, and whose `%other` is at 2.
fn stage(model: &str, modes: &str, class: &str, other_type: &str) -> Vec<u32> {
    let words = with_main(&format!(
        "OpCapability Geometry
         OpMemoryModel Logical GLSL450
         OpEntryPoint {model} %main \"main\" %array %other
         {modes}
         OpDecorate %n SpecId 0
         OpDecorate %array Location 0
         OpDecorate %other Location 2
         {TYPES}
         %f32 = OpTypeFloat 32
         %list = OpTypeArray %f32 %n
         %array_pointer = OpTypePointer {class} %list
         %other_pointer = OpTypePointer {class} {other_type}
         %array = OpVariable %array_pointer {class}
         %other = OpVariable %other_pointer {class}"
    ));
    validate(&words).unwrap();
    words
}

#[test]
fn an_array_may_grow_up_to_the_next_location_and_no_further() {
    let words = stage("Fragment", "OpExecutionMode %main OriginUpperLeft", "Output", "%f32");
    checked_fold(&words, &with_length(2)).unwrap();
    let refusal = fold(&words, &with_length(3)).unwrap_err().to_string();
    assert!(refusal.contains("grows over Location 2"), "{refusal}");
}

#[test]
fn the_members_of_a_block_keep_their_locations_too() {
    let words = with_main(&format!(
        "OpCapability Shader
         OpMemoryModel Logical GLSL450
         OpEntryPoint Vertex %main \"main\" %outputs
         OpDecorate %n SpecId 0
         OpDecorate %block Block
         OpMemberDecorate %block 0 Location 0
         OpMemberDecorate %block 1 Location 2
         {TYPES}
         %list = OpTypeArray %u32 %n
         %block = OpTypeStruct %list %u32
         %pointer = OpTypePointer Output %block
         %outputs = OpVariable %pointer Output"
    ));
    checked_fold(&words, &with_length(2)).unwrap();
    assert!(fold(&words, &with_length(3)).unwrap_err().to_string().contains("grows over Location 2"));
}

#[test]
fn an_array_with_a_value_for_each_vertex_takes_one_location() {
    let modes = "OpExecutionMode %main Triangles\nOpExecutionMode %main OutputPoints\nOpExecutionMode %main OutputVertices 1";
    checked_fold(&stage("Geometry", modes, "Input", "%list"), &with_length(3)).unwrap();
}

/// A stage with two variables of one class: `%grown` of the type `%first` at Location 1, and `%other` at `next`.
fn neighbours(stage: &str, types: &str, next: u32) -> Vec<u32> {
    let (model, class, patch) = match Vec::from_iter(stage.split(' '))[..] {
        [model, class] => (model, class, ""),
        [model, class, _] => (model, class, "OpDecorate %grown Patch\nOpDecorate %other Patch"),
        _ => panic!("{stage}"),
    };
    // Names of each length end at another place in a word.
    let name = &"stage"[..1 + next as usize % 5];
    with_main(&format!(
        "OpMemoryModel Logical GLSL450
         OpEntryPoint {model} %main \"{name}\" %grown %other
         OpDecorate %n SpecId 0
         OpDecorate %grown Location 1
         OpDecorate %other Location {next}
         {patch}
         {TYPES}
         %f32 = OpTypeFloat 32
         %f64 = OpTypeFloat 64
         %f32x2 = OpTypeVector %f32 2
         %f64x3 = OpTypeVector %f64 3
         %f32x2x3 = OpTypeMatrix %f32x2 3
         %three = OpConstant %u32 3
         %list = OpTypeArray %f32 %n
         {types}
         %pointer = OpTypePointer {class} %first
         %grown = OpVariable %pointer {class}
         %other = OpVariable %pointer {class}"
    ))
}

#[test]
fn each_type_takes_its_locations_in_each_stage() {
    let nested = "%first = OpTypeArray %list %three";
    // The locations that the type takes at a length of 2.
    for (stage, types, locations) in [
        ("Vertex Input", "%first = OpTypeArray %f32x2 %n", 2),
        ("Vertex Output", "%first = OpTypeArray %f64x3 %n", 4),
        ("Vertex Output", "%first = OpTypeArray %f32x2x3 %n", 6),
        ("Vertex Output", "%first = OpTypeStruct %f64x3 %list", 4),
        ("Vertex Output", nested, 6),
        ("TessellationControl Output", nested, 2),
        ("TessellationControl Output patch", nested, 6),
        ("TessellationEvaluation Input", nested, 2),
        ("TessellationEvaluation Input patch", nested, 6),
        ("TessellationEvaluation Output", nested, 6),
        ("Geometry Input", nested, 2),
        ("Geometry Output", nested, 6),
        ("MeshEXT Output", nested, 2),
    ] {
        let refusal = |next| {
            fold(&neighbours(stage, types, next), &with_length(2)).err().map(|error| error.to_string())
        };
        assert_eq!(refusal(1 + locations), None, "{stage} {types}");
        assert!(refusal(locations).is_some_and(|text| text.contains("grows over")), "{stage} {types}");
    }
}

#[test]
fn a_mesh_count_above_the_maximum_does_not_become_a_constant() {
    let words = assemble(
        "OpCapability MeshShadingEXT
         OpExtension \"SPV_EXT_mesh_shader\"
         OpMemoryModel Logical GLSL450
         OpEntryPoint MeshEXT %main \"main\"
         OpExecutionMode %main LocalSize 1 1 1
         OpExecutionMode %main OutputVertices 3
         OpExecutionMode %main OutputPrimitivesEXT 1
         OpExecutionMode %main OutputTrianglesEXT
         %void = OpTypeVoid
         %function = OpTypeFunction %void
         %u32 = OpTypeInt 32 0
         %one = OpConstant %u32 1
         %two = OpConstant %u32 2
         %main = OpFunction %void None %function
         %entry = OpLabel
         %four = OpIAdd %u32 %two %two
         OpSetMeshOutputsEXT %four %four
         %three = OpISub %u32 %four %one
         OpSetMeshOutputsEXT %three %one
         OpReturn
         OpFunctionEnd",
    );
    validate(&words).unwrap();
    for pass in Pass::ALL {
        checked_fold(&words, &Options { skip: vec![pass], ..Options::default() }).unwrap();
    }
    let folded = checked_fold(&words, &Options::default()).unwrap().words;
    assert_eq!(disassemble(&folded).matches("OpCopyObject").count(), 2, "the maximum itself needs no copy");
}
