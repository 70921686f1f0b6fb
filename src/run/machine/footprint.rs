//! What one thread has read and written in a buffer, to find out whether another thread got in its way.

use std::ops::Range;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use rustc_hash::FxHashMap;

use super::region::Region;

/// The words in a page of bits.
const PAGE: usize = 512;

/// The bytes of a buffer that are saved together.
const BLOCK: usize = 4096;

/// What each block of a buffer held before any thread wrote to it, by its number.
type Backup = Mutex<FxHashMap<usize, Vec<u8>>>;

/// One bit for each granule, in pages that are made when they are first needed.
#[derive(Clone, Debug, Default)]
struct Bits(Vec<Option<Box<[u64; PAGE]>>>);

#[derive(Clone, Debug, Default)]
pub(in crate::run) struct Footprint {
    /// A granule has 2 to this power bytes.
    shift: u32,
    read: Bits,
    written: Bits,
    /// All threads share this, if writes may have to be undone.
    backup: Option<Arc<Backup>>,
    /// The blocks that this thread knows to be in the backup.
    saved: Bits,
}

impl Bits {
    #[inline]
    fn page(&mut self, page: usize) -> &mut [u64; PAGE] {
        if self.0.len() <= page {
            self.0.resize(page + 1, None);
        }
        self.0[page].get_or_insert_with(|| Box::new([0; PAGE]))
    }

    /// The word that holds a bit.
    #[inline]
    fn word(&mut self, bit: usize) -> &mut u64 {
        &mut self.page(bit / 64 / PAGE)[bit / 64 % PAGE]
    }

    /// Sets a bit, and says whether it was clear.
    #[inline]
    fn insert(&mut self, bit: usize) -> bool {
        let (word, mask) = (self.word(bit), 1 << (bit % 64));
        std::mem::replace(word, *word | mask) & mask == 0
    }

    #[cfg(feature = "threads")]
    fn pages(&self) -> impl Iterator<Item = (usize, &[u64; PAGE])> {
        self.0.iter().enumerate().filter_map(|(index, page)| Some((index, &**page.as_ref()?)))
    }

    #[cfg(feature = "threads")]
    fn meets(&self, other: &Self) -> bool {
        other.pages().any(|(index, page)| {
            let own = self.0.get(index).and_then(Option::as_ref);
            own.is_some_and(|own| own.iter().zip(page).any(|(own, other)| own & other != 0))
        })
    }

    #[cfg(feature = "threads")]
    fn add(&mut self, other: &Self) {
        for (index, page) in other.pages() {
            self.page(index).iter_mut().zip(page).for_each(|(own, other)| *own |= other);
        }
    }
}

impl Footprint {
    /// This has to come before the access.
    #[inline]
    pub fn mark(&mut self, region: Region<'_>, bytes: Range<usize>, is_written: bool) {
        if is_written
            && !bytes.is_empty()
            && let Some(backup) = &self.backup
        {
            for block in bytes.start / BLOCK..bytes.end.min(region.size()).div_ceil(BLOCK) {
                if self.saved.insert(block) {
                    save(backup, region, block);
                }
            }
        }
        let bits = if is_written { &mut self.written } else { &mut self.read };
        let (mut bit, end) = (bytes.start >> self.shift, (bytes.end + (1 << self.shift) - 1) >> self.shift);
        while bit < end {
            let count = (end - bit).min(64 - bit % 64);
            *bits.word(bit) |= u64::MAX >> (64 - count) << (bit % 64);
            bit += count;
        }
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

#[inline(never)]
fn save(backup: &Backup, region: Region<'_>, block: usize) {
    lock(backup).entry(block).or_insert_with(|| {
        let rest = region.after(block * BLOCK);
        let mut bytes = vec![0; rest.size().min(BLOCK)];
        rest.copy_to(&mut bytes);
        bytes
    });
}

#[cfg(feature = "threads")]
impl Footprint {
    /// `granule` is the size of the smallest scalar that is accessed. Clones share one backup.
    pub fn new(granule: u8, has_backup: bool) -> Self {
        Self { shift: granule.ilog2(), backup: has_backup.then(Arc::default), ..Self::default() }
    }

    /// The size of the backup.
    pub fn saved_bytes(&self) -> usize {
        self.backup.as_ref().map_or(0, |backup| BLOCK * lock(backup).len())
    }

    /// Undoes the writes of all threads, if there is a backup.
    pub fn restore(&self, region: Region<'_>) {
        if let Some(backup) = &self.backup {
            for (block, bytes) in lock(backup).iter() {
                region.after(block * BLOCK).copy_from(bytes);
            }
        }
    }

    /// Adds another thread's, and says whether one of the two wrote what the other touched.
    pub fn conflicts_with(&mut self, other: &Self) -> bool {
        let conflicts = self.written.meets(&other.written)
            || self.written.meets(&other.read)
            || self.read.meets(&other.written);
        self.read.add(&other.read);
        self.written.add(&other.written);
        conflicts
    }
}
