//! Pose: a detector finds each object, and a tree of parts with learned springs is placed in and round its box.

mod baseline;
mod crop;
mod fine;
mod fit;
mod sample;
mod train;
mod tree;

pub use fine::PartRegressor;
pub use tree::Spring;

use crate::boxes::Training;
use crate::detect::{DetectOptions, Detector, DetectorParams};
use crate::features::Backbone;
use crate::geometry::rounded_coordinate;
use crate::scan::Filter;
use crate::template::Weights;
use crate::{Detection, Image, Rect, Result, joint_template};
use crop::Crop;
use fine::Patches;
use polycone_learn::classifier::Method;
use polycone_learn::error::positive;
use polycone_learn::solver::Report;
use polycone_learn::{Monitor, require};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

/// How to train a [`PoseModel`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct PoseParams {
    /// How the objects themselves are found.
    pub detector: DetectorParams,
    /// `Structured` by default. `Binary` is the baseline: a classifier for each part, and no springs.
    pub trainer: Training,
    /// The parts' templates: `epcc` (the default), `pcc` or `svm`.
    pub method: Method,
    /// The cost of the sum of slacks; chosen on held-out objects unless set.
    pub c: Option<f64>,
    /// The relative duality gap at which to stop.
    pub tolerance: f64,
    /// The most passes over the objects.
    pub max_passes: usize,
    /// Seeds the crops and the solver.
    pub seed: u64,
}

impl Default for PoseParams {
    fn default() -> Self {
        Self {
            detector: DetectorParams::default(),
            trainer: Training::Structured,
            method: Method::Epcc,
            c: None,
            tolerance: 0.05,
            max_passes: 30,
            seed: 0,
        }
    }
}

/// A trained detector with parts. [`PoseParams::fit`] makes one.
#[derive(Clone, Debug)]
pub struct PoseModel {
    params: PoseParams,
    detector: Detector,
    classes: Vec<PoseClass>,
}

/// The parts of one class.
#[derive(Clone, Debug)]
pub struct PoseClass {
    /// Its label.
    pub name: String,
    /// The parts' names.
    pub parts: Vec<String>,
    /// The C that it was trained with.
    pub c: f64,
    /// How the solver ended.
    pub report: Report,
    model: PartModel,
}

/// What places the parts of one class.
#[derive(Clone, Debug)]
pub struct PartModel {
    /// The cells across and down that an object's box is resized to.
    pub span: [usize; 2],
    /// One for each part.
    pub templates: Vec<Weights>,
    /// One for each part, or none if each is placed alone.
    pub springs: Vec<Spring>,
    /// One for each part.
    pub regressors: Vec<PartRegressor>,
}

impl PoseParams {
    /// Refuses settings that are out of range.
    pub fn check(&self) -> Result<()> {
        self.method.require_among(&joint_template::METHODS, "a part")?;
        require!(self.max_passes > 0, Setting, "the number of passes must be at least 1");
        positive("C", self.c)?;
        positive("the tolerance", self.tolerance)?;
        self.detector.check()
    }
}

impl PoseClass {
    /// A class whose `parts` are placed by `model`.
    pub fn new(name: String, parts: Vec<String>, c: f64, report: Report, model: PartModel) -> Self {
        Self { name, parts, c, report, model }
    }

    /// What places its parts.
    pub fn model(&self) -> &PartModel {
        &self.model
    }

    fn is_whole(&self) -> bool {
        let count = self.parts.len();
        let is_sound = |(part, spring): (usize, &Spring)| {
            spring.parent < Some(part) && spring.stiffness.iter().all(|&stiffness| stiffness > 0.0)
        };
        let is_counted = self.model.templates.len() == count
            && self.model.regressors.len() == count
            && (self.model.springs.is_empty() || self.model.springs.len() == count);
        is_counted
            && self.model.span.iter().all(|side| (crop::MIN_SIDE..=crop::MAX_SIDE).contains(side))
            && self.model.springs.iter().enumerate().all(is_sound)
            && self.model.templates.iter().all(|weights| weights.fits(crop::VALUES, 1))
            && self.model.regressors.iter().all(|regressor| regressor.fits(count))
    }

    fn filters(&self) -> Vec<Filter> {
        sample::filters(&self.model.templates)
    }

    /// Where the templates and springs put each part of the object in `rect`.
    fn place(&self, image: &Image, rect: Rect, filters: &[Filter]) -> Result<Vec<[f64; 2]>> {
        let crop = Crop::new(image, rect, self.model.span)?;
        Ok(crop.locate(filters, &self.model.springs).into_iter().map(|at| crop.to_image(at)).collect())
    }
}

impl PoseModel {
    /// The model of these parts.
    pub fn new(params: PoseParams, detector: Detector, classes: Vec<PoseClass>) -> Self {
        Self { params, detector, classes }
    }

    /// The settings it was trained with.
    pub fn params(&self) -> &PoseParams {
        &self.params
    }

    /// What finds the objects.
    pub fn detector(&self) -> &Detector {
        &self.detector
    }

    /// The networks that its detector names, so that a loaded model can be told where their weights are.
    pub fn backbones_mut(&mut self) -> Vec<&mut Backbone> {
        self.detector.backbones_mut()
    }

    /// The classes that have parts.
    pub fn classes(&self) -> &[PoseClass] {
        &self.classes
    }

    /// Finds objects, by falling score, each with its parts in order of name.
    pub fn detect(&self, image: &Image, options: &DetectOptions, monitor: Monitor<'_>) -> Result<Vec<Detection>> {
        let image = &*image.toned(self.detector.tone_range())?;
        let mut found = self.detector.detect(image, options, monitor)?;
        for class in &self.classes {
            let filters = class.filters();
            found.par_iter_mut().filter(|found| found.label == class.name).try_for_each(|found| {
                let patches = Patches::new(image, found.rect, class.place(image, found.rect, &filters)?)?;
                let points =
                    class.model.regressors.iter().map(|regressor| regressor.apply(&patches).map(rounded_coordinate));
                found.parts = class.parts.iter().cloned().zip(points).collect();
                polycone_learn::labels::sort_classes(&mut found.parts, |(name, _)| name);
                monitor.check()
            })?;
        }
        Ok(found)
    }

    /// Checks that the parts of a deserialised model fit together, so that using it cannot panic.
    pub fn validate(&self) -> Result<()> {
        for class in &self.classes {
            require!(class.is_whole(), Model, "the parts of class {:?} have the wrong shape", class.name);
        }
        self.detector.validate()
    }
}
