//! COCO's twelve figures for boxes. Ignored boxes are its crowds; ties in score go to the earlier photo.

use super::Curve;
use crate::{Detection, Object, Photo, boxes};
use rayon::prelude::*;

const BANDS: [(f64, f64); 4] = [(0.0, 1e10), (0.0, 1024.0), (1024.0, 9216.0), (9216.0, 1e10)];

/// A detection's score, its rank in its photo, and whether it is a hit; `None` if it counts for nothing.
type Outcome = (f64, usize, Option<bool>);

/// Matches one photo's ranked detections, each to the best free box, preferring those that count.
fn judge(truth: &[&Object], found: &[&Detection], band: (f64, f64), least: f64, outcomes: &mut Vec<Outcome>) -> usize {
    let outside = |area: f64| area < band.0 || area > band.1;
    let skipped = |object: &Object| object.ignore || outside(object.area.unwrap_or(object.rect.area()));
    let mut taken = vec![false; truth.len()];
    for (rank, detection) in found.iter().enumerate() {
        let overlap = |object: &Object| match object.ignore {
            true => object.rect.shared(detection.rect) / detection.rect.area(),
            false => object.rect.iou(detection.rect),
        };
        let free = (0..truth.len()).filter(|&k| !taken[k] || truth[k].ignore);
        let candidates =
            free.map(|k| (!skipped(truth[k]), overlap(truth[k]), k)).filter(|candidate| candidate.1 >= least);
        let best = candidates.max_by(|a, b| a.0.cmp(&b.0).then(a.1.total_cmp(&b.1)));
        best.inspect(|best| taken[best.2] = true);
        let hit = best.map_or((!outside(detection.rect.area())).then_some(false), |best| best.0.then_some(true));
        outcomes.push((detection.score, rank, hit));
    }
    truth.iter().filter(|object| !skipped(object)).count()
}

/// For each band that has boxes and each IoU: `(band, IoU step, [AP, recall at 1, 10 and 100 detections])`.
fn class_figures(photos: &[Photo], found: &[Vec<Detection>], class: &str) -> Vec<(usize, u32, [f64; 4])> {
    let mut pairs = Vec::new();
    for (photo, found) in photos.iter().zip(found) {
        let mut found: Vec<&Detection> = found.iter().filter(|detection| detection.label == class).collect();
        found.sort_by(|a, b| b.score.total_cmp(&a.score));
        found.truncate(100);
        pairs.push((photo.objects.iter().filter(|object| object.concerns(class)).collect::<Vec<_>>(), found));
    }
    let figures = |(band, step): (usize, u32)| {
        // Thresholds and recalls are computed as NumPy's linspace does, so that exact ties fall the same way.
        let least = if step == 9 { 0.95 } else { f64::from(step) * ((0.95 - 0.5) / 9.0) + 0.5 };
        let mut all = Vec::new();
        let positives: usize =
            pairs.iter().map(|(truth, found)| judge(truth, found, BANDS[band], least, &mut all)).sum();
        all.sort_by(|a, b| b.0.total_cmp(&a.0));
        let curve =
            Curve { outcomes: all.iter().filter_map(|outcome| Some((outcome.0, outcome.2?))).collect(), positives };
        let recall = |most| {
            all.iter().filter(|outcome| outcome.1 < most && outcome.2 == Some(true)).count() as f64 / positives as f64
        };
        let ap = curve.ap_at((0..101).map(|k| f64::from(k) * 0.01));
        (positives > 0).then(|| (band, step, [ap, recall(1), recall(10), recall(100)]))
    };
    (0..BANDS.len()).flat_map(|band| (0..10).map(move |step| (band, step))).filter_map(figures).collect()
}

/// The named figures in pycocotools' order. A size band without boxes gives −1.
pub fn score(photos: &[Photo], found: &[Vec<Detection>]) -> Vec<(&'static str, f64)> {
    let all: Vec<_> =
        boxes::classes(photos).par_iter().flat_map_iter(|class| class_figures(photos, found, class)).collect();
    let mean = |band: usize, step: Option<u32>, figure: usize| {
        let values: Vec<f64> = all
            .iter()
            .filter(|row| row.0 == band && step.is_none_or(|step| step == row.1))
            .map(|row| row.2[figure])
            .collect();
        if values.is_empty() { -1.0 } else { values.iter().sum::<f64>() / values.len() as f64 }
    };
    vec![
        ("AP", mean(0, None, 0)),
        ("AP50", mean(0, Some(0), 0)),
        ("AP75", mean(0, Some(5), 0)),
        ("AP_small", mean(1, None, 0)),
        ("AP_medium", mean(2, None, 0)),
        ("AP_large", mean(3, None, 0)),
        ("AR1", mean(0, None, 1)),
        ("AR10", mean(0, None, 2)),
        ("AR100", mean(0, None, 3)),
        ("AR_small", mean(1, None, 3)),
        ("AR_medium", mean(2, None, 3)),
        ("AR_large", mean(3, None, 3)),
    ]
}
