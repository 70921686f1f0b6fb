//! The header of a `.npy` file.

use std::io::Cursor;

use ndarray_npy::npy::header::{self as npy, ParseHeaderError, ReadHeaderError};

use super::ArrayError;
use crate::number::Scalar;

pub(crate) const MAGIC: &[u8] = b"\x93NUMPY";
/// The most bytes in a header. NumPy itself refuses more than 10,000.
pub(super) const MAX_SIZE: u64 = 1 << 14;

/// What the values in a `.npy` file are.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Header {
    /// The type of each element.
    pub scalar: Scalar,
    /// Whether the file says only that each element is a byte, as for most of ml_dtypes' 8-bit types.
    /// `scalar` is then `u8`.
    pub is_opaque: bool,
    /// The length of each axis. A scalar has none.
    pub shape: Vec<u64>,
    /// Whether the first axis varies fastest, and not the last.
    pub is_fortran: bool,
    /// Whether each element has its most significant byte first.
    pub is_big_endian: bool,
}

impl Header {
    /// Reads it from the first bytes of a file, and leaves the cursor at the values.
    pub(super) fn read(start: &mut Cursor<Vec<u8>>) -> Result<Self, ArrayError> {
        let damaged = |cause: &str| ArrayError::Npy(cause.to_owned());
        let line = first_line(start.get_ref())?;
        let mut rest = line;
        let header = npy::Header::from_reader(&mut rest).map_err(|error| match error {
            ReadHeaderError::Io(_) => damaged("the header is cut short"),
            ReadHeaderError::Parse(ParseHeaderError::DictParse(_)) => damaged("the header is damaged"),
            ReadHeaderError::Parse(error) => damaged(&error.to_string()),
        })?;
        start.set_position((line.len() - rest.len()) as u64);

        let dtype = header.type_descriptor.as_string().map_or("", String::as_str);
        let scalar = scalar_of(dtype).ok_or_else(|| ArrayError::Dtype(header.type_descriptor.to_string()))?;
        let shape = Vec::from_iter(header.shape.iter().map(|&size| size as u64));
        let bytes =
            shape.iter().try_fold(scalar.size() as u64, |bytes, &size| bytes.checked_mul(size.max(1)));
        bytes.ok_or_else(|| damaged("its shape is too large"))?;
        Ok(Self {
            scalar,
            is_opaque: dtype.ends_with("V1"),
            shape,
            is_fortran: header.layout.is_fortran(),
            is_big_endian: dtype.starts_with('>'),
        })
    }

    /// The number of elements.
    pub fn count(&self) -> u64 {
        self.shape.iter().product()
    }
}

/// The part of a file that the parser may see. It allocates whatever length a header claims, and takes
/// exponential time over nested brackets.
fn first_line(start: &[u8]) -> Result<&[u8], ArrayError> {
    const TEXT_START: usize = 10;
    if !start.starts_with(MAGIC) {
        return Err(ArrayError::Npy("it does not start as numpy.save writes".to_owned()));
    }
    if matches!(start[MAGIC.len()..], [2 | 3, _, _, _, third, fourth, ..] if [third, fourth] != [0, 0]) {
        return Err(ArrayError::Npy("the header is too long".to_owned()));
    }
    let text = start.get(TEXT_START..).unwrap_or_default();
    let text = text.split_inclusive(|&byte| byte == b'\n').next().unwrap_or_default();
    // A plain array has only the dictionary and the shape.
    if text.iter().filter(|byte| b"{[(".contains(byte)).count() > 2 {
        return Err(ArrayError::Dtype("structured".to_owned()));
    }
    Ok(&start[..start.len().min(TEXT_START + text.len())])
}

/// A shape as NumPy prints it.
pub(crate) fn tuple(shape: &[u64]) -> String {
    let sizes = Vec::from_iter(shape.iter().map(u64::to_string)).join(", ");
    format!("({sizes}{})", if shape.len() == 1 { "," } else { "" })
}

/// The type that NumPy calls `<f2` or the like.
fn scalar_of(dtype: &str) -> Option<Scalar> {
    let (kind, size) = dtype.trim_start_matches(['<', '>', '|', '=']).split_at_checked(1)?;
    let width = u32::from(size.parse::<u8>().ok()?) * 8;
    match kind {
        "b" => (width == 8).then_some(Scalar::Bool),
        "i" | "u" => Scalar::integer(width, kind == "i"),
        // ml_dtypes' types.
        "V" if width == 16 => Some(Scalar::BF16),
        "V" if width == 8 => Some(Scalar::U8),
        "f" if width == 8 => Some(Scalar::F8E5M2),
        "f" => Scalar::float(width),
        _ => None,
    }
}
