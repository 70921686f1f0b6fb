//! A compute shader that is ready to be dispatched.

use super::compile::compile_kernel;
use super::interface::{Interface, list};
use super::layout::Layouts;
use super::machine::{ADDRESS_SHIFT, MAX_LANES, Region, Tracked};
use super::program::{Program, Space};
use super::push::PushConstants;
use super::ranges::Ranging;
use super::schedule::{Job, Memory};
use super::{Assumptions, Binding, Error, Expected, Observer, Options};
use crate::ir::{Code, Module, Operand};
use crate::number::{Controls, Scalar};
use crate::passes::reflection::{EntryPoint, Reflection};

/// The most workgroups in a dispatch: 65,536 along each axis.
const MAX_GROUPS: u128 = 1 << 48;

/// The memory of one buffer, and where it is bound.
#[derive(Debug)]
pub struct Buffer<'a> {
    /// Any number of places. A buffer that has none is reached by its [address](Self::address).
    pub bindings: Vec<Binding>,
    /// The type of the array that it came from, which is checked against the shader's. `None` stands for bytes.
    pub ty: Option<Scalar>,
    /// Its content.
    pub bytes: &'a mut [u8],
}

impl<'a> Buffer<'a> {
    /// Bytes at one binding.
    pub fn new(binding: impl Into<Binding>, bytes: &'a mut [u8]) -> Self {
        Self { bindings: vec![binding.into()], ty: None, bytes }
    }

    /// The device address of the buffer that has this index in a dispatch.
    pub fn address(index: usize) -> u64 {
        (index as u64 + 1) << ADDRESS_SHIFT
    }
}

/// One entry point of a compute shader, specialized and compiled.
#[derive(Debug)]
pub struct Kernel {
    module: Module,
    code: Code,
    #[cfg_attr(not(feature = "validate"), expect(dead_code, reason = "only a device needs it"))]
    reflection: Reflection,
    #[cfg(feature = "validate")]
    words: Vec<u32>,
    entry: EntryPoint,
    /// The index of the entry point's function.
    function: usize,
    controls: Controls,
    program: Program,
    options: Options,
    size: [u32; 3],
    interface: Interface,
    push: PushConstants,
}

impl Kernel {
    /// Reads a module and compiles its compute entry point.
    ///
    /// # Errors
    /// If the module is malformed, an option does not fit it, or it needs what cannot be run, such as an image.
    pub fn new(words: &[u32], options: &Options) -> Result<Self, Error> {
        let (module, code, reflection) = options.load(words)?;
        let entries = &reflection.entry_points;
        let computes = entries.iter().filter(|entry| entry.model == "GLCompute");
        let wanted = computes.filter(|entry| options.entry.as_ref().is_none_or(|name| entry.name == *name));
        let entry = match (&Vec::from_iter(wanted)[..], &options.entry) {
            ([only], _) => Ok(*only),
            ([], None) => {
                Err("the module has no compute entry point, so only its functions can be run".to_owned())
            }
            ([], Some(name)) => Err(format!("the module has no compute entry point `{name}`")),
            _ => Err("the module has several compute entry points, so name one".to_owned()),
        };
        let all = || list(entries.iter().map(|entry| format!("{} ({})", entry.name, entry.model)));
        let entry = entry.map_err(|fault| Error::Input(format!("{fault}; it has {}", all())))?;
        let size = entry
            .workgroup_size
            .ok_or_else(|| Error::Input("the entry point has no workgroup size".into()))?;
        if !(1..=MAX_LANES as u128).contains(&size.iter().map(|&length| u128::from(length)).product::<u128>())
        {
            let [x, y, z] = size;
            return Err(Error::Input(format!(
                "a workgroup of {x}x{y}x{z} does not have 1 to {MAX_LANES} invocations"
            )));
        }
        let function =
            module.input.function(Operand::global(entry.function)).expect("an entry point is a function");
        let controls = options.controls(module.input.functions[function].entries[0]);
        let mut interface = Interface::new(&reflection);
        let shader = (&module, &code, &Layouts::new(&module));
        let (program, block) =
            compile_kernel(shader, (options, controls, None), function, (&interface, size))?;
        interface.note_uses(&program);
        let blocks = &reflection.push_constants;
        let push =
            PushConstants::new(blocks.iter().find(|found| found.id == block).or(blocks.first()), &program)?;
        let (entry, options) = (entry.clone(), options.clone());
        Ok(Self {
            #[cfg(feature = "validate")]
            words: words.to_vec(),
            module,
            code,
            reflection,
            entry,
            function,
            controls,
            program,
            options,
            size,
            interface,
            push,
        })
    }

