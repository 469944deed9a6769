//! Regressions on rows and their random rectified projections.

use crate::onnx::tensor::Tensor;
use polycone_learn::regression::{RandomFeatures, Regression};

pub fn standardised<'g>(rows: Tensor<'g>, expansion: &RandomFeatures) -> Tensor<'g> {
    (rows - rows.graph.list(&expansion.centre)) * rows.graph.list(&expansion.scales)
}

pub fn expanded<'g>(rows: Tensor<'g>, expansion: &RandomFeatures) -> Tensor<'g> {
    let graph = rows.graph;
    let z = standardised(rows, expansion);
    let width = expansion.width();
    let units = expansion.offsets.len();
    let mut parts = vec![z];
    if units > 0 {
        let inputs = z.matmul(graph.array(&[width, units], expansion.directions.entries(width)));
        parts.push((inputs + graph.list(&expansion.offsets)).relu() - graph.list(&expansion.relu_means));
    }
    parts.push(z.entry(0).filled_with(1.0));
    Tensor::concat(1, &parts)
}

/// `weights` are for the values of this expansion.
pub fn weighted<'g>(expanded: Tensor<'g>, expansion: &RandomFeatures, weights: &[f32]) -> Tensor<'g> {
    expanded.matmul(expanded.graph.array(&[expansion.dim(), weights.len() / expansion.dim()], weights))
}

pub fn predicted<'g>(rows: Tensor<'g>, regression: &Regression) -> Tensor<'g> {
    weighted(expanded(rows, &regression.features), &regression.features, &regression.weights)
}
