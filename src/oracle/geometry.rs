//! Vector and matrix formulas: left to right, unfused, each step under the mode.

use std::ops::{Add, Div, Mul, Neg, Sub};

use super::{
    float::Float,
    lanes::{matrix, strict, vector},
};
use crate::number::{Component, Type, Undefined, Value};

/// A float that knows its mode, so that formulas read as they do in the specification.
#[derive(Clone, Copy)]
struct Number {
    float: Float,
    bits: Component,
}

impl Number {
    fn map(self, function: fn(Float, u64) -> u64) -> Self {
        Self { bits: self.bits.map(|x| function(self.float, x)), ..self }
    }

    fn constant(self, n: i128) -> Self {
        Self { bits: Ok(self.float.integer(n)), ..self }
    }

    /// `negative` if this is below zero, and else `otherwise`.
    fn choose(self, negative: Self, otherwise: Self) -> Self {
        let chosen = |x| if self.float.ordered(x, i64::lt, 0) { negative.bits } else { otherwise.bits };
        Self { bits: self.bits.and_then(chosen), ..self }
    }
}

macro_rules! operators {
    ($($Trait:ident $method:ident),*) => {$(
        impl $Trait for Number {
            type Output = Self;

            fn $method(self, other: Self) -> Self {
                Self { bits: strict([self.bits, other.bits], |[a, b]| self.float.$method(a, b)), ..self }
            }
        }
    )*};
}

operators!(Add add, Sub sub, Mul mul, Div div);

impl Neg for Number {
    type Output = Self;

    fn neg(self) -> Self {
        self.map(Float::negate)
    }
}

fn value(ty: Type, component: impl Fn(usize) -> Number) -> Value {
    Value::from_fn(ty, |index| component(index).bits)
}

fn scalar(like: &Value, number: Number) -> Value {
    value(like.ty().scalar().into(), |_| number)
}

fn dot(a: &[Number], b: &[Number]) -> Number {
    (1..a.len()).fold(a[0] * b[0], |sum, index| sum + a[index] * b[index])
}

/// A square matrix's columns, without one row and one column.
fn minor(m: &[Vec<Number>], row: usize, column: usize) -> Vec<Vec<Number>> {
    let mut minor = m.to_vec();
    minor.remove(column);
    for column in &mut minor {
        column.remove(row);
    }
    minor
}

fn determinant(m: &[Vec<Number>]) -> Number {
    if m.len() == 1 {
        return m[0][0];
    }
    let term = |row| m[0][row] * determinant(&minor(m, row, 0));
    (1..m.len()).fold(term(0), |sum, row| if row % 2 == 1 { sum - term(row) } else { sum + term(row) })
}

impl Float {
    fn numbers(self, value: &Value) -> Vec<Number> {
        value.components().map(|bits| Number { float: self, bits }).collect()
    }

    fn columns(self, m: &Value) -> Vec<Vec<Number>> {
        self.numbers(m).chunks(m.ty().rows()).map(<[_]>::to_vec).collect()
    }

    pub fn dot(self, a: &Value, b: &Value) -> Value {
        scalar(a, dot(&self.numbers(a), &self.numbers(b)))
    }

    /// A matrix times a matrix or a column vector.
    pub fn product(self, left: &Value, right: &Value) -> Value {
        let (rows, columns) = (self.columns(&super::moves::transpose(left)), self.columns(right));
        let ty = matrix(left.ty().scalar(), rows.len(), columns.len());
        value(ty, |index| dot(&rows[index % rows.len()], &columns[index / rows.len()]))
    }

    pub fn row_times_matrix(self, row: &Value, m: &Value) -> Value {
        let (row, columns) = (self.numbers(row), self.columns(m));
        value(vector(m.ty().scalar(), columns.len()), |index| dot(&row, &columns[index]))
    }

    pub fn outer_product(self, column: &Value, row: &Value) -> Value {
        let (a, b) = (self.numbers(column), self.numbers(row));
        value(matrix(row.ty().scalar(), a.len(), b.len()), |index| a[index % a.len()] * b[index / a.len()])
    }

    pub fn determinant(self, m: &Value) -> Value {
        scalar(m, determinant(&self.columns(m)))
    }

    pub fn inverse(self, m: &Value) -> Value {
        let columns = self.columns(m);
        let mut divisor = determinant(&columns);
        if divisor.bits.is_ok_and(|x| self.format.is_zero(x)) {
            divisor.bits = Err(Undefined::Singular);
        }
        value(m.ty(), |index| {
            let (row, column) = (index % columns.len(), index / columns.len());
            let transposed = determinant(&minor(&columns, column, row));
            (if (row + column) % 2 == 1 { -transposed } else { transposed }) / divisor
        })
    }

    pub fn length(self, x: &Value) -> Value {
        let numbers = self.numbers(x);
        scalar(x, dot(&numbers, &numbers).map(Float::sqrt))
    }

    pub fn distance(self, p0: &Value, p1: &Value) -> Value {
        let (a, b) = (self.numbers(p0), self.numbers(p1));
        self.length(&value(p0.ty(), |index| a[index] - b[index]))
    }

    pub fn cross(self, x: &Value, y: &Value) -> Value {
        let (a, b) = (self.numbers(x), self.numbers(y));
        value(x.ty(), |index| {
            let (next, last) = ((index + 1) % 3, (index + 2) % 3);
            a[next] * b[last] - b[next] * a[last]
        })
    }

    pub fn normalize(self, x: &Value) -> Value {
        let numbers = self.numbers(x);
        let scale = dot(&numbers, &numbers).map(Float::inverse_sqrt);
        value(x.ty(), |index| numbers[index] * scale)
    }

    pub fn face_forward(self, normal: &Value, incident: &Value, reference: &Value) -> Value {
        let (n, facing) = (self.numbers(normal), dot(&self.numbers(reference), &self.numbers(incident)));
        value(normal.ty(), |index| facing.choose(n[index].map(Float::read), -n[index]))
    }

    pub fn reflect(self, incident: &Value, normal: &Value) -> Value {
        let (i, n) = (self.numbers(incident), self.numbers(normal));
        let d = dot(&n, &i);
        value(incident.ty(), |index| i[index] - d.constant(2) * d * n[index])
    }

    pub fn refract(self, incident: &Value, normal: &Value, eta: &Value) -> Value {
        let (i, n, eta) = (self.numbers(incident), self.numbers(normal), self.numbers(eta)[0]);
        let (d, zero, one) = (dot(&n, &i), eta.constant(0), eta.constant(1));
        let k = one - eta * eta * (one - d * d);
        value(incident.ty(), |index| {
            k.choose(zero, eta * i[index] - (eta * d + k.map(Float::sqrt)) * n[index])
        })
    }
}
