//! The UIUC car benchmark's rule (Agarwal, Awan and Roth, 2004): a detection is right if its centre and width lie
//! within an ellipsoid round the true ones, whose axes are a quarter of the true box's size. Each car is found once.

use super::{Curve, Outcome, hits, ranked};
use crate::{Detection, Photo, Rect};

/// The ellipsoid's axes, as a share of the true box's size.
const TOLERANCE: f64 = 0.25;

/// The hits and false alarms. Where every true box has one size, the set is single-scale and width is not judged.
pub fn curve(photos: &[Photo], found: &[Vec<Detection>]) -> Curve {
    let mut free: Vec<Vec<Rect>> =
        photos.iter().map(|photo| photo.objects.iter().filter(|o| !o.ignore).map(|o| o.rect).collect()).collect();
    let widths: Vec<f64> = free.iter().flatten().map(|rect| rect.w).collect();
    let scaled = f64::from(widths.iter().any(|&width| width != widths[0]));
    let judge = |(photo, detection): (usize, &Detection)| {
        let near = |truth: &Rect| {
            let [x, y] = detection.rect.centre();
            let [cx, cy] = truth.centre();
            let errors = [(x - cx) / truth.w, (y - cy) / truth.h, scaled * (detection.rect.w - truth.w) / truth.w];
            errors.iter().map(|error| (error / TOLERANCE).powi(2)).sum::<f64>() <= 1.0
        };
        let hit = free[photo].iter().position(near).map(|k| free[photo].remove(k));
        Outcome { score: detection.score, is_hit: hit.is_some() }
    };
    Curve { outcomes: ranked(found).into_iter().map(judge).collect(), positives: widths.len() }
}

/// The recall where it equals the precision, the figure usually quoted: that of as many detections as there are cars.
pub fn equal_error_recall(curve: &Curve) -> f64 {
    let best = &curve.outcomes[..curve.positives.min(curve.outcomes.len())];
    hits(best) as f64 / curve.positives.max(1) as f64
}
