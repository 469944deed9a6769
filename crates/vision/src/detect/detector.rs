//! A trained detector of either kind.

use super::deadline::Deadline;
use super::options::DetectOptions;
use super::params::{DetectorParams, Search};
use super::proposal::{self, OnePass};
use super::sliding::{self, DetectorClass, LazyScanner, Sketch, Templates};
use crate::boxes::suppression::one_class_a_place;
use crate::features::{Backbone, Encoder, FeatureMap, Features};
use crate::{Detection, Image, ImageSource, Photo, Result, boxes};
use polycone_learn::pca::Axes;
use polycone_learn::{Monitor, refuse, require};
use serde::{Deserialize, Serialize};

/// A trained detector. [`DetectorParams::fit`] makes one.
#[derive(Clone, Serialize, Deserialize)]
pub struct Detector {
    #[doc(hidden)]
    pub params: DetectorParams,
    /// Not used with a backbone.
    #[doc(hidden)]
    pub features: Features,
    #[doc(hidden)]
    pub cell: usize,
    /// With templates on a backbone: what its cells are projected on.
    #[serde(default)]
    #[doc(hidden)]
    pub axes: Option<Axes>,
    #[doc(hidden)]
    pub classes: Vec<DetectorClass>,
    /// Whether the labels showed that one place never holds objects of two classes.
    #[doc(hidden)]
    pub exclusive: bool,
    /// What finds the boxes, if the classes have no templates.
    #[serde(default)]
    #[doc(hidden)]
    pub one_pass: Option<Box<OnePass>>,
    #[serde(skip)]
    #[doc(hidden)]
    pub scanner: LazyScanner,
}

impl std::fmt::Debug for Detector {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let classes: Vec<&str> = self.classes.iter().map(DetectorClass::name).collect();
        f.debug_struct("Detector").field("params", &self.params).field("classes", &classes).finish_non_exhaustive()
    }
}

impl DetectorParams {
    /// Trains a detector for every class that has boxes. `images` gives the pixels of `photos`, by position.
    ///
    /// Without a backbone it has templates. With one it takes one pass, unless a setting asks for templates. Boxes that
    /// could not be used are told to `monitor` as notes.
    pub fn fit(&self, photos: &[Photo], images: &dyn ImageSource, monitor: Monitor<'_>) -> Result<Detector> {
        self.check()?;
        let whole = monitor.whole_run();
        // Crops show no surroundings to find an object in, and only templates can learn from them.
        let suits_templates = self.search.is_none() && sliding::are_crops(photos);
        let detector = match &self.backbone {
            Some(backbone) if !self.asks_for_templates() && !suits_templates => {
                let encoder = backbone.encoder(monitor)?;
                self.fit_one_pass(encoder, photos, images, Deadline::after(self.time_limit), whole)?
            }
            _ if self.search == Some(Search::OnePass) => refuse!(Setting, "one pass needs a network as its features"),
            backbone => {
                // Fetching a network is no part of the run.
                backbone.as_ref().map(|backbone| backbone.network(monitor)).transpose()?;
                self.fit_templates(photos, images, whole)?
            }
        };
        whole.end_run()?;
        Ok(detector)
    }

    pub(super) fn fit_templates(
        &self,
        photos: &[Photo],
        images: &dyn ImageSource,
        monitor: Monitor<'_>,
    ) -> Result<Detector> {
        let sliding::Trained { params, features, cell, axes, classes, exclusive } =
            sliding::train(self, photos, images, monitor)?;
        Ok(Detector { params, features, cell, axes, classes, exclusive, one_pass: None, scanner: Default::default() })
    }