    /// The size of its workgroups.
    pub fn workgroup_size(&self) -> [u32; 3] {
        self.size
    }

    /// Reads `2`, `SET:2` or a debug name, each with `[INDEX]` after it for an array of buffers.
    ///
    /// # Errors
    /// If the shader has no such buffer. The message lists those that it has.
    pub fn binding(&self, text: &str) -> Result<Binding, Error> {
        self.interface.parse(text)
    }

    /// The type of the scalars in a buffer, if all have the same.
    pub fn scalar(&self, binding: Binding) -> Option<Scalar> {
        self.interface.scalar(binding)
    }

    /// Whether it may write a buffer that has these bindings, through one of them or through an address.
    pub fn writes(&self, bindings: &[Binding]) -> bool {
        let mut accesses = self.program.steps.iter().filter_map(|step| step.access());
        bindings.iter().any(|&binding| self.interface.is_written(binding))
            || accesses.any(|(access, _, writes)| writes && matches!(access.space, Space::Address(_)))
    }

    /// Push constants: `bytes`, and over them a value for each member that is named. A member is a debug name or
    /// `push+OFFSET`, and the value of a composite is a list of its scalars.
    ///
    /// # Errors
    /// If a member or a value does not fit, or the shader reads a member that has no value.
    pub fn push_constants(&self, bytes: &[u8], values: &[(&str, &str)]) -> Result<Vec<u8>, Error> {
        self.push.encode(bytes, values)
    }

