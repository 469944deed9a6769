//! The settings of detector training and of detection, their defaults and their checks.

use super::scanner::Ladder;
use crate::Result;
use crate::features::{Backbone, Features};
use crate::transforms::Transforms;
use polycone_learn::classifier::Method;
use polycone_learn::error::positive;
use polycone_learn::require;
use polycone_learn::solver::Loss;
use serde::{Deserialize, Serialize};

/// The methods that a detector can use.
pub const METHODS: [Method; 6] =
    [Method::Epcc, Method::Pcc, Method::OcEpcc, Method::Svm, Method::Additive, Method::Bfhc];

/// What is made of left–right symmetry.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::VariantArray, strum::VariantNames)]
#[strum(serialize_all = "kebab-case")]
#[non_exhaustive]
pub enum Mirror {
    /// `Symmetric`; `Pair` for examples that all face one way; `None` if the mirror image looks like another class.
    Auto,
    /// Nothing: the class's mirror image is not the class.
    None,
    /// One symmetric template, trained on every example and its mirror image.
    Symmetric,
    /// A template and its mirror image; each example trains whichever fits it better.
    Pair,
}
polycone_learn::impl_names!(Mirror, "mirroring");

/// How a class's examples are split among its components.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::VariantArray, strum::VariantNames)]
#[strum(serialize_all = "kebab-case")]
#[non_exhaustive]
pub enum Grouping {
    /// By the boxes' aspect ratios; each component has a window of its own shape.
    Aspect,
    /// By spectral clustering of their features; the components share one shape.
    Appearance,
}
polycone_learn::impl_names!(Grouping, "grouping");

/// How the templates learn what is not an object.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::VariantArray, strum::VariantNames)]
#[strum(serialize_all = "kebab-case")]
#[non_exhaustive]
pub enum Trainer {
    /// A binary SVM, on hard negatives that are mined in rounds.
    Mining,
    /// Every window of every photo is in the objective, with losses for misses and false alarms.
    Structured,
}
polycone_learn::impl_names!(Trainer, "trainer");

/// How to train a [`Detector`](super::Detector). What is left as `None` or `Auto` is chosen from the training photos.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct DetectorParams {
    /// The classifier in each window: `epcc`, `pcc`, `oc-epcc`, `svm`, `additive` or `bfhc`.
    pub method: Method,
    /// What a cell describes.
    pub features: Option<Features>,
    /// A network whose cells are used in place of `features`.
    pub backbone: Option<Backbone>,
    /// Mining unless set, or unless there are `transforms`.
    pub trainer: Option<Trainer>,
    /// Equivariant training: a photo's turned and mirrored copies share one slack of the structured trainer.
    pub transforms: Option<Transforms>,
    /// The window's width and height in pixels, rounded to whole cells. The object fills it.
    pub window: Option<[usize; 2]>,
    /// The side of a cell in pixels: an even number from 4 to 16.
    pub cell: Option<usize>,
    /// Templates a class.
    pub components: Option<usize>,
    /// How examples are split among the components.
    pub grouping: Grouping,
    /// What is made of left–right symmetry.
    pub mirror: Mirror,
    /// Also train on the photos turned by up to this many degrees either way.
    pub rotation: f64,
    /// The ratio between neighbouring scales: 1.15 unless set, or 1.26 with a backbone.
    pub scale_step: Option<f64>,
    /// Window positions a cell, across and down. 2 halves the step and takes four times as long.
    pub steps: usize,
    /// The cost of a margin error.
    pub c: Option<f64>,
    /// What a margin error costs.
    pub loss: Loss,
    /// The most rounds of mining for hard negatives.
    pub rounds: usize,
    /// The IoU above which the weaker of two detections is dropped.
    pub overlap: Option<f64>,
    /// Refine each box by regression on its window.
    pub regression: bool,
    /// Megabytes for training windows and feature pyramids.
    pub cache_mb: usize,
    /// Seconds after which to return the best model so far.
    pub time_limit: Option<f64>,
    /// The relative duality gap at which the solver stops.
    pub tolerance: f64,
    /// Seeds the order of photos, the first negatives and the solver.
    pub seed: u64,
}

impl Default for DetectorParams {
    fn default() -> Self {
        Self {
            method: Method::Epcc,
            features: None,
            backbone: None,
            trainer: None,
            transforms: None,
            window: None,
            cell: None,
            components: None,
            grouping: Grouping::Aspect,
            mirror: Mirror::Auto,
            rotation: 0.0,
            scale_step: None,
            steps: 1,
            c: None,
            loss: Loss::Hinge,
            rounds: 4,
            overlap: None,
            regression: true,
            cache_mb: 512,
            time_limit: None,
            tolerance: 0.01,
            seed: 0,
        }
    }
}

