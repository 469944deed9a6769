//! The model file's envelope, which every format shares: safetensors, with one metadata entry, `polycone`.
//!
//! That entry is the JSON `{"checksum", "format", "version", "model"}`. Each large array of the model is a tensor, and
//! stands in the JSON as `{"$tensor": name}`. The checksum is the CRC-32 of the whole file with its own digits as
//! zeros.

use ciborium::Value as Tree;
use safetensors::tensor::{Dtype, SafeTensors, TensorView};
use serde_json::{Value as Json, json};
use std::collections::HashSet;
use std::ops::Range;

/// The types that a tensor may have, by the names that `super::tensor` gives them.
const DTYPES: [(&str, Dtype); 3] = [("F32", Dtype::F32), ("U32", Dtype::U32), ("U8", Dtype::U8)];
const METADATA_KEY: &str = "polycone";
/// What comes before the checksum's digits, as the JSON looks once it is escaped inside the header.
const CHECKSUM_KEY: &[u8] = br#"{\"checksum\":\""#;
const BLANK_CHECKSUM: &str = "00000000";
/// The metadata comes first in the header, so its key lies within this many bytes of the start.
pub const SIGNATURE_BYTES: usize = 100;

/// Why bytes could not be opened.
#[derive(Debug, thiserror::Error)]
pub enum Damage {
    #[error("it is not a polycone or LIBLINEAR model, or its start is damaged")]
    NotAModel,
    #[error("the model is cut short or damaged: its checksum does not match")]
    Checksum,
    #[error("the model is damaged: {0}")]
    Structure(String),
}

impl Damage {
    fn structure(cause: impl ToString) -> Self {
        Damage::Structure(cause.to_string())
    }
}

/// A file whose checksum matches.
pub struct Container<'a> {
    bytes: &'a [u8],
    description: Json,
}

impl<'a> Container<'a> {
    pub fn open(bytes: &'a [u8]) -> Result<Self, Damage> {
        if !has_signature(bytes) {
            return Err(Damage::NotAModel);
        }
        let is_intact = checksum(bytes).is_some_and(|(place, digits)| bytes[place] == *digits.as_bytes());
        if !is_intact {
            return Err(Damage::Checksum);
        }
        let (_, header) = SafeTensors::read_metadata(bytes).map_err(Damage::structure)?;
        let entry = header.metadata().as_ref().and_then(|entries| entries.get(METADATA_KEY));
        let description = serde_json::from_str(entry.map_or("", String::as_str)).map_err(Damage::structure)?;
        Ok(Self { bytes, description })
    }

    /// The version of the model's layout; 0 if it names none.
    pub fn format(&self) -> u64 {
        self.description.get("format").and_then(Json::as_u64).unwrap_or(0)
    }

    /// The model, with its tensors back in their places.
    pub fn into_model(mut self) -> Result<Tree, Damage> {
        let tensors = SafeTensors::deserialize(self.bytes).map_err(Damage::structure)?;
        let model = self.description.get_mut("model").map(Json::take).unwrap_or_default();
        insert_tensors(model, &tensors, &mut HashSet::new())
    }
}

/// The file for a model that is laid out in the given format.
pub fn write(format: u64, model: Tree) -> Result<Vec<u8>, String> {
    let mut tensors = Vec::new();
    let model = extract_tensors(model, "", &mut tensors)?;
    let description =
        json!({ "checksum": BLANK_CHECKSUM, "format": format, "version": env!("CARGO_PKG_VERSION"), "model": model });
    let views = tensors.iter().map(Tensor::named_view).collect::<Result<Vec<_>, _>>()?;
    let metadata = [(METADATA_KEY.to_string(), description.to_string())].into();
    let mut bytes = safetensors::serialize(views, Some(metadata)).map_err(|error| error.to_string())?;
    seal(&mut bytes);
    Ok(bytes)
}

/// Whether the bytes start as a model file does.
pub fn has_signature(bytes: &[u8]) -> bool {
    let start = &bytes[..bytes.len().min(SIGNATURE_BYTES)];
    memchr::memmem::find(start, format!("\"{METADATA_KEY}\"").as_bytes()).is_some()
}

/// Sets the checksum of a model file's bytes to match the rest. Fuzzing uses it to get past that check.
pub fn seal(bytes: &mut [u8]) {
    if let Some((place, digits)) = checksum(bytes) {
        bytes[place].copy_from_slice(digits.as_bytes());
    }
}

