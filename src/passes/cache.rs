//! Remembers recent answers, because a shader asks the same few questions over and over.

const SLOTS: usize = 256;

/// A key that is all zeros is never stored.
pub(super) struct Cache<V>(Box<[([u32; 4], V); SLOTS]>);

impl<V: Copy + Default> Cache<V> {
    pub fn new() -> Self {
        Self(Box::new([Default::default(); SLOTS]))
    }

    #[inline]
    fn slot(key: [u32; 4]) -> usize {
        let hash = key.into_iter().fold(0, |hash: u32, word| (hash ^ word).wrapping_mul(0x9e37_79b9));
        (hash >> (32 - SLOTS.ilog2())) as usize
    }

    #[inline]
    pub fn get(&self, key: [u32; 4]) -> Option<V> {
        let (found, value) = self.0[Self::slot(key)];
        (found == key).then_some(value)
    }

    pub fn insert(&mut self, key: [u32; 4], value: V) {
        self.0[Self::slot(key)] = (key, value);
    }
}
