//! Pose: a detector finds each object, and a tree of parts with learned springs is placed in and round its box.

mod crop;
mod fit;
mod nudge;
mod train;
mod tree;

use crate::boxes::Training;
use crate::detector::template::Weights;
use crate::detector::{DetectOptions, Detector, DetectorParams, slot};
use crate::scan::Filter;
use crate::{Detection, Image, Rect, Result};
use crop::Crop;
use nudge::{Nudge, Patches};
use polycone_learn::classifier::Method;
use polycone_learn::error::positive;
use polycone_learn::solver::Report;
use polycone_learn::{Monitor, require};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use tree::Spring;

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
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PoseModel {
    params: PoseParams,
    detector: Detector,
    classes: Vec<PoseClass>,
}

/// The parts of one class.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct PoseClass {
    /// Its label.
    pub name: String,
    /// The parts' names.
    pub parts: Vec<String>,
    /// The C that it was trained with.
    pub c: f64,
    /// How the solver ended.
    pub report: Report,
    span: [usize; 2],
    templates: Vec<Weights>,
    springs: Vec<Spring>,
    nudges: Vec<Nudge>,
}

/// Each part's place on the crop's grid.
fn locate(crop: &Crop, filters: &[Filter], springs: &[Spring]) -> Vec<[f32; 2]> {
    let maps = crop.maps(filters.iter());
    let spots = tree::place(springs, maps.clone(), crop.size());
    tree::refine(
        springs,
        &spots,
        &spots.iter().zip(&maps).map(|(&spot, map)| crop.parabolas(spot, map)).collect::<Vec<_>>(),
    )
}

impl PoseParams {
    /// Refuses settings that are out of range.
    pub fn check(&self) -> Result<()> {
        self.method.require_among(&slot::METHODS, "a part")?;
        require!(self.max_passes > 0, Setting, "the number of passes must be at least 1");
        positive("C", self.c).and(positive("the tolerance", self.tolerance)).and(self.detector.check())
    }
}

impl PoseClass {
    fn filters(&self) -> Vec<Filter> {
        self.templates.iter().map(|weights| weights.filter(&crop::SHAPE)).collect()
    }

    /// Where the templates and springs put each part of the object in `rect`.
    fn place(&self, image: &Image, rect: Rect, filters: &[Filter]) -> Result<Vec<[f64; 2]>> {
        let crop = Crop::new(image, rect, self.span)?;
        Ok(locate(&crop, filters, &self.springs).into_iter().map(|at| crop.to_image(at)).collect())
    }
}

impl PoseModel {
    /// The settings it was trained with.
    pub fn params(&self) -> &PoseParams {
        &self.params
    }

    /// What finds the objects.
    pub fn detector(&self) -> &Detector {
        &self.detector
    }

    #[doc(hidden)]
    pub fn detector_mut(&mut self) -> &mut Detector {
        &mut self.detector
    }

    /// The classes that have parts.
    pub fn classes(&self) -> &[PoseClass] {
        &self.classes
    }

    /// Finds objects, surest first, each with its parts in order of name.
    pub fn detect(&self, image: &Image, options: &DetectOptions, monitor: Monitor<'_>) -> Result<Vec<Detection>> {
        let mut found = self.detector.detect(image, options, monitor)?;
        for class in &self.classes {
            let filters = class.filters();
            found.par_iter_mut().filter(|found| found.label == class.name).try_for_each(|found| {
                let patches = Patches::new(image, found.rect, class.place(image, found.rect, &filters)?)?;
                let points =
                    class.nudges.iter().map(|nudge| nudge.apply(&patches).map(|at| (at * 100.0).round() / 100.0));
                found.parts = class.parts.iter().cloned().zip(points).collect();
                polycone_learn::labels::sort_classes(&mut found.parts, |part| &part.0);
                monitor.check()
            })?;
        }
        Ok(found)
    }

    /// Checks that the parts of a deserialised model fit together, so that using it cannot panic.
    pub fn validate(&self) -> Result<()> {
        for PoseClass { name, parts, span, templates, springs, nudges, .. } in &self.classes {
            let tied = springs
                .iter()
                .enumerate()
                .all(|(part, spring)| spring.parent < Some(part) && spring.stiffness.iter().all(|k| *k > 0.0));
            let counted = [templates.len(), nudges.len()] == [parts.len(); 2]
                && [0, parts.len()].contains(&springs.len())
                && span.iter().all(|side| (8..=64).contains(side));
            require!(
                tied && counted
                    && templates.iter().all(crop::fits)
                    && nudges.iter().all(|nudge| nudge.fits(parts.len())),
                Model,
                "the parts of class {name:?} have the wrong shape"
            );
        }
        self.detector.validate()
    }
}