/// Where the checksum's digits are, and what they should be.
fn checksum(bytes: &[u8]) -> Option<(Range<usize>, String)> {
    let start = memchr::memmem::find(bytes, CHECKSUM_KEY)? + CHECKSUM_KEY.len();
    let end = start + BLANK_CHECKSUM.len();
    let mut hasher = crc32fast::Hasher::new();
    hasher.update(&bytes[..start]);
    hasher.update(BLANK_CHECKSUM.as_bytes());
    hasher.update(bytes.get(end..)?);
    Some((start..end, format!("{:08x}", hasher.finalize())))
}

struct Tensor {
    name: String,
    dtype: Dtype,
    bytes: Vec<u8>,
}

impl Tensor {
    fn named_view(&self) -> Result<(&str, TensorView<'_>), String> {
        let length = self.bytes.len() * u8::BITS as usize / self.dtype.bitsize();
        let view = TensorView::new(self.dtype, vec![length], &self.bytes).map_err(|error| error.to_string())?;
        Ok((&self.name, view))
    }
}

/// Turns the tree at the dotted path `place` into JSON, moving its blocks of bytes to `tensors` under their own paths.
fn extract_tensors(tree: Tree, place: &str, tensors: &mut Vec<Tensor>) -> Result<Json, String> {
    let place_of = |key: &str| if place.is_empty() { key.to_string() } else { format!("{place}.{key}") };
    match tree {
        Tree::Array(items) => items
            .into_iter()
            .enumerate()
            .map(|(index, item)| extract_tensors(item, &place_of(&index.to_string()), tensors))
            .collect(),
        Tree::Map(mut fields) => {
            if let [(Tree::Text(type_name), Tree::Bytes(bytes))] = &mut fields[..] {
                let known = DTYPES.iter().find(|(name, _)| name == type_name);
                let &(_, dtype) = known.ok_or("a tensor has an unknown type")?;
                if bytes.is_empty() {
                    return Ok(json!({ "$empty": type_name }));
                }
                tensors.push(Tensor { name: place.into(), dtype, bytes: std::mem::take(bytes) });
                return Ok(json!({ "$tensor": place }));
            }
            let mut object = serde_json::Map::new();
            for (key, value) in fields {
                let key = key.into_text().map_err(|_| "a key is not text")?;
                let value = extract_tensors(value, &place_of(&key), tensors)?;
                object.insert(key, value);
            }
            Ok(object.into())
        }
        Tree::Float(value) if !value.is_finite() => Err(format!("{place} is {value}")),
        leaf => serde_json::to_value(leaf).map_err(|error| error.to_string()),
    }
}

/// The reverse of [`extract_tensors`]. Each tensor may be used once, so a small file cannot ask for much memory.
fn insert_tensors(json: Json, tensors: &SafeTensors<'_>, used: &mut HashSet<String>) -> Result<Tree, Damage> {
    let block = |type_name: &str, bytes: &[u8]| Tree::Map(vec![(type_name.into(), bytes.into())]);
    if let Some(name) = json.get("$tensor").and_then(Json::as_str) {
        let is_first_use = used.insert(name.into());
        let tensor = tensors.tensor(name).ok().filter(|_| is_first_use);
        let tensor = tensor.ok_or_else(|| Damage::structure(format!("tensor {name:?} is missing")))?;
        let known = DTYPES.iter().find(|(_, dtype)| *dtype == tensor.dtype());
        let (type_name, _) = known.ok_or_else(|| Damage::structure(format!("tensor {name:?} has an unknown type")))?;
        return Ok(block(type_name, tensor.data()));
    }
    if let Some(type_name) = json.get("$empty").and_then(Json::as_str) {
        return Ok(block(type_name, &[]));
    }
    match json {
        Json::Array(items) => {
            let items = items.into_iter().map(|item| insert_tensors(item, tensors, used));
            Ok(Tree::Array(items.collect::<Result<_, _>>()?))
        }
        Json::Object(fields) => {
            let fields = fields.into_iter().map(|(key, value)| Ok((key.into(), insert_tensors(value, tensors, used)?)));
            Ok(Tree::Map(fields.collect::<Result<_, _>>()?))
        }
        leaf => Tree::serialized(&leaf).map_err(Damage::structure),
    }
}
