//! Limits of the graphics stages that folding or specializing must not break unnoticed.

use floatfold::passes::{Options, fold};

use crate::tools::{assemble, checked_fold, validate};

fn with_length(length: u32) -> Options {
    Options { spec: vec![format!("0={length}").parse().unwrap()], ..Options::default() }
}

/// A stage whose `%array` of specializable length is at Location 0, and whose `%other` is at 2.
fn stage(model: &str, modes: &str, class: &str, other_type: &str) -> Vec<u32> {
    let words = assemble(&format!(
        "OpCapability Geometry
         OpMemoryModel Logical GLSL450
         OpEntryPoint {model} %main \"main\" %array %other
         {modes}
         OpDecorate %n SpecId 0
         OpDecorate %array Location 0
         OpDecorate %other Location 2
         %void = OpTypeVoid
         %function = OpTypeFunction %void
         %u32 = OpTypeInt 32 0
         %f32 = OpTypeFloat 32
         %n = OpSpecConstant %u32 1
         %list = OpTypeArray %f32 %n
         %array_pointer = OpTypePointer {class} %list
         %other_pointer = OpTypePointer {class} {other_type}
         %array = OpVariable %array_pointer {class}
         %other = OpVariable %other_pointer {class}
         %main = OpFunction %void None %function
         %entry = OpLabel
         OpReturn
         OpFunctionEnd"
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
    let words = assemble(
        "OpCapability Shader
         OpMemoryModel Logical GLSL450
         OpEntryPoint Vertex %main \"main\" %outputs
         OpDecorate %n SpecId 0
         OpDecorate %block Block
         OpMemberDecorate %block 0 Location 0
         OpMemberDecorate %block 1 Location 2
         %void = OpTypeVoid
         %function = OpTypeFunction %void
         %u32 = OpTypeInt 32 0
         %n = OpSpecConstant %u32 1
         %list = OpTypeArray %u32 %n
         %block = OpTypeStruct %list %u32
         %pointer = OpTypePointer Output %block
         %outputs = OpVariable %pointer Output
         %main = OpFunction %void None %function
         %entry = OpLabel
         OpReturn
         OpFunctionEnd",
    );
    checked_fold(&words, &with_length(2)).unwrap();
    assert!(fold(&words, &with_length(3)).unwrap_err().to_string().contains("grows over Location 2"));
}

#[test]
fn an_array_with_a_value_for_each_vertex_takes_one_location() {
    let modes = "OpExecutionMode %main Triangles\nOpExecutionMode %main OutputPoints\nOpExecutionMode %main OutputVertices 1";
    checked_fold(&stage("Geometry", modes, "Input", "%list"), &with_length(3)).unwrap();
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
         %two = OpConstant %u32 2
         %main = OpFunction %void None %function
         %entry = OpLabel
         %four = OpIAdd %u32 %two %two
         OpSetMeshOutputsEXT %four %four
         OpReturn
         OpFunctionEnd",
    );
    validate(&words).unwrap();
    validate(&fold(&words, &Options::default()).unwrap().words).unwrap();
}
