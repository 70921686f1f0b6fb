//! One function per opcode, generic over its widths.
//!
//! ```
//! use floatfold::{Controls, Denorm, Rounding, Undefined, f16, typed};
//!
//! let toward_zero = Controls::uniform(Rounding::Rtz, Denorm::Preserve);
//! assert_eq!(typed::f_add(f16::MAX, f16::MAX, toward_zero), f16::MAX);
//! assert_eq!(typed::dot([1.0f32, 2.0], [3.0, 4.0], toward_zero), 11.0);
//! assert_eq!(typed::s_div(1i32, 0), Err(Undefined::DivisionByZero));
//! ```
//!
//! A vector is an array, and a matrix an array of columns. A function takes [`Controls`] if any
//! float control can reach it, and gives a `Result` if it has undefined cases. Integers wrap: the
//! no-wrap decorations are for [`evaluate`](crate::evaluate). Like all Rust code, these
//! functions assume that the CPU's own flush and rounding bits are at their defaults.

use super::direct;
use super::shape::Part;
use super::signature::Instance;
use super::{Op, lanes};
use crate::formula::pattern::Bindings;
use crate::number::*;

/// A scalar, vector or matrix as a Rust type.
trait Shaped: Sized {
    const TYPE: Type;

    fn from_words(word: impl Fn(usize) -> u64) -> Self;
    fn word_at(&self, index: usize) -> u64;

    #[inline]
    fn to_value(&self) -> Value {
        Value::from_fn(Self::TYPE, |index| Ok(self.word_at(index)))
    }

    #[inline(always)]
    fn to_lanes<E: Element>(&self) -> [E; Type::MAX_COMPONENTS] {
        let mut lanes = [E::default(); _];
        for (index, lane) in lanes[..Self::TYPE.components()].iter_mut().enumerate() {
            *lane = E::from_word(self.word_at(index));
        }
        lanes
    }
}

impl<E: Element> Shaped for E {
    const TYPE: Type = Type::new(E::TYPE, 1, 1).unwrap();

    #[inline(always)]
    fn from_words(word: impl Fn(usize) -> u64) -> Self {
        Self::from_word(word(0))
    }

    #[inline(always)]
    fn word_at(&self, _: usize) -> u64 {
        self.word()
    }
}

impl<M: Shaped, const N: usize> Shaped for [M; N] {
    const TYPE: Type = match M::TYPE.rows() {
        1 => Type::new(M::TYPE.scalar(), N, 1).unwrap(),
        rows => Type::new(M::TYPE.scalar(), rows, N).unwrap(),
    };

    #[inline(always)]
    fn from_words(word: impl Fn(usize) -> u64) -> Self {
        std::array::from_fn(|member| M::from_words(|index| word(member * M::TYPE.components() + index)))
    }

    #[inline(always)]
    fn word_at(&self, index: usize) -> u64 {
        self[index / M::TYPE.components()].word_at(index % M::TYPE.components())
    }
}

/// A vector. It has 2 to 16 components.
impl<E: Element, const N: usize> From<[E; N]> for Value {
    fn from(components: [E; N]) -> Self {
        components.to_value()
    }
}

/// A matrix, from its columns.
impl<E: Element, const N: usize, const M: usize> From<[[E; N]; M]> for Value {
    fn from(columns: [[E; N]; M]) -> Self {
        columns.to_value()
    }
}

#[inline(always)]
fn part<'a, S: Shaped, E>(_: &S, lanes: &'a [E]) -> Part<'a, E> {
    Part { ty: S::TYPE, lanes }
}

#[inline(always)]
fn from_part<R: Shaped>(
    (part, reason): (Part<impl Element>, Option<Undefined>),
) -> ((R,), Option<Undefined>) {
    ((R::from_words(|index| part.lanes[index].word()),), reason)
}

/// Evaluates a form of a row over whole vectors or matrices. Rust has checked the types.
#[inline]
fn whole<R: Shaped>(
    op: Op,
    form: usize,
    operands: &[Value],
    controls: Controls,
) -> ((R,), Option<Undefined>) {
    let form = &op.row().forms[form];
    let bindings = Bindings::of(form, operands.iter().map(Value::ty), R::TYPE);
    let instance = Instance { op, form, bindings, results: [R::TYPE].into_iter().collect() };
    let result = direct::walked(&instance, operands, 0, controls);
    ((R::from_words(|index| result.component(index).unwrap_or(0)),), result.bits().err())
}

include!(concat!(env!("OUT_DIR"), "/typed.rs"));
