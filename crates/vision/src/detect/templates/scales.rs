//! The sizes and positions at which a class is searched for.

use super::tuning::Tuning;
use crate::Rect;
use crate::detect::DetectorParams;
use crate::pyramid::Grid;
use crate::template::Shape;

/// In a large photo, an object is taken to fill at least this much of the share that the smallest labelled ones did.
pub const LIKELY_SHARE: f64 = 0.5;
/// Keeps the level that is exactly at the limit from being lost to rounding.
pub const ROUNDING: f64 = 0.9999;
/// Coarser than any image.
const COARSEST_PITCH: f64 = 1e9;

/// The geometric mean of an image's sides.
pub fn mean_side(size: [usize; 2]) -> f64 {
    ((size[0] * size[1]) as f64).sqrt()
}

/// What a class's boxes are like, whatever its templates.
#[derive(Clone, Copy, Debug)]
pub struct Extent {
    /// The shorter side of the smallest box to look for, in pixels.
    pub smallest: f64,
    /// That side as a share of the image's mean side. The lesser holds, so photos may come at a lower resolution.
    pub smallest_share: f64,
    /// Whether boxes stop at the image's edge.
    pub clipped: bool,
}

impl Extent {
    pub(super) fn smallest_in(&self, size: [usize; 2]) -> f64 {
        self.smallest.min(self.smallest_share * mean_side(size))
    }

    /// The same, but a photo far larger than its objects need is not searched at its finest scales, which would take
    /// most of the time.
    pub(super) fn likely_smallest_in(&self, size: [usize; 2]) -> f64 {
        self.smallest_in(size).max(LIKELY_SHARE * self.smallest_share * mean_side(size))
    }

    /// `rect` as the labels would have it.
    #[inline]
    pub(super) fn framed(&self, rect: Rect, size: [usize; 2]) -> Rect {
        if self.clipped { rect.clipped(size) } else { rect }
    }
}

/// The scales and positions that are searched.
#[derive(Clone, Copy)]
pub struct ScaleRange {
    /// The side of a cell in pixels.
    pub cell: usize,
    /// The ratio between neighbouring scales.
    pub step: f64,
    /// Window positions a cell, across and down.
    shifts: usize,
    /// The fewest of the image's pixels across a cell.
    pub min_pitch: f64,
}

impl ScaleRange {
    /// For cells of so many pixels.
    pub fn new(cell: usize, params: &DetectorParams, tuning: &Tuning) -> Self {
        let step = params.scale_step.unwrap_or(tuning.scale_step);
        Self { cell, step, shifts: params.steps(), min_pitch: (tuning.min_pitch)(cell) }
    }

    /// The levels on which any of the shapes can find an object at least as large as the side paired with it.
    pub fn grids(&self, size: [usize; 2], wanted: &[(Shape, f64)]) -> Vec<Grid> {
        let pitches = wanted.iter().map(|(shape, smallest)| smallest / shape.shorter());
        let finest = pitches.fold(COARSEST_PITCH, f64::min).max(self.min_pitch);
        let is_of_use = |span| wanted.iter().any(|(shape, _)| shape.fits_on(span));
        Grid::levels(size, self.cell, finest, self.step, self.shifts, is_of_use)
    }

    /// Whether `shape` is scanned on `grid`: from the level nearest to `smallest` up.
    pub fn covers(&self, grid: &Grid, shape: &Shape, smallest: f64) -> bool {
        let largest_found = grid.nominal * shape.shorter() * self.step.sqrt();
        largest_found >= smallest * ROUNDING && shape.fits_on(grid.cells())
    }
}