fn check_overlap(overlap: Option<f64>) -> Result<()> {
    require!(overlap.is_none_or(|iou| (0.0..=1.0).contains(&iou)), Setting, "the overlap must lie between 0 and 1");
    Ok(())
}

impl DetectorParams {
    pub(super) fn trainer(&self) -> Trainer {
        self.trainer.unwrap_or(if self.transforms.is_some() { Trainer::Structured } else { Trainer::Mining })
    }

    pub(super) fn is_structured(&self) -> bool {
        self.trainer() == Trainer::Structured
    }

    pub(super) fn ladder(&self, cell: usize) -> Ladder {
        let deep = self.backbone.is_some();
        Ladder { cell, step: self.scale_step.unwrap_or(if deep { 1.26 } else { 1.15 }), shifts: self.steps, deep }
    }

    /// Refuses settings that are out of range.
    pub fn check(&self) -> Result<()> {
        self.method.require_among(&METHODS, "a detector")?;
        if self.is_structured() {
            self.method.require_among(&super::slot::METHODS, "the structured trainer")?;
            require!(self.loss == Loss::Hinge, Setting, "the structured trainer has only the hinge loss");
        }
        if let Some(transforms) = self.transforms {
            require!(
                self.is_structured() && self.rotation == 0.0,
                Setting,
                "transformations need the structured trainer, and replace the rotation"
            );
            require!(
                transforms.turns_and_flips().is_some(),
                Setting,
                "a detector takes rotate and flip; it already searches every shift and scale"
            );
        }
        let plain = self.features.is_none()
            && self.cell.is_none()
            && self.mirror != Mirror::Pair
            && self.method != Method::Additive;
        require!(
            self.backbone.is_none() || plain,
            Setting,
            "a network sets the features and the cell, and has no mirror pairs and no additive map"
        );
        require!(self.method != Method::OcEpcc || self.loss == Loss::Hinge, Setting, "oc-epcc has only the hinge loss");
        let cell = self.cell.unwrap_or(if self.backbone.is_some() { 16 } else { 8 });
        require!(
            (4..=16).contains(&cell) && cell.is_multiple_of(2),
            Setting,
            "a cell must be 4, 6, … or 16 pixels, not {cell}"
        );
        let sides = self.window.is_none_or(|window| window.iter().all(|side| (2 * cell..=40 * cell).contains(side)));
        require!(sides, Setting, "a window's sides must be from {} to {} pixels", 2 * cell, 40 * cell);
        require!(
            self.components.is_none_or(|k| (1..=16).contains(&k)),
            Setting,
            "a class can have from 1 to 16 components"
        );
        require!((0.0..=180.0).contains(&self.rotation), Setting, "the rotation must be from 0 to 180 degrees");
        let step = self.ladder(cell).step;
        require!((1.02..=2.0).contains(&step), Setting, "the scale step must be from 1.02 to 2, not {step}");
        require!((1..=4).contains(&self.steps), Setting, "a cell can have from 1 to 4 steps, not {}", self.steps);
        require!(self.rounds <= 100, Setting, "there can be at most 100 rounds of mining");
        require!((16..=1 << 24).contains(&self.cache_mb), Setting, "the cache must be at least 16 MB");
        require!(self.c.is_none_or(|c| (1e-12..=1e12).contains(&c)), Setting, "C must lie between 1e-12 and 1e12");
        positive("the time limit", self.time_limit)?;
        positive("the tolerance", self.tolerance)?;
        check_overlap(self.overlap)
    }
}

/// How to run a [`Detector`](super::Detector).
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct DetectOptions {
    /// The least score to report. At the default, 0, misses and false alarms roughly balance.
    pub threshold: f64,
    /// Report everything needed for a whole precision–recall curve, whatever the threshold.
    pub all: bool,
    /// The shorter side of the smallest box to look for, in pixels; by default a little under the training boxes'.
    pub min_size: Option<f64>,
    /// In place of the learned IoU above which the weaker of two detections is dropped.
    pub overlap: Option<f64>,
    /// Score every window in full, and not only those that a rough first stage finds promising.
    pub exact: bool,
}

impl DetectOptions {
    /// The options for measuring AP.
    pub fn all() -> Self {
        Self { all: true, ..Self::default() }
    }

    /// Refuses settings that are out of range.
    pub fn check(&self) -> Result<()> {
        require!(self.threshold.is_finite(), Setting, "the threshold must be a finite number");
        positive("the smallest size", self.min_size)?;
        check_overlap(self.overlap)
    }
}
