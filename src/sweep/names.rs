//! In journals and reports, these types go by their names, and values by bits and decimals.

use serde::{Deserialize, Deserializer, Serialize, Serializer, de::Error};
use serde_json::json;

use crate::allowed::Specials;
use crate::eval::Op;
use crate::number::{Denorm, Rounding, Scalar, Type, Value};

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

by_name!(Specials, Type, Op, Scalar, Rounding, Denorm, super::Shard);

impl Serialize for Value {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let scalar = self.ty().scalar();
        let components = self.components().map(|component| match component {
            Ok(bits) => json!({ "bits": scalar.hex(bits), "decimal": scalar.decimal(bits) }),
            Err(reason) => json!({ "undefined": reason.to_string() }),
        });
        json!({ "type": self.ty().to_string(), "components": Vec::from_iter(components) })
            .serialize(serializer)
    }
}
