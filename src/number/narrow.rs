//! The Rust types of the floats that have 8 bits or fewer.

use std::fmt;

use bytemuck::NoUninit;

use super::cpu::Portable;
use super::{Element, Widen};

macro_rules! narrow_floats {
    ($($name:ident: $scalar:ident),*) => {$(
        #[doc = concat!("A value of [`Scalar::", stringify!($scalar), "`](super::Scalar::", stringify!($scalar), ").")]
        /// It takes one byte, and two are equal when their bits are.
        #[allow(non_camel_case_types, reason = "like `f16` and `f32`")]
        #[derive(Clone, Copy, Default, PartialEq, Eq, Hash, NoUninit)]
        #[repr(transparent)]
        pub struct $name(u8);

        impl $name {
            /// The value with these bits. Any beyond its width are dropped.
            #[inline(always)]
            pub const fn from_bits(bits: u8) -> Self {
                Self(bits & Self::TYPE.mask() as u8)
            }

            /// Its bits.
            #[inline(always)]
            pub const fn to_bits(self) -> u8 {
                self.0
            }

            /// The same number, exactly.
            #[inline]
            pub fn to_f32(self) -> f32 {
                self.widen(Portable)
            }
        }

        impl fmt::Debug for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.to_f32().fmt(f)
            }
        }
    )*};
}

narrow_floats!(
    f8e4m3: F8E4M3, f8e5m2: F8E5M2, f6e2m3: F6E2M3, f6e3m2: F6E3M2, f4e2m1: F4E2M1, f8e8m0: F8E8M0, mxint8: MXInt8
);
