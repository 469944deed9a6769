//! How the estimated accuracy grows with the number of finished photos.

use super::estimate::Interval;
use polycone_learn::stats;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// A curve over fewer photos is never said to have levelled off.
const MIN_PHOTOS_FOR_PLATEAU: usize = 20;
/// A curve has levelled off if its mean AP over the last quarter of the photos gains less than this on the quarter
/// before.
const MIN_GAIN: f64 = 0.01;
/// A point goes once more than this share of the photos that it was measured on have lost or changed their labels.
const MAX_CHANGED: f64 = 0.1;

/// How good the model was at one time.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Accuracy {
    /// The number of finished photos.
    pub photos: usize,
    /// The mean of the classes' average precisions on a typical photo.
    #[serde(flatten)]
    pub estimate: Interval,
}

/// The accuracy after each round, for one kind of model and for labels that are still there.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct LearningCurve {
    features: String,
    /// By a checksum of each photo's labels, the number of photos at the first point that they were part of.
    since: BTreeMap<u32, usize>,
    points: Vec<Accuracy>,
}

impl LearningCurve {
    /// Takes in a round on these `features`, with a checksum of each finished photo's `labels`. It drops the points that
    /// no longer hold.
    pub fn record(&mut self, features: &str, labels: &[u32], estimate: Option<Interval>) {
        let photos = labels.len();
        let still_there = Vec::from_iter(labels.iter().filter_map(|checksum| self.since.get(checksum).copied()));
        let holds = |point: &Accuracy| {
            let unchanged = still_there.iter().filter(|&&since| since <= point.photos).count();
            point.photos < photos && unchanged as f64 >= (1.0 - MAX_CHANGED) * point.photos as f64
        };
        self.points.retain(|point| self.features == features && estimate.is_some() && holds(point));
        self.points.extend(estimate.map(|estimate| Accuracy { photos, estimate }));
        let since = |checksum: &u32| self.since.get(checksum).map_or(photos, |&since| since.min(photos));
        self.since = labels.iter().map(|checksum| (*checksum, since(checksum))).collect();
        self.features = features.into();
    }

    /// By rising number of photos. The last is of the latest round.
    pub fn points(&self) -> &[Accuracy] {
        &self.points
    }

    /// Whether the latest photos have added next to nothing.
    pub fn has_levelled_off(&self) -> bool {
        let photos = self.points.last().map_or(0, |last| last.photos);
        let mean_of_quarter = |quarter: usize| {
            let points = self.points.iter().filter(|point| (4 * point.photos).div_ceil(photos) == quarter);
            stats::average(points.map(|point| point.estimate.ap))
        };
        photos >= MIN_PHOTOS_FOR_PLATEAU
            && mean_of_quarter(4).zip(mean_of_quarter(3)).is_some_and(|(last, before)| last < before + MIN_GAIN)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn exactly(ap: f64) -> Option<Interval> {
        Some(Interval { ap, low: ap, high: ap })
    }

    /// From 4 photos on. It rises up to 40.
    fn curve(photos: u32) -> LearningCurve {
        let mut curve = LearningCurve::default();
        for count in 4..=photos {
            curve.record("network", &Vec::from_iter(0..count), exactly(f64::from(count.min(40)) / 50.0));
        }
        curve
    }

    #[test]
    fn a_curve_has_levelled_off_once_it_is_long_and_flat() {
        assert_eq!([0, 20, 45, 80].map(|photos| curve(photos).has_levelled_off()), [false, false, false, true]);
    }

    #[test]
    fn points_go_with_their_labels_and_with_their_features() {
        let after = |features: &str, labels: Vec<u32>, estimate| {
            let mut curve = curve(30);
            curve.record(features, &labels, estimate);
            Vec::from_iter(curve.points().iter().map(|point| point.photos))
        };
        assert_eq!(after("network", (0..10).collect(), exactly(0.5)), Vec::from_iter(4..=10));
        assert_eq!(after("network", (1..31).collect(), exactly(0.5)), Vec::from_iter(10..=30));
        assert_eq!(after("network", (100..140).collect(), exactly(0.5)), [40]);
        assert_eq!(after("templates", (0..31).collect(), exactly(0.5)), [31]);
        assert!(after("network", (0..31).collect(), None).is_empty());
    }
}
