//! One of a class's templates, with the regression that refines its boxes.

use crate::boxes::regression::BoxRegressor;
use crate::template::{Shape, Weights};

/// The longest side of a stored window, in cells.
const MAX_SIDE: usize = 64;

/// One component of a class.
#[derive(Clone, Debug)]
pub struct Template {
    /// Its window.
    pub shape: Shape,
    /// Whether its mirror image is scanned too.
    pub paired: bool,
    /// What scores the window.
    pub weights: Weights,
    /// What refines the box.
    pub regressor: BoxRegressor,
}

impl Template {
    /// Whether a stored template is whole, for cells of `channels` bytes that each become `terms` values.
    pub(super) fn fits(&self, channels: usize, terms: usize) -> bool {
        let Shape { window, object } = self.shape;
        let holds_object =
            |axis: usize| window[axis] <= MAX_SIDE && (1.0..=window[axis] as f64).contains(&object[axis]);
        if !(holds_object(0) && holds_object(1)) {
            return false;
        }
        let bytes = self.shape.area() * channels;
        self.weights.fits(bytes, terms) && self.regressor.ridge.fits(bytes)
    }
}
