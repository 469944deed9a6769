//! One class of a trained detector.

use super::component::Template;
use super::scales::Extent;
use super::scanner::FLOOR;
use crate::boxes::calibration::Calibration;
use crate::boxes::suppression::Suppression;
use crate::metrics::voc::HeldOutAp;

/// Even where the threshold is very low, the scan reaches this far under it.
const ROOM_UNDER_THRESHOLD: f32 = 0.3;

/// One class of a [`Detector`](crate::detect::Detector).
#[derive(Clone, Debug)]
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
    /// The mean of that AP over IoUs from 0.5 to 0.95. Only training uses it.
    #[doc(hidden)]
    pub held_out_tight_ap: Option<f64>,
}

impl DetectorClass {
    /// One whose boxes come from elsewhere, and that has yet to be [`trained`](Self::trained).
    pub(crate) fn without_templates(smallest: f64, overlap: f64, c: f64) -> Self {
        let Calibration { threshold, gain } = Calibration::GUESS;
        Self {
            name: String::new(),
            templates: Vec::new(),
            extent: Extent { smallest, smallest_share: 0.0, clipped: true },
            suppression: Suppression::by_overlap(overlap),
            threshold,
            gain,
            c,
            boxes: 0,
            held_out_ap: None,
            held_out_tight_ap: None,
        }
    }

    pub(crate) fn trained(self, name: String, boxes: usize, calibration: Calibration, ap: Option<HeldOutAp>) -> Self {
        let Calibration { threshold, gain } = calibration;
        let held_out_ap = ap.map(|ap| ap.loose);
        Self { name, boxes, threshold, gain, held_out_ap, held_out_tight_ap: ap.map(|ap| ap.tight), ..self }
    }

    pub(crate) fn held_out(&self) -> Option<HeldOutAp> {
        Some(HeldOutAp { loose: self.held_out_ap?, tight: self.held_out_tight_ap? })
    }

    pub(crate) fn calibration(&self) -> Calibration {
        Calibration { threshold: self.threshold, gain: self.gain }
    }

    /// The decision value above which its templates' windows are collected.
    #[doc(hidden)]
    pub fn floor(&self) -> f32 {
        FLOOR.min(self.threshold - ROOM_UNDER_THRESHOLD)
    }

    /// Its label.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Each template's window in cells, across and down, and whether its mirror image is scanned too. A one-pass
    /// detector has none.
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
