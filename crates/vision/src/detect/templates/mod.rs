//! The sliding-window detector: templates that are scanned over a pyramid of cells.
//!
//! Training starts in `start`, is laid out by `plan`, and takes its course in `train`. Detection is in `search`.

mod class;
mod component;
mod context;
mod examples;
mod fit;
mod gather;
mod images;
mod mine;
mod plan;
mod pyramids;
mod scales;
mod scanner;
mod search;
mod sides;
mod sketch;
mod start;
mod strays;
#[cfg(test)]
mod tests;
mod train;
mod tuning;
mod validate;
mod whole_image;

pub use class::DetectorClass;
pub use component::Template;
pub use scales::Extent;
pub use sketch::Sketch;
pub(super) use tuning::RESIZING;
pub(super) use {images::are_crops, start::Trained, start::train, tuning::DEFAULT_C};
#[doc(hidden)]
pub use {scales::LIKELY_SHARE, scales::ROUNDING, scales::ScaleRange, tuning::Tuning};

use crate::detect::{DetectOptions, DetectorParams};
use crate::features::{FeatureMap, Features, Handcrafted, NetworkMap};
use crate::image::Resizing;
use crate::tones::ToneRange;
use crate::windows::ADDITIVE_TERMS;
use crate::{Detection, Image, Result};
use polycone_learn::classifier::Method;
use polycone_learn::pca::Axes;
use polycone_learn::{Monitor, refuse, require};
use scanner::Scanner;
use search::Search;
use std::sync::{Arc, OnceLock};

/// A detector's templates, compiled when they are first used.
#[derive(Clone, Default)]
pub struct LazyScanner(OnceLock<Arc<Scanner>>);

/// The parts of a detector that has templates.
#[derive(Clone, Copy)]
pub(super) struct Templates<'a> {
    pub params: &'a DetectorParams,
    pub features: Features,
    pub cell: usize,
    pub axes: Option<&'a Axes>,
    pub classes: &'a [DetectorClass],
    pub exclusive: bool,
    pub resizing: Resizing,
    pub scanner: &'a LazyScanner,
}

impl<'a> Templates<'a> {
    pub fn feature_map(self, monitor: Monitor<'_>) -> Result<Box<dyn FeatureMap + 'a>> {
        Ok(match self.params.backbone.as_ref().zip(self.axes) {
            Some((backbone, axes)) => Box::new(NetworkMap::new(backbone, axes, monitor)?),
            None => Box::new(Handcrafted::new(self.features, self.cell)),
        })
    }

    pub fn detect(self, image: &Image, options: &DetectOptions, monitor: Monitor<'_>) -> Result<Vec<Detection>> {
        let map = &*self.feature_map(monitor)?;
        let LazyScanner(scanner) = self.scanner;
        let scanner = scanner.get_or_init(|| Arc::new(search::compile(self.classes, self.params, map)));
        let Self { params, classes, exclusive, resizing, .. } = self;
        Search { params, classes, exclusive, resizing, map, scanner }.run(image, options, monitor)
    }

    pub fn validate(self) -> Result<()> {
        let channels = self.checked_channels()?;
        let terms = if self.params.method == Method::Additive { ADDITIVE_TERMS } else { 1 };
        for class in self.classes {
            let templates_fit = class.templates.iter().all(|template| template.fits(channels, terms));
            let is_whole = !class.templates.is_empty() && templates_fit && class.gain > 0.0;
            require!(is_whole, Model, "the templates of class {:?} have the wrong shape", class.name);
        }
        Ok(())
    }

    /// The bytes in a cell, if the settings and the feature map are whole. It loads no network.
    fn checked_channels(self) -> Result<usize> {
        match (&self.params.backbone, self.axes) {
            (None, None) => {
                DetectorParams { cell: Some(self.cell), ..self.params.clone() }.check()?;
                Ok(Handcrafted::new(self.features, self.cell).channels())
            }
            (Some(_), Some(axes)) => {
                DetectorParams { cell: None, ..self.params.clone() }.check()?;
                let Some(channels) = NetworkMap::channels_of(axes) else {
                    refuse!(Model, "its projection has the wrong shape");
                };
                Ok(channels)
            }
            _ => refuse!(Model, "its network and its projection do not go together"),
        }
    }
}

/// A detector on a [`FeatureMap`] of your own. [`DetectorParams::fit_on`] makes one. It cannot be saved, since a model
/// file holds no code.
pub struct MapDetector<M> {
    params: DetectorParams,
    map: M,
    classes: Vec<DetectorClass>,
    exclusive: bool,
    scanner: Scanner,
    tone_range: Option<ToneRange>,
}

impl<M: FeatureMap> MapDetector<M> {
    /// The classes, in sorted order.
    pub fn classes(&self) -> &[DetectorClass] {
        &self.classes
    }

    /// Finds objects, surest first.
    pub fn detect(&self, image: &Image, options: &DetectOptions, monitor: Monitor<'_>) -> Result<Vec<Detection>> {
        let Self { params, map, classes, exclusive, scanner, tone_range } = self;
        let image = &image.toned(*tone_range)?;
        Search { params, classes, exclusive: *exclusive, resizing: RESIZING, map, scanner }.run(image, options, monitor)
    }
}
