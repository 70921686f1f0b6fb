//! Reads a module into the IR, and refuses what is malformed.

mod blocks;
mod decode;
mod function;

use std::sync::Arc;

use ::spirv::{BuiltIn, Capability, Decoration, ExecutionMode};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Code, Constants, Effect, Flags, Function, Input, Inst, Kind, Locations, Module, Operand, Types};
use crate::number::Scalar;
use crate::spirv::{At, Binary, Class, Error, Id, Instruction, Opcode, any_controls, read_literal};

/// The state of reading one module.
struct Reader<'a> {
    binary: &'a Binary,
    module: &'a mut Module,
    locations: Locations,
    /// The pointer types that may be used before they are declared.
    announced: FxHashSet<Id>,
    operands: Vec<Operand>,
    checked: super::check::Checked,
    /// The number of location records in the functions.
    marks: usize,
}

/// Reads the declarations and the functions.
pub(crate) fn read(binary: Binary) -> Result<(Module, Code), Error> {
    let input = Arc::new(Input::new(binary)?);
    let (binary, bound) = (&input.binary, input.binary.bound());
    let mut module = Module {
        input: Arc::clone(&input),
        types: Types::new(bound),
        constants: Constants::with_capacity(binary.globals.len().min(1 << 12)),
        globals: Code::with_capacity(binary.globals.len() + 4, 0),
        workgroup_size: None,
        values: vec![Operand::NONE; bound as usize],
        read_globals: 0,
    };
    let mut reader = Reader::new(binary, &mut module);
    reader.read_globals()?;
    let (code, functions) = reader.read_functions()?;
    let (locations, instructions) = (reader.locations, binary.instructions_in_functions - reader.marks);
    module.read_globals = module.globals.end();
    drop(input);
    let input = Arc::get_mut(&mut module.input).expect("nothing else holds it yet");
    (input.locations, input.instructions) = (locations, instructions);
    for (function, (location, is_verbatim)) in input.functions.iter_mut().zip(functions) {
        (function.location, function.is_verbatim) = (location, is_verbatim);
    }
    Ok((module, code))
}

/// Whether an instruction outside the functions has no place among the globals, since it only sets a location.
fn is_line(words: Instruction<'_>) -> bool {
    matches!(words.opcode(), Opcode::Line | Opcode::NoLine)
}

