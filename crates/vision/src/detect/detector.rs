//! A trained detector of either kind.

use super::class::{ClassFit, DetectorClass};
use super::deadline::Deadline;
use super::one_pass::{self, Budget, OnePassDetector};
use super::options::DetectOptions;
use super::params::{DetectorParams, Search, check_accept};
use super::templates::{self, Sketch, TemplateDetector};
use crate::boxes::suppression::{SAME_PLACE, kept_by_nms};
use crate::features::{Backbone, Encoder};
use crate::image::Toned;
use crate::tones::ToneRange;
use crate::{Detection, Image, ImageSource, Photo, Result};
use polycone_learn::{Monitor, SortByFloat, refuse, require};

/// What is cached of the network's outputs for one photo, so that added classes need no pass of their own.
const SHARED_BYTES: usize = 256 << 20;

/// What finds the classes that were trained together.
#[derive(Clone)]
pub enum Engine {
    /// Templates, scanned over a pyramid.
    Templates(TemplateDetector),
    /// Fits on one pass of a network.
    OnePass(OnePassDetector),
}

impl Engine {
    fn params(&self) -> &DetectorParams {
        match self {
            Self::Templates(own) => &own.params,
            Self::OnePass(own) => &own.params,
        }
    }

    pub(super) fn params_mut(&mut self) -> &mut DetectorParams {
        match self {
            Self::Templates(own) => &mut own.params,
            Self::OnePass(own) => &mut own.params,
        }
    }

    fn search(&self) -> Search {
        match self {
            Self::Templates(_) => Search::Templates,
            Self::OnePass(_) => Search::OnePass,
        }
    }

    fn classes(&self) -> Vec<DetectorClass> {
        match self {
            Self::Templates(own) => own.classes.iter().map(templates::TemplateClass::summary).collect(),
            Self::OnePass(own) => own.summaries(),
        }
    }

    pub(super) fn class_fits(&self) -> Vec<&ClassFit> {
        match self {
            Self::Templates(own) => own.classes.iter().map(|class| &class.fit).collect(),
            Self::OnePass(own) => own.classes.iter().collect(),
        }
    }
}

/// A trained detector. [`DetectorParams::fit`] makes one.
#[derive(Clone)]
pub struct Detector {
    /// The first, and then one for each time that classes were added. All are of one kind, on one network.
    engines: Vec<Engine>,
    classes: Vec<DetectorClass>,
    tone_range: Option<ToneRange>,
}

impl std::fmt::Debug for Detector {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let classes: Vec<&str> = self.classes().iter().map(DetectorClass::name).collect();
        f.debug_struct("Detector").field("params", self.params()).field("classes", &classes).finish_non_exhaustive()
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
        let search = self.wanted_search().or_else(|| templates::are_crops(photos).then_some(Search::Templates));
        let engine = match (search, &self.backbone) {
            (Some(Search::OnePass) | None, Some(backbone)) => {
                let encoder = backbone.encoder_to_keep(monitor)?;
                self.fit_one_pass(encoder, photos, images, Deadline::after(self.time_limit), whole)?
            }
            (Some(Search::OnePass), None) => refuse!(Setting, "one pass needs a network as its features"),
            (_, backbone) => {
                // Fetching a network is no part of the run.
                backbone.as_ref().map(|backbone| backbone.encoder(monitor)).transpose()?;
                self.fit_templates(photos, images, whole)?
            }
        };
        whole.end_run()?;
        Ok(Detector::new(engine, Vec::new(), images.range))
    }

    pub(super) fn fit_templates(
        &self,
        photos: &[Photo],
        images: &dyn ImageSource,
        monitor: Monitor<'_>,
    ) -> Result<Engine> {
        templates::train(self, photos, images, monitor).map(Engine::Templates)
    }

    pub(super) fn fit_one_pass(
        &self,
        encoder: Encoder,
        photos: &[Photo],
        images: &dyn ImageSource,
        deadline: Deadline,
        monitor: Monitor<'_>,
    ) -> Result<Engine> {
        let budget = Budget::of(self.effort);
        let job =
            one_pass::Job { params: self, budget, shared_cells: None, encoder, photos, images, deadline, monitor };
        Ok(Engine::OnePass(job.run()?.detector))
    }
}

