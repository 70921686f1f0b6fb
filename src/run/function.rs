//! One function of a shader, over arrays of its arguments.

use rustc_hash::FxHashSet;

use super::compile::{Arguments, compile_function, compile_mapping, plain};
use super::formula::element_count;
use super::interface::list;
use super::layout::{Layout, Layouts, Placed};
use super::machine::Region;
use super::ranges::Ranging;
use super::schedule::{Job, Memory};
use super::{Assumptions, Error, Mapping, Observer, Options};
use crate::ir::{Code, Kind, Module, Operand};
use crate::number::{Controls, Scalar, Type};
use crate::passes::reflection::EntryPoint;
use crate::spirv::{Id, Opcode};

/// The elements that make one workgroup.
const GROUP: u32 = 256;

/// A parameter of a [`Function`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Parameter {
    /// Its debug name, or else `%` and its id.
    pub name: String,
    /// The type of its values. An array or a struct counts as a vector of its scalars, or of its bytes if they differ.
    pub ty: Type,
    /// Whether the function may write to it, as to an `out` or `inout` parameter. It may then start without a value,
    /// and its last value can be kept.
    pub is_written: bool,
}

/// A function of any shader stage that touches no resource.
#[derive(Debug)]
pub struct Function {
    module: Module,
    code: Code,
    options: Options,
    controls: Controls,
    /// The entry points whose modes it runs under.
    entries: Vec<EntryPoint>,
    index: usize,
    parameters: Vec<Parameter>,
    result: Option<Type>,
    /// Whether one of those counts as bytes.
    mixes_types: bool,
}

fn type_of(module: &Module, layouts: &Layouts<'_>, ty: Id) -> Result<Type, Error> {
    let placed = Placed::new(ty, Layout::Packed);
    let flat = |scalars: Vec<(Scalar, u32)>| match scalars[..] {
        [(first, _), ..] if scalars.iter().all(|other| other.0 == first) => {
            Type::of_any_length(first, scalars.len(), 1)
        }
        _ => Type::of_any_length(Scalar::U8, layouts.extent(placed) as usize, 1),
    };
    let found = module.types.get(ty).value.or(flat(layouts.scalars(placed).map_err(Error::Input)?));
    found.ok_or_else(|| {
        Error::Input(format!("type %{ty} is empty, or too large to be an element of an array"))
    })
}

