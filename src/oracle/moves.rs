//! Instructions that move components without reading them.

use std::ops::Range;

use super::lanes::{broadcast, matrix, vector};
use crate::number::{Type, Undefined, Value};

pub(super) fn select(condition: &Value, yes: &Value, no: &Value) -> Value {
    Value::from_fn(yes.ty(), |index| {
        if broadcast(condition, index)? == 1 { yes } else { no }.component(index)
    })
}

pub(super) fn construct(parts: &[Value], to: Type) -> Value {
    let components: Vec<_> = parts.iter().flat_map(Value::components).collect();
    Value::from_fn(to, |index| components[index])
}

/// The type of a matrix's column or of a vector's component.
fn member(composite: Type) -> Type {
    vector(composite.scalar(), if composite.columns() > 1 { composite.rows() } else { 1 })
}

/// The components that a path of indices names.
fn locate(composite: Type, path: &[Value]) -> Result<Range<usize>, Undefined> {
    let (mut ty, mut start) = (composite, 0);
    for index in super::lanes::defined(path.iter().map(|index| index.component(0)))? {
        let size = member(ty).components();
        if index >= (ty.components() / size) as u64 {
            return Err(Undefined::IndexRange);
        }
        (ty, start) = (member(ty), start + index as usize * size);
    }
    Ok(start..start + ty.components())
}

pub(super) fn extract(composite: &Value, path: &[Value]) -> Value {
    let ty = path.iter().fold(composite.ty(), |ty, _| member(ty));
    Value::from_fn(ty, |index| composite.component(locate(composite.ty(), path)?.start + index))
}

pub(super) fn insert(object: &Value, composite: &Value, path: &[Value]) -> Value {
    Value::from_fn(composite.ty(), |index| match locate(composite.ty(), path)? {
        place if place.contains(&index) => object.component(index - place.start),
        _ => composite.component(index),
    })
}

pub(super) fn shuffle(a: &Value, b: &Value, selectors: &Value) -> Value {
    Value::from_fn(selectors.ty().with_scalar(a.ty().scalar()), |index| match selectors.component(index)? {
        0xffff_ffff => Err(Undefined::Operand),
        source => a.components().chain(b.components()).nth(source as usize).ok_or(Undefined::IndexRange)?,
    })
}

pub(super) fn transpose(m: &Value) -> Value {
    let (rows, columns) = (m.ty().rows(), m.ty().columns());
    let ty = matrix(m.ty().scalar(), columns, rows);
    Value::from_fn(ty, |index| m.component(index % columns * rows + index / columns))
}
