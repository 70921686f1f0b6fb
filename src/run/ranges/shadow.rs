//! What a driver may have in each lane of a register.

use std::cell::RefCell;
use std::ops::Deref;
use std::rc::Rc;

use crate::allowed::range::{AnyOrder, Range, Ranges, Scratch, Terms, lane};
use crate::eval::Op;
use crate::number::cpu::{LANES, on_level};
use crate::number::{Level, Scalar};
use crate::run::machine::Mask;

/// The most columns that a thread keeps for reuse.
const SPARE_COLUMNS: usize = 64;

thread_local! {
    /// The column that was dropped last is the likeliest to be in the cache.
    static SPARE: RefCell<Vec<Ranges>> = const { RefCell::new(Vec::new()) };
}

/// A column whose ranges and length are arbitrary.
pub(in crate::run) fn spare() -> Ranges {
    SPARE.with_borrow_mut(Vec::pop).unwrap_or_default()
}

struct Recycled(Ranges);

impl Clone for Recycled {
    fn clone(&self) -> Self {
        let mut copy = spare();
        copy.clone_from(&self.0);
        Self(copy)
    }
}

impl Drop for Recycled {
    fn drop(&mut self) {
        let ranges = std::mem::take(&mut self.0);
        _ = SPARE.try_with(|spare| {
            let mut spare = spare.borrow_mut();
            if spare.len() < SPARE_COLUMNS {
                spare.push(ranges);
            }
        });
    }
}

/// A column that is copied only when one of its holders changes it.
#[derive(Clone)]
pub(in crate::run) struct Column(Rc<Recycled>);

impl From<Ranges> for Column {
    fn from(ranges: Ranges) -> Self {
        Self(Rc::new(Recycled(ranges)))
    }
}

impl Deref for Column {
    type Target = Ranges;

    #[inline(always)]
    fn deref(&self) -> &Ranges {
        &self.0.0
    }
}

impl Column {
    pub fn make(fill: impl FnOnce(&mut Ranges)) -> Self {
        let mut ranges = spare();
        fill(&mut ranges);
        ranges.into()
    }

    pub fn change(&mut self) -> &mut Ranges {
        &mut Rc::make_mut(&mut self.0).0
    }

    pub fn negated(&self) -> Self {
        Self::make(|out| {
            out.zip(
                [self],
                #[inline(always)]
                |[own]| own.negated(),
            )
        })
    }

    /// The lanes whose range passes a test.
    #[inline(always)]
    pub fn lanes_where(&self, test: impl Fn(Range) -> bool + Copy) -> Mask {
        lanes_where([self], lane!(|[range]| test(range)))
    }

    /// The lanes that may have several values.
    pub fn unsure(&self) -> Mask {
        self.lanes_where(lane!(|range: Range| range.low != range.high))
    }

    /// Takes another's ranges in the lanes `taken`, and the hull of the two in those of them that are `shared`.
    fn blend(&mut self, other: &Ranges, taken: &Mask, shared: &Mask) {
        #[inline(always)]
        fn plane<T: Copy>(own: &mut [T], other: &[T], taken: &Mask) {
            let chunks = own.chunks_mut(LANES).zip(other.chunks(LANES)).zip(taken.0);
            for ((own, other), word) in chunks.filter(|chunk| chunk.1 != 0) {
                for (bit, (own, &other)) in own.iter_mut().zip(other).enumerate() {
                    *own = std::hint::select_unpredictable(word >> bit & 1 == 1, other, *own);
                }
            }
        }
        let (own, replaced) = (self.change(), *taken - *shared);
        (*taken & *shared).lanes().for_each(|lane| own.set(lane, own.get(lane).hull(other.get(lane))));
        let (to, from) = (own.parts_mut(), other.parts());
        on_level!(Level::default(), _ => {
            plane(to.0, from.0, &replaced);
            plane(to.1, from.1, &replaced);
            plane(to.2, from.2, &replaced);
        });
    }
}

/// The lanes in which the ranges of some columns pass a test.
#[inline(always)]
pub(in crate::run) fn lanes_where<const K: usize>(
    columns: [&Ranges; K],
    test: impl Fn([Range; K]) -> bool + Copy,
) -> Mask {
    let mut mask = Mask::default();
    Ranges::find(columns, &mut mask.0, test);
    mask
}

/// A sum or a product whose terms a driver may take in any order.
pub(in crate::run) struct Order {
    /// The opcode, the type, and whether it has `RelaxedPrecision`. Only chains of one kind are joined.
    pub kind: (Op, Scalar, bool),
    pub any: AnyOrder,
}

