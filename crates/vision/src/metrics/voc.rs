//! PASCAL VOC: each detection takes the box that it overlaps most, even if that box is already taken.

use super::scenes::{Nearby, Scene, by_class};
use super::{Counts, Curve, FINDING_IOU, Outcome, Rates};
use crate::{Detection, Photo, boxes};
use polycone_learn::{Labels, SortByFloat, stats};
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
    /// The counts at the threshold.
    pub at_threshold: Counts,
    /// What they come to.
    #[serde(flatten)]
    pub rates: Rates,
}

/// A class that was found in photos that have no true box of it.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct AbsentClass {
    /// The class.
    pub label: String,
    /// Its detections at the threshold or above, but for those on ignored boxes.
    pub false_alarms: usize,
}

/// A detection, and what it finds.
pub(super) struct Match<'a> {
    /// The position of its photo.
    pub photo: usize,
    /// The detection.
    pub detection: &'a Detection,
    /// The position of its object in that photo; `None` for a false alarm.
    pub object: Option<usize>,
}

/// The detections of one class's scenes by falling score, with ties in input order. Those on ignored boxes are left out.
pub(super) fn matches<'a>(photos: &[Photo], scenes: &[Scene<'a>]) -> Vec<Match<'a>> {
    let mut matches = Vec::new();
    for scene in scenes {
        let objects = &photos[scene.photo].objects;
        let nearby = Nearby::new(objects, scene.objects.iter().copied());
        for &detection in &scene.found {
            let overlapping = nearby.overlapping(detection.rect, FINDING_IOU);
            let first_nearest = overlapping.max_by(|a, b| a.1.total_cmp(&b.1).then(b.0.cmp(&a.0)));
            let object = first_nearest.map(|(position, _)| position);
            if !object.is_some_and(|position| objects[position].ignore) {
                matches.push(Match { photo: scene.photo, detection, object });
            }
        }
    }
    matches.sort_falling(|own| own.detection.score);
    let mut taken = std::collections::HashSet::new();
    for matched in &mut matches {
        matched.object = matched.object.filter(|&position| taken.insert((matched.photo, position)));
    }
    matches
}

fn curve_of(photos: &[Photo], scenes: &[Scene<'_>]) -> Curve {
    let outcome = |matched: Match<'_>| Outcome { score: matched.detection.score, is_hit: matched.object.is_some() };
    let outcomes = matches(photos, scenes).into_iter().map(outcome).collect();
    Curve { outcomes, positives: scenes.iter().map(|scene| scene.wanted(photos)).sum() }
}

/// For each photo, the counts of these scenes of some classes at a `threshold`.
fn counts_of(photos: &[Photo], by_class: &[Vec<Scene<'_>>], threshold: f64) -> Vec<Counts> {
    let mut counts = vec![Counts::default(); photos.len()];
    for scenes in by_class {
        scenes.iter().for_each(|scene| counts[scene.photo].misses += scene.wanted(photos));
        for Match { photo, object, .. } in
            matches(photos, scenes).into_iter().filter(|own| own.detection.score >= threshold)
        {
            let own = &mut counts[photo];
            own.hits += usize::from(object.is_some());
            own.misses -= usize::from(object.is_some());
            own.false_alarms += usize::from(object.is_none());
        }
    }
    counts
}

/// For each photo, the counts of all classes together at a `threshold`.
pub fn counts_by_photo(photos: &[Photo], found: &[Vec<Detection>], threshold: f64) -> Vec<Counts> {
    counts_of(photos, &by_class(photos, found, &classes_labelled_or_found(photos, found)), threshold)
}

/// The hits and false alarms of one class.
pub fn curve(photos: &[Photo], found: &[Vec<Detection>], class: &str) -> Curve {
    curve_of(photos, &by_class(photos, found, &[class])[0])
}

/// The same, with the position of the photo that each outcome is in.
pub(crate) fn curve_by_photo(photos: &[Photo], found: &[Vec<Detection>], class: &str) -> (Curve, Vec<usize>) {
    let scenes = &by_class(photos, found, &[class])[0];
    (curve_of(photos, scenes), matches(photos, scenes).iter().map(|matched| matched.photo).collect())
}

/// The figures of each class that has a box to find.
pub fn score(photos: &[Photo], found: &[Vec<Detection>], threshold: f64) -> Vec<ClassScore> {
    let classes = boxes::classes(photos);
    let scenes = by_class(photos, found, &classes);
    let class = |(label, scenes): (String, Vec<Scene<'_>>)| {
        let curve = curve_of(photos, &scenes);
        let ap_11_point = curve.ap_at((0..11).map(|tenths| f64::from(tenths) / 10.0));
        let rates = Rates::of(&counts_of(photos, &[scenes], threshold));
        ClassScore {
            label,
            boxes: curve.positives,
            ap: curve.ap(),
            ap_11_point,
            at_threshold: curve.at(threshold),
            rates,
        }
    };
    classes.into_iter().zip(scenes).map(class).collect()
}

/// The classes that have a true box or a detection, in sorted order.
pub fn classes_labelled_or_found(photos: &[Photo], found: &[Vec<Detection>]) -> Vec<String> {
    let labelled = boxes::classes(photos);
    let all: Labels = labelled.iter().chain(found.iter().flatten().map(|detection| &detection.label)).collect();
    all.classes().to_vec()
}

/// The false alarms of each class that has detections, and no box to find.
pub fn absent_classes(photos: &[Photo], found: &[Vec<Detection>], threshold: f64) -> Vec<AbsentClass> {
    let labelled = boxes::classes(photos);
    let mut classes = classes_labelled_or_found(photos, found);
    classes.retain(|class| !labelled.contains(class));
    let scenes = by_class(photos, found, &classes);
    let class = |(label, scenes): (String, Vec<Scene<'_>>)| AbsentClass {
        label,
        false_alarms: curve_of(photos, &scenes).at(threshold).false_alarms,
    };
    classes.into_iter().zip(scenes).map(class).collect()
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
        let scenes = &by_class(photos, found, &[class])[0];
        let Curve { outcomes, positives } = curve_of(photos, scenes);
        let overlap = |matched: Match<'_>| {
            matched.object.map_or(0.0, |object| photos[matched.photo].objects[object].rect.iou(matched.detection.rect))
        };
        let overlaps: Vec<f64> = matches(photos, scenes).into_iter().map(overlap).collect();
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