    /// Runs workgroups on the buffers.
    ///
    /// # Errors
    /// If a buffer or a push constant is missing or does not fit; nothing has then been written. Or the first
    /// [`Finding`](super::Finding), after which the buffers hold a part of the results.
    pub fn dispatch(
        &self,
        groups: [u32; 3],
        push: &[u8],
        buffers: &mut [Buffer<'_>],
        observer: &dyn Observer,
    ) -> Result<(), Error> {
        let memory = self.bind(groups, push, buffers)?;
        Job::new((Some(&self.module), &self.program, &self.options), [self.size, groups], memory, observer)?
            .run()
    }

    /// Runs workgroups as [`dispatch`](Self::dispatch) does, and also works out what else a driver may leave in the
    /// buffers. An undefined value that is stored is no finding here, but unconstrained.
    ///
    /// # Errors
    /// As for [`dispatch`](Self::dispatch).
    pub fn expect<'a>(
        &'a self,
        dispatch: ([u32; 3], &[u8]),
        buffers: &'a mut [Buffer<'_>],
        assumptions: Assumptions,
        observer: &dyn Observer,
    ) -> Result<Expected<'a>, Error> {
        self.expect_results(dispatch, buffers, assumptions, &[], observer)
    }

    /// The same in less time and memory, where each buffer among `results` is judged only on those bytes.
    pub(crate) fn expect_results<'a>(
        &'a self,
        (groups, push): ([u32; 3], &[u8]),
        buffers: &'a mut [Buffer<'_>],
        assumptions: Assumptions,
        results: &[(usize, &[u8])],
        observer: &dyn Observer,
    ) -> Result<Expected<'a>, Error> {
        let ranging = Ranging::of_entry(&self.entry.modes, &self.options, assumptions);
        let (shader, kernel) =
            ((&self.module, &self.code, &Layouts::new(&self.module)), (&self.interface, self.size));
        let program =
            compile_kernel(shader, (&self.options, self.controls, Some(ranging)), self.function, kernel)?.0;
        let (memory, sizes) = (self.bind(groups, push, buffers)?, [self.size, groups]);
        let job = Job::new((Some(&self.module), &program, &self.options), sizes, memory, observer)?;
        let Tracked { buffers: cells, is_rearranged } = job.track(results)?;
        let buffers = cells
            .into_iter()
            .zip(&*buffers)
            .map(|(cells, own)| (cells, &*own.bytes, &*own.bindings))
            .collect();
        Ok(Expected {
            module: &self.module,
            interface: &self.interface,
            program,
            sizes,
            buffers,
            is_rearranged,
        })
    }

    fn bind<'a>(
        &self,
        groups: [u32; 3],
        push: &'a [u8],
        buffers: &'a mut [Buffer<'_>],
    ) -> Result<Memory<'a>, Error> {
        let descriptors = self.interface.bind(buffers)?;
        self.push.check(push)?;
        let lengths: [u64; 3] =
            std::array::from_fn(|axis| u64::from(groups[axis]) * u64::from(self.size[axis]));
        if lengths.iter().any(|&length| length > 1 << 32)
            || groups.iter().map(|&count| u128::from(count)).product::<u128>() > MAX_GROUPS
        {
            return Err(Error::Input(
                "the dispatch is past the limit of 2^32 invocations along an axis, or 2^48 workgroups".into(),
            ));
        }
        if let Some([x, y, z]) =
            self.options.trace.filter(|id| (0..3).any(|axis| u64::from(id[axis]) >= lengths[axis]))
        {
            let [width, height, depth] = lengths;
            return Err(Error::Input(format!(
                "there is no invocation {x},{y},{z} to trace among {width}x{height}x{depth}"
            )));
        }
        let buffers = buffers.iter_mut().map(|buffer| Region::new(buffer.bytes)).collect();
        Ok(Memory { buffers, descriptors, push })
    }
}

/// What a device needs in order to run it.
#[cfg(feature = "validate")]
impl Kernel {
    pub(crate) fn words(&self) -> &[u32] {
        &self.words
    }

    pub(crate) fn reflection(&self) -> (&Reflection, &EntryPoint) {
        (&self.reflection, &self.entry)
    }

    pub(crate) fn subgroup_size(&self) -> u32 {
        self.options.subgroup_size
    }

    pub(crate) fn shared_bytes(&self) -> u64 {
        self.program.shared.iter().map(|variable| u64::from(variable.size)).sum()
    }

    /// The SpecId of each constant that it was given, and the bytes of the value.
    pub(crate) fn specializations(&self) -> Vec<(u32, Vec<u8>)> {
        use crate::passes::SpecKey;
        let (module, mut all) = (&self.module, std::collections::BTreeMap::new());
        let is_given = |spec_id: u32| {
            self.options.spec.iter().any(|spec| match &spec.key {
                SpecKey::Id(given) => *given == spec_id,
                SpecKey::Name(name) => self
                    .reflection
                    .constants
                    .iter()
                    .any(|own| own.spec_id == spec_id && own.name.as_ref() == Some(name)),
            })
        };
        for (id, spec_id) in
            module.input.binary.decorated(::spirv::Decoration::SpecId).filter(|found| is_given(found.1))
        {
            let ty = module.types.scalar(module.input.binary.definition(id).ty());
            if let Some((ty, bits)) = ty.zip(module.constants.bits(module.resolve(id))) {
                all.insert(
                    spec_id,
                    bits.to_le_bytes()[..if ty == Scalar::Bool { 4 } else { ty.size() }].to_vec(),
                );
            }
        }
        all.into_iter().collect()
    }
}
