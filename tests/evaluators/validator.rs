//! The table's signatures against what spirv-val accepts for Vulkan.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::{fs, process::Command};

use floatfold::{Encoding, Op, Scalar, Signature, Type};
use rspirv::spirv::Op as Core;

/// Shader, the wide and narrow types, long vectors, and those of the opcodes from extensions.
const CAPABILITIES: [u32; 24] = [
    1, 9, 10, 11, 22, 39, 4212, 4228, 4229, 4230, 4231, 4232, 5116, 5117, 5425, 6016, 6017, 6018, 6019, 6030,
    6912, 6913, 6914, 6915,
];
const EXTENSIONS: [&str; 7] = [
    "SPV_AMD_gpu_shader_int16",
    "SPV_EXT_float8",
    "SPV_EXT_long_vector",
    "SPV_EXT_ocp_microscaling_types",
    "SPV_KHR_bfloat16",
    "SPV_KHR_fma",
    "SPV_VALVE_mixed_float_dot_product",
];

/// These take literals or whole aggregates, so their types are not those of their evaluators.
const NOT_COMPARED: [Op; 5] =
    [Op::CompositeExtract, Op::CompositeInsert, Op::CompositeConstruct, Op::VectorShuffle, Op::CopyLogical];

fn write(section: &mut Vec<u32>, opcode: u32, operands: &[u32]) {
    section.push((operands.len() as u32 + 1) << 16 | opcode);
    section.extend(operands);
}

fn string(text: &str) -> Vec<u32> {
    let bytes = [text.as_bytes(), &[0; 4]].concat();
    bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect()
}

/// Types, by their opcode and operands. The first has the id 10.
#[derive(Default)]
struct Types(Vec<(Core, Vec<u32>)>);

impl Types {
    fn declare(&mut self, opcode: Core, operands: Vec<u32>) -> u32 {
        let entry = (opcode, operands);
        if !self.0.contains(&entry) {
            self.0.push(entry.clone());
        }
        10 + self.0.iter().position(|known| *known == entry).unwrap() as u32
    }

    fn of(&mut self, ty: Type) -> u32 {
        let (scalar, width) = (ty.scalar(), ty.scalar().width());
        let mut id = match scalar {
            Scalar::Bool => self.declare(Core::TypeBool, vec![]),
            _ if scalar.is_integer() => self.declare(Core::TypeInt, vec![width, scalar.is_signed().into()]),
            _ => self.declare(Core::TypeFloat, [width].into_iter().chain(scalar.fp_encoding()).collect()),
        };
        for (opcode, count) in [(Core::TypeVector, ty.rows()), (Core::TypeMatrix, ty.columns())] {
            if count > 1 {
                id = self.declare(opcode, vec![id, count as u32]);
            }
        }
        id
    }
}

/// A compute shader that runs one instruction on undefined operands.
fn module(op: Op, Signature { operands, results }: &Signature) -> Vec<u32> {
    const FUNCTION_STORAGE: u32 = 7;
    let [glsl, main, label, result, variable] = [1, 2, 3, 4, 5];
    let (mut types, mut body, mut arguments) = (Types::default(), Vec::new(), Vec::new());
    let members = Vec::from_iter(results.iter().map(|&ty| types.of(ty)));
    let mut ty = members[0];
    if op.stores_second_result() {
        let pointer = types.declare(Core::TypePointer, vec![FUNCTION_STORAGE, members[1]]);
        write(&mut body, Core::Variable as u32, &[pointer, variable, FUNCTION_STORAGE]);
    } else if members.len() == 2 {
        ty = types.declare(Core::TypeStruct, members);
    }
    for (id, &operand) in (6..).zip(operands) {
        write(&mut body, Core::Undef as u32, &[types.of(operand), id]);
        arguments.push(id);
    }
    arguments.extend(op.stores_second_result().then_some(variable));
    let is_packed = matches!(op.encoding(), Encoding::Core(4450..=4455)) && operands[0].rows() == 1;
    arguments.extend(is_packed.then_some(0));
    match op.encoding() {
        Encoding::Core(number) => write(&mut body, number.into(), &[&[ty, result], &arguments[..]].concat()),
        Encoding::Glsl(number) => write(
            &mut body,
            Core::ExtInst as u32,
            &[&[ty, result, glsl, number.into()], &arguments[..]].concat(),
        ),
    }
    let void = types.declare(Core::TypeVoid, vec![]);
    let function = types.declare(Core::TypeFunction, vec![void]);

    let mut words = vec![0x0723_0203, 0x0001_0600, 0, 100, 0];
    let mut add = |opcode: Core, operands: &[&[u32]]| write(&mut words, opcode as u32, &operands.concat());
    CAPABILITIES.iter().for_each(|&capability| add(Core::Capability, &[&[capability]]));
    EXTENSIONS.iter().for_each(|name| add(Core::Extension, &[&string(name)]));
    add(Core::ExtInstImport, &[&[glsl], &string("GLSL.std.450")]);
    add(Core::MemoryModel, &[&[0, 1]]);
    add(Core::EntryPoint, &[&[5, main], &string("main")]);
    add(Core::ExecutionMode, &[&[main, 17, 1, 1, 1]]);
    (10..).zip(&types.0).for_each(|(id, (opcode, operands))| add(*opcode, &[&[id], operands]));
    add(Core::Function, &[&[void, main, 0, function]]);
    add(Core::Label, &[&[label]]);
    write(&mut body, Core::Return as u32, &[]);
    write(&mut body, Core::FunctionEnd as u32, &[]);
    [words, body].concat()
}

