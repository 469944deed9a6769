//! `#[serde(with = "tensor")]` for the large arrays of a model.
//!
//! An array is written as `{"F32": bytes}` (or `U32`, `U8`), little-endian, so that the model file can lift it out of
//! the description into a tensor of its own.

use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serializer};
use serde_bytes::ByteBuf;
use std::collections::BTreeMap;

/// A number that a tensor can hold.
pub trait Element: Copy {
    /// The safetensors name of the type.
    const DTYPE: &'static str;
    /// Appends the little-endian bytes.
    fn write(self, out: &mut Vec<u8>);
    /// Reads one value; `None` if it is not finite.
    fn read(bytes: &[u8]) -> Option<Self>;
}

macro_rules! element {
    ($type:ty, $name:literal) => {
        impl Element for $type {
            const DTYPE: &'static str = $name;
            fn write(self, out: &mut Vec<u8>) {
                out.extend(self.to_le_bytes());
            }
            fn read(bytes: &[u8]) -> Option<Self> {
                Some(Self::from_le_bytes(bytes.try_into().ok()?)).filter(|&value| f64::from(value).is_finite())
            }
        }
    };
}
element!(f32, "F32");
element!(u32, "U32");
element!(u8, "U8");

/// Writes `values` as one typed block of bytes.
pub fn serialize<T: Element, S: Serializer>(values: &[T], serializer: S) -> Result<S::Ok, S::Error> {
    let mut bytes = Vec::with_capacity(size_of_val(values));
    for value in values {
        value.write(&mut bytes);
    }
    serializer.collect_map([(T::DTYPE, ByteBuf::from(bytes))])
}

/// Reads what [`serialize`] wrote.
pub fn deserialize<'de, T: Element, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<T>, D::Error> {
    let block = BTreeMap::<String, ByteBuf>::deserialize(deserializer)?;
    let values = block.get(T::DTYPE).and_then(|bytes| bytes.chunks(size_of::<T>()).map(T::read).collect());
    values.ok_or_else(|| D::Error::custom(format!("expected a tensor of finite {} values", T::DTYPE)))
}
