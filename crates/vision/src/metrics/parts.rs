//! How far found parts lie from the labelled ones.

use super::FINDING_IOU;
use crate::{Detection, Photo};

/// For each labelled part of each object that a detection at or above the threshold overlaps by half, its distance from
/// the part of the highest-scoring such detection, as a share of the box's mean side.
pub fn errors(photos: &[Photo], found: &[Vec<Detection>]) -> Vec<f64> {
    let mut errors = Vec::new();
    for (photo, found) in photos.iter().zip(found) {
        for object in photo.objects.iter().filter(|object| !object.ignore && !object.parts.is_empty()) {
            let finds_it = |found: &&Detection| {
                found.score >= 0.0 && found.label == object.class() && found.rect.iou(object.rect) >= FINDING_IOU
            };
            let Some(best) = found.iter().filter(finds_it).max_by(|a, b| a.score.total_cmp(&b.score)) else {
                continue;
            };
            for (name, [x, y]) in &best.parts {
                if let Some((_, [true_x, true_y])) = object.parts.iter().find(|(own, _)| own == name) {
                    errors.push((true_x - x).hypot(true_y - y) / object.rect.area().sqrt());
                }
            }
        }
    }
    errors
}
