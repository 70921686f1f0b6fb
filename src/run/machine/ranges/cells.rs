//! The ranges of the scalars in one region of memory.
//!
//! A *granule* is as large as the smallest scalar that the program accesses there. Each takes a byte, and the other
//! tables take room only where they are written.

use super::table::Table;
use crate::allowed::range::{Loss, Range};
use crate::number::Scalar;
use crate::run::ranges::{Cell, Order};
use crate::run::schedule::Usage;

/// What was last stored to a granule: one more than the index of the scalar's type, and the flags below. Zero stands
/// for nothing.
type Stored = u8;

const TYPE: Stored = 0x1f;
/// The granule is not the first of its scalar.
const TAIL: Stored = 0x20;
const STATE: Stored = 0xc0;
const EXACT: Stored = 0;
const HAS_RANGE: Stored = 0x40;
/// The range held the driver's result, and was not kept.
const PASSED: Stored = 0x80;
/// The first granule's entry of `chains` is set too.
const HAS_CHAIN: Stored = 0xc0;

const _: () = assert!(Scalar::ALL.len() <= TYPE as usize);

#[inline(always)]
fn has_range(stored: Stored) -> bool {
    stored & HAS_RANGE != 0
}

/// What a driver may have in some bytes.
#[derive(Clone, Copy, PartialEq)]
pub(in crate::run) enum Content {
    Unwritten,
    /// The reference's bits.
    Exact,
    Range(Range),
    /// What it has.
    Passed,
}

/// A step, and the index of an invocation in the dispatch.
pub(in crate::run) type Writer = (u32, u64);

pub(in crate::run) struct Cells {
    shift: u32,
    stored: Vec<Stored>,
    ranges: Table<Range>,
    /// Only a buffer has them.
    writers: Option<Table<Writer>>,
    is_written: bool,
    /// A store whose address may differ between drivers, so that any scalar may have changed.
    pub doubt: Option<Loss>,
}

/// Cells while a program runs.
pub(super) struct Memory<'a> {
    pub cells: Cells,
    pub is_writable: bool,
    is_read: bool,
    /// Whether anything in it may differ from the reference.
    pub is_inexact: bool,
    /// What a driver left in it, if that is known and the program does not read it. Stores are judged at once then.
    pub result: Option<&'a [u8]>,
    chains: Table<(&'a Order, [Range; 2])>,
    /// For a scalar that an atomic has stored, the kind of that.
    atomics: rustc_hash::FxHashMap<usize, u8>,
}

impl Cells {
    pub fn is_written(&self) -> bool {
        self.is_written || self.doubt.is_some()
    }

    #[inline(always)]
    fn stored(&self, granule: usize) -> Stored {
        self.stored.get(granule).copied().unwrap_or(0)
    }

    /// Whether one whole scalar of a type starts at a granule.
    #[inline(always)]
    fn is_whole(&self, granule: usize, ty: Scalar) -> bool {
        let (first, parts) = (self.stored(granule), ty.size() >> self.shift);
        first & !STATE == ty as u8 + 1 && (1..parts).all(|part| self.stored(granule + part) == first | TAIL)
    }

    /// The number of scalars in the `length` bytes from an offset, if all have passed; or zero, if nothing is stored.
    pub fn passed(&self, offset: usize, length: usize) -> Option<usize> {
        let granules = offset >> self.shift..(offset + length).div_ceil(1 << self.shift);
        let stored = self.stored.get(granules).unwrap_or(&[0]);
        let first = *stored.first()?;
        let is_alike = stored.iter().fold(true, |all, &other| all & (other == first));
        (is_alike && (first == 0 || self.passed_at(offset).is_some())).then_some(if first == 0 {
            0
        } else {
            stored.len()
        })
    }

    /// The size of the scalar at an offset, if it has passed and is one granule.
    #[inline(always)]
    pub fn passed_at(&self, offset: usize) -> Option<usize> {
        let (stored, size) = (self.stored(offset >> self.shift), 1 << self.shift);
        (stored & !TYPE == PASSED && Scalar::ALL[usize::from(stored & TYPE) - 1].size() == size)
            .then_some(size)
    }

    /// The scalar at an offset, which has `left` bytes after it. What is not a whole scalar counts as an integer.
    #[inline(always)]
    pub fn at(&self, offset: usize, left: usize) -> (Scalar, Content) {
        let (granule, stored) = (offset >> self.shift, self.stored(offset >> self.shift));
        let ty = (stored & TYPE).checked_sub(1).map(|index| Scalar::ALL[usize::from(index)]);
        let whole = ty.filter(|&ty| ty.size() <= left && self.is_whole(granule, ty));
        let content = match (stored & STATE, self.ranges.get(granule).filter(|_| whole.is_some())) {
            _ if stored == 0 => Content::Unwritten,
            (EXACT, _) => Content::Exact,
            (PASSED, _) => Content::Passed,
            (_, Some(range)) => Content::Range(range),
            _ => Content::Range(Range::anything(Loss {
                cause: None,
                tag: self.writer(offset).map_or(0, |by| by.0),
            })),
        };
        let bits = || Scalar::integer(if left >> self.shift == 0 { 8 } else { 8 << self.shift }, false);
        (whole.or_else(bits).expect("a granule has 1 to 8 bytes"), content)
    }

