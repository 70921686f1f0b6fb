//! The header of a NumPy `.npy` file, versions 1 to 3.

use std::io::Read;

use super::Cause;
use super::lines::MAX_LINE;
use crate::number::Scalar;

pub const MAGIC: &[u8] = b"\x93NUMPY";

/// What the values after a header are.
pub struct Header {
    pub scalar: Scalar,
    pub is_big_endian: bool,
    pub shape: Vec<u64>,
    /// The size of all the values.
    pub bytes: u64,
}

impl Header {
    /// Reads what follows the [`MAGIC`].
    pub fn read(source: &mut impl Read) -> Result<Self, Cause> {
        let mut take = |count: usize| {
            let mut bytes = vec![0; count];
            source.read_exact(&mut bytes).map(|()| bytes).map_err(|_| Cause::Npy("the header is cut short"))
        };
        let length = match take(2)?[0] {
            1 => take(2)?,
            2 | 3 => take(4)?,
            _ => return Err(Cause::Npy("its version is not 1, 2 or 3")),
        };
        let length = length.iter().rev().fold(0, |length, &byte| length << 8 | usize::from(byte));
        if length > MAX_LINE {
            return Err(Cause::Npy("the header is too long"));
        }
        Self::parse(&String::from_utf8_lossy(&take(length)?).replace('"', "'").replace(' ', ""))
    }

    /// Reads `{'descr':'<f2','fortran_order':False,'shape':(8,3),}`.
    fn parse(text: &str) -> Result<Self, Cause> {
        let entry = |start: &str, end: char| Some(text.split_once(start)?.1.split_once(end)?.0);
        let descr = entry("'descr':'", '\'').unwrap_or_default();
        let scalar = descr.get(1..).and_then(|name| {
            let width = name.get(1..)?.parse::<u32>().ok()?.checked_mul(8)?;
            match name.as_bytes()[0] {
                b'f' => Scalar::float(width),
                kind @ (b'i' | b'u') => Scalar::integer(width, kind == b'i'),
                kind => (kind == b'b' && width == 8).then_some(Scalar::Bool),
            }
        });
        let scalar = scalar
            .ok_or(Cause::Npy("its values are not truths, integers, or floats of 16, 32 or 64 bits"))?;
        let sizes =
            entry("'shape':(", ')').map(|sizes| sizes.split_terminator(',').map(|size| size.parse().ok()));
        let shape: Vec<u64> = sizes.and_then(Iterator::collect).ok_or(Cause::Npy("it has no shape"))?;
        if text.contains("'fortran_order':True") && shape.iter().filter(|&&size| size > 1).count() > 1 {
            return Err(Cause::Npy("it is in Fortran order; save numpy.ascontiguousarray of it"));
        }
        let bytes = shape.iter().try_fold(scalar.size() as u64, |bytes, &size| bytes.checked_mul(size));
        Ok(Self {
            scalar,
            is_big_endian: descr.starts_with('>'),
            bytes: bytes.ok_or(Cause::Npy("its shape is too large"))?,
            shape,
        })
    }
}
