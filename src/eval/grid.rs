//! Float vectors and matrices whose sizes Rust knows, so that a formula over them compiles to straight code.

use std::marker::PhantomData;

use super::op::Shape;
use super::signature::TypeArguments;
use super::walk::{Reading, Walk};
use super::{Op, lanes};
use crate::number::{Controls, Float, Scalar, Type, Undefined};

/// A scalar, vector or matrix, as an array of columns.
pub trait Columns<F> {
    const TYPE: Type;

    fn components(&self) -> &[F];
}

impl<F: Float, const R: usize, const C: usize> Columns<F> for [[F; R]; C] {
    const TYPE: Type = Type::new(F::TYPE, R, C).unwrap();

    #[inline(always)]
    fn components(&self) -> &[F] {
        self.as_flattened()
    }
}

/// The grid of `component(column, row)`.
#[inline(always)]
pub fn grid<E: Copy + Default, const R: usize, const C: usize>(
    component: impl Fn(usize, usize) -> E,
) -> [[E; R]; C] {
    let mut columns = [[E::default(); R]; C];
    for index in 0..R * C {
        columns[index / R][index % R] = component(index / R, index % R);
    }
    columns
}

/// The reading in which a lane is a float of a type that Rust knows.
struct Floats<F>(PhantomData<F>);

impl<F: Float> Reading for Floats<F> {
    type Lane = F;

    #[inline(always)]
    fn constant(&mut self, _: Scalar, bits: u64) -> F {
        F::from_word(bits)
    }

    fn known(&self, _: F) -> Option<u64> {
        None
    }

    #[inline(always)]
    fn call(&mut self, op: Op, _: TypeArguments, operands: &[F], controls: Controls) -> [F; 2] {
        let ((result,), _) = match (op, operands) {
            (Op::FAdd, &[a, b]) => lanes::f_add(a, b, controls),
            (Op::FSub, &[a, b]) => lanes::f_sub(a, b, controls),
            (Op::FMul, &[a, b]) => lanes::f_mul(a, b, controls),
            (Op::FNegate, &[x]) => lanes::f_negate(x, controls),
            _ => unreachable!("a shape function on floats alone takes no other step"),
        };
        [result; 2]
    }

    fn undefine(&mut self, _: F, _: F, _: Undefined) -> F {
        unreachable!("no shape function has undefined cases")
    }
}

/// A shape function's result. One with a single operand gets it twice.
#[inline(always)]
pub fn shaped<F: Float, A: Columns<F>, B: Columns<F>, const R: usize, const C: usize>(
    shape: Shape,
    first: &A,
    last: &B,
    controls: Controls,
) -> [[F; R]; C] {
    let mut reading = Floats(PhantomData);
    let mut walk = Walk::new(&mut reading, controls);
    let operands = [
        walk.build(A::TYPE, |_, index| first.components()[index]),
        walk.build(B::TYPE, |_, index| last.components()[index]),
    ];
    let result = walk.shape(shape, &operands, <[[F; R]; C]>::TYPE);
    grid(|column, row| walk.lane(result, column * R + row))
}
