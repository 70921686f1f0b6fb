//! Gathers a module's reflection.

use std::fmt::Debug;

use ::spirv::{Capability, Decoration, ExecutionMode as Mode, ExecutionModel};
use rustc_hash::FxHashMap;

use super::variables::variables;
use super::{Declarations, EntryPoint, ExecutionMode, Function, Parameter, Reflection, SpecConstant};
use crate::ir;
use crate::number::{Controls, Value, environment};
use crate::passes::Spec;
use crate::passes::specialize::{Chosen, SpecConstants, default_bits, evaluate_globals, specialize};
use crate::spirv::{At, Binary, Error, FunctionWords, Id, Instruction, Limit, Opcode, read_string};

/// The most arrays and pointers that the name of a type spells out.
const MAX_TYPE_DEPTH: u32 = 8;

/// Lists a module's entry points, specialization constants, bindings and functions.
///
/// ```
/// let words = floatfold::spirv::words_from_bytes(include_bytes!("../../../examples/fade.spv"))?;
/// let fade = floatfold::passes::reflect(&words)?;
/// assert_eq!(fade.constants[0].name.as_deref(), Some("STEP"));
/// assert_eq!(fade.constants[0].default, Some(0.1f32.into()));
/// assert_eq!(fade.bindings[0].members[1].name, "Fade.share");
/// # Ok::<(), floatfold::spirv::Error>(())
/// ```
///
/// # Errors
/// If the module is malformed or past a [limit](Limit).
pub fn reflect(words: &[u32]) -> Result<Reflection, Error> {
    environment::with_defaults(|| {
        let (mut module, _) = ir::read(Binary::read(words.into())?)?;
        let constants = SpecConstants::new(&module);
        let mut sizes = evaluate_globals(&mut module, None)?;
        // The defaults need not make a valid pipeline, since the application may never use them.
        _ = specialize(&mut module, &mut sizes, (&constants, &Chosen::default(), true), None);
        Reader { declarations: &Declarations::new(&module), budget: Budget(0) }.read(&constants)
    })
}

/// Reads a module and fixes all of its specialization constants, but leaves its code as it is. `modes` changes the
/// float controls under which constants are computed.
pub(crate) fn specialized(
    words: &[u32],
    specs: &[Spec],
    modes: impl Fn(Controls) -> Controls,
) -> Result<(ir::Module, ir::Code, Reflection), Error> {
    environment::with_defaults(|| {
        let (mut module, code) = ir::read(Binary::read(words.into())?)?;
        let input = std::sync::Arc::get_mut(&mut module.input).expect("nothing else holds it yet");
        input.controls.iter_mut().for_each(|controls| *controls = modes(*controls));
        let constants = SpecConstants::new(&module);
        let chosen = constants.choose(&module, specs, false)?;
        let mut sizes = evaluate_globals(&mut module, None)?;
        specialize(&mut module, &mut sizes, (&constants, &chosen, true), None)?;
        let reflection =
            Reader { declarations: &Declarations::new(&module), budget: Budget(0) }.read(&constants)?;
        Ok((module, code, reflection))
    })
}

/// Counts the bytes of a reflection. Structs of structs, and names that many things share, can multiply them.
pub(super) struct Budget(usize);

impl Budget {
    pub fn spend(&mut self, bytes: usize) -> Result<(), Error> {
        self.0 += bytes;
        Limit::Reflection.check(self.0)
    }

    pub fn copy(&mut self, text: Option<&str>) -> Result<Option<String>, Error> {
        self.spend(text.map_or(0, str::len))?;
        Ok(text.map(str::to_owned))
    }
}

struct Reader<'a> {
    declarations: &'a Declarations<'a>,
    budget: Budget,
}

/// The name of a number in one of the specification's enumerations.
fn name_of<T: Debug>(number: u32, read: fn(u32) -> Option<T>) -> String {
    read(number).map_or_else(|| number.to_string(), |known| format!("{known:?}"))
}

