//! The model file: safetensors, with one metadata entry, `polycone`, that holds a JSON description.
//!
//! The description is `{"checksum", "format", "version", "model"}`. Each large array of the model is a tensor, and stands in
//! the description as `{"$tensor": name}`. The checksum is the CRC-32 of the whole file with its own eight digits set to zeros.

mod kinds;

use crate::error::{At, ensure};
use crate::vectors::Schema;
use crate::{Result, atomic, liblinear};
use ciborium::Value as Tree;
use polycone_learn::classifier::Classifier;
use polycone_learn::ranking::Ranker;
use polycone_learn::structured::{StructuredModel, Tagger};
#[cfg(feature = "images")]
use polycone_vision::{detector::Detector, embedder::Embedder, localizer::Localizer, pose::PoseModel};
use safetensors::tensor::{Dtype, SafeTensors, TensorView};
use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, json};
use std::collections::HashSet;
use std::io::Read;
use std::path::Path;

/// The newest layout that this version writes and reads.
pub const FORMAT: u64 = 1;
const DTYPES: [(&str, Dtype); 3] = [("F32", Dtype::F32), ("U32", Dtype::U32), ("U8", Dtype::U8)];
/// What comes before the checksum's digits, as the description looks once it is escaped inside the header.
const CHECKSUM_KEY: &[u8] = br#"{\"checksum\":\""#;

/// Anything that can be saved and loaded.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
#[allow(clippy::large_enum_variant, reason = "a program holds one or two models")]
pub enum Model {
    /// A classifier of feature vectors.
    #[non_exhaustive]
    Classifier {
        /// The classifier.
        classifier: Classifier,
        /// How files are read for it.
        schema: Schema,
    },
    /// A ranker of feature vectors.
    #[non_exhaustive]
    Ranker {
        /// The ranker.
        ranker: Ranker,
        /// How files are read for it.
        schema: Schema,
    },
    /// A tagger of sequences.
    #[non_exhaustive]
    Tagger {
        /// The tagger.
        tagger: Tagger,
        /// How files are read for it.
        schema: Schema,
    },
    /// The weights of a structured problem of the user's own.
    Structured(StructuredModel),
    /// A classifier of photos.
    #[cfg(feature = "images")]
    #[non_exhaustive]
    PhotoClassifier {
        /// The classifier.
        classifier: Classifier,
        /// How photos become its rows.
        embedder: Embedder,
    },
    /// A way from photos to rows, on its own.
    #[cfg(feature = "images")]
    Embedder(Embedder),
    /// An object detector.
    #[cfg(feature = "images")]
    Detector(Detector),
    /// A localiser.
    #[cfg(feature = "images")]
    Localizer(Localizer),
    /// A detector with parts.
    #[cfg(feature = "images")]
    Pose(PoseModel),
    /// A model in LIBLINEAR's own text format, in which it is also saved.
    #[serde(skip)]
    Liblinear(liblinear::Model),
}

type Tensors = Vec<(String, Dtype, Vec<u8>)>;

/// Turns the tree into JSON, moving its blocks of bytes to `tensors` under the names of their places.
fn to_json(tree: Tree, name: &str, tensors: &mut Tensors) -> Result<Json, String> {
    let mut child = |key: &str, tree| to_json(tree, format!("{name}.{key}").trim_start_matches('.'), tensors);
    match tree {
        Tree::Array(items) => items.into_iter().enumerate().map(|(k, item)| child(&k.to_string(), item)).collect(),
        Tree::Map(mut fields) => match &mut fields[..] {
            [(Tree::Text(dtype), Tree::Bytes(bytes))] => {
                let dtype = DTYPES.iter().find(|known| known.0 == dtype).ok_or("a tensor has an unknown type")?;
                if bytes.is_empty() {
                    return Ok(json!({ "$empty": dtype.0 }));
                }
                tensors.push((name.into(), dtype.1, std::mem::take(bytes)));
                Ok(json!({ "$tensor": name }))
            }
            _ => fields
                .into_iter()
                .map(|(key, value)| {
                    let key = key.into_text().map_err(|_| "a key is not text")?;
                    child(&key, value).map(|value| (key, value))
                })
                .collect(),
        },
        Tree::Float(value) if !value.is_finite() => Err(format!("{name} is {value}")),
        leaf => serde_json::to_value(leaf).map_err(|error| error.to_string()),
    }
}

/// The reverse of [`to_json`]. Each tensor may be used once, so a small file cannot ask for much memory.
fn to_tree(json: Json, tensors: &SafeTensors<'_>, used: &mut HashSet<String>) -> Result<Tree, String> {
    let block = |dtype: &str, bytes: &[u8]| Tree::Map(vec![(dtype.into(), bytes.into())]);
    match (json.get("$tensor").and_then(Json::as_str), json.get("$empty").and_then(Json::as_str)) {
        (Some(name), _) => {
            let tensor = tensors
                .tensor(name)
                .ok()
                .filter(|_| used.insert(name.into()))
                .ok_or(format!("tensor {name:?} is missing"))?;
            let dtype = DTYPES
                .iter()
                .find(|known| known.1 == tensor.dtype())
                .ok_or(format!("tensor {name:?} has an unknown type"))?;
            return Ok(block(dtype.0, tensor.data()));
        }
        (_, Some(dtype)) => return Ok(block(dtype, &[])),
        _ => {}
    }
    match json {
        Json::Array(items) => {
            items.into_iter().map(|item| to_tree(item, tensors, used)).collect::<Result<_, _>>().map(Tree::Array)
        }
        Json::Object(fields) => fields
            .into_iter()
            .map(|(key, value)| Ok((key.into(), to_tree(value, tensors, used)?)))
            .collect::<Result<_, _>>()
            .map(Tree::Map),
        leaf => Tree::serialized(&leaf).map_err(|error| error.to_string()),
    }
}

