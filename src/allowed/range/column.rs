//! A column of ranges, and the loop that runs a function of one lane over columns in SIMD.

use std::hint::select_unpredictable;

use arrayvec::ArrayVec;
use bytemuck::{Pod, Zeroable, cast_slice, cast_slice_mut};

use super::value::{Range, stamped};
use crate::number::cpu::{Chunk, LANES, on_level};
use crate::number::{Level, Scalar};

/// A closure that is always inlined and owns what it captures, as a function of one lane must be.
macro_rules! lane {
    ($($closure:tt)*) => {{
        #[inline(always)]
        move $($closure)*
    }};
}

pub(crate) use lane;

/// The lanes in a cache line.
const LINE: usize = 8;

#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C, align(64))]
struct Line([u64; LINE]);

/// One [`Range`] for each lane. The low ends, the high ends and the notes are each stored together.
#[derive(Debug, Default)]
pub struct Ranges {
    lines: Vec<Line>,
    lanes: usize,
}

impl Clone for Ranges {
    fn clone(&self) -> Self {
        Self { lines: self.lines[..self.used()].to_vec(), lanes: self.lanes }
    }

    fn clone_from(&mut self, other: &Self) {
        self.resize(other.lanes);
        self.lines[..other.used()].copy_from_slice(&other.lines[..other.used()]);
    }
}

/// Runs `work`, which must be `#[inline(always)]`, compiled for the best instruction set.
#[inline(always)]
pub fn in_simd<T>(work: impl FnOnce() -> T) -> T {
    on_level!(Level::default(), _ => work())
}

/// The bit of each lane in a chunk. Loading it takes less work than shifting.
static BITS: Chunk<u64> = {
    let (mut bits, mut bit) = ([0; LANES], 0);
    while bit < LANES {
        (bits[bit], bit) = (1 << bit, bit + 1);
    }
    bits
};

/// Starts `to` with a chunk that has `idle` in the lanes that are not in `active`.
#[inline(always)]
fn copy_active<T: Copy>(to: &mut [T], from: &Chunk<T>, active: u64, idle: T) {
    let to = to.first_chunk_mut().expect("it has whole chunks");
    if active == u64::MAX {
        return *to = *from;
    }
    for bit in 0..LANES {
        to[bit] = select_unpredictable(active & BITS[bit] != 0, from[bit], idle);
    }
}

/// A column as three slices of one length.
#[derive(Clone, Copy)]
struct View<'a>(&'a [f64], &'a [f64], &'a [u64]);

impl<'a> View<'a> {
    #[inline(always)]
    fn of<const K: usize>(columns: [&'a Ranges; K], lanes: usize) -> [Self; K] {
        let mut views = [Self(&[], &[], &[]); K];
        for (view, column) in views.iter_mut().zip(columns) {
            let (low, high, notes) = column.parts();
            *view = Self(&low[..lanes], &high[..lanes], &notes[..lanes]);
        }
        views
    }

    /// # Safety
    /// `lane` is below the length that the views were made with.
    #[inline(always)]
    unsafe fn at<const K: usize>(views: &[Self; K], lane: usize) -> [Range; K] {
        let (mut ranges, mut index) = ([Range::EMPTY; K], 0);
        while index < K {
            let Self(low, high, notes) = views[index];
            // SAFETY: the caller's promise. A check would keep the loop from being vectorised.
            ranges[index] = unsafe {
                Range {
                    low: *low.get_unchecked(lane),
                    high: *high.get_unchecked(lane),
                    notes: *notes.get_unchecked(lane),
                }
            };
            index += 1;
        }
        ranges
    }
}

impl Ranges {
    pub fn filled(range: Range, lanes: usize) -> Self {
        let mut column = Self::default();
        column.fill(range, lanes);
        column
    }

    /// Makes it `lanes` copies of one range.
    pub fn fill(&mut self, range: Range, lanes: usize) {
        self.resize(lanes);
        self.update([], lane!(|_, []| range));
    }

