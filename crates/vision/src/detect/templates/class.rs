//! One class's templates.

use super::component::Template;
use super::scales::Extent;
use super::scanner::FLOOR;
use crate::boxes::suppression::Suppression;
use crate::detect::class::{ClassFit, DetectorClass};

/// Even where the threshold is very low, the scan reaches this far under it.
const ROOM_UNDER_THRESHOLD: f32 = 0.3;

/// One class of a [`TemplateDetector`](super::TemplateDetector).
#[derive(Clone, Debug)]
pub struct TemplateClass {
    /// Its name, its threshold and how it did in training.
    pub fit: ClassFit,
    /// One for each component.
    pub templates: Vec<Template>,
    /// What its boxes are like.
    pub extent: Extent,
    /// When two of its boxes count as one object.
    pub suppression: Suppression,
}

impl TemplateClass {
    /// The decision value above which its templates' windows are collected.
    pub(super) fn floor(&self) -> f32 {
        FLOOR.min(self.fit.calibration.threshold - ROOM_UNDER_THRESHOLD)
    }

    pub(in crate::detect) fn summary(&self) -> DetectorClass {
        DetectorClass {
            has_border: false,
            fit: self.fit.clone(),
            windows: self.templates.iter().map(|template| (template.shape.window, template.paired)).collect(),
            min_size: self.extent.smallest,
            overlap: self.suppression.overlap,
        }
    }
}
