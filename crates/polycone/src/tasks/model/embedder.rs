//! A way from photos to rows, and what the names of features stand for.

use super::Model;
use super::kind::Kind;
use crate::Monitor;
use crate::io::Result;
use crate::tasks::note::Note;
use crate::tasks::summary::Summary;
use crate::vision::{Backbone, Embedder, Features, ImageSource};
use polycone_io::stored::{self, newest::Model as Stored};
use polycone_learn::refuse;
use polycone_vision::embedder::QUANTIZED_SUFFIX;
use polycone_vision::tones::ToneRange;
use std::path::{Path, PathBuf};

/// The network that is tried when no features are named.
pub(in crate::tasks) const DEFAULT_NETWORK: &str = polycone_io::published_networks::DEFAULT;

impl Kind for &Embedder {
    fn name(&self) -> &'static str {
        "embedder"
    }

    fn validate(&self) -> crate::Result<()> {
        Embedder::validate(self)
    }

    fn to_stored(&self) -> crate::Result<Stored> {
        Ok(Stored::Embedder(Embedder::clone(self).into()))
    }

    fn summarise(&self, summary: &mut Summary) {
        add_facts(self, summary);
    }
}

pub(super) fn add_facts(embedder: &Embedder, summary: &mut Summary) {
    summary.set("embedder", embedder.name());
    summary.set("backbone", embedder.backbone());
    add_tone_range(embedder.tone_range(), summary);
}

/// Adds how a model that was trained on deep images scales them.
pub(super) fn add_tone_range(range: Option<ToneRange>, summary: &mut Summary) {
    if let Some(ToneRange { black, white, .. }) = range {
        summary.set("tone_range", [black, white]);
    }
}

/// `None` in a build that runs no networks.
pub(super) fn usual_network() -> Option<Backbone> {
    open_backbone(DEFAULT_NETWORK).ok()
}

/// SAM 2.1, which outlines objects; `None` in a build that runs no networks. Nothing is downloaded until it is used.
pub fn segmenter() -> Option<Backbone> {
    #[cfg(feature = "networks")]
    return Some(polycone_io::networks::segmenter());
    #[cfg(not(feature = "networks"))]
    None
}

/// The best features for photos of these `classes`, by position: DINOv2's in int8, unless hand-made ones do as well or
/// its weights cannot be had.
pub fn choose_embedder(
    classes: &[usize],
    photos: &dyn ImageSource,
    seed: u64,
    monitor: Monitor<'_>,
) -> Result<Embedder> {
    let network = usual_network();
    if network.is_none() {
        monitor.notify(Note::HandMadeFeatures);
    }
    Ok(Embedder::choose(network.as_ref(), classes, photos, seed, monitor)?)
}

/// The backbone called `resnet18`, `resnet50` or `dinov2`, or the one in a safetensors or ONNX file. Nothing is
/// downloaded until it is used.
pub fn open_backbone(name: impl AsRef<Path>) -> Result<Backbone> {
    #[cfg(feature = "networks")]
    return polycone_io::networks::open(name);
    #[cfg(not(feature = "networks"))]
    refuse!(Setting, "{:?} is not a set of features, and this build runs no networks", name.as_ref())
}

/// The files that features of this name are read from. Why one cannot be opened is said when the features are.
pub(crate) fn feature_files(name: &str) -> Vec<PathBuf> {
    let behind = if stored::is_ours(Path::new(name)) {
        Model::load(name).map(|model| model.weight_files())
    } else {
        open_backbone(name).map(|backbone| backbone.files())
    };
    behind.into_iter().flatten().chain([name.into()]).collect()
}

/// The embedder for hand-made features, for a backbone, for `fisher`, or of the saved model at that path. The `count`
/// photos set the scale of deep images, and give `fisher` its visual words.
pub fn open_embedder(
    name: &str,
    photos: &dyn ImageSource,
    count: usize,
    seed: u64,
    monitor: Monitor<'_>,
) -> Result<Embedder> {
    if name == "fisher" {
        return Ok(Embedder::fisher(photos, count, seed, monitor)?);
    }
    if !stored::is_ours(Path::new(name)) {
        let embedder = match name.parse::<Features>() {
            Ok(features) => features.into(),
            Err(_) if name.strip_suffix(QUANTIZED_SUFFIX) == Some(DEFAULT_NETWORK) => {
                Embedder::quantized(&open_backbone(DEFAULT_NETWORK)?, monitor)?
            }
            Err(_) => open_backbone(name)?.into(),
        };
        return Ok(embedder.with_tone_range_of(photos, count, monitor)?);
    }
    match Model::load(name)?.embedder() {
        Some(embedder) => Ok(embedder.clone()),
        None => refuse!(Setting, "{name}: the model does not describe photos"),
    }
}
