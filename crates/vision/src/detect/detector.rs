//! A trained detector of either kind.

use super::class::{ClassFit, DetectorClass};
use super::one_pass::OnePassDetector;
use super::options::DetectOptions;
use super::outlining::{Outliner, Sighted};
use super::params::{DetectorParams, Search, check_accept};
use super::templates::{self, Sketch, TemplateDetector};
use crate::boxes::suppression::{SAME_PLACE, kept_by_nms};
use crate::features::{Backbone, CellGrid};
use crate::masks::Sam;
use crate::tones::ToneRange;
use crate::tracking::{Observation, WEAK_MARGIN};
use crate::{Detection, Image, Result};
use polycone_learn::{Monitor, SortByFloat, require};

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

    fn class_fits_mut(&mut self) -> Vec<&mut ClassFit> {
        match self {
            Self::Templates(own) => own.classes.iter_mut().map(|class| &mut class.fit).collect(),
            Self::OnePass(own) => own.classes.iter_mut().collect(),
        }
    }
}

/// All that a detector makes of one image.
struct Look {
    found: Vec<Detection>,
    /// These are not outlined.
    weak: Vec<Detection>,
    cells: Option<CellGrid>,
}

/// A trained detector. [`DetectorParams::fit`] makes one.
#[derive(Clone)]
pub struct Detector {
    /// The first, and then one for each time that classes were added. All are of one kind, on one network.
    engines: Vec<Engine>,
    classes: Vec<DetectorClass>,
    tone_range: Option<ToneRange>,
    outliner: Option<Outliner>,
}

impl std::fmt::Debug for Detector {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let classes: Vec<&str> = self.classes().iter().map(DetectorClass::name).collect();
        f.debug_struct("Detector").field("params", self.params()).field("classes", &classes).finish_non_exhaustive()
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
        Self { engines, classes, tone_range, outliner: None }
    }

    /// The same with what outlines its boxes, or without.
    pub fn with_outliner(self, outliner: Option<Outliner>) -> Self {
        Self { outliner, ..self }
    }

    /// What outlines its boxes, for masks or to tighten them.
    pub fn outliner(&self) -> Option<&Outliner> {
        self.outliner.as_ref()
    }

    /// The highest IoU at which any class's boxes are both kept.
    pub(super) fn overlap(&self) -> f64 {
        self.classes.iter().map(DetectorClass::overlap).fold(0.0, f64::max)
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

    pub(super) fn params_mut(&mut self) -> &mut DetectorParams {
        self.engines[0].params_mut()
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
        self.outliner.iter().flat_map(|own| &own.sam).try_for_each(Sam::prepare)?;
        match &self.engines[0] {
            Engine::Templates(own) => own.feature_map(monitor).map(drop),
            Engine::OnePass(own) => own.model.encoder.stride().map(drop),
        }
    }

    /// Finds objects, by falling score. An image too small for any template gives none.
    pub fn detect(&self, image: &Image, options: &DetectOptions, monitor: Monitor<'_>) -> Result<Vec<Detection>> {
        Ok(self.look(image, options, 0.0, monitor)?.found)
    }

    /// The same, with what a [`Tracker`](crate::tracking::Tracker) needs to follow them.
    #[doc(hidden)]
    pub fn observe(
        &self,
        image: &Image,
        options: &DetectOptions,
        monitor: Monitor<'_>,
    ) -> Result<(Vec<Detection>, Observation)> {
        let Look { found, weak, cells } = self.look(image, options, WEAK_MARGIN, monitor)?;
        let observation = Observation::new(image, &found, &weak, cells.as_ref());
        Ok((found, observation))
    }

    /// Weak boxes are those that score up to `slack` under the threshold.
    fn look(&self, image: &Image, options: &DetectOptions, slack: f64, monitor: Monitor<'_>) -> Result<Look> {
        let image = &image.toned(self.tone_range)?;
        let lenient = DetectOptions { threshold: options.threshold - slack, ..*options };
        let is_weak =
            |own: &mut Detection| slack > 0.0 && !options.all && own.nearest.is_none() && own.score < options.threshold;
        let mut shared_encoder = None;
        let mut sighted = Vec::new();
        let mut weak = Vec::new();
        for engine in &self.engines {
            let (mut found, cells) = match engine {
                Engine::Templates(own) => (own.detect(image, &lenient, monitor)?, None),
                Engine::OnePass(own) if self.engines.len() == 1 => {
                    own.detect(&own.model.encoder, image, options, slack, monitor)?
                }
                Engine::OnePass(own) => {
                    let encoder = shared_encoder.get_or_insert_with(|| own.model.encoder.with_cache(SHARED_BYTES));
                    own.detect(encoder, image, options, slack, monitor)?
                }
            };
            weak.extend(found.extract_if(.., is_weak));
            sighted.push(Sighted { found, cells });
        }
        let mut found = match &self.outliner {
            Some(outliner) => {
                let overlap = options.overlap.unwrap_or(self.overlap());
                outliner.apply(image, &sighted, self.params().masks, overlap, monitor)?
            }
            None => sighted.iter_mut().flat_map(|own| std::mem::take(&mut own.found)).collect(),
        };
        found.sort_falling(|detection| detection.score);
        // What one class rejects is not unknown if another takes it.
        let explains =
            |kept: &Detection, weaker: &Detection| weaker.nearest.is_some() && kept.rect.iou(weaker.rect) > SAME_PLACE;
        let found =
            if options.unknown { kept_by_nms(&found, |own| own.rect, explains).cloned().collect() } else { found };
        Ok(Look { found, weak, cells: sighted.swap_remove(0).cells })
    }

    /// A copy in which each class's scores are lower by what `threshold_of` gives for its name, so that this becomes 0.
    pub fn with_thresholds(&self, threshold_of: impl Fn(&str) -> f64) -> Result<Self> {
        let mut engines = self.engines.clone();
        for ClassFit { name, calibration, .. } in engines.iter_mut().flat_map(Engine::class_fits_mut) {
            calibration.shift += threshold_of(name) as f32;
            require!(calibration.shift.is_finite(), Setting, "the threshold must be a finite number");
        }
        let first = engines.remove(0);
        Ok(Self::new(first, engines, self.tone_range).with_outliner(self.outliner.clone()))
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
        let engines = Vec::from_iter(self.engines.iter().map(|engine| (engine.class_fits(), engine.search())));
        let wants_masks = self.params().masks;
        let outlines_fit = self.outliner.as_ref().map_or(!wants_masks, |own| own.fits(&engines, wants_masks));
        require!(outlines_fit, Model, "what outlines its objects does not fit its classes");
        Ok(())
    }
}
