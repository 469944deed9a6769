//! How much a detector would learn from a photo.

use crate::Detection;
use polycone_learn::SortByFloat;

/// A class's uncertainty in a photo is the mean over this many of its most uncertain boxes.
const BOXES_PER_CLASS: usize = 3;

/// `4p(1 − p)` for the logistic `p` of a score: 1 at the threshold, and 0 far from it on either side.
fn of_score(score: f64) -> f64 {
    let probability = 1.0 / (1.0 + (-score).exp());
    4.0 * probability * (1.0 - probability)
}

/// From 0 to 1, given all that was `found` in the photo. `classes` has each class's name and its number of training
/// boxes; a class weighs less the more it has.
pub fn of_photo<'a>(found: &[Detection], classes: impl Iterator<Item = (&'a str, usize)>) -> f64 {
    let mut sum = 0.0;
    let mut total_weight = 0.0;
    for (class, boxes) in classes {
        let of_class = found.iter().filter(|detection| detection.label == class);
        let mut uncertainties: Vec<f64> = of_class.map(|detection| of_score(detection.score)).collect();
        uncertainties.sort_falling(|&value| value);
        let weight = 1.0 / boxes.max(1) as f64;
        sum += weight * uncertainties.iter().take(BOXES_PER_CLASS).sum::<f64>() / BOXES_PER_CLASS as f64;
        total_weight += weight;
    }
    sum / total_weight
}
