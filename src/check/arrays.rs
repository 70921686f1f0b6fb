//! One array for each operand and result: NumPy's `.npy`, or raw little-endian values.

use std::io::{Chain, Cursor, Read};

use super::group::Group;
use super::npy::{Header, MAGIC};
use super::{Cause, FileError, Options, choose_signature};
use crate::check::lanes::Lanes;
use crate::eval::{Op, Signature};
use crate::number::{Scalar, Type};
use crate::report::Entry;

/// The cases that are read at a time.
const BLOCK: usize = 1 << 14;

/// The values of one operand or result.
pub struct Array<R> {
    name: String,
    header: Option<Header>,
    source: Chain<Cursor<Vec<u8>>, R>,
    /// The latest block, and the number of bytes up to its end.
    block: Vec<u8>,
    position: u64,
}

impl<R> std::fmt::Debug for Array<R> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Array")
            .field("name", &self.name)
            .field("position", &self.position)
            .finish_non_exhaustive()
    }
}

impl<R: Read> Array<R> {
    /// Reads the header, if `source` is a `.npy` file. Errors call it `name`.
    ///
    /// # Errors
    /// If it cannot be read, or has a header that is damaged or describes other kinds of values.
    pub fn new(name: impl Into<String>, mut source: R) -> Result<Self, FileError> {
        let (name, mut start) = (name.into(), Vec::new());
        let mut open = || {
            source.by_ref().take(MAGIC.len() as u64).read_to_end(&mut start)?;
            match start == MAGIC {
                true => Header::read(&mut source).map(Some),
                false if name.ends_with(".npy") || name.ends_with(".npz") => {
                    Err(Cause::Npy("it does not start as numpy.save writes"))
                }
                false => Ok(None),
            }
        };
        let header = open().map_err(|cause| cause.at(&name))?;
        start.truncate(if header.is_some() { 0 } else { MAGIC.len() });
        Ok(Self { name, header, source: Cursor::new(start).chain(source), block: Vec::new(), position: 0 })
    }

    /// Its own type. The axes after the first are a vector or matrix, if `op` needs one.
    fn own_type(&self, op: Op) -> Option<Type> {
        let Header { scalar, shape, .. } = self.header.as_ref()?;
        let shaped = match shape[..] {
            _ if op.is_componentwise() => None,
            [_, rows] => Type::new(*scalar, rows as usize, 1),
            [_, columns, rows] => Type::new(*scalar, rows as usize, columns as usize),
            _ => None,
        };
        Some(shaped.unwrap_or((*scalar).into()))
    }

    /// Whether it may hold values of a type. Unsigned integers may be the bits of anything as wide.
    fn check_type(&self, ty: Type, as_bits: bool) -> Result<(), Cause> {
        let Some(Header { scalar: found, shape, .. }) = &self.header else { return Ok(()) };
        let (found, wanted) = (*found, ty.scalar());
        let is_bits =
            as_bits && found == found.signless() && found.is_integer() && found.size() == wanted.size();
        if found.signless() != wanted.signless() && !is_bits {
            return Err(Cause::ArrayType { found, wanted });
        }
        let axes = [ty.columns() as u64, ty.rows() as u64];
        let is_flat =
            ty.components() == 1 || shape.len() == 1 || shape.last() == Some(&(ty.components() as u64));
        if is_flat || shape.ends_with(&axes) {
            Ok(())
        } else {
            Err(Cause::Shape { shape: shape.clone(), ty })
        }
    }

    /// Reads the next block, and gives the number of values in it.
    fn read(&mut self, ty: Type) -> Result<usize, Cause> {
        let (size, stride) = (ty.scalar().size(), ty.scalar().size() * ty.components());
        self.block.clear();
        self.position +=
            self.source.by_ref().take((BLOCK * stride) as u64).read_to_end(&mut self.block)? as u64;
        let is_last = self.block.len() < BLOCK * stride;
        if let Some(header) = self.header.as_ref().filter(|header| is_last && header.bytes != self.position) {
            return Err(Cause::Truncated { promised: header.bytes, found: self.position });
        }
        if !self.block.len().is_multiple_of(stride) {
            return Err(Cause::PartialValue(ty));
        }
        if self.header.as_ref().is_some_and(|header| header.is_big_endian) {
            self.block.chunks_exact_mut(size).for_each(<[u8]>::reverse);
        }
        match (ty.scalar() == Scalar::Bool).then(|| self.block.iter().find(|&&byte| byte > 1)).flatten() {
            Some(&byte) => Err(Cause::NotTruth(byte)),
            None => Ok(self.block.len() / stride),
        }
    }

