//! A trained detector of either kind.

use super::deadline::Deadline;
use super::one_pass::{self, Budget, OnePass};
use super::options::DetectOptions;
use super::params::{DetectorParams, Search};
use super::templates::{self, DetectorClass, LazyScanner, Sketch, Templates};
use crate::boxes::suppression::one_class_a_place;
use crate::features::{Backbone, Encoder, FeatureMap, Features, Layers};
use crate::image::{Resizing, Toned};
use crate::tones::ToneRange;
use crate::{Detection, Image, ImageSource, Photo, Result, boxes};
use polycone_learn::pca::Axes;
use polycone_learn::{Monitor, refuse, require};
use std::sync::OnceLock;

/// What is kept of the network's answers for one photo, so that added classes need no pass of their own.
const SHARED_BYTES: usize = 256 << 20;

/// A trained detector. [`DetectorParams::fit`] makes one.
#[derive(Clone)]
pub struct Detector {
    #[doc(hidden)]
    pub params: DetectorParams,
    /// Not used with a backbone.
    #[doc(hidden)]
    pub features: Features,
    #[doc(hidden)]
    pub cell: usize,
    /// With templates on a backbone: what its cells are projected on.
    #[doc(hidden)]
    pub axes: Option<Axes>,
    #[doc(hidden)]
    pub classes: Vec<DetectorClass>,
    /// Whether the labels showed that one place never holds objects of two classes.
    #[doc(hidden)]
    pub exclusive: bool,
    /// How its templates' pyramids are made.
    #[doc(hidden)]
    pub resizing: Resizing,
    /// How deep images are scaled, if it was trained on such.
    #[doc(hidden)]
    pub tone_range: Option<ToneRange>,
    /// What finds the boxes, if the classes have no templates.
    #[doc(hidden)]
    pub one_pass: Option<Box<OnePass>>,
    /// What finds the classes that were added later. They have the same network, and none added to them.
    #[doc(hidden)]
    pub added: Vec<Detector>,
    /// Its own classes and those, if there are any.
    #[doc(hidden)]
    pub all_classes: OnceLock<Vec<DetectorClass>>,
    #[doc(hidden)]
    pub scanner: LazyScanner,
}

impl std::fmt::Debug for Detector {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let classes: Vec<&str> = self.classes().iter().map(DetectorClass::name).collect();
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
        let images = &Toned::measure(images, photos.len(), monitor)?;
        let whole = monitor.whole_run();
        // Crops show no surroundings to find an object in, and only templates can learn from them.
        let suits_templates = self.search.is_none() && templates::are_crops(photos);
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
        Ok(Detector { tone_range: images.range, ..detector })
    }

    pub(super) fn fit_templates(
        &self,
        photos: &[Photo],
        images: &dyn ImageSource,
        monitor: Monitor<'_>,
    ) -> Result<Detector> {
        let templates::Trained { params, features, cell, axes, classes, exclusive } =
            templates::train(self, photos, images, monitor)?;
        Ok(Detector {
            axes,
            resizing: templates::RESIZING,
            ..Detector::new(params, features, cell, classes, exclusive)
        })
    }

    pub(super) fn fit_one_pass(
        &self,
        encoder: Encoder,
        photos: &[Photo],
        images: &dyn ImageSource,
        deadline: Deadline,
        monitor: Monitor<'_>,
    ) -> Result<Detector> {
        let budget = Budget::of(self.effort);
        let job =
            one_pass::Job { params: self, budget, shared_cells: None, encoder, photos, images, deadline, monitor };
        Ok(Detector::of_one_pass(job)?.0)
    }
}

impl Detector {
    /// One of templates on hand-made features.
    #[doc(hidden)]
    pub fn new(
        params: DetectorParams,
        features: Features,
        cell: usize,
        classes: Vec<DetectorClass>,
        exclusive: bool,
    ) -> Self {
        Self {
            params,
            features,
            cell,
            axes: None,
            classes,
            exclusive,
            resizing: Resizing::default(),
            tone_range: None,
            one_pass: None,
            added: Vec::new(),
            all_classes: OnceLock::new(),
            scanner: LazyScanner::default(),
        }
    }

