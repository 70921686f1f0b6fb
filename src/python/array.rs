//! NumPy's arrays, with their memory as bytes.

use numpy::npyffi::{_PyArray_GET_ITEM_DATA, NPY_ARRAY_WRITEABLE};
use numpy::{PyArray1, PyArrayDescr, PyArrayDescrMethods, PyUntypedArray, PyUntypedArrayMethods};
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::PyTuple;

use super::{Object, error};
use crate::number::Scalar;

/// The types that NumPy lacks, by their names in ml_dtypes.
const ML_DTYPES: [&str; 7] = [
    "bfloat16",
    "float8_e4m3fn",
    "float8_e5m2",
    "float6_e2m3fn",
    "float6_e3m2fn",
    "float4_e2m1fn",
    "float8_e8m0fnu",
];

/// Calls a function of NumPy's.
pub fn numpy<'py>(
    py: Python<'py>,
    name: &str,
    arguments: impl pyo3::call::PyCallArgs<'py>,
) -> PyResult<Object<'py>> {
    static NUMPY: PyOnceLock<Py<PyModule>> = PyOnceLock::new();
    NUMPY
        .get_or_try_init(py, || py.import("numpy").map(Bound::unbind))?
        .bind(py)
        .call_method1(name, arguments)
}

pub fn scalar_of(dtype: &Bound<'_, PyArrayDescr>) -> PyResult<Scalar> {
    let width = 8 * dtype.itemsize() as u32;
    let scalar = match dtype.kind() {
        // The numbers of NumPy's own types end here.
        _ if dtype.num() >= 256 => dtype.typeobj().name()?.to_cow()?.parse().ok(),
        b'b' => Some(Scalar::Bool),
        b'f' => Scalar::float(width),
        kind @ (b'i' | b'u') => Scalar::integer(width, kind == b'i'),
        _ => None,
    };
    scalar.ok_or_else(|| error(format!("no SPIR-V type is the same as the dtype {dtype}")))
}

/// `mxint8` has no dtype, and goes as its bits.
pub fn dtype_of(py: Python<'_>, scalar: Scalar) -> PyResult<&Bound<'_, PyArrayDescr>> {
    static DTYPES: [PyOnceLock<Py<PyArrayDescr>>; Scalar::ALL.len()] = [const { PyOnceLock::new() }; _];
    let new = || match ML_DTYPES.into_iter().find(|name| name.parse() == Ok(scalar)) {
        Some(name) => PyArrayDescr::new(py, py.import("ml_dtypes")?.getattr(name)?),
        None if scalar == Scalar::Bool => PyArrayDescr::new(py, "?"),
        None if scalar.is_ieee() => PyArrayDescr::new(py, format!("f{}", scalar.size())),
        None if scalar.is_integer() && !scalar.is_signed() => {
            PyArrayDescr::new(py, format!("u{}", scalar.size()))
        }
        None => PyArrayDescr::new(py, format!("i{}", scalar.size())),
    };
    Ok(DTYPES[scalar as usize].get_or_try_init(py, || new().map(Bound::unbind))?.bind(py))
}

/// An array in the host's byte order. As in NumPy, other threads must leave it alone during a call.
#[derive(Clone)]
pub struct Array<'py> {
    pub inner: Bound<'py, PyUntypedArray>,
    pub scalar: Scalar,
}

impl<'py> Array<'py> {
    /// What `numpy.asarray` makes of a value.
    pub fn new(value: &Object<'py>) -> PyResult<Self> {
        let mut inner = match value.cast_exact::<PyUntypedArray>() {
            Ok(array) => array.clone(),
            Err(_) if Self::is_masked(value)? => {
                return Err(error("it is a masked array; fill or compress it first"));
            }
            Err(_) => numpy(value.py(), "asarray", (value,))?.cast_into()?,
        };
        let scalar = scalar_of(&inner.dtype())?;
        if inner.dtype().is_native_byteorder() == Some(false) {
            inner = inner.call_method1("astype", (dtype_of(value.py(), scalar)?,))?.cast_into()?;
        }
        Ok(Self { inner, scalar })
    }

    /// Asks without importing `numpy.ma`.
    pub fn is_masked(value: &Object<'_>) -> PyResult<bool> {
        Ok(!value.is_exact_instance_of::<PyUntypedArray>() && value.hasattr("filled")?)
    }

