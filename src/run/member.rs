//! The scalars of a block's members: where each is, and what the source calls it.

use std::fmt::Write;

use crate::number::{Scalar, Type};
use crate::passes::reflection::{Member, Variable};

/// A member's type. An address counts as `u64`.
pub(super) fn type_of(member: &Member) -> Type {
    member.ty.unwrap_or(Scalar::U64.into())
}

/// The distance of each component from the start of a member, column by column.
pub(super) fn component_offsets(member: &Member) -> impl Iterator<Item = usize> {
    let ty = type_of(member);
    let (size, stride) = (ty.scalar().size(), member.matrix_stride.unwrap_or(0) as usize);
    let [across, down] = if member.row_major { [size, stride] } else { [stride, size] };
    (0..ty.components()).map(move |index| index / ty.rows() * across + index % ty.rows() * down)
}

/// The name of a member's scalar that starts at an offset, such as `particles[45].position.y`. `buffer` is the index
/// in an array of buffers.
pub(super) fn name_at(variable: &Variable, member: &Member, buffer: u32, offset: u64) -> Option<String> {
    let (mut rest, mut indices) = (offset.checked_sub(member.offset)?, Vec::new());
    for array in &member.arrays {
        let index = rest.checked_div(array.stride.into())?;
        indices
            .push(Some(index).filter(|&index| array.length.is_none_or(|length| index < u64::from(length)))?);
        rest %= u64::from(array.stride);
    }
    let component = component_offsets(member).position(|own| own as u64 == rest)?;
    // The members of a block without a name stand alone in the source.
    let alone = member.name.split_once('.').filter(|_| variable.name.is_none()).map(|parts| parts.1);
    let mut parts = alone.unwrap_or(&member.name).split("[0]");
    let mut name = parts.next()?.to_owned();
    match parts.clone().count().checked_sub(indices.len())? {
        _ if name.starts_with(|first: char| first.is_ascii_digit()) => return None,
        0 => {}
        1 => indices.insert(0, buffer.into()),
        _ => return None,
    }
    parts.zip(indices).for_each(|(after, index)| _ = write!(name, "[{index}]{after}"));
    let ty = type_of(member);
    _ = match (ty.columns(), ty.rows()) {
        (1, 1) => Ok(()),
        (1, ..=4) => write!(name, ".{}", ["x", "y", "z", "w"][component]),
        (1, _) => write!(name, "[{component}]"),
        (_, rows) => write!(name, "[{}][{}]", component / rows, component % rows),
    };
    Some(name)
}
