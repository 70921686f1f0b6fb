//! One scalar for each lane, and the lanes in which it is undefined.

use std::ops::Range;

use bytemuck::{Pod, cast_slice, cast_slice_mut};

use super::mask::Mask;
use crate::eval::program::Buffer;
use crate::number::cpu::{Chunk, LANES, on_level};
use crate::number::{Level, Scalar};
use crate::run::Reason;

/// Evaluates `$work` with `$ty` as the unsigned integer of `$size` bytes.
macro_rules! by_size {
    ($size:expr, $ty:ident => $work:expr) => {
        match $size {
            4 => by_size!(@ $ty = u32 => $work),
            1 => by_size!(@ $ty = u8 => $work),
            2 => by_size!(@ $ty = u16 => $work),
            _ => by_size!(@ $ty = u64 => $work),
        }
    };
    (@ $ty:ident = $integer:ty => $work:expr) => {{
        type $ty = $integer;
        $work
    }};
}

pub(super) use by_size;

/// Where an undefined value comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Origin {
    pub step: usize,
    pub reason: Reason,
}

/// One lane's bits.
pub(super) type Bits = Result<u64, Origin>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Form {
    /// The same in every lane, and only the first chunk holds it.
    Uniform,
    /// The same in every lane, and all hold it.
    Spread,
    /// The lanes that were active when it was written hold their values. The others hold anything.
    Varying,
}

/// The undefined lanes, by origin. No lane is in two of the masks, and no mask is empty.
#[derive(Clone, Debug, Default)]
pub(super) struct Undefined(Vec<(Origin, Mask)>);

impl Undefined {
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    #[inline]
    pub fn clear(&mut self) {
        self.0.clear();
    }

    pub fn lanes(&self) -> Mask {
        self.0.iter().fold(Mask::default(), |all, found| all | found.1)
    }

    pub fn origins(&self) -> impl Iterator<Item = (Origin, Mask)> {
        self.0.iter().copied()
    }

    /// Whether one of these lanes is undefined.
    #[inline]
    pub fn meets(&self, lanes: &Mask) -> bool {
        self.0.iter().any(|found| !(found.1 & *lanes).is_empty())
    }

    /// A lane that is undefined already keeps its origin.
    pub fn add(&mut self, origin: Origin, lanes: Mask) {
        let lanes = lanes - self.lanes();
        match self.0.iter_mut().find(|found| found.0 == origin) {
            Some(found) => found.1 = found.1 | lanes,
            None => self.0.extend((!lanes.is_empty()).then_some((origin, lanes))),
        }
    }

    #[inline]
    pub fn add_from(&mut self, other: &Self, lanes: &Mask) {
        other.0.iter().for_each(|&(origin, own)| self.add(origin, own & *lanes));
    }

    #[inline]
    pub fn remove(&mut self, lanes: &Mask) {
        self.0.retain_mut(|found| {
            found.1 = found.1 - *lanes;
            !found.1.is_empty()
        });
    }
}

#[derive(Clone)]
pub(super) struct Register {
    pub data: Buffer,
    pub undefined: Undefined,
    pub form: Form,
    pub ty: Scalar,
    /// The bytes in a scalar.
    pub size: usize,
}

impl Default for Register {
    fn default() -> Self {
        Self::new(Scalar::U8, 0)
    }
}

impl Register {
    pub fn new(ty: Scalar, lanes: usize) -> Self {
        let (data, undefined) = (Buffer::new(ty, lanes), Undefined::default());
        Self { data, undefined, form: Form::Uniform, ty, size: ty.size() }
    }

    #[inline(always)]
    pub fn is_uniform(&self) -> bool {
        self.form != Form::Varying
    }

    #[inline(always)]
    pub fn chunks<T: Pod>(&self) -> &[Chunk<T>] {
        cast_slice(self.data.bytes()).as_chunks().0
    }

    #[inline(always)]
    pub fn chunks_mut<T: Pod>(&mut self) -> &mut [Chunk<T>] {
        cast_slice_mut(self.data.bytes_mut()).as_chunks_mut().0
    }

    /// A lane's bits, even if it is undefined.
    #[inline(always)]
    pub fn raw(&self, lane: usize) -> u64 {
        let lane = if self.is_uniform() { 0 } else { lane };
        by_size!(self.size, T => cast_slice::<_, T>(self.data.bytes())[lane] as _)
    }

    #[inline(always)]
    pub fn get(&self, lane: usize) -> Bits {
        self.undefined
            .0
            .iter()
            .find(|found| found.1.has(lane))
            .map_or(Ok(self.raw(lane)), |found| Err(found.0))
    }

    /// Sets one lane of a register that is varying.
    #[inline(always)]
    pub fn set(&mut self, lane: usize, bits: Bits) {
        if !self.undefined.is_empty() || bits.is_err() {
            self.set_origin(lane, bits.err());
        }
        by_size!(self.size, T => cast_slice_mut(self.data.bytes_mut())[lane] = bits.unwrap_or(0) as T);
    }

