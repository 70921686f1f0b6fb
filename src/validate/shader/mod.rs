//! The compute shader of a test, made from the opcode's encoding and signature alone.

mod builder;

use spirv::{Decoration, Op as Core};

use builder::{Builder, GLSL};

use super::{
    Source, Test,
    cases::{Cases, counter_fields},
    layout::{Layout, WORKGROUP, stored},
};
use crate::check::lanes::components;
use crate::eval::{Encoding, Op};
use crate::number::{Scalar, Type};
use crate::spirv::literal_words;
use crate::{allowed::Specials, device::DeviceFeatures};

/// The inputs in one dispatch of an exhaustive test: enough to hide its latency.
pub(super) const DISPATCH: usize = 1 << 21;

const INPUT: u32 = 0;
const OUTPUT: u32 = 1;

/// A module, and the values of its specialization constants.
pub(super) struct Shader {
    pub module: Vec<u32>,
    pub specializations: Vec<(u32, Vec<u8>)>,
}

/// Where the values of specialization constants come from.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Specialization {
    /// The module's defaults.
    Default,
    /// The pipeline. The defaults are wrong on purpose.
    Pipeline,
}

/// The shader for these cases, with operands from the test's source. A compiler has no `device`.
pub(super) fn of_cases(
    test: &Test,
    cases: &Cases,
    specialization: Specialization,
    device: Option<&DeviceFeatures>,
) -> Shader {
    let mut writer = Writer::new(test);
    if test.source.is_folded() {
        from_constants(&mut writer, cases, specialization);
        // One invocation stores every result. More would race.
        writer.finish(device, 1)
    } else {
        from_buffer(&mut writer, cases.len());
        writer.finish(device, WORKGROUP)
    }
}

/// Loads one case in each invocation.
fn from_buffer(writer: &mut Writer, cases: usize) {
    let test = writer.test;
    let row = writer.builder.invocation();
    let mut columns = Layout::new(&test.operands, cases).columns.into_iter();
    let operands = writer.operands(Core::CompositeConstruct, |writer, _| {
        columns.next().map_or(0, |(scalar, offset)| writer.load(scalar, offset, row))
    });
    let results = writer.instruction(&operands);
    writer.store_components(&results, &Layout::new(&test.results, cases), Row::Id(row));
}

/// Holds every case as constants.
fn from_constants(writer: &mut Writer, cases: &Cases, specialization: Specialization) {
    let test = writer.test;
    let layout = Layout::new(&test.results, cases.len());
    for row in 0..cases.len() {
        let mut case = cases.columns.iter().map(|column| column[row]);
        let mut bits = || case.next().unwrap_or_default();
        let operands = match test.source {
            Source::Spec => writer.operands(Core::SpecConstantComposite, |writer, scalar| {
                writer.spec_constant(scalar, bits(), specialization)
            }),
            _ => writer
                .operands(Core::ConstantComposite, |writer, scalar| writer.builder.constant(scalar, bits())),
        };
        let results = writer.instruction(&operands);
        writer.store_components(&results, &layout, Row::Fixed(row));
    }
}

/// Whether an exhaustive test's floats must stay clear of OpBitcast. SignedZeroInfNanPreserve does not
/// cover that instruction, so it may lose a NaN, an infinity or the sign of a zero.
fn avoids_bitcasts(test: &Test) -> bool {
    test.specials == Specials::Preserve
}

/// Whether the input of an exhaustive test holds a column of [`DISPATCH`] values for each operand, and not
/// just the word from which to count.
pub(super) fn loads_exhaustive_operands(test: &Test) -> bool {
    avoids_bitcasts(test) && test.operands.iter().any(|ty| ty.scalar().is_float())
}

/// Runs [`DISPATCH`] consecutive inputs, four in each invocation. The results lie as those of the scalar
/// test would.
pub(super) fn exhaustive(test: &Test, device: Option<&DeviceFeatures>) -> Shader {
    let mut writer = Writer::new(test);
    let (row, scalar) = (writer.builder.invocation(), test.reshaped(1));
    let operands = if loads_exhaustive_operands(test) {
        let columns = test.operands.iter().zip(Layout::new(&scalar.operands, DISPATCH).columns);
        let load = |(&ty, (_, offset))| {
            let (pointer, ty) = (writer.pointer(INPUT, ty, offset, Row::Id(row)), writer.builder.ty(ty));
            writer.builder.emit(Core::Load, ty, &[pointer])
        };
        columns.map(load).collect()
    } else {
        count_out(test, &mut writer.builder, row)
    };
    let results = writer.instruction(&operands);
    let layout = Layout::new(&scalar.results, DISPATCH);
    for ((&ty, value), (_, offset)) in test.results.iter().zip(results).zip(layout.columns) {
        // Fewer and wider stores are quicker.
        let is_cast = ty.scalar().width() == 16 && !avoids_bitcasts(test);
        match Type::new(Scalar::U32, ty.scalar().size(), 1).filter(|_| is_cast) {
            Some(words) => {
                let to = writer.builder.ty(words);
                let value = writer.builder.emit(Core::Bitcast, to, &[value]);
                writer.store(words, value, offset, Row::Id(row));
            }
            None => writer.store(ty, value, offset, Row::Id(row)),
        }
    }
    writer.finish(device, WORKGROUP)
}

