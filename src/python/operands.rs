//! The operands of an opcode, a formula or a function, broadcast against each other.

use numpy::PyUntypedArrayMethods;
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyFloat, PyInt, PyString, PyTuple};

use super::array::{Array, numpy};
use super::keywords::{Keywords, text};
use super::{Object, error, formula_error};
use crate::eval::{Formula, ParsedFormula};
use crate::number::{Type, Value, ValueError};
use crate::run::formula::check_count;
use crate::run::strided::Strided;
use crate::run::{Operand, infer_types};

/// An operand before it has a type.
pub struct Given<'py> {
    /// What messages call it.
    name: String,
    contents: Contents<'py>,
}

enum Contents<'py> {
    /// A Python number or a text, which takes the type that its place needs.
    Value(Python<'py>, String),
    Array(Array<'py>, Vec<u64>),
}

/// The axes of one value.
pub fn axes(ty: Type) -> Vec<usize> {
    Operand::axes(ty).into_iter().map(|length| length as usize).collect()
}

impl<'py> Given<'py> {
    pub fn new(name: &str, value: &Object<'py>) -> PyResult<Self> {
        let (py, name) = (value.py(), format!("`{name}`"));
        // NumPy's `float64` is a subclass of `float`, but has a type of its own.
        let is_value = value.is_exact_instance_of::<PyFloat>()
            || value.is_instance_of::<PyInt>()
            || value.is_instance_of::<PyBool>()
            || value.is_instance_of::<PyString>();
        if is_value {
            return Ok(Self { name, contents: Contents::Value(py, text(value)?) });
        }
        let array = Array::new(value).map_err(|cause| error(format!("{name}: {}", cause.value(py))))?;
        let shape = array.shape();
        Ok(Self { name, contents: Contents::Array(array, shape) })
    }

    pub fn operand(&self) -> Operand<'_> {
        match &self.contents {
            Contents::Value(_, text) => Operand::Value(text),
            Contents::Array(array, shape) => {
                Operand::Array { name: &self.name, scalar: Some(array.scalar), shape: Some(shape) }
            }
        }
    }

    /// An array whose last axes are those of one value.
    fn into_array(self, ty: Type) -> PyResult<Array<'py>> {
        self.operand().check(ty).map_err(error)?;
        let refusal = |cause: &dyn ToString| error(format!("{}: {}", self.name, cause.to_string()));
        match self.contents {
            Contents::Array(array, shape) if shape.ends_with(&Operand::axes(ty)) => Ok(array),
            Contents::Array(_, shape) => {
                Err(refusal(&format!("the shape {shape:?} does not end in {:?}, as {ty} needs", axes(ty))))
            }
            Contents::Value(..) if ty.components() > Type::MAX_COMPONENTS => {
                Err(refusal(&ValueError::TooLong(ty.components())))
            }
            Contents::Value(py, text) => {
                let value = Value::parse(&text, ty).map_err(|cause| refusal(&cause))?;
                let bytes = value.to_le_bytes().map_err(|cause| refusal(&cause))?;
                Array::from_bytes(py, bytes, &axes(ty), ty.scalar())
            }
        }
    }
}

/// One array of results, or a tuple of them, in which `None` leaves one out.
pub fn read_results<'py>(results: &Object<'py>) -> PyResult<Vec<Option<Given<'py>>>> {
    let member = |(index, each): (usize, Object<'py>)| {
        (!each.is_none()).then(|| Given::new(&format!("results[{index}]"), &each)).transpose()
    };
    match results.cast::<PyTuple>() {
        Ok(all) => all.iter().enumerate().map(member).collect(),
        Err(_) => Ok(vec![Some(Given::new("results", results)?)]),
    }
}

/// The positional arguments of a call, and the keywords that are not options.
pub struct Arguments<'py>(Vec<(Option<String>, Object<'py>)>);

impl<'py> Arguments<'py> {
    pub fn new(positional: &Bound<'py, PyTuple>, keywords: Keywords<'py>) -> Self {
        let named = keywords.rest().into_iter().map(|(name, value)| (Some(name), value));
        Self(positional.iter().map(|value| (None, value)).chain(named).collect())
    }

    pub fn iter(&self) -> impl Iterator<Item = (Option<&str>, &Object<'py>)> {
        self.0.iter().map(|(name, value)| (name.as_deref(), value))
    }

    /// Checks an opcode or a formula for them. `ty` and `to` are the options `type` and `to`.
    pub fn for_formula(
        &self,
        text: &str,
        [ty, to]: [Option<Type>; 2],
    ) -> PyResult<(Formula, Vec<Given<'py>>)> {
        let parsed: ParsedFormula = text.parse().map_err(|cause| formula_error(text, &cause))?;
        let arranged = parsed.variables().iter().zip(parsed.arrange(self.iter()).map_err(error)?);
        let given = arranged.map(|(variable, value)| Given::new(&variable.name, value));
        let given = given.collect::<PyResult<Vec<_>>>()?;
        let formula = infer_types(&parsed, &Vec::from_iter(given.iter().map(Given::operand)), ty, to);
        Ok((formula.map_err(|cause| formula_error(text, &cause))?, given))
    }

