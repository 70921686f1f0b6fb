//! Finds the function for an opcode and its types in one look at a table, with no checking of types.

use super::Op;
use super::lanes::{PartFunction, USES, WordFunction};
use super::shape::Part;
use crate::formula::check::MAX_OPERANDS;
use crate::number::{Component, Controls, Scalar, Type, Value, environment};

/// An opcode with the signless types of its operands and, if that is named, of its result.
#[derive(Clone, Copy, PartialEq)]
struct Key(u64);

impl Key {
    #[inline(always)]
    const fn new(op: Op, to: Option<Type>) -> Self {
        const { assert!(Op::ALL.len() <= 1 << 9 && Scalar::ALL.len() < 1 << 5) };
        match to {
            Some(to) => Self(op as u64).with(0, to),
            None => Self(op as u64),
        }
    }

    /// Each type takes 11 bits. Position 0 is the result's, and the operands follow.
    #[inline(always)]
    const fn with(self, position: usize, ty: Type) -> Self {
        let code = (ty.scalar().signless() as usize + 1) | (ty.rows() - 1) << 5 | (ty.columns() - 1) << 9;
        Self(self.0 | (code as u64) << (9 + 11 * position))
    }

    /// Where the search for it starts.
    #[inline(always)]
    const fn slot(self) -> usize {
        (self.0.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - SLOTS.ilog2())) as usize
    }
}

/// The generated code of a [`Use`].
pub(super) enum Function {
    Scalar(WordFunction),
    Whole(PartFunction),
}

/// A row with one result, on one choice of types.
pub(super) struct Use {
    key: Key,
    function: Function,
    result: Type,
    /// The operand whose signedness an integer result has, unless its type is named.
    like: Option<u8>,
}

impl Use {
    pub const fn new(
        op: Op,
        operands: &[Type],
        result: Type,
        is_named: bool,
        like: Option<u8>,
        function: Function,
    ) -> Self {
        let (mut key, mut index) = (Key::new(op, if is_named { Some(result) } else { None }), 0);
        while index < operands.len() {
            key = key.with(index + 1, operands[index]);
            index += 1;
        }
        Self { key, function, result, like }
    }

    /// The use with this key, if there is one and the CPU is fit to run it.
    #[inline(always)]
    fn find(key: Key) -> Option<&'static Self> {
        let mut slot = key.slot();
        loop {
            let found = USES.get(usize::from(INDICES[slot]))?;
            if found.key == key {
                return environment::computes_by_default().then_some(found);
            }
            std::hint::cold_path();
            slot = (slot + 1) % SLOTS;
        }
    }
}

/// Enough that most searches end at their first slot.
const SLOTS: usize = (4 * USES.len()).next_power_of_two();

/// A hash table of indices into [`USES`]. An empty slot's is past the end.
static INDICES: [u16; SLOTS] = {
    let (mut indices, mut index) = ([u16::MAX; SLOTS], 0);
    while index < USES.len() {
        let mut slot = USES[index].key.slot();
        while indices[slot] != u16::MAX {
            slot = (slot + 1) % SLOTS;
        }
        indices[slot] = index as u16;
        index += 1;
    }
    indices
};

/// The type and the value of the result, if this is a listed use on defined scalars.
#[inline(always)]
pub(super) fn on_scalars(
    op: Op,
    operands: &[Value],
    to: Option<Type>,
    controls: &Controls,
) -> Option<(Scalar, Component)> {
    if operands.len() > MAX_OPERANDS || to.is_some_and(|to| to.rows() != 1) {
        return None;
    }
    let scalar = |operand: &Value| {
        Some((operand.ty().scalar(), operand.component(0).ok().filter(|_| operand.ty().rows() == 1)?))
    };
    let (Use { result, like, .. }, component) = call(op, operands.iter().map(scalar), to, controls)?;
    let like = like.and_then(|index| operands.get(usize::from(index)));
    Some((like.map_or(to.unwrap_or(*result), Value::ty).scalar(), component))
}

/// The value of the result, if this is a listed use. Each operand is a scalar's type and bits.
#[inline(always)]
pub(crate) fn on_bits(
    op: Op,
    operands: &[(Scalar, u64)],
    to: Scalar,
    controls: &Controls,
) -> Option<Component> {
    let operands = Some(operands).filter(|operands| operands.len() <= MAX_OPERANDS)?;
    Some(call(op, operands.iter().copied().map(Some), Some(to.into()), controls)?.1)
}

#[inline(always)]
fn call(
    op: Op,
    operands: impl Iterator<Item = Option<(Scalar, u64)>>,
    to: Option<Type>,
    controls: &Controls,
) -> Option<(&'static Use, Component)> {
    let (mut key, mut words) = (Key::new(op, to.map(|to| to.scalar().into())), [0; MAX_OPERANDS]);
    for (index, operand) in operands.enumerate() {
        let (ty, bits) = operand?;
        (key, words[index]) = (key.with(index + 1, ty.into()), bits);
    }
    let found @ Use { function: Function::Scalar(function), .. } = Use::find(key)? else { return None };
    Some((found, function.call(words, controls)))
}

/// Writes the bits of the result and gives its type, if this is a listed use of a row over whole
/// vectors or matrices, and every component of the operands and of the result is defined.
#[inline(always)]
pub(super) fn on_parts(
    op: Op,
    operands: &[Value],
    to: Option<Type>,
    controls: &Controls,
    result: &mut [u64],
) -> Option<Type> {
    let mut parts = [Part { ty: Scalar::Bool.into(), lanes: &[] }; MAX_OPERANDS];
    let mut key = Key::new(op, to);
    for (index, operand) in operands.iter().enumerate() {
        *parts.get_mut(index).filter(|_| operand.is_defined())? =
            Part { ty: operand.ty(), lanes: operand.words() };
        key = key.with(index + 1, operand.ty());
    }
    let found @ Use { function: Function::Whole(function), .. } = Use::find(key)? else { return None };
    function(&parts, controls, result).is_none().then_some(found.result)
}
