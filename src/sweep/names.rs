//! In journals and reports, these types go by their names.

use serde::{Deserialize, Deserializer, Serialize, Serializer, de::Error};

use crate::{Denorm, Op, Rounding, Scalar};

macro_rules! by_name {
    ($($ty:ty),*) => {$(
        impl Serialize for $ty {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.collect_str(self)
            }
        }

        impl<'de> Deserialize<'de> for $ty {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                String::deserialize(deserializer)?.parse().map_err(D::Error::custom)
            }
        }
    )*};
}

by_name!(crate::allowed::Specials, crate::Type, Op, Scalar, Rounding, Denorm, super::Shard);