impl Reader<'_> {
    fn read(mut self, constants: &SpecConstants) -> Result<Reflection, Error> {
        let (declarations, module) = (self.declarations, self.declarations.module);
        let binary = &module.input.binary;
        let mut modes: FxHashMap<Id, Vec<Instruction<'_>>> = FxHashMap::default();
        for words in module.input.execution_modes.iter().map(|&at| binary.get(at)) {
            modes.entry(words[1]).or_default().push(words);
        }
        let entry_points = binary.entry_points().map(|(at, function)| {
            self.entry_point(at, function, modes.get(&function).map_or(&[], Vec::as_slice))
        });
        let entry_points = entry_points.collect::<Result<_, _>>()?;
        let constant = |spec_id, id| {
            let ty = module.types.scalar(binary.definition(id).ty());
            let default = ty.zip(default_bits(module, id)).map(|(ty, bits)| Value::from_bits(ty, bits));
            SpecConstant { spec_id, name: declarations.name(id).map(str::to_owned), default }
        };
        let ids = constants.by_spec_id.iter();
        let mut constants =
            Vec::from_iter(ids.flat_map(|(&spec_id, ids)| ids.iter().map(move |&id| constant(spec_id, id))));
        constants.sort_by_key(|constant| constant.spec_id);
        let (mut bindings, push_constants): (Vec<_>, _) = variables(declarations, &mut self.budget)?
            .into_iter()
            .partition(|found| found.descriptor.is_some());
        bindings.sort_by_key(|variable| variable.descriptor.map(|at| (at.set, at.binding)));
        let capabilities = binary.preamble_of(Opcode::Capability);
        Ok(Reflection {
            spirv_version: binary.version(),
            capabilities: capabilities.map(|words| name_of(words[1], Capability::from_u32)).collect(),
            extensions: binary.preamble_of(Opcode::Extension).map(|words| read_string(&words[1..])).collect(),
            entry_points,
            constants,
            bindings,
            push_constants,
            functions: binary.functions.iter().map(|words| self.function(words)).collect::<Result<_, _>>()?,
        })
    }

    fn entry_point(&mut self, at: At, function: Id, modes: &[Instruction<'_>]) -> Result<EntryPoint, Error> {
        let (declarations, input) = (self.declarations, &self.declarations.module.input);
        self.budget.spend(modes.iter().map(|words| size_of::<ExecutionMode>() + 4 * words.len()).sum())?;
        let words = input.binary.get(at);
        // A conditional entry point starts with its condition.
        let words = words.tail(if words.opcode() == Opcode::EntryPoint { 1 } else { 2 });
        let operands = |words: &Instruction<'_>| match words.opcode() {
            Opcode::ExecutionModeId => words[3..].iter().map(|&id| self.number(id)).collect(),
            _ => words[3..].to_vec(),
        };
        let mode = |kind: Mode| modes.iter().find(|words| words[2] == kind as u32);
        let literals = mode(Mode::LocalSize).and_then(|words| words[3..].try_into().ok());
        let by_id = mode(Mode::LocalSizeId).map(|words| words.tail(3));
        let model = name_of(words[0], ExecutionModel::from_u32);
        let has_workgroups = literals.is_some() || by_id.is_some() || model == "GLCompute";
        let built_in = input.workgroup_size.filter(|_| has_workgroups);
        let ids = built_in.and_then(|id| input.binary.definition(id).tail(0).get(3..)).or(by_id);
        // A replicated composite has one member for all three.
        let ids = ids.filter(|ids| !ids.is_empty()).map(|ids| [0, 1, 2].map(|axis| ids[axis % ids.len()]));
        let spec_ids = ids.map(|ids| ids.map(|id| declarations.decoration(id, Decoration::SpecId)));
        let describe = |words: &Instruction<'_>| ExecutionMode {
            name: name_of(words[2], Mode::from_u32),
            operands: operands(words),
        };
        Ok(EntryPoint {
            name: read_string(&words[2..]),
            model,
            function,
            modes: modes.iter().map(describe).collect(),
            workgroup_size: ids.map(|ids| ids.map(|id| self.number(id))).or(literals),
            workgroup_spec_ids: spec_ids.unwrap_or_default(),
        })
    }

    /// The value of a constant, or the width of a type.
    fn number(&self, id: Id) -> u32 {
        let module = self.declarations.module;
        let value = module.constants.bits(module.resolve(id)).map(|bits| bits as u32);
        value.or(module.types.scalar(id).map(|ty| ty.width())).unwrap_or(0)
    }

    fn function(&mut self, function: &FunctionWords) -> Result<Function, Error> {
        let (declarations, binary) = (self.declarations, &self.declarations.module.input.binary);
        let body = || binary.instructions(function.range.clone()).map(|found| found.1);
        let parameters = body().filter(|words| words.opcode() == Opcode::FunctionParameter).map(|words| {
            let name = declarations.name(words.result()).map(str::to_owned);
            Ok(Parameter { name, ty: self.type_name(words.ty(), 0)? })
        });
        let parameters = parameters.collect::<Result<_, Error>>()?;
        Ok(Function {
            id: function.id,
            name: declarations.name(function.id).and_then(|name| name.split('(').next()).map(str::to_owned),
            result: self.type_name(binary.definition(function.id).ty(), 0)?,
            parameters,
            instructions: body().count(),
        })
    }

    fn type_name(&mut self, ty: Id, depth: u32) -> Result<String, Error> {
        let (declarations, module) = (self.declarations, self.declarations.module);
        let pointee = module.types.pointer(ty).map(|pointer| pointer.1).filter(|&pointee| pointee != 0);
        Ok(match (module.types.get(ty).value, declarations.array(ty), pointee) {
            (Some(known), ..) => known.to_string(),
            _ if depth == MAX_TYPE_DEPTH => format!("%{ty}"),
            (_, Some((element, length)), _) => {
                let (mut name, length) = (self.type_name(element, depth + 1)?, length.map(|n| n.to_string()));
                // As in C, the outermost length comes first.
                let at = name.rfind(|last: char| !last.is_ascii_digit() && !"[]".contains(last)).unwrap_or(0);
                let at = name[at..].find('[').map_or(name.len(), |found| at + found);
                name.insert_str(at, &format!("[{}]", length.unwrap_or_default()));
                name
            }
            (_, _, Some(pointee)) => self.type_name(pointee, depth + 1)? + "*",
            _ => self
                .budget
                .copy(declarations.name(ty).filter(|_| declarations.members(ty).is_some()))?
                .unwrap_or_else(|| match module.input.binary.definition(ty).opcode() {
                    Opcode::TypeVoid => "void".to_owned(),
                    Opcode::TypeStruct | Opcode::Nop => format!("%{ty}"),
                    opcode => format!("{opcode:?}").trim_start_matches("Type").to_owned(),
                }),
        })
    }
}