impl Input {
    fn new(binary: Binary) -> Result<Self, Error> {
        let bound = binary.bound() as usize;
        let (mut flags, mut positions) = (vec![Flags::empty(); bound], vec![0; bound]);
        let mut count = 0;
        let mut number = |globals: &[At], positions: &mut [u32]| {
            for words in globals.iter().map(|&at| binary.get(at)).filter(|&words| !is_line(words)) {
                count += 1;
                if words.has_result() {
                    positions[words.result() as usize] = count;
                }
            }
            count
        };
        let mut records = number(&binary.globals, &mut positions);
        let mut functions = Vec::with_capacity(binary.functions.len());
        for (function, index) in binary.functions.iter().zip(1..) {
            positions[function.id as usize] = index;
            functions.push(Function {
                id: function.id,
                location: 0,
                entries: vec![],
                is_verbatim: false,
                records,
            });
            records = number(&function.records, &mut positions);
        }
        let mut controls = Vec::new();
        for (id, entry) in binary.entry_controls()? {
            functions[positions[id as usize] as usize - 1].entries.push(entry);
            controls.extend(Some(entry).filter(|entry| !controls.contains(entry)));
        }

        let (mut annotations, mut roots) = (FxHashMap::<Id, Vec<At>>::default(), Vec::new());
        for words in
            binary.opaque.iter().filter(|&&at| binary.function_around(at).is_none()).map(|&at| binary.get(at))
        {
            for &word in
                words[binary.uses(words).opaque()..].iter().filter(|&word| (1..binary.bound()).contains(word))
            {
                flags[word as usize] |= Flags::PINNED;
                roots.push(word);
            }
        }
        let mut all_flags = Flags::empty();
        for &at in binary.preamble.iter().chain(&binary.annotations) {
            let words = binary.get(at);
            for id in binary.uses(words).map(|position| words[position]) {
                if !binary.may_be_defined(id) {
                    return Err(binary.invalid(at, format!("%{id} is never defined")));
                }
                if binary.class(id) == Class::Local && (id != words[1] || Flags::of(words).is_none()) {
                    return Err(binary.invalid(at, format!("%{id} belongs to a function")));
                }
            }
            match Flags::of(words) {
                Some(flag) => {
                    flags[words[1] as usize] |= flag;
                    all_flags |= flag;
                    let is_local = binary.class(words[1]) == Class::Local;
                    if is_local && flag.intersects(Flags::NAMED | Flags::OTHER)
                        || binary.uses(words).count() > 1
                    {
                        annotations.entry(words[1]).or_default().push(at);
                    }
                }
                None if words.opcode() == Opcode::EntryPoint => {}
                None => roots.extend(binary.uses(words).map(|position| words[position])),
            }
        }
        let is_exported = |function: &Function| flags[function.id as usize].contains(Flags::EXPOSED);
        if controls.is_empty() || functions.iter().any(is_exported) {
            controls.extend(any_controls());
        }
        let defaults = binary
            .preamble_of(Opcode::ExecutionModeId)
            .filter(|words| words[2] == ExecutionMode::FPFastMathDefault as u32);
        let fast_math_defaults =
            Vec::from_iter(defaults.filter_map(|words| Some([words[1], *words.get(3)?, *words.get(4)?])));
        let glsl = binary
            .preamble_of(Opcode::ExtInstImport)
            .map(|words| words[1])
            .find(|&id| binary.class(id) == Class::Glsl)
            .unwrap_or(0);
        let workgroup_size =
            binary.decorated(Decoration::BuiltIn).find(|found| found.1 == BuiltIn::WorkgroupSize as u32);
        Ok(Self {
            functions,
            controls,
            locations: Locations::default(),
            glsl,
            has_mixed_fast_math: all_flags.contains(Flags::FAST_MATH) && !fast_math_defaults.is_empty(),
            fast_math_defaults,
            has_volatile: all_flags.contains(Flags::VOLATILE),
            has_sampled_images: binary
                .globals
                .iter()
                .any(|&at| binary.get(at).opcode() == Opcode::TypeSampledImage),
            instructions: 0,
            execution_modes: Vec::from_iter(binary.preamble.iter().copied().filter(|&at| {
                matches!(binary.get(at).opcode(), Opcode::ExecutionMode | Opcode::ExecutionModeId)
            })),
            workgroup_size: workgroup_size.map(|found| found.0),
            texts: Default::default(),
            roots,
            narrow_arithmetic: [Capability::Int8, Capability::Int16, Capability::Float16]
                .map(|capability| binary.has_capability(capability)),
            flags,
            positions,
            annotations,
            binary,
        })
    }
}

impl<'a> Reader<'a> {
    fn new(binary: &'a Binary, module: &'a mut Module) -> Self {
        let (announced, operands) = (FxHashSet::default(), Vec::new());
        Self {
            binary,
            module,
            locations: Locations::default(),
            announced,
            operands,
            checked: Default::default(),
            marks: 0,
        }
    }

    fn read_globals(&mut self) -> Result<(), Error> {
        let binary = self.binary;
        let records = binary.functions.iter().map(|function| &function.records);
        for section in std::iter::once(&binary.globals).chain(records) {
            let mut location = 0;
            for &at in section {
                match binary.get(at) {
                    words if is_line(words) => location = self.mark(at, location)?.unwrap_or(location),
                    words => self.read_global(at, words, location)?,
                }
            }
        }
        Ok(())
    }

