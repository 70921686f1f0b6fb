//! Arrays that are held in memory: loading, broadcasting and saving them.

use std::io::{self, Cursor, Read};

use super::layout::{self, View};
use super::reader::{MAX_LOADED, Reader};
use super::{Array, ArrayError, Header, header};
use crate::number::{Scalar, Type};

/// All the values of an array: little-endian, with the last axis varying fastest.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Tensor {
    /// The type of each element, unless the file does not say.
    pub scalar: Option<Scalar>,
    /// The length of each axis, unless the file is raw.
    pub shape: Option<Vec<u64>>,
    /// The elements.
    pub bytes: Vec<u8>,
}

impl Array<'_> {
    /// Reads all of it.
    ///
    /// # Errors
    /// If it cannot be read, has more or fewer values than its header says, or is past 4 GiB.
    pub fn load(self) -> Result<Tensor, ArrayError> {
        let header = self.header.clone();
        let scalar = header.as_ref().map_or(Scalar::U8, |header| header.scalar);
        let count = header.as_ref().map(Header::count).or(self.raw_size());
        if count.is_some_and(|count| count * scalar.size() as u64 > MAX_LOADED) {
            return Err(ArrayError::PastLimit);
        }
        let view =
            header.as_ref().filter(|_| count != Some(0)).and_then(|header| View::new(header, scalar.into()));
        let mut bytes = Vec::with_capacity(self.file_size.unwrap_or(0).min(MAX_LOADED) as usize);
        let wanted = header.as_ref().map_or(MAX_LOADED, Header::count) + 1;
        Reader::new(self, scalar.into(), view.map(|view| view.route(false)))?
            .read(wanted as usize, &mut bytes)?;
        if bytes.len() as u64 > MAX_LOADED {
            return Err(ArrayError::PastLimit);
        }
        let scalar = header.as_ref().filter(|header| !header.is_opaque).map(|header| header.scalar);
        Ok(Tensor { scalar, shape: header.map(|header| header.shape), bytes })
    }
}

impl Tensor {
    /// Its header, if its elements are of this type.
    fn header(&self, scalar: Scalar) -> Header {
        let shape = self.shape.clone().unwrap_or_else(|| vec![(self.bytes.len() / scalar.size()) as u64]);
        Header { scalar, is_opaque: false, shape, is_fortran: false, is_big_endian: false }
    }

    /// The bytes of a `.npy` file. Elements of no known type are `uint8`, and formats that NumPy lacks are void, for
    /// `view` to turn into one of ml_dtypes.
    pub fn into_npy(mut self) -> Vec<u8> {
        let Header { scalar, shape, .. } = self.header(self.scalar.unwrap_or(Scalar::U8));
        let kind = match scalar {
            Scalar::Bool => 'b',
            _ if scalar.is_ieee() => 'f',
            _ if scalar.is_float() => 'V',
            _ if scalar.is_signed() => 'i',
            _ => 'u',
        };
        let order = if scalar.size() == 1 || kind == 'V' { '|' } else { '<' };
        let (size, shape) = (scalar.size(), header::tuple(&shape));
        let text = format!("{{'descr': '{order}{kind}{size}', 'fortran_order': False, 'shape': {shape}, }}");
        // Version 1.0 has two bytes for the length, and the values start at a multiple of 64.
        let before = header::MAGIC.len() + 4;
        let length = (before + text.len() + 1).next_multiple_of(64) - before;
        let text = format!("{text:<0$}\n", length - 1);
        self.bytes
            .splice(..0, [header::MAGIC, &[1, 0], &(length as u16).to_le_bytes(), text.as_bytes()].concat());
        self.bytes
    }

    /// The shape that NumPy broadcasts arrays of values to, if they fit their types and each other. A vector is the
    /// last axis and a matrix the last two. A raw array fits any shape that has as many values.
    pub fn common_shape<'a>(operands: impl IntoIterator<Item = (&'a Self, Type)>) -> Option<Vec<u64>> {
        let view = |(tensor, ty): (&Self, Type)| {
            let view = View::new(&tensor.header(ty.scalar()), ty)?;
            tensor.bytes.len().is_multiple_of(ty.scalar().size()).then_some((view, tensor.shape.is_some()))
        };
        let views = operands.into_iter().map(view).collect::<Option<Vec<_>>>()?;
        let count = |view: &View| view.shape().iter().product::<u64>();
        let has_axes = views.iter().any(|(view, is_shaped)| *is_shaped && count(view) != 1);
        let (shaped, flat): (Vec<_>, Vec<_>) = views.iter().partition(|view| view.1 || !has_axes);
        let shape = layout::broadcast_shape(shaped.iter().map(|view| &view.0))?;
        let fits = shaped.iter().all(|view| view.0.broadcast(&shape).is_some())
            && flat.iter().all(|view| [1, shape.iter().product()].contains(&count(&view.0)));
        fits.then_some(shape)
    }

    /// The bytes of its values for each case of a [common shape](Self::common_shape), or of its only value.
    ///
    /// # Errors
    /// If those would be past 4 GiB.
    pub fn broadcast(self, ty: Type, shape: &[u64]) -> Result<Vec<u8>, ArrayError> {
        let (header, size) = (self.header(ty.scalar()), (ty.components() * ty.scalar().size()) as u64);
        let count = shape.iter().product::<u64>();
        let total =
            count.checked_mul(size).filter(|&total| total <= MAX_LOADED).ok_or(ArrayError::PastLimit)?;
        if count == 0 {
            return Ok(Vec::new());
        }
        let view = View::new(&header, ty).and_then(|view| view.repeated(shape));
        let Some(view) = view.filter(|_| ![size, total].contains(&(self.bytes.len() as u64))) else {
            return Ok(self.bytes);
        };
        let values = Cursor::new(self.bytes).chain(Box::new(io::empty()) as _);
        let (array, mut bytes) =
            (Array { name: String::new(), header: Some(header), file_size: None, values }, Vec::new());
        Reader::new(array, ty, Some(view.route(false)))?.read(count as usize, &mut bytes)?;
        Ok(bytes)
    }
}
