//! What the histograms of HOG and of local binary patterns share in a graph.

use polycone_nn::onnx::{Attribute, Tensor};

/// For each pixel along one axis, a cell and the share of the pixel's vote that this gets.
pub type Shares<'g> = (Tensor<'g>, Tensor<'g>);

/// Each pixel's column, and each pixel's row, shaped to meet.
pub fn coordinates(image: Tensor<'_>) -> [Tensor<'_>; 2] {
    [image.length(3).range(), image.length(2).range().unsqueeze(&[1])]
}

/// Sums on a grid of `size`, with so many channels. Each pixel votes for a `channel` with an `amount`, which is shared among
/// some columns and some rows.
pub fn tally<'g>(
    size: Tensor<'g>,
    channels: usize,
    [channel, amount]: [Tensor<'g>; 2],
    [across, down]: [&[Shares<'g>]; 2],
) -> Tensor<'g> {
    let graph = size.graph;
    if graph.is_fixed() {
        // Few runtimes can add as they scatter. A matrix with a row for each pixel sums along an axis.
        let matrix = |axis: i64, shares: &[Shares<'g>]| {
            let term = |&(cell, share): &Shares<'g>| {
                cell.reshape(&[-1, 1]).equals(size.entry(axis).range()).float() * share.reshape(&[-1, 1])
            };
            shares[1..].iter().map(term).fold(term(&shares[0]), |sum, own| sum + own)
        };
        let votes = channel.equals(graph.list(&[channels as f32]).range().unsqueeze(&[1, 2])).float() * amount;
        return votes.mixed_along(2, matrix(1, down).flipped()).mixed_along(3, matrix(0, across).flipped());
    }
    let [cols, rows] = [0, 1].map(|axis| size.entry(axis).int());
    let depth = graph.positions([channels]);
    let mut sums = graph.list(&[0.0]).expand(rows * cols * depth);
    let channel = channel.int();
    for (&(y, y_share), &(x, x_share)) in down.iter().flat_map(|row| across.iter().map(move |column| (row, column))) {
        let at = (y.int() * cols * depth + x.int() * depth + channel).reshape(&[-1]);
        let amounts = (amount * x_share * y_share).reshape(&[-1]);
        sums = sums.apply("ScatterElements", &[at, amounts], &[("reduction", Attribute::Text("add"))]);
    }
    sums.reshape(&[-1, channels as i64]).to_grid(size)
}
