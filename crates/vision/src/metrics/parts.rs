//! How far found parts lie from the labelled ones.

use crate::{Detection, Photo};

/// For each labelled part of each object that a detection at or above the threshold overlaps by half, its distance from the
/// part of the surest such detection, as a share of the box's mean side.
pub fn errors(photos: &[Photo], found: &[Vec<Detection>]) -> Vec<f64> {
    let mut errors = Vec::new();
    for (object, found) in
        photos.iter().zip(found).flat_map(|(photo, found)| photo.objects.iter().map(move |object| (object, found)))
    {
        let matching = found.iter().filter(|found| {
            !object.ignore && found.score >= 0.0 && found.label == object.class() && found.rect.iou(object.rect) >= 0.5
        });
        for (name, [x, y]) in matching.max_by(|a, b| a.score.total_cmp(&b.score)).iter().flat_map(|found| &found.parts)
        {
            let truth = object.parts.iter().find(|part| part.0 == *name);
            errors.extend(truth.map(|(_, point)| (point[0] - x).hypot(point[1] - y) / object.rect.area().sqrt()));
        }
    }
    errors
}
