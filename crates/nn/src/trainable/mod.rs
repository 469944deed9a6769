//! Layers with gradients, for small heads on a frozen network. A head keeps all its weights in one list.

mod conv;
mod tape;

pub use conv::Conv;
pub use tape::{Convs, InGraph, Layers, Recorded, Tape};

use crate::CellGrid;
use crate::kernels::vectors;

/// The grid without its negative values.
pub fn relu(mut grid: CellGrid) -> CellGrid {
    vectors::relu(&mut grid.values);
    grid
}

/// The gradient at the input of [`relu`], from its `output` and the gradient there.
pub fn relu_backward(output: &CellGrid, mut gradient: CellGrid) -> CellGrid {
    for (slope, &value) in gradient.values.iter_mut().zip(&output.values) {
        *slope = if value > 0.0 { *slope } else { 0.0 };
    }
    gradient
}