/// The operands of the invocation `row`, counted from the word in the input buffer.
fn count_out(test: &Test, builder: &mut Builder, row: u32) -> Vec<u32> {
    let (word, zero) = (builder.ty(Scalar::U32), builder.number(0));
    let pointer = builder.element(INPUT, Scalar::U32.into(), zero);
    let (start, skipped) = (builder.emit(Core::Load, word, &[pointer]), builder.with(Core::IMul, row, 4));
    let first = builder.emit(Core::IAdd, word, &[start, skipped]);

    // Operands are put together in words, as a device may have f16 without 16-bit integers.
    let operands = test.operands.iter().zip(counter_fields(test)).map(|(&ty, (scalar, shift))| {
        let (repeat, steps): (_, &[u32]) = match (scalar.width(), shift) {
            (32, _) => (1, &[0, 1, 2, 3]),
            (_, 0) => (0x1_0001, &[0x1_0000, 0x3_0002]),
            _ => (0x1_0001, &[0, 0]),
        };
        let field = builder.with(Core::ShiftRightLogical, first, shift);
        let field = builder.with(Core::BitwiseAnd, field, scalar.mask() as u32);
        let repeated = builder.with(Core::IMul, field, repeat);
        let parts: Vec<_> = steps.iter().map(|&step| builder.with(Core::IAdd, repeated, step)).collect();
        let (words, ty) = (builder.declare(Core::TypeVector, &[word, steps.len() as u32]), builder.ty(ty));
        let value = builder.emit(Core::CompositeConstruct, words, &parts);
        if ty == words { value } else { builder.emit(Core::Bitcast, ty, &[value]) }
    });
    operands.collect()
}

#[derive(Clone, Copy)]
enum Row {
    Fixed(usize),
    Id(u32),
}

struct Writer<'a> {
    test: &'a Test,
    builder: Builder,
    specializations: Vec<(u32, Vec<u8>)>,
}

impl<'a> Writer<'a> {
    fn new(test: &'a Test) -> Self {
        Self { test, builder: Builder::default(), specializations: Vec::new() }
    }

    fn finish(self, device: Option<&DeviceFeatures>, invocations: usize) -> Shader {
        let module = self.builder.finish(&self.test.needs(device), invocations);
        Shader { module, specializations: self.specializations }
    }

    /// The ids of the operands that are not literals, put together from their components.
    fn operands(&mut self, composite: Core, mut component: impl FnMut(&mut Self, Scalar) -> u32) -> Vec<u32> {
        let test = self.test;
        let operand = |&ty: &Type| {
            let mut parts: Vec<_> = components(&[ty]).map(|scalar| component(self, scalar)).collect();
            let column = Type::new(ty.scalar(), ty.rows(), 1).unwrap_or(ty);
            for (whole, count) in
                [(column, ty.rows()), (ty, ty.columns())].into_iter().filter(|step| step.1 > 1)
            {
                let whole = self.builder.ty(whole);
                let add = if composite == Core::CompositeConstruct { Builder::emit } else { Builder::global };
                parts = parts
                    .chunks(count)
                    .map(|parts| add(&mut self.builder, composite, whole, parts))
                    .collect();
            }
            parts[0]
        };
        test.operands[..test.value_operands()].iter().map(operand).collect()
    }

    fn spec_constant(&mut self, scalar: Scalar, bits: u64, specialization: Specialization) -> u32 {
        let default = if specialization == Specialization::Default { bits } else { !bits & scalar.mask() };
        let ty = self.builder.ty(scalar);
        let id = match (scalar, default) {
            (Scalar::Bool, 0) => self.builder.global(Core::SpecConstantFalse, ty, &[]),
            (Scalar::Bool, _) => self.builder.global(Core::SpecConstantTrue, ty, &[]),
            _ => self.builder.global(Core::SpecConstant, ty, &literal_words(scalar, default)),
        };
        let spec_id = self.specializations.len() as u32;
        self.builder.decorate(id, Decoration::SpecId, &[spec_id]);
        self.specializations.push((spec_id, bits.to_le_bytes()[..stored(scalar).size()].to_vec()));
        id
    }

