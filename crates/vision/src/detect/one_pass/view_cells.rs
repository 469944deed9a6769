//! The cells of a training view, for what is trained after the detector.

use super::describe::Description;
use crate::Rect;
use crate::features::CellGrid;
use crate::masks::patch::{in_frame, sampled};

/// A view shows a box if it holds this share of it.
const NEARLY_ALL: f64 = 0.95;

pub struct ViewCells {
    /// The position of the photo.
    pub source: usize,
    /// The part of it that the cells lie on.
    pub frame: Rect,
    pub is_flipped: bool,
    /// Whether it is neither mirrored nor zoomed.
    pub is_plain: bool,
    pub(super) cells: CellGrid<i8>,
}

impl ViewCells {
    pub fn shows(&self, rect: Rect) -> bool {
        self.frame.shared(rect) >= NEARLY_ALL * rect.area()
    }

    pub fn to_floats(&self) -> CellGrid {
        self.cells.map(Description::to_float)
    }

    /// A square of `side` cells on a `region` of the photo.
    pub fn sampled(&self, region: Rect, side: usize) -> CellGrid {
        let own = in_frame(region, self.frame, self.cells.size);
        let mirrored = Rect { x: self.cells.size[0] as f64 - own.x, w: -own.w, ..own };
        sampled(&self.cells, if self.is_flipped { mirrored } else { own }, [side; 2])
            .map(|value| value * Description::to_float(1))
    }
}
