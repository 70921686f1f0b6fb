//! The functions by which formulas rearrange components and combine them through other rows.

use arrayvec::ArrayVec;

use super::Op;
use super::op::Shape;
use super::walk::Interpretation;
use crate::number::{Controls, Scalar, Type};

/// The rows or the columns that are left of a matrix, as bits.
type Kept = u8;

/// The 2 by 2 minors found so far, by their rows and columns. Larger ones share them many times over.
type Minors<Lane> = ArrayVec<([Kept; 2], Lane), 36>;

/// The lanes of a scalar, vector or matrix.
#[derive(Clone, Copy)]
pub(crate) struct Part<'a, Lane> {
    pub ty: Type,
    pub lanes: &'a [Lane],
}

impl<Lane: Copy> Part<'_, Lane> {
    /// One lane. A scalar serves every index.
    #[inline(always)]
    pub fn lane(&self, index: usize) -> Lane {
        self.lanes[if self.ty.rows() == 1 { 0 } else { index }]
    }

    #[inline(always)]
    fn at(&self, row: usize, column: usize) -> Lane {
        self.lanes[column * self.ty.rows() + row]
    }
}

/// Runs shape functions under an interpretation.
pub(super) struct Shaper<'a, R> {
    pub interpretation: &'a mut R,
    pub controls: Controls,
}

