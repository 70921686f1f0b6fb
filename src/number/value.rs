//! Scalars, vectors and matrices whose type is known at run time.

use std::ops::Deref;

use super::{Scalar, Type, Undefined};

/// The bits of one scalar, zero-extended, or the reason that it has none.
pub type Component = Result<u64, Undefined>;

/// A scalar, vector or matrix. A matrix lists its components column by column.
///
/// Values are equal when their types and all their bits are: a NaN equals itself, and -0 is not +0.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Value {
    ty: Type,
    bits: [u64; Type::MAX_COMPONENTS],
    undefined: [Option<Undefined>; Type::MAX_COMPONENTS],
}

impl Value {
    /// The value whose component `i` is `component(i)`. Bits beyond the type's width are dropped.
    #[inline]
    pub fn from_fn(ty: Type, mut component: impl FnMut(usize) -> Component) -> Self {
        let mut value = Self { ty, bits: [0; _], undefined: [None; _] };
        for index in 0..ty.components() {
            match component(index) {
                Ok(bits) => value.bits[index] = bits & ty.scalar().mask(),
                Err(reason) => value.undefined[index] = Some(reason),
            }
        }
        value
    }

    /// The scalar with these bits.
    #[inline]
    pub fn from_bits(ty: Scalar, bits: u64) -> Self {
        Self::scalar(ty, Ok(bits))
    }

    #[inline(always)]
    pub(crate) fn scalar(ty: Scalar, component: Component) -> Self {
        let bits = component.unwrap_or(0) & ty.mask();
        Self {
            ty: ty.into(),
            bits: std::array::from_fn(|index| if index == 0 { bits } else { 0 }),
            undefined: std::array::from_fn(|index| component.err().filter(|_| index == 0)),
        }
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
        assert!(index < self.ty.components(), "no such component");
        self.undefined[index].map_or(Ok(self.bits[index]), Err)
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
        let count = self.ty.components();
        self.undefined[..count].iter().find_map(|reason| *reason).map_or(Ok(&self.bits[..count]), Err)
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
