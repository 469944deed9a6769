//! Pretrained networks: finding their weights, and checking them.

#[cfg(feature = "hub")]
mod download;
mod external_data;
mod hub;
mod whereabouts;

use crate::Result;
use crate::cache_places::sha256;
use crate::error::{At, ensure};
use crate::published_networks::{self, CUSTOM, PUBLISHED, Published, SEGMENTER};
use polycone_learn::{Monitor, Remedy, require};
use polycone_nn::Network;
use polycone_vision::features::{Backbone, WeightSource};
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// Where a network's weights are, and what their hash must be.
struct Source {
    name: String,
    sha256: String,
    /// `None` for a published one, and for one that was not found.
    file: Option<PathBuf>,
}

fn backbone(name: String, sha256: String, file: Option<PathBuf>) -> Backbone {
    Backbone::new(name.clone(), sha256.clone(), Some(Arc::new(Source { name, sha256, file })))
}

/// The published backbone of this name, or the one in a safetensors or ONNX file. Nothing is
/// downloaded until it is used.
pub fn open(name: impl AsRef<Path>) -> Result<Backbone> {
    let path = name.as_ref();
    if let Some(published) = path.to_str().and_then(published_networks::find) {
        return Ok(backbone(published.name.into(), published.sha256.into(), None));
    }
    require!(
        path.is_file(),
        Setting,
        "{path:?} is neither a set of features, nor a network ({}), nor a file of weights",
        PUBLISHED.map(|published| published.name).join(", ")
    );
    let bytes = external_data::read(path)?.bytes;
    let hash = sha256(&bytes);
    Network::check_all_used(bytes.into()).map_err(|cause| At::file(path).error(cause.to_string()))?;
    whereabouts::remember(&hash, path);
    Ok(backbone(path.to_string_lossy().into(), hash, Some(path.into())))
}

impl WeightSource for Published {
    fn read(&self, monitor: Monitor<'_>) -> polycone_learn::Result<Vec<u8>> {
        Ok(self.fetch(monitor)?)
    }

    fn files(&self) -> Vec<PathBuf> {
        Vec::new()
    }
}

/// SAM 2.1, which outlines objects. Nothing is downloaded until it is used.
pub fn segmenter() -> Backbone {
    Backbone::new(SEGMENTER.name.into(), SEGMENTER.sha256.into(), Some(Arc::new(SEGMENTER)))
}

/// A loaded model's backbone, ready to run. Its weights are in `file` if that is given. Otherwise they are published,
/// or are [looked for](whereabouts::find) by their hash.
pub fn revive(stored: &Backbone, model: &Path, file: Option<&Path>) -> Backbone {
    let (name, hash) = (stored.name(), stored.sha256());
    if file.is_some() || hash.is_empty() || published_networks::find(name).is_some() {
        return backbone(name.into(), hash.into(), file.map(PathBuf::from));
    }
    // A model of format 1 may have a path as its name.
    let recorded = Path::new(name);
    let likely = [recorded.into(), model.with_file_name(recorded.file_name().unwrap_or_default())];
    let file = whereabouts::find(hash, if name == CUSTOM { &[] } else { &likely }, model);
    let name = file.as_ref().filter(|_| name == CUSTOM).map_or(name.into(), |file| file.to_string_lossy());
    backbone(name.into(), hash.into(), file)
}

impl Source {
    fn checked_bytes(&self, monitor: Monitor<'_>) -> Result<Vec<u8>> {
        let published = published_networks::find(&self.name);
        let at = At::file(self.file.as_deref().unwrap_or(Path::new(&self.name)));
        let bytes = match (self.file.as_ref().filter(|file| file.is_file()), published.filter(|_| self.file.is_none()))
        {
            (Some(file), _) => external_data::read(file)?.bytes,
            (None, Some(published)) => published.fetch(monitor)?,
            (None, None) => {
                let cause = "the model's network is not there; put it beside the model";
                return Err(at.error_with_remedy(cause, Remedy::GiveBackboneFile));
            }
        };
        let found = sha256(&bytes);
        ensure!(
            found == self.sha256,
            at,
            "these are not the weights that the model was trained with: their SHA-256 is {found}, not {}",
            self.sha256
        );
        Ok(bytes)
    }
}

impl WeightSource for Source {
    fn read(&self, monitor: Monitor<'_>) -> polycone_learn::Result<Vec<u8>> {
        Ok(self.checked_bytes(monitor)?)
    }

    fn files(&self) -> Vec<PathBuf> {
        let companions =
            self.file.iter().filter_map(|file| external_data::read(file).ok()).flat_map(|own| own.companions);
        self.file.iter().cloned().chain(companions).collect()
    }
}
