//! The model file: an envelope, and one module of plain types for each released format.
//!
//! The library's own structures are never written. They are converted to and from the newest format's types, so they
//! can be renamed or rearranged without touching a file. An older file is read as its own format's types, and migrated.

mod container;
mod tensor;
pub mod v1;

pub use container::seal;
pub use v1 as newest;

use crate::Result;
use crate::error::At;
use ciborium::Value as Tree;
use container::{Container, SIGNATURE_BYTES, has_signature};
use std::io::Read;
use std::path::Path;

/// The newest format, which is the one that this version writes.
pub const FORMAT: u64 = 1;

/// The file's content. The same model always gives the same bytes.
pub fn write(model: &newest::Model) -> Result<Vec<u8>> {
    let tree = Tree::serialized(model).map_err(|error| error.to_string());
    let bytes = tree.and_then(|tree| container::write(FORMAT, tree));
    Ok(bytes.map_err(polycone_learn::Error::Model)?)
}

/// Reads a file of any released format.
pub fn read(bytes: &[u8], at: At<'_>) -> Result<newest::Model> {
    let container = Container::open(bytes).map_err(|damage| at.error(damage))?;
    // Migrations go here. With a format 2, the first arm becomes
    // `parse::<v1::Model>(container, at).map(v2::Model::from)`.
    match container.format() {
        1 => parse::<v1::Model>(container, at),
        format => Err(
            at.error(format!("the model has format {format} and this version reads up to {FORMAT}; upgrade polycone"))
        ),
    }
}

fn parse<T: serde::de::DeserializeOwned>(container: Container<'_>, at: At<'_>) -> Result<T> {
    let tree = container.into_model().map_err(|damage| at.error(damage))?;
    tree.deserialized().map_err(|ciborium::value::Error::Custom(cause)| {
        at.error(format!("this version or build of polycone cannot read the model: {cause}"))
    })
}

/// Empty if the file cannot be read; whatever reads it next says why.
fn first_bytes(path: &Path) -> Vec<u8> {
    let mut start = Vec::new();
    if path.is_file() {
        let _ = std::fs::File::open(path).and_then(|file| file.take(SIGNATURE_BYTES as u64).read_to_end(&mut start));
    }
    start
}

/// Whether a file starts as a polycone model does.
pub fn is_ours(path: &Path) -> bool {
    has_signature(&first_bytes(path))
}

/// Whether a file is meant to be a model, going by its name or its first bytes.
pub fn looks_like_model(path: &Path) -> bool {
    let start = first_bytes(path);
    let ending = path.extension().unwrap_or_default();
    let is_named_so = ["polycone", "model", "safetensors"].iter().any(|known| ending == *known);
    is_named_so || polycone_nn::is_safetensors(&start) || crate::liblinear::recognises(&start)
}
