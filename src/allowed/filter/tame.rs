//! Finds the operands on which an inherited formula surely has a bound, a cell of them at a time.
//!
//! Interval arithmetic over a whole cell holds for each point in it, so one evaluation serves all.

use bytemuck::Pod;

use crate::allowed::format::{Format, magnitude};
use crate::allowed::graph::Graph;
use crate::allowed::inherited::{Pass, Span};
use crate::allowed::terms::Terms;
use crate::eval::Column;
use crate::number::Int;

/// The leading bits of the operands that name a cell, for one operand and for two.
const CELL_BITS: [u32; 2] = [13, 16];

#[derive(Clone, Copy, PartialEq)]
enum Cell {
    Unknown,
    Wild,
    Tame,
}

/// What is known so far of the cells of one componentwise row.
#[derive(Clone)]
pub struct Cells {
    format: &'static Format,
    /// The leading bits of each operand that count.
    bits: u32,
    cells: Vec<Cell>,
}

impl Cells {
    /// None if the cells would be too coarse to hold one exponent each.
    pub fn new(format: &'static Format, operands: usize) -> Option<Self> {
        let total = *CELL_BITS.get(operands - 1)?;
        let bits = total / operands as u32;
        let is_fine = 1 << (format.ty.width() - bits) <= format.least_normal_bits;
        is_fine.then(|| Self { format, bits, cells: vec![Cell::Unknown; 1 << total] })
    }

    /// Sets each lane of `tame` to 1 if the formula surely has a finite bound there or gives only
    /// NaN, and else to 0.
    pub fn mark(&mut self, graph: &Graph, terms: &Terms, operands: &[Column], tame: &mut [u8]) {
        let mut keys = vec![0; tame.len()];
        for column in operands {
            match self.format.ty.size() {
                2 => self.append_keys::<u16>(column, &mut keys),
                4 => self.append_keys::<u32>(column, &mut keys),
                _ => self.append_keys::<u64>(column, &mut keys),
            }
        }
        for (mark, key) in tame.iter_mut().zip(keys) {
            if self.cells[usize::from(key)] == Cell::Unknown {
                self.cells[usize::from(key)] = self.explore(graph, terms, key, operands.len() as u32);
            }
            *mark = u8::from(self.cells[usize::from(key)] == Cell::Tame);
        }
    }

    fn append_keys<B: Int + Pod>(&self, column: &Column, keys: &mut [u16]) {
        let shift = self.format.ty.width() - self.bits;
        for (key, bits) in keys.iter_mut().zip(bytemuck::cast_slice::<_, B>(column.bytes())) {
            *key = *key << self.bits | bits.unsigned_shr(shift).word() as u16;
        }
    }

    #[cold]
    fn explore(&self, graph: &Graph, terms: &Terms, key: u16, operands: u32) -> Cell {
        let (format, shift) = (self.format, self.format.ty.width() - self.bits);
        let span = |place| {
            let first = u64::from(key >> (place * self.bits)) << shift & format.ty.mask();
            let (a, b) = (format.value(first), format.value(first | ((1 << shift) - 1)));
            match a {
                _ if a.is_nan() => Span::Nan,
                _ if a.is_infinite() => Span::Unbounded,
                _ => Span::Within([a.min(b), a.max(b)]),
            }
        };
        let root = Pass::new(graph, &Vec::from_iter((0..operands).rev().map(span)), Some(terms)).root(0);
        // An allowed range reaches at most three times as far as the formula's.
        let is_bounded = root.finite().is_some_and(|ends| magnitude(ends) < format.greatest() / 4.0);
        if is_bounded || root == Span::Nan { Cell::Tame } else { Cell::Wild }
    }
}
