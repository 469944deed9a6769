//! One class of a trained detector.

use super::component::Template;
use super::scales::Extent;
use crate::boxes::calibration::Calibration;
use crate::boxes::suppression::Suppression;
use serde::{Deserialize, Serialize};

/// One class of a [`Detector`](super::Detector).
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct DetectorClass {
    #[doc(hidden)]
    pub name: String,
    #[doc(hidden)]
    pub templates: Vec<Template>,
    #[doc(hidden)]
    pub extent: Extent,
    #[doc(hidden)]
    pub suppression: Suppression,
    #[doc(hidden)]
    pub threshold: f32,
    #[doc(hidden)]
    pub gain: f32,
    #[doc(hidden)]
    pub c: f64,
    #[doc(hidden)]
    pub boxes: usize,
    #[doc(hidden)]
    pub held_out_ap: Option<f64>,
}

impl DetectorClass {
    pub(super) fn calibration(&self) -> Calibration {
        Calibration { threshold: self.threshold, gain: self.gain }
    }

    /// Its label.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Each template's window in cells, across and down, and whether its mirror image is scanned too.
    pub fn windows(&self) -> Vec<([usize; 2], bool)> {
        self.templates.iter().map(|template| (template.shape.window, template.paired)).collect()
    }

    /// The shorter side, in pixels, of the smallest box that it looks for by default.
    pub fn min_size(&self) -> f64 {
        self.extent.smallest
    }

    /// The IoU above which the weaker of two detections is dropped.
    pub fn overlap(&self) -> f64 {
        self.suppression.overlap
    }

    /// The C that it was trained with.
    pub fn c(&self) -> f64 {
        self.c
    }

    /// The number of boxes that it was trained on.
    pub fn boxes(&self) -> usize {
        self.boxes
    }

    /// VOC AP on training photos that were held out in turn, if there were enough of them and time to do it.
    pub fn held_out_ap(&self) -> Option<f64> {
        self.held_out_ap
    }
}
