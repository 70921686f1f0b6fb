//! Running compute shaders and their functions.

use pyo3::prelude::*;
use pyo3::types::{PyByteArray, PyBytes, PyDict, PyInt, PyMapping, PyTuple};

use super::array::{Array, numpy};
use super::keywords::{Keywords, items, text, texts};
use super::operands::{Arguments, Broadcast, Given, one_or_tuple};
use super::threads::interruptible;
use super::{Object, error, run_error, words};
use crate::number::Scalar;
use crate::run::{Binding, Buffer, BufferNames, Kernel, Parameter};

/// An array, or `bytes` as one.
pub fn content<'py>(value: &Object<'py>) -> PyResult<Array<'py>> {
    match value.is_instance_of::<PyBytes>() || value.is_instance_of::<PyByteArray>() {
        true => Array::new(&numpy(value.py(), "frombuffer", (value, "u1"))?),
        false => Array::of_records(value).map_or_else(|| Array::new(value), Ok),
    }
}

/// A kernel with all that a dispatch gives it.
pub struct Dispatch<'py> {
    pub kernel: Kernel,
    pub groups: [u32; 3],
    pub push: Vec<u8>,
    /// The key of each buffer, as it was given and as text.
    pub keys: Vec<(Object<'py>, String)>,
    /// Each buffer's bindings and its content, which is a copy if the kernel writes it.
    pub buffers: Vec<(Vec<Binding>, Array<'py>)>,
}

impl<'py> Dispatch<'py> {
    pub fn new(module: &Object<'py>, buffers: &Object<'py>, options: &mut Keywords<'py>) -> PyResult<Self> {
        let (py, words, how) = (module.py(), words(module)?, options.run_options()?);
        let kernel = py.detach(|| Kernel::new(&words, &how)).map_err(run_error)?;
        let (keys, values): (Vec<_>, Vec<_>) = items(buffers)?.into_iter().unzip();
        let keys =
            keys.into_iter().map(|key| Ok((key.clone(), text(&key)?))).collect::<PyResult<Vec<_>>>()?;
        let names = BufferNames::new(&kernel, keys.iter().map(|key| &*key.1)).map_err(run_error)?;
        let buffer = |(index, value): (usize, &Object<'py>)| {
            let bindings = names.bindings(index);
            let array = if value.is_instance_of::<PyInt>() {
                let size = value.extract::<u32>()? as usize;
                let declared = bindings.first().and_then(|&binding| kernel.scalar(binding));
                let scalar = declared.filter(|ty| size.is_multiple_of(ty.size())).unwrap_or(Scalar::U8);
                Array::allocate(py, "zeros", &[size / scalar.size()], scalar)?
            } else {
                let given = content(value)?;
                if kernel.writes(bindings) || !given.is_writable() {
                    given.copy()?
                } else {
                    given.contiguous()?
                }
            };
            Ok((bindings.to_vec(), array))
        };
        let buffers = values.iter().enumerate().map(buffer).collect::<PyResult<_>>()?;
        let push = match options.object("push") {
            Some(push) if !push.is_instance_of::<PyMapping>() => {
                content(&push)?.contiguous()?.memory().0.to_vec()
            }
            members => {
                let members = texts(members.as_ref())?;
                let members = Vec::from_iter(members.iter().map(|(name, value)| (&**name, &**value)));
                names.push_constants(&[], &members).map_err(run_error)?
            }
        };
        Ok(Self { groups: options.coordinates("groups", 1)?.unwrap_or([1; 3]), kernel, push, keys, buffers })
    }

    /// Calls `work` with the kernel, the groups, the push constants and the buffers.
    pub fn with_buffers<T>(
        &mut self,
        work: impl FnOnce(&Kernel, [u32; 3], &[u8], &mut [Buffer<'_>]) -> T,
    ) -> T {
        let buffers = self.buffers.iter_mut().map(|(bindings, array)| {
            // SAFETY: the array is writable and in C order, and it is new unless the kernel only reads it.
            Buffer { bindings: bindings.clone(), ty: Some(array.scalar), bytes: unsafe { array.bytes_mut() } }
        });
        work(&self.kernel, self.groups, &self.push, &mut Vec::from_iter(buffers))
    }
}

/// Runs a compute shader, bit for bit, and gives each buffer as it is afterwards, under its key.
///
/// `buffers` maps a binding to an array, to bytes, or to a number of zero bytes. The arrays are not changed. The
/// options are `push`, `groups`, `spec`, `entry`, `subgroup_size`, `round`, `denorm`, `relaxed`, `max_steps` and
/// `trace`. A finding raises `UndefinedBehaviour`.
#[pyfunction]
#[pyo3(signature = (module, /, buffers, **options))]
pub fn run<'py>(
    module: &Object<'py>,
    buffers: &Object<'py>,
    options: Option<&Bound<'py, PyDict>>,
) -> PyResult<Bound<'py, PyDict>> {
    let (py, mut options) = (module.py(), Keywords::new(options));
    let mut dispatch = Dispatch::new(module, buffers, &mut options)?;
    options.finish()?;
    let outcome = dispatch.with_buffers(|kernel, groups, push, buffers| {
        interruptible(py, |watcher| kernel.dispatch(groups, push, buffers, watcher))
    });
    outcome?.map_err(run_error)?;
    let results = PyDict::new(py);
    for ((key, _), (_, array)) in dispatch.keys.into_iter().zip(dispatch.buffers) {
        results.set_item(key, array.inner)?;
    }
    Ok(results)
}

/// A function of a shader, by its debug name or as "%ID", to call on arrays.
///
/// The options are `spec`, `entry`, `round`, `denorm`, `relaxed`, `max_steps` and `trace`. A call broadcasts its
/// operands, and gives the result and then each parameter that the function writes.
#[pyclass(frozen, module = "floatfold")]
pub(super) struct Function {
    pub inner: crate::run::Function,
    pub name: String,
    pub words: Vec<u32>,
    pub options: crate::run::Options,
}

impl Function {
    /// The operands, and for each parameter whether it has one. With `needed`, exactly those parameters have.
    pub fn operands<'py>(
        &self,
        py: Python<'py>,
        arguments: &Arguments<'py>,
        needed: Option<&[usize]>,
    ) -> PyResult<(Broadcast<'py>, Vec<bool>)> {
        let arranged = self.inner.arrange(&self.name, arguments.iter()).map_err(run_error)?;
        let present = Vec::from_iter((0..arranged.len()).filter(|&index| arranged[index].is_some()));
        let given = needed.unwrap_or(&present).iter().map(|&index| {
            let Parameter { name, ty, .. } = &self.inner.parameters()[index];
            let value = arranged[index].ok_or_else(|| error(format!("`{name}` has no operand")))?;
            Ok((Given::new(name, value)?, *ty))
        });
        let operands = Broadcast::new(py, given.collect::<PyResult<Vec<_>>>()?.into_iter())?;
        Ok((operands, arranged.iter().map(Option::is_some).collect()))
    }
}

