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
enum Page<T> {
    Dense(Box<[T; PAGE]>),
    /// The entries that are set, and for each index the number of its entry from 1, or 0.
    Sparse(Vec<T>, Box<[u16; PAGE]>),
}

fn filled<T: Copy>(entry: T) -> Box<[T; PAGE]> {
    vec![entry; PAGE].try_into().ok().expect("it has that length")
}

impl<T> Default for Table<T> {
    fn default() -> Self {
        Self { pages: Vec::new(), is_sparse: false }
    }
}

impl<T: Copy> Table<T> {
    #[inline(always)]
    pub fn get(&self, index: usize) -> Option<T> {
        match self.pages.get(index / PAGE)?.as_ref()? {
            Page::Dense(entries) => Some(entries[index % PAGE]),
            Page::Sparse(entries, numbers) => {
                Some(entries[usize::from(numbers[index % PAGE].checked_sub(1)?)])
            }
        }
    }

    #[inline(always)]
    pub fn set(&mut self, index: usize, entry: T) {
        let is_sparse = self.is_sparse;
        let page = self.page(index / PAGE).get_or_insert_with(|| match is_sparse {
            true => Page::Sparse(Vec::with_capacity(PAGE / 4), filled(0)),
            false => Page::Dense(filled(entry)),
        });
        match page {
            Page::Dense(entries) => entries[index % PAGE] = entry,
            Page::Sparse(entries, numbers) if numbers[index % PAGE] == 0 => {
                entries.push(entry);
                numbers[index % PAGE] = entries.len() as u16;
            }
            Page::Sparse(entries, numbers) => entries[usize::from(numbers[index % PAGE]) - 1] = entry,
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
