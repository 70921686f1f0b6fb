//! Valid modules that no case file can spell: they have no plain entry point, or do not end with a function.

use floatfold::passes::Options;

use crate::tools::{assemble, checked_fold, disassemble, validate};

const TYPES: &str = "%void = OpTypeVoid
    %action = OpTypeFunction %void
    %u = OpTypeInt 32 0
    %one = OpConstant %u 1";

fn assert_loses(text: &str, part: &str) {
    let module = assemble(text);
    validate(&module).unwrap();
    assert!(!disassemble(&checked_fold(&module, &Options::default()).unwrap().words).contains(part));
}

#[test]
fn a_conditional_entry_point() {
    let text = format!(
        r#"OpCapability Shader
        OpCapability SpecConditionalINTEL
        OpExtension "SPV_INTEL_function_variants"
        OpMemoryModel Logical GLSL450
        OpConditionalEntryPointINTEL %wanted GLCompute %main "main"
        OpExecutionMode %main LocalSize 1 1 1
        {TYPES}
        %bool = OpTypeBool
        %wanted = OpSpecConstantTrue %bool
        %main = OpFunction %void None %action
        %entry = OpLabel
        %two = OpIAdd %u %one %one
        OpReturn
        OpFunctionEnd"#
    );
    assert_loses(&text, "OpIAdd");
}

#[test]
fn a_graph_alone() {
    let text = format!(
        r#"OpCapability Shader
        OpCapability GraphARM
        OpCapability TensorsARM
        OpCapability VulkanMemoryModel
        OpExtension "SPV_ARM_graph"
        OpExtension "SPV_ARM_tensors"
        OpMemoryModel Logical Vulkan
        {TYPES}
        %zero = OpConstant %u 0
        %sizes = OpTypeArray %u %one
        %shape = OpConstantComposite %sizes %one
        %tensor = OpTypeTensorARM %u %one %shape
        %pointer = OpTypePointer UniformConstant %tensor
        %in = OpVariable %pointer UniformConstant
        %out = OpVariable %pointer UniformConstant
        %kind = OpTypeGraphARM 1 %tensor %tensor
        OpGraphEntryPointARM %graph "main" %in %out
        %graph = OpGraphARM %kind
        %x = OpGraphInputARM %tensor %zero
        OpGraphSetOutputARM %x %zero
        OpGraphEndARM"#
    );
    assert_loses(&text, "OpTypeVoid");
}

#[test]
fn records_after_an_unknown_terminator_and_after_the_function() {
    let text = format!(
        r#"OpCapability Shader
        OpCapability AbortKHR
        OpExtension "SPV_KHR_abort"
        OpExtension "SPV_KHR_non_semantic_info"
        %notes = OpExtInstImport "NonSemantic.Notes"
        OpMemoryModel Logical GLSL450
        OpEntryPoint GLCompute %main "main"
        OpExecutionMode %main LocalSize 1 1 1
        %file = OpString "a"
        {TYPES}
        %main = OpFunction %void None %action
        %entry = OpLabel
        %x = OpUndef %u
        %copy = OpCopyObject %u %x
        %two = OpIAdd %u %one %one
        OpAbortKHR %u %two
        OpLine %file 3 0
        OpFunctionEnd
        %note = OpExtInst %void %notes 1 %copy %two"#
    );
    assert_loses(&text, "OpIAdd");
}
