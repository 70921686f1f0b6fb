//! The ranges of the scalars in one region of memory. The tables start as zeros, so only the pages that the shader
//! stores to take any room.

use bytemuck::{Pod, Zeroable, cast};

use crate::allowed::range::{Loss, Range};
use crate::number::Scalar;
use crate::run::ranges::{Cell, Order};
use crate::run::schedule::Usage;

/// The bits of a writer that hold the index of its invocation. The step is above them.
const INVOCATION_BITS: u32 = 40;

/// What was last stored to a granule. All zeros stand for nothing.
#[derive(Clone, Copy, PartialEq, Pod, Zeroable)]
#[repr(C)]
struct Stored {
    /// One more than the index of the scalar's type.
    ty: u8,
    /// Which granule of that scalar this is.
    part: u8,
    has_range: u8,
    /// The kind of atomic that stored it, if one did.
    atomic: u8,
}

/// What a driver may have in some bytes.
#[derive(Clone, Copy, PartialEq)]
pub(in crate::run) enum Content {
    Unwritten,
    /// The reference's bits.
    Exact,
    Range(Range),
}

/// Each table has an entry for each granule, which is as large as the smallest scalar that the program accesses.
pub(in crate::run) struct Cells {
    shift: u32,
    stored: Vec<u32>,
    ranges: Vec<[u64; 3]>,
    /// For a buffer, the step and the invocation of each store.
    writers: Vec<u64>,
    is_written: bool,
    /// A store whose address may differ between drivers, so that any scalar may have changed.
    pub doubt: Option<Loss>,
}

/// Cells while a program runs, with the chains of the sums and products that it may load again.
pub(super) struct Memory<'a> {
    pub cells: Cells,
    pub is_writable: bool,
    /// Whether anything in it may differ from the reference.
    pub is_inexact: bool,
    orders: Vec<Option<&'a Order>>,
    chains: Vec<[[u64; 3]; 2]>,
}

#[inline(always)]
fn pack(range: Range) -> [u64; 3] {
    [range.low.to_bits(), range.high.to_bits(), range.notes]
}

#[inline(always)]
fn unpack([low, high, notes]: [u64; 3]) -> Range {
    Range { low: f64::from_bits(low), high: f64::from_bits(high), notes }
}

impl Cells {
    pub fn is_written(&self) -> bool {
        self.is_written || self.doubt.is_some()
    }

    #[inline(always)]
    fn stored(&self, granule: usize) -> Stored {
        cast(self.stored.get(granule).copied().unwrap_or(0))
    }

    /// Whether one whole scalar of a type starts at a granule.
    #[inline(always)]
    fn is_whole(&self, granule: usize, ty: Scalar) -> bool {
        let is_part = |part: usize| {
            let stored = self.stored(granule + part);
            (stored.ty, stored.part) == (ty as u8 + 1, part as u8)
        };
        (0..ty.size() >> self.shift).all(is_part)
    }

    /// The scalar at an offset, which has `left` bytes after it. What is not a whole scalar counts as an integer.
    #[inline(always)]
    pub fn at(&self, offset: usize, left: usize) -> (Scalar, Content) {
        let (granule, stored) = (offset >> self.shift, self.stored(offset >> self.shift));
        let ty = stored.ty.checked_sub(1).map(|index| Scalar::ALL[usize::from(index)]);
        let whole = ty.filter(|&ty| ty.size() <= left && self.is_whole(granule, ty));
        let content = match (ty, whole, stored.has_range) {
            (None, ..) => Content::Unwritten,
            (.., 0) => Content::Exact,
            (_, Some(_), _) => Content::Range(unpack(self.ranges[granule])),
            _ => Content::Range(Range::anything(Loss {
                cause: None,
                tag: (self.writers[granule] >> INVOCATION_BITS) as u32,
            })),
        };
        let bits = || Scalar::integer(if left >> self.shift == 0 { 8 } else { 8 << self.shift }, false);
        (whole.or_else(bits).expect("a granule has 1 to 8 bytes"), content)
    }

