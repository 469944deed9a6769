//! Finding a user's file of weights by its hash, which is all that a model keeps of it.

use super::external_data;
use crate::atomic;
use crate::cache_places::{own_folder, sha256};
use crate::images::extension;
use std::path::{Path, PathBuf};

const ENDINGS: [&str; 2] = ["onnx", "safetensors"];

/// The file in this machine's cache that holds the path of the weights with this hash.
fn record(hash: &str) -> Option<PathBuf> {
    // A model file may give any text as the hash.
    hash.chars().all(|digit| digit.is_ascii_hexdigit()).then(|| own_folder().join("networks").join(hash))
}

/// Records where the weights are. Without a cache they are still found beside a model.
pub fn remember(hash: &str, file: &Path) {
    let Some((record, file)) = record(hash).zip(std::path::absolute(file).ok()) else { return };
    let path = file.to_string_lossy();
    if std::fs::read_to_string(&record).ok().as_deref() != Some(&path) {
        let _ = std::fs::create_dir_all(atomic::folder_of(&record));
        let _ = atomic::write(&record, path.as_bytes());
    }
}

fn weights_in(folder: &Path) -> Vec<PathBuf> {
    let mut files = Vec::from_iter(std::fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path()));
    files.retain(|file| ENDINGS.contains(&extension(file).as_str()));
    files.sort();
    files
}

/// The weights with this hash: at one of the `likely` paths, where this machine last saw them, beside the `model`, or
/// in the working folder. Failing that, it is the first of the named files that exists, whose hash is then refused.
pub fn find(hash: &str, likely: &[PathBuf], model: &Path) -> Option<PathBuf> {
    let remembered = record(hash).and_then(|record| std::fs::read_to_string(record).ok()).map(PathBuf::from);
    let named = Vec::from_iter(likely.iter().cloned().chain(remembered).filter(|file| file.is_file()));
    let nearby = [atomic::folder_of(model), Path::new(".")].into_iter().flat_map(weights_in);
    let has_hash =
        |file: &PathBuf| file.is_file() && external_data::read(file).is_ok_and(|own| sha256(&own.bytes) == hash);
    let found = named.iter().cloned().chain(nearby).find(has_hash);
    found.inspect(|file| remember(hash, file)).or(named.into_iter().next())
}
