//! Dense tables by id.

use std::marker::PhantomData;

/// The number that names a result. Zero names nothing.
pub(crate) type Id = u32;

/// One word for each id, zero until it is set.
///
/// Plain words come zeroed from the system, so ids that a module skips cost no memory.
pub(crate) struct IdMap<T = u32>(Vec<u32>, PhantomData<T>);

impl<T: From<u32> + Into<u32>> IdMap<T> {
    pub fn new(bound: u32) -> Self {
        Self(vec![0; bound as usize], PhantomData)
    }

    #[inline]
    pub fn get(&self, id: Id) -> T {
        self.0.get(id as usize).copied().unwrap_or(0).into()
    }

    #[inline]
    pub fn set(&mut self, id: Id, value: T) {
        match self.0.get_mut(id as usize) {
            Some(slot) => *slot = value.into(),
            None => self.grow(id, value.into()),
        }
    }

    #[cold]
    fn grow(&mut self, id: Id, value: u32) {
        self.0.resize(id as usize, 0);
        self.0.push(value);
    }
}

/// Declares a one-word type that an [`IdMap`] can hold.
macro_rules! word_type {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub(crate) struct $name(u32);

        impl From<u32> for $name {
            fn from(word: u32) -> Self {
                Self(word)
            }
        }

        impl From<$name> for u32 {
            fn from(value: $name) -> Self {
                value.0
            }
        }
    };
}
pub(super) use word_type;
