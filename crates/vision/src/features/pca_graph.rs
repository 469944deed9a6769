//! Projection on principal axes, in a graph.

use polycone_learn::pca::Axes;
use polycone_nn::onnx::{Attribute, Tensor};

/// Each cell's coordinates on the axes, times the `gains`. Past the axes' rank they are zero.
pub fn projected<'g>(cells: Tensor<'g>, axes: &Axes, gains: &[f32]) -> Tensor<'g> {
    let width = axes.centre.len();
    let mut weights = Vec::new();
    for (direction, gain) in axes.directions().iter().zip(gains) {
        weights.extend(direction.iter().map(|value| value * gain));
    }
    weights.resize(gains.len() * width, 0.0);
    let centred = cells - cells.graph.array(&[width, 1, 1], &axes.centre);
    let kernel = ("kernel_shape", Attribute::Ints(&[1; 2]));
    centred.apply("Conv", &[cells.graph.array(&[gains.len(), width, 1, 1], &weights)], &[kernel])
}