    fn read_global(&mut self, at: At, words: Instruction<'_>, location: u32) -> Result<(), Error> {
        use Opcode::*;
        let (opcode, id) = (words.opcode(), words.result());
        if opcode == TypeForwardPointer {
            self.announced.insert(words[1]);
        }
        let is_declaration =
            words.has_result() && (opcode.is_type() || opcode.is_constant() || opcode == Undef);
        let inner = words.get(3).and_then(|&inner| decode::row(inner)).filter(|_| opcode == SpecConstantOp);
        let (kind, first) = match opcode {
            _ if self.binary.uses(words).opaque() < words.len() || !words.is_known() => {
                (Kind::Other(words.number(), Effect::Unknown), decode::first_operand(words))
            }
            ConstantComposite | SpecConstantComposite => {
                (Kind::Compute(crate::eval::Op::CompositeConstruct), 3)
            }
            ConstantCompositeReplicateEXT | SpecConstantCompositeReplicateEXT => (Kind::Replicate, 3),
            _ if let Some(op) = inner => (Kind::Compute(op), 4),
            Variable => (Kind::Variable, 3),
            _ if is_declaration => (Kind::Other(words.number(), Effect::None), decode::first_operand(words)),
            _ => (Kind::Other(words.number(), Effect::Debug), decode::first_operand(words)),
        };
        self.decode(at, words, first, |reader, used| {
            let (binary, class) = (reader.binary, reader.binary.class(used));
            let may_look_ahead = !words.has_type() && !opcode.is_type()
                || opcode == ExtInstWithForwardRefsKHR
                || opcode.is_type() && reader.announced.contains(&used);
            match class {
                // A record after a function may name a value in it, of which nothing is known there.
                Class::Local if opcode == ExtInst && binary.defined_at(used) < at => {
                    let ty =
                        Some(binary.definition(used).ty()).filter(|&ty| reader.module.types.get(ty).is_value);
                    Ok(ty
                        .map_or(Operand::global(words[3]), |ty| reader.module.constants.undefined(ty).into()))
                }
                Class::Local => Err("belongs to another function"),
                Class::Function => Ok(Operand::global(used)),
                _ if binary.defined_at(used) >= at && !may_look_ahead => Err("is used before its definition"),
                _ => Ok(Operand::global(used)),
            }
        })?;
        let mut inst =
            Inst { origin: id, flags: self.module.input.flags(id), ..Inst::new(kind, words.ty(), location) };
        let is_dependent = |operand: &Operand| self.module.is_dependent(*operand);
        inst.flags.set(
            Flags::DEPENDENT,
            matches!(opcode, SpecConstant | SpecConstantTrue | SpecConstantFalse | SpecConstantOp)
                || is_declaration && self.operands.iter().any(is_dependent),
        );
        let position = self.module.globals.push(inst, self.operands.iter().copied());
        if opcode.is_type() && words.has_result() {
            self.check_members(at, words)?;
            return self.module.declare_type(words, inst.flags.contains(Flags::VOLATILE));
        }
        let module = &*self.module;
        self.checked
            .check(module, &module.globals, position)
            .map_err(|cause| self.binary.invalid(at, cause))?;
        self.read_constant(at, words)
    }

    fn check_members(&self, at: At, words: Instruction<'_>) -> Result<(), Error> {
        let members = match words.opcode() {
            Opcode::TypeVector | Opcode::TypeMatrix if words[3] == 0 => {
                return Err(self.binary.invalid(at, "it has no components"));
            }
            Opcode::TypeVector | Opcode::TypeMatrix | Opcode::TypeArray | Opcode::TypeRuntimeArray => {
                &words[2..3]
            }
            Opcode::TypeStruct => &words[2..],
            _ => &[],
        };
        let is_wrong = |&&member: &&Id| {
            let is_pointer = matches!(
                self.binary.definition(member).opcode(),
                Opcode::TypePointer | Opcode::TypeUntypedPointerKHR
            );
            !matches!(self.binary.class(member), Class::Type | Class::Undefined)
                || self.binary.defined_at(member) >= at && !is_pointer
        };
        match members.iter().find(is_wrong) {
            Some(member) => {
                Err(self.binary.invalid(at, format!("%{member} is not a type declared before it")))
            }
            None => Ok(()),
        }
    }

    /// Records the value of a constant that has no operands but literals.
    fn read_constant(&mut self, at: At, words: Instruction<'_>) -> Result<(), Error> {
        use Opcode::*;
        let (Module { types, constants, .. }, ty) = (&mut *self.module, words.ty());
        let refuse = |cause: &str| Err(self.binary.invalid(at, cause));
        let value = match (words.opcode(), types.scalar(ty)) {
            (ConstantTrue, Some(Scalar::Bool)) => constants.scalar(ty, 1),
            (ConstantFalse, Some(Scalar::Bool)) => constants.scalar(ty, 0),
            (SpecConstantTrue | SpecConstantFalse, Some(Scalar::Bool)) => return Ok(()),
            (ConstantTrue | ConstantFalse | SpecConstantTrue | SpecConstantFalse, _) => {
                return refuse("its type is not a boolean");
            }
            (opcode @ (Constant | SpecConstant), Some(scalar)) => match read_literal(scalar, &words[3..]) {
                Some(bits) if opcode == Constant => constants.scalar(ty, bits),
                Some(_) => return Ok(()),
                None => return refuse(&format!("its literal is not one of type {scalar}")),
            },
            (Constant | SpecConstant, None) => {
                let is_number = matches!(self.binary.definition(ty).opcode(), TypeInt | TypeFloat);
                let is_unknown = self.binary.class(ty) == Class::Undefined;
                return if is_number || is_unknown { Ok(()) } else { refuse("its type is not a number") };
            }
            _ => {
                self.module.fix_filler(words.number(), ty, words.result());
                return Ok(());
            }
        };
        self.module.fix(words.result(), value);
        Ok(())
    }
}