    fn set_origin(&mut self, lane: usize, origin: Option<Origin>) {
        let mut only = Mask::default();
        only.set(lane, true);
        self.undefined.remove(&only);
        origin.into_iter().for_each(|origin| self.undefined.add(origin, only));
    }

    /// Makes it ready to be written lane by lane.
    #[inline(always)]
    pub fn reset(&mut self) -> &mut Self {
        self.form = Form::Varying;
        self.undefined.clear();
        self
    }

    #[inline(always)]
    pub fn set_uniform(&mut self, bits: u64) {
        self.reset().form = Form::Uniform;
        by_size!(self.size, T => self.chunks_mut()[0] = [bits as T; LANES]);
    }

    /// Makes every lane hold its value.
    #[inline(always)]
    pub fn spread(&mut self, level: Level) {
        if self.form == Form::Uniform {
            self.fill(level);
        }
    }

    #[inline(never)]
    fn fill(&mut self, level: Level) {
        self.form = Form::Spread;
        let words = cast_slice_mut::<_, u64>(self.data.bytes_mut());
        let word = words[0];
        on_level!(level, _ => words.as_chunks_mut::<8>().0.iter_mut().for_each(|line| *line = [word; 8]));
    }

    /// Makes it ready for some of its lanes to change.
    pub fn vary(&mut self, level: Level) -> &mut Self {
        self.spread(level);
        self.form = Form::Varying;
        self
    }

    /// The lanes within some chunks in which a boolean is true.
    #[inline(always)]
    pub fn truths(&self, chunks: Range<usize>) -> Mask {
        if self.is_uniform() {
            return if self.raw(0) == 0 { Mask::default() } else { Mask::ALL };
        }
        let mut mask = Mask::default();
        for (word, chunk) in mask.0[chunks.clone()].iter_mut().zip(&self.chunks::<u8>()[chunks]) {
            // The product gathers the lowest bit of each byte in its highest byte.
            let byte = |bytes| {
                (u64::from_le_bytes(bytes) & 0x0101_0101_0101_0101).wrapping_mul(0x0102_0408_1020_4080) >> 56
            };
            *word = chunk.as_chunks::<8>().0.iter().rev().fold(0, |word, &bytes| word << 8 | byte(bytes));
        }
        mask
    }

    /// Takes another's bits in these chunks, and holds anything elsewhere.
    #[inline(always)]
    pub fn copy_bits(&mut self, from: &Self, chunks: Range<usize>) {
        let (form, chunks) = if from.is_uniform() { (Form::Uniform, 0..1) } else { (Form::Varying, chunks) };
        let bytes = chunks.start * LANES * self.size..chunks.end * LANES * self.size;
        self.data.bytes_mut()[bytes.clone()].copy_from_slice(&from.data.bytes()[bytes]);
        self.form = form;
    }

    /// Takes another's values in these lanes, and holds anything elsewhere.
    #[inline(always)]
    pub fn assign(&mut self, from: &Self, lanes: &Mask, chunks: Range<usize>) {
        self.copy_bits(from, chunks);
        self.undefined.clear();
        self.undefined.add_from(&from.undefined, lanes);
    }

    /// Takes another's values in these lanes, and keeps its own in the lanes `kept`.
    pub fn blend(&mut self, from: &Self, lanes: &Mask, kept: &Mask, level: Level) {
        let chunks = lanes.chunks();
        if kept.is_empty() || !self.undefined.is_empty() && (*kept - self.undefined.lanes()).is_empty() {
            self.copy_bits(from, chunks);
        } else if !(self.is_uniform() && from.is_uniform() && self.raw(0) == from.raw(0)) {
            self.vary(level);
            by_size!(self.size, T => on_level!(level, _ => self.blend_bits::<T>(from, lanes, chunks)));
        }
        self.undefined.remove(lanes);
        self.undefined.add_from(&from.undefined, lanes);
    }

    #[inline(always)]
    fn blend_bits<T: Pod>(&mut self, from: &Self, lanes: &Mask, chunks: Range<usize>) {
        let (own, step) = (self.chunks_mut::<T>(), usize::from(!from.is_uniform()));
        for chunk in chunks {
            let (own, other) = (&mut own[chunk], &from.chunks::<T>()[chunk * step]);
            match lanes.0[chunk] {
                0 => {}
                u64::MAX => *own = *other,
                word => *own = choose(word, other, own),
            }
        }
    }
}

/// `ones` in the lanes of a word, and `zeros` in the others.
#[inline(always)]
pub(super) fn choose<T: Pod>(word: u64, ones: &Chunk<T>, zeros: &Chunk<T>) -> Chunk<T> {
    let mut chosen = *zeros;
    // Tests on 32 bits vectorise in lanes as wide as the usual scalar.
    for (start, half) in [(0, word as u32), (32, (word >> 32) as u32)] {
        for bit in 0..32 {
            let lane = start + bit;
            chosen[lane] = std::hint::select_unpredictable(half & 1 << bit != 0, ones[lane], zeros[lane]);
        }
    }
    chosen
}
