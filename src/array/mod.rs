//! Arrays in files: NumPy's `.npy` and `.npz`, and raw little-endian values.
//!
//! Nothing here knows an opcode. `docs/check.md` describes the formats and how shapes are paired.

mod file;
pub(crate) mod header;
pub(crate) mod layout;
pub(crate) mod reader;
mod tensor;

use std::io::{self, Chain, Cursor, Read};

pub use file::ArrayFile;
pub use header::Header;
pub use tensor::Tensor;

use crate::number::{Scalar, Type};

/// An array that cannot be read.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message says what its variant and fields mean")]
pub enum ArrayError {
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error("it is not a .npy file that can be read: {0}")]
    Npy(String),
    #[error("it is not an .npz archive that can be read: {0}")]
    Npz(String),
    #[error("name one of its arrays ({}) after a colon, as in data.npz:x", .0.join(", "))]
    Member(Vec<String>),
    #[error(
        "its dtype is {0}, but only booleans, integers, and floats of up to 64 bits can be read, \
         with one array for each operand"
    )]
    Dtype(String),
    #[error("its header promises {promised} bytes of values, but it has {found}")]
    Truncated { promised: u64, found: u64 },
    #[error("it goes on after the {0} bytes of values that its header promises; save one array in a file")]
    TrailingBytes(u64),
    #[error("it ends in the middle of a value of type {0}")]
    PartialValue(Type),
    #[error(
        "it must be held in memory to be broadcast or reordered, but is past the limit of {} bytes for that; \
         save it in C order and with the results' shape",
        reader::MAX_LOADED
    )]
    TooLarge,
    #[error("it is past the limit of {} bytes for an array in memory", reader::MAX_LOADED)]
    PastLimit,
}

/// An array whose header has been read, and whose values have not.
pub struct Array<'a> {
    name: String,
    header: Option<Header>,
    file_size: Option<u64>,
    values: Chain<Cursor<Vec<u8>>, Box<dyn Read + 'a>>,
}

impl std::fmt::Debug for Array<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Array")
            .field("name", &self.name)
            .field("header", &self.header)
            .finish_non_exhaustive()
    }
}

impl<'a> Array<'a> {
    /// Reads the header, if `source` is a `.npy` file. Anything else is raw, unless `name` ends in `.npy`.
    ///
    /// # Errors
    /// If it cannot be read, or has a header that is damaged or describes other kinds of values.
    pub fn new(name: impl Into<String>, mut source: impl Read + 'a) -> Result<Self, ArrayError> {
        let (name, mut start) = (name.into(), Vec::new());
        source.by_ref().take(header::MAX_SIZE).read_to_end(&mut start)?;
        let mut start = Cursor::new(start);
        let is_npy = start.get_ref().starts_with(header::MAGIC) || name.to_lowercase().ends_with(".npy");
        let header = is_npy.then(|| Header::read(&mut start)).transpose()?;
        Ok(Self { name, header, file_size: None, values: start.chain(Box::new(source)) })
    }

    /// The number in a text, as `numpy.save` would store it: an `i64` or `f64` without axes.
    pub fn number(text: &str) -> Option<Self> {
        let whole = text.parse::<i64>().ok().filter(|&whole| whole != 0 || !text.starts_with('-'));
        let (scalar, bytes) = match whole {
            Some(whole) => (Scalar::I64, whole.to_le_bytes()),
            None => (Scalar::F64, text.parse::<f64>().ok()?.to_le_bytes()),
        };
        let header = Some(Header {
            scalar,
            is_opaque: false,
            shape: Vec::new(),
            is_fortran: false,
            is_big_endian: false,
        });
        let values = Cursor::new(bytes.to_vec()).chain(Box::new(io::empty()) as _);
        Some(Self { name: text.to_owned(), header, file_size: None, values })
    }

    /// Its name in messages.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Its type and shape, unless it is raw.
    pub fn header(&self) -> Option<&Header> {
        self.header.as_ref()
    }

    /// The number of bytes in a raw array, unless it is a stream.
    pub(crate) fn raw_size(&self) -> Option<u64> {
        self.file_size.filter(|_| self.header.is_none())
    }

    /// The first bytes of the file.
    pub(crate) fn start(&self) -> &[u8] {
        self.values.get_ref().0.get_ref()
    }
}
