//! How held-out accuracy grows with the number of finished photos.

use polycone_learn::stats;
use serde::{Deserialize, Serialize};

/// With fewer photos, held-out accuracy is mostly chance.
const MIN_PHOTOS: usize = 4;
/// A curve over fewer photos is never said to have levelled off.
const MIN_PHOTOS_FOR_PLATEAU: usize = 30;
/// A curve has levelled off if its mean AP over the last quarter of the photos gains less than this on the quarter
/// before.
const MIN_GAIN: f64 = 0.01;

/// How good the model was at one time.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Accuracy {
    /// The number of finished photos.
    pub photos: usize,
    /// The mean of the classes' average precisions, on photos that were held out in turn.
    pub ap: f64,
}

/// The accuracy after each round, by rising number of photos.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(transparent)]
pub struct LearningCurve(Vec<Accuracy>);

impl LearningCurve {
    /// Adds the latest figure, in place of any for as many photos or more.
    pub fn record(&mut self, latest: Accuracy) {
        self.0.retain(|earlier| earlier.photos < latest.photos);
        self.0.extend((latest.photos >= MIN_PHOTOS).then_some(latest));
    }

    /// The latest figure.
    pub fn last(&self) -> Option<Accuracy> {
        self.0.last().copied()
    }

    /// Whether the latest photos have added next to nothing.
    pub fn has_levelled_off(&self) -> bool {
        let photos = self.0.last().map_or(0, |last| last.photos);
        let mean_of_quarter = |quarter: usize| {
            let points = self.0.iter().filter(|point| (4 * point.photos).div_ceil(photos) == quarter);
            stats::average(points.map(|point| point.ap))
        };
        photos >= MIN_PHOTOS_FOR_PLATEAU
            && mean_of_quarter(4).zip(mean_of_quarter(3)).is_some_and(|(last, before)| last < before + MIN_GAIN)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_curve_has_levelled_off_once_it_is_long_and_flat() {
        let curve = |photos: usize| {
            LearningCurve((4..=photos).map(|photos| Accuracy { photos, ap: photos.min(40) as f64 / 50.0 }).collect())
        };
        assert_eq!([0, 20, 45, 80].map(|photos| curve(photos).has_levelled_off()), [false, false, false, true]);
    }
}
