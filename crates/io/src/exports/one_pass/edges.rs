//! Boxes by their four edges.

use crate::exports::boxes::Boxes;
use crate::onnx::tensor::Tensor;
use polycone_vision::detect::one_pass::edges::MIN_SIDE;

/// The boxes with these edges, cut to a grid of `size`. None is empty.
pub fn within<'g>(edges: Tensor<'g>, size: Tensor<'g>) -> Boxes<'g> {
    let [start, end] = [0..2, 2..4].map(|pair| edges.slice(1, pair).clamp(0.0, size));
    let sides = (end - start).max(MIN_SIDE);
    Boxes::new(((start + end - sides) / 2.0).min(size - sides).relu(), sides)
}
