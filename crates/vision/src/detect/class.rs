//! One class of a trained detector.

use crate::Detection;
use crate::boxes::calibration::Calibration;
use crate::boxes::suppression::Hit;
use polycone_learn::SortByFloat;
use std::collections::BTreeMap;

/// What training found out about a class, with either engine.
#[derive(Clone, Debug)]
pub struct ClassFit {
    /// Its label.
    pub name: String,
    /// How its decision values become scores.
    pub calibration: Calibration,
    /// The C that it was trained with.
    pub c: f64,
    /// The number of boxes that it was trained on.
    pub boxes: usize,
    /// VOC AP on training photos that were held out in turn, if there were enough of them and time to do it.
    pub held_out_ap: Option<f64>,
    /// What it found in those photos. Only training uses this, and it is not saved.
    pub held_out_hits: HeldOutHits,
}

/// A class's boxes in each photo that was held out, by the photo's position.
pub type HeldOutHits = BTreeMap<usize, Vec<Hit>>;

/// By the position of each photo that was held out, what the fits that had not seen it find there, by falling score.
pub fn held_out_detections<'a>(classes: impl IntoIterator<Item = &'a ClassFit>) -> BTreeMap<usize, Vec<Detection>> {
    let mut by_photo = BTreeMap::<usize, Vec<Detection>>::new();
    for ClassFit { name, calibration, held_out_hits, .. } in classes {
        let detection = |hit: &Hit| Detection::rounded(name, hit.rect, calibration.score(hit.score));
        for (&photo, hits) in held_out_hits {
            by_photo.entry(photo).or_default().extend(hits.iter().map(detection));
        }
    }
    by_photo.values_mut().for_each(|found| found.sort_falling(|detection| detection.score));
    by_photo
}

/// One class of a [`Detector`](crate::detect::Detector).
#[derive(Clone, Debug)]
pub struct DetectorClass {
    pub(super) fit: ClassFit,
    pub(super) windows: Vec<([usize; 2], bool)>,
    pub(super) min_size: f64,
    pub(super) overlap: f64,
    pub(super) has_border: bool,
}

impl DetectorClass {
    /// Its label.
    pub fn name(&self) -> &str {
        &self.fit.name
    }

    /// Each template's window in cells, across and down, and whether its mirror image is scanned too. A one-pass
    /// detector has none.
    pub fn windows(&self) -> Vec<([usize; 2], bool)> {
        self.windows.clone()
    }

    /// The shorter side, in pixels, of the smallest box that it looks for by default.
    pub fn min_size(&self) -> f64 {
        self.min_size
    }

    /// The IoU above which the weaker of two detections is dropped.
    pub fn overlap(&self) -> f64 {
        self.overlap
    }

    /// Whether it has a closed border, which rejects objects of other kinds.
    pub fn has_border(&self) -> bool {
        self.has_border
    }

    /// The score, as it was trained, that now counts as 0.
    pub fn threshold(&self) -> f64 {
        crate::boxes::rounded_score(self.fit.calibration.shift)
    }

    /// The C that it was trained with.
    pub fn c(&self) -> f64 {
        self.fit.c
    }

    /// The number of boxes that it was trained on.
    pub fn boxes(&self) -> usize {
        self.fit.boxes
    }

    /// VOC AP on training photos that were held out in turn, if there were enough of them and time to do it.
    pub fn held_out_ap(&self) -> Option<f64> {
        self.fit.held_out_ap
    }
}