/// What [`AnyOrder`] keeps of the terms so far.
#[derive(Clone)]
pub(in crate::run) struct Chain<'a> {
    pub order: &'a Order,
    pub columns: [Column; 2],
    /// The step to blame if it has no bound.
    pub tag: u32,
}

impl<'a> Chain<'a> {
    fn make(order: &'a Order, tag: u32, fill: impl FnOnce(&mut [Ranges; 2])) -> Self {
        let mut columns = [spare(), spare()];
        fill(&mut columns);
        Self { order, columns: columns.map(Column::from), tag }
    }

    pub fn start(order: &'a Order, tag: u32, term: &Ranges) -> Self {
        Self::make(order, tag, |columns| order.any.start(term, columns))
    }

    pub fn join([a, b]: [&Side<'a>; 2], (order, tag): (&'a Order, u32), scratch: &mut Scratch) -> Self {
        Self::make(order, tag, |columns| order.any.join(a.terms(), b.terms(), columns, scratch))
    }

    pub fn negated(mut self) -> Self {
        self.columns[0] = self.columns[0].negated();
        self
    }

    fn blend(&mut self, other: &Self, taken: &Mask, shared: &Mask) {
        self.columns.iter_mut().zip(other.parts()).for_each(|(own, from)| own.blend(from, taken, shared));
    }

    fn parts(&self) -> [&Ranges; 2] {
        [&self.columns[0], &self.columns[1]]
    }
}

/// What is joined to a sum or a product. One term needs no weight of its own.
pub(in crate::run) enum Side<'a> {
    One(Column),
    Chain(Chain<'a>),
}

impl<'a> Side<'a> {
    fn terms(&self) -> Terms<'_> {
        match self {
            Self::One(term) => Terms::One(term),
            Self::Chain(chain) => Terms::Chain(chain.parts()),
        }
    }

    pub fn into_chain(self, order: &'a Order, tag: u32) -> Chain<'a> {
        match self {
            Self::One(term) => Chain::start(order, tag, &term),
            Self::Chain(chain) => chain,
        }
    }

    pub fn negated(self) -> Self {
        match self {
            Self::One(term) => Self::One(term.negated()),
            Self::Chain(chain) => Self::Chain(chain.negated()),
        }
    }
}

/// One lane of a [`Shadow`].
#[derive(Clone, Copy)]
pub(in crate::run) struct Cell<'a> {
    pub range: Range,
    pub chain: Option<(&'a Order, [Range; 2])>,
}

impl From<Range> for Cell<'_> {
    fn from(range: Range) -> Self {
        Self { range, chain: None }
    }
}

impl Cell<'_> {
    /// Either of two. Where only one is a chain, or they are of two kinds, the result is none.
    pub fn hull(self, other: Self) -> Self {
        let chains = self.chain.zip(other.chain).filter(|(own, other)| own.0.kind == other.0.kind);
        let chain =
            chains.map(|((order, own), (_, other))| (order, [own[0].hull(other[0]), own[1].hull(other[1])]));
        Self { range: self.range.hull(other.range), chain }
    }
}

/// The default stands for a register that has the reference's bits on every driver.
#[derive(Clone, Default)]
pub(in crate::run) struct Shadow<'a> {
    pub is_inexact: bool,
    /// It is made when it is first needed: from the chain, or else from the register's bits.
    pub range: Option<Column>,
    pub chain: Option<Chain<'a>>,
}

impl From<Column> for Shadow<'_> {
    fn from(range: Column) -> Self {
        Self { is_inexact: true, range: Some(range), ..Self::default() }
    }
}

impl<'a> From<Chain<'a>> for Shadow<'a> {
    fn from(chain: Chain<'a>) -> Self {
        Self { is_inexact: true, chain: Some(chain), ..Self::default() }
    }
}

