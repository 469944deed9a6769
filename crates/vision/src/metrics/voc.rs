//! PASCAL VOC: each detection takes the box that it overlaps most, even if that box is already taken.

use super::{Counts, Curve, ranked};
use crate::{Detection, Object, Photo, boxes};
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

/// The hits and false alarms of one class, at an IoU of 0.5.
pub fn curve(photos: &[Photo], found: &[Vec<Detection>], class: &str) -> Curve {
    let truth: Vec<Vec<&Object>> =
        photos.iter().map(|photo| photo.objects.iter().filter(|o| o.concerns(class)).collect()).collect();
    let mut taken: Vec<Vec<bool>> = truth.iter().map(|objects| vec![false; objects.len()]).collect();
    let judge = |(photo, detection): (usize, &Detection)| {
        let overlaps = truth[photo].iter().map(|object| object.rect.iou(detection.rect)).enumerate();
        match overlaps.reduce(|a, b| if b.1 > a.1 { b } else { a }).filter(|best| best.1 >= 0.5) {
            Some((k, _)) if truth[photo][k].ignore => None,
            Some((k, _)) => Some((detection.score, !std::mem::replace(&mut taken[photo][k], true))),
            None => Some((detection.score, false)),
        }
    };
    let outcomes = ranked(found, |detection| detection.label == class).into_iter().filter_map(judge).collect();
    Curve { outcomes, positives: truth.iter().flatten().filter(|object| !object.ignore).count() }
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
