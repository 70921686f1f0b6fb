//! Items sorted into numbered groups, in linear time.

use std::ops::Range;

#[derive(Default)]
pub(super) struct Groups<T> {
    /// Group after group, each in the order in which its items came.
    pub items: Vec<T>,
    /// Where each group starts, and then where the last ends.
    starts: Vec<u32>,
}

impl<T: Copy> Groups<T> {
    /// `group` must give numbers below `count`.
    pub fn new(count: usize, unsorted: &[T], group: impl Fn(&T) -> u32) -> Self {
        let mut starts = vec![0u32; count + 1];
        unsorted.iter().for_each(|item| starts[group(item) as usize] += 1);
        (0..count).for_each(|index| starts[index + 1] += starts[index]);
        let mut items = unsorted.to_vec();
        for item in unsorted.iter().rev() {
            let start = &mut starts[group(item) as usize];
            *start -= 1;
            items[*start as usize] = *item;
        }
        Self { items, starts }
    }

    /// Where a group's items are. One that does not exist is empty.
    #[inline]
    pub fn range(&self, group: usize) -> Range<usize> {
        self.starts.get(group..group + 2).map_or(0..0, |ends| ends[0] as usize..ends[1] as usize)
    }

    #[inline]
    pub fn get(&self, group: usize) -> &[T] {
        &self.items[self.range(group)]
    }
}
