//! How the model's accuracy has grown, which is kept from one run to the next.

use super::facts::Accuracy;
use polycone_io::atomic;
use polycone_learn::stats;
use std::path::Path;

const FILE: &str = ".polycone-accuracy.json";
/// With fewer photos, held-out accuracy is mostly chance.
const MIN_PHOTOS: usize = 4;
/// From so many photos on, accuracy has levelled off if its mean over the last quarter of them is within this of its
/// mean over the quarter before.
const PHOTOS_TO_JUDGE: usize = 30;
const LITTLE_GAIN: f64 = 0.01;

/// It is only for show, so a file that cannot be read or written is no failure.
pub fn load(folder: &Path) -> Vec<Accuracy> {
    std::fs::read(folder.join(FILE)).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok()).unwrap_or_default()
}

/// Adds the latest figure, in place of any for as many photos or more.
pub fn record(history: &mut Vec<Accuracy>, latest: Accuracy, folder: &Path) {
    history.retain(|earlier| earlier.photos < latest.photos);
    history.extend((latest.photos >= MIN_PHOTOS).then_some(latest));
    if let Ok(bytes) = serde_json::to_vec(history) {
        let _ = atomic::write(&folder.join(FILE), &bytes);
    }
}

pub fn has_levelled_off(history: &[Accuracy]) -> bool {
    let photos = history.last().map_or(0, |last| last.photos);
    let mean_of_quarter = |quarter: usize| {
        let own = history.iter().filter(|point| (4 * point.photos).div_ceil(photos) == quarter);
        stats::average(own.map(|point| point.ap))
    };
    photos >= PHOTOS_TO_JUDGE
        && mean_of_quarter(4).zip(mean_of_quarter(3)).is_some_and(|(last, before)| last < before + LITTLE_GAIN)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_curve_has_levelled_off_once_it_is_long_and_flat() {
        let curve = |photos: usize| {
            Vec::from_iter((4..=photos).map(|photos| Accuracy { photos, ap: photos.min(40) as f64 / 50.0 }))
        };
        assert_eq!([0, 20, 45, 80].map(|photos| has_levelled_off(&curve(photos))), [false, false, false, true]);
    }
}
