//! A way from photos to rows, and what the names of features stand for.

use super::Model;
use super::kind::Kind;
use crate::Monitor;
use crate::io::Result;
use crate::tasks::summary::Summary;
use crate::vision::{Backbone, Embedder, Features, ImageSource};
use polycone_io::stored::{self, newest::Model as Stored};
use polycone_learn::refuse;
use std::path::{Path, PathBuf};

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
        summary.outline.line(format!("features of photos: {}", Embedder::name(self)));
    }
}

pub(super) fn add_facts(embedder: &Embedder, summary: &mut Summary) {
    summary.set("embedder", embedder.name());
    summary.set("backbone", embedder.backbone());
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

/// The embedder for hand-made features, for a backbone, for `fisher`, or of the saved model at that path. Only `fisher`
/// looks at the `count` photos, to learn its visual words.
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
    if let Ok(features) = name.parse::<Features>() {
        return Ok(features.into());
    }
    if !stored::is_ours(Path::new(name)) {
        return Ok(open_backbone(name)?.into());
    }
    match Model::load(name)?.embedder() {
        Some(embedder) => Ok(embedder.clone()),
        None => refuse!(Setting, "{name}: the model does not describe photos"),
    }
}
