//! Finds the operands on which an inherited formula surely has a bound, a cell of them at a time.
//!
//! Interval arithmetic over a whole cell holds for each point in it, so one evaluation serves all.

use crate::allowed::format::{Format, magnitude};
use crate::allowed::graph::Graph;
use crate::allowed::inherited::{Pass, Span};
use crate::allowed::terms::Terms;
use crate::eval::Column;

/// The leading bits of the operands that name a cell, for one operand and for two.
const CELL_BITS: [u32; 2] = [12, 16];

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

    /// Sets each lane of `tame` to 1 if the formula surely has a finite bound there, and else to 0.
    pub fn mark(&mut self, graph: &Graph, terms: &Terms, operands: &[Column], tame: &mut [u8]) {
        let shift = self.format.ty.width() - self.bits;
        for (lane, mark) in tame.iter_mut().enumerate() {
            let key = operands
                .iter()
                .fold(0, |key, column| key << self.bits | (column.word(lane) >> shift) as usize);
            if self.cells[key] == Cell::Unknown {
                let starts = operands.iter().map(|column| column.word(lane) >> shift << shift);
                let inputs: Vec<_> =
                    starts.map(|start| self.span(start, start | ((1 << shift) - 1))).collect();
                // An allowed range is at most three times as wide as the formula's, around the same middle.
                let range = Pass::new(graph, &inputs, Some(terms)).root(0).finite();
                let is_tame = range.is_some_and(|ends| magnitude(ends) < self.format.greatest() / 4.0);
                self.cells[key] = if is_tame { Cell::Tame } else { Cell::Wild };
            }
            *mark = u8::from(self.cells[key] == Cell::Tame);
        }
    }

    fn span(&self, first: u64, last: u64) -> Span {
        let (a, b) = (self.format.value(first), self.format.value(last));
        if self.format.is_finite(last) { Span::Within([a.min(b), a.max(b)]) } else { Span::Unbounded }
    }
}