    /// Also gives what was found in each photo while it was held out.
    pub(super) fn of_one_pass(job: one_pass::Job<'_>) -> Result<(Self, Vec<Option<Vec<Detection>>>)> {
        let cell = job.encoder.network()?.stride()?;
        let params = DetectorParams { search: Some(Search::OnePass), ..job.params.clone() };
        let exclusive = boxes::are_exclusive(job.photos);
        let one_pass::Trained { model, classes, overlap, c, small_pixels, held_out } = job.run()?;
        let blank = DetectorClass::without_templates(small_pixels, overlap, c);
        let classes =
            classes.into_iter().map(|own| blank.clone().trained(own.name, own.boxes, own.calibration, own.ap));
        let detector = Self::new(params, Features::HogColour, cell, classes.collect(), exclusive);
        Ok((Self { one_pass: Some(model.into()), ..detector }, held_out))
    }

    /// Itself, and then those that were added.
    #[doc(hidden)]
    pub fn members(&self) -> impl Iterator<Item = &Detector> {
        std::iter::once(self).chain(&self.added)
    }

    /// The settings it was trained with, including the features and cell size that were chosen.
    pub fn params(&self) -> &DetectorParams {
        &self.params
    }

    /// The classes, in sorted order.
    pub fn classes(&self) -> &[DetectorClass] {
        let gather = || {
            let mut all: Vec<DetectorClass> = self.members().flat_map(|member| member.classes.clone()).collect();
            polycone_learn::labels::sort_classes(&mut all, |class| &class.name);
            all
        };
        if self.added.is_empty() { &self.classes } else { self.all_classes.get_or_init(gather) }
    }

    /// How it looks for objects.
    pub fn search(&self) -> Search {
        if self.one_pass.is_some() { Search::OnePass } else { Search::Templates }
    }

    #[doc(hidden)]
    pub fn backbones_mut(&mut self) -> Vec<&mut Backbone> {
        let added = self.added.iter_mut().flat_map(Detector::backbones_mut);
        self.params.backbone.iter_mut().chain(added).collect()
    }

    fn templates(&self) -> Templates<'_> {
        let Self { params, features, cell, axes, classes, exclusive, scanner, .. } = self;
        let axes = axes.as_ref();
        Templates {
            params,
            features: *features,
            cell: *cell,
            axes,
            classes,
            exclusive: *exclusive,
            resizing: self.resizing,
            scanner,
        }
    }

    /// What turns images into the cells that its templates scan. This loads its network, if it has one.
    pub fn feature_map(&self, monitor: Monitor<'_>) -> Result<Box<dyn FeatureMap + '_>> {
        require!(self.one_pass.is_none(), Setting, "a one-pass detector has no templates, and so no feature map");
        self.templates().feature_map(monitor)
    }

    /// Each template of a class.
    #[doc(hidden)]
    pub fn sketches(&self, class: usize) -> Vec<Sketch> {
        let name = self.classes()[class].name();
        let of_member = |member: &Detector| {
            let position = member.classes.iter().position(|own| own.name == name)?;
            member.one_pass.is_none().then(|| member.templates().sketches(position))
        };
        self.members().find_map(of_member).unwrap_or_default()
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
        let image = &image.toned(self.tone_range)?;
        let encoder = self.one_pass.as_ref().map(|model| &model.encoder);
        let shared = encoder.filter(|_| !self.added.is_empty()).map(|encoder| encoder.remembering(SHARED_BYTES));
        let network = shared.as_ref().or(encoder).map(Encoder::network).transpose()?;
        let mut found = Vec::new();
        for member in self.members() {
            found.extend(member.detect_own(network, image, options, monitor)?);
        }
        found.sort_by(|a, b| b.score.total_cmp(&a.score));
        Ok(found)
    }

    fn detect_own(
        &self,
        network: Option<&dyn Layers>,
        image: &Image,
        options: &DetectOptions,
        monitor: Monitor<'_>,
    ) -> Result<Vec<Detection>> {
        let Some((model, network)) = self.one_pass.as_ref().zip(network) else {
            return self.templates().detect(image, options, monitor);
        };
        options.check()?;
        let overlap = options.overlap.or(self.params.overlap);
        let by_class = model.find(network, image, &DetectOptions { overlap, ..*options }, monitor)?;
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
        for added in &self.added {
            let is_alike = added.added.is_empty() && added.search() == self.search();
            require!(is_alike, Model, "the classes that were added to it are found in another way than its own");
            added.validate()?;
        }
        let Some(model) = &self.one_pass else {
            return self.templates().validate();
        };
        self.params.check()?;
        let classes_fit = self.classes.iter().all(|class| class.templates.is_empty() && class.gain > 0.0);
        require!(classes_fit && model.fits(self.classes.len()), Model, "the fits on its network have the wrong shape");
        Ok(())
    }
}