impl Function {
    /// Finds a function by its debug name or as `%ID`. It runs under the float controls of [`Options::entry`], or
    /// of the module's entry points if they agree.
    ///
    /// # Errors
    /// If the module is malformed or has no such function, or if an option does not fit it.
    pub fn new(words: &[u32], name: &str, options: &Options) -> Result<Self, Error> {
        let (module, code, reflection) = options.load(words)?;
        let functions = || reflection.functions.iter();
        let wanted =
            functions().filter(|own| own.name.as_deref() == Some(name) || format!("%{}", own.id) == name);
        let described = functions().map(|own| {
            let types = Vec::from_iter(own.parameters.iter().map(|parameter| &*parameter.ty)).join(", ");
            format!("%{} {}({types})", own.id, own.name.as_deref().unwrap_or_default())
        });
        let id = match Vec::from_iter(wanted)[..] {
            [only] => Ok(only.id),
            [] => Err(format!(
                "the module has no function `{name}`; it has {}. glslang drops a function that nothing calls, unless it \
                 is given --keep-uncalled",
                list(described)
            )),
            _ => Err(format!(
                "several functions are named `{name}`, so give its id; the module has {}",
                list(described)
            )),
        };
        let index_of = |id| module.input.function(Operand::global(id)).expect("reflection lists functions");
        let (id, entries) = (id.map_err(Error::Input)?, || reflection.entry_points.iter());
        let chosen = entries().filter(|entry| options.entry.as_ref().is_none_or(|name| entry.name == *name));
        let chosen = Vec::from_iter(chosen.cloned());
        let mut modes = Vec::from_iter(
            chosen
                .iter()
                .map(|entry| options.controls(module.input.functions[index_of(entry.function)].entries[0])),
        );
        modes.dedup();
        let controls = match (&modes[..], &options.entry) {
            (&[only], _) => Ok(only),
            ([], None) => Ok(options.controls(Controls::default())),
            ([], Some(name)) => Err(format!("the module has no entry point `{name}`")),
            _ => Err("the entry points have different float controls, so name one".to_owned()),
        };
        let names = || list(entries().map(|entry| &entry.name));
        let controls = controls.map_err(|fault| Error::Input(format!("{fault}; it has {}", names())))?;

        let (layouts, index) = (Layouts::new(&module), index_of(id));
        let body = code.bodies[index].clone().map(|position| &code[position]);
        let writers =
            body.filter(|inst| !matches!(plain(inst.kind), Kind::Load | Kind::Chain(_) | Kind::Removed));
        let written = FxHashSet::from_iter(
            writers.flat_map(|inst| code.operands(inst)).map(|&operand| code.base(operand)),
        );
        let parameter = |position| {
            let (inst, pointee) =
                (code[position], module.types.pointer(code[position].ty).map(|pointer| pointer.1));
            let ty = type_of(&module, &layouts, pointee.unwrap_or(inst.ty))?;
            Ok(Parameter {
                name: super::finding::named(&module, inst.origin),
                ty,
                is_written: pointee.is_some() && written.contains(&Operand::local(position)),
            })
        };
        let parameters = code.parameters(index).map(parameter).collect::<Result<_, Error>>()?;
        let result = Some(module.input.binary.definition(id).ty());
        let result = result.filter(|&ty| module.input.binary.definition(ty).opcode() != Opcode::TypeVoid);
        let types = code.parameters(index).map(|position| code[position].ty).chain(result);
        let mixes_types =
            types.map(|ty| module.types.pointer(ty).map_or(ty, |pointer| pointer.1)).any(|ty| {
                let scalars = layouts.scalars(Placed::new(ty, Layout::Packed)).unwrap_or_default();
                scalars.windows(2).any(|pair| pair[0].0 != pair[1].0)
            });
        let result = result.map(|ty| type_of(&module, &layouts, ty)).transpose()?;
        Ok(Self {
            module,
            code,
            options: options.clone(),
            controls,
            entries: chosen,
            index,
            parameters,
            result,
            mixes_types,
        })
    }

    /// Its parameters.
    pub fn parameters(&self) -> &[Parameter] {
        &self.parameters
    }

    /// The type of its result, unless that is void.
    pub fn result(&self) -> Option<Type> {
        self.result
    }

