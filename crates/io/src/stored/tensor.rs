//! `#[serde(with = "tensor")]` for the large arrays of a model.
//!
//! An array is written as `{"F32": bytes}` (or `U32`, `U8`), little-endian, so that the model file can lift it out of
//! the description into a tensor of its own.

use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serializer};
use serde_bytes::ByteBuf;
use std::collections::BTreeMap;

/// A number that a tensor can hold.
pub trait Element: Sized {
    /// The safetensors name of the type.
    const DTYPE: &'static str;
    /// The little-endian bytes of all `values`.
    fn write(values: &[Self]) -> Vec<u8>;
    /// `None` if a value is cut short or not finite.
    fn read(bytes: Vec<u8>) -> Option<Vec<Self>>;
}

macro_rules! element {
    ($type:ty, $name:literal) => {
        impl Element for $type {
            const DTYPE: &'static str = $name;
            fn write(values: &[Self]) -> Vec<u8> {
                Vec::from_iter(values.iter().map(|value| value.to_le_bytes())).into_flattened()
            }
            fn read(bytes: Vec<u8>) -> Option<Vec<Self>> {
                let (whole, rest) = bytes.as_chunks();
                let values = Vec::from_iter(whole.iter().map(|&own| Self::from_le_bytes(own)));
                (rest.is_empty() && values.iter().all(|&value| f64::from(value).is_finite())).then_some(values)
            }
        }
    };
}
element!(f32, "F32");
element!(u32, "U32");

impl Element for u8 {
    const DTYPE: &'static str = "U8";
    fn write(values: &[Self]) -> Vec<u8> {
        values.to_vec()
    }
    fn read(bytes: Vec<u8>) -> Option<Vec<Self>> {
        Some(bytes)
    }
}

/// Writes `values` as one typed block of bytes.
pub fn serialize<T: Element, S: Serializer>(values: &[T], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_map([(T::DTYPE, ByteBuf::from(T::write(values)))])
}

/// Reads what [`serialize`] wrote.
pub fn deserialize<'de, T: Element, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<T>, D::Error> {
    let mut block = BTreeMap::<String, ByteBuf>::deserialize(deserializer)?;
    let values = block.remove(T::DTYPE).and_then(|bytes| T::read(bytes.into_vec()));
    values.ok_or_else(|| D::Error::custom(format!("expected a tensor of finite {} values", T::DTYPE)))
}
