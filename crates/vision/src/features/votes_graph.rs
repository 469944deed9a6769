//! What the histograms of HOG and of local binary patterns share in a graph.

use polycone_nn::onnx::{Attribute, Tensor};

/// Each pixel's column, and each pixel's row, shaped to meet.
pub fn coordinates(image: Tensor<'_>) -> [Tensor<'_>; 2] {
    [image.length(3).range(), image.length(2).range().unsqueeze(&[1])]
}

/// Sums on a grid of `size`, with so many channels. Each vote has a channel, a column, a row and an amount.
pub fn tally<'g>(size: Tensor<'g>, channels: usize, votes: &[[Tensor<'g>; 4]]) -> Tensor<'g> {
    let graph = size.graph;
    let [cols, rows] = [0, 1].map(|axis| size.entry(axis).int());
    let depth = graph.positions([channels]);
    let mut sums = graph.list(&[0.0]).expand(rows * cols * depth);
    for &[channel, x, y, amount] in votes {
        let at = (y.int() * cols * depth + x.int() * depth + channel.int()).reshape(&[-1]);
        sums = sums.apply("ScatterElements", &[at, amount.reshape(&[-1])], &[("reduction", Attribute::Text("add"))]);
    }
    sums.reshape(&[-1, channels as i64]).to_grid(size)
}