/// Where the checksum's digits are, and what they should be.
fn checksum(bytes: &[u8]) -> Option<(std::ops::Range<usize>, String)> {
    let start = memchr::memmem::find(bytes, CHECKSUM_KEY)? + CHECKSUM_KEY.len();
    let mut hasher = crc32fast::Hasher::new();
    [&bytes[..start], b"00000000", bytes.get(start + 8..)?].iter().for_each(|part| hasher.update(part));
    Some((start..start + 8, format!("{:08x}", hasher.finalize())))
}

/// Sets the checksum of a model file's bytes to match the rest. Fuzzing uses it to get past that check.
#[doc(hidden)]
pub fn seal(bytes: &mut [u8]) {
    checksum(bytes).inspect(|(place, digits)| bytes[place.clone()].copy_from_slice(digits.as_bytes()));
}

impl Model {
    /// Writes the model atomically.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        atomic::write(path.as_ref(), &self.to_bytes()?)
    }

    /// Reads a polycone or LIBLINEAR model. No code is run, and a cut or damaged file is refused.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        Self::from_bytes(&crate::text::read_bytes(path.as_ref())?, path)
    }

    /// The content of its file. The same model always gives the same bytes.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        if let Model::Liblinear(model) = self {
            return Ok(model.to_text().into_bytes());
        }
        let encode = || {
            let mut tensors = Vec::new();
            let model = to_json(Tree::serialized(self).map_err(|error| error.to_string())?, "", &mut tensors)?;
            let description = json!({ "checksum": "00000000", "format": FORMAT, "version": env!("CARGO_PKG_VERSION"), "model": model });
            let views = tensors.iter().map(|(name, dtype, bytes)| {
                Ok((name, TensorView::new(*dtype, vec![bytes.len() * 8 / dtype.bitsize()], bytes)?))
            });
            let metadata = Some([("polycone".to_string(), description.to_string())].into());
            views
                .collect::<Result<Vec<_>, _>>()
                .and_then(|views| safetensors::serialize(views, metadata))
                .map_err(|error| error.to_string())
        };
        let mut bytes = encode().map_err(polycone_learn::Error::Model)?;
        seal(&mut bytes);
        Ok(bytes)
    }

    /// Reads the content of a model file; errors call it `name`.
    pub fn from_bytes(bytes: &[u8], name: impl AsRef<Path>) -> Result<Self> {
        let at = At::file(name.as_ref());
        if liblinear::recognises(bytes) {
            return liblinear::Model::parse(bytes, at.0).map(Model::Liblinear);
        }
        let head = &bytes[..bytes.len().min(100)];
        ensure!(
            memchr::memmem::find(head, b"\"polycone\"").is_some(),
            at,
            "it is not a polycone or LIBLINEAR model, or its start is damaged"
        );
        let intact = checksum(bytes).is_some_and(|(place, digits)| bytes[place] == *digits.as_bytes());
        ensure!(intact, at, "the model is cut short or damaged: its checksum does not match");
        let damaged = |cause: &dyn std::fmt::Display| at.error(format!("the model is damaged: {cause}"));
        let header = SafeTensors::read_metadata(bytes).map_err(|cause| damaged(&cause))?.1;
        let description =
            header.metadata().as_ref().and_then(|entries| entries.get("polycone")).map_or("", String::as_str);
        let mut description: Json = serde_json::from_str(description).map_err(|cause| damaged(&cause))?;
        let format = description.get("format").and_then(Json::as_u64).unwrap_or(0);
        ensure!(
            (1..=FORMAT).contains(&format),
            at,
            "the model has format {format} and this version reads up to {FORMAT}; upgrade polycone"
        );
        let tensors = SafeTensors::deserialize(bytes).map_err(|cause| damaged(&cause))?;
        let tree =
            to_tree(description["model"].take(), &tensors, &mut HashSet::new()).map_err(|cause| damaged(&cause))?;
        let unknown = |ciborium::value::Error::Custom(cause)| {
            at.error(format!("this version or build of polycone cannot read the model: {cause}"))
        };
        let model: Model = tree.deserialized().map_err(unknown)?;
        model.validate().map_err(|cause| at.error(cause))?;
        #[cfg(feature = "networks")]
        let model = model.revived(at.0, None);
        Ok(model)
    }
}

fn first_bytes(path: &Path) -> Vec<u8> {
    let mut start = Vec::new();
    if path.is_file() {
        let _ = std::fs::File::open(path).and_then(|file| file.take(100).read_to_end(&mut start));
    }
    start
}

/// Whether a file starts as a polycone model does.
pub fn is_ours(path: &Path) -> bool {
    memchr::memmem::find(&first_bytes(path), b"\"polycone\"").is_some()
}

/// Whether a file is meant to be a model, going by its name or its first bytes.
pub fn looks_like_model(path: &Path) -> bool {
    let start = first_bytes(path);
    let named = path
        .extension()
        .is_some_and(|ending| ["polycone", "model", "safetensors"].iter().any(|known| ending == *known));
    named || liblinear::recognises(&start) || start.get(5..9) == Some(b"\0\0\0{")
}
