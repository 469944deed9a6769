//! The sliding-window detector: templates that are scanned over a pyramid of cells (Dalal and Triggs, 2005), with the
//! mixtures, latent positives and hard-negative mining of Felzenszwalb and others (2010).
//!
//! Training starts in `start`, is laid out by `plan`, and takes its course in `train`. Detection is in `search`, and its
//! ONNX form in `graph`.

mod class;
mod component;
mod context;
mod examples;
mod fit;
mod gather;
mod graph;
mod images;
mod mine;
mod plan;
mod pyramids;
mod scales;
mod scan_graph;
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

pub use class::TemplateClass;
pub use component::Template;
pub use scales::Extent;
pub use sketch::Sketch;
pub(super) use {images::are_crops, start::train, tuning::DEFAULT_C};

use crate::detect::{DetectOptions, DetectorParams};
use crate::features::{FeatureMap, Features, Handcrafted, NetworkMap};
use crate::image::Resizing;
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

/// The engine that scans templates.
#[derive(Clone)]
pub struct TemplateDetector {
    /// The settings that it was trained with, with what was chosen filled in.
    pub params: DetectorParams,
    /// What its cells describe, unless it has a backbone.
    pub features: Features,
    /// The side of a cell in pixels.
    pub cell: usize,
    /// What a backbone's cells are projected on.
    pub axes: Option<Axes>,
    /// In sorted order.
    pub classes: Vec<TemplateClass>,
    /// Whether the labels showed that one place never holds objects of two classes.
    pub exclusive: bool,
    /// How its pyramids are made.
    pub resizing: Resizing,
    /// Its templates, compiled.
    pub scanner: LazyScanner,
}

impl TemplateDetector {
    /// What turns images into the cells that it scans. This loads its network, if it has one.
    pub(super) fn feature_map(&self, monitor: Monitor<'_>) -> Result<Box<dyn FeatureMap + '_>> {
        Ok(match self.params.backbone.as_ref().zip(self.axes.as_ref()) {
            Some((backbone, axes)) => Box::new(NetworkMap::new(backbone.encoder(monitor)?, axes)?),
            None => Box::new(Handcrafted::new(self.features, self.cell)),
        })
    }

    pub(super) fn detect(
        &self,
        image: &Image,
        options: &DetectOptions,
        monitor: Monitor<'_>,
    ) -> Result<Vec<Detection>> {
        let Self { params, classes, exclusive, resizing, scanner: LazyScanner(scanner), .. } = self;
        let map = &*self.feature_map(monitor)?;
        let scanner = scanner.get_or_init(|| Arc::new(search::compile(classes, params, map)));
        Search { params, classes, exclusive: *exclusive, resizing: *resizing, map, scanner }
            .run(image, options, monitor)
    }

    pub(super) fn validate(&self) -> Result<()> {
        let channels = self.checked_channels()?;
        let terms = if self.params.method == Method::Additive { ADDITIVE_TERMS } else { 1 };
        for class in &self.classes {
            let templates_fit = class.templates.iter().all(|template| template.fits(channels, terms));
            let is_whole = !class.templates.is_empty() && templates_fit && class.fit.calibration.is_rising();
            require!(is_whole, Model, "the templates of class {:?} have the wrong shape", class.fit.name);
        }
        Ok(())
    }

    /// The bytes in a cell, if the settings and the feature map are whole. It loads no network.
    fn checked_channels(&self) -> Result<usize> {
        match (&self.params.backbone, &self.axes) {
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