    /// The step, and the index of the invocation in the dispatch, that last stored at an offset.
    pub fn writer(&self, offset: usize) -> Option<(usize, u64)> {
        let writer =
            *self.writers.get(offset >> self.shift).filter(|_| self.stored(offset >> self.shift).ty != 0)?;
        Some(((writer >> INVOCATION_BITS) as usize, writer & ((1 << INVOCATION_BITS) - 1)))
    }
}

impl<'a> Memory<'a> {
    pub fn new(size: usize, Usage { reads, writes, smallest }: Usage, is_buffer: bool) -> Self {
        let shift = if writes { smallest } else { smallest.min(4) }.ilog2();
        let granules = |is_needed: bool| if writes && is_needed { size.div_ceil(1 << shift) } else { 0 };
        let (stored, ranges, writers) =
            (vec![0; granules(true)], vec![[0; 3]; granules(true)], vec![0; granules(is_buffer)]);
        Self {
            cells: Cells { shift, stored, ranges, writers, is_written: false, doubt: None },
            is_writable: writes,
            is_inexact: false,
            orders: vec![None; granules(reads)],
            chains: vec![[[0; 3]; 2]; granules(reads)],
        }
    }

    /// For the next batch of workgroups.
    pub fn clear(&mut self) {
        if std::mem::take(&mut self.cells.is_written) {
            self.cells.stored.fill(0);
        }
        (self.is_inexact, self.cells.doubt) = (false, None);
    }

    pub fn doubt(&mut self, loss: Loss) {
        self.is_inexact = true;
        self.cells.doubt.get_or_insert(loss);
    }

    /// The kind of atomic that last stored at an offset, or zero.
    pub fn atomic(&self, offset: usize) -> u8 {
        self.cells.stored(offset >> self.cells.shift).atomic
    }

    /// A scalar, unless it is exact. Ranges that were stored as another type get the blame `mixed`.
    #[inline(always)]
    pub fn read(&self, offset: usize, ty: Scalar, mixed: Loss) -> Option<Cell<'a>> {
        let (cells, granule) = (&self.cells, offset >> self.cells.shift);
        if let Some(loss) = cells.doubt {
            return Some(Range::anything(loss).into());
        }
        if (granule..granule + (ty.size() >> cells.shift)).all(|granule| cells.stored(granule).has_range == 0)
        {
            return None;
        }
        if !cells.is_whole(granule, ty) {
            return Some(Range::anything(mixed).into());
        }
        let chain = self
            .orders
            .get(granule)
            .copied()
            .flatten()
            .map(|order| (order, self.chains[granule].map(unpack)));
        Some(Cell { range: unpack(cells.ranges[granule]), chain })
    }

    /// `cell` is `None` for an exact scalar.
    #[inline(always)]
    pub fn write(
        &mut self,
        offset: usize,
        (ty, cell): (Scalar, Option<Cell<'a>>),
        (step, invocation): (u32, u64),
        atomic: u8,
    ) {
        let (granule, cells) = (offset >> self.cells.shift, &mut self.cells);
        for part in 0..ty.size() >> cells.shift {
            let stored =
                Stored { ty: ty as u8 + 1, part: part as u8, has_range: cell.is_some().into(), atomic };
            cells.stored[granule + part] = cast(stored);
            if let Some(writer) = cells.writers.get_mut(granule + part) {
                *writer = u64::from(step) << INVOCATION_BITS | invocation & ((1 << INVOCATION_BITS) - 1);
            }
        }
        cells.is_written = true;
        let Some(Cell { range, chain }) = cell else { return };
        (self.is_inexact, cells.ranges[granule]) = (true, pack(range));
        if let Some(order) = self.orders.get_mut(granule) {
            *order = chain.map(|chain| chain.0);
            chain.inspect(|chain| self.chains[granule] = chain.1.map(pack));
        }
    }
}
