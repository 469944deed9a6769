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

/// One class's detections by falling score, each with its photo and the position of the object that it finds at an IoU of 0.5.
/// Those on ignored boxes are left out.
pub fn matches<'a>(
    photos: &[Photo],
    found: &'a [Vec<Detection>],
    class: &str,
) -> Vec<(usize, &'a Detection, Option<usize>)> {
    let mut taken = std::collections::HashSet::new();
    let judge = |(photo, detection): (usize, &'a Detection)| {
        let objects = photos[photo].objects.iter().enumerate().filter(|(_, object)| object.concerns(class));
        let overlaps = objects.map(|(k, object)| (k, object.rect.iou(detection.rect)));
        match overlaps.reduce(|a, b| if b.1 > a.1 { b } else { a }).filter(|best| best.1 >= 0.5) {
            Some((k, _)) if photos[photo].objects[k].ignore => None,
            best => Some((photo, detection, best.map(|best| best.0).filter(|&k| taken.insert((photo, k))))),
        }
    };
    ranked(found, |detection| detection.label == class).into_iter().filter_map(judge).collect()
}

/// The hits and false alarms of one class.
pub fn curve(photos: &[Photo], found: &[Vec<Detection>], class: &str) -> Curve {
    let outcomes = matches(photos, found, class)
        .into_iter()
        .map(|(_, detection, object)| (detection.score, object.is_some()))
        .collect();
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
