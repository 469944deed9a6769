//! A one-pass model with its classes.

use super::model::OnePass;
use crate::boxes::suppression::one_class_per_place;
use crate::detect::class::{ClassFit, DetectorClass};
use crate::detect::{DetectOptions, DetectorParams};
use crate::features::{CellGrid, Encoder};
use crate::{Detection, Image, Result};
use polycone_learn::{Monitor, SortByFloat, require};

/// The engine that runs a network once on a photo.
#[derive(Clone)]
pub struct OnePassDetector {
    /// The settings that it was trained with.
    pub params: DetectorParams,
    /// The network, and the fits on it.
    pub model: Box<OnePass>,
    /// In the order of the model's cones.
    pub classes: Vec<ClassFit>,
    /// The shorter side of a small object, in the pixels of a usual training photo.
    pub min_size: f64,
    /// Whether the labels showed that one place never holds objects of two classes.
    pub exclusive: bool,
}

impl OnePassDetector {
    /// The IoU above which the weaker of two boxes is dropped.
    pub fn overlap(&self) -> f64 {
        self.params.overlap.unwrap_or(super::suppress::DEFAULT_OVERLAP)
    }

    pub(in crate::detect) fn summaries(&self) -> Vec<DetectorClass> {
        let (min_size, overlap) = (self.min_size, self.overlap());
        let summary = |(class, fit): (usize, &ClassFit)| {
            let has_border = self.model.borders.get(class).is_some_and(Option::is_some);
            DetectorClass { fit: fit.clone(), windows: Vec::new(), min_size, overlap, has_border }
        };
        self.classes.iter().enumerate().map(summary).collect()
    }

    /// Finds objects, down to `slack` under the threshold, and any unknown ones. It gives the image's cells too. `encoder` is
    /// its own network, or that with a cache.
    pub(in crate::detect) fn detect(
        &self,
        encoder: &Encoder,
        image: &Image,
        options: &DetectOptions,
        slack: f64,
        monitor: Monitor<'_>,
    ) -> Result<(Vec<Detection>, Option<CellGrid>)> {
        options.check()?;
        let overlap = options.overlap.unwrap_or(self.overlap());
        let (by_class, cells) =
            self.model.find(encoder, image, options.min_size, overlap, self.params.accept(), monitor)?;
        let mut found = Vec::new();
        let mut rejected = Vec::new();
        for (ClassFit { name, calibration, .. }, hits) in self.classes.iter().zip(by_class) {
            for (hit, margin) in hits {
                let as_object = Detection::rounded(name, hit.rect, calibration.score(hit.score));
                let score = calibration.score(hit.score).min(margin - calibration.shift);
                let detection = Detection::rounded(name, hit.rect, score);
                if options.unknown && as_object.score >= options.threshold && detection.score < options.threshold {
                    rejected.push(detection.into_unknown());
                } else if options.all || detection.score >= options.threshold - slack {
                    found.push(detection);
                }
            }
        }
        found.sort_falling(|detection| detection.score);
        let mut found = if self.exclusive { one_class_per_place(&found) } else { found };
        found.extend(rejected);
        Ok((found, cells))
    }

    pub(in crate::detect) fn validate(&self) -> Result<()> {
        self.params.check()?;
        let are_calibrated = self.classes.iter().all(|class| class.calibration.is_rising());
        let is_whole = are_calibrated && self.model.fits(self.classes.len());
        require!(is_whole, Model, "the fits on its network have the wrong shape");
        Ok(())
    }
}
