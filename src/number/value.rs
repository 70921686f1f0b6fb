//! Scalars, vectors and matrices whose type is known at run time.

use std::hash::{Hash, Hasher};
use std::mem::MaybeUninit;
use std::ops::Deref;

use super::{Scalar, Type, Undefined};

/// The bits of one scalar, zero-extended, or the reason that it has none.
pub type Component = Result<u64, Undefined>;

/// A scalar, vector or matrix. A matrix lists its components column by column.
///
/// Values are equal when their types and all their bits are: a NaN equals itself, and -0 is not +0.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Value {
    /// Written for each component of the type, with 0 for an undefined one. Clearing the rest would
    /// take longer than evaluating a scalar does.
    bits: [MaybeUninit<u64>; Type::MAX_COMPONENTS],
    /// A byte for each component, with the code of its reason or 0. Were this an array, the compiler
    /// would copy it together with the unwritten bits each time that a scalar moves.
    undefined: u128,
    ty: Type,
}

impl Value {
    /// The value whose component `i` is `component(i)`. Bits beyond the type's width are dropped.
    #[inline(always)]
    pub fn from_fn(ty: Type, mut component: impl FnMut(usize) -> Component) -> Self {
        let mut value = Self { ty, bits: [const { MaybeUninit::uninit() }; _], undefined: 0 };
        let mask = ty.scalar().mask();
        for index in 0..ty.components() {
            let component = component(index);
            value.bits[index].write(component.unwrap_or(0) & mask);
            if let Err(reason) = component {
                value.undefined |= u128::from(reason as u8) << (8 * index);
            }
        }
        value
    }

    /// The scalar with these bits.
    #[inline(always)]
    pub fn from_bits(ty: Scalar, bits: u64) -> Self {
        Self::from_fn(ty.into(), |_| Ok(bits))
    }

    /// The value whose components are the first of `words`, which fit its type.
    #[inline(always)]
    pub(crate) fn from_words(ty: Type, words: [u64; Type::MAX_COMPONENTS]) -> Self {
        Self { ty, bits: words.map(MaybeUninit::new), undefined: 0 }
    }

    /// The bits of every component, with 0 for an undefined one.
    #[inline(always)]
    pub(crate) fn words(&self) -> &[u64] {
        // SAFETY: each constructor writes every component.
        unsafe { self.bits[..self.ty.components()].assume_init_ref() }
    }

    /// Whether every component is defined.
    #[inline(always)]
    pub(crate) fn is_defined(&self) -> bool {
        self.undefined == 0
    }

    /// Its type.
    #[inline]
    pub fn ty(&self) -> Type {
        self.ty
    }

    /// One component.
    ///
    /// # Panics
    /// If the type has no component `index`.
    ///
    /// # Errors
    /// If it is undefined.
    #[inline]
    pub fn component(&self, index: usize) -> Component {
        assert!(index == 0 || index < self.ty.components(), "no such component");
        // SAFETY: each constructor writes every component, and every type has a first.
        let bits = unsafe { self.bits[index].assume_init() };
        self.reason(index).map_or(Ok(bits), Err)
    }

    #[inline(always)]
    fn reason(&self, index: usize) -> Option<Undefined> {
        if self.is_defined() { None } else { Undefined::from_code((self.undefined >> (8 * index)) as u8) }
    }

    /// Every component.
    #[inline]
    pub fn components(&self) -> impl ExactSizeIterator<Item = Component> + Clone + '_ {
        (0..self.ty.components()).map(|index| self.component(index))
    }

    /// The bits of every component.
    ///
    /// # Errors
    /// The reason of the first component that is undefined.
    #[inline]
    pub fn bits(&self) -> Result<&[u64], Undefined> {
        let first = self.undefined.trailing_zeros() as usize / 8 % Type::MAX_COMPONENTS;
        self.reason(first).map_or(Ok(self.words()), Err)
    }

    /// Every component as an array holds it: little-endian, and without padding.
    ///
    /// # Errors
    /// As for [`bits`](Self::bits).
    pub fn to_le_bytes(&self) -> Result<Vec<u8>, Undefined> {
        let size = self.ty.scalar().size();
        Ok(self.bits()?.iter().flat_map(|bits| bits.to_le_bytes().into_iter().take(size)).collect())
    }
}

impl PartialEq for Value {
    fn eq(&self, other: &Self) -> bool {
        (self.ty, self.words(), self.undefined) == (other.ty, other.words(), other.undefined)
    }
}

impl Eq for Value {}

impl Hash for Value {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (self.ty, self.words(), self.undefined).hash(state);
    }
}

impl std::fmt::Debug for Value {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} {:x?}", self.ty, self.components().collect::<Vec<_>>())
    }
}

/// What an instruction gives: one value, or the two members of a struct such as `FrexpStruct`'s.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Results {
    /// A scalar, vector or matrix.
    One(Value),
    /// A struct of two members.
    Two([Value; 2]),
}

impl Deref for Results {
    type Target = [Value];

    #[inline]
    fn deref(&self) -> &[Value] {
        match self {
            Self::One(value) => std::slice::from_ref(value),
            Self::Two(values) => values,
        }
    }
}
