//! Writes the IR as SPIR-V. Declarations that nothing uses are left out.
//!
//! Types, variables, functions and specialization constants keep their ids. Constants, labels and results take
//! the lowest free ones in the order in which they are written, so equal code gives equal words.

mod function;
mod usage;

use ::spirv::{ExecutionMode, NonsemanticShaderDebuginfo100Op as DebugOp};

use super::{Code, Constant, Data, Flags, Inst, Kind, Location, Mark, Module, Operand, Position, View};
use crate::eval::{Encoding, Op};
use crate::number::Scalar;
use crate::spirv::{Class, Error, Id, Limit, Opcode, literal_words};

/// A module's words.
pub(crate) struct Written {
    pub words: Vec<u32>,
    /// The number of instructions in its functions, but for location records.
    pub instructions: usize,
    /// For each id of the input, whether its declaration was written.
    pub is_kept: Vec<bool>,
}

struct Writer<'a> {
    module: &'a mut Module,
    /// The section that is being written.
    out: Vec<u32>,
    /// For each id, whether it keeps its number.
    is_kept: Vec<bool>,
    next_id: Id,
    /// For each constant: its id or zero, and whether it has been declared.
    constants: Vec<(Id, bool)>,
    /// The constants that have an id, in the order in which they got it.
    numbered: Vec<Constant>,
    names: Vec<u32>,
    decorations: Vec<u32>,
    /// The location that is in force.
    location: Location,
    instructions: usize,
}

/// With `keeps_all`, no declaration is left out.
pub(crate) fn write(module: &mut Module, code: &Code, keeps_all: bool) -> Result<Written, Error> {
    let input = module.input.clone();
    let selector = code.insts.iter().any(|inst| inst.kind == Kind::Block).then(|| {
        let ty = [Scalar::U32, Scalar::I32]
            .into_iter()
            .find_map(|ty| module.types.find(&super::Shape::Scalar(ty)));
        let ty = ty.unwrap_or_else(|| module.declared_type(Scalar::U32, 1));
        module.constants.scalar(ty, 0)
    });
    let mut writer = Writer {
        is_kept: usage::kept_ids(module, code, selector, keeps_all),
        out: Vec::with_capacity(5 * code.insts.len()),
        next_id: 1,
        constants: vec![(0, false); module.constants.len()],
        numbered: Vec::new(),
        names: Vec::new(),
        decorations: Vec::new(),
        location: 0,
        instructions: 0,
        module,
    };
    writer.adopt_constants();
    let mut ids = vec![0; code.insts.len()];
    let ends =
        input.functions.iter().skip(1).map(|function| function.records).chain([writer.module.read_globals]);
    for ((function, body), end) in input.functions.iter().zip(&code.bodies).zip(ends) {
        if !body.is_empty() {
            function::write(&mut writer, code, &mut ids, function, body.clone(), selector);
        }
        (function.records..end).for_each(|record| writer.global(record, false));
    }
    let instructions = writer.instructions;
    let functions =
        std::mem::replace(&mut writer.out, Vec::with_capacity(6 * writer.module.globals.insts.len()));
    writer.globals();
    writer.finish(&functions, instructions)
}

