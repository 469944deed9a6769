//! False alarms in photos that hold no object.

use crate::{Detection, Photo};
use serde::Serialize;

/// What was found at the threshold or above in the photos without any box.
#[derive(Clone, Copy, Debug, Serialize)]
#[non_exhaustive]
pub struct EmptyScenes {
    /// The number of those photos.
    pub photos: usize,
    /// The boxes that were found in them.
    pub false_alarms: usize,
    /// Their mean number in a photo.
    pub false_alarms_per_photo: f64,
    /// The photos that have any.
    pub photos_with_false_alarms: usize,
}

impl EmptyScenes {
    /// `None` if every photo has a box.
    pub fn new(photos: &[Photo], found: &[Vec<Detection>], threshold: f64) -> Option<Self> {
        let empty = photos.iter().zip(found).filter(|(photo, _)| photo.objects.is_empty());
        let counts = Vec::from_iter(empty.map(|(_, found)| found.iter().filter(|own| own.score >= threshold).count()));
        let false_alarms = counts.iter().sum();
        (!counts.is_empty()).then(|| Self {
            photos: counts.len(),
            false_alarms,
            false_alarms_per_photo: false_alarms as f64 / counts.len() as f64,
            photos_with_false_alarms: counts.iter().filter(|&&count| count > 0).count(),
        })
    }
}
