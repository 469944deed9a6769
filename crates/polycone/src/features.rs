//! What the names that `--features` takes stand for.

use crate::Monitor;
use crate::io::{Model, Result};
use crate::vision::{Backbone, DetectorParams, Embedder, Features, ImageSource};
use polycone_learn::require;
use std::path::Path;

/// The backbone called `resnet18`, `resnet50` or `dinov2`, or the one in a safetensors or ONNX file. Nothing is downloaded
/// until it is used.
pub fn open_backbone(name: impl AsRef<Path>) -> Result<Backbone> {
    #[cfg(feature = "networks")]
    return polycone_io::networks::open(name);
    #[cfg(not(feature = "networks"))]
    Err(crate::Error::Setting(format!("{:?} is not a set of features, and this build runs no networks", name.as_ref()))
        .into())
}

/// Gives a detector the hand-made features or the backbone of this name.
#[doc(hidden)]
pub fn set_features(params: &mut DetectorParams, name: &str) -> Result<()> {
    require!(
        name != "fisher",
        Setting,
        "Fisher vectors describe whole photos; a detector takes hog, hog+lbp, hog+colour or a network"
    );
    match name.parse() {
        Ok(features) => params.features = Some(features),
        Err(_) => params.backbone = Some(open_backbone(name)?),
    }
    Ok(())
}

/// The embedder for hand-made features, for a backbone, for `fisher`, or of the saved model at that path. Only `fisher` looks
/// at the `count` photos, to learn its visual words.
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
    if !polycone_io::model::is_ours(Path::new(name)) {
        return Ok(open_backbone(name)?.into());
    }
    let embedder = Model::load(name)?.embedder().cloned();
    Ok(embedder.ok_or_else(|| crate::Error::Setting(format!("{name}: the model does not describe photos")))?)
}