impl<'a> Shadow<'a> {
    /// `lanes` long, with these cells and anything in the other lanes.
    #[inline(always)]
    pub fn gather(lanes: usize, tag: u32, cells: impl Iterator<Item = (usize, Cell<'a>)>) -> Self {
        let (mut ranges, mut chains, mut terms) = (spare(), None, Mask::default());
        ranges.fill(Range::point(1.0), lanes);
        for (lane, Cell { range, chain }) in cells {
            ranges.set(lane, range);
            let Some((order, parts)) = chain else {
                terms.set(lane, true);
                continue;
            };
            let (first, columns) = chains.get_or_insert_with(|| {
                let mut columns = [spare(), spare()];
                columns.iter_mut().zip(parts).for_each(|(column, part)| column.fill(part, lanes));
                (order, columns)
            });
            if first.kind == order.kind {
                columns[0].set(lane, parts[0]);
                columns[1].set(lane, parts[1]);
            } else {
                terms.set(lane, true);
            }
        }
        let chain = chains.map(|(order, columns)| {
            let mut chain = Chain { order, columns: columns.map(Column::from), tag };
            if !terms.is_empty() {
                chain.blend(&Chain::start(order, tag, &ranges), &terms, &Mask::default());
            }
            chain
        });
        Self { chain, ..Column::from(ranges).into() }
    }

    /// # Panics
    /// If it is exact and has not been given the register's bits.
    pub fn range(&mut self) -> &mut Column {
        self.range.get_or_insert_with(|| {
            let chain = self.chain.as_ref().expect("the bits have been loaded");
            Column::make(|range| chain.order.any.bound(chain.parts(), range, chain.tag))
        })
    }

    /// It has to have its range.
    #[inline(always)]
    pub fn cell(&self, lane: usize) -> Cell<'a> {
        let chain = self.chain.as_ref().map(lane!(|Chain { order, columns, .. }: &Chain<'a>| {
            (*order, [columns[0].get(lane), columns[1].get(lane)])
        }));
        Cell { range: self.range.as_ref().expect("it has its range").get(lane), chain }
    }

    pub fn chain_of(&self, order: &Order) -> Option<&Chain<'a>> {
        self.chain.as_ref().filter(|chain| chain.order.kind == order.kind)
    }

    /// Its terms if it is such a chain, and otherwise itself as one term.
    pub fn terms(&mut self, order: &Order) -> Side<'a> {
        self.chain_of(order).cloned().map_or_else(|| Side::One(self.range().clone()), Side::Chain)
    }

    /// Makes a column from each of those that it has.
    fn convert(&self, fill: impl Fn(&Ranges, &mut Ranges)) -> Self {
        let convert = |from: &Column| Column::make(|to| fill(from, to));
        let chain = self
            .chain
            .as_ref()
            .map(|chain| Chain { columns: chain.columns.each_ref().map(convert), ..*chain });
        Self { is_inexact: true, range: self.range.as_ref().map(convert), chain }
    }

    /// These of its lanes. It has to have its range or its chain.
    pub fn pick(&self, sources: &[usize]) -> Self {
        self.convert(|from, to| to.pick(from, sources))
    }

    /// `lanes` long, with each of its own lanes at its target, and the first in all others.
    pub fn scatter(&self, lanes: usize, targets: &[usize]) -> Self {
        self.convert(|from, to| {
            to.fill(from.get(0), lanes);
            to.place(from, targets);
        })
    }

    /// As [`Column::blend`].
    pub fn blend(&mut self, other: &mut Self, taken: &Mask, shared: &Mask) {
        let either = other.chain.as_ref().or(self.chain.as_ref()).map(|chain| (chain.order, chain.tag));
        let chain = either.map(|(order, tag)| {
            let (mut chain, from) =
                (self.terms(order).into_chain(order, tag), other.terms(order).into_chain(order, tag));
            self.range();
            self.chain = None;
            chain.blend(&from, taken, shared);
            chain
        });
        self.range().blend(other.range(), taken, shared);
        (self.is_inexact, self.chain) = (true, chain);
    }

    /// Its range, and the exact value of its chain, for changing.
    fn values(&mut self) -> impl Iterator<Item = &mut Ranges> {
        self.range();
        self.is_inexact = true;
        self.range
            .iter_mut()
            .chain(self.chain.as_mut().map(|chain| &mut chain.columns[0]))
            .map(Column::change)
    }

    pub fn update(&mut self, lanes: Mask, change: impl Fn(Range) -> Range) {
        for ranges in self.values() {
            lanes.lanes().for_each(|lane| ranges.set(lane, change(ranges.get(lane))));
        }
    }

    /// Changes the lanes whose range passes a test, or whose chain's exact value does if it has no range yet.
    #[inline(always)]
    pub fn update_where(&mut self, test: impl Fn(Range) -> bool + Copy, change: impl Fn(Range) -> Range) {
        let known = self.range.as_ref().or(self.chain.as_ref().map(|chain| &chain.columns[0]));
        let lanes = known.expect("it has one of the two").lanes_where(test);
        if !lanes.is_empty() {
            self.update(lanes, change);
        }
    }

    pub fn add_marks(&mut self, from: &Ranges) {
        for ranges in self.values() {
            ranges.update(
                [from],
                #[inline(always)]
                |own, [other]| own.marked(other.marks()),
            );
        }
    }
}
