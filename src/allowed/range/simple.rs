//! Sums and products in one pass over their columns, where a rule takes five or more.
//!
//! A range is *simple* if it is lost, or if it cannot be NaN and each end is a normal number or a zero whose sign does
//! not matter. Nothing but rounding happens to such an operand or result. The lanes that are not simple are packed, and
//! take the general way.
//!
//! A long lane function is bound by its latency, and a comparison takes three times as long as a sum. So the tests here
//! are reduced to few comparisons, and no value waits for one that it does not need.

use std::hint::select_unpredictable as pick;

use arrayvec::ArrayVec;

use super::column::{Ranges, lane};
use super::directed::{max, min};
use super::error::Floats;
use super::real::{finitely_added, moderately_multiplied};
use super::value::{Range, merged};

/// The most lanes that are packed. If more are not simple, all take the general way.
const MAX_PACKED: usize = 128;

/// What a row is if it only rounds a sum or a product of its two operands.
#[derive(Clone, Copy, PartialEq)]
pub enum Arithmetic {
    Sum,
    Difference,
    Product,
}

/// The simple ranges of one type.
#[derive(Clone, Copy)]
pub struct Simple {
    floats: Floats,
    /// 1 if a zero is simple, and otherwise 0.
    skips_zero: u64,
    /// The zero whose sum with a high end gives that both signs if it is zero, or else changes nothing.
    zero: f64,
}

impl Simple {
    /// None if operands may be narrowed, or if `f64` does not hold each product of two.
    pub fn of(floats: Floats) -> Option<Self> {
        let (skips_zero, zero) = if floats.ignores_zero_sign { (1, 0.0) } else { (0, -0.0) };
        (!floats.is_relaxed && floats.grid.epsilon > f64::EPSILON).then_some(Self {
            floats,
            skips_zero,
            zero,
        })
    }

    /// Whether some ranges are all simple, or one is lost. `whole` has the notes of all.
    #[inline(always)]
    pub fn are<const K: usize>(self, ranges: [Range; K], whole: Range) -> bool {
        // The bits before those of zero are a NaN, which the minimum passes over.
        let before =
            lane!(|magnitude: f64| f64::from_bits(magnitude.to_bits().wrapping_sub(self.skips_zero)));
        let (grid, mut index) = (self.floats.grid, 0);
        let (mut least, mut greatest) = (grid.greatest, grid.least_normal);
        while index < K {
            let (low, high) = (ranges[index].low.abs(), ranges[index].high.abs());
            (least, greatest) = (min(before(low), min(before(high), least)), max(max(low, high), greatest));
            index += 1;
        }
        (least >= before(grid.least_normal)) & (greatest <= grid.greatest) & !whole.may_be_nan()
            | whole.is_lost()
    }

    /// The true values, if the operands are simple. Its zeros are not settled.
    #[inline(always)]
    pub fn exact(arithmetic: Arithmetic, a: Range, b: Range) -> Range {
        let whole = Range { notes: merged(a.notes, b.notes), ..a };
        let [low, high] = match arithmetic {
            Arithmetic::Sum => finitely_added(a, b),
            Arithmetic::Difference => finitely_added(a, b.negated()),
            Arithmetic::Product => moderately_multiplied(a, b),
        };
        whole.with_ends([
            pick(whole.is_lost(), f64::NEG_INFINITY, low),
            pick(whole.is_lost(), f64::INFINITY, high),
        ])
    }

    /// It, with both zeros for one whose sign does not matter.
    #[inline(always)]
    pub fn with_zeros(self, x: Range) -> Range {
        x.with_ends([-(self.zero - x.low), x.high + self.zero])
    }

    /// The floats around a simple range.
    #[inline(always)]
    pub fn rounded_outward(self, x: Range) -> Range {
        self.with_zeros(self.floats.on_normals().rounded(x))
    }

    /// Makes `out` what a driver may give if no rounding mode is declared. The rest is as for [`write`].
    pub fn apply(
        self,
        arithmetic: Arithmetic,
        (operands, active): ([&Ranges; 2], &[u64]),
        out: &mut Ranges,
        general: &mut dyn FnMut([&Ranges; 2], [&mut Ranges; 1]),
    ) {
        macro_rules! write {
            ($arithmetic:ident) => {{
                let simply = lane!(|[a, b]: [Range; 2]| {
                    let exact = Self::exact(Arithmetic::$arithmetic, a, b);
                    ([self.rounded_outward(exact)], self.are([a, b, exact], exact))
                });
                write([out], (operands, active), simply, general)
            }};
        }
        match arithmetic {
            Arithmetic::Sum => write!(Sum),
            Arithmetic::Difference => write!(Difference),
            Arithmetic::Product => write!(Product),
        }
    }
}

/// Gives the active lanes the results of `simply` where that says that they are simple, and else those of `general`.
pub fn write<const K: usize, const N: usize>(
    mut results: [&mut Ranges; N],
    (operands, active): ([&Ranges; K], &[u64]),
    simply: impl Fn([Range; K]) -> ([Range; N], bool),
    general: &mut dyn FnMut([&Ranges; K], [&mut Ranges; N]),
) {
    let mut left = ArrayVec::<_, MAX_PACKED>::new();
    if !Ranges::try_zip(results.each_mut().map(|result| &mut **result), (operands, active), simply, &mut left)
    {
        return general(operands, results);
    }
    if !left.is_empty() {
        let mut packed = (operands.map(|_| Ranges::default()), [(); N].map(|()| Ranges::default()));
        packed.0.iter_mut().zip(operands).for_each(|(packed, operand)| packed.pick(operand, &left));
        general(packed.0.each_ref(), packed.1.each_mut());
        results.into_iter().zip(&packed.1).for_each(|(result, packed)| result.place(packed, &left));
    }
}
