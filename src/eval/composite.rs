//! What the straight code of the rows over one float type is made of.
//!
//! A value is a [`Part`] whose lanes have the type `S`: words for a caller that has bits, and the floats
//! themselves for a typed function. That also knows its sizes, so the compiler unrolls the loops.

use std::marker::PhantomData;

use super::op::Shape;
use super::shape::{Part, Shaper};
use super::signature::TypeArguments;
use super::walk::Interpretation;
use super::{Op, lanes};
use crate::number::{Controls, Element, Float, Scalar, Type, Undefined};

#[inline(always)]
pub(super) const fn sized(scalar: Scalar, rows: usize, columns: usize) -> Type {
    Type::new(scalar, rows, columns).expect("the sizes come from a signature")
}

#[inline(always)]
pub(super) fn get<E: Element>(value: Part<impl Element>, index: usize) -> E {
    E::from_word(value.lanes[index].word())
}

/// The value of `component(index)` in the shape of `ty`, which `room` then holds.
#[inline(always)]
pub(super) fn filled<E: Element, S: Element>(
    room: &mut [S],
    ty: Type,
    component: impl Fn(usize) -> E,
) -> Part<'_, S> {
    let lanes = &mut room[..ty.components()];
    for (index, lane) in lanes.iter_mut().enumerate() {
        *lane = S::from_word(component(index).word());
    }
    Part { ty, lanes }
}

/// The interpretation in which a lane holds a float of a type that Rust knows.
struct Floats<F, S>(PhantomData<(F, S)>);

impl<F: Float, S: Element> Interpretation for Floats<F, S> {
    type Lane = S;

    #[inline(always)]
    fn constant(&mut self, _: Scalar, bits: u64) -> S {
        S::from_word(bits)
    }

    fn known(&self, _: S) -> Option<u64> {
        None
    }

    #[inline(always)]
    fn call(&mut self, op: Op, _: TypeArguments, operands: &[S], controls: Controls) -> [S; 2] {
        let result = lanes::shape_step(
            op,
            #[inline(always)]
            |index| F::from_word(operands[index].word()),
            controls,
        );
        [S::from_word(result.word()); 2]
    }

    fn undefine(&mut self, _: S, _: S, _: Undefined) -> S {
        unreachable!("no shape function has undefined cases")
    }
}

/// A shape function's result, which `room` then holds.
#[inline(always)]
pub(super) fn shaped<'a, F: Float, S: Element>(
    room: &'a mut [S],
    ty: Type,
    shape: Shape,
    operands: &[Part<S>],
    controls: Controls,
) -> Part<'a, S> {
    let ty = ty.with_scalar(F::TYPE);
    Shaper { interpretation: &mut Floats::<F, S>(PhantomData), controls }.apply(shape, operands, ty, room);
    Part { ty, lanes: room }
}
