//! Looks through instructions that only move values: phis, loads of locals, selects and composites.

use super::Folder;
use super::locals::{Locals, path};
use super::rewrite::Simpler;
use crate::eval::Op;
use crate::spirv::{Id, Inst, Instruction, Module, Opcode, Operation};

/// The most instructions that one extract is traced through.
const MAX_TRACED: usize = 64;

/// A phi that chooses between one value and itself.
#[inline]
pub(super) fn trivial_phi(phi: Instruction<'_>) -> Option<Simpler> {
    let mut values = phi[3..].iter().step_by(2).filter(|&&value| value != phi[2]);
    let first = values.next()?;
    values.all(|value| value == first).then_some(Simpler::Value(*first))
}

/// A load that can only see one store of the whole variable.
#[inline]
pub(super) fn forward_store(
    folder: &Folder<'_>,
    locals: &Locals,
    body: &[Inst],
    position: usize,
) -> Option<Simpler> {
    let module = &folder.module;
    let source = locals.source(position)?;
    let store = module.get(*body.get(source)?);
    let value = match store.opcode() {
        Opcode::Store if locals.source(source).is_none() => store[2],
        Opcode::Variable => *store.get(4)?,
        _ => return None,
    };
    // Some other values, such as sampled images, may be used only in the block that makes them.
    let ty = module.type_of(value);
    module.types.get(ty).has_constants.then_some(())?;
    let load = module.get(body[position]);
    let path = path(module, &folder.constants, load)?;
    let part = path.iter().try_fold(ty, |ty, &index| module.types.member(ty, index))?;
    (part == load.ty()).then(|| extract(value, &path))
}

fn extract(whole: Id, path: &[u32]) -> Simpler {
    match path {
        [] => Simpler::Value(whole),
        _ => Simpler::Instruction(Opcode::CompositeExtract, [&[whole], path].concat()),
    }
}

pub(super) fn look_through(folder: &Folder<'_>, operation: &Operation<'_>) -> Option<Simpler> {
    let module = &folder.module;
    let has_type = |id| module.type_of(id) == operation.ty;
    let count = |id| module.types.count(module.type_of(id));
    let index =
        |vector, index| u32::try_from(folder.bits(index)?).ok().filter(|&index| Some(index) < count(vector));
    let value = match (operation.op, operation.operands) {
        (Op::CopyObject, &[value]) => value,
        (Op::Bitcast, &[value]) if has_type(value) => value,
        (Op::Bitcast, &[value]) => {
            let inner = module.def(value);
            (inner.opcode() == Opcode::Bitcast && module.types.get(operation.ty).is_data).then(|| inner[3])?
        }
        (Op::Select, &[_, a, b]) if a == b => a,
        (Op::Select, &[condition, a, b]) => {
            let (_, bits) = folder.constants.splat_bits(&module.types, folder.constants.of(condition))?;
            if bits != 0 { a } else { b }
        }
        (Op::CompositeExtract, &[whole]) => return trace(module, whole, operation.literals),
        (Op::VectorExtractDynamic, &[vector, at]) => return Some(extract(vector, &[index(vector, at)?])),
        (Op::VectorInsertDynamic, &[vector, part, at]) => {
            return Some(Simpler::Instruction(
                Opcode::CompositeInsert,
                vec![part, vector, index(vector, at)?],
            ));
        }
        (Op::VectorShuffle, &[a, b]) => {
            let is_from = |first: u32| {
                operation.literals.iter().copied().eq((first..u32::MAX).take(operation.literals.len()))
            };
            if is_from(0) { a } else { is_from(count(a)?).then_some(b)? }
        }
        // Every member of one composite, in order.
        (Op::CompositeConstruct, members)
            if module.types.count(operation.ty) == Some(members.len() as u32) =>
        {
            let source = |(&member, index)| {
                let inner = module.def(member);
                (inner.opcode() == Opcode::CompositeExtract && inner[4..] == [index]).then(|| inner[3])
            };
            let mut sources = members.iter().zip(0..).map(source);
            sources.next()?.filter(|&first| sources.all(|other| other == Some(first)))?
        }
        _ => return None,
    };
    Some(Simpler::Value(folder.resolve(value)))
}

/// Follows a part of a composite back through the instructions that put it there.
fn trace(module: &Module, start: Id, path: &[u32]) -> Option<Simpler> {
    let (mut whole, (&(mut index), mut rest)) = (start, path.split_first()?);
    for _ in 0..MAX_TRACED {
        match step(module, whole, index, rest) {
            Some(Step::Within(other, at)) => (whole, index) = (other, at),
            Some(Step::Into(member, consumed)) => match rest.get(consumed) {
                None => return Some(Simpler::Value(member)),
                Some(&next) => (whole, index, rest) = (member, next, &rest[consumed + 1..]),
            },
            None => return (whole != start).then(|| extract(whole, &[&[index], rest].concat())),
        }
    }
    None
}

enum Step {
    /// The member is this member of another composite.
    Within(Id, u32),
    /// The part is this value or lies in it. It accounts for the first index and so many more.
    Into(Id, usize),
}

fn step(module: &Module, whole: Id, index: u32, rest: &[u32]) -> Option<Step> {
    let maker = module.operation(module.def(whole))?;
    module.types.member(maker.ty, index)?;
    let count = |id| module.types.count(module.type_of(id));
    match (maker.op, maker.operands) {
        (Op::CompositeInsert, &[part, base]) => {
            let (&first, deeper) = maker.literals.split_first()?;
            if first != index || deeper.iter().zip(rest).any(|(a, b)| a != b) {
                Some(Step::Within(base, index))
            } else {
                (deeper.len() <= rest.len()).then_some(Step::Into(part, deeper.len()))
            }
        }
        (Op::VectorShuffle, &[a, b]) => {
            let selector = *maker.literals.get(index as usize).filter(|&&selector| selector != u32::MAX)?;
            Some(
                selector
                    .checked_sub(count(a)?)
                    .map_or(Step::Within(a, selector), |index| Step::Within(b, index)),
            )
        }
        (Op::CompositeConstruct, &[member]) if maker.replicates => Some(Step::Into(member, 0)),
        (Op::CompositeConstruct, members) if module.def(maker.ty).opcode() == Opcode::TypeVector => {
            let mut index = index;
            members.iter().find_map(|&member| {
                match (count(member), index.checked_sub(count(member).unwrap_or(1))) {
                    (_, Some(later)) => {
                        index = later;
                        None
                    }
                    (Some(_), None) => Some(Step::Within(member, index)),
                    (None, None) => Some(Step::Into(member, 0)),
                }
            })
        }
        (Op::CompositeConstruct, members) => members.get(index as usize).map(|&member| Step::Into(member, 0)),
        _ => None,
    }
}
