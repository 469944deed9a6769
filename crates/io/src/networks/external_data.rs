//! A network's file, with the weights that an ONNX file keeps in other files brought inside it. So one hash covers
//! them all, and a detector can hold them.

use crate::atomic::folder_of;
use crate::error::{At, ensure, quoted};
use crate::{Result, text};
use polycone_nn::is_safetensors;
use polycone_nn::onnx::Property;
use prost::Message;
use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};

/// Graphs inside graphs go no deeper than this many messages.
const MAX_DEPTH: usize = 60;
/// Protocol buffers' wire type for a field that states its length.
const DELIMITED: usize = 2;
const TYPE_BITS: usize = 3;

/// The messages on the way to a tensor.
#[derive(Clone, Copy)]
enum Kind {
    Model,
    Graph,
    Node,
    Attribute,
    Tensor,
}

impl Kind {
    /// What the field with this number holds, as onnx.proto has it.
    fn of_field(self, number: usize) -> Option<Self> {
        match (self, number) {
            (Kind::Model, 7) | (Kind::Attribute, 6) => Some(Kind::Graph),
            (Kind::Graph, 1) => Some(Kind::Node),
            (Kind::Node, 5) => Some(Kind::Attribute),
            (Kind::Graph | Kind::Attribute, 5) => Some(Kind::Tensor),
            _ => None,
        }
    }
}

const RAW_DATA: usize = 9;
const EXTERNAL_DATA: usize = 13;
const DATA_LOCATION: usize = 14;

/// A field of a message. They are copied unread, since a parser would drop those that it does not know.
struct Field<'a> {
    number: usize,
    whole: &'a [u8],
    content: Option<&'a [u8]>,
}

/// `None` if it is no message.
fn fields(mut rest: &[u8]) -> Option<Vec<Field<'_>>> {
    let mut fields = Vec::new();
    while !rest.is_empty() {
        let start = rest;
        let key = prost::decode_length_delimiter(&mut rest).ok()?;
        let wire_type = key % (1 << TYPE_BITS);
        let length = match wire_type {
            0 => 1 + rest.iter().position(|byte| *byte < 0x80)?,
            1 => size_of::<u64>(),
            DELIMITED => prost::decode_length_delimiter(&mut rest).ok()?,
            5 => size_of::<u32>(),
            _ => return None,
        };
        let content = Some(rest.split_off(..length)?).filter(|_| wire_type == DELIMITED);
        fields.push(Field { number: key >> TYPE_BITS, whole: &start[..start.len() - rest.len()], content });
    }
    Some(fields)
}

fn put_field(number: usize, content: &[u8], message: &mut Vec<u8>) {
    for value in [number << TYPE_BITS | DELIMITED, content.len()] {
        prost::encode_length_delimiter(value, message).expect("a vector grows as needed");
    }
    message.extend_from_slice(content);
}

struct Gatherer<'a> {
    path: &'a Path,
    files: BTreeMap<PathBuf, Vec<u8>>,
}

impl Gatherer<'_> {
    fn rewritten(&mut self, message: &[u8], kind: Kind, depth: usize) -> Result<Vec<u8>> {
        let Some(fields) = fields(message).filter(|_| depth < MAX_DEPTH) else {
            return Ok(message.to_vec());
        };
        let mut rewritten = Vec::new();
        let mut reference = BTreeMap::new();
        for Field { number, whole, content } in fields {
            match (kind, number, content, kind.of_field(number)) {
                (_, _, Some(inner), Some(kind)) => {
                    put_field(number, &self.rewritten(inner, kind, depth + 1)?, &mut rewritten)
                }
                (Kind::Tensor, EXTERNAL_DATA, Some(entry), _) => {
                    reference.extend(Property::decode(entry).map(|entry| (entry.key, entry.value)))
                }
                (Kind::Tensor, DATA_LOCATION, ..) => {}
                _ => rewritten.extend_from_slice(whole),
            }
        }
        if !reference.is_empty() {
            put_field(RAW_DATA, self.values(&reference)?, &mut rewritten);
        }
        Ok(rewritten)
    }

    fn values(&mut self, reference: &BTreeMap<String, String>) -> Result<&[u8]> {
        let location = reference.get("location").map_or("", String::as_str);
        let stays_inside =
            Path::new(location).components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir));
        ensure!(stays_inside, At::file(self.path), "its weights, {}, are outside its folder", quoted(location));
        let file = folder_of(self.path).join(location);
        if !self.files.contains_key(&file) {
            let missing = |cause| At::file(self.path).error(format!("its weights, {}: {cause}", file.display()));
            self.files.insert(file.clone(), std::fs::read(&file).map_err(missing)?);
        }
        let content = &self.files[&file];
        let number = |key: &str| reference.get(key).map(|value| value.parse().unwrap_or(usize::MAX));
        let from_offset = content.get(number("offset").unwrap_or(0)..);
        let values = from_offset.and_then(|rest| rest.get(..number("length").unwrap_or(rest.len())));
        values.ok_or_else(|| At::file(&file).error("it ends before the weights that the network looks for in it"))
    }
}

/// The content of a file of weights.
pub struct Weights {
    pub bytes: Vec<u8>,
    /// The other files that went into it.
    pub companions: Vec<PathBuf>,
}

pub fn read(path: &Path) -> Result<Weights> {
    let bytes = text::read_bytes(path)?;
    if is_safetensors(&bytes) {
        return Ok(Weights { bytes, companions: Vec::new() });
    }
    let mut gatherer = Gatherer { path, files: BTreeMap::new() };
    let whole = gatherer.rewritten(&bytes, Kind::Model, 0)?;
    let companions: Vec<PathBuf> = gatherer.files.into_keys().collect();
    Ok(Weights { bytes: if companions.is_empty() { bytes } else { whole }, companions })
}