    /// Adds the cells of another thread, which has stored to other granules.
    #[cfg(feature = "threads")]
    pub fn absorb(&mut self, Self { stored, ranges, writers, is_written, .. }: Self) {
        use super::table::PAGE;
        let is_stored = |granule: usize| stored.get(granule).is_some_and(|&stored| stored != 0);
        self.ranges.absorb(ranges, is_stored);
        if let (Some(own), Some(writers)) = (&mut self.writers, writers) {
            own.absorb(writers, is_stored);
        }
        // Memory that nothing has written to takes no room.
        for (own, other) in self.stored.chunks_mut(PAGE).zip(stored.chunks(PAGE)) {
            if other.iter().fold(0, |any, stored| any | stored) != 0 {
                own.iter_mut().zip(other).for_each(|(own, other)| *own |= other);
            }
        }
        self.is_written |= is_written;
    }

    /// What last stored at an offset.
    pub fn writer(&self, offset: usize) -> Option<Writer> {
        self.writers.as_ref()?.get(offset >> self.shift).filter(|_| self.stored(offset >> self.shift) != 0)
    }
}

impl<'a> Memory<'a> {
    pub fn new(size: usize, Usage { reads, writes, smallest }: Usage, is_buffer: bool) -> Self {
        let shift = if writes { smallest } else { smallest.min(4) }.ilog2();
        let (stored, ranges) =
            (vec![0; if writes { size.div_ceil(1 << shift) } else { 0 }], Table::default());
        let cells = Cells {
            shift,
            stored,
            ranges,
            writers: is_buffer.then(Table::default),
            is_written: false,
            doubt: None,
        };
        let (chains, atomics) = Default::default();
        Self { cells, is_writable: writes, is_read: reads, is_inexact: false, result: None, chains, atomics }
    }

    pub fn compare_with(&mut self, result: &'a [u8]) {
        self.result = (!self.is_read).then_some(result);
        self.cells.ranges.is_sparse = !self.is_read;
        self.cells.writers.iter_mut().for_each(|writers| writers.is_sparse = !self.is_read);
    }

    /// For the next batch of workgroups.
    pub fn clear(&mut self) {
        if std::mem::take(&mut self.cells.is_written) {
            self.cells.stored.fill(0);
            self.atomics.clear();
        }
        (self.is_inexact, self.cells.doubt) = (false, None);
    }

    pub fn doubt(&mut self, loss: Loss) {
        self.is_inexact = true;
        self.cells.doubt.get_or_insert(loss);
    }

    /// Notes the kind of atomic that has just written at an offset.
    pub fn note_atomic(&mut self, offset: usize, kind: u8) {
        self.atomics.insert(offset, kind);
    }

    /// The kind of atomic that last wrote at an offset, unless a store has done so since.
    pub fn atomic(&self, offset: usize) -> Option<u8> {
        self.atomics.get(&offset).copied()
    }

    pub fn has_passed(&self, offset: usize, ty: Scalar) -> bool {
        let granule = offset >> self.cells.shift;
        self.cells.stored(granule) & STATE == PASSED && self.cells.is_whole(granule, ty)
    }

    /// A scalar, unless it is exact. Ranges that were stored as another type get the blame `mixed`.
    #[inline(always)]
    pub fn read(&self, offset: usize, ty: Scalar, mixed: Loss) -> Option<Cell<'a>> {
        let (cells, granule) = (&self.cells, offset >> self.cells.shift);
        if let Some(loss) = cells.doubt {
            return Some(Range::anything(loss).into());
        }
        let stored = cells.stored(granule);
        if has_range(stored) && cells.is_whole(granule, ty) {
            let chain = if stored & STATE == HAS_CHAIN { self.chains.get(granule) } else { None };
            return Some(Cell { range: cells.ranges.get(granule)?, chain });
        }
        let is_exact =
            (granule..granule + (ty.size() >> cells.shift)).all(|at| cells.stored(at) & STATE == EXACT);
        (!is_exact).then(|| Range::anything(mixed).into())
    }

    /// Stores some scalars of a type, one after another, whose ranges hold the driver's results.
    #[inline(always)]
    pub fn pass(&mut self, offset: usize, ty: Scalar, count: usize) {
        let (granule, parts) = (offset >> self.cells.shift, ty.size() >> self.cells.shift);
        let first = (ty as u8 + 1) | PASSED;
        match &mut self.cells.stored[granule..][..count * parts] {
            [only] => *only = first,
            stored if parts == 1 => stored.fill(first),
            stored => {
                stored.fill(first | TAIL);
                stored.iter_mut().step_by(parts).for_each(|own| *own = first);
            }
        }
        self.cells.is_written = true;
    }

    /// `cell` is `None` for an exact scalar.
    #[inline(always)]
    pub fn write(&mut self, offset: usize, ty: Scalar, cell: Option<Cell<'a>>, writer: Writer) {
        let (granule, cells) = (offset >> self.cells.shift, &mut self.cells);
        let chain = cell.and_then(|cell| cell.chain).filter(|_| self.is_read);
        let state = if chain.is_some() {
            HAS_CHAIN
        } else if cell.is_some() {
            HAS_RANGE
        } else {
            EXACT
        };
        for part in 0..ty.size() >> cells.shift {
            cells.stored[granule + part] = (ty as u8 + 1) | state | if part > 0 { TAIL } else { 0 };
            if let Some(writers) = &mut cells.writers {
                writers.set(granule + part, writer);
            }
        }
        if let Some(cell) = cell {
            cells.ranges.set(granule, cell.range);
        }
        if let Some(chain) = chain {
            self.chains.set(granule, chain);
        }
        (cells.is_written, self.is_inexact) = (true, self.is_inexact || cell.is_some());
        if !self.atomics.is_empty() {
            self.atomics.remove(&offset);
        }
    }
}
