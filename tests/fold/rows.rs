//! Every row of the opcode table, at every type and shape, folds to what its evaluator gives.

use std::fmt::Write;

use floatfold::eval::{Encoding, Op, Signature, evaluate};
use floatfold::{Controls, Denorm, Results, Rounding, Scalar, Type, Value};

use crate::cases::options;
use crate::listing::listing;
use crate::shader::{literal, shader};
use crate::tools::checked_fold;

#[test]
fn under_the_default_modes() {
    check_all_rows(Controls::default(), "");
}

#[test]
fn toward_zero_with_flush() {
    let modes = "OpCapability RoundingModeRTZ\nOpCapability DenormFlushToZero\n".to_owned()
        + &[16, 32, 64]
            .map(|width| format!("OpExecutionMode %main RoundingModeRTZ {width}\nOpExecutionMode %main DenormFlushToZero {width}\n"))
            .concat();
    check_all_rows(Controls::uniform(Rounding::Rtz, Denorm::Flush), &modes);
}

fn check_all_rows(controls: Controls, modes: &str) {
    let mut random = fastrand::Rng::with_seed(1);
    let mut before = format!("{modes}{EXTENSIONS}");
    let mut after = before.clone();
    let mut count = 0;
    // `CopyLogical` takes only arrays and structs; `cases/moves.txt` has it.
    for &op in Op::ALL.iter().filter(|&&op| op != Op::CopyLogical) {
        for signature in op.signatures() {
            let attempt = || {
                let operands = operands(op, &signature, &mut random);
                let results = evaluate(op, &operands, Some(signature.results[0]), controls).unwrap();
                results.iter().all(|value| value.bits().is_ok()).then_some((operands, results))
            };
            let found = std::iter::repeat_with(attempt).take(10_000).flatten().next();
            let (operands, results) = found.unwrap_or_else(|| panic!("{op} {signature:?} is never defined"));
            count += 1;
            write_case(op, count, &operands, &results, &mut before, &mut after);
        }
    }
    let folded = checked_fold(&shader(&before), &options("")).unwrap_or_else(|error| panic!("{error:.2000}"));
    let (found, expected) = (listing(&folded.words), listing(&shader(&after)));
    for (found, expected) in found.lines().zip(expected.lines()) {
        assert_eq!(found, expected);
    }
    assert_eq!(found.len(), expected.len());
}

const EXTENSIONS: &str = "OpCapability FMAKHR\nOpCapability DotProduct\nOpCapability DotProductInputAll
OpCapability DotProductInput4x8BitPacked\nOpExtension \"SPV_KHR_fma\"\nOpExtension \"SPV_KHR_integer_dot_product\"
OpCapability BFloat16TypeKHR\nOpCapability BFloat16DotProductKHR\nOpExtension \"SPV_KHR_bfloat16\"
OpCapability Float8EXT\nOpExtension \"SPV_EXT_float8\"\nOpCapability Float4EXT\nOpCapability Float6EXT
OpCapability Float8UnsignedE8M0EXT\nOpCapability MXInt8EXT\nOpCapability BitcastExtractEXT
OpExtension \"SPV_EXT_ocp_microscaling_types\"\nOpCapability DotProductFloat16AccFloat32VALVE
OpCapability DotProductFloat16AccFloat16VALVE\nOpCapability DotProductBFloat16AccVALVE
OpCapability DotProductFloat8AccFloat32VALVE\nOpExtension \"SPV_VALVE_mixed_float_dot_product\"\n";

/// How many of an opcode's first operands are ids. The others are literals.
fn id_count(op: Op) -> usize {
    match op {
        Op::CompositeExtract => 1,
        Op::CompositeInsert | Op::VectorShuffle => 2,
        _ => usize::MAX,
    }
}