    pub(super) fn fit_one_pass(
        &self,
        encoder: Encoder,
        photos: &[Photo],
        images: &dyn ImageSource,
        deadline: Deadline,
        monitor: Monitor<'_>,
    ) -> Result<Detector> {
        let cell = encoder.network()?.stride()?;
        let job = proposal::Job { params: self, encoder, photos, images, deadline, monitor };
        let proposal::Trained { model, classes, overlap, c, small_pixels } = job.run()?;
        let blank = DetectorClass::without_templates(small_pixels, overlap, c);
        let classes =
            classes.into_iter().map(|own| blank.clone().trained(own.name, own.boxes, own.calibration, own.ap));
        Ok(Detector {
            params: Self { search: Some(Search::OnePass), ..self.clone() },
            features: Features::HogColour,
            cell,
            axes: None,
            classes: classes.collect(),
            exclusive: boxes::are_exclusive(photos),
            one_pass: Some(model.into()),
            scanner: Default::default(),
        })
    }
}

impl Detector {
    /// The settings it was trained with, including the features and cell size that were chosen.
    pub fn params(&self) -> &DetectorParams {
        &self.params
    }

    /// The classes, in sorted order.
    pub fn classes(&self) -> &[DetectorClass] {
        &self.classes
    }

    /// How it looks for objects.
    pub fn search(&self) -> Search {
        if self.one_pass.is_some() { Search::OnePass } else { Search::Templates }
    }

    #[doc(hidden)]
    pub fn backbone_mut(&mut self) -> Option<&mut Backbone> {
        self.params.backbone.as_mut()
    }

    fn templates(&self) -> Templates<'_> {
        let Self { params, features, cell, axes, classes, exclusive, scanner, one_pass: _ } = self;
        let axes = axes.as_ref();
        Templates { params, features: *features, cell: *cell, axes, classes, exclusive: *exclusive, scanner }
    }

    /// What turns images into the cells that its templates scan. This loads its network, if it has one.
    pub fn feature_map(&self, monitor: Monitor<'_>) -> Result<Box<dyn FeatureMap + '_>> {
        require!(self.one_pass.is_none(), Setting, "a one-pass detector has no templates, and so no feature map");
        self.templates().feature_map(monitor)
    }

    /// Each template of a class.
    #[doc(hidden)]
    pub fn sketches(&self, class: usize) -> Vec<Sketch> {
        if self.one_pass.is_some() { Vec::new() } else { self.templates().sketches(class) }
    }

    /// Loads its network, if it has one, which would otherwise happen on the first detection.
    pub fn prepare(&self, monitor: Monitor<'_>) -> Result<()> {
        match &self.one_pass {
            Some(model) => model.encoder.network()?.stride().map(drop),
            None => self.feature_map(monitor).map(drop),
        }
    }

    /// Finds objects, surest first. An image too small for any template gives none.
    pub fn detect(&self, image: &Image, options: &DetectOptions, monitor: Monitor<'_>) -> Result<Vec<Detection>> {
        let Some(model) = &self.one_pass else {
            return self.templates().detect(image, options, monitor);
        };
        options.check()?;
        let overlap = options.overlap.or(self.params.overlap);
        let by_class = model.find(image, &DetectOptions { overlap, ..*options }, monitor)?;
        let mut found = Vec::new();
        for (class, hits) in self.classes.iter().zip(by_class) {
            found.extend(
                hits.iter().map(|hit| Detection::rounded(&class.name, hit.rect, class.calibration().score(hit.score))),
            );
        }
        found.retain(|detection| options.all || detection.score >= options.threshold);
        found.sort_by(|a, b| b.score.total_cmp(&a.score));
        Ok(if self.exclusive { one_class_a_place(found) } else { found })
    }

    /// Checks that the parts of a deserialised model fit together, so that using it cannot panic.
    pub fn validate(&self) -> Result<()> {
        require!(!self.classes.is_empty(), Model, "it has no classes");
        let Some(model) = &self.one_pass else {
            return self.templates().validate();
        };
        self.params.check()?;
        let classes_fit = self.classes.iter().all(|class| class.templates.is_empty() && class.gain > 0.0);
        require!(classes_fit && model.fits(self.classes.len()), Model, "the fits on its network have the wrong shape");
        Ok(())
    }
}
