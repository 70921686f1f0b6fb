//! The core types for serde: most go by their names, and values by bits and decimals.

use serde::{Serialize, Serializer};

use crate::allowed::Specials;
use crate::eval::Op;
use crate::number::{Denorm, Rounding, Scalar, Type, Value};

/// Serializes each type through `Display`, and deserializes it through `FromStr`.
macro_rules! by_name {
    ($($ty:ty),*) => {$(
        impl serde::Serialize for $ty {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.collect_str(self)
            }
        }

        impl<'de> serde::Deserialize<'de> for $ty {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                String::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
            }
        }
    )*};
}
#[cfg(feature = "sweep")]
pub(crate) use by_name;

by_name!(Specials, Type, Op, Scalar, Rounding, Denorm);

impl Serialize for Value {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        #[derive(Serialize)]
        #[serde(untagged)]
        enum Component {
            Defined { bits: String, decimal: String },
            Undefined { undefined: String },
        }

        #[derive(Serialize)]
        struct Described {
            components: Vec<Component>,
            r#type: Type,
        }

        let scalar = self.ty().scalar();
        let components = self.components().map(|component| match component {
            Ok(bits) => Component::Defined { bits: scalar.hex(bits), decimal: scalar.decimal(bits) },
            Err(reason) => Component::Undefined { undefined: reason.to_string() },
        });
        Described { components: components.collect(), r#type: self.ty() }.serialize(serializer)
    }
}