    /// The same, where the results of a conversion say what it converts to.
    pub fn for_results(
        &self,
        text: &str,
        [ty, to]: [Option<Type>; 2],
        results: &[Option<Given<'py>>],
    ) -> PyResult<(Formula, Vec<Given<'py>>)> {
        match (self.for_formula(text, [ty, to]), results.iter().flatten().next().map(Given::operand)) {
            (Err(cause), Some(Operand::Array { scalar, .. })) if to.is_none() => {
                self.for_formula(text, [ty, scalar.map(Type::from)]).map_err(|_| cause)
            }
            (checked, _) => checked,
        }
    }
}

/// Arrays of values, and the shape to which those broadcast.
pub struct Broadcast<'py> {
    arrays: Vec<(Array<'py>, Type)>,
    pub shape: Vec<usize>,
}

/// The axes of an array that number its values.
fn outer<'a>(array: &'a Array<'_>, ty: Type) -> &'a [usize] {
    &array.inner.shape()[..array.inner.ndim() - axes(ty).len()]
}

impl<'py> Broadcast<'py> {
    pub fn new(py: Python<'py>, operands: impl Iterator<Item = (Given<'py>, Type)>) -> PyResult<Self> {
        let arrays =
            operands.map(|(given, ty)| Ok((given.into_array(ty)?, ty))).collect::<PyResult<Vec<_>>>()?;
        let shapes = Vec::from_iter(arrays.iter().map(|(array, ty)| outer(array, *ty)));
        let longest = shapes.iter().copied().max_by_key(|shape| shape.len()).unwrap_or_default();
        let shape = match shapes.iter().all(|shape| longest.ends_with(shape)) {
            true => longest.to_vec(),
            false => {
                let common = numpy(py, "broadcast_shapes", PyTuple::new(py, shapes)?);
                common.map_err(|cause| error(cause.value(py)))?.extract()?
            }
        };
        let broadcast = Self { arrays, shape };
        check_count(broadcast.count()).map_err(error)?;
        Ok(broadcast)
    }

    pub fn count(&self) -> usize {
        self.shape.iter().product()
    }

    /// The shape of a result.
    pub fn shape_of(&self, ty: Type) -> Vec<usize> {
        [&self.shape[..], &axes(ty)].concat()
    }

    /// Takes on the shape of an array for results, if the operands broadcast to that.
    pub fn stretch_to(&mut self, result: &Array<'py>, ty: Type) -> PyResult<()> {
        let fits = |shape: &&[usize]| {
            let mut lengths = shape.iter().rev();
            self.shape
                .iter()
                .rev()
                .all(|&own| lengths.next().is_some_and(|&length| own == length || own == 1))
        };
        if let Some(shape) = result.inner.shape().strip_suffix(&axes(ty)[..]).filter(fits) {
            self.shape = shape.to_vec();
        }
        check_count(self.count()).map_err(error)
    }

    /// Checks that an array has a value for each case.
    pub fn check_result(&self, name: &str, array: &Array<'py>, ty: Type) -> PyResult<()> {
        let (found, expected) = (array.inner.shape(), self.shape_of(ty));
        match found == expected {
            true => Ok(()),
            false => {
                Err(error(format!("{name} has the shape {found:?}, and the operands give {expected:?}")))
            }
        }
    }

    /// A result in C order, which must have a value for each case.
    pub fn result(&self, given: Given<'py>, ty: Type) -> PyResult<Array<'py>> {
        let (name, array) = (given.name.clone(), given.into_array(ty)?);
        self.check_result(&name, &array, ty)?;
        array.contiguous()
    }

    pub fn arrays(&self) -> impl Iterator<Item = &Array<'py>> {
        self.arrays.iter().map(|entry| &entry.0)
    }

    /// Each component of each array, where it is.
    pub fn columns(&self) -> Vec<Strided<'_>> {
        let mut columns = Vec::new();
        for (array, ty) in &self.arrays {
            let (lengths, (bytes, start)) = (outer(array, *ty), array.memory());
            let (strides, inner) = array.inner.strides().split_at(lengths.len());
            let mut axes = Vec::from_iter(self.shape.iter().map(|&length| (length, 0)));
            for (axis, (&length, &stride)) in axes.iter_mut().rev().zip(lengths.iter().zip(strides).rev()) {
                axis.1 = if length == 1 { 0 } else { stride };
            }
            let steps = [inner.first(), inner.last()].map(|step| step.copied().unwrap_or(0));
            columns.extend(Strided::components(*ty, bytes, start, &axes, steps));
        }
        columns
    }

    /// Each array in C order, with one value or with the whole shape.
    pub fn contiguous(&self) -> PyResult<Vec<Array<'py>>> {
        let whole = |(array, ty): &(Array<'py>, Type)| match outer(array, *ty).iter().product::<usize>() {
            own if own == 1 || own == self.count() => array.contiguous(),
            _ => Array::new(&numpy(array.inner.py(), "broadcast_to", (&array.inner, self.shape_of(*ty)))?)?
                .copy(),
        };
        self.arrays.iter().map(whole).collect()
    }
}

/// One result as it is, and several as a tuple.
pub fn one_or_tuple<'py>(py: Python<'py>, results: Vec<Object<'py>>) -> PyResult<Object<'py>> {
    match <[_; 1]>::try_from(results) {
        Ok([only]) => Ok(only),
        Err(results) => Ok(PyTuple::new(py, results)?.into_any()),
    }
}