impl Writer<'_> {
    fn fresh_id(&mut self) -> Id {
        while self.is_kept.get(self.next_id as usize) == Some(&true) {
            self.next_id += 1;
        }
        self.next_id += 1;
        self.next_id - 1
    }

    /// Lets a constant that has to keep its id stand for its value, unless it has a name or a decoration.
    fn adopt_constants(&mut self) {
        for inst in self.module.globals.insts.iter().filter(|inst| self.is_kept[inst.origin as usize]) {
            if let Some(constant) = self.module.resolve(inst.origin).as_constant()
                && !inst.flags.intersects(Flags::NAMED | Flags::OTHER)
                && (inst.flags.contains(Flags::FIXED) || !inst.flags.intersects(Flags::ARITHMETIC))
                && self.constants[constant.index()].0 == 0
            {
                self.constants[constant.index()].0 = inst.origin;
            }
        }
    }

    #[inline]
    fn constant_id(&mut self, constant: Constant) -> Id {
        match self.constants.get(constant.index()) {
            Some(&(id @ 1.., _)) => id,
            _ => self.number(constant),
        }
    }

    /// A constant without a type is a literal word.
    fn number(&mut self, constant: Constant) -> Id {
        if self.module.constants.ty(constant) == 0 {
            return self.module.constants.word(constant.into());
        }
        self.constants.resize(self.module.constants.len(), (0, false));
        self.constants[constant.index()].0 = self.fresh_id();
        self.numbered.push(constant);
        self.constants[constant.index()].0
    }

    /// The word for an operand that is not a result in a function.
    #[inline]
    fn word(&mut self, operand: Operand) -> u32 {
        match operand.view() {
            View::Constant(constant) => self.constant_id(constant),
            View::Global(word) | View::Literal(word) | View::Local(word) => word,
        }
    }

    /// Starts an instruction with its type and result, as far as it has them.
    #[inline]
    fn begin(&mut self, opcode: u16, ty: Id, id: Id) -> usize {
        let start = self.out.len();
        self.out.push(opcode.into());
        self.out.extend([ty, id].into_iter().filter(|&word| word != 0));
        start
    }

    #[inline]
    fn end(&mut self, start: usize) {
        self.out[start] |= ((self.out.len() - start) as u32) << 16;
        self.instructions += 1;
    }

    #[inline]
    fn emit(&mut self, opcode: Opcode, operands: &[u32]) {
        crate::spirv::encode(&mut self.out, opcode, operands);
        self.instructions += 1;
    }

    /// Starts an instruction that the evaluators cover.
    #[inline]
    fn begin_operation(&mut self, op: Op, ty: Id, id: Id) -> usize {
        match op.encoding() {
            Encoding::Core(number) => self.begin(number, ty, id),
            Encoding::Glsl(number) => {
                let start = self.begin(Opcode::ExtInst as u16, ty, id);
                self.out.extend([self.module.input.glsl, number.into()]);
                start
            }
        }
    }

    /// Writes the records that make a location the one in force.
    #[inline]
    fn locate(&mut self, location: Location) {
        if location != self.location {
            self.write_marks(location, &Mark::ALL);
            self.location = location;
        }
    }

    fn write_marks(&mut self, location: Location, marks: &[Mark]) {
        let (input, instructions) = (self.module.input.clone(), self.instructions);
        let (locations, records) = (&input.locations, &input.locations.records);
        for &mark in marks {
            let [old, new] =
                [self.location, location].map(|location| locations.marks(location)[mark as usize]);
            let Some(record) = new.or(old).filter(|_| old != new).map(|record| &records[record]) else {
                continue;
            };
            let end = if mark == Mark::DebugLine { DebugOp::DebugNoLine } else { DebugOp::DebugNoScope };
            let operands = records.operands(record);
            let (opcode, operands) = match (mark, new) {
                (Mark::Line, Some(_)) => (Opcode::Line, operands),
                (Mark::Line, None) => (Opcode::NoLine, &[][..]),
                (_, Some(_)) => (Opcode::ExtInst, operands),
                (_, None) => (Opcode::ExtInst, &[operands[0], Operand::literal(end as u32)][..]),
            };
            let id = if record.ty == 0 { 0 } else { self.fresh_id() };
            let start = self.begin(opcode as u16, record.ty, id);
            for &operand in operands {
                let word = self.word(operand.as_global().map_or(operand, |id| self.module.resolve(id)));
                self.out.push(word);
            }
            self.end(start);
        }
        self.instructions = instructions;
    }

    /// Writes the globals that stand before the functions, and the constants.
    fn globals(&mut self) {
        let (first, read) = (self.module.input.functions.first(), self.module.read_globals);
        let (end, next) = first.map_or((read, 0), |function| (function.records, function.location));
        self.location = 0;
        (0..end).chain(read..self.module.globals.end()).for_each(|position| self.global(position, true));
        let mut index = 0;
        while let Some(&constant) = self.numbered.get(index) {
            self.declare(constant);
            index += 1;
        }
        if next == 0 {
            self.locate(0);
        }
    }

    /// With `declares`, the constants that it uses are written first.
    fn global(&mut self, position: Position, declares: bool) {
        let inst = self.module.globals[position];
        if inst.origin != 0 && !self.is_kept[inst.origin as usize] {
            return;
        }
        if let Some(constant) = self.module.resolve(inst.origin).as_constant() {
            return match self.constants.get(constant.index()) {
                Some(&(id, _)) if id == inst.origin => self.declare(constant),
                _ => self.write_constant(constant, inst.origin),
            };
        }
        let operand = |writer: &Self, index| usage::global_operand(writer.module, position, index);
        let count = self.module.globals.operands(&inst).len();
        let mut is_fixed = true;
        for index in 0..count {
            match operand(self, index).view() {
                View::Constant(constant) if declares => self.declare(constant),
                View::Global(id) => is_fixed &= !self.module.is_specializable(id),
                _ => {}
            }
        }
        if declares {
            self.locate(inst.location);
        }
        use Opcode::*;
        let opcode = match inst.kind {
            Kind::Compute(Op::CompositeConstruct) if is_fixed => ConstantComposite as u16,
            Kind::Compute(Op::CompositeConstruct) => SpecConstantComposite as u16,
            Kind::Replicate if is_fixed => ConstantCompositeReplicateEXT as u16,
            Kind::Replicate => SpecConstantCompositeReplicateEXT as u16,
            Kind::Other(opcode, _) => opcode,
            Kind::Variable => Variable as u16,
            _ => SpecConstantOp as u16,
        };
        let start = self.begin(opcode, inst.ty, inst.origin);
        if let Kind::Compute(op) = inst.kind
            && let (Encoding::Core(number), false) = (op.encoding(), op == Op::CompositeConstruct)
        {
            self.out.push(number.into());
        }
        for index in 0..count {
            let word = self.word(operand(self, index));
            self.out.push(word);
        }
        self.end(start);
    }

    /// Writes a constant, unless it has been written.
    fn declare(&mut self, constant: Constant) {
        let id = self.constant_id(constant);
        if self.module.constants.ty(constant) != 0
            && !std::mem::replace(&mut self.constants[constant.index()].1, true)
        {
            self.write_constant(constant, id);
        }
    }

    /// Each call goes one type deeper.
    fn write_constant(&mut self, constant: Constant, id: Id) {
        let Module { types, constants, .. } = &*self.module;
        let ty = constants.ty(constant);
        match (constants.data(constant), types.scalar(ty)) {
            (Data::Bits(0), Some(Scalar::Bool) | None) => self.emit(Opcode::ConstantFalse, &[ty, id]),
            (Data::Bits(_), Some(Scalar::Bool) | None) => self.emit(Opcode::ConstantTrue, &[ty, id]),
            (Data::Bits(bits), Some(scalar)) => {
                let start = self.begin(Opcode::Constant as u16, ty, id);
                self.out.extend(literal_words(scalar, bits));
                self.end(start);
            }
            (Data::Null, _) => self.emit(Opcode::ConstantNull, &[ty, id]),
            (Data::Undefined, _) => self.emit(Opcode::Undef, &[ty, id]),
            (Data::Packed(_) | Data::Members(_), _) => {
                let mut operands = vec![ty, id];
                while let Some(member) =
                    self.module.constants.member(&self.module.types, constant, operands.len() as u32 - 2)
                {
                    self.declare(member);
                    operands.push(self.constant_id(member));
                }
                let is_replicated = operands.len() > 6
                    && operands[3..].iter().all(|&member| member == operands[2])
                    && self.module.input.binary.has_capability(::spirv::Capability::ReplicatedCompositesEXT);
                match is_replicated {
                    true => self.emit(Opcode::ConstantCompositeReplicateEXT, &operands[..3]),
                    false => self.emit(Opcode::ConstantComposite, &operands),
                }
            }
        }
    }

    /// Writes the name and the decorations of a result in a function.
    fn annotate(&mut self, inst: &Inst, id: Id) {
        for (decoration, operand) in inst.flags.decorations() {
            let operands = [id, decoration, operand.unwrap_or(0)];
            crate::spirv::encode(
                &mut self.decorations,
                Opcode::Decorate,
                &operands[..2 + usize::from(operand.is_some())],
            );
        }
        let input = &self.module.input;
        let annotations =
            inst.flags.intersects(Flags::NAMED | Flags::OTHER).then(|| input.annotations.get(&inst.origin));
        for words in annotations.flatten().into_iter().flatten().map(|&at| input.binary.get(at)) {
            let is_name = Flags::of(words) == Some(Flags::NAMED);
            if inst.flags.contains(if is_name { Flags::NAMED } else { Flags::OTHER }) {
                let section = if is_name { &mut self.names } else { &mut self.decorations };
                section.extend([words[0], id].iter().chain(&words[2..]));
            }
        }
    }

    fn finish(self, functions: &[u32], instructions: usize) -> Result<Written, Error> {
        let (input, binary) = (&self.module.input, &self.module.input.binary);
        let bound =
            self.next_id.max(self.is_kept.iter().rposition(|&is_kept| is_kept).unwrap_or(0) as Id + 1);
        Limit::IdBound.check(bound as usize)?;
        let head =
            binary.globals.first().map_or(0, |&at| at as usize) + self.names.len() + self.decorations.len();
        let mut out = Vec::with_capacity(head + self.out.len() + functions.len() + 32);
        out.extend(binary.header(bound));
        let is_written = |words: crate::spirv::Instruction<'_>| {
            if !words.opcode().is_annotation() && !matches!(words.opcode(), Opcode::Name | Opcode::MemberName)
            {
                return true;
            }
            let id = words[1];
            self.is_kept[id as usize]
                && match binary.class(id) {
                    Class::Local => {
                        input.function_around(binary.defined_at(id)).is_some_and(|f| f.is_verbatim)
                    }
                    Class::Global => usage::still_applies(self.module, words),
                    _ => true,
                }
        };
        let mut names = Some(&self.names);
        for words in binary.preamble.iter().map(|&at| binary.get(at)).filter(|&words| is_written(words)) {
            match (words.opcode(), self.module.workgroup_size) {
                (Opcode::EntryPoint, _) => {
                    let (head, interface) = words.split_at(binary.uses(words).nth(1).unwrap_or(words.len()));
                    let start = out.len();
                    out.extend(head.iter().chain(interface.iter().filter(|&&id| self.is_kept[id as usize])));
                    out[start] = ((out.len() - start) as u32) << 16 | Opcode::EntryPoint as u32;
                }
                (Opcode::ExecutionMode, Some(size))
                    if words[2] == ExecutionMode::LocalSize as u32 && words.len() == 6 =>
                {
                    out.extend(words[..3].iter().chain(&size));
                }
                (Opcode::ModuleProcessed, _) => out.extend(names.take().into_iter().flatten().chain(&*words)),
                _ => out.extend_from_slice(&words),
            }
        }
        out.extend(names.into_iter().flatten());
        // The section may end in declarations that the grammar lacks, so the new decorations go first.
        out.extend_from_slice(&self.decorations);
        for words in binary.annotations.iter().map(|&at| binary.get(at)).filter(|&words| is_written(words)) {
            out.extend_from_slice(&words);
        }
        out.extend_from_slice(&self.out);
        out.extend_from_slice(functions);
        binary.check_unknown_definitions(&out)?;
        Ok(Written { words: out, instructions, is_kept: self.is_kept })
    }
}
