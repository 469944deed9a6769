//! Ridge regressions on rows and their random ReLU features, in a graph.

use polycone_learn::regression::{RandomFeatures, Regression};
use polycone_nn::onnx::Tensor;

pub fn standardised<'g>(rows: Tensor<'g>, features: &RandomFeatures) -> Tensor<'g> {
    (rows - rows.graph.list(&features.centre)) * rows.graph.list(&features.scales)
}

pub fn expanded<'g>(rows: Tensor<'g>, features: &RandomFeatures) -> Tensor<'g> {
    let graph = rows.graph;
    let z = standardised(rows, features);
    let width = features.width();
    let count = features.offsets.len();
    let mut parts = vec![z];
    if count > 0 {
        let inputs = z.matmul(graph.array(&[width, count], features.directions.entries(width)));
        parts.push((inputs + graph.list(&features.offsets)).relu() - graph.list(&features.relu_means));
    }
    parts.push(z.entry(0).filled_with(1.0));
    Tensor::concat(1, &parts)
}

/// `weights` are for the values of these features.
pub fn weighted<'g>(expanded: Tensor<'g>, features: &RandomFeatures, weights: &[f32]) -> Tensor<'g> {
    expanded.matmul(expanded.graph.array(&[features.dim(), weights.len() / features.dim()], weights))
}

pub fn predicted<'g>(rows: Tensor<'g>, regression: &Regression) -> Tensor<'g> {
    weighted(expanded(rows, &regression.features), &regression.features, &regression.weights)
}
