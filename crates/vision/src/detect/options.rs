//! The settings of detection.

use crate::Result;
use polycone_learn::error::positive;
use polycone_learn::require;
use serde::Deserialize;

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
    /// For a defect model: the least area of a defect, in pixels. Smaller ones count neither as boxes nor in the score.
    pub min_area: Option<f64>,
    /// In place of the learned IoU above which the weaker of two detections is dropped.
    pub overlap: Option<f64>,
    /// Score every window in full, and not only those that a rough first stage finds promising.
    pub exact: bool,
    /// Also report what looks like an object, but lies outside every class's border.
    pub unknown: bool,
}

impl DetectOptions {
    /// The options for measuring AP.
    pub fn all() -> Self {
        Self { all: true, ..Self::default() }
    }

    /// Refuses settings that are out of range.
    pub fn check(&self) -> Result<()> {
        positive("the least area", self.min_area)?;
        require!(self.threshold.is_finite(), Setting, "the threshold must be a finite number");
        require!(!(self.unknown && self.all), Setting, "unknown objects are those under a threshold, so it takes one");
        positive("the smallest size", self.min_size)?;
        check_overlap(self.overlap)
    }
}

pub(super) fn check_overlap(overlap: Option<f64>) -> Result<()> {
    require!(overlap.is_none_or(|iou| (0.0..=1.0).contains(&iou)), Setting, "the overlap must lie between 0 and 1");
    Ok(())
}