/// An opcode's first and last signature, each with one type changed, or with one component type or
/// length changed wherever it stands. spirv-val takes milliseconds for each, so one type stands for its like.
fn candidates(op: Op) -> Vec<Signature> {
    use Scalar::*;
    let (all, mut found) = (op.signatures(), BTreeSet::new());
    let is_conversion = op.name().contains("Convert") || op.name().contains("Bitcast");
    let usual = [Bool, U8, U16, U32, U64, F16, F32, F64, BF16, F8E4M3];
    let scalars = Vec::from_iter(
        Scalar::ALL.into_iter().filter(|ty| usual.contains(ty) || is_conversion && ty.is_float()),
    );
    for signature in [&all[0], &all[all.len() - 1]] {
        let types = [&signature.operands[..], &signature.results].concat();
        for (position, &old) in types.iter().enumerate() {
            let mut vary = |change: &dyn Fn(Type) -> Option<Type>,
                            is_changed: &dyn Fn(usize, Type) -> bool| {
                let changed = types
                    .iter()
                    .enumerate()
                    .map(|(index, &ty)| if is_changed(index, ty) { change(ty) } else { Some(ty) });
                found.extend(
                    changed.collect::<Option<Vec<_>>>().map(|types| (types, signature.operands.len())),
                );
            };
            for &scalar in &scalars {
                let change = |ty: Type| Some(ty.with_scalar(scalar));
                vary(&change, &|_, ty| ty.scalar() == old.scalar());
                if scalar.is_float() == old.scalar().is_float() && [16, 32].contains(&scalar.width()) {
                    vary(&change, &|index, _| index == position);
                }
            }
            for rows in [1, 2, 3, 8] {
                vary(&|ty| Type::new(ty.scalar(), rows, ty.columns()), &|_, ty| ty.rows() == old.rows());
            }
            vary(&|ty| Type::new(ty.scalar(), if ty.rows() == 1 { 4 } else { 1 }, 1), &|index, _| {
                index == position
            });
        }
    }
    let split = |(mut operands, count): (Vec<Type>, usize)| Signature {
        results: operands.split_off(count),
        operands,
    };
    found.into_iter().map(split).collect()
}

/// Whether spirv-val is known to accept an instruction that the specifications forbid.
fn is_overlooked(op: Op, signature: &Signature) -> bool {
    let [first, last] = [signature.operands[0], signature.operands[signature.operands.len().min(2) - 1]];
    match op {
        // It takes only IEEE 754 encodings.
        Op::MatrixInverse => first.scalar().is_narrow(),
        // These take two vectors of one length.
        Op::FDot2MixAcc32VALVE | Op::FDot2MixAcc16VALVE | Op::FDot4MixAcc32VALVE => {
            first.rows() != last.rows()
        }
        _ => false,
    }
}

#[test]
fn the_table_takes_the_types_that_spirv_val_accepts() {
    let folder = tempfile::tempdir().unwrap();
    let ops = Op::ALL.iter().filter(|op| !NOT_COMPARED.contains(op));
    let cases = Vec::from_iter(ops.flat_map(|&op| candidates(op).into_iter().map(move |types| (op, types))));
    for (index, (op, signature)) in cases.iter().enumerate() {
        fs::write(folder.path().join(format!("{index}.spv")), bytemuck::cast_slice(&module(*op, signature)))
            .unwrap();
    }
    println!("{} instructions", cases.len());
    // maintenance9 lifts the rule that bit operations have 32 bits.
    let options = ["--target-env", "vulkan1.3", "--allow-vulkan-32-bit-bitwise"];
    let output = Command::new("spirv-val").args(options).arg(folder.path()).output();
    let errors =
        String::from_utf8(output.expect("spirv-val must be on PATH; see scripts/test.sh").stderr).unwrap();
    let refused: HashSet<usize> = errors
        .lines()
        .filter_map(|line| line.split_once(".spv")?.0.rsplit('/').next()?.parse().ok())
        .collect();

    let (mut agreed, mut faults) = (BTreeSet::new(), BTreeMap::<_, Vec<_>>::new());
    for (index, (op, signature)) in cases.iter().enumerate() {
        let is_valid = !refused.contains(&index);
        if is_valid == op.check_types(&signature.operands, &signature.results).is_ok() {
            agreed.insert((op, is_valid));
        } else if !is_valid || !is_overlooked(*op, signature) {
            faults.entry((op, is_valid)).or_default().push(signature.to_string());
        }
    }
    let faults = faults.iter().map(|((op, is_valid), signatures)| {
        let verb = if *is_valid { "accepts" } else { "refuses" };
        format!(
            "only spirv-val {verb} {} of {op}: {}\n",
            signatures.len(),
            signatures[..signatures.len().min(6)].join("; ")
        )
    });
    let faults = String::from_iter(faults);
    assert!(faults.is_empty(), "{faults}");
    assert_eq!(
        agreed.len(),
        2 * (Op::ALL.len() - NOT_COMPARED.len()),
        "each opcode has valid and invalid types"
    );
}