    /// One component of each value in the latest block.
    fn component(&self, ty: Type, index: usize) -> Lanes<'static> {
        let (size, stride) = (ty.scalar().size(), ty.scalar().size() * ty.components());
        let mut lanes = Lanes::zeroed(ty.scalar(), self.block.len() / stride);
        if ty.components() == 1 {
            lanes.bytes_mut().copy_from_slice(&self.block);
        } else {
            for (lane, value) in lanes.bytes_mut().chunks_exact_mut(size).zip(self.block.chunks_exact(stride))
            {
                lane.copy_from_slice(&value[index * size..][..size]);
            }
        }
        lanes
    }
}

fn signature_of<R: Read>(
    op: Op,
    [operands, results]: [&[Array<R>]; 2],
    options: &Options,
) -> Result<Signature, FileError> {
    let ty = options.ty.or_else(|| operands.first()?.own_type(op));
    let ty = ty.ok_or(Cause::NeedsOption { what: "type of raw values", option: "type" })?;
    let own_shape = operands.first().and_then(|first| first.own_type(op)).filter(|_| ty.components() == 1);
    let ty = own_shape.map_or(ty, |shape| shape.with_scalar(ty.scalar()));
    let mismatch = |signature: &Signature, as_bits| {
        let mut arrays =
            operands.iter().chain(results).zip(signature.operands.iter().chain(&signature.results));
        arrays.find_map(|(array, &ty)| Some(array.check_type(ty, as_bits).err()?.at(&array.name)))
    };
    let choose = |fits: &dyn Fn(&Signature) -> bool| {
        choose_signature(op, ty, options.to, |found| {
            (found.operands.len(), found.results.len()) == (operands.len(), results.len()) && fits(found)
        })
    };
    // The headers' own types come first. The last try is only to find the array that is to blame.
    let signature = match choose(&|found| mismatch(found, false).is_none()) {
        Err(Cause::NoSignature { .. }) => {
            choose(&|found| mismatch(found, true).is_none()).or_else(|_| choose(&|_| true))
        }
        other => other,
    }?;
    mismatch(&signature, true).map_or(Ok(signature), Err)
}

/// Judges arrays whose values with the same index make up a case. `options` must name the opcode,
/// and the type unless the first operand's header does.
///
/// # Errors
/// If the arrays do not suit the opcode, differ in length, or are empty.
pub fn check_arrays<R: Read>(
    operands: Vec<Array<R>>,
    results: Vec<Array<R>>,
    options: &Options,
) -> Result<Vec<Entry>, FileError> {
    let op = options.op.ok_or(Cause::NeedsOption { what: "opcode", option: "op" })?;
    let signature = signature_of(op, [&operands, &results], options)?;
    let mut group = Group::new(op, &signature, options.rules, "index", options.examples)?;
    let mut arrays: Vec<_> = operands
        .into_iter()
        .chain(results)
        .zip(signature.operands.into_iter().chain(signature.results))
        .collect();
    for start in (0..).step_by(BLOCK) {
        let counts =
            arrays.iter_mut().map(|(array, ty)| array.read(*ty).map_err(|cause| cause.at(&array.name)));
        let counts = counts.collect::<Result<Vec<_>, _>>()?;
        if let Some(other) = counts.iter().position(|&count| count != counts[0]) {
            let [short, long] = if counts[other] < counts[0] { [other, 0] } else { [0, other] };
            let cause =
                Cause::ShortArray { cases: start + counts[short] as u64, other: arrays[long].0.name.clone() };
            return Err(cause.at(&arrays[short].0.name));
        }
        let lanes = arrays
            .iter()
            .flat_map(|(array, ty)| (0..ty.components()).map(|index| array.component(*ty, index)));
        let lanes: Vec<_> = lanes.collect();
        group.judge_columns(&Vec::from_iter(lanes.iter().map(Lanes::column)), |lane| start + lane as u64);
        if counts[0] < BLOCK {
            break;
        }
    }
    Ok(group.finish_alone()?)
}
