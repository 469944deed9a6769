//! The constants that differ between cheap features, such as HOG, and a network's.
//!
//! A network's cells cost a thousand times as much, and see far beyond themselves. So fewer scales are searched, with
//! smaller windows. A network is also more certain that an object is there than of its extent, so its boxes vote, and a rival
//! extent is kept.

use crate::boxes::suppression::Suppression;
use crate::features::Cost;
use crate::image::Resizing;
use std::ops::RangeInclusive;

pub struct Tuning {
    /// The ratio between neighbouring scales.
    pub scale_step: f64,
    /// The fewest of the image's pixels across a cell of this size. It limits how far images are enlarged.
    pub min_pitch: fn(usize) -> f64,
    /// The smallest box looked for, as a share of the smallest that were labelled.
    pub smallest_share_of_labels: f64,
    /// The smallest window that training searches in a photo, as a share of the photo's smallest object.
    pub smallest_share_of_object: f64,
    /// Whether detection, like training, skips the finest scales of a photo that is far larger than its objects need.
    pub skips_finest_scales: bool,
    /// What a cell's features cost, where scanning it with one cell of a window costs 1.
    pub cost_of_a_cell: f64,
    /// A window has a cell for each this many pixels across the smaller boxes.
    pub box_pixels_per_cell: f64,
    /// The cells that a window's object may cover: no more than a few dozen examples can teach.
    pub object_cells: RangeInclusive<f64>,
    /// Cells added to the object's width and height, which show its outline against the background.
    pub context_cells: f64,
    /// The strictest suppression that the labels can lead to.
    pub suppression: Suppression,
    /// The C that mining uses, and round which the best one is looked for.
    pub usual_c: f64,
    /// The penalty of box regression, in units of the windows' variance.
    pub regression_penalty: f32,
    /// The quarters of the cache that hold pyramids. Training windows get the rest.
    pub pyramid_quarters: usize,
    /// Whether a pyramid that the cache cannot hold is computed again each time. If not, its photo is left out.
    pub recomputes_pyramids: bool,
}

/// What templates are trained with.
pub const RESIZING: Resizing = Resizing::Quick;

/// That of hand-made features.
pub const DEFAULT_C: f64 = 0.03;

static CHEAP: Tuning = Tuning {
    scale_step: 1.15,
    min_pitch: |_| 1.5,
    smallest_share_of_labels: 0.85,
    smallest_share_of_object: 0.8,
    skips_finest_scales: false,
    cost_of_a_cell: 60.0,
    box_pixels_per_cell: 5.0,
    object_cells: 30.0..=60.0,
    context_cells: 2.0,
    suppression: Suppression { overlap: 0.3, inside: 0.6, vote: false },
    usual_c: DEFAULT_C,
    regression_penalty: 4.0,
    pyramid_quarters: 2,
    recomputes_pyramids: true,
};

static COSTLY: Tuning = Tuning {
    scale_step: 1.26,
    min_pitch: |cell| cell as f64 / 3.0,
    smallest_share_of_labels: 1.0,
    smallest_share_of_object: 1.0,
    skips_finest_scales: true,
    // Far under the true ratio, which grants a network a longer pass.
    cost_of_a_cell: 4000.0,
    box_pixels_per_cell: 12.0,
    object_cells: 12.0..=30.0,
    context_cells: 1.0,
    suppression: Suppression { overlap: 0.45, inside: 0.9, vote: true },
    usual_c: 0.1,
    regression_penalty: 2.0,
    pyramid_quarters: 3,
    recomputes_pyramids: false,
};

impl Tuning {
    pub fn for_cost(cost: Cost) -> &'static Self {
        match cost {
            Cost::Low => &CHEAP,
            Cost::High => &COSTLY,
        }
    }
}