impl Detector {
    /// A detector of the `first` engine's classes and those `added` later, which scales deep images by `tone_range`.
    pub fn new(first: Engine, added: Vec<Engine>, tone_range: Option<ToneRange>) -> Self {
        let engines = Vec::from_iter(std::iter::once(first).chain(added));
        let mut classes = Vec::from_iter(engines.iter().flat_map(Engine::classes));
        if engines.len() > 1 {
            polycone_learn::labels::sort_classes(&mut classes, DetectorClass::name);
        }
        Self { engines, classes, tone_range }
    }

    /// The engine that was trained first, and then those of added classes.
    pub fn engines(&self) -> &[Engine] {
        &self.engines
    }

    /// How deep images are scaled, if it was trained on such.
    pub fn tone_range(&self) -> Option<ToneRange> {
        self.tone_range
    }

    /// The settings it was trained with, including the features and cell size that were chosen.
    pub fn params(&self) -> &DetectorParams {
        self.engines[0].params()
    }

    /// The classes, in sorted order.
    pub fn classes(&self) -> &[DetectorClass] {
        &self.classes
    }

    /// How it looks for objects.
    pub fn search(&self) -> Search {
        self.engines[0].search()
    }

    /// Whether a trained edge step tightens its boxes.
    pub fn has_edge_step(&self) -> bool {
        self.engines.iter().any(|engine| matches!(engine, Engine::OnePass(own) if own.model.edge_step.is_some()))
    }

    /// The networks that it names, so that a loaded model can be told where their weights are.
    pub fn backbones_mut(&mut self) -> Vec<&mut Backbone> {
        self.engines.iter_mut().filter_map(|engine| engine.params_mut().backbone.as_mut()).collect()
    }

    /// Each template of a class, for drawing.
    pub fn sketches(&self, class: usize) -> Vec<Sketch> {
        let of_engine = |engine: &Engine| match engine {
            Engine::Templates(own) => own.sketches(self.classes[class].name()),
            Engine::OnePass(_) => Vec::new(),
        };
        self.engines.iter().flat_map(of_engine).collect()
    }

    /// Loads its network, if it has one, which would otherwise happen on the first detection.
    pub fn prepare(&self, monitor: Monitor<'_>) -> Result<()> {
        match &self.engines[0] {
            Engine::Templates(own) => own.feature_map(monitor).map(drop),
            Engine::OnePass(own) => own.model.encoder.stride().map(drop),
        }
    }

    /// Finds objects, by falling score. An image too small for any template gives none.
    pub fn detect(&self, image: &Image, options: &DetectOptions, monitor: Monitor<'_>) -> Result<Vec<Detection>> {
        let image = &image.toned(self.tone_range)?;
        let mut shared_encoder = None;
        let mut found = Vec::new();
        for engine in &self.engines {
            found.extend(match engine {
                Engine::Templates(own) => own.detect(image, options, monitor)?,
                Engine::OnePass(own) if self.engines.len() == 1 => {
                    own.detect(&own.model.encoder, image, options, monitor)?
                }
                Engine::OnePass(own) => {
                    let encoder = shared_encoder.get_or_insert_with(|| own.model.encoder.with_cache(SHARED_BYTES));
                    own.detect(encoder, image, options, monitor)?
                }
            });
        }
        found.sort_falling(|detection| detection.score);
        // What one class rejects is not unknown if another takes it.
        let explains =
            |kept: &Detection, weaker: &Detection| weaker.nearest.is_some() && kept.rect.iou(weaker.rect) > SAME_PLACE;
        Ok(if options.unknown { kept_by_nms(&found, |own| own.rect, explains).cloned().collect() } else { found })
    }

    /// A copy whose borders let this `share` of each class's objects through. At 1 they are open, and reject nothing.
    pub fn accepting(&self, share: f64) -> Result<Self> {
        check_accept(share)?;
        require!(
            share == 1.0 || self.classes.iter().any(DetectorClass::has_border),
            Model,
            "it has no border to move: only one pass of a network has those, if it was trained with them and on several photos"
        );
        let mut detector = self.clone();
        detector.engines.iter_mut().for_each(|engine| engine.params_mut().accept = Some(share));
        Ok(detector)
    }

    /// Checks that the parts of a deserialised model fit together, so that using it cannot panic.
    pub fn validate(&self) -> Result<()> {
        for engine in &self.engines {
            require!(!engine.class_fits().is_empty(), Model, "it has no classes");
            let is_alike = engine.search() == self.search();
            require!(is_alike, Model, "the classes that were added to it are found in another way than its own");
            match engine {
                Engine::Templates(own) => own.validate()?,
                Engine::OnePass(own) => own.validate()?,
            }
        }
        Ok(())
    }
}
