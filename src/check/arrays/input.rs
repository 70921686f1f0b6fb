//! An array's values in the type that the opcode takes, which may not be the type in the file.

use super::signature::is_python_number;
use crate::array::Array;
use crate::array::layout::Layout;
use crate::array::reader::Reader;
use crate::check::lanes::Lanes;
use crate::check::{Cause, FileError, Options};
use crate::number::{Scalar, Type, Value};

pub struct Input<'a> {
    pub name: String,
    /// Whether it repeats one value for as long as it is read.
    pub is_endless: bool,
    reader: Reader<'a>,
    ty: Type,
    conversion: Conversion,
    /// The latest values.
    block: Vec<u8>,
}

enum Conversion {
    None,
    /// From integers of this type to booleans.
    Boolean(Scalar),
    /// From a Python number of this type.
    Number(Scalar),
}

impl<'a> Input<'a> {
    pub fn open_all(
        arrays: Vec<Array<'a>>,
        types: &[Type],
        layout: &Layout,
        options: &Options,
    ) -> Result<Vec<Self>, FileError> {
        let raw_count =
            |array: &Array, ty: Type| Some(array.raw_size()? / (ty.scalar().size() * ty.components()) as u64);
        let numbers = arrays.iter().zip(types).filter(|(_, ty)| ty.scalar() != Scalar::Bool);
        let count = layout.count.or_else(|| numbers.filter_map(|(array, &ty)| raw_count(array, ty)).next());
        // Where the first operand is a boolean, an integer as `--type` is what holds one.
        let holder = options.ty.map(Type::scalar).filter(|_| types[0].scalar() == Scalar::Bool);

        let open = |(index, (array, &ty)): (usize, (Array<'a>, &Type))| {
            let stored = match array.header() {
                Some(header) => header.scalar,
                None if ty.scalar() != Scalar::Bool => ty.scalar(),
                // A shader's buffer has 32 bits for each boolean.
                None if count.is_some_and(|count| count.checked_mul(4) == raw_count(&array, ty)) => {
                    Scalar::U32
                }
                None => holder.unwrap_or(Scalar::Bool),
            };
            let conversion = match array.header() {
                _ if ty.scalar() == Scalar::Bool => Conversion::Boolean(stored),
                Some(header) if is_python_number(header) && stored.signless() != ty.scalar().signless() => {
                    Conversion::Number(stored)
                }
                _ => Conversion::None,
            };
            let (name, is_endless) =
                (array.name().to_owned(), layout.count.is_none() && array.header().is_some());
            let reader = Reader::new(array, ty.with_scalar(stored), layout.route(index));
            let reader = reader.map_err(|error| Cause::from(error).at(&name))?;
            Ok(Self { name, is_endless, reader, ty, conversion, block: Vec::new() })
        };
        arrays.into_iter().zip(types).enumerate().map(open).collect()
    }

    /// Reads the next `count` values or all that are left, and gives their number.
    pub fn read(&mut self, count: usize) -> Result<usize, FileError> {
        let mut read = || -> Result<usize, Cause> {
            let count = self.reader.read(count, &mut self.block)?;
            match self.conversion {
                Conversion::Boolean(stored) => match stored.size() {
                    1 => narrow_booleans::<1>(&mut self.block)?,
                    2 => narrow_booleans::<2>(&mut self.block)?,
                    4 => narrow_booleans::<4>(&mut self.block)?,
                    _ => narrow_booleans::<8>(&mut self.block)?,
                },
                Conversion::Number(stored) if count > 0 => {
                    let bits = convert(word(&self.block[..stored.size()]), stored, self.ty)?;
                    self.block = bits.to_le_bytes()[..self.ty.scalar().size()].repeat(count);
                }
                _ => {}
            }
            Ok(count)
        };
        read().map_err(|cause| cause.at(&self.name))
    }

    /// The bytes of the latest values.
    pub fn take_block(&mut self) -> Vec<u8> {
        let room = Vec::with_capacity(self.block.len());
        std::mem::replace(&mut self.block, room)
    }
}

/// Each component of the values in a block.
pub fn components(ty: Type, block: &[u8]) -> impl Iterator<Item = Lanes<'static>> {
    let (scalar, count) = (ty.scalar(), ty.components());
    (0..count).map(move |index| {
        let mut lanes = Lanes::zeroed(scalar, block.len() / (scalar.size() * count));
        match (count, scalar.size()) {
            (1, _) => lanes.bytes_mut().copy_from_slice(block),
            (_, 1) => copy_component::<1>(block, index, count, lanes.bytes_mut()),
            (_, 2) => copy_component::<2>(block, index, count, lanes.bytes_mut()),
            (_, 4) => copy_component::<4>(block, index, count, lanes.bytes_mut()),
            _ => copy_component::<8>(block, index, count, lanes.bytes_mut()),
        }
        lanes
    })
}

fn copy_component<const SIZE: usize>(block: &[u8], index: usize, count: usize, lanes: &mut [u8]) {
    let values = block.as_chunks::<SIZE>().0.chunks_exact(count);
    lanes.as_chunks_mut().0.iter_mut().zip(values).for_each(|(lane, value)| *lane = value[index]);
}

fn word(bytes: &[u8]) -> u64 {
    let mut word = [0; 8];
    word[..bytes.len()].copy_from_slice(bytes);
    u64::from_le_bytes(word)
}

/// Leaves one byte for each boolean. Compilers write true as 1 or as all ones; any other value is a sign of
/// the wrong file.
fn narrow_booleans<const SIZE: usize>(block: &mut Vec<u8>) -> Result<(), Cause> {
    if SIZE == 1 && block.iter().fold(0, |bits, byte| bits | byte) <= 1 {
        return Ok(());
    }
    let values = block.as_chunks::<SIZE>().0;
    let one = std::array::from_fn(|byte| u8::from(byte == 0));
    let is_other = |value: &[u8; SIZE]| (*value != [0; SIZE]) & (*value != one) & (*value != [0xff; SIZE]);
    // Without an early exit, the loop vectorises.
    if values.iter().fold(false, |found, value| found | is_other(value)) {
        return Err(Cause::NotBoolean(
            values.iter().find(|value| is_other(value)).map_or(0, |value| word(value)),
        ));
    }
    *block = values.iter().map(|value| value[0] & 1).collect();
    Ok(())
}

/// A Python number as a value of another type, rounded once to nearest like a decimal in a table.
fn convert(bits: u64, from: Scalar, to: Type) -> Result<u64, Cause> {
    // The shortest text names a range error best. It could round the other way than a tie, so then come all digits.
    let short = Value::parse(&from.decimal(bits), to)?;
    let exact =
        if from.is_float() { Value::parse(&format!("{:.767e}", f64::from_bits(bits)), to)? } else { short };
    Ok(exact.component(0).unwrap_or_default())
}