    /// A structured array, which stands for its bytes.
    pub fn of_records(value: &Object<'py>) -> Option<Self> {
        let inner = value.cast::<PyUntypedArray>().ok()?.clone();
        (inner.dtype().has_fields() && !inner.dtype().has_object())
            .then_some(Self { inner, scalar: Scalar::U8 })
    }

    /// A new array in C order, from NumPy's `empty` or `zeros`.
    pub fn allocate(py: Python<'py>, function: &str, shape: &[usize], scalar: Scalar) -> PyResult<Self> {
        let inner = numpy(py, function, (PyTuple::new(py, shape)?, dtype_of(py, scalar)?))?.cast_into()?;
        Ok(Self { inner, scalar })
    }

    /// Takes the bytes over without copying them.
    pub fn from_bytes(py: Python<'py>, bytes: Vec<u8>, shape: &[usize], scalar: Scalar) -> PyResult<Self> {
        let flat = PyArray1::from_vec(py, bytes).call_method1("view", (dtype_of(py, scalar)?,))?;
        Ok(Self { inner: flat.call_method1("reshape", (PyTuple::new(py, shape)?,))?.cast_into()?, scalar })
    }

    pub fn shape(&self) -> Vec<u64> {
        self.inner.shape().iter().map(|&length| length as u64).collect()
    }

    /// A copy in C order.
    pub fn copy(&self) -> PyResult<Self> {
        // NumPy would leave out the padding between a record's fields.
        let dtype = self.inner.dtype();
        let opaque = self.inner.call_method1("view", (format!("V{}", dtype.itemsize()),))?;
        Ok(Self {
            inner: opaque.call_method0("copy")?.call_method1("view", (dtype,))?.cast_into()?,
            scalar: self.scalar,
        })
    }

    /// Itself if it is in C order, and otherwise a copy.
    pub fn contiguous(&self) -> PyResult<Self> {
        if self.inner.is_c_contiguous() { Ok(self.clone()) } else { self.copy() }
    }

    pub fn is_writable(&self) -> bool {
        // SAFETY: the pointer is that of a live array.
        unsafe { (*_PyArray_GET_ITEM_DATA(self.inner.as_array_ptr())).flags & NPY_ARRAY_WRITEABLE != 0 }
    }

    /// The memory from its lowest element to its highest, and the offset of the first.
    fn extent(&self) -> (*mut [u8], usize) {
        if self.inner.is_empty() {
            return (&mut [], 0);
        }
        let axes = self.inner.shape().iter().zip(self.inner.strides());
        let spans = axes.map(|(&length, &stride)| (length as isize - 1) * stride);
        let before: usize = spans.clone().map(|span| span.min(0).unsigned_abs()).sum();
        let size = spans.map(isize::unsigned_abs).sum::<usize>() + self.inner.dtype().itemsize();
        // SAFETY: the pointer is that of a live array.
        let first = unsafe { (*_PyArray_GET_ITEM_DATA(self.inner.as_array_ptr())).data }.cast::<u8>();
        (std::ptr::slice_from_raw_parts_mut(first.wrapping_sub(before), size), before)
    }

    /// The memory that has its elements, and the offset of the first.
    pub fn memory(&self) -> (&[u8], usize) {
        let (bytes, start) = self.extent();
        // SAFETY: an array's elements lie within one allocation, which lives as long as it does.
        (unsafe { &*bytes }, start)
    }

    /// Whether the two stretches of memory meet, as `numpy.may_share_memory` says.
    pub fn may_overlap(&self, other: &Self) -> bool {
        let [own, other] = [self, other].map(|array| array.memory().0.as_ptr_range());
        own.start < other.end && other.start < own.end
    }

    /// The elements of an array in C order.
    ///
    /// # Safety
    /// It is writable, and nothing else reads what is written through the slice while that lives.
    pub unsafe fn bytes_mut(&mut self) -> &mut [u8] {
        // SAFETY: as in `memory`, and the caller vouches for the rest.
        unsafe { &mut *self.extent().0 }
    }

    /// The array, or its only element if it has no axes, as a ufunc gives it.
    pub fn into_result(self) -> PyResult<Object<'py>> {
        if self.inner.ndim() == 0 { self.inner.get_item(()) } else { Ok(self.inner.into_any()) }
    }
}
