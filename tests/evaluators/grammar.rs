//! The table against the Khronos grammar, as the rspirv crate carries it.

use floatfold::{Encoding, Op};
use rspirv::grammar::{GLSL_STD_450_INSTRUCTION_TABLE, INSTRUCTION_TABLE, OperandKind, OperandQuantifier};

/// The instructions that give a value and are not rows: parts of their names, and why.
const NOT_ROWS: &[(&[&str], &str)] = &[
    (&["Undef", "Constant", "Phi", "Function", "ExtInst"], "the folder reads these itself"),
    (&["Variable", "Load", "AccessChain", "ArrayLength", "Ptr", "Pointer", "Atomic"], "about memory"),
    (&["Image", "AttachmentRead", "InterpolateAt"], "reads an image or an input"),
    (&["DPd", "Fwidth", "Group", "Subgroup", "Cooperative"], "depends on other invocations"),
    (&["Ray", "HitObject", "AccelerationStructure", "Intersection"], "depends on the scene"),
    (&["ReadClock", "IsHelperInvocation"], "depends on the run"),
    (&["Expect", "ArithmeticFence", "Replicate"], "from an extension outside SPIR-V 1.6"),
    (&["IMix"], "removed from GLSL.std.450"),
];

/// Instructions that only these capabilities enable are OpenCL's.
const KERNEL_CAPABILITIES: &[&str] =
    &["Kernel", "Addresses", "Pipes", "PipeStorage", "DeviceEnqueue", "SubgroupDispatch", "NamedBarrier"];

const VENDORS: &[&str] = &["NV", "INTEL", "ALTERA", "AMD", "AMDX", "QCOM", "ARM"];

struct Instruction {
    name: &'static str,
    encoding: Encoding,
    /// The number of operands, if it is fixed.
    operands: Option<usize>,
    is_kernel_only: bool,
}

fn value_instructions() -> Vec<Instruction> {
    let core = INSTRUCTION_TABLE
        .iter()
        .filter(|entry| entry.operands.first().is_some_and(|first| first.kind == OperandKind::IdResultType));
    let core = core.map(|entry| {
        let is_kernel = |capability| KERNEL_CAPABILITIES.contains(&format!("{capability:?}").as_str());
        let is_fixed = entry.operands.iter().all(|operand| operand.quantifier == OperandQuantifier::One);
        Instruction {
            name: entry.opname,
            encoding: Encoding::Core(entry.opcode as u16),
            operands: is_fixed.then(|| entry.operands.len() - 2),
            is_kernel_only: !entry.capabilities.is_empty() && entry.capabilities.iter().all(is_kernel),
        }
    });
    let glsl = GLSL_STD_450_INSTRUCTION_TABLE.iter().map(|entry| Instruction {
        name: entry.opname,
        encoding: Encoding::Glsl(u32::from(entry.opcode) as u16),
        operands: Some(entry.operands.len()),
        is_kernel_only: false,
    });
    core.chain(glsl).collect()
}

#[test]
fn numbers_names_and_operand_counts_agree() {
    let instructions = value_instructions();
    // These are newer than that grammar. `validator.rs` has spirv-val read them.
    let is_newer = |op: &Op| *op == Op::BitcastExtractEXT || op.name().ends_with("VALVE");
    for &op in Op::ALL.iter().filter(|op| !is_newer(op)) {
        let instruction = instructions.iter().find(|instruction| instruction.encoding == op.encoding());
        let instruction =
            instruction.unwrap_or_else(|| panic!("the grammar has no value instruction {}", op.encoding()));
        assert_eq!(instruction.name, op.name());
        assert_eq!(Op::from_encoding(instruction.encoding), Some(op));
        for signature in op.signatures() {
            let count = signature.operands.len() + usize::from(op.stores_second_result());
            assert!(instruction.operands.is_none_or(|expected| expected == count), "{op}{signature}");
        }
    }
}

#[test]
fn every_value_instruction_is_a_row_or_has_a_reason() {
    let mut others = value_instructions();
    others.retain(|instruction| Op::from_encoding(instruction.encoding).is_none());
    others.retain(|instruction| {
        !instruction.is_kernel_only && !VENDORS.iter().any(|vendor| instruction.name.ends_with(vendor))
    });
    let parts = || NOT_ROWS.iter().flat_map(|(parts, _)| parts.iter().copied());
    let unexplained: Vec<_> = others
        .iter()
        .map(|other| other.name)
        .filter(|name| !parts().any(|part| name.contains(part)))
        .collect();
    assert!(unexplained.is_empty(), "neither rows nor explained: {unexplained:?}");
    let stale: Vec<_> =
        parts().filter(|part| !others.iter().any(|other| other.name.contains(part))).collect();
    assert!(stale.is_empty(), "these explain nothing: {stale:?}");
}
