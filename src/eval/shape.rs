//! The functions by which formulas rearrange components and combine them through other rows.

use arrayvec::ArrayVec;

use super::Op;
use super::op::Shape;
use super::walk::{Lanes, Reading, Walk};
use crate::number::{Scalar, Type};

/// The rows or the columns that are left of a matrix, as bits.
type Kept = u8;

/// The 2 by 2 minors found so far, by their rows and columns. Larger ones share them many times over.
type Minors<Lane> = ArrayVec<([Kept; 2], Lane), 36>;

impl<R: Reading> Walk<'_, R> {
    /// A shape function's result, which has type `ty`.
    #[inline(always)]
    pub(super) fn shape(&mut self, shape: Shape, operands: &[Lanes], ty: Type) -> Lanes {
        let mut minors = Minors::new();
        self.build(
            ty,
            #[inline(always)]
            |walk, index| walk.shape_lane(shape, operands, ty, index, &mut minors),
        )
    }

    #[inline(always)]
    fn shape_lane(
        &mut self,
        shape: Shape,
        operands: &[Lanes],
        ty: Type,
        index: usize,
        minors: &mut Minors<R::Lane>,
    ) -> R::Lane {
        let (first, scalar, rows) = (operands[0], ty.scalar(), ty.rows());
        let all: Kept = (1 << first.ty.rows()) - 1;
        let (row, column) = if ty.columns() == 1 { (index, 0) } else { (index % rows, index / rows) };
        match shape {
            Shape::Sum => self.sum(scalar, first.ty.rows(), |walk, term| walk.lane(first, term)),
            Shape::SumsBefore if index == 0 => self.reading.constant(scalar, 0),
            Shape::SumsBefore => self.sum(scalar, index, |walk, term| walk.lane(first, term)),
            Shape::Product => self.sum(scalar, first.ty.columns(), |walk, term| {
                walk.same_type(
                    Op::FMul,
                    scalar,
                    &[walk.at(first, row, term), walk.at(operands[1], term, column)],
                )
            }),
            Shape::Outer => {
                self.same_type(Op::FMul, scalar, &[self.lane(first, row), self.lane(operands[1], column)])
            }
            Shape::Transpose => self.at(first, column, row),
            Shape::Rotate => self.lane(first, (index + 1) % rows),
            Shape::Determinant => self.minor(first, all, all, minors),
            Shape::Adjugate => {
                let minor = self.minor(first, all & !(1 << column), all & !(1 << row), minors);
                if (row + column) % 2 == 0 { minor } else { self.same_type(Op::FNegate, scalar, &[minor]) }
            }
            Shape::Member => {
                let choice = (self.lane(operands[1], 0), operands[1].ty.scalar());
                self.pick(scalar, choice, members(first.ty), |walk, member| {
                    walk.lane(first, member * rows + index)
                })
            }
            Shape::Replace => {
                let (member, within) = if ty.columns() == 1 { (index, 0) } else { (column, row) };
                let is_chosen = self.equals((self.lane(operands[2], 0), operands[2].ty.scalar()), member);
                self.same_type(
                    Op::Select,
                    scalar,
                    &[is_chosen, self.lane(operands[1], within), self.lane(first, index)],
                )
            }
            Shape::Members => self.reading.constant(scalar, members(first.ty) as u64),
            Shape::Shuffle => {
                let (choice, count) =
                    ((self.lane(operands[2], index), Scalar::U32), first.ty.rows() + operands[1].ty.rows());
                self.pick(scalar, choice, count, |walk, member| walk.joined(operands, member))
            }
            Shape::Join => self.joined(operands, index),
            Shape::Regroup => self.regrouped(first, scalar, index),
        }
    }

    #[inline]
    fn same_type(&mut self, op: Op, ty: Scalar, operands: &[R::Lane]) -> R::Lane {
        self.call(op, [ty, ty], operands)
    }

    #[inline]
    fn at(&self, matrix: Lanes, row: usize, column: usize) -> R::Lane {
        self.lane(matrix, column * matrix.ty.rows() + row)
    }

    /// The terms added from left to right. Truths add by "or".
    #[inline]
    fn sum(&mut self, ty: Scalar, count: usize, term: impl Fn(&mut Self, usize) -> R::Lane) -> R::Lane {
        let add = match ty {
            Scalar::Bool => Op::LogicalOr,
            _ if ty.is_float() => Op::FAdd,
            _ => Op::IAdd,
        };
        (1..count).fold(term(self, 0), |total, index| {
            let next = term(self, index);
            self.same_type(add, ty, &[total, next])
        })
    }

    /// The determinant of some rows and columns, by cofactors down the first of those columns.
    fn minor(&mut self, matrix: Lanes, rows: Kept, columns: Kept, known: &mut Minors<R::Lane>) -> R::Lane {
        let (ty, column) = (matrix.ty.scalar(), columns.trailing_zeros() as usize);
        if rows.is_power_of_two() {
            return self.at(matrix, rows.trailing_zeros() as usize, column);
        }
        if let Some(&(_, minor)) = known.iter().find(|minor| minor.0 == [rows, columns]) {
            return minor;
        }
        let mut term = |walk: &mut Self, row: usize| {
            let minor = walk.minor(matrix, rows & !(1 << row), columns & !(1 << column), known);
            walk.same_type(Op::FMul, ty, &[walk.at(matrix, row, column), minor])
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
        let number = self.reading.constant(ty, number as u64);
        self.same_type(Op::IEqual, ty, &[lane, number])
    }

    /// The option that `choice` numbers; past the end, zero.
    fn pick(
        &mut self,
        ty: Scalar,
        choice: (R::Lane, Scalar),
        count: usize,
        option: impl Fn(&Self, usize) -> R::Lane,
    ) -> R::Lane {
        if let Some(known) = self.reading.known(choice.0).filter(|&known| known < count as u64) {
            return option(self, known as usize);
        }
        (0..count).fold(self.reading.constant(ty, 0), |otherwise, index| {
            let is_chosen = self.equals(choice, index);
            self.same_type(Op::Select, ty, &[is_chosen, option(self, index), otherwise])
        })
    }

    /// A component of all the parts laid end to end.
    fn joined(&self, parts: &[Lanes], index: usize) -> R::Lane {
        match index.checked_sub(parts[0].ty.components()) {
            Some(later) => self.joined(&parts[1..], later),
            None => self.lane(parts[0], index),
        }
    }

    /// A component of the same bits in other widths. Lower components are the lower bits.
    fn regrouped(&mut self, value: Lanes, to: Scalar, index: usize) -> R::Lane {
        let from = value.ty.scalar();
        let [from_bits, to_bits] = [from, to].map(Scalar::bits_type);
        let (from_width, to_width) = (from.width() as usize, to.width() as usize);
        let source =
            |walk: &mut Self, index| walk.call(Op::Bitcast, [from, from_bits], &[walk.lane(value, index)]);
        let shift = |walk: &mut Self, op, ty, lane, count: usize| {
            let amount = walk.reading.constant(ty, count as u64);
            if count == 0 { lane } else { walk.same_type(op, ty, &[lane, amount]) }
        };
        let bits = if from_width > to_width {
            let whole = source(self, index * to_width / from_width);
            let lowered = shift(self, Op::ShiftRightLogical, from_bits, whole, index * to_width % from_width);
            self.call(Op::UConvert, [from_bits, to_bits], &[lowered])
        } else {
            let parts = to_width / from_width;
            self.sum(to_bits, parts, |walk, part| {
                let narrow = source(walk, index * parts + part);
                let wide = walk.call(Op::UConvert, [from_bits, to_bits], &[narrow]);
                shift(walk, Op::ShiftLeftLogical, to_bits, wide, part * from_width)
            })
        };
        self.call(Op::Bitcast, [to_bits, to], &[bits])
    }
}

/// The number of a vector's components or of a matrix's columns.
fn members(ty: Type) -> usize {
    if ty.columns() == 1 { ty.rows() } else { ty.columns() }
}
