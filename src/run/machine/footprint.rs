//! Keeps the threads of a dispatch out of each other's way. Each claims what it is about to read or write in a buffer,
//! and stops short of a race.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::SeqCst};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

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

/// What all threads have claimed of 64 granules.
#[derive(Debug, Default)]
struct Claims {
    read: AtomicU64,
    /// By two threads or more.
    shared: AtomicU64,
    written: AtomicU64,
}

/// What the threads know together of one buffer.
#[derive(Debug)]
struct Common {
    pages: Vec<OnceLock<Box<[Claims]>>>,
    have_met: AtomicBool,
    /// If writes may have to be undone.
    backup: Option<Backup>,
}

/// One thread's claims. A clone of a new one is another thread's.
#[derive(Clone, Debug)]
pub(in crate::run) struct Footprint {
    /// A granule has 2 to this power bytes.
    shift: u32,
    read: Bits,
    written: Bits,
    /// The blocks that this thread knows to be in the backup.
    saved: Bits,
    common: Arc<Common>,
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
}

impl Footprint {
    /// Says whether the thread may make an access: no other has written those bytes, or read them if it writes.
    #[inline]
    pub fn claim(&mut self, region: Region<'_>, bytes: Range<usize>, writes: bool) -> bool {
        if writes
            && !bytes.is_empty()
            && let Some(backup) = &self.common.backup
        {
            for block in bytes.start / BLOCK..bytes.end.min(region.size()).div_ceil(BLOCK) {
                if self.saved.insert(block) {
                    save(backup, region, block);
                }
            }
        }
        let (mut bit, end) = (bytes.start >> self.shift, (bytes.end + (1 << self.shift) - 1) >> self.shift);
        while bit < end {
            let count = (end - bit).min(64 - bit % 64);
            if !self.claim_word(bit, u64::MAX >> (64 - count) << (bit % 64), writes) {
                self.common.have_met.store(true, SeqCst);
                return false;
            }
            bit += count;
        }
        true
    }

    /// Each thread posts its claim before it looks for others, so of two that conflict at least one sees the other.
    #[inline]
    fn claim_word(&mut self, bit: usize, wanted: u64, writes: bool) -> bool {
        let (read, written) = (self.read.word(bit), self.written.word(bit));
        let new = wanted & !*written & if writes { u64::MAX } else { !*read };
        if new == 0 {
            return true;
        }
        let page =
            self.common.pages[bit / 64 / PAGE].get_or_init(|| (0..PAGE).map(|_| Claims::default()).collect());
        let claims = &page[bit / 64 % PAGE];
        let others = if writes {
            *written |= new;
            claims.written.fetch_or(new, SeqCst)
                | claims.read.load(SeqCst) & !*read
                | claims.shared.load(SeqCst)
        } else {
            *read |= new;
            match claims.read.fetch_or(new, SeqCst) & new {
                0 => {}
                again => _ = claims.shared.fetch_or(again, SeqCst),
            }
            claims.written.load(SeqCst)
        };
        others & new == 0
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
    /// For a buffer of `size` bytes. `granule` is the size of the smallest scalar that is accessed.
    pub fn new(size: usize, granule: u8, has_backup: bool) -> Self {
        let pages = (0..size.div_ceil(usize::from(granule) * 64 * PAGE)).map(|_| OnceLock::new()).collect();
        let common =
            Common { pages, have_met: AtomicBool::new(false), backup: has_backup.then(Backup::default) };
        let [read, written, saved] = Default::default();
        Self { shift: granule.ilog2(), read, written, saved, common: common.into() }
    }

    /// Whether a claim of any thread has failed.
    pub fn have_met(&self) -> bool {
        self.common.have_met.load(SeqCst)
    }

    /// The size of the backup.
    pub fn saved_bytes(&self) -> usize {
        self.common.backup.as_ref().map_or(0, |backup| BLOCK * lock(backup).len())
    }

    /// Undoes the writes of all threads, if there is a backup.
    pub fn restore(&self, region: Region<'_>) {
        if let Some(backup) = &self.common.backup {
            for (block, bytes) in lock(backup).iter() {
                region.after(block * BLOCK).copy_from(bytes);
            }
        }
    }
}