/// The bytes for each parameter that has an operand.
fn by_parameter<'a>(arrays: &'a [Array<'_>], has_operand: &[bool]) -> Vec<Option<&'a [u8]>> {
    let mut bytes = arrays.iter().map(|array| array.memory().0);
    has_operand.iter().map(|&has| has.then(|| bytes.next()).flatten()).collect()
}

#[pymethods]
impl Function {
    #[new]
    #[pyo3(signature = (module, name, /, **options))]
    fn new(module: &Object<'_>, name: String, options: Option<&Bound<'_, PyDict>>) -> PyResult<Self> {
        let (words, mut options) = (words(module)?, Keywords::new(options));
        let how = options.run_options()?;
        options.finish()?;
        let inner =
            module.py().detach(|| crate::run::Function::new(&words, &name, &how)).map_err(run_error)?;
        Ok(Self { inner, name, words, options: how })
    }

    #[pyo3(signature = (*operands, **named))]
    fn __call__<'py>(
        &self,
        operands: &Bound<'py, PyTuple>,
        named: Option<&Bound<'py, PyDict>>,
    ) -> PyResult<Object<'py>> {
        let (py, parameters) = (operands.py(), self.inner.parameters());
        let (operands, has_operand) =
            self.operands(py, &Arguments::new(operands, Keywords::new(named)), None)?;
        let arrays = operands.contiguous()?;
        let bytes = by_parameter(&arrays, &has_operand);
        let written = Vec::from_iter((0..parameters.len()).filter(|&index| parameters[index].is_written));
        let results =
            interruptible(py, |watcher| self.inner.map(&bytes, &written, watcher))?.map_err(run_error)?;
        let types = parameters.iter().map(|parameter| parameter.is_written.then_some(parameter.ty));
        let kept = [self.inner.result()].into_iter().chain(types).zip(results);
        let results = kept.filter_map(|(ty, bytes)| {
            ty.map(|ty| Array::from_bytes(py, bytes, &operands.shape_of(ty), ty.scalar())?.into_result())
        });
        one_or_tuple(py, results.collect::<PyResult<_>>()?)
    }

    fn __repr__(&self) -> String {
        format!("<floatfold.Function {}>", self.inner.describe(&self.name))
    }
}