    /// Sets the number of lanes. If that changes, what they hold means nothing.
    pub fn resize(&mut self, lanes: usize) {
        self.lanes = lanes;
        // Spare lines stay, since columns of several lengths take turns in one allocation.
        if self.lines.len() < self.used() {
            self.lines.resize(self.used(), Line::zeroed());
        }
    }

    /// The number of lines in use.
    #[inline(always)]
    fn used(&self) -> usize {
        3 * self.lanes.div_ceil(LINE)
    }

    /// The places of a lane's three words.
    #[inline(always)]
    fn places(&self, lane: usize) -> [usize; 3] {
        assert!(lane < self.lanes);
        let stride = self.lanes.div_ceil(LINE) * LINE;
        [lane, lane + stride, lane + 2 * stride]
    }

    #[inline(always)]
    pub fn len(&self) -> usize {
        self.lanes
    }

    /// The low ends, the high ends and the notes.
    #[inline(always)]
    pub fn parts(&self) -> (&[f64], &[f64], &[u64]) {
        let (low, rest) = self.lines.split_at(self.lanes.div_ceil(LINE));
        let (high, notes) = rest.split_at(low.len());
        (&cast_slice(low)[..self.lanes], &cast_slice(high)[..self.lanes], &cast_slice(notes)[..self.lanes])
    }

    #[inline(always)]
    pub fn parts_mut(&mut self) -> (&mut [f64], &mut [f64], &mut [u64]) {
        let (lanes, (low, rest)) = (self.lanes, self.lines.split_at_mut(self.lanes.div_ceil(LINE)));
        let (high, notes) = rest.split_at_mut(low.len());
        (
            &mut cast_slice_mut(low)[..lanes],
            &mut cast_slice_mut(high)[..lanes],
            &mut cast_slice_mut(notes)[..lanes],
        )
    }

    #[inline(always)]
    pub fn get(&self, lane: usize) -> Range {
        let ([low, high, notes], words) = (self.places(lane), cast_slice::<_, u64>(&self.lines));
        Range { notes: words[notes], high: f64::from_bits(words[high]), low: f64::from_bits(words[low]) }
    }

    #[inline(always)]
    pub fn set(&mut self, lane: usize, range: Range) {
        let ([low, high, notes], words) = (self.places(lane), cast_slice_mut::<_, u64>(&mut self.lines));
        (words[notes], words[high], words[low]) = (range.notes, range.high.to_bits(), range.low.to_bits());
    }

    /// Makes it the values in `bytes`, which are aligned for their type.
    pub fn load(&mut self, ty: Scalar, bytes: &[u8]) {
        let spare = 32 - ty.width().min(32);
        let short = move |bits: u32| {
            let value = f64::from((bits << spare) as i32 >> spare);
            Range::between(value, value)
        };
        match ty.signless() {
            Scalar::F64 => self.load_with(bytes, Range::point),
            Scalar::F32 => {
                self.load_with(bytes, |bits: u32| Range::of_bits_on_host(Scalar::F32, bits.into()))
            }
            Scalar::F16 => {
                self.load_with(bytes, |bits: u16| Range::of_bits_on_host(Scalar::F16, bits.into()))
            }
            Scalar::Bool => self.load_with(bytes, |bits: u8| Range::truth(bits != 0, bits == 0)),
            Scalar::U64 => self.load_with(bytes, Range::integer),
            Scalar::U32 => self.load_with(bytes, short),
            Scalar::U16 => self.load_with(bytes, |bits: u16| short(bits.into())),
            Scalar::U8 => self.load_with(bytes, |bits: u8| short(bits.into())),
            _ if ty.size() == 2 => self.load_with(bytes, |bits: u16| Range::of_bits(ty, bits.into())),
            _ => self.load_with(bytes, |bits: u8| Range::of_bits(ty, bits.into())),
        }
    }

