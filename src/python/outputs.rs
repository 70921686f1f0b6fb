//! The arrays that take the results of `evaluate`: new ones, or those of `out`.

use numpy::{PyArrayDescrMethods, PyUntypedArray, PyUntypedArrayMethods};
use pyo3::prelude::*;
use pyo3::types::PyTuple;

use super::array::{Array, dtype_of, numpy};
use super::operands::Broadcast;
use super::{Object, error};
use crate::number::{Scalar, Type};
use crate::run::formula::Output;

/// Checks `out`, and broadcasts the operands to its shape as a ufunc does. Gives the array for each result, if any.
pub fn read_out<'py>(
    out: Option<&Object<'py>>,
    types: &[Type],
    operands: &mut Broadcast<'py>,
) -> PyResult<Vec<Option<Array<'py>>>> {
    let Some(out) = out else { return Ok(vec![None; types.len()]) };
    let given = out.cast::<PyTuple>().map_or_else(|_| vec![out.clone()], |all| all.iter().collect());
    if given.len() != types.len() {
        return Err(error(format!("there are {} result(s), and `out` has {}", types.len(), given.len())));
    }
    let mut arrays: Vec<Option<Array<'py>>> = Vec::new();
    for (index, (value, &ty)) in given.iter().zip(types).enumerate() {
        let name = if types.len() == 1 { "`out`".to_owned() } else { format!("`out[{index}]`") };
        let array = (!value.is_none()).then(|| destination(&name, value, ty.scalar())).transpose()?;
        if let Some(array) = &array {
            if arrays.iter().all(Option::is_none) {
                operands.stretch_to(array, ty)?;
            }
            operands.check_result(&name, array, ty)?;
            for other in arrays.iter().flatten() {
                if numpy(out.py(), "shares_memory", (&array.inner, &other.inner))?.is_truthy()? {
                    return Err(error(format!("{name} overlaps the array for another result")));
                }
            }
        }
        arrays.push(array);
    }
    Ok(arrays)
}

/// The array itself, since a converted copy would take the results away with it.
fn destination<'py>(name: &str, value: &Object<'py>, scalar: Scalar) -> PyResult<Array<'py>> {
    let inner = value.cast::<PyUntypedArray>().map_err(|_| error(format!("{name} is not a NumPy array")))?;
    let (array, dtype) = (Array { inner: inner.clone(), scalar }, dtype_of(value.py(), scalar)?);
    let cause = if Array::is_masked(value)? {
        "is a masked array; give its `data`".to_owned()
    } else if !inner.dtype().is_equiv_to(dtype) {
        format!("has the dtype {}, and the result has {dtype}", inner.dtype())
    } else if !array.is_writable() {
        "is read-only".to_owned()
    } else {
        return Ok(array);
    };
    Err(error(format!("{name} {cause}")))
}

/// One result while it is computed.
pub struct Pending<'py> {
    /// It is writable and in C order, and overlaps no operand and no other result.
    values: Array<'py>,
    mask: Option<Array<'py>>,
    out: Option<Array<'py>>,
}

impl<'py> Pending<'py> {
    /// `out` comes from [`read_out`]. If the evaluation `may_fail`, it is not written before [`Self::finish`].
    pub fn new(
        py: Python<'py>,
        (ty, out): (Type, Option<Array<'py>>),
        operands: &Broadcast<'py>,
        is_masked: bool,
        may_fail: bool,
    ) -> PyResult<Self> {
        let allocate = |function, scalar| Array::allocate(py, function, &operands.shape_of(ty), scalar);
        let is_apart = |out| !operands.arrays().any(|operand| operand.may_overlap(out));
        let values = match &out {
            Some(out) if !may_fail && out.inner.is_c_contiguous() && is_apart(out) => out.clone(),
            _ => allocate("empty", ty.scalar())?,
        };
        Ok(Self { values, mask: is_masked.then(|| allocate("zeros", Scalar::Bool)).transpose()?, out })
    }

    pub fn output(&mut self) -> Output<'_> {
        // SAFETY: the mask is new, and `values` is new or has been checked for all that its comment says.
        unsafe {
            Output {
                bytes: self.values.bytes_mut(),
                undefined: self.mask.as_mut().map(|mask| mask.bytes_mut()),
            }
        }
    }

    /// What the call gives for it.
    pub fn finish(self) -> PyResult<Object<'py>> {
        let Self { values, mask, out } = self;
        let py = values.inner.py();
        if let Some(out) = out.as_ref().filter(|out| !out.inner.is(&values.inner)) {
            numpy(py, "copyto", (&out.inner, &values.inner))?;
        }
        match (mask, out) {
            (Some(mask), out) => {
                py.import("numpy.ma")?.call_method1("MaskedArray", (out.unwrap_or(values).inner, mask.inner))
            }
            (None, Some(out)) => Ok(out.inner.into_any()),
            (None, None) => values.into_result(),
        }
    }
}
