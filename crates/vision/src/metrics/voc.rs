//! PASCAL VOC: each detection takes the box that it overlaps most, even if that box is already taken.

use super::{Counts, Curve, FINDING_IOU, Outcome, ranked};
use crate::{Detection, Object, Photo, boxes};
use polycone_learn::stats;
use serde::Serialize;

/// One class's figures.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct ClassScore {
    /// The class.
    pub label: String,
    /// Its boxes that are not ignored.
    pub boxes: usize,
    /// All-point AP (VOC 2010 and later).
    pub ap: f64,
    /// Eleven-point AP (VOC 2007).
    pub ap_11_point: f64,
    /// The counts at a score of 0, a detector's default threshold.
    pub at_threshold: Counts,
}

/// A detection, and what it finds.
pub struct Match<'a> {
    /// The position of its photo.
    pub photo: usize,
    /// The detection.
    pub detection: &'a Detection,
    /// The position of its object in that photo; `None` for a false alarm.
    pub object: Option<usize>,
}

/// The position of the first object of `class` that a detection overlaps most, if that is enough to find it.
fn nearest(photo: &Photo, detection: &Detection, class: &str) -> Option<usize> {
    let overlap = |k: usize| photo.objects[k].rect.iou(detection.rect);
    let own = (0..photo.objects.len()).filter(|&k| photo.objects[k].concerns(class));
    let best = own.reduce(|best, k| if overlap(k) > overlap(best) { k } else { best });
    best.filter(|&k| overlap(k) >= FINDING_IOU)
}

/// One class's detections by falling score. Those on ignored boxes are left out.
pub fn matches<'a>(photos: &[Photo], found: &'a [Vec<Detection>], class: &str) -> Vec<Match<'a>> {
    let mut taken = std::collections::HashSet::new();
    let mut matches = Vec::new();
    for (photo, detection) in ranked(found, |detection| detection.label == class) {
        let nearest = nearest(&photos[photo], detection, class);
        if nearest.is_some_and(|k| photos[photo].objects[k].ignore) {
            continue;
        }
        matches.push(Match { photo, detection, object: nearest.filter(|&k| taken.insert((photo, k))) });
    }
    matches
}

/// The hits and false alarms of one class.
pub fn curve(photos: &[Photo], found: &[Vec<Detection>], class: &str) -> Curve {
    let outcome = |matched: Match<'_>| Outcome { score: matched.detection.score, is_hit: matched.object.is_some() };
    let outcomes = matches(photos, found, class).into_iter().map(outcome).collect();
    let wanted = |object: &&Object| object.concerns(class) && !object.ignore;
    Curve { outcomes, positives: photos.iter().flat_map(|photo| &photo.objects).filter(wanted).count() }
}

/// The figures of each class that has a box to find.
pub fn score(photos: &[Photo], found: &[Vec<Detection>]) -> Vec<ClassScore> {
    let class = |label: String| {
        let curve = curve(photos, found, &label);
        let ap_11_point = curve.ap_at((0..11).map(|tenths| f64::from(tenths) / 10.0));
        ClassScore { label, boxes: curve.positives, ap: curve.ap(), ap_11_point, at_threshold: curve.at(0.0) }
    };
    boxes::classes(photos).into_iter().map(class).collect()
}

/// A class's AP on held-out photos.
#[derive(Clone, Copy, Debug)]
pub(crate) struct HeldOutAp {
    /// At an IoU of 0.5.
    pub loose: f64,
    /// The mean over IoUs from 0.5 to 0.95, which rewards tight boxes.
    pub tight: f64,
}

impl HeldOutAp {
    pub fn new(photos: &[Photo], found: &[Vec<Detection>], class: &str) -> Self {
        let Curve { outcomes, positives } = curve(photos, found, class);
        let overlap = |matched: Match<'_>| {
            matched.object.map_or(0.0, |object| photos[matched.photo].objects[object].rect.iou(matched.detection.rect))
        };
        let overlaps: Vec<f64> = matches(photos, found, class).into_iter().map(overlap).collect();
        let ap_at = |least_iou: f64| {
            let judged = |(outcome, &iou): (&Outcome, &f64)| Outcome { is_hit: iou >= least_iou, ..*outcome };
            Curve { outcomes: outcomes.iter().zip(&overlaps).map(judged).collect(), positives }.ap()
        };
        let aps: [f64; 10] = std::array::from_fn(|step| ap_at(FINDING_IOU + step as f64 / 20.0));
        Self { loose: aps[0], tight: aps.iter().sum::<f64>() / aps.len() as f64 }
    }

    pub fn mean(aps: impl IntoIterator<Item = Self>) -> Option<Self> {
        let (loose, tight): (Vec<f64>, Vec<f64>) = aps.into_iter().map(|ap| (ap.loose, ap.tight)).unzip();
        Some(Self { loose: stats::average(loose)?, tight: stats::average(tight)? })
    }

    /// One figure to compare detectors by.
    pub fn merit(self) -> f64 {
        (self.loose + self.tight) / 2.0
    }
}