    fn load_with<B: Pod>(&mut self, bytes: &[u8], range: impl Fn(B) -> Range) {
        let values: &[B] = cast_slice(bytes);
        self.resize(values.len());
        let (low, high, notes) = self.parts_mut();
        in_simd(
            #[inline(always)]
            move || {
                for (((low, high), notes), &value) in low.iter_mut().zip(high).zip(notes).zip(values) {
                    Range { low: *low, high: *high, notes: *notes } = range(value);
                }
            },
        );
    }

    /// Widens each lane to hold the same lane of `other` too.
    pub fn hull_with(&mut self, other: &Self) {
        self.update([other], lane!(|own, [other]| own.hull(other)));
    }

    /// Makes it the hull of one or more columns.
    pub(super) fn write_hull(&mut self, columns: &[&Self]) {
        self.clone_from(columns[0]);
        columns[1..].iter().for_each(|column| self.hull_with(column));
    }

    pub(super) fn is_all_lost(&self) -> bool {
        self.get(0).is_lost() && Self::all([self], lane!(|[x]| x.is_lost()))
    }

    /// Blames the instruction with `tag` for each new loss, and adds its marks.
    pub(super) fn stamp(&mut self, tag: u32, marks: u8) {
        let notes = self.parts_mut().2;
        in_simd(lane!(|| notes.iter_mut().for_each(|notes| *notes = stamped(*notes, tag, marks))));
    }

    /// Makes each lane a function of the same lane of one or more operands. To run in SIMD, the function must be
    /// `#[inline(always)]` and have no branches.
    pub fn zip<const K: usize>(&mut self, operands: [&Self; K], lane: impl Fn([Range; K]) -> Range) {
        self.resize(operands[0].lanes);
        self.update(operands, lane!(|_, ranges| lane(ranges)));
    }

    /// Like [`zip`](Self::zip), for a function that also takes the lane's own range.
    pub fn update<const K: usize>(
        &mut self,
        operands: [&Self; K],
        lane: impl Fn(Range, [Range; K]) -> Range,
    ) {
        self.update_testing(operands, lane, lane!(|_| true));
    }

    /// Like [`update`](Self::update), and says whether every result passes a test.
    pub(super) fn update_testing<const K: usize>(
        &mut self,
        operands: [&Self; K],
        lane: impl Fn(Range, [Range; K]) -> Range,
        test: impl Fn(Range) -> bool,
    ) -> bool {
        in_simd(
            #[inline(always)]
            move || {
                let (views, (low, high, notes)) = (View::of(operands, self.lanes), self.parts_mut());
                let mut passes = true;
                for index in 0..low.len() {
                    let own = Range { low: low[index], high: high[index], notes: notes[index] };
                    // SAFETY: `low` is as long as the views.
                    let range = lane(own, unsafe { View::at(&views, index) });
                    (low[index], high[index], notes[index]) = (range.low, range.high, range.notes);
                    passes &= test(range);
                }
                passes
            },
        )
    }