    /// The instruction under test. Returns the ids of its results.
    fn instruction(&mut self, values: &[u32]) -> Vec<u32> {
        let Self { test, builder, .. } = self;
        let mut operands = values.to_vec();
        operands.extend(test.literals());
        if test.is_integer_dot() && test.operands[0].rows() == 1 {
            operands.push(spirv::PackedVectorFormat::PackedVectorFormat4x8Bit as u32);
        }
        let types: Vec<_> = test.results.iter().map(|&ty| builder.ty(ty)).collect();
        let pointer = test.op.stores_second_result().then(|| builder.local(types[1]));
        operands.extend(pointer);
        let is_struct = types.len() > 1 && pointer.is_none();
        let ty = if is_struct { builder.declare(Core::TypeStruct, &types) } else { types[0] };
        let result = match (test.core(), test.op.encoding()) {
            (Some(op), _) if test.source == Source::Spec && is_spec_constant_op(op) => {
                builder.global(Core::SpecConstantOp, ty, &[&[op as u32], &operands[..]].concat())
            }
            (_, Encoding::Core(number)) => builder.emit_numbered(number, ty, &operands),
            (_, Encoding::Glsl(number)) => {
                builder.emit(Core::ExtInst, ty, &[&[GLSL, number.into()], &operands[..]].concat())
            }
        };
        if test.saturate {
            builder.decorate(result, Decoration::SaturatedToLargestFloat8NormalConversionEXT, &[]);
        }
        if test.relaxed {
            builder.decorate(result, Decoration::RelaxedPrecision, &[]);
        }
        match pointer {
            Some(pointer) => vec![result, builder.emit(Core::Load, types[1], &[pointer])],
            None if is_struct => (0..)
                .zip(types)
                .map(|(at, ty)| builder.emit(Core::CompositeExtract, ty, &[result, at]))
                .collect(),
            None => vec![result],
        }
    }

    fn pointer(&mut self, binding: u32, ty: Type, offset: usize, row: Row) -> u32 {
        let first = offset / (ty.components() * ty.scalar().size());
        let index = match row {
            Row::Fixed(row) => self.builder.number(first + row),
            Row::Id(row) => self.builder.with(Core::IAdd, row, first as u32),
        };
        self.builder.element(binding, ty, index)
    }

    fn load(&mut self, scalar: Scalar, offset: usize, row: u32) -> u32 {
        let pointer = self.pointer(INPUT, stored(scalar).into(), offset, Row::Id(row));
        let ty = self.builder.ty(stored(scalar));
        let value = self.builder.emit(Core::Load, ty, &[pointer]);
        if scalar == stored(scalar) {
            return value;
        }
        let (ty, zero) = (self.builder.ty(scalar), self.builder.number(0));
        let (Encoding::Core(opcode) | Encoding::Glsl(opcode)) =
            if scalar == Scalar::Bool { Op::INotEqual } else { Op::BitcastExtractEXT }.encoding();
        self.builder.emit_numbered(opcode, ty, &[value, zero])
    }

    fn store(&mut self, ty: Type, mut value: u32, offset: usize, row: Row) {
        let in_buffer = ty.with_scalar(stored(ty.scalar()));
        if in_buffer != ty {
            let to = self.builder.ty(in_buffer);
            let [one, zero] = [1, 0].map(|number| match (self.builder.number(number), ty.rows()) {
                (scalar, 1) => scalar,
                (scalar, rows) => self.builder.global(Core::ConstantComposite, to, &vec![scalar; rows]),
            });
            value = self.builder.emit(Core::Select, to, &[value, one, zero]);
        }
        let pointer = self.pointer(OUTPUT, in_buffer, offset, row);
        self.builder.store(pointer, value);
    }

    fn store_components(&mut self, results: &[u32], layout: &Layout, row: Row) {
        let mut columns = layout.columns.iter();
        for (ty, &result) in self.test.results.iter().zip(results) {
            for (index, &(scalar, offset)) in (0..ty.components() as u32).zip(&mut columns) {
                let (component, rows) = (self.builder.ty(scalar), ty.rows() as u32);
                let value = match (rows, ty.columns()) {
                    (1, _) => result,
                    (_, 1) => self.builder.emit(Core::CompositeExtract, component, &[result, index]),
                    _ => self.builder.emit(
                        Core::CompositeExtract,
                        component,
                        &[result, index / rows, index % rows],
                    ),
                };
                self.store(scalar.into(), value, offset, row);
            }
        }
    }
}

/// Whether a shader may use the opcode in `OpSpecConstantOp`.
fn is_spec_constant_op(op: Core) -> bool {
    use Core::*;
    let within = |first: Core, last: Core| (first as u32..=last as u32).contains(&(op as u32));
    matches!(op, SConvert | UConvert | FConvert | QuantizeToF16 | SNegate | IAdd | ISub | IMul)
        || matches!(op, UDiv | SDiv | UMod | SRem | SMod | VectorShuffle | CompositeExtract | CompositeInsert)
        || within(LogicalEqual, SLessThanEqual)
        || within(ShiftRightLogical, Not)
}