/// Mostly ordinary floats and small integers, for which operations are defined, and some subnormals.
pub fn operands(op: Op, signature: &Signature, random: &mut fastrand::Rng) -> Vec<Value> {
    let mut component = |ty: Scalar, is_literal: bool| match random.u8(..8) {
        _ if is_literal => random.u64(..4),
        0 => random.u64(..),
        1 => random.u64(..4),
        _ if ty.is_narrow() => random.u64(..),
        _ if ty.is_float() => {
            Value::parse(&(random.f32() * 3.0 - 0.5).to_string(), ty.into()).unwrap().component(0).unwrap()
        }
        _ => random.u64(..6),
    };
    let value = |(index, &ty): (usize, &Type)| {
        Value::from_fn(ty, |_| Ok(component(ty.scalar(), index >= id_count(op))))
    };
    signature.operands.iter().enumerate().map(value).collect()
}

fn write_case(
    op: Op,
    number: usize,
    operands: &[Value],
    results: &Results,
    before: &mut String,
    after: &mut String,
) {
    let (ids, literals) = operands.split_at(id_count(op).min(operands.len()));
    let literals = literals.iter().flat_map(|value| value.bits().unwrap()).map(u64::to_string);
    let mut arguments = ids.iter().map(literal).chain(literals).collect::<Vec<_>>().join(" ");
    if op.name().contains("Dot") && op != Op::Dot && operands[0].ty().rows() == 1 {
        arguments += " PackedVectorFormat4x8Bit";
    }
    let name = format!("{}{op}", if matches!(op.encoding(), Encoding::Core(_)) { "Op" } else { "" });
    let (id, first) = (format!("%r{number}"), results[0].ty());
    let store = |value: &Value| format!("out {} {}\n", value.ty(), literal(value));
    match results {
        // No variable that others see may hold a float of 4 or 6 bits, so each component is widened.
        Results::One(value) if first.scalar().is_float() && first.scalar().width() < 8 => {
            writeln!(before, "{id} = {name} %{first} {arguments}").unwrap();
            for (index, bits) in value.bits().unwrap().iter().enumerate() {
                let part = match (first.rows(), first.columns()) {
                    (1, _) => format!("OpCopyObject %{first} {id}"),
                    (_, 1) => format!("OpCompositeExtract %{} {id} {index}", first.scalar()),
                    (rows, _) => {
                        format!(
                            "OpCompositeExtract %{} {id} {} {}",
                            first.scalar(),
                            index / rows,
                            index % rows
                        )
                    }
                };
                let (part_id, wide) = (format!("{id}_{index}"), format!("{id}_{index}_wide"));
                writeln!(before, "{part_id} = {part}\n{wide} = OpFConvert %f32 {part_id}\nout f32 {wide}")
                    .unwrap();
                let narrow = Value::from_bits(first.scalar(), *bits);
                *after += &store(
                    &evaluate(Op::FConvert, &[narrow], Some(Scalar::F32.into()), Controls::default())
                        .unwrap()[0],
                );
            }
        }
        Results::One(value) => {
            writeln!(before, "{id} = {name} %{first} {arguments}\nout {first} {id}").unwrap();
            *after += &store(value);
        }
        Results::Two([value, second]) if op.stores_second_result() => {
            let zero = store(&Value::from_fn(second.ty(), |_| Ok(0)));
            writeln!(
                before,
                "{zero}{id} = {name} %{first} {arguments} %out_{}\nout {first} {id}",
                second.ty()
            )
            .unwrap();
            *after += &[zero, store(second), store(value)].concat();
        }
        Results::Two(values) => {
            writeln!(
                before,
                "{id}_pair = OpTypeStruct %{first} %{}\n{id} = {name} {id}_pair {arguments}",
                values[1].ty()
            )
            .unwrap();
            for (index, value) in values.iter().enumerate() {
                writeln!(
                    before,
                    "{id}_{index} = OpCompositeExtract %{0} {id} {index}\nout {0} {id}_{index}",
                    value.ty()
                )
                .unwrap();
                *after += &store(value);
            }
        }
    }
}
