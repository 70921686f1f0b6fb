//! A long array that takes room only where it is written.

/// The entries of a table that are allocated together.
pub(super) const PAGE: usize = 1024;

/// An entry that has not been set may be any other.
pub(super) struct Table<T> {
    pages: Vec<Option<Page<T>>>,
    /// Whether so few entries are likely to be set that a page should keep only those.
    pub is_sparse: bool,
}

#[derive(Clone)]
struct Page<T> {
    entries: Vec<T>,
    /// In a sparse table, the number of each entry from 1, or 0 if it has none.
    numbers: Box<[u16]>,
}

impl<T> Default for Table<T> {
    fn default() -> Self {
        Self { pages: Vec::new(), is_sparse: false }
    }
}

impl<T: Copy> Table<T> {
    #[inline(always)]
    pub fn get(&self, index: usize) -> Option<T> {
        let Page { entries, numbers } = self.pages.get(index / PAGE)?.as_ref()?;
        let at =
            numbers.get(index % PAGE).map_or(index % PAGE, |&number| usize::from(number).wrapping_sub(1));
        entries.get(at).copied()
    }

    #[inline(always)]
    pub fn set(&mut self, index: usize, entry: T) {
        let is_sparse = self.is_sparse;
        let Page { entries, numbers } = self.page(index / PAGE).get_or_insert_with(|| match is_sparse {
            true => Page { entries: Vec::with_capacity(PAGE / 4), numbers: vec![0; PAGE].into() },
            false => Page { entries: vec![entry; PAGE], numbers: Box::default() },
        });
        match numbers.get_mut(index % PAGE) {
            None => entries[index % PAGE] = entry,
            Some(number @ 0) => {
                entries.push(entry);
                *number = entries.len() as u16;
            }
            Some(number) => entries[usize::from(*number) - 1] = entry,
        }
    }

    #[inline(always)]
    fn page(&mut self, page: usize) -> &mut Option<Page<T>> {
        if self.pages.len() <= page {
            self.pages.resize(page + 1, None);
        }
        &mut self.pages[page]
    }

    /// Takes another's entries at the indices that are wanted.
    #[cfg(feature = "threads")]
    pub fn absorb(&mut self, mut other: Self, is_wanted: impl Fn(usize) -> bool) {
        for page in 0..other.pages.len() {
            if self.page(page).is_none() {
                self.pages[page] = other.pages[page].take();
            } else if other.pages[page].is_some() {
                for index in (page * PAGE..(page + 1) * PAGE).filter(|&index| is_wanted(index)) {
                    other.get(index).into_iter().for_each(|entry| self.set(index, entry));
                }
            }
        }
    }
}