    /// Calls it on each element of some arrays. `operands` has the bytes of each parameter's values, or of one value
    /// for all elements, or `None` for one that it writes. Gives the results, which are empty for a
    /// void function, and then for each parameter its last values, which are empty unless its index is in `kept`.
    ///
    /// # Errors
    /// If the operands do not fit, the function cannot be run on its own, or there is a [`Finding`](super::Finding).
    pub fn map(
        &self,
        operands: &[Option<&[u8]>],
        kept: &[usize],
        observer: &dyn Observer,
    ) -> Result<Vec<Vec<u8>>, Error> {
        let parameters = &self.parameters;
        let lacks =
            |(parameter, operand): (&Parameter, &Option<_>)| operand.is_none() && !parameter.is_written;
        if operands.len() != parameters.len() || parameters.iter().zip(operands).any(lacks) {
            let all =
                list(parameters.iter().map(|parameter| format!("{}: {}", parameter.name, parameter.ty)));
            return Err(Error::Input(format!(
                "the function needs an operand for each of its parameters: {all}"
            )));
        }
        if !kept.iter().all(|&index| parameters.get(index).is_some_and(|parameter| parameter.is_written)) {
            return Err(Error::Input("only a parameter that the function writes can be saved".to_owned()));
        }
        let size = |ty: Type| ty.components() * ty.scalar().size();
        let given =
            || parameters.iter().zip(operands).map(|(parameter, bytes)| Some((parameter.ty, (*bytes)?)));
        let count = element_count(given().flatten())?;
        let results = parameters
            .iter()
            .enumerate()
            .map(|(index, parameter)| kept.contains(&index).then_some(parameter.ty));
        let results = Vec::from_iter([self.result].into_iter().chain(results));
        let sizes =
            parameters.iter().map(|parameter| parameter.ty).chain(self.result).map(|ty| count * size(ty));
        if sizes.max().is_some_and(|size| size > u32::MAX as usize) {
            return Err(Error::Input(format!("an array is past the limit of {} bytes", u32::MAX)));
        }
        if self.options.trace.is_some_and(|id| id[0] as usize >= count || id[1..] != [0, 0]) {
            return Err(Error::Input(format!("there is no such element to trace among {count}")));
        }
        let arguments = Arguments {
            given: &Vec::from_iter(given().map(|given| given.map(|(ty, bytes)| bytes.len() == size(ty)))),
            kept: &Vec::from_iter(results.iter().map(Option::is_some)),
            workgroup_size: GROUP,
        };
        let shader = (&self.module, &self.code, &Layouts::new(&self.module));
        let program = compile_function(shader, (&self.options, self.controls, None), self.index, &arguments)?;

        let mut outputs = Vec::from_iter(results.iter().map(|ty| vec![0; count * ty.map_or(0, size)]));
        let inputs = operands.iter().map(|bytes| Region::read_only(bytes.unwrap_or_default()));
        let buffers = Vec::from_iter(inputs.chain(outputs.iter_mut().map(|bytes| Region::new(bytes))));
        let descriptors = (1..=buffers.len()).map(|buffer| vec![buffer]).collect();
        let memory = Memory { buffers, descriptors, push: &(count as u32).to_le_bytes() };
        let sizes = [[GROUP, 1, 1], [(count as u32).div_ceil(GROUP), 1, 1]];
        let mut job = Job::new((Some(&self.module), &program, &self.options), sizes, memory, observer)?;
        job.has_workgroups = false;
        job.run()?;
        Ok(outputs)
    }

    /// Compiles it to give every result that a driver may give. The operands are its parameters, without those that
    /// it only writes. The results are its own, and then the last value of each parameter that it writes.
    ///
    /// # Errors
    /// If it cannot be run on its own, or a struct among its parameters or its result mixes types.
    pub fn ranges(&self, assumptions: Assumptions) -> Result<Mapping, Error> {
        let ranging = |modes: &[_]| Ranging::of_entry(modes, &self.options, assumptions);
        let mut all = Vec::from_iter(self.entries.iter().map(|entry| ranging(&entry.modes)));
        all.dedup();
        match all[..] {
            [] => self.mapping(ranging(&[])),
            [only] => self.mapping(only),
            _ => Err(Error::Input("the entry points have different float controls, so name one".to_owned())),
        }
    }

    /// The same in real arithmetic: each range encloses the true value.
    #[cfg(feature = "sweep")]
    pub(crate) fn real_ranges(&self) -> Result<Mapping, Error> {
        self.mapping(Ranging::real())
    }

    fn mapping(&self, ranging: Ranging) -> Result<Mapping, Error> {
        if self.mixes_types {
            return Err(Error::Input(
                "a function is judged only if no parameter or result mixes types".to_owned(),
            ));
        }
        let kept = Vec::from_iter((0..self.parameters.len()).filter(|&at| self.parameters[at].is_written));
        let shader = (&self.module, &self.code, &Layouts::new(&self.module));
        let options = Options { trace: None, ..self.options.clone() };
        let program = compile_mapping(shader, (&options, self.controls, Some(ranging)), self.index, &kept)?;
        Mapping::of_function((self.module.clone(), program, options), &self.parameters, self.result)
    }
}
