//! The shapes of photos. Each is stretched to one grid, which must not happen in silence.

use crate::Note;
use polycone_learn::Monitor;

/// A photo is stretched noticeably if it is wider or taller by more than this factor.
const MAX_STRETCH: f64 = 1.25;

/// The least and the greatest ratio of width to height.
#[derive(Clone, Copy, Debug)]
pub struct Shapes(pub [f64; 2]);

impl Shapes {
    /// Those of these sizes.
    pub fn of(sizes: &[[usize; 2]]) -> Self {
        let ratios = || sizes.iter().map(|&[width, height]| width as f64 / height as f64);
        Self([ratios().fold(f64::MAX, f64::min), ratios().fold(0.0, f64::max)])
    }

    /// Whether a photo of this size has about one of them.
    pub(super) fn include(self, [width, height]: [usize; 2]) -> bool {
        let [least, greatest] = self.0;
        (least / MAX_STRETCH..=greatest * MAX_STRETCH).contains(&(width as f64 / height as f64))
    }

    /// Says so if a new photo has none of them.
    pub(super) fn note_if_unlike(self, size: [usize; 2], monitor: Monitor<'_>) {
        if !self.include(size) {
            monitor.notify(Note::PhotoOfAnotherShape { size });
        }
    }
}