    /// Like [`zip`](Self::zip) with several results, for a function that also says whether it has served its lane.
    /// The lanes that it has not are added to `left`. Says whether that has worked: they must fit, and the columns
    /// must be whole chunks.
    ///
    /// `active` has a bit for each lane whose results are needed, or is empty if all are. The other lanes get a value
    /// that slows no later instruction down.
    pub(super) fn try_zip<const K: usize, const N: usize, const LEFT: usize>(
        mut results: [&mut Self; N],
        (operands, active): ([&Self; K], &[u64]),
        lane: impl Fn([Range; K]) -> ([Range; N], bool),
        left: &mut ArrayVec<usize, LEFT>,
    ) -> bool {
        let lanes = operands[0].lanes;
        results.iter_mut().for_each(|result| result.resize(lanes));
        lanes.is_multiple_of(LANES)
            && in_simd(lane!(|| {
                let (views, mut results) = (View::of(operands, lanes), results.map(Self::parts_mut));
                // These cannot overlap an operand, so the compiler does not check each pair of columns for that.
                let mut chunks = [([0.0; LANES], [0.0; LANES], [0; LANES]); N];
                for start in (0..lanes).step_by(LANES) {
                    let (word, mut unserved) = (active.get(start / LANES).copied().unwrap_or(u64::MAX), 0);
                    if word != 0 {
                        for bit in 0..LANES {
                            // SAFETY: the views have `lanes` lanes, which are whole chunks.
                            let (ranges, is_served) = lane(unsafe { View::at(&views, start + bit) });
                            for (index, (low, high, notes)) in chunks.iter_mut().enumerate() {
                                Range { low: low[bit], high: high[bit], notes: notes[bit] } = ranges[index];
                            }
                            unserved |= BITS[bit] & u64::from(is_served).wrapping_sub(1);
                        }
                    }
                    unserved &= word;
                    while unserved != 0 {
                        if left.try_push(start + unserved.trailing_zeros() as usize).is_err() {
                            return false;
                        }
                        unserved &= unserved - 1;
                    }
                    for ((low, high, notes), chunk) in results.iter_mut().zip(&chunks) {
                        copy_active(&mut low[start..], &chunk.0, word, 1.0);
                        copy_active(&mut high[start..], &chunk.1, word, 1.0);
                        copy_active(&mut notes[start..], &chunk.2, word, 0);
                    }
                }
                true
            }))
    }

    /// Makes it these lanes of another.
    pub fn pick(&mut self, from: &Self, lanes: &[usize]) {
        self.resize(lanes.len());
        let ((low, high, notes), from) = (self.parts_mut(), from.parts());
        for (((low, high), notes), &lane) in low.iter_mut().zip(high).zip(notes).zip(lanes) {
            (*low, *high, *notes) = (from.0[lane], from.1[lane], from.2[lane]);
        }
    }

    /// Gives these lanes the first ranges of another.
    pub fn place(&mut self, from: &Self, lanes: &[usize]) {
        let (to, (low, high, notes)) = (self.parts_mut(), from.parts());
        for (((&low, &high), &notes), &lane) in low.iter().zip(high).zip(notes).zip(lanes) {
            (to.0[lane], to.1[lane], to.2[lane]) = (low, high, notes);
        }
    }

    /// Sets more bits in the word of each lane.
    pub fn note<const K: usize>(operands: [&Self; K], words: &mut [u64], bits: impl Fn([Range; K]) -> u64) {
        in_simd(lane!(|| {
            let views = View::of(operands, operands[0].lanes);
            for (index, word) in words[..operands[0].lanes].iter_mut().enumerate() {
                // SAFETY: the views have this many lanes.
                *word |= bits(unsafe { View::at(&views, index) });
            }
        }));
    }

    /// Sets the bit of each lane in which a test holds.
    pub fn find<const K: usize>(operands: [&Self; K], words: &mut [u64], test: impl Fn([Range; K]) -> bool) {
        in_simd(lane!(|| {
            let (lanes, views) = (operands[0].lanes, View::of(operands, operands[0].lanes));
            for (start, word) in (0..lanes).step_by(LANES).zip(words) {
                let mut found = 0;
                for (index, bit) in BITS[..LANES.min(lanes - start)].iter().enumerate() {
                    // SAFETY: the views have this many lanes.
                    found |= bit & u64::from(test(unsafe { View::at(&views, start + index) })).wrapping_neg();
                }
                *word |= found;
            }
        }));
    }

    /// Whether a test holds in every lane of one or more columns.
    pub fn all<const K: usize>(operands: [&Self; K], test: impl Fn([Range; K]) -> bool) -> bool {
        in_simd(
            #[inline(always)]
            move || {
                let (views, mut passes) = (View::of(operands, operands[0].lanes), true);
                for index in 0..operands[0].lanes {
                    // SAFETY: the views have this many lanes.
                    passes &= test(unsafe { View::at(&views, index) });
                }
                passes
            },
        )
    }
}
