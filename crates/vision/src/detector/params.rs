//! The settings of detector training and of detection, their defaults and their checks.

use crate::Result;
use crate::features::Features;
use polycone_learn::classifier::Method;
use polycone_learn::error::positive;
use polycone_learn::solver::Loss;
use polycone_learn::{named_enum, require};
use serde::{Deserialize, Serialize};

/// The methods that a detector can use.
pub const METHODS: [Method; 6] =
    [Method::Epcc, Method::Pcc, Method::OcEpcc, Method::Svm, Method::Additive, Method::Bfhc];

named_enum! {
    /// What is made of left–right symmetry.
    Mirror("mirroring") {
        /// `Symmetric`; `Pair` for examples that all face one way; `None` if the mirror image looks like another class.
        Auto = "auto",
        /// Nothing: the class's mirror image is not the class.
        None = "none",
        /// One symmetric template, trained on every example and its mirror image.
        Symmetric = "symmetric",
        /// A template and its mirror image; each example trains whichever fits it better.
        Pair = "pair",
    }
}

named_enum! {
    /// How a class's examples are split among its components.
    Grouping("grouping") {
        /// By the boxes' aspect ratios; each component has a window of its own shape.
        Aspect = "aspect",
        /// By spectral clustering of their features; the components share one shape.
        Appearance = "appearance",
    }
}

/// How to train a [`Detector`](super::Detector). What is left as `None` or `Auto` is chosen from the training photos.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct DetectorParams {
    /// The classifier in each window: `epcc`, `pcc`, `oc-epcc`, `svm`, `additive` or `bfhc`.
    pub method: Method,
    /// What a cell describes.
    pub features: Option<Features>,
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
    /// The ratio between neighbouring scales.
    pub scale_step: f64,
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
            window: None,
            cell: None,
            components: None,
            grouping: Grouping::Aspect,
            mirror: Mirror::Auto,
            rotation: 0.0,
            scale_step: 1.15,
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
    /// Refuses settings that are out of range.
    pub fn check(&self) -> Result<()> {
        let names = METHODS.map(|method| method.to_string()).join(", ");
        require!(METHODS.contains(&self.method), Setting, "a detector cannot use {}; choose from {names}", self.method);
        require!(self.method != Method::OcEpcc || self.loss == Loss::Hinge, Setting, "oc-epcc has only the hinge loss");
        let cell = self.cell.unwrap_or(8);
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
        require!(
            (1.02..=2.0).contains(&self.scale_step),
            Setting,
            "the scale step must be from 1.02 to 2, not {}",
            self.scale_step
        );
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