impl<R: Interpretation> Shaper<'_, R> {
    /// Writes a shape function's result, which has type `ty`.
    #[inline(always)]
    pub fn apply(&mut self, shape: Shape, operands: &[Part<R::Lane>], ty: Type, result: &mut [R::Lane]) {
        let mut minors = Minors::new();
        for column in 0..ty.columns() {
            for row in 0..ty.rows() {
                let index = column * ty.rows() + row;
                result[index] = self.lane(shape, operands, ty, [row, column], &result[..index], &mut minors);
            }
        }
    }

    /// The lane that follows the `earlier` ones.
    #[inline(always)]
    fn lane(
        &mut self,
        shape: Shape,
        operands: &[Part<R::Lane>],
        ty: Type,
        [row, column]: [usize; 2],
        earlier: &[R::Lane],
        minors: &mut Minors<R::Lane>,
    ) -> R::Lane {
        let (first, scalar, rows, index) = (&operands[0], ty.scalar(), ty.rows(), earlier.len());
        let all: Kept = (1 << first.ty.columns()) - 1;
        match shape {
            Shape::Sum => self.sum(scalar, first.ty.rows(), |_, term| first.lanes[term]),
            Shape::SumsBefore => match earlier.last() {
                Some(&before) => self.same_type(Op::IAdd, scalar, &[before, first.lanes[index - 1]]),
                None => self.interpretation.constant(scalar, 0),
            },
            Shape::Product => self.sum(
                scalar,
                first.ty.columns(),
                #[inline(always)]
                |shaper, term| {
                    shaper.same_type(Op::FMul, scalar, &[first.at(row, term), operands[1].at(term, column)])
                },
            ),
            Shape::Outer => self.same_type(Op::FMul, scalar, &[first.lanes[row], operands[1].lanes[column]]),
            Shape::Transpose => first.at(column, row),
            Shape::Rotate => first.lanes[(index + 1) % rows],
            Shape::Determinant => self.minor(first, all, all, minors),
            Shape::Adjugate => {
                let minor = self.minor(first, all & !(1 << column), all & !(1 << row), minors);
                if (row + column) % 2 == 0 { minor } else { self.same_type(Op::FNegate, scalar, &[minor]) }
            }
            Shape::Member => {
                let choice = (operands[1].lanes[0], operands[1].ty.scalar());
                self.pick(scalar, choice, members(first.ty), |member| first.lanes[member * rows + index])
            }
            Shape::Replace => {
                let (member, within) = if ty.columns() == 1 { (index, 0) } else { (column, row) };
                let is_chosen = self.equals((operands[2].lanes[0], operands[2].ty.scalar()), member);
                self.same_type(
                    Op::Select,
                    scalar,
                    &[is_chosen, operands[1].lanes[within], first.lanes[index]],
                )
            }
            Shape::Members => self.interpretation.constant(scalar, members(first.ty) as u64),
            Shape::Shuffle => {
                let count = first.ty.rows() + operands[1].ty.rows();
                self.pick(scalar, (operands[2].lanes[index], Scalar::U32), count, |member| {
                    joined(operands, member)
                })
            }
            Shape::Join => joined(operands, index),
            Shape::Regroup => self.regrouped(first, scalar, index),
        }
    }

    /// A componentwise row with up to two type variables, on scalars.
    #[inline(always)]
    pub fn call(&mut self, op: Op, [first, second]: [Scalar; 2], operands: &[R::Lane]) -> R::Lane {
        self.interpretation.call(
            op,
            [first.signless(), second.signless(), Scalar::Bool],
            operands,
            self.controls,
        )[0]
    }

    #[inline(always)]
    fn same_type(&mut self, op: Op, ty: Scalar, operands: &[R::Lane]) -> R::Lane {
        self.call(op, [ty, ty], operands)
    }

    /// The terms added from left to right. Booleans add by "or".
    #[inline(always)]
    fn sum(&mut self, ty: Scalar, count: usize, term: impl Fn(&mut Self, usize) -> R::Lane) -> R::Lane {
        let add = match ty {
            Scalar::Bool => Op::LogicalOr,
            _ if ty.is_float() => Op::FAdd,
            _ => Op::IAdd,
        };
        let mut total = term(self, 0);
        for index in 1..count {
            let next = term(self, index);
            total = self.same_type(add, ty, &[total, next]);
        }
        total
    }

    /// The determinant of some rows and columns, by cofactors down the first of those columns.
    fn minor(
        &mut self,
        matrix: &Part<R::Lane>,
        rows: Kept,
        columns: Kept,
        known: &mut Minors<R::Lane>,
    ) -> R::Lane {
        let (ty, column) = (matrix.ty.scalar(), columns.trailing_zeros() as usize);
        if rows.is_power_of_two() {
            return matrix.at(rows.trailing_zeros() as usize, column);
        }
        if let Some(&(_, minor)) = known.iter().find(|minor| minor.0 == [rows, columns]) {
            return minor;
        }
        let mut term = |shaper: &mut Self, row: usize| {
            let minor = shaper.minor(matrix, rows & !(1 << row), columns & !(1 << column), known);
            shaper.same_type(Op::FMul, ty, &[matrix.at(row, column), minor])
        };
        let mut total = term(self, rows.trailing_zeros() as usize);
        for (row, op) in (0..4).filter(|row| rows >> row & 1 == 1).skip(1).zip([Op::FSub, Op::FAdd, Op::FSub])
        {
            let next = term(self, row);
            total = self.same_type(op, ty, &[total, next]);
        }
        known.extend((rows.count_ones() == 2).then_some(([rows, columns], total)));
        total
    }

    fn equals(&mut self, (lane, ty): (R::Lane, Scalar), number: usize) -> R::Lane {
        if number as u64 > ty.mask() {
            return self.interpretation.constant(Scalar::Bool, 0);
        }
        let number = self.interpretation.constant(ty, number as u64);
        self.same_type(Op::IEqual, ty, &[lane, number])
    }

    /// The option that `choice` numbers; past the end, zero.
    fn pick(
        &mut self,
        ty: Scalar,
        choice: (R::Lane, Scalar),
        count: usize,
        option: impl Fn(usize) -> R::Lane,
    ) -> R::Lane {
        if let Some(known) = self.interpretation.known(choice.0) {
            return if known < count as u64 {
                option(known as usize)
            } else {
                self.interpretation.constant(ty, 0)
            };
        }
        (0..count).fold(self.interpretation.constant(ty, 0), |otherwise, index| {
            let is_chosen = self.equals(choice, index);
            self.same_type(Op::Select, ty, &[is_chosen, option(index), otherwise])
        })
    }

    /// A component of the same bits in other widths. Lower components are the lower bits.
    fn regrouped(&mut self, value: &Part<R::Lane>, to: Scalar, index: usize) -> R::Lane {
        let from = value.ty.scalar();
        let [from_bits, to_bits] = [from, to].map(Scalar::bits_type);
        let (from_width, to_width) = (from.width() as usize, to.width() as usize);
        let source =
            |shaper: &mut Self, index| shaper.call(Op::Bitcast, [from, from_bits], &[value.lanes[index]]);
        let shift = |shaper: &mut Self, op, ty, lane, count: usize| {
            let amount = shaper.interpretation.constant(ty, count as u64);
            if count == 0 { lane } else { shaper.same_type(op, ty, &[lane, amount]) }
        };
        let bits = if from_width > to_width {
            let whole = source(self, index * to_width / from_width);
            let lowered = shift(self, Op::ShiftRightLogical, from_bits, whole, index * to_width % from_width);
            self.call(Op::UConvert, [from_bits, to_bits], &[lowered])
        } else {
            let parts = to_width / from_width;
            self.sum(to_bits, parts, |shaper, part| {
                let narrow = source(shaper, index * parts + part);
                let wide = shaper.call(Op::UConvert, [from_bits, to_bits], &[narrow]);
                shift(shaper, Op::ShiftLeftLogical, to_bits, wide, part * from_width)
            })
        };
        self.call(Op::Bitcast, [to_bits, to], &[bits])
    }
}

/// A component of all the parts laid end to end.
fn joined<Lane: Copy>(parts: &[Part<Lane>], index: usize) -> Lane {
    match index.checked_sub(parts[0].ty.components()) {
        Some(later) => joined(&parts[1..], later),
        None => parts[0].lanes[index],
    }
}

/// The number of a vector's components or of a matrix's columns.
fn members(ty: Type) -> usize {
    if ty.columns() == 1 { ty.rows() } else { ty.columns() }
}
